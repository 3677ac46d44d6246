"""What the checks look for in anyone's ClusterPolicy and NVIDIADrivers."""

from collections.abc import Callable

from cdk8s_gpu.agents.dcgm_exporter.checks import unnamed_workloads
from cdk8s_gpu.agents.dcgm_exporter.description import EXPORTER
from cdk8s_gpu.agents.nvidia_operator import driver_checks
from cdk8s_gpu.agents.nvidia_operator.description import OPERATOR
from cdk8s_gpu.agents.nvidia_operator.mig import OPERATORS_CONFIG_MAP
from cdk8s_gpu.agents.nvidia_operator.mig_checks import faulty_layouts
from cdk8s_gpu.agents.nvidia_operator.operands import TOOLKIT, operands_running
from cdk8s_gpu.agents.nvidia_operator.releases import GROUP, release_in
from cdk8s_gpu.agents.nvidia_operator.sections import is_on, leaves_driver_to_resources
from cdk8s_gpu.agents.nvidia_plugin.checks import (
    missing_configs,
    starts_on_wrong_config,
    unselected_configs,
    without_cdi,
)
from cdk8s_gpu.agents.nvidia_plugin.description import PLUGIN
from cdk8s_gpu.agents.nvidia_runtime.checks import waits_for_injection
from cdk8s_gpu.analysis.checks.base import AgentCheck, ClusterView, for_operator
from cdk8s_gpu.analysis.checks.pod_security import refused_by_level
from cdk8s_gpu.analysis.descriptions import Job
from cdk8s_gpu.analysis.finding import Finding, Findings, Prop, PropList
from cdk8s_gpu.analysis.inventory import Program, Workload, dig, env_value
from cdk8s_gpu.analysis.inventory.operators import Operator
from cdk8s_gpu.model import listed, tag_of

_CONFIG_MAPS: dict[str, PropList] = {
    "devicePlugin": [Prop("config_map", of="the plugin")],
    "migManager": ["mig_config_map"],
    "dcgmExporter": ["patch"],
}


def _misplaced_containerd(cluster: ClusterView, operator: Operator) -> Findings:
    for toolkit in operands_running(operator, TOOLKIT):
        platform = cluster.platform_of(toolkit)
        told = any(env_value(toolkit.agent_container, name) for name in ("CONTAINERD_SOCKET", "RUNTIME_SOCKET"))
        nri = dig(toolkit.source.spec, "cdi", "nriPluginEnabled")
        if platform and platform.containerd_socket and not (told or nri):
            problem = f"The toolkit looks for containerd in its usual place, and {platform.name} has it elsewhere."
            paths = {"CONTAINERD_SOCKET": platform.containerd_socket, "CONTAINERD_CONFIG": platform.containerd_config}
            settings = listed([f"{name}={path}" for name, path in paths.items() if path])
            yield Finding("error", toolkit, problem, f"Set {settings} in spec.toolkit.env.")


def _without_nri_request(cluster: ClusterView, operator: Operator) -> Findings:
    """Reports pods that ask for the driver by a variable, which nothing heeds in NRI mode."""
    if not dig(operator.source.spec, "cdi", "nriPluginEnabled"):
        return
    for workload in filter(waits_for_injection, cluster.inventory.daemon_sets):
        if not (workload.by_operator or workload.pod.get("runtimeClassName")):
            problem = f"It loads NVML, and under {operator.source}, which is in NRI mode, it is given no driver."
            remedy = (
                "Annotate the pod with `nvidia.cdi.k8s.io/container.NAME: management.nvidia.com/gpu=all`, and list its "
                "namespace in the toolkit's NRI_MANAGEMENT_CDI_DEVICE_NAMESPACES. If NVIDIA's runtime is the nodes' "
                "default, waive this check."
            )
            yield Finding("warning", workload, problem, remedy)


def _missing_references(cluster: ClusterView, operator: Operator) -> Findings:
    source, namespace = operator.source, next((operand.namespace for operand in operator.operands), "")
    for section, props in _CONFIG_MAPS.items():
        name = dig(source.spec, section, "config", "name")
        wanted = name and name != OPERATORS_CONFIG_MAP and is_on(source.spec, section)
        if (
            source.kind == "ClusterPolicy"
            and wanted
            and not cluster.inventory.find("", "ConfigMap", namespace, str(name))
        ):
            problem = f"Its spec.{section}.config names the ConfigMap {name}, which is not in the input."
            remedy = (
                "Add it in the operator's namespace, or correct the name. If it is made elsewhere, waive this check."
            )
            yield Finding("error", source, problem, remedy, props)
    by_drivers = leaves_driver_to_resources(source.spec)
    if by_drivers and not cluster.inventory.of_kind(GROUP, "NVIDIADriver"):
        problem = "It leaves the driver to NVIDIADrivers, and the input has none."
        yield Finding("warning", source, problem, "Add one. If they are made elsewhere, waive this check.")


