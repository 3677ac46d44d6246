"""Verifies that an agent is applied as the manifests have it, and that its pods and its controller's work."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from cdk8s_gpu.analysis.dependencies import broken_agents, controllers_of
from cdk8s_gpu.analysis.descriptions import Job
from cdk8s_gpu.analysis.finding import Finding
from cdk8s_gpu.analysis.inventory import Workload
from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.analysis.placement import Placement
from cdk8s_gpu.analysis.selectors import selects
from cdk8s_gpu.analysis.verify.live import LiveCluster, LiveDaemonSet
from cdk8s_gpu.analysis.verify.pods import LivePod, has_version, images_of, operand_image, other_image, pod_fault
from cdk8s_gpu.analysis.verify.results import Observations, Urgency, some_of
from cdk8s_gpu.analysis.verify.templates import template_differences
from cdk8s_gpu.model.images import parse_image

_APPLY = "Apply the folder, or find out why your GitOps tool has not. If someone changed the cluster, commit that."
_NOT_MADE = pod_fault(
    "the DaemonSet controller has not made one",
    "Read the DaemonSet's events with `kubectl describe`: a quota or an admission rule may refuse the pod.",
)
_OPERATOR = "Read the operator's log, and the status of its resource."
_NOT_ARRIVED = f"Check that its resource is applied as the manifests have it. {_OPERATOR}"


class AgentState(NamedTuple):
    """How an agent is doing on one node."""

    pod: LivePod | None = None
    changing: bool = False
    """Whether it is starting or being replaced, so that what it reports cannot be judged yet."""
    cause: str = ""
    """Why it does not work, as a clause."""


class AgentVerifier:
    """Reports what is wrong with the agents' DaemonSets and pods."""

    def __init__(self, placement: Placement, live: LiveCluster, observations: Observations) -> None:
        self._placement, self._inventory = placement, placement.inventory
        self._live, self._observations = live, observations
        short = (counterpart for counterpart in live.daemon_sets.values() if counterpart.unlisted_pods)
        self._only_unlisted = {
            counterpart for counterpart in short if len(live.vacant_nodes(counterpart)) <= counterpart.unlisted_pods
        }
        """The DaemonSets whose status counts every pod that the file lacks."""

    def compare(self, workload: Workload, counterparts: Sequence[LiveDaemonSet], nodes: Sequence[str]) -> None:
        """Reports where the cluster's DaemonSet is not the manifests'. `nodes` are those that should have it."""
        if workload.by_operator:
            finding = self._operands_difference(workload, counterparts, is_needed=bool(nodes))
        else:
            finding = _difference(workload, counterparts)
        if finding and workload.by_operator and self._has_new_controller(workload):
            reason = f"The operator has just started, and has not brought {workload} up to date."
            for node in nodes or [""]:
                self._observations.under_way(reason, node)
                self._observations.excuse(node, reason)
        elif finding:
            for node in nodes or [""]:
                self._observations.add(finding.check, node, finding, Urgency.ALWAYS)
        elif any(counterpart.unobserved and not counterpart.rolling for counterpart in counterparts):
            problem = "The DaemonSet controller has not acted on its latest change, and none of its pods has moved."
            remedy = "If it was applied a moment ago, ask again. If not, read its events and the controller's log."
            for node in nodes or [""]:
                finding = Finding("error", workload, problem, remedy)
                self._observations.add("stalled-rollout", node, finding, Urgency.ALWAYS)

    def _operands_difference(
        self, workload: Workload, counterparts: Sequence[LiveDaemonSet], is_needed: bool
    ) -> Finding | None:
        if not counterparts:  # An operator may leave out a DaemonSet that no node needs.
            problem = f"The operator has not made {workload}."
            return Finding("error", workload, problem, _OPERATOR, check="not-applied") if is_needed else None
        self._observations.unverified("The settings of an operator's DaemonSets, other than their images.")
        wanted = workload.agent_container.get("image", "")
        for counterpart in counterparts if wanted else ():
            # Under another name, an image is still known by its program.
            seen = operand_image(wanted, counterpart.images) or counterpart.workload.agent_container.get("image", "")
            problem = f"{counterpart.workload} has the image {seen}, and the manifests have {wanted}."
            if not seen:
                self._observations.unverified(f"The image of {counterpart.workload}, since it has another name.")
            elif not (operand_image(wanted, counterpart.images) and has_version(seen, wanted)):
                return Finding("error", workload, problem, _NOT_ARRIVED, check="stale-image")
            elif parse_image(seen)[:2] != parse_image(wanted)[:2]:  # A webhook may have changed the registry.
                return Finding("warning", workload, problem, _NOT_ARRIVED, check="stale-image")
        return None

    def _has_new_controller(self, workload: Workload) -> bool:
        """Returns whether the operator is starting, or has become ready too lately to have acted."""
        pods = (pod for controller in controllers_of(self._inventory, workload) for pod in self._pods_of(controller))
        return any(self._live.is_recent(pod.created) and not self._live.failure(pod) for pod in pods)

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
            fault = pod_fault("it has been terminating for over 15 minutes", remedy)
            return self._unready(workload, pod, fault, Urgency.SLOW)
        images = other_image(counterpart.images, pod.images)
        outdated = images or (
            counterpart.behind and pod.labels.get("pod-template-generation") != counterpart.generation
        )
        if failure := self._live.failure(pod):
            has_crashed = pod.has_failed or (pod.loop and failure is pod.loop.fault)
            return self._unready(workload, pod, failure, Urgency.FAILURE if has_crashed else Urgency.SLOW)
        if pod.fault:
            return self._changing(workload, node, pod, "is rolling out" if counterpart.rolling else "is starting")
        if outdated and counterpart.rolling:
            return self._changing(workload, node, pod)
        if outdated and not (workload.by_operator and node.name in self._observations.awaits_upgrade):
            what = f"runs {images[0]}, not {images[1]}" if images else "is from an earlier template"
            why, remedy = _why_not_replaced(counterpart)
            check = "stale-image" if images else "stalled-rollout"
            self._observations.add(check, node.name, Finding("error", workload, f"The pod {what}: {why}.", remedy))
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

    def check_deployments(self) -> None:
        """Reports what is wrong with the Deployments, as far as their pods show it. The file has only those."""
        inventory = self._inventory
        needed = {controller for agent in inventory.daemon_sets for controller in controllers_of(inventory, agent)}
        for workload in inventory.workloads:
            if workload.kind == "Deployment" and workload.source.spec.get("replicas") != 0:
                self._check_deployment(workload, is_needed=workload in needed or workload.job == Job.CONTROLLER)

    def _check_deployment(self, workload: Workload, is_needed: bool) -> None:
        pods, wanted = self._pods_of(workload), images_of(workload.containers)
        staying = [pod for pod in pods if pod.deleted is None or self._live.is_recent(pod.deleted)]
        if not staying:
            remedy = "Check that it is applied, and read its events with `kubectl describe`."
            finding = Finding("error" if is_needed else "warning", workload, "It has no pod.", remedy)
            if agents := [agent.name for agent in broken_agents(self._placement, [finding]) if agent is not workload]:
                finding = replace(finding, problem=f"It has no pod, and a new node needs it for {some_of(agents)}.")
            self._observations.add("missing-agent", "", finding)
            return
        if all(other_image(wanted, pod.images) for pod in staying):
            seen, image = other_image(wanted, staying[0].images) or ("", "")
            finding = Finding("error", workload, f"The pod runs {seen}, not {image}.", _APPLY)
            self._observations.add("stale-image", staying[0].node, finding, Urgency.ALWAYS)
            return
        current = [pod for pod in staying if pod.deleted is None and not other_image(wanted, pod.images)]
        if not all(pod.fault or self._live.failure(pod) for pod in current):
            return  # One pod that works is enough.
        failures = [(pod, failure) for pod in current if (failure := self._live.failure(pod))]
        for pod, failure in failures:
            self._unready(workload, pod, failure, Urgency.ALWAYS)
        if not failures:
            self._observations.under_way(f"{workload} is starting.")
            if is_needed:
                self._observations.wait_for(str(workload))

    def _pods_of(self, deployment: Workload) -> list[LivePod]:
        nearby = (pod for pod in self._live.pods.values() if deployment.namespace in ("", pod.namespace))
        return [pod for pod in nearby if not pod.daemon_set and selects(deployment.selector, pod.labels)]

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

    def _unready(self, workload: Workload, pod: LivePod, fault: Finding, urgency: Urgency) -> AgentState:
        problem = f"The pod {'is not' if pod.fault or pod.deleted else 'does not stay'} ready: {fault.problem}."
        self._observations.add("unready-agent", pod.node, replace(fault, subject=workload, problem=problem), urgency)
        return AgentState(pod, cause=fault.problem)


def _difference(workload: Workload, counterparts: Sequence[LiveDaemonSet]) -> Finding | None:
    if not counterparts:
        return Finding("error", workload, "The cluster does not have this DaemonSet.", _APPLY, check="not-applied")
    if images := other_image(images_of(workload.containers), counterparts[0].images):
        problem = f"The cluster's DaemonSet has the image {images[0]}, and the manifests have {images[1]}."
        return Finding("error", workload, problem, _APPLY, check="stale-image")
    if fields := list(template_differences(workload, counterparts[0].workload)):
        problem = f"The cluster's DaemonSet differs in {some_of(fields)}."
        return Finding("error", workload, problem, _APPLY, check="not-applied")
    return None


def _why_not_replaced(counterpart: LiveDaemonSet) -> tuple[str, str]:
    """Returns why an outdated pod is still there, and the remedy."""
    if counterpart.on_delete:
        return "the update strategy is OnDelete", "Delete the pod when its node can spare it."
    if counterpart.behind:
        return "the rollout has not moved for 15 minutes", "Repair the pods that are not ready: they hold it up."
    return "it was changed after it was made", "Delete the pod, and find out what changed it."
