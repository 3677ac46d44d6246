"""Renders AMD's device plugin and node labeller."""

from collections.abc import Iterator

from cdk8s_gpu.agents.amd_plugin.description import LABEL_NODES, LABELLER, PLUGIN
from cdk8s_gpu.agents.amd_plugin.props import AmdPlugin
from cdk8s_gpu.agents.choices import DevicePluginProps
from cdk8s_gpu.model import Json
from cdk8s_gpu.model.props import pick
from cdk8s_gpu.render import Account, WorkloadDefaults, builders
from cdk8s_gpu.render.plugins import SOCKET_DIR, companion_props, plugin_tolerations, refuse_driver
from cdk8s_gpu.render.target import AMD64, Target, require_any

_NAME = "amd-device-plugin"
_EXPORTER_DIR = "/var/lib/amd-metrics-exporter/"
_WAIT = (
    "until [ -d /sys/class/kfd ] && [ -d /sys/module/amdgpu/drivers ]; do "
    "echo 'waiting for the amdgpu driver'; sleep 10; done"
)


def render(target: Target, props: DevicePluginProps, plugin: AmdPlugin) -> Iterator[WorkloadDefaults]:
    refuse_driver(props, "AmdPlugin")
    paths = [("device-plugin", target.platform.device_plugin_dir, SOCKET_DIR, ""), ("sys", "/sys", "/sys", "")]
    args = ["-logtostderr=true", "-stderrthreshold=INFO", "-v=5"]
    if plugin.resource_naming:
        args.append(f"-resource_naming_strategy={plugin.resource_naming}")
    if plugin.health_check_seconds:
        args.append(f"-pulse={plugin.health_check_seconds}")
        paths += [("kfd", "/dev/kfd", "/dev/kfd", ""), ("dri", "/dev/dri", "/dev/dri", "")]
        paths.append(("metrics-exporter", _EXPORTER_DIR, _EXPORTER_DIR, "DirectoryOrCreate"))
    container = {
        "name": _NAME,
        "image": PLUGIN.image,
        "command": ["./k8s-device-plugin"],
        "args": args,
        "workingDir": "/root",
        "resources": builders.resources("50m", "64Mi", "512Mi"),
        "securityContext": {"privileged": True},  # Without it, the GPUs' topology and partitions cannot be read.
        "volumeMounts": [builders.mount(volume, inside) for volume, _, inside, _ in paths],
    }
    wait = {
        "name": "wait-for-driver",
        "image": pick(props.image, PLUGIN.image),
        "imagePullPolicy": pick(props.image_pull_policy, "IfNotPresent"),
        "command": ["/bin/sh", "-c", _WAIT],
        "resources": builders.resources("10m", "16Mi", "64Mi"),
        "securityContext": builders.unprivileged(),
        "volumeMounts": [builders.mount("sys", "/sys", read_only=True)],
    }
    pod = {
        **_scheduling(target),
        "automountServiceAccountToken": False,
        "initContainers": [builders.compact(wait)] if plugin.wait_for_driver else [],
        "volumes": [builders.host_volume(volume, outside, type) for volume, outside, _, type in paths],
    }
    name = pick(props.name, _NAME)
    yield WorkloadDefaults(name=name, props=props, container=container, pod=pod, one_per_node=True, has_shell=True)
    if plugin.node_labeller:
        yield _labeller(target, props, plugin)


def _labeller(target: Target, plugin_props: DevicePluginProps, plugin: AmdPlugin) -> WorkloadDefaults:
    props = companion_props(plugin_props, plugin.node_labeller)
    name = pick(props.name, f"{pick(plugin_props.name, _NAME)}-node-labeller")
    container = {
        "name": "node-labeller",
        "image": LABELLER.image,
        "command": ["./k8s-node-labeller"],
        "args": ["-vram", "-cu-count", "-simd-count", "-device-id", "-family"],
        "env": builders.field_env(DS_NODE_NAME="spec.nodeName"),
        "workingDir": "/root",
        "resources": builders.resources("10m", "64Mi", "512Mi"),
        "securityContext": {"privileged": True},
        "volumeMounts": [builders.mount("sys", "/sys", read_only=True), builders.mount("dev", "/dev")],
    }
    volumes = [builders.host_volume("sys", "/sys", "Directory"), builders.host_volume("dev", "/dev", "Directory")]
    account = Account.granting(name, LABEL_NODES)
    return WorkloadDefaults(
        name=name,
        props=props,
        container=container,
        pod={**_scheduling(target), "volumes": volumes},
        account=account,
        attribute=LABELLER.prop,
        companion=True,
    )


def _scheduling(target: Target) -> Json:
    affinity = require_any(target.vendor_terms("amd"), AMD64)
    return {"affinity": affinity, "tolerations": plugin_tolerations(target, "amd")}
