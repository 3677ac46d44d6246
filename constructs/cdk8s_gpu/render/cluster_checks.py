"""Runs the checks on one cluster's finished objects."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from cdk8s_gpu.analysis.checks import ClusterView, Finding, KnownAgents, check_cluster
from cdk8s_gpu.analysis.checks.missing_reference import FOUNDATIONS
from cdk8s_gpu.analysis.dependencies import needed_objects
from cdk8s_gpu.analysis.facts.recorded import Facts, OwnPlatform, in_file_order
from cdk8s_gpu.analysis.finding import Findings, Place
from cdk8s_gpu.analysis.inventory import Inventory
from cdk8s_gpu.model.manifests import WAIVER_PREFIX, Json
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.props import OMITTED
from cdk8s_gpu.model.versions import version_text
from cdk8s_gpu.output.layout import annotated, identity
from cdk8s_gpu.render.cluster_facts import ClusterFacts
from cdk8s_gpu.render.waivers import waiver_annotations


class ClusterContents(NamedTuple):
    manifests: list[Json]
    workloads: list[tuple[Json, Platform | None]]
    """Each construct's workloads as it rendered them, with its platform if it has one of its own."""
    name: str
    gpu_cluster: bool
    """Whether it is a `GpuCluster`, and not a plain Chart."""
    rendered: frozenset[tuple[str, str, str]]
    """The identity of each object that a construct of this library rendered."""
    image_sources: Mapping[str, str] = {}
    """From each repository in the cluster's mirror to the repository that it is a copy of."""


class CheckResult(NamedTuple):
    manifests: list[Json]
    """The objects, with the cluster's waivers written on those that needed one."""
    errors: list[str]
    recorded: Facts
    cluster: ClusterView
    """What was checked, with its placement."""


def run_checks(
    contents: ClusterContents, catalogue: KnownAgents, facts: ClusterFacts, warn: Callable[[str], None]
) -> CheckResult:
    manifests, errors = contents.manifests, list[str]()
    inventory = Inventory(in_file_order(manifests), catalogue)
    recorded = _recorded(contents, facts, inventory)
    cluster = recorded.view(inventory)
    for finding in (*check_cluster(cluster, catalogue.checks), *_rendered_twice(contents)):
        waivers = _waivers(finding, facts, manifests)
        if finding.waived_by(waivers):
            waiver = waiver_annotations({name: why for name, why in waivers.items() if finding.waived_by([name])})
            manifests = [annotated(obj, waiver) if identity(obj) == finding.identity else obj for obj in manifests]
        elif finding.severity == "error":
            errors.append(_text(finding))
        elif finding.severity == "warning":
            warn(_text(finding))
    return CheckResult(manifests, errors, recorded, cluster)


def _rendered_twice(contents: ClusterContents) -> Findings:
    """Reports each workload that two constructs render alike. The output holds it once, so only synthesis can tell."""
    rendered = [workload for workload, _ in contents.workloads]
    for index, workload in enumerate(rendered):
        waivers = [key.removeprefix(WAIVER_PREFIX) for key in workload["metadata"].get("annotations", ())]
        if workload in rendered[:index] and "duplicate-object" not in waivers:
            remedy = "Remove one, or set its `name`."
            yield Finding(
                "error", Place(*identity(workload)), "Two constructs render it.", remedy, check="duplicate-object"
            )


def _recorded(contents: ClusterContents, facts: ClusterFacts, inventory: Inventory) -> Facts:
    """Returns what `cluster.facts` will hold. The checks get only this, so the command line knows all they knew."""
    wanted = {obj.place[:3] for obj in inventory.objects if obj.is_custom}
    wanted |= {key for key in contents.rendered if key[0] in FOUNDATIONS}
    for workload in inventory.workloads:
        wanted.add(workload.place[:3])
        wanted |= {needed[1:] for needed in needed_objects(workload) if needed.kind == "ConfigMap"}
    own = {identity(workload)[1:]: platform for workload, platform in contents.workloads if platform}
    images = facts.images
    return Facts(
        name=contents.name,
        rendered=sorted(str(Place(*key)) for key in wanted & contents.rendered),
        gpu_cluster=contents.gpu_cluster,
        platform=facts.platform,
        kubernetes=version_text(facts.version) if facts.version else OMITTED,
        node_pools=facts.node_pools,
        waive=facts.waive,
        images=images if images.digests or images.require_digests or images.overrides else OMITTED,
        image_sources=contents.image_sources or OMITTED,
        accept_losses=facts.accept_losses or OMITTED,
        workload_platforms=[OwnPlatform(namespace=key[0], name=key[1], platform=own[key]) for key in sorted(own)],
    )


def _waivers(finding: Finding, facts: ClusterFacts, manifests: list[Json]) -> Mapping[str, str]:
    if facts.create_namespace or ("Namespace", "", finding.identity[1]) in map(identity, manifests):
        return facts.waive
    return {"pod-security": "the namespace is managed elsewhere", **facts.waive}


def _text(finding: Finding) -> str:
    remedy = [] if finding.cause else [finding.full_remedy]  # It is the remedy of the finding before it.
    return "\n  ".join([f"[{finding.check}] {finding.object}", finding.problem, *remedy])
