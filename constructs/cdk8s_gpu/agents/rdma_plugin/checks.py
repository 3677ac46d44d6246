"""The RDMA plugin's config in anyone's YAML: its resources, and the mistakes on which the plugin exits."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from cdk8s_gpu.analysis.checks.base import ClusterView
from cdk8s_gpu.analysis.checks.coverage import uncovered
from cdk8s_gpu.analysis.checks.missing_reference import missing_file
from cdk8s_gpu.analysis.descriptions import Resource
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Objects, Workload, flag
from cdk8s_gpu.analysis.placement import Answer
from cdk8s_gpu.model import Json, shown
from cdk8s_gpu.model.hardware import NFD_PREFIX

CONFIG_PATH = "/k8s-rdma-shared-dev-plugin/config.json"
DEFAULT_PREFIX = "rdma"
SELECTORS = ("vendors", "deviceIDs", "drivers", "ifNames", "linkTypes")

_RETIRED = f"{NFD_PREFIX}custom-rdma."


def resources_of(objects: Objects, workload: Workload) -> tuple[str, ...]:
    return tuple(resource.name for resource in offered(objects, workload, {}) or ())


def offered(objects: Objects, workload: Workload, labels: Mapping[str, str]) -> list[Resource] | None:
    """It is None if the config is not in the input, or is one on which the plugin exits."""
    text = _config_text(objects, workload)
    if text is None or next(_mistakes(text), ""):
        return None
    return [_resource(entry) for entry in _parse(text)["configlist"]] or None


def _resource(entry: Json) -> Resource:
    name = f"{entry.get('resourceprefix') or DEFAULT_PREFIX}/{entry['resourcename']}"
    return Resource(name, replicas=entry.get("rdmahcamax", 0), sharing="shared")


def fatal_config(cluster: ClusterView, workload: Workload) -> Findings:
    text = _config_text(cluster.inventory, workload)
    if text is None:
        missing = missing_file(
            cluster.inventory, workload, "Its config's path", workload.agent_container, _path(workload)
        )
        yield from missing
        return
    for mistake in _mistakes(text):
        yield Finding(
            "error", workload, f"The RDMA plugin exits on its config: {mistake}.", "Correct config.json.", ["resources"]
        )


def retired_label(cluster: ClusterView, workload: Workload) -> Findings:
    """The plugin's README advises a label that looks like one of a custom rule, so placement is in doubt about it."""
    retired = [
        [part for part in term if part.key.startswith(_RETIRED) and not part.met_by(None)] for term in workload.terms
    ]
    if not (retired and all(retired)) or any(group.fits(workload) is Answer.YES for group in cluster.groups):
        return
    rules = cluster.inventory.of_kind("nfd.k8s-sigs.io", "NodeFeatureRule")
    if "custom-rdma." in str([rule.spec for rule in rules]) or any(
        workload in agents for _, agents in uncovered(cluster)
    ):
        return
    problem = f"It needs the label {retired[0][0].key}, which NFD has not written since v0.10."
    yield Finding("warning", workload, problem, f"Select on {NFD_PREFIX}rdma.capable.", ["node_selector"])


def _path(workload: Workload) -> str:
    return (
        flag([*workload.agent_container.get("command", ()), *workload.agent_container.get("args", ())], "config-file")
        or CONFIG_PATH
    )


def _config_text(objects: Objects, workload: Workload) -> str | None:
    return objects.mounted(workload, workload.agent_container).files.get(_path(workload))


def _parse(text: str) -> Any:
    """As Go reads it: a key's case makes no difference, and null is the same as nothing."""
    return json.loads(text, object_hook=lambda fields: {k.lower(): v for k, v in fields.items() if v is not None})


def _mistakes(text: str) -> Iterator[str]:
    try:
        config = _parse(text)
    except (ValueError, RecursionError) as error:
        yield f"it is not JSON ({error})"
        return
    entries = config.get("configlist") if isinstance(config, dict) else None
    if not (entries and isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)):
        yield "configList must be a list of at least one resource"
        return
    yield from _not_a_count(config, "periodicUpdateInterval")
    names = [entry.get("resourcename", "") for entry in entries]
    for index, (name, entry) in enumerate(zip(names, entries, strict=True)):
        if not (isinstance(name, str) and re.fullmatch(r"\w+", name, re.ASCII)):
            yield f"the resourceName {shown(name)} may have only letters, digits and '_'"
        elif name in names[:index]:
            yield f"the resourceName {shown(name)} is used twice"
        yield from _not_a_count(entry, "rdmaHcaMax")
        selectors = entry.get("selectors", {})
        lists = [selectors.get(key.lower(), []) for key in SELECTORS] if isinstance(selectors, dict) else [None]
        if not all(map(_is_texts, [*lists, entry.get("devices", [])])):
            yield f"devices and each selector of {shown(name)} must be a list of strings"
        elif any(lists) == bool(entry.get("devices")):
            yield f"{shown(name)} must have either selectors or devices"


def _not_a_count(fields: Json, key: str) -> Iterator[str]:
    value = fields.get(key.lower(), 0)
    if type(value) is not int or value < 0:
        yield f"{key} is {shown(value)}, and must be a whole number that is not negative"


def _is_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(entry, str) for entry in value)
