"""Renders each DeviceConfig, and the monitoring of its exporter.

Many fields are written out because the CRD's own defaults mislead.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

from cdk8s_gpu.agents.amd_exporter.telemetry import telemetry
from cdk8s_gpu.agents.amd_operator.checks import has_dra_beside_plugin, installs_driver
from cdk8s_gpu.agents.amd_operator.description import PROXY_IMAGE, VERSION
from cdk8s_gpu.agents.amd_operator.props import DeviceConfig
from cdk8s_gpu.analysis.inventory import dig
from cdk8s_gpu.model import ConfigError, Json, shown
from cdk8s_gpu.model.images import parse_image
from cdk8s_gpu.model.props import pick
from cdk8s_gpu.model.vendors import AMD
from cdk8s_gpu.render.builders import compact, resource, toleration
from cdk8s_gpu.render.crds import check_fields, own_definition
from cdk8s_gpu.render.monitoring import Monitoring, monitoring_objects
from cdk8s_gpu.render.patch import apply_patch
from cdk8s_gpu.render.schema import plain
from cdk8s_gpu.render.target import Target
from cdk8s_gpu.render.waivers import waiver_annotations

# Parts that are off unless a patch turns them on: each one's key for tolerations, and its image.
_OPTIONAL_PARTS = {
    "testRunner": ("tolerations", f"docker.io/rocm/test-runner:{VERSION}"),
    "configManager": ("configManagerTolerations", f"docker.io/rocm/device-config-manager:{VERSION}"),
    "draDriver": ("tolerations", "docker.io/rocm/k8s-gpu-dra-driver:v1.0.1"),
}

_EXPORTER_PORT = "exporter-port"


def device_configs(target: Target, configs: Sequence[DeviceConfig], kmm: bool) -> list[Json]:
    manifests = [_manifest(target, config, kmm) for config in configs]
    for first, second in combinations(manifests, 2):
        one, other = (manifest["spec"]["selector"].items() for manifest in (first, second))
        if one <= other or other <= one:
            raise ConfigError(
                f"the DeviceConfigs {first['metadata']['name']!r} and {second['metadata']['name']!r} "
                "select the same nodes, and the operator would refuse one. Give each a selector of its own."
            )
    if any(_is_on(manifest["spec"], "remediationWorkflow") for manifest in manifests):
        target.warn("remediation needs Argo Workflows, and the operator's rights to it. Neither is rendered: add both.")
    return manifests


def device_class(target: Target, configs: Sequence[Json]) -> list[Json]:
    """Returns the DeviceClass through which pods claim GPUs, if any DeviceConfig turns the DRA driver on."""
    if not any(_is_on(config["spec"], "draDriver") for config in configs):
        return []
    version = target.cluster.version or (1, 34)
    if version < (1, 32):
        raise ConfigError(
            f"the DRA driver needs Kubernetes 1.32, and the cluster has {target.cluster.kubernetes}. Use the plugin."
        )
    api_version = "resource.k8s.io/v1" if version >= (1, 34) else "resource.k8s.io/v1beta1"
    spec = {"selectors": [{"cel": {"expression": "device.driver == 'gpu.amd.com'"}}]}
    return [resource(api_version, "DeviceClass", "gpu.amd.com", spec=spec)]


def device_config_schema() -> Any:
    crd = own_definition("cdk8s_gpu.agents.amd_operator", "deviceconfigs.amd.com")
    return crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]


def _is_on(spec: Json, part: str) -> bool:
    return bool(spec.get(part, {}).get("enable"))


def _manifest(target: Target, config: DeviceConfig, kmm: bool) -> Json:
    props: Any = config  # Kubernetes types are stored as dicts, whatever the annotation says.
    default_tolerations = target.tolerations("amd", toleration(AMD.resource, "NoSchedule"))
    chosen = [*(pick(props.tolerations, default_tolerations) or ()), *(props.extra_tolerations or ())]
    tolerations = target.with_cluster_taints(chosen)
    usual = _spec(target, config, tolerations)
    draft = resource("amd.com/v1alpha1", "DeviceConfig", config.name, target.namespace, spec=usual)
    if target.cluster.waive:
        draft["metadata"]["annotations"] = waiver_annotations(target.cluster.waive)
    body: Json = plain(apply_patch(draft, props.patch or {}, "patch"))
    check_fields(body, device_config_schema(), "DeviceConfig", "patch", depth=3)
    if any(body.get("metadata", {}).get(key) != draft["metadata"][key] for key in ("name", "namespace")):
        raise ConfigError("patch changes the DeviceConfig's name or namespace. Use name, or the operator's namespace.")
    spec = body.get("spec", {})
    _refuse_broken_spec(spec, kmm)
    for part, (key, image) in _OPTIONAL_PARTS.items():
        if _is_on(spec, part):
            spec[part] = compact({"image": image, key: tolerations}) | spec[part]
    if _is_on(spec.get("metricsExporter", {}), "rbacConfig"):
        spec["metricsExporter"]["rbacConfig"].setdefault("image", PROXY_IMAGE)
    _use_images(target, spec)
    return body


def _spec(target: Target, config: DeviceConfig, tolerations: list[Json]) -> Json:
    driver = {"version": config.driver_version, "image": config.driver_repository, "tolerations": tolerations}
    plugin = {
        "devicePluginImage": config.device_plugin_image,
        "devicePluginTolerations": tolerations,
        "devicePluginArguments": compact({"resource_naming_strategy": config.resource_naming}),
        "nodeLabellerImage": config.node_labeller and config.node_labeller_image,
        "nodeLabellerTolerations": config.node_labeller and tolerations,
        "kubeletSocketPath": target.platform.device_plugin_dir,
    }
    exporter = {
        "image": config.metrics_exporter_image,
        "tolerations": tolerations,
        "podResourceAPISocketPath": f"{target.platform.kubelet_dir}/pod-resources",
    }
    return {
        "selector": dict(pick(config.selector, {AMD.labels[0]: "true"})),
        # Once `driver` is present, the schema's default for `enable` is true.
        "driver": {"enable": True, **compact(driver)} if config.driver_version else {"enable": False},
        "devicePlugin": {"enableDevicePlugin": True, "enableNodeLabeller": config.node_labeller, **compact(plugin)},
        "metricsExporter": {"enable": True, **compact(exporter)} if config.metrics_exporter else {"enable": False},
        "commonConfig": {
            "initContainerImage": "docker.io/library/busybox:1.36",
            "utilsContainer": {"image": f"docker.io/rocm/gpu-operator-utils:{VERSION}"},
        },
    }


def _refuse_broken_spec(spec: Json, kmm: bool) -> None:
    driver = spec.get("driver", {"enable": False})
    if not spec.get("selector"):
        raise ConfigError("patch leaves the DeviceConfig no selector, so it would claim every node. Keep one.")
    if "enable" not in driver:
        raise ConfigError("patch deletes spec.driver.enable, which then defaults to true. Set it to True or False.")
    installs = installs_driver(spec)
    if installs and not kmm:
        raise ConfigError("installing a driver needs KMM, which is turned off. Turn it on, or omit driver_version.")
    if installs and not driver.get("image"):
        raise ConfigError(
            "installing a driver needs a repository to push it to. Give driver_version and driver_repository."
        )
    if has_dra_beside_plugin(spec):
        raise ConfigError(
            "the DRA driver cannot run beside the plugin. Patch spec.devicePlugin.enableDevicePlugin to False."
        )


def _use_images(target: Target, spec: Json) -> None:
    """Applies the cluster's registry, digests and pull secrets to the spec, in place."""
    for part, fields in spec.items():
        if part not in ("driver", "selector"):  # driver.image is a repository to push to.
            _resolve_images(target, fields, f"spec.{part}")
    images = target.cluster.images
    if images.pull_secrets and "commonConfig" in spec:
        spec["commonConfig"].setdefault("imageRegistrySecrets", [{"name": name} for name in images.pull_secrets])


