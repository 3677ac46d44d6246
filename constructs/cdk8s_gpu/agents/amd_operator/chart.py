"""Reads the values of AMD's GPU operator chart: the operator, KMM, the default DeviceConfig and NFD."""

import functools
from typing import Any, Literal

from cdk8s_gpu.agents.amd_operator.description import BUILD_IMAGE, KMM_IMAGES, PROXY_IMAGE, RELEASE, REPOSITORY
from cdk8s_gpu.agents.amd_operator.device_config import device_config_schema
from cdk8s_gpu.agents.amd_operator.props import AmdGpuOperatorProps, DeviceConfig
from cdk8s_gpu.agents.amd_operator.render import CONTROLLER_CONFIG, KMM_CONFIG
from cdk8s_gpu.agents.chart_props import ChartProps
from cdk8s_gpu.agents.nfd import chart as nfd
from cdk8s_gpu.charts.chart import COMMON_KEYS, HelmChart, plain_toleration
from cdk8s_gpu.charts.draft import Draft, pull_secrets
from cdk8s_gpu.charts.files import parse_maps
from cdk8s_gpu.charts.keys import Open, Removable, difference, merged, without_nulls
from cdk8s_gpu.charts.values import Values
from cdk8s_gpu.model import Json, Version, shown, tag_of
from cdk8s_gpu.model.secrets import masked
from cdk8s_gpu.model.vendors import AMD
from cdk8s_gpu.render import WorkloadProps, builders, label_in, require_any

_UNHEALTHY = builders.toleration("amd-gpu-unhealthy", "NoSchedule")

_PODS = ("controllerManager", "kmm.controller", "kmm.webhookServer")
_ADDED_KEYS: dict[Version, str] = {
    (1, 2, 0): " ".join(f"{pod}.affinity" for pod in _PODS)
    + " controllerManager.manager.tolerations controllerManager.env.simEnable kmm.controller.manager.tolerations"
    + " kmm.webhookServer.webhookServer.tolerations kmm.webhookServer.webhookServer.imagePullSecrets",
    (1, 3, 0): "crds.defaultCR",
    (1, 5, 0): "global.imagePullSecrets remediation",
}
"""The keys that each version of the chart began to read."""

_ROLES = ("node-role.kubernetes.io/master", "node-role.kubernetes.io/control-plane")
_ACCOUNT = {"serviceAccount": {"annotations": Open()}}
_KMM_OPERANDS = ("kmmDevicePlugin", "kmmModuleLoader")
_OPERANDS = (*_KMM_OPERANDS, "nodeLabeller", "metricsExporter", "testRunner", "configManager", "utilsContainer")
_TYPES: Json = {"object": Open(), "array": list, "string": str, "boolean": bool, "integer": int}


def _nfd_version(version: Version) -> Version:
    return (0, 18, 3) if version >= (1, 5) else (0, 16, 1)


def keys(version: Version) -> Json:
    tolerations = [plain_toleration("amd-dcm", "up", "NoExecute")] if version >= (1, 4) else []
    tolerations += [_UNHEALTHY] if version >= (1, 5) else []
    bundled = {"enabled": True, "worker": {"tolerations": tolerations}}
    resources = ("100m", "256Mi", "1Gi", "1000m") if version >= (1, 1) else ("10m", "64Mi", "384Mi", "500m")
    manager = _container_keys(version, REPOSITORY, ["--config=controller_manager_config.yaml"], *resources)
    return {
        **COMMON_KEYS,
        **dict.fromkeys(_OPERANDS, _ACCOUNT),
        "node-feature-discovery": merged(nfd.CHART.keys(_nfd_version(version)), bundled),
        "kmm": _kmm_keys(version),
        "remediation": {"enabled": version >= (1, 5), "installCRDs": True, "controller": Open()},
        "remediation-crds": Open(),
        "installdefaultNFDRule": True,
        "upgradeCRD": True,
        "crds": {"defaultCR": {"install": version >= (1, 3), "upgrade": False}},
        "deviceConfig": Removable(spec=_device_config_keys(version)),
        "controllerManager": {**_pod_keys(version), **_ACCOUNT, "manager": manager, "env": {"simEnable": False}},
        "managerConfig": {"controllerManagerConfigYaml": str},
        "metricsService": _service_keys({"name": "https", "port": 8443, "targetPort": "https"}),
        "kubernetesClusterDomain": "cluster.local",
        "draDriver": {**_ACCOUNT, "deviceClass": {"create": True}},
        "defaultDCMConfigMap": {"install": True, "name": "default-dcm-config", "data": Open()},
    }


