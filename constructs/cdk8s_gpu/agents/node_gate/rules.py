"""Reads anyone's NodeReadinessRules, and says what the controller makes of each."""

from collections.abc import Mapping
from typing import NamedTuple

from cdk8s_gpu.analysis.inventory import Object, Objects
from cdk8s_gpu.analysis.inventory.labels import Answer, Labels
from cdk8s_gpu.analysis.selectors import Term, label_selector
from cdk8s_gpu.model.taints import Taint

GROUP, KIND = "readiness.node.x-k8s.io", "NodeReadinessRule"
BOOTSTRAP_ONLY, CONTINUOUS = "bootstrap-only", "continuous"


class RequiredCondition(NamedTuple):
    """A node condition, and the status that a rule asks of it."""

    name: str
    status: str
    if_absent: str
    """The status that stands in for the condition on a node that lacks it."""

    def is_met(self, statuses: Mapping[str, str]) -> bool:
        return statuses.get(self.name, self.if_absent) == self.status

    def __str__(self) -> str:
        return f"{self.name}={self.status}"


class ReadinessRule(NamedTuple):
    """A rule taints each node that it selects until all of its conditions are met."""

    source: Object
    selector: Term
    conditions: tuple[RequiredCondition, ...]
    taint: Taint
    once: bool
    """Whether it never judges a node again that has passed."""
    dry_run: bool
    """Whether it only counts, and neither sets nor lifts its taint."""

    @property
    def is_gate(self) -> bool:
        """Tells whether it holds a new node, which has no conditions yet. Any other rule is a quarantine."""
        return bool(self.unmet({}))

    def unmet(self, statuses: Mapping[str, str]) -> list[RequiredCondition]:
        """Returns the conditions that hold a node back, given the status of each condition that the node has."""
        return [condition for condition in self.conditions if not condition.is_met(statuses)]

    def selects(self, labels: Labels) -> Answer:
        return labels.meet_any([self.selector])

    def owns(self, taint: Taint) -> bool:
        """Tells whether the controller takes a taint for this rule's. It does not compare their values."""
        return (taint.key, taint.effect) == (self.taint.key, self.taint.effect)


def rules_in(objects: Objects) -> list[ReadinessRule]:
    return [_rule(obj) for obj in objects.of_kind(GROUP, KIND)]


def _rule(source: Object) -> ReadinessRule:
    spec, taint = source.spec, source.spec.get("taint", {})
    conditions = (
        RequiredCondition(one.get("type", ""), one.get("requiredStatus", ""), one.get("defaultStatus") or "Unknown")
        for one in spec.get("conditions", ())
    )
    return ReadinessRule(
        source,
        label_selector(spec.get("nodeSelector", {})),
        tuple(conditions),
        Taint(taint.get("key", ""), taint.get("value", ""), taint.get("effect", "")),
        once=spec.get("enforcementMode") == BOOTSTRAP_ONLY,
        dry_run=spec.get("dryRun", False),
    )
