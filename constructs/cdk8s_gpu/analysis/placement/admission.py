"""What keeps a pod from a node that its selectors and tolerations allow: resources, classes, gates and quotas."""

import functools
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, Protocol

from cdk8s_gpu.analysis.descriptions import Job, Presence
from cdk8s_gpu.analysis.finding import SEVERITIES, Finding
from cdk8s_gpu.analysis.inventory import Inventory, Object, Requirement, Workload, dig
from cdk8s_gpu.analysis.inventory.labels import MAYBE, NO, YES, Answer, Labels
from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.analysis.nodes.hardware import infer_hardware
from cdk8s_gpu.analysis.placement.nfd import BUILT_IN_ACCELERATORS
from cdk8s_gpu.analysis.selectors import Term, requirement
from cdk8s_gpu.analysis.views import Container
from cdk8s_gpu.model import listed
from cdk8s_gpu.model.quantities import amount_of
from cdk8s_gpu.model.vendors import VENDORS, VendorName

_SMALLER = "Lower its requests and limits, or keep it off these nodes."
ONE = 1000
"""One unit of a resource. Amounts are kept in thousandths."""
_COMPUTE = ("cpu", "memory")


class Candidate(Protocol):
    """What these rules ask of a group of nodes."""

    node: Node
    labels: Labels

    def selects(self, workload: Workload) -> Answer: ...

    def platform_resources(self) -> list[str]: ...


class Admission:
    """What one cluster's DaemonSets demand beyond their selectors.

    A finding's problem is a clause about the DaemonSet. An error keeps its pod off, and a warning leaves that in doubt.
    """

    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        classes = {workload: runtime_class(inventory, workload) for workload in inventory.daemon_sets}
        self.selectors = {workload: class_selector(found) for workload, found in classes.items()}
        self.requests = {workload: pod_total(inventory, workload) for workload in inventory.daemon_sets}
        self.everywhere = {workload: list(_held_back(workload)) for workload in inventory.daemon_sets}
        """The obstacles that do not depend on the node."""
        self._wanted = sum(self.requests.values(), Counter[str]())
        self._choosy = {
            workload
            for workload, requests in self.requests.items()
            if self.selectors[workload] or any("/" in name for name in requests)
        }

    def room(self, node: Node) -> tuple[int | None, ...]:
        """Returns a key that is equal for two nodes whose resources make no difference to these pods."""
        if not node.allocatable:
            return ()
        offers = ((offered(node, name), wanted) for name, wanted in self._wanted.items())
        return tuple(offer and min(offer, wanted) for offer, wanted in offers)

    def worst(self, group: Candidate, workload: Workload) -> Finding | None:
        """Returns the gravest obstacle for the pod on these nodes, if there is any."""
        if workload not in self.requests:
            return None
        if not (group.node.allocatable or workload in self._choosy or self.everywhere[workload]):
            return _lack(group, workload)  # The usual case in a declared pool, which may have many kinds of node.
        return min(self._all(group, workload), key=lambda found: SEVERITIES.index(found.severity), default=None)

    def _all(self, group: Candidate, workload: Workload) -> Iterator[Finding]:
        if lack := _lack(group, workload):
            yield lack
        for wanted in self.selectors[workload]:
            if (answer := group.labels.meet(wanted)) is not YES:
                name = workload.pod["runtimeClassName"]
                verb = "do not match" if answer is NO else "may not match"
                reason = f"has the RuntimeClass {name}, whose selector {wanted} these nodes {verb}"
                remedy = "Label the nodes to suit the RuntimeClass, or use another one."
                yield Finding("error" if answer is NO else "warning", workload, reason, remedy, ["runtime_class_name"])
        for name, amount in self.requests[workload].items():
            offer = offered(group.node, name)
            if "/" in name and not offer:
                yield from self._unadvertised(group, workload, name, amount)
            elif offer is not None and offer < amount:
                reason = f"requests {amount_text(name, amount)}, and these nodes offer {amount_text(name, offer)}"
                yield Finding("error", workload, reason, _SMALLER, ["resources"])
        yield from self.everywhere[workload]

    def _unadvertised(self, group: Candidate, workload: Workload, name: str, amount: int) -> Iterator[Finding]:
        """Judges a request for an extended resource that the node does not offer yet."""
        hardware, wants = group.node.hardware, f"requests {amount_text(name, amount)}"
        vendor = next((maker.name for maker in VENDORS.values() if maker.resource == name), None)
        plugins = [
            plugin
            for plugin in self._inventory.daemon_sets
            if plugin is not workload and _may_provide(plugin, name) and group.selects(plugin)
            if not hardware.lacks(plugin.vendor)
        ]
        is_known = offered(group.node, name) is not None
        by_platform = not is_known and name in group.platform_resources()
        if hardware.lacks(vendor) or (is_known and not plugins):
            remedy = f"Take {name} out of its requests and limits, or add the device plugin that offers it."
            yield Finding("error", workload, f"{wants}, which these nodes do not offer", remedy, ["resources"])
            return
        enough = hardware.has(vendor) and amount <= (hardware.gpu_count or 1) * ONE
        running = (plugin.program for plugin in plugins if group.selects(plugin) is YES and not self.everywhere[plugin])
        if not (enough and (by_platform or any(program and name in program.provides for program in running))):
            yield Finding(
                "warning", workload, f"{wants}, and the input does not say whether these nodes will offer that"
            )

    def crowded_out(self, node: Node, workload: Workload, holders: list[Workload]) -> Finding | None:
        """Returns a finding if the pods that are bound already leave too little for this one."""
        for name, amount in self.requests[workload].items() if node.allocatable else ():
            offer = offered(node, name)
            if offer and offer < self._wanted[name]:
                rivals = [holder for holder in holders if self.requests[holder][name]]
                if rivals and amount + sum(self.requests[rival][name] for rival in rivals) > offer:
                    beside = listed([str(rival) for rival in rivals])
                    reason = f"requests {amount_text(name, amount)}, for which there is no room beside {beside}"
                    return Finding("error", workload, reason, _SMALLER, ["resources"])
        return None


