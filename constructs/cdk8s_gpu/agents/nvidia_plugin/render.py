"""The DaemonSets of NVIDIA's device plugin and of its two companions, and the config files that they share."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from cdk8s_gpu.agents.choices import DevicePluginProps
from cdk8s_gpu.agents.efa_plugin.props import EfaPlugin
from cdk8s_gpu.agents.nvidia_plugin.description import (
    CHOOSE_CONFIG,
    EARLY_DEFAULT_SINCE,
    LABELLER,
    MOFED_BY_DEFAULT,
    MPS_CAPABLE,
    MPS_DAEMON,
    PLUGIN,
    VERSION,
    WRITE_FEATURES,
)
from cdk8s_gpu.agents.nvidia_plugin.driver_root import OPERATOR_DRIVER_ROOT, why_own_driver
from cdk8s_gpu.agents.nvidia_plugin.props import (
    NvidiaConfig,
    NvidiaPlugin,
    Sharing,
    effective_configs,
    list_strategies,
    shared_resources,
    uses_cdi,
)
from cdk8s_gpu.agents.nvidia_plugin.reading import CONFIG_LABEL
from cdk8s_gpu.agents.nvidia_plugin.settings import SETTINGS, idle_hook_path, refusal
from cdk8s_gpu.analysis.descriptions import Right
from cdk8s_gpu.analysis.inventory import Program
from cdk8s_gpu.model import ConfigError, Json
from cdk8s_gpu.model.hardware import NFD_PREFIX
from cdk8s_gpu.model.platform import DriverLayout
from cdk8s_gpu.model.props import given, given_props, pick
from cdk8s_gpu.output.yaml_text import to_yaml
from cdk8s_gpu.render import Account, Target, WorkloadDefaults, builders, label_in, require_any
from cdk8s_gpu.render.builders import field_env, host_volume, mount
from cdk8s_gpu.render.driver_access import DriverUser, driver_access
from cdk8s_gpu.render.objects import Part
from cdk8s_gpu.render.plugins import (
    SOCKET_DIR,
    GpuAllocation,
    companion_props,
    declared_nodes,
    has_mig_layout,
    labels_that_disable_own_plugin,
    plugin_tolerations,
    pools_of,
    release_run,
)
from cdk8s_gpu.render.start_up import script
from cdk8s_gpu.render.workload_props import DaemonSetProps, WorkloadProps

MOUNT_CONTAINER = "mps-control-daemon-mounts"
MOUNT_RESOURCES = builders.resources("10m", "32Mi", "128Mi")

_IMAGE_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/busybox"
_FEATURES_DIR = "/etc/kubernetes/node-feature-discovery/features.d"
_TEGRA = label_in(f"{NFD_PREFIX}cpu-model.vendor_id", ["NVIDIA"])  # Its GPU is not on the PCI bus.
_ALSO_INHERITED = ("image", "runtime_class_name")
_CONFIG_FILE = "/config/config.yaml"
_SCRIPT_FOLDER, _SCRIPT = "/config-script", "follow-label.sh"


def render(target: Target, props: DaemonSetProps, plugin: NvidiaPlugin) -> Iterator[Part]:
    workloads = _Workloads(target, props, plugin)
    yield workloads.plugin()
    yield from filter(None, (workloads.gpu_feature_discovery(), workloads.mps_control_daemon()))
    yield DriverUser(target.namespace)
    yield GpuAllocation(
        shared=workloads.shares_gpus,
        names_mig_profiles=any(config.mig_strategy == "mixed" for config in effective_configs(plugin).values()),
        pools=pools_of(declared_nodes(target, props, "nvidia")),
    )


def driver_for(target: Target, props: DaemonSetProps) -> DriverLayout:
    """Returns where the agent finds the driver. The operator's root is empty on pools with a driver of their own."""
    driver = target.platform.driver
    if not given(props.driver) and driver.root == OPERATOR_DRIVER_ROOT:
        nodes = declared_nodes(target, props, "nvidia")
        if nodes and all(map(why_own_driver, nodes)):
            return DriverLayout("/")
    return pick(props.driver, driver)


