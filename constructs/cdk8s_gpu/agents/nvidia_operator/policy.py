"""The ClusterPolicy. Each `enabled` is written out, because the operator's defaults are not the chart's."""

import hashlib
import json
from typing import Any, NamedTuple

from cdk8s_gpu.agents.dcgm_exporter.settings import RESOURCE_NAMES, SHARED_RESOURCE, VIRTUAL_GPUS
from cdk8s_gpu.agents.nvidia_operator.description import OPERATOR
from cdk8s_gpu.agents.nvidia_operator.fields import SCHEMA
from cdk8s_gpu.agents.nvidia_operator.operands import GPU_TOLERATION, GROUP, PRIORITY_CLASS
from cdk8s_gpu.agents.nvidia_operator.props import BY_NODE, NvidiaGpuOperatorProps, driver_settings, settings_by_node
from cdk8s_gpu.agents.nvidia_operator.sections import FOR_VMS, IN_DRIVER_POD, MANAGER_IMAGE, SECTIONS, image_in, is_on
from cdk8s_gpu.agents.nvidia_plugin.driver_root import OPERATOR_DRIVER_ROOT
from cdk8s_gpu.agents.nvidia_plugin.props import NvidiaConfig, NvidiaPlugin, effective_configs
from cdk8s_gpu.agents.nvidia_plugin.render import deliver
from cdk8s_gpu.analysis.inventory import dig
from cdk8s_gpu.analysis.inventory.annotations import annotations_of
from cdk8s_gpu.model import ConfigError, Json, listed
from cdk8s_gpu.model.images import Images, parse_image, resolve_image
from cdk8s_gpu.model.manifests import copied
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.props import given_props, pick
from cdk8s_gpu.render.builders import compact, env, resource
from cdk8s_gpu.render.crds import check_fields
from cdk8s_gpu.render.patch import apply_patch
from cdk8s_gpu.render.schema import plain
from cdk8s_gpu.render.target import Target
from cdk8s_gpu.render.waivers import waiver_annotations

_PINNED_IMAGES = {name: section.image for name, section in SECTIONS.items()} | {"driver.manager": MANAGER_IMAGE}
_IMAGE_FIELDS = ("repository", "image", "version")
CONFIG_MAP = "nvidia-device-plugin-configs"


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
        "gfd": {"enabled": pick(plugin.gpu_feature_discovery, True), **compact({"env": restart})},
        "mig": {} if left_to_files else {"strategy": strategies.pop()},
    }
    return PluginParts(spec, files, shared)


def _by_node(config: NvidiaConfig) -> NvidiaConfig:
    """Returns the settings that may differ by node. The MIG strategy defaults to `single`, as in the chart, or to
    `none` beside MPS, which cannot share MIG devices.
    """
    return NvidiaConfig(mig_strategy="none" if config.mps else "single").replace(**settings_by_node(config))


def cluster_policy(target: Target, props: NvidiaGpuOperatorProps, plugin: PluginParts) -> Json:
    """Returns the ClusterPolicy, with the user's patch and the cluster's image rules applied."""
    draft = resource(f"{GROUP}/v1", "ClusterPolicy", props.policy_name, spec=_spec(target, props, plugin))
    waivers = waiver_annotations({**target.cluster.waive, **(props.waive or {})})
    draft["metadata"]["annotations"] = annotations_of(OPERATOR) | waivers
    changes: Any = props.patch or {}
    body: Json = copied(plain(apply_patch(draft, changes, "patch")))
    if changes:
        check_fields(body, SCHEMA, "ClusterPolicy", "patch", depth=4)
        _check_patch(body, draft)
    _use_images(target.cluster.images, body["spec"], changes.get("spec") or {})
    return body


def _spec(target: Target, props: NvidiaGpuOperatorProps, plugin: PluginParts) -> Json:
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
    has_plugin = platform.own_device_plugin and not platform.own_device_plugin_off_label
    kube: Any = props  # Kubernetes types are stored as dicts, whatever the annotation says.
    tolerations = [*(pick(kube.tolerations, target.tolerations(GPU_TOLERATION)) or ()), *(kube.extra_tolerations or ())]
    if not tolerations:
        raise ConfigError(
            "tolerations: with none, the operator uses its own, for nvidia.com/gpu. Omit it, or give one."
        )
    return {
        "operator": {"runtimeClass": "nvidia" if toolkit else platform.preinstalled_runtime},
        "daemonsets": {
            "priorityClassName": PRIORITY_CLASS,
            "tolerations": tolerations,
            "updateStrategy": "RollingUpdate",
            "rollingUpdate": {"maxUnavailable": "1"},
        },
        "hostPaths": {"rootFS": "/", "driverInstallDir": driver_root, "kubeletRootDir": platform.kubelet_dir},
        "cdi": {"enabled": True},
        "psa": {"enabled": False},
        "mig": plugin.spec["mig"],
        "driver": _driver(props) if driver else {"enabled": False},
        "toolkit": _toolkit(platform, own_directory or "/usr/local/nvidia") if toolkit else {"enabled": False},
        "validator": {},
        "devicePlugin": {"enabled": bool(pick(props.plugin, not has_plugin)), **plugin.spec["devicePlugin"]},
        "gfd": plugin.spec["gfd"],
        "dcgm": {"enabled": props.host_engine},
        "dcgmExporter": _exporter(plugin) if props.metrics_exporter else {"enabled": False},
        "migManager": {
            "enabled": props.mig_manager,
            "config": compact({"name": props.mig_config_map, "default": "all-disabled"}),
        },
        **{name: {"enabled": False} for name in ("nodeStatusExporter", "gds", "gdrcopy", "sandboxWorkloads")},
    }


