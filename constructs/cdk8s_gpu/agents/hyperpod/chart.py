"""Reads the values of SageMaker HyperPod's chart health-monitoring-agent."""

from cdk8s_gpu.agents.chart_props import ChartProps
from cdk8s_gpu.agents.choices import GpuHealthProps
from cdk8s_gpu.agents.hyperpod.description import AGENT
from cdk8s_gpu.agents.hyperpod.props import HyperPodAgent
from cdk8s_gpu.charts.chart import COMMON_KEYS, HelmChart
from cdk8s_gpu.charts.draft import Draft
from cdk8s_gpu.charts.values import Values
from cdk8s_gpu.model import Json, Version


def keys(version: Version) -> Json:
    return {
        **COMMON_KEYS,
        "enabled": True,  # The switch in the chart that bundles this one.
        "namespace": AGENT.namespace,
        "region": "",
        "imageTag": "",
        "hmaimage": "",
        "debug": True,
        "priorityClassName": str,  # Proposed upstream.
    }


def props(values: Values, version: Version) -> ChartProps:
    if not values.is_on(""):
        return ChartProps()
    return ChartProps(health=(_health(values, "nvidia"), _health(values, "neuron")))


def _health(values: Values, accelerator: str) -> GpuHealthProps:
    agent = Draft(values, accelerator=accelerator)
    agent.take(region="global.region", image_tag="imageTag")
    agent.take(region="region")
    draft = Draft(values, agent=agent.build(HyperPodAgent))
    draft.set("namespace", values["namespace"], "namespace")
    draft.take(image="hmaimage")
    draft.take_or_off(priority_class_name="priorityClassName")
    return draft.build(GpuHealthProps)


CHART = HelmChart("health-monitoring-agent", keys, props)
