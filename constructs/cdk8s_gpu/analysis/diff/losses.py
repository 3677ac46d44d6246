"""Finds what a change takes from running nodes and jobs: their agents, their resources and their GPU pods."""

from collections.abc import Hashable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from fnmatch import fnmatchcase

from cdk8s_gpu.analysis.dependencies import runs_another_program, what_runs_instead
from cdk8s_gpu.analysis.descriptions import Job, Presence
from cdk8s_gpu.analysis.diff.acceptance import LOSS_KINDS, Loss
from cdk8s_gpu.analysis.diff.controllers import stranded_controllers
from cdk8s_gpu.analysis.diff.node_effects import AlikeNodes, NodeEffects
from cdk8s_gpu.analysis.finding import NOWHERE, Place
from cdk8s_gpu.analysis.inventory import Inventory, Workload
from cdk8s_gpu.analysis.nodes import Node, node_names
from cdk8s_gpu.analysis.placement import Answer, Group, Placement, explain
from cdk8s_gpu.analysis.placement.gaps import idle_reason
from cdk8s_gpu.analysis.placement.scheduling import untolerated
from cdk8s_gpu.analysis.summary import Offer, Provider, summarize_unplaced
from cdk8s_gpu.model import listed
from cdk8s_gpu.model.images import parse_image


def _subject(agent: Workload) -> Place:
    """Returns the DaemonSet itself, even if an operator makes it, since an acceptance goes by its name."""
    return Place("DaemonSet", agent.namespace or "default", agent.name)


class _Replacements:
    """Looks up the new DaemonSets that could take an old one's place."""

    def __init__(self, inventory: Inventory) -> None:
        self._catalogue = inventory.catalogue
        self._by_key = {workload.key: workload for workload in inventory.daemon_sets}
        self._by_role: dict[Hashable, list[Workload]] = {}
        for workload in inventory.daemon_sets:
            self._by_role.setdefault(_role(workload), []).append(workload)

    def of(self, old: Workload) -> list[Workload]:
        return self.with_same_name(old) or self.with_same_role(old)

    def with_same_name(self, old: Workload) -> list[Workload]:
        """Returns the DaemonSet of the same name, unless it runs another program now."""
        new = self._by_key.get(old.key)
        return [new] if new and not self._is_swapped(old, new) else []

    def with_same_role(self, old: Workload) -> list[Workload]:
        return [new for new in self._by_role.get(_role(old), []) if not self._is_swapped(old, new)]

    def why_none(self, old: Workload) -> str:
        """Returns why an agent has no replacement."""
        if new := self._by_key.get(old.key):
            return f"it {what_runs_instead(old, new)}"
        return "it is removed, and nothing takes its place"

    def _is_swapped(self, old: Workload, new: Workload) -> bool:
        if new.program and old.program and _role(new) != _role(old):
            return True
        return runs_another_program(self._catalogue, old, new)


def _role(workload: Workload) -> Hashable:
    """Returns a value that is equal for two DaemonSets of which one can stand in for the other."""
    if workload.program:
        return workload.program.role
    images = (parse_image(container.get("image", "")) for container in workload.pod.get("containers", ()))
    return frozenset(image.repository.rpartition("/")[2] for image in images)


def find_losses(effects: NodeEffects) -> list[Loss]:
    """Returns each loss once for each pool. Between two different clusters they are only warnings."""
    compared, replacements = effects.nodes, _Replacements(effects.after.inventory)
    found: dict[Loss, list[Node]] = {loss: [] for loss in stranded_controllers(effects)}
    if not effects.groups:
        found |= {loss: [] for loss in _losses(effects, None, replacements)}
    for group in effects.groups:
        if group.pool in compared.added_pools:
            continue
        dropped = group.nodes[0].name in compared.dropped
        for loss in dict.fromkeys(_losses(effects, group, replacements)):
            if loss.kind == "skipped-release":  # It holds for the cluster, whatever its pools.
                found[loss] = []
            else:
                loss = replace(loss, pool=group.pool, declared=group.declared, dropped=dropped)
                found.setdefault(loss, []).extend(group.nodes)
    # A loss of the pool as it is declared now is not repeated for its old nodes.
    told = {(loss.kind, loss.object, loss.pool) for loss in found if not loss.dropped}
    losses = []
    for loss, nodes in found.items():
        if loss.dropped and (loss.kind, loss.object, loss.pool) in told:
            continue
        severity = loss.severity if compared.is_one_cluster else "warning"
        losses.append(replace(loss, severity=severity, nodes=node_names(nodes)))
    return sorted(losses, key=lambda loss: (LOSS_KINDS.index(loss.kind), loss.object, loss.problem, loss.pool))


