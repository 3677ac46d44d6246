"""Pods whose runtime class is missing, or does not exist."""

from cdk8s_gpu.analysis.checks.base import ClusterView, define
from cdk8s_gpu.analysis.checks.shared_nodes import reached
from cdk8s_gpu.analysis.finding import Finding, Findings, Severity
from cdk8s_gpu.analysis.inventory import Program, Workload
from cdk8s_gpu.analysis.validation.fields import misspelling_of
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.vendors import VendorName
from cdk8s_gpu.platforms import GENERIC
from cdk8s_gpu.platforms._traits import is_unspecified


@define(
    "runtime-class",
    "error",
    finds="an agent without the runtime class that its platform needs, or with one that nothing creates",
    remedy="Name the platform's runtime class, and add the RuntimeClass if nothing creates it.",
)
def check(cluster: ClusterView) -> Findings:
    """Without the class, a pod that loads the driver starts with none, unless it mounts the driver or asks through CDI.
    With a class that does not exist, it is never created. A class that an operator outside the input may well make is
    a warning, and is not reported at all on the generic platform.
    """
    for workload in cluster.inventory.workloads:
        if (name := workload.pod.get("runtimeClassName")) and workload.program:
            yield from missing_class(cluster, workload, workload.vendor, name)


def platforms_for_runtime(cluster: ClusterView, workload: Workload, vendor: VendorName | None) -> list[Platform]:
    """Returns the platforms of the vendor's nodes that the workload reaches, or else the one that it is meant for."""
    own = cluster.platform_of(workload)
    groups = [group for group in reached(cluster, workload) if not group.node.hardware.lacks(vendor)]
    # For a declared pool with a platform of its own, wrong-node says that the agent was made for another.
    platforms = [own if group.node.declared else cluster.platform_of(workload, group) for group in groups] or [own]
    return list({platform.name: platform for platform in platforms if platform}.values())


def missing_class(cluster: ClusterView, workload: Workload, vendor: VendorName | None, name: str) -> Findings:
    """Reports the workload's runtime class if neither the input nor the platform creates it."""
    inventory = cluster.inventory
    usual = [runtime for program in inventory.catalogue.programs for runtime in program.runtime_classes]
    made = [found.name for found in inventory.of_kind("node.k8s.io", "RuntimeClass")]
    meant = None if name in usual else _misspelling(name, [*usual, *made])
    for platform in platforms_for_runtime(cluster, workload, vendor) or [GENERIC]:
        if name in made or _is_created(cluster, platform, name):
            continue
        if severity := _severity(cluster, platform, is_usual=name in usual, is_misspelt=bool(meant)):
            creator = "" if is_unspecified(platform) else f", and {platform.name} does not create it"
            problem = f"Its runtime class {name} is not in the input{creator}."
            remedy = f"Did you mean {meant!r}?" if meant else _remedy(platform, name)
            yield Finding(severity, workload, problem, remedy, ["runtime_class_name"])


def _misspelling(name: str, known: list[str]) -> str | None:
    swapped = (other for other in known if sorted(other) == sorted(name))
    return misspelling_of(name, known) or next(swapped, None)


def _severity(cluster: ClusterView, platform: Platform, *, is_usual: bool, is_misspelt: bool) -> Severity | None:
    if is_misspelt or platform.runtime_handler:
        return "error"
    if is_unspecified(platform):
        return "error" if cluster.from_cluster and not is_usual else None
    return "warning" if is_usual and not cluster.from_cluster else "error"


def _is_created(cluster: ClusterView, platform: Platform, name: str) -> bool:
    if any(operand.pod.get("runtimeClassName") == name for operand in cluster.inventory.operands):
        return True  # Their operator creates it.
    creators = [program for program in cluster.inventory.catalogue.programs if name in program.runtime_classes]
    if any(_is_in_cluster(cluster, program) for program in creators):
        return True
    if platform.runtime_handler or not platform.runtime_class:
        return False
    # What creates the platform's class creates its variants too, such as nvidia-cdi.
    return f"{name}-".startswith(f"{platform.runtime_class}-")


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
    return f"{instead}, or add that RuntimeClass. If it is made elsewhere, waive this check."
