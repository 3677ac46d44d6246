"""What a new project says about its cluster, and what had to be assumed for that."""

import re
from collections import Counter
from collections.abc import Sequence, Set
from typing import Any, NamedTuple

from cdk8s_gpu.agents import catalogue
from cdk8s_gpu.agents.nvidia_operator.description import LABELS as OPERATOR_LABELS
from cdk8s_gpu.analysis.nodes import Node, detect_platform, oldest_kubelet
from cdk8s_gpu.analysis.placement.writers import seen_by_nfd
from cdk8s_gpu.cli.scaffold.inputs import ProjectNodes
from cdk8s_gpu.model import ConfigError, Version, counted, listed
from cdk8s_gpu.model.hardware import UNKNOWN
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.platform import NodeMatch, Platform
from cdk8s_gpu.model.vendors import DEFAULT_VENDOR, VENDORS
from cdk8s_gpu.model.versions import version_text
from cdk8s_gpu.platforms import EKS, GENERIC, GPU_OPERATOR
from cdk8s_gpu.pool_files.declaration import REGION
from cdk8s_gpu.suggestions.pools import Assume, pools_of
from cdk8s_gpu.suggestions.source import Call, names_in
from cdk8s_gpu.suggestions.statements import Statement, calls_in
from cdk8s_gpu.suggestions.survey import Survey

_ZONE = "topology.kubernetes.io/zone"
_GATE_HINT = 'To keep jobs off a GPU node until it is healthy, add NodeGate(self, "gate") to the class in stacks/.'


class Wishes(NamedTuple):
    """What the command's options say. A platform, version or region that is given wins over the nodes'."""

    platform: Platform | None
    kubernetes: Version | None
    region: str
    operator: bool
    monitoring: str
    """The stack that scrapes the agents, or an empty string for none."""


class Proposal(NamedTuple):
    platform: Platform
    kubernetes: str
    pools: list[NodePool]
    """The pools that files declare, and after them those that were made of listed nodes."""
    statements: list[Statement]
    """What the cluster's class does to add its agents."""
    monitoring: Call | None
    assumptions: list[str]
    hints: list[str]


def propose_cluster(given: ProjectNodes, wishes: Wishes) -> Proposal:
    """Works out a cluster's facts and agents from its nodes."""
    nodes = given.nodes
    assumptions: list[str] = []
    assume = assumptions.append
    platform = _with_vendor_labels(_platform(nodes, wishes, assume), nodes, assume)
    version = wishes.kubernetes or oldest_kubelet(nodes)
    kubernetes = version_text(version or ())
    if kubernetes:
        assume(f"Kubernetes is {kubernetes}, {'as given' if wishes.kubernetes else 'that of the oldest kubelet'}.")
    else:
        assume("Kubernetes is recent. Give the cluster `kubernetes`, so that the agents can be checked against it.")
    has_operator = wishes.operator or platform.own_feature_discovery
    pools = [*given.declared_pools, *pools_of(nodes, platform, catalogue.known_agents(), assume, has_operator)]
    if not pools:
        assume("No pool is known. Give the cluster `node_pools`, so that agents tolerate their taints and are checked.")
    elif given.declared_pools:
        assume(f"The cluster has {counted(len(pools), 'pool')}. Add any that are declared elsewhere.")
    else:
        assume(f"The nodes form {counted(len(pools), 'pool')}. Add those that are scaled to zero.")
    region = wishes.region or _region(nodes)
    survey = Survey(
        platform, version, pools, region, assume, nodes=nodes, images=given.images, with_operator=wishes.operator
    )
    _note_vendors(survey)
    statements = [statement for module in catalogue.parts("suggestion") for statement in module.suggest(survey)]
    if not statements:
        reasons = "".join(f"\n- {assumption}" for assumption in assumptions)
        raise ConfigError(
            "There is no agent to add to these nodes, so nothing was written. "
            f"Leave out --nodes to start anyway.{reasons}"
        )
    added = {call.function for call in calls_in(statements)}
    _note_what_runs(nodes, added, assume)
    monitoring = _monitoring(wishes.monitoring, assume)
    hints = [_GATE_HINT] if _can_gate(survey.platform, statements) else []
    return Proposal(survey.platform, kubernetes, pools, statements, monitoring, assumptions, hints)


def _monitoring(stack: str, assume: Assume) -> Call | None:
    if not stack:
        assume("Nothing scrapes the agents. Give the cluster `monitoring` for scrapes, alerts and dashboards.")
        return None
    if stack == "google":
        return Call("Monitoring", stack=stack)
    assume("Your Prometheus takes every PodMonitor and rule. If it selects them by label, give Monitoring `labels`.")
    return Call("Monitoring")


