"""The DaemonSet of NVIDIA's DCGM exporter, and its counter list."""

import re
from collections.abc import Iterator
from typing import Any

from cdk8s_gpu.agents.choices import MetricsExporterProps
from cdk8s_gpu.agents.dcgm_exporter import settings, telemetry
from cdk8s_gpu.agents.dcgm_exporter.counter_file import (
    DEFAULT_COUNTERS,
    SINCE,
    Line,
    counters_text,
    has_profiling,
    release_of,
)
from cdk8s_gpu.agents.dcgm_exporter.description import EXPORTER, NAME, rights
from cdk8s_gpu.agents.dcgm_exporter.props import DcgmExporter, counter_lines
from cdk8s_gpu.agents.exporter_checks import POD_RESOURCES
from cdk8s_gpu.agents.nvidia_runtime.checks import has_sys_admin
from cdk8s_gpu.analysis.inventory.annotations import annotations_of
from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.model.images import overridden
from cdk8s_gpu.model.manifests import Json
from cdk8s_gpu.model.platform import DriverLayout
from cdk8s_gpu.model.props import given, pick
from cdk8s_gpu.model.vendors import NVIDIA
from cdk8s_gpu.render import Account, Target, WorkloadDefaults, admission, builders, require_any
from cdk8s_gpu.render.driver_access import DriverUser, driver_access
from cdk8s_gpu.render.monitoring import Telemetry
from cdk8s_gpu.render.objects import Part
from cdk8s_gpu.render.plugins import GpuAllocation, declared_nodes, gpu_count_of, pools_of

_FOLDER, _FILE = "/etc/dcgm-counters", "counters.csv"
_DCGM_FOLDERS = ("/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu")


def render(target: Target, props: MetricsExporterProps, exporter: DcgmExporter) -> Iterator[Part]:
    name, image = pick(props.name, NAME), pick(props.image, EXPORTER.image)
    running = overridden(target.cluster.images, image)
    exporter = _following_the_cluster(target, exporter, declared_nodes(target, props, "nvidia"))
    driver = pick(props.driver, target.platform.driver)
    access = driver_access(driver)
    port = pick(exporter.port, target.free_port(settings.PORT) if props.host_network else settings.PORT)
    counters, monitored = _counters(target, props, exporter, running)
    security = _security(target, driver, profiling=has_profiling(counters) and not exporter.host_engine)
    # MIG's figures are blank without this, and NVIDIA's runtime hook refuses it to a container without SYS_ADMIN.
    context: Any = pick(props.security_context, security) or {}  # A Kubernetes type is stored as a dict.
    is_admin = has_sys_admin({"securityContext": context})
    mig = builders.env(NVIDIA_MIG_MONITOR_DEVICES="all" if is_admin else "")
    container = {
        "name": "exporter",
        "image": image,
        "command": [f"/usr/bin/{NAME}"] if props.init_script else [],
        "env": [*_settings(exporter, port), *_with_own_libraries(access.env, running), *mig],
        "ports": [{"name": "metrics", "containerPort": port}],
        "startupProbe": builders.http_probe("/health", "metrics", periodSeconds=5, failureThreshold=60),
        "livenessProbe": builders.http_probe("/health", "metrics", timeoutSeconds=5),
        "readinessProbe": builders.http_probe("/health", "metrics", timeoutSeconds=5),
        "resources": builders.resources("100m", "512Mi", "1Gi"),
        "securityContext": security,
        "volumeMounts": [builders.mount("pod-gpu-resources", POD_RESOURCES, read_only=True), *access.mounts],
    }
    pod_resources = builders.host_volume("pod-gpu-resources", f"{target.platform.kubelet_dir}/pod-resources")
    pod = {
        "runtimeClassName": target.platform.runtime_class,
        "hostPID": exporter.shared_gpus,  # It splits a shared GPU's use among pods by the ids of their processes.
        "affinity": require_any(target.vendor_terms("nvidia"), *_off_the_platforms_nodes(target)),
        "tolerations": target.tolerations("nvidia", builders.toleration(NVIDIA.resource, "NoSchedule")),
        "volumes": [pod_resources, *access.volumes],
    }
    workload = WorkloadDefaults(
        name=name,
        props=props,
        container=container,
        pod=pod,
        annotations=annotations_of(EXPORTER),
        account=Account.granting(
            name, rights(pods=bool(exporter.pod_label_patterns or exporter.pod_uid), dra=exporter.dra)
        ),
        one_per_node=has_profiling(counters) and not exporter.host_engine,
        holds_gpu=True,
        has_shell=bool(props.init_script or props.command),
        metrics_port="metrics",
        telemetry=monitored,
    )
    volume = builders.config_volume("counters", f"{name}-counters")
    yield workload.mounting(volume, _FOLDER, {_FILE: counters_text(counters)})
    yield DriverUser(target.namespace)


