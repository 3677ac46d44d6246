"""Checks each cluster of the input with what the options say and, for the rest, what its `cluster.facts` says."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cdk8s_gpu.agents.catalogue import known_agents
from cdk8s_gpu.analysis.checks import ClusterView, check_cluster
from cdk8s_gpu.analysis.checks.unread_input import file_finding
from cdk8s_gpu.analysis.facts.recorded import Facts, facts_of, in_file_order
from cdk8s_gpu.analysis.finding import Finding
from cdk8s_gpu.analysis.inventory import Inventory
from cdk8s_gpu.analysis.nodes import Node, detect_platform, nodes_from_pool, pools_without_nodes, read_nodes
from cdk8s_gpu.analysis.placement import Placement, fresh_node
from cdk8s_gpu.analysis.reading import Input, Manifest, split_clusters
from cdk8s_gpu.cli import output
from cdk8s_gpu.cli.node_folder import NodeFolder, foreign_nodes, is_folder
from cdk8s_gpu.model import Version
from cdk8s_gpu.model.platform import Platform

_OTHER_FILES = "other files"
"""The name under which the objects outside every cluster's folder are reported."""


class CheckOptions(NamedTuple):
    """What the command line says. What it leaves out is None or empty."""

    nodes_path: str | None
    platform: Platform | None
    kubernetes: Version | None
    namespace: str
    waive: Sequence[str]
    fresh_nodes: bool


class GivenNodes(NamedTuple):
    """The nodes that `--nodes` gives one cluster."""

    nodes: Sequence[Node] = ()
    platform: Platform | None = None
    """The platform that they point to, if `--platform` names none."""


class CheckedCluster(NamedTuple):
    """One cluster's findings, with all that they were drawn from."""

    name: str
    view: ClusterView
    findings: list[Finding]
    facts: Facts | None
    given: GivenNodes

    @property
    def placement(self) -> Placement:
        return self.view.placement


def check_clusters(found: Input, paths: Sequence[str], options: CheckOptions) -> list[CheckedCluster]:
    """Runs the checks once on each cluster, and returns the findings that are not waived."""
    manifests = split_clusters(found.manifests)
    facts = {folder: facts_of(folder, objects, paths) for folder, objects in manifests.items()}
    nodes = _nodes_of_each(facts, options)
    clusters = []
    for folder, objects in manifests.items():
        view = _view(objects, facts[folder], nodes[folder], options)
        findings = check_cluster(view, known_agents().checks, found.patched_files)
        if not folder:  # With no stage folders, the YAML is unlikely to come from the constructs.
            findings = [dataclasses.replace(finding, props=()) for finding in findings]
        clusters.append(CheckedCluster(folder or _OTHER_FILES, view, findings, facts[folder], nodes[folder]))
    for unread in found.unread_files:
        _cluster_of_file(unread.name, clusters).findings.append(file_finding(unread))
    return [_without_waived(cluster, options) for cluster in clusters]


def _nodes_of_each(facts: dict[str, Facts | None], options: CheckOptions) -> dict[str, GivenNodes]:
    """Reads `--nodes`, and returns the nodes for each cluster's folder."""
    path = options.nodes_path
    if path is None:
        return dict.fromkeys(facts, GivenNodes())
    if is_folder(path):
        node_folder = NodeFolder(path, options.platform, options.kubernetes)
        node_folder.require_clusters(list(facts))
        return {folder: _given(node_folder.nodes_of(folder, [facts[folder]]), options) for folder in facts}
    given = _given(read_nodes(path, options.platform, options.kubernetes), options)
    if len(facts) > 1:
        output.notice(f"the input holds {len(facts)} clusters, and each is placed on the same nodes.")
    elif doubt := foreign_nodes(given.nodes, list(facts.values())):
        output.notice(f"{path}: {doubt}")
    return dict.fromkeys(facts, given)


def _given(nodes: Sequence[Node], options: CheckOptions) -> GivenNodes:
    detected = None if options.platform else detect_platform(nodes)
    if options.fresh_nodes:
        nodes = [fresh_node(node, known_agents()) for node in nodes]
    return GivenNodes(nodes, detected)


def _view(manifests: Sequence[Manifest], facts: Facts | None, given: GivenNodes, options: CheckOptions) -> ClusterView:
    """Returns all that is known of a cluster. An option wins over its facts, and those over what its nodes show."""
    if facts is None:
        inventory = Inventory(manifests, known_agents(), options.namespace)
        return ClusterView(inventory, given.nodes, options.platform or given.platform, options.kubernetes)
    inventory = Inventory(in_file_order(manifests), known_agents(), options.namespace)
    platform = options.platform or (None if facts.platform else given.platform)
    nodes = list(given.nodes)
    for pool in pools_without_nodes(facts.node_pools, given.nodes):
        nodes += nodes_from_pool(pool, platform or facts.platform or None, options.kubernetes or facts.version)
    return facts.view(inventory, nodes, platform, options.kubernetes)


def _cluster_of_file(file: str, clusters: Sequence[CheckedCluster]) -> CheckedCluster:
    """Returns the cluster whose folder holds the file, or else the other files, or else the first cluster."""
    around = [cluster for cluster in clusters if Path(file).is_relative_to(cluster.name)]
    outside = [cluster for cluster in clusters if cluster.name == _OTHER_FILES]
    return (around or outside or clusters)[0]


def _without_waived(cluster: CheckedCluster, options: CheckOptions) -> CheckedCluster:
    waived = {*options.waive, *(cluster.facts.waive if cluster.facts else ())}
    return cluster._replace(findings=[finding for finding in cluster.findings if not finding.waived_by(waived)])
