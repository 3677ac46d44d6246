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
from cdk8s_gpu.analysis.nodes import Node, detect_platform, nodes_from_pool, pools_without_nodes
from cdk8s_gpu.analysis.placement import Placement, fresh_node
from cdk8s_gpu.analysis.reading import Manifest, split_clusters
from cdk8s_gpu.analysis.reading.inputs import Input
from cdk8s_gpu.cli import output
from cdk8s_gpu.cli.check.repository import Arranged, Repository
from cdk8s_gpu.cli.node_folder import NodeSources
from cdk8s_gpu.model import Version
from cdk8s_gpu.model.platform import Platform

_OTHER_FILES = "other files"
"""The name under which the objects outside every cluster's folder are reported."""


class CheckOptions(NamedTuple):
    """What the command line says. What it leaves out is None or empty."""

    node_paths: Sequence[str]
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
    findings: Arranged
    facts: Facts | None
    given: GivenNodes

    @property
    def placement(self) -> Placement:
        return self.view.placement


def check_clusters(found: Input, paths: Sequence[str], options: CheckOptions) -> list[CheckedCluster]:
    """Returns each cluster's findings that are not waived, on the given nodes and on its declared pools."""
    manifests = split_clusters(found.manifests)
    facts = {folder: facts_of(folder, objects, paths) for folder, objects in manifests.items()}
    nodes = _nodes_of_each(facts, options)
    repository = Repository(found, paths, known_agents())
    on_files: dict[str, list[Finding]] = {folder: [] for folder in manifests}
    for unread in found.unread_files:
        on_files[_cluster_of_file(unread.name, list(manifests))].append(file_finding(unread))
    clusters = []
    for folder, objects in manifests.items():
        stated, given = facts[folder], nodes[folder]
        view = _view(objects, stated, given, options)
        findings = _findings(view, repository)
        if stated and stated.node_pools and given.nodes:
            # Listed nodes have their labels already, which would hide that a pool's next node gets none.
            findings += _other_errors(_findings(_view(objects, stated, GivenNodes(), options), repository), findings)
        if not folder:  # With no stage folders, the YAML is unlikely to come from the constructs.
            findings = [dataclasses.replace(finding, props=()) for finding in findings]
        waived = {*options.waive, *(stated.waive if stated else ())}
        findings = [finding for finding in (*findings, *on_files[folder]) if not finding.waived_by(waived)]
        arranged = repository.arranged(view.inventory, findings)
        clusters.append(CheckedCluster(folder or _OTHER_FILES, view, arranged, stated, given))
    return clusters


def _findings(view: ClusterView, repository: Repository) -> list[Finding]:
    findings = check_cluster(view, known_agents().checks, in_doubt=repository.is_in_doubt)
    return list(filter(repository.is_known, findings))


def _other_errors(candidates: Sequence[Finding], findings: Sequence[Finding]) -> list[Finding]:
    """Returns the errors among the candidates that no error among the findings stands for."""
    seen = {(finding.check, finding.object) for finding in findings if finding.severity == "error"}
    return [one for one in candidates if one.severity == "error" and (one.check, one.object) not in seen]


def _nodes_of_each(facts: dict[str, Facts | None], options: CheckOptions) -> dict[str, GivenNodes]:
    """Reads `--nodes`, and returns the nodes for each cluster's folder."""
    sources = NodeSources(options.node_paths, list(facts), options.platform, options.kubernetes)
    if sources.shared and len(facts) > 1:
        output.notice(f"the input holds {len(facts)} clusters, and each is placed on the same nodes.")
    return {folder: _given(sources.nodes_of(folder, [facts[folder]]), options) for folder in facts}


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


def _cluster_of_file(file: str, folders: Sequence[str]) -> str:
    """Returns the cluster's folder that holds the file, or else "" for the other files, or else the first folder."""
    around = [folder for folder in folders if folder and Path(file).is_relative_to(folder)]
    return around[0] if around else "" if "" in folders else folders[0]
