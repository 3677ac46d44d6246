"""Placement as a table: a column for each kind of node, a row for each DaemonSet, and a note for each gap."""

import re
from collections import Counter
from typing import NamedTuple

from cdk8s_gpu.analysis.inventory import Workload
from cdk8s_gpu.analysis.nodes import Node, node_names
from cdk8s_gpu.analysis.placement import Answer, Group, Placement, explain
from cdk8s_gpu.model import counted


class Cell(NamedTuple):
    answer: Answer
    note: int = 0
    """The number of the note that gives the reason."""

    def __str__(self) -> str:
        return self.answer.name.lower() + (f" ({self.note})" if self.note else "")


class Column(NamedTuple):
    title: str
    description: str
    cells: tuple[Cell, ...]


class Table(NamedTuple):
    agents: list[str]
    columns: list[Column]
    notes: list[str]

    def rows(self, columns: list[Column]) -> list[tuple[str, list[Cell]]]:
        return [(agent, [column.cells[row] for column in columns]) for row, agent in enumerate(self.agents)]


def placement_table(placement: Placement) -> Table:
    daemon_sets = sorted(placement.inventory.daemon_sets, key=lambda workload: (workload.namespace, workload.name))
    one_namespace = len({workload.namespace for workload in daemon_sets}) == 1
    agents = [workload.name if one_namespace or not workload.namespace else workload.key for workload in daemon_sets]
    with_platform = bool(daemon_sets) and any(group.has_platform_plugin() for group in placement.groups)
    notes: dict[str, int] = {}

    def cell(group: Group, workload: Workload) -> Cell:
        if group.runs(workload) is Answer.YES:
            return Cell(Answer.YES)
        reason = f"It {explain(placement, group, workload).problem}."
        return Cell(group.runs(workload), notes.setdefault(reason, len(notes) + 1))

    alike: dict[tuple[str, str, tuple[Cell, ...]], list[Node]] = {}
    for group in sorted(
        placement.groups, key=lambda group: (not group.node.hardware.vendors, group.node.pool, group.node.name)
    ):
        cells = [cell(group, workload) for workload in daemon_sets]
        if with_platform:
            cells.append(Cell(Answer.YES if group.has_platform_plugin() else Answer.NO))
        alike.setdefault((group.node.pool, str(group.node.hardware), tuple(cells)), []).extend(group.nodes)
    uses = Counter(pool for pool, _, _ in alike)
    columns = [
        Column(_title(pool, nodes, whole_pool=uses[pool] == 1), f"{_size(nodes)}, {hardware}", cells)
        for (pool, hardware, cells), nodes in alike.items()
    ]
    return Table([*agents, *(["(the platform's own plugin)"] if with_platform else [])], columns, list(notes))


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