def _kmm_keys(version: Version) -> Json:
    config, resources = "--config=controller_config.yaml", ("10m", "64Mi", "384Mi", "500m")
    images = {
        "relatedImageBuild": BUILD_IMAGE,
        "relatedImageSign": f"{KMM_IMAGES}-signimage:{tag_of(version)}",
        "relatedImageWorker": f"{KMM_IMAGES}-worker:{tag_of(version)}",
    }
    manager = _container_keys(version, f"{KMM_IMAGES}-operator", [config], *resources)
    manager["env"] = images | {f"{name}PullSecret": "" for name in images}
    args = [config, "--enable-module", "--enable-namespace", "--enable-preflightvalidation"]
    server = _container_keys(version, f"{KMM_IMAGES}-webhook-server", args, *resources)
    return {
        **COMMON_KEYS,
        "enabled": True,
        "watch": True,
        "controller": {**_pod_keys(version), **_ACCOUNT, "manager": manager},
        "webhookServer": {**_pod_keys(version), "webhookServer": server},
        "managerConfig": {"controllerConfigYaml": str},
        "controllerMetricsService": _service_keys({"name": "https", "port": 8443, "targetPort": "https"}),
        "webhookService": _service_keys({"port": 443, "targetPort": 9443}),
        "kubernetesClusterDomain": "cluster.local",
    }


def _pod_keys(version: Version) -> Json:
    requires = version < (1, 2)
    preferred = [{"weight": 1, "preference": {"matchExpressions": [label_in(_ROLES[1])]}}]
    affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}}
    return {
        "replicas": 1,
        "nodeSelector": Open(),
        "affinity": Open({} if requires else affinity),
        "nodeAffinity": Removable(nodeSelectorTerms=[label_in(role) for role in reversed(_ROLES) if requires]),
    }


def _container_keys(version: Version, repository: str, args: list[str], *resources: str) -> Json:
    return {
        "args": args,
        "image": {"repository": repository, "tag": tag_of(version)},
        "imagePullPolicy": "Always",
        "imagePullSecrets": "",
        "containerSecurityContext": Open({"allowPrivilegeEscalation": False}),
        "resources": Open(builders.resources(*resources)),
        "tolerations": [plain_toleration(role) for role in _ROLES] if version >= (1, 2) else [],
    }


def _service_keys(port: Json) -> Json:
    return {"type": "ClusterIP", "ports": [{**port, "protocol": "TCP"}]}


def _device_config_keys(version: Version) -> Json:
    """Returns the keys of `deviceConfig.spec`: the fields of the CRD, with the chart's defaults for them."""
    parts = device_config_schema()["properties"]["spec"]["properties"]
    defaults = _device_config_defaults(tag_of(version))
    spec: Json = {"selector": Open({AMD.labels[0]: "true"})}
    for part, schema in parts.items():
        if part == "selector":
            continue
        fields = {name: _TYPES.get(field.get("type"), object) for name, field in schema["properties"].items()}
        for name, default in defaults.get(part, {}).items():
            fields[name] = Open(default) if isinstance(default, dict) else default
        spec[part] = Removable(fields)
    return spec


