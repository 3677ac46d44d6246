"""Spellings that have stopped working, or will."""

from cdk8s_gpu.analysis.checks.base import ClusterView, define
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Workload
from cdk8s_gpu.analysis.selectors import preferred_affinity

_CRITICAL_POD = "scheduler.alpha.kubernetes.io/critical-pod"
_LABELS = {
    "beta.kubernetes.io/arch": "kubernetes.io/arch",
    "beta.kubernetes.io/os": "kubernetes.io/os",
    "beta.kubernetes.io/instance-type": "node.kubernetes.io/instance-type",
    "failure-domain.beta.kubernetes.io/region": "topology.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone": "topology.kubernetes.io/zone",
}
_FROZEN = ("k8s.gcr.io/", "gcr.io/google_containers/", "gcr.io/google-containers/")


@define(
    "deprecated-field",
    "warning",
    finds="outdated spellings: `critical-pod`, `beta.kubernetes.io`, and registries that get no new images",
    remedy="Use a priority class, the label's stable name, or `registry.k8s.io`.",
)
def check(cluster: ClusterView) -> Findings:
    """A deprecated label that stands beside its stable name, for the sake of old nodes, is not reported."""
    for workload in cluster.inventory.workloads:
        if _CRITICAL_POD in workload.pod_annotations:
            problem = f"Its pods have the annotation {_CRITICAL_POD}, which does nothing."
            yield Finding(
                "warning", workload, problem, "Remove it, and rely on priorityClassName.", ["pod_annotations"]
            )
        keys = _node_label_keys(workload)
        for old, new in _LABELS.items():
            if old in keys and new not in keys:
                problem = f"It selects on the deprecated node label {old}."
                yield Finding("warning", workload, problem, f"Use {new}.", ["node_selector", "affinity"])
        for image in (container.get("image", "") for container in workload.containers):
            for registry in _FROZEN:
                if image.startswith(registry):
                    remedy = f"Use registry.k8s.io/{image.removeprefix(registry)}."
                    yield Finding(
                        "warning", workload, f"It pulls {image}, from a registry that is frozen.", remedy, ["image"]
                    )


def _node_label_keys(workload: Workload) -> set[str]:
    preferred = (term.get("preference", {}) for term in preferred_affinity(workload.pod))
    keys = {expression.get("key", "") for term in preferred for expression in term.get("matchExpressions", ())}
    return keys | {wanted.key for term in workload.terms for wanted in term}
