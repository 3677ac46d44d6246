"""Two objects that the cluster will take for one."""

from cdk8s_gpu.analysis.checks.base import ClusterView, define
from cdk8s_gpu.analysis.finding import Finding, Findings, Prop
from cdk8s_gpu.analysis.inventory import Object
from cdk8s_gpu.model import Json


@define(
    "duplicate-object",
    "error",
    finds="an object that is defined twice, differently",
    remedy="Rename or remove one of them.",
)
def check(cluster: ClusterView) -> Findings:
    """Whichever is applied last wins. Two equal copies are not reported, unless two constructs render them."""
    for first, second in cluster.inventory.replaced:
        if _content(first) == _content(second) or "helm.sh/hook" in first.annotations | second.annotations:
            continue
        where = f" at {first.file}:{first.line}" if first.file else ""
        problem = f"It is also defined{where}, differently. Whichever is applied last replaces the other."
        if second.kind == "Namespace":
            yield Finding(
                "error",
                second,
                problem,
                "Remove one of the two.",
                [Prop("create_namespace", "False", of="the cluster")],
                [first],
            )
        else:
            yield Finding("error", second, problem, "Rename one of the two, or remove it.", ["name"], [first])


def _content(obj: Object) -> Json:
    """Returns the object with its namespace filled in, since only one of two copies may spell that out."""
    return {**obj.body, "metadata": {**obj.metadata, "namespace": obj.namespace}}
