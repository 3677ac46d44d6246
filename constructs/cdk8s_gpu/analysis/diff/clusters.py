"""Gathers all that changes in one cluster: its objects, its pools, its losses, and inputs that were not read."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field

from cdk8s_gpu.analysis.checks import KnownAgents
from cdk8s_gpu.analysis.diff.acceptance import Loss, accept
from cdk8s_gpu.analysis.diff.agent_changes import AgentChanges
from cdk8s_gpu.analysis.diff.applied import after_apply
from cdk8s_gpu.analysis.diff.changes import EFFECTS, Change, changes_between
from cdk8s_gpu.analysis.diff.compared_nodes import nodes_to_compare
from cdk8s_gpu.analysis.diff.losses import find_losses
from cdk8s_gpu.analysis.diff.node_effects import NodeEffects, inventory_of
from cdk8s_gpu.analysis.diff.operands import add_operand_effects
from cdk8s_gpu.analysis.diff.pairing import ClusterPair, Identity, ObjectsById, identify
from cdk8s_gpu.analysis.diff.pool_changes import PoolChange, pool_changes
from cdk8s_gpu.analysis.finding import Place
from cdk8s_gpu.analysis.inventory import Object
from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.analysis.reading import Unread
from cdk8s_gpu.analysis.reading.deployers import unread_objects
from cdk8s_gpu.analysis.reading.inputs import Input
from cdk8s_gpu.analysis.summary import agent_versions
from cdk8s_gpu.model import ConfigError
from cdk8s_gpu.model.secrets import masked


@dataclass
class ClusterDiff:
    """All that changes in one cluster."""

    pair: ClusterPair
    changes: list[Change]
    """The changes to its objects, with the gravest first."""
    losses: list[Loss] = field(default_factory=list)
    pool_changes: list[PoolChange] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    old_versions: Mapping[str, str] = field(default_factory=dict)
    new_versions: Mapping[str, str] = field(default_factory=dict)
    """The version of each known agent, by its title."""
    pools: Set[str] = frozenset()
    """The names of all its pools, whether they change or not."""

    @property
    def fails(self) -> bool:
        return any(loss.fails for loss in self.losses) or any(change.effect == "recreate" for change in self.changes)


def diff_clusters(
    clusters: Iterable[tuple[ClusterPair, Sequence[Node]]],
    catalogue: KnownAgents,
    agents: Sequence[AgentChanges],
    notice: Callable[[str], None],
) -> list[ClusterDiff]:
    """Compares each cluster's two sides on its given nodes, or on its declared pools if there are none."""
    diffs = [_diff_cluster(pair, nodes, catalogue, agents, notice) for pair, nodes in clusters]
    for diff, (losses, notes) in zip(diffs, accept([(diff.pair, diff.losses) for diff in diffs]), strict=True):
        diff.losses = losses
        diff.notes += notes
    return diffs


def _diff_cluster(
    pair: ClusterPair,
    nodes: Sequence[Node],
    catalogue: KnownAgents,
    agents: Sequence[AgentChanges],
    notice: Callable[[str], None],
) -> ClusterDiff:
    # A field of the wrong type is refused with its file and line. OLD may have one, if NEW is there to mend it.
    for manifest in (*pair.new.manifests, *(pair.old.manifests if nodes else ())):
        Object(manifest, catalogue.custom_specs)
    old_bodies = [manifest.body for manifest in pair.old.manifests]
    new_bodies = [manifest.body for manifest in pair.new.manifests]
    old, new = identify(old_bodies, new_bodies, notice)

    diff = ClusterDiff(pair, _with_unread_objects(changes_between(old, new, agents), old, new))
    if pair.is_removed:
        problem = "a GitOps tool that prunes takes every agent off its nodes"
        diff.losses = [Loss("error", Place("Cluster", name=pair.name), problem, kind="cluster")]
        return diff

    applied = {identity: after_apply(old.get(identity, {}), body) for identity, body in new.items()}
    try:
        _add_effects_on_pools(diff, old, applied, nodes, catalogue, agents)
    except ConfigError as error:
        if nodes:
            raise
        diff.notes.append(f"What this means for the pools is not known. {masked(str(error))}")
    sources = {id(manifest.body): manifest for manifest in pair.new.manifests}
    for change in diff.changes:
        change.source = sources.get(id(new.get(change.identity)))
    diff.changes.sort(key=lambda change: (EFFECTS.index(change.effect), change.identity))
    return diff


