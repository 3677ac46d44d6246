"""Reads the values of Node Feature Discovery's chart, on its own or inside NVIDIA's or AMD's."""

from typing import Any

from cdk8s_gpu.agents.chart_props import ChartProps
from cdk8s_gpu.agents.nfd.description import REPOSITORY, VERSION
from cdk8s_gpu.agents.nfd.props import FeatureDiscoveryProps
from cdk8s_gpu.agents.nfd.serving import Component, serving
from cdk8s_gpu.charts.chart import ACCOUNT_KEYS, COMMON_KEYS, HelmChart, plain_toleration
from cdk8s_gpu.charts.draft import Draft, pull_secrets
from cdk8s_gpu.charts.keys import Open, difference
from cdk8s_gpu.charts.values import Values
from cdk8s_gpu.model import Json, Version, tag_of, version_in
from cdk8s_gpu.model.props import OMITTED
from cdk8s_gpu.render import WorkloadProps, builders, label_in
from cdk8s_gpu.render.kube_types import PROBE_HANDLERS
from cdk8s_gpu.render.monitoring import Monitoring

_PROBES = {"startupProbe": "startup_probe", "livenessProbe": "liveness_probe", "readinessProbe": "readiness_probe"}

_TOPOLOGY_KEYS = (
    *("config", "createCRDs", "daemonsetAnnotations", "kubeletConfigPath", "kubeletPodResourcesSockPath"),
    *("kubeletStateDir", "podSetFingerprint", "securityContext", "updateInterval", "watchNamespace", "healthPort"),
)
_RESOURCES = {  # The request for CPU and memory, the memory limit, and the CPU limit of v0.16.0.
    "master": ("100m", "128Mi", "4Gi", "300m"),
    "worker": ("5m", "64Mi", "512Mi", "200m"),
    "gc": ("10m", "128Mi", "1Gi", "20m"),
}

VERSIONS: tuple[Version, Version] = (0, 15, 0), VERSION

_GRPC_ONLY = "NFD is rendered with its NodeFeature API, which replaces gRPC"


def _of_each(keys: str) -> str:
    return " ".join(f"{component}.{key}" for component in _RESOURCES for key in keys.split())


_ADDED_KEYS: dict[Version, str] = {
    (0, 16, 0): "priorityClassName featureGates prometheus.scrapeInterval",
    (0, 16, 3): "master.revisionHistoryLimit gc.revisionHistoryLimit",
    (0, 16, 4): "worker.revisionHistoryLimit",
    (0, 16, 5): _of_each("hostNetwork extraEnvs"),
    (0, 17, 0): "master.extraArgs gc.extraArgs",
    (0, 17, 2): "worker.extraArgs",
    (0, 18, 0): f"global.imagePullSecrets worker.updateStrategy {_of_each('dnsPolicy podDisruptionBudget')}",
    (0, 19, 0): f"worker.ownerRefs {_of_each('networkPolicy hostUsers labels initContainers')}",
}
"""The keys that each version of the chart began to read. Probes can be given in every version, so they are not here."""


def _default_probes(component: Component, version: Version) -> Json:
    fields = serving(component, version, None, OMITTED, OMITTED).fields
    return {name: fields[name] for name in _PROBES if name in fields}


def keys(version: Version) -> Json:
    """Returns the keys of every known version of the chart, with the defaults of this one."""
    gates = {"NodeFeatureAPI": True} if (0, 16) <= version < (0, 17) else {}
    gates |= {"NodeFeatureGroupAPI": False} if (0, 16) <= version < (0, 19) else {}
    return {
        **COMMON_KEYS,
        "namespaceOverride": "",
        "image": {"repository": REPOSITORY, "tag": "", "pullPolicy": "IfNotPresent"},
        "imagePullSecrets": [],
        "priorityClassName": "",
        "featureGates": Open(gates),
        "enableNodeFeatureApi": True,
        "checksumValuesOnly": False,
        "postDeleteCleanup": True,
        "master": _master_keys(version),
        "worker": _worker_keys(version),
        "gc": {**_workload_keys("gc", version), **_deployment_keys(), "interval": "1h"},
        "topologyUpdater": {
            **dict.fromkeys((*_workload_keys("gc", version), *_TOPOLOGY_KEYS), object),
            "enable": False,
        },
        "tls": {"enable": False, "certManager": False, "certManagerCertificate": Open()},
        "prometheus": {"enable": False, "scrapeInterval": "10s", "labels": Open()},
    }


