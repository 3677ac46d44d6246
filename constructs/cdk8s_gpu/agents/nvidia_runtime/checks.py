"""Pods that load NVML and will not find the driver, whoever wrote them."""

from cdk8s_gpu.analysis.checks.base import AgentCheck, ClusterView, name_nodes
from cdk8s_gpu.analysis.checks.runtime_class import missing_class, platforms_for_runtime
from cdk8s_gpu.analysis.checks.shared_nodes import reached
from cdk8s_gpu.analysis.descriptions import Job
from cdk8s_gpu.analysis.finding import Finding, Findings, Prop
from cdk8s_gpu.analysis.inventory import Container, Workload, dig, env_value
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.platforms import GENERIC

_CDI_ANNOTATIONS = ("cdi.k8s.io/", "nvidia.cdi.k8s.io/")


def waits_for_injection(workload: Workload) -> bool:
    """Returns whether the pod loads NVML, and has no way of its own to find it."""
    program = workload.program
    devices = {env_value(container, "NVIDIA_VISIBLE_DEVICES") for container in workload.containers} - {None}
    asks = bool(devices - {"void", "none", ""})
    if not (asks or (program and program.needs == "nvidia" and program.needs_driver and not devices)):
        return False
    if (program and program.finds_driver) or any(key.startswith(_CDI_ANNOTATIONS) for key in workload.pod_annotations):
        return False
    from_host = {volume.get("name") for volume in workload.volumes if "hostPath" in volume}
    return not any(
        f"{folder}/".startswith(f"{mount.get('mountPath', '').rstrip('/')}/")
        for container in workload.containers
        for folder in filter(None, (env_value(container, "LD_LIBRARY_PATH") or "").split(":"))
        for mount in container.get("volumeMounts", ())
        if mount.get("name") in from_host
    )


def _without_runtime_class(cluster: ClusterView) -> Findings:
    for workload in filter(waits_for_injection, cluster.inventory.workloads):
        if name := workload.pod.get("runtimeClassName"):
            yield from () if workload.program else missing_class(cluster, workload, "nvidia", name)
            continue
        for platform in platforms_for_runtime(cluster, workload, "nvidia"):
            if platform.runtime_class:
                # An operator whose settings are not in the input may have made NVIDIA's runtime the default.
                yield Finding(
                    "warning" if platform.own_gpu_operator else "error",
                    workload,
                    f"It loads NVML, which on {platform.name} takes the runtime class {platform.runtime_class}.",
                    f"Set runtimeClassName to {platform.runtime_class}. "
                    "If NVIDIA's runtime is the nodes' default, waive this check.",
                    ["runtime_class_name", Prop("runtime_class", "False", of="the platform")],
                )


def _refused_injections(cluster: ClusterView) -> Findings:
    for workload in cluster.inventory.workloads:
        yield from _refused_injection(cluster, workload)


def has_sys_admin(container: Container) -> bool:
    security = container.get("securityContext", {})
    added = {name.upper().removeprefix("CAP_") for name in security.get("capabilities", {}).get("add", ())}
    return bool(security.get("privileged")) or not added.isdisjoint(("SYS_ADMIN", "ALL"))


def _refused_injection(cluster: ClusterView, workload: Workload) -> Findings:
    if not waits_for_injection(workload) or any(map(_is_given_gpus, _loaders(workload))):
        return
    groups = reached(cluster, workload)
    under = [cluster.platform_of(workload, group) for group in groups if not group.node.hardware.lacks("nvidia")]
    platforms = under if groups else [cluster.platform_of(workload)]
    for platform in {platform.name: platform for platform in platforms if platform}.values():
        superfluous = workload.job == Job.PLUGIN and platform.own_device_plugin  # second-plugin says to remove it.
        if platform.injection_needs_sys_admin and not superfluous:
            problem = f"On {platform.name}, a pod that requests no GPU is given none unless it has SYS_ADMIN."
            yield Finding("error", workload, problem, "Add that capability.", ["security_context"])


def _loaders(workload: Workload) -> list[Container]:
    """Returns the containers that load the driver, or all of them if nothing tells which do."""
    asking = [
        container
        for container in workload.containers
        if container is workload.agent_container
        or env_value(container, "NVIDIA_VISIBLE_DEVICES") not in (None, "", "void", "none")
    ]
    return asking or workload.containers


def _is_given_gpus(container: Container) -> bool:
    limits = dig(container, "resources", "limits") or {}
    requests_one = any(name.startswith("nvidia.com/") for name in limits) or dig(container, "resources", "claims")
    return bool(requests_one) or has_sys_admin(container)


def _unreachable_drivers(cluster: ClusterView) -> Findings:
    for workload in cluster.inventory.daemon_sets:
        program = workload.program
        if program and program.vendor == "nvidia" and program.needs_driver and not workload.by_operator:
            yield from list(_without_driver(cluster, workload)) or _unmounted(cluster, workload)


def _unmounted(cluster: ClusterView, workload: Workload) -> Findings:
    platform = cluster.platform_of(workload)
    if not (platform and platform.driver.mounted) or workload.pod.get("runtimeClassName"):
        return
    groups = reached(cluster, workload)
    if groups and all(group.node.platform or group.node.hardware.lacks("nvidia") for group in groups):
        return
    if waits_for_injection(workload) and not _mounts_driver(workload, platform):
        driver = platform.driver
        yield Finding(
            "warning" if cluster.inventory.operators else "error",  # An operator's toolkit may add a runtime.
            workload,
            f"On {platform.name} no runtime injects the driver, and it does not mount {driver.root}.",
            f"Mount that directory, add its {driver.libraries} to LD_LIBRARY_PATH, and make the container privileged.",
            ["driver"],
        )


def _mounts_driver(workload: Workload, platform: Platform) -> bool:
    paths = (dig(volume, "hostPath", "path") or "" for volume in workload.pod.get("volumes", ()))
    return any(f"{path}/".startswith(f"{platform.driver.root}/") for path in paths)


def _without_driver(cluster: ClusterView, workload: Workload) -> Findings:
    made_for = cluster.platform_of(workload) or GENERIC
    for group in reached(cluster, workload):
        actual = group.node.platform or cluster.platform
        if group.node.declared and actual and (need := _unmet(workload, made_for, actual)):
            yield Finding(
                "error",
                workload,
                f"It runs on {name_nodes([group])}, where it reaches the driver only with {need}.",
                "Give that pool an agent of its own, and keep this one off it."
                if group.node.platform
                else "It was made for another platform than the cluster's. Use the cluster's, or declare the pool's.",
                ["platform", "name", "node_selector"] if group.node.platform else ["platform", "default_platform"],
            )


def _unmet(workload: Workload, made_for: Platform, actual: Platform) -> str:
    if actual.driver != made_for.driver and actual.driver.mounted and not _mounts_driver(workload, actual):
        return f"a mount of {actual.driver.root}"
    if actual.runtime_class not in (False, made_for.runtime_class, workload.pod.get("runtimeClassName")):
        return f"the runtime class {actual.runtime_class}"
    injected = env_value(workload.agent_container, "NVIDIA_VISIBLE_DEVICES")
    return "NVIDIA_VISIBLE_DEVICES" if made_for.driver.mounted and not actual.driver.mounted and not injected else ""


CHECKS = (
    AgentCheck("runtime-class", _without_runtime_class),
    AgentCheck("agent-config", _refused_injections),
    AgentCheck("wrong-node", _unreachable_drivers),
)
