"""Reads the values of NVIDIA's chart `gpu-operator`: the operator, its ClusterPolicy, and NFD."""

import functools
import re

from cdk8s_gpu.agents.chart_props import ChartProps
from cdk8s_gpu.agents.nfd import chart as nfd
from cdk8s_gpu.agents.nvidia_operator.operands import GPU_TOLERATION, PRIORITY_CLASS
from cdk8s_gpu.agents.nvidia_operator.props import BY_NODE, NvidiaGpuOperatorProps, settings_by_node
from cdk8s_gpu.agents.nvidia_operator.releases import KNOWN, NEWEST, Release, release_at
from cdk8s_gpu.agents.nvidia_operator.sections import FOR_VMS, SECTIONS
from cdk8s_gpu.agents.nvidia_plugin.chart import config_in
from cdk8s_gpu.agents.nvidia_plugin.props import NvidiaConfig, NvidiaPlugin
from cdk8s_gpu.agents.nvidia_plugin.settings import SETTINGS
from cdk8s_gpu.charts.chart import COMMON_KEYS, HelmChart, plain_toleration
from cdk8s_gpu.charts.draft import Draft
from cdk8s_gpu.charts.files import is_named_object
from cdk8s_gpu.charts.keys import Open, merged, same
from cdk8s_gpu.charts.values import Values
from cdk8s_gpu.model import Json, Version, suggest
from cdk8s_gpu.render import WorkloadProps, builders

_NFD_VERSIONS: dict[Version, Version] = {
    (25, 3, 0): (0, 17, 2),
    (25, 3, 1): (0, 17, 3),
    (25, 10, 0): (0, 18, 2),
    (26, 3, 0): (0, 18, 3),
    (26, 7, 0): (0, 19, 0),
}
"""The release of NFD that the chart bundles, from each version on."""
_NFD = "node-feature-discovery"

_CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
_LISTS = ("imagePullSecrets", "env", "args")
_PLAIN_SECTIONS = ("psa", "cdi", "hostPaths", "daemonsets")
_ADDED_KEYS: dict[Version, str] = {(26, 3, 0): "extraObjects", (26, 7, 0): "operator.env clusterPolicy gpuCluster"}
"""The keys that each version of the chart began to read, beside those that are new fields of the ClusterPolicy."""
_REMOVED_KEYS: dict[Version, str] = {(26, 7, 0): "operator.initContainer"}
_SUFFIXED_VERSION = re.compile(r"[0-9.]+-\S+")


def _nfd_version(version: Version) -> Version:
    return _NFD_VERSIONS[max(since for since in _NFD_VERSIONS if since <= version)]


def _at(path: str, value: object) -> Json:
    """Returns maps within maps, with the value at this dotted path."""
    *sections, name = path.split(".")
    return functools.reduce(lambda inner, section: {section: inner}, reversed(sections), {name: value})


