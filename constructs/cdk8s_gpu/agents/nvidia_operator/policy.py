"""The ClusterPolicy. Each `enabled` is written out, because the operator's defaults are not the chart's."""

from typing import Any

from cdk8s_gpu.agents.dcgm_exporter.settings import RESOURCE_NAMES, SHARED_RESOURCE, VIRTUAL_GPUS
from cdk8s_gpu.agents.nvidia_operator import sections
from cdk8s_gpu.agents.nvidia_operator.description import GROUP, OPERATOR
from cdk8s_gpu.agents.nvidia_operator.fields import SCHEMA
from cdk8s_gpu.agents.nvidia_operator.operands import GPU_TOLERATION, PRIORITY_CLASS
from cdk8s_gpu.agents.nvidia_operator.plugin import PluginParts, plugin_parts
from cdk8s_gpu.agents.nvidia_operator.props import NvidiaGpuOperatorProps, driver_settings
from cdk8s_gpu.agents.nvidia_operator.sections import IN_DRIVER_POD, SECTIONS, is_on, joined
from cdk8s_gpu.agents.nvidia_plugin.props import NvidiaPlugin
from cdk8s_gpu.analysis.inventory import dig
from cdk8s_gpu.analysis.inventory.annotations import annotations_of
from cdk8s_gpu.model import ConfigError, Json, listed
from cdk8s_gpu.model.images import Images, parse_image, resolve_image
from cdk8s_gpu.model.manifests import copied
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.props import pick
from cdk8s_gpu.render.builders import compact, env, resource
from cdk8s_gpu.render.crds import check_fields
from cdk8s_gpu.render.patch import apply_patch
from cdk8s_gpu.render.schema import plain
from cdk8s_gpu.render.target import Target
from cdk8s_gpu.render.waivers import waiver_annotations

CONTAINER_DRIVER_ROOT = "/run/nvidia/driver"

_IMAGE_FIELDS = ("repository", "image", "version")


def plugin_of(props: NvidiaGpuOperatorProps) -> PluginParts:
    return plugin_parts(props.plugin if isinstance(props.plugin, NvidiaPlugin) else NvidiaPlugin())


def cluster_policy(target: Target, props: NvidiaGpuOperatorProps, plugin: PluginParts) -> Json:
    draft = resource(f"{GROUP}/v1", "ClusterPolicy", props.policy_name, spec=_spec(target, props, plugin))
    waivers = waiver_annotations({**target.cluster.waive, **(props.waive or {})})
    draft["metadata"]["annotations"] = annotations_of(OPERATOR) | waivers
    changes: Any = props.patch or {}
    body: Json = copied(plain(apply_patch(draft, changes, "patch")))
    if changes:
        check_fields(body, SCHEMA, "ClusterPolicy", "patch", depth=4)
        _check_meaning(body, draft)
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
    driver_root = own_directory or (not driver and platform.preinstalled_driver_dir) or CONTAINER_DRIVER_ROOT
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


def _check_meaning(body: Json, draft: Json) -> None:
    """What the CRD or the operator would refuse, or would read in a surprising way."""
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
    """Give each section that is on its pinned image, with the fields that were given, and the cluster's rules."""
    parts = [
        (name, spec.get(name, {}), patched.get(name)) for name in (*SECTIONS, *sections.FOR_VMS) if is_on(spec, name)
    ]
    if is_on(spec, "driver"):
        parts.append(("driver.manager", spec["driver"].setdefault("manager", {}), dig(patched, "driver", "manager")))
    for name, fields, changes in parts:
        pinned = SECTIONS[name].image if name in SECTIONS else sections.MANAGER_IMAGE if "." in name else ""
        given = {key: fields[key] for key in _IMAGE_FIELDS if fields.get(key)}
        whole = given.get("image", "") if "/" in given.get("image", "") and not dig(changes, "repository") else ""
        image = whole or joined((_split(pinned) if pinned else {}) | given)
        reference = parse_image(image)
        if not (reference.tag or reference.digest) or (whole and dig(changes, "version")):
            raise ConfigError(
                f"patch.spec.{name}: give {listed(list(_IMAGE_FIELDS))}, or one whole reference as image."
            )
        fields |= _split(_resolved(images, image, suffixed=name in IN_DRIVER_POD))
        if images.pull_secrets:
            fields.setdefault("imagePullSecrets", list(images.pull_secrets))


def _resolved(images: Images, image: str, suffixed: bool) -> str:
    """A digest for the driver is listed under the tag that is pulled, which ends in the nodes' system."""
    stems = (f"{image}-", f"{resolve_image(images, image)}-")
    tags = [key for key in images.digests if suffixed and key.startswith(stems)]
    if len({images.digests[tag] for tag in tags}) > 1:
        raise ConfigError(f"Images.digests has {listed(tags)}, and a ClusterPolicy holds one. Keep this cluster's.")
    return resolve_image(images, tags[0] if tags else image)


def _split(image: str) -> dict[str, str]:
    reference = parse_image(image)
    repository, _, name = f"{reference.registry}/{reference.repository}".rpartition("/")
    return {"repository": repository, "image": name, "version": reference.digest or reference.tag}
