import json
import subprocess

import pytest

from cdk8s_gpu import (
    ConfigError,
    FeatureDiscovery,
    FeatureDiscoveryProps,
    GcmAgent,
    GpuHealthDaemonSet,
    GpuHealthProps,
    Monitoring,
)
from tests.support.catalogue import DEFAULTS
from tests.support.rendering import named, render
from tests.support.tools import program

OURS = 'namespace="kube-system",daemonset="gcm-health-checks"'
DESIRED = f"kube_daemonset_status_desired_number_scheduled{{{OURS}}}"
AVAILABLE = f"kube_daemonset_status_number_available{{{OURS}}}"
HEALTHY = {DESIRED: "4x30", AVAILABLE: "4x30"}
XID = "GcmXidErrorsProblem"
FAILING = f'alertname="GpuConditionFailing",severity="critical",node="gpu-0",type="{XID}"'
POD = 'kube_pod_info{namespace="kube-system",pod="gcm-health-checks-x7k2p",node="gpu-0"}'


def health(monitoring=True, **props):
    return render((GpuHealthDaemonSet, GpuHealthProps(monitoring=monitoring, **props)))


def problem(type, pod="gcm-health-checks-x7k2p"):
    return f'problem_gauge{{namespace="kube-system",pod="{pod}",node="gpu-0",type="{type}",reason="Failed"}}'


def on_node(status, condition=XID):
    """What kube-state-metrics says of a Node's condition."""
    series = f'kube_node_status_condition{{namespace="monitoring",node="gpu-0",condition="{condition}",status="%s"}}'
    return {series % name: f"{int(name == status)}x30" for name in ("true", "false", "unknown")}


@pytest.mark.parametrize("agent", DEFAULTS)
def test_nothing_needs_the_prometheus_operator_unless_asked(agent):
    assert not [each for each in render(DEFAULTS[agent]) if each["apiVersion"].startswith("monitoring.coreos.com")]


@pytest.mark.parametrize("version", ["v0.15.4", "v0.16.6", "v0.17.3", "v0.18.0", "v0.19.0"])
def test_each_monitors_selector_and_port_resolve(version):
    settings = Monitoring(labels={"release": "prometheus"})
    objects = render(
        (FeatureDiscovery, FeatureDiscoveryProps(version=version, monitoring=settings)),
        (GpuHealthDaemonSet, GpuHealthProps(monitoring=settings, selector_labels={"app": "adopted"})),
    )
    workloads = objects.all("DaemonSet", "Deployment")
    assert len(objects.all("PodMonitor")) == len(workloads) == 4
    for monitor in objects.all("PodMonitor"):
        selector, (endpoint,) = monitor["spec"]["selector"]["matchLabels"], monitor["spec"]["podMetricsEndpoints"]
        templates = (each["spec"]["template"] for each in workloads)
        (selected,) = (each for each in templates if selector.items() <= each["metadata"]["labels"].items())
        assert named(selected["spec"]["containers"][0]["ports"], endpoint["port"])
    assert {each["metadata"]["labels"]["release"] for each in objects.all("PodMonitor", "PrometheusRule")} == {
        "prometheus"
    }


def test_a_monitor_without_its_port_is_refused():
    with pytest.raises(ConfigError, match="has no port 'prometheus' to scrape"):
        health(agent=GcmAgent(prometheus_port=False))


def test_the_alerts_can_be_left_out():
    assert health(Monitoring(alerts=False)).names("PodMonitor", "PrometheusRule") == ["gcm-health-checks"]


