"""Verifies the conditions that health agents report on a node."""

import re
from collections.abc import Mapping

from cdk8s_gpu.analysis.finding import NOWHERE, Finding, Severity
from cdk8s_gpu.analysis.verify.agents import AgentState
from cdk8s_gpu.analysis.verify.live import Condition, LiveCluster, LiveNode
from cdk8s_gpu.analysis.verify.results import Observations, Urgency
from cdk8s_gpu.model import listed
from cdk8s_gpu.model.vendors import VENDORS

_CHECK = "health-condition"
_READ = "Read its message with `kubectl describe node`"
_READ_LOG = "Read its log: it may lack the right to update nodes, or wait for the driver."
_STALE_SECONDS = 60 * 60
"""node-problem-detector writes its conditions again every five minutes, unless it is told otherwise."""
_OF_ACCELERATORS = re.compile("|".join(("gpu", "accelerat", "xid", *VENDORS)), re.IGNORECASE)
_FAULT = re.compile("Unhealthy|(Problems?|Errors?|Faults?|Failed|Failure|Missing|Lost|Degraded|NotReady|NotHealthy)$")


class ConditionVerifier:
    """Reports the conditions that are raised, unknown, absent or out of date."""

    def __init__(self, live: LiveCluster, observations: Observations, healthy: Mapping[str, str]) -> None:
        self._live, self._observations, self._healthy = live, observations, healthy

    def check(self, entry: LiveNode, reporters: Mapping[str, AgentState]) -> None:
        """Checks one node. `reporters` has the state of the agent for each condition that the manifests give it."""
        absent, stale = [], []
        for name, state in reporters.items():
            condition = entry.conditions.get(name)
            if condition and condition.status != self._healthy.get(name, "False"):
                self._unhealthy(entry, name, state)
            elif state.changing or state.cause:
                continue
            elif condition and _is_stale(entry, condition):
                stale.append(name)
            elif not condition and state.pod and self._live.is_recent(state.pod.ready_since):
                self._observations.under_way("The health agent has not finished its first checks.", entry.node.name)
            elif not condition:
                absent.append(name)
        if absent:
            self._report(entry, f"The health agent is ready, and has not reported {listed(absent)}.", _READ_LOG)
        if stale:
            self._report(entry, f"The health agent has not reported {listed(stale)} for over an hour.", _READ_LOG)
        for name in entry.conditions if entry.node.hardware.vendors else ():
            if name not in reporters:
                self._of_another_agent(entry, name)

    def _unhealthy(self, entry: LiveNode, name: str, state: AgentState) -> None:
        condition = entry.conditions[name]
        if condition.status == "True":
            urgency = urgency_of(self._live, condition)
            self._report(entry, f"{stated(name, condition)}.", f"{_READ}, and drain the node.", urgency=urgency)
        elif not state.changing:  # One that is healthy when it is `True` may start as `False`.
            usual = "a check has failed" if condition.status == "False" else "the check timed out, or could not run"
            problem = f"{stated(name, condition)}. Likely cause: {state.cause or usual}."
            self._report(entry, problem, f"{_READ}, and the health agent's log.")

    def _of_another_agent(self, entry: LiveNode, name: str) -> None:
        condition = entry.conditions[name]
        healthy = self._healthy.get(name) or _healthy_by_name(name)
        if healthy in ("", condition.status) or (healthy, condition.status) == ("True", "Unknown"):
            return
        # One that nothing writes any more may be left from a check that was turned off.
        is_sure = _OF_ACCELERATORS.search(name) and condition.status != "Unknown" and not _is_stale(entry, condition)
        problem = f"{stated(name, condition)}. No agent in the manifests is known to report it."
        remedy = f"{_READ}. If its check is gone, remove the condition."
        may_start_so = name in self._healthy and condition.status == "False"
        urgency = urgency_of(self._live, condition) if is_sure and not may_start_so else Urgency.SLOW
        self._report(entry, problem, remedy, "error" if is_sure else "warning", urgency)

    def _report(
        self, entry: LiveNode, problem: str, remedy: str, severity: Severity = "error", urgency: Urgency = Urgency.SLOW
    ) -> None:
        self._observations.add(_CHECK, entry.node.name, Finding(severity, NOWHERE, problem, remedy), urgency)


def urgency_of(live: LiveCluster, raised: Condition) -> Urgency:
    return Urgency.JUST_RAISED if live.is_recent(raised.since) else Urgency.FAILURE


def stated(name: str, condition: Condition) -> str:
    return f"The condition {name} is {condition.status}" + (f" ({condition.reason})" if condition.reason else "")


def _is_stale(entry: LiveNode, condition: Condition) -> bool:
    """Returns whether its writer has fallen silent. It is held against the kubelet, which has the same clock."""
    return bool(condition.heartbeat) and entry.heartbeat - condition.heartbeat > _STALE_SECONDS


def _healthy_by_name(name: str) -> str:
    """Returns the status that another agent's condition has on a healthy node, if its name tells."""
    if _FAULT.search(name):
        return "True" if re.match("No[A-Z]", name) else "False"
    return "True" if name != "Ready" and name.endswith(("Ready", "Healthy")) else ""
