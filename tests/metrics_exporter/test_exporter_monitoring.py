"""The exporters' monitors, alerts and dashboards. promtool evaluates the PromQL on made-up series."""

import json
import re
import subprocess

import pytest

from cdk8s_gpu import (
    AmdExporter,
    AmdGpuOperator,
    AmdGpuOperatorProps,
    ConfigError,
    DcgmCounter,
    DcgmExporter,
    DeviceConfig,
    GcmAgent,
    GpuHealthDaemonSet,
    GpuHealthProps,
    MetricsExporter,
    Monitoring,
    platforms,
)
from cdk8s_gpu.agents.gcm.description import HARDWARE_XIDS
from tests.support.exporters import IMAGE, counters, exporter
from tests.support.rendering import render
from tests.support.tools import program

JOB = "kube-system/dcgm-exporter"
AMD_JOB = "kube-system/amd-metrics-exporter"
GOOGLE = Monitoring(stack="google")

# Series have a sample a minute. A fault lasts from minute 10 to minute 39, and an event is counted for five minutes.
FAULT, WELL, GONE = "0x9 1x29 0x25", "1x9 0x29 1x25", "50x9 stale _x29 50x25"
EVENT, FIRST_EVENT = "0x29 1x4 0x25", "_x30 1x4 stale"


def series(name, job=JOB, **labels):
    return name + "{" + ",".join(f'{key}="{value}"' for key, value in {"job": job, "node": "a", **labels}.items()) + "}"


def nvidia(name, gpu=0, **labels):
    return series(f"DCGM_{name}", gpu=gpu, UUID=f"GPU-{gpu}", modelName="H100", **labels)


def amd(name, gpu=0, **labels):
    return series(name, AMD_JOB, gpu_id=gpu, serial_number=f"S{gpu}", card_model="MI300X", **labels)


def rising(step):
    return f"0x9 0+{step}x29 {29 * step}x25"


TEMPERATURES = [nvidia("FI_DEV_GPU_TEMP", gpu) for gpu in (0, 1)]
HEALTHY = {series("up"): "1x60", **dict.fromkeys(TEMPERATURES, "50x60")}
CASES = [
    ("GpuHardwareXid", {nvidia("EXP_XID_ERRORS_COUNT", xid=79): FIRST_EVENT}),
    ("GpuHardwareXid", {nvidia("EXP_XID_ERRORS_COUNT", xid=79, pod=pod): EVENT for pod in "xy"}),
    ("GpuOtherXid", {nvidia("EXP_XID_ERRORS_COUNT", xid=94): FIRST_EVENT}),
    (None, {nvidia("EXP_XID_ERRORS_COUNT", xid=13): EVENT, nvidia("FI_DEV_XID_ERRORS"): "79x60"}),
    (None, {nvidia("EXP_XID_ERRORS_COUNT", xid=79, job="other"): EVENT}),
    ("GpuUncorrectableEcc", {nvidia("FI_DEV_ECC_DBE_VOL_TOTAL"): FAULT}),
    ("GpuRowRemapFailed", {nvidia("FI_DEV_ROW_REMAP_FAILURE"): FAULT}),
    ("GpuRowRemapPending", {nvidia("FI_DEV_ROW_REMAP_PENDING"): FAULT}),
    ("GpuRowRemapPending", {nvidia("FI_DEV_ROW_REMAP_PENDING"): "0x60", nvidia("FI_DEV_RETIRED_PENDING"): FAULT}),
    ("GpuThermalThrottling", {nvidia("FI_DEV_THERMAL_VIOLATION"): rising(30 * 10**9)}),
    (None, {nvidia("FI_DEV_THERMAL_VIOLATION"): rising(10**9)}),
    ("GpuHardwareSlowdown", {nvidia("EXP_CLOCK_EVENTS_COUNT", clock_event="hw_power_brake"): FAULT}),
    (None, {nvidia("EXP_CLOCK_EVENTS_COUNT", clock_event="power_cap"): FAULT}),
    *(
        ("GpuNvlinkErrors", {nvidia(f"FI_DEV_NVLINK_RECOVERY_{end}"): "0x29 1x60"})
        for end in ("ERROR_COUNT_TOTAL", "TOTAL", "FAILED_TOTAL")
    ),
    ("GpuMissing", {TEMPERATURES[1]: GONE}),
    (None, {TEMPERATURES[1]: GONE, nvidia("FI_DEV_GPU_TEMP", 1, pod="train"): "_x10 50x29 stale"}),
    ("GpuNoneVisible", dict.fromkeys(TEMPERATURES, GONE)),
    ("GpuExporterDown", {series("up"): WELL, **dict.fromkeys(TEMPERATURES, GONE)}),
]
AMD_HEALTHY = {series("up", AMD_JOB): "1x60", amd("gpu_health", 0): "1x60", amd("gpu_health", 1): "1x60"}
AMD_CASES = [
    ("GpuUnhealthy", {amd("gpu_health"): WELL}),
    ("GpuUncorrectableEcc", {amd("amd_gpu_ecc_uncorrect_total"): FAULT}),
    (
        "GpuThermalThrottling",
        {
            amd("gpu_violation_processor_hot_residency_accumulated"): rising(500),
            amd("gpu_violation_current_accumulated_counter"): "0+1000x60",
        },
    ),
    ("GpuMissing", {amd("gpu_health", 1): GONE}),
    ("GpuNoneVisible", {amd("gpu_health", gpu): GONE for gpu in (0, 1)}),
    ("GpuExporterDown", {series("up", AMD_JOB): WELL}),
]