def _resolve_images(target: Target, fields: Json, path: str) -> None:
    for key, value in fields.items():
        if key in ("utilsContainer", "rbacConfig"):
            _resolve_images(target, value, f"{path}.{key}")
        elif (key == "image" or key.endswith("Image")) and value:
            if not isinstance(value, str):
                raise ConfigError(f"{path}.{key}: got {shown(value)}. Give an image.")
            image = fields[key] = target.image(value)
            if re.search(r"[A-Z]", image) or re.search(r"[._-]{2}", "/".join(parse_image(image)[:2])):
                raise ConfigError(
                    f"{path}.{key}: got {image!r}. AMD's CRD refuses upper case, and doubled '.', '_' or '-' "
                    "before the tag. Copy the image to a name without them."
                )


def exporter_monitoring(target: Target, choice: Monitoring | bool, configs: Sequence[Json]) -> Iterator[Json]:
    if not (settings := target.monitoring(choice)):
        return
    exporting = [config for config in configs if dig(config, "spec", "metricsExporter", "enable")]
    if choice and not exporting:
        raise ConfigError("monitoring: no DeviceConfig has its exporter on, so there is nothing to scrape. Omit it.")
    for config in exporting:
        name, exporter = config["metadata"]["name"], config["spec"]["metricsExporter"]
        if dig(exporter, "rbacConfig", "enable"):
            raise ConfigError(
                f"monitoring: the exporter of {name!r} is behind rbacConfig, and this monitor has no credentials. "
                "Pass monitoring=False, and patch spec.metricsExporter.prometheus.serviceMonitor."
            )
        if dig(exporter, "prometheus", "serviceMonitor", "enable"):
            raise ConfigError(
                f"monitoring: {name!r} has the operator's ServiceMonitor too, so each GPU would count twice. Keep one."
            )
        yield from monitoring_objects(
            settings, _exporter_daemon_set(name, config["metadata"]["namespace"]), _EXPORTER_PORT, (), telemetry()
        )


def _exporter_daemon_set(config: str, namespace: str) -> Json:
    """Returns as much of the DaemonSet that the operator will make as a monitor needs: its labels and its port."""
    labels = {"app.kubernetes.io/name": "metrics-exporter", "daemonset-name": config}
    spec = {
        "selector": {"matchLabels": labels},
        "template": {"spec": {"containers": [{"ports": [{"name": _EXPORTER_PORT}]}]}},
    }
    return resource("apps/v1", "DaemonSet", f"{config}-metrics-exporter", namespace, spec=spec)
