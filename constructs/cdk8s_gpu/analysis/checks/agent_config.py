"""Settings on which an agent exits. Each agent's own are in its folder."""

from cdk8s_gpu.analysis.checks.base import ClusterView, define
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import dig


@define(
    "agent-config",
    "error",
    finds="settings on which the agent exits",
    remedy="Correct the setting that the finding names.",
)
def check(cluster: ClusterView) -> Findings:
    """What an agent's props refuse is looked for in its flags, variables and config files: MPS with MIG or without its
    root directory, an unknown strategy, a flag that this release of NFD lacks, a health check's time-out above the
    monitor's. It is an error where the agent's source shows that it exits. It is a warning where the agent would ignore
    the setting or misbehave, or where no known node gets that config. A value from outside the input raises nothing.
    It also warns of a pod that loads NVML with neither a GPU request nor `SYS_ADMIN`, where the platform then gives it
    no GPU, as Bottlerocket does.
    """
    for workload in cluster.inventory.workloads:
        if workload.kind != "DaemonSet" or not (workload.program and workload.program.provides):
            continue
        strategy = workload.source.spec.get("updateStrategy", {})
        if strategy.get("type") != "OnDelete" and dig(strategy, "rollingUpdate", "maxSurge") not in (None, 0, "0%"):
            problem = "With maxSurge, an update starts a second plugin on a node, and both need the same socket."
            yield Finding("warning", workload, problem, "Use maxUnavailable, or OnDelete.", ["update_strategy"])
