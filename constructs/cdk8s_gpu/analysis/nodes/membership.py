"""Whether a live node belongs to a declared pool, and how it has drifted from the declaration."""

from collections.abc import Callable, Hashable, Iterator, Sequence

from cdk8s_gpu.analysis.nodes.hardware import Hardware
from cdk8s_gpu.analysis.nodes.node import Node, is_passing
from cdk8s_gpu.analysis.nodes.pools import nodes_from_pool
from cdk8s_gpu.analysis.nodes.variants import requirements_of
from cdk8s_gpu.analysis.selectors import Requirement, selects
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.placeholders import has_placeholder
from cdk8s_gpu.model.taints import Taint, parse_taint
from cdk8s_gpu.model.wording import counted, listed
from cdk8s_gpu.platforms._traits import POOL_LABELS, READINESS_TAINTS, optional_taints


def belongs_to(pool: NodePool) -> Callable[[Node], bool]:
    """Returns a test of whether a node is one of the pool's. It takes longer to make than to apply, so keep it.

    A label that names the pool decides. Without one, the node must have all the pool's labels, or else its name.
    Pools that share such a label, or have none, can have a node in common. The one with least `drift` fits best.
    """
    name, labels = pool.name, pool.labels
    if key := next((key for key in POOL_LABELS if key in labels), ""):
        return lambda node: node.labels.get(key) == labels[key]
    if wanted := _wanted(pool):
        return lambda node: selects(wanted, node.labels)
    return lambda node: node.pool == name


def keys_of(pool: NodePool) -> set[str]:
    """Returns the keys of the labels that the pool says something about."""
    return {*pool.labels, *(wanted.key for wanted in requirements_of(pool))}


def pools_without_nodes(pools: Sequence[NodePool], nodes: Sequence[Node]) -> list[NodePool]:
    """Returns the pools of which a list of real nodes has no node, as when they are scaled to zero."""
    if not nodes or nodes[0].declared:
        return []
    names = {node.pool for node in nodes} | {node.name for node in nodes}
    unnamed = [pool for pool in pools if pool.name not in names]
    keys = set[str]().union(*map(keys_of, unnamed))
    kinds = {tuple(map(node.labels.get, keys)): node for node in nodes}  # Nodes that these pools cannot tell apart.
    return [pool for pool in unnamed if not any(map(belongs_to(pool), kinds.values()))]


def with_pool_facts(nodes: Sequence[Node], pools: Sequence[NodePool]) -> list[Node]:
    """Returns the nodes, each with what its declared pool says and the node does not show, such as its hardware.

    A new node shows little until its agents run. Where it fits several pools, it gets what all of them say.
    """
    if not pools or all(node.declared for node in nodes):
        return list(nodes)
    tests = [(pool, belongs_to(pool)) for pool in pools]
    keys = sorted(set[str]().union(*map(keys_of, pools)))
    kinds: dict[Hashable, list[Node]] = {}
    result = []
    for node in nodes:
        likeness = (node.pool, *map(node.labels.get, keys))
        if likeness not in kinds:
            kinds[likeness] = [kind for pool, holds in tests if holds(node) for kind in nodes_from_pool(pool)]
        result.append(node if node.declared or not kinds[likeness] else _like(node, kinds[likeness]))
    return result


def _like(node: Node, kinds: Sequence[Node]) -> Node:
    """Returns the node with the facts that it lacks, and on which all these declared nodes agree."""
    first, hardware = kinds[0], node.hardware
    declared = first.hardware
    if all(kind.platform == first.platform for kind in kinds):
        node = node._replace(platform=first.platform or node.platform)
    if declared.vendors is None or any(kind.hardware.vendors != declared.vendors for kind in kinds):
        return node
    if hardware.vendors is None:
        hardware = hardware._replace(vendors=declared.vendors, none_found=False)
    if hardware.vendors == declared.vendors:
        for field in ("gpu_count", "pci_ids"):
            value = getattr(declared, field)
            if not getattr(hardware, field) and all(getattr(kind.hardware, field) == value for kind in kinds):
                hardware = hardware._replace(**{field: value})
    return node._replace(hardware=hardware)


def drift(node: Node, pool: NodePool) -> list[str]:
    """Returns how the node differs from its pool, as in "lacks the taint a:NoSchedule". Extra labels pass."""
    return [*_label_drift(node, pool), *_taint_drift(node, pool), *_hardware_drift(node, pool)]


def _wanted(pool: NodePool) -> tuple[Requirement, ...]:
    labels = (Requirement(key, "In", (value,)) for key, value in pool.labels.items())
    return tuple(dict.fromkeys((*labels, *requirements_of(pool))))


def _label_drift(node: Node, pool: NodePool) -> Iterator[str]:
    for wanted in _wanted(pool):
        value = node.labels.get(wanted.key)
        if not wanted.met_by(value):
            yield f"lacks the label {wanted}" if value is None else f"has {wanted.key}={value}, not {wanted}"


def _taint_drift(node: Node, pool: NodePool) -> Iterator[str]:
    declared = [_filled_in(parse_taint(text), node) for text in pool.taints]
    at_start = [parse_taint(text) for text in pool.startup_taints]
    optional = optional_taints(node.labels)
    for taint in declared:
        if taint not in node.taints and str(taint) not in optional and not taint.key.startswith(READINESS_TAINTS):
            yield f"lacks the taint {taint}"
    for taint in node.taints:
        if taint in at_start and not taint.key.startswith(READINESS_TAINTS):
            yield f"still has the startup taint {taint}"
        elif taint not in declared and not is_passing(taint) and str(taint) not in optional:
            yield f"has the taint {taint}, which the pool does not declare"


def _filled_in(taint: Taint, node: Node) -> Taint:
    """Returns the taint with the node's value in place of one such as `${TEAM}`."""
    alike = (own for own in node.taints if (own.key, own.effect) == (taint.key, taint.effect))
    return next(alike, taint) if has_placeholder(taint.value) else taint


def _hardware_drift(node: Node, pool: NodePool) -> Iterator[str]:
    expected = [declared.hardware for declared in nodes_from_pool(pool)]
    vendors = dict.fromkeys(hardware.vendors for hardware in expected)
    counts = {hardware.gpu_count or 0 for hardware in expected}
    seen = node.hardware
    if seen.vendors is not None and None not in vendors and seen.vendors not in vendors:
        yield f"has {seen}, where the pool has {listed([str(Hardware(kind)) for kind in vendors], 'or')}"
    elif seen.gpu_count and 0 not in counts and seen.gpu_count not in counts:
        yield f"has {counted(seen.gpu_count, 'GPU')}, not {listed(list(map(str, sorted(counts))), 'or')}"
