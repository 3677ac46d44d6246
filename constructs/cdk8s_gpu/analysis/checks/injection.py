"""Hosts whose runtime injects the driver only into a container that requests a GPU, or that has SYS_ADMIN."""

from cdk8s_gpu.analysis.checks.base import ClusterView
from cdk8s_gpu.analysis.checks.runtime_class import waits_for_injection
from cdk8s_gpu.analysis.checks.shared_nodes import reached
from cdk8s_gpu.analysis.descriptions import Job
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Container, Workload, dig, env_value


def has_sys_admin(container: Container) -> bool:
    security = container.get("securityContext", {})
    added = {name.upper().removeprefix("CAP_") for name in security.get("capabilities", {}).get("add", ())}
    return bool(security.get("privileged")) or not added.isdisjoint(("SYS_ADMIN", "ALL"))


def refused_injection(cluster: ClusterView, workload: Workload) -> Findings:
    if not waits_for_injection(workload) or any(map(_is_given_gpus, _loaders(workload))):
        return
    groups = reached(cluster, workload)
    under = [cluster.platform_of(workload, group) for group in groups if not group.node.hardware.lacks("nvidia")]
    platforms = under if groups else [cluster.platform_of(workload)]
    for platform in {platform.name: platform for platform in platforms if platform}.values():
        superfluous = workload.job == Job.PLUGIN and platform.own_device_plugin  # second-plugin says to remove it.
        if platform.injection_needs_sys_admin and not superfluous:
            problem = f"On {platform.name}, a pod that requests no GPU is given none unless it has SYS_ADMIN."
            yield Finding("warning", workload, problem, "Add that capability.", ["security_context"])


def _loaders(workload: Workload) -> list[Container]:
    """The containers that load the driver, or all of them if nothing tells which do."""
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
