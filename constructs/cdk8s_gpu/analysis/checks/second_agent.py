"""An agent that runs twice, where the two spoil each other's work."""

import itertools

from cdk8s_gpu.analysis.checks.base import ClusterView, define, name_nodes
from cdk8s_gpu.analysis.checks.shared_nodes import meeting, reached
from cdk8s_gpu.analysis.descriptions import Job
from cdk8s_gpu.analysis.finding import Finding, Findings, Prop, PropList
from cdk8s_gpu.analysis.inventory import Workload, flag
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.vendors import DEFAULT_VENDOR

_FIGHT = "Two masters remove each other's labels."


@define(
    "second-agent",
    "error or warning",
    finds="two NFD masters in a cluster, or two GPU exporters or GPU Feature Discoveries on a node",
    remedy="Keep one, or give each its own nodes.",
)
def check(cluster: ClusterView) -> Findings:
    """Two NFD masters remove each other's labels unless their `-instance` flags differ, so that is an error. The others
    are warnings: two exporters count each GPU twice, and two labellers overwrite each other. What an operator or the
    platform runs counts too.
    """
    yield from _masters(cluster)
    exporters = [workload for workload in cluster.inventory.daemon_sets if workload.job == Job.METRICS]
    exporters.sort(key=lambda exporter: not exporter.by_operator)  # The finding is about the one that was added.
    for first, second in itertools.combinations(exporters, 2):
        if first.vendor and first.vendor == second.vendor and (where := meeting(cluster, first, second)):
            yield _second_exporter(second, _named(first), where, "Remove one of the two", (), first)
    for exporter in exporters:
        if exporter.vendor == DEFAULT_VENDOR.name:
            yield from _against_platform(cluster, exporter)


def _masters(cluster: ClusterView) -> Findings:
    firsts: dict[str, Workload] = {}
    for master in cluster.inventory.with_job(Job.NFD_MASTER):
        if master.source.spec.get("replicas") == 0 or "-prune" in " ".join(master.agent_arguments() or ()):
            continue  # The chart's clean-up Job runs the master's program once.
        instance = flag(master.agent_arguments() or (), "instance") or ""
        first = firsts.setdefault(instance, master)
        platforms = (cluster.platform_of(master), *(group.platform for group in cluster.groups))
        owners = (p for p in platforms if p and p.own_feature_discovery and not _may_be_own(cluster, master, p))
        if first is not master:
            problem = f"The cluster has another NFD, whose master is {first}. {_FIGHT}"
            yield Finding(
                "error", master, problem, "Keep one NFD, and move the other's rules and config to it.", others=[first]
            )
        elif not instance and (owner := next(owners, None)):
            problem = f"The cluster has another NFD, which {owner.name} runs. {_FIGHT}"
            remedy = "Remove this one. If it is the only one, waive this check."
            yield Finding(
                "warning", master, problem, remedy, [Prop("own_feature_discovery", "False", of="the platform")]
            )


def _against_platform(cluster: ClusterView, exporter: Workload) -> Findings:
    groups = [group for group in reached(cluster, exporter) if group.node.hardware.has(DEFAULT_VENDOR.name)]
    shared = [g for g in groups if (p := cluster.platform_of(exporter, g)) and p.exports_metrics_on(g.node.labels)]
    owner = cluster.platform_of(exporter, shared[0] if shared else None)
    everywhere = not groups and owner is not None and owner.own_metrics_exporter is True
    if owner and (shared or everywhere) and not _may_be_own(cluster, exporter, owner):
        where = f"on {name_nodes(shared) if shared else 'its GPU nodes'}"
        remedy = "Drop this one, or turn the platform's off and waive this check"
        props = [Prop("own_metrics_exporter", "False", of="the platform")]
        yield _second_exporter(exporter, f"{owner.name}'s own exporter", where, remedy, props)


def _may_be_own(cluster: ClusterView, workload: Workload, platform: Platform) -> bool:
    """Returns whether the workload may be the platform's own, and so no rival to it.

    That holds in a dump of a cluster, and where the input has the operator that the platform stands for.
    """
    kinds = (labels.operator_kind for labels in cluster.inventory.catalogue.label_writers.values())
    has_operator = any(cluster.inventory.of_kind(*kind) for kind in kinds if kind)
    return "uid" in workload.source.metadata or (platform.own_feature_discovery and has_operator)


def _second_exporter(
    exporter: Workload, other: str, where: str, remedy: str, props: PropList, *others: Workload
) -> Finding:
    subject = f"Its DaemonSet {exporter.name}" if exporter.by_operator else "It"
    assert exporter.program
    problem = f"{subject} exports GPU metrics, and so does {other}, {where}. Each GPU is then counted twice."
    problem = f"{problem} {exporter.program.if_doubled}".rstrip()
    remedy = f"{remedy}, or give each its own nodes. {exporter.program.to_run_two}".rstrip()
    return Finding("warning", exporter, problem, remedy, ["node_selector", *props], others)


def _named(workload: Workload) -> str:
    return f"the DaemonSet {workload.name} of {workload.source}" if workload.by_operator else str(workload)
