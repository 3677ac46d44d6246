"""Objects that pass a schema and are refused all the same."""

import dataclasses

from cdk8s_gpu.analysis.checks.base import ClusterView, define
from cdk8s_gpu.analysis.finding import Findings
from cdk8s_gpu.analysis.validation.objects import object_findings
from cdk8s_gpu.analysis.validation.workloads import workload_findings


@define(
    "invalid-pod",
    "error",
    finds="a workload, role or ConfigMap that is well formed and is still refused on apply",
    remedy="Correct the field that the finding names.",
)
def check(cluster: ClusterView) -> Findings:
    """[The rules](#what-the-api-server-refuses) cover the mistakes that overriding a default tends to cause."""
    for obj in cluster.inventory.objects:
        for found in object_findings(obj, cluster.kubernetes):
            yield dataclasses.replace(found, subject=obj)
    for workload in cluster.inventory.workloads:
        for found in workload_findings(workload, cluster.kubernetes):
            yield dataclasses.replace(found, subject=workload)
