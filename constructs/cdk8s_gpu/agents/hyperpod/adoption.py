"""Takes over a live release of HyperPod's health agent."""

from cdk8s_gpu.agents.choices import GpuHealthProps
from cdk8s_gpu.agents.hyperpod.description import NEURON, NVIDIA
from cdk8s_gpu.agents.hyperpod.props import HyperPodAgent
from cdk8s_gpu.charts.release import InstalledRelease


def adopt(props: GpuHealthProps, release: InstalledRelease) -> GpuHealthProps:
    agent = props.agent
    assert isinstance(agent, HyperPodAgent)
    live = release.require(NVIDIA if agent.accelerator == "nvidia" else NEURON, props.name)
    if not (agent.region or props.image):  # The chart looked the region up in the cluster.
        props = props.replace(image=live.agent_container.get("image", ""))
    return release.adopted(props, live)
