"""Reads the plugin's settings back from anyone's flags, variables and config files."""

from collections.abc import Mapping
from typing import Any

from cdk8s_gpu.agents.nvidia_plugin.settings import KEYS, PLACES, SINCE
from cdk8s_gpu.analysis.inventory import Container, Objects, Workload, dig, env_value, flag
from cdk8s_gpu.analysis.placement.configs import config_at, parse_config
from cdk8s_gpu.model import Json, Version

CONFIG_LABEL = "nvidia.com/device-plugin.config"
UNSEEN = "$(?)"
"""The value of a setting that comes from outside the input."""


def config_manager(workload: Workload) -> Container | None:
    """Returns the container that picks one of several named configs, if the pod has one."""
    return next((container for container in workload.containers if env_value(container, "CONFIG_FILE_SRCDIR")), None)


def config_label(workload: Workload) -> str:
    return env_value(config_manager(workload) or {}, "NODE_LABEL") or CONFIG_LABEL


def config_path(workload: Workload) -> str | None:
    return flag(workload.agent_arguments() or (), "config-file") or env_value(workload.agent_container, "CONFIG_FILE")


def sharing_strategy(objects: Objects, workload: Workload, labels: Mapping[str, str]) -> str | None:
    """Returns how GPUs are shared on a node: `mps`, `time-slicing` or `none`. It is None if that is not known."""
    config = nvidia_config(objects, workload, labels)
    if config is None:
        return None
    if dig(config, "sharing", "mps", "resources"):
        return "mps"
    return "time-slicing" if dig(config, "sharing", "timeSlicing", "resources") else "none"


def nvidia_config(objects: Objects, workload: Workload, labels: Mapping[str, str]) -> Json | None:
    """Returns the config of a node with these labels. It is empty if there is none, and None if it is not known."""
    manager = config_manager(workload)
    if manager is None:
        path = config_path(workload)
        return config_at(objects, workload, path) if path else {}
    named = named_configs(objects, workload, manager)
    name = chosen_config(workload, manager, named, labels)
    if name == "":
        return {}
    return parse_config(named[name]) if name in named else None


def named_configs(objects: Objects, workload: Workload, manager: Container) -> dict[str, str]:
    """Returns the text of each config that the config manager can choose."""
    folder = str(env_value(manager, "CONFIG_FILE_SRCDIR")).rstrip("/")
    files = objects.mounted(workload, manager).files
    return {path.removeprefix(f"{folder}/"): text for path, text in files.items() if path.startswith(f"{folder}/")}


def chosen_config(
    workload: Workload, manager: Container, named: Mapping[str, str], labels: Mapping[str, str]
) -> str | None:
    """Returns the name of a node's config. It is empty for the empty config, and None if the manager finds none."""
    name = labels.get(config_label(workload)) or env_value(manager, "DEFAULT_CONFIG")
    if name:
        return name
    for strategy in (env_value(manager, "FALLBACK_STRATEGIES") or "").split(","):
        if strategy == "empty" and named:
            return ""
        if strategy == "named" and "default" in named:
            return "default"
        if strategy == "single" and len(named) == 1:
            return next(iter(named))
    return None


def overrides(workload: Workload) -> dict[str, str]:
    """Returns the settings that flags and variables make, which override every config file."""
    container = workload.agent_container
    arguments = workload.agent_arguments() or ()
    found = {}
    variables = {variable.get("name") for variable in container.get("env", ())}
    for name, (variable, _) in PLACES.items():
        value = flag(arguments, variable.lower().replace("_", "-")) if arguments else None
        if value is not None and (not value or value.startswith("-")):
            value = "true"  # A flag that stands alone.
        if value is None and variable in variables:
            value = UNSEEN if (literal := env_value(container, variable)) is None else literal
        if value:
            found[name] = UNSEEN if "$" in value else value
    return found


def config_texts(objects: Objects, workload: Workload) -> dict[str, str] | None:
    """Returns each config file that the plugin may get, by name. It is None if its files are not in the input."""
    if manager := config_manager(workload):
        return named_configs(objects, workload, manager) or None
    if not (path := config_path(workload)):
        return {}
    text = objects.mounted(workload, workload.agent_container).files.get(path)
    return None if text is None else {path.rpartition("/")[2]: text}


def in_file(text: str) -> dict[str, Any]:
    """Returns the settings that a config file makes, under the props' names."""
    config = parse_config(text)
    return {name: value for name, key in KEYS.items() if (value := dig(config, *key.split("."))) is not None}


def settings_since(objects: Objects, workload: Workload) -> Mapping[str, Version]:
    if workload.agent_version() >= max(SINCE.values()):
        return {}
    texts = (config_texts(objects, workload) or {}).values()
    used = {KEYS[name]: name for text in texts for name, value in in_file(text).items() if value}
    used |= {PLACES[name][0]: name for name, value in overrides(workload).items() if value != "false"}
    return {spelling: SINCE[name] for spelling, name in used.items() if name in SINCE}


def turns_on_mofed_unasked(objects: Objects, workload: Workload) -> bool:
    """Returns whether some node is left with the release's default for MOFED."""
    texts = config_texts(objects, workload)
    if texts is None or "mofed" in overrides(workload):
        return False
    return not texts or any("mofed" not in in_file(text) for text in texts.values())
