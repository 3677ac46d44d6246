"""Which nodes go without an agent that the input has for their hardware."""

from collections.abc import Hashable, Iterator

from cdk8s_gpu.analysis.checks.base import ClusterView
from cdk8s_gpu.analysis.descriptions import Device, Job, Presence
from cdk8s_gpu.analysis.inventory import Inventory, Workload
from cdk8s_gpu.analysis.nodes.node import is_passing, takes_agents
from cdk8s_gpu.analysis.placement import Answer, Group
from cdk8s_gpu.analysis.placement.gaps import explain, idle_reason
from cdk8s_gpu.analysis.selectors import implies
from cdk8s_gpu.model.hardware import ARCH, INSTANCE_TYPE, OS
from cdk8s_gpu.model.vendors import DEFAULT_VENDOR

_COME_WITH_A_PLUGIN = (Job.PLUGIN, Job.LABELLER, Job.MPS)


def settled_groups(cluster: ClusterView) -> Iterator[Group]:
    """Yields the Linux nodes, but for those that are starting, unwell or leaving, which tell nothing."""
    for group in cluster.groups:
        passing = {taint.key for taint in group.node.taints if is_passing(taint)} - {"node.kubernetes.io/unschedulable"}
        if group.node.labels.get(OS, "linux") == "linux" and not passing:
            yield group


def settled_accelerator_groups(cluster: ClusterView) -> Iterator[Group]:
    return (group for group in settled_groups(cluster) if group.node.hardware.vendors)


def uncovered(cluster: ClusterView) -> Iterator[tuple[Group, list[Workload]]]:
    """Yields each group of nodes with each set of interchangeable agents of which none reaches it."""
    alike: dict[Hashable, list[Workload]] = {}
    for workload in cluster.inventory.daemon_sets:
        if (program := workload.program) and program.needs:
            alike.setdefault(program.role, []).append(workload)
    for group in settled_groups(cluster):
        for agents in alike.values():
            if not any(map(group.fits, agents)) and (wanted := [a for a in agents if _is_wanted(cluster, group, a)]):
                yield group, wanted


def unmeant_gaps(cluster: ClusterView) -> set[tuple[Group, Workload]]:
    """Returns each group of nodes with each DaemonSet that may be meant for it, and is not sure to run there.

    Any other gap is meant: the nodes have other hardware, another agent serves them, or their labels rule it out.
    """
    gaps = {(group, agent) for group, agents in uncovered(cluster) for agent in agents}
    for group in cluster.groups:
        for workload in cluster.inventory.daemon_sets:
            is_selected = group.labels.meet_any(workload.terms) is Answer.YES
            is_kept_off = is_selected and (bool(group.node.hardware.vendors) or bool(group.selects(workload)))
            if group.runs(workload) is Answer.MAYBE or (is_kept_off and not group.runs(workload)):
                gaps.add((group, workload))
    return gaps


def worth_reporting(cluster: ClusterView) -> Iterator[tuple[Group, list[Workload]]]:
    """Yields what `uncovered` does, with one of an operator's DaemonSets for all that share a remedy."""
    told = set()
    for group, agents in uncovered(cluster):
        remedy = agents[0] in cluster.inventory.operands and explain(cluster.placement, group, agents[0]).remedy
        if not (remedy and (group, remedy) in told):
            told.add((group, remedy))
            yield group, agents


def is_for_other_nodes(cluster: ClusterView, group: Group, workload: Workload) -> bool:
    """Returns whether the node selector wants a label that these nodes lack, and no agent would write."""
    unmet = (key for key, value in workload.pod.get("nodeSelector", {}).items() if group.labels.known.get(key) != value)
    return any(not cluster.placement.writers.is_agent_label(key) for key in unmet)


def doubtful_device(group: Group, workload: Workload) -> Device | None:
    """Returns the device that the agent needs, if these nodes are not sure to have it."""
    device = workload.program and workload.program.device
    return device if device and device.on(group.node) is not Presence.PRESENT else None


def _is_for_device(cluster: ClusterView, group: Group, workload: Workload, device: Device) -> bool:
    presence = device.on(group.node)
    if presence in (Presence.ABSENT, Presence.UNKNOWN) or idle_reason(cluster.placement, group, workload):
        return False
    # Where the device is in doubt, a label of the user's that keeps the agent off is taken to know better.
    by_agent = cluster.placement.writers.is_agent_label
    chosen = (
        tuple(part for part in term if part.key != INSTANCE_TYPE and not by_agent(part.key)) for term in workload.terms
    )
    return presence is Presence.PRESENT or bool(group.labels.meet_any(chosen))


def _has_platform_exporter(group: Group) -> bool:
    """Returns whether the platform runs an exporter on these nodes in particular.

    If it runs one on all nodes, an exporter in the input is there to replace it.
    """
    platform = group.platform
    if not platform or (platform.own_metrics_exporter is True and not group.node.platform):
        return False
    return platform.exports_metrics_on(group.node.labels)


def _is_wanted(cluster: ClusterView, group: Group, workload: Workload) -> bool:
    program, labels = workload.program, group.node.labels
    if program and program.needs == "none":  # Such an agent is for all the nodes that it selects.
        return takes_agents(group.node) and group.labels.meet_any(workload.terms) is Answer.YES
    if program and program.device:
        by_platform = set(program.provides).intersection(group.platform_resources())
        return not by_platform and _is_for_device(cluster, group, workload, program.device)
    hardware = group.node.hardware
    if not (program and (hardware.vendors if program.needs == "any" else hardware.has(program.vendor))):
        return False
    if program.architectures and labels.get(ARCH, program.architectures[0]) not in program.architectures:
        return False
    if not labels.get(INSTANCE_TYPE, program.instance_prefix).startswith(program.instance_prefix):
        return False
    if program.vendor and program.job in _COME_WITH_A_PLUGIN and group.has_platform_plugin(program.vendor):
        return False
    if _serves_another_plugin(cluster.inventory, group, workload):
        return False
    if program.needs == DEFAULT_VENDOR.name and program.job == Job.METRICS and _has_platform_exporter(group):
        return False
    return not idle_reason(cluster.placement, group, workload)


def _serves_another_plugin(inventory: Inventory, group: Group, workload: Workload) -> bool:
    """Returns whether this companion belongs to a plugin that leaves these nodes to another plugin."""
    if workload.job not in (Job.LABELLER, Job.MPS):
        return False
    plugins = [other for other in inventory.daemon_sets if other.job == Job.PLUGIN and other.vendor == workload.vendor]
    elsewhere = (plugin for plugin in plugins if not group.labels.meet_any(plugin.terms))
    return any(map(group.fits, plugins)) and any(_selects_within(workload, plugin) for plugin in elsewhere)


def _selects_within(companion: Workload, plugin: Workload) -> bool:
    return all(implies(term, *plugin.terms) for term in companion.terms)
