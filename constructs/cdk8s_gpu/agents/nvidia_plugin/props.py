"""The settings of NVIDIA's device plugin."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self

import pydantic

from cdk8s_gpu.agents.nvidia_plugin import settings
from cdk8s_gpu.model import ConfigError, suggest
from cdk8s_gpu.model.props import OMITTED, Props, given, given_props, pick
from cdk8s_gpu.model.scalars import LABEL_VALUE, DottedName, HostPath, matching
from cdk8s_gpu.model.vendors import NVIDIA
from cdk8s_gpu.render.workload_props import WorkloadProps

_Replicas = Annotated[int, pydantic.Field(ge=2)]
_Resource = Annotated[
    str, matching(r"(?a)(nvidia\.com/)?(gpu|mig-[\w.+-]{1,48})", "'nvidia.com/gpu' or 'nvidia.com/mig-...'")
]
_ConfigName = Annotated[str, matching(rf"(?a)(?=.){LABEL_VALUE.pattern}", "a name that can be a label's value")]
_ReplicasByResource = Annotated[Mapping[_Resource, _Replicas], pydantic.Field(min_length=1)]
_ListStrategy = Literal["envvar", "volume-mounts", "cdi-annotations", "cdi-cri"]


class Sharing(Props):
    """How GPUs are shared. Where only the number matters, pass that in its place."""

    replicas: _Replicas | _ReplicasByResource = pydantic.Field(kw_only=False)
    """How many pods may share one GPU, or that number for each resource, such as `nvidia.com/mig-1g.5gb`."""
    rename_by_default: bool = OMITTED
    """Advertise `<resource>.shared`, so that pods ask for a share knowingly. Default: off."""
    fail_requests_greater_than_one: bool = OMITTED
    """Refuse pods that ask for several shares. Default: off for time-slicing, on for MPS."""

    @pydantic.model_validator(mode="after")
    def _names_each_resource_once(self) -> Self:
        if isinstance(self.replicas, Mapping) and len(shared_resources(self)) < len(self.replicas):
            raise ConfigError(".replicas: one resource is there with and without 'nvidia.com/'. Keep one.")
        return self


def shared_resources(choice: Sharing | int) -> dict[str, int]:
    replicas = choice.replicas if isinstance(choice, Sharing) else choice
    if isinstance(replicas, int):
        return {NVIDIA.resource: replicas}
    return {settings.full_resource_name(name): count for name, count in replicas.items()}


class NvidiaConfig(Props):
    """The settings that may differ from node to node. What is omitted is left to the plugin's own default."""

    mig_strategy: Literal["none", "single", "mixed"] = OMITTED
    """How MIG devices are advertised. The plugin does not partition GPUs. Default: `single` if one of its pools has a
    MIG layout."""
    time_slicing: Sharing | _Replicas | Literal[False] = OMITTED
    """Share each GPU in time, with no isolation of memory."""
    mps: Sharing | _Replicas | Literal[False] = OMITTED
    """Share each GPU through MPS, which upstream calls experimental. The limit is 48 replicas, or 16 below compute
    capability 7.5."""
    allocation_policy: Literal["distributed", "packed"] = OMITTED
    """How shares and MIG devices are spread over the GPUs."""
    device_list_strategy: _ListStrategy | Annotated[Sequence[_ListStrategy], pydantic.Field(min_length=1)] = OMITTED
    """How the runtime is told of a pod's GPUs. Default: `cdi-annotations` and `cdi-cri` beside NVIDIA's operator,
    `cdi-cri` where the driver is mounted, and otherwise `envvar`."""
    device_id_strategy: Literal["uuid", "index"] = OMITTED
    """How GPUs are named to the runtime."""
    device_discovery_strategy: Literal["auto", "nvml", "tegra"] = OMITTED
    """How GPUs are found."""
    pass_device_specs: bool = OMITTED
    """Give the kubelet each GPU's device files, as its CPU manager needs. This makes the plugin privileged."""
    fail_on_init_error: bool = OMITTED
    """With `False`, the plugin idles on a node without a driver, and does not crash."""
    gdrcopy: bool = OMITTED
    """Give pods GDRCopy's device."""
    gds: bool = OMITTED
    """Give pods GPUDirect Storage's devices."""
    mofed: bool = OMITTED
    """Give pods the InfiniBand devices."""
    imex_channel: bool = OMITTED
    """Give pods IMEX channel 0. The plugin mounts the driver's root to find it."""
    imex_required: bool = OMITTED
    """Make the plugin fail on a node that lacks the IMEX channel."""
    cdi_annotation_prefix: str = OMITTED
    """The prefix of the annotations that the `cdi-annotations` strategy writes."""
    cdi_hook_path: HostPath = OMITTED
    """Where `nvidia-ctk` or `nvidia-cdi-hook` is on the host, for the CDI strategies. Default: the platform's."""


