"""Proves that no readiness rule can lock a node out, in anyone's YAML."""

import functools
import itertools
from collections.abc import Sequence

from cdk8s_gpu.agents.gcm.description import KUBERNETES_CONDITIONS, owner_of
from cdk8s_gpu.agents.node_gate.description import CONTROLLER
from cdk8s_gpu.agents.node_gate.registration import registered_taints, registration_findings
from cdk8s_gpu.agents.node_gate.reporters import CONDITIONS_ANNOTATION, needs_driver, reports, sets_up_driver
from cdk8s_gpu.agents.node_gate.rules import (
    BOOTSTRAP_ONLY,
    CONTINUOUS,
    GROUP,
    ReadinessRule,
    RequiredCondition,
    rules_in,
)
from cdk8s_gpu.analysis import rights
from cdk8s_gpu.analysis.checks.base import AgentCheck, ClusterView, name_nodes
from cdk8s_gpu.analysis.checks.shared_nodes import may_use_undeclared_control_plane
from cdk8s_gpu.analysis.dependencies import Control, broken_agents, controllers_bindings
from cdk8s_gpu.analysis.finding import Finding, Findings, Prop, Severity
from cdk8s_gpu.analysis.inventory import Workload
from cdk8s_gpu.analysis.inventory.labels import MAYBE, NO, YES
from cdk8s_gpu.analysis.nodes.node import is_passing
from cdk8s_gpu.analysis.placement import Group, Placement, explain
from cdk8s_gpu.analysis.placement.scheduling import untolerated
from cdk8s_gpu.analysis.selectors import implies, is_possible
from cdk8s_gpu.model.scalars import LABEL_KEY
from cdk8s_gpu.model.taints import EFFECTS, Taint
from cdk8s_gpu.model.vendors import NVIDIA
from cdk8s_gpu.model.wording import listed
from cdk8s_gpu.platforms._traits import READINESS_TAINTS, is_unspecified

_STATUSES = ("True", "False", "Unknown")


@functools.lru_cache(maxsize=1)  # Two checks share one search, so that waiving a warning hides no error.
def _findings(cluster: ClusterView) -> list[Finding]:
    found, rules = [], []
    for rule in rules_in(cluster.inventory):
        if refusal := _refusal(rule):
            found.append(Finding("error", rule.source, f"The API server refuses it: {refusal}.", "Correct that field."))
        else:
            rules.append(rule)
    found += registration_findings(cluster, rules)
    if rules:
        placement = _settled(cluster)
        found += _absent_controller(cluster, rules[0])
        found += _unseen_operator(cluster, placement, rules)
        found += _fights(placement, [rule for rule in rules if not rule.dry_run])
        blocked: dict[object, Finding] = {}
        for rule in rules:
            check = _RuleCheck(cluster, placement, rule)
            found += (*check.risks(), *check.unreported())
            for finding in check.kept_off():  # One toleration serves each pool's rule, and all of an operator's pods.
                blocked.setdefault((finding.subject.place, finding.remedy, finding.severity), finding)
        found += blocked.values()
    return found


def _refusal(rule: ReadinessRule) -> str:
    spec = rule.source.spec
    if not (rule.taint.key.startswith(READINESS_TAINTS) and LABEL_KEY.fullmatch(rule.taint.key)):
        return f"taint.key must be {READINESS_TAINTS}<name>"
    if rule.taint.effect not in EFFECTS:
        return f"taint.effect must be one of {', '.join(EFFECTS)}"
    if spec.get("enforcementMode") not in (BOOTSTRAP_ONLY, CONTINUOUS):
        return f"enforcementMode must be {BOOTSTRAP_ONLY} or {CONTINUOUS}"
    if "nodeSelector" not in spec or not rule.conditions:
        return "it needs a nodeSelector and at least one condition"
    if not all(one.name and one.status in _STATUSES and one.if_absent in _STATUSES for one in rule.conditions):
        return f"each condition needs a type, and a status is one of {', '.join(_STATUSES)}"
    return ""


def _settled(cluster: ClusterView) -> Placement:
    """Returns the placement once passing taints are gone, so that a node which is held now is judged too."""
    if not any(is_passing(taint) for group in cluster.groups for taint in group.node.taints):
        return cluster.placement
    nodes = []
    for node in cluster.placement.nodes:
        nodes.append(node._replace(taints=tuple(taint for taint in node.taints if not is_passing(taint))))
    return Placement(cluster.inventory, nodes, cluster.platform)


def _absent_controller(cluster: ClusterView, rule: ReadinessRule) -> Findings:
    inventory = cluster.inventory
    bindings = controllers_bindings(inventory, Control(CONTROLLER, GROUP))
    for workload in inventory.workloads:
        if workload.runs(CONTROLLER) or any(rights.is_for(inventory, binding, workload) for binding in bindings):
            return
    # Its account and binding are in the input only where the controller belongs there too.
    accounts = [account.name for account in inventory.of_kind("", "ServiceAccount")]
    is_left_behind = any(rights.names_account(binding, name) for binding in bindings for name in accounts)
    problem = f"No taint is set or lifted without the {CONTROLLER.title}, which is not in the input."
    remedy = "Add it. If it is installed in another way, waive this check."
    yield Finding("error" if is_left_behind else "warning", rule.source, problem, remedy)


