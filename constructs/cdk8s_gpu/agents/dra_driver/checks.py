"""What can be wrong with a DRA driver in anyone's YAML."""

import dataclasses
import functools
import re
from collections.abc import Sequence

from cdk8s_gpu.agents.dra_driver.description import (
    AMD,
    API_SINCE,
    COMPUTE_DOMAINS,
    CONTROLLER,
    DRA_GROUP,
    DRIVER_FOR_DNS_NAMES,
    EXTENDED_RESOURCES_SINCE,
    GATES,
    GPU,
    GPUS,
    NEURON,
    VERSION,
    gate_conflicts,
    gates_of,
    maps_gpus,
    why_not_searched,
)
from cdk8s_gpu.agents.nvidia_plugin import driver_root
from cdk8s_gpu.analysis.checks.base import ClusterView, for_programs, name_nodes
from cdk8s_gpu.analysis.checks.coverage import settled_accelerator_groups
from cdk8s_gpu.analysis.checks.shared_nodes import reached
from cdk8s_gpu.analysis.finding import Finding, Findings, Prop, Severity
from cdk8s_gpu.analysis.inventory import Object, Workload, dig, env_value
from cdk8s_gpu.analysis.placement import Group
from cdk8s_gpu.analysis.rights import account_of
from cdk8s_gpu.model import shown, suggest
from cdk8s_gpu.model.images import parse_image
from cdk8s_gpu.model.vendors import MIG_DISABLED, MIG_LAYOUT
from cdk8s_gpu.model.versions import Version, version_in, version_text

_KUBERNETES_GATE = re.compile(r"All(Alpha|Beta)|\w*Logging\w*")
"""Matches the gates that come with the Kubernetes libraries which the driver is built on."""
_DRIVER_LABEL = "nvidia.com/cuda.driver-version.full"
_FIRST_USABLE = {"Talos": (1, 13), "Bottlerocket": (1, 63)}
"""The first release of each of these systems that keeps the driver where the init container looks."""


def _fatal_settings(cluster: ClusterView, workload: Workload) -> Findings:
    container = workload.agent_container
    if workload.agent_version() >= (1,):  # The releases before 0.4 were numbered by year, and had other rules.
        return
    for conflict in gate_conflicts(gates_of(container)):
        yield Finding(
            "error", workload, f"It exits on its feature gates: {conflict}.", "Change FEATURE_GATES.", ["feature_gates"]
        )
    for name in workload.program.image_variables if workload.program else ():
        if all(variable.get("name") != name for variable in container.get("env", ())) and "envFrom" not in container:
            problem = f"It has no {name}, the image of the pods that it creates, and does not start without one."
            yield Finding("error", workload, problem, f"Set {name} to the container's own image.")
    yield from _unknown_gates(workload)
    if workload.kind == "DaemonSet" and cluster.kubernetes:
        yield from _unserved_classes(cluster, cluster.kubernetes, workload)


def _unknown_gates(workload: Workload) -> Findings:
    """Reports gates on which the driver exits. A release after the pinned one may have gates that are not known."""
    version = workload.agent_version()
    if not version or version[:2] > VERSION[:2]:
        return
    severity: Severity = "error" if version <= VERSION else "warning"
    for gate in gates_of(workload.agent_container):
        if gate not in GATES and not _KUBERNETES_GATE.fullmatch(gate):
            problem = f"It has no feature gate {shown(gate)}."
            yield Finding(severity, workload, problem, suggest(gate, GATES), ["feature_gates"])


def _unserved_classes(cluster: ClusterView, kubernetes: Version, workload: Workload) -> Findings:
    """Reports DeviceClasses in an unserved version. A beta is a warning, since a server can be told to serve it."""
    recent = kubernetes >= API_SINCE
    for device_class in _classes(cluster):
        api = device_class.body["apiVersion"]
        is_v1 = api == f"{DRA_GROUP}/v1"
        if is_v1 != recent:
            problem = f"Kubernetes {version_text(kubernetes)} does not serve {api}{' by default' if recent else ''}."
            remedy = f"Use {DRA_GROUP}/v1." if recent else "Upgrade to 1.34, or use a device plugin."
            yield Finding("warning" if recent else "error", device_class, problem, remedy, others=[workload])


def _dropped_mapping(cluster: ClusterView, workload: Workload) -> Findings:
    if cluster.kubernetes and API_SINCE <= cluster.kubernetes < EXTENDED_RESOURCES_SINCE:
        for device_class in filter(maps_gpus, _classes(cluster)):
            yield Finding(
                "warning",
                device_class,
                f"Kubernetes {version_text(cluster.kubernetes)} drops its extendedResourceName without a word, "
                "unless the gate DRAExtendedResource is on. A GitOps tool then shows it as out of sync for ever.",
                "Leave the field out before Kubernetes 1.36, or waive this check if the gate is on.",
                ["extended_resource"],
                [workload],
            )


