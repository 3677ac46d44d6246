"""Reads the values of NVIDIA's dcgm-exporter chart, each version with its own defaults and image."""

import posixpath
import re
from typing import Any

from cdk8s_gpu.agents.chart_props import ChartProps
from cdk8s_gpu.agents.choices import MetricsExporterProps
from cdk8s_gpu.agents.dcgm_exporter import settings
from cdk8s_gpu.agents.dcgm_exporter.counter_file import DEFAULT_COUNTERS, counters_text, release_of
from cdk8s_gpu.agents.dcgm_exporter.description import NAME, RELEASE, REPOSITORY, TAGS
from cdk8s_gpu.agents.dcgm_exporter.props import DcgmExporter
from cdk8s_gpu.agents.exporter_checks import POD_RESOURCES
from cdk8s_gpu.analysis.inventory import dig, flag
from cdk8s_gpu.charts.chart import ACCOUNT_KEYS, COMMON_KEYS, HelmChart
from cdk8s_gpu.charts.draft import Draft, pull_secrets
from cdk8s_gpu.charts.keys import Open, merged
from cdk8s_gpu.charts.values import Values
from cdk8s_gpu.model import Json, Version, shown, version_in
from cdk8s_gpu.model.secrets import masked
from cdk8s_gpu.model.versions import version_text
from cdk8s_gpu.render import builders
from cdk8s_gpu.render.monitoring import Monitoring

_CONFIG_MAP = "exporter-metrics-config-map"
_CONTROL_PLANE = builders.toleration("node-role.kubernetes.io/control-plane", "NoSchedule")

_EARLIER_TAGS = (
    *("3.0.4-3.0.0", "3.1.3-3.1.2", "3.1.6-3.1.3", "3.1.7-3.1.4", "3.1.8-3.1.5", "3.2.5-3.1.7", "3.3.0-3.2.0"),
    *("3.3.3-3.3.0", "3.3.3-3.3.1", "3.3.5-3.4.0", "3.3.5-3.4.1", "3.3.6-3.4.2", "3.3.7-3.5.0", "3.3.8-3.6.0"),
    *("3.3.9-3.6.1", "4.0.0-4.0.1", "4.1.1-4.0.3", "4.1.1-4.0.4", "4.2.0-4.1.0", "4.2.3-4.1.1", "4.2.3-4.1.3"),
    *("4.2.3-4.2.0", "4.3.1-4.4.0", "4.3.1-4.4.1", "4.4.0-4.5.0", "4.4.1-4.5.2", "4.4.1-4.6.0", "4.4.2-4.7.1"),
    *("4.5.1-4.8.0", "4.5.2-4.8.1", "4.5.3-4.8.2"),
)
"""DCGM's version, then the chart's. The image's tag ends in the name of its base."""
_ADDED_KEYS: dict[Version, str] = {
    (3, 1, 2): "priorityClassName",
    (3, 1, 7): "rollingUpdate runtimeClassName",
    (3, 2, 0): "podLabels",
    (3, 6, 0): "customMetrics",
    (4, 0, 1): "basicAuth tlsServerConfig",
    (4, 2, 0): "kubernetes.enablePodLabels livenessProbe readinessProbe debugDump",
    (4, 4, 0): "initContainers kubernetesDRA serviceMonitor.metricRelabelings",
    (4, 4, 1): "kubernetes.enablePodUID",
    (4, 6, 0): "hostPID kubernetes.podLabelAllowlistRegex",
    (4, 8, 3): "startupProbe image.digest daemonSetAnnotations config configMap networkPolicy",
}
"""The keys that each version of the chart began to read."""
_NOT_IN_EARLIER_LISTS = re.compile(r"_EXP_|_ECC_|_NVLINK_RECOVERY_|_PENDING|_THERMAL_")
"""Matches our default counters that the earlier charts lack. An exporter exits on one that it does not know."""

_VOLUME = "exporter-metrics-volume"
_TIMINGS = dict.fromkeys(("initialDelaySeconds", "periodSeconds", "timeoutSeconds", "failureThreshold"), int)
_POD_MONITORS_LABELS = {
    "__meta_kubernetes_endpoint_node_name": "__meta_kubernetes_pod_node_name",
    **{f"exported_{label}": label for label in ("namespace", "pod", "container")},
}