def _unseen_operator(cluster: ClusterView, placement: Placement, rules: Sequence[ReadinessRule]) -> Findings:
    """Warns if a held node gets its driver from an operator whose tolerations are not in the input."""
    operated = [group for group in placement.groups if group.platform and group.platform.own_gpu_operator]
    holding = []
    for rule in rules:
        on_gpus = any(rule.selects(group.labels) and group.node.hardware.has(NVIDIA.name) for group in operated)
        is_assumed = not placement.groups and cluster.platform and cluster.platform.own_gpu_operator
        if (on_gpus or is_assumed) and any(one.name not in KUBERNETES_CONDITIONS for one in rule.conditions):
            holding.append(rule)
    if holding and not cluster.inventory.operators:
        taints = listed(sorted({str(rule.taint) for rule in holding}))
        problem = "The platform's GPU operator is not in the input. If a taint keeps its pods off, no node can pass."
        remedy = (
            f"Tolerate {taints} in the ClusterPolicy's daemonsets.tolerations, in each NVIDIADriver and in NFD's "
            "worker. Then waive this check."
        )
        yield Finding("warning", holding[0].source, problem, remedy, others=[rule.source for rule in holding])


def _fights(placement: Placement, rules: Sequence[ReadinessRule]) -> Findings:
    for first, second in itertools.combinations(rules, 2):
        if not first.owns(second.taint):
            continue
        shared = [
            group for group in placement.groups if first.selects(group.labels) is second.selects(group.labels) is YES
        ]
        pairs = itertools.permutations((first.selector, second.selector))
        if shared or any(is_possible(narrow) and implies(narrow, wide) for narrow, wide in pairs):
            where = name_nodes(shared) if shared else "the nodes that both select"
            problem = f"It and {first.source} both manage {second.taint} on {where}, so each lifts what the other sets."
            remedy = "Join them into one rule, or give each its own nodes or its own taint."
            yield Finding("error", second.source, problem, remedy, [Prop("pools", of="`NodeGate`")], [first.source])


