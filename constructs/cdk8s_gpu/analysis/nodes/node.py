"""A node, as far as placement depends on it."""

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from cdk8s_gpu.analysis.nodes.hardware import Hardware
from cdk8s_gpu.model import Version
from cdk8s_gpu.model.hardware import OS
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.taints import Taint
from cdk8s_gpu.platforms._detect import common_preset
from cdk8s_gpu.platforms._traits import HINT_TAINTS, PASSING_TAINTS, VIRTUAL_NODE_TAINTS

HOSTNAME = "kubernetes.io/hostname"
CONTROL_PLANE_LABELS = tuple(f"node-role.kubernetes.io/{role}" for role in ("control-plane", "master", "controlplane"))


_MOST_KINDS_SHOWN = 3


class Node(NamedTuple):
    """A real node, or a new node of a declared pool."""

    name: str
    labels: Mapping[str, str]
    taints: tuple[Taint, ...] = ()
    hardware: Hardware = Hardware()
    pool: str = ""
    """The name of its pool, where that is known."""
    declared: bool = False
    """Whether this stands for the nodes of a `NodePool`, or for one kind of them. They have no names yet."""
    platform: Platform | None = None
    """Its own platform, if that differs from its cluster's."""
    cluster_platform: Platform | None = None
    """What the node's description says of its cluster."""
    signs: frozenset[str] = frozenset()
    """What reveals its other devices: its extended resources, and for a fresh node the labels that marked them."""
    kubelet: Version | None = None
    nfd_labels: frozenset[str] = frozenset()
    """The keys that NFD's annotation says it wrote."""
    os_image: str = ""
    """Its operating system, such as `Amazon Linux 2023.9.20251110`, where that is known."""
    declaration: NodePool | None = None
    """The pool that a declared node stands for. In `diff`, a live node has its pool's too."""
    variant: tuple[str, ...] = ()
    """In a pool with requirements, what kind of node this is, such as `("g6.xlarge", "spot")`."""
    pool_variants: tuple[tuple[str, ...], ...] = ()
    """The `variant` of each kind of node that this node's pool may launch."""
    allocatable: Mapping[str, object] = MappingProxyType({})
    """The quantities that it offers to pods. It is empty if they are not known."""


def takes_agents(node: Node) -> bool:
    """Returns False for Windows, for virtual nodes, and for a control-plane node that is kept free of other work."""
    if node.labels.get(OS, "linux") != "linux" or any(taint.key in VIRTUAL_NODE_TAINTS for taint in node.taints):
        return False
    return bool(node.hardware.vendors) or not (node.taints and node.labels.keys() & CONTROL_PLANE_LABELS)


def detect_platform(nodes: Sequence[Node]) -> Platform | None:
    """Returns the preset that the nodes' labels, kubelet versions and systems point to, if any."""
    return common_preset((node.cluster_platform for node in nodes), (key for node in nodes for key in node.labels))


def oldest_kubelet(nodes: Iterable[Node]) -> Version | None:
    return min((node.kubelet for node in nodes if node.kubelet), default=None)


def is_passing(taint: Taint) -> bool:
    """Returns whether the taint marks a node that is starting, unwell or leaving, and says nothing of its pool."""
    return taint.key.startswith(PASSING_TAINTS) or taint.key.endswith("/agent-not-ready")


def without_hints(node: Node) -> Node:
    """Drops the taints that only steer new pods elsewhere. Unlike a passing taint, they excuse no fault of the node."""
    kept = (taint for taint in node.taints if taint.effect != "PreferNoSchedule" or taint.key not in HINT_TAINTS)
    return node._replace(taints=tuple(kept))


def node_names(nodes: Iterable[Node]) -> list[str]:
    """Returns sorted names. A pool is named once: `burst`, or `burst (spot)` if only some of its kinds are meant."""
    names = []
    pools: dict[str, list[Node]] = {}
    for node in nodes:
        if len(node.pool_variants) > 1:
            pools.setdefault(node.pool, []).append(node)
        else:
            names.append(node.name)
    for pool, members in pools.items():
        whole = len(members) == len(members[0].pool_variants)
        names.append(pool if whole else f"{pool} ({_kinds(members)})")
    return sorted(names)


def _kinds(nodes: Sequence[Node]) -> str:
    """Names some kinds of a pool's nodes. One part of their names, such as the type, is used if it is enough."""
    every, meant = nodes[0].pool_variants, {node.variant for node in nodes}
    chosen = [variant for variant in every if variant in meant]
    words = [" ".join(filter(None, variant)) for variant in chosen]
    for index in range(min(map(len, every))):
        values = {variant[index]: None for variant in chosen}
        if sum(variant[index] in values for variant in every) == len(chosen):
            words = list(values)
            break
    more = f" and {len(words) - _MOST_KINDS_SHOWN} more" if len(words) > _MOST_KINDS_SHOWN else ""
    return ", ".join(words[:_MOST_KINDS_SHOWN]) + more
