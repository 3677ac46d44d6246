"""The PCI devices that NFD will find on a node."""

import functools
from typing import NamedTuple

from cdk8s_gpu.analysis.nodes import Hardware
from cdk8s_gpu.model.vendors import VENDORS, VENDORS_BY_PCI_ID

Device = dict[str, str]
"""NFD's attributes of a device. One that is left out is unknown."""


class Devices(NamedTuple):
    assumed: tuple[Device, ...]
    """What the node has. Where only the vendor is known, this is a typical data-centre GPU."""
    possible: tuple[Device, ...]
    """The devices that the node may have in place of the assumed ones."""


@functools.lru_cache(maxsize=256)
def gpu_devices(hardware: Hardware) -> Devices:
    """Returns the accelerators that a node with this hardware is taken to have, and those that it may have."""
    if hardware.none_found:
        return Devices((), ())
    if hardware.vendors is None and not hardware.pci_ids:
        return Devices((), tuple(_any_accelerator()))
    assumed, possible = [], []
    for code, device in _ids(hardware):
        vendor = VENDORS_BY_PCI_ID.get(code)
        likely, others = hardware.pci_class, tuple[str, ...]()
        if vendor and not likely:
            likely, others = vendor.pci_classes_of(device)
        typical = vendor.typical_device(likely, hardware.virtual) if vendor else ""
        assumed.append(_device(code, device or typical, likely))
        if hardware.virtual:  # It has none of the ids that whole GPUs have.
            device = device or typical
        possible += [_device(code, device, pci_class) for pci_class in (likely, *others) if pci_class]
    return Devices(tuple(assumed), tuple(possible))


def _any_accelerator() -> list[Device]:
    devices = []
    for code, vendor in VENDORS_BY_PCI_ID.items():
        devices += [_device(code, "", pci_class) for pci_class in vendor.all_pci_classes]
    return devices


def _ids(hardware: Hardware) -> list[tuple[str, str]]:
    """Returns each accelerator's vendor id and device id. A device id that is not known is empty."""
    ids = [(pci_id[:4], pci_id[5:]) for pci_id in hardware.pci_ids]
    named = {code for code, _ in ids}
    for name in hardware.vendors or ():
        code = VENDORS[name].pci_id
        if code and code not in named:
            ids.append((code, ""))
    return ids


def _device(vendor: str, device: str, pci_class: str) -> Device:
    attributes = {"vendor": vendor, "device": device, "class": pci_class}
    return {name: value for name, value in attributes.items() if value}
