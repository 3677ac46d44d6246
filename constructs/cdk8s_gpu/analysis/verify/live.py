"""What is kept of a live file: its nodes, DaemonSets and pods, and the time at which it was taken."""

import statistics
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from cdk8s_gpu.analysis.finding import NOWHERE, Finding
from cdk8s_gpu.analysis.inventory import Catalogue, Object, Workload, dig, workloads_of
from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.analysis.nodes.listed import node_from_object
from cdk8s_gpu.analysis.placement.scheduling import untolerated
from cdk8s_gpu.analysis.reading import Manifest
from cdk8s_gpu.analysis.reading.text import display_name
from cdk8s_gpu.analysis.selectors import NODE_NAME
from cdk8s_gpu.analysis.verify.listing import live_objects
from cdk8s_gpu.analysis.verify.pods import LivePod, images_of, parse_time, pod_fault, pod_from_object
from cdk8s_gpu.model import ConfigError, Json, listed
from cdk8s_gpu.model.manifests import api_group
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.platforms._traits import LEAVING_TAINTS

GRACE_SECONDS = 15 * 60
"""How long a node may take to join, a pod to start, and a rollout to reach its next pod."""
_REPORT_SECONDS = 3 * 60
"""How long a ready agent may take to register with the kubelet, and the kubelet to report that."""
_FIRST_POD_SECONDS = 5 * 60
_HEARTBEAT_SECONDS = 6 * 60
"""A kubelet reports every five minutes, so heartbeats that are further apart come from clocks that differ."""
_RESTARTS_AT_BOOT = 10
"""The kubelet's back-off leaves room for fewer restarts than this in the time that a node has to come up."""
CORDON = "node.kubernetes.io/unschedulable"
_AGENTS_OWNERS = ("DaemonSet", "ReplicaSet")

HOW_TO_LIST = "Give all that `kubectl get nodes,ds,pods -A -o json` prints for this cluster."


class Condition(NamedTuple):
    status: str
    reason: str
    since: float
    heartbeat: float


class LiveNode(NamedTuple):
    node: Node
    line: int
    created: float
    deleted: float
    """When its deletion was asked for, or 0."""
    cordoned: bool
    conditions: Mapping[str, Condition]
    capacity: Mapping[str, int]
    allocatable: Mapping[str, int]
    """Like `capacity`, it holds only extended resources."""
    taint_times: Mapping[str, float]
    """When each taint was added, by its key. It is 0 where the taint does not say."""
    noted_times: Mapping[str, float]
    """The annotations whose value is a Unix time."""

    @property
    def ready(self) -> Condition | None:
        return self.conditions.get("Ready")

    @property
    def is_down(self) -> bool:
        return self.ready is not None and self.ready.status != "True"

    @property
    def heartbeat(self) -> float:
        """Returns when its kubelet last reported, by the node's own clock, or 0."""
        return self.ready.heartbeat if self.ready else 0

    @property
    def leaving(self) -> bool:
        return bool(self.deleted) or any(key.startswith(LEAVING_TAINTS) for key in self.taint_times)

    @property
    def leaving_since(self) -> float:
        """Returns when it was first marked for removal, or else when it went down. It is 0 if that is not known."""
        times = [self.deleted, *(time for key, time in self.taint_times.items() if key.startswith(LEAVING_TAINTS))]
        return min(filter(None, times), default=self.ready.since if self.ready and self.is_down else 0)


class LiveDaemonSet:
    """A DaemonSet of the cluster."""

    def __init__(self, workload: Workload) -> None:
        source, status = workload.source, workload.source.body.get("status") or {}
        self.workload = workload
        self.images = images_of(workload.containers)
        self.owners = {(owner["kind"], owner["name"]) for owner in source.metadata.get("ownerReferences") or ()}
        self.created = parse_time(source.metadata.get("creationTimestamp"))
        self.generation = source.annotations.get("deprecated.daemonset.template.generation")
        self.on_delete = dig(source.spec, "updateStrategy", "type") == "OnDelete"
        self.pause = int(source.spec.get("minReadySeconds") or 0)
        self.counted = max(int(status.get(key) or 0) for key in ("currentNumberScheduled", "numberReady"))
        """On how many nodes its status says that it has a pod."""
        self.unobserved = int(status.get("observedGeneration") or 0) < int(source.metadata.get("generation") or 0)
        self.behind = int(status.get("updatedNumberScheduled") or 0) < int(status.get("desiredNumberScheduled") or 0)
        self.pods: dict[str, list[LivePod]] = {}
        """Its pods by node. A node has two while one replaces the other."""
        self.rolling = False
        """Whether a rollout is under way, and has not stalled."""

    @property
    def unlisted_pods(self) -> int:
        """Returns how many of the pods that its status counts are not in the file."""
        return max(0, self.counted - len(self.pods))

    def obstacle_on(self, node: Node) -> Finding | None:
        """Returns what keeps its pod off the node as that is now, or None if nothing does."""
        if taints := untolerated(self.workload, node.taints):
            remedy = "Remove the taint, or declare it in the pool so that the agents tolerate it."
            return pod_fault(f"it does not tolerate the taint {listed(list(map(str, taints)))}", remedy)
        labels = {**node.labels, NODE_NAME: node.name}
        unmet = []
        for term in self.workload.terms:
            unmet.append([wanted for wanted in term if not wanted.met_by(labels.get(wanted.key))])
        nearest = min(unmet, key=len, default=[])
        if not nearest:
            return None
        problem = f"the node does not meet {listed(list(map(str, nearest)))}"
        remedy = "Restore the label, or look at the agent that writes it."
        return Finding("error", NOWHERE, problem, remedy, label=nearest[0].key)