def _device_config_defaults(tag: str) -> Json:
    pull, rollout = "IfNotPresent", {"upgradeStrategy": "RollingUpdate", "maxUnavailable": 1}
    eviction = {"force": True, "timeoutSeconds": 300, "gracePeriodSeconds": -1}
    proxy = {"enable": False, "image": PROXY_IMAGE, "disableHttps": False, "staticAuthorization": {"enable": False}}
    monitor = {"enable": False, "interval": "30s", "honorLabels": True, "honorTimestamps": False}
    utils = {"image": f"{REPOSITORY}-utils:latest", "imagePullPolicy": pull}
    logs = "/var/log/amd-test-runner"

    def operand(image: str, **others: Any) -> Json:
        usual = {"enable": False, "image": f"docker.io/rocm/{image}", "imagePullPolicy": pull, "upgradePolicy": rollout}
        return usual | others

    return {
        "driver": {
            "enable": False,
            "blacklist": False,
            "image": "docker.io/myUserName/driverImage",
            "version": "30.20.1",
            "imageRegistryTLS": {"insecure": False, "insecureSkipTLSVerify": False},
            "upgradePolicy": {
                "enable": False,
                "maxParallelUpgrades": 3,
                "maxUnavailableNodes": "25%",
                "rebootRequired": True,
                "nodeDrainPolicy": eviction,
                "podDeletionPolicy": eviction,
            },
        },
        "commonConfig": {"initContainerImage": "busybox:1.36", "utilsContainer": utils},
        "devicePlugin": {
            "enableDevicePlugin": True,
            "devicePluginImage": "rocm/k8s-device-plugin:latest",
            "devicePluginImagePullPolicy": pull,
            "enableNodeLabeller": True,
            "nodeLabellerImage": "rocm/k8s-device-plugin:labeller-latest",
            "nodeLabellerImagePullPolicy": pull,
            "kubeletSocketPath": "/var/lib/kubelet/device-plugins",
            "hostNetwork": False,
            "upgradePolicy": rollout,
        },
        "metricsExporter": operand(
            f"device-metrics-exporter:{tag}",
            enable=True,
            serviceType="ClusterIP",
            port=5000,
            nodePort=32500,
            hostNetwork=False,
            rbacConfig=proxy,
            prometheus={"serviceMonitor": monitor},
        ),
        "testRunner": operand(f"test-runner:{tag}", logsLocation={"mountPath": logs, "hostPath": logs}),
        "configManager": operand(f"device-config-manager:{tag}"),
        "draDriver": operand("k8s-gpu-dra-driver:latest"),
        "remediationWorkflow": {
            "enable": False,
            "ttlForFailedWorkflows": "24h",
            "testerImage": f"docker.io/rocm/test-runner:{tag}",
            "maxParallelWorkflows": 0,
            "autoStartWorkflow": True,
            "rebootTimeout": "15m",
        },
    }


def props(values: Values, version: Version) -> ChartProps:
    values.drop_unread(version, _ADDED_KEYS, _removed_keys(values))
    feature_discovery = None
    if values.is_on("node-feature-discovery"):
        feature_discovery = nfd.feature_discovery(values.under("node-feature-discovery"), _nfd_version(version), values)
    if not values["installdefaultNFDRule"]:
        feature_discovery = feature_discovery and feature_discovery.replace(gpu_rules=False)
    elif not feature_discovery:
        values.report("installdefaultNFDRule", "the rule is rendered by FeatureDiscovery alone; keep the release's")
    reason = "the Argo Workflows controller is not rendered here; keep the release's"
    values.unsupported("remediation", "enabled", reason)
    return ChartProps(amd_operator=_operator(values, version), feature_discovery=feature_discovery)


def _removed_keys(values: Values) -> dict[Version, str]:
    """Returns the keys that the chart stopped reading, by version.

    If the version is not known, an empty `nodeAffinity` is still read, since it only asks for no affinity.
    """
    paths = [f"{pod}.nodeAffinity" for pod in _PODS]
    if not values.version_is_known:
        paths = [path for path in paths if values.peek(f"{path}.nodeSelectorTerms")]
    return {(1, 2, 0): " ".join(paths)}