def offered(node: Node, name: str) -> int | None:
    """Returns how much of a resource the node has for pods, or None if that is not known, as for a pool."""
    if name in node.allocatable:
        return thousandths(str(node.allocatable[name]))
    return 0 if node.allocatable and ("/" in name or name.startswith("hugepages-")) else None


def _held_back(workload: Workload) -> Iterator[Finding]:
    gates, scheduler = dig(workload.pod, "schedulingGates"), dig(workload.pod, "schedulerName")
    if gates and isinstance(gates, list):
        names = listed([str(dig(gate, "name")) for gate in gates])
        reason = f"waits until something removes the scheduling gate{'s' if len(gates) > 1 else ''} {names}"
        yield Finding("warning", workload, reason, "Remove schedulingGates from its pod.")
    if scheduler and scheduler != "default-scheduler":
        reason = f"is left to the scheduler {scheduler}, and stays Pending unless that runs and accepts it"
        yield Finding("warning", workload, reason, "Remove schedulerName from its pod.")


def _may_provide(plugin: Workload, name: str) -> bool:
    """Returns whether the plugin may offer this resource.

    A known plugin can rename its resources within their domain. An unknown one shows itself by the kubelet's socket.
    """
    if plugin.program and plugin.program.provides:
        return any(name.partition("/")[0] == resource.partition("/")[0] for resource in plugin.program.provides)
    paths = (dig(volume, "hostPath", "path") or "" for volume in plugin.volumes)
    return plugin.job == Job.PLUGIN or any("device-plugins" in path for path in paths)


def _lack(group: Candidate, workload: Workload) -> Finding | None:
    hardware = group.selects(workload) is MAYBE and _missing_hardware(group, workload)
    return Finding("error", workload, f"is for {hardware} hardware, which these nodes lack") if hardware else None


def _missing_hardware(group: Candidate, workload: Workload) -> str:
    """Names the hardware that a DaemonSet is for and that the nodes are known to lack.

    That settles a label which is otherwise in doubt.
    """
    hardware = group.node.hardware
    if workload.vendor and hardware.lacks(workload.vendor):
        return VENDORS[workload.vendor].title
    if workload.program and workload.program.needs == "any" and hardware.vendors == ():
        return "accelerator"
    if (device := workload.program and workload.program.device) and device.on(group.node) is Presence.ABSENT:
        return device.title
    missing: set[VendorName] = set()
    for term in (term for term in workload.terms if group.labels.meet_any([term])):
        signs = (_vendors_meant(wanted) for wanted in term if group.labels.meet(wanted) is MAYBE)
        lacking = next((vendors for vendors in signs if vendors and all(map(hardware.lacks, vendors))), None)
        if not lacking:
            return ""
        missing |= lacking
    return listed(sorted(VENDORS[vendor].title for vendor in missing), "or")


@functools.lru_cache(maxsize=1024)
def _vendors_meant(wanted: Requirement) -> frozenset[VendorName]:
    """Returns the vendors of which a node that meets the requirement has one, or none if it does not tell."""
    if wanted in BUILT_IN_ACCELERATORS:
        return frozenset([BUILT_IN_ACCELERATORS[wanted]])
    values = {"In": wanted.values, "Exists": ("true",)}.get(wanted.operator, ())
    found = [infer_hardware({wanted.key: value}).vendors or () for value in values]
    return frozenset(vendor for vendors in found for vendor in vendors) if all(found) else frozenset()


@functools.lru_cache(maxsize=4096)
def thousandths(quantity: str) -> int:
    """Returns a quantity in thousandths. Text that is no quantity counts as 0, and `invalid-pod` reports it."""
    return math.ceil((amount_of(quantity) or 0) * ONE)