def rules_of(objects):
    (group,) = objects.all("PrometheusRule", "ClusterRules")[0]["spec"]["groups"]
    return [rule for rule in group["rules"] if not rule["alert"].startswith("GpuAgent")]


def panels_of(objects):
    (holder,) = (obj for obj in objects.all("ConfigMap") if "grafana_dashboard" in obj["metadata"].get("labels", {}))
    ((key, text),) = holder["data"].items()
    assert key.endswith(".json")
    return {panel["title"]: panel["targets"][0]["expr"] for panel in json.loads(text)["panels"] if "targets" in panel}


def promtool(folder, rules, tests):
    (folder / "rules.json").write_text(json.dumps({"groups": [{"name": "gpu", "rules": rules}]}))
    (folder / "test.json").write_text(json.dumps({"rule_files": ["rules.json"], "tests": tests}))
    command = [program("promtool"), "test", "rules", "test.json"]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def scenario(values, *expectations):
    """Each expectation is a minute, an expression, and a mapping from labels to the value."""
    return {
        "interval": "1m",
        "input_series": [{"series": name, "values": samples} for name, samples in values.items()],
        "promql_expr_test": [
            {"eval_time": f"{at}m", "expr": expr, "exp_samples": [{"labels": k, "value": v} for k, v in want.items()]}
            for at, expr, want in expectations
        ],
    }


def fires_once_and_clears(alert, values):
    firing = 'count by (alertname, node) (ALERTS{alertstate="firing"})'
    one = {f'{{alertname="{alert}",node="a"}}': 1} if alert else {}
    return scenario(values, (8, firing, {}), (33, firing, one), (55, firing, {}))


@pytest.mark.parametrize(
    ("settings", "healthy", "cases"), [(DcgmExporter(), HEALTHY, CASES), (AmdExporter(), AMD_HEALTHY, AMD_CASES)]
)
def test_each_alert_fires_once_and_clears_and_says_what_to_do(tmp_path, settings, healthy, cases):
    rules = rules_of(render(exporter(settings, monitoring=True)))
    assert {rule["alert"] for rule in rules} == {alert for alert, _ in cases} - {None}
    assert all(rule["annotations"]["description"] for rule in rules)
    promtool(tmp_path, rules, [fires_once_and_clears(alert, healthy | values) for alert, values in cases])


