"""Places both sides' DaemonSets on a cluster's nodes, and works out which pods restart, start and stop there."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from cdk8s_gpu.analysis.diff.changes import ROLLING, Change
from cdk8s_gpu.analysis.diff.data import config_references
from cdk8s_gpu.analysis.diff.pairing import Identity, ObjectsById
from cdk8s_gpu.analysis.facts.recorded import Facts
from cdk8s_gpu.analysis.inventory import Catalogue, Inventory, Requirement, Workload
from cdk8s_gpu.analysis.inventory.labels import Labels
from cdk8s_gpu.analysis.nodes import Node, belongs_to, detect_platform, nodes_from_pool, pools_without_nodes
from cdk8s_gpu.analysis.placement import Group, Placement, explain, fresh_node
from cdk8s_gpu.model import listed
from cdk8s_gpu.model.manifests import Json, dig
from cdk8s_gpu.model.platform import Platform

PodAction = Literal["restart", "start", "stop"]


class ComparedNodes(NamedTuple):
    """The nodes on which a cluster's two sides are compared: those that were given, and the pools that have none.

    `before` and `after` have the same names. They differ where a pool's declaration changes.
    """

    before: Sequence[Node]
    after: Sequence[Node]
    old_platform: Platform | None
    new_platform: Platform | None
    is_one_cluster: bool = True
    """This is False if the two sides' facts name different clusters, so that NEW is not meant to replace OLD."""
    added_pools: Sequence[str] = ()
    removed_pools: Sequence[str] = ()
    renamed_pools: Sequence[str] = ()
    """The added pools that have a removed pool's kind of hardware, and so may be that pool under a new name."""


def nodes_to_compare(old: Facts | None, new: Facts | None, given: Sequence[Node]) -> ComparedNodes:
    """Returns the given nodes, or if there are none, nodes that stand for the pools that the facts declare."""
    return _given_nodes(old, new, given) if given else _declared_nodes(old, new)


def _given_nodes(old: Facts | None, new: Facts | None, nodes: Sequence[Node]) -> ComparedNodes:
    pools: dict[str, Callable[[Node], bool]] = {}
    for facts in filter(None, (old, new)):
        pools |= {pool.name: belongs_to(pool) for pool in facts.node_pools}
    before = [_in_declared_pool(node, pools) for node in nodes]
    after = list(before)
    platform = detect_platform(nodes)
    if old and new and old.name == new.name:
        platform = platform or _platform(new)
        if empty_pools := pools_without_nodes(new.node_pools, nodes):
            old_pools, new_pools = _nodes_by_pool(old), _nodes_by_pool(new)
            for pool in empty_pools:
                if pool.name in old_pools:
                    before += (_as_declared_before(node, old_pools[pool.name]) for node in new_pools[pool.name])
                    after += new_pools[pool.name]
    return ComparedNodes(before, after, platform, platform)


def _declared_nodes(old: Facts | None, new: Facts | None) -> ComparedNodes:
    old_pools, new_pools = _nodes_by_pool(old), _nodes_by_pool(new)
    old_platform, new_platform = _platform(old or new), _platform(new or old)
    is_one_cluster = not (old and new) or old.name == new.name
    after = [node for pool in (new_pools or old_pools).values() for node in pool]
    if not (old_pools and new_pools):
        return ComparedNodes(after, after, old_platform, new_platform, is_one_cluster)
    before = [_as_declared_before(node, old_pools.get(node.pool, ())) for node in after]
    added = [name for name in new_pools if name not in old_pools]
    removed = [name for name in old_pools if name not in new_pools]
    removed_hardware = {node.hardware.vendors for name in removed for node in old_pools[name]}
    renamed = [node.pool for node in after if node.pool in added and node.hardware.vendors in removed_hardware]
    return ComparedNodes(before, after, old_platform, new_platform, is_one_cluster, added, removed, renamed)


def _platform(facts: Facts | None) -> Platform | None:
    return facts.platform if facts and facts.platform else None


def _nodes_by_pool(facts: Facts | None) -> dict[str, list[Node]]:
    if not facts:
        return {}
    return {pool.name: nodes_from_pool(pool, _platform(facts), facts.version) for pool in facts.node_pools}


def _as_declared_before(node: Node, old_pool: Sequence[Node]) -> Node:
    """Returns the old pool's kind of node that this one replaces. If its hardware is new, that is the node itself."""
    alike = [old for old in old_pool if old.name == node.name]
    if not alike:
        alike = [old for old in old_pool if old.hardware.vendors == node.hardware.vendors]
    if not alike:
        return node
    return alike[0]._replace(name=node.name, variant=node.variant, pool_variants=node.pool_variants)


