"""Finds what a change takes from running nodes, and which of those losses the change declares to be intended."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from cdk8s_gpu.analysis.descriptions import Job, Presence
from cdk8s_gpu.analysis.diff.data import mapping_at
from cdk8s_gpu.analysis.diff.node_effects import AlikeNodes, NodeEffects, removed_dependency
from cdk8s_gpu.analysis.diff.pairing import ClusterPair, ClusterSide
from cdk8s_gpu.analysis.finding import Finding, Place, Severity
from cdk8s_gpu.analysis.inventory import Inventory, Workload
from cdk8s_gpu.analysis.nodes import Node, node_names
from cdk8s_gpu.analysis.placement import Answer, Group, explain
from cdk8s_gpu.analysis.placement.scheduling import untolerated
from cdk8s_gpu.model import ConfigError, shown
from cdk8s_gpu.model.images import parse_image

_ANNOTATION = "cdk8s-gpu/accept-losses"


@dataclass(frozen=True)
class Loss(Finding):
    """The finding that nodes of one pool lose its subject. If it is an error, it fails until the change accepts it.

    `nodes` holds the names of the nodes, or that of a declared pool. It is empty if neither is known.
    """

    pool: str = ""
    declared: bool = False
    """Whether it holds for a declared pool, and not for live nodes."""
    accepted: str = ""
    """The reason that the change gives for the loss, if it accepts it."""

    @property
    def agent(self) -> str:
        """Returns the `namespace/name` of the DaemonSet that is lost."""
        place = self.subject.place
        return f"{place.namespace}/{place.name}"

    @property
    def keys(self) -> list[str]:
        """Returns the keys under which an acceptance covers this loss, with the narrowest first."""
        name = self.subject.place.name
        return [f"{name}@{self.pool}", name] if self.pool else [name]

    @property
    def fails(self) -> bool:
        return self.severity == "error" and not self.accepted


def _subject(agent: Workload) -> Place:
    """Returns the DaemonSet itself, even if an operator makes it, since an acceptance goes by its name."""
    return Place("DaemonSet", agent.namespace or "default", agent.name)


class _Replacements:
    """Looks up the new DaemonSets that could take an old one's place."""

    def __init__(self, inventory: Inventory) -> None:
        self._by_key = {workload.key: workload for workload in inventory.daemon_sets}
        self._by_role: dict[Hashable, list[Workload]] = {}
        for workload in inventory.daemon_sets:
            self._by_role.setdefault(_role(workload), []).append(workload)

    def with_same_name(self, old: Workload) -> list[Workload]:
        """Returns the DaemonSet of the same name, unless it is known to run another agent now.

        An image that is not recognised may be a private build of the same agent.
        """
        new = self._by_key.get(old.key)
        if new is None or (new.program and old.program and _role(new) != _role(old)):
            return []
        return [new]

    def with_same_role(self, old: Workload) -> list[Workload]:
        return self._by_role.get(_role(old), [])


def _role(workload: Workload) -> Hashable:
    """Returns a value that is equal for two DaemonSets of which one can stand in for the other."""
    if workload.program:
        return workload.program.role
    images = (parse_image(container.get("image", "")) for container in workload.pod.get("containers", ()))
    return frozenset(image.repository.rpartition("/")[2] for image in images)


def losses_on_nodes(effects: NodeEffects) -> list[Loss]:
    """Returns a loss for each agent and pool where nodes will run neither that agent nor a replacement."""
    compared = effects.nodes
    replacements = _Replacements(effects.after.inventory)
    found: dict[Loss, list[Node]] = {}
    for group in effects.groups:
        is_new_pool = group.pool in compared.added_pools
        if is_new_pool and group.pool not in compared.renamed_pools:
            continue
        severity: Severity = "error" if compared.is_one_cluster and not is_new_pool else "warning"
        for agent in effects.before.inventory.daemon_sets:
            if group.before.runs(agent) is not Answer.YES or not _is_needed(agent, group.after):
                continue
            if problem := _why_lost(agent, group, effects, replacements):
                loss = Loss(severity, _subject(agent), problem, pool=group.pool, declared=group.declared)
                found.setdefault(loss, []).extend(group.nodes)
    losses = [replace(loss, nodes=node_names(nodes)) for loss, nodes in found.items()]
    return sorted(losses, key=lambda loss: (loss.agent, loss.problem, loss.severity, loss.pool, loss.declared))


def _is_needed(agent: Workload, group: Group) -> bool:
    """Returns False if the nodes lack the agent's hardware, or if the platform's own plugin serves them."""
    vendor, device = agent.vendor, agent.program and agent.program.device
    if group.node.hardware.lacks(vendor) or (device and device.on(group.node) is Presence.ABSENT):
        return False
    return not (agent.job == Job.PLUGIN and vendor and group.has_platform_plugin(vendor))


