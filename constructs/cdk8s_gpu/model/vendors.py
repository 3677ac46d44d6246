"""The vendors of accelerators. All that is known of one stands in its record, so a new vendor is a new record."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from cdk8s_gpu.model.hardware import AWS_SIZE, HYPERPOD_PREFIX, NFD_PREFIX, aws_types


class PciModels(NamedTuple):
    """Some of a vendor's devices that have the same PCI classes."""

    devices: tuple[str, ...]
    """Their device ids, or how those start."""
    classes: tuple[str, ...]
    """The classes that they may have. The likeliest comes first."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Vendor:
    """The facts by which a vendor's accelerators are named, requested and recognised."""

    name: str
    """What users write, as in `accelerator="nvidia"`."""
    title: str
    """What messages call it."""
    resource: str
    """Its extended resource. By convention this is also the key of the taint on its nodes."""
    partition_resources: tuple[str, ...] = ()
    """How the names of the resources for parts of a device start, where they do not start like `resource`."""
    makes_gpus: bool = True
    """Whether its accelerators are GPUs. The clouds label other accelerators differently."""
    is_usual: bool = False
    """Whether agents for any accelerator expect it in every cluster, and not only where a pool has it. Setting this on
    another vendor would restart those agents everywhere."""
    needs_runtime: bool = False
    """Whether a pod that requests no device gets the driver only from the container runtime, or from a mount."""

    labels: tuple[str, ...] = ()
    """Labels that are `true` on its nodes. Agents select on them, and FeatureDiscovery's rule writes the first."""
    other_labels: Mapping[str, str] = field(default_factory=dict)
    """Labels that reveal its hardware, though no agent selects on them. An empty value stands for any."""
    count_label: str = ""
    """The label that gives a node's number of devices."""
    partition_labels: Mapping[str, str] = field(default_factory=dict)
    """Patterns for the values of labels. If one matches, `count_label` counts partitions."""
    device_id_label: str = ""
    """The label that gives the PCI device id."""
    virtual_label: str = ""
    """The label of nodes whose devices are virtual functions."""
    virtual_types: str = ""
    """A pattern for the instance types whose devices are virtual functions."""

    pci_id: str = ""
    """Its PCI vendor id, if NFD can find its accelerators by that."""
    pci_classes: tuple[str, ...] = ()
    """The usual PCI classes of its accelerators. The likeliest comes first."""
    pci_devices: tuple[str, ...] = ()
    """The device ids of its accelerators, where the class does not tell them from its other devices."""
    pci_devices_prop: str = ""
    """The prop of FeatureDiscovery that adds to `pci_devices`."""
    pci_models: tuple[PciModels, ...] = ()
    """The classes of particular devices. The first match decides."""
    typical_devices: Mapping[str, str] = field(default_factory=dict)
    """The device id to assume for each PCI class, and for `virtual`, where a node's own is not known."""

    processor_id: str = ""
    """NFD's `cpu-model.vendor_id` for its Arm processors that have an accelerator built in."""

    instance_types: str = ""
    """A pattern for the instance types that have its accelerators, in any cloud."""
    aws_families: str = ""
    """A pattern for the EC2 families that have them."""
    azure_gpus: str = ""
    """A pattern that is found in the name of an Azure GPU size, series or model that has them."""
    karpenter_name: str = ""
    """The manufacturer in Karpenter's labels, if that is not `name`."""
    hyperpod_types: tuple[str, ...] = ()
    """HyperPod's instance types that have them."""

    @property
    def all_pci_classes(self) -> tuple[str, ...]:
        """Returns every class that one of its accelerators may have."""
        classes = list(self.pci_classes)
        for models in self.pci_models:
            classes += models.classes
        return tuple(dict.fromkeys(classes))

    def pci_classes_of(self, device: str) -> tuple[str, tuple[str, ...]]:
        """Returns a device's likely class, which may be empty, and the others that it may have.

        An empty `device` stands for a typical one.
        """
        classes = self.pci_classes
        if device and self.pci_models:
            classes = next((models.classes for models in self.pci_models if device.startswith(models.devices)), ())
        return (classes[0], classes[1:]) if classes else ("", self.all_pci_classes)

    def typical_device(self, pci_class: str, virtual: bool) -> str:
        """Returns the device id to assume for a node whose own is not known. It is empty if the id does not matter."""
        if not self.typical_devices:
            return ""
        return self.typical_devices.get("virtual" if virtual else pci_class, self.typical_devices[self.pci_classes[0]])


def _hyperpod(*types: str) -> tuple[str, ...]:
    return tuple(f"{HYPERPOD_PREFIX}{name}" for name in types)


MIG_LAYOUT, MIG_DISABLED = "nvidia.com/mig.config", "all-disabled"
"""The node label that names how NVIDIA's GPUs are partitioned, and its value for not at all."""

NVIDIA = Vendor(
    name="nvidia",
    title="NVIDIA",
    resource="nvidia.com/gpu",
    is_usual=True,
    partition_resources=("nvidia.com/mig-",),
    needs_runtime=True,
    labels=(
        f"{NFD_PREFIX}pci-10de.present",
        f"{NFD_PREFIX}pci-0300_10de.present",
        f"{NFD_PREFIX}pci-0302_10de.present",
        "nvidia.com/gpu.present",
    ),
    other_labels={"nvidia.com/gpu.product": "", "nvidia.com/gpu.count": ""},
    count_label="nvidia.com/gpu.count",
    partition_labels={"nvidia.com/gpu.product": ".*MIG.*", "nvidia.com/mig.strategy": "mixed"},
    processor_id="NVIDIA",
    pci_id="10de",
    pci_classes=("0302", "0300"),
    instance_types=(
        r"(ml\.)?(p[2-9]|gr?[3-9])[a-z0-9-]*\.(\d*xlarge|metal)|g6f\.large"
        r"|(a[234]x?|g[24])-(highgpu|megagpu|ultragpu|edgegpu|standard)-.*"
        r"|Standard_N[CDV]\d.*|[BV]M\.GPU.*"
    ),
    aws_families=r"(g|gr|p)([^a-z].*)?",
    azure_gpus=".*",
    hyperpod_types=_hyperpod(
        *aws_types("g4dn", "1 2 4 8 12 16"),
        *aws_types("g5 g6 g6e", "1 2 4 8 12 16 24 48"),
        *aws_types("g7 g7e", "2 4 8 12 24 48"),
        *aws_types("gr6", "4 8"),
        *aws_types("p4d p4de", "24"),
        *aws_types("p5", "4 48"),
        *aws_types("p5e p5en p6-b200 p6-b300", "48"),
        *aws_types("p6e-gb200", "36"),
    ),
)