def test_a_gpu_that_was_never_there_is_missed_if_the_count_is_given(tmp_path):
    rules = rules_of(render(exporter(DcgmExporter(gpu_count=3), monitoring=True)))
    values = HEALTHY | {nvidia("FI_DEV_GPU_TEMP", 2): "_x40 50x20"}
    firing = 'count by (alertname) (ALERTS{alertstate="firing"})'
    promtool(tmp_path, rules, [scenario(values, (30, firing, {'{alertname="GpuMissing"}': 1}), (45, firing, {}))])


def on_every_node(query):
    return query.replace("$node", ".*").replace("$namespace", ".*")


def test_every_panel_shows_something_and_a_shared_gpu_counts_once(tmp_path):
    objects = render(exporter(monitoring=True))
    panels = {title: on_every_node(query) for title, query in panels_of(objects).items()}
    holders = [(0, {"namespace": "ml", "pod": "x"}), (0, {"namespace": "ml", "pod": "y"}), (1, {})]
    fields = [field.removeprefix("DCGM_") for field in counters(objects)]
    values = {nvidia(field, gpu, **pod): "10x10" for field in fields for gpu, pod in holders}
    for instance in (1, 2):  # The MIG instances of a third GPU, which have no GPU_UTIL.
        values |= {nvidia(field, 2, GPU_I_ID=instance): "10x10" for field in ("FI_DEV_FB_USED", "FI_DEV_POWER_USAGE")}
        values[nvidia("FI_PROF_GR_ENGINE_ACTIVE", 2, GPU_I_ID=instance)] = f"{instance / 4}x10"
    exact = [
        (panels["GPUs held by workloads"], {"{}": 1}),
        (panels["Power by node"], {'{node="a"}': 30}),
        (panels["Memory used by node"], {'{node="a"}': 40 * 2**20}),
        (panels["Utilisation by GPU"], {f'{{node="a",gpu="{gpu}"}}': busy for gpu, busy in enumerate((10, 10, 37.5))}),
        (panels["Utilisation by workload"], {f'{{namespace="ml",pod="{pod}"}}': 10 for pod in "xy"}),
        *((f"absent({query})", {}) for query in panels.values()),
    ]
    promtool(tmp_path, [], [scenario(values, *((10, *expectation) for expectation in exact))])


def test_every_panel_of_amds_shows_something_with_a_prefix_of_ones_own(tmp_path):
    settings = AmdExporter(config={"CommonConfig": {"MetricsFieldPrefix": "lab_"}, "GPUConfig": {"Fields": ["X"]}})
    objects = render(exporter(settings, monitoring=True))
    config = json.loads(objects.one("ConfigMap", "amd-metrics-exporter-config")["data"]["config.json"])
    names = [f"lab_{field.lower()}" for field in config["GPUConfig"]["Fields"]]
    values = {amd(name, namespace="ml", pod="x"): "0x10" if "health" in name else "0+1x10" for name in names}
    shown = [(10, f"absent({on_every_node(query)})", {}) for query in panels_of(objects).values()]
    promtool(tmp_path, [], [scenario(values, *shown)])


@pytest.mark.parametrize(
    "props",
    [
        {},
        {"settings": DcgmExporter(profiling=False)},
        {"settings": DcgmExporter(counters=[DcgmCounter("DCGM_FI_DEV_SM_CLOCK")])},
        {"image": f"{IMAGE}:4.5.3-4.8.2-distroless"},
    ],
)
def test_every_field_that_is_read_is_exported(props):
    objects = render(exporter(monitoring=True, **props))
    expressions = [*(rule["expr"] for rule in rules_of(objects)), *panels_of(objects).values()]
    read = set(re.findall(r"DCGM_\w+", " ".join(expressions)))
    assert len(read) > 10
    assert read <= counters(objects).keys()


