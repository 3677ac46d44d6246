"""The facts of HyperPod's health agent, which has one form for NVIDIA's GPUs and one for Neuron."""

import functools

from cdk8s_gpu.agents.aws_registries import registry_in
from cdk8s_gpu.analysis.descriptions import Job, Right
from cdk8s_gpu.analysis.inventory import Container, Description, Program, env_value
from cdk8s_gpu.analysis.inventory.catalogue import image_path
from cdk8s_gpu.model.hardware import HYPERPOD_PREFIX

TAG = "1.0.1892.0_1.0.424.0"
_NAME, _NEURON_NAME = "health-monitoring-agent", "health-monitoring-agent-non-nvidia"
IMAGE_NAME = f"hyperpod-{_NAME}"

ACCOUNTS = {
    "ap-northeast-1": "533267052152",
    "ap-south-1": "011528288864",
    "ap-southeast-1": "905418428165",
    "ap-southeast-2": "851725636348",
    "ap-southeast-3": "971422672635",
    "ap-southeast-4": "084375568333",
    "ca-central-1": "843976229209",
    "eu-central-1": "211125453373",
    "eu-north-1": "654654141839",
    "eu-south-2": "626887787726",
    "eu-west-1": "533267293120",
    "eu-west-2": "011528288831",
    "sa-east-1": "025066253954",
    "us-east-1": "767398015722",
    "us-east-2": "851725546812",
    "us-west-1": "011528288828",
    "us-west-2": "905418368575",
}
"""The AWS account whose registry holds the image, by region."""

RIGHTS = (
    Right("", "nodes", "get"),
    Right("", "nodes nodes/status", "patch"),
    Right("", "events", "create patch update", spare="update", also_in="events.k8s.io"),
)


def _sees_no_gpu(container: Container) -> bool:
    ours = image_path(container.get("image", "")).endswith(f"-{IMAGE_NAME}")
    return ours and env_value(container, "NVIDIA_VISIBLE_DEVICES") == "void"


_program = functools.partial(
    Program,
    job=Job.HEALTH,
    image=f"{registry_in('us-west-2', ACCOUNTS)}/{IMAGE_NAME}:{TAG}",  # Each region has a copy.
    instance_prefix=HYPERPOD_PREFIX,
    instance_types_prop="extra_instance_types",
    rights=lambda objects, workload: RIGHTS,
)
NVIDIA = _program(title="HyperPod nvidia agent", needs="nvidia", image_names=(IMAGE_NAME,), container_name=_NAME)
NEURON = _program(title="HyperPod neuron agent", needs="neuron", recognises=_sees_no_gpu, container_name=_NEURON_NAME)
AGENT = Description(programs=(NVIDIA, NEURON), namespace="aws-hyperpod")
