"""Places both sides' DaemonSets on a cluster's nodes, and works out which pods restart, start and stop there."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from cdk8s_gpu.analysis.checks import ClusterView, KnownAgents, dependency_faults
from cdk8s_gpu.analysis.dependencies import broken_agents, needed_objects, removed_dependencies
from cdk8s_gpu.analysis.diff.agent_changes import AgentChanges, Consequence, OperandPods, Side
from cdk8s_gpu.analysis.diff.changes import ROLLING, Change
from cdk8s_gpu.analysis.diff.compared_nodes import ComparedNodes
from cdk8s_gpu.analysis.diff.pairing import Identity, ObjectsById
from cdk8s_gpu.analysis.finding import Finding
from cdk8s_gpu.analysis.inventory import Catalogue, Inventory, Requirement, Workload
from cdk8s_gpu.analysis.inventory.labels import Labels
from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.analysis.placement import Group, Placement, explain, fresh_node
from cdk8s_gpu.analysis.selectors import implies
from cdk8s_gpu.analysis.summary import Summary, summarize
from cdk8s_gpu.model.hardware import ARCH, OS
from cdk8s_gpu.model.manifests import Json, dig
from cdk8s_gpu.model.secrets import masked
from cdk8s_gpu.model.vendors import VENDORS

PodAction = Literal["restart", "start", "stop"]


def inventory_of(objects: ObjectsById, catalogue: Catalogue) -> Inventory:
    """Returns the inventory of one side, with each object in the namespace that its identity gives."""
    manifests = []
    for identity, body in objects.items():
        manifests.append(body | {"metadata": body["metadata"] | {"namespace": identity.namespace}})
    return Inventory(manifests, catalogue)


class AlikeNodes(NamedTuple):
    """Nodes of one pool that run the same DaemonSets as each other, both before and after the change."""

    before: Group
    after: Group
    nodes: list[Node]

    @property
    def pool(self) -> str:
        return self.nodes[0].pool

    @property
    def declared(self) -> bool:
        """Returns whether these stand for a declared pool, which has any number of nodes."""
        return self.nodes[0].declared


class NodeEffects:
    """One cluster's DaemonSets on its nodes, before and after the change. There may be no nodes."""

    def __init__(
        self,
        old: ObjectsById,
        new: ObjectsById,
        changes: Sequence[Change],
        nodes: ComparedNodes,
        catalogue: KnownAgents,
        agents: Sequence[AgentChanges],
    ) -> None:
        self._old, self._new, self._agents = old, new, agents
        self.nodes = nodes
        self.changes = {change.identity.key: change for change in changes if change.identity.kind == "DaemonSet"}
        """The changes to DaemonSets, by `namespace/name`."""
        self.restarting = {key for key, change in self.changes.items() if change.replaces_pods}
        """The DaemonSets whose running pods are replaced."""
        self._checks = catalogue.checks
        self._old_view = ClusterView(inventory_of(old, catalogue), nodes.before, nodes.old_platform)
        self.before = self._old_view.placement
        new_view = self._place_new(catalogue)
        self.after = new_view.placement
        removed = removed_dependencies(self.before.inventory, self.after.inventory)
        self._new_faults = [*removed, *dependency_faults(new_view, self._checks)]
        self.old_daemon_sets = {workload.key: workload for workload in self.before.inventory.daemon_sets}
        self.new_daemon_sets = {workload.key: workload for workload in self.after.inventory.daemon_sets}
        self.groups = _alike_nodes(self.before, self.after)

    def _place_new(self, catalogue: Catalogue) -> ClusterView:
        """Places NEW. DaemonSets whose pods keep running go first, since they keep their host ports."""
        not_running = set(self.restarting)
        for group in self.before.groups:
            not_running.update(workload.key for workload in group.lost_ports)

        def starts_later(identity: Identity) -> bool:
            return identity.kind == "DaemonSet" and (identity not in self._old or identity.key in not_running)

        in_order = {identity: self._new[identity] for identity in sorted(self._new, key=starts_later)}
        inventory = inventory_of(in_order, catalogue)
        view = ClusterView(inventory, self.nodes.after, self.nodes.new_platform)
        relabelled = _without_retracted_labels(self.before, view.placement)
        if relabelled == list(self.nodes.after):
            return view
        return ClusterView(inventory, relabelled, self.nodes.new_platform)

    def newly_broken(self, group: AlikeNodes | None) -> dict[Workload, str]:
        """Returns why each of NEW's workloads cannot work on these nodes, unless it could not before either."""
        if not self._new_faults:
            return {}
        before = broken_agents(self.before, self._old_faults, group.before if group else None)
        after = broken_agents(self.after, self._new_faults, group.after if group else None)
        already = set(map(str, before))
        return {workload: masked(fault.problem) for workload, fault in after.items() if str(workload) not in already}

    @functools.cached_property
    def _old_faults(self) -> list[Finding]:
        return dependency_faults(self._old_view, self._checks)

    def new_labels(self, old: Workload, new: Workload) -> list[str]:
        """Returns what the pod newly requires of its nodes, but for labels that are not the user's to choose.

        It is empty if the pod still selects every node that it did.
        """
        terms = [tuple(wanted for wanted in term if not self._is_no_choice(wanted)) for term in new.terms]
        narrowed = next((term for term in old.terms if not implies(term, *terms)), None)
        if narrowed is None:
            return []
        added = ([str(wanted) for wanted in term if not implies(narrowed, (wanted,))] for term in terms)
        return min(added, key=len, default=["what no node can have"])

    def _is_no_choice(self, wanted: Requirement) -> bool:
        """Returns whether the label is written anyway, or tells where the platform runs an agent of its own."""
        if (wanted.key == OS and wanted.met_by("linux")) or wanted.key == ARCH:
            return True
        platform = self.nodes.new_platform
        switches = (platform.own_metrics_exporter, platform.own_device_plugin_off_label) if platform else ()
        is_switch = any(str(label).startswith(f"{wanted.key}=") for label in switches)
        return is_switch or self.after.writers.is_agent_label(wanted.key)

    def count_pods(self, change: Change) -> Counter[str]:
        """Returns how many of a workload's pods `restart`, `start` and `stop`. Declared pools give no count."""
        identity = change.identity
        if (identity.group, identity.kind) not in ROLLING:
            return Counter()
        if identity.kind == "DaemonSet":
            return self.count_daemon_pods(identity.key)
        if not self.nodes.after or self.nodes.after[0].declared:
            return Counter()
        old, new = self._old.get(identity), self._new.get(identity)
        before, after = _replicas(old), _replicas(new)
        partition = dig(new, "spec", "updateStrategy", "rollingUpdate", "partition")
        if change.effect == "restarts" and isinstance(partition, int):
            before, after = max(before - partition, 0), max(after - partition, 0)
        staying = min(before, after)
        return +Counter(restart=staying if change.replaces_pods else 0, start=after - staying, stop=before - staying)

    def count_daemon_pods(self, key: str) -> Counter[str]:
        pods = Counter[str]()
        for group in self.groups:
            if not group.declared and (action := self.pod_action(key, group)):
                pods[action] += len(group.nodes)
        return pods

    def pod_action(self, key: str, group: AlikeNodes) -> PodAction | None:
        """Returns what a DaemonSet's pod does on these nodes, or None if nothing changes for it."""
        old, new = self.old_daemon_sets.get(key), self.new_daemon_sets.get(key)
        ran = bool(old and group.before.runs(old))
        runs = bool(new and group.after.runs(new))
        if new and runs and (not ran or key in self.restarting):
            was_there = [needed for needed in needed_objects(new) if self.before.inventory.find(*needed)]
            runs = all(self.after.inventory.find(*needed) for needed in was_there)
        if ran and runs:
            return "restart" if key in self.restarting else None
        if runs:
            return "start"
        return "stop" if ran else None

    def operand_pods(self, inventory: Inventory, operand: Workload) -> OperandPods:
        """Returns what the operator's folder says of one of its DaemonSets, or else what the inventory shows."""
        described = (agent.operand_pods(inventory, operand) for agent in self._agents)
        return next(filter(None, described), OperandPods(operand.pod))

    def consequences(self, group: AlikeNodes | None) -> list[Consequence]:
        """Returns what the agents' folders say that the change does to these nodes, or with None to any node."""
        before = Side(self.before, group.before if group else None)
        after = Side(self.after, group.after if group else None, self.newly_broken(group))
        return [found for agent in self._agents for found in agent.consequences(before, after)]

    def summaries(self, group: AlikeNodes) -> tuple[Summary, Summary]:
        """Returns what these nodes get before and after the change. A pool that is new had nothing."""
        old = Summary({}) if group.pool in self.nodes.added_pools else summarize(self.before, group.before)
        if gpu_count := _inferred_gpu_count(group.before.node, old):
            old = summarize(self.before, group.before, gpu_count)
        return old, summarize(self.after, group.after, gpu_count)

    def newly_pending(self, group: AlikeNodes) -> Iterator[tuple[Workload, str]]:
        """Yields the DaemonSets that come to these nodes and cannot run there, each with the reason."""
        for workload in (*group.after.lost_ports, *group.after.crowded_out):
            old = self.old_daemon_sets.get(workload.key)
            if not (old and group.before.fits(old)):
                yield workload, f"it {explain(self.after, group.after, workload).problem}"


