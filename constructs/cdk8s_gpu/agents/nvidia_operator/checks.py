"""What the checks look for in anyone's ClusterPolicy and NVIDIADrivers."""

from cdk8s_gpu.agents.dcgm_exporter.checks import unnamed_workloads
from cdk8s_gpu.agents.dcgm_exporter.description import EXPORTER
from cdk8s_gpu.agents.nvidia_operator.description import OPERATOR
from cdk8s_gpu.agents.nvidia_operator.operands import DEPLOY, DRIVER, GROUP, SYSTEM_LABELS, TOOLKIT
from cdk8s_gpu.agents.nvidia_operator.sections import is_on, leaves_driver_to_resources
from cdk8s_gpu.agents.nvidia_plugin.checks import missing_configs, unselected_configs
from cdk8s_gpu.agents.nvidia_plugin.description import PLUGIN
from cdk8s_gpu.analysis.checks.base import ClusterView, for_operator, name_nodes
from cdk8s_gpu.analysis.checks.pod_security import refused_by_level
from cdk8s_gpu.analysis.checks.shared_nodes import reached
from cdk8s_gpu.analysis.descriptions import Job
from cdk8s_gpu.analysis.finding import Finding, Findings, Prop, PropList
from cdk8s_gpu.analysis.inventory import Program, Workload, dig, env_value
from cdk8s_gpu.analysis.inventory.operators import Operator
from cdk8s_gpu.analysis.placement import Group
from cdk8s_gpu.model import listed

_NO_DRIVER_IMAGE = {
    "amzn": "Amazon Linux",
    "bottlerocket": "Bottlerocket",
    "cos": "Container-Optimized OS",
    "talos": "Talos",
}
_BY_MAJOR_VERSION = ("rhel", "rocky", "ol")
_CONFIG_MAPS: dict[str, PropList] = {
    "devicePlugin": [Prop("config_map", of="the plugin")],
    "migManager": ["mig_config_map"],
    "dcgmExporter": ["patch"],
}
_MADE_BY_OPERATOR = ("default-mig-parted-config",)


def _running(operator: Operator, program: Program) -> list[Workload]:
    return [operand for operand in operator.operands if operand.program is program]


def _system(group: Group) -> str:
    """Returns the suffix of the driver's tag for these nodes, such as `ubuntu24.04`, or else an empty string."""
    name, version = (group.node.labels.get(key, "") for key in SYSTEM_LABELS)
    return name + (version.partition(".")[0] if name in _BY_MAJOR_VERSION else version) if name and version else ""


def _without_driver_image(group: Group) -> str:
    """Returns the name of the nodes' system or platform if NVIDIA has no driver image for it."""
    by_label = _NO_DRIVER_IMAGE.get(group.node.labels.get(SYSTEM_LABELS[0], ""), "")
    listed_as = next((name for name in _NO_DRIVER_IMAGE.values() if group.node.os_image.startswith(name)), "")
    fixed = group.platform.name if group.platform and group.platform.preinstalled_driver == "always" else ""
    return by_label or listed_as or fixed


def _uninstallable(cluster: ClusterView, operator: Operator) -> Findings:
    for driver in _running(operator, DRIVER):
        by_system: dict[str, list[Group]] = {}
        for group in reached(cluster, driver):
            if system := _without_driver_image(group):
                by_system.setdefault(system, []).append(group)
        for system, groups in by_system.items():
            problem = f"No driver can be installed on {name_nodes(groups)}: NVIDIA has no driver image for {system}."
            remedy = f"Turn the driver off and use the nodes' own, or label them {DEPLOY}driver=false."
            yield Finding("error", driver, problem, remedy, [Prop("driver", "False")])


def _mixed_systems(cluster: ClusterView, operator: Operator) -> Findings:
    for driver in _running(operator, DRIVER):
        systems = sorted({_system(group) for group in reached(cluster, driver)} - {""})
        if driver.source.kind != "ClusterPolicy" or len(systems) < 2:
            continue
        # A precompiled driver has a DaemonSet for each kernel, and OpenShift's has one for each release.
        precompiled = dig(driver.source.spec, "driver", "usePrecompiled")
        may_differ = precompiled or any(system.startswith("rhcos") for system in systems)
        problem = f"Its GPU nodes run {listed(systems)}, and the operator gives all the driver image of one of them."
        remedy = "Use one system, or set driver.useNvidiaDriverCRD and add an NVIDIADriver, which serves each."
        yield Finding("warning" if may_differ else "error", driver, problem, remedy)


def _misplaced_containerd(cluster: ClusterView, operator: Operator) -> Findings:
    for toolkit in _running(operator, TOOLKIT):
        platform = cluster.platform_of(toolkit)
        told = any(env_value(toolkit.agent_container, name) for name in ("CONTAINERD_SOCKET", "RUNTIME_SOCKET"))
        nri = dig(toolkit.source.spec, "cdi", "nriPluginEnabled")
        if platform and platform.containerd_socket and not (told or nri):
            problem = f"The toolkit looks for containerd in its usual place, and {platform.name} has it elsewhere."
            paths = {"CONTAINERD_SOCKET": platform.containerd_socket, "CONTAINERD_CONFIG": platform.containerd_config}
            settings = listed([f"{name}={path}" for name, path in paths.items() if path])
            yield Finding("error", toolkit, problem, f"Set {settings} in spec.toolkit.env.")


def _missing_references(cluster: ClusterView, operator: Operator) -> Findings:
    source, namespace = operator.source, next((operand.namespace for operand in operator.operands), "")
    for section, props in _CONFIG_MAPS.items():
        name = dig(source.spec, section, "config", "name")
        wanted = name and name not in _MADE_BY_OPERATOR and is_on(source.spec, section)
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
    for plugin in _running(operator, PLUGIN):
        yield from missing_configs(cluster, plugin)
    by_drivers = leaves_driver_to_resources(source.spec)
    if by_drivers and not cluster.inventory.of_kind(GROUP, "NVIDIADriver"):
        problem = "It leaves the driver to NVIDIADrivers, and the input has none."
        yield Finding("error", source, problem, "Add one. If they are made elsewhere, waive this check.")


def _unselected_configs(cluster: ClusterView, operator: Operator) -> Findings:
    for plugin in _running(operator, PLUGIN):
        yield from unselected_configs(cluster, plugin)


def _unnamed_workloads(cluster: ClusterView, operator: Operator) -> Findings:
    for exporter in _running(operator, EXPORTER):
        yield from unnamed_workloads(cluster, exporter)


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


CHECKS = (
    for_operator("uncovered-node", _uninstallable, OPERATOR),
    for_operator("pod-security", _refused_pods, OPERATOR),
    for_operator("wrong-node", _mixed_systems, OPERATOR),
    for_operator("wrong-node", _misplaced_containerd, OPERATOR),
    for_operator("missing-reference", _missing_references, OPERATOR),
    for_operator("idle-agent", _unselected_configs, OPERATOR),
    for_operator("agent-config", _unnamed_workloads, OPERATOR),
    for_operator("unwritten-label", _without_nfd, OPERATOR),
    for_operator("duplicate-object", _second_policies, OPERATOR),
)