def keys(version: Version) -> Json:
    """Returns the keys of every known version of the chart, with the defaults of this one."""
    release = release_at(version)
    parts = {name: _part_keys(release.images[name], one.on and name != "dcgm") for name, one in SECTIONS.items()}
    del parts["validator"]["enabled"]
    result: Json = merged(
        parts,
        {
            **COMMON_KEYS,
            **dict.fromkeys((*FOR_VMS, "kataManager", "draDriver"), Open(always_listed=False)),
            "platform": {"openshift": False},
            "nfd": {"enabled": True, "nodefeaturerules": False},
            _NFD: merged(nfd.CHART.keys(_nfd_version(version)), _bundled_nfd()),
            "psa": {"enabled": False},
            "cdi": {"enabled": release.series.cdi, "default": bool, "nriPluginEnabled": False},
            "sandboxWorkloads": {"enabled": False, "defaultWorkload": "container", "mode": "kubevirt"},
            "hostPaths": {"rootFS": "/", "driverInstallDir": "/run/nvidia/driver", "kubeletRootDir": str},
            "daemonsets": {
                **dict.fromkeys(("labels", "annotations"), Open()),
                "priorityClassName": PRIORITY_CLASS,
                "tolerations": [GPU_TOLERATION],
                "updateStrategy": "RollingUpdate",
                "rollingUpdate": {"maxUnavailable": "1"},
            },
            "operator": _operator_keys(release),
            "validator": {
                "plugin": {"env": []},
                **dict.fromkeys(("cuda", "driver", "toolkit", "vfioPCI", "vgpuDevices", "vgpuManager"), Open()),
            },
            "mig": {"strategy": "single"},
            "driver": _driver_keys(release),
            "toolkit": {"installDir": "/usr/local/nvidia"},
            "devicePlugin": {
                "config": {"create": False, "name": "", "default": "", "data": Open()},
                "mps": {"root": "/run/nvidia/mps"},
            },
            "dcgmExporter": _exporter_keys(version),
            "migManager": {
                "config": {"create": False, "name": "", "default": "all-disabled", "data": Open()},
                "gpuClientsConfig": {"name": ""},
            },
            "clusterPolicy": {"deployCR": True},
            "gpuCluster": {"deployCR": False},
            "extraObjects": [],
        },
    )
    for path, variables in release.variables.items():
        result = merged(result, _at(path, builders.env(**variables)))
    return result


def _image_keys(reference: str) -> Json:
    name, _, version = reference.rpartition(":")
    repository, _, image = name.rpartition("/")
    return {"repository": repository, "image": image, "version": version, "imagePullPolicy": "IfNotPresent"}


def _part_keys(image: str, enabled: bool) -> Json:
    return {
        "enabled": enabled,
        **_image_keys(image),
        **{key: [] for key in _LISTS},
        "resources": Open(),
        "hostNetwork": False,
    }


def _operator_keys(release: Release) -> Json:
    preference = {"matchExpressions": [{"key": _CONTROL_PLANE, "operator": "In", "values": [""]}]}
    preferred = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "preference": preference}]}
    return {
        **_image_keys(release.images["operator"]),
        "initContainer": Open(),
        "imagePullSecrets": [],
        "env": [],
        "priorityClassName": PRIORITY_CLASS,
        "runtimeClass": "nvidia",
        "defaultRuntime": str,
        "defaultGPUMode": str,
        "nodeSelector": Open({"kubernetes.io/os": "linux"} if release.version >= (26, 7) else {}),
        "use_ocp_driver_toolkit": False,
        "cleanupCRD": False,
        "upgradeCRD": True,
        "tolerations": [plain_toleration(_CONTROL_PLANE)],
        "annotations": Open({"openshift.io/scc": "restricted-readonly"}),
        "labels": Open(),
        "affinity": Open({"nodeAffinity": preferred}),
        "logging": {"timeEncoding": "epoch", "level": "info", "develMode": False},
        "resources": Open(
            {"limits": {"cpu": "500m", "memory": "350Mi"}, "requests": {"cpu": "200m", "memory": "100Mi"}}
        ),
        "metrics": Open(),
    }


def _driver_keys(release: Release) -> Json:
    eviction = {"force": False, "timeoutSeconds": 300, "deleteEmptyDir": False}
    startup = {"initialDelaySeconds": 60, "periodSeconds": 10, "timeoutSeconds": 60, "failureThreshold": 120}
    return {
        "nvidiaDriverCRD": {"enabled": False, "deployDefaultCR": True, "driverType": "gpu", "nodeSelector": Open()},
        "kernelModuleType": "auto",
        "useOpenKernelModules": bool,
        "usePrecompiled": False,
        "startupProbe": Open(startup),
        "livenessProbe": Open(),
        "readinessProbe": Open(),
        "rdma": {"enabled": False, "useHostMofed": False},
        "upgradePolicy": {
            "autoUpgrade": True,
            "maxParallelUpgrades": 1,
            "maxUnavailable": object,
            "waitForCompletion": {"timeoutSeconds": 0, "podSelector": ""},
            "gpuPodDeletion": eviction,
            "drain": {"enable": False, "podSelector": "", **eviction},
        },
        "manager": {**_image_keys(release.images["manager"]), "env": []},
        "repoConfig": {"configMapName": ""},
        "certConfig": {"name": ""},
        "licensingConfig": {"secretName": "", "configMapName": str, "nlsEnabled": True},
        "virtualTopology": {"config": ""},
        "kernelModuleConfig": {"name": ""},
        "secretEnv": "",
    }


