"""What a new project says about its cluster, and what had to be assumed for that."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from cdk8s_gpu.agents import catalogue
from cdk8s_gpu.agents.nvidia_operator.description import LABELS as OPERATOR_LABELS
from cdk8s_gpu.analysis.nodes import Node, detect_platform, oldest_kubelet
from cdk8s_gpu.analysis.nodes.node import UNKNOWN
from cdk8s_gpu.analysis.nodes.pool_files.declaration import REGION
from cdk8s_gpu.analysis.placement.writers import seen_by_nfd
from cdk8s_gpu.model import ConfigError, Version, counted
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.vendors import VENDORS
from cdk8s_gpu.model.versions import version_text
from cdk8s_gpu.platforms import EKS, GENERIC, GPU_OPERATOR
from cdk8s_gpu.suggestions.pools import Assume, pools_of
from cdk8s_gpu.suggestions.source import Call
from cdk8s_gpu.suggestions.statements import Statement, calls_in
from cdk8s_gpu.suggestions.survey import Survey

_ZONE = "topology.kubernetes.io/zone"


class Proposal(NamedTuple):
    platform: Platform
    kubernetes: str
    pools: list[NodePool]
    statements: list[Statement]
    """What the cluster's class does to add its agents."""
    waive: dict[str, str]
    assumptions: list[str]


def propose_cluster(nodes: Sequence[Node], named: Platform | None, version: Version | None, region: str) -> Proposal:
    """Works out a cluster's facts and agents from its nodes. A platform, version or region that is given wins."""
    assumptions: list[str] = []
    assume = assumptions.append
    on_eks = any(match.key in node.labels for match in EKS.gpu_nodes for node in nodes)  # Karpenter's labels.
    detected = detect_platform(nodes) or (EKS if on_eks else None)
    named = None if named and detected and named.name == detected.name else named
    platform = _platform(nodes, named, detected, assume)
    reason = "as given" if version else "the version of the oldest kubelet"
    version = version or oldest_kubelet(nodes)
    kubernetes = version_text(version or ())
    assume(
        f"Kubernetes is {kubernetes}, {reason}."
        if kubernetes
        else "Kubernetes is recent. Give the cluster `kubernetes`, so that the agents can be checked against it."
    )
    pools = pools_of(nodes, platform, catalogue.known_agents(), assume)
    if not pools:
        assume("No pool is known. Give the cluster `node_pools`, so that agents tolerate their taints and are checked.")
    elif nodes[0].declared:
        assume(f"The cluster has {counted(len(pools), 'pool')}. Add any that are declared elsewhere.")
    else:
        assume(f"The nodes form {counted(len(pools), 'pool')}. Add those that are scaled to zero.")
    survey = Survey(platform, version, pools, region or _region(nodes), assume, nodes=nodes)
    _note_vendors(survey)
    statements = [statement for module in catalogue.parts("suggestion") for statement in module.suggest(survey)]
    if not statements:
        reasons = "".join(f"\n- {assumption}" for assumption in assumptions)
        raise ConfigError(
            "There is no agent to add to these nodes, so nothing was written. "
            f"Leave out --nodes to start anyway.{reasons}"
        )
    _note_what_runs(nodes, list(calls_in(statements)), assume)
    return Proposal(platform, kubernetes, pools, statements, survey.waive, assumptions)


def _region(nodes: Sequence[Node]) -> str:
    """Returns the nodes' commonest region. Where they have only zones, it is taken from the start of those names."""
    zones = (re.match(r"[a-z-]+-\d+", node.labels.get(_ZONE, "")) for node in nodes)
    regions = Counter(node.labels[REGION] for node in nodes if node.labels.get(REGION, UNKNOWN) != UNKNOWN)
    regions = regions or Counter(zone[0] for zone in zones if zone)
    return min(regions, key=lambda name: (-regions[name], name), default="")


def _platform(nodes: Sequence[Node], named: Platform | None, detected: Platform | None, assume: Assume) -> Platform:
    has_operator = any(key.startswith(OPERATOR_LABELS.prefixes) for node in nodes for key in node.labels)
    platform = named or detected or (GPU_OPERATOR if has_operator else GENERIC)
    if named:
        despite = f", though the nodes say {detected.name}" if detected else ""
        assume(f"The platform is {named.name}, as given{despite}.")
    elif detected or has_operator:
        assume(f"The platform is {platform.name}, as the nodes say.")
    else:
        assume("The platform is generic: the driver is on the host, and NVIDIA's container runtime is the default.")
    if not has_operator or platform.own_feature_discovery:
        return platform
    assume("NVIDIA's GPU Operator runs here, since the nodes have its labels.")
    facts: dict[str, Any] = {"own_feature_discovery": True, "own_device_plugin": True, "own_metrics_exporter": True}
    if not platform.driver.mounted:
        facts |= {"runtime_class": GPU_OPERATOR.runtime_class, "runtime_handler": False}
    gpu_nodes = [*platform.gpu_nodes, *GPU_OPERATOR.gpu_nodes]
    return platform.replace(**facts, own_device_plugin_off_label=False, gpu_nodes=gpu_nodes)


def _note_vendors(survey: Survey) -> None:
    survey.assume(
        f"The accelerators are {' and '.join(VENDORS[vendor].title for vendor in survey.vendors)}."
        if any(map(survey.pools_with, survey.vendors))
        else "The GPUs are NVIDIA's, though no node shows any. The agents wait for nodes that have them."
    )


def _note_what_runs(nodes: Sequence[Node], constructs: Sequence[Call], assume: Assume) -> None:
    """Says if the nodes already run an NFD or a device plugin that one of the new constructs would conflict with."""
    added = {call.function for call in constructs}
    advice = "Take it over with helm.adopt, or remove it or ours, before you apply."
    if "FeatureDiscovery" in added and any(map(seen_by_nfd, nodes)):
        assume(f"Node Feature Discovery already runs, and ours is to replace it. {advice}")
    if "DevicePlugin" in added and any(node.hardware.advertised and not node.platform for node in nodes):
        assume(f"A device plugin already runs, and ours is to replace it. {advice}")
