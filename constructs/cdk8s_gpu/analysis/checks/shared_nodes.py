"""Whether two workloads share a node."""

from collections.abc import Sequence

from cdk8s_gpu.analysis.checks.base import ClusterView, name_nodes
from cdk8s_gpu.analysis.inventory import Workload
from cdk8s_gpu.analysis.nodes.node import CONTROL_PLANE_LABELS
from cdk8s_gpu.analysis.placement import Answer, Group
from cdk8s_gpu.analysis.selectors import Requirement, Term, implies, is_possible
from cdk8s_gpu.model.taints import ADD_ONS_ONLY, EFFECTS, Taint, tolerates
from cdk8s_gpu.model.vendors import VENDOR_RESOURCES

# Nearly every agent tolerates these, so they are no sign that it is meant for a pool of its own.
_COMMON_TAINTS = {"", ADD_ONS_ONLY, *VENDOR_RESOURCES}


def reached(cluster: ClusterView, workload: Workload) -> list[Group]:
    """Returns the groups of nodes that the workload surely fits."""
    return [group for group in cluster.groups if group.fits(workload) is Answer.YES]


def meeting(cluster: ClusterView, daemon_set: Workload, other: Workload) -> str | None:
    """Says where the two surely meet, or returns None. Known nodes decide; failing those, the selectors do."""
    first, second = reached(cluster, daemon_set), reached(cluster, other)
    shared = [group for group in first if group in second]
    if other.kind != "DaemonSet":
        # Its pods go where there is room, so it is stuck only if every node that it could use is taken.
        listed_nodes = second and not second[0].node.declared
        no_other_nodes = listed_nodes or _covers(cluster, daemon_set, other, every_term=True)
        taken = shared == second and (no_other_nodes or _has_only_hidden_way_out(cluster, daemon_set, other))
        return f"on every node that {other} can use" if taken else None
    if first and second:
        return f"on {name_nodes(shared)}" if shared else None
    idle, groups = (other, first) if first else (daemon_set, second)
    if groups and idle in cluster.inventory.operands and all(group.fits(idle) is Answer.NO for group in groups):
        return None  # As where a node's label turns the operand off.
    return (
        "on the nodes that both select"
        if _covers(cluster, daemon_set, other) or _covers(cluster, other, daemon_set)
        else None
    )


def may_use_undeclared_control_plane(cluster: ClusterView, workload: Workload) -> bool:
    """Returns whether the pod may go to the control plane's nodes, which pools seldom include."""
    platform = cluster.platform_of(workload)
    unlisted = all(group.node.declared for group in cluster.groups) and (not platform or platform.control_plane_visible)
    taints = (Taint(key, "", EFFECTS[0]) for key in CONTROL_PLANE_LABELS)
    return unlisted and not all(workload.terms) and any(tolerates(workload.tolerations, taint) for taint in taints)


def _has_only_hidden_way_out(cluster: ClusterView, daemon_set: Workload, other: Workload) -> bool:
    platform = cluster.platform_of(other)
    hidden = platform is not None and not platform.control_plane_visible
    return hidden and _covers(cluster, daemon_set, other, every_term=True, absent_taints=CONTROL_PLANE_LABELS)


def _covers(
    cluster: ClusterView, wide: Workload, narrow: Workload, every_term: bool = False, absent_taints: Sequence[str] = ()
) -> bool:
    within = [implies(_with_implied_labels(cluster, term), *wide.terms) for term in filter(is_possible, narrow.terms)]
    if not (within and (all if every_term else any)(within)):
        return False
    taints = [
        Taint(key, toleration.get("value", ""), toleration.get("effect") or EFFECTS[0])
        for toleration in narrow.tolerations
        if (key := toleration.get("key", "")) not in (*_COMMON_TAINTS, *absent_taints)
    ]
    # Two pods with one selector may still be kept apart by a taint, but only if each tolerates what the other does not.
    return all(tolerates(wide.tolerations, taint) for taint in taints) or (not every_term and not _has_own_taint(wide))


def _with_implied_labels(cluster: ClusterView, term: Term) -> Term:
    """Returns the term with the labels that an operator gives all of its nodes, unless the term concerns those."""
    keys = {wanted.key for wanted in term}
    for written in cluster.inventory.catalogue.label_writers.values():
        for key, declined_by in written.on_all_nodes.items():
            if keys.isdisjoint((key, declined_by)):
                term = (*term, Requirement(key, "In", ("true",)))
    return term


def _has_own_taint(workload: Workload) -> bool:
    return any(toleration.get("key", "") not in _COMMON_TAINTS for toleration in workload.tolerations)
