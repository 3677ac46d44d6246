"""What follows from the image of an EKS node, as Karpenter, eksctl or EKS names it."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from cdk8s_gpu.model.manifests import dig
from cdk8s_gpu.model.props import OMITTED
from cdk8s_gpu.model.vendors import NEURON, NVIDIA, VendorName
from cdk8s_gpu.platforms import EKS_BOTTLEROCKET
from cdk8s_gpu.platforms._traits import AL2023

BOTTLEROCKET = "Bottlerocket"
BOTTLEROCKET_SETTINGS = {"settings": {"kubelet-device-plugins": {"nvidia": {"enabled": bool}}}}
"""The shape of those of Bottlerocket's settings that are read."""

_SYSTEMS = {  # The first match decides.
    AL2023: ("al2023", "amazonlinux2023"),
    "Amazon Linux 2": ("al2", "amazonlinux2"),
    BOTTLEROCKET: ("bottlerocket",),
    "Ubuntu": ("ubuntu",),
    "Windows": ("windows",),
}
_AWS_IMAGES = ("al2", "bottlerocket_", "windows_", "amazon-eks-", "bottlerocket-aws-k8s-", "/aws/service/")
"""How the AMI types, the image names and the SSM parameters of AWS's own images start."""
_DRIVERS = {  # The first match decides. A name that matches none may stand for several variants.
    "nvidia": (NVIDIA.name,),
    "neuron": (NEURON.name,),
    "gpu": (NVIDIA.name, NEURON.name),
    r"^bottlerocket_|aws-k8s-[\d.]+[-/](x86_64|aarch64|arm64)": (NEURON.name,),
    r"standard|^al2_|^windows_|^amazon-eks(-arm64)?-node-\d|amazon-linux-2(-arm64)?/": (),
}


def system_of(family: str) -> str:
    """Returns how the `osImage` of a family's nodes starts. It is empty if the family is not known."""
    return next((name for name, starts in _SYSTEMS.items() if family.lower().startswith(starts)), "")


def drivers_in(images: Sequence[str]) -> set[VendorName] | None:
    """Returns the vendors whose driver one of the images has, or None unless each is a known variant of AWS's."""
    vendors: set[VendorName] = set()
    for image in map(str.lower, images):
        found = [drivers for pattern, drivers in _DRIVERS.items() if re.search(pattern, image)]
        if not (found and image.startswith(_AWS_IMAGES)):
            return None
        vendors.update(found[0])
    return vendors if images else None


def turns_plugin_off(settings: object) -> bool:
    """Returns whether Bottlerocket's settings turn off the device plugin that its NVIDIA variant runs."""
    return dig(settings, "settings", "kubelet-device-plugins", "nvidia", "enabled") is False


def image_facts(family: str, drivers: Collection[VendorName] | None, plugin_off: bool = False) -> dict[str, Any]:
    """Returns the arguments of `new_pool` that follow from an image."""
    system = system_of(family)
    platform = OMITTED
    if system == BOTTLEROCKET and (drivers is None or NVIDIA.name in drivers):
        platform = EKS_BOTTLEROCKET.replace(own_device_plugin=False) if plugin_off else EKS_BOTTLEROCKET
    return {"os_image": system or OMITTED, "drivers": drivers if system else None, "platform": platform}
