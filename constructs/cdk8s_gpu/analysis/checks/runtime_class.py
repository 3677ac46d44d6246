"""Pods whose runtime class is missing, or does not exist."""

from cdk8s_gpu.analysis.checks.base import ClusterView, define
from cdk8s_gpu.analysis.checks.shared_nodes import reached
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Program, Workload
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.vendors import VendorName
from cdk8s_gpu.platforms._traits import is_unspecified


@define(
    "runtime-class",
    "warning",
    finds="a pod that loads NVML without the class that its platform needs, or with one that nothing creates",
    remedy="Name the platform's runtime class, and add the RuntimeClass if nothing creates it.",
)
def check(cluster: ClusterView) -> Findings:
    """Where NVIDIA's runtime is not the default, as on k3s, a pod without the class starts with no driver. A pod whose
    class does not exist is never created. A pod loads NVML if it runs an agent that is known to, or if it sets
    `NVIDIA_VISIBLE_DEVICES`. One that mounts the driver's libraries, or asks through a CDI annotation, needs no class.
    The check needs a platform other than the generic one.
    """
    for workload in cluster.inventory.workloads:
        name = workload.pod.get("runtimeClassName")
        if not (name and workload.program):
            continue
        for platform in platforms_for_runtime(cluster, workload, workload.vendor):
            yield from missing_class(cluster, workload, platform, name)


def platforms_for_runtime(cluster: ClusterView, workload: Workload, vendor: VendorName | None) -> list[Platform]:
    """Returns the platforms of the vendor's nodes that the workload reaches, or else the one that it is meant for."""
    own = cluster.platform_of(workload)
    groups = [group for group in reached(cluster, workload) if not group.node.hardware.lacks(vendor)]
    # For a declared pool with a platform of its own, wrong-node says that the agent was made for another.
    platforms = [own if group.node.declared else cluster.platform_of(workload, group) for group in groups] or [own]
    return list({platform.name: platform for platform in platforms if platform}.values())


def missing_class(cluster: ClusterView, workload: Workload, platform: Platform, name: str) -> Findings:
    """Reports the workload's runtime class if neither the input nor the platform creates it."""
    if not _may_exist(cluster, platform, name):
        problem = f"Its runtime class {name} is not in the input, and {platform.name} does not create it."
        yield Finding("warning", workload, problem, _remedy(platform, name), ["runtime_class_name"])


def _may_exist(cluster: ClusterView, platform: Platform, name: str) -> bool:
    if cluster.inventory.find("node.k8s.io", "RuntimeClass", "", name) or is_unspecified(platform):
        return True
    if any(operand.pod.get("runtimeClassName") == name for operand in cluster.inventory.operands):
        return True  # Their operator creates it.
    creators = (program for program in cluster.inventory.catalogue.programs if name in program.runtime_classes)
    if any(_is_in_cluster(cluster, program) for program in creators):
        return True
    # What creates the platform's class creates its variants too, such as nvidia-cdi.
    return (
        not platform.runtime_handler
        and bool(platform.runtime_class)
        and f"{name}-".startswith(f"{platform.runtime_class}-")
    )


def _is_in_cluster(cluster: ClusterView, program: Program) -> bool:
    """Returns whether the input has the operator or its custom resource, or the nodes have its labels."""
    if any(workload.program is program for workload in cluster.inventory.workloads):
        return True
    if not (written := program.writes):
        return False
    labelled = (key.startswith(written.prefixes) for group in cluster.groups for key in group.node.labels)
    return bool(written.operator_kind and cluster.inventory.of_kind(*written.operator_kind)) or any(labelled)


def _remedy(platform: Platform, name: str) -> str:
    if name == platform.runtime_class:
        return f"Add a RuntimeClass {name} with the handler {platform.runtime_handler}, or no pod is created."
    instead = f"Use {platform.runtime_class}" if platform.runtime_class else "Remove runtimeClassName"
    return f"{instead}, or add that RuntimeClass. Otherwise no pod is created."
