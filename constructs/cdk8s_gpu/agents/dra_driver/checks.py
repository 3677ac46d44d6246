"""What can be wrong with NVIDIA's DRA driver in anyone's YAML."""

import dataclasses
import re
from collections.abc import Mapping, Sequence

from cdk8s_gpu.agents.dra_driver import limits, rights
from cdk8s_gpu.agents.nvidia_plugin import driver_root
from cdk8s_gpu.analysis.checks.base import ClusterView, name_nodes
from cdk8s_gpu.analysis.checks.shared_nodes import reached
from cdk8s_gpu.analysis.descriptions import Resource, Right
from cdk8s_gpu.analysis.finding import Finding, Findings, Prop
from cdk8s_gpu.analysis.inventory import Container, Object, Objects, Workload, dig, env_value
from cdk8s_gpu.analysis.placement import Group
from cdk8s_gpu.model import shown, suggest
from cdk8s_gpu.model.hardware import RESOURCES
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.versions import Version, version_in, version_text

GPU_PLUGIN = "gpu-kubelet-plugin"

_GPU = RESOURCES["nvidia"]
_API = "resource.k8s.io"
_KUBERNETES_GATE = re.compile(r"All(Alpha|Beta)|\w*Logging\w*")
"""Those that come with the libraries which the driver is built on."""
_FIRST_USABLE = {"Talos": (1, 13), "Bottlerocket": (1, 63)}
"""Earlier releases of these systems keep the driver's libraries where the init container does not look."""


def fatal_settings(cluster: ClusterView, workload: Workload) -> Findings:
    container = workload.agent_container
    if workload.agent_version() >= (1,):  # The releases before 0.4 were numbered by year, and had other rules.
        return
    for conflict in limits.gate_conflicts(_gates(container)):
        yield Finding(
            "error", workload, f"It exits on its feature gates: {conflict}.", "Change FEATURE_GATES.", ["feature_gates"]
        )
    for name in workload.program.image_variables if workload.program else ():
        if all(variable.get("name") != name for variable in container.get("env", ())) and "envFrom" not in container:
            problem = f"It has no {name}, the image of the pods that it creates, and does not start without one."
            yield Finding("error", workload, problem, f"Set {name} to the container's own image.")
    known = (*limits.GATES, *limits.GATES_OF_0_5)
    for gate in _gates(container) if () < workload.agent_version() < (0, 6) else ():
        if gate not in known and not _KUBERNETES_GATE.fullmatch(gate):
            yield Finding(
                "warning", workload, f"It has no feature gate {shown(gate)}.", suggest(gate, known), ["feature_gates"]
            )
    if workload.kind == "DaemonSet" and cluster.kubernetes:
        yield from _unserved_classes(cluster, cluster.kubernetes, workload)


def _unserved_classes(cluster: ClusterView, kubernetes: Version, workload: Workload) -> Findings:
    """A beta version is a warning, since an API server can be told to serve it."""
    recent = kubernetes >= limits.API_SINCE
    for device_class in _classes(cluster):
        if ((api := device_class.body["apiVersion"]) == f"{_API}/v1") != recent:
            problem = f"Kubernetes {version_text(kubernetes)} does not serve {api}{' by default' if recent else ''}."
            remedy = f"Use {_API}/v1." if recent else "Upgrade to 1.34, or use a device plugin."
            yield Finding("warning" if recent else "error", device_class, problem, remedy, others=[workload])


def gates_since(objects: Objects, workload: Workload) -> dict[str, Version]:
    return {f"the gate {gate}": (0, 5, 0) for gate in _gates(workload.agent_container) if gate in limits.GATES_OF_0_5}


def offered(objects: Objects, workload: Workload, labels: Mapping[str, str]) -> list[Resource]:
    """Pods can ask for the extended resource only where a class maps it. Each claim decides its own sharing."""
    mapped = any(map(_maps_gpus, objects.of_kind(_API, "DeviceClass")))
    note = "through DRA" if mapped else "through DRA claims only, so a pod that asks for this name stays Pending"
    return [Resource(_GPU, every_gpu=True, note=note)]


def plugins_rights(objects: Objects, workload: Workload) -> list[Right]:
    return rights.of_plugin(workload.agent_version(), _gates(workload.agent_container))


def dropped_mapping(cluster: ClusterView, workload: Workload) -> Findings:
    if cluster.kubernetes and limits.API_SINCE <= cluster.kubernetes < limits.EXTENDED_RESOURCES_SINCE:
        for device_class in filter(_maps_gpus, _classes(cluster)):
            yield Finding(
                "warning",
                device_class,
                f"Kubernetes {version_text(cluster.kubernetes)} drops its extendedResourceName without a word, "
                "unless the gate DRAExtendedResource is on. A GitOps tool then shows it as out of sync for ever.",
                "Leave the field out before Kubernetes 1.36, or waive this check if the gate is on.",
                ["extended_resource"],
                [workload],
            )