def keys(version: Version) -> Json:
    """Returns the keys of every known version of the chart, with the defaults of this one."""
    early, reshaped, hardened = version <= (4, 8, 2), version >= (4, 9), version >= (4, 7)
    security: Json = {"runAsNonRoot": False, "runAsUser": 0, "capabilities": {"add": ["SYS_ADMIN"]}}
    resources: Json = {}
    if hardened:
        security = merged(security, {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}})
        resources = builders.resources("100m", "128Mi", "512Mi" if version >= (4, 8) else "256Mi", "200m")
    path = _counters_path(version)
    file, mounts_list = posixpath.basename(path), (3, 6) <= version < (4, 9)
    volume = {"name": _VOLUME, "configMap": {"name": _CONFIG_MAP, "items": [{"key": "metrics", "path": file}]}}
    delay = {} if reshaped else {"initialDelaySeconds": 45}
    return {
        **COMMON_KEYS,
        **dict.fromkeys(("podLabels", "podAnnotations", "daemonSetAnnotations", "podSecurityContext"), Open()),
        **dict.fromkeys(("nodeSelector", "affinity"), Open()),
        **{name: [] for name in ("imagePullSecrets", "initContainers", "extraHostVolumes")},
        "extraEnv": object,
        "mapPodsMetrics": False,
        "enabled": bool,  # The switch in a chart that bundles this one.
        "namespaceOverride": "",
        "image": {"repository": REPOSITORY, "tag": "", "digest": "", "pullPolicy": "IfNotPresent"},
        "arguments": ["-f", path] if early else [],
        "hostPID": False,
        "hostNetwork": False,
        "runtimeClassName": "",
        "priorityClassName": "system-node-critical" if version >= (4, 8, 2) else "",
        "serviceAccount": {**ACCOUNT_KEYS, "automountServiceAccountToken": bool},
        "rollingUpdate": Open({"maxUnavailable": 1, "maxSurge": 0}),
        "securityContext": Open(security),
        "tolerations": [_CONTROL_PLANE] if hardened else [],
        "kubeletPath": POD_RESOURCES,
        "resources": Open(resources),
        "customMetrics": str,
        "extraConfigMapVolumes": [volume] if mounts_list else [],
        "extraVolumeMounts": [{"name": _VOLUME, "mountPath": path, "subPath": file}] if mounts_list else [],
        "livenessProbe": {**_TIMINGS, **delay, "periodSeconds": 5},
        "readinessProbe": {**_TIMINGS, **delay},
        "startupProbe": {**_TIMINGS, "enabled": True, "periodSeconds": 5, "failureThreshold": 60},
        "service": {
            "enable": True,
            "enabled": True,
            "type": "ClusterIP",
            "internalTrafficPolicy": "Cluster",
            "clusterIP": "",
            "port": settings.PORT,
            "address": f":{settings.PORT}",
            "annotations": Open(),
            "webReadTimeout": "10s",
            "webWriteTimeout": "30s",
        },
        "serviceMonitor": {
            "enabled": True,
            "apiVersion": "monitoring.coreos.com/v1",
            "honorLabels": False,
            "interval": "15s" if early else "30s",
            "scrapeTimeout": "10s" if early else "25s",
            "additionalLabels": Open(),
            "relabelings": [],
            "metricRelabelings": [],
        },
        "kubernetes": {
            "enablePodLabels": False,
            "enablePodUID": False,
            "podLabelAllowlistRegex": [],
            "rbac": {"create": True},
        },
        "kubernetesDRA": {"enabled": False},
        "tlsServerConfig": {
            "enabled": False,
            "autoGenerated": True,
            "certFilename": "tls.crt",
            "keyFilename": "tls.key",
            "caFilename": "ca.crt",
            "existingSecret": "",
            "clientAuthType": "",
            "key": "",
            "cert": "",
            "ca": "",
        },
        "basicAuth": {"users": Open()},
        "debugDump": {
            "enabled": False,
            "directory": "/tmp/dcgm-exporter-debug",
            "retention": 24,
            "compression": True,
            "sizeLimit": "512Mi",
        },
        "config": Open(always_listed=False),
        "configMap": {"existingName": "", "key": "config.yaml"},
        "networkPolicy": {"enabled": False, "allowedPeers": []},
    }