class NvidiaPlugin(NvidiaConfig):
    """NVIDIA's device plugin. Its settings hold on every node, and are the base of each named config."""

    configs: Mapping[_ConfigName, NvidiaConfig] = OMITTED
    """Named configs. A node chooses one with its label `nvidia.com/device-plugin.config`."""
    config_map: DottedName = OMITTED
    """The name of a ConfigMap of your own, in place of `configs`. Each key holds one of upstream's config files."""
    default_config: _ConfigName | Literal[False] = OMITTED
    """The config for nodes without the label `nvidia.com/device-plugin.config`. Default: the one named `default`, or
    else the plugin's own settings. `False` gives them an empty config, which lacks the settings that the named ones
    inherit."""
    gpu_feature_discovery: WorkloadProps | bool = OMITTED
    """Labels nodes with their GPUs' model, memory and driver. It needs NFD. Default: on only with MPS."""
    mps_control_daemon: WorkloadProps = OMITTED
    """The settings of the MPS daemon's DaemonSet. It is rendered if a config uses MPS, or if you give this."""
    mps_root: HostPath = "/run/nvidia/mps"
    """The host directory for MPS's pipes and shared memory."""

    @pydantic.model_validator(mode="after")
    def _configs_can_be_chosen(self) -> Self:
        if given(self.configs) and self.config_map:
            raise ConfigError("got both configs and config_map. Give one.")
        if self.config_map and (self.time_slicing or self.mps):
            raise ConfigError("with config_map, sharing comes from that ConfigMap alone. Omit time_slicing and mps.")
        if given(self.configs) and not self.configs:
            raise ConfigError(".configs: it is empty. Add a config, or omit configs.")
        for name, config in (self.configs or {}).items():
            if not given_props(config):
                raise ConfigError(f".configs[{name!r}]: it is empty. Give it a setting, such as time_slicing=False.")
        if self.default_config and not self.config_map and self.default_config not in (self.configs or {}):
            hint = suggest(self.default_config, self.configs) if self.configs else "Add it, or omit default_config."
            raise ConfigError(f".default_config: {self.default_config!r} is not in configs. {hint}")
        return self

    @pydantic.model_validator(mode="after")
    def _settings_go_together(self) -> Self:
        configs = effective_configs(self)
        in_effect = {name: _settings(config) for name, config in configs.items()}
        for name, chosen in in_effect.items():
            own = (self.configs or {}).get(name)
            found = settings.conflict(chosen)
            if own and not found:
                found = settings.idle_setting(_settings(own), [chosen])
            if found:
                raise settings.refusal(found, f".configs[{name!r}]: " if own else "")
        if not self.config_map and (idle := settings.idle_setting(_settings(self), list(in_effect.values()))):
            raise settings.refusal(idle)
        own_selector = self.mps_control_daemon and given(self.mps_control_daemon.node_selector)
        if any(config.mps for config in configs.values()) and not own_selector and self.gpu_feature_discovery is False:
            raise ConfigError(
                "the MPS daemon runs on nodes labelled nvidia.com/mps.capable, which GPU Feature Discovery writes. "
                "Omit gpu_feature_discovery, or give mps_control_daemon a node_selector of your own."
            )
        return self


def effective_configs(plugin: NvidiaPlugin) -> dict[str, NvidiaConfig]:
    """Returns each config that a node may get, with the settings that it inherits from the plugin."""
    base = {name: value for name, value in given_props(plugin).items() if name in NvidiaConfig.model_fields}
    configs = {}
    for name, config in pick(plugin.configs, {}).items():
        shares = config.time_slicing or config.mps  # Either kind of sharing replaces the other.
        inherited = {key: value for key, value in base.items() if not (shares and key in ("time_slicing", "mps"))}
        configs[name] = NvidiaConfig(**inherited | given_props(config))
    if not configs or (not given(plugin.default_config) and "default" not in configs):
        configs["default"] = NvidiaConfig(**base)
    return configs


def list_strategies(config: NvidiaConfig) -> list[str]:
    choice = config.device_list_strategy
    return [choice] if isinstance(choice, str) else list(choice or ())


def uses_cdi(config: NvidiaConfig) -> bool:
    return settings.uses_cdi(_settings(config))


def _settings(config: NvidiaConfig) -> settings.Settings:
    sharing = {name: shared_resources(choice) for name in settings.SHARING if (choice := getattr(config, name))}
    return {**given_props(config), **sharing, "device_list_strategy": list_strategies(config)}