def amounts(quantities: object) -> Counter[str]:
    listed = quantities.items() if isinstance(quantities, Mapping) else ()
    return Counter({name: thousandths(str(quantity)) for name, quantity in listed})


def amount_text(name: str, amount: int) -> str:
    """Spells an amount out, as in `0.5 of cpu` or `512Mi of memory`."""
    in_bytes = name.endswith(("memory", "storage")) or "hugepages-" in name
    number, unit = (amount / ONE / 2**20, "Mi") if in_bytes and amount else (amount / ONE, "")
    return f"{f'{number:.3f}'.rstrip('0').rstrip('.')}{unit} of {name}"


def runtime_class(inventory: Inventory, workload: Workload) -> Object | None:
    name = workload.pod.get("runtimeClassName")
    return inventory.find("node.k8s.io", "RuntimeClass", "", name) if name else None


def class_selector(found: Object | None) -> Term:
    """Returns the selector that admission adds to each pod of this RuntimeClass.

    The class's tolerations are left out, since they come too late for the DaemonSet controller.
    """
    selector = dig(found.body, "scheduling", "nodeSelector") if found else None
    pairs = selector.items() if isinstance(selector, dict) else ()
    return tuple(Requirement(key, "In", (str(value or ""),)) for key, value in pairs)


def stated(container: Container, side: str) -> Counter[str]:
    """Returns a container's `requests` or `limits`. A limit stands in for a request that is left out."""
    resources = container.get("resources", {})
    limits = resources.get("limits", {})
    return amounts(limits if side == "limits" else {**limits, **resources.get("requests", {})})


def pod_total(inventory: Inventory, workload: Workload, side: str = "requests") -> Counter[str]:
    """Adds a pod's demands up as the scheduler does: init containers run one at a time, beside earlier sidecars."""
    running, peak = Counter[str](), Counter[str]()
    for container in workload.pod.get("initContainers", ()):
        if container.get("restartPolicy") == "Always":
            running += stated(container, side)
        else:
            peak |= running + stated(container, side)
    for container in workload.pod.get("containers", ()):
        running += stated(container, side)
    found = runtime_class(inventory, workload)
    return (running | peak) + amounts(dig(found.body, "overhead", "podFixed") if found else None)


def over_quota(inventory: Inventory, quota: Object, pods: Mapping[Workload, int]) -> Iterator[tuple[Workload, Finding]]:
    """Yields each DaemonSet that the quota holds back. `pods` says how many pods each wants.

    Where only some pods are turned away, a race decides which, so the finding is a warning.
    """
    scaled = (workload for workload in inventory.workloads if workload.kind in ("Deployment", "StatefulSet"))
    replicas = {workload: workload.source.spec.get("replicas", 1) for workload in scaled}
    counted = {
        workload: count for workload, count in {**pods, **replicas}.items() if count and _is_in_scope(quota, workload)
    }
    remedy = f"Raise the limit in {quota}, or use another namespace."
    for key, limit in amounts(dig(quota.spec, "hard")).items():
        side, name = key.split(".", 1) if key.startswith(("requests.", "limits.")) else ("requests", key)
        is_count = key in ("pods", "count/pods")
        use = {workload: ONE if is_count else pod_total(inventory, workload, side)[name] for workload in counted}
        total = sum(use[workload] * count for workload, count in counted.items())
        allowed = f"{quota}, which allows {amount_text(key, limit)}"
        for workload in (workload for workload in counted if workload in pods):
            if use[workload] > limit:
                yield workload, Finding("error", workload, f"gets no pod past {allowed}", remedy)
            elif use[workload] and total > limit:
                reason = f"falls under {allowed} where {amount_text(key, total)} are wanted"
                yield workload, Finding("warning", workload, reason, remedy)
            elif name in _COMPUTE and any(name not in stated(container, side) for container in workload.containers):
                reason = f"has a container without the {side}.{name} that {quota} demands, unless a LimitRange adds it"
                yield (
                    workload,
                    Finding("warning", workload, reason, f"Give every container {side}.{name}.", ["resources"]),
                )


def _is_in_scope(quota: Object, workload: Workload) -> bool:
    if quota.namespace != workload.namespace and quota.namespace and workload.namespace:
        return False
    named = quota.spec.get("scopes")
    names = named if isinstance(named, list) else ()
    scopes: list[Any] = [{"scopeName": str(name), "operator": "Exists"} for name in names]
    best_effort = not any(stated(container, "requests")[name] for container in workload.containers for name in _COMPUTE)
    holds = {"BestEffort": best_effort, "NotBestEffort": not best_effort, "NotTerminating": True}
    return all(
        requirement(scope).met_by(workload.pod.get("priorityClassName") or None)
        if scope.get("scopeName") == "PriorityClass"
        else holds.get(scope.get("scopeName", ""), False)
        for scope in (*(dig(quota.spec, "scopeSelector", "matchExpressions") or ()), *scopes)
    )