def _counters_path(version: Version) -> str:
    return settings.IMAGE_COUNTERS if version >= (4,) else "/etc/dcgm-exporter/dcp-metrics-included.csv"


def _tag(version: Version) -> str:
    """Returns the tag of the chart's image. It is empty for a version that is not known."""
    base = "ubuntu20.04" if version < (3, 2) else "ubuntu22.04" if version < (4, 8) else "distroless"
    earlier = {version_in(tag.partition("-")[2]): f"{tag}-{base}" for tag in _EARLIER_TAGS}
    return (earlier | TAGS).get(version, "")


def props(values: Values, version: Version) -> ChartProps:
    if values["enabled"] is False:
        values.switched_off("", "enabled")
        return ChartProps()
    values.drop_unread(version, _ADDED_KEYS, {})
    draft, exporter = Draft(values), Draft(values)
    _take_image(draft, values, version)
    _take_pod(draft, values, version)
    _take_files(draft, exporter, values, version)
    _take_settings(exporter, values)
    if _is_protected(values):
        values.accept("serviceMonitor")  # The release's own is kept.
    elif values.is_on("serviceMonitor"):
        draft.set("monitoring", _monitoring(values))
    values.unsupported("debugDump", "enabled", "pass its flags in `extra_args`, with a volume for the files")
    values.unsupported("networkPolicy", "enabled", "no NetworkPolicy is rendered; add yours to the cluster")
    values.leave("service", "no Service is rendered, since a PodMonitor needs none")
    draft.set("exporter", exporter.build(DcgmExporter))
    return ChartProps(metrics_exporter=draft.build(MetricsExporterProps))


def _is_protected(values: Values) -> bool:
    """Tells whether the port needs TLS or a password. Only a takeover can keep that, so it is refused otherwise."""
    in_use = {"tlsServerConfig": values.is_on("tlsServerConfig"), "basicAuth": values["basicAuth.users"]}
    sections = [name for name, is_on in in_use.items() if is_on]
    if sections and not values.is_live:
        raise values.error(
            sections[0],
            "no prop stands for it, and without it anyone could read the port. A takeover keeps it, so give `migrate` "
            f"the release's --manifest. For a new install, ignore {' and '.join(sections)}, mount a web config of "
            f"your own, and name that in {settings.WEB_CONFIG.variable}.",
        )
    for name in sections:
        values.accept(name)
    return bool(sections)


def _take_image(draft: Draft, values: Values, version: Version) -> None:
    if values["image.tag"] or _tag(version):
        draft.take_image(values, _tag(version), pinned=values.pins_images)
    elif not (values["image.digest"] or values.is_live):
        problem = f"the image of chart {version_text(version)} is not known"
        raise values.error("image.tag", f"{problem}. Give its tag, which `helm get manifest` shows, in a later file.")
    values.accept("image.repository")
    if digest := values["image.digest"]:
        tag = f":{values['image.tag']}" if values["image.tag"] else ""
        draft.set("image", f"{values['image.repository']}{tag}@{digest}", "image")
    draft.take(image_pull_policy="image.pullPolicy")


def _take_pod(draft: Draft, values: Values, version: Version) -> None:
    draft.take(name="fullnameOverride", namespace="namespaceOverride", host_network="hostNetwork")
    draft.take(runtime_class_name="runtimeClassName", priority_class_name="priorityClassName")
    draft.take_or_off(
        node_selector="nodeSelector",
        pod_labels="podLabels",
        pod_annotations="podAnnotations",
        annotations="daemonSetAnnotations",
        resources="resources",
        security_context="securityContext",
        init_containers="initContainers",
        tolerations="tolerations",
    )
    # The chart selects no nodes, so the library's affinity would take the exporter off any that lack its labels.
    draft.set("affinity", values["affinity"] or False, "affinity")
    if not values.given("tolerations"):
        draft.set("extra_tolerations", values.default("tolerations") or None)
    if version < (4, 7):  # These pods had no limits, and these images set their own capabilities as they start.
        draft.set("resources", values["resources"] or False, "resources")
        draft.set("security_context", values["securityContext"] or False, "securityContext")
    if values.given("rollingUpdate"):
        rolling = {"type": "RollingUpdate", **builders.compact({"rollingUpdate": values["rollingUpdate"]})}
        draft.set("update_strategy", rolling, "rollingUpdate")
    for name in ("liveness", "readiness", "startup"):
        if values.given(section := f"{name}Probe"):
            timings = values[section]
            probe = timings.pop("enabled", True) and builders.http_probe("/health", "metrics", **timings)
            draft.set(f"{name}_probe", probe, section)
    draft.patch_pod(
        hostPID=values["hostPID"] or None,
        imagePullSecrets=pull_secrets(values),
        securityContext=values.typed("podSecurityContext", "core.v1.PodSecurityContext"),
    )


