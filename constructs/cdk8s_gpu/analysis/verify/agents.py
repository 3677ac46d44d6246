"""Whether an agent is applied as the manifests have it, and whether its pod on a node is there, ready and current."""

from collections.abc import Sequence
from typing import NamedTuple

from cdk8s_gpu.analysis.inventory import Inventory, Workload
from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.analysis.selectors import selects
from cdk8s_gpu.analysis.verify.gaps import vacant_nodes
from cdk8s_gpu.analysis.verify.live import Live, LiveSet
from cdk8s_gpu.analysis.verify.obstacles import RESTORE_LABEL, obstacle
from cdk8s_gpu.analysis.verify.pods import LivePod, Trouble, images_of, other_image
from cdk8s_gpu.analysis.verify.results import Collector, some_of
from cdk8s_gpu.analysis.verify.templates import template_differences

_APPLY = "Apply the folder, or find out why your GitOps tool has not. If someone changed the cluster, commit that."
_NOT_MADE = (
    "the DaemonSet controller has not made one",
    "Read the DaemonSet's events with `kubectl describe`: a quota or an admission rule may refuse the pod.",
)
_OPERATOR = "Read the operator's log, and the status of its resource."


class AgentState(NamedTuple):
    pod: LivePod | None = None
    changing: bool = False
    """Whether it is starting or being replaced, so that what it reports cannot be judged yet."""
    cause: str = ""
    """Why it does not work, as a clause."""


