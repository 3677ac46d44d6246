"""Our DCGM exporter agrees with upstream's chart, but for what docs/contributing/upstream.md explains."""

from cdk8s_gpu.agents.dcgm_exporter.counter_file import read_counters
from tests.support.checking import findings
from tests.support.docs import explained_differences
from tests.support.exporters import counters, exporter
from tests.support.rendering import Objects, render
from tests.support.tools import upstream
from tests.upstream.comparison import differences

IMAGE = "nvcr.io/nvidia/k8s/dcgm-exporter"
NFD = "feature.node.kubernetes.io/"
PROBES = ("container.livenessProbe", "container.readinessProbe")


def left_out(*paths):
    return [f"{path}: only upstream" for path in paths]


DELIBERATE = {
    "Release": [f"container.image: {IMAGE}:4.5.3-4.8.2-distroless -> {IMAGE}:4.9.0"],
    "Nodes": [
        *(f"requires: + {NFD}pci-{device}10de.present=true" for device in ("", "0300_", "0302_")),
        "requires: + nvidia.com/gpu.present=true",
        "tolerations: + nvidia.com/gpu:NoSchedule",
        "tolerations: - node-role.kubernetes.io/control-plane:NoSchedule",
    ],
    "Resources": [
        "container.resources.limits.cpu: only upstream",
        "container.resources.limits.memory: 512Mi -> 1Gi",
        "container.resources.requests.memory: 128Mi -> 512Mi",
    ],
    "Probes": [
        "container.env.DCGM_EXPORTER_HEALTH_REQUIRE_GPUS: none -> true",
        "container.startupProbe: none -> {failureThreshold: 60, httpGet: {path: /health, port: metrics}, "
        "periodSeconds: 5}",
        *(f"{probe}.timeoutSeconds: none -> 5" for probe in PROBES),
        *(f"{probe}.httpGet.port: 9400 -> metrics" for probe in PROBES),
        *left_out("container.livenessProbe.periodSeconds", *(f"{probe}.initialDelaySeconds" for probe in PROBES)),
    ],
    "Counter list": [
        "container.env.DCGM_EXPORTER_COLLECTORS: none -> /etc/dcgm-counters/counters.csv",
        "container.volumeMounts./etc/dcgm-counters: none -> {counters.csv: list, readOnly: true}",
        "rights: - namespace configmaps/exporter-metrics-config-map get",
        *left_out("container.args", "container.volumeMounts./etc/dcgm-exporter/default-counters.csv"),
    ],
    "Libraries": ["container.env.LD_LIBRARY_PATH: none -> /usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu"],
    "MIG": ["container.env.NVIDIA_MIG_MONITOR_DEVICES: none -> all"],
    "No Service": left_out("Service dcgm-exporter", "ServiceMonitor dcgm-exporter"),
    "Rollout": ["updateStrategy.rollingUpdate.maxUnavailable: 1 -> 10%"],
    "Defaults": [
        "container.env.DCGM_EXPORTER_INTERVAL: none -> 30000",
        "container.env.NVIDIA_VISIBLE_DEVICES: none -> all",
        *left_out("hostPID", "container.securityContext.runAsNonRoot", "updateStrategy.rollingUpdate.maxSurge"),
        *left_out(*(f"{probe}.httpGet.scheme" for probe in PROBES)),
    ],
}


def chart_output():
    objects = Objects(upstream("helm-output/dcgm-exporter-4.8.2.yaml").read_text(encoding="utf-8"))
    objects[:] = filter(None, objects)
    return objects


def without_counters(objects):
    """The lists are compared field by field below."""
    for config_map in objects.all("ConfigMap"):
        config_map["data"] = dict.fromkeys(config_map["data"], "list")
    return objects


def test_the_only_differences_are_the_deliberate_ones():
    found = differences(without_counters(chart_output()), without_counters(render(exporter())))
    expected = [change for changes in DELIBERATE.values() for change in changes]
    assert sorted(line.removeprefix("dcgm-exporter: ") for line in found) == sorted(expected)


def test_the_manual_gives_a_reason_for_each_difference_and_lists_no_other():
    assert explained_differences("The DCGM exporter") == list(DELIBERATE)


def test_every_series_of_upstreams_list_is_exported_and_one_has_another_type():
    theirs, ours = read_counters(chart_output().one("ConfigMap")["data"]["metrics"]), counters(render(exporter()))
    assert [line.field for line in theirs if line.type != ours[line.field].type] == [
        "DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL"
    ]


def test_upstreams_own_output_gives_no_false_alarm():
    assert findings(None, chart_output()) == []