def _driver(props: NvidiaGpuOperatorProps) -> Json:
    eviction = {"force": False, "timeoutSeconds": 300, "deleteEmptyDir": False}
    return {
        "enabled": True,
        "version": props.driver_version,
        "useNvidiaDriverCRD": False,
        "usePrecompiled": False,
        "kernelModuleType": props.kernel_module_type,
        "startupProbe": {"initialDelaySeconds": 60, "periodSeconds": 10, "timeoutSeconds": 60, "failureThreshold": 120},
        "rdma": {"enabled": bool(props.gpudirect_rdma), "useHostMofed": props.gpudirect_rdma == "host"},
        "upgradePolicy": {
            "autoUpgrade": props.auto_upgrade,
            "maxParallelUpgrades": props.max_parallel_upgrades,
            "maxUnavailable": "25%",
            "waitForCompletion": {"timeoutSeconds": 0},
            "podDeletion": eviction,
            "drain": {"enable": props.drain_on_upgrade, **eviction},
        },
    }


def _exporter(plugin: PluginParts) -> Json:
    monitor = {"enabled": True, "interval": "15s", "scrapeTimeout": "10s"}  # The operator skips it without the CRD.
    sharing = {VIRTUAL_GPUS.variable: "true", RESOURCE_NAMES.variable: SHARED_RESOURCE}
    return {"enabled": True, "serviceMonitor": monitor, **({"env": env(**sharing)} if plugin.shared else {})}


def _toolkit(platform: Platform, install_dir: str) -> Json:
    containerd = {
        "CONTAINERD_SOCKET": platform.containerd_socket,
        "CONTAINERD_CONFIG": platform.containerd_config,
        "RUNTIME_CONFIG_SOURCE": platform.containerd_config_source,
    }
    return compact({"enabled": True, "installDir": install_dir, "env": env(**compact(containerd))})


def _check_patch(body: Json, draft: Json) -> None:
    """Refuses a patched policy that the CRD or the operator would refuse, or would read in a surprising way."""
    spec = body.get("spec", {})
    if dig(body, "metadata", "name") != draft["metadata"]["name"] or dig(body, "metadata", "namespace"):
        raise ConfigError("patch changes the ClusterPolicy's name, or gives it a namespace. Use policy_name.")
    for name, fields in draft["spec"].items():
        if name not in spec or ("enabled" in fields and "enabled" not in spec[name]):
            path = f"spec.{name}.enabled" if name in spec else f"spec.{name}"
            raise ConfigError(f"patch deletes {path}, and the operator has defaults of its own. Set it instead.")
    if spec["cdi"].get("nriPluginEnabled") and not (spec["cdi"]["enabled"] and spec["toolkit"]["enabled"]):
        raise ConfigError("the NRI plugin needs CDI and the toolkit. Turn both on, or take it out of the patch.")


def _use_images(images: Images, spec: Json, patched: Json) -> None:
    """Gives each section that is on its image: the pin, changed by the given fields and the cluster's rules."""
    parts = [(name, spec.get(name, {}), patched.get(name)) for name in (*SECTIONS, *FOR_VMS) if is_on(spec, name)]
    if is_on(spec, "driver"):
        parts.append(("driver.manager", spec["driver"].setdefault("manager", {}), dig(patched, "driver", "manager")))
    for name, fields, changes in parts:
        pinned = _PINNED_IMAGES.get(name, "")
        given = {key: fields[key] for key in _IMAGE_FIELDS if fields.get(key)}
        whole = given.get("image", "") if "/" in given.get("image", "") and not dig(changes, "repository") else ""
        image = whole or image_in((_image_fields(pinned) if pinned else {}) | given)
        reference = parse_image(image)
        if not (reference.tag or reference.digest) or (whole and dig(changes, "version")):
            raise ConfigError(
                f"patch.spec.{name}: give {listed(list(_IMAGE_FIELDS))}, or one whole reference as image."
            )
        fields |= _image_fields(_resolved(images, image, suffixed=name in IN_DRIVER_POD))
        if images.pull_secrets:
            fields.setdefault("imagePullSecrets", list(images.pull_secrets))


def _resolved(images: Images, image: str, suffixed: bool) -> str:
    """Applies the cluster's image rules. A driver's digest is listed under the tag with the nodes' system."""
    stems = (f"{image}-", f"{resolve_image(images, image)}-")
    tags = [key for key in images.digests if suffixed and key.startswith(stems)]
    if len({images.digests[tag] for tag in tags}) > 1:
        raise ConfigError(f"Images.digests has {listed(tags)}, and a ClusterPolicy holds one. Keep this cluster's.")
    return resolve_image(images, tags[0] if tags else image)


def _image_fields(image: str) -> dict[str, str]:
    reference = parse_image(image)
    repository, _, name = f"{reference.registry}/{reference.repository}".rpartition("/")
    return {"repository": repository, "image": name, "version": reference.digest or reference.tag}
