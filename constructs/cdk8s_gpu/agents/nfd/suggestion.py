"""Decides whether `init` adds Node Feature Discovery, and with which props."""

from collections.abc import Iterator

from cdk8s_gpu.agents.nfd.description import LAST_BEFORE_KUBERNETES_1_24
from cdk8s_gpu.analysis.nodes import Node, nodes_from_pool
from cdk8s_gpu.model import hardware, tag_of
from cdk8s_gpu.model.hardware import OS
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.platform import NodeMatch
from cdk8s_gpu.model.taints import ADD_ONS_ONLY, parse_taint
from cdk8s_gpu.model.vendors import VENDORS, VendorName
from cdk8s_gpu.suggestions.source import Call
from cdk8s_gpu.suggestions.survey import Survey, construct


def suggest(survey: Survey) -> Iterator[Call]:
    if survey.platform.own_feature_discovery:
        survey.assume("Node Feature Discovery comes with the platform, so none is added.")
    elif survey.with_operator or not all(_is_labelled(survey, name) for name in survey.vendors if VENDORS[name].pci_id):
        version = tag_of(LAST_BEFORE_KUBERNETES_1_24) if survey.kubernetes and survey.kubernetes < (1, 24) else ""
        if version:
            survey.assume(f"Node Feature Discovery is {version}, its last release for Kubernetes before 1.24.")
        controller_props = _controller_props(survey)
        yield construct("FeatureDiscovery", "nfd", version=version, master=controller_props, gc=controller_props)
    elif any(VENDORS[vendor].pci_id for vendor in survey.vendors):
        survey.assume("GPU nodes join with a label that marks them, so no Node Feature Discovery is added.")


def _is_labelled(survey: Survey, vendor: VendorName) -> bool:
    """Tells whether the platform's own labels find every node of this vendor, now and later."""
    matches = [match for match in survey.platform.gpu_nodes if match.vendor == vendor]
    # A list of instance types lacks the next one. Any other label that a pool's nodes have, its next nodes have too.
    matches = [match for match in matches if match.guaranteed or match.key != hardware.INSTANCE_TYPE]
    if not survey.pools_with(vendor):
        return any(match.guaranteed for match in matches)
    # The pools' own labels decide, without those that the platform is merely expected to give.
    nodes = (node for pool in survey.pools for node in nodes_from_pool(pool) if node.hardware.has(vendor))
    return all(any(_meets(node, match) for match in matches) for node in nodes)


def _meets(node: Node, match: NodeMatch) -> bool:
    return match.key in node.labels and (not match.values or node.labels[match.key] in match.values)


def _controller_props(survey: Survey) -> Call | None:
    """Returns props that let NFD's Deployments run where every pool is tainted, or None if some pool is not."""
    pools = [pool for pool in survey.pools if pool.labels.get(OS, "linux") == "linux"]
    if not pools:
        return None

    def drawbacks(pool: NodePool) -> tuple[bool, bool, int]:
        taints = _blocking_taints(pool)
        return bool(taints), bool(pool.accelerator), len(taints)

    pool = min(pools, key=drawbacks)
    if not _blocking_taints(pool):
        return None
    survey.assume(f"Every pool is tainted, so NFD's master and gc tolerate the taints of {pool.name}.")
    return Call(
        "WorkloadProps", extra_tolerations=[{"key": key, "operator": "Exists"} for key in _blocking_taints(pool)]
    )


def _blocking_taints(pool: NodePool) -> list[str]:
    """Returns the keys of the taints that keep the constructs' Deployments off the pool."""
    taints = (taint for taint in map(parse_taint, pool.taints) if taint.effect != "PreferNoSchedule")
    return sorted({taint.key for taint in taints} - {ADD_ONS_ONLY})
