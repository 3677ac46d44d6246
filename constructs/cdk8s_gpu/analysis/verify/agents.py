"""Verifies that an agent is applied as the manifests have it, that its pods work, and what it reports on a node."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from cdk8s_gpu.analysis.finding import NOWHERE, Finding, Severity
from cdk8s_gpu.analysis.inventory import Inventory, Workload
from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.analysis.selectors import selects
from cdk8s_gpu.analysis.verify.live import Condition, LiveCluster, LiveDaemonSet, LiveNode
from cdk8s_gpu.analysis.verify.pods import LivePod, images_of, other_image, pod_fault
from cdk8s_gpu.analysis.verify.results import Observations, some_of
from cdk8s_gpu.analysis.verify.templates import template_differences

_APPLY = "Apply the folder, or find out why your GitOps tool has not. If someone changed the cluster, commit that."
_NOT_MADE = pod_fault(
    "the DaemonSet controller has not made one",
    "Read the DaemonSet's events with `kubectl describe`: a quota or an admission rule may refuse the pod.",
)
_OPERATOR = "Read the operator's log, and the status of its resource."
_READ_CONDITION = "Read its message with `kubectl describe node`"


class AgentState(NamedTuple):
    """How an agent is doing on one node."""

    pod: LivePod | None = None
    changing: bool = False
    """Whether it is starting or being replaced, so that what it reports cannot be judged yet."""
    cause: str = ""
    """Why it does not work, as a clause."""


class AgentVerifier:
    """Reports what is wrong with the agents' DaemonSets and pods."""

    def __init__(self, live: LiveCluster, observations: Observations) -> None:
        self._live, self._observations = live, observations
        short = (counterpart for counterpart in live.daemon_sets.values() if counterpart.unlisted_pods)
        self._only_unlisted = {
            counterpart for counterpart in short if len(live.vacant_nodes(counterpart)) <= counterpart.unlisted_pods
        }
        """The DaemonSets whose status counts every pod that the file lacks."""

    def compare(self, workload: Workload, counterparts: Sequence[LiveDaemonSet], nodes: Sequence[str]) -> None:
        """Reports where the cluster's DaemonSet is not the manifests'. `nodes` are those that should have it."""
        if finding := self._difference(workload, counterparts, is_needed=bool(nodes)):
            for node in nodes or [""]:
                self._observations.add(finding.check, node, finding)

    def _difference(self, workload: Workload, counterparts: Sequence[LiveDaemonSet], is_needed: bool) -> Finding | None:
        if workload.by_operator:
            if counterparts:
                self._observations.unverified(
                    "Whether an operator's DaemonSets have the images and settings that it was given."
                )
            elif is_needed:  # An operator may leave out a DaemonSet that no node needs.
                problem = f"The operator has not made it for {workload.source}."
                return Finding("error", workload, problem, _OPERATOR, check="not-applied")
        elif not counterparts:
            return Finding("error", workload, "The cluster does not have this DaemonSet.", _APPLY, check="not-applied")
        elif images := other_image(images_of(workload.containers), counterparts[0].images):
            problem = f"The cluster's DaemonSet has the image {images[0]}, and the manifests have {images[1]}."
            return Finding("error", workload, problem, _APPLY, check="stale-image")
        elif fields := list(template_differences(workload, counterparts[0].workload)):
            problem = f"The cluster's DaemonSet differs in {some_of(fields)}."
            return Finding("error", workload, problem, _APPLY, check="not-applied")
        return None

    def state(self, workload: Workload, counterparts: Sequence[LiveDaemonSet], node: Node) -> AgentState:
        """Reports what is wrong with the agent on a node that should have it."""
        if not counterparts:
            return AgentState(cause="the cluster does not have its DaemonSet")
        counterpart = next((counterpart for counterpart in counterparts if node.name in counterpart.pods), None)
        if counterpart is None:
            return self._without_pod(workload, counterparts, node)
        pod = max(counterpart.pods[node.name], key=lambda pod: (pod.deleted is None, pod.created))
        if pod.deleted is not None:
            if self._live.is_recent(pod.deleted):
                return self._changing(workload, node, pod)
            remedy = "Look at the node's kubelet, and at the pod's finalizers."
            return self._unready(workload, pod, pod_fault("it has been terminating for over 15 minutes", remedy))
        images = other_image(counterpart.images, pod.images)
        outdated = images or (
            counterpart.behind and pod.labels.get("pod-template-generation") != counterpart.generation
        )
        if failure := self._live.failure(pod):
            return self._unready(workload, pod, failure)
        if pod.fault:
            return self._changing(workload, node, pod, "is rolling out" if counterpart.rolling else "is starting")
        if outdated and counterpart.rolling:
            return self._changing(workload, node, pod)
        if outdated:
            what = f"runs {images[0]}, not {images[1]}" if images else "is from an earlier template"
            why, remedy = _why_not_replaced(counterpart)
            check = "stale-image" if images else "stalled-rollout"
            by_design = workload.by_operator and counterpart.on_delete  # An operator waits for a node's jobs to end.
            severity: Severity = "warning" if by_design else "error"
            self._observations.add(check, node.name, Finding(severity, workload, f"The pod {what}: {why}.", remedy))
            return AgentState(pod, cause="its pod is out of date")
        if self._live.has_just_become_ready(pod):
            return self._changing(workload, node, pod, "has only just become ready")
        return AgentState(pod)

    def is_replacing(self, counterpart: LiveDaemonSet, node: Node) -> bool:
        """Returns whether a rollout has reached the node, and has not failed there."""
        if not counterpart.rolling:
            return False
        for pod in counterpart.pods.get(node.name, ()):
            is_in_progress = pod.deleted or (pod.fault and not self._live.failure(pod))
            if is_in_progress and self._live.is_recent(pod.deleted or pod.created):
                return True
        return False

    def check_deployments(self, inventory: Inventory) -> None:
        """Reports what is wrong with the Deployments, as far as their pods show it. The file has only those."""
        for workload in inventory.workloads:
            if workload.kind != "Deployment" or workload.source.spec.get("replicas") == 0:
                continue
            nearby = (pod for pod in self._live.pods.values() if workload.namespace in ("", pod.namespace))
            pods = [pod for pod in nearby if not pod.daemon_set and selects(workload.selector, pod.labels)]
            wanted = images_of(workload.containers)
            if not pods:
                remedy = "Check that it is applied, and read its events with `kubectl describe`."
                finding = Finding("warning", workload, "It has no pod in the file.", remedy)
                self._observations.add("missing-agent", "", finding)
            elif all(other_image(wanted, pod.images) for pod in pods):
                seen, image = other_image(wanted, pods[0].images) or ("", "")
                finding = Finding("error", workload, f"The pod runs {seen}, not {image}.", _APPLY)
                self._observations.add("stale-image", pods[0].node, finding)
            current = [pod for pod in pods if pod.deleted is None and not other_image(wanted, pod.images)]
            if not all(pod.fault or self._live.failure(pod) for pod in current):
                continue  # One pod that works is enough.
            for pod in current:
                if failure := self._live.failure(pod):
                    self._unready(workload, pod, failure)
                else:
                    self._observations.under_way(f"{workload} is starting.")

    def _without_pod(self, workload: Workload, counterparts: Sequence[LiveDaemonSet], node: Node) -> AgentState:
        obstacles = [counterpart.obstacle_on(node) for counterpart in counterparts]
        fault = obstacles[0] if obstacles[0] and all(obstacles) else _NOT_MADE
        # On a first install, the agents that write its labels are starting too.
        is_new = any(self._live.is_recent(counterpart.created) for counterpart in counterparts)
        is_rolling = any(counterpart.rolling for counterpart in counterparts)
        if (is_new and fault.label) or (is_rolling and not all(obstacles)):
            return self._changing(workload, node, None)
        if not all(obstacles) and self._only_unlisted.intersection(counterparts):
            self._observations.unverified(f"{workload}, since its pod is not in the file.", node.name)
            return AgentState()
        finding = replace(fault, subject=workload, problem=f"It has no pod: {fault.problem}.")
        self._observations.add("missing-agent", node.name, finding)
        return AgentState(cause=f"it has no pod, since {fault.problem}")

    def _changing(self, workload: Workload, node: Node, pod: LivePod | None, how: str = "is rolling out") -> AgentState:
        self._observations.under_way(f"{workload} {how}.", node.name)
        return AgentState(pod, changing=True)

    def _unready(self, workload: Workload, pod: LivePod, fault: Finding) -> AgentState:
        problem = f"The pod {'is not' if pod.fault or pod.deleted else 'does not stay'} ready: {fault.problem}."
        self._observations.add("unready-agent", pod.node, replace(fault, subject=workload, problem=problem))
        return AgentState(pod, cause=fault.problem)


