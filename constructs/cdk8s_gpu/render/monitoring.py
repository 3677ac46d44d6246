"""Opt-in objects for the Prometheus Operator or Google's managed Prometheus, and for Grafana."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self

import pydantic

from cdk8s_gpu.model import ConfigError, Json, shown, suggest
from cdk8s_gpu.model.manifests import copied
from cdk8s_gpu.model.props import Props
from cdk8s_gpu.model.scalars import Labels, matching
from cdk8s_gpu.platforms._traits import OwnExporter
from cdk8s_gpu.render.builders import compact, resource
from cdk8s_gpu.render.dashboard import GpuQueries, dashboard, dashboard_text

_AlertLabel = Annotated[str, matching(r"[A-Za-z_][A-Za-z0-9_]*", "letters, digits and underscores")]
# Go takes a duration's units in any order, and Prometheus does not.
_Interval = Annotated[
    str,
    matching(
        "(?=.)" + "".join(f"([0-9]+{unit})?" for unit in ("h", "m", "s", "ms")),
        "a duration such as '30s' or '1m30s', with each unit once and the largest first",
    ),
]
_RELABELING_FIELDS = ("action", "sourceLabels", "separator", "regex", "modulus", "targetLabel", "replacement")
_ACTIONS_WITH_A_TARGET = ("replace", "hashmod", "lowercase", "uppercase", "keepequal", "dropequal")
_ACTIONS = (*_ACTIONS_WITH_A_TARGET, "keep", "drop", "labelmap", "labeldrop", "labelkeep")
_NODE_NAME = "__meta_kubernetes_pod_node_name"
_SET_BY_GOOGLE = ("project_id", "location", "cluster", "namespace", "job", "instance")
_POD_LABELS = ("namespace", "pod", "container")
_POD_PREFIX_LENGTH = 58  # The API server cuts a generated name's prefix to this.


def _relabeling(given: Mapping[str, Any]) -> Json:
    """Returns one rule in the spelling of the CRDs. Prometheus's own, such as `source_labels`, is taken too."""
    rule = {key.replace("_labels", "Labels").replace("_label", "Label"): value for key, value in given.items()}
    for key, value in rule.items():
        if key not in _RELABELING_FIELDS:
            raise ConfigError(f"got the field {shown(key)}. {suggest(key, _RELABELING_FIELDS)}")
        if key == "sourceLabels":
            if not (isinstance(value, list | tuple) and all(isinstance(label, str) for label in value)):
                raise ConfigError(f"sourceLabels is {shown(value)}. Give a list of label names.")
        elif type(value) is not (int if key == "modulus" else str):
            raise ConfigError(f"{key} is {shown(value)}. Give {'a number' if key == 'modulus' else 'a string'}.")
    action = rule.get("action", "replace").lower()
    if action not in _ACTIONS:
        raise ConfigError(f"got the action {shown(rule['action'])}. {suggest(action, _ACTIONS)}")
    if action in _ACTIONS_WITH_A_TARGET and not rule.get("targetLabel"):
        raise ConfigError(f"the action {action} needs a targetLabel. Give one.")
    return copied(rule | {"action": action})


_Relabelings = Sequence[Annotated[Mapping[str, Any], pydantic.AfterValidator(_relabeling)]]


