"""Pods that wait for a control-plane node which they will never see."""

from cdk8s_gpu.analysis.checks.base import ClusterView, define
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Requirement, Workload
from cdk8s_gpu.analysis.nodes.node import CONTROL_PLANE_LABELS


@define(
    "control-plane-affinity",
    "error",
    finds="a pod that insists on the control plane, in a cluster that hides it",
    remedy="Make the affinity preferred, or remove it.",
)
def check(cluster: ClusterView) -> Findings:
    """Such a pod stays Pending. The check speaks if the platform is a managed one, or if the node list has no
    control-plane node.
    """
    nodes = [group.node for group in cluster.groups]
    for workload in cluster.inventory.workloads:
        if not (keys := required_roles(workload)):
            continue
        platform = cluster.platform_of(workload)
        if any(key in node.labels for node in nodes for key in keys):
            continue
        if platform and not platform.control_plane_visible:
            why = f"{platform.name} shows no control-plane nodes"
        elif any(not node.declared for node in nodes):
            why = "no node in the list has one" if len(keys) > 1 else "no node in the list has it"
        else:
            continue
        problem = f"It requires the node label {' or '.join(keys)}, and {why}, so it gets no running pod."
        remedy = "Move the requirement to preferredDuringSchedulingIgnoredDuringExecution, or remove it."
        yield Finding("error", workload, problem, remedy, ["affinity", "node_selector"])


def required_roles(workload: Workload) -> list[str]:
    """Returns the control-plane labels that the pod's terms ask for, if every term asks for one."""
    needs = [[wanted.key for wanted in term if _needs_control_plane(wanted)] for term in workload.terms]
    return list(dict.fromkeys(key for term in needs for key in term)) if all(needs) else []


def _needs_control_plane(requirement: Requirement) -> bool:
    return requirement.key in CONTROL_PLANE_LABELS and not requirement.met_by(None)
