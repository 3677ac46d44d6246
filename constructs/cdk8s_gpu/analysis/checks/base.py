"""What a check is, what it is given, and how an agent's folder adds to one."""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Catalogue, Description, Inventory, Object, Program, Workload
from cdk8s_gpu.analysis.inventory.operators import Operator
from cdk8s_gpu.analysis.nodes import Node, node_names
from cdk8s_gpu.analysis.placement import Group, Placement
from cdk8s_gpu.model import Version, listed
from cdk8s_gpu.model.images import Images
from cdk8s_gpu.model.platform import Platform


class ClusterView:
    """Everything that is known of one cluster. What is not known is None or empty."""

    def __init__(
        self,
        inventory: Inventory,
        nodes: Sequence[Node] = (),
        platform: Platform | None = None,
        kubernetes: Version | None = None,
        workload_platforms: Mapping[tuple[str, str], Platform] | None = None,
        *,
        from_cluster: bool = False,
        rendered: Collection[str] | None = None,
        images: Images | None = None,
    ) -> None:
        self.from_cluster = from_cluster
        """Whether this is all of a `GpuCluster`: in synthesis, or with its `cluster.facts`."""
        self.inventory = inventory
        self.platform = platform
        self.kubernetes = kubernetes
        self.rendered = rendered
        """The workloads that constructs of this library rendered, with what they need, if that is known."""
        self.images = images
        """The cluster's rules for images, if it pins any."""
        self._workload_platforms = workload_platforms or {}
        self.placement = Placement(inventory, nodes, platform, list(self._workload_platforms.values()))
        self.groups = self.placement.groups

    def platform_of(self, workload: Workload, group: Group | None = None) -> Platform | None:
        """Returns the nodes' platform if they have one of their own, else the workload's, else the cluster's."""
        of_workload = self._workload_platforms.get((workload.namespace, workload.name), self.platform)
        if workload.by_operator:
            of_workload = self._workload_platforms.get((workload.source.namespace, workload.source.name), of_workload)
        return (group.node.platform if group else None) or of_workload


_Run = Callable[[ClusterView], Iterable[Finding]]


class Check(NamedTuple):
    """A named search for one kind of problem. Its findings are reported and waived under that name."""

    name: str
    usually: str
    """The severity of most of its findings, for the manual. Each finding sets its own."""
    finds: str
    remedy: str
    """The remedy in general, for the manual. Each finding has its own."""
    run: _Run

    @property
    def details(self) -> str:
        return inspect.getdoc(self.run) or ""


def define(name: str, usually: str, *, finds: str, remedy: str) -> Callable[[_Run], Check]:
    """Makes a check of a function. Its docstring completes the check's entry in the manual."""
    return lambda run: Check(name, usually, finds, remedy, run)


class AgentCheck(NamedTuple):
    """What an agent's folder adds to the check of this name. The folder lists these as `CHECKS` in its checks.py."""

    name: str
    run: _Run


def for_programs(
    name: str, find: Callable[[ClusterView, Workload], Iterable[Finding]], *programs: Program
) -> AgentCheck:
    """Adds to a check what `find` reports of each workload in the input that runs one of the programs."""

    def run(cluster: ClusterView) -> Findings:
        for workload in cluster.inventory.workloads:
            if any(map(workload.runs, programs)):
                yield from find(cluster, workload)

    return AgentCheck(name, run)


def for_kind(name: str, find: Callable[[ClusterView, Object], Iterable[Finding]], group: str, kind: str) -> AgentCheck:
    """Adds to a check what `find` reports of each object of this kind."""

    def run(cluster: ClusterView) -> Findings:
        for obj in cluster.inventory.of_kind(group, kind):
            yield from find(cluster, obj)

    return AgentCheck(name, run)


def for_operator(name: str, find: Callable[[ClusterView, Operator], Iterable[Finding]], program: Program) -> AgentCheck:
    """Adds to a check what `find` reports of the operator whose controller is `program`."""

    def run(cluster: ClusterView) -> Findings:
        for operator in cluster.inventory.operators:
            if operator.program is program:
                yield from find(cluster, operator)

    return AgentCheck(name, run)


class KnownAgents(Catalogue):
    """The agents' descriptions, together with what their folders add to the checks."""

    def __init__(self, agents: Sequence[Description], checks: Sequence[AgentCheck]) -> None:
        super().__init__(agents)
        self.checks = checks


def name_nodes(groups: Sequence[Group]) -> str:
    """Names the nodes for a sentence, as in `pool gpu`, `node a` or `12 nodes of pool gpu (a and 11 more)`."""
    names = node_names(node for group in groups for node in group.nodes)
    noun = "pool" if groups[0].node.declared else "node"
    if len(names) <= 3:
        return f"{noun}{'s' if len(names) > 1 else ''} {listed(names)}"
    pools = sorted({group.node.pool for group in groups})
    if noun == "node" and all(pools) and len(pools) <= 3:
        within = f"pool{'s' if len(pools) > 1 else ''} {listed(pools)}"
        return f"{len(names):,} nodes of {within} ({names[0]} and {len(names) - 1:,} more)"
    return f"{len(names):,} {noun}s ({', '.join(names[:3])} and {len(names) - 3:,} more)"
