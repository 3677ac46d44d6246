"""The sections of a ClusterPolicy that name an image: their pinned images, which are on, and what they pull."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cdk8s_gpu.analysis.inventory import dig
from cdk8s_gpu.model import Json, Version, tag_of
from cdk8s_gpu.model.manifests import list_at

RELEASE: Version = (26, 7, 0)
VERSION = tag_of(RELEASE)
DRIVER_VERSION = "595.91.07"
OPERATOR_IMAGE = f"nvcr.io/nvidia/gpu-operator:{VERSION}"
MANAGER_IMAGE = "nvcr.io/nvidia/cloud-native/k8s-driver-manager:v0.12.0"
_PLUGIN_IMAGE = "nvcr.io/nvidia/k8s-device-plugin:v0.20.0"


class Section(NamedTuple):
    image: str
    """The image that the pinned release of the operator was made for."""
    variable: str
    """The operator's variable that stands in for an image which the section leaves out."""
    on: bool = True
    """Whether the section is on when it has no `enabled`."""


SECTIONS = {
    "driver": Section(f"nvcr.io/nvidia/driver:{DRIVER_VERSION}", "DRIVER_IMAGE"),
    "toolkit": Section("nvcr.io/nvidia/k8s/container-toolkit:v1.20.0", "CONTAINER_TOOLKIT_IMAGE"),
    "validator": Section(OPERATOR_IMAGE, "VALIDATOR_IMAGE"),
    "devicePlugin": Section(_PLUGIN_IMAGE, "DEVICE_PLUGIN_IMAGE"),
    "gfd": Section(_PLUGIN_IMAGE, "GFD_IMAGE"),
    "dcgm": Section("nvcr.io/nvidia/cloud-native/dcgm:4.6.0-1-ubuntu24.04", "DCGM_IMAGE"),
    "dcgmExporter": Section("nvcr.io/nvidia/k8s/dcgm-exporter:4.6.0-4.8.3-distroless", "DCGM_EXPORTER_IMAGE"),
    "migManager": Section("nvcr.io/nvidia/cloud-native/k8s-mig-manager:v0.15.0", "MIG_MANAGER_IMAGE"),
    "nodeStatusExporter": Section(OPERATOR_IMAGE, "VALIDATOR_IMAGE", on=False),
    "gds": Section("nvcr.io/nvidia/cloud-native/nvidia-fs:2.29.4", "GDS_IMAGE", on=False),
    "gdrcopy": Section("nvcr.io/nvidia/cloud-native/gdrdrv:v2.6", "GDRCOPY_IMAGE", on=False),
}
IN_DRIVER_POD = ("driver", "gds", "gdrcopy")
"""The operator appends the node's system to these images' tags."""
FOR_VMS = (
    *("vfioManager", "vgpuManager", "vgpuDeviceManager"),
    *("sandboxDevicePlugin", "kataSandboxDevicePlugin", "ccManager"),
)
_MANAGER_VARIABLE = "DRIVER_MANAGER_IMAGE"


def is_on(spec: object, name: str) -> bool:
    """Returns whether the operator runs that section's image. The driver's is off where NVIDIADrivers take over."""
    if name in FOR_VMS:
        return bool(dig(spec, "sandboxWorkloads", "enabled") and dig(spec, name, "enabled"))
    if name in IN_DRIVER_POD and (dig(spec, "driver", "enabled") is False or dig(spec, "driver", "useNvidiaDriverCRD")):
        return False
    enabled = dig(spec, name, "enabled")
    return name == "validator" or (SECTIONS[name].on if enabled is None else bool(enabled))


def image_in(fields: object) -> str:
    """Returns the image that a section names. It is empty if there is none, or the operator would refuse the fields."""
    repository, image, version = (str(dig(fields, key) or "") for key in ("repository", "image", "version"))
    if not (repository or version):
        return image
    separator = "@" if version.startswith("sha256:") else ":"
    return f"{repository}/{image}{separator}{version}" if repository and image and version else ""


def pulled_images(resource: Json, manifests: Sequence[Json]) -> list[str]:
    """Returns the images of a ClusterPolicy or an NVIDIADriver. The driver's tags lack the nodes' system."""
    return [image for _, image in _images(resource, manifests)]


def suffix_notes(resource: Json, manifests: Sequence[Json]) -> Iterator[str]:
    for name, image in _images(resource, manifests):
        if name in IN_DRIVER_POD and image and "@" not in image:
            yield f"the GPU Operator appends the nodes' system to {image}, as in {image}-ubuntu24.04. Mirror that tag."


def _images(resource: Json, manifests: Sequence[Json]) -> Iterator[tuple[str, str]]:
    spec = resource.get("spec")
    if resource["kind"] == "NVIDIADriver":
        used = {"driver": spec} | {name: dig(spec, name) for name in IN_DRIVER_POD if dig(spec, name, "enabled")}
    else:
        used = {name: dig(spec, name) for name in (*SECTIONS, *FOR_VMS) if is_on(spec, name)}
    for name, fields in used.items():
        yield name, image_in(fields) or _variable(manifests, SECTIONS[name].variable if name in SECTIONS else "")
        if name in ("driver", "vfioManager", "vgpuManager"):
            manager = dig(fields, "manager" if name == "driver" else "driverManager")
            yield "manager", image_in(manager) or _variable(manifests, _MANAGER_VARIABLE)


def _variable(manifests: Sequence[Json], name: str) -> str:
    """Returns a variable's value in the operator's Deployment. The manifests may have any shape."""
    for manifest in manifests:
        if not name or manifest.get("kind") != "Deployment":
            continue
        for container in list_at(manifest, "spec", "template", "spec", "containers"):
            for variable in list_at(container, "env"):
                if dig(container, "name") == "gpu-operator" and dig(variable, "name") == name:
                    return str(dig(variable, "value") or "")
    return ""


def leaves_driver_to_resources(spec: Json) -> bool:
    """Returns whether a ClusterPolicy leaves the driver to NVIDIADrivers."""
    return bool(dig(spec, "driver", "useNvidiaDriverCRD") and spec["driver"].get("enabled", True))
