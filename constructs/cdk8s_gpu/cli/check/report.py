"""The result of `check`. Clusters with the same table or the same finding share one entry."""

import dataclasses
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from cdk8s_gpu.analysis.facts.recorded import Facts
from cdk8s_gpu.analysis.finding import Finding
from cdk8s_gpu.analysis.nodes import oldest_kubelet, pools_without_nodes
from cdk8s_gpu.analysis.placement.notes import pool_notes
from cdk8s_gpu.analysis.reading.unread import Unread, unread_sentence
from cdk8s_gpu.analysis.summary import agent_versions
from cdk8s_gpu.cli.check.clusters import CheckedCluster, CheckOptions
from cdk8s_gpu.cli.check.repository import has_unknown_values
from cdk8s_gpu.cli.check.table import placement_table
from cdk8s_gpu.cli.report import Annotation, FindingList, FindingsReport, Heading, Level, Part, Remarks, WideTable
from cdk8s_gpu.cli.report.fleet import cluster_list, some, versions_table
from cdk8s_gpu.model import Json, counted, listed
from cdk8s_gpu.model.manifests import FACTS_FILE
from cdk8s_gpu.model.versions import version_text


class _SharedResults(NamedTuple):
    """The tables and findings that the same clusters have. A finding has the file of the first of them."""

    clusters: str
    """Their names, as a heading. It is empty if the input has one cluster."""
    tables: list[WideTable]
    findings: list[Finding]

    def has_error(self) -> bool:
        return any(finding.severity == "error" for finding in self.findings)


class CheckReport(FindingsReport):
    command = "check"

    def __init__(
        self, clusters: Sequence[CheckedCluster], unread: Sequence[Unread], options: CheckOptions, strict: bool
    ) -> None:
        super().__init__([finding for cluster in clusters for finding in cluster.findings.every], strict)
        self._clusters, self._unread, self._options = clusters, unread, options
        self._is_fleet = len(clusters) > 1

    def scope(self) -> str:
        objects = counted(sum(len(cluster.placement.inventory.objects) for cluster in self._clusters), "object")
        clusters = f" of {counted(len(self._clusters), 'cluster')}" if self._is_fleet else ""
        return f"in {objects}{clusters}.{unread_sentence(self._unread)}"

    def text_parts(self) -> Iterator[Part]:
        for shared in self._shared:
            yield Heading(shared.clusters)
            yield from shared.tables
            yield FindingList(shared.findings, shared.clusters, self.strict)
        yield versions_table(self._versions().items(), len(self._clusters))
        yield self._remarks()

    def markdown_parts(self) -> Iterator[Part]:
        findings: list[Part] = []
        for shared in sorted(self._shared, key=lambda shared: not shared.has_error()):
            if shared.findings:
                findings += [Heading(shared.clusters), FindingList(shared.findings)]
        tables: list[Part] = []
        for shared in self._shared:
            title = f"Pools of {shared.clusters}" if self._is_fleet else ""
            tables += (dataclasses.replace(table, title=title) for table in shared.tables)
        yield self._remarks()
        if self._is_fleet:
            yield from findings
            yield versions_table(self._versions().items(), len(self._clusters), every_name=True)
            yield from tables
        else:
            yield from (*tables, *findings)

    def as_json(self) -> Json:
        placement: dict[str, list[str]] = {}
        for cluster in self._clusters:
            prefix = f"{cluster.name}:" if self._is_fleet else ""
            placement |= {prefix + key: names for key, names in _placed(cluster).items()}
        data: Json = {"findings": self.findings_as_json(), "placement": placement}
        if versions := self._versions():
            data["versions"] = versions
        if notes := self._notes():
            data["notes"] = notes
        return data

    @cached_property
    def _shared(self) -> list[_SharedResults]:
        """Returns each distinct table and finding once, grouped by the clusters that have it."""
        holders: dict[Hashable, tuple[WideTable | Finding, list[str]]] = {}
        for cluster in self._clusters:
            table = placement_table(cluster.view, cluster.findings.every)
            if table.columns:
                likeness = (*table.columns, *table.rows, *table.notes)
                holders.setdefault(likeness, (table, []))[1].append(cluster.name)
        for cluster in self._clusters:
            repeats = Counter[Hashable]()  # Two findings of one cluster stay two, though only their files differ.
            for finding in cluster.findings.shown:
                wording = (finding.check, finding.severity, finding.object, finding.problem, finding.full_remedy)
                repeats[wording] += 1
                holders.setdefault((wording, repeats[wording]), (finding, []))[1].append(cluster.name)
        groups: dict[tuple[str, ...], _SharedResults] = {}
        for result, names in holders.values():
            heading = cluster_list(names, len(self._clusters)) if self._is_fleet else ""
            shared = groups.setdefault(tuple(names), _SharedResults(heading, [], []))
            if isinstance(result, Finding):
                shared.findings.append(result)
            else:
                shared.tables.append(result)
        return list(groups.values())

    def _versions(self) -> dict[str, Mapping[str, str]]:
        """Returns each cluster's agent versions. It is empty if there is only one cluster."""
        if not self._is_fleet:
            return {}
        names = [Path(cluster.name).name for cluster in self._clusters]
        if len(set(names)) < len(names) or not all(names):
            names = [cluster.name for cluster in self._clusters]
        versions = (agent_versions(cluster.placement.inventory) for cluster in self._clusters)
        return dict(zip(names, versions, strict=True))

    def _notes(self) -> list[str]:
        return list(dict.fromkeys(note for cluster in self._clusters for note in pool_notes(cluster.placement)))

    def _remarks(self) -> Remarks:
        notes = [f"Note: {note}" for note in self._notes()]
        folded = [line for cluster in self._clusters for line in cluster.findings.folded]
        level: Level = "error" if self.strict else "warning"
        annotations = [Annotation(level, "other software", [line]) for line in folded]
        return Remarks([*folded, *notes, *_assumptions(self._clusters, self._options)], annotated=annotations)