def _for_operands(name: str, find: Callable[[ClusterView, Workload], Findings], program: Program) -> AgentCheck:
    """Adds to a check what another agent's folder finds in the operands that run its program."""

    def run(cluster: ClusterView, operator: Operator) -> Findings:
        for operand in operands_running(operator, program):
            yield from find(cluster, operand)

    return for_operator(name, run, OPERATOR)


def _without_nfd(cluster: ClusterView, operator: Operator) -> Findings:
    """Reports a missing NFD where no node is known. With nodes, the general check reports it."""
    has_nfd = cluster.inventory.with_job(Job.NFD_WORKER) or (
        cluster.platform and cluster.platform.own_feature_discovery
    )
    if not (has_nfd or cluster.groups):
        problem = "The operator serves only nodes that Node Feature Discovery has labelled, and the input has none."
        remedy = "Add NFD. If it is installed elsewhere, say so."
        props = [Prop("FeatureDiscovery", is_construct=True), Prop("own_feature_discovery", of="the platform")]
        yield Finding("warning", operator.source, problem, remedy, props)


def _refused_pods(cluster: ClusterView, operator: Operator) -> Findings:
    """Reports a namespace that refuses the privileged operands, unless `psa.enabled` has the operator label it."""
    if dig(operator.source.spec, "psa", "enabled") or not operator.operands:
        return
    operand = operator.operands[0]
    platform = cluster.platform_of(operand)
    exempt = platform and operand.namespace in platform.pod_security_exempt
    if operand.namespace:
        yield from refused_by_level(cluster.inventory, operand, None if exempt else platform)


def _second_policies(cluster: ClusterView, operator: Operator) -> Findings:
    for policy in cluster.inventory.of_kind(GROUP, "ClusterPolicy")[1:]:
        yield Finding(
            "error", policy, f"The operator acts on one ClusterPolicy, and there is {operator.source} too.", "Keep one."
        )


def _beyond_release(cluster: ClusterView, operator: Operator) -> Findings:
    """Reports fields that the operator's release lacks."""
    if not (release := release_in(cluster.inventory)):
        return
    for kind in ("ClusterPolicy", "NVIDIADriver"):
        for source in cluster.inventory.of_kind(GROUP, kind):
            for path, since in release.unknown_fields(kind, source.spec):
                # A newer CRD would take any field. But such a driver would claim all nodes, or upgrade by other rules.
                is_grave = kind == "NVIDIADriver" and path in ("default", "upgradePolicy")
                problem = f"It sets spec.{path}, which release {release.tag} of the operator does not know."
                remedy = f"Move to {tag_of(since)} or later in a deploy of its own, or drop the field."
                yield Finding("error" if is_grave else "warning", source, problem, remedy, ["version"])


CHECKS = (
    for_operator("uncovered-node", driver_checks.uninstallable, OPERATOR),
    for_operator("pod-security", _refused_pods, OPERATOR),
    for_operator("wrong-node", driver_checks.mixed_systems, OPERATOR),
    for_operator("wrong-node", _misplaced_containerd, OPERATOR),
    for_operator("missing-reference", _missing_references, OPERATOR),
    _for_operands("missing-reference", missing_configs, PLUGIN),
    _for_operands("idle-agent", unselected_configs, PLUGIN),
    _for_operands("agent-config", without_cdi, PLUGIN),
    _for_operands("agent-version", starts_on_wrong_config, PLUGIN),
    _for_operands("agent-config", unnamed_workloads, EXPORTER),
    for_operator("agent-config", driver_checks.bad_images, OPERATOR),
    for_operator("agent-config", driver_checks.contradictions, OPERATOR),
    for_operator("agent-config", driver_checks.without_mofed, OPERATOR),
    AgentCheck("agent-config", faulty_layouts),
    for_operator("runtime-class", _without_nri_request, OPERATOR),
    for_operator("agent-version", driver_checks.too_old, OPERATOR),
    for_operator("agent-version", _beyond_release, OPERATOR),
    for_operator("second-agent", driver_checks.rival_drivers, OPERATOR),
    for_operator("idle-agent", driver_checks.idle_drivers, OPERATOR),
    for_operator("unwritten-label", _without_nfd, OPERATOR),
    for_operator("duplicate-object", _second_policies, OPERATOR),
)
