"""How an agent's folder tells `verify` what its agent shows on a node. The folder's live.py has it as `INSPECTOR`."""

from collections.abc import Mapping, Sequence

from cdk8s_gpu.analysis.inventory import Inventory, Workload
from cdk8s_gpu.analysis.summary import Provider
from cdk8s_gpu.analysis.verify.live import LiveCluster, LiveNode
from cdk8s_gpu.analysis.verify.results import Observations


class Inspector:
    """Reads one agent's state from the nodes of one cluster."""

    settings: Sequence[str] = ()
    """The node labels that configure the agent. A node that lacks its pool's value has missed a change."""
    own_taints: tuple[str, ...] = ()
    """How the keys of the taints start that `inspect` reports, so that they are no drift."""

    def __init__(self, inventory: Inventory, live: LiveCluster, observations: Observations) -> None:
        self.inventory, self.live, self.observations = inventory, live, observations

    def healthy_statuses(self) -> Mapping[str, str]:
        """Returns the status of a healthy node for each condition of which that is known. Most have `False`."""
        return {}

    def other_conditions(self, workload: Workload) -> Sequence[str]:
        """Returns the conditions that a DaemonSet reports beside its program's, which are all `True` on a fault."""
        return ()

    def inspect(self, entry: LiveNode, providers: Sequence[Provider]) -> None:
        """Records what the node shows. `providers` are the agents that it should have."""
