"""The ClusterPolicy. Each `enabled` is written out, because the operator's defaults are not the chart's."""

import hashlib
import json
from typing import Any, NamedTuple

from cdk8s_gpu.agents.dcgm_exporter.settings import DRA, RESOURCE_NAMES, SHARED_RESOURCE, VIRTUAL_GPUS
from cdk8s_gpu.agents.nvidia_operator.description import OPERATOR
from cdk8s_gpu.agents.nvidia_operator.drivers import driver_section, nvidia_drivers
from cdk8s_gpu.agents.nvidia_operator.operands import GPU_TOLERATION, PRIORITY_CLASS
from cdk8s_gpu.agents.nvidia_operator.props import BY_NODE, NvidiaGpuOperatorProps, driver_settings, settings_by_node
from cdk8s_gpu.agents.nvidia_operator.releases import GROUP, Release
from cdk8s_gpu.agents.nvidia_operator.resources import apply_image_rules, name_image, patched
from cdk8s_gpu.agents.nvidia_operator.sections import (
    FOR_VMS,
    IN_DRIVER_POD,
    MANAGER_FIELDS,
    SECTIONS,
    TOOLKIT_DIR,
    is_on,
    leaves_driver_to_resources,
)
from cdk8s_gpu.agents.nvidia_plugin.driver_root import OPERATOR_DRIVER_ROOT
from cdk8s_gpu.agents.nvidia_plugin.props import NvidiaConfig, NvidiaPlugin, effective_configs
from cdk8s_gpu.agents.nvidia_plugin.render import deliver
from cdk8s_gpu.analysis.inventory import dig
from cdk8s_gpu.analysis.inventory.annotations import annotations_of
from cdk8s_gpu.model import ConfigError, Json
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.props import OMITTED, given, given_props, pick
from cdk8s_gpu.render.builders import compact, env, resource
from cdk8s_gpu.render.driver_access import DriverUser
from cdk8s_gpu.render.target import Target
from cdk8s_gpu.render.waivers import waiver_annotations

CONFIG_MAP = "nvidia-device-plugin-configs"
NRI_NAMESPACES = "NRI_MANAGEMENT_CDI_DEVICE_NAMESPACES"


class PluginParts(NamedTuple):
    """Holds the device plugin's settings in the form that a ClusterPolicy and a ConfigMap deliver them."""

    spec: Json
    """The fields of the sections `devicePlugin`, `gfd` and `mig`."""
    files: dict[str, str]
    shared: bool
    """Whether any of the files shares GPUs among pods."""


def plugin_parts(props: NvidiaGpuOperatorProps) -> PluginParts:
    plugin = props.plugin if isinstance(props.plugin, NvidiaPlugin) else NvidiaPlugin()
    configs = {name: _by_node(config) for name, config in effective_configs(plugin).items()}
    shared = any(config.time_slicing or config.mps for config in configs.values())
    files = deliver(NvidiaPlugin(configs=configs), configs).files if shared or plugin.configs else {}
    common = {k: v for k, v in given_props(plugin).items() if k in NvidiaConfig.model_fields and k not in BY_NODE}
    variables = deliver(NvidiaPlugin(), {"default": NvidiaConfig(**common)}).env
    # The pods read their config only at start, and the operator restarts them only when the policy changes.
    checksum = env(CONFIG_CHECKSUM=hashlib.sha256(json.dumps(files, sort_keys=True).encode()).hexdigest()[:16])
    restart = checksum if files else []
    name = plugin.config_map or (files and CONFIG_MAP)
    default = pick(plugin.default_config, "default" if files else "")
    # `mig.strategy` becomes an env variable, which would override each node's config.
    strategies = {config.mig_strategy for config in configs.values()}
    left_to_files = len(strategies) > 1
    spec = {
        "devicePlugin": compact(
            {
                "env": [*env(**variables), *restart],
                "config": name and compact({"name": name, "default": default}),
                "mps": {"root": plugin.mps_root},
            }
        ),
        "gfd": compact({"env": restart}),
        "mig": {} if left_to_files else {"strategy": strategies.pop()},
    }
    return PluginParts(spec, files, shared)


def _by_node(config: NvidiaConfig) -> NvidiaConfig:
    """Returns the settings that may differ by node. The MIG strategy defaults to `single`, as in the chart, or to
    `none` beside MPS, which cannot share MIG devices.
    """
    return NvidiaConfig(mig_strategy="none" if config.mps else "single").replace(**settings_by_node(config))


class Neighbours(NamedTuple):
    """What the cluster's other constructs do, to which the operator's parts adapt."""

    has_plugin: bool = False
    """Whether another agent hands out the NVIDIA GPUs of all pools."""
    has_labeller: bool = False
    has_exporter: bool = False
    shares: bool = False
    """Whether another agent shares GPUs among pods."""
    has_dra: bool = False
    names_mig_profiles: bool = False
    """Whether another agent offers MIG devices by their profile."""


