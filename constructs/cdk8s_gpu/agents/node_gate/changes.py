"""Finds the changes that take from a readiness rule what it depends on, so that nodes keep its taint for ever."""

from collections.abc import Iterator

from cdk8s_gpu.agents.node_gate.description import CONTROLLER
from cdk8s_gpu.agents.node_gate.registration import registered_taints
from cdk8s_gpu.agents.node_gate.reporters import reports
from cdk8s_gpu.agents.node_gate.rules import GROUP, ReadinessRule, rules_in
from cdk8s_gpu.analysis import rights
from cdk8s_gpu.analysis.dependencies import Control, controllers_bindings
from cdk8s_gpu.analysis.diff.agent_changes import AgentChanges, Consequence, Side
from cdk8s_gpu.analysis.inventory import Workload
from cdk8s_gpu.analysis.placement import Answer


def _consequences(before: Side, after: Side) -> Iterator[Consequence]:
    old_rules, new_rules = _acting_rules(before), _acting_rules(after)
    if not (old_rules or new_rules):
        return
    problems = [*_without_controller(before, after), *_without_rule(old_rules, new_rules, before, after)]
    for rule in new_rules:
        problems += _without_reporter(rule, before, after)
    yield from (Consequence("gate", problem) for problem in problems)


def _acting_rules(side: Side) -> list[ReadinessRule]:
    rules = (rule for rule in rules_in(side.inventory) if not rule.dry_run)
    return [rule for rule in rules if not side.group or rule.selects(side.group.labels)]


def _without_controller(before: Side, after: Side) -> Iterator[str]:
    old, new = _controllers(before), _controllers(after)
    if old and not new:
        yield f"{old[0]} is removed, so no taint is lifted. Remove the rules first, in a change of their own"
    elif new and all(controller in after.broken for controller in new):
        yield f"{new[0]} cannot work, so no taint is lifted: {after.broken[new[0]]}"


def _controllers(side: Side) -> list[Workload]:
    """Returns the workloads that run the controller. One under another image's name is told by its rights."""
    inventory = side.inventory
    if known := [workload for workload in inventory.workloads if workload.runs(CONTROLLER)]:
        return known
    bindings = controllers_bindings(inventory, Control(CONTROLLER, GROUP))
    return [one for one in inventory.workloads if any(rights.is_for(inventory, binding, one) for binding in bindings)]


def _without_rule(
    old_rules: list[ReadinessRule], new_rules: list[ReadinessRule], before: Side, after: Side
) -> Iterator[str]:
    """Yields each taint that no rule lifts any more, while the pool's nodes may still register with it."""
    pools = [side.group.node.declaration for side in (before, after) if side.group]
    registered = [taint for pool in pools if pool for taint in registered_taints(pool)]
    for rule in old_rules:
        if any(map(rule.owns, registered)) and not any(new.owns(rule.taint) for new in new_rules):
            yield f"no rule lifts {rule.taint} any more. First take it off the pool, in a change of its own"


def _without_reporter(rule: ReadinessRule, before: Side, after: Side) -> Iterator[str]:
    for condition in rule.conditions:
        if _is_reported(before, condition.name) is Answer.YES and not _is_reported(after, condition.name):
            outcome = "acts on its last value for ever" if condition.is_met({}) else "holds every new node"
            yield f"nothing reports {condition.name} any more, so {rule.source} {outcome}"


def _is_reported(side: Side, condition: str) -> Answer:
    working = (agent for agent in side.inventory.daemon_sets if agent not in side.broken)
    here = (agent for agent in working if not side.group or side.group.runs(agent))
    return max((reports(side.inventory, agent, condition) for agent in here), default=Answer.NO)


CHANGES = AgentChanges(_consequences)
