"""Checks one cluster of the input with what the flags say and, for the rest, what its `cluster.facts` says."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cdk8s_gpu.agents.catalogue import known_agents
from cdk8s_gpu.analysis.checks import ClusterView, Finding, check_cluster
from cdk8s_gpu.analysis.facts.recorded import Facts, in_file_order
from cdk8s_gpu.analysis.inventory import Inventory
from cdk8s_gpu.analysis.nodes import Node, detect_platform, nodes_from_pool, pools_without_nodes
from cdk8s_gpu.analysis.placement import Placement, fresh_node
from cdk8s_gpu.analysis.reading import Manifest
from cdk8s_gpu.cli.node_folder import NodeFolder
from cdk8s_gpu.model import Version
from cdk8s_gpu.model.platform import Platform


class Flags(NamedTuple):
    nodes: Sequence[Node]
    platform: Platform | None
    detected: Platform | None
    """The platform that the nodes point to, if none was named."""
    kubernetes: Version | None
    namespace: str
    waive: Sequence[str]
    fresh_nodes: bool = False
    node_folder: NodeFolder | None = None
    """Set if each cluster has its own nodes."""

    def with_nodes(self, nodes: Sequence[Node]) -> "Flags":
        detected = None if self.platform else detect_platform(nodes)
        if self.fresh_nodes:
            nodes = [fresh_node(node, known_agents()) for node in nodes]
        return self._replace(nodes=nodes, detected=detected)


class Result(NamedTuple):
    cluster: str
    view: ClusterView
    findings: list[Finding]
    facts: Facts | None
    flags: Flags
    """With this cluster's nodes."""

    @property
    def placement(self) -> Placement:
        return self.view.placement


def check_one(folder: str, manifests: Sequence[Manifest], facts: Facts | None, flags: Flags) -> Result:
    if flags.node_folder:
        flags = flags.with_nodes(flags.node_folder.nodes_of(folder, [facts]))
    inventory = Inventory(in_file_order(manifests) if facts else manifests, known_agents(), flags.namespace)

    def without_facts() -> ClusterView:
        platform = flags.platform or flags.detected
        return ClusterView(inventory, flags.nodes, platform, flags.kubernetes)

    platform = flags.platform or (None if facts and facts.platform else flags.detected)
    nodes = [*flags.nodes, *_empty_pools(facts, flags, platform)] if facts else ()
    cluster = facts.view(inventory, nodes, platform, flags.kubernetes) if facts else without_facts()
    waived = {*flags.waive, *(facts.waive if facts else ())}
    findings = [finding for finding in check_cluster(cluster, known_agents().checks) if not finding.waived_by(waived)]
    if not folder:  # With no stage folders, the YAML is unlikely to come from the constructs.
        findings = [dataclasses.replace(finding, props=()) for finding in findings]
    return Result(folder or "other files", cluster, findings, facts, flags)


def _empty_pools(facts: Facts, flags: Flags, platform: Platform | None) -> Iterator[Node]:
    for pool in pools_without_nodes(facts.node_pools, flags.nodes):
        yield from nodes_from_pool(pool, platform or facts.platform or None, flags.kubernetes or facts.version)


def errors_of(findings: Sequence[Finding]) -> set[tuple[str, object]]:
    return {(finding.check, finding.identity) for finding in findings if finding.severity == "error"}


def with_errors_among(findings: Sequence[Finding], errors: set[tuple[str, object]]) -> list[Finding]:
    """The findings, of which all others are warnings."""
    lowered = (
        finding if (finding.check, finding.identity) in errors else dataclasses.replace(finding, severity="warning")
        for finding in findings
    )
    return sorted(lowered, key=lambda finding: finding.severity)
