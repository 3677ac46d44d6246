"""Groups the results of several clusters, so that what they have in common is reported once."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Generic, NamedTuple, TypeVar

from cdk8s_gpu.analysis.diff import EFFECTS, LOSS_KINDS, TOPICS, Change, ClusterDiff, Loss, PoolChange

_Member = TypeVar("_Member")
_OfPool = TypeVar("_OfPool", Loss, PoolChange)


class Shared(NamedTuple, Generic[_Member]):
    """Results that are alike enough to be one entry."""

    diffs: list[ClusterDiff]
    """The clusters that have one of them, each once."""
    members: list[_Member]


def shared_losses(diffs: Sequence[ClusterDiff]) -> list[Shared[Loss]]:
    """Returns the groups of losses, in the order of their kinds."""

    def key(loss: Loss) -> Hashable:
        return replace(loss, pool="", nodes=())

    groups = _group_by_pools(diffs, lambda diff: diff.losses, key)
    return sorted(groups, key=lambda shared: LOSS_KINDS.index(shared.members[0].kind))


def shared_pool_changes(diffs: Sequence[ClusterDiff]) -> list[Shared[PoolChange]]:
    """Returns the groups of changes to pools, with the gravest first."""
    groups = _group_by_pools(diffs, lambda diff: diff.pool_changes, lambda change: (change.topic, change.text))
    return sorted(groups, key=lambda shared: TOPICS.index(shared.members[0].topic))


def shared_notes(diffs: Sequence[ClusterDiff]) -> list[Shared[str]]:
    return _group(diffs, lambda diff: diff.notes, str)


def shared_changes(diffs: Sequence[ClusterDiff]) -> list[Shared[Change]]:
    """Returns the groups of changes to objects, with the gravest first. It leaves out changes of labels alone.

    Between clusters, the namespace and the registry make no difference. Nor does it matter which workloads have an
    image, if its version is all that changes in them.
    """

    def members(diff: ClusterDiff) -> list[Change]:
        return [change for change in diff.changes if not change.label_keys]

    def key(change: Change) -> Hashable:
        identity = change.identity
        if len(diffs) > 1:
            if change.new_images and not change.notes:
                return change.effect, *change.new_images
            identity = identity._replace(namespace="")
        return identity, change.effect, tuple(change.notes), tuple(change.privileges), tuple(change.portable_fields)

    return sorted(_group(diffs, members, key), key=lambda shared: EFFECTS.index(shared.members[0].effect))


def _group(
    diffs: Sequence[ClusterDiff],
    members: Callable[[ClusterDiff], Sequence[_Member]],
    key: Callable[[_Member], Hashable],
) -> list[Shared[_Member]]:
    groups: dict[Hashable, Shared[_Member]] = {}
    for diff in diffs:
        for member in members(diff):
            shared = groups.setdefault(key(member), Shared([], []))
            if not shared.diffs or shared.diffs[-1] is not diff:
                shared.diffs.append(diff)
            shared.members.append(member)
    return list(groups.values())


def _group_by_pools(
    diffs: Sequence[ClusterDiff],
    members: Callable[[ClusterDiff], Sequence[_OfPool]],
    key: Callable[[_OfPool], Hashable],
) -> Iterator[Shared[_OfPool]]:
    """Yields groups whose entry names clusters and pools, and holds for each such pool in each such cluster.

    A group is split by its pools if one of its clusters has a pool that the entry would name, and that is not affected.
    """
    splits: dict[Hashable, dict[frozenset[str], Shared[_OfPool]]] = {}
    for diff in diffs:
        for own in _group([diff], members, key):
            pools = frozenset(member.pool for member in own.members)
            part = splits.setdefault(key(own.members[0]), {}).setdefault(pools, Shared([], []))
            part.diffs.append(diff)
            part.members.extend(own.members)
    for shared in _group(diffs, members, key):
        parts = splits[key(shared.members[0])]
        named = {member.pool for member in shared.members}
        if any((named - pools) & diff.pools for pools, part in parts.items() for diff in part.diffs):
            yield from parts.values()
        else:
            yield shared
