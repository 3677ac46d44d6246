"""Gathers what `verify` reports, and makes one finding of the same problem on many nodes."""

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from cdk8s_gpu.analysis.finding import NOWHERE, SEVERITIES, Finding, Place
from cdk8s_gpu.analysis.verify.live import LiveCluster
from cdk8s_gpu.model import listed
from cdk8s_gpu.model.secrets import masked

CHECKS = (
    *("not-applied", "missing-agent", "unready-agent", "stale-image", "stalled-rollout", "resource-count"),
    *("stuck-change", "health-condition", "held-node", "unready-node", "unknown-pool", "pool-drift", "rival-plugin"),
)
_MOST_NAMED = 5


class Urgency(enum.IntEnum):
    """Says which excuses a finding outweighs. An excuse covers the findings up to its own level."""

    SLOW = enum.auto()
    """Something is absent or not ready, which is normal while a node joins."""
    JUST_RAISED = enum.auto()
    """A condition was raised lately, which is normal while the node's driver is replaced."""
    FAILURE = enum.auto()
    """Something has failed, which is normal only on a node that is being removed."""
    ALWAYS = enum.auto()
    """The fault is not the node's, so no state of the node excuses it."""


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
    too_early: Sequence[str]
    """What must settle before the cluster can pass: the pools of which no node could be judged, and controllers."""


class Observations:
    """Collects findings and remarks node by node. Their texts name no node, so equal ones can be joined."""

    def __init__(self, live: LiveCluster) -> None:
        self._live = live
        self.pools: dict[str, PoolState] = {}
        self.awaits_upgrade: set[str] = set()
        """The nodes whose outdated pods an operator's upgrade accounts for."""
        self._findings: list[tuple[Finding, str, Urgency]] = []
        self._excuses: dict[str, tuple[Urgency, str | Finding]] = {}
        self._under_way: dict[str, list[str]] = {}
        self._unverified: dict[str, list[str]] = {}
        self._unjudged: set[str] = set()
        self._awaited: list[str] = []

    def add(self, check: str, node: str, finding: Finding, urgency: Urgency = Urgency.SLOW) -> None:
        """Records a finding on a node, or on no particular node if `node` is empty.

        A finding whose subject is `NOWHERE` is about the node itself.
        """
        self._findings.append((replace(finding, check=check), node, urgency))

    def excuse(self, node: str, reason: str | Finding, up_to: Urgency = Urgency.SLOW) -> None:
        """Gives a node time. If it has findings up to that urgency, the reason is reported in their place."""
        if node not in self._excuses or self._excuses[node][0] < up_to:
            self._excuses[node] = up_to, reason

    def under_way(self, text: str, node: str = "") -> None:
        """Records something that is changing, and so keeps its node from being judged."""
        self._under_way.setdefault(text, []).append(node)
        self._unjudged.add(node)

    def wait_for(self, name: str) -> None:
        """Records something that the agents need, and that is still starting."""
        self._awaited.append(name)

    def unverified(self, text: str, node: str = "") -> None:
        """Records something that the live file cannot show."""
        self._unverified.setdefault(text, []).append(node)

    def verification(self, kinds: Mapping[str, Sequence[str]]) -> Verification:
        """Returns the result. `kinds` has the names of the nodes of each pool, under the words for that pool."""
        findings = [self._on_nodes(finding, _distinct(nodes)) for finding, nodes in self._unexcused().items()]
        findings.sort(key=_gravest_first)
        under_way = [_on(_distinct(nodes), text) for text, nodes in sorted(self._under_way.items())]
        unverified = [_on(_distinct(nodes), text, named=False) for text, nodes in self._unverified.items()]
        too_early = [*sorted(kind for kind, nodes in kinds.items() if self._unjudged.issuperset(nodes)), *self._awaited]
        pools = dict(sorted(self.pools.items()))
        return Verification(findings, pools, under_way, unverified, self._live.now, too_early)

    def _unexcused(self) -> dict[Finding, list[str]]:
        """Returns the findings that stand, with their nodes. For each of the others, it records the excuse."""
        found: dict[Finding, list[str]] = {}
        for finding, node, urgency in self._findings:
            up_to, reason = self._excuses.get(node, (0, ""))
            if urgency > up_to:
                found.setdefault(finding, []).append(node)
            elif isinstance(reason, Finding):
                found.setdefault(reason, []).append(node)
            else:
                self._under_way.setdefault(reason, []).append(node)
                if finding.severity == "error":
                    self._unjudged.add(node)
        return found

    def _on_nodes(self, finding: Finding, nodes: list[str]) -> Finding:
        """Returns the finding with its nodes named. One about the nodes themselves gets the place of the first."""
        place = finding.subject.place
        if place == NOWHERE:
            place = Place("Node", "", nodes[0], self._live.file, self._live.nodes[nodes[0]].line)
        return replace(finding, subject=place, problem=_on(nodes, masked(finding.problem)), nodes=nodes)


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
