"""Gathers what `verify` reports, and makes one finding of the same problem on many nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from cdk8s_gpu.analysis.finding import NOWHERE, SEVERITIES, Finding, Place
from cdk8s_gpu.analysis.verify.live import LiveCluster
from cdk8s_gpu.model import listed

CHECKS = (
    *("not-applied", "missing-agent", "unready-agent", "stale-image", "stalled-rollout", "resource-count"),
    *("health-condition", "unready-node", "unknown-pool", "pool-drift", "rival-plugin"),
)
_MOST_NAMED = 5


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


class Verification(NamedTuple):
    """All that `verify` found out about one cluster."""

    findings: Sequence[Finding]
    pools: Mapping[str, PoolState]
    """Nodes of no pool are under the empty name."""
    under_way: Sequence[str]
    """What is changing, and so was not judged."""
    unverified: Sequence[str]
    now: float


class Observations:
    """Collects findings and remarks node by node. Their texts name no node, so equal ones can be joined."""

    def __init__(self, live: LiveCluster) -> None:
        self._live = live
        self.pools: dict[str, PoolState] = {}
        self._findings: dict[Finding, list[str]] = {}
        self._under_way: dict[str, list[str]] = {}
        self._unverified: dict[str, list[str]] = {}

    def add(self, check: str, node: str, finding: Finding) -> None:
        """Records a finding on a node, or on no particular node if `node` is empty.

        A finding whose subject is `NOWHERE` is about the node itself.
        """
        self._findings.setdefault(replace(finding, check=check), []).append(node)

    def under_way(self, text: str, node: str = "") -> None:
        """Records something that is changing, and so is not judged yet."""
        self._under_way.setdefault(text, []).append(node)

    def unverified(self, text: str, node: str = "") -> None:
        """Records something that the live file cannot show."""
        self._unverified.setdefault(text, []).append(node)

    def verification(self) -> Verification:
        findings = [self._on_nodes(finding, _distinct(nodes)) for finding, nodes in self._findings.items()]
        findings.sort(key=_gravest_first)
        under_way = [_on(_distinct(nodes), text) for text, nodes in sorted(self._under_way.items())]
        unverified = [_on(_distinct(nodes), text, named=False) for text, nodes in self._unverified.items()]
        return Verification(findings, dict(sorted(self.pools.items())), under_way, unverified, self._live.now)

    def _on_nodes(self, finding: Finding, nodes: list[str]) -> Finding:
        """Returns the finding with its nodes named. One about the nodes themselves gets the place of the first."""
        place = finding.subject.place
        if place == NOWHERE:
            place = Place("Node", "", nodes[0], self._live.file, self._live.nodes[nodes[0]].line)
        return replace(finding, subject=place, problem=_on(nodes, finding.problem), nodes=nodes)


def _gravest_first(finding: Finding) -> tuple[int, int, str, str]:
    return SEVERITIES.index(finding.severity), CHECKS.index(finding.check), finding.object, finding.problem


def some_of(names: Sequence[str]) -> str:
    """Returns the first few names and a count of the rest, for a sentence."""
    more = len(names) - _MOST_NAMED
    return listed([*names[:_MOST_NAMED], f"{more:,} more"] if more > 0 else names)


def _distinct(nodes: list[str]) -> list[str]:
    return sorted(set(nodes) - {""})


def _on(nodes: Sequence[str], text: str, *, named: bool = True) -> str:
    """Returns the text with its nodes in front. Unless they must be `named`, many nodes are only counted."""
    if len(nodes) > _MOST_NAMED and not named:
        return f"On {len(nodes):,} nodes: {text}"
    return f"On {'node' if len(nodes) == 1 else 'nodes'} {some_of(nodes)}: {text}" if nodes else text
