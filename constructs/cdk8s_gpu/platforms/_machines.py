"""The machines that a pool's requirements may ask a cloud for, with the labels that Karpenter gives each."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from cdk8s_gpu.model.hardware import ARCH, INSTANCE_TYPE, UNKNOWN
from cdk8s_gpu.model.vendors import VENDORS, VendorName
from cdk8s_gpu.platforms import _instance_types as types

ListedValues = Callable[[str], Sequence[str]]
"""A function from a label's key to the values that a pool lists for it, which may be none."""


class Machine(NamedTuple):
    """A machine that a pool may launch."""

    name: str
    """An instance type, or what is known in its place, such as a family."""
    labels: Mapping[str, str]
    vendors: tuple[VendorName, ...] | None
    gpu_count: int | None = None


class KarpenterProvider(NamedTuple):
    """One of Karpenter's providers."""

    prefix: str
    """How the keys of its labels start. Without the slash, it is the API group of its node class."""
    node_class: str
    gpu_label: str
    """How the keys of its GPU labels go on. They end in `manufacturer`, `name` and `count`."""

    @property
    def class_label(self) -> str:
        """Returns the key of the label that names a node's class."""
        return f"{self.prefix}{self.node_class.lower()}"

    def gpu_key(self, ending: str) -> str:
        return f"{self.prefix}{self.gpu_label}{ending}"

    def is_accelerator_key(self, key: str) -> bool:
        """Returns whether only nodes with an accelerator have the label."""
        return key.startswith((self.gpu_key(""), f"{self.prefix}{_ACCELERATOR_LABEL}"))


AWS = KarpenterProvider("karpenter.k8s.aws/", "EC2NodeClass", "instance-gpu-")
AUTO_MODE = KarpenterProvider("eks.amazonaws.com/", "NodeClass", "instance-gpu-")
AZURE = KarpenterProvider("karpenter.azure.com/", "AKSNodeClass", "sku-gpu-")
PROVIDERS = (AWS, AUTO_MODE, AZURE)
NODE_GROUP_LABELS = tuple(f"eks.amazonaws.com/{name}" for name in ("nodegroup", "capacityType", "sourceLaunch"))

_ACCELERATOR_LABEL = "instance-accelerator-"  # For accelerators that are not GPUs.
_AWS_LABELS = ("category", "generation", "family", "size", "cpu", "cpu-manufacturer", "memory", "network-bandwidth")
_CPUS = {"g4dn.metal": 96, "g5g.metal": 64, "g6f.large": 2}  # Other sizes have four for each "xlarge".
_GPU_MEMORY = {"g6f.large": 2861, "g6f.xlarge": 2861, "g6f.2xlarge": 5722, "g6f.4xlarge": 11444}
_AZURE_LABELS = ("name", "family", "series", "version", "cpu", "memory")


def named_machines(provider: KarpenterProvider | None, named: ListedValues) -> list[Machine]:
    """Returns the machines that a pool lists by type, family or category. Other requirements may rule some out."""
    if provider is None:
        return [machine_of_type(name) for name in named(INSTANCE_TYPE)]
    return list(_named_on_azure(named) if provider is AZURE else _named_on_aws(provider, named))


@functools.cache
def accelerated_machines(provider: KarpenterProvider) -> tuple[Machine, ...]:
    """Returns every machine with accelerators that is known here."""
    if provider is AZURE:
        vendors = [vendor for vendor in VENDORS.values() if vendor.azure_gpus]
        return tuple(_azure(f"{vendor.title} sizes", vendor.name, family="N") for vendor in vendors)
    machines: list[Machine] = []
    for name, family in types.AWS_FAMILIES.items():
        machines += [_aws(provider, name, size) for size in family.devices]
    return tuple(machines)


def unnamed_machine(provider: KarpenterProvider, vendor: VendorName | None) -> Machine:
    """Returns a machine of which only the accelerators' vendor is known."""
    if provider is AZURE:
        return _azure("other sizes", vendor)
    labels = {f"{provider.prefix}instance-{ending}": UNKNOWN for ending in _AWS_LABELS}
    return Machine("other types", labels | _aws_accelerator(provider, vendor), (vendor,) if vendor else ())


