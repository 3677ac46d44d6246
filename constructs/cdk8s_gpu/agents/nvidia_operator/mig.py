"""MIG: which instances a layout makes on a node, and what the node then advertises."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, NamedTuple

import pydantic

from cdk8s_gpu.agents.nvidia_operator.gpu_models import MODELS, Instances, devices_of, model_of
from cdk8s_gpu.agents.nvidia_operator.releases import DEPLOY, GROUP, controller_in
from cdk8s_gpu.agents.nvidia_operator.sections import is_on
from cdk8s_gpu.agents.nvidia_plugin import reading
from cdk8s_gpu.analysis.descriptions import Resource
from cdk8s_gpu.analysis.finding import NOWHERE, Finding, Severity
from cdk8s_gpu.analysis.inventory import Objects, Workload, dig
from cdk8s_gpu.analysis.inventory.index import config_map_data
from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.analysis.placement.configs import parse_config
from cdk8s_gpu.model import Json, listed, suggest
from cdk8s_gpu.model.hardware import UNKNOWN
from cdk8s_gpu.model.vendors import MIG_DISABLED, MIG_LAYOUT, NVIDIA

LAYOUT, DISABLED = MIG_LAYOUT, MIG_DISABLED
STATE = "nvidia.com/mig.config.state"
CAPABLE = "nvidia.com/mig.capable"
OPERATORS_CONFIG_MAP = "default-mig-parted-config"
_PREFIX = "nvidia.com/mig-"
_PROFILE = r"(?:[0-9]c\.)?([0-9])g\.[0-9]{1,4}gb(?:[.+-](?:me|gfx)(?:\.all)?)*"
_NAME = re.compile(rf"all-(enabled|balanced|{_PROFILE})")

Gpus = Sequence[Instances | None]
"""The instances on each GPU of a node. None stands for a GPU with MIG off."""


class Layout(NamedTuple):
    """What the MIG manager makes of a node's label."""

    name: str
    outcomes: Sequence[Gpus] = ()
    """The result on each model of GPU that the node may have. It is empty if that cannot be told. Where the number of
    GPUs is not known, an outcome has just enough of them to show the layout."""
    fault: Finding | None = None
    """Why the manager fails, or may fail, as a clause that follows the layout's name."""


def layout_of(objects: Objects, node: Node) -> Layout | None:
    """Returns the layout that the node's label names, or None if the node has no such label."""
    name = node.labels.get(LAYOUT, "")
    if name in ("", UNKNOWN):
        return None
    if config_map := own_config_map(objects):
        return own_layout(objects, config_map, name, node)
    return _generated_layout(name, node)


def own_config_map(objects: Objects) -> str:
    """Returns the name of the ConfigMap whose layouts replace the generated ones, or else an empty string."""
    name = str(dig(_policy(objects), "migManager", "config", "name") or "")
    return "" if name == OPERATORS_CONFIG_MAP else name


def _policy(objects: Objects) -> Json | None:
    return next((policy.spec for policy in objects.of_kind(GROUP, "ClusterPolicy")), None)


def _faulty(name: str, severity: Severity, problem: str, remedy: str) -> Layout:
    return Layout(name, fault=Finding(severity, NOWHERE, problem, remedy))


def _generated_layout(name: str, node: Node) -> Layout:
    """Returns one of the layouts that the manager makes from the profiles which the GPUs report."""
    count, known = node.hardware.gpu_count or 1, model_of(node)
    if name == DISABLED:
        return Layout(name, [[None] * count])
    models = [known] if known else MODELS
    choices = [DISABLED, "all-balanced", *(f"all-{profile}" for model in models for profile in model.profiles)]
    hint = suggest(name, list(dict.fromkeys(choices)))
    if not _NAME.fullmatch(name):
        return _faulty(name, "error", "is not the name of a layout", f"Correct the label. {hint}")
    profile = name.removeprefix("all-")
    if profile == "enabled":
        return Layout(name, [[{}] * count])
    if profile == "balanced":
        return Layout(name, [[model.balanced] * count for model in models if model.profiles])
    if outcomes := [[{profile: model.profiles[profile]}] * count for model in models if profile in model.profiles]:
        return Layout(name, outcomes)
    owners = [model.title for model in MODELS if profile in model.profiles]
    if known and owners and not any(_is_near(profile, own) for own in known.profiles):
        problem = f"is for the {listed(owners, 'or')}, and not for the {known.title}"
        return _faulty(name, "error", problem, f"Name one of this GPU's profiles. {hint}")
    remedy = "Compare it with what `nvidia-smi mig -lgip` lists there. If it is right, waive this check."
    return _faulty(name, "warning", "names a profile that is not known here", remedy)