def test_a_list_of_ones_own_gains_nothing_without_alerts_or_a_dashboard():
    settings = DcgmExporter(counters="DCGM_FI_DEV_SM_CLOCK, gauge, Clock")
    objects = render(exporter(settings, monitoring=Monitoring(alerts=False, dashboard=False)))
    assert list(counters(objects)) == ["DCGM_FI_DEV_SM_CLOCK"]
    assert objects.names("ConfigMap", "PrometheusRule") == ["dcgm-exporter-counters"]


def test_a_series_keeps_its_workloads_name_and_an_idle_gpu_gets_none():
    (endpoint,) = render(exporter(monitoring=True)).one("PodMonitor")["spec"]["podMetricsEndpoints"]
    assert endpoint["honorLabels"]
    assert endpoint["relabelings"][-1] == {"action": "labeldrop", "regex": "namespace|pod|container"}


def test_googles_objects_have_no_namespace_and_put_none_on_an_exporters_series():
    objects = render(exporter(monitoring=GOOGLE), (GpuHealthDaemonSet, GpuHealthProps(monitoring=GOOGLE)))
    assert objects.all("PodMonitor", "PrometheusRule") == []
    assert not any("namespace" in obj["metadata"] for obj in objects.all("ClusterPodMonitoring", "ClusterRules"))
    labels = {obj["metadata"]["name"]: obj["spec"]["targetLabels"] for obj in objects.all("ClusterPodMonitoring")}
    assert labels == {
        "kube-system.dcgm-exporter": {"metadata": ["node"]},
        "kube-system.gcm-health-checks": {"metadata": ["namespace", "pod", "container", "node"]},
    }
    assert all('job="kube-system.dcgm-exporter"' in rule["expr"] for rule in rules_of(objects))


def operator(config):
    return render((AmdGpuOperator, AmdGpuOperatorProps(device_config=config, monitoring=True)))


def test_amds_operator_gets_a_monitor_for_each_exporter_that_it_will_make():
    objects = operator(
        [DeviceConfig(name=name, selector={"pool": name}, metrics_exporter=name < "c") for name in "abc"]
    )
    assert (
        objects.names("PodMonitor") == objects.names("PrometheusRule") == ["a-metrics-exporter", "b-metrics-exporter"]
    )
    spec = objects.one("PodMonitor", "b-metrics-exporter")["spec"]
    assert spec["selector"]["matchLabels"] == {"app.kubernetes.io/name": "metrics-exporter", "daemonset-name": "b"}
    assert spec["podMetricsEndpoints"][0]["port"] == "exporter-port"
    assert all('job="kube-amd-gpu/a-metrics-exporter"' in rule["expr"] for rule in rules_of(objects))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"enable": False}, "nothing to scrape"),
        ({"rbacConfig": {"enable": True}}, "no credentials"),
        ({"prometheus": {"serviceMonitor": {"enable": True}}}, "count twice"),
    ],
)
def test_amds_operator_refuses_a_monitor_that_would_not_work(fields, message):
    with pytest.raises(ConfigError, match=message):
        operator(DeviceConfig(patch={"spec": {"metricsExporter": fields}}))


def virtual_functions(lost):
    health = (series("gpu_health", AMD_JOB, gpu_id=gpu, serial_number="", card_model="") for gpu in range(8))
    return {series("up", AMD_JOB): "1x60"} | dict(zip(health, ["1x60"] * 7 + [lost], strict=True))


@pytest.mark.parametrize("count", [{}, {"gpu_count": 8}])
def test_virtual_functions_have_no_serial_number_and_are_counted_by_id(tmp_path, count):
    rules = rules_of(render(exporter(AmdExporter(**count), monitoring=True)))
    sound, faulty = virtual_functions("1x60"), virtual_functions("1x9 stale _x29 1x25")
    promtool(tmp_path, rules, [fires_once_and_clears(None, sound), fires_once_and_clears("GpuMissing", faulty)])


@pytest.mark.parametrize("settings", [AmdExporter(), DcgmExporter()])
def test_googles_stack_gets_only_exact_metric_names(settings):
    text = render(exporter(settings, monitoring=GOOGLE)).text
    assert "__name__" not in text and "label_values({" not in text and "label_values(up{" in text


