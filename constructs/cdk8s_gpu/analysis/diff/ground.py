"""The nodes on which a cluster's two sides are compared: those that were given, and the pools that have none."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from cdk8s_gpu.analysis.facts.recorded import Facts
from cdk8s_gpu.analysis.nodes import Node, belongs_to, detect_platform, nodes_from_pool, pools_without_nodes
from cdk8s_gpu.model.platform import Platform


class Ground(NamedTuple):
    """`before` and `after` have the same names. They differ where a pool's declaration changes."""

    before: Sequence[Node]
    after: Sequence[Node]
    old_platform: Platform | None
    new_platform: Platform | None
    binding: bool = True
    """Whether both sides surely mean these nodes, so that a loss fails."""
    added_pools: Sequence[str] = ()
    removed_pools: Sequence[str] = ()
    successors: Sequence[str] = ()
    """The added pools that have a removed one's kind of hardware, and so may be that pool under a new name."""


def ground_of(old: Facts | None, new: Facts | None, nodes: Sequence[Node]) -> Ground:
    same = bool(old and new and old.name == new.name)
    if nodes:
        platform = detect_platform(nodes) or (new.platform or None if new and same else None)
        pools = {pool.name: pool for facts in (old, new) if facts for pool in facts.node_pools}
        tests = {name: belongs_to(pool) for name, pool in pools.items()}
        named = [_in_declared_pool(node, tests) for node in nodes] if pools else nodes
        empty = pools_without_nodes(new.node_pools, nodes) if new and same else []
        before, after = (_declared(old), _declared(new)) if empty else ({}, {})
        now = [node for pool in empty if pool.name in before for node in after[pool.name]]
        was = [_earlier(node, before[node.pool]) for node in now]
        return Ground([*named, *was], [*named, *now], platform, platform)
    before, after = _declared(old), _declared(new)
    platforms = [facts.platform or None if facts else None for facts in (old or new, new or old)]
    if not (before and after):
        either = [node for pool in (before or after).values() for node in pool]
        return Ground(either, either, platforms[0], platforms[1], binding=same or not (old and new))
    now = [node for pool in after.values() for node in pool]
    was = [_earlier(node, before.get(node.pool, ())) for node in now]
    added, removed = [name for name in after if name not in before], [name for name in before if name not in after]
    gone = {node.hardware.vendors for name in removed for node in before[name]}
    successors = [name for name in added if any(node.hardware.vendors in gone for node in after[name])]
    return Ground(was, now, platforms[0], platforms[1], same, added, removed, successors)


def _declared(facts: Facts | None) -> dict[str, list[Node]]:
    if not facts:
        return {}
    return {pool.name: nodes_from_pool(pool, facts.platform or None, facts.version) for pool in facts.node_pools}


def _earlier(node: Node, pool: Sequence[Node]) -> Node:
    """The kind of node that the pool had in this one's place. For new hardware there is none but itself."""
    alike = [old for old in pool if old.name == node.name]
    alike = alike or [old for old in pool if old.hardware.vendors == node.hardware.vendors]
    return alike[0]._replace(name=node.name, variant=node.variant, pool_variants=node.pool_variants) if alike else node


def _in_declared_pool(node: Node, tests: Mapping[str, Callable[[Node], bool]]) -> Node:
    """A pool keeps its declared name, so that an acceptance holds with or without the nodes."""
    if node.declared or node.pool in tests:
        return node
    names = [name for name, holds in tests.items() if holds(node)]
    return node._replace(pool=names[0]) if len(names) == 1 else node