class Monitoring(Props):
    """A PodMonitor where an agent serves metrics, and a PrometheusRule. `monitoring=True` takes the defaults."""

    labels: Labels = pydantic.Field(default={})
    """For each object: what your Prometheus selects them by, such as `{"release": "kube-prometheus-stack"}`."""
    interval: _Interval = "30s"
    """The time between two scrapes."""
    alerts: bool = True
    """Whether to render the PrometheusRule. The alerts about missing agents need kube-state-metrics."""
    alert_labels: dict[_AlertLabel, str] = pydantic.Field(default={})
    """Added to each alert, for routing. `severity` replaces the default. A value is a Prometheus template if it
    parses as one, and is plain text otherwise."""
    expect_nodes: bool = False
    """Also alert while an agent selects no node at all. Turn it on only where its pools never scale to zero."""
    relabelings: _Relabelings = ()
    """Rules for each scrape's target, as the Prometheus Operator writes them. They follow ours for `node`."""
    metric_relabelings: _Relabelings = ()
    """Rules for each scraped series, such as one that drops it."""
    stack: Literal["prometheus-operator", "google"] = "prometheus-operator"
    """`google` renders a ClusterPodMonitoring and ClusterRules, for Google's managed Prometheus."""
    dashboard: bool = True
    """For a GPU exporter, whether to render a dashboard in a ConfigMap, which Grafana's sidecar loads."""

    @pydantic.model_validator(mode="after")
    def _relabelings_can_work(self) -> Self:
        for rule in (*self.relabelings, *self.metric_relabelings):
            if rule.get("targetLabel") == "job" and (self.alerts or self.dashboard):
                raise ConfigError(
                    "a relabeling sets `job`, by which the alerts and the dashboard find their series. "
                    "Use another label, or pass alerts=False and dashboard=False."
                )
            if self.stack == "google":
                _for_google(rule)
        return self


def _for_google(rule: Mapping[str, Any]) -> Json:
    """Returns a rule as Google's stack takes it. That relabels only series, where the node's name is in `node`."""
    sources = ["node" if label == _NODE_NAME else label for label in rule.get("sourceLabels", ())]
    unseen = [label for label in sources if label.startswith("__") and label != "__name__"]
    if unseen:
        raise ConfigError(f"Google's managed Prometheus has no label {unseen[0]} to relabel from. Remove that rule.")
    if rule["action"] not in ("replace", "hashmod", "keep", "drop", "labeldrop", "labelkeep"):
        raise ConfigError(f"Google's managed Prometheus has no action {rule['action']}. Remove that rule.")
    if rule.get("targetLabel") in _SET_BY_GOOGLE:
        raise ConfigError(f"Google's managed Prometheus sets the label {rule['targetLabel']} itself. Use another name.")
    return {**rule, "sourceLabels": sources} if sources else dict(rule)


class Telemetry(NamedTuple):
    """A GPU exporter's alerts and dashboard. Each function takes the label matchers for that exporter's series."""

    title: str
    alerts: Callable[[str], Sequence[Json]]
    queries: Callable[[str], GpuQueries]

    def expressions(self, settings: Monitoring | None) -> str:
        """Returns all the PromQL that these settings render, from which an exporter learns what it must export."""
        if not settings:
            return ""
        panels = dashboard(self.title, "", self.queries)["panels"] if settings.dashboard else []
        targets = [target for panel in panels for target in panel.get("targets", ())]
        return "\n".join(entry["expr"] for entry in (*(self.alerts("") if settings.alerts else ()), *targets))


def monitoring_objects(
    settings: Monitoring | None,
    workload: Json,
    port: str,
    conditions: Sequence[str],
    telemetry: Telemetry | None = None,
) -> list[Json]:
    """Returns a workload's scrape, alerts and dashboard. `port` names its metrics port, and is empty without one."""
    if not settings:
        return []
    objects = [_pod_monitor(settings, workload, port, about_workloads=bool(telemetry))] if port else []
    scope = f'job="{_job(settings, workload)}"'
    if settings.alerts and workload["kind"] == "DaemonSet":
        alerts = _absence_alerts(settings, workload)
        alerts += [_condition_alert(workload, conditions)] if conditions else []
        alerts += telemetry.alerts(scope) if telemetry else []
        objects.append(prometheus_rule(settings, workload, alerts))
    if settings.dashboard and telemetry:
        objects.append(_dashboard(settings, workload, telemetry, scope))
    return objects