class _RuleCheck:
    """Follows one rule from its conditions to their reporters, and on to what those need."""

    def __init__(self, cluster: ClusterView, placement: Placement, rule: ReadinessRule) -> None:
        self._cluster, self._placement, self._rule = cluster, placement, rule
        self._inventory = cluster.inventory
        self._groups = [group for group in placement.groups if rule.selects(group.labels)]
        self._gravest: Severity = "warning" if rule.dry_run else "error"
        self._reporters = {
            condition: {one: reports(self._inventory, one, condition.name) for one in self._inventory.daemon_sets}
            for condition in rule.conditions
            if condition.name not in KUBERNETES_CONDITIONS
        }

    def unreported(self) -> Findings:
        for condition, answers in self._reporters.items():
            sure, possible = ([one for one in answers if answers[one] is wanted] for wanted in (YES, MAYBE))
            yield from self._unreported(condition, sure, possible)

    def kept_off(self) -> Findings:
        """Yields a finding for each workload that a held node needs, and that does not tolerate the taint."""
        groups: list[Group | None] = [*self._groups] if self._placement.groups else [None]
        for (condition, answers), group in itertools.product(self._reporters.items(), groups):
            reporters = [one for one in answers if answers[one] is YES and _is_on(group, one)]
            yield from self._blocked(condition, reporters, group)
        for workload in self._intolerant(None, [self._rule.taint]):
            if workload.runs(CONTROLLER):
                yield self._must_tolerate(workload, "lifts the taints")

    def risks(self) -> Findings:
        rule = self._rule
        risks = []
        if rule.taint.effect == "NoExecute":
            risks.append(("Its taint evicts running pods at once, past any disruption budget.", "Use NoSchedule."))
        if rule.once and any(condition.if_absent != "Unknown" for condition in rule.conditions):
            risks.append((f"A defaultStatus is not meant for a {BOOTSTRAP_ONLY} rule.", "Leave it out."))
        if self._placement.groups and not self._groups and self._cluster.from_cluster:
            risks.append(("It selects none of the known nodes.", "Select on a label that they have."))
        if not rule.selector and not self._placement.groups:
            risks.append(("It selects every node.", "Select the nodes that have its conditions."))
        yield from (Finding("warning", rule.source, problem, remedy) for problem, remedy in risks)

    def _unreported(self, condition: RequiredCondition, sure: list[Workload], possible: list[Workload]) -> Findings:
        """Yields a finding for the nodes on which no DaemonSet is known to report the condition."""
        cases: dict[tuple[Severity, str, str], list[Group]] = {}
        for group in self._groups:
            if not any(map(group.runs, sure)) and (case := self._without_reporter(condition, group, sure, possible)):
                cases.setdefault(case, []).append(group)
        no_nodes_to_go_by = not (self._placement.groups or sure)
        if no_nodes_to_go_by and (case := self._without_reporter(condition, None, sure, possible)):
            cases[case] = []
        outcome = "That part of the rule never acts" if condition.is_met({}) else f"They keep {self._rule.taint}"
        for (severity, hint, remedy), groups in cases.items():
            where = name_nodes(groups) if groups else "its nodes"
            problem = f"Nothing in the input is known to report {condition.name} on {where}. {outcome}. {hint}"
            yield Finding(severity, self._rule.source, problem.strip(), remedy, others=(*sure, *possible))

    def _without_reporter(
        self, condition: RequiredCondition, group: Group | None, sure: list[Workload], possible: list[Workload]
    ) -> tuple[Severity, str, str] | None:
        """Returns how grave it is that nothing reports the condition here, a hint and the remedy. None is no fault."""
        platform = group.platform if group else self._cluster.platform
        if platform and not is_unspecified(platform):
            is_platforms = condition.name in platform.own_conditions
        else:
            is_platforms = bool(owner_of(condition.name))
        if is_platforms:
            remedy = f"See that it runs there and that all its pods tolerate {self._rule.taint}, then waive this check."
            return None if condition.is_met({}) else ("warning", "An agent of the platform may report it.", remedy)
        annotation = f"annotate it with {CONDITIONS_ANNOTATION}={condition.name}"
        if maybe := next((workload for workload in possible if not group or group.runs(workload)), None):
            return "warning", f"{maybe} may.", f"If it does, {annotation}."
        is_selected = group is not None and self._rule.selects(group.labels) is YES
        severity = self._gravest if is_selected else "warning"
        if sure and group:
            hint = f"{sure[0]} {explain(self._placement, group, sure[0]).problem}."
            return severity, hint, "Run that agent there, or keep the rule off these nodes."
        return (
            severity,
            "",
            f"Correct the name, or add an agent that reports it. If a DaemonSet here does, {annotation}.",
        )

    def _blocked(self, condition: RequiredCondition, reporters: list[Workload], group: Group | None) -> Findings:
        """Yields the findings for what keeps each of the reporters from working under the taint, unless one works."""
        intolerant = self._intolerant(group, self._taints(group))
        broken = {
            workload: broken_agents(self._placement, [Finding("error", workload, "It is kept off.")], group)
            for workload in intolerant
        }
        found = []
        for reporter in reporters if intolerant else ():
            needed = [reporter]
            if needs_driver(self._inventory, reporter):
                needed += (one for one in self._inventory.daemon_sets if sets_up_driver(one) and _is_on(group, one))
            culprits = [workload for workload in intolerant if any(one in broken[workload] for one in needed)]
            if not culprits:
                return
            for workload in culprits:
                role = "reports" if workload is reporter else f"is needed by {reporter}, which reports"
                found.append(self._must_tolerate(workload, f"{role} {condition.name}"))
        yield from found

    def _taints(self, group: Group | None) -> list[Taint]:
        """Returns the rule's taint, also with the value that the pool registers it with."""
        pool = group.node.declaration if group else None
        return [self._rule.taint, *filter(self._rule.owns, registered_taints(pool) if pool else ())]

    def _intolerant(self, group: Group | None, taints: list[Taint]) -> list[Workload]:
        """Returns the DaemonSets that the taints keep off these nodes, and the controllers with nowhere else to go."""
        found = [workload for workload in self._inventory.daemon_sets if _is_on(group, workload)]
        for workload in self._inventory.workloads:
            if workload.kind == "Deployment" and not may_use_undeclared_control_plane(self._cluster, workload):
                homes = [home for home in self._placement.groups if home.fits(workload) is not NO]
                if homes and all(home in self._groups for home in homes):
                    found.append(workload)
        return [workload for workload in found if untolerated(workload, taints)]

    def _must_tolerate(self, workload: Workload, role: str) -> Finding:
        rule = self._rule
        subject = f"Its DaemonSet {workload.name}" if workload.by_operator else "It"
        problem = f"{subject} {role}, and does not tolerate {rule.taint}. So a node with that taint cannot recover."
        field = f" to {workload.configured_at}" if workload.by_operator else ""
        remedy = f"Add the toleration {{key: {rule.taint.key}, operator: Exists}}{field}."
        # A controller may have a pool that was left out, if only those with accelerators are known.
        knows_others = any(group.node.hardware.vendors == () for group in self._placement.groups)
        severity = self._gravest if workload.kind == "DaemonSet" or knows_others else "warning"
        return Finding(severity, workload, problem, remedy, ["extra_tolerations"])


def _is_on(group: Group | None, workload: Workload) -> bool:
    return group is None or bool(group.runs(workload))


def _of_severity(severity: Severity, cluster: ClusterView) -> list[Finding]:
    return [finding for finding in _findings(cluster) if finding.severity == severity]


CHECKS = (
    AgentCheck("readiness-rule", functools.partial(_of_severity, "error")),
    AgentCheck("readiness-risk", functools.partial(_of_severity, "warning")),
)
