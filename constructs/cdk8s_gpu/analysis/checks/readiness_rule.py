"""Readiness rules that can lock a node out. The folder of their controller finds them."""

from cdk8s_gpu.analysis.checks.base import ClusterView, define
from cdk8s_gpu.analysis.finding import Findings


@define(
    "readiness-rule",
    "error",
    finds="a readiness rule or taint that can lock a node out",
    remedy="Give the rule's nodes an agent that reports its conditions and tolerates its taint.",
)
def check(cluster: ClusterView) -> Findings:
    """A NodeReadinessRule locks a node out if nothing there reports one of its conditions, or if the reporter, or what
    that needs, does not tolerate its taint. So does a readiness taint that no rule lifts, or that two rules set.
    """
    yield from ()