def _operator(values: Values, version: Version) -> AmdGpuOperatorProps:
    draft = Draft(values)
    draft.take(cluster_domain="kubernetesClusterDomain")
    secrets = pull_secrets(values, "global.imagePullSecrets")
    env = {"SIM_ENABLE": "true"} if values["controllerManager.env.simEnable"] else {}
    if version >= (1, 5) and bool(values["kmm.watch"]) != bool(values["kmm.enabled"]):
        env["KMM_WATCH_ENABLED"] = "true" if values["kmm.watch"] else "false"
    controller = _deployment(values.under("controllerManager"), "manager", version, secrets, env)
    if stem := values["fullnameOverride"]:
        controller.set("name", f"{stem}-controller-manager", "fullnameOverride", values)
    draft.set("controller", controller.build(WorkloadProps))
    draft.set(
        "controller_config", _config_changes(values, "managerConfig.controllerManagerConfigYaml", CONTROLLER_CONFIG)
    )
    if values.is_on("kmm"):
        _take_kmm(draft, values, version, secrets)
    else:
        draft.set("kmm", False)
    draft.set("device_config", _device_config(values, secrets))
    return draft.build(AmdGpuOperatorProps)


def _take_kmm(draft: Draft, chart: Values, version: Version, secrets: list[Json]) -> None:
    values = chart.under("kmm")
    proxy = chart["global.proxy.env"] or {}
    if not isinstance(proxy, dict):
        raise chart.error("global.proxy.env", f"got {shown(masked(proxy))}. Give a map from name to value.")
    env = {name: str(value) for name, value in proxy.items()}
    domain = "kubernetesClusterDomain"
    if values.given(domain) and values[domain] != chart[domain]:
        values.report(domain, "KMM takes the operator's cluster domain")
    related = {}
    for purpose in ("Worker", "Build", "Sign"):
        path, variable = f"controller.manager.env.relatedImage{purpose}", f"RELATED_IMAGE_{purpose.upper()}"
        if values[path] and (values.given(path) or values.pins_images):
            related[variable] = values[path]
        if secret := values[f"{path}PullSecret"] or (secrets and secrets[0].get("name")):
            related[f"{variable}_PULL_SECRET"] = secret
    controller = _deployment(values.under("controller"), "manager", version, secrets, related | env)
    webhook = _deployment(values.under("webhookServer"), "webhookServer", version, secrets, env)
    draft.set("kmm_controller", controller.build(WorkloadProps))
    draft.set("kmm_webhook", webhook.build(WorkloadProps))
    draft.set("kmm_config", _config_changes(values, "managerConfig.controllerConfigYaml", KMM_CONFIG))


def _deployment(values: Values, container: str, version: Version, secrets: list[Json], env: dict[str, str]) -> Draft:
    draft, inner = Draft(values), values.under(container)
    draft.take_image(inner, tag_of(version), pinned=values.pins_images)
    draft.take(replicas="replicas", image_pull_policy=f"{container}.imagePullPolicy")
    draft.take_or_off(affinity="affinity", node_selector="nodeSelector", args=f"{container}.args")
    draft.take_or_off(resources=f"{container}.resources", security_context=f"{container}.containerSecurityContext")
    if values.given("affinity") and values["affinity"]:
        values.leave("nodeAffinity", "`affinity` is set too, and replaces it")
    elif values.given("nodeAffinity"):
        # Despite its name, each entry is one requirement, and any one is enough. With none there is no affinity.
        path = "nodeAffinity.nodeSelectorTerms"
        terms = values["nodeAffinity"] and values.typed(path, "core.v1.NodeSelectorRequirement")
        draft.set("affinity", require_any(terms) if terms else False, "nodeAffinity")
    if inner.given("tolerations"):
        own = inner.typed("tolerations", "core.v1.Toleration")
        draft.set("tolerations", [_UNHEALTHY, *own] if own and version >= (1, 5) else own or False)
    draft.set("extra_env", env or None)
    secret = inner["imagePullSecrets"]
    draft.patch_pod(imagePullSecrets=[*secrets, *([{"name": secret}] if secret else ())])
    return draft


