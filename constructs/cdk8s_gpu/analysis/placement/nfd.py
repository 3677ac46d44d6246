"""The labels that NFD gives a node, from its worker's config and from NodeFeatureRules.

Only the node's accelerators are known, so any other feature may be there.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from cdk8s_gpu.analysis.inventory import Inventory, Requirement, Workload, dig, flag
from cdk8s_gpu.analysis.inventory.labels import MAYBE, NO, YES, Answer, Labels
from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.analysis.placement.configs import config_at, parse_config
from cdk8s_gpu.analysis.placement.pci import Device, Devices
from cdk8s_gpu.analysis.shapes import FEATURE_RULES, WrongShape, with_shape
from cdk8s_gpu.model import Json
from cdk8s_gpu.model.hardware import ARCH, NFD_PREFIX, UNKNOWN
from cdk8s_gpu.model.manifests import strings_at
from cdk8s_gpu.model.vendors import VENDORS, VENDORS_BY_PCI_ID

_CONFIG_PATH = "/etc/kubernetes/node-feature-discovery/nfd-worker.conf"
_FIELDS = ("class", "vendor", "device", "subsystem_vendor", "subsystem_device")
_SOURCES = ("cpu", "custom", "kernel", "memory", "network", "pci", "storage", "system", "usb")
_BUILT_IN = tuple(NFD_PREFIX + start for start in (*(f"{source}-" for source in _SOURCES), "rdma."))
_GPU_LABEL = re.compile(rf"{re.escape(NFD_PREFIX)}pci-(\w+_)?({'|'.join(VENDORS_BY_PCI_ID)})[_.].*")

BUILT_IN_ACCELERATORS = {
    Requirement(f"{NFD_PREFIX}cpu-model.vendor_id", "In", (vendor.processor_id,)): vendor.name
    for vendor in VENDORS.values()
    if vendor.processor_id
}
"""From each selector for processors that have an accelerator built in to the name of its vendor."""


class WorkerConfig(NamedTuple):
    """The settings of an NFD worker that decide its labels. The defaults are NFD's."""

    known: bool = True
    publishes: bool = True
    finds_pci: bool = True
    labels_pci: bool = True
    classes: tuple[str, ...] = ("03", "0b40", "12")
    fields: tuple[str, ...] = ("class", "vendor")
    allowed: str = ""
    """A regular expression for the labels' names."""
    rules: Sequence[Json] = ()


UNSEEN = WorkerConfig(known=False)


def worker_config(inventory: Inventory, worker: Workload) -> WorkerConfig:
    arguments = worker.agent_arguments()
    if arguments is None:
        return UNSEEN
    file = config_at(inventory, worker, flag(arguments, "config") or _CONFIG_PATH)
    options = parse_config(flag(arguments, "options") or "")
    if file is None or options is None:
        return UNSEEN

    def setting(*keys: str) -> Any:
        return next((found for source in (options, file) if (found := dig(source, *keys)) is not None), None)

    def has_pci(flag_name: str, *names: str) -> bool:
        listed = flag(arguments, flag_name)
        sources = listed.split(",") if listed else strings_at(setting("core", names[0]) or setting("core", names[-1]))
        return not sources or (bool({"all", "pci"} & set(sources)) and "-pci" not in sources)

    try:
        rules = with_shape(setting("sources", "custom") or [], FEATURE_RULES)
    except WrongShape:
        return UNSEEN
    stock = WorkerConfig()
    # NFD turns an unquoted 0300 into the text 192, as strings_at does.
    classes = setting("sources", "pci", "deviceClassWhitelist")
    fields = strings_at(setting("sources", "pci", "deviceLabelFields"))
    silent = {"-no-publish", "--no-publish", "-no-publish=true", "--no-publish=true"} & set(arguments)
    return WorkerConfig(
        known=not any("matchOn" in rule for rule in rules),  # The rules of before 0.10.
        publishes=not (silent or setting("core", "noPublish")),
        finds_pci=has_pci("feature-sources", "featureSources"),
        labels_pci=has_pci("label-sources", "labelSources", "sources"),
        classes=stock.classes if classes is None else tuple(pci_class.lower() for pci_class in strings_at(classes)),
        fields=tuple(field for field in _FIELDS if field in fields) or stock.fields,
        allowed=str(setting("core", "labelWhiteList") or ""),
        rules=rules,
    )


def worker_labels(config: WorkerConfig, rules: Sequence[Json], devices: Devices, node: Node, new: bool) -> Labels:
    """Returns what the worker and the cluster's `rules` write. `new` says that NFD has not seen the node yet."""
    if not config.publishes:
        return Labels()
    if not config.finds_pci:
        devices = Devices((), ())
    labels = rule_labels([*config.rules, *rules], devices)
    if new:
        arm = node.labels.get(ARCH) == "arm64"
        labels.doubt(lambda wanted: _is_other_feature(wanted, arm))
    if not config.known:
        ids = {device["vendor"] for device in (*devices.assumed, *devices.possible)}
        labels.doubt(lambda wanted: wanted.key.startswith(NFD_PREFIX) and _could_describe(wanted.key, ids))
    elif config.labels_pci:
        _add_pci_labels(labels, config, devices)
    return labels


