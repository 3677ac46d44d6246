"""The dcgm-exporter chart: its values, and a takeover."""

import pytest
import yaml

from cdk8s_gpu import ConfigError, DcgmExporter, MetricsExporter, Monitoring, helm
from tests.support.checking import write_yaml
from tests.support.exporters import IMAGE, counters, dcgm
from tests.support.pods import host_mounts, rights
from tests.support.rendering import render

CSV = "# Clocks\nDCGM_FI_DEV_SM_CLOCK,  gauge, Clock.\n"


@pytest.fixture
def read(tmp_path):
    def read(version=None, **values):
        (tmp_path / "values.yaml").write_text(yaml.safe_dump(values))
        return helm.read_values("dcgm-exporter", tmp_path / "values.yaml", version=version)

    return read


def rendered(values):
    return render((MetricsExporter, values.metrics_exporter))


def test_with_no_values_it_is_scraped_and_loses_no_node(read):
    values = read()
    assert values.metrics_exporter.monitoring == Monitoring(interval="30s", alerts=False, dashboard=False)
    assert list(values.not_carried) == ["serviceMonitor.honorLabels"]
    pod = rendered(values).pod()
    assert "affinity" not in pod
    assert "node-role.kubernetes.io/control-plane" in [toleration["key"] for toleration in pod["tolerations"]]


def test_the_version_chooses_the_image(read):
    assert read("4.8.2").metrics_exporter.image == f"{IMAGE}:4.5.3-4.8.2-distroless"
    assert read("4.1.0", image={"tag": "old"}).metrics_exporter.image == f"{IMAGE}:old"
    assert read(image={"digest": f"sha256:{'a' * 64}"}).metrics_exporter.image == f"{IMAGE}@sha256:{'a' * 64}"
    with pytest.raises(ConfigError, match=r"image\.tag: the image of chart 4\.1\.2 is not known"):
        read("4.1.2")


def test_common_values_reach_the_pod(read):
    values = read(
        customMetrics=CSV,
        arguments=["-f", "/etc/dcgm-exporter/default-counters.csv", "-c", 5000],
        kubeletPath="/mnt/kubelet/pod-resources",
        runtimeClassName="nvidia",
        nodeSelector={"pool": "gpu"},
        resources={"limits": {"memory": "2Gi"}},
        service={"port": 9500, "address": ":9500"},
        serviceMonitor={"additionalLabels": {"release": "prometheus"}, "honorLabels": True},
        livenessProbe={"initialDelaySeconds": 90},
        extraEnv=[{"name": "KUBERNETES_ENABLE_DRA", "value": "true"}],
        kubernetes={"enablePodLabels": True, "podLabelAllowlistRegex": ["^a$", "^b$"]},
    )
    objects = rendered(values)
    container = objects.container()
    assert values.not_carried == {}
    assert list(counters(objects)) == ["DCGM_FI_DEV_SM_CLOCK"]
    assert (container["args"], container["ports"][0]["containerPort"]) == (["-c", "5000"], 9500)
    assert (container["resources"]["limits"]["memory"], container["livenessProbe"]["initialDelaySeconds"]) == (
        "2Gi",
        90,
    )
    assert host_mounts(objects.pod()) == {"/var/lib/kubelet/pod-resources": "/mnt/kubelet/pod-resources"}
    assert objects.env()["DCGM_EXPORTER_KUBERNETES_POD_LABEL_ALLOWLIST_REGEX"] == "^a$,^b$"
    assert ("cluster", "resource.k8s.io/resourceslices", "watch") in rights(objects, "dcgm-exporter")
    assert objects.one("PodMonitor")["metadata"]["labels"] == {"release": "prometheus"}


@pytest.mark.parametrize(
    ("path", "more"),
    [("/etc/dcgm-exporter/default-counters.csv", {}), ("/own/list.csv", {"arguments": ["--collectors=/own/list.csv"]})],
)
def test_a_list_in_a_config_map_of_ones_own_stays_in_use(read, path, more):
    volumes = [{"name": "own", "configMap": {"name": "own"}}]
    mounts = [{"name": "own", "mountPath": path, "subPath": "list.csv"}]
    values = read(extraConfigMapVolumes=volumes, extraVolumeMounts=mounts, customMetrics=CSV, **more)
    container = rendered(values).container()
    assert (container["args"], container["volumeMounts"][-1]) == (["-f", path], mounts[0])
    assert "no effect" in values.not_carried["customMetrics"]


def test_the_config_of_the_reshaped_chart_is_read(read):
    kubernetes = {"virtual_gpus": True, "gpu_id_type": "device-name", "pod_labels": {"enabled": True, "allow": ["a"]}}
    sources = {"kubernetes": kubernetes, "dra": {"mode": "kubernetes"}, "dcgm": {"hostengine": "dcgm:5555"}}
    values = read("4.9.0", config={"sources": sources, "server": {"max_concurrent_scrapes": 4}})
    assert values.metrics_exporter.exporter == DcgmExporter(
        shared_gpus=True, gpu_id_type="device-name", pod_label_patterns=["a"], dra=True, host_engine="dcgm:5555"
    )
    assert "config.server.max_concurrent_scrapes" in values.not_carried


@pytest.mark.parametrize("values", [{"tlsServerConfig": {"enabled": True}}, {"basicAuth": {"users": {"a": "secret"}}}])
def test_values_that_protect_the_port_are_refused_without_a_manifest(read, values):
    with pytest.raises(ConfigError, match=f"anyone could read the port.* ignore {next(iter(values))},"):
        read(**values)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"customMetrics": CSV + "DCGM_X, gauge"}, "values.yaml: customMetrics: line 3 is"),
        ({"servicemonitor": {}}, "Did you mean 'serviceMonitor'"),
        ({"extraHostVolumes": [{"name": "a"}]}, r"extraHostVolumes\[0\]"),
        ({"arguments": [["-f"]]}, r"arguments\[0\]"),
    ],
)
def test_a_bad_value_is_named(read, values, message):
    with pytest.raises(ConfigError, match=message):
        read(**values)


def test_adopt_keeps_the_name_and_selector_and_tells_of_the_old_monitor(read, tmp_path, capsys):
    monitor = {"apiVersion": "monitoring.coreos.com/v1", "kind": "ServiceMonitor", "metadata": {"name": "m"}}
    manifest = write_yaml(tmp_path / "release.yaml", [dcgm("m-dcgm-exporter", namespace="gpu"), monitor])
    workload = render((MetricsExporter, helm.adopt(read().metrics_exporter, manifest))).workload("m-dcgm-exporter")
    assert (workload["metadata"]["namespace"], workload["spec"]["selector"]["matchLabels"]) == (
        "gpu",
        {"app": "m-dcgm-exporter"},
    )
    assert "scraped twice" in capsys.readouterr().err
