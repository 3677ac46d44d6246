"""Renders AWS's device plugin for the Elastic Fabric Adapter."""

from collections.abc import Iterator

from cdk8s_gpu.agents.aws_registries import registry_in
from cdk8s_gpu.agents.choices import DevicePluginProps
from cdk8s_gpu.agents.efa_plugin.description import ACCOUNTS, DEVICES, IMAGE_NAME, PLUGIN
from cdk8s_gpu.agents.efa_plugin.nodes import AUTO_MODE, EFA, LABEL, instance_types
from cdk8s_gpu.agents.efa_plugin.props import EfaPlugin
from cdk8s_gpu.analysis.descriptions import Presence
from cdk8s_gpu.analysis.inventory.annotations import annotations_of
from cdk8s_gpu.model import ConfigError, Json
from cdk8s_gpu.model.hardware import INSTANCE_TYPE
from cdk8s_gpu.model.props import pick
from cdk8s_gpu.render import Target, WorkloadDefaults, builders, label_in, require_any
from cdk8s_gpu.render.plugins import SOCKET_DIR, declared_nodes, fabric_tolerations, instance_types_of, refuse_driver

_NEURON_TOOLS = "/opt/aws/neuron"


def render(target: Target, props: DevicePluginProps, plugin: EfaPlugin) -> Iterator[WorkloadDefaults]:
    refuse_driver(props, "EfaPlugin")
    container = {
        "name": IMAGE_NAME,
        "image": props.image or _regional_image(plugin),
        "resources": builders.resources("10m", "20Mi"),
        "securityContext": {"privileged": True, "runAsUser": 0},
        "volumeMounts": [
            builders.mount("device-plugin", SOCKET_DIR),
            builders.mount("infiniband", DEVICES),
            builders.mount("neuron-tools", _NEURON_TOOLS),
        ],
    }
    pod = {
        "hostNetwork": True,
        "automountServiceAccountToken": False,
        "affinity": _affinity(target, props, plugin),
        "tolerations": fabric_tolerations(target, EFA, builders.toleration("aws.amazon.com/efa", "NoSchedule")),
        "volumes": [
            builders.host_volume("device-plugin", target.platform.device_plugin_dir),
            builders.host_volume("infiniband", DEVICES),
            builders.host_volume("neuron-tools", _NEURON_TOOLS, "DirectoryOrCreate"),
        ],
    }
    name, annotations = pick(props.name, IMAGE_NAME), annotations_of(PLUGIN)
    yield WorkloadDefaults(
        name=name, props=props, container=container, pod=pod, annotations=annotations, one_per_node=True
    )


def _affinity(target: Target, props: DevicePluginProps, plugin: EfaPlugin) -> Json:
    not_auto_mode = _label_not(*AUTO_MODE)
    if plugin.node_label:
        key, _, value = (f"{LABEL}=true" if plugin.node_label is True else plugin.node_label).partition("=")
        return require_any([label_in(key, [value])], not_auto_mode)
    equipped = [node for node in declared_nodes(target, props) if EFA.on(node) is Presence.PRESENT]
    types = [
        *pick(plugin.instance_types, [*instance_types(), *instance_types_of(equipped)]),
        *plugin.extra_instance_types,
    ]
    return require_any([label_in(INSTANCE_TYPE, types)], not_auto_mode, _label_not(LABEL, "false"))


def _label_not(key: str, value: str) -> Json:
    return {"key": key, "operator": "NotIn", "values": [value]}


def _regional_image(plugin: EfaPlugin) -> str:
    if not plugin.region:
        raise ConfigError(
            "EfaPlugin needs a region, such as EfaPlugin('us-west-2'). Give one, or give the props an image."
        )
    registry = registry_in(plugin.region, {**ACCOUNTS, **plugin.extra_regions})
    return f"{registry}/eks/{IMAGE_NAME}:{plugin.image_tag}"