def platform_exporter_objects(
    settings: Monitoring, exporter: OwnExporter, namespace: str, telemetry: Telemetry
) -> list[Json]:
    """Returns the scrape, alerts and dashboard for the exporter that a platform runs. They go into `namespace`."""
    pod = {"containers": [{"ports": [{"name": exporter.port}]}]}
    spec = {"selector": {"matchLabels": dict(exporter.pod_labels)}, "template": {"spec": pod}}
    workload = resource("apps/v1", "DaemonSet", exporter.name, namespace, spec=spec)
    scraped_as = exporter.google_job if settings.stack == "google" else ""
    scope = f'job="{scraped_as or _job(settings, workload)}"'
    objects = []
    if settings.alerts:
        objects.append(prometheus_rule(settings, workload, telemetry.alerts(scope)))
    if settings.dashboard:
        objects.append(_dashboard(settings, workload, telemetry, scope))
    if scraped_as:  # A second scrape would count each GPU twice. The platform's has the node's name only in `instance`.
        by_instance = re.sub(
            r"(?<=[({])node(?=[,)}])|(?<=[,.])node(?=[= ])|(?<=, )node(?=[,)])", "instance", json.dumps(objects)
        )
        return list(json.loads(by_instance))
    monitor = _pod_monitor(settings, workload, exporter.port, about_workloads=True)
    if settings.stack != "google":
        monitor["spec"]["namespaceSelector"] = {"any": True}
    return [monitor, *objects]


def _job(settings: Monitoring, workload: Json) -> str:
    """Returns the label `job` of the scraped series. In Google's stack, it also names the cluster-scoped objects."""
    return ("." if settings.stack == "google" else "/").join(workload["metadata"][key] for key in ("namespace", "name"))


def _pod_monitor(settings: Monitoring, workload: Json, port: str, *, about_workloads: bool) -> Json:
    """Returns the scrape. With `about_workloads`, it keeps the series' own pod labels, which name the GPU's user."""
    containers = workload["spec"]["template"]["spec"]["containers"]
    if not any(declared.get("name") == port for container in containers for declared in container.get("ports", ())):
        raise ConfigError(f"monitoring: {workload['metadata']['name']} has no port {port!r} to scrape. Keep that port.")
    endpoint: Json = {"port": port, "path": "/metrics", "interval": settings.interval}
    selector = {"selector": workload["spec"]["selector"]}
    if settings.stack == "google":
        labels = {"metadata": ["node"] if about_workloads else [*_POD_LABELS, "node"]}
        rules = [_for_google(rule) for rule in (*settings.relabelings, *settings.metric_relabelings)]
        spec = {**selector, "endpoints": [endpoint | compact({"metricRelabeling": rules})], "targetLabels": labels}
        return _google_object(settings, "ClusterPodMonitoring", workload, spec)
    relabelings = [{"action": "replace", "sourceLabels": [_NODE_NAME], "targetLabel": "node"}, *settings.relabelings]
    if about_workloads:
        relabelings.append({"action": "labeldrop", "regex": "|".join(_POD_LABELS)})  # Or an idle GPU would get them.
    # A series' own `node` or `pod` is the one that it is about, as for NFD's master and for an exporter.
    endpoint |= {"honorLabels": True, "relabelings": relabelings}
    endpoint |= compact({"metricRelabelings": list(settings.metric_relabelings)})
    spec = {**selector, "podMetricsEndpoints": [endpoint]}
    return operator_object(settings, "PodMonitor", workload, spec)


def _dashboard(settings: Monitoring, workload: Json, telemetry: Telemetry, scope: str) -> Json:
    name, namespace = workload["metadata"]["name"], workload["metadata"]["namespace"]
    text = dashboard_text(dashboard(f"{telemetry.title} ({namespace}/{name})", scope, telemetry.queries))
    # The sidecar writes the keys of all namespaces into one folder.
    body = resource("v1", "ConfigMap", f"{name}-dashboard", namespace, data={f"{namespace}.{name}.json": text})
    body["metadata"]["labels"] = {"grafana_dashboard": "1", **settings.labels}
    return body


