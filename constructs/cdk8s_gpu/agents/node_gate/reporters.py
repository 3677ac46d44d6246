"""Which DaemonSets report a node condition, and what they need in order to run."""

import re
from collections.abc import Iterator

from cdk8s_gpu.agents.gcm.description import DETECTOR, HEALTH, all_conditions
from cdk8s_gpu.analysis import rights
from cdk8s_gpu.analysis.descriptions import Right
from cdk8s_gpu.analysis.inventory import Inventory, Workload, env_value
from cdk8s_gpu.analysis.inventory.labels import MAYBE, NO, YES, Answer

CONDITIONS_ANNOTATION = "cdk8s-gpu/conditions"
"""In it, a DaemonSet lists the conditions that it reports."""

_WAYS_TO_REPORT = (Right("", "nodes/status", "patch"), Right("", "nodes/status", "update"))


def reports(inventory: Inventory, workload: Workload, condition: str) -> Answer:
    """Answers whether the DaemonSet reports the condition. It may, if all that is known is that it has the right to."""
    stated = workload.source.annotations.get(CONDITIONS_ANNOTATION)
    if stated is not None:
        return YES if condition in stated.replace(",", " ").split() else NO
    if any(env_value(container, "CONDITION_TYPE") == condition for container in workload.containers):
        return YES  # This is the controller's own reporter, which may be a sidecar of any pod.
    if workload.runs(HEALTH) or workload.runs(DETECTOR):
        if known := all_conditions(inventory, workload):
            return YES if condition in known else NO
        return MAYBE  # Its monitors are in its image.
    if _is_known(inventory, workload):
        return NO
    if re.search(rf"(?<![\w/]){re.escape(condition)}(?![\w/])", "\n".join(_texts(inventory, workload))):
        return YES
    return MAYBE if _may_set_conditions(inventory, workload) else NO


def needs_driver(inventory: Inventory, reporter: Workload) -> bool:
    program = reporter.program
    if program and program.vendor and program.needs_driver:
        return True
    return any("nvidia-smi" in text for text in _texts(inventory, reporter))


def sets_up_driver(workload: Workload) -> bool:
    """Tells whether the DaemonSet installs the driver, or the toolkit that gives it to pods, as far as names tell."""
    program = workload.program
    if program and (program.provides or program.through_dra):
        return False
    words = set(re.findall("[a-z]+", f"{workload.job} {workload.name}"))
    is_of_gpus = bool(workload.vendor or words & {"nvidia", "gpu", "installer"})
    return is_of_gpus and bool(words & {"driver", "toolkit"})


def _is_known(inventory: Inventory, workload: Workload) -> bool:
    return workload.by_operator or any(map(workload.runs, inventory.catalogue.programs))


def _texts(inventory: Inventory, workload: Workload) -> Iterator[str]:
    """Yields what the pod's containers are told: their commands, variables and files."""
    for container in workload.containers:
        yield from (*container.get("command", ()), *container.get("args", ()))
        yield from (variable.get("value", "") for variable in container.get("env", ()))
        yield from inventory.mounted(workload, container).files.values()


def _may_set_conditions(inventory: Inventory, workload: Workload) -> bool:
    roles = (rights.role_of(inventory, binding) for binding in rights.bindings_of(inventory, workload))
    rules = [rule for role in roles if role for rule in role.body.get("rules", ())]
    return any(not any(rights.ungranted(right, rules)) for right in _WAYS_TO_REPORT)
