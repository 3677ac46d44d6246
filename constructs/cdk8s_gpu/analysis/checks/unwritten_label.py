"""Selectors that wait for a label which will never come."""

from collections.abc import Iterator

from cdk8s_gpu.analysis.checks.base import ClusterView, define, name_nodes
from cdk8s_gpu.analysis.checks.coverage import (
    doubtful_device,
    is_for_other_nodes,
    settled_accelerator_groups,
    worth_reporting,
)
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Workload
from cdk8s_gpu.analysis.placement import Group, explain
from cdk8s_gpu.model.vendors import VENDORS


@define(
    "unwritten-label",
    "error",
    finds="an agent that waits for a node label which will never be written there",
    remedy="Add the label's writer, let it reach the node, or select on a label that the node has.",
)
def check(cluster: ClusterView) -> Findings:
    """A label counts only if its writer reaches the node, and its config or rules produce that spelling. The finding
    traces the chain back, as from a plugin to its label, to NFD's worker, to a taint. An MPS daemon that no config
    asks for is exempt. A DaemonSet that is not a known agent is reported if it selects on one of the vendor's
    labels and runs nowhere.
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
