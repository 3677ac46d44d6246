"""Reads the values of NVIDIA's nvidia-device-plugin chart: the plugin, its two companions, and NFD."""

from collections.abc import Mapping

from cdk8s_gpu.agents.chart_props import ChartProps
from cdk8s_gpu.agents.choices import DevicePluginProps
from cdk8s_gpu.agents.nfd import chart as nfd
from cdk8s_gpu.agents.nvidia_plugin.description import MPS_CAPABLE, REPOSITORY, VERSION
from cdk8s_gpu.agents.nvidia_plugin.props import NvidiaConfig, NvidiaPlugin, Sharing, uses_cdi
from cdk8s_gpu.agents.nvidia_plugin.render import MOUNT_CONTAINER, MOUNT_RESOURCES
from cdk8s_gpu.agents.nvidia_plugin.settings import SETTINGS
from cdk8s_gpu.analysis.inventory import dig
from cdk8s_gpu.charts.chart import COMMON_KEYS, HelmChart, plain_toleration
from cdk8s_gpu.charts.draft import Draft, pull_secrets
from cdk8s_gpu.charts.files import parse_maps
from cdk8s_gpu.charts.keys import Open, Removable, difference, merged
from cdk8s_gpu.charts.values import IGNORED, Values
from cdk8s_gpu.model import Json, Version, shown, suggest, tag_of
from cdk8s_gpu.model.hardware import NFD_PREFIX
from cdk8s_gpu.model.platform import DriverLayout
from cdk8s_gpu.model.secrets import masked
from cdk8s_gpu.render import WorkloadProps, builders, label_in, require_any

_SETTING_KEYS = {
    "mig_strategy": "migStrategy",
    "fail_on_init_error": "failOnInitError",
    "pass_device_specs": "compatWithCPUManager",
    "device_list_strategy": "deviceListStrategy",
    "device_id_strategy": "deviceIDStrategy",
    "device_discovery_strategy": "deviceDiscoveryStrategy",
    "gdrcopy": "gdrcopyEnabled",
    "gds": "gdsEnabled",
    "mofed": "mofedEnabled",
}
_ADDED_KEYS: dict[Version, str] = {
    (0, 16, 0): "deviceDiscoveryStrategy nvidiaDevRoot cdi.nvidiaHookPath",
    (0, 18, 0): "gdrcopyEnabled mps.enableHostPID",
    (0, 18, 1): "cdi.featureFlags",
    (0, 20, 0): "devicePlugin.enableHostNetwork mps.enableHostNetwork gfd.enableHostNetwork",
}
"""The chart version that first reads each of these keys."""
_SHARING_KEYS = Removable(renameByDefault=bool, failRequestsGreaterThanOne=bool, resources=[])
_RESOURCE_KEYS = {"name": str, "replicas": int, "rename": object, "devices": object}
_FILE_KEYS: Json = {
    "version": "v1",
    "resources": Open(),
    "imex": Removable(channelIDs=list, required=bool),
    "sharing": Removable(timeSlicing=_SHARING_KEYS, mps=_SHARING_KEYS),
    "flags": Removable(
        dict.fromkeys(("migStrategy", "deviceDiscoveryStrategy", "mpsRoot", "nvidiaDevRoot"), str),
        **dict.fromkeys(("failOnInitError", "gdrcopyEnabled", "gdsEnabled", "mofedEnabled", "useNodeFeatureAPI"), bool),
        nvidiaDriverRoot="/",
        gfd=Removable.fromkeys(("oneshot", "noTimestamp", "sleepInterval", "outputFile", "machineTypeFile"), object),
        plugin=Removable(
            dict.fromkeys(("deviceIDStrategy", "cdiAnnotationPrefix", "nvidiaCTKPath", "containerDriverRoot"), str),
            passDeviceSpecs=bool,
            deviceListStrategy=object,
            sharedDevicesAllocationPolicy=str,
        ),
    ),
}
_FALLBACKS = ("named", "single", "empty")