def policy_and_drivers(
    target: Target, props: NvidiaGpuOperatorProps, release: Release, plugin: PluginParts, neighbours: Neighbours
) -> list[Json]:
    """Returns the ClusterPolicy and then any NVIDIADrivers, with the user's patch and the cluster's image rules."""
    spec = _spec(target, props, release, plugin, neighbours)
    _add_variables(spec, release, dig(props.patch, "spec"))
    draft = resource(f"{GROUP}/v1", "ClusterPolicy", props.policy_name, spec=spec)
    waivers = waiver_annotations({**target.cluster.waive, **(props.waive or {})})
    draft["metadata"]["annotations"] = annotations_of(OPERATOR) | waivers
    body = patched(draft, props.patch, release, "patch")
    _check_patch(body.get("spec", {}), spec, props)
    spec, changes = body["spec"], dig(props.patch, "spec") or {}
    if tolerations := spec["daemonsets"].get("tolerations"):
        spec["daemonsets"]["tolerations"] = target.with_cluster_taints(tolerations)
    drivers = []
    if given(props.drivers):
        for name in (name for name in IN_DRIVER_POD if dig(spec, name, "enabled")):
            name_image(spec[name], release.images[name], changes.get(name), f"patch.spec.{name}")
        drivers = nvidia_drivers(target, props, release, spec)
        _leave_driver_out(spec, release)
    elif leaves_driver_to_resources(spec) and not (props.driver_version or dig(changes, "driver", "version")):
        spec["driver"].pop("version", None)  # The checks hold the user's NVIDIADrivers to what the section states.
    _use_images(target, release, spec, changes)
    return [body, *drivers]


def _spec(
    target: Target, props: NvidiaGpuOperatorProps, release: Release, plugin: PluginParts, neighbours: Neighbours
) -> Json:
    platform = target.platform
    driver = pick(props.driver, platform.preinstalled_driver == "no")
    if not driver and (idle := driver_settings(props)):
        raise ConfigError(
            f"the nodes of {platform.name} come with a driver, so {idle[0]} would have no effect. "
            "Omit it, or pass driver=True."
        )
    has_runtime = not driver and platform.preinstalled_driver != "no" and not platform.driver.mounted
    toolkit = pick(props.toolkit, not has_runtime)
    # Where the driver has a directory of its own, that is also where the host lets programs be installed.
    own_directory = platform.driver.mounted and not driver and platform.driver.root
    driver_root = own_directory or (not driver and platform.preinstalled_driver_dir) or OPERATOR_DRIVER_ROOT
    has_plugin = neighbours.has_plugin or (platform.own_device_plugin and not platform.own_device_plugin_off_label)
    kube: Any = props  # Kubernetes types are stored as dicts, whatever the annotation says.
    tolerations = [
        *(pick(kube.tolerations, target.tolerations("nvidia", GPU_TOLERATION)) or ()),
        *(kube.extra_tolerations or ()),
    ]
    if not tolerations:
        raise ConfigError(
            "tolerations: with none, the operator uses its own, for nvidia.com/gpu. Omit it, or give one."
        )
    labeller = props.plugin.gpu_feature_discovery if isinstance(props.plugin, NvidiaPlugin) else OMITTED
    exporter = pick(props.metrics_exporter, bool(props.monitoring) or not neighbours.has_exporter)
    runs_plugin = bool(pick(props.plugin, not has_plugin))
    # Under `single`, the labeller calls a node with two profiles invalid, and counts no GPU there.
    mig = {"strategy": "mixed"} if neighbours.names_mig_profiles and not runs_plugin else plugin.spec["mig"]
    namespaces: set[str] = set()
    if dig(props.patch, "spec", "cdi", "nriPluginEnabled") and release.series.nri_namespaces:
        namespaces = {user.namespace for user in target.published(DriverUser)} - {target.namespace}
    return {
        "operator": {"runtimeClass": "nvidia" if toolkit else platform.preinstalled_runtime},
        "daemonsets": {
            "priorityClassName": PRIORITY_CLASS,
            "tolerations": tolerations,
            "updateStrategy": "RollingUpdate",
            "rollingUpdate": {"maxUnavailable": "1"},
        },
        "hostPaths": {"rootFS": "/", "driverInstallDir": driver_root, "kubeletRootDir": platform.kubelet_dir},
        "cdi": {"enabled": release.series.cdi},
        "psa": {"enabled": False},
        "mig": mig,
        "driver": driver_section(props, release) if driver else {"enabled": False},
        "toolkit": _toolkit(platform, own_directory or TOOLKIT_DIR, namespaces) if toolkit else {"enabled": False},
        "validator": {},
        "devicePlugin": {"enabled": runs_plugin, **plugin.spec["devicePlugin"]},
        "gfd": {"enabled": pick(labeller, not neighbours.has_labeller), **plugin.spec["gfd"]},
        "dcgm": {"enabled": props.host_engine},
        "dcgmExporter": _exporter(target, props, release, plugin, neighbours) if exporter else {"enabled": False},
        "migManager": {
            "enabled": props.mig_manager,
            "config": compact({"name": props.mig_config_map, "default": "all-disabled"}),
        },
        **{name: {"enabled": False} for name in ("nodeStatusExporter", "gds", "gdrcopy", "sandboxWorkloads")},
    }


