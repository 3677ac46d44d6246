"""What a reader should know of declared pools, though it is no fault of any object."""

from collections.abc import Iterator, Sequence

from cdk8s_gpu.analysis.nodes.variants import PossibleNodes
from cdk8s_gpu.analysis.placement.placing import Group, Placement
from cdk8s_gpu.model.props import given
from cdk8s_gpu.model.vendors import VENDORS
from cdk8s_gpu.model.wording import listed
from cdk8s_gpu.platforms._traits import plugin_installer


def pool_notes(placement: Placement) -> list[str]:
    """Returns the notes on all declared pools, as sentences. Pools of which the same is said share one."""
    pools: dict[str, list[Group]] = {}
    for group in placement.groups:
        if group.node.declaration:
            pools.setdefault(group.node.pool, []).append(group)
    notes: dict[str, list[str]] = {}
    for name, groups in pools.items():
        for note in notes_on_pool(groups):
            notes.setdefault(note, []).append(name)
    return [f"Pool{'s' if len(names) > 1 else ''} {listed(sorted(names))}: {note}" for note, names in notes.items()]


def notes_on_pool(groups: Sequence[Group]) -> Iterator[str]:
    """Yields the notes on one pool, given its groups. Each continues a sentence."""
    pool = groups[0].node.declaration
    if not pool:
        return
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
    if titles := sorted({seen.unsupported for seen in hardware} - {""}):
        yield f"{listed(titles)} is an accelerator that is not supported, so nothing was checked for it."
    if tool := plugin_installer(pool, [name for seen in hardware for name in seen.vendors or ()]):
        yield f"{tool} may have installed device plugins of its own. They are not counted, and would clash with yours."
