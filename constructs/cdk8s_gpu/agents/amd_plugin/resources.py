"""The resources that AMD's plugin advertises."""

from collections.abc import Mapping

from cdk8s_gpu.analysis.descriptions import Resource
from cdk8s_gpu.analysis.inventory import Objects, Workload, dig, flag
from cdk8s_gpu.model.hardware import RESOURCES

_NAMING = "resource_naming_strategy"


def resources(objects: Objects, workload: Workload, labels: Mapping[str, str]) -> list[Resource]:
    """How a node's GPUs are partitioned is not in any manifest, so neither is their number."""
    of_operator = dig(workload.source.original, "spec", "devicePlugin", "devicePluginArguments", _NAMING)
    if (of_operator or flag(workload.agent_arguments() or (), _NAMING)) == "mixed":
        partitions = Resource("amd.com/*", note="one for each kind of partition, such as cpx_nps4")
        return [Resource(RESOURCES["amd"], note="only for GPUs that are not named by partition"), partitions]
    return [Resource(RESOURCES["amd"], note="one for each GPU, or for each partition")]
