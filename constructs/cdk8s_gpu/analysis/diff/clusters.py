"""Which old cluster is which new one, and all that changes in it."""

import os
from collections.abc import Callable, Mapping, Sequence, Set
from typing import NamedTuple, get_args

from cdk8s_gpu.analysis.descriptions import Job
from cdk8s_gpu.analysis.diff.acceptances import accept
from cdk8s_gpu.analysis.diff.changes import Change, Effect, changes_between
from cdk8s_gpu.analysis.diff.ground import Ground, ground_of
from cdk8s_gpu.analysis.diff.live import after_apply
from cdk8s_gpu.analysis.diff.losses import Loss, removed_need, unplaced_losses
from cdk8s_gpu.analysis.diff.meaning import Statement, meaning_on_nodes, meaning_without_nodes
from cdk8s_gpu.analysis.diff.node_effects import NodeEffects, inventory_of
from cdk8s_gpu.analysis.diff.operands import add_operand_effects
from cdk8s_gpu.analysis.diff.pairing import ClusterSide, Objects, identify
from cdk8s_gpu.analysis.diff.unread import with_unread_objects
from cdk8s_gpu.analysis.facts.recorded import facts_of
from cdk8s_gpu.analysis.finding import Severity
from cdk8s_gpu.analysis.inventory import Catalogue, Inventory, Object
from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.analysis.reading import Manifest, split_clusters
from cdk8s_gpu.analysis.summary import agent_versions
from cdk8s_gpu.model import ConfigError


class ClusterPair(NamedTuple):
    """A cluster on each side. One that is added or removed does not exist on the other."""

    name: str
    """Its folder below OLD and NEW. Empty if they hold one cluster, or for files that belong to none."""
    old: ClusterSide
    new: ClusterSide

    @property
    def is_added(self) -> bool:
        return bool(self.name) and not self.old.manifests

    @property
    def is_removed(self) -> bool:
        return bool(self.name) and not self.new.manifests


class ClusterDiff(NamedTuple):
    pair: ClusterPair
    changes: list[Change]
    """The gravest first."""
    losses: list[Loss]
    meaning: list[Statement]
    notes: list[str]
    old_versions: Mapping[str, str]
    new_versions: Mapping[str, str]
    """From each known agent's title to its version."""
    pools: Set[str] = frozenset()

    @property
    def disruptive(self) -> bool:
        return any(loss.fails for loss in self.losses) or any(change.effect == "recreate" for change in self.changes)


def diff_cluster(
    pair: ClusterPair, nodes: Sequence[Node], catalogue: Catalogue, notice: Callable[[str], None]
) -> ClusterDiff:
    # A field of the wrong type is refused with its file and line. OLD may have one, if NEW is there to mend it.
    for manifest in (*pair.new.manifests, *(pair.old.manifests if nodes else ())):
        Object(manifest, catalogue.custom_specs)
    was, now = ([manifest.body for manifest in side.manifests] for side in (pair.old, pair.new))
    old, new = identify(was, now, notice)
    changes = with_unread_objects(changes_between(old, new), old, new)
    places = {id(manifest.body): manifest for manifest in pair.new.manifests}
    for change in changes:
        change.source = places.get(id(new.get(change.identity)))
    new = {identity: after_apply(old.get(identity, {}), body) for identity, body in new.items()}
    try:
        ground = ground_of(pair.old.facts, pair.new.facts, nodes)
        diff = _with_meaning(ClusterDiff(pair, changes, [], [], [], {}, {}), old, new, ground, catalogue)
    except ConfigError as error:
        if nodes:
            raise
        diff = ClusterDiff(pair, changes, [], [], [f"What this means for the pools is not known. {error}"], {}, {})
    changes.sort(key=lambda change: (get_args(Effect).index(change.effect), change.identity))
    losses, notes = accept(diff.losses, pair.old, pair.new)
    return diff._replace(losses=losses, notes=[*diff.notes, *notes])


def _with_meaning(diff: ClusterDiff, old: Objects, new: Objects, ground: Ground, catalogue: Catalogue) -> ClusterDiff:
    pair = diff.pair
    losses: list[Loss] = []
    meaning: list[Statement] = []
    if not diff.changes and pair.old.facts == pair.new.facts:
        before = after = inventory_of(new, catalogue)
    elif ground.after and not pair.is_removed:
        effects = NodeEffects(old, new, diff.changes, ground, catalogue)
        for change in diff.changes:
            change.pods = effects.pods(change)
        before, after = effects.before.inventory, effects.after.inventory
        add_operand_effects(diff.changes, old | new, before, after, effects)
        losses = effects.losses()
        meaning = meaning_on_nodes(effects, losses)
    else:
        before, after = inventory_of(old, catalogue), inventory_of(new, catalogue)
        add_operand_effects(diff.changes, old | new, before, after, None)
        if not pair.is_removed:
            severity: Severity = "error" if ground.binding else "warning"
            losses = [*unplaced_losses(before, after, severity), *_without_what_they_need(before, after, severity)]
            meaning = meaning_without_nodes(before, after, losses)
        else:  # A cluster whose last construct is deleted has no folder either.
            plugins = (workload for workload in before.daemon_sets if workload.job == Job.PLUGIN)
            losses = [Loss(plugin.key, [], "its whole cluster is removed", "warning") for plugin in plugins]
    return diff._replace(
        losses=losses,
        meaning=meaning,
        old_versions=agent_versions(before),
        new_versions=agent_versions(after),
        pools={node.pool for node in ground.after},
    )


def _without_what_they_need(before: Inventory, after: Inventory, severity: Severity) -> list[Loss]:
    needs = ((workload, removed_need(workload, before, after)) for workload in after.daemon_sets)
    return [Loss(workload.key, [], need, severity) for workload, need in needs if need]


def pair_clusters(old_path: str, old: Sequence[Manifest], new_path: str, new: Sequence[Manifest]) -> list[ClusterPair]:
    """`old` is empty for a first install."""
    before, after = _by_folder(old_path, old), _by_folder(new_path, new)
    if not old and "" not in after:
        before = {}
    if len(before) == len(after) == 1 and ("" in before or "" in after or before.keys() == after.keys()):
        return [ClusterPair("", *before.values(), *after.values())]
    for path, clusters, other in ((old_path, before, after), (new_path, after, before)):
        if list(other) == [""] and any(clusters):
            names = sorted(filter(None, clusters))
            raise ConfigError(
                f"{path} holds several clusters and the other side holds one. "
                f"Give one cluster's folder, such as {path.rstrip('/')}/{names[0]}."
            )
    absent = ClusterSide([])
    return [ClusterPair(name, before.get(name, absent), after.get(name, absent)) for name in sorted({*before, *after})]


def _by_folder(path: str, manifests: Sequence[Manifest]) -> dict[str, ClusterSide]:
    clusters: dict[str, ClusterSide] = {}
    for folder, found in split_clusters(manifests).items():
        below = os.path.relpath(folder, path) if folder else "."
        # A stage folder, or a file in one, lies inside its cluster.
        name = "" if below.split(os.sep)[0] in (".", "..") else below  # noqa: PTH206 (Path drops a leading ".")
        if name in clusters:
            clusters[name] = ClusterSide([*clusters[name].manifests, *found])
        else:
            clusters[name] = ClusterSide(found, folder, facts_of(folder, found, [path]))
    return clusters