@dataclass
class LiveCluster:
    """The cluster as the live file shows it."""

    file: str
    nodes: dict[str, LiveNode] = field(default_factory=dict)
    daemon_sets: dict[tuple[str, str], LiveDaemonSet] = field(default_factory=dict)
    pods: dict[tuple[str, str], LivePod] = field(default_factory=dict)
    """The pods of DaemonSets and Deployments. No other pod can be an agent's."""
    namespaces: set[str] = field(default_factory=set)
    """The namespaces that have any pod."""
    now: float = 0.0
    """When the file was taken, by its timestamps. No clock is asked, so the same file always gives the same result."""
    others: list[Manifest] = field(default_factory=list)
    """The custom resources that were listed too."""

    def is_recent(self, when: float, extra_seconds: int = 0) -> bool:
        """Returns whether the time is within the grace period before the file was taken."""
        return bool(when) and abs(self.now - when) <= GRACE_SECONDS + extra_seconds

    def is_just_now(self, when: float) -> bool:
        """Returns whether the time is too recent for others to have acted on what happened then."""
        return bool(when) and abs(self.now - when) <= _REPORT_SECONDS

    def failure(self, pod: LivePod) -> Finding | None:
        """Returns what is wrong with a pod, or None if it is sound or may still be starting."""
        if pod.has_failed:
            return pod.fault
        booted = self._booted(pod)
        if pod.loop and self.is_recent(pod.loop.ended):
            # On a node that has just come up, agents may crash until the driver is loaded.
            is_from_boot = pod.loop.ended <= booted + GRACE_SECONDS and pod.loop.restarts <= _RESTARTS_AT_BOOT
            if not is_from_boot:
                return pod.loop.fault
        return None if self.is_recent(max(pod.started, booted)) else pod.fault

    def has_just_become_ready(self, pod: LivePod) -> bool:
        return self.is_just_now(max(pod.ready_since, self._booted(pod)))

    def skewed_nodes(self) -> list[str]:
        """Returns the ready nodes whose clock is far from the others'."""
        ready = (entry for entry in self.nodes.values() if entry.heartbeat and not entry.is_down)
        return sorted(entry.node.name for entry in ready if not self.is_recent(entry.heartbeat))

    def vacant_nodes(self, daemon_set: LiveDaemonSet) -> list[str]:
        """Returns the nodes that the DaemonSet could run on, and for which the file has no pod of it."""
        without = (entry.node for name, entry in self.nodes.items() if name not in daemon_set.pods)
        return [node.name for node in without if not daemon_set.obstacle_on(node)]

    def _booted(self, pod: LivePod) -> float:
        """Returns when the pod's node last came up. It is 0 if the pod ran on, since the node then only flapped."""
        entry = self.nodes.get(pod.node)
        if not (entry and entry.ready) or entry.is_down:
            return 0
        ran_on = 0 < pod.running_since < entry.ready.since - _FIRST_POD_SECONDS
        return 0 if ran_on else entry.ready.since


def read_live(path: str | Path, catalogue: Catalogue, platform: Platform | None = None) -> LiveCluster:
    live = LiveCluster(display_name(path))
    node_times: set[float] = set()
    try:
        for manifest in live_objects(path):
            node_times.add(_add(live, manifest, catalogue, platform))
    except ConfigError as error:
        raise ConfigError(f"{error}\n{HOW_TO_LIST}") from None
    parts = {"nodes": live.nodes, "DaemonSets": live.daemon_sets, "pods": live.namespaces}
    if absent := [f"no {kind}" for kind, found in parts.items() if not found]:
        raise ConfigError(f"{live.file}: there are {listed(absent)} in it. {HOW_TO_LIST}")
    live.now = max(live.now, _time_on_most_nodes(live, node_times))
    for pod in live.pods.values():
        if owner := live.daemon_sets.get((pod.namespace, pod.daemon_set)):
            owner.pods.setdefault(pod.node, []).append(pod)
    for daemon_set in live.daemon_sets.values():
        steps = (
            _last_rollout_step(pod, live.nodes.get(node)) for node, pods in daemon_set.pods.items() for pod in pods
        )
        moved = live.is_recent(max(daemon_set.created, *steps, 0), daemon_set.pause)
        daemon_set.rolling = moved and (daemon_set.unobserved or daemon_set.behind)
    return live


