"""Chooses the nodes on which a cluster's two sides are compared: those that were given, and the declared pools."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from cdk8s_gpu.analysis.facts.recorded import Facts
from cdk8s_gpu.analysis.nodes import Node, belongs_to, detect_platform, nodes_from_pool, pools_without_nodes
from cdk8s_gpu.model.platform import Platform

_Pools = dict[str, list[Node]]


class ComparedNodes(NamedTuple):
    """The nodes before and after a change. Both have the same names, and differ where a pool's declaration changes."""

    before: Sequence[Node]
    after: Sequence[Node]
    old_platform: Platform | None
    new_platform: Platform | None
    is_one_cluster: bool = True
    """This is False if the two sides' facts name different clusters, so that NEW is not meant to replace OLD."""
    added_pools: Sequence[str] = ()
    removed_pools: Sequence[str] = ()
    dropped: Set[str] = frozenset()
    """The names of the nodes that only OLD declares. They count until the change says that they are gone."""


def nodes_to_compare(
    old: Facts | None, new: Facts | None, given: Sequence[Node], settings: Collection[str]
) -> ComparedNodes:
    """Returns the given nodes, or if there are none, nodes that stand for the pools that the facts declare.

    `settings` are the labels in which running nodes follow their pool's new declaration.
    """
    return _given_nodes(old, new, given, settings) if given else _declared_nodes(old, new, settings)


def _given_nodes(
    old: Facts | None, new: Facts | None, nodes: Sequence[Node], settings: Collection[str]
) -> ComparedNodes:
    pools: dict[str, Callable[[Node], bool]] = {}
    for facts in filter(None, (old, new)):
        pools |= {pool.name: belongs_to(pool) for pool in facts.node_pools}
    before = [_in_declared_pool(node, pools) for node in nodes]
    platform = detect_platform(nodes)
    if not (old and new and old.name == new.name):
        return ComparedNodes(before, before, platform, platform)

    platform = platform or _platform(new)
    old_pools, new_pools = _nodes_by_pool(old), _nodes_by_pool(new)
    changed = {name: _changed_settings(name, old_pools, new_pools, settings) for name in old_pools}
    after = [_with_declaration(_with_labels(node, changed.get(node.pool, {})), new_pools) for node in before]
    before = [_with_declaration(node, old_pools) for node in before]
    dropped = {node.name for node in before if node.pool in old_pools and node.pool not in new_pools}
    for pool in pools_without_nodes(new.node_pools, nodes):
        if pool.name in old_pools:
            before += (_as_declared_before(node, old_pools[pool.name]) for node in new_pools[pool.name])
            after += new_pools[pool.name]
    return ComparedNodes(before, after, platform, platform, dropped=dropped)


def _declared_nodes(old: Facts | None, new: Facts | None, settings: Collection[str]) -> ComparedNodes:
    old_pools, new_pools = _nodes_by_pool(old), _nodes_by_pool(new)
    old_platform, new_platform = _platform(old or new), _platform(new or old)
    is_one_cluster = not (old and new) or old.name == new.name
    after = [node for pool in (new_pools or old_pools).values() for node in pool]
    if not (old_pools and new):
        return ComparedNodes(after, after, old_platform, new_platform, is_one_cluster)

    after = after if new_pools else []
    before = [_as_declared_before(node, old_pools.get(node.pool, ())) for node in after]
    dropped = list(_dropped_nodes(old_pools, new_pools, settings)) if is_one_cluster or not new_pools else []
    changed = {name: _changed_settings(name, old_pools, new_pools, settings) for name in old_pools}
    return ComparedNodes(
        [*before, *dropped],
        [*after, *(_with_labels(node, changed[node.pool]) for node in dropped)],
        old_platform,
        new_platform,
        is_one_cluster,
        added_pools=[name for name in new_pools if name not in old_pools],
        removed_pools=[name for name in old_pools if name not in new_pools],
        dropped={node.name for node in dropped},
    )


def _dropped_nodes(old_pools: _Pools, new_pools: _Pools, settings: Collection[str]) -> Iterator[Node]:
    """Yields the nodes of each pool that is removed, and those that their pool no longer describes."""
    for name, nodes in old_pools.items():
        if name not in new_pools:
            yield from nodes
            continue
        kinds = {node.hardware.vendors: node for node in nodes}
        for node in kinds.values():
            if not any(_still_describes(now, node, settings) for now in new_pools[name]):
                which = f"{node.hardware}, " if len(kinds) > 1 else ""
                yield node._replace(name=f"{name} ({which}as declared before)", variant=(), pool_variants=())


def _still_describes(new: Node, old: Node, settings: Collection[str]) -> bool:
    """Returns whether what suits a pool's new node suits its old one: they have the same labels, and no taint goes."""
    stated = {key for node in (old, new) if node.declaration for key in node.declaration.labels}
    same_labels = all(old.labels.get(key) == new.labels.get(key) for key in stated if key not in settings)
    return same_labels and set(old.taints) <= set(new.taints) and not _has_other_hardware(old, new)


def _has_other_hardware(old: Node, new: Node) -> bool:
    return any(map(new.hardware.lacks, old.hardware.vendors or ()))


def _changed_settings(
    pool: str, old_pools: _Pools, new_pools: _Pools, settings: Collection[str]
) -> dict[str, str | None]:
    """Returns the new value of each setting that changes for an old pool, or None for one that is taken away.

    A removed pool may live on under a new name. It is compared with the nearest new pool of the same hardware.
    """
    was = old_pools[pool][0]
    renamed = [nodes[0] for name, nodes in new_pools.items() if name not in old_pools]
    successors = new_pools.get(pool) or [node for node in renamed if node.hardware == was.hardware]
    changes = []
    for now in successors:
        changes.append({key: now.labels.get(key) for key in settings if now.labels.get(key) != was.labels.get(key)})
    return min(changes, key=len, default={})


def _with_labels(node: Node, changes: Mapping[str, str | None]) -> Node:
    if not changes:
        return node
    return node._replace(labels={key: value for key, value in {**node.labels, **changes}.items() if value is not None})


def _with_declaration(node: Node, pools: _Pools) -> Node:
    """Returns a live node with its pool's declaration, which says how the pool's next node registers."""
    if node.declared or node.pool not in pools:
        return node
    return node._replace(declaration=pools[node.pool][0].declaration)


def _platform(facts: Facts | None) -> Platform | None:
    return facts.platform if facts and facts.platform else None


def _nodes_by_pool(facts: Facts | None) -> _Pools:
    if not facts:
        return {}
    return {pool.name: nodes_from_pool(pool, _platform(facts), facts.version) for pool in facts.node_pools}


def _as_declared_before(node: Node, old_pool: Sequence[Node]) -> Node:
    """Returns the old pool's kind of node that this one replaces. If its hardware is new, that is the node itself."""
    alike = [old for old in old_pool if old.name == node.name and not _has_other_hardware(old, node)]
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