def _placed(cluster: CheckedCluster) -> dict[str, list[str]]:
    """Returns where each DaemonSet surely runs. If real nodes are given, pools that have none are left out."""
    placement = cluster.placement
    if not placement.nodes:
        return {}
    real = {node.name for node in placement.nodes if not node.declared}
    if not real:
        return placement.node_names()
    return {key: [name for name in names if name in real] for key, names in placement.node_names().items()}


def _assumptions(clusters: Sequence[CheckedCluster], options: CheckOptions) -> Iterator[str]:
    """Yields what was read, inferred or not known, so that a clean result is not taken for more than it is."""
    recorded = [list(_facts_used(cluster.facts, cluster, options)) for cluster in clusters if cluster.facts]
    if recorded and len(clusters) > 1:
        yield f"From {FACTS_FILE}: what is stated of {counted(len(recorded), 'cluster')}."
    elif any(recorded):
        yield f"From {FACTS_FILE}: {', '.join(recorded[0])}."
    if inferred := list(dict.fromkeys(fact for cluster in clusters for fact in _facts_inferred(cluster))):
        yield f"From the nodes: {some(inferred)}."
    workloads = [workload for cluster in clusters for workload in cluster.view.inventory.daemon_sets]
    if unknown := [workload.name for workload in workloads if has_unknown_values(workload)]:
        yield f"Values such as ${{NAME}} were taken as not known, in {some(unknown)}."
    if options.fresh_nodes:
        yield "Nodes are shown as they join, before any agent has labelled them."
    skipped: dict[str, list[str]] = {}
    for cluster in clusters:
        if missing := _missing_options(cluster):
            skipped.setdefault(listed(missing, "or"), []).append(cluster.name)
    for needed, names in skipped.items():
        shown = [*names[:3], f"{len(names) - 3:,} more"] if len(names) > 4 else names
        where = f" for {listed(shown)}" if len(names) < len(clusters) else ""
        yield f"Checks that need {needed} were skipped{where}."


def _facts_used(facts: Facts, cluster: CheckedCluster, options: CheckOptions) -> Iterator[str]:
    """Yields the facts from `cluster.facts` that no option has replaced."""
    if facts.platform and not options.platform:
        yield f"platform {facts.platform.name}"
    if facts.kubernetes and not options.kubernetes:
        yield f"Kubernetes {facts.kubernetes}"
    if facts.node_pools and not cluster.given.nodes:
        yield counted(len(facts.node_pools), "pool")
    elif empty := pools_without_nodes(facts.node_pools, cluster.given.nodes):
        yield f"{counted(len(empty), 'pool')} with no node in the file"
    if facts.waive:
        yield f"waived {listed(sorted(facts.waive))}"


def _facts_inferred(cluster: CheckedCluster) -> Iterator[str]:
    """Yields the facts that only the nodes gave."""
    if (detected := cluster.given.platform) and cluster.view.platform is detected:
        yield f"platform {detected.name}"
    if not cluster.view.kubernetes and (kubelet := oldest_kubelet(cluster.given.nodes)):
        yield f"Kubernetes {version_text(kubelet)}"


def _missing_options(cluster: CheckedCluster) -> list[str]:
    """Returns the options that would give the facts which nothing else gave."""
    known = {
        "--nodes": cluster.placement.nodes,
        "--platform": cluster.view.platform,
        "--kubernetes": cluster.view.kubernetes or oldest_kubelet(cluster.given.nodes),
        "--namespace": all(workload.namespace for workload in cluster.placement.inventory.workloads),
    }
    return [option for option, fact in known.items() if not fact]
