"""Renders the RDMA shared device plugin."""

import dataclasses
import json
import posixpath
from collections.abc import Iterator

from cdk8s_gpu.agents.choices import DevicePluginProps
from cdk8s_gpu.agents.rdma_plugin.description import (
    CONFIG_PATH,
    MELLANOX,
    MELLANOX_LABELS,
    MODULES_LABEL,
    PLUGIN,
    RDMA,
    SELECTORS,
)
from cdk8s_gpu.agents.rdma_plugin.props import RdmaPlugin, RdmaResource
from cdk8s_gpu.analysis.inventory.annotations import annotations_of
from cdk8s_gpu.model import Json
from cdk8s_gpu.model.props import pick
from cdk8s_gpu.render import Target, WorkloadDefaults, builders, label_in, require_any
from cdk8s_gpu.render.plugins import SOCKET_DIR, fabric_tolerations, refuse_driver

_NAME = "rdma-shared-device-plugin"
_REGISTRY = "/var/lib/kubelet/plugins_registry"


def render(target: Target, props: DevicePluginProps, plugin: RdmaPlugin) -> Iterator[WorkloadDefaults]:
    refuse_driver(props, "RdmaPlugin")
    name, entries = pick(props.name, _NAME), list(map(_entry, plugin.resources))
    only_mellanox = all(entry["selectors"].get("vendors") == [MELLANOX] for entry in entries)
    labels = [*MELLANOX_LABELS, *([] if only_mellanox else [MODULES_LABEL])]
    paths = [("device-plugin", target.platform.device_plugin_dir, SOCKET_DIR)]
    # Through the registry it tells the kubelet its socket's path in the container, which must then be the host's too.
    # Without that folder it registers through the kubelet's own socket, which works wherever the root is.
    if posixpath.join(target.platform.kubelet_dir, "plugins_registry") == _REGISTRY:
        paths.append(("plugins-registry", _REGISTRY, _REGISTRY))
    paths.append(("devices", "/dev", "/dev"))
    container = {
        "name": _NAME,
        "image": PLUGIN.image,
        "resources": builders.resources("10m", "32Mi"),
        "securityContext": {"privileged": True},
        "volumeMounts": [builders.mount(volume, inside) for volume, _, inside in paths],
    }
    pod = {
        "hostNetwork": True,
        "automountServiceAccountToken": False,
        "affinity": require_any(label_in(label, ["true"]) for label in labels),
        "tolerations": fabric_tolerations(target, RDMA),
        "volumes": [builders.host_volume(volume, outside) for volume, outside, _ in paths],
    }
    provides = tuple(f"{resource.prefix}/{resource.name}" for resource in plugin.resources)
    annotations = annotations_of(dataclasses.replace(PLUGIN, provides=provides))
    workload = WorkloadDefaults(
        name=name, props=props, container=container, pod=pod, annotations=annotations, one_per_node=True
    )
    config = json.dumps({"periodicUpdateInterval": plugin.rescan_seconds, "configList": entries}, indent=2)
    folder, file = posixpath.split(CONFIG_PATH)
    yield workload.mounting(builders.config_volume("config", f"{name}-config"), folder, {file: f"{config}\n"})


def _entry(resource: RdmaResource) -> Json:
    lists = (resource.vendors, resource.device_ids, resource.drivers, resource.interface_names, resource.link_types)
    selectors = builders.compact(dict(zip(SELECTORS, map(list, lists), strict=True)))
    return {
        "resourceName": resource.name,
        "resourcePrefix": resource.prefix,
        "rdmaHcaMax": resource.max_pods,
        "selectors": selectors or {"vendors": [MELLANOX]},
    }
