"""Checks the RDMA plugin's config and node selector, in anyone's YAML."""

import re

from cdk8s_gpu.agents.exporter_checks import platforms_under
from cdk8s_gpu.agents.rdma_plugin.description import PLUGIN, config_path, config_text, fatal_mistakes
from cdk8s_gpu.analysis.checks.base import ClusterView, for_programs
from cdk8s_gpu.analysis.checks.coverage import uncovered
from cdk8s_gpu.analysis.checks.missing_reference import missing_file
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Workload
from cdk8s_gpu.analysis.placement import Answer
from cdk8s_gpu.model import shown, suggest
from cdk8s_gpu.model.hardware import NFD_PREFIX

_LINK_TYPES = ("ether", "infiniband")
_REGISTRY = "/var/lib/kubelet/plugins_registry"
_RETIRED = f"{NFD_PREFIX}custom-rdma."


def _fatal_config(cluster: ClusterView, workload: Workload) -> Findings:
    text = config_text(cluster.inventory, workload)
    if text is None:
        path = config_path(workload)
        yield from missing_file(cluster.inventory, workload, "Its config's path", workload.agent_container, path)
        return
    for mistake in fatal_mistakes(text):
        problem = f"The RDMA plugin exits on its config: {mistake}."
        yield Finding("error", workload, problem, "Correct config.json.", ["resources"])
    for link_type in _link_types(text):
        if link_type not in _LINK_TYPES:
            problem = f"Its config selects the link type {shown(link_type)}, which no card has, so it offers nothing."
            yield Finding("warning", workload, problem, suggest(link_type, _LINK_TYPES), ["resources"])


def _link_types(text: str) -> list[str]:
    lists = re.findall(r'(?i)"linkTypes"\s*:\s*\[([^\]]*)\]', text)
    return re.findall(r'"([^"]*)"', ",".join(lists))


def _retired_label(cluster: ClusterView, workload: Workload) -> Findings:
    """Reports a plugin that needs the label which upstream's README advises, and which NFD no longer writes.

    It looks like the label of a custom rule, so placement cannot rule out that something writes it.
    """
    needed = []
    for term in workload.terms:
        retired = [part.key for part in term if part.key.startswith(_RETIRED) and not part.met_by(None)]
        if not retired:
            return
        needed += retired
    if not needed or any(group.fits(workload) is Answer.YES for group in cluster.groups):
        return
    rules = cluster.inventory.of_kind("nfd.k8s-sigs.io", "NodeFeatureRule")
    if any("custom-rdma." in str(rule.spec) for rule in rules):
        return
    if any(workload in agents for _, agents in uncovered(cluster)):  # The check `uncovered-node` reports that.
        return
    problem = f"It needs the label {needed[0]}, which NFD has not written since v0.10."
    yield Finding("warning", workload, problem, f"Select on {NFD_PREFIX}rdma.capable.", ["node_selector"])


def _moved_registry(cluster: ClusterView, workload: Workload) -> Findings:
    """Reports a plugin that registers a socket's path in its container, where the host has it elsewhere.

    It is a warning, since a symbolic link on the host may mend it.
    """
    mounts = workload.agent_container.get("volumeMounts", ())
    if not any(mount.get("mountPath", "").rstrip("/") == _REGISTRY for mount in mounts):
        return
    for platform in platforms_under(cluster, workload):
        if f"{platform.kubelet_dir}/plugins_registry" != _REGISTRY:
            problem = (
                f"It registers a socket in {_REGISTRY}, and on {platform.name} the kubelet's root is "
                f"{platform.kubelet_dir}. It may be Ready and offer nothing."
            )
            remedy = "Remove that mount, so that it registers through the kubelet's own socket."
            yield Finding("warning", workload, problem, remedy)


CHECKS = (
    for_programs("agent-config", _moved_registry, PLUGIN),
    for_programs("agent-config", _fatal_config, PLUGIN),
    for_programs("unwritten-label", _retired_label, PLUGIN),
)