def _master_keys(version: Version) -> Json:
    roles = ["node-role.kubernetes.io/control-plane"]
    if version < (0, 18):
        roles.insert(0, "node-role.kubernetes.io/master")
    preferred = [{"weight": 1, "preference": {"matchExpressions": [label_in(role, [""])]}} for role in roles]
    return {
        **_workload_keys("master", version),
        **_deployment_keys(),
        **_master_and_worker_keys(),
        "affinity": Open({"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}}),
        "tolerations": [plain_toleration(role) for role in roles],
        "instance": str,
        "resyncPeriod": str,
        "denyLabelNs": [],
        "extraLabelNs": [],
        "resourceLabels": [],
        "enableTaints": False,
        "nfdApiParallelism": int,
        "crdController": bool,
        "featureRulesController": bool,
        "featureApi": object,
        "service": {"type": "ClusterIP", "port": 8080},
    }


def _worker_keys(version: Version) -> Json:
    return {
        **_workload_keys("worker", version),
        **_master_and_worker_keys(),
        "daemonsetAnnotations": Open(),
        "priorityClassName": "",
        "mountUsrSrc": False,
        "ownerRefs": ["pod", "ds"] if version >= (0, 19) else [],
        "updateStrategy": Open({"rollingUpdate": {"maxUnavailable": "10%"}} if version >= (0, 19) else {}),
    }


def _master_and_worker_keys() -> Json:
    locked = {**builders.unprivileged(), "readOnlyRootFilesystem": True, "runAsNonRoot": True}
    return {"config": Open(), "securityContext": Open(locked), "healthPort": 8082}


def _deployment_keys() -> Json:
    budget = {"enable": False, "minAvailable": object, "maxUnavailable": object, "unhealthyPodEvictionPolicy": object}
    return {"replicaCount": 1, "deploymentAnnotations": Open(), "podDisruptionBudget": budget}


def _workload_keys(component: Component, version: Version) -> Json:
    cpu, memory, memory_limit, cpu_limit = _RESOURCES[component]
    resources = builders.resources(cpu, memory, memory_limit)
    if version == (0, 16, 0):
        resources = builders.resources(cpu, memory, memory_limit, cpu_limit)
    probes = _default_probes(component, version)
    if version >= (0, 18):  # The values hold only the timings.
        probes = {name: _timings_of(probe) for name, probe in probes.items()}
    return {
        "enable": True,
        "port": 8080,
        "metricsPort": 8081,
        "serviceAccount": ACCOUNT_KEYS,
        "rbac": {"create": True},
        "networkPolicy": {"enabled": False, "egress": object, "ingress": object},
        "resources": Open(resources if version >= (0, 16) else {}),
        "hostNetwork": False,
        "hostUsers": bool,
        "dnsPolicy": "ClusterFirstWithHostNet",
        "revisionHistoryLimit": int,
        **{name: Open(probes.get(name, {}), always_listed=False) for name in _PROBES},
        **dict.fromkeys(("podSecurityContext", "nodeSelector", "affinity", "annotations", "labels"), Open()),
        **{name: [] for name in ("extraArgs", "extraEnvs", "initContainers", "tolerations")},
    }


def _timings_of(probe: Json) -> Json:
    return {name: value for name, value in probe.items() if name not in PROBE_HANDLERS}


def props(values: Values, version: Version) -> ChartProps:
    return ChartProps(feature_discovery=feature_discovery(values, version))


def feature_discovery(values: Values, version: Version, parent: Values | None = None) -> FeatureDiscoveryProps | None:
    """Returns the props for NFD's values, or None if they turn it off.

    `parent` holds the values of the chart that bundles this one.
    """
    if not (values["master.enable"] or values["worker.enable"]):
        values.switched_off("", "worker.enable")
        return None
    values.drop_unread(version, _ADDED_KEYS, {})
    release = _release(values["image.tag"], version)
    draft = Draft(values, version=tag_of(release))
    draft.take(name="fullnameOverride", namespace="namespaceOverride")
    for component in ("master", "worker"):
        draft.set(f"{component}_config", values[f"{component}.config"] or None, f"{component}.config")
    secrets = pull_secrets(values) or pull_secrets(values, "global.imagePullSecrets")
    if not secrets and parent and version >= (0, 19):
        secrets = pull_secrets(parent, "global.imagePullSecrets")
    components: list[Component] = ["master", "worker"]
    if _has_gc(values, version):
        draft.take(gc_interval="gc.interval")
        components.append("gc")
    else:
        draft.set("gc", False)
    for component in components:
        draft.set(component, _workload_props(values, component, release, secrets))
        draft.take(**{f"{component}_port": f"{component}.{'port' if release >= (0, 18) else 'metricsPort'}"})
    if (0, 16, 5) <= release < (0, 18):
        draft.take(grpc_health_port="master.healthPort")
        if values["worker.healthPort"] != values["master.healthPort"]:
            values.report("worker.healthPort", "the master's and the worker's are one prop, grpc_health_port")
    if values.is_on("prometheus", "enable"):
        monitoring = Draft(values.under("prometheus"), alerts=False)
        monitoring.set("interval", values["prometheus.scrapeInterval"], "scrapeInterval")
        monitoring.take(labels="labels")
        draft.set("monitoring", monitoring.build(Monitoring))
    _report_unsupported(values, release)
    return draft.build(FeatureDiscoveryProps)


def _has_gc(values: Values, version: Version) -> bool:
    """Tells whether the chart runs gc. Before v0.17 it does so only where there are objects to collect."""
    if not values.is_on("gc", "enable"):
        return False
    uses_api = values.peek("enableNodeFeatureApi") and values.peek("featureGates.NodeFeatureAPI") is not False
    if version >= (0, 17) or uses_api or values.peek("topologyUpdater.enable"):
        return True
    values.switched_off("gc", "enableNodeFeatureApi")
    return False


def _release(tag: str | None, chart: Version) -> Version:
    """Returns the release that the image runs. Flags and ports must suit that, and it may not be the chart's own."""
    release = version_in(tag)
    return release if VERSIONS[0][:2] <= release[:2] <= VERSIONS[1][:2] else chart


def _report_unsupported(values: Values, release: Version) -> None:
    values.unsupported("topologyUpdater", "enable", "the topology updater is not rendered here; keep the release's")
    values.unsupported("tls", "enable", _GRPC_ONLY)
    values.leave("master.service", _GRPC_ONLY)
    if release < (0, 17) and not values["enableNodeFeatureApi"]:
        values.report("enableNodeFeatureApi", f"{_GRPC_ONLY}; roll the worker out before the master")
    if not values["worker.enable"]:
        values.report("worker.enable", "the worker is always rendered")
    for component in ("master", "worker", "gc"):
        values.unsupported(f"{component}.networkPolicy", "enabled", "no NetworkPolicy is rendered; keep the release's")
    for component in ("master", "gc"):
        values.unsupported(f"{component}.podDisruptionBudget", "enable", "no budget is rendered; keep the release's")
    values.leave("postDeleteCleanup", "there are no hooks, so labels are never pruned")


def _workload_props(chart: Values, component: Component, release: Version, secrets: list[Json]) -> WorkloadProps:
    values, worker = chart.under(component), component == "worker"
    draft = Draft(values)
    draft.take_image(chart, tag_of(release))
    if chart.given("image.pullPolicy"):
        draft.set("image_pull_policy", chart["image.pullPolicy"], "image.pullPolicy", chart)
    if values.given("priorityClassName") or chart.given("priorityClassName"):
        source = values if values["priorityClassName"] else chart
        draft.set("priority_class_name", source["priorityClassName"] or False, "priorityClassName", source)
    draft.take(host_network="hostNetwork", replicas="replicaCount")
    if component == "master" and not values["enable"]:
        draft.set("replicas", 0)
    if values.given("updateStrategy"):  # With none, Kubernetes replaces one pod at a time.
        draft.set("update_strategy", _strategy(values["updateStrategy"]), "updateStrategy")
    draft.take_or_off(affinity="affinity", node_selector="nodeSelector", tolerations="tolerations")
    if worker and not values.given("tolerations"):  # The library's worker stays off control-plane nodes.
        roles = [one for one in values.default("tolerations") if one["key"].startswith("node-role.kubernetes.io/")]
        draft.set("extra_tolerations", roles or None)
    draft.take_or_off(resources="resources", security_context="securityContext")
    draft.take_or_off(extra_env="extraEnvs", init_containers="initContainers")
    draft.take_or_off(pod_labels="labels", pod_annotations="annotations")
    draft.take_or_off(annotations="daemonsetAnnotations" if worker else "deploymentAnnotations")
    draft.set("extra_args", [*_flags(chart, component, release), *values.strings("extraArgs")] or None, "extraArgs")
    if worker and values["mountUsrSrc"]:
        draft.set("extra_volumes", [builders.host_volume("host-usr-src", "/usr/src")])
        draft.set("extra_volume_mounts", [builders.mount("host-usr-src", "/host-usr/src", read_only=True)])
    if (limit := values["revisionHistoryLimit"]) is not None:
        draft.patch({"spec": {"revisionHistoryLimit": limit}})
    timings = _take_probes(draft, values, _default_probes(component, release))
    draft.patch_pod(
        imagePullSecrets=secrets,
        securityContext=values.typed("podSecurityContext", "core.v1.PodSecurityContext"),
        dnsPolicy=values["dnsPolicy"] if values.given("dnsPolicy") else None,
        hostUsers=values["hostUsers"],
        containers=[{"name": component, **timings}] if timings else None,
    )
    return draft.build(WorkloadProps)


def _strategy(strategy: Json | None) -> Any:
    """Returns the prop `update_strategy`. Helm merges `OnDelete` over a default budget, which is dropped here."""
    return "OnDelete" if strategy and strategy.get("type") == "OnDelete" else strategy or 1


def _take_probes(draft: Draft, values: Values, defaults: Json) -> Json:
    """Sets each probe that has a handler of the user's, and returns a patch of the other probes' timings.

    Those keep the library's handler, which suits the cluster's version.
    """
    timings = {}
    for key, prop in _PROBES.items():
        if not values.given(key):
            continue
        probe, default = values.typed(key, "core.v1.Probe"), defaults.get(key, {})
        if probe is None:
            draft.set(prop, False)
            continue
        handlers = [name for name in PROBE_HANDLERS if values.given(f"{key}.{name}")]
        own = {name: value for name, value in probe.items() if name not in PROBE_HANDLERS or name in handlers}
        if own.keys() & PROBE_HANDLERS:
            draft.set(prop, own, key)
        elif handlers:
            raise values.error(key, "its handler is null. Give another handler, or make the whole probe null.")
        elif default:
            if changes := difference(_timings_of(default), own):
                timings[key] = changes
        elif own:
            values.report(key, "this release has no such probe; give it a handler")
    return timings


def _flags(chart: Values, component: Component, release: Version) -> list[str]:
    values = chart.under(component)
    flags: Json = {}
    if component == "master":
        flags = {
            "instance": values["instance"],
            "extra-label-ns": ",".join(values.strings("extraLabelNs")),
            "deny-label-ns": ",".join(values.strings("denyLabelNs")),
            "enable-taints": values["enableTaints"] or None,
            "resync-period": values["resyncPeriod"],
            "nfd-api-parallelism": values["nfdApiParallelism"] or None,
        }
        if release < (0, 17):
            flags["resource-labels"] = ",".join(values.strings("resourceLabels"))
            flags["featurerules-controller"] = values["featureRulesController"]
            wanted = values["crdController"]
            if wanted is False or (wanted is None and values["instance"]):
                flags["crd-controller"] = False
    args = [f"-{name}={_text(value)}" for name, value in flags.items() if value not in (None, "")]
    if component == "worker" and release >= (0, 19) and values.given("ownerRefs"):
        args.append(f"-owner-refs={','.join(values.strings('ownerRefs'))}")
    if component != "gc" and release >= (0, 16):
        args += _feature_gates(chart)
    return args


def _feature_gates(values: Values) -> list[str]:
    args = []
    for gate, on in (values["featureGates"] or {}).items():
        if _text(on) not in ("true", "false"):
            raise values.error("featureGates", f".{gate}: got {on!r}. Give true or false.")
        if gate == "NodeFeatureAPI" and _text(on) == "false":
            values.report(f"featureGates.{gate}", _GRPC_ONLY)
        elif values.given(f"featureGates.{gate}"):
            args.append(f"-feature-gates={gate}={_text(on)}")
    return args


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


CHART = HelmChart("node-feature-discovery", keys, props, VERSIONS)
