"""The rules by which the DaemonSet controller and the scheduler keep a pod off a node, apart from labels."""

from collections.abc import Iterable
from typing import NamedTuple

from cdk8s_gpu.analysis.descriptions import ANY_ADDRESS, Job
from cdk8s_gpu.analysis.inventory import Inventory, Workload
from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.analysis.nodes.variants import INITIALIZED
from cdk8s_gpu.analysis.views import Container, Pod
from cdk8s_gpu.model.taints import Taint, tolerates

_ADDED_BY_CONTROLLER = {
    *((f"node.kubernetes.io/{state}", "NoExecute") for state in ("not-ready", "unreachable")),
    *((f"node.kubernetes.io/{short}-pressure", "NoSchedule") for short in ("disk", "memory", "pid")),
    ("node.kubernetes.io/unschedulable", "NoSchedule"),
}
_ADDED_ON_HOST_NETWORK = ("node.kubernetes.io/network-unavailable", "NoSchedule")
_BUILT_IN_PRIORITIES = {"system-node-critical": 2_000_001_000, "system-cluster-critical": 2_000_000_000}


class HostPort(NamedTuple):
    number: int
    protocol: str = "TCP"
    address: str = ANY_ADDRESS

    def clashes(self, other: "HostPort") -> bool:
        return self[:2] == other[:2] and (self.address == other.address or ANY_ADDRESS in (self.address, other.address))

    def __str__(self) -> str:
        return str(self.number) if self.protocol == "TCP" else f"{self.number}/{self.protocol}"


def untolerated(workload: Workload, taints: Iterable[Taint]) -> list[Taint]:
    """Returns the taints that keep the workload's pods off a node."""
    return [
        taint
        for taint in taints
        if taint.effect != "PreferNoSchedule"
        and not tolerates(workload.tolerations, taint)
        and not (workload.kind == "DaemonSet" and _controller_tolerates(workload.pod, taint))
    ]


def waits_for_itself(workload: Workload, node: Node) -> bool:
    """Returns whether a plugin selects a label that the node gets only once the plugin has run there."""
    if not (workload.job == Job.PLUGIN and node.variant and INITIALIZED in node.labels and workload.terms):
        return False
    return all(any(part.key == INITIALIZED and not part.met_by(None) for part in term) for term in workload.terms)


def declared_ports(workload: Workload) -> list[HostPort]:
    """Returns the host ports that the scheduler knows of. An init container's count only for a sidecar."""
    pod = workload.pod
    sidecars = [container for container in pod.get("initContainers", ()) if container.get("restartPolicy") == "Always"]
    return host_ports(pod, (*pod.get("containers", ()), *sidecars))


def host_ports(pod: Pod, containers: Iterable[Container], any_address: str = ANY_ADDRESS) -> list[HostPort]:
    return [
        HostPort(number, port.get("protocol") or "TCP", port.get("hostIP") or any_address)
        for container in containers
        for port in container.get("ports", ())
        if (number := port.get("hostPort") or (pod.get("hostNetwork") and port.get("containerPort")))
    ]


def priority(inventory: Inventory, workload: Workload) -> int:
    """Returns the pod's priority. A class that is not in the input is taken to be just above the default."""
    name = workload.pod.get("priorityClassName", "")
    for priority_class in inventory.of_kind("scheduling.k8s.io", "PriorityClass"):
        if priority_class.name == name or (not name and priority_class.body.get("globalDefault")):
            return int(priority_class.body.get("value", 0))
    return _BUILT_IN_PRIORITIES.get(name, 1 if name else 0)


def _controller_tolerates(pod: Pod, taint: Taint) -> bool:
    kind = (taint.key, taint.effect)
    return kind in _ADDED_BY_CONTROLLER or (kind == _ADDED_ON_HOST_NETWORK and bool(pod.get("hostNetwork")))