def _exporter_keys(version: Version) -> Json:
    monitor = {"enabled": version >= (26, 7), "interval": "15s", "scrapeTimeout": "10s", "honorLabels": False}
    return {
        **dict.fromkeys(("hostPID", "enablePodLabels", "enablePodUID"), False),
        **dict.fromkeys(("annotations", "hpcJobMapping"), Open()),
        "podLabelAllowlistRegex": [],
        "config": {"create": False, "name": "", "data": ""},
        "service": Open({"internalTrafficPolicy": "Cluster"}),
        "serviceMonitor": {**monitor, "additionalLabels": Open(), "relabelings": []},
    }


def _bundled_nfd() -> Json:
    pci = {"deviceClassWhitelist": ["02", "0200", "0207", "0300", "0302"], "deviceLabelFields": ["vendor"]}
    shared_account = {"name": _NFD, "create": False}
    return {
        "priorityClassName": PRIORITY_CLASS,
        "gc": {"serviceAccount": shared_account},
        "master": {"serviceAccount": {"name": _NFD}, "config": Open({"extraLabelNs": ["nvidia.com"]})},
        "worker": {
            "serviceAccount": shared_account,
            "tolerations": [plain_toleration(_CONTROL_PLANE), GPU_TOLERATION],
            "config": Open({"sources": {"pci": pci}}),
        },
    }


def props(values: Values, version: Version) -> ChartProps:
    release = release_at(version)
    if release.known_as != version and not values.is_live:
        problem = f"the operands' images in chart {release.tag} are not known"
        values.report("version", f"{problem}, so they are those of an earlier one; `migrate --manifest` keeps yours")
    values.drop_unread(version, _ADDED_KEYS, _REMOVED_KEYS)
    for path, since in release.missing_fields("ClusterPolicy").items():
        values.drop_unread(version, {since: path}, {})
    feature_discovery = None
    if values["nfd.enabled"]:
        feature_discovery = nfd.feature_discovery(values.under(_NFD), _nfd_version(version), values)
    else:
        values.switched_off(_NFD, "nfd.enabled")
    if not values["clusterPolicy.deployCR"]:
        values.report("clusterPolicy.deployCR", "the ClusterPolicy is always rendered")
    values.unsupported("gpuCluster", "deployCR", "GPUCluster is not rendered here; see DraDriver")
    if values.is_live:  # The live policy is kept.
        values.accept("sandboxWorkloads")
    else:
        values.unsupported("sandboxWorkloads", "enabled", "virtual machines are not supported here")
    for section in (*FOR_VMS, "kataManager", "draDriver"):  # They are idle, or their switch has just been reported.
        values.accept(section)
    for key in ("cleanupCRD", "upgradeCRD"):
        values.leave(f"operator.{key}", "there are no hooks: the CRDs are applied first, and never deleted")
    ignored = ["operator.defaultRuntime", "driver.useOpenKernelModules"]
    for path in [*ignored, "cdi.default"] if release.series.cdi else ignored:
        values.leave(path, "the operator ignores it")
    _keep_objects(values)
    return ChartProps(nvidia_operator=_operator(values, release), feature_discovery=feature_discovery)