def _losses(effects: NodeEffects, group: AlikeNodes | None, replacements: _Replacements) -> Iterator[Loss]:
    """Yields the losses of some alike nodes, or with None those that hold on any node."""
    agents = list(_agents_on(effects, group, replacements) if group else _agents_anywhere(effects, replacements))
    others = [Loss("error", NOWHERE, text, kind=kind) for kind, text in effects.consequences(group) if kind]
    yield from (*agents, *others)
    cause = "repartition" if any(loss.kind == "repartition" for loss in others) else ""
    for loss in _resources(effects, group, {loss.agent for loss in agents}):
        yield replace(loss, cause=cause)


def _agents_on(effects: NodeEffects, group: AlikeNodes, replacements: _Replacements) -> Iterator[Loss]:
    broken = effects.newly_broken(group)
    for agent in effects.before.inventory.daemon_sets:
        if not (group.before.runs(agent) and _is_needed(agent, group.after)):
            continue
        is_removed = agent.program and agent.program.needs and not replacements.of(agent)
        if is_removed or _probably_ran(agent, effects.before, group.before):
            problem = _why_lost(agent, group, effects, replacements, broken)
            if problem:
                yield Loss("error", _subject(agent), problem)


def _probably_ran(agent: Workload, placement: Placement, group: Group) -> bool:
    """Returns whether the agent surely ran on these nodes, or may have and is made for hardware that they show."""
    if group.runs(agent) is Answer.YES:
        return True
    if device := agent.program and agent.program.device:
        return device.on(group.node) in (Presence.POSSIBLE, Presence.PRESENT)
    return bool(agent.vendor and group.node.hardware.has(agent.vendor) and not idle_reason(placement, group, agent))


def _is_needed(agent: Workload, group: Group) -> bool:
    """Returns False if the nodes lack the agent's hardware, or if the platform's own plugin serves them."""
    is_replaced = agent.job == Job.PLUGIN and agent.vendor and group.has_platform_plugin(agent.vendor)
    return not (is_replaced or _lacks_hardware(group.node, agent))


def _lacks_hardware(node: Node, agent: Workload) -> bool:
    device = agent.program and agent.program.device
    return node.hardware.lacks(agent.vendor) or bool(device and device.on(node) is Presence.ABSENT)


def _why_lost(
    agent: Workload,
    group: AlikeNodes,
    effects: NodeEffects,
    replacements: _Replacements,
    broken: Mapping[Workload, str],
) -> str:
    """Returns why neither the agent nor a replacement will run on these nodes. It is empty if one of them will."""
    candidates = replacements.with_same_name(agent)
    for workload in replacements.with_same_role(agent):
        # A DaemonSet that already ran beside the agent does not replace it.
        earlier = effects.old_daemon_sets.get(workload.key)
        if not earlier or group.before.runs(earlier) is not Answer.YES:
            candidates.append(workload)
    if not candidates:
        return replacements.why_none(agent)

    if placed := [candidate for candidate in candidates if group.after.runs(candidate)]:
        if group.declared and all(_newly_pinned(agent, candidate) for candidate in placed):
            return _newly_pinned(agent, placed[0])
        return broken[placed[0]] if all(candidate in broken for candidate in placed) else ""

    closest = candidates[0]
    is_itself = closest.key == agent.key
    on_delete = closest.by_operator and effects.operand_pods(effects.after.inventory, closest).on_delete
    if is_itself and on_delete and _only_taints_bar(closest, group.after):
        return ""  # Its running pod is not replaced, so it stays.
    return f"{'it' if is_itself else closest} {explain(effects.after, group.after, closest).problem}"


