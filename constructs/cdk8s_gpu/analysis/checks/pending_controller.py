"""Controllers that the node agents wait for, and that will not run."""

from dataclasses import replace

from cdk8s_gpu.analysis.checks.base import ClusterView, define
from cdk8s_gpu.analysis.checks.control_plane_affinity import required_roles
from cdk8s_gpu.analysis.checks.shared_nodes import may_use_undeclared_control_plane
from cdk8s_gpu.analysis.dependencies import Control, awaited_controllers, control_of, controllers_of, holds_rest_of
from cdk8s_gpu.analysis.finding import Finding, Findings, Severity
from cdk8s_gpu.analysis.inventory import Workload
from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.analysis.nodes.node import is_passing
from cdk8s_gpu.analysis.placement.admission import amount_text, offered, over_quota, pod_total
from cdk8s_gpu.analysis.placement.scheduling import untolerated
from cdk8s_gpu.model import listed
from cdk8s_gpu.model.vendors import VENDORS


@define(
    "pending-controller",
    "error",
    finds="NFD's master or an operator that is absent, has no replicas or fits no node",
    remedy="Add the controller, give it a replica, or let it onto a pool.",
)
def check(cluster: ClusterView) -> Findings:
    """Without it no label is written or no DaemonSet is made, and the finding names the agents that this breaks. Where
    it fits is judged only if a node or pool without accelerators is known, since others may have been left out.
    """
    yield from _absent(cluster)
    yield from _stopped(cluster)


def knows_ordinary_nodes(cluster: ClusterView) -> bool:
    """Returns whether a node without accelerators is known. If none is, the list may be incomplete."""
    return any(group.node.hardware.vendors == () or group.node.hardware.none_found for group in cluster.groups)


def _absent(cluster: ClusterView) -> Findings:
    inventory = cluster.inventory
    for agent in {agent.source: agent for agent in inventory.daemon_sets}.values():
        control = control_of(inventory, agent)
        if control and not controllers_of(inventory, agent) and (severity := _absence(cluster, agent, control)):
            problem = f"It does nothing without the {control.program.title}, which is not in the input."
            remedy = "Add it. If it is installed in another way, waive this check."
            yield Finding(severity, agent.source if agent.by_operator else agent, problem, remedy)


def _absence(cluster: ClusterView, agent: Workload, control: Control) -> Severity | None:
    """Returns how grave it is that the input lacks the controller, or None if it may well be left out."""
    inventory = cluster.inventory
    if holds_rest_of(inventory, control):
        return "error"
    platform = cluster.platform_of(agent)
    if not cluster.from_cluster or (platform and platform.own_feature_discovery):
        return None
    definitions = inventory.of_kind("apiextensions.k8s.io", "CustomResourceDefinition")
    defines_its_kinds = any(definition.spec.get("group") == control.api_group for definition in definitions)
    return "error" if defines_its_kinds or not agent.by_operator else "warning"


def _stopped(cluster: ClusterView) -> Findings:
    controllers = awaited_controllers(cluster.inventory)
    scaled = [controller for controller in controllers if controller.source.spec.get("replicas") != 0]
    for controller in controllers:
        if controller in scaled:
            yield from _turned_away(cluster, controller)
            yield from _pending(cluster, controller)
        elif not any(other.program is controller.program for other in scaled):
            yield Finding("error", controller, "It has 0 replicas.", "Give it a replica.", ["replicas"])


def _turned_away(cluster: ClusterView, controller: Workload) -> Findings:
    for quota in cluster.inventory.of_kind("", "ResourceQuota"):
        for _, found in over_quota(cluster.inventory, quota, {controller: 1}):
            if found.severity == "error":
                yield replace(found, problem=f"It {found.problem}.")


def _pending(cluster: ClusterView, controller: Workload) -> Findings:
    if not knows_ordinary_nodes(cluster) or required_roles(controller):
        return
    if may_use_undeclared_control_plane(cluster, controller):
        return
    barred = {
        group: [str(taint) for taint in untolerated(controller, group.node.taints) if not is_passing(taint)]
        for group in cluster.groups
        if group.labels.meet_any(controller.terms)
    }
    nodes = [node for group, taints in barred.items() if not taints for node in group.nodes]
    if not barred:
        problem = "It stays Pending: no node has the labels that it selects."
        yield Finding("error", controller, problem, "Select labels that a pool has.", ["node_selector", "affinity"])
    elif not nodes:
        taints = sorted({taint for taints in barred.values() for taint in taints})
        problem = f"It stays Pending: its nodes have taints that it does not tolerate: {listed(taints)}."
        yield Finding("error", controller, problem, "Tolerate the taints of one pool.", ["extra_tolerations"])
    for name, amount in pod_total(cluster.inventory, controller).items() if nodes else ():
        if all(_lacks(node, name, amount) for node in nodes):
            problem = f"It stays Pending: it requests {amount_text(name, amount)}, and none of its nodes has as much."
            yield Finding("error", controller, problem, "Lower its requests and limits.", ["resources"])


def _lacks(node: Node, resource: str, amount: int) -> bool:
    """Returns whether the node surely has less of a resource. A pool shows only which vendors' devices it lacks."""
    if (offer := offered(node, resource)) is not None:
        return offer < amount
    domain = resource.partition("/")[0]
    vendors = (name for name, vendor in VENDORS.items() if vendor.resource.startswith(f"{domain}/"))
    return any(map(node.hardware.lacks, vendors))
