"""DaemonSets that will have no pod at all."""

from cdk8s_gpu.analysis.checks.base import ClusterView, define, name_nodes
from cdk8s_gpu.analysis.checks.coverage import settled_groups, uncovered
from cdk8s_gpu.analysis.checks.pending_controller import knows_ordinary_nodes
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Workload
from cdk8s_gpu.analysis.placement import Answer, Group, explain
from cdk8s_gpu.model.hardware import ARCH, OS


@define(
    "idle-agent",
    "error or warning",
    finds="any DaemonSet that selects nodes and is kept off every one of them",
    remedy="Tolerate the taints of the nodes that it selects, and request no more than they have.",
)
def check(cluster: ClusterView) -> Findings:
    """Kubernetes reports such a DaemonSet as rolled out. It is an error if its pods are made and cannot start, and a
    warning if taints keep it off. One that selects no known node raises nothing, since its pool may not exist yet. It
    also warns of a plugin's named config that no declared pool selects.
    """
    for workload in cluster.inventory.daemon_sets if cluster.groups else ():
        if any(group.runs(workload) or workload in group.lost_ports for group in cluster.groups):
            continue
        gaps: dict[Finding, list[Group]] = {}
        for group in settled_groups(cluster):
            if group.labels.meet_any(workload.terms) is Answer.YES:
                gaps.setdefault(explain(cluster.placement, group, workload), []).append(group)
        if not gaps or _may_use_undeclared_pools(cluster, workload):
            continue
        if not any(workload in agents for _, agents in uncovered(cluster)):
            gap, groups = max(gaps.items(), key=lambda pair: any(group.node.hardware.vendors for group in pair[1]))
            subject = f"Its DaemonSet {workload.name}" if workload.by_operator else "It"
            problem = f"{subject} runs on no node. It selects {name_nodes(groups)}, but {gap.problem}."
            # A taint may be meant to keep it to nodes that were left out. A pod that is made and cannot start is not.
            cannot_start = gap.severity == "error" and all(group.obstacle(workload) for group in groups)
            yield Finding("error" if cannot_start else "warning", workload, problem, gap.remedy, gap.props)


def _may_use_undeclared_pools(cluster: ClusterView, workload: Workload) -> bool:
    for_every_node = any(all(wanted.key in (OS, ARCH) for wanted in term) for term in workload.terms)
    return for_every_node and cluster.groups[0].node.declared and not knows_ordinary_nodes(cluster)
