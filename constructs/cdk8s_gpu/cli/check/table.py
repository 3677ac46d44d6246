"""Placement as a table: a column for each kind of node, a row for each DaemonSet, and notes on unmeant gaps."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from cdk8s_gpu.analysis.checks import ClusterView, Finding, agents_broken_by
from cdk8s_gpu.analysis.checks.coverage import unmeant_gaps
from cdk8s_gpu.analysis.inventory import Workload
from cdk8s_gpu.analysis.nodes import Node, node_names
from cdk8s_gpu.analysis.placement import Answer, Group, explain
from cdk8s_gpu.cli.report import Span, WideTable
from cdk8s_gpu.cli.report.fleet import some
from cdk8s_gpu.model import counted

_COLOURS = {Answer.YES: "green", Answer.MAYBE: "yellow", Answer.NO: None}
_MOST_COLUMNS = 5
_MOST_NAMED = 3


class _Column(NamedTuple):
    titles: list[str]
    nodes: list[Node]
    hardware: str
    cells: tuple[Span, ...]


def placement_table(view: ClusterView, findings: Sequence[Finding]) -> WideTable:
    """Returns the table. Nodes of one pool share a column if their hardware and all their cells are the same."""
    placement, unmeant = view.placement, unmeant_gaps(view)
    daemon_sets = sorted(view.inventory.daemon_sets, key=_agents_first)
    one_namespace = len({workload.namespace for workload in daemon_sets}) == 1
    agents = [workload.name if one_namespace or not workload.namespace else workload.key for workload in daemon_sets]
    with_platform = bool(daemon_sets) and any(group.has_platform_plugin() for group in placement.groups)
    if with_platform:
        agents.append("(the platform's own plugin)")
    notes: dict[str, int] = {}
    broken = {group: agents_broken_by(view, findings, group) for group in placement.groups}

    def cell(group: Group, workload: Workload) -> Span:
        answer = group.runs(workload)
        if answer and (fault := broken[group].get(workload)):
            reason = f"It cannot work, because of the error {fault.check} of {(fault.changes or fault.subject).place}."
            return Span(f"broken ({notes.setdefault(reason, len(notes) + 1)})", "red")
        if (group, workload) not in unmeant:
            return _cell(answer)
        reason = f"It {explain(placement, group, workload).problem}."
        return _cell(answer, notes.setdefault(reason, len(notes) + 1))

    alike: dict[tuple[str, str, tuple[Span, ...]], list[Node]] = {}
    for group in sorted(placement.groups, key=_accelerators_first):
        cells = [cell(group, workload) for workload in daemon_sets]
        if with_platform:
            cells.append(_cell(Answer.YES if group.has_platform_plugin() else Answer.NO))
        alike.setdefault((group.node.pool, str(group.node.hardware), tuple(cells)), []).extend(group.nodes)
    kinds = Counter((pool, hardware) for pool, hardware, _ in alike)
    columns = [
        _Column([_title(pool, nodes, is_whole=kinds[pool, hardware] == 1)], nodes, hardware, cells)
        for (pool, hardware, cells), nodes in alike.items()
    ]
    if len(columns) > _MOST_COLUMNS:
        columns = _joined(columns)
    titles = [(some(column.titles, _MOST_NAMED), f"{_size(column)}, {column.hardware}") for column in columns]
    rows = [(agent, tuple(column.cells[row] for column in columns)) for row, agent in enumerate(agents)]
    return WideTable("DaemonSet", titles, rows, list(notes), noun="placement table")


def _joined(columns: list[_Column]) -> list[_Column]:
    """Returns the columns with one for all that have the same hardware and cells, whatever their pools."""
    joined: dict[Hashable, _Column] = {}
    for column in columns:
        first = joined.setdefault((column.hardware, column.cells, column.nodes[0].declared), column)
        if first is not column:
            first.titles.extend(column.titles)
            first.nodes.extend(column.nodes)
    return list(joined.values())


def _agents_first(workload: Workload) -> tuple[bool, str, str]:
    return not workload.program, workload.namespace, workload.name


def _accelerators_first(group: Group) -> tuple[bool, str, str]:
    return not group.node.hardware.vendors, group.node.pool, group.node.name


def _cell(answer: Answer, note: int = 0) -> Span:
    """Returns the answer, with the number of the note that gives its reason."""
    return Span(answer.name.lower() + (f" ({note})" if note else ""), _COLOURS[answer])


def _size(column: _Column) -> str:
    if not column.nodes[0].declared:
        return counted(len(column.nodes), "node")
    return "pool" if len(column.titles) == 1 else "pools"


def _title(pool: str, nodes: list[Node], is_whole: bool) -> str:
    """Returns the title for some nodes of a pool. `is_whole` says that they are all that have their hardware."""
    if pool and is_whole:
        return pool
    if nodes[0].declared:
        return node_names(nodes)[0]
    name = min(node.name for node in nodes)
    example = re.sub(r"(\.[a-z0-9-]+)*\.internal$", "", name) + (f" +{len(nodes) - 1:,}" if len(nodes) > 1 else "")
    return f"{pool}: {example}" if pool else example
