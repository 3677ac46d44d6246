"""Notes on each custom resource which DaemonSets its operator creates, deletes and restarts."""

from collections import Counter

from cdk8s_gpu.analysis.diff.agent_changes import ON_DELETE
from cdk8s_gpu.analysis.diff.changes import Change
from cdk8s_gpu.analysis.diff.node_effects import NodeEffects
from cdk8s_gpu.analysis.diff.pairing import Identity
from cdk8s_gpu.analysis.inventory import Inventory, Workload
from cdk8s_gpu.model import listed


def add_operand_effects(changes: list[Change], effects: NodeEffects) -> None:
    """Adds the notes and the counts of pods to `changes`, and the restarts to `effects`.

    A resource that is itself the same gets a change too if its DaemonSets change, as with a new operator.
    """
    by_identity = {change.identity: change for change in changes}
    before, after = _operands(effects.before.inventory), _operands(effects.after.inventory)
    for identity in before | after:
        change = by_identity.get(identity) or Change(identity, "updated")
        _describe(change, before.get(identity, {}), after.get(identity, {}), effects)
        if change.notes and identity not in by_identity:
            changes.append(change)


def _describe(change: Change, old: dict[str, Workload], new: dict[str, Workload], effects: NodeEffects) -> None:
    restarted: list[str] = []
    waiting: list[str] = []
    for key in sorted(old.keys() & new.keys()):
        was = effects.operand_pods(effects.before.inventory, old[key])
        now = effects.operand_pods(effects.after.inventory, new[key])
        if was.settings != now.settings:
            (waiting if now.on_delete and not now.upgraded else restarted).append(key)
    either = old | new
    for verb, keys in (("creates", new.keys() - old), ("deletes", old.keys() - new), ("restarts", restarted)):
        if keys:
            change.notes.append(f"the operator {verb} {listed(sorted(either[key].name for key in keys))}")
    change.notes += (f"{new[key].name} changes: {ON_DELETE}" for key in waiting)
    if (restarted or waiting) and change.effect == "updated":
        change.effect, change.replaces_pods, change.label_keys = "restarts", bool(restarted), []
    effects.restarting.update(restarted)
    change.pods = sum(map(effects.count_daemon_pods, either), Counter[str]())


def _operands(inventory: Inventory) -> dict[Identity, dict[str, Workload]]:
    """Returns the DaemonSets that operators make of each resource, by `namespace/name`."""
    found: dict[Identity, dict[str, Workload]] = {}
    for operand in inventory.daemon_sets:
        if operand.by_operator:
            source = operand.source
            identity = Identity(source.kind, source.namespace, source.name, source.group)
            found.setdefault(identity, {})[operand.key] = operand
    return found
