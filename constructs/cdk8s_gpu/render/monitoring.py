"""Opt-in objects for the Prometheus Operator or Google's managed Prometheus, and for Grafana."""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal, NamedTuple

import pydantic

from cdk8s_gpu.model import ConfigError, Json
from cdk8s_gpu.model.props import Props
from cdk8s_gpu.model.scalars import Labels, matching
from cdk8s_gpu.render.alert_templates import template_or_text
from cdk8s_gpu.render.builders import resource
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
_POD_LABELS = ("namespace", "pod", "container")
_POD_PREFIX_LENGTH = 58  # The API server cuts a generated name's prefix to this.


class Monitoring(Props):
    """A PodMonitor where the agent serves metrics, and a PrometheusRule. `monitoring=True` takes the defaults."""

    labels: Labels = pydantic.Field(default_factory=dict)
    """For each object: what your Prometheus selects them by, such as `{"release": "kube-prometheus-stack"}`."""
    interval: _Interval = "30s"
    """Between scrapes."""
    alerts: bool = True
    """Whether to render the PrometheusRule. The alerts about missing agents need kube-state-metrics."""
    alert_labels: dict[_AlertLabel, str] = pydantic.Field(default_factory=dict)
    """Added to each alert, for routing. `severity` replaces the default. A value is a Prometheus template if it
    parses as one, and is plain text otherwise."""
    expect_nodes: bool = True
    """Alert when the agent selects no node at all. Turn it off where every GPU pool can scale to zero."""
    stack: Literal["prometheus-operator", "google"] = "prometheus-operator"
    """`google` renders a ClusterPodMonitoring and ClusterRules, for Google's managed Prometheus."""
    dashboard: bool = True
    """For a GPU exporter, whether to render a dashboard in a ConfigMap, which Grafana's sidecar loads."""


class Telemetry(NamedTuple):
    """A GPU exporter's alerts and dashboard. Each function takes the label matchers for that exporter's series."""

    title: str
    alerts: Callable[[str], Sequence[Json]]
    queries: Callable[[str], GpuQueries]

    def expressions(self, choice: Monitoring | bool) -> str:
        """Returns all the PromQL that this choice renders, from which an exporter learns what it must export."""
        if not choice:
            return ""
        settings = Monitoring() if choice is True else choice
        panels = dashboard(self.title, "", self.queries)["panels"] if settings.dashboard else []
        targets = [target for panel in panels for target in panel.get("targets", ())]
        return "\n".join(entry["expr"] for entry in (*(self.alerts("") if settings.alerts else ()), *targets))


def monitoring_objects(
    choice: Monitoring | bool, workload: Json, port: str, conditions: Sequence[str], telemetry: Telemetry | None = None
) -> list[Json]:
    """Returns a workload's scrape, alerts and dashboard. `port` names its metrics port, and is empty without one."""
    if not choice:
        return []
    settings = Monitoring() if choice is True else choice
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
        spec = {**selector, "endpoints": [endpoint], "targetLabels": labels}
        return _google_object(settings, "ClusterPodMonitoring", workload, spec)
    relabelings = [{"action": "replace", "sourceLabels": ["__meta_kubernetes_pod_node_name"], "targetLabel": "node"}]
    if about_workloads:
        endpoint["honorLabels"] = True
        relabelings.append({"action": "labeldrop", "regex": "|".join(_POD_LABELS)})  # Or an idle GPU would get them.
    spec = {**selector, "podMetricsEndpoints": [{**endpoint, "relabelings": relabelings}]}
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
    desired = f"kube_daemonset_status_desired_number_scheduled{which}"
    return [
        alert(
            "GpuAgentMissing",
            f"{desired} - kube_daemonset_status_number_available{which} > 0",
            f"{namespace}/{name} is not running on {{{{ $value }}}} of its nodes.",
        ),
        alert(
            "GpuAgentOnNoNode",
            f"{desired} == 0 or absent({desired})" if settings.expect_nodes else f"absent({desired})",
            f"{namespace}/{name} selects no node, or does not exist.",
        ),
    ]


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
