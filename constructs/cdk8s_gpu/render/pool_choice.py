"""`pools=` and `except_pools=`: the node selector terms that reach some of a cluster's pools and no others."""

import itertools
from collections.abc import Mapping, Sequence

from cdk8s_gpu.analysis.nodes import Node, nodes_from_pool, sure_labels
from cdk8s_gpu.model import ConfigError, Json, listed, suggest
from cdk8s_gpu.model.hardware import UNKNOWN
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.platforms._traits import POOL_LABELS

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"

Alternatives = Sequence[Sequence[Json]]
"""A node must meet all the expressions of one of these."""


def pool_terms(
    declared: Sequence[NodePool], wanted: Sequence[NodePool | str], unwanted: Sequence[NodePool | str]
) -> Alternatives:
    inside, outside = _named(declared, wanted, "pools"), _named(declared, unwanted, "except_pools")
    if both := sorted(inside & outside):
        raise ConfigError(f"{listed(both)} would be in both pools and except_pools. Name a pool in one of them.")
    reached = _expressions(_labels_of_each(declared, inside, "pools"), "In")
    # A node is outside a pool if it lacks any one of that pool's labels.
    avoided = _expressions(_labels_of_each(declared, outside, "except_pools"), "NotIn")
    return [[*term, *others] for term in reached or [[]] for others in itertools.product(*avoided)]


def chosen_pools(declared: Sequence[NodePool], props: object) -> list[NodePool]:
    """Returns the pools that a construct's `pools` and `except_pools` leave it, if it has those props."""
    inside = _named(declared, getattr(props, "pools", ()) or (), "pools")
    outside = _named(declared, getattr(props, "except_pools", ()) or (), "except_pools")
    return [pool for pool in declared if (not inside or pool.name in inside) and pool.name not in outside]


def platform_of_pools(declared: Sequence[NodePool], props: object) -> Platform | None:
    """Returns the platform that all the pools in a construct's `pools` have as their own, if there is one."""
    pools = chosen_pools(declared, props) if getattr(props, "pools", ()) else []
    if pools and all(pool.platform == pools[0].platform for pool in pools):
        return pools[0].platform or None
    return None


def narrowed(affinity: Json, alternatives: Alternatives) -> Json:
    """Returns the affinity with each of its required terms limited to the alternatives."""
    of_nodes = affinity.get("nodeAffinity", {})
    terms = [
        {**term, "matchExpressions": [*term.get("matchExpressions", ()), *expressions]}
        for term in of_nodes.get(_REQUIRED, {"nodeSelectorTerms": [{}]})["nodeSelectorTerms"]
        for expressions in alternatives
    ]
    return {**affinity, "nodeAffinity": {**of_nodes, _REQUIRED: {"nodeSelectorTerms": terms}}}


def _named(declared: Sequence[NodePool], choice: Sequence[NodePool | str], prop: str) -> set[str]:
    known = {pool.name: pool for pool in declared}
    for pool in choice:
        name = pool if isinstance(pool, str) else pool.name
        if name not in known:
            hint = f"{suggest(name, known)} Or add" if known else "Add"
            raise ConfigError(f"{prop}: the cluster has no pool {name!r}. {hint} it to the cluster's node_pools.")
        if not isinstance(pool, str) and pool != known[name]:
            raise ConfigError(
                f"{prop}: the cluster's pool {name!r} differs from this one. Give that pool, or its name."
            )
    return {pool if isinstance(pool, str) else pool.name for pool in choice}


def _labels_of_each(declared: Sequence[NodePool], chosen: set[str], prop: str) -> list[dict[str, str]]:
    if not chosen:
        return []
    others = [node for pool in declared if pool.name not in chosen for node in nodes_from_pool(pool)]
    return [_identifying_labels(declared, name, others, prop) for name in sorted(chosen)]


def pool_selector(
    declared: Sequence[NodePool], pool: NodePool | str, *, last_resort: tuple[str, ...]
) -> dict[str, str]:
    """Returns the labels that select one pool. It avoids those that start with any of `last_resort`."""
    (name,) = _named(declared, [pool], "pools")
    others = [node for other in declared if other.name != name for node in nodes_from_pool(other)]
    return _identifying_labels(declared, name, others, "pools", last_resort)


def _identifying_labels(
    declared: Sequence[NodePool], name: str, others: Sequence[Node], prop: str, last_resort: tuple[str, ...] = ()
) -> dict[str, str]:
    """Returns labels that all the pool's nodes have, and that none of the other nodes has.

    A label that names the pool comes first, since it still fits when other pools are added.
    """
    labels = sure_labels(next(pool for pool in declared if pool.name == name))
    keys = sorted(
        labels, key=lambda key: (key.startswith(last_resort), key not in POOL_LABELS, labels[key] != name, key)
    )
    for candidate in (*({key: labels[key]} for key in keys), dict(sorted(labels.items()))):
        alike = {node.pool for node in others if all(node.labels.get(k) in (v, UNKNOWN) for k, v in candidate.items())}
        if candidate and not alike:
            return candidate
    rivals = listed(sorted(alike)) if alike else "the cluster's other nodes"
    raise ConfigError(
        f"{prop}: no label tells the pool {name!r} from {rivals}. "
        "Give its nodes a label that no other pool has, and list it in that NodePool's labels."
    )


def _expressions(label_sets: Sequence[Mapping[str, str]], operator: str) -> list[list[Json]]:
    """Returns the expressions for each set of labels. Sets of a single label share one if they have the same key."""
    single: dict[str, set[str]] = {}
    several = []
    for labels in label_sets:
        if len(labels) == 1:
            ((key, value),) = labels.items()
            single.setdefault(key, set()).add(value)
        else:
            several.append({key: [value] for key, value in labels.items()})
    groups = [*({key: sorted(values)} for key, values in single.items()), *several]
    return [[{"key": key, "operator": operator, "values": values} for key, values in group.items()] for group in groups]
