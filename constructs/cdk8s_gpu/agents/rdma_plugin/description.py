"""The facts of the RDMA shared device plugin, and how it reads its config file."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from cdk8s_gpu.analysis.descriptions import Device, Job, Presence, Resource
from cdk8s_gpu.analysis.inventory import Description, Objects, Program, Workload, dig, flag
from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.analysis.placement.writers import seen_by_nfd
from cdk8s_gpu.model import Json, shown
from cdk8s_gpu.model.hardware import NFD_PREFIX

CONFIG_PATH = "/k8s-rdma-shared-dev-plugin/config.json"
DEFAULT_PREFIX = "rdma"
SELECTORS = ("vendors", "deviceIDs", "drivers", "ifNames", "linkTypes")

MELLANOX = "15b3"
MELLANOX_LABELS = (f"{NFD_PREFIX}rdma.capable", f"{NFD_PREFIX}pci-{MELLANOX}.present")
MODULES_LABEL = f"{NFD_PREFIX}rdma.available"
"""NFD writes this on any node that has loaded the RDMA modules, whoever made its card."""


def _presence(node: Node) -> Presence:
    """Tells whether a node has a card for RDMA.

    Many servers have a Mellanox card as their plain network card, so one counts only beside an accelerator.
    """
    if any(sign.startswith(f"{DEFAULT_PREFIX}/") for sign in node.signs):
        return Presence.PRESENT
    if not node.hardware.vendors:
        return Presence.UNKNOWN
    if any(node.labels.get(label) == "true" or label in node.signs for label in MELLANOX_LABELS):
        return Presence.PRESENT
    return Presence.UNKNOWN if seen_by_nfd(node) else Presence.POSSIBLE


def _resource_names(objects: Objects, workload: Workload) -> tuple[str, ...]:
    return tuple(resource.name for resource in _resources(objects, workload, {}) or ())


def _resources(objects: Objects, workload: Workload, labels: Mapping[str, str]) -> list[Resource] | None:
    """Returns the resources that the config offers, or None if it is not in the input or the plugin exits on it."""
    text = config_text(objects, workload)
    if text is None or next(fatal_mistakes(text), ""):
        return None
    return [_resource(entry) for entry in _parse(text)["configlist"]] or None


def _resource(entry: Json) -> Resource:
    name = f"{entry.get('resourceprefix') or DEFAULT_PREFIX}/{entry['resourcename']}"
    return Resource(name, replicas=entry.get("rdmahcamax", 0), sharing="shared")


def config_path(workload: Workload) -> str:
    container = workload.agent_container
    return flag([*container.get("command", ()), *container.get("args", ())], "config-file") or CONFIG_PATH


def config_text(objects: Objects, workload: Workload) -> str | None:
    return objects.mounted(workload, workload.agent_container).files.get(config_path(workload))


def _parse(text: str) -> Any:
    """Parses JSON as Go does: a key's case makes no difference, and null is the same as nothing."""
    return json.loads(text, object_hook=lambda fields: {k.lower(): v for k, v in fields.items() if v is not None})


def fatal_mistakes(text: str) -> Iterator[str]:
    """Yields each mistake in the config on which the plugin exits, as a clause."""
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
        yield from _selector_mistakes(entry, shown(name))


def _selector_mistakes(entry: Json, name: str) -> Iterator[str]:
    selectors, devices = entry.get("selectors", {}), entry.get("devices", [])
    lists = [dig(selectors, key.lower()) for key in SELECTORS]
    given = [values for values in lists if values is not None]
    if not (isinstance(selectors, dict) and all(map(_is_list_of_strings, [*given, devices]))):
        yield f"devices and each selector of {name} must be a list of strings"
    elif any(given) == bool(devices):
        yield f"{name} must have either selectors or devices"


def _not_a_count(fields: Json, key: str) -> Iterator[str]:
    value = fields.get(key.lower(), 0)
    if type(value) is not int or value < 0:
        yield f"{key} is {shown(value)}, and must be a whole number that is not negative"


def _is_list_of_strings(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(entry, str) for entry in value)


RDMA = Device("rdma", "RDMA", _presence, labels=MELLANOX_LABELS, if_absent="narrow its node selector")
PLUGIN = Program(
    title="RDMA plugin",
    job=Job.PLUGIN,
    needs=RDMA,
    needs_driver=False,
    configured_resources=_resource_names,
    resources=_resources,
    image="nvcr.io/nvidia/mellanox/k8s-rdma-shared-dev-plugin:network-operator-v26.4.1",
    image_names=("k8s-rdma-shared-dev-plugin",),
)
AGENT = Description(programs=(PLUGIN,))