class _Workloads:
    """Builds the three DaemonSets from the settings that they share."""

    def __init__(self, target: Target, props: DaemonSetProps, plugin: NvidiaPlugin) -> None:
        self._target, self._props = target, props
        self._name = pick(props.name, "nvidia-device-plugin")
        self._driver = driver_for(target, props)
        implied = _implied_settings(target, props, plugin)
        plugin = plugin.replace(**implied) if implied else plugin
        if self._driver.mounted and not target.platform.cdi_hook:
            plugin = _for_mounted_driver(target, plugin)
        self._plugin = plugin
        self._configs = effective_configs(plugin)
        self._delivery = deliver(plugin, self._configs)
        self._env_for_empty_config = _env_for_empty_config(plugin, implied)
        self._access = driver_access(self._driver, capabilities="compute,utility", image_path=_IMAGE_PATH)
        self._node_labels = labels_that_disable_own_plugin(target)
        configs = self._configs.values()
        # A ConfigMap of the user's may choose anything that no env variable overrides.
        self._mps = any(config.mps for config in configs) or bool(plugin.config_map and plugin.mps_control_daemon)
        self.shares_gpus = self._mps or any(config.time_slicing for config in configs)
        unset_mig = "any" if plugin.config_map else "none"
        self._mig = any(pick(config.mig_strategy, unset_mig) != "none" for config in configs)
        self._any_list_strategy = bool(plugin.config_map) and not plugin.device_list_strategy
        self._cdi = self._any_list_strategy or any(map(uses_cdi, configs))
        if not self._cdi and any(config.cdi_hook_path for config in configs):
            target.refuse(str(refusal(idle_hook_path())))

    def plugin(self) -> WorkloadDefaults:
        self._refuse_env_that_overrides_configs()
        env, root = self._delivery.env | self._env_for_empty_config, self._driver.root
        volumes = [host_volume("kubelet-device-plugins-dir", self._target.platform.device_plugin_dir, "Directory")]
        mounts = [mount("kubelet-device-plugins-dir", SOCKET_DIR)]
        if self._mps:
            env["MPS_ROOT"] = self._plugin.mps_root
            volumes += self._mps_volumes()
            mounts += _mps_mounts()
        if self._cdi:
            volumes.append(host_volume("cdi-root", "/var/run/cdi", "DirectoryOrCreate"))
            mounts.append(mount("cdi-root", "/var/run/cdi"))
        if root != "/":
            env["NVIDIA_DRIVER_ROOT"] = root
        if self._driver.mounted:
            env["NVIDIA_DEV_ROOT"] = "/"  # Such a root holds the driver alone, and no device files.
        if root != "/" or any(uses_cdi(config) or config.imex_channel for config in self._configs.values()):
            volumes.append(host_volume("driver-root", root, "Directory"))
            mounts.append(mount("driver-root", "/driver-root", read_only=True, mountPropagation="HostToContainer"))
        container = {"env": builders.env(**env), "securityContext": self._plugin_privilege(), "volumeMounts": mounts}
        return self._workload(PLUGIN, self._name, self._props, container, {"volumes": volumes})

    def gpu_feature_discovery(self) -> WorkloadDefaults | None:
        choice = pick(self._plugin.gpu_feature_discovery, self._mps)
        if not choice:
            return None
        props = companion_props(self._props, choice, *_ALSO_INHERITED)
        container = {
            "env": [
                *field_env(NODE_NAME="spec.nodeName", NAMESPACE="metadata.namespace", POD_NAME="metadata.name"),
                *self._settings("MIG_STRATEGY", "FAIL_ON_INIT_ERROR", "DEVICE_DISCOVERY_STRATEGY"),
            ],
            "securityContext": {"privileged": True},
            "volumeMounts": [mount("output-dir", _FEATURES_DIR), mount("host-sys", "/sys")],
        }
        features = host_volume("output-dir", _FEATURES_DIR, "DirectoryOrCreate")
        volumes = [features, host_volume("host-sys", "/sys", "Directory")]
        name = pick(props.name, f"{self._name}-gpu-feature-discovery")
        return self._workload(LABELLER, name, props, container, {"volumes": volumes}, WRITE_FEATURES)

    def mps_control_daemon(self) -> WorkloadDefaults | None:
        own = self._plugin.mps_control_daemon
        if not (self._mps or own):
            return None
        props = companion_props(self._props, own or True, *_ALSO_INHERITED)
        if not (own and given(own.node_selector)):
            props = props.replace(node_selector={**(props.node_selector or {}), MPS_CAPABLE: "true"})
        mount_shm = {
            "name": MOUNT_CONTAINER,
            **builders.compact(_image_of(props)),
            "command": ["mps-control-daemon", "mount-shm"],
            "resources": MOUNT_RESOURCES,
            "securityContext": {"privileged": True},
            "volumeMounts": [mount("mps-root", "/mps", mountPropagation="Bidirectional")],
        }
        container = {
            "env": [*field_env(NODE_NAME="spec.nodeName"), *self._settings("MIG_STRATEGY")],
            "resources": builders.resources("50m", "128Mi"),  # No limit: it holds the servers of every pod that shares.
            "securityContext": {"privileged": True},
            "volumeMounts": _mps_mounts(),
        }
        pod = {"hostPID": True, "initContainers": [mount_shm], "volumes": self._mps_volumes()}
        return self._workload(MPS_DAEMON, pick(props.name, f"{self._name}-mps-control-daemon"), props, container, pod)

    def _workload(
        self,
        program: Program,
        name: str,
        props: WorkloadProps,
        own_container: Json,
        own_pod: Json,
        own_rights: tuple[Right, ...] = (),
    ) -> WorkloadDefaults:
        target, delivery = self._target, self._delivery
        container: Json = {
            "name": f"{program.executable}-ctr",
            **_image_of(props),
            "command": [program.executable],
            "resources": builders.resources("50m", "64Mi", "512Mi"),
            **own_container,
        }
        container["env"] += [*(builders.env(NVIDIA_MIG_MONITOR_DEVICES="all") if self._mig else ()), *self._access.env]
        container["volumeMounts"] += self._access.mounts
        pod: Json = {
            "runtimeClassName": target.platform.runtime_class,
            "affinity": require_any([*target.vendor_terms("nvidia"), _TEGRA]),
            "tolerations": plugin_tolerations(target, "nvidia"),
            **own_pod,
        }
        pod["volumes"] += self._access.volumes
        config_map = self._plugin.config_map or f"{self._name}-configs"
        if delivery.files or delivery.per_node:
            container["env"] += builders.env(CONFIG_FILE=_CONFIG_FILE)
            container["volumeMounts"] += _config_mounts(delivery.per_node)
            pod["volumes"] += _config_volumes(config_map, delivery.per_node)
        config_maps = {config_map: delivery.files} if delivery.files else {}
        if delivery.per_node:
            agent = container | {"securityContext": pick(props.security_context, container["securityContext"])}
            executable = (props.command or [program.executable])[0]
            with_script = (release_run(target, container["image"]) or VERSION) >= EARLY_DEFAULT_SINCE
            if with_script:
                config_maps[f"{self._name}-config-script"] = {_SCRIPT: script(__package__, _SCRIPT)}
                pod["volumes"].append(builders.config_volume("config-script", f"{self._name}-config-script"))
            init, sidecar = _config_managers(self._plugin, agent, executable, with_script)
            pod["initContainers"] = [*pod.get("initContainers", ()), init]
            pod |= {"containers": [sidecar], "shareProcessNamespace": not pod.get("hostPID")}
        rights = [*(CHOOSE_CONFIG if delivery.per_node else ()), *own_rights]
        if not rights:
            pod["automountServiceAccountToken"] = False
        return WorkloadDefaults(
            name=name,
            props=props,
            container=container,
            pod=pod,
            account=Account.granting(name, rights) if rights else None,
            config_maps=config_maps,
            required_node_labels=self._node_labels,
            holds_gpu=True,
            one_per_node=True,
            has_shell=True,
            attribute=program.prop or "daemon_set",
            companion=bool(program.prop),
        )

    def _plugin_privilege(self) -> Json:
        configs = self._configs.values()
        if self._driver.mounted or any(config.pass_device_specs for config in configs):
            return {"privileged": True}
        by_mounts = self._any_list_strategy or any("volume-mounts" in list_strategies(config) for config in configs)
        if self._mig or by_mounts or _injection_needs_sys_admin(self._target, self._props):
            return {"capabilities": {"add": ["SYS_ADMIN"]}}
        return builders.unprivileged()

    def _settings(self, *names: str) -> list[Json]:
        return builders.env(**{name: value for name, value in self._delivery.env.items() if name in names})

    def _mps_volumes(self) -> list[Json]:
        root = self._plugin.mps_root
        return [host_volume("mps-root", root, "DirectoryOrCreate"), host_volume("mps-shm", f"{root}/shm")]

    def _refuse_env_that_overrides_configs(self) -> None:
        extra_env: Any = self._props.extra_env or ()
        names = {variable["name"] for variable in extra_env}
        configs = (self._plugin.configs or {}).values()
        for prop, (variable, _) in SETTINGS.items():
            if variable in names and any(given(getattr(config, prop)) for config in configs):
                raise ConfigError(f"extra_env: {variable} would override {prop} in every named config. Remove it.")