def _following_the_cluster(target: Target, exporter: DcgmExporter, nodes: list[Node]) -> DcgmExporter:
    """Returns the settings, with those that are omitted taken from the pools and from what hands out their GPUs."""
    pools = set(pools_of(nodes))
    published = target.published(GpuAllocation)
    sources = [one for one in published if not (pools and one.pools and pools.isdisjoint(one.pools))]
    shared = pick(exporter.shared_gpus, any(source.shared for source in sources))
    platform = target.platform
    id_types = {source.ids for source in sources if not source.dra}
    if platform.own_device_plugin and (not nodes or any(platform.own_resources(node.labels) for node in nodes)):
        id_types.add(platform.own_device_plugin_ids)
    id_type = id_types.pop() if len(id_types) == 1 else platform.own_device_plugin_ids
    exporter = exporter.replace(
        shared_gpus=shared,
        pod_uid=exporter.pod_uid or shared,  # It finds a process's pod by the pod's UID.
        dra=pick(exporter.dra, any(source.dra for source in sources)),
        gpu_id_type=pick(exporter.gpu_id_type, id_type),
    )
    count = exporter.gpu_count or gpu_count_of(nodes)
    return exporter.replace(gpu_count=count) if count else exporter


def _counters(
    target: Target, props: MetricsExporterProps, exporter: DcgmExporter, image: str
) -> tuple[list[Line], Telemetry]:
    """Returns the counter list, and the alerts and queries that it can feed."""
    release = release_of(image)
    known = [line for line in DEFAULT_COUNTERS if release >= SINCE.get(line.field, ())]
    usual = [line for line in known if exporter.profiling or not has_profiling([line])]
    chosen = counter_lines(exporter.counters) if given(exporter.counters) else usual
    listed = {line.field: line for line in (*chosen, *counter_lines(exporter.extra_counters))}
    usable = {
        *listed,
        *(line.field for line in known if not has_profiling([line])),
    }  # Monitoring never raises privilege.
    monitored = telemetry.for_counters(target, usable, exporter.gpu_count or 0)
    if given(exporter.counters):
        read = set(re.findall(r"DCGM_\w+", monitored.expressions(target.monitoring(props.monitoring))))
        for line in known:
            if line.field in read:
                listed.setdefault(line.field, line)
    return list(listed.values()), monitored


def _settings(exporter: DcgmExporter, port: int) -> list[Json]:
    """Returns the settings as variables, whose names stay the same while the config file's keys change."""
    resources = [*([settings.SHARED_RESOURCE] if exporter.shared_gpus else []), *exporter.extra_resource_names]
    values = {
        settings.KUBERNETES: True,
        settings.LISTEN: f":{port}",
        settings.COUNTERS: f"{_FOLDER}/{_FILE}",
        settings.INTERVAL: str(exporter.interval_seconds * 1000),
        settings.REQUIRE_GPUS: True,
        settings.ENGINE: exporter.host_engine,
        settings.ID_TYPE: exporter.gpu_id_type != "uid" and exporter.gpu_id_type,
        settings.VIRTUAL_GPUS: exporter.shared_gpus,
        settings.RESOURCE_NAMES: ",".join(dict.fromkeys(resources)),
        settings.DRA: exporter.dra,
        settings.POD_LABELS: bool(exporter.pod_label_patterns),
        # The kubelet would rewrite `$$` and `$(...)`.
        settings.POD_LABEL_PATTERNS: re.sub(r"\$(?=[$(])", "$$", ",".join(exporter.pod_label_patterns)),
        settings.POD_UID: exporter.pod_uid,
    }
    address = {"NODE_IP": "status.hostIP"} if "$(NODE_IP)" in (exporter.host_engine or "") else {}
    literals = {setting.variable: "true" if value is True else str(value) for setting, value in values.items() if value}
    return [*builders.field_env(NODE_NAME="spec.nodeName", **address), *builders.env(**literals)]


def _with_own_libraries(env: list[Json], image: str) -> list[Json]:
    """Adds the distroless image's DCGM folder to the library path, since some runtimes drop it from the cache."""
    values = {variable["name"]: variable["value"] for variable in env}
    if "distroless" in image or release_of(image) >= (4, 8, 2):  # From then on there is no other image.
        values["LD_LIBRARY_PATH"] = ":".join(filter(None, (values.get("LD_LIBRARY_PATH"), *_DCGM_FOLDERS)))
    return builders.env(**values)


def _security(target: Target, driver: DriverLayout, *, profiling: bool) -> Json:
    """Returns the security context. The exporter is always root, since the kubelet's socket belongs to root."""
    if driver.mounted or admission.needs_scc(target):  # For the device files, or for that socket under SELinux.
        return {"runAsUser": 0, "privileged": True}
    admin = profiling or any(platform.injection_needs_sys_admin for platform in target.platforms)
    capabilities = {"drop": ["ALL"], **({"add": ["SYS_ADMIN"]} if admin else {})}
    return {"runAsUser": 0, **builders.unprivileged(), "capabilities": capabilities}


def _off_the_platforms_nodes(target: Target) -> list[Json]:
    """Returns the requirement that keeps this exporter off the nodes where the platform runs its own."""
    label = target.platform.own_metrics_exporter
    if not isinstance(label, str):
        return []
    key, _, value = label.partition("=")
    return [{"key": key, "operator": "NotIn", "values": [value]}]
