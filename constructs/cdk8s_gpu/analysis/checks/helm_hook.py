"""Helm's hooks, written out as plain objects."""

from cdk8s_gpu.analysis.checks.base import ClusterView, define
from cdk8s_gpu.analysis.finding import Finding, Findings


@define(
    "helm-hook",
    "error",
    finds="a Helm hook among the objects that synthesis writes",
    remedy='Pass `helm_flags=["--no-hooks"]` to `cdk8s.Helm`.',
)
def check(cluster: ClusterView) -> Findings:
    """kubectl and Flux apply a hook at once, even one that is meant to clean up after an uninstall. Other input is not
    checked, since it may be on its way to Helm.
    """
    for obj in cluster.inventory.objects if cluster.from_cluster or cluster.rendered is not None else ():
        if hook := obj.annotations.get("helm.sh/hook"):
            yield Finding(
                "error",
                obj,
                f"It is a Helm hook for {hook}, but as a plain object it is applied with all the others, and stays.",
                'Leave it out. For a chart, pass helm_flags=["--no-hooks"] to cdk8s.Helm.',
            )
