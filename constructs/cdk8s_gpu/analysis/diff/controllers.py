"""Finds the controllers that a change confines to nodes which the cluster is not known to have."""

from collections.abc import Iterator

from cdk8s_gpu.analysis.dependencies import awaited_controllers
from cdk8s_gpu.analysis.diff.acceptance import Loss
from cdk8s_gpu.analysis.diff.node_effects import NodeEffects
from cdk8s_gpu.analysis.finding import Place
from cdk8s_gpu.analysis.inventory import Workload
from cdk8s_gpu.analysis.nodes.node import is_passing
from cdk8s_gpu.analysis.placement import Answer
from cdk8s_gpu.analysis.placement.scheduling import untolerated
from cdk8s_gpu.analysis.selectors import Requirement, implies
from cdk8s_gpu.model import listed
from cdk8s_gpu.model.hardware import ARCH, OS

_ANY_NODE = (Requirement(OS, "In", ("linux",)), Requirement(ARCH, "In", ("amd64", "arm64")))
"""What holds for every node that a controller can have run on, so that writing it out narrows nothing."""


def stranded_controllers(effects: NodeEffects) -> Iterator[Loss]:
    """Yields a loss for each controller whose selector or tolerations narrow, unless a known node surely suits it."""
    earlier = awaited_controllers(effects.before.inventory)
    broken = effects.newly_broken(None)  # The losses of their agents already tell of these.
    for new in awaited_controllers(effects.after.inventory):
        same_name = (old for old in earlier if old.key == new.key)
        same_program = (old for old in earlier if old.program and old.program is new.program)
        old = next(same_name, None) or next(same_program, None)
        if not old or new in broken or _has_known_node(effects, new):
            continue
        place, advice = Place(new.kind, new.namespace, new.name), "If it has a pool, declare that or give --nodes"
        if _narrows(old, new):
            choices = "; or ".join(listed([str(wanted) for wanted in term]) for term in new.terms)
            problem = f"it now needs {choices or 'what no node can have'}, and no known node suits it"
            yield Loss("error", place, f"{problem}. Agents wait for it. {advice}", kind="controller")
        elif _has_known_node(effects, old):  # A pool without taints may well have been left out.
            problem = "it no longer tolerates the taints of any known node"
            yield Loss("warning", place, f"{problem}. Agents wait for it. {advice}", kind="controller")


def _narrows(old: Workload, new: Workload) -> bool:
    return not all(implies((*term, *_ANY_NODE), *new.terms) for term in old.terms)


def _has_known_node(effects: NodeEffects, controller: Workload) -> bool:
    for group in effects.groups:
        is_dropped = group.declared and group.nodes[0].name in effects.nodes.dropped
        is_selected = group.after.labels.meet_any(controller.terms) is Answer.YES
        if is_selected and not is_dropped and all(map(is_passing, untolerated(controller, group.after.node.taints))):
            return True
    return False
