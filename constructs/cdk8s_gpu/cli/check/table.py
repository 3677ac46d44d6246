"""Placement as a table: a column for each kind of node, a row for each DaemonSet, and a note for each gap."""

import re
from collections import Counter

from cdk8s_gpu.analysis.inventory import Workload
from cdk8s_gpu.analysis.nodes import Node, node_names
from cdk8s_gpu.analysis.placement import Answer, Group, Placement, explain
from cdk8s_gpu.cli.report import Span, WideTable
from cdk8s_gpu.model import counted

_COLOURS = {Answer.YES: "green", Answer.MAYBE: "yellow", Answer.NO: None}


def placement_table(placement: Placement) -> WideTable:
    """Returns the table. Nodes of one pool share a column if their hardware and all their cells are the same."""
    daemon_sets = sorted(placement.inventory.daemon_sets, key=lambda workload: (workload.namespace, workload.name))
    one_namespace = len({workload.namespace for workload in daemon_sets}) == 1
    agents = [workload.name if one_namespace or not workload.namespace else workload.key for workload in daemon_sets]
    with_platform = bool(daemon_sets) and any(group.has_platform_plugin() for group in placement.groups)
    if with_platform:
        agents.append("(the platform's own plugin)")
    notes: dict[str, int] = {}

    def cell(group: Group, workload: Workload) -> Span:
        answer = group.runs(workload)
        if answer is Answer.YES:
            return _cell(answer)
        reason = f"It {explain(placement, group, workload).problem}."
        return _cell(answer, notes.setdefault(reason, len(notes) + 1))

    alike: dict[tuple[str, str, tuple[Span, ...]], list[Node]] = {}
    for group in sorted(placement.groups, key=_accelerators_first):
        cells = [cell(group, workload) for workload in daemon_sets]
        if with_platform:
            cells.append(_cell(Answer.YES if group.has_platform_plugin() else Answer.NO))
        alike.setdefault((group.node.pool, str(group.node.hardware), tuple(cells)), []).extend(group.nodes)
    uses = Counter(pool for pool, _, _ in alike)
    columns = [
        (_title(pool, nodes, whole_pool=uses[pool] == 1), f"{_size(nodes)}, {hardware}")
        for (pool, hardware, _), nodes in alike.items()
    ]
    rows = [(agent, tuple(cells[row] for _, _, cells in alike)) for row, agent in enumerate(agents)]
    return WideTable("DaemonSet", columns, rows, list(notes), noun="placement table")


def _accelerators_first(group: Group) -> tuple[bool, str, str]:
    return not group.node.hardware.vendors, group.node.pool, group.node.name


def _cell(answer: Answer, note: int = 0) -> Span:
    """Returns the answer, with the number of the note that gives its reason."""
    return Span(answer.name.lower() + (f" ({note})" if note else ""), _COLOURS[answer])


def _size(nodes: list[Node]) -> str:
    return "pool" if nodes[0].declared else counted(len(nodes), "node")


def _title(pool: str, nodes: list[Node], whole_pool: bool) -> str:
    if pool and whole_pool:
        return pool
    if nodes[0].declared:
        return node_names(nodes)[0]
    name = min(node.name for node in nodes)
    example = re.sub(r"(\.[a-z0-9-]+)*\.internal$", "", name) + (f" +{len(nodes) - 1:,}" if len(nodes) > 1 else "")
    return f"{pool}: {example}" if pool else example
