"""What a reader should know of declared pools, though it is no fault of any object."""

from collections.abc import Iterator, Sequence

from cdk8s_gpu.analysis.descriptions import Job
from cdk8s_gpu.analysis.inventory import Workload
from cdk8s_gpu.analysis.nodes.variants import PossibleNodes
from cdk8s_gpu.analysis.placement.placing import Group, Placement
from cdk8s_gpu.analysis.placement.scheduling import untolerated
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.props import given
from cdk8s_gpu.model.taints import parse_taint
from cdk8s_gpu.model.vendors import VENDORS
from cdk8s_gpu.model.wording import listed
from cdk8s_gpu.platforms._traits import READINESS_TAINTS, plugin_installer


def pool_notes(placement: Placement) -> list[str]:
    """Returns the notes on all declared pools, as sentences. Pools of which the same is said share one."""
    pools: dict[str, list[Group]] = {}
    for group in placement.groups:
        if group.node.declaration:
            pools.setdefault(group.node.pool, []).append(group)
    notes: dict[str, list[str]] = {}
    for name, groups in pools.items():
        for note in notes_on(placement, groups):
            notes.setdefault(note, []).append(name)
    return [f"Pool{'s' if len(names) > 1 else ''} {listed(sorted(names))}: {note}" for note, names in notes.items()]


def notes_on(placement: Placement, groups: Sequence[Group]) -> Iterator[str]:
    """Yields the notes on one pool, given its groups. Each begins in lower case."""
    if pool := groups[0].node.declaration:
        yield from _on_hardware(pool, groups)
        yield from _on_startup_taints(pool, groups, placement.inventory.daemon_sets)


def _on_hardware(pool: NodePool, groups: Sequence[Group]) -> Iterator[str]:
    hardware = [group.node.hardware for group in groups]
    if given(pool.requirements):
        possible = PossibleNodes(pool)
        if vendors := possible.unasked_vendors():
            yield (
                f"the requirements do not exclude {listed([VENDORS[vendor].title for vendor in vendors], 'or')} "
                "accelerators, so Karpenter may launch such nodes. They were not checked."
            )
        if not possible.is_recognised:
            yield "no instance type that is known here meets the requirements. Check that they do not contradict."
        if any(seen.vendors is None for seen in hardware):
            yield "the instance type is not known, so nothing that depends on accelerators was checked."
    if pool.has_driver is False and any(seen.vendors for seen in hardware):
        yield "the image has no driver for the accelerators. Something else must install one."
    if tool := plugin_installer(pool, [name for seen in hardware for name in seen.vendors or ()]):
        yield f"{tool} may have installed device plugins of its own. They are not counted, and would clash with yours."


def _on_startup_taints(pool: NodePool, groups: Sequence[Group], daemon_sets: Sequence[Workload]) -> Iterator[str]:
    for taint in map(parse_taint, pool.startup_taints):
        if taint.key.startswith(READINESS_TAINTS):
            continue
        arriving = [workload for workload in daemon_sets if any(group.runs(workload) for group in groups)]
        waiting = [workload for workload in arriving if untolerated(workload, [taint])]
        names = listed(sorted(workload.name for workload in waiting))
        waits = f"Until then, {names} cannot start." if waiting else "No DaemonSet that goes there waits for that."
        if any(workload.job == Job.PLUGIN for workload in waiting):
            waits += " If its removal waits for a device plugin, it never goes."
        yield f"the startup taint {taint} stays until an agent removes it. {waits}"