def _is_near(profile: str, other: str) -> bool:
    """Returns whether two profiles differ by no more memory than the variants of one model of GPU do."""
    (slices, memory), (other_slices, other_memory) = (map(int, re.findall("[0-9]+", name)) for name in (profile, other))
    return slices == other_slices and abs(memory - other_memory) <= memory / 20


class _Entry(pydantic.BaseModel, extra="forbid", defer_build=True):
    """One entry of a layout in the manager's config file."""

    devices: Literal["all"] | list[Annotated[int, pydantic.Field(ge=0, lt=64)]]
    enabled: pydantic.StrictBool = pydantic.Field(alias="mig-enabled")
    instances: dict[str, pydantic.NonNegativeInt] | None = pydantic.Field(None, alias="mig-devices")
    device_filter: str | int | list[str | int] = pydantic.Field("", alias="device-filter")

    @property
    def filtered_devices(self) -> list[str]:
        """Returns the PCI device ids in the filter. Each stands before the vendor's, as in `0x233010DE`."""
        entries = self.device_filter if isinstance(self.device_filter, list) else [self.device_filter]
        texts = (f"{entry:08x}" if isinstance(entry, int) else entry.lower() for entry in entries if entry)
        return [text.removeprefix("0x")[:4] for text in texts]


class _ConfigFile(pydantic.BaseModel, extra="forbid", defer_build=True):
    version: Literal["v1"]
    layouts: dict[str, list[_Entry]] = pydantic.Field(alias="mig-configs")


def own_layout(objects: Objects, config_map: str, name: str, node: Node) -> Layout:
    """Returns a layout of the user's ConfigMap. Nothing is known of it if the ConfigMap is not among the objects."""
    controller = controller_in(objects)
    source = objects.find("", "ConfigMap", controller[0].namespace if controller else "", config_map)
    if source is None:
        return Layout(name)
    try:
        config = _ConfigFile.model_validate(parse_config(config_map_data(source).get("config.yaml", "")))
    except pydantic.ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"][:4]))
        problem = f"cannot be read, since config.yaml in {source} is missing or wrong{f' at {where}' if where else ''}"
        remedy = "Give it `version: v1` and `mig-configs`, whose entries have devices, mig-enabled and mig-devices."
        return _faulty(name, "error", problem, remedy)
    if name not in config.layouts:
        problem = f"is not in {source}, which replaces the generated layouts"
        return _faulty(name, "error", problem, f"Add it there, or correct the label. {suggest(name, config.layouts)}")
    entries = config.layouts[name]
    if problem := next(filter(None, map(_why_refused, entries)), ""):
        return _faulty(name, "error", f"has an entry in {source} that {problem}", "Correct that entry.")
    model = model_of(node)
    known = devices_of(node) or list(model.devices if model else ())
    filtered = [device for entry in entries for device in entry.filtered_devices]
    if known and not any(set(known) & set(entry.filtered_devices or known) for entry in entries):
        problem = f"has no entry in {source} for this GPU, whose device id is {known[0]}"
        return _faulty(name, "error", problem, "Add the GPU to an entry's device-filter.")
    last = max((index for entry in entries if entry.devices != "all" for index in entry.devices), default=0)
    count = node.hardware.gpu_count or last + 1
    devices = [device for device in known if device in filtered] or known[:1] or filtered or [""]
    return Layout(name, [_applied(entries, device, count) for device in dict.fromkeys(devices)])


def _why_refused(entry: _Entry) -> str:
    if entry.enabled and entry.instances is None:
        return "turns MIG on and has no mig-devices"
    if entry.instances and not entry.enabled:
        return "turns MIG off and has mig-devices"
    slices = 0
    for profile, count in (entry.instances or {}).items():
        if not (found := re.fullmatch(_PROFILE, profile)):
            return f"has {profile!r}, which is no profile"
        slices += int(profile[0] if "c." in profile else found[1]) * count
    return f"takes {slices} compute slices, of at most 7" if slices > 7 else ""


def _applied(entries: Sequence[_Entry], device: str, count: int) -> Gpus:
    gpus: list[Instances | None] = [None] * count
    for entry in entries:
        if entry.filtered_devices and device not in entry.filtered_devices:
            continue
        instances = {name.replace("+", "."): number for name, number in (entry.instances or {}).items() if number}
        for index in range(count):
            if entry.devices == "all" or index in entry.devices:
                gpus[index] = instances if entry.enabled else None
    return gpus


