"""Declared pools whose new nodes wait for something that the input does not bring."""

import re

from cdk8s_gpu.analysis.checks.base import ClusterView, define, name_nodes
from cdk8s_gpu.analysis.finding import Finding, Findings, Place, Prop
from cdk8s_gpu.analysis.inventory import Workload, dig
from cdk8s_gpu.analysis.nodes.node import is_passing
from cdk8s_gpu.analysis.placement import Group
from cdk8s_gpu.analysis.placement.scheduling import untolerated
from cdk8s_gpu.model import listed
from cdk8s_gpu.model.taints import Taint, parse_taint

_LIFTED_BY_ITS_OWNER = re.compile(
    r"([\w-]+\.)*(cilium\.io|istio\.io|linkerd\.io|projectcalico\.org|csi(\.[\w-]+)+|readiness\.k8s\.io)/.*"
)
"""Matches the startup taints of network and storage agents, and those that `readiness-rule` judges."""


@define(
    "unready-pool",
    "warning",
    finds="a pool with no driver, or with a startup taint that its agents wait for",
    remedy="Install a driver, or tolerate the taint. If something outside the input sees to it, waive the check.",
)
def check(cluster: ClusterView) -> Findings:
    """A pool lacks a driver if it says `has_driver=False`, or its image is known to have none. An operator's driver
    counts as an installer, and so does any DaemonSet with `driver` in its name or job. The startup taints of well-known
    network and storage agents are not reported.
    """
    pools: dict[str, list[Group]] = {}
    for group in cluster.groups:
        if group.node.declaration and group.node.hardware.vendors:
            pools.setdefault(group.node.pool, []).append(group)
    for name, groups in pools.items():
        yield from _without_driver(cluster, Place("NodePool", name=name), groups)
        yield from _held_by_taints(cluster, Place("NodePool", name=name), groups)


def _without_driver(cluster: ClusterView, place: Place, groups: list[Group]) -> Findings:
    pool, platform, daemon_sets = groups[0].node.declaration, groups[0].platform, cluster.inventory.daemon_sets
    if not pool or pool.has_driver is not False or (platform and platform.own_gpu_operator):
        return
    installers = list(filter(_installs_driver, daemon_sets))
    if bare := [group for group in groups if not any(map(group.fits, installers))]:
        problem = f"The image of {name_nodes(bare)} has no driver, and nothing in the input installs one."
        remedy = "Use an image with a driver, or let an operator install one. If something else does, waive this check."
        yield Finding("warning", place, problem, remedy, [Prop("has_driver", of="the pool")], daemon_sets)


def _installs_driver(workload: Workload) -> bool:
    if workload.by_operator and dig(workload.source.spec, "driver", "enable"):
        return True  # Its operator builds the driver for the nodes that it serves.
    is_only_named = not (workload.program and workload.program.image)
    return is_only_named and "driver" in f"{workload.job} {workload.name}"


def _held_by_taints(cluster: ClusterView, place: Place, groups: list[Group]) -> Findings:
    pool = groups[0].node.declaration
    agents = [one for one in cluster.inventory.daemon_sets if one.program and any(group.runs(one) for group in groups)]
    for taint in map(parse_taint, pool.startup_taints if pool else ()):
        waiting = [agent for agent in agents if untolerated(agent, [taint])]
        if waiting and not _is_well_known(taint):
            names = listed(sorted(agent.name for agent in waiting))
            problem = f"Nothing in the input lifts the startup taint {taint}, and until then {names} cannot start."
            remedy = "If its removal waits for an agent, tolerate it there. Otherwise waive this check."
            yield Finding("warning", place, problem, remedy, [Prop("extra_tolerations", of="each agent")], waiting)


def _is_well_known(taint: Taint) -> bool:
    return is_passing(taint) or bool(_LIFTED_BY_ITS_OWNER.fullmatch(taint.key))
