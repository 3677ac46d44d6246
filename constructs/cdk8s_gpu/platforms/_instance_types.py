"""What the name of a cloud's instance type says of its accelerators and its architecture."""

import functools
import re
from typing import NamedTuple

from cdk8s_gpu.model.hardware import AWS_SIZE, HYPERPOD_PREFIX
from cdk8s_gpu.model.vendors import DEFAULT_VENDOR, VENDORS, VendorName


class AwsFamily(NamedTuple):
    model: str
    """The accelerator's name, as Karpenter's labels spell it."""
    devices: dict[str, int]
    """From each size to its number of accelerators. A fraction of one counts as 0, as it does for Karpenter."""
    gpu_memory: int | None = None
    """In MiB, where all sizes have the same."""


def _sizes(text: str) -> dict[str, int]:
    """Reads a list of sizes. `1=1 12=4 metal=8` is one device in xlarge, four in 12xlarge and eight in metal."""
    devices = {}
    for entry in text.split():
        size, count = entry.split("=")
        if size.isdigit():
            size = "xlarge" if size == "1" else f"{size}xlarge"
        devices[size] = int(count)
    return devices


_G_SIZES = _sizes("1=1 2=1 4=1 8=1 12=4 16=1 24=4 48=8")

AWS_FAMILIES = {
    "g4ad": AwsFamily("radeon-pro-v520", _sizes("1=1 2=1 4=1 8=2 16=4"), 8192),
    "g4dn": AwsFamily("t4", _sizes("1=1 2=1 4=1 8=1 12=4 16=1 metal=8"), 16384),
    "g5": AwsFamily("a10g", _G_SIZES, 22888),
    "g5g": AwsFamily("t4g", _sizes("1=1 2=1 4=1 8=1 16=2 metal=2"), 16384),
    "g6": AwsFamily("l4", _G_SIZES, 22888),
    "g6e": AwsFamily("l40s", _G_SIZES, 45776),
    "g6f": AwsFamily("l4", _sizes("large=0 1=0 2=0 4=0")),
    "g7": AwsFamily("rtx-pro-4500", _sizes("2=1 4=1 8=1 12=2 24=4 48=8"), 32768),
    "g7e": AwsFamily("rtx-pro-server-6000", _sizes("2=1 4=1 8=1 12=2 24=4 48=8"), 98304),
    "gr6": AwsFamily("l4", _sizes("4=1 8=1"), 22888),
    "gr6f": AwsFamily("l4", _sizes("4=0"), 11444),
    "p3dn": AwsFamily("v100", _sizes("24=8"), 32768),
    "p4d": AwsFamily("a100", _sizes("24=8"), 40960),
    "p4de": AwsFamily("a100", _sizes("24=8"), 81920),
    "p5": AwsFamily("h100", _sizes("4=1 48=8"), 81920),
    "p5e": AwsFamily("h200", _sizes("48=8"), 144384),
    "p5en": AwsFamily("h200", _sizes("48=8"), 144384),
    "p6-b200": AwsFamily("b200", _sizes("48=8"), 183359),
    "p6-b300": AwsFamily("b300", _sizes("48=8"), 275040),
    "inf1": AwsFamily("inferentia", _sizes("1=1 2=1 6=4 24=16")),
    "inf2": AwsFamily("inferentia2", _sizes("1=1 8=1 24=6 48=12")),
    "trn1": AwsFamily("trainium", _sizes("2=1 32=16")),
    "trn1n": AwsFamily("trainium", _sizes("32=16")),
    "trn2": AwsFamily("trainium2", _sizes("3=1 48=16")),
}

AWS_TYPE = re.compile(f"[a-z]{AWS_SIZE}")

_WITHOUT_ACCELERATORS = (
    rf"(ml\.)?[cimrt][3-9]{AWS_SIZE}|Standard_[BDEFLM]S?\d.*"
    r"|(e2|n[24]d?|c[234][ad]?|t2[ad])-(standard|highmem|highcpu|custom|micro|small|medium).*"
)


@functools.lru_cache(maxsize=1024)
def vendors_of_type(name: str) -> tuple[VendorName, ...] | None:
    """Returns whose accelerators an instance type has. It is empty if there are none, and None if that is not known."""
    for vendor in reversed(VENDORS.values()):
        if vendor.instance_types and re.fullmatch(vendor.instance_types, name, re.IGNORECASE | re.ASCII):
            return (vendor.name,)
    return () if re.fullmatch(_WITHOUT_ACCELERATORS, name, re.IGNORECASE | re.ASCII) else None


def devices_of_type(name: str) -> int | None:
    """Returns how many whole accelerators an instance type of EC2 or HyperPod has, if it has any and is listed here."""
    family, _, size = name.removeprefix(HYPERPOD_PREFIX).partition(".")
    return AWS_FAMILIES[family].devices.get(size) or None if family in AWS_FAMILIES else None


def gpu_count_of_type(name: str) -> int | None:
    """Returns the number from `devices_of_type` if those accelerators are GPUs."""
    vendor = aws_vendor(name.removeprefix(HYPERPOD_PREFIX).partition(".")[0])
    return devices_of_type(name) if vendor and VENDORS[vendor].makes_gpus else None


def aws_category(family: str) -> tuple[str, str]:
    """Returns a family's leading letters, and the digits after them, which are its generation."""
    category, generation = re.findall(r"\A([a-z]*)(\d*)", family)[0]
    return category, generation


def aws_vendor(family: str) -> VendorName | None:
    """Returns whose accelerators a family has, even one that is not listed here. It is None if it has none."""
    for vendor in reversed(VENDORS.values()):
        if vendor.aws_families and re.fullmatch(vendor.aws_families, family):
            return vendor.name
    return None


def aws_architecture(family: str) -> str:
    return "arm64" if re.fullmatch(r"a1|[a-z]+\d+g[a-z0-9-]*|p6e-gb\d+", family) else "amd64"


def azure_vendor(name: str) -> VendorName | None:
    """Returns whose GPUs a size such as `Standard_NC6s_v3` has, or a series such as `NCs_v3`, if it has any."""
    return azure_gpu_vendor(name) if re.match(r"(?i)(Standard_)?N[CDGV]", name) else None


def azure_gpu_vendor(name: str) -> VendorName:
    """Returns the vendor of a size, a series or a model that is known to mean a GPU."""
    for vendor in reversed(VENDORS.values()):
        if vendor.azure_gpus and re.search(vendor.azure_gpus, name, re.IGNORECASE | re.ASCII):
            return vendor.name
    return DEFAULT_VENDOR.name


def azure_architecture(size: str) -> str:
    return "arm64" if re.match(r"(?i)Standard_([BDE]\d+p|ND\w*_GB\d)", size) else "amd64"


def google_architecture(machine_type: str) -> str:
    return "arm64" if re.match(r"(t2a|c4a|n4a|a4x)-", machine_type) else "amd64"
