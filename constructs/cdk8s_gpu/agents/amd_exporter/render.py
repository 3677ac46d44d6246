"""Renders the DaemonSet of AMD's device metrics exporter."""

import json
import re
from collections.abc import Iterator

from cdk8s_gpu.agents.amd_exporter.description import EXPORTER, PORT, PORT_VARIABLE, RIGHTS
from cdk8s_gpu.agents.amd_exporter.props import AmdExporter
from cdk8s_gpu.agents.amd_exporter.telemetry import telemetry
from cdk8s_gpu.agents.choices import MetricsExporterProps
from cdk8s_gpu.agents.exporter_checks import POD_RESOURCES
from cdk8s_gpu.analysis.inventory import dig
from cdk8s_gpu.analysis.inventory.annotations import annotations_of
from cdk8s_gpu.model.errors import ConfigError, shown
from cdk8s_gpu.model.manifests import Json
from cdk8s_gpu.model.props import pick
from cdk8s_gpu.model.vendors import AMD
from cdk8s_gpu.render import Account, Target, WorkloadDefaults, builders, require_any
from cdk8s_gpu.render.plugins import declared_nodes, gpu_count_of, refuse_driver
from cdk8s_gpu.render.target import AMD64

_NAME = "amd-metrics-exporter"
_WAIT = "while [ ! -d /sys/class/kfd ] || [ ! -d /sys/module/amdgpu/drivers ]; do echo 'no amdgpu yet'; sleep 5; done"


def render(target: Target, props: MetricsExporterProps, exporter: AmdExporter) -> Iterator[WorkloadDefaults]:
    refuse_driver(props, "AmdExporter")
    name = pick(props.name, _NAME)
    port = pick(exporter.port, target.free_port(PORT) if props.host_network else PORT)
    paths = [
        ("dev", "/dev", "/dev", "Directory"),
        ("sys", "/sys", "/sys", "Directory"),
        ("pod-resources", f"{target.platform.kubelet_dir}/pod-resources", POD_RESOURCES, "Directory"),
        # AMD's device plugin asks the socket in this folder which GPUs are healthy.
        ("health", "/var/lib/amd-metrics-exporter", "/var/lib/amd-metrics-exporter", "DirectoryOrCreate"),
        ("slurm", "/var/run/exporter", "/var/run/exporter", "DirectoryOrCreate"),
    ]
    container = {
        "name": "exporter",
        "image": EXPORTER.image,
        "args": ["-monitor-gpu=true", "-monitor-nic=false"],
        "env": [*builders.field_env(NODE_NAME="spec.nodeName"), *builders.env(**{PORT_VARIABLE: str(port)})],
        "ports": [{"name": "metrics", "containerPort": port}],
        "workingDir": "/root",
        "readinessProbe": {"tcpSocket": {"port": "metrics"}},
        "resources": builders.resources("500m", "512M", "4Gi", "2"),
        "securityContext": {"privileged": True},
        "volumeMounts": [builders.mount(volume, inside) for volume, _, inside, _ in paths],
    }
    wait = {
        "name": "wait-for-driver",
        "image": "docker.io/library/busybox:1.36",
        "command": ["sh", "-c", _WAIT],
        "resources": builders.resources("10m", "16Mi", "64Mi"),
        "securityContext": builders.unprivileged(),
        "volumeMounts": [builders.mount("sys", "/sys", read_only=True)],
    }
    pod = {
        "affinity": require_any(target.vendor_terms("amd"), AMD64),
        "tolerations": target.tolerations("amd", builders.toleration(AMD.resource, "NoSchedule")),
        "initContainers": [wait] if exporter.wait_for_driver else [],
        "volumes": [builders.host_volume(volume, outside, type) for volume, outside, _, type in paths],
    }
    config = dict(exporter.config or {})
    monitored = telemetry(_prefix(config), exporter.gpu_count or gpu_count_of(declared_nodes(target, props, "amd")))
    workload = WorkloadDefaults(
        name=name,
        props=props,
        container=container,
        pod=pod,
        annotations=annotations_of(EXPORTER),
        account=Account.granting(name, RIGHTS),
        one_per_node=True,
        metrics_port="metrics",
        telemetry=monitored,
    )
    if config:
        text = json.dumps(_with_fields(config, monitored.expressions(target.monitoring(props.monitoring))), indent=2)
        volume = builders.config_volume("config", f"{name}-config")
        workload = workload.mounting(volume, "/etc/metrics", {"config.json": f"{text}\n"})
    yield workload


def _prefix(config: Json) -> str:
    prefix = dig(config, "CommonConfig", "MetricsFieldPrefix") or ""
    if not (isinstance(prefix, str) and re.fullmatch(r"(?a)([A-Za-z_]\w*)?", prefix)):
        raise ConfigError(
            f"config.CommonConfig.MetricsFieldPrefix: got {shown(prefix)}. Give the start of a name, such as 'amd_'."
        )
    return prefix


def _with_fields(config: Json, expressions: str) -> Json:
    """Adds the fields that the expressions read to the config's list, since such a list turns all others off."""
    fields = dig(config, "GPUConfig", "Fields")
    if not fields:
        return config
    if not (isinstance(fields, list | tuple) and all(isinstance(field, str) for field in fields)):
        raise ConfigError(f"config.GPUConfig.Fields: got {shown(fields)}. Give a list of names, such as 'GPU_HEALTH'.")
    read = sorted(name.upper() for name in set(re.findall(r"(gpu_(?!\w*gpu_)\w+)\{", expressions)))
    return {**config, "GPUConfig": {**config["GPUConfig"], "Fields": list(dict.fromkeys([*fields, *read]))}}
