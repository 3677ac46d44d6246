"""What `verify` reads from the labels of NVIDIA's operator: a driver's upgrade, a change of MIG layout, and pauses.

The labels have no times. So a step counts as under way while its node shows a recent sign of work: an operand's pod
that was made or deleted, the cordon, a reboot, or the start of a wait.
"""

import functools
import re
from collections.abc import Iterable, Sequence

from cdk8s_gpu.agents.nvidia_operator import mig
from cdk8s_gpu.agents.nvidia_operator.gpu_models import PRODUCT
from cdk8s_gpu.agents.nvidia_operator.operands import DRIVER
from cdk8s_gpu.agents.nvidia_operator.releases import DEPLOY
from cdk8s_gpu.analysis.finding import NOWHERE, Finding, Severity
from cdk8s_gpu.analysis.summary import Provider
from cdk8s_gpu.analysis.verify.inspector import Inspector
from cdk8s_gpu.analysis.verify.live import CORDON, GRACE_SECONDS, LiveNode
from cdk8s_gpu.analysis.verify.pods import LivePod
from cdk8s_gpu.analysis.verify.results import Urgency, some_of
from cdk8s_gpu.model import listed
from cdk8s_gpu.model.images import parse_image

_UPGRADE = "nvidia.com/gpu-driver-upgrade"
_STATE = f"{_UPGRADE}-state"
_WAITS = (f"{_UPGRADE}-validation-start-time", f"{_UPGRADE}-wait-for-pod-completion-start-time")
_DONE, _QUEUED, _FAILED = ("", "upgrade-done"), "upgrade-required", "upgrade-failed"
_WAITS_FOR_JOBS = "wait-for-jobs-required"
_LOADED_VERSION = "nvidia.com/cuda.driver-version.full"
_OWNERS = ("ClusterPolicy", "NVIDIADriver")
_STUCK = "stuck-change"
_NO_SIGN = "nothing on the node has moved for 30 minutes"
_OPERATORS_LOG = "Read the operator's log, and the log of the driver's pod."
_MANAGERS_LOG = "Read the MIG manager's log on that node."


