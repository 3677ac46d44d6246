"""What all device plugins, and their companions, have in common."""

from dataclasses import dataclass
from typing import Literal

from cdk8s_gpu.analysis.descriptions import Device
from cdk8s_gpu.analysis.nodes import Node, nodes_from_pool
from cdk8s_gpu.model import ConfigError, Json, Version, version_in
from cdk8s_gpu.model.hardware import INSTANCE_TYPE, UNKNOWN
from cdk8s_gpu.model.images import overridden, parse_image
from cdk8s_gpu.model.props import given, given_props
from cdk8s_gpu.model.taints import ADD_ONS_ONLY
from cdk8s_gpu.model.vendors import MIG_DISABLED, MIG_LAYOUT, VENDORS, VendorName
from cdk8s_gpu.render.builders import toleration
from cdk8s_gpu.render.target import Fact, Target
from cdk8s_gpu.render.workload_props import DaemonSetProps, WorkloadProps

SOCKET_DIR = "/var/lib/kubelet/device-plugins"
"""Where most plugins look for the kubelet's socket inside their container."""

SCHEDULING = (
    *("image_pull_policy", "priority_class_name", "affinity", "node_selector", "tolerations", "extra_tolerations"),
    *("update_strategy", "labels", "annotations", "pod_labels", "pod_annotations", "waive"),
)
"""The props that a companion takes from its plugin, so that it runs where and how the plugin does."""


@dataclass(frozen=True)
class GpuAllocation(Fact):
    """How a plugin or DRA driver hands out NVIDIA's GPUs. An exporter must know that to tell whose they are."""

    shared: bool = False
    """Whether several pods may hold one GPU, by time-slicing or MPS."""
    dra: bool = False
    names_mig_profiles: bool = False
    """Whether it offers MIG devices by their profile, so that a node may have several kinds."""
    ids: Literal["uid", "device-name"] = "uid"
    """How the GPUs are named to the kubelet."""
    pools: tuple[str, ...] = ()
    """The declared pools that it serves. If this is empty, it may serve any node."""


def declared_nodes(target: Target, props: DaemonSetProps, vendor: VendorName | None = None) -> list[Node]:
    """Returns the nodes of the declared pools that the props do not rule out, and that have the vendor's hardware."""
    wanted = {pool if isinstance(pool, str) else pool.name for pool in props.pools or ()}
    unwanted = {pool if isinstance(pool, str) else pool.name for pool in props.except_pools}
    selector = props.node_selector or {}
    found = []
    for pool in target.cluster.node_pools:
        if pool.name in unwanted or (wanted and pool.name not in wanted):
            continue
        for node in nodes_from_pool(pool, target.cluster.platform or None):
            # An agent may yet write a label that a new node lacks.
            may_fit = all(node.labels.get(key, value) in (value, UNKNOWN) for key, value in selector.items())
            if may_fit and (vendor is None or node.hardware.has(vendor)):
                found.append(node)
    return found


def pools_of(nodes: list[Node]) -> tuple[str, ...]:
    return tuple(sorted({node.pool for node in nodes}))


def has_mig_layout(nodes: list[Node]) -> bool:
    """Returns whether any of the nodes is labelled to have its GPUs partitioned."""
    return any(node.labels.get(MIG_LAYOUT, UNKNOWN) not in (UNKNOWN, MIG_DISABLED) for node in nodes)


def gpu_count_of(nodes: list[Node]) -> int:
    """Returns the number of GPUs in each of the nodes, or 0 if they differ or one does not say."""
    counts = {node.hardware.gpu_count or 0 for node in nodes}
    return counts.pop() if len(counts) == 1 else 0


def instance_types_of(nodes: list[Node]) -> list[str]:
    """Returns the nodes' known instance types, sorted so that reordering the pools restarts nothing."""
    return sorted({node.labels.get(INSTANCE_TYPE, UNKNOWN) for node in nodes} - {UNKNOWN})


def release_run(target: Target, image: str) -> Version:
    """Returns the release that runs for this image after the cluster's overrides. It is empty if no tag tells."""
    return version_in(parse_image(overridden(target.cluster.images, image)).tag)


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
    return target.tolerations(vendor, toleration(ADD_ONS_ONLY), toleration(VENDORS[vendor].resource, "NoSchedule"))


def fabric_tolerations(target: Target, device: Device, *own: Json) -> list[Json]:
    """Returns the tolerations of a network adapter's plugin, which serves the nodes of every vendor."""
    vendors = (toleration(vendor.resource, "NoSchedule") for vendor in target.vendors)
    return target.tolerations(device, toleration(ADD_ONS_ONLY), *vendors, *own)


def refuse_driver(props: DaemonSetProps, plugin: str) -> None:
    if given(props.driver):
        raise ConfigError(f"driver describes NVIDIA's driver, and would have no effect on {plugin}. Omit it.")
