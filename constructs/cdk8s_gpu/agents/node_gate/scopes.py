"""Which pools a NodeGate acts on, with the label selector and the health agent's conditions for each."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cdk8s_gpu.agents.gcm.pools import AGENTS_LABELS, telling_labels
from cdk8s_gpu.agents.gcm.report import HealthReport
from cdk8s_gpu.agents.node_gate.props import NodeGateProps
from cdk8s_gpu.analysis.inventory.labels import Labels
from cdk8s_gpu.analysis.nodes import Node, nodes_from_pool
from cdk8s_gpu.model import Json
from cdk8s_gpu.model.hardware import ARCH, OS
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.vendors import NVIDIA, VENDORS, VendorName
from cdk8s_gpu.platforms._machines import PROVIDERS
from cdk8s_gpu.render import Target, label_in
from cdk8s_gpu.render.builders import compact
from cdk8s_gpu.render.pool_choice import pool_terms

_EVERY_NVIDIA_NODE = NodePool("nvidia", accelerator=NVIDIA.name)
"""It stands in where no pools are declared, or where no labels tell the NVIDIA pools apart."""


class Scope(NamedTuple):
    """The nodes of one pool that get rules. A rule has one selector, with no alternatives, so each pool has its own."""

    pool: str
    labels: Mapping[str, str]
    """The pool's own labels in the selector."""
    selector: Json
    faults: Sequence[str]
    """The conditions of hardware faults that a health agent reports on all of these nodes."""
    has_health_agent: bool
    covers: frozenset[str]
    """The declared pools that these nodes are in."""


def scopes_of(target: Target, props: NodeGateProps) -> Iterator[Scope]:
    """Yields a scope for each pool that the gate acts on, and refuses what it could not act on safely."""
    declared = target.cluster.node_pools
    pool_terms(declared, props.pools or (), props.except_pools)  # It refuses a pool that the cluster lacks.
    wanted, unwanted = _names(props.pools or ()), _names(props.except_pools)
    pools = sorted(declared, key=lambda pool: pool.name) or [_EVERY_NVIDIA_NODE]
    nodes = {pool.name: nodes_from_pool(pool, target.platform, target.cluster.version) for pool in pools}
    reports = [report for report in target.published(HealthReport) if report.faults]
    if not (wanted or unwanted) and _must_share_rules(target, pools, nodes, reports):
        every = [node for own in nodes.values() for node in own]
        served = [node for node in every if any(_serves(report, node) for report in reports)]
        yield from _scope(target, _EVERY_NVIDIA_NODE, every, served, [], reports)
        return
    for pool in pools:
        own = nodes[pool.name]
        accelerated = [node for node in own if node.hardware.vendors]
        if pool.name in unwanted or not (pool.name in wanted if wanted else accelerated):
            continue
        served = [node for node in own if any(_serves(report, node) for report in reports)]
        platform = pool.platform or target.platform
        if platform.repairs_nodes and (served or wanted or not reports):
            way_out = f"Add {pool.name!r} to except_pools" if pool.platform else "Leave this construct out"
            target.refuse(f"{platform.name} repairs faulty nodes itself, and a rule would fight it. {way_out}.")
        elif served or (props.conditions and (wanted or not reports)):
            others = [node for other in pools if other is not pool for node in nodes[other.name]]
            yield from _scope(target, pool, own, served or accelerated or own, others, reports if served else ())
        elif wanted:
            target.refuse(
                f"pools: no health agent checks the hardware of {pool.name!r}. Give that pool a GpuHealthDaemonSet "
                "with a GcmAgent, name another agent's conditions in `conditions`, or leave the pool out."
            )


def _must_share_rules(
    target: Target, pools: Sequence[NodePool], nodes: Mapping[str, Sequence[Node]], reports: Sequence[HealthReport]
) -> bool:
    """Tells whether labels fail to tell the NVIDIA pools apart, while rules for all of them together would be safe."""
    nvidia = [node for own in nodes.values() for node in own if _suits_image(node)]
    for node in nvidia:
        if (node.platform or target.platform).repairs_nodes or not any(_serves(report, node) for report in reports):
            return False
    gated = [pool for pool in pools if any(map(_suits_image, nodes[pool.name]))]
    return any(telling_labels(pool, [node for node in nvidia if node.pool != pool.name]) is None for pool in gated)


def _scope(
    target: Target,
    pool: NodePool,
    nodes: Sequence[Node],
    chosen: Sequence[Node],
    others: Sequence[Node],
    reports: Sequence[HealthReport],
) -> Iterator[Scope]:
    """Yields the scope for the `chosen` kinds of a pool's nodes, or refuses if no labels tell them from the others."""
    vendors = {node.hardware.vendors for node in chosen}
    vendor = next(iter(vendors.pop() or ()), None) if len(vendors) == 1 else None
    labels, marks = telling_labels(pool, others), _karpenter_mark(chosen)
    if vendor and (not labels or any(node.hardware.lacks(vendor) for node in nodes)):
        marks = marks or _vendor_mark(pool.platform or target.platform, vendor, chosen)
    if labels is None and marks and vendor:
        labels = telling_labels(pool, [node for node in others if node.hardware.has(vendor)])
    if labels is None or not (labels or marks):
        target.refuse(
            f"no label tells the pool {pool.name!r} from the cluster's other nodes, so no rule can select it. "
            "Give its nodes a label that no other pool has, and list it in that NodePool's labels."
        )
        return
    exact = {**labels, **({ARCH: "amd64"} if reports else {})}
    selector = compact({"matchLabels": dict(sorted(exact.items())), "matchExpressions": marks})
    on_each = [{name for report in reports if _serves(report, node) for name in report.faults} for node in chosen]
    yield Scope(
        pool.name,
        labels,
        selector,
        sorted(set.intersection(*on_each)),
        bool(reports),
        frozenset(node.pool for node in chosen),
    )


def _names(pools: Sequence[NodePool | str]) -> set[str]:
    return {pool if isinstance(pool, str) else pool.name for pool in pools}


def _serves(report: HealthReport, node: Node) -> bool:
    """Tells whether the agent is meant for the node. The checks then prove that it gets there."""
    labels = Labels(node.labels)
    labels.doubt_keys(prefixes=AGENTS_LABELS)
    return _suits_image(node) and bool(labels.meet_any(report.terms))


def _suits_image(node: Node) -> bool:
    return node.hardware.has(NVIDIA.name) and (node.labels[OS], node.labels[ARCH]) == ("linux", "amd64")


def _karpenter_mark(nodes: Sequence[Node]) -> list[Json]:
    """Returns the requirement for the maker of the nodes' GPUs, since Karpenter may also launch nodes without any."""
    for provider in PROVIDERS:
        key = provider.gpu_key("manufacturer")
        if all(key in node.labels for node in nodes):
            return [label_in(key, sorted(node.labels[key] for node in nodes))]
    return []


def _vendor_mark(platform: Platform, vendor: VendorName, nodes: Sequence[Node]) -> list[Json]:
    """Returns the requirement for a label that marks the vendor's nodes: one that they have from birth, or NFD's."""
    marks = [label_in(match.key, match.values) for match in platform.gpu_nodes if match.vendor == vendor]
    of_agents = [label_in(key, ["true"]) for key in VENDORS[vendor].labels]
    present = [mark for mark in (*marks, *of_agents) if all(mark["key"] in node.labels for node in nodes)]
    return (present or of_agents)[:1]
