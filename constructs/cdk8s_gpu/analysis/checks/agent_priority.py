"""Node agents that are first in line for eviction."""

from cdk8s_gpu.analysis.checks.base import ClusterView, define
from cdk8s_gpu.analysis.finding import Finding, Findings


@define(
    "agent-priority",
    "warning",
    finds="a DaemonSet that would run at priority 0",
    remedy="Set `priorityClassName: system-node-critical`.",
)
def check(cluster: ClusterView) -> Findings:
    """At priority 0 a pod is evicted when its node is short of disk or memory, which is when a health agent is needed
    most. A default PriorityClass in the input silences the check.
    """
    classes = cluster.inventory.of_kind("scheduling.k8s.io", "PriorityClass")
    if any(obj.body.get("globalDefault") and obj.body.get("value", 0) > 0 for obj in classes):
        return
    for workload in cluster.inventory.workloads:
        if workload.kind == "DaemonSet" and not workload.pod.get("priorityClassName"):
            problem = "It has no priority class, so it can be evicted under node pressure, or kept off a full node."
            yield Finding(
                "warning", workload, problem, "Set priorityClassName to system-node-critical.", ["priority_class_name"]
            )