def _take_settings(draft: Draft, values: Values) -> None:
    """Sets the exporter's props from the keys of 4.8, and from the config file that replaces them in 4.9."""
    kubernetes = "config.sources.kubernetes"
    draft.take(port="service.port", pod_uid="kubernetes.enablePodUID", dra="kubernetesDRA.enabled")
    draft.take(host_engine="config.sources.dcgm.hostengine", gpu_id_type=f"{kubernetes}.gpu_id_type")
    draft.take(shared_gpus=f"{kubernetes}.virtual_gpus", pod_uid=f"{kubernetes}.pod_uid")
    draft.take(extra_resource_names=f"{kubernetes}.additional_resource_names")
    if values["config.sources.dra.mode"] == "kubernetes":
        draft.set("dra", True)
    for switch, patterns in (
        ("kubernetes.enablePodLabels", "kubernetes.podLabelAllowlistRegex"),
        (f"{kubernetes}.pod_labels.enabled", f"{kubernetes}.pod_labels.allow"),
    ):
        if values[switch]:
            draft.set("pod_label_patterns", values[patterns] or [".*"], patterns)
    if values.peek("service.address") == f":{values['service.port']}":
        values.accept("service.address")
    values.leave("service.address", "the exporter listens on `service.port`, on every address")
    values.leave("config", "the exporter's config file is not rendered; `DcgmExporter` has its settings")


def _take_files(draft: Draft, exporter: Draft, values: Values, version: Version) -> None:
    """Carries over volumes, variables and flags. Our counter list replaces the chart's own, and no other."""
    volumes = [*_entries(values, "extraConfigMapVolumes", "Volume"), *_host_volumes(values)]
    mounts, env = _entries(values, "extraVolumeMounts", "VolumeMount"), _variables(values)
    of_chart = {volume["name"] for volume in volumes if dig(volume, "configMap", "name") == _CONFIG_MAP}
    arguments, path = _without_flag(_arguments(values), settings.COUNTERS)
    others, config_map = _without_flag(arguments, settings.COUNTERS_FROM_API)
    if config_map.endswith(f":{_CONFIG_MAP}"):  # Ours is mounted, so the exporter needs no right to read it.
        arguments = others
        values.report("arguments", f"the list is mounted; if you edited {_CONFIG_MAP}, give its text as `counters`")
    usual = _counters_path(version)
    named = [variable for variable in env if variable["name"] == settings.COUNTERS.variable and "value" in variable]
    path = path or (named[-1]["value"] if named else usual)
    sources = {mount["name"] for mount in mounts if mount["mountPath"].rstrip("/") in (path, posixpath.dirname(path))}
    if sources - of_chart or not (sources or path == usual):
        arguments = ["-f", path, *arguments]
        values.leave("customMetrics", f"the exporter reads {path}, so it has no effect")
    elif values["customMetrics"]:
        exporter.take(counters="customMetrics")
    elif (release := release_of(f"{NAME}:{values['image.tag']}") or version) < (4, 8, 2):
        exporter.set("counters", _earlier_counters(release))
    if values.given("kubeletPath"):
        volumes.append(builders.host_volume("pod-gpu-resources", values["kubeletPath"]))
    draft.set("extra_args", arguments or None, "arguments")
    draft.set("extra_env", [variable for variable in env if variable not in named] or None, "extraEnv")
    for prop, entries in (("extra_volumes", volumes), ("extra_volume_mounts", mounts)):
        draft.set(prop, [entry for entry in entries if entry["name"] not in of_chart] or None)
    _take_rights(exporter, env, arguments)