def keys(version: Version) -> Json:
    labels = {f"{NFD_PREFIX}pci-10de.present": "true", f"{NFD_PREFIX}cpu-model.vendor_id": "NVIDIA"}
    labels["nvidia.com/gpu.present"] = "true"
    return {
        **COMMON_KEYS,
        **dict.fromkeys(("migStrategy", "deviceListStrategy", "deviceIDStrategy", "deviceDiscoveryStrategy"), str),
        **dict.fromkeys(("compatWithCPUManager", "failOnInitError", "gdrcopyEnabled", "gdsEnabled"), bool),
        **dict.fromkeys(("mofedEnabled", "noTimestamp", "legacyDaemonsetAPI"), bool),
        **dict.fromkeys(("nvidiaDriverRoot", "nvidiaDevRoot", "sleepInterval", "runtimeClassName"), str),
        **dict.fromkeys(("selectorLabelsOverride", "podAnnotations", "podSecurityContext"), Open()),
        **dict.fromkeys(("securityContext", "resources", "nodeSelector"), Open()),
        "namespaceOverride": "",
        "allowDefaultNamespace": False,
        "image": {"repository": REPOSITORY, "tag": "", "pullPolicy": "IfNotPresent"},
        "imagePullSecrets": [],
        "updateStrategy": Open({"type": "RollingUpdate"}),
        "affinity": Open(require_any(label_in(key, [value]) for key, value in labels.items())),
        "tolerations": [builders.toleration("CriticalAddonsOnly"), builders.toleration("nvidia.com/gpu", "NoSchedule")],
        "priorityClassName": "system-node-critical",
        "config": {"name": "", "map": Open(), "default": "", "fallbackStrategies": ["named", "single"]},
        "cdi": {"nvidiaHookPath": str, "featureFlags": str},
        "devicePlugin": {"enabled": True, "enableHostNetwork": False},
        "mps": {"root": "/run/nvidia/mps", "enableHostPID": True, "enableHostNetwork": False},
        "gfd": {
            "enabled": False,
            "enableHostNetwork": False,
            "securityContext": Open({"privileged": True}),
            "nameOverride": "gpu-feature-discovery",
            "namespaceOverride": "",
            "noTimestamp": bool,
            "sleepInterval": str,
        },
        "nfd": merged(nfd.CHART.keys(_nfd_version(version)), _nfd_defaults(version)),
    }


def _nfd_version(version: Version) -> Version:
    if version >= (0, 20):
        return (0, 19, 0)
    return (0, 17, 3) if version >= (0, 18) else (0, 15, 3)


def _nfd_defaults(version: Version) -> Json:
    master_config = Open({"extraLabelNs": ["nvidia.com"]})
    tolerations = [plain_toleration("node-role.kubernetes.io/master"), plain_toleration("nvidia.com/gpu", "present")]
    pci = {"deviceClassWhitelist": ["02", "03"], "deviceLabelFields": ["vendor"]}
    return {
        "enabled": bool,
        "nameOverride": "node-feature-discovery",
        "enableNodeFeatureApi": version >= (0, 19),
        "master": {"serviceAccount": {"name": "node-feature-discovery"}, "config": master_config},
        "worker": {"tolerations": tolerations, "config": Open({"sources": {"pci": pci}})},
    }


def props(values: Values, version: Version) -> ChartProps:
    values.drop_unread(version, _ADDED_KEYS, {})
    switch = "gfd.enabled" if values["nfd.enabled"] is None else "nfd.enabled"
    feature_discovery = None
    if values[switch]:
        feature_discovery = nfd.feature_discovery(values.under("nfd"), _nfd_version(version), values)
    else:
        values.switched_off("nfd", switch)
    values.leave("allowDefaultNamespace", "any namespace is allowed here")
    if values["devicePlugin.enabled"]:
        return ChartProps(device_plugin=_device_plugin(values, version), feature_discovery=feature_discovery)
    if values["gfd.enabled"]:
        values.report("gfd.enabled", "GPU Feature Discovery is rendered only beside the plugin; keep the release's")
    return ChartProps(feature_discovery=feature_discovery)


def _device_plugin(values: Values, version: Version) -> DevicePluginProps:
    draft = _daemon_set(values, "devicePlugin")
    draft.set("plugin", _plugin(values))
    draft.take_image(values, tag_of(version), pinned=values.pins_images)
    draft.take(name="fullnameOverride", namespace="namespaceOverride", image_pull_policy="image.pullPolicy")
    draft.take(runtime_class_name="runtimeClassName")
    draft.take_or_off(affinity="affinity", node_selector="nodeSelector", tolerations="tolerations")
    draft.take_or_off(priority_class_name="priorityClassName", pod_annotations="podAnnotations")
    if values.given("updateStrategy"):
        draft.set("update_strategy", values["updateStrategy"] or 1, "updateStrategy")
    draft.set("security_context", values["securityContext"] or None, "securityContext")
    env = _env(values, NVIDIA_DEV_ROOT="nvidiaDevRoot", CDI_FEATURE_FLAGS="cdi.featureFlags") or {}
    draft.set("extra_env", env | builders.compact({"NVIDIA_DRIVER_ROOT": _take_driver_root(values)}) or None)
    if values["nvidiaDriverRoot"]:
        driver = Draft(values, mounted=False)  # The chart relies on the NVIDIA runtime, wherever the driver is.
        driver.take(root="nvidiaDriverRoot")
        draft.set("driver", driver.build(DriverLayout))
    return draft.build(DevicePluginProps)


