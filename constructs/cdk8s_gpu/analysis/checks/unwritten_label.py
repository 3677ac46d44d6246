"""Selectors that wait for a label which will never come."""

from collections.abc import Iterator

from cdk8s_gpu.analysis.checks.base import ClusterView, define, name_nodes
from cdk8s_gpu.analysis.checks.coverage import (
    doubtful_device,
    is_for_other_nodes,
    settled_accelerator_groups,
    worth_reporting,
)
from cdk8s_gpu.analysis.dependencies import NFD_GROUP
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Workload, dig
from cdk8s_gpu.analysis.placement import Group, explain
from cdk8s_gpu.model.vendors import VENDORS


@define(
    "unwritten-label",
    "error",
    finds="an agent that waits for a node label which will never be written there",
    remedy="Add the label's writer, let it reach the node, or select on a label that the node has.",
)
def check(cluster: ClusterView) -> Findings:
    """The finding traces the chain back, as from a plugin to its label, to NFD's worker, to a taint. Waiving it also
    waives the `uncovered-node` that follows from it.
    """
    gaps: dict[tuple[Workload, Finding], list[Group]] = {}
    for group, workload, known_agent in _candidates(cluster):
        gap = explain(cluster.placement, group, workload)
        if gap.label and (known_agent or _marks_hardware(cluster, group, gap.label)):
            gaps.setdefault((workload, gap), []).append(group)
    for (workload, gap), groups in gaps.items():
        subject = f"its DaemonSet {workload.name}" if workload.by_operator else "it"
        problem = f"On {name_nodes(groups)} {subject} {gap.problem}."
        in_doubt = all(doubtful_device(group, workload) for group in groups)
        yield Finding(
            "warning" if in_doubt else "error",
            workload,
            problem,
            gap.remedy,
            gap.props,
            gap.others,
            changes=gap.changes,
        )
    yield from _undelivered(cluster)


def _undelivered(cluster: ClusterView) -> Findings:
    """Reports a labeller that leaves its labels in a file, on nodes where no NFD worker runs to pick that up."""
    placement, workers = cluster.placement, cluster.placement.writers.workers
    for labeller in filter(lambda labeller: _writes_a_file(cluster, labeller), placement.writers.labellers):
        gaps: dict[Finding, list[Group]] = {}
        for group in settled_accelerator_groups(cluster) if workers else ():
            has_nfd = any(map(group.runs, workers)) or placement.writers.has_platform_nfd(group.platform)
            if group.runs(labeller) and group.node.hardware.has(labeller.vendor) and not has_nfd:
                gaps.setdefault(explain(placement, group, workers[0]), []).append(group)
        for gap, groups in gaps.items():
            problem = f"On {name_nodes(groups)} it hands its labels to NFD's worker, but {workers[0]} {gap.problem}."
            yield Finding("error", labeller, problem, gap.remedy, gap.props, workers, changes=workers[0])


def _writes_a_file(cluster: ClusterView, labeller: Workload) -> bool:
    program = labeller.program
    if not (program and program.writes and program.writes.through_nfd):
        return False
    mounts_folder = any("features.d" in (dig(volume, "hostPath", "path") or "") for volume in labeller.volumes)
    return mounts_folder and all(right.group != NFD_GROUP for right in program.rights(cluster.inventory, labeller))


def _marks_hardware(cluster: ClusterView, group: Group, label: str) -> bool:
    hardware = group.node.hardware
    known = cluster.inventory.catalogue.label_writers
    writers = (written for program, written in known.items() if hardware.has(program.vendor))
    by_labeller = any(label in written.keys and label not in written.configured for written in writers)
    return by_labeller or any(label in VENDORS[vendor].labels for vendor in hardware.vendors or ())


def _candidates(cluster: ClusterView) -> Iterator[tuple[Group, Workload, bool]]:
    for group, agents in worth_reporting(cluster):
        meant = [agent for agent in agents if not is_for_other_nodes(cluster, group, agent)]
        yield from ((group, agent, True) for agent in meant or agents)
    for workload in cluster.inventory.daemon_sets:
        known_agent = workload.program and workload.program.needs
        if not known_agent and not any(group.fits(workload) for group in cluster.groups):
            yield from ((group, workload, False) for group in settled_accelerator_groups(cluster))
