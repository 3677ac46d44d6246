"""What `verify` says of a node that a NodeReadinessRule holds back or has quarantined."""

import functools
from collections.abc import Mapping, Sequence

from cdk8s_gpu.agents.node_gate.rules import KIND, ReadinessRule, RequiredCondition, rules_in
from cdk8s_gpu.analysis.finding import NOWHERE, Finding
from cdk8s_gpu.analysis.inventory import Objects
from cdk8s_gpu.analysis.selectors import selects
from cdk8s_gpu.analysis.summary import Provider
from cdk8s_gpu.analysis.verify.conditions import urgency_of
from cdk8s_gpu.analysis.verify.inspector import Inspector
from cdk8s_gpu.analysis.verify.live import LiveNode
from cdk8s_gpu.analysis.verify.results import Urgency
from cdk8s_gpu.model import listed
from cdk8s_gpu.model.taints import Taint
from cdk8s_gpu.platforms._traits import READINESS_TAINTS

_CHECK = "held-node"
_READ = "Read the condition's message with `kubectl describe node`, and the log of the agent that reports it."


class _GateInspector(Inspector):
    own_taints = (READINESS_TAINTS,)

    @functools.cached_property
    def _rules(self) -> list[ReadinessRule]:
        """Returns the manifests' rules, and then those that the live file lists."""
        listed_live = [manifest for manifest in self.live.others if manifest.body["kind"] == KIND]
        return [*rules_in(self.inventory), *rules_in(Objects(listed_live, self.inventory.catalogue.custom_specs, ""))]

    def healthy_statuses(self) -> Mapping[str, str]:
        return {wanted.name: wanted.status for rule in self._rules for wanted in rule.conditions}

    def inspect(self, entry: LiveNode, providers: Sequence[Provider]) -> None:
        if entry.is_down:  # Its conditions say nothing.
            return
        for taint in entry.node.taints:
            if taint.key.startswith(READINESS_TAINTS):
                self._tainted(entry, taint)

    def _tainted(self, entry: LiveNode, taint: Taint) -> None:
        rules = [rule for rule in self._rules if rule.owns(taint) and selects(rule.selector, entry.node.labels)]
        rule = next((rule for rule in rules if not rule.dry_run), None)
        if rule is None:
            why = f"{rules[0].source} is a dry run" if rules else "no rule in the input selects the node"
            remedy = (
                "Remove the taint, or add a rule that lifts it. If the rule is not in Git, list `nrr` with the nodes."
            )
            self._report(entry, f"It is held by the taint {taint}, and {why}.", remedy)
            return
        unmet = rule.unmet({name: condition.status for name, condition in entry.conditions.items()})
        reasons = listed([_status_of(entry, wanted) for wanted in unmet])
        reported = [entry.conditions[wanted.name] for wanted in unmet if wanted.name in entry.conditions]
        # Under a gate, a condition that is not `True` may only mean that the node has not passed yet.
        faults = [condition for condition in reported if condition.status == "True" or not rule.is_gate]
        if faults:
            problem = f"It is quarantined by {rule.source}, with the taint {taint}: {reasons}."
            remedy = f"{_READ} Repair or replace the node: the taint goes once the condition passes."
            self._report(entry, problem, remedy, max(urgency_of(self.live, condition) for condition in faults))
        elif unmet:
            self._report(entry, f"It is held by {rule.source}, with the taint {taint}: {reasons}.", _READ)
        elif any(self.live.is_just_now(entry.conditions[one.name].since) for one in _present(entry, rule)):
            self.observations.under_way(f"It has just passed {rule.source}, whose taint should go.", entry.node.name)
        else:
            problem = f"It meets {rule.source}, and still has the taint {taint}."
            self._report(entry, problem, "Check that the rule is applied, and read the controller's log.")

    def _report(self, entry: LiveNode, problem: str, remedy: str, urgency: Urgency = Urgency.SLOW) -> None:
        if urgency is Urgency.SLOW and self.live.is_recent(entry.created):  # That is what a gate is for.
            self.observations.under_way(problem, entry.node.name)
        else:
            self.observations.add(_CHECK, entry.node.name, Finding("error", NOWHERE, problem, remedy), urgency)


def _present(entry: LiveNode, rule: ReadinessRule) -> list[RequiredCondition]:
    return [wanted for wanted in rule.conditions if wanted.name in entry.conditions]


def _status_of(entry: LiveNode, wanted: RequiredCondition) -> str:
    condition = entry.conditions.get(wanted.name)
    return f"{wanted.name} is {condition.status}" if condition else f"{wanted.name} has not been reported"


INSPECTOR = _GateInspector