def _earlier_counters(version: Version) -> str:
    """Returns the list of counters that an earlier chart, or its image, has by default."""
    lines = [line for line in DEFAULT_COUNTERS if not _NOT_IN_EARLIER_LISTS.search(line.field)]
    if version < (4, 8):
        lines = [line for line in lines if line.field != "DCGM_FI_DEV_FB_RESERVED"]
    return counters_text(lines)


def _variables(values: Values) -> list[Json]:
    given = values.peek("extraEnv")
    if isinstance(given, dict) and given:
        reason = "it is a map where the chart takes a list, so these variables never reached the pod"
        values.report("extraEnv", f"{reason}; put those that you want into `extra_env`")
        return []
    if given and not isinstance(given, list):
        raise values.error("extraEnv", f"got {shown(masked(given))}. Give a list.")
    return _entries(values, "extraEnv", "EnvVar")


def _take_rights(exporter: Draft, env: list[Json], arguments: list[str]) -> None:
    """Sets the prop for each feature that a variable or a flag turns on, so that the exporter gets its rights."""
    on = {variable["name"] for variable in env if variable.get("value", "").lower() == "true"}
    for prop, setting, value in (
        ("dra", settings.DRA, True),
        ("pod_uid", settings.POD_UID, True),
        ("pod_label_patterns", settings.POD_LABELS, [".*"]),
    ):
        if setting.variable in on or flag(arguments, *setting.flags) not in (None, "false"):
            exporter.set(prop, value)


def _arguments(values: Values) -> list[str]:
    """Returns the arguments as text. The chart's template takes numbers too."""
    given = values["arguments"] or []
    if all(type(word) in (str, int) for word in given):
        return [str(word) for word in given]
    return values.strings("arguments")


def _without_flag(arguments: list[str], setting: settings.Setting) -> tuple[list[str], str]:
    """Returns the other arguments, and the value of the setting's flag."""
    rest, path, words = [], "", iter(arguments)
    for word in words:
        name, equals, value = word.lstrip("-").partition("=")
        if word.startswith("-") and name in setting.flags:
            path = value if equals else next(words, "")
        else:
            rest.append(word)
    return rest, path


def _entries(values: Values, path: str, type_name: str) -> list[Any]:
    return values.typed(path, f"core.v1.{type_name}") or []


def _host_volumes(values: Values) -> list[Json]:
    entries = values["extraHostVolumes"] or []
    for index, entry in enumerate(entries):
        if not (isinstance(dig(entry, "name"), str) and isinstance(dig(entry, "hostPath"), str)):
            raise values.error(
                "extraHostVolumes", f"[{index}]: got {shown(masked(entry))}. Give a name and a hostPath, as text."
            )
    return [builders.host_volume(entry["name"], entry["hostPath"]) for entry in entries]


def _monitoring(values: Values) -> Monitoring:
    """Returns the monitoring for the chart's ServiceMonitor. Alerts and the dashboard are off, as it has neither."""
    draft = Draft(values, alerts=False, dashboard=False)
    draft.take(labels="serviceMonitor.additionalLabels")
    draft.set("interval", values["serviceMonitor.interval"], "serviceMonitor.interval")
    for prop, key in (("relabelings", "relabelings"), ("metric_relabelings", "metricRelabelings")):
        path = f"serviceMonitor.{key}"
        draft.set(prop, [_for_pod_monitor(values, path, rule) for rule in values[path] or ()] or None, path)
    if not values["serviceMonitor.honorLabels"]:
        reason = "series keep their workload's `pod`, `namespace` and `container`, with no `exported_` before them"
        values.report("serviceMonitor.honorLabels", reason)
    values.leave("serviceMonitor", "a PodMonitor is rendered in its place")
    return draft.build(Monitoring)


def _for_pod_monitor(values: Values, path: str, rule: Any) -> Any:
    """Returns a ServiceMonitor's relabeling, with its source labels as our PodMonitor has them."""
    sources = dig(rule, "sourceLabels")
    if not isinstance(sources, list):
        return rule
    renamed = [_POD_MONITORS_LABELS.get(str(label), label) for label in sources]
    if any(str(label).startswith(("__meta_kubernetes_service_", "__meta_kubernetes_endpoint")) for label in renamed):
        values.report(path, "a rule reads a label of the Service, which is empty under a PodMonitor; adjust that rule")
    return rule | {"sourceLabels": renamed}


CHART = HelmChart(NAME, keys, props, ((3, 0, 0), RELEASE))