def _time_on_most_nodes(live: LiveCluster, times: set[float]) -> float:
    """Returns the newest of the times that nodes wrote, but for those of a clock that is ahead of most."""
    heartbeats = [entry.heartbeat for entry in live.nodes.values() if entry.heartbeat and not entry.is_down]
    if not heartbeats:
        return max(times)
    usual = statistics.median_low(heartbeats)
    return max(usual, *(time for time in times if time <= usual + _HEARTBEAT_SECONDS), 0)


def _last_rollout_step(pod: LivePod, node: LiveNode | None) -> float:
    """Returns when a rollout last touched the pod, or 0.

    Pods that come and go with their nodes do not count, since they would hide a rollout that has stalled.
    """
    if node is None or node.deleted:
        return 0
    return pod.deleted or (pod.created if pod.created - node.created > _FIRST_POD_SECONDS else 0)


def _add(live: LiveCluster, manifest: Manifest, catalogue: Catalogue, platform: Platform | None) -> float:
    """Keeps an object, and moves `now` on to the API server's times in it. Returns the newest time of a node's."""
    body = manifest.body
    kind, name = body["kind"], body["metadata"].get("name")
    try:
        if kind == "Pod":
            live.namespaces.add(body["metadata"].get("namespace") or "default")
            if any(owner["kind"] in _AGENTS_OWNERS for owner in body["metadata"].get("ownerReferences") or ()):
                pod = pod_from_object(body)
                live.pods[pod.namespace, name] = pod
                live.now = max(live.now, pod.deleted or 0)
        elif kind == "Node":
            live.nodes[name] = _node(manifest, platform)
        elif kind == "DaemonSet":
            _require_text_variables(body)
            for workload in workloads_of(Object(manifest, catalogue.custom_specs, "default"), catalogue):
                live.daemon_sets[workload.namespace, name] = LiveDaemonSet(workload)
        else:
            if "." in api_group(body):
                live.others.append(manifest)
            return 0
        live.now = max(live.now, parse_time(body["metadata"].get("creationTimestamp")))
        return _newest_condition(body)
    except ConfigError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError):  # The value is not shown: it may be a secret.
        raise ConfigError(f"{live.file}:{manifest.line}: {kind} {name} is not as the API server gives it.") from None


def _require_text_variables(daemon_set: Json) -> None:
    """Raises `TypeError` for a variable that is not text, since the usual message would quote its value."""
    pod = daemon_set["spec"]["template"]["spec"]
    for container in (*pod["containers"], *(pod.get("initContainers") or ())):
        if not all(isinstance(variable.get("value"), str | None) for variable in container.get("env") or ()):
            raise TypeError


def _newest_condition(body: Json) -> float:
    conditions = dig(body, "status", "conditions") or ()
    times = [
        condition.get(key) or "" for condition in conditions for key in ("lastHeartbeatTime", "lastTransitionTime")
    ]
    return parse_time(max(times, default=""))  # In UTC they sort as text.


def _node(manifest: Manifest, platform: Platform | None) -> LiveNode:
    metadata, status = manifest.body["metadata"], manifest.body["status"]
    capacity, allocatable = (
        {name: _count(amount) for name, amount in (status.get(key) or {}).items() if "/" in name}
        for key in ("capacity", "allocatable")
    )
    conditions = {
        str(condition["type"]): Condition(
            str(condition["status"]),
            str(condition.get("reason") or ""),
            parse_time(condition.get("lastTransitionTime")),
            parse_time(condition.get("lastHeartbeatTime")),
        )
        for condition in status.get("conditions") or ()
    }
    node, spec = node_from_object(manifest.body, platform), manifest.body.get("spec") or {}
    # The cluster autoscaler has the time as its taint's value.
    taint_times = {
        taint.get("key", ""): parse_time(taint.get("timeAdded")) or _unix_time(taint.get("value"))
        for taint in spec.get("taints") or ()
    }
    annotations = metadata.get("annotations") or {}
    return LiveNode(
        node=node,
        line=manifest.line,
        created=parse_time(metadata.get("creationTimestamp")),
        deleted=parse_time(metadata.get("deletionTimestamp")),
        cordoned=bool(spec.get("unschedulable")) or CORDON in taint_times,
        conditions=conditions,
        capacity=capacity,
        allocatable=allocatable,
        taint_times=taint_times,
        noted_times={key: time for key, value in annotations.items() if (time := _unix_time(value))},
    )


def _unix_time(value: object) -> float:
    return float(value) if isinstance(value, str) and len(value) == 10 and value.isdecimal() else 0


def _count(amount: object) -> int:
    """Returns an amount as a number of devices.

    The API server writes 1000 as `1k`. An amount with another suffix counts no devices, and gives 1 since it is not
    zero.
    """
    text = str(amount)
    if text.isdecimal():
        return int(text)
    return int(text[:-1]) * 1000 if text.endswith("k") else 1
