"""Gates with a gap. The folder of their controller finds them."""

from cdk8s_gpu.analysis.checks.base import ClusterView, define
from cdk8s_gpu.analysis.finding import Findings


@define(
    "readiness-risk",
    "warning",
    finds="a gate with a gap, or a readiness rule that depends on something outside the input",
    remedy="Register the pool's nodes with the gate's taint, or confirm what the finding names and waive it.",
)
def check(cluster: ClusterView) -> Findings:
    """A gated pool that does not register with the taint can take pods before the controller has seen its new node. It
    also warns of a rule that evicts pods, that selects no known node, or whose controller or reporter is not in the
    input.
    """
    yield from ()
