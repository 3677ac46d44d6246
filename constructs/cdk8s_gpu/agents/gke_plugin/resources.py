"""The resource that Google's plugin advertises. Its config has a schema of its own, and is usually on the node."""

from collections.abc import Mapping

from cdk8s_gpu.analysis.descriptions import Resource
from cdk8s_gpu.analysis.inventory import Objects, Workload, dig, flag
from cdk8s_gpu.analysis.placement.configs import config_at
from cdk8s_gpu.model.hardware import RESOURCES

_SHARING = {"time-sharing": "time-sliced", "mps": "MPS"}


def resources(objects: Objects, workload: Workload, labels: Mapping[str, str]) -> list[Resource]:
    path = flag(workload.agent_arguments() or (), "gpu-config") or "/etc/nvidia/gpu_config.json"
    config = config_at(objects, workload, path)
    if config is None:
        return [Resource(RESOURCES["nvidia"], replicas=None, note="its config is not among the manifests")]
    resource = Resource(RESOURCES["nvidia"], every_gpu=True)
    if config.get("GPUPartitionSize"):
        resource = Resource(RESOURCES["nvidia"], note="one for each MIG device")
    sharing = _SHARING.get(str(dig(config, "GPUSharingConfig", "GPUSharingStrategy")))
    clients = dig(config, "GPUSharingConfig", "MaxSharedClientsPerGPU")
    return [resource._replace(replicas=clients, sharing=sharing) if sharing and type(clients) is int else resource]
