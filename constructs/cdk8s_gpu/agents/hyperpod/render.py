"""Renders SageMaker HyperPod's health-monitoring agent."""

from collections.abc import Iterator

from cdk8s_gpu.agents.aws_registries import registry_in
from cdk8s_gpu.agents.choices import GpuHealthProps
from cdk8s_gpu.agents.hyperpod.description import ACCOUNTS, IMAGE_NAME, NEURON, NVIDIA, RIGHTS
from cdk8s_gpu.agents.hyperpod.props import HyperPodAgent
from cdk8s_gpu.model import ConfigError
from cdk8s_gpu.model.hardware import HYPERPOD_PREFIX, INSTANCE_TYPE
from cdk8s_gpu.model.props import given, pick
from cdk8s_gpu.model.vendors import VENDORS
from cdk8s_gpu.render import Account, Target, WorkloadDefaults, builders, label_in, require_any
from cdk8s_gpu.render.plugins import declared_nodes, instance_types_of


def render(target: Target, props: GpuHealthProps, agent: HyperPodAgent) -> Iterator[WorkloadDefaults]:
    if given(props.driver):
        raise ConfigError("driver: HyperPod's agent mounts no driver, so this would have no effect. Omit it.")
    nvidia = agent.accelerator == "nvidia"
    usual_name = (NVIDIA if nvidia else NEURON).container_name
    name = pick(props.name, usual_name)
    declared = instance_types_of(declared_nodes(target, props, agent.accelerator))
    known = [*VENDORS[agent.accelerator].hyperpod_types, *(one for one in declared if one.startswith(HYPERPOD_PREFIX))]
    types = [*pick(agent.instance_types, known), *agent.extra_instance_types]
    log_monitor = ["--enable-k8s-exporter=false", "--config.system-log-monitor=/config/system-message-monitor.json"]
    container = {
        "name": usual_name,
        "image": props.image or _regional_image(agent),
        "args": [] if nvidia else log_monitor,
        "env": [
            *builders.field_env(NODE_NAME="spec.nodeName", NODE_IP="status.hostIP"),
            *([] if nvidia else builders.env(NVIDIA_VISIBLE_DEVICES="void", NVIDIA_DRIVER_CAPABILITIES="")),
        ],
        "resources": builders.resources("500m", "512Mi", "512Mi", "500m"),
        "securityContext": {"runAsUser": 1000, "runAsGroup": 2000},
        "volumeMounts": [
            builders.mount("log", "/var/log"),
            builders.mount("kmsg", "/dev/kmsg", read_only=True),
            builders.mount("localtime", "/etc/localtime", read_only=True),
        ],
    }
    pod = {
        "runtimeClassName": nvidia and target.platform.runtime_class,
        "affinity": require_any([label_in(INSTANCE_TYPE, types)]),
        "tolerations": target.tolerations(
            "any", builders.toleration("", "NoSchedule"), builders.toleration("", "NoExecute")
        ),
        "volumes": [
            builders.host_volume("log", "/var/log/"),
            builders.host_volume("kmsg", "/dev/kmsg"),
            builders.host_volume("localtime", "/etc/localtime"),
        ],
    }
    # One account serves both usual DaemonSets.
    account = Account.granting(NVIDIA.container_name if name == usual_name else name, RIGHTS)
    yield WorkloadDefaults(name=name, props=props, container=container, pod=pod, account=account, selector_key="app")


def _regional_image(agent: HyperPodAgent) -> str:
    if not agent.region:
        raise ConfigError(
            "HyperPodAgent needs a region, such as region='us-west-2'. Give one, or give the props an image."
        )
    registry = registry_in(agent.region, {**ACCOUNTS, **agent.extra_regions})
    return f"{registry}/{IMAGE_NAME}:{agent.image_tag}"