def _keep_objects(values: Values) -> None:
    """Records the ConfigMaps that the chart makes of its values, and its `extraObjects`."""
    for section in ("migManager", "dcgmExporter"):
        config = values.under(f"{section}.config")
        if config["create"] and (data := config.peek("data")):
            files = data if isinstance(data, dict) else {"dcgm-metrics.csv": data.rstrip("\n") + "\n"}
            config.keep_objects("data", [builders.resource("v1", "ConfigMap", config.peek("name") or "", data=files)])
        config.leave("data", f"{section}.config.create is off, so it has no effect")
    extra = values.peek("extraObjects") or []
    if extra and all(map(is_named_object, extra)) and "{{" not in str(extra):
        values.keep_objects("extraObjects", extra)


def _operator(values: Values, release: Release) -> NvidiaGpuOperatorProps:
    draft, spec = Draft(values), Json()
    if values.pins_images:
        draft.set("version", release.tag)
    draft.set("controller", _controller(values.under("operator"), release))
    # The library's defaults for these follow the platform, and the chart's do not.
    draft.set("driver", bool(values["driver.enabled"]))
    draft.set("toolkit", bool(values["toolkit.enabled"]))
    draft.take(mig_manager="migManager.enabled", metrics_exporter="dcgmExporter.enabled", host_engine="dcgm.enabled")
    if values["daemonsets.tolerations"]:
        draft.take(tolerations="daemonsets.tolerations")
    if values["driver.enabled"]:
        _take_driver(draft, values, spec)
    if values["migManager.enabled"]:
        draft.take(mig_config_map="migManager.config.name")
    draft.set("plugin", _plugin(values, spec), "devicePlugin")
    spec["operator"] = _changes(
        values.under("operator"), "runtimeClass", "use_ocp_driver_toolkit", "metrics", "initContainer"
    )
    if values.peek("dcgmExporter.enabled") and not values["dcgmExporter.serviceMonitor.enabled"]:
        spec = merged(spec, _at("dcgmExporter.serviceMonitor.enabled", False))
    for name in (*_PLAIN_SECTIONS, *SECTIONS):
        section = values.under(name)
        if name in SECTIONS and section.peek("enabled") is False and name != "gfd":
            section.accept("enabled")
            values.switched_off(name, f"{name}.enabled")
        else:
            spec[name] = merged(_changes(section), spec.get(name, {}))
    if spec := {name: fields for name, fields in spec.items() if fields}:
        draft.patch({"spec": spec})
    return draft.build(NvidiaGpuOperatorProps)


def _changes(section: Values, *names: str) -> Json:
    """Returns the unread keys that differ from the chart's defaults. Most go into the ClusterPolicy as they are."""
    found: Json = {}
    for name in names or section.peek("") or ():
        value, default = section.peek(name), section.default(name)
        if section.is_read(name) or not section.given(name):
            continue
        if isinstance(value, dict) and default:
            value = _changes(section.under(name))
        if not same(value, default) and value != {} and value is not None:
            found[name] = value
            section.accept(name)
    return found


def _take_driver(draft: Draft, chart: Values, spec: Json) -> None:
    values = chart.under("driver")
    upgrade = "driver.upgradePolicy"
    draft.take(
        kernel_module_type="driver.kernelModuleType",
        auto_upgrade=f"{upgrade}.autoUpgrade",
        max_parallel_upgrades=f"{upgrade}.maxParallelUpgrades",
        drain_on_upgrade=f"{upgrade}.drain.enable",
    )
    wait = values.peek("upgradePolicy.waitForCompletion")
    if wait.get("podSelector") and not wait.get("timeoutSeconds"):
        draft.take(wait_for_jobs=f"{upgrade}.waitForCompletion.podSelector")
    if values["rdma.enabled"]:
        draft.set("gpudirect_rdma", "host" if values["rdma.useHostMofed"] else "network-operator")
    values.leave("rdma", "driver.rdma.enabled is off, so it has no effect")
    fields: Json = {}
    version = values["version"]
    if version and _SUFFIXED_VERSION.fullmatch(version):  # Such as a vGPU driver's, which the prop does not take.
        fields["version"] = version
    elif chart.pins_images or values.given("version"):
        draft.set("driver_version", version, "driver.version")
    if deletion := _changes(values.under("upgradePolicy.gpuPodDeletion")):
        fields["upgradePolicy"] = {"podDeletion": deletion}
    if values["upgradePolicy.maxUnavailable"] not in (None, "25%"):
        fields.setdefault("upgradePolicy", {})["maxUnavailable"] = values["upgradePolicy.maxUnavailable"]
    values.leave("upgradePolicy.gpuPodDeletion")
    if values.is_on("nvidiaDriverCRD"):
        fields["useNvidiaDriverCRD"] = True
        has_default = values["nvidiaDriverCRD.deployDefaultCR"]
        if chart.is_live:  # The release's own NVIDIADriver is copied, so that its pods stay as they are.
            values.accept("nvidiaDriverCRD")
        elif has_default and chart.for_module:
            draft.set("drivers", [])
        elif has_default:
            values.report("nvidiaDriverCRD.enabled", "no NVIDIADriver is rendered; give `drivers`, or add your own")
    spec["driver"] = fields