def dangling_references(cluster: ClusterView, workload: Workload) -> Findings:
    yield from _policies_for_nobody(cluster, workload)
    plugins = (agent for agent in cluster.inventory.daemon_sets if agent.program and _GPU in agent.program.provides)
    by_dra = {agent.program and agent.program.executable == GPU_PLUGIN for agent in plugins}
    platforms = (cluster.platform, *(group.platform for group in cluster.groups))
    if by_dra != {True} or any(platform and platform.own_device_plugin for platform in platforms):
        return
    if not (classes := _classes(cluster)) or any(map(_maps_gpus, classes)):
        return
    for user in cluster.inventory.workloads:
        if any(_GPU in (dig(container, "resources", "limits") or ()) for container in user.containers):
            problem = f"It asks for {_GPU}, which no DeviceClass maps and no device plugin offers, so it stays Pending."
            remedy = "Ask through a ResourceClaim, or from Kubernetes 1.36 give the class an extendedResourceName."
            yield Finding("warning", user, problem, remedy, ["extended_resource"], [workload])


def driver_not_found(cluster: ClusterView, workload: Workload) -> Findings:
    if not (root := driver_root.root_of(workload)):
        return
    stuck: dict[Finding, list[Group]] = {}
    for group in reached(cluster, workload):
        stuck.setdefault(_obstacle(cluster, workload, root, group), []).append(group)
    if not cluster.groups:
        stuck[_obstacle(cluster, workload, root, None)] = []
    for why, groups in stuck.items():
        if why.problem:
            where = name_nodes(groups) if groups else "its nodes"
            yield dataclasses.replace(why, problem=f"On {where} its init container waits for ever: it {why.problem}.")


def _obstacle(cluster: ClusterView, workload: Workload, root: str, group: Group | None) -> Finding:
    if reason := driver_root.why_empty(cluster, root, group):
        return Finding("warning", workload, reason, driver_root.OWN_AGENT, driver_root.OWN_AGENT_PROPS)
    if group and (installed := driver_root.installed_root(cluster, group)) not in ("", root):
        reason = f"looks for the driver under {root}, and the operator installs it in {installed}"
        remedy = f"Set NVIDIA_DRIVER_ROOT and its volumes to {installed}. If the nodes have a driver, waive this check."
        return Finding("warning", workload, reason, remedy, ["driver", Prop("has_driver", of="the pool")])
    return Finding(
        "warning",
        workload,
        _why_not_found(root, cluster.platform_of(workload, group), group.node.os_image if group else ""),
        "Give it the nodes' driver root, or use a device plugin there. If their system has moved the driver "
        "to a usual place, as Talos 1.13 is reported to have, waive this check.",
        ["driver", "platform"],
    )


def _why_not_found(root: str, platform: Platform | None, os_image: str) -> str:
    if found := re.match(r"(\w+)\D*([\d.]+)", os_image):
        first, version = _FIRST_USABLE.get(found[1]), version_in(found[2], 2)
        if first and version:
            return f"does not find the driver of {found[1]} before {version_text(first)}" if version < first else ""
    if not platform:
        return ""
    if root == platform.driver.root:
        return limits.unsearched(platform.driver)
    # Elsewhere, another root may be a deliberate choice, such as an operator's driver on a plain host.
    misses = root == "/" and platform.driver.mounted
    return f"looks for the driver under /, and that is in {platform.driver.root}" if misses else ""


def _policies_for_nobody(cluster: ClusterView, workload: Workload) -> Findings:
    """The chart's policy names the plugin's account without its last word, and so applies to no request."""
    account = workload.pod.get("serviceAccountName", "")
    accounts = {other.pod.get("serviceAccountName") for other in cluster.inventory.workloads}
    for policy in cluster.inventory.of_kind("admissionregistration.k8s.io", "ValidatingAdmissionPolicy"):
        named = re.findall(r"system:serviceaccount:[\w-]*:([\w.-]+)", str(policy.spec.get("matchConditions")))
        guards_slices = "resourceslices" in str(policy.spec.get("matchConstraints"))
        if guards_slices and named and account.startswith(named[0]) and accounts.isdisjoint(named):
            problem = f"It never applies: it names the account {named[0]}, and {workload} runs as {account}."
            yield Finding("warning", policy, problem, f"Name {account} in its matchConditions.", others=[workload])


def _gates(container: Container) -> dict[str, bool]:
    pairs = (entry.partition("=") for entry in (env_value(container, "FEATURE_GATES") or "").split(","))
    return {gate.strip(): value.strip().lower() in ("true", "t", "1") for gate, _, value in pairs if gate.strip()}


def _classes(cluster: ClusterView) -> Sequence[Object]:
    return [found for found in cluster.inventory.of_kind(_API, "DeviceClass") if "nvidia.com" in str(found.spec)]


def _maps_gpus(device_class: Object) -> bool:
    return device_class.spec.get("extendedResourceName") == _GPU
