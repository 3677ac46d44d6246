"""What `verify` reports, and the collector that makes one finding of the same fault on many nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from cdk8s_gpu.analysis.finding import Severity
from cdk8s_gpu.analysis.inventory import Workload
from cdk8s_gpu.analysis.verify.live import Live
from cdk8s_gpu.model import listed

CHECKS = (
    *("not-applied", "missing-agent", "unready-agent", "stale-image", "stalled-rollout", "resource-count"),
    *("health-condition", "unready-node", "unknown-pool", "pool-drift", "rival-plugin"),
)
_MOST_NAMED = 5


class LiveFinding(NamedTuple):
    check: str
    severity: Severity
    object: str
    problem: str
    remedy: str
    file: str | None
    line: int | None
    nodes: Sequence[str]


@dataclass
class AgentCount:
    expected: int = 0
    running: int = 0
    ready: int = 0


@dataclass
class ResourceCount:
    expected: int | None = 0
    """None if it is not known for some node."""
    advertised: int = 0
    sharing: str = ""


@dataclass
class PoolState:
    nodes: int = 0
    agents: dict[str, AgentCount] = field(default_factory=dict)
    resources: dict[str, ResourceCount] = field(default_factory=dict)


class Verdict(NamedTuple):
    findings: Sequence[LiveFinding]
    pools: Mapping[str, PoolState]
    """Nodes of no pool are under the empty name."""
    under_way: Sequence[str]
    """What is changing, and so was not judged."""
    unverified: Sequence[str]
    now: float


class _Fault(NamedTuple):
    severity: Severity
    check: str
    about: Workload | None
    problem: str
    remedy: str


class Collector:
    """Each text is a sentence that holds for every node that it is given with, and names none of them."""

    def __init__(self, live: Live) -> None:
        self._live = live
        self.pools: dict[str, PoolState] = {}
        self._faults: dict[_Fault, list[str]] = {}
        self._under_way: dict[str, list[str]] = {}
        self._unverified: dict[str, list[str]] = {}

    def fault(
        self, check: str, node: str, about: Workload | None, problem: str, remedy: str, *, warning: bool = False
    ) -> None:
        """`about` is None for a fault of the node itself, and `node` is empty for one of no particular node."""
        fault = _Fault("warning" if warning else "error", check, about, problem, remedy)
        self._faults.setdefault(fault, []).append(node)

    def under_way(self, text: str, node: str = "") -> None:
        self._under_way.setdefault(text, []).append(node)

    def unverified(self, text: str, node: str = "") -> None:
        self._unverified.setdefault(text, []).append(node)

    def verdict(self) -> Verdict:
        findings = [self._finding(fault, _distinct(nodes)) for fault, nodes in self._faults.items()]
        findings.sort(key=lambda found: (found.severity, CHECKS.index(found.check), found.object, found.problem))
        under_way = [_on(_distinct(nodes), text) for text, nodes in sorted(self._under_way.items())]
        unverified = [_on(_distinct(nodes), text, named=False) for text, nodes in self._unverified.items()]
        return Verdict(findings, dict(sorted(self.pools.items())), under_way, unverified, self._live.now)

    def _finding(self, fault: _Fault, nodes: list[str]) -> LiveFinding:
        if fault.about:
            title, file, line = str(fault.about), fault.about.source.file, fault.about.source.line
        else:
            title, file, line = f"Node {nodes[0]}", self._live.file, self._live.nodes[nodes[0]].line
        return LiveFinding(
            fault.check, fault.severity, title, _on(nodes, fault.problem), fault.remedy, file, line, nodes
        )


def some_of(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return listed([*names[:_MOST_NAMED], f"{more:,} more"] if more > 0 else names)


def _distinct(nodes: list[str]) -> list[str]:
    return sorted(set(nodes) - {""})


def _on(nodes: Sequence[str], text: str, *, named: bool = True) -> str:
    if len(nodes) > _MOST_NAMED and not named:
        return f"On {len(nodes):,} nodes: {text}"
    return f"On {'node' if len(nodes) == 1 else 'nodes'} {some_of(nodes)}: {text}" if nodes else text