def _injection_needs_sys_admin(target: Target, props: DaemonSetProps) -> bool:
    """Returns whether the runtime of any node that is left to this plugin refuses GPUs to a container without it."""
    platforms = [node.platform or target.platform for node in declared_nodes(target, props, "nvidia")]
    return any(one.injection_needs_sys_admin and not one.own_device_plugin for one in platforms or [target.platform])


def _implied_settings(target: Target, props: DaemonSetProps, plugin: NvidiaPlugin) -> dict[str, Any]:
    """Returns the omitted settings that follow from the nodes' runtime, their MIG layouts and the other plugins."""
    implied: dict[str, Any] = {}
    configs = effective_configs(plugin).values()
    rules_out_mig = plugin.config_map or any(config.mps for config in configs)  # A variable would override that map.
    if has_mig_layout(declared_nodes(target, props, "nvidia")) and not rules_out_mig:
        implied["mig_strategy"] = "single"  # As under the operator. Upstream's default offers such GPUs whole.
    if hook := target.platform.cdi_hook:
        if not given(plugin.device_list_strategy):
            implied["device_list_strategy"] = ["cdi-annotations", "cdi-cri"]
        if any(uses_cdi(config) or not given(config.device_list_strategy) for config in configs):
            implied["cdi_hook_path"] = hook
    first, fixed = MOFED_BY_DEFAULT
    gives_mofed = first <= release_run(target, pick(props.image, PLUGIN.image)) < fixed
    if gives_mofed and any(isinstance(other.plugin, EfaPlugin) for other in target.published(DevicePluginProps)):
        implied["mofed"] = False  # Otherwise GPU pods would get the devices that EFA's plugin hands out.
    return {name: value for name, value in implied.items() if not given(getattr(plugin, name))}


