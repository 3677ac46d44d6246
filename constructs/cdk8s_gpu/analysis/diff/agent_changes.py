"""The terms in which an agent's folder tells `diff` what a change means. Its changes.py holds them as `CHANGES`."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from cdk8s_gpu.analysis.diff.acceptance import LossKind
from cdk8s_gpu.analysis.diff.fields import Difference
from cdk8s_gpu.analysis.inventory import Inventory, Requirement, Workload
from cdk8s_gpu.analysis.placement import Group, Placement
from cdk8s_gpu.model import Json

ON_DELETE = "each pod takes the change only when you delete it"


class Side(NamedTuple):
    """Some alike nodes, either before or after the change."""

    placement: Placement
    group: Group | None
    """This is None if no nodes are known. The side then stands for any node."""
    broken: Mapping[Workload, str] = {}
    """Why each workload cannot work here that the change breaks. It is empty before the change."""

    @property
    def inventory(self) -> Inventory:
        return self.placement.inventory

    def may_have(self, labels: Mapping[str, str]) -> bool:
        """Returns whether the nodes may have all these labels once the agents have run."""
        term = tuple(Requirement(key, "In", (value,)) for key, value in labels.items())
        return not self.group or bool(self.group.labels.meet_any([term]))


class Consequence(NamedTuple):
    """What a change does to some nodes, beyond what happens to their DaemonSets."""

    loss: LossKind | None
    """The kind of loss. If it is None, the consequence is shown and passes."""
    text: str


class OperandPods(NamedTuple):
    """What decides whether the pods of an operator's DaemonSet restart."""

    settings: object
    """All that goes into its pod template. Two spellings of one template are equal."""
    on_delete: bool = False
    """Whether the DaemonSet controller leaves running pods as they are."""
    upgraded: bool = False
    """Whether the operator replaces those pods itself."""


class AgentChanges(NamedTuple):
    """What `diff` must know of one agent that its manifests do not show."""

    consequences: Callable[[Side, Side], Iterable[Consequence]] = lambda before, after: ()
    operand_pods: Callable[[Inventory, Workload], OperandPods | None] = lambda inventory, operand: None
    """Describes a DaemonSet that this agent's operator makes, and returns None for any other."""
    pool_settings: tuple[str, ...] = ()
    """The node labels that configure the agent. If a pool's declaration changes one, its running nodes follow."""
    is_idle: Callable[[Json, Json, Difference], bool] = lambda before, after, difference: False
    """Tells whether a difference between two forms of one object has no effect, so that it is not shown."""


def nodes_at_a_time(parallel: object, unavailable: object) -> str:
    """Returns a text such as `1 node at a time` for an upgrade policy's two limits. They default to 1 and 25%."""
    limits = (1 if parallel is None else parallel, unavailable or "25%")
    counts = [limit for limit in limits if isinstance(limit, int) and limit > 0]
    share = "" if isinstance(limits[1], int) else f"{limits[1]} of the nodes"
    if not counts:
        return f"up to {share} at a time"
    if min(counts) == 1:
        return "1 node at a time"
    return f"up to {min(counts)} nodes at a time" + (f", and never more than {share}" if share else "")
