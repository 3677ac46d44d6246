"""The facts of NVIDIA's DRA driver, and enough of AMD's and Neuron's to know them in anyone's YAML."""

import functools
import itertools
import posixpath
import re
from collections.abc import Iterator, Mapping

from cdk8s_gpu.analysis.descriptions import Job, Resource, Right
from cdk8s_gpu.analysis.inventory import Container, Description, Object, Objects, Program, Workload, env_value
from cdk8s_gpu.model import Version, tag_of
from cdk8s_gpu.model.platform import DriverLayout
from cdk8s_gpu.model.vendors import NVIDIA, VENDORS

VERSION: Version = (0, 5, 0)
IMAGE = f"registry.k8s.io/dra-driver-nvidia/dra-driver-nvidia-gpu:{tag_of(VERSION)}"

GPU = NVIDIA.resource
DRA_GROUP = "resource.k8s.io"
API_SINCE: Version = (1, 34)
"""The first Kubernetes that serves `resource.k8s.io/v1`."""
EXTENDED_RESOURCES_SINCE: Version = (1, 36)
"""The first Kubernetes that keeps a DeviceClass's `extendedResourceName` by default."""

GATES_OF_0_5 = ("ConsumableShares", "HostManagedIMEXDaemon", "FabricManagerPartitioning", "DRAListTypeAttributes")
GATES = {
    **dict.fromkeys(("TimeSlicingSettings", "MPSSupport", "DynamicMIG", "NVMLDeviceHealthCheck"), False),
    **dict.fromkeys(("PassthroughSupport", "DeviceMetadata", *GATES_OF_0_5), False),
    **dict.fromkeys(("IMEXDaemonsWithDNSNames", "ComputeDomainCliques", "CrashOnNVLinkFabricErrors"), True),
}
"""The pinned release's feature gates, with their defaults."""
DRIVER_FOR_DNS_NAMES = "570.158.01"
"""The ComputeDomain plugin exits on an older driver, unless the gate IMEXDaemonsWithDNSNames is off."""

_NEEDS = {"DeviceMetadata": "PassthroughSupport", "ComputeDomainCliques": "IMEXDaemonsWithDNSNames"}
_EXCLUSIVE = (
    *itertools.combinations(("DynamicMIG", "PassthroughSupport", "NVMLDeviceHealthCheck"), 2),
    ("DynamicMIG", "MPSSupport"),
    ("ConsumableShares", "MPSSupport"),
)
_SEARCHED = {
    "libraries": ("libnvidia-ml.so.1", r"(usr/)?(lib64|lib/\w+-linux-gnu)"),
    "binaries": ("nvidia-smi", r"opt/bin|(usr/)?s?bin"),
}
_NVIDIA = "resource.nvidia.com"
_READ = "get list watch"

# Which of these the GPU half can do without is not known, so it is given all, and the checks ask only for the core.
_PLUGIN_RIGHTS = (
    Right(DRA_GROUP, "resourceclaims", _READ, spare="list watch"),
    Right(DRA_GROUP, "resourceslices", f"{_READ} create update delete"),
    Right(_NVIDIA, "computedomains", _READ, spare=_READ),
    Right("", "nodes", f"{_READ} update", spare="list watch update"),
    Right("", "pods", _READ, spare=_READ),
    Right(_NVIDIA, "computedomaincliques", "get", spare="get", namespaced=True),
)
_FOR_MPS = Right("apps", "deployments", f"{_READ} create update patch delete", namespaced=True)
_SINCE_0_5 = Right("", "nodes", "patch", spare="patch")

CONTROLLER_RIGHTS = (
    Right(_NVIDIA, "computedomains", f"{_READ} update"),
    Right(_NVIDIA, "computedomains/status", "update"),
    Right(DRA_GROUP, "resourceclaimtemplates", f"{_READ} create update delete"),
    Right("coordination.k8s.io", "leases", "get create update", spare="get create update"),
    Right("", "nodes", f"{_READ} update"),
    Right("", "pods", _READ),
    Right("apps", "daemonsets", f"{_READ} create update patch delete", namespaced=True),
    Right(_NVIDIA, "computedomaincliques", f"{_READ} update", spare=f"{_READ} update", namespaced=True),
)
DAEMON_RIGHTS = (
    Right(_NVIDIA, "computedomains computedomains/status", f"{_READ} update patch"),
    Right(_NVIDIA, "computedomaincliques", f"{_READ} create update patch"),
    Right("", "pods", f"{_READ} patch"),
)
"""The rights of the pods that the controller creates."""