def _exporter(
    target: Target, props: NvidiaGpuOperatorProps, release: Release, plugin: PluginParts, neighbours: Neighbours
) -> Json:
    """Returns the exporter's section. The fields that an older release lacks are taken out later."""
    # Beside our own scrape, the operator's would give each series twice.
    scrapes = release.series.service_monitor and not target.monitoring(props.monitoring)
    monitor = {"enabled": scrapes, "interval": "15s", "scrapeTimeout": "10s"}
    section: Json = {"enabled": True, "serviceMonitor": monitor}
    variables: dict[str, str] = {}
    if plugin.shared or neighbours.shares:  # It splits a GPU's use by process, and finds a process's pod by its UID.
        variables |= {VIRTUAL_GPUS.variable: "true", RESOURCE_NAMES.variable: SHARED_RESOURCE}
        section |= {"hostPID": True, "enablePodUID": True}
    if neighbours.has_dra and release.has_field("ClusterPolicy", "dcgmExporter.enablePodUID"):
        variables[DRA.variable] = "true"
        section["enablePodUID"] = True  # With this, the operator gives it a token and the right to read pods.
    return section | compact({"env": env(**variables)})


def _toolkit(platform: Platform, install_dir: str, nri_namespaces: set[str]) -> Json:
    variables = {
        "CONTAINERD_SOCKET": platform.containerd_socket,
        "CONTAINERD_CONFIG": platform.containerd_config,
        "RUNTIME_CONFIG_SOURCE": platform.containerd_config_source,
        NRI_NAMESPACES: ",".join(sorted(nri_namespaces)),
    }
    return compact({"enabled": True, "installDir": install_dir, "env": env(**compact(variables))})


def _add_variables(spec: Json, release: Release, changes: object) -> None:
    """Adds the variables that an early release leaves to its chart. As there, an `env` of the user's replaces them."""
    for path, variables in release.variables.items():
        section, *inner, _ = path.split(".")
        if spec[section].get("enabled", True) and dig(changes, *path.split(".")) is None:
            holder = spec[section].setdefault(inner[0], {}) if inner else spec[section]
            stated = {variable["name"]: variable["value"] for variable in holder.get("env", ())}
            holder["env"] = env(**{**variables, **stated})


def _check_patch(spec: Json, draft: Json, props: NvidiaGpuOperatorProps) -> None:
    """Refuses a patched policy that the operator would refuse, or would read in a surprising way."""
    for name, fields in draft.items():
        if name not in spec or ("enabled" in fields and "enabled" not in spec[name]):
            path = f"spec.{name}.enabled" if name in spec else f"spec.{name}"
            raise ConfigError(f"patch deletes {path}, and the operator has defaults of its own. Set it instead.")
    if spec["cdi"].get("nriPluginEnabled") and not (spec["cdi"]["enabled"] and spec["toolkit"]["enabled"]):
        raise ConfigError("the NRI plugin needs CDI and the toolkit. Turn both on, or take it out of the patch.")
    if given(props.drivers) and not leaves_driver_to_resources(spec):
        raise ConfigError("patch turns the driver or useNvidiaDriverCRD off, so drivers would be ignored. Omit one.")


def _leave_driver_out(spec: Json, release: Release) -> None:
    """Takes out of the policy what the NVIDIADrivers now hold, so that each setting stands where it has an effect."""
    kept = ["enabled", "useNvidiaDriverCRD"]
    if not release.has_field("NVIDIADriver", "upgradePolicy"):
        kept.append("upgradePolicy")
    spec["driver"] = {key: value for key, value in spec["driver"].items() if key in kept}
    for sidecar in IN_DRIVER_POD[1:]:
        spec[sidecar] = {"enabled": spec[sidecar]["enabled"]}  # The plugin still follows this switch.


def _use_images(target: Target, release: Release, spec: Json, changes: Json) -> None:
    """Gives each section that is on its image: the release's, changed by the given fields and the cluster's rules."""
    for name in (name for name in (*SECTIONS, *FOR_VMS) if is_on(spec, name)):
        name_image(spec[name], release.images.get(name, ""), changes.get(name), f"patch.spec.{name}")
        apply_image_rules(spec[name], target, suffixed=name in IN_DRIVER_POD)
        if key := MANAGER_FIELDS.get(name):
            manager, prop = spec[name].setdefault(key, {}), f"patch.spec.{name}.{key}"
            name_image(manager, release.images["manager"], dig(changes, name, key), prop)
            apply_image_rules(manager, target)
