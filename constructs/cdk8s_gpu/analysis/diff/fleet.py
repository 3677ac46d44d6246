"""The changes of several clusters, with what they have in common as one entry."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Generic, NamedTuple, TypeVar, get_args

from cdk8s_gpu.analysis.diff.changes import Change, Effect
from cdk8s_gpu.analysis.diff.clusters import ClusterDiff
from cdk8s_gpu.analysis.diff.losses import Loss
from cdk8s_gpu.analysis.diff.meaning import Statement, Topic

T = TypeVar("T")
P = TypeVar("P", Loss, Statement)


class Shared(NamedTuple, Generic[T]):
    diffs: list[ClusterDiff]
    """The clusters that have it, each once."""
    members: list[T]


def shared_losses(diffs: Sequence[ClusterDiff]) -> list[Shared[Loss]]:
    """Those that fail come first."""

    def likeness(loss: Loss) -> Hashable:
        return loss.agent, loss.reason, loss.severity, loss.declared, loss.accepted

    found = _shared_by_pools(diffs, lambda diff: diff.losses, likeness)
    return sorted(found, key=lambda shared: not shared.members[0].fails)


def shared_meaning(diffs: Sequence[ClusterDiff]) -> list[Shared[Statement]]:
    found = _shared_by_pools(diffs, lambda diff: diff.meaning, lambda statement: statement[:2])
    return sorted(found, key=lambda shared: get_args(Topic).index(shared.members[0].topic))


def shared_notes(diffs: Sequence[ClusterDiff]) -> list[Shared[str]]:
    return _shared(diffs, lambda diff: diff.notes, str)


def shared_changes(diffs: Sequence[ClusterDiff]) -> list[Shared[Change]]:
    """The gravest first. Between clusters, the namespace and the registry make no difference.

    Nor does it matter which workloads an image is in, if its version is all that changes in them.
    """

    def likeness(change: Change) -> Hashable:
        if change.new_images and not change.notes and len(diffs) > 1:
            return change.effect, *change.new_images
        identity = change.identity._replace(namespace="") if len(diffs) > 1 else change.identity
        return identity, change.effect, *map(tuple, (change.notes, change.privileges, change.gist))

    found = _shared(diffs, lambda diff: (change for change in diff.changes if not change.label_keys), likeness)
    return sorted(found, key=lambda shared: get_args(Effect).index(shared.members[0].effect))


def as_one(changes: Sequence[Change]) -> Change:
    """What some like changes have in common, with all their pods."""
    first = changes[0]
    identity, fields = first.identity, first.fields
    if any(change.identity.namespace != identity.namespace for change in changes):
        identity = identity._replace(namespace="*")
    if any(change.fields != fields for change in changes):
        fields = [f"image {image}" for image in first.new_images] or first.gist
    pods = sum((change.pods for change in changes), Counter[str]())
    return replace(first, identity=identity, fields=fields, pods=pods)


def _shared(
    diffs: Sequence[ClusterDiff], parts: Callable[[ClusterDiff], Iterable[T]], likeness: Callable[[T], Hashable]
) -> list[Shared[T]]:
    found: dict[Hashable, Shared[T]] = {}
    for diff in diffs:
        for part in parts(diff):
            shared = found.setdefault(likeness(part), Shared([], []))
            if not shared.diffs or shared.diffs[-1] is not diff:
                shared.diffs.append(diff)
            shared.members.append(part)
    return list(found.values())


def _shared_by_pools(
    diffs: Sequence[ClusterDiff], parts: Callable[[ClusterDiff], Iterable[P]], likeness: Callable[[P], Hashable]
) -> Iterator[Shared[P]]:
    """An entry lists clusters and pools. It is split if that would name a pool of a cluster that does not have it."""
    by_pools: defaultdict[Hashable, dict[frozenset[str], Shared[P]]] = defaultdict(dict)
    for diff in diffs:
        for own in _shared([diff], parts, likeness):
            pools = frozenset(part.pool.partition(" (")[0] for part in own.members)
            group = by_pools[likeness(own.members[0])].setdefault(pools, Shared([], []))
            group.diffs.append(diff)
            group.members.extend(own.members)
    for shared in _shared(diffs, parts, likeness):
        alike = by_pools[likeness(shared.members[0])]
        named = set[str]().union(*alike)
        misleads = any((named - pools) & diff.pools for pools, group in alike.items() for diff in group.diffs)
        yield from alike.values() if misleads else [shared]


def version_changes(diffs: Sequence[ClusterDiff], every_agent: bool) -> Iterator[tuple[str, dict[str, str]]]:
    """Each cluster with its agents' versions, written `old -> new` where they change.

    Without `every_agent`, only the agents whose version changes somewhere are given.
    """
    changing = {
        agent
        for diff in diffs
        for agent, version in diff.new_versions.items()
        if diff.old_versions.get(agent, version) != version
    }
    for diff in diffs:
        versions = {}
        for agent, version in diff.new_versions.items():
            if every_agent or agent in changing:
                old = diff.old_versions.get(agent, version)
                versions[agent] = version if old == version else f"{old} -> {version}"
        yield diff.pair.name, versions