def _why_lost(agent: Workload, group: AlikeNodes, effects: NodeEffects, replacements: _Replacements) -> str:
    """Returns why neither the agent nor a replacement will run on these nodes. It is empty if one of them will."""
    candidates = replacements.with_same_name(agent)
    for workload in replacements.with_same_role(agent):
        # A DaemonSet that already ran beside the agent does not replace it.
        earlier = effects.old_daemon_sets.get(workload.key)
        if not (earlier and group.before.runs(earlier)):
            candidates.append(workload)
    if not candidates:
        return "it is removed, and nothing takes its place"

    problem = ""
    for candidate in candidates:
        if group.after.runs(candidate):
            problem = removed_dependency(candidate, effects.before.inventory, effects.after.inventory)
            if not problem:
                return ""
    if problem:
        return problem

    closest = candidates[0]
    is_itself = closest.key == agent.key
    if is_itself and closest.rollout_note and _only_taints_bar(closest, group.after):
        return ""  # Its running pod is not replaced, so it stays.
    return f"{'it' if is_itself else closest} {explain(effects.after, group.after, closest).problem}"


def _only_taints_bar(workload: Workload, group: Group) -> bool:
    """Returns whether only taints keep new pods off these nodes, and none of those evicts a running pod."""
    evicted = any(taint.effect == "NoExecute" for taint in untolerated(workload, group.node.taints))
    return not evicted and group.labels.meet_any(workload.terms) is Answer.YES


def losses_without_nodes(before: Inventory, after: Inventory, is_one_cluster: bool) -> list[Loss]:
    """Returns the losses that hold on any node: known agents with no replacement, and pods that cannot start."""
    severity: Severity = "error" if is_one_cluster else "warning"
    replacements = _Replacements(after)
    losses = []
    for agent in before.daemon_sets:
        if agent.program and not (replacements.with_same_name(agent) or replacements.with_same_role(agent)):
            losses.append(Loss(severity, _subject(agent), "it is removed, and nothing in the input takes its place"))
    for agent in after.daemon_sets:
        if problem := removed_dependency(agent, before, after):
            losses.append(Loss(severity, _subject(agent), problem))
    return losses


def losses_of_removed_cluster(before: Inventory) -> list[Loss]:
    """Returns a warning for each device plugin. The cluster may still exist, and only have lost its last construct."""
    plugins = [workload for workload in before.daemon_sets if workload.job == Job.PLUGIN]
    return [Loss("warning", _subject(plugin), "its whole cluster is removed") for plugin in plugins]


def accept(losses: Sequence[Loss], pair: ClusterPair) -> tuple[list[Loss], list[str]]:
    """Returns the losses with their acceptances, and a note on each acceptance that has no effect.

    An acceptance counts only in the change that adds it.
    """
    stated = _acceptances(pair.new, strict=True)
    earlier = _acceptances(pair.old, strict=False)
    # A cluster or a Helm release holds no facts, so against those an old acceptance would always look new.
    undated = {} if pair.old.is_output else _in_facts(pair.new)
    added = {key: reason for key, reason in stated.items() if earlier.get(key) != reason and key not in undated}

    result, notes, used = [], [], set()
    for loss in losses:
        keys = [key for key in loss.keys if key in stated]
        used.update(keys)
        reason = next((added[key] for key in keys if key in added), "")
        result.append(replace(loss, accepted=reason))
        if reason or not keys:
            continue
        if keys[0] in undated:
            notes.append(f"The acceptance {shown(keys[0])} counts only against an earlier output of the app.")
        else:
            notes.append(f"The acceptance {shown(keys[0])} is from an earlier change. To renew it, give a new reason.")
    notes += (f"The acceptance {shown(key)} matches no loss." for key in added if key not in used)
    return result, list(dict.fromkeys(notes))


def how_to_accept(losses: Sequence[Loss], pair: ClusterPair) -> str:
    """Returns one remedy for several losses: the entries that accept them, and where to put those."""
    keys = sorted({loss.keys[0] for loss in losses})
    if pair.new.facts and pair.new.facts.gpu_cluster and pair.old.is_output:
        entries = ", ".join(f'"{key}": "REASON"' for key in keys)
        return f"if that is intended, give the GpuCluster accept_losses={{{entries}}}"
    lines = " and ".join(f'"{key}: REASON"' for key in keys)
    return f"if that is intended, put {lines} in the annotation {_ANNOTATION} of any object"


def _acceptances(side: ClusterSide, *, strict: bool) -> dict[str, str]:
    """Returns the reason for each accepted loss. With `strict`, an annotation's line that gives none is refused."""
    return dict(_in_annotations(side, strict)) | _in_facts(side)


def _in_facts(side: ClusterSide) -> dict[str, str]:
    return dict(side.facts.accept_losses or {}) if side.facts else {}


def _in_annotations(side: ClusterSide, strict: bool) -> Iterator[tuple[str, str]]:
    for manifest in side.manifests:
        text = str(mapping_at(manifest.body, "metadata", "annotations").get(_ANNOTATION) or "")
        for line in filter(str.strip, text.splitlines()):
            key, _, reason = (part.strip() for part in line.partition(":"))
            if key and reason:
                yield key, reason
            elif strict:
                raise ConfigError(
                    f"{manifest.file}:{manifest.line}: the annotation {_ANNOTATION} has the line {shown(line)}. "
                    "Write `DAEMONSET@POOL: reason`, or `DAEMONSET: reason` for every pool."
                )
