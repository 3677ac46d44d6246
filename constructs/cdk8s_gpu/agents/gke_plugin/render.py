"""Google's device plugin for NVIDIA GPUs."""

from collections.abc import Iterator

from cdk8s_gpu.agents.choices import DevicePluginProps
from cdk8s_gpu.agents.gke_plugin.description import PLUGIN, UPDATE_NODE
from cdk8s_gpu.agents.gke_plugin.props import GkePlugin
from cdk8s_gpu.model import ConfigError
from cdk8s_gpu.model.images import overridden, parse_image
from cdk8s_gpu.model.props import given, pick
from cdk8s_gpu.render import Account, Target, WorkloadDefaults, builders, label_in, require_any
from cdk8s_gpu.render.driver_access import DRIVER_MOUNT
from cdk8s_gpu.render.objects import Part
from cdk8s_gpu.render.plugins import GpuAllocation, declared_nodes, labels_that_disable_own_plugin, pools_of

METRICS_PORT = "metrics"

_NAME = "nvidia-gpu-device-plugin"
_BUILT_IN_ROOT = "/home/kubernetes/bin/nvidia"
_BUILT_IN_PORT = 2112


def render(target: Target, props: DevicePluginProps, plugin: GkePlugin) -> Iterator[Part]:
    name, port = pick(props.name, _NAME), plugin.metrics_port
    driver = pick(props.driver, target.platform.driver)
    if given(props.driver) and not driver.mounted:
        raise ConfigError("driver: GkePlugin mounts the driver into pods. Give a mounted layout, or use NvidiaPlugin.")
    root = driver.root if driver.mounted else _BUILT_IN_ROOT
    flags = {
        "--enable-container-gpu-metrics": port,
        f"--gpu-metrics-port={port}": port and port != _BUILT_IN_PORT,
        "--enable-health-monitoring": plugin.health_monitoring,
        f"--host-path={root}": root != _BUILT_IN_ROOT,
    }
    xids = {"configMapKeyRef": {"name": "xid-config", "key": "HealthCriticalXid", "optional": True}}
    pod_resources = f"{target.platform.kubelet_dir}/pod-resources"
    paths = [
        ("device-plugin", target.platform.device_plugin_dir, "/device-plugin", "Directory"),
        ("dev", "/dev", "/dev", "Directory"),
        ("nvidia", root, DRIVER_MOUNT, "Directory"),
        ("pod-resources", pod_resources, "/var/lib/kubelet/pod-resources", "Directory"),
        ("proc", "/proc", "/proc", "Directory"),
        ("nvidia-config", "/etc/nvidia", "/etc/nvidia", "DirectoryOrCreate"),
    ]
    container = {
        "name": _NAME,
        "image": PLUGIN.image,
        "command": ["/usr/bin/nvidia-gpu-device-plugin", "-logtostderr", *builders.compact(flags)],
        "env": [
            *builders.env(LD_LIBRARY_PATH=f"{DRIVER_MOUNT}/{driver.libraries}", GOMAXPROCS="1"),
            *([{"name": "XID_CONFIG", "valueFrom": xids}] if plugin.health_monitoring else []),
        ],
        "ports": [{"name": METRICS_PORT, "containerPort": port}] if port else [],
        "resources": builders.resources("50m", "100Mi", "100Mi"),
        "securityContext": {"privileged": True},
        "volumeMounts": [builders.mount(volume, inside) for volume, _, inside, _ in paths],
    }
    pod = {
        "securityContext": {"seccompProfile": {"type": "RuntimeDefault"}},
        "affinity": require_any([label_in("cloud.google.com/gke-accelerator")]),
        "tolerations": target.tolerations(
            "nvidia", builders.toleration("", "NoExecute"), builders.toleration("", "NoSchedule")
        ),
        "volumes": [builders.host_volume(volume, outside, type) for volume, outside, _, type in paths],
    }
    running = parse_image(overridden(target.cluster.images, pick(props.image, PLUGIN.image)))
    is_later = bool(running.tag) and running.digest != parse_image(PLUGIN.image).digest  # A digest alone tells nothing.
    updates_node = pick(plugin.rbac, is_later)
    yield GpuAllocation(ids="device-name", pools=pools_of(declared_nodes(target, props, "nvidia")))
    yield WorkloadDefaults(
        name=name,
        props=props,
        container=container,
        pod=pod,
        account=Account.granting(name, UPDATE_NODE) if updates_node else None,
        selector_key="k8s-app",
        required_node_labels=labels_that_disable_own_plugin(target),
        one_per_node=True,
        metrics_port=METRICS_PORT if port else "",
    )