def _why_not_replaced(counterpart: LiveDaemonSet) -> tuple[str, str]:
    """Returns why an outdated pod is still there, and the remedy."""
    if counterpart.on_delete:
        return "the update strategy is OnDelete", "Delete the pod when its node can spare it."
    if counterpart.behind:
        return "the rollout has not moved for 15 minutes", "Repair the pods that are not ready: they hold it up."
    return "it was changed after it was made", "Delete the pod, and find out what changed it."


def check_conditions(observations: Observations, entry: LiveNode, reporters: Mapping[str, AgentState]) -> None:
    """Reports the node's conditions that are raised, unknown or absent.

    `reporters` has, for each condition that the manifests give the node, the state of the agent that reports it.
    """
    node = entry.node.name
    for name, state in reporters.items():
        condition = entry.conditions.get(name)
        if condition and condition.status == "True":
            remedy = f"{_READ_CONDITION}, and drain the node."
            finding = Finding("error", NOWHERE, f"{_stated(name, condition)}.", remedy)
            observations.add("health-condition", node, finding)
        elif state.changing:
            continue
        elif condition and condition.status != "False":
            cause = state.cause or "the check timed out, or could not run"
            problem = f"{_stated(name, condition)}. Likely cause: {cause}."
            finding = Finding("error", NOWHERE, problem, f"{_READ_CONDITION}, and the health agent's log.")
            observations.add("health-condition", node, finding)
        elif not condition and not state.cause:
            problem = f"The health agent is ready, and has not reported {name}."
            finding = Finding("warning", NOWHERE, problem, "Read its log: it may lack the right to update nodes.")
            observations.add("health-condition", node, finding)
    if not entry.node.hardware.vendors:
        return
    for name, condition in entry.conditions.items():
        if name not in reporters and _looks_raised(name, condition):
            problem = f"{_stated(name, condition)}. No agent in the manifests is known to report it."
            remedy = f"{_READ_CONDITION}. If its check is gone, remove the condition."
            finding = Finding("warning", NOWHERE, problem, remedy)
            observations.add("health-condition", node, finding)


def _stated(name: str, condition: Condition) -> str:
    return f"The condition {name} is {condition.status}" + (f" ({condition.reason})" if condition.reason else "")


def _looks_raised(name: str, condition: Condition) -> bool:
    """Returns whether another agent's condition reports a fault, as far as its name tells."""
    if name.endswith(("Problem", "Unhealthy", "Error", "Errors")):
        return condition.status != "False"
    return name != "Ready" and name.endswith(("Ready", "Healthy")) and condition.status == "False"
