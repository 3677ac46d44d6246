"""What a change means on a given set of nodes: the pods that restart, and the nodes that lose an agent."""

from collections import Counter
from collections.abc import Iterator, Sequence

from cdk8s_gpu.analysis.descriptions import Job, Presence
from cdk8s_gpu.analysis.diff.changes import Change
from cdk8s_gpu.analysis.diff.data import group_and_kind
from cdk8s_gpu.analysis.diff.ground import Ground
from cdk8s_gpu.analysis.diff.losses import Heirs, Loss, removed_need
from cdk8s_gpu.analysis.diff.pairing import Identity, Objects
from cdk8s_gpu.analysis.diff.rollouts import ROLLING
from cdk8s_gpu.analysis.finding import Severity
from cdk8s_gpu.analysis.inventory import Catalogue, Inventory, Requirement, Workload, dig
from cdk8s_gpu.analysis.inventory.labels import Labels
from cdk8s_gpu.analysis.nodes import Node, node_names
from cdk8s_gpu.analysis.placement import Answer, Group, Placement, explain, fresh_node
from cdk8s_gpu.analysis.placement.scheduling import untolerated


def key_of(identity: Identity) -> str:
    """As `Workload.key`."""
    return f"{identity.namespace or 'default'}/{identity.name}"


def inventory_of(objects: Objects, catalogue: Catalogue) -> Inventory:
    manifests = [body | {"metadata": body["metadata"] | {"namespace": id.namespace}} for id, body in objects.items()]
    return Inventory(manifests, catalogue)


class NodeEffects:
    """One cluster's DaemonSets on its nodes, before and after."""

    def __init__(
        self,
        old: Objects,
        new: Objects,
        changes: Sequence[Change],
        ground: Ground,
        catalogue: Catalogue,
    ) -> None:
        self._old, self._new, self.ground = old, new, ground
        self.changes = {key_of(change.identity): change for change in changes if change.identity.kind == "DaemonSet"}
        """Those of DaemonSets, by `namespace/name`."""
        self.restarting = {key for key, change in self.changes.items() if change.replaces_pods}
        """The DaemonSets whose running pods are replaced."""
        self.before = Placement(inventory_of(old, catalogue), ground.before, ground.old_platform)
        # Of two pods that want one host port, the one that is running keeps it.
        not_running = self.restarting | {workload.key for group in self.before.groups for workload in group.lost_ports}
        late = {id for id in new if id.kind == "DaemonSet" and (id not in old or key_of(id) in not_running)}
        inventory = inventory_of({id: new[id] for id in sorted(new, key=late.__contains__)}, catalogue)
        self.after = Placement(inventory, ground.after, ground.new_platform)
        if (relabelled := _without_retracted_labels(self.before, self.after)) != list(ground.after):
            self.after = Placement(inventory, relabelled, ground.new_platform)
        self._heirs = Heirs(inventory)
        self._earlier = {workload.key: workload for workload in self.before.inventory.daemon_sets}
        self._later = {workload.key: workload for workload in inventory.daemon_sets}
        self.alike: dict[tuple[Group, Group], list[Node]] = {}
        """The nodes, by their group before and their group after."""
        now_in = _group_by_node(self.after)
        for group in self.before.groups:
            for node in group.nodes:
                self.alike.setdefault((group, now_in[node.name]), []).append(node)

    def pods(self, change: Change) -> Counter[str]:
        """How many of a workload's pods `restart`, `start` and `stop`. A declared pool has no number of nodes."""
        old, new = self._old.get(change.identity), self._new.get(change.identity)
        if group_and_kind(new or old or {}) not in ROLLING:
            return Counter()
        if change.identity.kind == "DaemonSet":
            return self.daemon_pods(key_of(change.identity))
        if self.ground.after[0].declared:
            return Counter()
        before, after = (_number(dig(side, "spec", "replicas"), 1) if side else 0 for side in (old, new))
        staying = min(before, after)
        if change.effect == "restarts":
            staying_put = _number(dig(new, "spec", "updateStrategy", "rollingUpdate", "partition"), 0)
            before, after, staying = (max(count - staying_put, 0) for count in (before, after, staying))
        return +Counter(restart=staying if change.replaces_pods else 0, start=after - staying, stop=before - staying)

    def daemon_pods(self, key: str) -> Counter[str]:
        pods = Counter[str]()
        for (before, after), nodes in self.alike.items():
            if not nodes[0].declared and (verb := self.fate(key, before, after)):
                pods[verb] += len(nodes)
        return pods

    def fate(self, key: str, before: Group, after: Group) -> str:
        """Whether a DaemonSet's pod on such a node will `restart`, `start` or `stop`. Empty if none of these."""
        old, new = self._earlier.get(key), self._later.get(key)
        was, now = bool(old and before.runs(old)), bool(new and after.runs(new))
        if new and now and (not was or key in self.restarting):
            now = not removed_need(new, self.before.inventory, self.after.inventory)
        if was and now:
            return "restart" if key in self.restarting else ""
        return "start" if now else "stop" if was else ""

    def newly_pending(self, before: Group, after: Group) -> Iterator[tuple[Workload, str]]:
        """The DaemonSets that come to these nodes and cannot run there, each with the reason."""
        for workload in (*after.lost_ports, *after.crowded_out):
            old = self._earlier.get(workload.key)
            if not (old and before.fits(old)):
                yield workload, f"it {explain(self.after, after, workload).problem}"

    def losses(self) -> list[Loss]:
        found: dict[tuple[str, str, Severity, str, bool], list[Node]] = {}
        for agent in self.before.inventory.daemon_sets:
            for (before, after), nodes in self.alike.items():
                is_new = after.node.pool in self.ground.added_pools
                if before.runs(agent) is not Answer.YES or (is_new and after.node.pool not in self.ground.successors):
                    continue
                if reason := self._why_lost(agent, before, after):
                    severity: Severity = "error" if self.ground.binding and not is_new else "warning"
                    found.setdefault((agent.key, reason, severity, nodes[0].pool, nodes[0].declared), []).extend(nodes)
        return [Loss(key[0], node_names(nodes), *key[1:]) for key, nodes in sorted(found.items())]

    def _why_lost(self, agent: Workload, before: Group, after: Group) -> str:
        vendor, device = agent.vendor, agent.program and agent.program.device
        if after.node.hardware.lacks(vendor) or (device and device.on(after.node) is Presence.ABSENT):
            return ""  # It had nothing to do there.
        if agent.job == Job.PLUGIN and vendor and after.has_platform_plugin(vendor):
            return ""
        first = need = None
        for heir in self._heirs_of(agent, before):
            first = first or heir
            if after.runs(heir):
                if not (missing := removed_need(heir, self.before.inventory, self.after.inventory)):
                    return ""
                need = missing
        if need:
            return need
        if first and first.rollout_note and first.key == agent.key and _only_taints_bar(first, after):
            return ""  # Its pod is not replaced, so it stays.
        if first is None:
            return "it is removed, and nothing takes its place"
        return f"{'it' if first.key == agent.key else first} {explain(self.after, after, first).problem}"

    def _heirs_of(self, agent: Workload, before: Group) -> Iterator[Workload]:
        """One that already ran beside it takes nobody's place."""
        if itself := self._heirs.itself(agent):
            yield itself
        for workload in self._heirs.with_the_job_of(agent):
            if not (workload.key in self._earlier and before.runs(self._earlier[workload.key])):
                yield workload


