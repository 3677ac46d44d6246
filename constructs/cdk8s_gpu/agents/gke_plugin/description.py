"""The facts of Google's device plugin."""

from cdk8s_gpu.agents.gke_plugin.resources import resources
from cdk8s_gpu.analysis.descriptions import Job, Right
from cdk8s_gpu.analysis.inventory import Description, Program
from cdk8s_gpu.model.hardware import RESOURCES

UPDATE_NODE = (Right("", "nodes nodes/status", "get list watch update patch"),)
"""What images newer than the pinned one need. No tag tells which those are, so `missing-rights` does not ask."""

PLUGIN = Program(
    title="GKE plugin",
    job=Job.PLUGIN,
    needs="nvidia",
    finds_driver=True,
    provides=(RESOURCES["nvidia"],),
    resources=resources,
    image="gcr.io/gke-release/nvidia-gpu-device-plugin"
    "@sha256:6b25281cd0fa3ca55f3e837a18be4a14b44952105568f466530dd85bcebde62f",
    image_names=("nvidia-gpu-device-plugin",),
    executable="nvidia-gpu-device-plugin",
)
AGENT = Description(programs=(PLUGIN,))
