"""What all device plugins, and their companions, have in common."""

from cdk8s_gpu.model import ConfigError, Json
from cdk8s_gpu.model.props import given, given_props
from cdk8s_gpu.model.taints import ADD_ONS_ONLY
from cdk8s_gpu.model.vendors import VENDOR_RESOURCES, VENDORS, VendorName
from cdk8s_gpu.render.builders import toleration
from cdk8s_gpu.render.target import Target
from cdk8s_gpu.render.workload_props import DaemonSetProps, WorkloadProps

SOCKET_DIR = "/var/lib/kubelet/device-plugins"
"""Where most plugins look for the kubelet's socket inside their container."""

SCHEDULING = (
    *("image_pull_policy", "priority_class_name", "affinity", "node_selector", "tolerations", "extra_tolerations"),
    *("update_strategy", "labels", "annotations", "pod_labels", "pod_annotations", "waive"),
)
"""The props that a companion takes from its plugin, so that it runs where and how the plugin does."""


def companion_props(plugin: WorkloadProps, own: WorkloadProps | bool, *also_inherited: str) -> WorkloadProps:
    inherited = {name: value for name, value in given_props(plugin).items() if name in (*SCHEDULING, *also_inherited)}
    return WorkloadProps(**inherited | (given_props(own) if isinstance(own, WorkloadProps) else {}))


def labels_that_disable_own_plugin(target: Target) -> dict[str, str]:
    """Returns the node selector for nodes where the platform's own NVIDIA plugin is off. It is empty without one."""
    label = target.platform.own_device_plugin and target.platform.own_device_plugin_off_label
    if not label:
        return {}
    key, _, value = label.partition("=")
    if not any(pool.labels.get(key) == value for pool in target.cluster.node_pools):
        target.warn(
            f"{target.platform.name} has a plugin of its own, so this one runs only on nodes labelled {label}. "
            "Give a pool that label, and declare it in node_pools."
        )
    return {key: value}


def plugin_tolerations(target: Target, vendor: VendorName) -> list[Json]:
    return target.tolerations(toleration(ADD_ONS_ONLY), toleration(VENDORS[vendor].resource, "NoSchedule"))


def fabric_tolerations(target: Target, *own: Json) -> list[Json]:
    """Returns the tolerations of a network adapter's plugin, which serves the nodes of every vendor."""
    vendors = (toleration(resource, "NoSchedule") for resource in VENDOR_RESOURCES)
    return target.tolerations(toleration(ADD_ONS_ONLY), *vendors, *own)


def refuse_driver(props: DaemonSetProps, plugin: str) -> None:
    if given(props.driver):
        raise ConfigError(f"driver describes NVIDIA's driver, and would have no effect on {plugin}. Omit it.")
