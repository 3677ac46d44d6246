"""Agents on hardware that they were not made for."""

from cdk8s_gpu.analysis.checks.base import ClusterView, define, name_nodes
from cdk8s_gpu.analysis.checks.runtime_class import waits_for_injection
from cdk8s_gpu.analysis.checks.shared_nodes import reached
from cdk8s_gpu.analysis.descriptions import Job, Presence
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Program, Workload, dig, env_value
from cdk8s_gpu.analysis.inventory.catalogue import image_path
from cdk8s_gpu.analysis.nodes.hardware import VENDOR_NAMES
from cdk8s_gpu.analysis.nodes.node import ARCH, OS
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.platforms import GENERIC


@define(
    "wrong-node",
    "warning",
    finds="an agent on nodes whose hardware, system, GPU count or driver it was not set up for",
    remedy="Select only the nodes that the agent is meant for.",
)
def check(cluster: ClusterView) -> Findings:
    """A plugin there fails again and again, or idles. A GCM health agent marks each node with another number of GPUs
    as faulty. An exporter's alert `GpuMissing` always fires for a node with fewer than it expects, and overlooks a loss
    on one with more. A node whose hardware, or whose number of GPUs, is not known raises nothing. On a declared pool,
    NVIDIA's agents must use the runtime class and driver directory of the pool's platform, or else of the cluster's.
    Where the platform's driver must be mounted, as on GKE, they must mount it. No known agent runs on Windows, and
    some images are built for amd64 alone.
    """
    for workload in cluster.inventory.daemon_sets:
        if not (program := workload.program):
            continue
        vendor = program.vendor
        yield from _unbuilt(cluster, workload, program)
        if vendor == "nvidia" and program.needs_driver and not workload.by_operator:
            yield from list(_without_driver(cluster, workload)) or _unmounted(cluster, workload)
        if workload.job == Job.PLUGIN and vendor:
            groups = [group for group in reached(cluster, workload) if group.node.hardware.lacks(vendor)]
            if groups:
                yield Finding(
                    "warning",
                    workload,
                    f"This {VENDOR_NAMES[vendor]} plugin runs on {name_nodes(groups)}, with no such hardware.",
                    f"Select on a label that only {VENDOR_NAMES[vendor]} nodes have.",
                    ["affinity", "node_selector"],
                )
        if device := program.device:
            groups = [group for group in reached(cluster, workload) if device.on(group.node) is Presence.ABSENT]
            if groups:
                problem = f"This {device.title} {workload.job} runs on {name_nodes(groups)}, with no such hardware."
                remedy = f"Select on a label that only nodes with {device.title} have."
                yield Finding("warning", workload, problem, remedy, ["affinity", "node_selector"])


def _unbuilt(cluster: ClusterView, workload: Workload, program: Program) -> Findings:
    """An image from another repository may be the user's own build, and so may an unknown one that selects Windows."""
    groups = reached(cluster, workload)
    selected = {(wanted.key, wanted.operator) for term in workload.terms for wanted in term}
    pinned = program.architectures and image_path(workload.agent_container.get("image", "")) == image_path(
        program.image
    )
    for key, built in ((OS, ("linux",)), (ARCH, program.architectures if pinned else ())):
        wrong = [group for group in groups if built and group.node.labels.get(key, built[0]) not in built]
        if wrong and (workload.agent_container or workload.by_operator or (key, "In") not in selected):
            problem = f"It runs on {name_nodes(wrong)}, and its image is not built for {wrong[0].node.labels[key]}."
            yield Finding(
                "warning", workload, problem, f"Add {key}={built[0]} to its node selector.", ["node_selector"]
            )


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
            "warning",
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
                "warning",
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
