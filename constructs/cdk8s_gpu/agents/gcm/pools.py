"""How a node's labels tell its pool, and so how many GPUs it must have."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from cdk8s_gpu.analysis.nodes import Node, nodes_from_pool, sure_labels
from cdk8s_gpu.model import Json
from cdk8s_gpu.model.hardware import NFD_PREFIX, UNKNOWN
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.vendors import NVIDIA
from cdk8s_gpu.platforms._machines import PROVIDERS
from cdk8s_gpu.platforms._traits import POOL_LABELS

AGENTS_LABELS = (NFD_PREFIX, "nvidia.com/")
"""How the labels start that agents write or are steered by, and that may so change in a node's life."""

_COUNT_LABELS = tuple(provider.gpu_key("count") for provider in PROVIDERS)
"""They state what the machine should have. `nvidia.com/gpu.count` states what the driver sees, and so hides a loss."""


class GpuCounts(NamedTuple):
    """What the declared pools say of the number of GPUs in each node."""

    entries: list[Json]
    """The table that scripts/expected_gpus.py reads."""
    uncounted: list[NodePool]
    """The NVIDIA pools whose nodes it has no number for."""


def telling_labels(pool: NodePool, others: Sequence[Node]) -> dict[str, str] | None:
    """Returns labels that all the pool's nodes have from birth and none of the other nodes has, or None.

    They are the label that names the pool, or else all of its labels, so that few nodes of undeclared pools match.
    Those that may change are left out if the rest will do.
    """
    labels = dict(sorted(sure_labels(pool).items()))
    lasting = {key: value for key, value in labels.items() if not key.startswith(AGENTS_LABELS)}
    naming = [key for key in POOL_LABELS if key in labels] or [key for key in lasting if labels[key] == pool.name]
    for candidate in (*({key: labels[key]} for key in naming), lasting or labels, labels):
        if not any(_may_have(node, candidate) for node in others):
            return candidate
    return None


def gpu_counts(pools: Sequence[NodePool]) -> GpuCounts:
    """Returns each pool's number by its labels. A pool that could be taken for one of another size gets none."""
    nodes = {pool.name: _maybe_nvidia(nodes_from_pool(pool)) for pool in pools}
    entries: list[Json] = []
    uncounted = []
    for pool in sorted(pools, key=lambda pool: pool.name):
        own = [node for node in nodes[pool.name] if node.hardware.has(NVIDIA.name)]
        count = pool.gpu_count
        rivals = [node for other in pools if other.gpu_count != count for node in nodes[other.name]]
        labels = telling_labels(pool, rivals) if own and count else None
        if labels is None:
            if any(node.labels.keys().isdisjoint(_COUNT_LABELS) for node in own):
                uncounted.append(pool)
        elif (entry := {"labels": labels, "count": count}) not in entries:
            entries.append(entry)
    entries += [{"count_label": key} for key in _COUNT_LABELS]
    entries.sort(key=lambda entry: entry.get("labels") == {})  # A pool without labels matches any node, so it is last.
    return GpuCounts(entries, uncounted)


def _maybe_nvidia(nodes: Iterable[Node]) -> list[Node]:
    return [node for node in nodes if not node.hardware.lacks(NVIDIA.name)]


def _may_have(node: Node, labels: Mapping[str, str]) -> bool:
    return all(node.labels.get(key) in (value, UNKNOWN) for key, value in labels.items())
