"""NVIDIA's models of GPU: how a node shows each, its MIG profiles, and the driver that it needs.

The ids, the products' names and the first branches are those in the README of each release of NVIDIA's
open-gpu-kernel-modules. The profiles are from the operator's list of layouts.
"""

import functools
import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.model.hardware import INSTANCE_TYPE, UNKNOWN
from cdk8s_gpu.model.vendors import NVIDIA

PRODUCT = "nvidia.com/gpu.product"

Instances = Mapping[str, int]
"""How many instances of each profile one GPU has. A profile is spelt as in a resource's name, with `.` for `+`."""


class Model(NamedTuple):
    """A model of GPU."""

    title: str
    devices: tuple[str, ...]
    """Its PCI device ids."""
    product: str
    """A pattern that is found in the label `nvidia.com/gpu.product`."""
    profiles: Instances = MappingProxyType({})
    """The most instances of each profile that it holds, with the smallest first. It is empty if it has no MIG."""
    instance_types: str = ""
    """A pattern for the virtual machines that have it."""
    needs_reset: bool = False
    """Whether turning MIG on or off takes a reset of the GPU."""
    oldest_driver: int = 0
    """The first branch of the driver that knows its architecture, where that is later than Ampere."""

    @property
    def balanced(self) -> Instances:
        """Returns the layout `all-balanced`: two of the smallest instances, a `2g`, and a `3g` where there is one."""
        counts = {"1g": 2, "2g": 1, "3g": 1}
        return {name: counts.pop(name[:2]) for name in self.profiles if name[:2] in counts}


def _sevenths(small: int, double: int, two: int, half: int, whole: int) -> Instances:
    """Returns the profiles of a GPU with seven compute slices, given their memory in GB."""
    of_one = {f"1g.{small}gb": 7, f"1g.{small}gb.me": 1, f"1g.{double}gb": 4}
    return of_one | {f"2g.{two}gb": 3, f"3g.{half}gb": 2, f"4g.{half}gb": 1, f"7g.{whole}gb": 1}


_A30 = {"1g.6gb": 4, "1g.6gb.me": 1, "2g.12gb": 2, "2g.12gb.me": 1, "4g.24gb": 1}
_RTX_PRO = {
    "1g.24gb": 4,
    "1g.24gb.gfx": 4,
    "1g.24gb-me": 4,
    "1g.24gb.me": 1,
    "1g.24gb.me.all": 1,
    "2g.48gb": 2,
    "2g.48gb.gfx": 2,
    "2g.48gb-me": 2,
    "2g.48gb.me.all": 1,
    "4g.96gb": 1,
    "4g.96gb.gfx": 1,
}
_ada_or_hopper = functools.partial(Model, oldest_driver=520)
_blackwell = functools.partial(Model, oldest_driver=570)
_80_GB = _sevenths(10, 20, 20, 40, 80)
MODELS = (
    Model("A30", ("20b7",), r"\bA30\b", _A30, needs_reset=True),
    Model(
        "A100 40 GB",
        ("20b0", "20b1", "20f1"),
        r"\bA100\b.*\b40GB\b",
        _sevenths(5, 10, 10, 20, 40),
        r"(ml\.)?p4d\..*|a2-(high|mega)gpu-.*|Standard_ND96asr_v4",
        needs_reset=True,
    ),
    Model(
        "A100 80 GB",
        ("20b2", "20b5"),
        r"\bA100\b.*\b80GB\b",
        _80_GB,
        r"(ml\.)?p4de\..*|a2-ultragpu-.*|Standard_N\w+_A100_v4",
        needs_reset=True,
    ),
    _ada_or_hopper(
        "H100 80 GB",
        ("2330", "2331"),
        r"\bH100-(80GB|PCIe|SXM5-80GB)",
        _80_GB,
        r"(ml\.)?p5\..*|a3-(high|mega|edge)gpu-.*|Standard_ND\w+_H100_v5",
    ),
    _ada_or_hopper("H100 NVL", ("2321",), r"\bH100-NVL", _sevenths(12, 24, 24, 47, 94), r"Standard_NC\w+_H100_v5"),
    _ada_or_hopper("GH200 96 GB", ("2342",), r"\bGH200\b(?!.*144G)", _sevenths(12, 24, 24, 48, 96)),
    _ada_or_hopper("GH200 144 GB", ("2348",), r"\bGH200\b.*144G", _sevenths(18, 36, 36, 72, 144)),
    _ada_or_hopper(
        "H200",
        ("2335", "233b"),
        r"\bH200\b",
        _sevenths(18, 35, 35, 71, 141),
        r"(ml\.)?p5en?\..*|a3-ultragpu-.*|Standard_N\w+_H200_v5",
    ),
    _blackwell("B200", ("2901",), r"\bB200\b", _sevenths(23, 45, 45, 90, 180), r"(ml\.)?p6-b200\..*|a4-highgpu-.*"),
    _blackwell(
        "GB200", ("2941",), r"\bGB200\b", _sevenths(23, 47, 47, 93, 186), r"(ml\.)?p6e-gb200\..*|a4x-highgpu-.*"
    ),
    _blackwell("B300", ("3182",), r"\bB300\b", _sevenths(34, 67, 67, 135, 269), r"(ml\.)?p6-b300\..*"),
    _blackwell("GB300", ("31c2",), r"\bGB300\b", _sevenths(35, 70, 70, 139, 278)),
    _blackwell("RTX PRO 6000", ("2bb5",), r"\bRTX-PRO-6000\b", _RTX_PRO),
    Model("T4", ("1eb8",), r"\bT4\b", instance_types=r"(ml\.)?g4dn\..*|Standard_N\w+_T4_v3"),
    Model("A10", ("2236", "2237"), r"\bA10G?\b", instance_types=r"(ml\.)?g5\..*|Standard_N\w+_A10_v5"),
    Model("A40", ("2235",), r"\bA40\b"),
    _ada_or_hopper("L4", ("27b8",), r"\bL4\b", instance_types=r"(ml\.)?gr?6\..*|g2-standard-.*"),
    _ada_or_hopper("L40", ("26b5", "26b9"), r"\bL40S?\b", instance_types=r"(ml\.)?g6e\..*"),
)


def model_of(node: Node) -> Model | None:
    """Returns the node's model of GPU, by its PCI id, its product label or its instance type, if that is known."""
    product = node.labels.get(PRODUCT, UNKNOWN).partition("-MIG-")[0]
    if devices := devices_of(node):
        matching = [model for model in MODELS if set(devices) <= set(model.devices)]
    elif product != UNKNOWN:
        matching = [model for model in MODELS if re.search(model.product, product)]
    else:
        matching = [model for model in MODELS if is_virtual_machine(node, model)]
    return matching[0] if matching else None


def is_virtual_machine(node: Node, model: Model) -> bool:
    return bool(model.instance_types and re.fullmatch(model.instance_types, node.labels.get(INSTANCE_TYPE, "")))


def devices_of(node: Node) -> list[str]:
    """Returns the PCI device ids of the node's NVIDIA GPUs, where those are known."""
    ids = (pci_id.partition(":") for pci_id in node.hardware.pci_ids)
    return [device for vendor, _, device in ids if vendor == NVIDIA.pci_id]
