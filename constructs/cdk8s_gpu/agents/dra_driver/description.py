"""The facts of NVIDIA's DRA driver, and enough of AMD's and Neuron's to know them in anyone's YAML."""

import functools

from cdk8s_gpu.agents.dra_driver import checks, classes, rights
from cdk8s_gpu.analysis.checks.base import for_programs
from cdk8s_gpu.analysis.descriptions import Job
from cdk8s_gpu.analysis.inventory import Description, Program
from cdk8s_gpu.model import Version, tag_of
from cdk8s_gpu.model.hardware import RESOURCES

VERSION: Version = (0, 4, 1)
IMAGE = f"registry.k8s.io/dra-driver-nvidia/dra-driver-nvidia-gpu:{tag_of(VERSION)}"

_program = functools.partial(Program, through_dra=True, needs_driver=False)  # It finds the driver through a host path.

# A DRA driver hands out the devices that a device plugin would, so the two cover for each other, and are rivals.
GPUS = _program(
    title="NVIDIA DRA driver",
    job=Job.PLUGIN,
    needs="nvidia",
    provides=(RESOURCES["nvidia"],),
    image=IMAGE,
    image_variables=("IMAGE_NAME",),
    executable=checks.GPU_PLUGIN,
    resources=checks.offered,
    rights=checks.plugins_rights,
    settings_since=checks.gates_since,
)
COMPUTE_DOMAINS = _program(
    title="ComputeDomain plugin",
    job="ComputeDomain plugin",
    image=IMAGE,
    executable="compute-domain-kubelet-plugin",
    sidecar=True,
    rights=checks.plugins_rights,
    settings_since=checks.gates_since,
)
CONTROLLER = _program(
    title="ComputeDomain controller",
    job=Job.CONTROLLER,
    prop="controller",
    image=IMAGE,
    image_variables=("IMAGE_NAME",),
    executable="compute-domain-controller",
    rights=lambda objects, workload: rights.CONTROLLER,
)
AMD = _program(
    title="AMD DRA driver",
    job=Job.PLUGIN,
    needs="amd",
    provides=(RESOURCES["amd"],),
    image_names=("k8s-gpu-dra-driver",),
    executable="gpu-kubeletplugin",
    shares_executable=True,
)
NEURON = _program(
    title="Neuron DRA driver",
    job=Job.PLUGIN,
    needs="neuron",
    provides=(RESOURCES["neuron"],),
    image_names=("neuron-dra-driver",),
    executable="k8s-neuron-dra-driver",
)
AGENT = Description(programs=(GPUS, COMPUTE_DOMAINS, CONTROLLER, AMD, NEURON))

CHECKS = (
    for_programs("agent-config", checks.fatal_settings, GPUS, COMPUTE_DOMAINS, CONTROLLER),
    for_programs("agent-version", checks.dropped_mapping, GPUS, COMPUTE_DOMAINS),
    for_programs("missing-reference", checks.dangling_references, GPUS, COMPUTE_DOMAINS),
    for_programs("wrong-node", checks.driver_not_found, GPUS, COMPUTE_DOMAINS),
    for_programs("missing-plugin", functools.partial(classes.missing_class, "gpu.nvidia.com"), GPUS),
    for_programs("missing-plugin", functools.partial(classes.missing_class, "gpu.amd.com"), AMD),
    for_programs("missing-plugin", functools.partial(classes.missing_class, "neuron.aws.com"), NEURON),
)