def gate_conflicts(chosen: Mapping[str, bool]) -> Iterator[str]:
    """Yields a clause for each combination of gates on which the programs exit."""
    on = {gate for gate, value in {**GATES, **chosen}.items() if value}
    yield from (f"{gate} needs {other}" for gate, other in _NEEDS.items() if gate in on and other not in on)
    yield from (f"{first} rules out {second}" for first, second in _EXCLUSIVE if {first, second} <= on)


def why_not_searched(driver: DriverLayout) -> str:
    """Returns a clause about the file that the init container would miss in this layout, or else an empty string."""
    for field, (file, searched) in _SEARCHED.items():
        if not re.fullmatch(searched, folder := posixpath.normpath(getattr(driver, field))):
            return f"does not look for {file} in {posixpath.join(driver.root, folder)}"
    return ""


def plugin_rights(release: Version, gates: Mapping[str, bool]) -> list[Right]:
    rights = list(_PLUGIN_RIGHTS)
    if gates.get("MPSSupport"):
        rights.append(_FOR_MPS)
    if release >= (0, 5):
        rights.append(_SINCE_0_5)
    return rights


def gates_of(container: Container) -> dict[str, bool]:
    pairs = (entry.partition("=") for entry in (env_value(container, "FEATURE_GATES") or "").split(","))
    return {gate.strip(): value.strip().lower() in ("true", "t", "1") for gate, _, value in pairs if gate.strip()}


def maps_gpus(device_class: Object) -> bool:
    return device_class.spec.get("extendedResourceName") == GPU


def _gates_since(objects: Objects, workload: Workload) -> dict[str, Version]:
    return {f"the gate {gate}": (0, 5, 0) for gate in gates_of(workload.agent_container) if gate in GATES_OF_0_5}


def _resources(objects: Objects, workload: Workload, labels: Mapping[str, str]) -> list[Resource]:
    """Returns the GPU resource, which pods can ask for by name only where a DeviceClass maps it."""
    mapped = any(map(maps_gpus, objects.of_kind(DRA_GROUP, "DeviceClass")))
    note = "through DRA" if mapped else "through DRA claims only, so a pod that asks for this name stays Pending"
    return [Resource(GPU, every_gpu=True, note=note)]


def _rights_of_plugin(objects: Objects, workload: Workload) -> list[Right]:
    return plugin_rights(workload.agent_version(), gates_of(workload.agent_container))


_program = functools.partial(Program, through_dra=True, needs_driver=False)  # It finds the driver through a host path.

# A DRA driver hands out the devices that a device plugin would, so the two cover for each other, and are rivals.
GPUS = _program(
    title="NVIDIA DRA driver",
    job=Job.PLUGIN,
    needs="nvidia",
    provides=(NVIDIA.resource,),
    image=IMAGE,
    image_variables=("IMAGE_NAME",),
    executable="gpu-kubelet-plugin",
    resources=_resources,
    rights=_rights_of_plugin,
    settings_since=_gates_since,
)
COMPUTE_DOMAINS = _program(
    title="ComputeDomain plugin",
    job="ComputeDomain plugin",
    image=IMAGE,
    executable="compute-domain-kubelet-plugin",
    sidecar=True,
    rights=_rights_of_plugin,
    settings_since=_gates_since,
)
CONTROLLER = _program(
    title="ComputeDomain controller",
    job=Job.CONTROLLER,
    prop="controller",
    image=IMAGE,
    image_variables=("IMAGE_NAME",),
    executable="compute-domain-controller",
    rights=lambda objects, workload: CONTROLLER_RIGHTS,
)
AMD = _program(
    title="AMD DRA driver",
    job=Job.PLUGIN,
    needs="amd",
    provides=(VENDORS["amd"].resource,),
    image_names=("k8s-gpu-dra-driver",),
    executable="gpu-kubeletplugin",
    shares_executable=True,
)
NEURON = _program(
    title="Neuron DRA driver",
    job=Job.PLUGIN,
    needs="neuron",
    provides=(VENDORS["neuron"].resource,),
    image_names=("neuron-dra-driver",),
    executable="k8s-neuron-dra-driver",
)
AGENT = Description(programs=(GPUS, COMPUTE_DOMAINS, CONTROLLER, AMD, NEURON))
