"""Workloads that cannot tell their pods from another's."""

from cdk8s_gpu.analysis.checks.base import ClusterView, define
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Workload


@define(
    "selector-overlap",
    "warning",
    finds="a selector that also matches another workload's pods",
    remedy="Give each workload a selector label of its own.",
)
def check(cluster: ClusterView) -> Findings:
    """`kubectl logs` may pick the other's pod, and an orphaned pod may be adopted by the wrong workload. A selector
    cannot be changed in place, so a live workload must be created again.
    """
    inventory = cluster.inventory
    reported: set[tuple[Workload, Workload]] = set()
    for workload in (workload for workload in reversed(inventory.workloads) if workload.selector):
        selected = inventory.by_pod_labels.selected(workload.selector)
        rivals = (rival for rival in selected if rival.selector and rival.namespace == workload.namespace)
        other = next((rival for rival in rivals if rival is not workload), None)
        if other and (other, workload) not in reported:
            reported.add((workload, other))
            yield Finding(
                "warning",
                workload,
                f"Its selector also matches the pods of {other}.",
                "Add a label to its selector and its pods that the other's pods lack. A live workload must be created"
                " again for that.",
                ["selector_labels"],
                [other],
            )