def _add_effects_on_pools(
    diff: ClusterDiff,
    old: ObjectsById,
    new: ObjectsById,
    nodes: Sequence[Node],
    catalogue: KnownAgents,
    agents: Sequence[AgentChanges],
) -> None:
    pair = diff.pair
    settings = [label for agent in agents for label in agent.pool_settings]
    compared = nodes_to_compare(pair.old.facts, pair.new.facts, nodes, settings)
    diff.pools = {node.pool for node in compared.after}
    if not diff.changes and pair.old.facts == pair.new.facts:
        diff.old_versions = diff.new_versions = agent_versions(inventory_of(new, catalogue))
        return
    effects = NodeEffects(old, new, diff.changes, compared, catalogue, agents)
    for change in diff.changes:
        change.pods = effects.count_pods(change)
    add_operand_effects(diff.changes, effects)
    diff.losses = find_losses(effects)
    diff.pool_changes = pool_changes(effects, diff.losses)
    diff.old_versions, diff.new_versions = (agent_versions(side.inventory) for side in (effects.before, effects.after))


def _with_unread_objects(changes: list[Change], old: ObjectsById, new: ObjectsById) -> list[Change]:
    """Returns the changes, with the effect `unknown` for each changed object whose output was not looked into.

    A release that is itself the same gets a change too, if its version or values stand in an object that changes.
    """
    found = {change.identity: change for change in changes}
    for identity, unread in _differing(_unread_objects(old), _unread_objects(new)):
        change = found.setdefault(identity, Change(identity, "updated", ["an object that it refers to changes"]))
        change.notes += _unread_notes(unread)
        if change.effect == "updated":
            change.effect = "unknown"
    return list(found.values())


def add_file_changes(diffs: Sequence[ClusterDiff], old_path: str, old: Input, new_path: str, new: Input) -> None:
    """Adds each changed kustomization, chart and skipped file to the cluster whose folder holds it, or to the first."""
    for identity, unread in _differing(_unread_files(old_path, old), _unread_files(new_path, new)):
        holders = (diff for diff in diffs if identity.name.startswith(f"{diff.pair.name}{os.sep}"))
        next(holders, diffs[0]).changes.append(Change(identity, "unknown", _unread_notes(unread)))


def unread_on_either_side(old_path: str, old: Input, new_path: str, new: Input) -> list[Unread]:
    """Returns all that was not looked into, changed or not. What both sides have is given as NEW has it."""
    files = _unread_files(old_path, old) | _unread_files(new_path, new)
    objects = {str(unread): unread for unread in (*old.unread_objects, *new.unread_objects)}
    return [*files.values(), *objects.values()]


def _differing(before: dict[Identity, Unread], after: dict[Identity, Unread]) -> Iterator[tuple[Identity, Unread]]:
    for identity, unread in (before | after).items():
        if identity not in before or identity not in after or before[identity].content != unread.content:
            yield identity, unread


def _unread_objects(objects: ObjectsById) -> dict[Identity, Unread]:
    identities = list(objects)
    return {identities[index]: unread for index, unread in unread_objects(list(objects.values()))}


def _unread_files(path: str, side: Input) -> dict[Identity, Unread]:
    """Returns a side's unread files, each named by its path below OLD or NEW."""
    top = path if os.path.isdir(path) else os.path.dirname(path) or "."  # noqa: PTH112, PTH120 (it may be "-")
    return {Identity(unread.kind, "", os.path.relpath(unread.name, top), ""): unread for unread in side.unread_files}


def _unread_notes(unread: Unread) -> list[str]:
    condition = f", {unread.condition}" if unread.condition else ""
    advice = f"Pods may restart. To see, compare each side's output of `{unread.command}`{condition}."
    return [masked(unread.problem), masked(advice)]