def _config_changes(values: Values, path: str, default: Json) -> Json | None:
    """Returns the changes that turn the default config file into the one in the values.

    The chart's text replaces the whole file, whereas the prop is merged over it.
    """
    if not values.given(path):
        return None
    whole = functools.reduce(merged, parse_maps(values[path] or "", values.where(path)), Json())
    return difference(default, without_nulls(whole)) or None


def _device_config(values: Values, secrets: list[Json]) -> DeviceConfig | Literal[False] | None:
    """Returns the prop `device_config`. It is False for no DeviceConfig, and None for the default one."""
    if values["crds.defaultCR.install"]:
        values.leave("crds.defaultCR.upgrade", "the DeviceConfig is applied each time, like any other object")
    elif not values["crds.defaultCR.upgrade"]:
        values.switched_off("deviceConfig", "crds.defaultCR.install")
        return False
    if values.peek("deviceConfig") is None:
        values.accept("deviceConfig")
        return False
    spec = values.under("deviceConfig.spec")
    draft = Draft(spec)
    draft.take(selector="selector")
    parts = {
        name: _device_config_part(spec, name) for name in spec.default("") if name != "selector" and spec.given(name)
    }
    if values.version_is_known and spec.peek("metricsExporter.enable"):  # The other usual images are `latest`.
        parts.setdefault("metricsExporter", {})["image"] = spec["metricsExporter.image"]
    if secrets:
        common = parts.setdefault("commonConfig", {})
        common["imageRegistrySecrets"] = [*secrets, *common.get("imageRegistrySecrets", ())]
    if parts := {name: fields for name, fields in parts.items() if fields}:
        draft.patch({"spec": parts})
    driver = parts.get("driver", {})
    if driver.get("enable") and not driver.get("image"):
        raise spec.error("driver.image", "installing a driver needs a repository to push it to. Give one.")
    _report_companions(values, parts)
    config = draft.build(DeviceConfig)
    return config if config.model_fields_set else None


def _report_companions(values: Values, parts: Json) -> None:
    """Reports the objects that the chart renders for optional parts of the DeviceConfig, where ours differ."""
    if not parts.get("draDriver", {}).get("enable"):
        values.switched_off("draDriver.deviceClass", "deviceConfig.spec.draDriver.enable")
    elif not values["draDriver.deviceClass.create"]:
        values.report("draDriver.deviceClass.create", "the DeviceClass is rendered whenever the DRA driver is on")
    if not parts.get("configManager", {}).get("enable"):
        values.switched_off("defaultDCMConfigMap", "deviceConfig.spec.configManager.enable")
    else:
        values.unsupported("defaultDCMConfigMap", "install", "this ConfigMap is not rendered; keep the release's")


def _device_config_part(spec: Values, name: str) -> Json:
    """Returns one part of the DeviceConfig's spec, with the chart's defaults filled in."""
    values = spec.under(name)
    if values[""] is None:
        return {"enable": False} if "enable" in values.default("") else {}
    return _fields_to_carry(values, values[""])


def _fields_to_carry(values: Values, fields: Json) -> Json:
    """Leaves out empty fields, and the chart's default images and socket path, for which the library has its own."""
    kept: Json = {}
    for name, value in fields.items():
        inner: Any = _fields_to_carry(values.under(name), value) if isinstance(value, dict) else value
        pinned = name == "image" or name.endswith("Image") or name == "kubeletSocketPath"
        if inner not in ("", {}) and not (pinned and values.default(name) and not values.given(name)):
            kept[name] = inner
    return kept


CHART = HelmChart("amd-gpu-operator", keys, props, ((1, 0, 0), RELEASE), published_as="gpu-operator-charts")
