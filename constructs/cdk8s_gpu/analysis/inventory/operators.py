"""An operator that labels nodes itself, and makes DaemonSets that select on those labels."""

import abc
from collections.abc import Mapping, Sequence

from cdk8s_gpu.analysis.finding import Finding
from cdk8s_gpu.analysis.inventory.labels import Labels
from cdk8s_gpu.analysis.inventory.objects import Object
from cdk8s_gpu.analysis.inventory.workloads import Program, Workload
from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.analysis.selectors import Requirement


class Operator(abc.ABC):
    """What one cluster's custom resources make such an operator do. An agent's folder implements it."""

    program: Program
    """The controller. Its `writes` names the labels."""
    source: Object
    operands: Sequence[Workload]
    """The DaemonSets that it makes. Where all fail for one reason, the finding is about the first."""
    reads: Sequence[str]
    """The node labels that make a difference to it."""
    triggers: Sequence[Requirement]
    """NFD's labels, of which any one makes it serve a node."""

    @abc.abstractmethod
    def relabel(self, labels: Labels, node: Node) -> None:
        """Writes and withdraws its labels. This is called after NFD's worker, and again after other labellers."""

    @abc.abstractmethod
    def serves(self, labels: Labels) -> bool:
        """Returns whether a node that it has relabelled may be one of its own."""

    @abc.abstractmethod
    def why_unwritten(self, labels: Labels, wanted: Requirement) -> Finding:
        """Returns why a node that it serves lacks one of its labels, as a clause after "which the operator"."""

    @abc.abstractmethod
    def why_withheld(self, labels: Labels, node: Node, nfd_runs: bool) -> Finding | None:
        """Returns why it makes no pods for a node that has its labels, as a clause about a DaemonSet."""

    @abc.abstractmethod
    def opt_out(self, operand: Workload, labels: Mapping[str, str]) -> str:
        """Returns the label, as `key=value`, by which a node declines the operand, or an empty string."""

    def writes(self, key: str) -> bool:
        return bool(self.program.writes and self.program.writes.includes(key))