def _in_declared_pool(node: Node, pools: Mapping[str, Callable[[Node], bool]]) -> Node:
    """Returns the node under its pool's declared name, so that an acceptance holds with or without `--nodes`."""
    if node.declared or node.pool in pools:
        return node
    names = [name for name, holds in pools.items() if holds(node)]
    return node._replace(pool=names[0]) if len(names) == 1 else node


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
    """One cluster's DaemonSets on its nodes, before and after the change."""

    def __init__(
        self, old: ObjectsById, new: ObjectsById, changes: Sequence[Change], nodes: ComparedNodes, catalogue: Catalogue
    ) -> None:
        self._old, self._new = old, new
        self.nodes = nodes
        self.changes = {change.identity.key: change for change in changes if change.identity.kind == "DaemonSet"}
        """The changes to DaemonSets, by `namespace/name`."""
        self.restarting = {key for key, change in self.changes.items() if change.replaces_pods}
        """The DaemonSets whose running pods are replaced."""
        self.before = Placement(inventory_of(old, catalogue), nodes.before, nodes.old_platform)
        self.after = self._place_new(catalogue)
        self.old_daemon_sets = {workload.key: workload for workload in self.before.inventory.daemon_sets}
        self.new_daemon_sets = {workload.key: workload for workload in self.after.inventory.daemon_sets}
        self.groups = _alike_nodes(self.before, self.after)

    def _place_new(self, catalogue: Catalogue) -> Placement:
        """Places NEW. DaemonSets whose pods keep running go first, since they keep their host ports."""
        not_running = set(self.restarting)
        for group in self.before.groups:
            not_running.update(workload.key for workload in group.lost_ports)

        def starts_later(identity: Identity) -> bool:
            return identity.kind == "DaemonSet" and (identity not in self._old or identity.key in not_running)

        in_order = {identity: self._new[identity] for identity in sorted(self._new, key=starts_later)}
        inventory = inventory_of(in_order, catalogue)
        placement = Placement(inventory, self.nodes.after, self.nodes.new_platform)
        relabelled = _without_retracted_labels(self.before, placement)
        if relabelled == list(self.nodes.after):
            return placement
        return Placement(inventory, relabelled, self.nodes.new_platform)

    def count_pods(self, change: Change) -> Counter[str]:
        """Returns how many of a workload's pods `restart`, `start` and `stop`. Declared pools give no count."""
        identity = change.identity
        if (identity.group, identity.kind) not in ROLLING:
            return Counter()
        if identity.kind == "DaemonSet":
            return self.count_daemon_pods(identity.key)
        if self.nodes.after[0].declared:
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
            runs = not removed_dependency(new, self.before.inventory, self.after.inventory)
        if ran and runs:
            return "restart" if key in self.restarting else None
        if runs:
            return "start"
        return "stop" if ran else None

    def newly_pending(self, group: AlikeNodes) -> Iterator[tuple[Workload, str]]:
        """Yields the DaemonSets that come to these nodes and cannot run there, each with the reason."""
        for workload in (*group.after.lost_ports, *group.after.crowded_out):
            old = self.old_daemon_sets.get(workload.key)
            if not (old and group.before.fits(old)):
                yield workload, f"it {explain(self.after, group.after, workload).problem}"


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


def removed_dependency(workload: Workload, before: Inventory, after: Inventory) -> str:
    """Returns why new pods cannot start, if the change removes an object that they name. Otherwise it is empty."""
    for group, kind, name in _dependencies(dict(workload.pod)):
        wanted = (group, kind, workload.namespace, name)
        if before.find(*wanted) and not after.find(*wanted):
            is_config = kind in ("ConfigMap", "Secret")
            outcome = "its new pods do not start" if is_config else "the API server refuses its new pods"
            return f"its {kind} {name} is removed: once that is pruned, {outcome}"
    return ""


def _dependencies(pod: Json) -> Iterator[tuple[str, str, str]]:
    """Yields the API group, kind and name of each object without which a pod cannot start."""
    account = pod.get("serviceAccountName") or pod.get("serviceAccount")
    if account and account != "default":
        yield "", "ServiceAccount", str(account)
    if name := pod.get("priorityClassName"):
        yield "scheduling.k8s.io", "PriorityClass", str(name)
    if name := pod.get("runtimeClassName"):
        yield "node.k8s.io", "RuntimeClass", str(name)
    for kind, name, optional in config_references(pod):
        if not optional:
            yield "", kind, name


def add_operand_effects(change: Change, before: Inventory, after: Inventory, effects: NodeEffects | None) -> None:
    """Notes on a changed custom resource which DaemonSets its operator creates, deletes and restarts.

    If the nodes are known, it also counts their pods and adds the restarts to `effects`.
    """
    if (change.identity.group, change.identity.kind) not in after.catalogue.custom_resources:
        return
    old, new = _operands_of(change.identity, before), _operands_of(change.identity, after)
    either = old | new
    changed = [key for key in new if key in old and _template(old[key]) != _template(new[key])]
    restarted = [key for key in changed if not new[key].rollout_note]
    for verb, keys in (("creates", new.keys() - old), ("deletes", old.keys() - new), ("restarts", restarted)):
        if keys:
            names = sorted(either[key].name for key in keys)
            change.notes.append(f"the operator {verb} {listed(names)}")
    for key in changed:
        if key not in restarted:
            change.notes.append(f"{new[key].name} changes: {new[key].rollout_note}")
    if changed and change.effect == "updated":
        change.effect, change.replaces_pods = "restarts", bool(restarted)
    if effects:
        effects.restarting.update(restarted)
        change.pods = sum(map(effects.count_daemon_pods, either), Counter[str]())


def _operands_of(resource: Identity, inventory: Inventory) -> dict[str, Workload]:
    operands = {}
    for operand in inventory.operands:
        if (operand.source.kind, operand.source.name) == (resource.kind, resource.name):
            operands[operand.key] = operand
    return operands


def _template(operand: Workload) -> object:
    return operand.pod, operand.pod_labels, operand.pod_annotations