def _newly_pinned(old: Workload, new: Workload) -> str:
    """Returns the problem of an agent that comes to name one node. It is empty for any other."""
    name = new.pod.get("nodeName")
    return f"its nodeName keeps it off every node but {name}" if name and not old.pod.get("nodeName") else ""


def _only_taints_bar(workload: Workload, group: Group) -> bool:
    """Returns whether only taints keep new pods off these nodes, and none of those evicts a running pod."""
    evicted = any(taint.effect == "NoExecute" for taint in untolerated(workload, group.node.taints))
    return not evicted and group.labels.meet_any(workload.terms) is Answer.YES


def _agents_anywhere(effects: NodeEffects, replacements: _Replacements) -> Iterator[Loss]:
    """Yields the agents that every node loses: known ones with no replacement, and those that cannot work.

    It also yields a known agent that comes to need a label, since nothing shows that its nodes have that.
    """
    broken = effects.newly_broken(None)
    for agent in effects.before.inventory.daemon_sets:
        successors = replacements.of(agent)
        if agent.program and not successors:
            yield Loss("error", _subject(agent), replacements.why_none(agent))
        elif successors and all(successor in broken for successor in successors):
            yield Loss("error", _subject(agent), broken[successors[0]])
        elif agent.program and all(_newly_pinned(agent, other) for other in successors):
            yield Loss("error", _subject(agent), _newly_pinned(agent, successors[0]))
        elif agent.program and all(effects.new_labels(agent, other) for other in successors):
            labels = listed(effects.new_labels(agent, successors[0]))
            problem = f"it now asks for {labels}, and may leave nodes. To see which, declare the pools or give --nodes"
            yield Loss("error", _subject(agent), problem)


def _resources(effects: NodeEffects, group: AlikeNodes | None, lost: Set[str]) -> Iterator[Loss]:
    """Yields the resources that the nodes stop advertising, unless their plugin is among the `lost` agents."""
    if group:
        old, new = effects.summaries(group)
    else:
        old, new = summarize_unplaced(effects.before.inventory), summarize_unplaced(effects.after.inventory)
    providers = [provider for job in new.jobs.values() for provider in job]
    for was in (provider for provider in old.sure() if provider.offers):
        key = was.workload.key if was.workload else None
        if key in lost or (group and was.workload and _lacks_hardware(group.before.node, was.workload)):
            continue
        # Where nodes are not known, each plugin may have its own, so another does not make up for it.
        itself = [now for now in providers if now.workload and now.workload.key == key]
        successors = providers if group or not itself else itself
        offered = [offer.name for now in successors for offer in now.offers]
        for offer in was.offers:
            if not any(fnmatchcase(offer.name, name) or fnmatchcase(name, offer.name) for name in offered):
                yield _resource_loss(offer, was, successors, group)


def _resource_loss(offer: Offer, was: Provider, successors: Sequence[Provider], group: AlikeNodes | None) -> Loss:
    """Returns the loss of a resource. It is a warning if the input does not show what one side advertises."""
    subject = Place("Resource", name=offer.name)
    on_nodes = group and any(fnmatchcase(name, offer.name) for node in group.nodes for name in node.signs)
    old_is_known = on_nodes or not (offer.name.endswith("*") or _has_unseen_config(was))
    if old_is_known and not any(map(_has_unseen_config, successors)):
        return Loss("error", subject, "new pods that ask for it stay Pending", kind="resource")
    return Loss(
        "warning", subject, "that is not sure, since the input does not show all that is advertised", kind="resource"
    )


def _has_unseen_config(provider: Provider) -> bool:
    return bool(provider.workload) and any(offer.replicas is None for offer in provider.offers)