class _OperatorInspector(Inspector):
    settings = (mig.LAYOUT, "nvidia.com/device-plugin.config")

    def inspect(self, entry: LiveNode, providers: Sequence[Provider]) -> None:
        labels = entry.node.labels
        state = labels.get(_STATE, "")
        if state in _DONE:
            self._loaded_driver(entry, providers)
        else:
            self.observations.awaits_upgrade.add(entry.node.name)
            self._upgrade(entry, state)
        self._layout(entry)
        paused = {key: value for key, value in labels.items() if key.startswith(DEPLOY) and "paused-for-" in value}
        if paused:
            self._pause(entry, paused)

    def _upgrade(self, entry: LiveNode, state: str) -> None:
        name = entry.node.name
        if state == _FAILED:
            problem = f"The driver's upgrade has failed.{self._cause(entry)}"
            remedy = (
                f"Mend or revert the driver. Then delete its pod, or label the node {_STATE}={_QUEUED}: "
                "a revert alone does not help, and the node holds up the others."
            )
            self._report(entry, problem, remedy, urgency=Urgency.FAILURE)
        elif state == _QUEUED:
            self._queue(entry)
        elif self._is_moving(entry):
            reason = f"Its driver is being upgraded ({state})."
            self.observations.under_way(reason, name)
            if state != _WAITS_FOR_JOBS:  # Until the jobs end, its operands should work as usual.
                self.observations.excuse(name, reason, Urgency.JUST_RAISED)
        elif state == _WAITS_FOR_JOBS:
            problem = "It is cordoned, and its driver's upgrade waits for jobs to end."
            self._report(entry, problem, "Let them finish, or end them.", "warning")
        else:
            problem = f"Its driver's upgrade is stuck in {state}: {_NO_SIGN}.{self._cause(entry)}"
            self._report(entry, problem, _OPERATORS_LOG)

    def _queue(self, entry: LiveNode) -> None:
        finding = self._what_holds_the_queue
        if finding:
            self.observations.add(_STUCK, entry.node.name, finding)
        else:
            self.observations.under_way("It waits its turn for the driver's upgrade.", entry.node.name)

    @functools.cached_property
    def _what_holds_the_queue(self) -> Finding | None:
        """Returns why no waiting node gets its turn, or None if the upgrade is moving."""
        states = {
            name: entry.node.labels[_STATE] for name, entry in self.live.nodes.items() if _STATE in entry.node.labels
        }
        holders = sorted(name for name, state in states.items() if state not in (*_DONE, _QUEUED))
        if any(states[name] != _FAILED and self._is_moving(self.live.nodes[name]) for name in holders):
            return None
        if not holders and any(self._was_just_upgraded(self.live.nodes[name]) for name in states):
            return None
        waits = "It waits for the driver's upgrade"
        if holders and all(states[name] == _WAITS_FOR_JOBS for name in holders):
            problem = f"{waits}, which waits for the jobs on {some_of(holders)}."
            return Finding("warning", NOWHERE, problem, "Let them finish, or end them.")
        if holders:
            problem = f"{waits}, which is held up by {some_of([f'{name} ({states[name]})' for name in holders])}."
            return Finding("error", NOWHERE, problem, "Repair those nodes first.")
        if absent := sorted(name for name in states if self.live.nodes[name].cordoned or self.live.nodes[name].is_down):
            problem = f"{waits}, which has not moved. Nodes that are cordoned or down use up its maxUnavailable: "
            return Finding("error", NOWHERE, f"{problem}{some_of(absent)}.", "Bring them back, or remove them.")
        remedy = (
            "Read the operator's log. All upgrades stop while a driver's DaemonSet lacks a pod, or has one too many."
        )
        return Finding("error", NOWHERE, f"{waits}, and no node is being upgraded.", remedy)

    def _was_just_upgraded(self, entry: LiveNode) -> bool:
        """Returns whether the node's driver was replaced lately. A new node's first pod is no sign of that."""
        drivers = (pod for pod in self._operands.get(entry.node.name, ()) if _is_driver(pod))
        is_old = not self.live.is_recent(entry.created, GRACE_SECONDS)
        return is_old and any(self.live.is_recent(pod.created, GRACE_SECONDS) for pod in drivers)

    def _loaded_driver(self, entry: LiveNode, providers: Sequence[Provider]) -> None:
        loaded = entry.node.labels.get(_LOADED_VERSION, "")
        drivers = [provider.workload for provider in providers if provider.workload and provider.workload.runs(DRIVER)]
        if not (drivers and re.fullmatch(r"[0-9]+(\.[0-9]+)+", loaded)):
            return
        # A precompiled driver's tag names only its branch.
        wanted = re.match(r"[0-9]{3}(\.[0-9]+)*", parse_image(drivers[0].agent_container.get("image", "")).tag)
        if not wanted or f"{loaded}.".startswith(f"{wanted[0]}."):
            return
        if self._is_moving(entry):
            self.observations.under_way("Its labels do not show the new driver yet.", entry.node.name)
        else:
            problem = f"It runs the driver {loaded}, and the manifests have {wanted[0]}. No upgrade is under way."
            remedy = "Turn `auto_upgrade` on, or drain the node and delete the driver's pod. A host's own driver stays."
            self.observations.add("stale-image", entry.node.name, Finding("error", drivers[0], problem, remedy))

    def _layout(self, entry: LiveNode) -> None:
        labels = entry.node.labels
        state, layout = labels.get(mig.STATE), f"MIG layout {labels.get(mig.LAYOUT, '')}".rstrip()
        if state == "failed":
            problem = f"The {layout} could not be applied. Likely cause: a GPU was in use, or the name is not known."
            remedy = f"{_MANAGERS_LOG} Drain the node, and delete that pod: it does not try again by itself."
            self._report(entry, problem, remedy, urgency=Urgency.FAILURE)
        elif state in ("pending", "rebooting") and self._is_moving(entry):
            reason = f"The {layout} is being applied."
            self.observations.under_way(reason, entry.node.name)
            self.observations.excuse(entry.node.name, reason, Urgency.JUST_RAISED)
        elif state in ("pending", "rebooting"):
            remedy = f"{_MANAGERS_LOG} If the label was changed a moment ago, ask again."
            self._report(entry, f"The {layout} is stuck in {state}: {_NO_SIGN}.", remedy)
        elif labels.get(PRODUCT, "").endswith("-MIG-INVALID"):
            problem = f"The plugin's MIG strategy `single` refuses the {layout}, so the node offers no GPU."
            self._report(entry, problem, "Give every GPU the same profile, or use the strategy `mixed`.")

    def _pause(self, entry: LiveNode, paused: dict[str, str]) -> None:
        if self._is_moving(entry):
            reason = "The operator has paused its operands."
            self.observations.under_way(reason, entry.node.name)
            self.observations.excuse(entry.node.name, reason, Urgency.JUST_RAISED)
            return
        names = some_of(sorted(key.removeprefix(DEPLOY) for key in paused))
        problem = f"Its operands are {listed(sorted(set(paused.values())))} ({names}), and {_NO_SIGN}."
        remedy = "Read the log of the driver's manager or the MIG manager. Deleting that pod makes it start again."
        self._report(entry, f"{problem}{self._cause(entry)}", remedy)

    def _is_moving(self, entry: LiveNode) -> bool:
        """Returns whether the node shows a sign of work. A driver is compiled, so it gets twice the usual time."""
        times = [entry.taint_times.get(CORDON, 0), *(entry.noted_times.get(key, 0) for key in _WAITS)]
        times += (pod.deleted or pod.created for pod in self._operands.get(entry.node.name, ()))
        if entry.ready and entry.node.labels.get(mig.STATE) == "rebooting":
            times.append(entry.ready.since)
        return any(self.live.is_recent(time, GRACE_SECONDS) for time in times)

    def _cause(self, entry: LiveNode) -> str:
        """Returns a sentence on the lowest layer that is not ready, with a space in front. The others wait for it."""
        faulty = [pod for pod in self._operands.get(entry.node.name, ()) if pod.fault or pod.loop]
        if not faulty:
            return ""
        pod = min(faulty, key=lambda pod: (not _is_driver(pod), not pod.has_failed, pod.daemon_set))
        fault = pod.fault or (pod.loop and pod.loop.fault)
        assert fault
        in_use = ", as when the driver is still in use" if fault.subject.place.name == "k8s-driver-manager" else ""
        return f" Likely cause: in the pod of {pod.daemon_set}, {fault.problem}{in_use}."

    @functools.cached_property
    def _operands(self) -> dict[str, list[LivePod]]:
        """Returns the pods of the operator's DaemonSets, by node."""
        pods: dict[str, list[LivePod]] = {}
        for daemon_set in self.live.daemon_sets.values():
            if _is_operand(daemon_set.owners):
                for node, on_node in daemon_set.pods.items():
                    pods.setdefault(node, []).extend(on_node)
        return pods

    def _report(
        self, entry: LiveNode, problem: str, remedy: str, severity: Severity = "error", urgency: Urgency = Urgency.SLOW
    ) -> None:
        self.observations.add(_STUCK, entry.node.name, Finding(severity, NOWHERE, problem, remedy), urgency)


def _is_operand(owners: Iterable[tuple[str, str]]) -> bool:
    return any(kind in _OWNERS for kind, _ in owners)


def _is_driver(pod: LivePod) -> bool:
    return "-driver-" in pod.daemon_set


INSPECTOR = _OperatorInspector
