"""The nodes that stand for a declared pool, and what all of them have in common."""

from collections.abc import Mapping

from cdk8s_gpu.analysis.nodes.hardware import (
    Hardware,
    has_virtual_functions,
    infer_hardware,
    unsupported_accelerator,
    vendors_of,
)
from cdk8s_gpu.analysis.nodes.node import Node
from cdk8s_gpu.analysis.nodes.variants import INITIALIZED, PossibleNodes, Variant
from cdk8s_gpu.model.hardware import ARCH, OS, UNKNOWN
from cdk8s_gpu.model.node_pool import NodePool, stated_vendors
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.props import given
from cdk8s_gpu.model.taints import parse_taint
from cdk8s_gpu.model.versions import Version
from cdk8s_gpu.platforms._traits import READINESS_TAINTS, image_labels


def nodes_from_pool(
    pool: NodePool, cluster_platform: Platform | None = None, kubernetes: Version | None = None
) -> list[Node]:
    """Returns a new node of each kind that the pool asks for. A pool without `requirements` has one kind."""
    plain = node_from_pool(pool, cluster_platform)
    nodes = [plain]
    if given(pool.requirements):
        variants = PossibleNodes(pool).variants()
        names = tuple(variant.name for variant in variants)
        nodes = [_of_kind(plain, pool, variant, names, cluster_platform) for variant in variants]
    for index, node in enumerate(nodes):
        if from_image := image_labels(pool, node.hardware.vendors or (), kubernetes):
            nodes[index] = node._replace(labels={**from_image, **node.labels})
    return nodes


def node_from_pool(pool: NodePool, cluster_platform: Platform | None = None) -> Node:
    """Returns a new node of the pool, leaving its `requirements` aside. It has passed any readiness rule."""
    platform = pool.platform or cluster_platform
    labels = pool.labels
    taints = tuple(taint for taint in map(parse_taint, pool.taints) if not taint.key.startswith(READINESS_TAINTS))
    hardware = infer_hardware(labels, taints, platform=platform)._replace(none_found=False)
    if given(pool.accelerator):
        vendors = stated_vendors(pool)
        hardware = hardware if hardware.vendors == vendors else Hardware(vendors)
    elif vendors_of(pool.pci_ids):
        hardware = Hardware(vendors_of(pool.pci_ids))
    hardware = hardware._replace(
        pci_ids=tuple(pool.pci_ids) or hardware.pci_ids, gpu_count=pool.gpu_count or hardware.gpu_count
    )
    return Node(
        pool.name,
        _with_given_labels(labels, hardware, platform),
        taints,
        hardware,
        pool=pool.name,
        declared=True,
        platform=pool.platform or None,
        os_image=pool.os_image or "",
        declaration=pool,
    )


def sure_labels(pool: NodePool) -> dict[str, str]:
    """Returns the labels that every node of the pool has from its start, so that a selector on them reaches all."""
    if not given(pool.requirements):
        return dict(pool.labels)
    first, *others = (variant.labels for variant in PossibleNodes(pool).variants())
    shared = {key: value for key, value in first.items() if all(labels.get(key) == value for labels in others)}
    return {key: value for key, value in {**shared, **pool.labels}.items() if value != UNKNOWN and key != INITIALIZED}


def _of_kind(
    plain: Node, pool: NodePool, variant: Variant, names: tuple[tuple[str, ...], ...], platform: Platform | None
) -> Node:
    hardware = plain.hardware
    if variant.vendors not in (None, hardware.vendors):
        gpu_count = pool.gpu_count if variant.vendors and pool.gpu_count else None
        hardware = Hardware(variant.vendors, gpu_count=gpu_count)
    if not hardware.vendors and (title := unsupported_accelerator(variant.labels)):
        hardware = Hardware((), unsupported=title)
    return plain._replace(
        name=f"{plain.name} ({', '.join(filter(None, variant.name))})" if len(names) > 1 else plain.name,
        labels=_with_given_labels(variant.labels, hardware, plain.platform or platform),
        hardware=hardware._replace(
            gpu_count=variant.gpu_count or hardware.gpu_count, virtual=has_virtual_functions(variant.labels)
        ),
        variant=variant.name,
        pool_variants=names,
    )


def _with_given_labels(own: Mapping[str, str], hardware: Hardware, platform: Platform | None) -> dict[str, str]:
    """Adds the labels that the kubelet and the platform give to every such node."""
    labels = {OS: "linux", ARCH: "amd64", **own}
    labels = {f"beta.{OS}": labels[OS], f"beta.{ARCH}": labels[ARCH], **labels}
    for match in platform.gpu_nodes if platform else ():
        if match.guaranteed and hardware.has(match.vendor):
            labels.setdefault(match.key, match.values[0] if match.values else UNKNOWN)
    return labels
