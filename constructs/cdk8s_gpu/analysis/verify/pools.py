"""The declared pool of each live node, and how many GPUs the node should have."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from cdk8s_gpu.analysis.nodes import Node, belongs_to, drift, keys_of, nodes_from_pool
from cdk8s_gpu.analysis.nodes.node import without_hints
from cdk8s_gpu.model.hardware import INSTANCE_TYPE
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.platforms._instance_types import devices_of_type


class Membership(NamedTuple):
    """A node's declared pool, if it has one, and how the node differs from that declaration."""

    pool: NodePool | None = None
    drift: Sequence[str] = ()


class DeclaredPools:
    def __init__(self, pools: Sequence[NodePool], settings: Sequence[str]) -> None:
        """`settings` are the labels that configure an agent. A node with another value may still be of the pool."""
        self.pools = pools
        self._hardware = {pool.name: {node.hardware for node in nodes_from_pool(pool)} for pool in pools}
        self._tests = [(pool, belongs_to(pool)) for pool in pools]
        self._loose_tests = [(pool, belongs_to(_without_labels(pool, settings))) for pool in pools]
        self._keys = sorted({key for pool in pools for key in keys_of(pool)})
        self._known: dict[Hashable, Membership] = {}

    def membership(self, node: Node) -> Membership:
        likeness = (*map(node.labels.get, self._keys), node.pool, node.taints, node.hardware)
        if likeness not in self._known:
            self._known[likeness] = self._find(without_hints(node))
        return self._known[likeness]

    def as_declared(self, node: Node, pool: NodePool | None) -> Node:
        """Returns the node with the hardware that it should have. A lost GPU is missing from its labels too."""
        declared = self._hardware[pool.name] if pool else set()
        vendors, counts = {hardware.vendors for hardware in declared}, {hardware.gpu_count for hardware in declared}
        hardware = node.hardware
        if hardware.vendors is None and len(vendors) == 1:
            hardware = hardware._replace(vendors=next(iter(vendors)), none_found=False)
        of_pool = next(iter(counts)) if len(counts) == 1 else None
        of_type = devices_of_type(node.labels.get(INSTANCE_TYPE, ""))
        count = (of_pool or of_type or hardware.gpu_count) if hardware.vendors else None
        return node._replace(
            hardware=hardware._replace(gpu_count=count),
            pool=pool.name if pool else "" if self.pools else node.pool,
            platform=(pool and pool.platform) or node.platform,
        )

    def has_plain_pool(self) -> bool:
        """Returns whether a pool without accelerators is declared. Many people declare only the others."""
        return any(not hardware.vendors for declared in self._hardware.values() for hardware in declared)

    def _find(self, node: Node) -> Membership:
        found = [Membership(pool, drift(node, pool)) for pool, holds in self._tests if holds(node)]
        found = found or [Membership(pool, drift(node, pool)) for pool, holds in self._loose_tests if holds(node)]
        if not found:
            # A pool with no labels is told by its hardware. A node that names another pool must fit it in all else.
            unlabelled = (pool for pool in self.pools if not keys_of(pool) and self._has_hardware_of(node, pool))
            found = [Membership(pool, drift(node, pool)) for pool in unlabelled]
            found = [fit for fit in found if not (node.pool and fit.drift)]
        return min(found, key=lambda fit: self._distance(node, fit), default=Membership())

    def _has_hardware_of(self, node: Node, pool: NodePool) -> bool:
        declared = {hardware.vendors for hardware in self._hardware[pool.name]}
        return node.hardware.vendors is None or None in declared or node.hardware.vendors in declared

    def _distance(self, node: Node, fit: Membership) -> tuple[int, int, bool]:
        """Returns how badly a pool fits. With equal drift, the pool that says most wins, and then its hardware."""
        assert fit.pool
        seen = node.hardware.vendors or ()
        unlike = all(seen != (hardware.vendors or ()) for hardware in self._hardware[fit.pool.name])
        return len(fit.drift), -len(keys_of(fit.pool)), unlike


def _without_labels(pool: NodePool, keys: Sequence[str]) -> NodePool:
    kept = {key: value for key, value in pool.labels.items() if key not in keys}
    return pool if len(kept) == len(pool.labels) else pool.replace(labels=kept)
