"""What the plugin's props refuse, found in anyone's flags, variables and config files."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from cdk8s_gpu.agents.nvidia_plugin import checks, reading, settings
from cdk8s_gpu.agents.nvidia_plugin.reading import KEYS, PLACES, UNSEEN
from cdk8s_gpu.agents.nvidia_plugin.settings import CHOICES, SHARING, SINCE, Conflict
from cdk8s_gpu.analysis.checks.base import ClusterView
from cdk8s_gpu.analysis.checks.shared_nodes import reached
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Workload
from cdk8s_gpu.analysis.inventory.command_line import is_shell
from cdk8s_gpu.analysis.placement.configs import parse_config
from cdk8s_gpu.model import Version, listed, shown

_PROP = re.compile(rf"(?<![\w.'/-])({'|'.join(KEYS)})\b")


def bad_settings(pinned: Version, cluster: ClusterView, workload: Workload) -> Findings:
    container, overrides = workload.agent_container, reading.overrides(workload)
    if "envFrom" in container or workload.agent_arguments() is None:
        return
    version = workload.agent_version() or pinned
    texts = reading.config_texts(cluster.inventory, workload)
    if not (texts or overrides):
        return
    sure = version <= pinned and not is_shell(container)  # A later release, or a start script, may change anything.
    known = {name for name in KEYS if SINCE.get(name, ()) <= version}
    for conflict in _unknown_values({name: overrides[name] for name in overrides if name in known}):
        yield _fault(workload, "its flags and variables", conflict, sure)
    configs = []
    for name, text in (texts or {"": ""}).items() if texts is not None else ():
        own = {key: value for key, value in reading.in_file(text).items() if key in known}
        configs.append(config := _as_settings({**own, **{key: overrides[key] for key in overrides if key in known}}))
        for conflict in _conflicts(workload, text, own, overrides, config):
            place = f"its config {name}" if name else "its flags and variables"
            yield _fault(workload, place, conflict, sure and _is_used(cluster, workload, name, texts or {}))
    if not any(UNSEEN in str(value) for value in overrides.values()):
        for idle in filter(None, dict.fromkeys(settings.idle_setting(config, configs) for config in configs)):
            yield _fault(workload, "its settings", Conflict(idle), sure)


def _fault(workload: Workload, place: str, conflict: Conflict, sure: bool) -> Finding:
    """The conflict's text has the props' names, so upstream's are put in their place."""
    text = conflict.text.replace("imex_channel=True", "0 to imex_channel")
    problem, _, remedy = _PROP.sub(lambda found: KEYS[found[1]], text).rpartition(". ")
    outcome = " The plugin exits on that." if conflict.exits else ""
    return Finding(
        "error" if (conflict.exits and sure) else "warning", workload, f"In {place}: {problem}.{outcome}", remedy
    )


def _is_used(cluster: ClusterView, workload: Workload, name: str, texts: Mapping[str, str]) -> bool:
    manager = checks.config_manager(workload)
    labels = [group.node.labels for group in reached(cluster, workload)] or [{}]
    return not manager or any(checks.chosen_config(workload, manager, texts, one) == name for one in labels)


def _conflicts(
    workload: Workload, text: str, own: Mapping[str, Any], overrides: Mapping[str, str], config: settings.Settings
) -> Iterator[Conflict]:
    document = parse_config(text)
    if document is None and text.strip() != "null":
        yield Conflict("it is not a YAML mapping. Correct the file.")
    elif document and document.get("version") not in (None, "", "v1"):
        yield Conflict(f"version is {shown(document['version'])}. Use v1.", exits=True)
    yield from _unknown_values({name: value for name, value in own.items() if name not in overrides})
    for name in SHARING:
        yield from _bad_sharing(name, own[name]) if name in own else ()
    if config.get("mps") and not config.get("mps_root"):
        yield Conflict("MPS has no root directory. Set MPS_ROOT, and mount that host directory at /mps.", exits=True)
    if config.get("mig_strategy") != UNSEEN and (conflict := settings.conflict(config)):
        yield conflict
    for name in own if checks.config_manager(workload) else ():
        if name in overrides and _as_settings(own)[name] != config[name] and overrides[name] != UNSEEN:
            yield Conflict(f"{PLACES[name][0]} overrides {name} on every node. Remove one of the two.")


def _unknown_values(given: Mapping[str, Any]) -> Iterator[Conflict]:
    for name, choices in CHOICES.items():
        for value in _words(given.get(name, [])):
            if value not in (*choices, UNSEEN):
                yield Conflict(f"{name} is {shown(value)}. Use {listed(choices, 'or')}.", exits=True)


def _bad_sharing(name: str, sharing: Any) -> Iterator[Conflict]:
    entries = sharing.get("resources") if isinstance(sharing, dict) else None
    if not (isinstance(entries, list) and entries):
        yield Conflict(f"{name} has no resources. List one, or remove {name}.", exits=True)
    elif not all(map(_is_share, entries)):
        yield Conflict(f"a resource of {name} is not valid. Give each a name, and 2 or more replicas.", exits=True)
    elif len(_shares(sharing)) < len(entries):
        yield Conflict(f"{name} lists one resource twice. Keep one.")


def _is_share(entry: Any) -> bool:
    replicas = entry.get("replicas") if isinstance(entry, dict) else None
    return isinstance(replicas, int | float) and replicas >= 2 and isinstance(entry.get("name"), str)


def _shares(sharing: Any) -> dict[str, int]:
    entries = sharing.get("resources") if isinstance(sharing, dict) else None
    valid = filter(_is_share, entries if isinstance(entries, list) else ())
    return {settings.full_resource_name(entry["name"]): entry["replicas"] for entry in valid}


def _words(value: Any) -> list[str]:
    return [str(word).strip() for word in (value if isinstance(value, list) else str(value).split(","))]


def _as_settings(given: Mapping[str, Any]) -> settings.Settings:
    """Variables are text, where a config file has booleans and lists."""
    config = {name: {"true": True, "false": False}.get(str(value).lower(), value) for name, value in given.items()}
    config |= {name: _words(given[name]) for name in ("device_list_strategy", "imex_channel") if name in given}
    return config | {name: _shares(given[name]) for name in SHARING if name in given}