def strategy_of(objects: Objects, plugin: Workload, labels: Mapping[str, str]) -> str:
    """Returns the plugin's MIG strategy on a node with these labels. It is empty if that is not known."""
    config = reading.nvidia_config(objects, plugin, labels)
    in_file = "" if config is None else dig(config, "flags", "migStrategy") or "none"
    strategy = reading.overrides(plugin).get("mig_strategy") or in_file
    return strategy if strategy in ("none", "single", "mixed") else ""


def why_not_single(gpus: Gpus) -> str:
    """Returns why the plugin exits on these GPUs under the strategy `single`, as a clause, or else an empty string."""
    with_mig = [instances for instances in gpus if instances is not None]
    if with_mig and len(with_mig) < len(gpus):
        return "turns MIG on for only some of the GPUs"
    if not all(with_mig):
        return "leaves a GPU in MIG mode without an instance"
    profiles = {profile for instances in with_mig for profile in instances}
    return "has several profiles" if len(profiles) > 1 else ""


def partitioned(
    objects: Objects, plugin: Workload, node: Node, labels: Mapping[str, str], resources: Sequence[Resource]
) -> Sequence[Resource]:
    """Returns what NVIDIA's plugin advertises once the node has its layout, given what follows from its config."""
    strategy, outcomes = strategy_of(objects, plugin, labels), _outcomes(objects, node, labels)
    if strategy not in ("single", "mixed") or not outcomes:
        return resources
    if strategy == "single" and any(map(why_not_single, outcomes)):
        return resources
    configured = {resource.name.removesuffix(".shared"): resource for resource in resources}
    if NVIDIA.resource not in configured:
        return resources
    if not any(instances is not None for gpus in outcomes for instances in gpus):
        return [configured[NVIDIA.resource]._replace(every_gpu=True, note="")]
    counts = [_devices(gpus, strategy) for gpus in outcomes]
    if any(found.keys() != counts[0].keys() for found in counts):  # The names depend on a model that is not known.
        counts = [_by_family(found) for found in counts]
    note = "the GPU model is not known" if len(outcomes) > 1 and not model_of(node) else ""
    offered = []
    for name in sorted({name for found in counts for name in found}):
        numbers = [found[name] for found in counts]
        devices = (min(numbers), max(numbers)) if node.hardware.gpu_count else None
        offered.append(configured.get(name, Resource(name))._replace(every_gpu=False, devices=devices, note=note))
    return offered


def _outcomes(objects: Objects, node: Node, labels: Mapping[str, str]) -> Sequence[Gpus]:
    """Returns what the node's GPUs may be like. With no label, they are whole where the MIG manager sees to that."""
    policy = _policy(objects)
    if policy is None and not node.declared:
        return ()  # Only an operator in the input has listed nodes grouped by their layouts.
    if LAYOUT in node.labels:
        layout = layout_of(objects, node)
        return layout.outcomes if layout else ()
    manages = policy is not None and is_on(policy, "migManager") and labels.get(f"{DEPLOY}mig-manager") != "false"
    disables = manages and dig(policy, "migManager", "config", "default") != ""
    model = model_of(node)
    return [[None]] if disables or (model and not model.profiles) else ()


def _devices(gpus: Gpus, strategy: str) -> Counter[str]:
    """Returns how many devices the plugin offers under each name."""
    counts: Counter[str] = Counter()
    for instances in gpus:
        if instances is None:
            counts[NVIDIA.resource] += 1
        for profile, number in (instances or {}).items():
            counts[NVIDIA.resource if strategy == "single" else _PREFIX + profile] += number
    return counts


def _by_family(counts: Counter[str]) -> Counter[str]:
    merged: Counter[str] = Counter()
    for name, number in counts.items():
        merged[f"{_PREFIX}*" if name.startswith(_PREFIX) else name] += number
    return merged


def describe(layout: Layout, node: Node) -> str:
    """Returns a sentence on the instances that a layout makes."""
    model = model_of(node)
    texts = list(dict.fromkeys(_instances_text(gpus) for gpus in layout.outcomes))
    if not texts:
        return "Its instances are not known."
    if len(texts) > 1:
        return "Its instances depend on the GPU model, which is not known. Give the pool its pci_ids."
    return f"{texts[0]} The model is the {model.title}." if model else texts[0]


def _instances_text(gpus: Gpus) -> str:
    kinds = Counter(
        "no MIG" if instances is None else listed([f"{n} of {name}" for name, n in instances.items()]) or "no instance"
        for instances in gpus
    )
    if len(kinds) == 1:
        return f"Each GPU has {next(iter(kinds))}."
    return " ".join(
        f"{number} of the GPUs {'has' if number == 1 else 'have'} {kind}." for kind, number in kinds.items()
    )
