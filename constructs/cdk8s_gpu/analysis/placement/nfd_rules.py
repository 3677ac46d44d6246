"""The labels that NodeFeatureRules give a node. Only its GPUs are known, so any other feature may be there."""

import re
from collections.abc import Iterable

from cdk8s_gpu.analysis.inventory.labels import MAYBE, NO, YES, Answer, Labels
from cdk8s_gpu.analysis.nodes.node import UNKNOWN
from cdk8s_gpu.analysis.placement.pci import Device, Devices
from cdk8s_gpu.model import Json
from cdk8s_gpu.model.hardware import NFD_PREFIX, PCI_VENDORS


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
    """A value that starts with @ is copied from a feature."""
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
    only_gpus = vendor.get("op") == "In" and set(vendor.get("value", ())) <= set(PCI_VENDORS.values())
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
    """Go's expressions are nearly Python's. One that differs, or could take very long here, is left undecided."""
    if re.search(r"\[\[|[*+}]\)[*+{]|\)[*+{].*\)[*+{]|\|[^()]*\)[*+{]", pattern):
        return MAYBE
    try:
        return YES if re.search(pattern, text) else NO
    except (re.error, OverflowError, RecursionError):
        return MAYBE
