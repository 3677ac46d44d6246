"""Checks the EFA plugin's nodes, mounts and release, in anyone's YAML."""

import posixpath

from cdk8s_gpu.agents.efa_plugin.description import DEVICES, PLUGIN
from cdk8s_gpu.agents.efa_plugin.nodes import EFA, LABEL
from cdk8s_gpu.analysis.checks.agent_version import FaultyReleases
from cdk8s_gpu.analysis.checks.base import ClusterView, for_programs, name_nodes
from cdk8s_gpu.analysis.checks.shared_nodes import reached
from cdk8s_gpu.analysis.descriptions import Presence
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Workload, dig
from cdk8s_gpu.model.hardware import ARCH, INSTANCE_TYPE, OS


def _runs_on_b200(cluster: ClusterView, workload: Workload) -> bool:
    return any("p6-b200." in group.node.labels.get(INSTANCE_TYPE, "") for group in reached(cluster, workload))


def _selects_karpenter_by_type(cluster: ClusterView, workload: Workload) -> Findings:
    """Reports a plugin that selects Karpenter's nodes by their type alone.

    Unless a node class lists an interface, Karpenter attaches one only for a pod that asks for it.
    """
    chosen = {wanted.key for term in workload.terms for wanted in term if wanted.operator in ("In", "Exists")}
    launched = (group for group in reached(cluster, workload) if "karpenter.sh/nodepool" in group.node.labels)
    doubtful = [group for group in launched if EFA.on(group.node) in (Presence.POSSIBLE, Presence.UNKNOWN)]
    if doubtful and chosen <= {INSTANCE_TYPE, OS, ARCH}:
        problem = f"Karpenter may launch {name_nodes(doubtful)} without an EFA interface, and the plugin crashes there."
        remedy = f"Label the pools that have EFA {LABEL}=true, and select on that."
        yield Finding("warning", workload, problem, remedy, ["node_label"])


def _devices_not_mounted(cluster: ClusterView, workload: Workload) -> Findings:
    container = workload.agent_container
    paths = {posixpath.normpath(mount.get("mountPath", "")) for mount in container.get("volumeMounts", ())}
    sees_them = paths & {"/dev", DEVICES} or dig(container, "securityContext", "privileged")
    if not sees_them and workload.agent_version() >= (0, 5, 4):
        problem = f"Recent releases of the EFA plugin read {DEVICES}, which this container does not have."
        yield Finding("warning", workload, problem, f"Mount the host's {DEVICES} at the same path.")


CHECKS = (
    for_programs("agent-config", _devices_not_mounted, PLUGIN),
    for_programs("wrong-node", _selects_karpenter_by_type, PLUGIN),
    FaultyReleases(
        (0,), (0, 5, 6), "the devices of p6-b200 nodes are misread", props=["image_tag"], applies=_runs_on_b200
    ).of(PLUGIN),
)