def _env_for_empty_config(plugin: NvidiaPlugin, implied: dict[str, Any]) -> dict[str, str]:
    """Returns the implied settings as variables if some node gets no file, except those that would override a file."""
    if not (plugin.configs and plugin.default_config is False):
        return {}
    in_files = {name for config in plugin.configs.values() for name in given_props(config)}
    return {SETTINGS[name][0]: _env_text(value) for name, value in implied.items() if name not in in_files}


def _for_mounted_driver(target: Target, plugin: NvidiaPlugin) -> NvidiaPlugin:
    """Returns the plugin with `cdi-cri` as its default, since the usual strategy needs NVIDIA's runtime."""
    if plugin.configs and plugin.default_config is False:
        target.refuse(
            "default_config=False leaves nodes the 'envvar' strategy, which does nothing where the driver is mounted. "
            "Omit default_config, or name a config."
        )
        return plugin
    if all(given(config.device_list_strategy) for config in effective_configs(plugin).values()):
        return plugin
    target.warn(
        "the driver is mounted, so there is no NVIDIA runtime to act on the usual strategy. 'cdi-cri' is used, "
        "which needs CDI in the container runtime and nvidia-ctk at cdi_hook_path. "
        "Confirm that with device_list_strategy='cdi-cri', or use GkePlugin."
    )
    return plugin.replace(device_list_strategy="cdi-cri")


def _image_of(props: WorkloadProps) -> Json:
    return {"image": pick(props.image, PLUGIN.image), "imagePullPolicy": pick(props.image_pull_policy, "IfNotPresent")}


def _mps_mounts() -> list[Json]:
    return [mount("mps-shm", "/dev/shm"), mount("mps-root", "/mps")]


class Delivery(NamedTuple):
    """Says how the settings reach the pods: as variables, as one file, or as named files that a sidecar picks from."""

    env: dict[str, str]
    files: dict[str, str]
    """The content of the ConfigMap, if one is rendered."""
    per_node: bool