_AMD_INSTINCT = (
    *("738c", "738e", "7408", "740c", "740f", "74a0", "74a1"),
    *("74a2", "74a5", "74a8", "74a9", "75a0", "75a3", "75a8"),
)
_AMD_RADEON = (
    *("73a1", "73a2", "73a3", "73ab", "73af", "73bf", "7448", "7449"),
    *("744a", "744b", "744c", "745e", "7460", "7550", "7551", "7590"),
)
AMD_VIRTUAL_FUNCTIONS = ("73ae", "7410", "7461", "74b5", "74b6", "74b9", "74bc", "74bd", "75b0", "75b3", "75b8")

AMD = Vendor(
    name="amd",
    title="AMD",
    resource="amd.com/gpu",
    is_usual=True,
    partition_resources=("amd.com/spx_", "amd.com/dpx_", "amd.com/qpx_", "amd.com/cpx_"),
    # These leave out pci-1002 and pci-0300_1002, which a server's on-board display adapter has too.
    labels=(
        f"{NFD_PREFIX}amd-gpu",
        f"{NFD_PREFIX}amd-vgpu",
        f"{NFD_PREFIX}pci-1200_1002.present",
        f"{NFD_PREFIX}pci-0380_1002.present",
    ),
    other_labels={
        "amd.com/gpu.device-id": "",
        "amd.com/gpu.family": "",
        "amd.com/gpu.vram": "",
        "karpenter.k8s.aws/instance-gpu-manufacturer": "amd",
    },
    device_id_label="amd.com/gpu.device-id",
    virtual_label=f"{NFD_PREFIX}amd-vgpu",
    virtual_types=r"Standard_N\w*(MI300X|V710)\w*",
    pci_id="1002",
    pci_classes=("1200", "0380"),
    pci_devices=(*_AMD_INSTINCT, *_AMD_RADEON, *AMD_VIRTUAL_FUNCTIONS),
    pci_devices_prop="extra_amd_pci_ids",
    pci_models=(
        PciModels(("74a", "74b", "75a", "75b"), ("1200",)),  # MI300 and later are processing accelerators.
        PciModels((*_AMD_INSTINCT, *AMD_VIRTUAL_FUNCTIONS), ("0380",)),
        PciModels(_AMD_RADEON, ("0300", "0380")),
    ),
    typical_devices={"1200": "74a1", "0380": "740f", "0300": "7448", "virtual": "74b5"},
    instance_types=rf"g4ad{AWS_SIZE}|Standard_N\w*(MI\d+|V620|V710)\w*|Standard_NV\d+as_v4|BM\.GPU\.MI.*",
    aws_families="g4ad",
    azure_gpus=r"MI\d\d|V620|V710|NV\d*as_v4",
)

NEURON = Vendor(
    name="neuron",
    title="Neuron",
    resource="aws.amazon.com/neuron",
    is_usual=True,
    makes_gpus=False,
    instance_types=rf"(ml\.)?(inf|trn)\d{AWS_SIZE}",
    aws_families=r"(inf|trn)([^a-z].*)?",
    karpenter_name="aws",
    hyperpod_types=_hyperpod(
        *aws_types("inf2", "1 8 24 48"), *aws_types("trn1 trn1n", "32"), *aws_types("trn2", "3 48")
    ),
)

VENDORS = {record.name: record for record in list(globals().values()) if isinstance(record, Vendor)}
"""Every record above, by name. Where the patterns of two match one machine, the later record has it."""

VENDOR_RESOURCES = tuple(vendor.resource for vendor in VENDORS.values())
VENDORS_BY_PCI_ID = {vendor.pci_id: vendor for vendor in VENDORS.values() if vendor.pci_id}

DEFAULT_VENDOR = NVIDIA
"""The vendor that is meant where none is named. A Platform's own plugin, exporter, driver and runtime are for it."""


class Unsupported(NamedTuple):
    """An accelerator for which there is no agent. It is recognised so that its nodes do not pass for plain ones."""

    title: str
    resources: tuple[str, ...]
    """How the names of its extended resources start."""
    machines: str = ""
    """A pattern for the instance types, families and categories that have it, and for its maker."""


UNSUPPORTED = (
    Unsupported("Intel Gaudi", ("habana.ai/",), r"dl|dl1(\..*)?|habana"),
    Unsupported("Qualcomm AI 100", ("qualcomm.com/qaic",), r"dl2q(\..*)?|qualcomm"),
    Unsupported("Google TPU", ("google.com/tpu",), r"ct\d\w*-.*"),
    Unsupported("Intel GPU", ("gpu.intel.com/",)),
    Unsupported("Huawei Ascend", ("huawei.com/Ascend",)),
)

if TYPE_CHECKING:
    VendorName = str
else:  # Props accept only the records' names, and list them in their errors.
    VendorName = Literal[tuple(VENDORS)]