@pytest.mark.parametrize(
    ("settings", "series", "firing"),
    [
        (True, HEALTHY | {problem("GcmXidErrorsProblem"): "0x30"}, None),
        (
            True,
            HEALTHY | {problem("GcmXidErrorsProblem"): "0x10 1x20"},
            'alertname="GpuConditionFailing",severity="critical",node="gpu-0",type="GcmXidErrorsProblem"',
        ),
        (True, HEALTHY | {problem("KernelDeadlock"): "1x30"}, None),
        (True, HEALTHY | {problem("GcmXidErrorsProblem", "other-x7k2p"): "1x30"}, None),
        (True, {DESIRED: "4x30", AVAILABLE: "3x30"}, f'alertname="GpuAgentMissing",severity="warning",{OURS}'),
        (True, {DESIRED: "4x30", AVAILABLE: "4x15 3x15"}, None),
        (
            Monitoring(expect_nodes=True),
            {DESIRED: "0x30", AVAILABLE: "0x30"},
            f'alertname="GpuAgentOnNoNode",severity="warning",{OURS}',
        ),
        (True, {DESIRED: "0x30", AVAILABLE: "0x30"}, None),
        (
            Monitoring(expect_nodes=True, alert_labels={"severity": "page"}),
            {},
            f'alertname="GpuAgentOnNoNode",severity="page",{OURS}',
        ),
    ],
    ids=["healthy", "xid", "not-ours", "other-pod", "missing", "rollout", "no-node", "scaled-to-zero", "deleted"],
)
def test_promtool_fires_the_right_alert(tmp_path, settings, series, firing):
    assert_fires(tmp_path, health(settings), series, firing)


@pytest.mark.parametrize(
    ("series", "firing"),
    [
        (on_node("true") | {problem(XID): "1x30", POD: "1x30"}, FAILING),
        (on_node("unknown") | {problem(XID): "1x10 0x20"}, FAILING),
        (on_node("true") | {problem(XID): "1x10 stale", POD: "1x30"}, FAILING),
        (on_node("false") | {problem(XID): "0x30", POD: "1x30"}, None),
        (on_node("true", "Ready") | {POD: "1x30"}, None),
        (on_node("true") | {problem(XID, "gcm-health-checks-large-x7k2p"): "1x30"}, None),
    ],
    ids=["true", "unknown", "detector-dead", "false", "not-ours", "another-agents-node"],
)
def test_one_alert_fires_for_a_condition_that_is_true_or_unknown(tmp_path, series, firing):
    assert_fires(tmp_path, health(), HEALTHY | series, firing)


def test_the_pods_of_an_agent_with_a_long_name_are_found(tmp_path):
    name = "a" * 60
    series = {key.replace("gcm-health-checks", name): values for key, values in HEALTHY.items()}
    assert_fires(tmp_path, health(name=name), series | {problem(XID, f"{name[:58]}x7k2p"): "1x30"}, FAILING)


def test_a_template_in_a_label_is_expanded_and_other_text_arrives_as_written(tmp_path):
    objects = health(Monitoring(alert_labels={"host": "{{ $labels.node }}", "team": "{{ team }}", "odd": "{{{"}))
    firing = FAILING + ',host="gpu-0",team="{{ team }}",odd="{{{"'
    assert_fires(tmp_path, objects, HEALTHY | {problem(XID): "1x30"}, firing)


def test_the_label_that_prometheus_keeps_for_itself_is_refused():
    with pytest.raises(ConfigError, match="refuses a rule with the label '__name__'"):
        health(Monitoring(alert_labels={"__name__": "a"}))


@pytest.mark.parametrize("interval", ["30s1m", "1s1s", "5ms1s", "", "30", "\u0663s"])
def test_an_interval_that_prometheus_cannot_read_is_refused(interval):
    with pytest.raises(ConfigError, match=r"interval: got .* the largest first"):
        Monitoring(interval=interval)


def test_units_in_order_are_accepted_and_a_go_program_takes_any_order():
    assert Monitoring(interval="1h2m3s4ms").interval == "1h2m3s4ms"
    assert "-gc-interval=30s1m" in render((FeatureDiscovery, FeatureDiscoveryProps(gc_interval="30s1m"))).text


def assert_fires(tmp_path, objects, series, firing):
    samples = [{"labels": f'ALERTS{{alertstate="firing",{firing}}}', "value": 1}] if firing else []
    test = {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [{"expr": 'ALERTS{alertstate="firing"}', "eval_time": "25m", "exp_samples": samples}],
    }
    (tmp_path / "rules.json").write_text(json.dumps(objects.one("PrometheusRule")["spec"]))
    (tmp_path / "test.json").write_text(json.dumps({"rule_files": ["rules.json"], "tests": [test]}))
    command = [program("promtool"), "test", "rules", "test.json"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