def _add_pci_labels(labels: Labels, config: WorkerConfig, devices: Devices) -> None:
    for device in (*devices.assumed, *devices.possible):
        if "class" not in device or not device["class"].startswith(config.classes):
            continue
        parts = [device.get(field, "?") for field in config.fields]
        name = f"pci-{'_'.join(parts)}.present"
        allowed = search(config.allowed, name) if config.allowed else YES
        if "?" in name:
            labels.doubt_keys(prefixes=[NFD_PREFIX + name.partition("?")[0]])
        elif allowed is not NO:
            sure = allowed is YES and device in devices.assumed
            labels.known.update({NFD_PREFIX + name: "true"} if sure else {})
            labels.doubt_keys([] if sure else [NFD_PREFIX + name])


def _is_other_feature(requirement: Requirement, arm: bool) -> bool:
    """Returns whether the label is NFD's own, and tells of something other than GPUs."""
    if requirement._replace(operator="In") in BUILT_IN_ACCELERATORS:
        return arm
    return requirement.key.startswith(_BUILT_IN) and not _GPU_LABEL.fullmatch(requirement.key)


def _could_describe(key: str, vendor_ids: set[str]) -> bool:
    found = _GPU_LABEL.fullmatch(key)
    return found[2] in vendor_ids if found else bool(vendor_ids) and not key.startswith(_BUILT_IN)


def rule_labels(rules: Iterable[Json], devices: Devices) -> Labels:
    labels = Labels()
    for rule in rules:
        answer = _all_match(rule.get("matchFeatures", ()), devices)
        if choices := rule.get("matchAny"):
            answer = min(answer, max(_all_match(choice.get("matchFeatures", ()), devices) for choice in choices))
        if answer is not NO:
            written = Labels(labels_of(rule))
            lines = (line.strip() for line in rule.get("labelsTemplate", "").splitlines())
            starts = [re.split(r"\{\{|=", line)[0] for line in lines if line]
            # A template can make any key that starts as one of its lines does.
            written.doubt_keys(prefixes=[*map(_qualified, starts), *(start for start in starts if start)])
            labels.add(written, answer)
    return labels


def labels_of(rule: Json) -> dict[str, str]:
    """Returns a rule's labels. A value that starts with @ is copied from a feature, and so is unknown."""
    labels = rule.get("labels", {})
    return {_qualified(key): UNKNOWN if value.startswith("@") else value for key, value in labels.items()}


def _qualified(key: str) -> str:
    return key if "/" in key else NFD_PREFIX + key


def _all_match(matchers: Iterable[Json], devices: Devices) -> Answer:
    return min((_feature_matches(matcher, devices) for matcher in matchers), default=YES)


def _feature_matches(matcher: Json, devices: Devices) -> Answer:
    expressions = matcher.get("matchExpressions", {})
    if matcher.get("feature", "").lower() != "pci.device" or "matchName" in matcher:
        return MAYBE
    answer = max((_device_matches(expressions, device) for device in devices.assumed), default=NO)
    if answer is not NO:
        return answer
    vendor = expressions.get("vendor", {})
    only_gpus = vendor.get("op") == "In" and set(vendor.get("value", ())) <= set(VENDORS_BY_PCI_ID)
    return MAYBE if not only_gpus or any(_device_matches(expressions, device) for device in devices.possible) else NO


def _device_matches(expressions: Json, device: Device) -> Answer:
    return min((_holds(expression, device.get(name)) for name, expression in expressions.items()), default=YES)


def _holds(expression: Json, value: str | None) -> Answer:
    if value is None:
        return MAYBE
    values = expression.get("value", ())
    match expression.get("op"):
        case "In":
            return YES if value in values else NO
        case "NotIn":
            return NO if value in values else YES
        case "InRegexp":
            return max((search(pattern, value) for pattern in values), default=NO)
        case "Exists":
            return YES
        case "DoesNotExist" | "IsTrue" | "IsFalse":
            return NO
    return MAYBE


def search(pattern: str, text: str) -> Answer:
    """Tries one of Go's regular expressions, which are nearly Python's.

    An expression that differs, or that could take very long here, is left undecided.
    """
    if re.search(r"\[\[|[*+}]\)[*+{]|\)[*+{].*\)[*+{]|\|[^()]*\)[*+{]", pattern):
        return MAYBE
    try:
        return YES if re.search(pattern, text) else NO
    except (re.error, OverflowError, RecursionError):
        return MAYBE
