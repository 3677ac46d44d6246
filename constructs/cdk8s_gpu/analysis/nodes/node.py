"""A node, as far as placement depends on it."""

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from cdk8s_gpu.analysis.nodes.hardware import Hardware
from cdk8s_gpu.model import Version
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.taints import Taint
from cdk8s_gpu.platforms._detect import common_preset

ARCH = "kubernetes.io/arch"
OS = "kubernetes.io/os"
HOSTNAME = "kubernetes.io/hostname"
CONTROL_PLANE_LABELS = tuple(f"node-role.kubernetes.io/{role}" for role in ("control-plane", "master", "controlplane"))
_VIRTUAL_TAINTS = ("eks.amazonaws.com/compute-type", "virtual-kubelet.io/provider")

POOL_LABELS = (
    "cloud.google.com/gke-nodepool",
    "sagemaker.amazonaws.com/instance-group-name",
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    "karpenter.sh/nodepool",
    "kubernetes.azure.com/agentpool",
    "agentpool",
)
"""Labels whose value is the name of a node's pool."""

UNKNOWN = "?"
"""The value of a label that is sure to be there, though what it says is not known. No real label has it."""


class Node(NamedTuple):
    name: str
    labels: Mapping[str, str]
    taints: tuple[Taint, ...] = ()
    hardware: Hardware = Hardware()
    pool: str = ""
    """The name of its pool, where that is known."""
    declared: bool = False
    """Whether this stands for the nodes of a `NodePool`, or for one kind of them. They have no names yet."""
    platform: Platform | None = None
    """Set if the node differs from its cluster."""
    cluster_platform: Platform | None = None
    """What the node's description says of its cluster."""
    signs: frozenset[str] = frozenset()
    """Of other devices: the extended resources that it offers, and for a fresh node the labels that marked them."""
    kubelet: Version | None = None
    nfd_labels: frozenset[str] = frozenset()
    """The keys that NFD's annotation says it wrote."""
    os_image: str = ""
    """Its operating system, such as `Amazon Linux 2023.9.20251110`, where that is known."""
    declaration: NodePool | None = None
    """The pool that a declared node stands for."""
    variant: tuple[str, ...] = ()
    """In a pool with requirements, what kind of node this is, such as `("g6.xlarge", "spot")`."""
    pool_variants: tuple[tuple[str, ...], ...] = ()
    """Every kind in its pool."""
    allocatable: Mapping[str, object] = MappingProxyType({})
    """The quantities that it offers to pods. It is empty if they are not known."""


def takes_agents(node: Node) -> bool:
    """False for Windows, for virtual nodes, and for a control-plane node that is kept free of other work."""
    if node.labels.get(OS, "linux") != "linux" or any(taint.key in _VIRTUAL_TAINTS for taint in node.taints):
        return False
    return bool(node.hardware.vendors) or not (node.taints and node.labels.keys() & CONTROL_PLANE_LABELS)


def detect_platform(nodes: Sequence[Node]) -> Platform | None:
    """The preset that the nodes' labels, kubelet versions and systems point to, if any."""
    return common_preset((node.cluster_platform for node in nodes), (key for node in nodes for key in node.labels))


def oldest_kubelet(nodes: Iterable[Node]) -> Version | None:
    return min((node.kubelet for node in nodes if node.kubelet), default=None)