def _inferred_gpu_count(node: Node, old: Summary) -> int | None:
    """Returns the number of GPUs where no label gives it, from what the node advertises and how OLD shares them."""
    hardware = node.hardware
    if hardware.gpu_count or not hardware.vendors:
        return None
    offer = old.offers.get(VENDORS[hardware.vendors[0]].resource)
    if not (offer and offer.replicas) or hardware.advertised % offer.replicas:
        return None
    return hardware.advertised // offer.replicas or None


def _replicas(workload: Json | None) -> int:
    if not workload:
        return 0
    replicas = dig(workload, "spec", "replicas")
    return replicas if isinstance(replicas, int) else 1


def _alike_nodes(before: Placement, after: Placement) -> list[AlikeNodes]:
    new_groups = {node.name: group for group in after.groups for node in group.nodes}
    found: dict[tuple[Group, Group], list[Node]] = {}
    for group in before.groups:
        for node in group.nodes:
            found.setdefault((group, new_groups[node.name]), []).append(node)
    return [AlikeNodes(old, new, nodes) for (old, new), nodes in found.items()]


def _without_retracted_labels(before: Placement, after: Placement) -> list[Node]:
    """Returns the new side's nodes without the labels that NFD's worker and rules no longer produce."""
    retracted: dict[str, set[str]] = {}
    for group in _alike_nodes(before, after):
        keys = _retracted_keys(_written_labels(before, group.before), _written_labels(after, group.after))
        retracted |= {node.name: keys for node in group.nodes}
    nodes = []
    for node in after.nodes:
        kept = {key: value for key, value in node.labels.items() if key not in retracted[node.name]}
        nodes.append(node._replace(labels=kept))
    return nodes


def _retracted_keys(old: list[Labels], new: list[Labels]) -> set[str]:
    if not new:  # Where no worker runs, labels stay.
        return set()
    keys = {key for labels in old for key in labels.known}
    for labels in new:
        keys = {key for key in keys if not labels.meet(Requirement(key, "Exists"))}
    return keys


def _written_labels(placement: Placement, group: Group) -> list[Labels]:
    """Returns the labels that each NFD worker on these nodes writes."""
    node, writers = fresh_node(group.node, placement.inventory.catalogue), placement.writers
    return [writers.written_by(worker, node, group.platform) for worker in writers.workers if group.runs(worker)]
