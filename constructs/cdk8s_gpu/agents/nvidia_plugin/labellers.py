"""Two GPU Feature Discoveries on one node."""

from cdk8s_gpu.analysis.checks.base import ClusterView
from cdk8s_gpu.analysis.checks.shared_nodes import meeting
from cdk8s_gpu.analysis.finding import Finding, Findings, Prop
from cdk8s_gpu.analysis.inventory import Workload

_FIGHT = "Where their configs differ, each overwrites the other's labels."


def second_labellers(cluster: ClusterView, workload: Workload) -> Findings:
    """Each pair is reported once: on the later of the two, or on the one that is not the operator's."""
    daemon_sets = cluster.inventory.daemon_sets
    if workload not in daemon_sets:
        return
    for other in (*daemon_sets[: daemon_sets.index(workload)], *cluster.inventory.operands):
        alike = other.program and workload.program and other.program.title == workload.program.title
        if not (alike and (where := meeting(cluster, other, workload))):
            continue
        if other.by_operator:
            yield Finding(
                "warning",
                workload,
                f"It labels GPUs, and so does the DaemonSet {other.name} of {other.source}, {where}. {_FIGHT}",
                "Keep the one that has the plugin's config. To turn the operator's off, set spec.gfd.enabled to false, "
                "or label those nodes nvidia.com/gpu.deploy.gpu-feature-discovery=false.",
                [Prop("patch", '{"spec": {"gfd": {"enabled": False}}}', of="`NvidiaGpuOperator`")],
                [other],
            )
        else:
            problem = f"It labels GPUs, and so does {other}, {where}. {_FIGHT}"
            remedy = "Keep the one that has the plugin's config, or give each its own nodes."
            yield Finding("warning", workload, problem, remedy, ["gpu_feature_discovery", "pools"], [other])
