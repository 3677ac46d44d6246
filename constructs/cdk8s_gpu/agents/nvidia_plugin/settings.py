"""Where each of the plugin's settings goes, and which do not go together. The props and the checks share this."""

from collections.abc import Mapping, Sequence
from typing import Any

from cdk8s_gpu.analysis.finding import NOWHERE, Finding, Severity
from cdk8s_gpu.model import ConfigError, Version
from cdk8s_gpu.model.vendors import NVIDIA

SETTINGS = {
    "mig_strategy": ("MIG_STRATEGY", "flags.migStrategy"),
    "fail_on_init_error": ("FAIL_ON_INIT_ERROR", "flags.failOnInitError"),
    "device_discovery_strategy": ("DEVICE_DISCOVERY_STRATEGY", "flags.deviceDiscoveryStrategy"),
    "gdrcopy": ("GDRCOPY_ENABLED", "flags.gdrcopyEnabled"),
    "gds": ("GDS_ENABLED", "flags.gdsEnabled"),
    "mofed": ("MOFED_ENABLED", "flags.mofedEnabled"),
    "pass_device_specs": ("PASS_DEVICE_SPECS", "flags.plugin.passDeviceSpecs"),
    "device_list_strategy": ("DEVICE_LIST_STRATEGY", "flags.plugin.deviceListStrategy"),
    "device_id_strategy": ("DEVICE_ID_STRATEGY", "flags.plugin.deviceIDStrategy"),
    "cdi_annotation_prefix": ("CDI_ANNOTATION_PREFIX", "flags.plugin.cdiAnnotationPrefix"),
    "cdi_hook_path": ("NVIDIA_CDI_HOOK_PATH", "flags.plugin.nvidiaCTKPath"),
    "allocation_policy": ("SHARED_DEVICES_ALLOCATION_POLICY", "flags.plugin.sharedDevicesAllocationPolicy"),
    "imex_channel": ("IMEX_CHANNEL_IDS", "imex.channelIDs"),
    "imex_required": ("IMEX_REQUIRED", "imex.required"),
}
"""Maps each prop of NvidiaConfig to its env variable and its key in the config file."""

SHARING = {"time_slicing": "sharing.timeSlicing", "mps": "sharing.mps"}
"""The props that only the config file can carry."""

PLACES = {**SETTINGS, "mps_root": ("MPS_ROOT", "flags.mpsRoot")}
KEYS = {**{name: key for name, (_, key) in PLACES.items()}, **SHARING}
"""Maps each prop to its key in the config file, by which a finding on anyone's YAML names it."""
_PROP_NAMES = {name: name for name in KEYS}

_SHARING_KEYS = ("renameByDefault", "failRequestsGreaterThanOne", "resources")
_OTHER_KEYS = (
    *("version", "resources", "flags.gfd", "flags.plugin.containerDriverRoot"),
    *("flags.nvidiaDriverRoot", "flags.nvidiaDevRoot", "flags.useNodeFeatureAPI"),
)
FILE_KEYS = (
    *(key for _, key in PLACES.values()),
    *(f"{way}.{key}" for way in SHARING.values() for key in _SHARING_KEYS),
    *_OTHER_KEYS,
)
"""Every key that the plugin reads in a config file, or below which nothing is checked."""

CHOICES = {
    "mig_strategy": ("none", "single", "mixed"),
    "device_discovery_strategy": ("auto", "nvml", "tegra"),
    "device_list_strategy": ("envvar", "volume-mounts", "cdi-annotations", "cdi-cri"),
    "device_id_strategy": ("uuid", "index"),
    "allocation_policy": ("distributed", "packed"),
    "imex_channel": ("0",),
}
"""The values that each setting takes. The plugin exits on any other."""

SINCE: dict[str, Version] = {
    "gds": (0, 13, 0),
    "mofed": (0, 13, 0),
    "cdi_annotation_prefix": (0, 14, 0),
    "mps": (0, 15, 0),
    "device_discovery_strategy": (0, 16, 0),
    "imex_channel": (0, 17, 0),
    "imex_required": (0, 17, 0),
    "gdrcopy": (0, 18, 0),
    "allocation_policy": (0, 20, 0),
}
"""The first release that has each of the later settings."""

_MAX_MPS_REPLICAS = 48

Settings = Mapping[str, Any]
"""One config, by the props' names. Sharing maps each resource to its replicas, and the list strategy is a list."""


