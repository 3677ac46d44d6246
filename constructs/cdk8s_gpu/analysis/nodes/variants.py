"""The kinds of node that a pool with `requirements` asks for. A verdict on the pool must hold for each of them."""

import itertools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cdk8s_gpu.analysis.nodes.hardware import infer_hardware
from cdk8s_gpu.analysis.selectors import Requirement
from cdk8s_gpu.model.hardware import UNKNOWN
from cdk8s_gpu.model.node_pool import NodePool, stated_vendors
from cdk8s_gpu.model.props import given
from cdk8s_gpu.model.taints import parse_taint
from cdk8s_gpu.model.vendors import VENDORS, VendorName
from cdk8s_gpu.platforms import _machines as machines
from cdk8s_gpu.platforms._machines import KarpenterProvider, Machine

KARPENTER_POOL = "karpenter.sh/nodepool"
CAPACITY_TYPE = "karpenter.sh/capacity-type"
INITIALIZED = "karpenter.sh/initialized"

_MOST_COMBINATIONS = 16  # Of label values, for one machine. A label that would give more has an unknown value.


class Variant(NamedTuple):
    """One kind of node in a pool."""

    name: tuple[str, ...]
    """Its machine, and then each label value that tells it from the pool's other nodes."""
    labels: Mapping[str, str]
    """All the labels that the pool gives it. A value may be `UNKNOWN`."""
    vendors: tuple[VendorName, ...] | None
    gpu_count: int | None


def requirements_of(pool: NodePool) -> list[Requirement]:
    """Returns the pool's requirements in the scheduler's terms, which lack Karpenter's `Gte` and `Lte`."""
    result = []
    for fields in pool.requirements or ():
        key, operator, values = fields["key"], fields["operator"], tuple(fields.get("values", ()))
        if operator == "Lte":
            operator, values = "Lt", (str(int(values[0]) + 1),)
        elif operator == "Gte":
            operator, values = ("Gt", (str(int(values[0]) - 1),)) if int(values[0]) else ("Exists", ())
        result.append(Requirement(key, operator, values))
    return result


def provider_of(pool: NodePool) -> KarpenterProvider | None:
    """Returns which of Karpenter's providers launches the pool's nodes, if one that is known here does."""
    keys = [fields["key"] for fields in pool.requirements or ()]
    if KARPENTER_POOL in (*pool.labels, *keys):
        keys += pool.labels
    else:  # A node group's labels have the same prefix as Auto Mode's.
        keys = [key for key in keys if not key.startswith(machines.NODE_GROUP_LABELS)]
    for provider in machines.PROVIDERS:
        if provider.class_label in keys:
            return provider
    for provider in machines.PROVIDERS:
        if any(key.startswith(provider.prefix) for key in keys):
            return provider
    return None


class PossibleNodes:
    """What follows from a pool's labels and requirements."""

    def __init__(self, pool: NodePool) -> None:
        self._pool, self._labels, self._provider = pool, pool.labels, provider_of(pool)
        self._wanted: dict[str, list[Requirement]] = {}
        for key, value in self._labels.items():
            self._wanted[key] = [Requirement(key, "In", (value,))]
        for wanted in requirements_of(pool):
            self._wanted.setdefault(wanted.key, []).append(wanted)
        self._named = machines.named_machines(self._provider, self._listed)
        self._machines = [machine for machine in self._asked_for() if self._allows(machine)]

    @property
    def is_recognised(self) -> bool:
        """Returns whether any machine that is known here meets the requirements."""
        return bool(self._machines)

    def unasked_vendors(self) -> list[VendorName]:
        """Returns the vendors whose accelerators the pool can launch only because it fails to exclude them."""
        if not self._provider or self._named or any(machine.vendors for machine in self._machines):
            return []
        allowed = [machine for machine in machines.accelerated_machines(self._provider) if self._allows(machine)]
        return [vendor for vendor in VENDORS if any(machine.vendors == (vendor,) for machine in allowed)]

    def variants(self) -> list[Variant]:
        """Returns each kind of node that the pool may launch."""
        found: list[Variant] = []
        for machine in self._machines or [self._stand_in()]:
            found += self._labelled(machine)
        return found

    def _asked_for(self) -> list[Machine]:
        provider = self._provider
        if self._named or not provider:
            return self._named or [Machine("", {}, None)]
        accelerated = machines.accelerated_machines(provider)
        plain = machines.unnamed_machine(provider, None)
        if not (self._allows(plain) or given(self._pool.accelerator)):  # It requires an accelerator's label.
            return list(accelerated)
        # A pool that names no machine may still be marked for one vendor, as by that vendor's taint.
        if marked := self._marked_vendors():
            return [machine for machine in accelerated if machine.vendors == marked]
        return [plain]

    def _marked_vendors(self) -> tuple[VendorName, ...] | None:
        if given(self._pool.accelerator):
            return stated_vendors(self._pool)
        return infer_hardware(self._labels, map(parse_taint, self._pool.taints)).vendors

    def _stand_in(self) -> Machine:
        """Returns a new machine, for requirements that no known one meets. Its vendor is the first that they allow."""
        if self._provider and not self._named:
            for vendor in self._marked_vendors() or VENDORS:
                if self._allows(machine := machines.unnamed_machine(self._provider, vendor)):
                    return machine
        vendors = {machine.vendors for machine in self._named}
        if self._provider and len(vendors) == 1 and (only := vendors.pop()):
            return machines.unnamed_machine(self._provider, only[0])
        return Machine("", {}, None)

    def _listed(self, key: str) -> list[str]:
        wanted = self._wanted.get(key, ())
        values = next((part.values for part in wanted if part.operator == "In"), ())
        return [value for value in dict.fromkeys(values) if all(part.met_by(value) for part in wanted)]

    def _allows(self, machine: Machine) -> bool:
        for key, wanted in self._wanted.items():
            value = machine.labels.get(key)
            if value == UNKNOWN:
                met = all(part.operator != "DoesNotExist" for part in wanted)
            else:
                met = self._is_open(machine, key) or all(part.met_by(value) for part in wanted)
            if not met:
                return False
        return True

    def _is_open(self, machine: Machine, key: str) -> bool:
        """Returns whether the machine leaves the label's value to the requirements."""
        if key in machine.labels:
            return machine.labels[key] == UNKNOWN
        return not (self._provider and machine.vendors is not None and self._provider.is_accelerator_key(key))

    def _labelled(self, machine: Machine) -> Iterator[Variant]:
        labels = dict(machine.labels)
        if KARPENTER_POOL in self._labels:
            labels |= {CAPACITY_TYPE: UNKNOWN, "karpenter.sh/registered": "true", INITIALIZED: "true"}
        choices: dict[str, list[str]] = {}
        combinations = 1
        for key, wanted in self._wanted.items():
            if not self._is_open(machine, key) or any(part.operator == "DoesNotExist" for part in wanted):
                continue
            values = self._listed(key)
            labels[key] = values[0] if len(values) == 1 else UNKNOWN
            if len(values) > 1 and combinations * len(values) <= _MOST_COMBINATIONS:
                choices[key] = values
                combinations *= len(values)
        for chosen in itertools.product(*choices.values()):
            own = labels | dict(zip(choices, chosen, strict=True))
            count = own.get(self._provider.gpu_key("count"), "") if self._provider else ""
            gpu_count = machine.gpu_count or (int(count) if count.isdigit() else 0) or None
            yield Variant((machine.name, *chosen), own, machine.vendors, gpu_count)