def _plugin(chart: Values, spec: Json) -> NvidiaPlugin | bool:
    values, strategy = chart.under("devicePlugin"), chart["mig.strategy"]
    if not values["enabled"]:
        spec["mig"] = {"strategy": strategy} if chart.given("mig.strategy") else {}
        return False
    draft, config = Draft(values), values.under("config")
    draft.take(mps_root="mps.root")
    # The chart's strategy becomes an env variable, which overrides that of every config.
    files = (config["data"] or {}) if config["create"] and config["name"] else {}
    fixed = {"mig_strategy"} if strategy else set()
    configs = {name: config_in(config, "data", name, text, fixed) for name, text in files.items()}
    for name, found in configs.items():
        if common := [setting for setting in found.model_fields_set if setting not in BY_NODE]:
            for setting in common:
                config.report(f"data.{name}.{SETTINGS[setting][1]}", "only sharing and MIG may differ by node here")
            configs[name] = NvidiaConfig(time_slicing=False).replace(**settings_by_node(found))
    if strategy != "single" and not any(found.mps for found in configs.values()):
        draft.set("mig_strategy", strategy, "mig.strategy", chart)
    elif strategy and any(found.mps for found in configs.values()):
        spec["mig"] = {"strategy": strategy}
    if configs and config["default"] and config["default"] not in configs:
        raise config.error("default", f"{config['default']!r} is not in data. {suggest(config['default'], configs)}")
    if config["name"]:
        if configs:
            draft.set("configs", configs, "config.data")
        else:
            draft.set("config_map", config["name"], "config.name")
        draft.set("default_config", config["default"] or False, "config.default")
    config.leave("", "devicePlugin.config.name or create is not set, so it has no effect")
    plugin = draft.build(NvidiaPlugin)
    return plugin if plugin.model_fields_set else True


def _controller(values: Values, release: Release) -> WorkloadProps | None:
    draft = Draft(values)
    image = f"{values['repository']}/{values['image']}:{values['version'] or release.tag}"
    draft.set(
        "image", image.replace(":sha256:", "@sha256:") if image != release.images["operator"] else None, "version"
    )
    draft.take(image_pull_policy="imagePullPolicy")
    draft.take_or_off(
        priority_class_name="priorityClassName",
        node_selector="nodeSelector",
        tolerations="tolerations",
        affinity="affinity",
        resources="resources",
        extra_env="env",
        pod_annotations="annotations",
        pod_labels="labels",
    )
    draft.patch_pod(imagePullSecrets=[{"name": name} for name in values.strings("imagePullSecrets")])
    if values.given("logging"):
        flags = {"time-encoding": values["logging.timeEncoding"], "log-level": values["logging.level"]}
        logging = [f"--zap-{flag}={value}" for flag, value in flags.items() if value]
        draft.set("args", ["--leader-elect", *(["--zap-devel"] if values["logging.develMode"] else logging)])
    controller = draft.build(WorkloadProps)
    return controller if controller.model_fields_set else None


CHART = HelmChart("gpu-operator", keys, props, (KNOWN[0], NEWEST.version))
