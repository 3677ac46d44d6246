"""The pools that a cluster's nodes form, with the labels that tell them apart."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Any, NamedTuple

from cdk8s_gpu.analysis.inventory import Catalogue
from cdk8s_gpu.analysis.nodes import Node, belongs_to
from cdk8s_gpu.analysis.nodes.node import CONTROL_PLANE_LABELS, takes_agents
from cdk8s_gpu.analysis.nodes.variants import KARPENTER_POOL
from cdk8s_gpu.analysis.placement import fresh_node
from cdk8s_gpu.model import ConfigError, counted, listed
from cdk8s_gpu.model.hardware import ARCH, EFA_RESOURCE, INSTANCE_TYPE, OS
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.scalars import LABEL_KEY, LABEL_VALUE
from cdk8s_gpu.model.secrets import may_be_secret
from cdk8s_gpu.model.taints import parse_taint
from cdk8s_gpu.model.vendors import MIG_DISABLED, MIG_LAYOUT, NVIDIA
from cdk8s_gpu.model.wording import printable
from cdk8s_gpu.platforms._instance_types import AWS_FAMILIES, gpu_count_of_type
from cdk8s_gpu.platforms._machines import PROVIDERS, KarpenterProvider
from cdk8s_gpu.platforms._traits import POOL_LABELS
from cdk8s_gpu.render.builders import compact

Assume = Callable[[str], None]

_GKE_SHARING = ("cloud.google.com/gke-gpu-partition-size", "cloud.google.com/gke-gpu-sharing-strategy")
_PLUGIN_CONFIG = "nvidia.com/device-plugin.config"
_NAMES_A_POOL = re.compile(r"(?i)(.*/)?(node|machine|instance|worker|gpu)?[-_.]?(pool|group|machineset)([-_.]?name)?")
_SAYS_NOTHING_OF_A_POOL = re.compile(
    r"(?i)(?!node-role\.)(.*\.)?(kubernetes|k8s)\.io/.*|nvidia\.com/.*|topology\..*"
    r"|(.*[/._-])?(rack|row|room|slot|zone|region|host|hostname|serial|uuid|uid|id|ip|mac|hash|version)([._-].*)?"
)
"""The keys of the labels that Kubernetes or an agent sets, or that differ from one machine to the next."""


class _Group(NamedTuple):
    """Like nodes, and what they had in common when they joined."""

    nodes: list[Node]
    fresh: list[Node]
    """The same nodes, without what agents have written on them."""
    labels: dict[str, str]


def pools_of(
    nodes: Sequence[Node], platform: Platform, catalogue: Catalogue, assume: Assume, has_operator: bool
) -> list[NodePool]:
    """Returns a pool for each group of like nodes that is in none of the declared pools."""
    declared = {node.pool: node.declaration for node in nodes if node.declaration}
    tests = list(map(belongs_to, declared.values()))
    others = [node for node in nodes if not node.declared and not any(holds(node) for holds in tests)]
    # A pool of Windows nodes is declared too, so that agents keep off it.
    workers = [node for node in others if takes_agents(node._replace(labels={**node.labels, OS: "linux"}))]
    if not (workers or declared):  # The control plane's nodes do the work.
        workers = [node for node in others if takes_agents(_without_role(node))]
    if left_out := len(others) - len(workers):
        assume(
            f"No pool is declared for {counted(left_out, 'node')} of the control plane, or virtual, "
            "so that agents do not tolerate their taints."
        )
    alike: dict[Hashable, _Group] = {}
    for node in sorted(workers, key=lambda node: node.name):
        fresh = fresh_node(node, catalogue)
        node = node._replace(pool=node.pool or fresh.labels.get(_pool_label(fresh), ""))
        labels = _deciding_labels(fresh, platform, catalogue, has_operator)
        # One instance type has one size, so a node that offers fewer GPUs than the others has lost some.
        size = None if INSTANCE_TYPE in labels or _family(node) or node.pool else _size(node)
        likeness = (node.pool, frozenset(labels.items()), frozenset(fresh.taints), node.hardware.vendors, size)
        likeness_in_all = (*likeness, id(node.platform), _has_efa(node), bool(_family(node)))
        group = alike.setdefault(likeness_in_all, _Group([], [], labels))
        group.nodes.append(node)
        group.fresh.append(fresh)
    groups = sorted(alike.values(), key=lambda group: _name(group.nodes))
    names = _unique_names([group.nodes for group in groups], declared)
    pools = []
    for name, group in zip(names, groups, strict=True):
        pool = _pool(name, group, groups, platform, assume)
        systems = {node.os_image for node in group.nodes}
        if has_operator and not platform.own_feature_discovery and pool.accelerator and len(systems) == 1:
            pool = pool.replace(**compact({"os_image": systems.pop()}))  # The operator's driver image depends on it.
        pools.append(pool)
    return pools


def _without_role(node: Node) -> Node:
    return node._replace(labels={key: value for key, value in node.labels.items() if key not in CONTROL_PLANE_LABELS})


def _has_efa(node: Node) -> bool:
    return EFA_RESOURCE in node.signs


def _karpenter(node: Node) -> KarpenterProvider | None:
    """Returns the Karpenter provider that has labelled the node with its number of GPUs, if one has."""
    providers = PROVIDERS if KARPENTER_POOL in node.labels else ()
    return next((provider for provider in providers if provider.gpu_key("count") in node.labels), None)


def _family(node: Node) -> str:
    """Returns the AWS instance family of a GPU node that Karpenter launched, and "" for any other node."""
    family = node.labels.get(INSTANCE_TYPE, "").partition(".")[0]
    return family if family in AWS_FAMILIES and _karpenter(node) else ""


def _pool_label(node: Node) -> str:
    """Returns the key of the label that names the node's pool: its platform's, or else one such as `a.example/pool`."""
    own = (key for key in sorted(node.labels) if _NAMES_A_POOL.fullmatch(key) and _can_keep(key, node.labels[key]))
    return next((key for key in POOL_LABELS if key in node.labels), "") or next(own, "")


def _can_keep(key: str, value: str) -> bool:
    return bool(LABEL_KEY.fullmatch(key) and LABEL_VALUE.fullmatch(value)) and not may_be_secret(value, key)


def _deciding_labels(node: Node, platform: Platform, catalogue: Catalogue, has_operator: bool) -> dict[str, str]:
    keys = [_pool_label(node), _PLUGIN_CONFIG]
    if has_operator and node.labels.get(MIG_LAYOUT) != MIG_DISABLED:  # The operator puts that on every node.
        keys.append(MIG_LAYOUT)
    if provider := _karpenter(node):
        keys += [KARPENTER_POOL, provider.gpu_key("manufacturer"), provider.gpu_key("count")]
    if node.hardware.vendors:
        keys += [INSTANCE_TYPE, *(match.key for match in platform.gpu_nodes)]
        switches = (platform.own_device_plugin_off_label, platform.own_metrics_exporter)
        keys += [label.partition("=")[0] for label in switches if isinstance(label, str)]
    if provider and _family(node):
        keys = [key for key in keys if key not in (INSTANCE_TYPE, provider.gpu_key("count"))]
    keys += [key for device in catalogue.devices.values() for key in device.labels]
    keys += [key for key, usual in ((OS, "linux"), (ARCH, "amd64")) if node.labels.get(key) != usual]
    return {key: node.labels[key] for key in keys if key in node.labels and LABEL_VALUE.fullmatch(node.labels[key])}


def _rivals(labels: dict[str, str], group: _Group, groups: Sequence[_Group]) -> list[Node]:
    """Returns the nodes of the other groups that have all these labels too."""
    others = (node for other in groups if other is not group for node in other.fresh)
    return [node for node in others if labels.items() <= node.labels.items()]


def _telling_label(group: _Group, groups: Sequence[_Group]) -> dict[str, str]:
    """Returns one more label that all the group's nodes have and no rival has, if it needs one and there is one."""
    rivals = _rivals(group.labels, group, groups)
    first = group.fresh[0]
    found = []
    for key, value in first.labels.items() if rivals else ():
        if _SAYS_NOTHING_OF_A_POOL.fullmatch(key) or value == first.name or not _can_keep(key, value):
            continue
        is_shared = all(node.labels.get(key) == value for node in group.fresh)
        if is_shared and all(node.labels.get(key) != value for node in rivals):
            found.append(key)
    # A key that the rivals have too, with other values, is the likeliest to be meant for this.
    best = min(found, key=lambda key: (sum(key not in node.labels for node in rivals), key), default="")
    return {best: first.labels[best]} if best else {}


