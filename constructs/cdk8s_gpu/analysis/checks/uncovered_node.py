"""Accelerator nodes that an agent should serve and does not."""

from dataclasses import replace

from cdk8s_gpu.analysis.checks.base import ClusterView, define, name_nodes
from cdk8s_gpu.analysis.checks.coverage import (
    doubtful_device,
    is_for_other_nodes,
    worth_reporting,
)
from cdk8s_gpu.analysis.descriptions import Device
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Workload
from cdk8s_gpu.analysis.placement import Group, explain
from cdk8s_gpu.model.vendors import VENDORS


@define(
    "uncovered-node",
    "error",
    finds="nodes with GPUs, Trainium, Inferentia, EFA or RDMA that the agent meant for them skips",
    remedy="Tolerate the node's taints, and select its labels or instance type.",
)
def check(cluster: ClusterView) -> Findings:
    """If the input has an agent for some hardware, each node with that hardware must get an agent with that job. The
    platform's own plugin counts, and a DRA driver covers for a device plugin. Where nodes only may have [a network
    adapter](fabric.md), the finding is a warning. Windows nodes, an architecture that the image lacks, and nodes that
    are starting, unwell or leaving are exempt.
    """
    gaps: dict[tuple[tuple[Workload, ...], Finding, Device | None], list[Group]] = {}
    for group, agents in worth_reporting(cluster):
        # Of several agents, the one that selects these nodes is the one that was meant for them.
        agents.sort(key=lambda agent: (-group.labels.meet_any(agent.terms), is_for_other_nodes(cluster, group, agent)))
        gap = explain(cluster.placement, group, agents[0])
        gaps.setdefault((tuple(agents), gap, doubtful_device(group, agents[0])), []).append(group)
    for ((nearest, *others), gap, doubt), groups in gaps.items():
        device = nearest.program and nearest.program.device
        vendor = f"{VENDORS[nearest.vendor].title} " if nearest.vendor else f"{device.title} " if device else ""
        subject = f"Its DaemonSet {nearest.name}" if nearest.by_operator else f"This {nearest.kind}"
        reason = f"waits for the label {gap.label}, as unwritten-label explains" if gap.label else gap.problem
        if "pools" in gap.props and str(nearest) in (cluster.rendered or ()):
            gap = replace(gap, remedy="Add it to `pools`, or give it an agent of its own.", props=())
        yield Finding(
            "warning" if doubt else "error",
            nearest,
            f"No {vendor}{nearest.job} runs on {name_nodes(groups)}. {subject} {reason}.",
            f"If they have no {doubt.title}, {doubt.if_absent}. Otherwise: {gap.remedy}" if doubt else gap.remedy,
            gap.props,
            (*others, *gap.others),
            cause="unwritten-label" if gap.label else "",
            changes=gap.changes,
        )