def machine_of_type(name: str) -> Machine:
    """Returns the machine of an instance type in a pool that is not Karpenter's."""
    if not types.AWS_TYPE.fullmatch(name):
        return Machine(name, {INSTANCE_TYPE: name}, types.vendors_of_type(name))
    machine = _aws(AWS, *name.split("."))
    return machine._replace(labels={key: machine.labels[key] for key in (INSTANCE_TYPE, ARCH)})


def _named_on_aws(provider: KarpenterProvider, named: ListedValues) -> Iterator[Machine]:
    if names := named(INSTANCE_TYPE):
        yield from (_aws(provider, *name.split(".", 1)) for name in names)
    elif families := named(f"{provider.prefix}instance-family"):
        for family in families:
            sizes = types.AWS_FAMILIES[family].devices if family in types.AWS_FAMILIES else [""]
            yield from (_aws(provider, family, size) for size in sizes)
    else:
        key = f"{provider.prefix}instance-category"
        for category in named(key):
            other = unnamed_machine(provider, None)
            listed = [machine for machine in accelerated_machines(provider) if machine.labels[key] == category]
            yield from listed or [Machine(f"category {category}", {**other.labels, key: category}, ())]


@functools.lru_cache(maxsize=1024)
def _aws(provider: KarpenterProvider, family: str, size: str = "") -> Machine:
    name, vendor = f"{family}.{size}" if size else family, types.aws_vendor(family)
    category, generation = types.aws_category(family)
    known = types.AWS_FAMILIES.get(family)
    count = known.devices.get(size) if known else None
    facts = {"category": category, "generation": generation, "family": family, "size": size}
    if count is not None:
        facts["cpu"] = str(_CPUS.get(name) or 4 * int(size.removesuffix("xlarge") or 1))
    labels = {
        ARCH: types.aws_architecture(family),
        **({INSTANCE_TYPE: name} if size else {}),
        **{f"{provider.prefix}instance-{ending}": facts.get(ending) or UNKNOWN for ending in _AWS_LABELS},
        **_aws_accelerator(provider, vendor, known.model if known else UNKNOWN, count),
    }
    if known and (memory := _GPU_MEMORY.get(name, known.gpu_memory)):
        labels[provider.gpu_key("memory")] = str(memory)
    if vendor is None:
        return Machine(name, labels, ())
    return Machine(name, labels, (vendor,), count if count and VENDORS[vendor].makes_gpus else None)


def _aws_accelerator(
    provider: KarpenterProvider, vendor: VendorName | None, model: str = UNKNOWN, count: int | None = None
) -> dict[str, str]:
    if vendor is None:
        return {}
    facts = {
        "name": model,
        "count": UNKNOWN if count is None else str(count),
        "manufacturer": VENDORS[vendor].karpenter_name or vendor,
    }
    if not VENDORS[vendor].makes_gpus:
        return {f"{provider.prefix}{_ACCELERATOR_LABEL}{ending}": value for ending, value in facts.items()}
    facts["memory"] = UNKNOWN
    return {provider.gpu_key(ending): value for ending, value in facts.items()}


def _named_on_azure(named: ListedValues) -> Iterator[Machine]:
    if sizes := named(INSTANCE_TYPE) or named(f"{AZURE.prefix}sku-name"):
        for size in sizes:
            machine = _azure(size, types.azure_vendor(size), name=size, family=size.removeprefix("Standard_")[:1])
            yield machine._replace(labels={**machine.labels, INSTANCE_TYPE: size, ARCH: types.azure_architecture(size)})
    elif series := named(f"{AZURE.prefix}sku-series"):
        yield from (_azure(name, types.azure_vendor(name), series=name, family=name[:1]) for name in series)
    elif models := named(AZURE.gpu_key("name")):
        for model in models:
            yield _azure(model, types.azure_gpu_vendor(model), family="N", **{"gpu-name": model})
    else:
        for family in named(f"{AZURE.prefix}sku-family"):
            yield from accelerated_machines(AZURE) if family == "N" else [_azure(family, None, family=family)]


def _azure(title: str, vendor: VendorName | None, /, **known: str) -> Machine:
    gpus = {"gpu-manufacturer": vendor, "gpu-name": UNKNOWN, "gpu-count": UNKNOWN} if vendor else {}
    facts = {**dict.fromkeys(_AZURE_LABELS, UNKNOWN), **gpus, **known}
    labels = {f"{AZURE.prefix}sku-{ending}": value for ending, value in facts.items()}
    return Machine(title, labels, (vendor,) if vendor else ())