def _driver_too_old(cluster: ClusterView, workload: Workload) -> Findings:
    """Reports a ComputeDomain plugin on a driver that the operator installs, or that listed nodes say they have."""
    programs = ((container, cluster.inventory.catalogue.recognise(container)) for container in workload.containers)
    plugin = next((container for container, program in programs if program is COMPUTE_DOMAINS), None)
    if not plugin or not gates_of(plugin).get("IMEXDaemonsWithDNSNames", True):
        return
    groups = reached(cluster, workload)
    installed = [group for group in groups if driver_root.installed_root(cluster, group)]
    versions = {group.node.labels.get(_DRIVER_LABEL, "") for group in groups if group not in installed}
    for operand in cluster.inventory.operands:
        if operand.job == "driver" and (not cluster.groups or any(group.runs(operand) for group in installed)):
            versions.add(parse_image(operand.agent_container.get("image", "")).tag)
    for version in sorted(versions):
        if () < version_in(version) < version_in(DRIVER_FOR_DNS_NAMES):
            problem = f"Its ComputeDomain plugin exits on the driver {version}, and needs {DRIVER_FOR_DNS_NAMES}."
            remedy = "Upgrade the driver, or turn off the gates IMEXDaemonsWithDNSNames and ComputeDomainCliques."
            yield Finding("error", workload, problem, remedy, ["feature_gates"])


def _dangling_references(cluster: ClusterView, workload: Workload) -> Findings:
    yield from _policies_for_nobody(cluster, workload)
    plugins = [agent for agent in cluster.inventory.daemon_sets if agent.program and GPU in agent.program.provides]
    only_dra = plugins and all(plugin.runs(GPUS) for plugin in plugins)
    platforms = (cluster.platform, *(group.platform for group in cluster.groups))
    if not only_dra or any(platform and platform.own_device_plugin for platform in platforms):
        return
    if not (classes := _classes(cluster)) or any(map(maps_gpus, classes)):
        return
    for user in cluster.inventory.workloads:
        if any(GPU in (dig(container, "resources", "limits") or ()) for container in user.containers):
            problem = f"It asks for {GPU}, which no DeviceClass maps and no device plugin offers, so it stays Pending."
            remedy = "Ask through a ResourceClaim, or from Kubernetes 1.36 give the class an extendedResourceName."
            yield Finding("warning", user, problem, remedy, ["extended_resource"], [workload])


def _driver_not_found(cluster: ClusterView, workload: Workload) -> Findings:
    root = driver_root.root_of(workload)
    if not root:
        return
    stuck: dict[Finding | None, list[Group]] = {}
    for group in reached(cluster, workload):
        stuck.setdefault(_why_stuck(cluster, workload, root, group), []).append(group)
    if not cluster.groups:
        stuck[_why_stuck(cluster, workload, root, None)] = []
    for why, groups in stuck.items():
        if why:
            where = name_nodes(groups) if groups else "its nodes"
            yield dataclasses.replace(why, problem=f"On {where} its init container waits for ever: it {why.problem}.")


def _why_stuck(cluster: ClusterView, workload: Workload, root: str, group: Group | None) -> Finding | None:
    """Returns why the init container finds no driver on these nodes. The problem is a clause that follows "it"."""
    if reason := driver_root.why_empty(cluster, root, group):
        return Finding("error", workload, reason, driver_root.EMPTY_ROOT_REMEDY, driver_root.EMPTY_ROOT_PROPS)
    if group and (installed := driver_root.installed_root(cluster, group)) not in ("", root):
        reason = f"looks for the driver under {root}, and the operator installs it in {installed}"
        remedy = f"Set NVIDIA_DRIVER_ROOT and its volumes to {installed}. If the nodes have a driver, waive this check."
        return Finding("warning", workload, reason, remedy, ["driver", Prop("has_driver", of="the pool")])

    def misplaced(severity: Severity, reason: str) -> Finding:
        remedy = (
            "Give it the nodes' driver root, or use a device plugin there. If their system has moved the driver "
            "to a usual place, as Talos 1.13 is reported to have, waive this check."
        )
        return Finding(severity, workload, reason, remedy, ["driver", "platform"])

    if group and (found := re.match(r"(\w+)\D*([\d.]+)", group.node.os_image)):
        first, version = _FIRST_USABLE.get(found[1]), version_in(found[2], 2)
        if first and version >= first:
            return None
        if first and version:
            return misplaced("error", f"does not find the driver of {found[1]} before {version_text(first)}")
    platform = cluster.platform_of(workload, group)
    if not platform:
        return None
    if root == platform.driver.root and (reason := why_not_searched(platform.driver)):
        return misplaced("warning", reason)  # A recent release of the nodes' system may have moved the driver.
    # Where the driver is not mounted, another root may be a choice, such as an operator's driver on a plain host.
    if root == "/" and platform.driver.mounted and platform.driver.root != "/":
        return misplaced("error", f"looks for the driver under /, and that is in {platform.driver.root}")
    return None


