"""The pools that a cluster's nodes form, and selectors that tell them apart."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

from cdk8s_gpu.analysis.inventory import Catalogue
from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.analysis.nodes.machines import PROVIDERS, KarpenterProvider
from cdk8s_gpu.analysis.nodes.node import ARCH, CONTROL_PLANE_LABELS, takes_agents
from cdk8s_gpu.analysis.nodes.variants import KARPENTER_POOL
from cdk8s_gpu.analysis.placement import fresh_node
from cdk8s_gpu.model import ConfigError, counted, listed
from cdk8s_gpu.model.hardware import EFA_RESOURCE, INSTANCE_TYPE
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.scalars import LABEL_VALUE
from cdk8s_gpu.model.taints import parse_taint
from cdk8s_gpu.model.wording import printable
from cdk8s_gpu.platforms._instance_types import AWS_FAMILIES
from cdk8s_gpu.platforms._traits import POOL_LABELS
from cdk8s_gpu.render.builders import compact

Assume = Callable[[str], None]

_MOST_GPUS = 8
_SHARING_LABELS = (
    "cloud.google.com/gke-gpu-partition-size",
    "cloud.google.com/gke-gpu-sharing-strategy",
    "nvidia.com/device-plugin.config",
    "nvidia.com/gpu.product",  # GPU Feature Discovery gives the count itself, unless the GPUs are partitioned.
)


def pools_of(nodes: Sequence[Node], platform: Platform, catalogue: Catalogue, assume: Assume) -> list[NodePool]:
    """Returns the declared pools if there are any. Otherwise it groups like nodes, as they were when they joined."""
    if declared := {node.pool: node.declaration for node in nodes if node.declaration}:
        return list(declared.values())
    # Where there are no workers, the control plane's nodes do the work.
    workers = list(filter(takes_agents, nodes)) or [node for node in nodes if takes_agents(_without_role(node))]
    alike: dict[Hashable, list[Node]] = {}
    for node in sorted(workers, key=lambda node: node.name):
        fresh = fresh_node(node, catalogue)
        labels = _deciding_labels(fresh, platform, catalogue)
        # One instance type has one size, so a node that offers fewer GPUs than the others has lost some.
        size = None if INSTANCE_TYPE in labels or _family(node) else _gpu_count(node)
        likeness = (node.pool, frozenset(labels.items()), frozenset(fresh.taints), node.hardware.vendors, size)
        alike.setdefault((*likeness, id(node.platform), _has_efa(node), bool(_family(node))), []).append(node)
    if left_out := len(nodes) - len(workers):
        assume(
            f"No pool is declared for {counted(left_out, 'node')} of the control plane, or virtual, or not on Linux, "
            "so that agents do not tolerate their taints."
        )
    groups = sorted(alike.values(), key=_name)
    named = zip(_unique_names(groups), groups, strict=True)
    return [_pool(name, fresh_node(group[0], catalogue), group, platform, catalogue, assume) for name, group in named]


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


def _deciding_labels(node: Node, platform: Platform, catalogue: Catalogue) -> dict[str, str]:
    keys = [key for key in POOL_LABELS if key in node.labels][:1]
    if provider := _karpenter(node):
        keys += [KARPENTER_POOL, provider.gpu_key("manufacturer"), provider.gpu_key("count")]
    if node.hardware.vendors:
        keys += [INSTANCE_TYPE, *(match.key for match in platform.gpu_nodes)]
        switches = (platform.own_device_plugin_off_label, platform.own_metrics_exporter)
        keys += [label.partition("=")[0] for label in switches if isinstance(label, str)]
    if provider and _family(node):
        keys = [key for key in keys if key not in (INSTANCE_TYPE, provider.gpu_key("count"))]
    keys += [key for device in catalogue.devices.values() for key in device.labels]
    if node.labels.get(ARCH) != "amd64":
        keys.append(ARCH)
    return {key: node.labels[key] for key in keys if key in node.labels and LABEL_VALUE.fullmatch(node.labels[key])}


def _gpu_count(node: Node) -> int | None:
    if node.hardware.gpu_count or not node.hardware.has("nvidia"):
        return node.hardware.gpu_count
    if provider := _karpenter(node):
        label = node.labels[provider.gpu_key("count")]
        return (re.fullmatch("[0-9]{1,3}", label) and int(label)) or None
    if not node.hardware.advertised:  # As on a cluster that has no device plugin yet.
        family, _, size = node.labels.get(INSTANCE_TYPE, "").removeprefix("ml.").partition(".")
        return (AWS_FAMILIES[family].devices.get(size) or None) if family in AWS_FAMILIES else None
    doubtful = node.hardware.advertised > _MOST_GPUS or node.labels.keys() & _SHARING_LABELS
    return None if doubtful else node.hardware.advertised


def _name(group: list[Node]) -> str:
    node = group[0]
    vendors = node.hardware.vendors
    by_hardware = node.labels.get(INSTANCE_TYPE, vendors[0]) if vendors else "nodes" if vendors is None else "cpu"
    return printable(node.pool).strip() or printable(by_hardware).strip() or "nodes"


def _unique_names(groups: list[list[Node]]) -> list[str]:
    names: dict[str, None] = {}
    shared = Counter(map(_name, groups))
    for group in groups:
        stem = _name(group)
        if shared[stem] > 1 and group[0].pool and group[0].hardware.vendors:
            stem = printable(f"{stem} {_family(group[0]) or group[0].labels.get(INSTANCE_TYPE, '')}").strip()
        name, number = stem, 1
        while name in names:
            number += 1
            name = f"{stem} {number}"
        names[name] = None
    return list(names)


def _pool(
    name: str, node: Node, group: list[Node], platform: Platform, catalogue: Catalogue, assume: Assume
) -> NodePool:
    """Returns the pool for a group of like nodes. `node` is the first of them, as it was when it joined."""
    try:
        taints = sorted(str(parse_taint(taint._asdict())) for taint in node.taints)
    except ConfigError as error:
        raise ConfigError(f"Node {node.name}: {error}") from None
    provider, families = _karpenter(node), sorted(set(filter(None, map(_family, group))))
    counts = [] if families else sorted(set(filter(None, map(_gpu_count, group))))
    if len(counts) > 1:
        assume(f"The nodes of {name} have {counts[-1]} GPUs, though some show {counts[0]}. Look at those.")
    facts: dict[str, Any] = {
        "labels": _deciding_labels(node, platform, catalogue),
        "taints": taints,
        "pci_ids": sorted({pci_id for member in group for pci_id in member.hardware.pci_ids}),
        "gpu_count": node.labels.get(ARCH, "amd64") == "amd64" and counts and counts[-1],  # What GCM can check.
        # An operator that labels every node and runs every plugin makes all pools alike.
        "platform": not platform.own_feature_discovery and node.platform != platform and node.platform,
    }
    if provider and families:
        facts["requirements"] = [{"key": f"{provider.prefix}instance-family", "operator": "In", "values": families}]
        assume(f"{name} may launch any size of {listed(families)}. With Karpenter's files, init need not guess.")
    facts = compact(facts | {"efa": _has_efa(node)})
    if node.hardware.vendors is not None:
        facts["accelerator"] = next(iter(node.hardware.vendors), False)
    return NodePool(name, **facts)


Selector = dict[str, str]

BY_TYPE = (INSTANCE_TYPE,)
BY_POOL = POOL_LABELS


def selectors_for(
    wanted: Mapping[str, Hashable], pools: Sequence[NodePool], *choices: Sequence[str]
) -> list[tuple[Selector, Hashable]] | None:
    """Returns node selectors that reach each wanted pool once and no other pool, or None if there are none.

    `wanted` maps a pool's name to a value. Only pools with the same value share a selector, which is returned with
    that value. Each choice of label keys is tried in turn, and then all together.
    """
    for keys in (*choices, [key for choice in choices for key in choice]):
        own = ((pool.name, {key: pool.labels[key] for key in keys if key in pool.labels}) for pool in pools)
        chosen = {name: (selector, wanted[name]) for name, selector in own if name in wanted}
        distinct = list({(*selector.items(), value): (selector, value) for selector, value in chosen.values()}.values())
        reached = ((pool, pair) for pair in distinct for pool in pools if pair[0].items() <= pool.labels.items())
        if all(selector for selector, _ in distinct) and all(chosen.get(pool.name) == pair for pool, pair in reached):
            return distinct
    return None