def _can_gate(platform: Platform, statements: Sequence[Statement]) -> bool:
    """Returns whether the cluster gets the default health agent, whose condition a NodeGate waits for."""
    agents = (call for call in calls_in(statements) if call.function == "GpuHealthDaemonSet")
    return not platform.repairs_nodes and any("HyperPodAgent" not in names_in(call) for call in agents)


def _region(nodes: Sequence[Node]) -> str:
    """Returns the nodes' commonest region. Where they have only zones, it is taken from the start of those names."""
    zones = (re.match(r"[a-z-]+-\d+", node.labels.get(_ZONE, "")) for node in nodes)
    regions = Counter(node.labels[REGION] for node in nodes if node.labels.get(REGION, UNKNOWN) != UNKNOWN)
    regions = regions or Counter(zone[0] for zone in zones if zone)
    return min(regions, key=lambda name: (-regions[name], name), default="")


def _platform(nodes: Sequence[Node], wishes: Wishes, assume: Assume) -> Platform:
    on_eks = any(match.key in node.labels for match in EKS.gpu_nodes for node in nodes)  # Karpenter's labels.
    detected = detect_platform(nodes) or (EKS if on_eks else None)
    named = None if wishes.platform and detected and wishes.platform.name == detected.name else wishes.platform
    has_operator = not wishes.operator and _shows_operator(nodes)
    platform = named or detected or (GPU_OPERATOR if has_operator else GENERIC)
    if wishes.operator and platform.own_gpu_operator:
        raise ConfigError(f"--operator: {platform.name} installs that operator in its own way. Leave out --operator.")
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
        facts["cdi_hook"] = GPU_OPERATOR.cdi_hook
    gpu_nodes = [*platform.gpu_nodes, *GPU_OPERATOR.gpu_nodes]
    return platform.replace(**facts, own_device_plugin_off_label=False, gpu_nodes=gpu_nodes)


def _shows_operator(nodes: Sequence[Node]) -> bool:
    return any(key.startswith(OPERATOR_LABELS.prefixes) for node in nodes for key in node.labels)


def _with_vendor_labels(platform: Platform, nodes: Sequence[Node], assume: Assume) -> Platform:
    """Returns a platform that runs its own NFD with a label for each further vendor, if all its nodes have one.

    Which labels that NFD writes is not known otherwise.
    """
    for vendor in VENDORS.values() if platform.own_feature_discovery else ():
        equipped = [node.labels for node in nodes if node.hardware.has(vendor.name)]
        if not equipped or vendor is DEFAULT_VENDOR or any(one.vendor == vendor.name for one in platform.gpu_nodes):
            continue
        for key, value in (dict.fromkeys(vendor.labels, "true") | dict(vendor.other_labels)).items():
            if value and all(labels.get(key) == value for labels in equipped):
                assume(f"Every {vendor.title} node gets the label {key}={value}, as today's have.")
                match = NodeMatch(key, values=[value], vendor=vendor.name)
                platform = platform.replace(gpu_nodes=[*platform.gpu_nodes, match])
                break
    return platform


def _note_vendors(survey: Survey) -> None:
    if any(map(survey.pools_with, survey.vendors)):
        survey.assume(f"The accelerators are {listed([VENDORS[vendor].title for vendor in survey.vendors])}.")
    elif survey.vendors:
        survey.assume("The GPUs are NVIDIA's, though no node shows any. The agents wait for nodes that have them.")
    for title in sorted({node.hardware.unsupported for node in survey.nodes} - {""}):
        survey.assume(f"Some nodes have {title}, an accelerator that is not supported. They get no agent for it.")


def _note_what_runs(nodes: Sequence[Node], added: Set[str], assume: Assume) -> None:
    """Says if the nodes already run an agent that one of the new constructs would conflict with."""
    advice = "Take it over with helm.adopt, or remove it or ours, before you apply."
    if "FeatureDiscovery" in added and any(map(seen_by_nfd, nodes)):
        assume(f"Node Feature Discovery already runs, and ours is to replace it. {advice}")
    has_plugin = any(node.hardware.advertised and not node.platform for node in nodes)
    if "NvidiaGpuOperator" in added and _shows_operator(nodes):
        assume(
            "An operator already runs, and its other settings are not known. Before you apply, compare with "
            "`cdk8s-gpu diff`. If Helm installed it, `cdk8s-gpu migrate` keeps all its settings."
        )
    elif has_plugin and added & {"DevicePlugin", "NvidiaGpuOperator"}:
        assume(f"A device plugin already runs, and ours is to replace it. {advice}")
