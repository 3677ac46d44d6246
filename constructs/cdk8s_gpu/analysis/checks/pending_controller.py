"""Controllers that the node agents wait for, and that no node will take."""

from cdk8s_gpu.analysis.checks.base import ClusterView, define
from cdk8s_gpu.analysis.checks.control_plane_affinity import required_roles
from cdk8s_gpu.analysis.checks.shared_nodes import may_use_undeclared_control_plane
from cdk8s_gpu.analysis.descriptions import Job
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Workload
from cdk8s_gpu.analysis.placement.scheduling import untolerated
from cdk8s_gpu.model import listed


@define(
    "pending-controller",
    "warning",
    finds="NFD's master, or a GPU operator's Deployment, that fits none of the nodes",
    remedy="Tolerate the taints of a pool, and select labels that it has.",
)
def check(cluster: ClusterView) -> Findings:
    """While it is Pending, no label is written or no plugin is made. The check speaks only if a node or pool without
    accelerators is known, since otherwise the nodes that such a pod would use may have been left out.
    """
    if not knows_ordinary_nodes(cluster):
        return
    for workload in filter(_is_awaited, cluster.inventory.workloads):
        if any(group.fits(workload) for group in cluster.groups) or required_roles(workload):
            continue
        if may_use_undeclared_control_plane(cluster, workload):
            continue
        selected = [group for group in cluster.groups if group.labels.meet_any(workload.terms)]
        if taints := sorted({str(taint) for group in selected for taint in untolerated(workload, group.node.taints)}):
            problem = f"It stays Pending: its nodes have taints that it does not tolerate: {listed(taints)}."
            yield Finding("warning", workload, problem, "Tolerate the taints of one pool.", ["extra_tolerations"])
        else:
            problem = "It stays Pending: no node has the labels that it selects."
            yield Finding("warning", workload, problem, "Select labels that a pool has.", ["node_selector", "affinity"])


def knows_ordinary_nodes(cluster: ClusterView) -> bool:
    """Returns whether a node without accelerators is known. If none is, the list may be incomplete."""
    return any(group.node.hardware.vendors == () or group.node.hardware.none_found for group in cluster.groups)


def _is_awaited(workload: Workload) -> bool:
    return workload.kind == "Deployment" and workload.job in (Job.NFD_MASTER, Job.CONTROLLER)