def _policies_for_nobody(cluster: ClusterView, workload: Workload) -> Findings:
    """Reports an admission policy that misnames the plugin's account, as the chart's does, and so never applies."""
    account = workload.pod.get("serviceAccountName", "")
    accounts = {other.pod.get("serviceAccountName") for other in cluster.inventory.workloads}
    for policy in cluster.inventory.of_kind("admissionregistration.k8s.io", "ValidatingAdmissionPolicy"):
        named = re.findall(r"system:serviceaccount:[\w-]*:([\w.-]+)", str(policy.spec.get("matchConditions")))
        guards_slices = "resourceslices" in str(policy.spec.get("matchConstraints"))
        if guards_slices and named and account.startswith(named[0]) and accounts.isdisjoint(named):
            problem = f"It never applies: it names the account {named[0]}, and {workload} runs as {account}."
            yield Finding("warning", policy, problem, f"Name {account} in its matchConditions.", others=[workload])


def _classes(cluster: ClusterView) -> Sequence[Object]:
    return [found for found in cluster.inventory.of_kind(DRA_GROUP, "DeviceClass") if "nvidia.com" in str(found.spec)]


def _missing_class(driver: str, cluster: ClusterView, workload: Workload) -> Findings:
    """Reports nodes whose devices no DeviceClass selects. `driver` is the driver's name in ResourceSlices."""
    if not (cluster.from_cluster or account_of(cluster.inventory, workload)):
        return  # The input has only a part of the driver's objects.
    classes = [found for found in cluster.inventory.of_kind(DRA_GROUP, "DeviceClass") if _is_for(found, driver)]
    types = {_device_type(found) for found in classes}
    groups = []
    for group in settled_accelerator_groups(cluster):
        usable = ("", "gpu", "mig") if _may_have_mig(workload, group) else ("", "gpu")
        if group.fits(workload) and group.node.hardware.has(workload.vendor) and types.isdisjoint(usable):
            groups.append(group)
    if groups or not classes:
        where = f" on {name_nodes(groups)}" if groups else ""
        problem = f"No DeviceClass selects its devices{where}, so no pod can ask for them."
        remedy = f"Add the DeviceClass {driver}. If it is made elsewhere, waive this check."
        yield Finding("error", workload, problem, remedy)


def _is_for(device_class: Object, driver: str) -> bool:
    """Returns whether the class may select this driver's devices, as it may if its selectors name no driver."""
    text = str(device_class.spec.get("selectors", ""))
    return driver in text or not re.search(r"device\.driver\s*==", text)


def _device_type(device_class: Object) -> str:
    """Returns the one type of device that the class selects, such as `mig`, or else an empty string."""
    text = str(device_class.spec.get("selectors", ""))
    found = re.search(r"\.type\s*==\W*(gpu|mig|vfio)\b", text)
    return found[1] if found and "||" not in text else ""


def _may_have_mig(workload: Workload, group: Group) -> bool:
    on_demand = "DynamicMIG=true" in (env_value(workload.agent_container, "FEATURE_GATES") or "")
    return on_demand or group.node.labels.get(MIG_LAYOUT, MIG_DISABLED) != MIG_DISABLED


CHECKS = (
    for_programs("agent-config", _fatal_settings, GPUS, COMPUTE_DOMAINS, CONTROLLER),
    for_programs("agent-version", _dropped_mapping, GPUS, COMPUTE_DOMAINS),
    for_programs("agent-version", _driver_too_old, GPUS, COMPUTE_DOMAINS),
    for_programs("missing-reference", _dangling_references, GPUS, COMPUTE_DOMAINS),
    for_programs("wrong-node", _driver_not_found, GPUS, COMPUTE_DOMAINS),
    for_programs("missing-plugin", functools.partial(_missing_class, "gpu.nvidia.com"), GPUS),
    for_programs("missing-plugin", functools.partial(_missing_class, "gpu.amd.com"), AMD),
    for_programs("missing-plugin", functools.partial(_missing_class, "neuron.aws.com"), NEURON),
)