def _only_taints_bar(workload: Workload, group: Group) -> bool:
    evicted = any(taint.effect == "NoExecute" for taint in untolerated(workload, group.node.taints))
    return not evicted and group.labels.meet_any(workload.terms) is Answer.YES


def _group_by_node(placement: Placement) -> dict[str, Group]:
    return {node.name: group for group in placement.groups for node in group.nodes}


def _without_retracted_labels(before: Placement, after: Placement) -> list[Node]:
    """NFD takes back a label that its worker and rules no longer produce. Where no worker runs, labels stay."""
    was_in = _group_by_node(before)
    retracted: dict[tuple[Group, Group], set[str]] = {}
    nodes = {}
    for group in after.groups:
        for node in group.nodes:
            pair = was_in[node.name], group
            if pair not in retracted:
                old, new = _written(before, pair[0]), _written(after, group)
                keys = (key for labels in old for key in labels.known) if new else ()
                retracted[pair] = {key for key in keys if not any(now.meet(Requirement(key, "Exists")) for now in new)}
            kept = {key: value for key, value in node.labels.items() if key not in retracted[pair]}
            nodes[node.name] = node._replace(labels=kept)
    return [nodes[node.name] for node in after.nodes]


def _written(placement: Placement, group: Group) -> list[Labels]:
    node, writers = fresh_node(group.node, placement.inventory.catalogue), placement.writers
    return [writers.written_by(worker, node, group.platform) for worker in writers.workers if group.runs(worker)]


def _number(value: object, default: int) -> int:
    return value if isinstance(value, int) else default
