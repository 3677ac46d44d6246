"""Which accelerators a node has, from the strongest sign that it gives. With no sign, that stays unknown."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from cdk8s_gpu.model.hardware import INSTANCE_TYPE, NFD_PREFIX
from cdk8s_gpu.model.platform import NodeMatch, Platform
from cdk8s_gpu.model.taints import Taint
from cdk8s_gpu.model.vendors import UNSUPPORTED, VENDORS, VENDORS_BY_PCI_ID, Vendor, VendorName
from cdk8s_gpu.platforms._instance_types import gpu_count_of_type, vendors_of_type
from cdk8s_gpu.platforms._traits import GPU_COUNT_LABELS, portable_gpu_labels

_PCI_CLASSES = ("0302", "1200", "0380", "0300")
"""The classes that accelerators have. An on-board display adapter has the last too, so it counts least."""
_MACHINE_LABELS = tuple(f"/instance-{ending}" for ending in ("type", "family", "category", "accelerator-manufacturer"))


class Hardware(NamedTuple):
    """What is known of a node's accelerators."""

    vendors: tuple[VendorName, ...] | None = None
    """It is empty for a node with no accelerator, and None if that is not known."""
    pci_ids: tuple[str, ...] = ()
    pci_class: str = ""
    """The accelerators' PCI class, where a label gives it away."""
    virtual: bool = False
    """Whether the accelerators are virtual functions."""
    gpu_count: int | None = None
    """The number of physical GPUs, where that is sure. Sharing and partitioning change what a node advertises."""
    advertised: int = 0
    """How many of the vendor's resource the node offers."""
    none_found: bool = False
    """Whether NFD has labelled a node of unknown hardware, and found no GPU that it was told to look for."""
    unsupported: str = ""
    """The name of an accelerator that the node has, and for which there is no agent."""

    def has(self, vendor: VendorName | None) -> bool:
        return vendor in (self.vendors or ())

    def lacks(self, vendor: VendorName | None) -> bool:
        """Returns whether the node is known not to have the vendor's hardware."""
        return vendor is not None and self.vendors is not None and vendor not in self.vendors

    def __str__(self) -> str:
        if self.unsupported:
            return "an accelerator that is not supported"
        if self.vendors is None:
            return "hardware unknown"
        return " and ".join(VENDORS[name].title for name in self.vendors) or "no accelerator"


class _Sign(NamedTuple):
    """A label that reveals a vendor's hardware. With no `values`, any value does."""

    key: str
    values: tuple[str, ...]
    vendor: VendorName


def _signs_of(matches: Iterable[NodeMatch]) -> list[_Sign]:
    return [_Sign(match.key, tuple(match.values), match.vendor) for match in matches]


def _known_signs() -> list[_Sign]:
    """Returns the labels that reveal hardware on any platform, with the surest first."""
    signs: list[_Sign] = []
    for vendor in VENDORS.values():
        signs += [_Sign(key, ("true",), vendor.name) for key in vendor.labels]
    signs += _signs_of(portable_gpu_labels())
    for vendor in VENDORS.values():
        for key, value in vendor.other_labels.items():
            signs.append(_Sign(key, (value,) if value else (), vendor.name))
    return list(dict.fromkeys(signs))


_SIGNS = _known_signs()


def infer_hardware(
    labels: Mapping[str, str],
    taints: Iterable[Taint] = (),
    resources: Mapping[str, object] | None = None,
    platform: Platform | None = None,
) -> Hardware:
    """Returns a node's hardware, as its resources show it, or else its labels, its instance type or its taints."""
    offered = {name: int(str(amount)) for name, amount in (resources or {}).items() if _is_count(amount)}
    instance_type = labels.get(INSTANCE_TYPE) or labels.get("beta.kubernetes.io/instance-type", "")
    names = _by_resources(offered) or _by_labels(labels, platform) or vendors_of_type(instance_type)
    if not names and (title := unsupported_accelerator(labels, offered)):
        return Hardware((), unsupported=title)
    if names is None:
        keys = {taint.key for taint in taints}
        names = tuple(vendor.name for vendor in VENDORS.values() if vendor.resource in keys) or None
    if not names:
        return Hardware(names, none_found=names is None and any(key.startswith(NFD_PREFIX) for key in labels))
    first = VENDORS[names[0]]
    return Hardware(
        names,
        pci_ids=_pci_ids(labels),
        pci_class=_pci_class(labels, first),
        virtual=has_virtual_functions(labels),
        gpu_count=_counted_gpus(labels) or _gpus_of_machine(labels, instance_type, names),
        advertised=offered.get(first.resource, 0),
    )