def _plugin(values: Values) -> NvidiaPlugin:
    draft = Draft(values)
    settings = _take_settings(draft, values, _SETTING_KEYS)
    configs = _take_configs(draft, values, settings)
    if values["config.name"] or "cdi-" in (values["deviceListStrategy"] or "") or any(map(uses_cdi, configs.values())):
        draft.take(cdi_hook_path="cdi.nvidiaHookPath")
    else:
        values.leave("cdi.nvidiaHookPath", "no CDI strategy is in use, so it has no effect")
    draft.take(mps_root="mps.root")
    # A ConfigMap of the user's may ask for MPS at any time.
    mps = bool(values["config.name"]) or any(config.mps for config in configs.values())
    if mps:
        daemon = _daemon_set(values, "mps")
        if not values["mps.enableHostPID"]:
            daemon.patch_pod(hostPID=False, shareProcessNamespace=True)
        if resources := values.typed("resources", "core.v1.ResourceRequirements"):
            changes = difference(MOUNT_RESOURCES, resources)
            daemon.patch_pod(initContainers=changes and [{"name": MOUNT_CONTAINER, "resources": changes}])
        if not values["gfd.enabled"]:  # The label's writer runs outside this release.
            daemon.set("node_selector", (values["nodeSelector"] or {}) | {MPS_CAPABLE: "true"}, "nodeSelector")
        draft.set("mps_control_daemon", daemon.build(WorkloadProps))
    else:
        values.leave("mps", "no config uses MPS")
    if values.is_on("gfd"):
        labeller = _daemon_set(values, "gfd")
        if values.given("gfd.securityContext"):
            context = values["gfd.securityContext"] or builders.unprivileged()
            labeller.set("security_context", context, "gfd.securityContext")
        labeller.set("extra_env", _env(values, GFD_NO_TIMESTAMP="noTimestamp", GFD_SLEEP_INTERVAL="sleepInterval"))
        draft.set("gpu_feature_discovery", labeller.build(WorkloadProps))
        values.leave("gfd", "the chart does not read it either")
    elif mps:
        draft.set("gpu_feature_discovery", False)
    return draft.build(NvidiaPlugin)


def _daemon_set(values: Values, section: str) -> Draft:
    """Returns the settings that the chart gives all three DaemonSets, and that a companion does not inherit."""
    draft = Draft(values)
    draft.take(host_network=f"{section}.enableHostNetwork")
    draft.take_or_off(resources="resources")
    draft.set("selector_labels", values["selectorLabelsOverride"] or None, "selectorLabelsOverride")
    context = values.typed("podSecurityContext", "core.v1.PodSecurityContext")
    draft.patch_pod(imagePullSecrets=pull_secrets(values), securityContext=context)
    return draft


def _env(values: Values, **paths: str) -> dict[str, str] | None:
    found = {name: values[path] for name, path in paths.items() if values[path] not in (None, "")}
    return {name: value if isinstance(value, str) else str(value).lower() for name, value in found.items()} or None


def _take_settings(draft: Draft, values: Values, paths: Mapping[str, str]) -> set[str]:
    """Sets props of NvidiaConfig from their keys, and returns the names of those that had a value."""
    found = set()
    for prop, path in paths.items():
        value = values[path]
        if value in (None, ""):
            continue
        if prop == "device_list_strategy" and isinstance(value, str) and "," in value:
            value = [part.strip() for part in value.split(",")]
        if prop == "imex_channel":
            if value not in ([], [0]):
                raise values.error(path, f"got {shown(masked(value))}. The plugin takes [0] or [].")
            value = bool(value)
        draft.set(prop, value, path)
        found.add(prop)
    return found


def _take_configs(draft: Draft, values: Values, fixed: set[str]) -> dict[str, NvidiaConfig]:
    """Sets the props for named configs. `fixed` names the settings that env variables override in every file."""
    values = values.under("config")
    configs = {name: config_in(values, "map", name, text, fixed) for name, text in (values["map"] or {}).items()}
    if configs and values["name"]:
        raise values.error("name", "got both config.name and config.map. Give one.")
    if configs:
        draft.set("configs", configs, "config.map")
    elif values["name"]:
        draft.set("config_map", values["name"], "config.name")
    else:
        if values["default"]:
            raise values.error("default", f"got {values['default']!r}, and there are no configs. Add config.map.")
        values.leave("fallbackStrategies", "there are no configs to choose from")
        return {}
    draft.set("default_config", _default_config(values, list(configs)), "config.default")
    return configs


