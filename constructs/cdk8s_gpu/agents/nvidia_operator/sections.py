"""The sections of a ClusterPolicy that name an image: which are on, and what they pull."""

import posixpath
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cdk8s_gpu.agents.nvidia_operator.releases import NEWEST, Release
from cdk8s_gpu.analysis.inventory import dig
from cdk8s_gpu.model import Json
from cdk8s_gpu.model.manifests import list_at

TOOLKIT_DIR = "/usr/local/nvidia"


class Section(NamedTuple):
    variable: str
    """The operator's variable that stands in for an image which the section leaves out."""
    on: bool = True
    """Whether the section is on when it has no `enabled`."""


SECTIONS = {
    "driver": Section("DRIVER_IMAGE"),
    "toolkit": Section("CONTAINER_TOOLKIT_IMAGE"),
    "validator": Section("VALIDATOR_IMAGE"),
    "devicePlugin": Section("DEVICE_PLUGIN_IMAGE"),
    "gfd": Section("GFD_IMAGE"),
    "dcgm": Section("DCGM_IMAGE"),
    "dcgmExporter": Section("DCGM_EXPORTER_IMAGE"),
    "migManager": Section("MIG_MANAGER_IMAGE"),
    "nodeStatusExporter": Section("VALIDATOR_IMAGE", on=False),
    "gds": Section("GDS_IMAGE", on=False),
    "gdrcopy": Section("GDRCOPY_IMAGE", on=False),
}
IN_DRIVER_POD = ("driver", "gds", "gdrcopy")
"""The operator appends the node's system to these images' tags."""
FOR_VMS = (
    *("vfioManager", "vgpuManager", "vgpuDeviceManager"),
    *("sandboxDevicePlugin", "kataSandboxDevicePlugin", "ccManager"),
)
MANAGER_FIELDS = {"driver": "manager", "vfioManager": "driverManager", "vgpuManager": "driverManager"}
"""The sections whose pods start with the driver's manager, and the field that names its image."""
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
    """Yields which tag to mirror for each image whose tag the operator completes."""
    precompiled = dig(driver_fields(resource["kind"], resource.get("spec")), "usePrecompiled")
    for name, image in _images(resource, manifests):
        if name not in IN_DRIVER_POD or not image or "@" in image:
            continue
        if name == "driver" and precompiled:
            yield (
                f"the GPU Operator appends the nodes' kernel and system to {image}, so it pulls "
                f"{image}-<kernel>-<system>, as in {image}-6.8.0-87-generic-ubuntu24.04. Mirror a tag for each kernel."
            )
        else:
            yield f"the GPU Operator appends the nodes' system to {image}, as in {image}-ubuntu24.04. Mirror that tag."


def driver_fields(kind: str, spec: object) -> Json:
    """Returns the driver's settings in the spec of a ClusterPolicy or of an NVIDIADriver."""
    fields = spec if kind == "NVIDIADriver" else dig(spec, "driver")
    return fields if isinstance(fields, dict) else {}


def _images(resource: Json, manifests: Sequence[Json]) -> Iterator[tuple[str, str]]:
    spec = resource.get("spec")
    if resource["kind"] == "NVIDIADriver":
        used = {"driver": spec} | {name: dig(spec, name) for name in IN_DRIVER_POD if dig(spec, name, "enabled")}
    else:
        used = {name: dig(spec, name) for name in (*SECTIONS, *FOR_VMS) if is_on(spec, name)}
    for name, fields in used.items():
        yield name, image_in(fields) or _variable(manifests, SECTIONS[name].variable if name in SECTIONS else "")
        if name in MANAGER_FIELDS:
            yield "manager", image_in(dig(fields, MANAGER_FIELDS[name])) or _variable(manifests, _MANAGER_VARIABLE)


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


def uses_cdi(spec: Json, release: Release = NEWEST) -> bool:
    """Returns whether the operator's plugin hands out GPUs through CDI alone."""
    return release.series.cdi and dig(spec, "cdi", "enabled") is not False


def cdi_hook(spec: Json, release: Release = NEWEST) -> str:
    """Returns the host path of `nvidia-cdi-hook` if the operator's toolkit is in CDI mode, or else an empty string."""
    if not (uses_cdi(spec, release) and is_on(spec, "toolkit")):
        return ""
    return posixpath.join(str(dig(spec, "toolkit", "installDir") or TOOLKIT_DIR), "toolkit/nvidia-cdi-hook")
