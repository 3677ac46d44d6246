"""Tells which nodes have an EFA interface."""

import re

from cdk8s_gpu.analysis.descriptions import Device, Presence
from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.model.hardware import EFA_RESOURCE, HYPERPOD_PREFIX, INSTANCE_TYPE
from cdk8s_gpu.model.props import OMITTED

LABEL = "vpc.amazonaws.com/efa.present"
"""By convention, people put this label on their pools with EFA. AWS is not known to write it."""
AUTO_MODE = ("eks.amazonaws.com/compute-type", "auto")

# From families to their sizes. A bare number stands for that many xlarge.
_EC2 = {
    "g4dn": "8 12 16 metal",
    "g5 g6 g6e": "8 12 16 24 48",
    "g7 g7e": "8 12 24 48",
    "gr6": "8",
    "p3dn p4d p4de dl2q inf1 trn2-ac trn2u-ac vt1": "24",
    "p5": "4 48",
    "p5e p5en p6-b200 p6-b300 trn2u f2 hpc6a": "48",
    "p6e-gb200 p6e-gb300": "36",
    "trn1 trn1n hpc6id": "32",
    "trn2": "3 48",
    "c5n": "9 18 metal",
    "c6a m6a r6a": "48 metal",
    "c6gn i4g im4gn": "16",
    "c6i c6id c6in i4i m6i m6id m6idn m6in r6i r6id r6idn r6in x2idn x2iedn": "32 metal",
    "c7a c7i c8a c9g c9gd i7ie i8g i8ge m7a m7i m8a m9g m9gd r7a r7i r8a": "48 metal-48xl",
    "c7g c7gd c7gn m7g m7gd r7g r7gd": "16 metal",
    "c8g c8gd m8g m8gd r8g r8gd x8g": "24 48 metal-24xl metal-48xl",
    "c8gb c8gn m8gb m8gn r8gb r8gn": "16 24 48 metal-24xl metal-48xl",
    "c8i c8ib c8id c8in m8i m8ib m8id m8idb m8idn m8in r8i r8ib r8id r8idb r8idn r8in": "48 96 metal-48xl metal-96xl",
    "hpc7a": "12 24 48 96",
    "hpc7g": "4 8 16",
    "hpc8a": "96",
    "i3en": "12 24 metal",
    "i7i": "24 48 metal-48xl",
    "m5dn m5n r5dn r5n": "24 metal",
    "m5zn x2iezn": "12 metal",
    "m8azn x8aedz": "24 metal-24xl",
    "r7iz": "32 metal-32xl",
    "u7i-6tb u7i-8tb": "112",
    "u7i-12tb u7in-16tb u7in-24tb u7in-32tb": "224",
    "x8i": "48 64 96 metal-48xl metal-96xl",
}
_HYPERPOD_FAMILIES = (
    *("g5", "g6", "g6e", "gr6", "g7e", "p4d", "p4de", "p5", "p5e", "p5en", "p6-b200", "p6-b300", "p6e-gb200"),
    *("trn1", "trn1n", "trn2", "c5n", "i3en", "m7i", "r7i"),
)
_LATER_TRAINING_TYPE = r"(p[4-9]|trn\d)[\w-]*\.[2-9]\dxlarge"


def _sizes_by_family() -> dict[str, list[str]]:
    found = {}
    for families, sizes in _EC2.items():
        for family in families.split():
            found[family] = [f"{size}xlarge" if size.isdecimal() else size for size in sizes.split()]
    return found


_SIZES = _sizes_by_family()


def instance_types() -> tuple[str, ...]:
    """Returns the instance types that can have an interface: EC2's, and then HyperPod's with their prefix."""
    ec2 = [f"{family}.{size}" for family, sizes in _SIZES.items() for size in sizes]
    managed = [name for name in ec2 if name.partition(".")[0] in _HYPERPOD_FAMILIES and "metal" not in name]
    return (*ec2, *(HYPERPOD_PREFIX + name for name in managed))


def _presence(node: Node) -> Presence:
    """Tells whether a node has an interface. Its type only allows one, and its launch template decides."""
    declared = node.declaration.efa if node.declaration else OMITTED
    if EFA_RESOURCE in node.signs or node.labels.get(LABEL) == "true":
        return Presence.PRESENT
    if node.labels.get(LABEL) == "false" or declared is False:
        return Presence.ABSENT
    name = node.labels.get(INSTANCE_TYPE, "").removeprefix(HYPERPOD_PREFIX)
    family, _, size = name.partition(".")
    if size in _SIZES.get(family, ()) or re.fullmatch(_LATER_TRAINING_TYPE, name):
        if declared:
            return Presence.PRESENT
        return Presence.POSSIBLE if node.hardware.vendors else Presence.UNKNOWN
    if family in _SIZES and "metal" not in size:  # A pool may mix such a size with those that get an interface.
        return Presence.ABSENT
    return Presence.PRESENT if declared else Presence.UNKNOWN


EFA = Device("efa", "EFA", _presence, labels=(LABEL,), if_absent=f"label them {LABEL}=false")
