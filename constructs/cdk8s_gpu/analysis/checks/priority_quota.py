"""Critical pods that admission will turn away for want of a quota."""

from cdk8s_gpu.analysis.checks.base import ClusterView, define
from cdk8s_gpu.analysis.finding import Finding, Findings, Prop, PropList
from cdk8s_gpu.analysis.inventory import Object, dig
from cdk8s_gpu.analysis.selectors import requirement
from cdk8s_gpu.model.manifests import CRITICAL_CLASSES


@define(
    "priority-quota",
    "error",
    finds="critical pods outside `kube-system` without the ResourceQuota that the platform demands",
    remedy="Add a ResourceQuota that is scoped to the class, or use `kube-system`.",
)
def check(cluster: ClusterView) -> Findings:
    """The workload is accepted, and no pod appears. If the quota is managed elsewhere, add it to the input or waive the
    check.
    """
    quotas = cluster.inventory.of_kind("", "ResourceQuota")
    for workload in (*cluster.inventory.workloads, *cluster.inventory.operands):
        name, namespace = workload.pod.get("priorityClassName"), workload.namespace
        platform = cluster.platform_of(workload)
        if not (platform and platform.priority_quota and name in CRITICAL_CLASSES) or namespace in ("", "kube-system"):
            continue
        if not any(found.namespace in ("", namespace) and _covers(found, name) for found in quotas):
            refused = f"no {name} pod is created in namespace {namespace} without a ResourceQuota for that class"
            quota = f"a ResourceQuota to {namespace} with a hard limit on pods and the scope PriorityClass In {name}"
            props: PropList = [Prop("namespace", of="the cluster"), "priority_class_name"]
            yield Finding(
                "error", workload, f"On {platform.name}, {refused}.", f"Add {quota}, or move to kube-system.", props
            )


def _covers(quota: Object, priority_class: str) -> bool:
    scopes = dig(quota.spec, "scopeSelector", "matchExpressions") or ()
    return "PriorityClass" in str(quota.spec.get("scopes")) or any(
        scope.get("scopeName") == "PriorityClass" and requirement(scope).met_by(priority_class) for scope in scopes
    )
