"""Monitoring is said once, on the cluster, and a scrape takes relabelings."""

import pytest

from cdk8s_gpu import (
    AmdGpuOperator,
    AmdGpuOperatorProps,
    ConfigError,
    DeviceConfig,
    DevicePlugin,
    FeatureDiscovery,
    GpuHealthDaemonSet,
    GpuHealthProps,
    MetricsExporter,
    MetricsExporterProps,
    Monitoring,
)
from tests.support.rendering import render

OURS = Monitoring(labels={"release": "ours"})
NODE = {"action": "replace", "sourceLabels": ["__meta_kubernetes_pod_node_name"], "targetLabel": "host"}
DROP = {"action": "drop", "sourceLabels": ["__name__"], "regex": "go_.*"}


def test_the_clusters_monitoring_is_what_each_construct_would_get_from_its_own():
    constructs = (FeatureDiscovery, DevicePlugin, GpuHealthDaemonSet, MetricsExporter, AmdGpuOperator)
    each_own = render(*((construct, construct._props_type()(monitoring=OURS)) for construct in constructs))
    assert render(*constructs, monitoring=OURS).text == each_own.text
    assert len(each_own.all("PodMonitor")) > 4


@pytest.mark.parametrize(
    ("own", "releases"), [(False, []), (True, ["ours"]), (Monitoring(labels={"release": "other"}), ["other"])]
)
def test_a_constructs_own_value_wins(own, releases):
    objects = render((GpuHealthDaemonSet, GpuHealthProps(monitoring=own)), monitoring=OURS)
    assert [each["metadata"]["labels"]["release"] for each in objects.all("PodMonitor")] == releases


def test_a_construct_with_nothing_to_scrape_is_no_error_under_the_clusters_monitoring():
    operator = AmdGpuOperator, AmdGpuOperatorProps(device_config=DeviceConfig(metrics_exporter=False))
    assert render(operator, monitoring=True).all("PodMonitor", "PrometheusRule") == []


def test_no_default_alert_is_about_an_agent_whose_pools_are_at_zero():
    (group,) = render(DevicePlugin, monitoring=True).one("PrometheusRule")["spec"]["groups"]
    assert [rule["alert"] for rule in group["rules"]] == ["GpuAgentMissing"]


def test_relabelings_follow_ours_and_may_still_read_the_pods_labels():
    snake_case = {"source_labels": NODE["sourceLabels"], "target_label": "host"}
    monitoring = Monitoring(relabelings=[snake_case], metric_relabelings=[DROP | {"action": "Drop"}])
    (endpoint,) = render(MetricsExporter, monitoring=monitoring).one("PodMonitor")["spec"]["podMetricsEndpoints"]
    assert endpoint["relabelings"][1] == NODE and endpoint["relabelings"][2]["action"] == "labeldrop"
    assert endpoint["metricRelabelings"] == [DROP]


def test_googles_stack_gets_both_kinds_as_rules_for_series():
    monitoring = Monitoring(stack="google", relabelings=[NODE], metric_relabelings=[DROP])
    objects = render((MetricsExporter, MetricsExporterProps(monitoring=monitoring)))
    (endpoint,) = objects.one("ClusterPodMonitoring")["spec"]["endpoints"]
    assert endpoint["metricRelabeling"] == [NODE | {"sourceLabels": ["node"]}, DROP]


@pytest.mark.parametrize(
    ("rule", "stack", "words"),
    [
        ({"sourcelabels": ["a"]}, "prometheus-operator", "Did you mean 'sourceLabels'"),
        (DROP | {"sourceLabels": "a"}, "prometheus-operator", "Give a list"),
        (DROP | {"action": "dorp"}, "prometheus-operator", "Did you mean 'drop'"),
        ({"sourceLabels": ["a"]}, "prometheus-operator", "needs a targetLabel"),
        (NODE | {"targetLabel": "job"}, "prometheus-operator", "alerts=False"),
        (NODE | {"sourceLabels": ["__meta_kubernetes_pod_ip"]}, "google", "no label __meta_kubernetes_pod_ip"),
        (NODE | {"targetLabel": "cluster"}, "google", "sets the label cluster itself"),
        ({"action": "labelmap"}, "google", "no action labelmap"),
    ],
)
def test_a_relabeling_that_cannot_work_is_refused(rule, stack, words):
    with pytest.raises(ConfigError, match=words):
        Monitoring(relabelings=[rule], stack=stack)


def test_a_series_keeps_the_node_that_it_is_about():
    monitors = render(FeatureDiscovery, monitoring=True).all("PodMonitor")
    assert {each["spec"]["podMetricsEndpoints"][0]["honorLabels"] for each in monitors} == {True}
