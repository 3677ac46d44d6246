"""Agents on hardware that they were not made for."""

from cdk8s_gpu.analysis.checks.base import ClusterView, define, name_nodes
from cdk8s_gpu.analysis.checks.shared_nodes import reached
from cdk8s_gpu.analysis.descriptions import Job, Presence
from cdk8s_gpu.analysis.finding import Finding, Findings, Severity
from cdk8s_gpu.analysis.inventory import Program, Workload
from cdk8s_gpu.analysis.inventory.catalogue import image_path
from cdk8s_gpu.model.hardware import ARCH, OS
from cdk8s_gpu.model.vendors import VENDORS


@define(
    "wrong-node",
    "error or warning",
    finds="an agent on nodes whose hardware, system, GPU count or driver it was not set up for",
    remedy="Select only the nodes that the agent is meant for.",
)
def check(cluster: ClusterView) -> Findings:
    """It is an error if the agent cannot do its job there: its image lacks the architecture, it cannot reach the
    driver, or its GPU count marks sound nodes as faulty. It is a warning on nodes that need no such agent, such as
    Windows nodes.
    """
    for workload in cluster.inventory.daemon_sets:
        if not (program := workload.program):
            continue
        vendor = program.vendor
        yield from _unbuilt(cluster, workload, program)
        if workload.job == Job.PLUGIN and vendor:
            groups = [group for group in reached(cluster, workload) if group.node.hardware.lacks(vendor)]
            if groups:
                yield Finding(
                    "warning",
                    workload,
                    f"This {VENDORS[vendor].title} plugin runs on {name_nodes(groups)}, with no such hardware.",
                    f"Select on a label that only {VENDORS[vendor].title} nodes have.",
                    ["affinity", "node_selector"],
                )
        if device := program.device:
            groups = [group for group in reached(cluster, workload) if device.on(group.node) is Presence.ABSENT]
            if groups:
                problem = f"This {device.title} {workload.job} runs on {name_nodes(groups)}, with no such hardware."
                remedy = f"Select on a label that only nodes with {device.title} have."
                yield Finding("warning", workload, problem, remedy, ["affinity", "node_selector"])


def _unbuilt(cluster: ClusterView, workload: Workload, program: Program) -> Findings:
    """Reports nodes whose system or architecture the image is not built for.

    An image from another repository may be the user's own build, and so may an unknown one that selects Windows.
    """
    groups = reached(cluster, workload)
    selected = {(wanted.key, wanted.operator) for term in workload.terms for wanted in term}
    pinned = program.architectures and image_path(workload.agent_container.get("image", "")) == image_path(
        program.image
    )
    for key, built in ((OS, ("linux",)), (ARCH, program.architectures if pinned else ())):
        wrong = [group for group in groups if built and group.node.labels.get(key, built[0]) not in built]
        if wrong and (workload.agent_container or workload.by_operator or (key, "In") not in selected):
            problem = f"It runs on {name_nodes(wrong)}, and its image is not built for {wrong[0].node.labels[key]}."
            severity: Severity = "error" if key == ARCH else "warning"  # No agent is missed on a Windows node.
            yield Finding(severity, workload, problem, f"Add {key}={built[0]} to its node selector.", ["node_selector"])
