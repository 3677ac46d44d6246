"""What GCM's health agent tells the cluster's other constructs."""

from dataclasses import dataclass

from cdk8s_gpu.analysis.selectors import Term
from cdk8s_gpu.render.target import Fact


@dataclass(frozen=True)
class HealthReport(Fact):
    """The hardware faults that one health agent reports, and where."""

    faults: tuple[str, ...]
    """The conditions that are safe to act on. If there are any, the agent also reports that all their checks pass."""
    xids: tuple[int, ...]
    """The XIDs that count as a fault."""
    terms: tuple[Term, ...]
    """The nodes that its props narrow it to, among the NVIDIA nodes on amd64. One term must hold."""
    uncounted: tuple[str, ...]
    """The pools on whose nodes it accepts any number of GPUs but none."""