def _absence_alerts(settings: Monitoring, daemon_set: Json) -> list[Json]:
    name, namespace = daemon_set["metadata"]["name"], daemon_set["metadata"]["namespace"]
    which = f'{{namespace="{namespace}",daemonset="{name}"}}'
    series = "kube_daemonset_status_desired_number_scheduled"
    desired = series + which
    alerts = [
        alert(
            "GpuAgentMissing",
            f"{desired} - kube_daemonset_status_number_available{which} > 0",
            f"{namespace}/{name} is not running on {{{{ $value }}}} of its nodes.",
        )
    ]
    if settings.expect_nodes:
        summary = f"{namespace}/{name} selects no node, or does not exist."
        alerts.append(alert("GpuAgentOnNoNode", f"{desired} == 0 or absent({desired})", summary))
    return alerts


def _condition_alert(daemon_set: Json, conditions: Sequence[str]) -> Json:
    """Returns the alert for a failing node condition.

    It also reads the Node, since the detector's gauge is 0 for an Unknown condition and goes when the detector dies.
    """
    pods, names = pod_matchers(daemon_set), "|".join(conditions)
    gauge = f'problem_gauge{{{pods},type=~"{names}"}}'
    on_node = f'kube_node_status_condition{{condition=~"{names}",status=~"true|unknown"}}'
    # Another agent may report the same conditions on other nodes.
    on_own_node = f"{on_node} and on (node) ({gauge} or kube_pod_info{{{pods}}})"
    expression = f'max by (node, type) ({gauge} or label_replace({on_own_node}, "type", "$1", "condition", "(.*)")) > 0'
    return alert("GpuConditionFailing", expression, "{{ $labels.node }} reports {{ $labels.type }}.", "critical", "1m")


def pod_matchers(daemon_set: Json) -> str:
    """Returns PromQL label matchers for the series of a DaemonSet's pods."""
    prefix = f"{daemon_set['metadata']['name']}-"[:_POD_PREFIX_LENGTH]
    return f'namespace="{daemon_set["metadata"]["namespace"]}",pod=~"{prefix}[a-z0-9]+"'


def alert(name: str, expression: str, summary: str, severity: str = "warning", wait: str = "15m") -> Json:
    """Returns one rule for `prometheus_rule`. `summary` is a template."""
    return {
        "alert": name,
        "expr": expression,
        "for": wait,
        "labels": {"severity": severity},
        "annotations": {"summary": summary},
    }


def prometheus_rule(settings: Monitoring, workload: Json, alerts: Sequence[Json]) -> Json:
    """Returns a workload's PrometheusRule or ClusterRules, with the user's labels on each alert."""
    from cdk8s_gpu.render.alert_templates import template_or_text  # Its patterns are slow to compile.

    if "__name__" in settings.alert_labels:
        raise ConfigError("monitoring.alert_labels: Prometheus refuses a rule with the label '__name__'. Rename it.")
    labels = {name: template_or_text(value) for name, value in settings.alert_labels.items()}
    rules = [{**rule, "labels": rule["labels"] | labels} for rule in alerts]
    group = {"name": workload["metadata"]["name"], "rules": rules}
    if settings.stack == "google":
        return _google_object(settings, "ClusterRules", workload, {"groups": [{**group, "interval": "1m"}]})
    return operator_object(settings, "PrometheusRule", workload, {"groups": [group]})


def operator_object(settings: Monitoring, kind: str, workload: Json, spec: Json) -> Json:
    """Returns an object of the Prometheus Operator, named after the workload."""
    body = resource(
        "monitoring.coreos.com/v1", kind, workload["metadata"]["name"], workload["metadata"]["namespace"], spec=spec
    )
    if settings.labels:
        body["metadata"]["labels"] = dict(settings.labels)
    return body


def _google_object(settings: Monitoring, kind: str, workload: Json, spec: Json) -> Json:
    """Returns a cluster-scoped object. Google's namespaced kinds would miss the series of pods in other namespaces."""
    body = resource("monitoring.googleapis.com/v1", kind, _job(settings, workload), spec=spec)
    if settings.labels:
        body["metadata"]["labels"] = dict(settings.labels)
    return body
