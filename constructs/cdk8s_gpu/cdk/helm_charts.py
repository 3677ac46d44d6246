"""What goes wrong unseen when `cdk8s.Helm` renders a chart inside a cluster."""

import re
from collections.abc import Iterator, Sequence

import cdk8s
from constructs import IConstruct

from cdk8s_gpu.model.manifests import CLUSTER_SCOPED


def namespace_warnings(cluster: cdk8s.Chart, constructs: Sequence[IConstruct]) -> Iterator[str]:
    """Yields a warning for each chart whose objects may have taken the cluster's namespace in place of their release's.

    cdk8s keeps no record of a release's namespace, nor of which objects named one. So the two are taken to be the same
    only if the chart's output mentions the cluster's namespace somewhere else.
    """
    for helm in constructs:
        if not (isinstance(helm, cdk8s.Helm) and cluster.namespace and cdk8s.Chart.of(helm) is cluster):
            continue
        namespace = cluster.namespace
        manifests = [obj.to_json() for obj in helm.api_objects]
        taken = [
            manifest["metadata"].pop("namespace", "") == namespace and manifest["kind"] not in CLUSTER_SCOPED
            for manifest in manifests
        ]
        if any(taken) and not re.search(rf"(?<![\w/-]){re.escape(namespace)}(?![\w/-])", str(manifests)):
            yield (
                f"Helm {helm.node.id!r}: its objects that name no namespace go to {namespace}, the cluster's, whatever "
                "its `namespace` says. To choose, give it cdk8s.Chart(cluster, ID, namespace=...) as its scope."
            )
