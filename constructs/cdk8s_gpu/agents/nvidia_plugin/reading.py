"""The plugin's settings, read back from anyone's flags, variables and config files."""

from collections.abc import Mapping
from typing import Any

from cdk8s_gpu.agents.nvidia_plugin import checks
from cdk8s_gpu.agents.nvidia_plugin.settings import SETTINGS, SHARING, SINCE
from cdk8s_gpu.analysis.inventory import Objects, Workload, dig, env_value, flag
from cdk8s_gpu.analysis.placement.configs import parse_config
from cdk8s_gpu.model import Version

UNSEEN = "$(?)"
"""The value of a setting that comes from outside the input."""

PLACES = {**SETTINGS, "mps_root": ("MPS_ROOT", "flags.mpsRoot")}
KEYS = {**{name: key for name, (_, key) in PLACES.items()}, **SHARING}


def overrides(workload: Workload) -> dict[str, str]:
    """What flags and variables set. They beat every config file."""
    container, arguments, found = workload.agent_container, workload.agent_arguments() or (), {}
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
    """Each config file that the plugin may get, by name. None if it has one that is not in the input."""
    if manager := checks.config_manager(workload):
        return checks.named_configs(objects, workload, manager) or None
    if not (path := checks.config_path(workload)):
        return {}
    text = objects.mounted(workload, workload.agent_container).files.get(path)
    return None if text is None else {path.rpartition("/")[2]: text}


def in_file(text: str) -> dict[str, Any]:
    """What a config file sets, by the props' names."""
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
    """Whether some node is left with the release's default for that setting."""
    texts = config_texts(objects, workload)
    if texts is None or "mofed" in overrides(workload):
        return False
    return not texts or any("mofed" not in in_file(text) for text in texts.values())