def _size(node: Node) -> int:
    return node.hardware.gpu_count or node.hardware.advertised


def _physical_gpus(node: Node, platform: Platform) -> int | None:
    """Returns the node's number of GPUs where that is sure, since the health agent faults a node with another number.

    A plugin may advertise shares as if they were GPUs. Only GKE's is sure to leave a label then.
    """
    hardware = node.hardware
    if hardware.gpu_count or not hardware.has(NVIDIA.name):
        return hardware.gpu_count
    is_gkes = platform.own_device_plugin_ids == "device-name" and platform.own_resources(node.labels)
    if is_gkes and node.labels.keys().isdisjoint(_GKE_SHARING):
        return hardware.advertised or None
    return None


def _gpu_count(name: str, group: _Group, rivals: Sequence[Node], platform: Platform, assume: Assume) -> int | None:
    """Returns the number of GPUs in every node that has the pool's labels, or None if that is in doubt."""
    vendors, instance_type = group.nodes[0].hardware.vendors, group.labels.get(INSTANCE_TYPE, "")
    nodes = [*group.nodes, *(node for node in rivals if node.hardware.vendors == vendors)]
    counts = {_physical_gpus(node, platform) or 0 for node in nodes}
    if instance_type and any(counts):
        count = gpu_count_of_type(instance_type) or max(counts)
        fewest = min(filter(None, [*counts, *(node.hardware.advertised for node in nodes)]))
        if fewest < count:
            assume(f"The nodes of {name} have {count} GPUs, though some show {fewest}. Look at those.")
        return count
    if len(counts) == 1 and any(counts):
        return counts.pop()
    if vendors == (NVIDIA.name,):
        assume(f"The number of GPUs in {name} is not sure, so it is not checked. If you know it, give `gpu_count`.")
    return None


