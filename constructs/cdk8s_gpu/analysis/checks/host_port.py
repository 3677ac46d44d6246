"""One port of a node, wanted twice."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from cdk8s_gpu.analysis.checks.base import ClusterView, define, name_nodes
from cdk8s_gpu.analysis.checks.listeners import agent_listeners, started_listeners
from cdk8s_gpu.analysis.checks.shared_nodes import meeting, reached
from cdk8s_gpu.analysis.descriptions import Listener
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Workload
from cdk8s_gpu.analysis.placement import Group
from cdk8s_gpu.analysis.placement.scheduling import HostPort, declared_ports


class _Claim(NamedTuple):
    workload: Workload
    port: HostPort
    listener: Listener | None = None
    """Set if a known program opens the port."""

    def finding(self, problem: str, alternative: str = "", others: Sequence[Workload] = ()) -> Finding:
        remedy, props = "Move the port, or leave the host's network", ["host_network", "patch"]
        if listener := self.listener:
            remedy = listener.remedy or f"Move it with {listener.flag}, and any declared port or probe with it"
            props = [listener.prop] if listener.prop else []
        return Finding("error", self.workload, problem, f"{remedy}{alternative}.", props, others)


@define(
    "host-port",
    "error",
    finds="a node's port that another pod, or the platform, already holds",
    remedy="Move one of the ports, or keep the pods on different nodes.",
)
def check(cluster: ClusterView) -> Findings:
    """One of the two pods stays Pending, or crashes. On the host's network, the ports that known programs open count
    even if no container declares them.
    """
    by_number: dict[int, list[_Claim]] = {}
    operands = [workload for workload in cluster.inventory.daemon_sets if workload.by_operator]
    for workload in (*cluster.inventory.workloads, *operands):
        for claim in _claims(cluster, workload):
            by_number.setdefault(claim.port.number, []).append(claim)
            yield from _against_platform(cluster, claim)
    for claims in by_number.values():
        reported = set()
        for first, second in itertools.combinations(claims, 2):
            if second in reported or not first.port.clashes(second.port):
                continue
            if finding := _against_each_other(cluster, first, second):
                reported.add(second)
                yield finding


def _claims(cluster: ClusterView, workload: Workload) -> list[_Claim]:
    claims = []
    if workload.pod.get("hostNetwork"):
        for listener in (*(agent_listeners(workload) or ()), *started_listeners(cluster.inventory, workload)):
            claims.append(_Claim(workload, HostPort(listener.port, "TCP", listener.address), listener))
    for port in declared_ports(workload):
        if same := [index for index, claim in enumerate(claims) if claim.port[:2] == port[:2] and claim.listener]:
            claims[same[0]] = claims[same[0]]._replace(port=port)
        else:
            claims.append(_Claim(workload, port))
    return claims


def _against_platform(cluster: ClusterView, claim: _Claim) -> Findings:
    groups: list[Group | None] = [*reached(cluster, claim.workload)]
    taken: dict[str, list[Group]] = {}
    for group in groups or [None]:
        platform = cluster.platform_of(claim.workload, group)
        if platform and claim.port.protocol == "TCP" and claim.port.number in platform.host_ports:
            taken.setdefault(platform.name, []).extend([group] if group else [])
    for name, where in taken.items():
        nodes = name_nodes(where) if where else "every node"
        yield claim.finding(f"It wants host port {claim.port}, which {name} uses on {nodes}.")


def _against_each_other(cluster: ClusterView, first: _Claim, second: _Claim) -> Finding | None:
    if first.workload is second.workload:
        if not (first.listener and second.listener):
            return None  # A port that is declared twice is invalid-pod's.
        problem = f"It opens port {first.port} twice: with {first.listener.flag} and with {second.listener.flag}."
        return second.finding(problem)
    if first.workload.kind != "DaemonSet":
        first, second = second, first
    where = meeting(cluster, first.workload, second.workload) if first.workload.kind == "DaemonSet" else None
    if where is None:
        return None
    problem = f"It wants host port {second.port}, and so does {first.workload}, {where}."
    return second.finding(problem, ", or keep the two on different nodes", [first.workload])