def full_resource_name(name: str) -> str:
    return f"nvidia.com/{name.removeprefix('nvidia.com/')}"


def uses_cdi(config: Settings) -> bool:
    return any(strategy.startswith("cdi-") for strategy in config.get("device_list_strategy", ()))


def ignored(problem: str, remedy: str) -> Finding:
    """Returns the finding for settings with which the plugin runs, though not as they ask."""
    return Finding("warning", NOWHERE, problem, remedy)


def fatal(problem: str, remedy: str, severity: Severity) -> Finding:
    """Returns the finding for settings on which the plugin exits."""
    return Finding(severity, NOWHERE, f"{problem} The plugin exits on that.", remedy)


def conflict(config: Settings, names: Mapping[str, str] = _PROP_NAMES, on_exit: Severity = "error") -> Finding | None:
    """Returns the first combination of settings that the plugin exits on or silently ignores.

    `names` says how the text spells each setting.
    """
    mps, time_slicing, mig = config.get("mps"), config.get("time_slicing"), config.get("mig_strategy")
    mig_resources = [name for name in mps or time_slicing or () if name != NVIDIA.resource]
    if time_slicing and mps:
        slicing = names["time_slicing"]
        return ignored(f"got both {slicing} and {names['mps']}, and upstream would ignore {slicing}.", "Give one.")
    if mps and (mig_resources or _uses_mig(config)):
        problem = "MPS cannot share MIG devices."
        remedy = f"Use {names['time_slicing']}, or omit {names['mig_strategy']} and share whole GPUs."
        return fatal(problem, remedy, on_exit) if mig == "mixed" else ignored(problem, remedy)
    if mps and (most := max(mps.values())) > _MAX_MPS_REPLICAS:
        return fatal(f"{names['mps']} has {most} replicas.", f"Give at most {_MAX_MPS_REPLICAS}.", on_exit)
    if mig_resources and mig != "mixed":
        problem = f"{mig_resources[0]} exists only under {names['mig_strategy']}='mixed'."
        return ignored(problem, "Set that, or share nvidia.com/gpu.")
    if uses_cdi(config) and config.get("device_discovery_strategy") == "tegra":
        problem = f"the CDI strategies need NVML, which {names['device_discovery_strategy']}='tegra' goes without."
        return ignored(problem, "Use 'envvar'.")
    return None


def idle_setting(own: Settings, configs: Sequence[Settings], names: Mapping[str, str] = _PROP_NAMES) -> Finding | None:
    """Returns the first setting of `own` that the plugin ignores in each of the configs that inherit it."""
    splits_gpus = any(config.get("time_slicing") or config.get("mps") or _uses_mig(config) for config in configs)
    strategies = [config.get("device_list_strategy", ()) for config in configs]
    if own.get("allocation_policy") and not splits_gpus:
        remedy = f"Add {names['time_slicing']}, {names['mps']} or {names['mig_strategy']}, or omit it."
        return ignored(f"{names['allocation_policy']} has no effect on whole GPUs.", remedy)
    if own.get("imex_required") and not any(config.get("imex_channel") for config in configs):
        remedy = "Add imex_channel=True." if names is _PROP_NAMES else f"Add 0 to {names['imex_channel']}."
        return ignored(f"{names['imex_required']} has no effect without a channel.", remedy)
    if own.get("cdi_annotation_prefix") and not any("cdi-annotations" in chosen for chosen in strategies):
        remedy = f"Add 'cdi-annotations' to {names['device_list_strategy']}, or omit it."
        return ignored(f"{names['cdi_annotation_prefix']} has no effect.", remedy)
    # An omitted strategy depends on the platform.
    if own.get("cdi_hook_path") and all(strategies) and not any(map(uses_cdi, configs)):
        return idle_hook_path(names)
    return None


def idle_hook_path(names: Mapping[str, str] = _PROP_NAMES) -> Finding:
    remedy = f"Add a CDI strategy to {names['device_list_strategy']}, or omit it."
    return ignored(f"{names['cdi_hook_path']} has no effect.", remedy)


def refusal(finding: Finding, where: str = "") -> ConfigError:
    """Returns the error with which the props refuse these settings."""
    return ConfigError(f"{where}{finding.problem} {finding.remedy}")


def _uses_mig(config: Settings) -> bool:
    return config.get("mig_strategy") in ("single", "mixed")