def _name(group: list[Node]) -> str:
    node = group[0]
    vendors = node.hardware.vendors
    by_hardware = node.labels.get(INSTANCE_TYPE, vendors[0]) if vendors else "nodes" if vendors is None else "cpu"
    return printable(node.pool).strip() or printable(by_hardware).strip() or "nodes"


def _unique_names(groups: list[list[Node]], taken: Collection[str]) -> list[str]:
    names: dict[str, None] = {}
    shared = Counter(map(_name, groups))
    for group in groups:
        stem = _name(group)
        if shared[stem] > 1 and group[0].pool and group[0].hardware.vendors:
            stem = printable(f"{stem} {_family(group[0]) or group[0].labels.get(INSTANCE_TYPE, '')}").strip()
        name, number = stem, 1
        while name in names or name in taken:
            number += 1
            name = f"{stem} {number}"
        names[name] = None
    return list(names)


def _pool(name: str, group: _Group, groups: Sequence[_Group], platform: Platform, assume: Assume) -> NodePool:
    node = group.fresh[0]
    try:
        taints = sorted(str(parse_taint(taint._asdict())) for taint in node.taints)
    except ConfigError as error:
        raise ConfigError(f"Node {node.name}: {error}") from None
    provider, families = _karpenter(node), sorted(set(filter(None, map(_family, group.nodes))))
    telling = _telling_label(group, groups)
    for key, value in telling.items():
        assume(f"The label {key}={value} tells the nodes of {name} from the others, and its next nodes have it too.")
    labels = group.labels | telling
    facts: dict[str, Any] = {
        "labels": labels,
        "taints": taints,
        "pci_ids": sorted({pci_id for member in group.nodes for pci_id in member.hardware.pci_ids}),
        "gpu_count": not families and _gpu_count(name, group, _rivals(labels, group, groups), platform, assume),
        # An operator that labels every node and runs every plugin makes all pools alike.
        "platform": not platform.own_feature_discovery and node.platform != platform and node.platform,
    }
    if provider and families:
        facts["requirements"] = [{"key": f"{provider.prefix}instance-family", "operator": "In", "values": families}]
        assume(f"{name} may launch any size of {listed(families)}. With Karpenter's files, init need not guess.")
    facts = compact(facts | {"efa": _has_efa(node)})
    if (vendors := node.hardware.vendors) is not None:
        facts["accelerator"] = vendors if len(vendors) > 1 else next(iter(vendors), False)
    return NodePool(name, **facts)
