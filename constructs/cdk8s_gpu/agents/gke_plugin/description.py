"""The facts of Google's device plugin."""

from collections.abc import Mapping

from cdk8s_gpu.analysis.descriptions import Job, Resource, Right
from cdk8s_gpu.analysis.inventory import Description, Objects, Program, Workload, dig, flag
from cdk8s_gpu.analysis.placement.configs import config_at
from cdk8s_gpu.model.vendors import NVIDIA

_SHARING = {"time-sharing": "time-sliced", "mps": "MPS"}
UPDATE_NODE = (Right("", "nodes nodes/status", "get list watch update patch"),)
"""The rights that images after the pinned one need. No tag tells those apart, so `missing-rights` does not ask."""


def _resources(objects: Objects, workload: Workload, labels: Mapping[str, str]) -> list[Resource]:
    """Returns the resource that the plugin advertises. Its config is usually on the node, and not in the input."""
    path = flag(workload.agent_arguments() or (), "gpu-config") or "/etc/nvidia/gpu_config.json"
    config = config_at(objects, workload, path)
    if config is None:
        return [Resource(NVIDIA.resource, replicas=None, note="its config is not among the manifests")]
    resource = Resource(NVIDIA.resource, every_gpu=True)
    if config.get("GPUPartitionSize"):
        resource = Resource(NVIDIA.resource, note="one for each MIG device")
    sharing = _SHARING.get(str(dig(config, "GPUSharingConfig", "GPUSharingStrategy")))
    clients = dig(config, "GPUSharingConfig", "MaxSharedClientsPerGPU")
    return [resource._replace(replicas=clients, sharing=sharing) if sharing and type(clients) is int else resource]


PLUGIN = Program(
    title="GKE plugin",
    job=Job.PLUGIN,
    needs="nvidia",
    finds_driver=True,
    provides=(NVIDIA.resource,),
    resources=_resources,
    image="gcr.io/gke-release/nvidia-gpu-device-plugin"
    "@sha256:6b25281cd0fa3ca55f3e837a18be4a14b44952105568f466530dd85bcebde62f",
    image_names=("nvidia-gpu-device-plugin",),
    executable="nvidia-gpu-device-plugin",
)
AGENT = Description(programs=(PLUGIN,))
