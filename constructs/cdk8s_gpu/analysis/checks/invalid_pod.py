"""Objects that pass a schema and are refused all the same."""

from collections.abc import Iterator

from cdk8s_gpu.analysis.checks.base import ClusterView, define
from cdk8s_gpu.analysis.checks.container_rules import IMAGE_TRIGGERS, container_refusals
from cdk8s_gpu.analysis.checks.field_walk import field_refusals
from cdk8s_gpu.analysis.checks.object_rules import annotation_size, object_refusals
from cdk8s_gpu.analysis.checks.pod_rules import metadata_refusals, pod_refusals
from cdk8s_gpu.analysis.checks.refusals import Refusal
from cdk8s_gpu.analysis.finding import Finding, Findings, PropList
from cdk8s_gpu.analysis.inventory import Object, Workload
from cdk8s_gpu.model import Version

_APPS_KINDS = {kind.lower(): kind for kind in ("DaemonSet", "Deployment", "ReplicaSet", "StatefulSet")}
_JUDGED: dict[object, list[Refusal]] = {}
"""The refusals of the specs seen last. Most of a fleet's are alike."""


@define(
    "invalid-pod",
    "error",
    finds="a workload, role or ConfigMap that is well formed and is still refused on apply",
    remedy="Correct the field that the finding names.",
)
def check(cluster: ClusterView) -> Findings:
    """It covers the mistakes that overriding a default tends to cause: enumerations, ranges and names, fields that
    need or exclude each other, resources, sizes, and fields that the cluster's version lacks. It also finds a
    workload with a misspelt kind or a removed API version. What the API server may take, such as a misspelt field,
    is a warning. [Validation](validation.md) lists the rules, and what stays unchecked.
    """
    for obj in cluster.inventory.objects:
        kind, version = _APPS_KINDS.get(obj.kind.lower()), obj.body.get("apiVersion")
        if kind and "." not in obj.group and (version, obj.kind) != ("apps/v1", kind):
            problem = f"Kubernetes serves no {obj.kind} in {version}."
            yield Finding("error", obj, problem, f"Use apiVersion apps/v1 and kind {kind}, with a spec.selector.")
        for refusal in object_refusals(obj, cluster.kubernetes):
            yield _fault(obj, *refusal)
    for workload in cluster.inventory.workloads:
        for refusal in _workload_refusals(workload, cluster.kubernetes):
            yield _fault(workload, *refusal)


def _fault(
    subject: Object | Workload, problem: str, remedy: str, props: PropList = (), advisory: bool = False
) -> Finding:
    return Finding("warning" if advisory else "error", subject, problem, remedy, props)


def _workload_refusals(workload: Workload, version: Version | None) -> Iterator[Refusal]:
    source = workload.source
    yield from metadata_refusals(workload)
    if source.kind != "Pod":
        yield from annotation_size(workload.pod_annotations, "pod_annotations")
    key = (source.group, source.kind, source.spec_key, IMAGE_TRIGGERS in source.annotations, version)
    if key not in _JUDGED:
        if len(_JUDGED) >= 512:
            _JUDGED.clear()
        rules = (pod_refusals(workload, version), container_refusals(workload, version))
        _JUDGED[key] = [*rules[0], *rules[1], *field_refusals(source, version)]
    yield from _JUDGED[key]