def has_virtual_functions(labels: Mapping[str, str]) -> bool:
    instance_type = labels.get(INSTANCE_TYPE, "")
    for vendor in VENDORS.values():
        by_type = vendor.virtual_types and re.fullmatch(vendor.virtual_types, instance_type, re.IGNORECASE)
        if by_type or vendor.virtual_label in labels:
            return True
    return False


def unsupported_accelerator(labels: Mapping[str, str], resources: Iterable[str] = ()) -> str:
    """Returns the name of an accelerator that a node shows and for which there is no agent, or an empty string."""
    machines = [value for key, value in labels.items() if key.endswith(_MACHINE_LABELS)]
    for title, starts, pattern in UNSUPPORTED:
        is_offered = any(resource.startswith(starts) for resource in resources)
        if is_offered or (pattern and any(re.fullmatch(pattern, name) for name in machines)):
            return title
    return ""


def vendors_of(pci_ids: Sequence[str]) -> tuple[VendorName, ...]:
    """Returns the vendors of the devices, which are written as `1002:74a1`."""
    codes = {pci_id.partition(":")[0] for pci_id in pci_ids}
    return tuple(vendor.name for code, vendor in VENDORS_BY_PCI_ID.items() if code in codes)


def _by_resources(offered: Mapping[str, int]) -> tuple[VendorName, ...]:
    names = []
    for vendor in VENDORS.values():
        starts = (vendor.resource, *vendor.partition_resources)
        if any(resource.startswith(starts) for resource in offered):
            names.append(vendor.name)
    return tuple(names)


def _by_labels(labels: Mapping[str, str], platform: Platform | None) -> tuple[VendorName, ...]:
    own = _signs_of(platform.gpu_nodes) if platform else []
    names = []
    for sign in (*own, *_SIGNS):
        if sign.key in labels and (not sign.values or labels[sign.key] in sign.values):
            names.append(sign.vendor)
    return tuple(dict.fromkeys(names))


def _pci_ids(labels: Mapping[str, str]) -> tuple[str, ...]:
    ids = []
    for vendor in VENDORS_BY_PCI_ID.values():
        device = labels.get(vendor.device_id_label)
        if device and re.fullmatch("[0-9a-f]{4}", device):
            ids.append(f"{vendor.pci_id}:{device}")
    return tuple(ids)


def _pci_class(labels: Mapping[str, str], vendor: Vendor) -> str:
    for code in (*_PCI_CLASSES, *vendor.pci_classes):
        if f"{NFD_PREFIX}pci-{code}_{vendor.pci_id}.present" in labels:
            return code
    return ""


def _gpus_of_machine(labels: Mapping[str, str], instance_type: str, vendors: Sequence[VendorName]) -> int | None:
    """Returns the number of GPUs that the node was launched with, as Karpenter's label or its type gives it."""
    for key in GPU_COUNT_LABELS:
        count = labels.get(key)
        if count and _is_count(count):
            return int(count)
    return gpu_count_of_type(instance_type) if vendors_of_type(instance_type) == tuple(vendors) else None


def _counted_gpus(labels: Mapping[str, str]) -> int | None:
    """Returns the number of GPUs that a vendor's agent has found on the node."""
    for vendor in VENDORS.values():
        count = labels.get(vendor.count_label)
        if count and _is_count(count):
            patterns = vendor.partition_labels.items()
            is_partitioned = any(re.fullmatch(pattern, labels.get(key, "")) for key, pattern in patterns)
            return None if is_partitioned else int(count)
    return None


def _is_count(amount: object) -> bool:
    return re.fullmatch("[1-9][0-9]{0,17}", str(amount)) is not None