def others_series(job, labels, temperature="50x60", up="1x60", **faults):
    def named(name, **more):
        return name + "{" + ",".join(f'{k}="{v}"' for k, v in {"job": job, **labels, **more}.items()) + "}"

    gpus = [{"gpu": gpu, "UUID": f"GPU-{gpu}", "modelName": "H100"} for gpu in (0, 1)]
    values = {named("up"): up, named("DCGM_FI_DEV_GPU_TEMP", **gpus[0]): "50x60"}
    values[named("DCGM_FI_DEV_GPU_TEMP", **gpus[1])] = temperature
    return values | {named(f"DCGM_FI_DEV_{field}", **gpus[0]): samples for field, samples in faults.items()}


def test_the_clusters_monitoring_covers_gkes_exporter_without_a_second_scrape(tmp_path):
    objects = render(platform=platforms.GKE, monitoring=GOOGLE)
    assert sorted(each["kind"] for each in objects) == ["ClusterRules", "ConfigMap"]
    rules, firing = rules_of(objects), 'count by (alertname, instance) (ALERTS{alertstate="firing"})'
    assert [rule["alert"] for rule in rules] == ["GpuMissing", "GpuNoneVisible", "GpuExporterDown"]
    assert not re.search(r"(?<!\$)\bnode\b", " ".join([*panels_of(objects).values(), *(r["expr"] for r in rules)]))
    assert rules[0]["annotations"]["summary"].startswith("{{ $labels.instance }}")
    assert rules[0]["annotations"]["description"].startswith("Drain the node,")
    where = "gke-managed-dcgm-exporter", {"instance": "a:metrics"}
    missing = {'{alertname="GpuMissing",instance="a:metrics"}': 1}
    sound, faulty = others_series(*where), others_series(*where, GONE)
    promtool(tmp_path, rules, [scenario(sound, (33, firing, {})), scenario(faulty, (33, firing, missing))])


def test_the_clusters_monitoring_covers_the_exporter_of_the_platforms_operator(tmp_path):
    objects = render(platform=platforms.GPU_OPERATOR, monitoring=True)
    monitor = objects.one("PodMonitor")["spec"]
    assert monitor["selector"] == {"matchLabels": {"app": "nvidia-dcgm-exporter"}}
    assert monitor["namespaceSelector"] == {"any": True}
    assert "Time throttled by heat" not in panels_of(objects)
    where = "kube-system/nvidia-dcgm-exporter", {"node": "a"}
    cases = [
        fires_once_and_clears(None, others_series(*where, XID_ERRORS="0x9 13x50", ROW_REMAP_FAILURE="0x60")),
        fires_once_and_clears("GpuHardwareXid", others_series(*where, XID_ERRORS="0x9 79x29 0x25")),
        fires_once_and_clears("GpuRowRemapFailed", others_series(*where, ROW_REMAP_FAILURE=FAULT)),
        fires_once_and_clears("GpuMissing", others_series(*where, GONE)),
    ]
    promtool(tmp_path, rules_of(objects), cases)


def test_an_exporter_of_the_apps_takes_the_place_of_the_platforms():
    objects = render(MetricsExporter, platform=platforms.GKE, monitoring=True, waive={"second-agent": "it is off"})
    assert objects.names("PodMonitor") == ["dcgm-exporter"]


def test_the_alerts_share_the_health_agents_xids():
    health = GpuHealthDaemonSet, GpuHealthProps(agent=GcmAgent(xids=[13, 79]), monitoring=False)
    hardware, other, *_ = rules_of(render(MetricsExporter, health, monitoring=True))
    assert 'xid=~"13|79"' in hardware["expr"] and 'xid!~"0|13|79|' in other["expr"]
    assert "|".join(map(str, HARDWARE_XIDS)) in rules_of(render(MetricsExporter, monitoring=True))[0]["expr"]