class Agents:
    def __init__(self, live: Live, collector: Collector) -> None:
        self._live, self._out = live, collector
        short = (twin for twin in live.daemon_sets.values() if twin.gap)
        self._only_unlisted = {twin for twin in short if len(vacant_nodes(live, twin)) <= twin.gap}
        """The DaemonSets whose status counts every pod that the file lacks."""

    def compare(self, workload: Workload, twins: Sequence[LiveSet], nodes: Sequence[str]) -> None:
        """The DaemonSet in the manifests against the cluster's. `nodes` are those that should have it."""
        faults = []
        if not twins and workload.by_operator:
            if nodes:  # An operator may leave out a DaemonSet that no node needs.
                faults.append(("not-applied", f"The operator has not made it for {workload.source}.", _OPERATOR))
        elif not twins:
            faults.append(("not-applied", "The cluster does not have this DaemonSet.", _APPLY))
        elif workload.by_operator:
            self._out.unverified("Whether an operator's DaemonSets have the images and settings that it was given.")
        elif images := other_image(images_of(workload.containers), twins[0].images):
            problem = f"The cluster's DaemonSet has the image {images[0]}, and the manifests have {images[1]}."
            faults.append(("stale-image", problem, _APPLY))
        elif fields := list(template_differences(workload, twins[0].workload)):
            faults.append(("not-applied", f"The cluster's DaemonSet differs in {some_of(fields)}.", _APPLY))
        for check, problem, remedy in faults:
            for node in nodes or [""]:
                self._out.fault(check, node, workload, problem, remedy)

    def state(self, workload: Workload, twins: Sequence[LiveSet], node: Node) -> AgentState:
        """Reports what is wrong with the agent on a node that should have it."""
        if not twins:
            return AgentState(cause="the cluster does not have its DaemonSet")
        twin = next((twin for twin in twins if node.name in twin.pods), None)
        if twin is None:
            return self._without_pod(workload, twins, node)
        pod = max(twin.pods[node.name], key=lambda pod: (pod.deleted is None, pod.created))
        if pod.deleted is not None:
            if self._live.is_recent(pod.deleted):
                return self._changing(workload, node, pod)
            remedy = "Look at the node's kubelet, and at the pod's finalizers."
            return self._unready(workload, pod, Trouble("it has been terminating for over 15 minutes", remedy))
        images = other_image(twin.images, pod.images)
        outdated = images or (twin.behind and pod.labels.get("pod-template-generation") != twin.generation)
        if failure := self._live.failure(pod):
            return self._unready(workload, pod, failure)
        if pod.trouble:
            return self._changing(workload, node, pod, "is rolling out" if twin.rolling else "is starting")
        if outdated and twin.rolling:
            return self._changing(workload, node, pod)
        if outdated:
            what = f"runs {images[0]}, not {images[1]}" if images else "is from an earlier template"
            why, remedy = _why_not_replaced(twin)
            check = "stale-image" if images else "stalled-rollout"
            by_design = workload.by_operator and twin.on_delete  # An operator waits for a node's jobs to end.
            self._out.fault(check, node.name, workload, f"The pod {what}: {why}.", remedy, warning=by_design)
            return AgentState(pod, cause="its pod is out of date")
        if self._live.has_just_become_ready(pod):
            return self._changing(workload, node, pod, "has only just become ready")
        return AgentState(pod)

    def is_replacing(self, twin: LiveSet, node: Node) -> bool:
        """Whether a rollout has reached the node, and has not failed there."""
        steps = (
            pod.deleted or pod.created
            for pod in (twin.pods.get(node.name, ()) if twin.rolling else ())
            if pod.deleted or (pod.trouble and not self._live.failure(pod))
        )
        return any(map(self._live.is_recent, steps))

    def controllers(self, inventory: Inventory) -> None:
        """The file has no Deployments, but it has their pods."""
        for workload in inventory.workloads:
            if workload.kind != "Deployment" or workload.source.spec.get("replicas") == 0:
                continue
            nearby = (pod for pod in self._live.pods.values() if workload.namespace in ("", pod.namespace))
            pods = [pod for pod in nearby if not pod.daemon_set and selects(workload.selector, pod.labels)]
            wanted = images_of(workload.containers)
            if not pods:
                remedy = "Check that it is applied, and read its events with `kubectl describe`."
                self._out.fault("missing-agent", "", workload, "It has no pod in the file.", remedy, warning=True)
            elif all(other_image(wanted, pod.images) for pod in pods):
                seen, image = other_image(wanted, pods[0].images) or ("", "")
                self._out.fault("stale-image", pods[0].node, workload, f"The pod runs {seen}, not {image}.", _APPLY)
            current = [pod for pod in pods if pod.deleted is None and not other_image(wanted, pod.images)]
            for pod in current if all(pod.trouble or self._live.failure(pod) for pod in current) else ():
                if failure := self._live.failure(pod):
                    self._unready(workload, pod, failure)
                else:
                    self._out.under_way(f"{workload} is starting.")

    def _without_pod(self, workload: Workload, twins: Sequence[LiveSet], node: Node) -> AgentState:
        obstacles = [obstacle(twin.workload, node) for twin in twins]
        cause, remedy = obstacles[0] if all(obstacles) else _NOT_MADE
        # On a first install, the agents that write its labels are starting too.
        is_new = remedy == RESTORE_LABEL and any(self._live.is_recent(twin.created) for twin in twins)
        if is_new or (not all(obstacles) and any(twin.rolling for twin in twins)):
            return self._changing(workload, node, None)
        if not all(obstacles) and self._only_unlisted.intersection(twins):
            self._out.unverified(f"{workload}, since its pod is not in the file.", node.name)
            return AgentState()
        self._out.fault("missing-agent", node.name, workload, f"It has no pod: {cause}.", remedy)
        return AgentState(cause=f"it has no pod, since {cause}")

    def _changing(self, workload: Workload, node: Node, pod: LivePod | None, how: str = "is rolling out") -> AgentState:
        self._out.under_way(f"{workload} {how}.", node.name)
        return AgentState(pod, changing=True)

    def _unready(self, workload: Workload, pod: LivePod, trouble: Trouble) -> AgentState:
        problem = f"The pod {'is not' if pod.trouble or pod.deleted else 'does not stay'} ready: {trouble.cause}."
        self._out.fault("unready-agent", pod.node, workload, problem, trouble.remedy)
        return AgentState(pod, cause=trouble.cause)


def _why_not_replaced(twin: LiveSet) -> tuple[str, str]:
    if twin.on_delete:
        return "the update strategy is OnDelete", "Delete the pod when its node can spare it."
    if twin.behind:
        return "the rollout has not moved for 15 minutes", "Repair the pods that are not ready: they hold it up."
    return "it was changed after it was made", "Delete the pod, and find out what changed it."