def _take_driver_root(values: Values) -> str | None:
    """Returns the driver's root if every config file gives the same one, so that a variable can carry it."""
    texts = values.peek("config.map") or {}
    files = {name: next(parse_maps(text, name)) if isinstance(text, str) else text for name, text in texts.items()}
    roots = {dig(file, "flags", "nvidiaDriverRoot") or None for file in files.values()}
    may_get_none = not values.peek("config.default") and "empty" in (values.peek("config.fallbackStrategies") or ())
    if len(roots) != 1 or may_get_none or values.peek("nvidiaDriverRoot"):
        return None
    for name in files:
        path = f"{values.name('config.map')}.{name}.flags.nvidiaDriverRoot"
        if values.not_carried.get(path) == IGNORED:
            return None
        values.not_carried.pop(path, None)
    return roots.pop()


def _default_config(values: Values, names: list[str]) -> str | bool | None:
    """Returns the config of a node without the label. `names` is empty if the ConfigMap is the user's own."""
    if default := values["default"]:
        if names and default not in names:
            raise values.error("default", f"{default!r} is not in config.map. {suggest(default, names)}")
        values.leave("fallbackStrategies", "config.default is set, so it has no effect")
        return str(default)
    strategies = values.strings("fallbackStrategies")
    if unknown := [strategy for strategy in strategies if strategy not in _FALLBACKS]:
        raise values.error("fallbackStrategies", f"got {unknown[0]!r}. {suggest(unknown[0], _FALLBACKS)}")
    if not names:
        if strategies not in (["named", "single"], ["empty"]):
            values.report("fallbackStrategies", "with config.name, it is either named and single, or empty")
        return False if strategies == ["empty"] else None
    for strategy in strategies:
        if strategy == "empty":
            return False
        if strategy == "named" and "default" in names:
            return "default"
        if strategy == "single" and len(names) == 1:
            return names[0]
    raise values.error("map", f"no config is the default. Set config.default to one of: {', '.join(names)}.")


def config_in(values: Values, key: str, name: str, text: object, fixed: set[str]) -> NvidiaConfig:
    """Reads one of the plugin's config files, which a chart's values hold as text."""
    where = f"{values.where(key)}.{name}"
    documents = list(parse_maps(text, where)) if isinstance(text, str) else [text]
    if not any(documents):
        raise values.error(key, f".{name}: this config is empty. Give it at least `version: v1`, or remove it.")
    if len(documents) > 1 or not isinstance(documents[0], dict):
        raise values.error(key, f".{name}: got {shown(masked(text))}. Give the text of one config file.")
    file = values.document(key, name, _FILE_KEYS, [documents[0]])
    if file["version"] not in (None, "", "v1"):
        raise file.error("version", f"got {file['version']!r}. Give v1.")
    draft = Draft(file)
    for prop in fixed:
        file.leave(SETTINGS[prop][1], "the chart's own key for this setting overrides it")
    found = _take_settings(draft, file, {prop: path for prop, (_, path) in SETTINGS.items() if prop not in fixed})
    for prop, path in (("time_slicing", "sharing.timeSlicing"), ("mps", "sharing.mps")):
        if file.peek(path) not in (None, {"resources": []}):
            draft.set(prop, _sharing(file.under(path)), path)
            found.add(prop)
    if not found:
        draft.set("time_slicing", False)
    file.finish()
    return draft.build(NvidiaConfig)


def _sharing(values: Values) -> Sharing:
    replicas = {}
    for index, entry in enumerate(values["resources"] or ()):
        if not (isinstance(entry, dict) and entry):
            raise values.error(
                "resources", f"[{index}]: got {shown(masked(entry))}. Give a map with name and replicas."
            )
        resource = values.document("resources", str(index), _RESOURCE_KEYS, [entry])
        if not resource["name"] or resource["replicas"] is None or resource["name"] in replicas:
            raise resource.error("", "give it `replicas`, and a `name` that no other entry has.")
        replicas[resource["name"]] = resource["replicas"]
        resource.leave("", "the plugin ignores it")
    if not replicas:
        raise values.error("resources", "there are none. Give an entry with name and replicas.")
    draft = Draft(values)
    draft.set("replicas", replicas, "resources")
    draft.take(rename_by_default="renameByDefault", fail_requests_greater_than_one="failRequestsGreaterThanOne")
    return draft.build(Sharing)


CHART = HelmChart("nvidia-device-plugin", keys, props, ((0, 15, 0), VERSION))
