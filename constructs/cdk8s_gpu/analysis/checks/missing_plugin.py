"""Accelerators that no pod can ask for."""

from collections.abc import Iterable

from cdk8s_gpu.analysis.checks.base import ClusterView, define
from cdk8s_gpu.analysis.checks.coverage import settled_accelerator_groups, uncovered
from cdk8s_gpu.analysis.finding import Finding, Findings, Place, Prop
from cdk8s_gpu.analysis.inventory import Requirement, Workload, dig
from cdk8s_gpu.analysis.nodes.hardware import infer_hardware
from cdk8s_gpu.analysis.placement import Group
from cdk8s_gpu.model.vendors import VENDORS, VendorName


@define(
    "missing-plugin",
    "warning",
    finds="an accelerator pool of a `GpuCluster` for which nothing, the platform included, offers the resource",
    remedy="Add a device plugin for the pool, or waive the check if one is installed in another way.",
)
def check(cluster: ClusterView) -> Findings:
    """Its nodes would join, and every pod that asks for an accelerator would stay Pending. A DRA driver without its
    DeviceClass is an error.
    """
    unserved = [
        (group, vendor)
        for group in (settled_accelerator_groups(cluster) if cluster.from_cluster else ())
        for vendor in group.node.hardware.vendors or ()
        if not (group.has_platform_plugin(vendor) or _has_operators_dra(cluster, group, vendor))
        and not _offer(filter(group.fits, cluster.inventory.daemon_sets), vendor)
    ]
    skipping: dict[Group, list[Workload]] = {}
    for group, agents in uncovered(cluster) if unserved else ():
        skipping.setdefault(group, []).extend(agents)
    unreported = ((group.node, vendor) for group, vendor in unserved if not _offer(skipping.get(group, ()), vendor))
    for pool, vendor in dict.fromkeys((node.pool or node.name, vendor) for node, vendor in unreported):
        yield Finding(
            "warning",
            Place("NodePool", name=pool),
            f"Nothing offers {VENDORS[vendor].resource} on pool {pool}, so no pod can ask for its accelerators.",
            "Add a device plugin. If one is installed in another way, waive this check for the cluster.",
            others=cluster.inventory.daemon_sets,
            props=[Prop("DevicePlugin", is_construct=True), Prop("waive", of="the cluster")],
        )


def _offer(workloads: Iterable[Workload], vendor: VendorName) -> bool:
    """Returns whether any of the workloads offers the vendor's devices, whole or as shares or partitions."""
    names = {name: 1 for workload in workloads if workload.program for name in workload.program.provides}
    return VENDORS[vendor].resource in names or infer_hardware({}, resources=names).has(vendor)


def _has_operators_dra(cluster: ClusterView, group: Group, vendor: VendorName) -> bool:
    """Returns whether a vendor's custom resource turns on a DRA driver here. It is not among the operands."""
    inventory = cluster.inventory
    domain, _, device = VENDORS[vendor].resource.partition("/")
    kinds = (key for key in inventory.catalogue.custom_resources if key[0] == domain)
    specs = (obj.spec for key in kinds for obj in inventory.of_kind(*key) if dig(obj.spec, "draDriver", "enable"))
    selectors = (dig(spec, "draDriver", "selector") or spec.get("selector", {}) for spec in specs)
    terms = (
        tuple(Requirement(key, "In", (str(value),)) for key, value in selector.items())
        for selector in selectors
        if isinstance(selector, dict)
    )
    has_class = any(obj.name == f"{device}.{domain}" for obj in inventory.of_kind("resource.k8s.io", "DeviceClass"))
    return has_class and bool(group.labels.meet_any(terms))