def deliver(plugin: NvidiaPlugin, configs: dict[str, NvidiaConfig]) -> Delivery:
    if plugin.configs:  # An env variable would override every node's file, so none is set.
        return Delivery(
            {}, {name: _config_text(_flags(named), named) for name, named in configs.items()}, per_node=True
        )
    config = configs["default"]
    env = {SETTINGS[name][0]: _env_text(value) for name, value in _flags(config).items() if value != []}
    files = {"config.yaml": _config_text({}, config)} if config.time_slicing or config.mps else {}
    return Delivery(env, files, per_node=bool(plugin.config_map))


def _config_managers(plugin: NvidiaPlugin, main: Json, program: str, with_script: bool) -> tuple[Json, Json]:
    """Returns the init container that links a node's config in place, and the sidecar that follows its label."""
    command, mounts = ["config-manager"], _config_mounts(per_node=True)
    if with_script:
        command = ["/bin/sh", f"{_SCRIPT_FOLDER}/{_SCRIPT}"]
        mounts.append(mount("config-script", _SCRIPT_FOLDER, read_only=True))

    def container(name: str, oneshot: bool, security_context: Json) -> Json:
        env = builders.env(
            ONESHOT=json.dumps(oneshot),
            KUBECONFIG="",
            NODE_LABEL=CONFIG_LABEL,
            CONFIG_FILE_SRCDIR="/available-configs",
            CONFIG_FILE_DST=_CONFIG_FILE,
            DEFAULT_CONFIG=plugin.default_config or "",
            FALLBACK_STRATEGIES="empty" if plugin.default_config is False else "named,single",
            SEND_SIGNAL=json.dumps(not oneshot),
            SIGNAL="" if oneshot else "1",
            PROCESS_TO_SIGNAL="" if oneshot else program,
        )
        fields = {
            "name": name,
            "image": main["image"],
            "imagePullPolicy": main["imagePullPolicy"],
            "command": command,
            "env": [*builders.field_env(NODE_NAME="spec.nodeName"), *env],
            "resources": builders.resources("10m", "32Mi", "128Mi"),
            "securityContext": security_context,
            "volumeMounts": mounts,
        }
        return builders.compact(fields)

    stem = main["name"].removesuffix("-ctr")
    init = container(f"{stem}-init", True, builders.unprivileged())
    # The sidecar signals the agent, so it must be the same user under the same confinement.
    return init, container(f"{stem}-sidecar", False, main["securityContext"])


def _config_volumes(config_map: str, per_node: bool) -> list[Json]:
    if per_node:
        return [builders.config_volume("available-configs", config_map), {"name": "config", "emptyDir": {}}]
    return [builders.config_volume("config", config_map)]


def _config_mounts(per_node: bool) -> list[Json]:
    if per_node:
        return [builders.mount("available-configs", "/available-configs"), builders.mount("config", "/config")]
    return [builders.mount("config", "/config", read_only=True)]


def _flags(config: NvidiaConfig) -> dict[str, Any]:
    flags = {name: value for name, value in given_props(config).items() if name in SETTINGS}
    if "device_list_strategy" in flags:
        flags["device_list_strategy"] = list_strategies(config)
    if "imex_channel" in flags:
        flags["imex_channel"] = [0] if config.imex_channel else []
    return flags


def _env_text(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    return value if isinstance(value, str) else json.dumps(value)


def _config_text(flags: dict[str, Any], config: NvidiaConfig) -> str:
    document: Json = {"version": "v1"}
    for name, value in flags.items():
        *parents, key = SETTINGS[name][1].split(".")
        place = document
        for parent in parents:
            place = place.setdefault(parent, {})
        place[key] = value
    if choice := config.mps or config.time_slicing:
        options = given_props(choice) if isinstance(choice, Sharing) else {}
        sharing = {
            "renameByDefault": options.get("rename_by_default"),
            "failRequestsGreaterThanOne": options.get("fail_requests_greater_than_one"),
            "resources": [{"name": name, "replicas": count} for name, count in shared_resources(choice).items()],
        }
        document["sharing"] = {"mps" if config.mps else "timeSlicing": sharing}
    return to_yaml(document).decode()
