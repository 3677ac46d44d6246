"""The ResourceQuotas of the input that leave no room for all of a DaemonSet's pods."""

from collections.abc import Iterator, Mapping
from typing import Any

from cdk8s_gpu.analysis.finding import Finding
from cdk8s_gpu.analysis.inventory import Inventory, Object, Workload, dig
from cdk8s_gpu.analysis.placement.demands import ONE, amount_text, amounts, pod_total, stated
from cdk8s_gpu.analysis.selectors import requirement

_COMPUTE = ("cpu", "memory")


def over_quota(inventory: Inventory, quota: Object, pods: Mapping[Workload, int]) -> Iterator[tuple[Workload, Finding]]:
    """`pods` says how many each DaemonSet wants. Which of them are turned away is a race, and so a `maybe`."""
    scaled = (workload for workload in inventory.workloads if workload.kind in ("Deployment", "StatefulSet"))
    replicas = {workload: workload.source.spec.get("replicas", 1) for workload in scaled}
    counted = {
        workload: count for workload, count in {**pods, **replicas}.items() if count and _is_in_scope(quota, workload)
    }
    remedy = f"Raise the limit in {quota}, or use another namespace."
    for key, limit in amounts(dig(quota.spec, "hard")).items():
        side, name = key.split(".", 1) if key.startswith(("requests.", "limits.")) else ("requests", key)
        is_count = key in ("pods", "count/pods")
        use = {workload: ONE if is_count else pod_total(inventory, workload, side)[name] for workload in counted}
        total = sum(use[workload] * count for workload, count in counted.items())
        allowed = f"{quota}, which allows {amount_text(key, limit)}"
        for workload in (workload for workload in counted if workload in pods):
            if use[workload] > limit:
                yield workload, Finding("error", workload, f"gets no pod past {allowed}", remedy)
            elif use[workload] and total > limit:
                reason = f"falls under {allowed} where {amount_text(key, total)} are wanted"
                yield workload, Finding("warning", workload, reason, remedy)
            elif name in _COMPUTE and any(name not in stated(container, side) for container in workload.containers):
                reason = f"has a container without the {side}.{name} that {quota} demands, unless a LimitRange adds it"
                yield (
                    workload,
                    Finding("warning", workload, reason, f"Give every container {side}.{name}.", ["resources"]),
                )


def _is_in_scope(quota: Object, workload: Workload) -> bool:
    if quota.namespace != workload.namespace and quota.namespace and workload.namespace:
        return False
    named = quota.spec.get("scopes")
    names = named if isinstance(named, list) else ()
    scopes: list[Any] = [{"scopeName": str(name), "operator": "Exists"} for name in names]
    best_effort = not any(stated(container, "requests")[name] for container in workload.containers for name in _COMPUTE)
    holds = {"BestEffort": best_effort, "NotBestEffort": not best_effort, "NotTerminating": True}
    return all(
        requirement(scope).met_by(workload.pod.get("priorityClassName") or None)
        if scope.get("scopeName") == "PriorityClass"
        else holds.get(scope.get("scopeName", ""), False)
        for scope in (*(dig(quota.spec, "scopeSelector", "matchExpressions") or ()), *scopes)
    )
