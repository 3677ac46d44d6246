"""What MetricsExporter renders, and why."""

import json
import random

import pytest

from cdk8s_gpu import (
    AmdExporter,
    ConfigError,
    DcgmCounter,
    DcgmExporter,
    MetricsExporter,
    MetricsExporterProps,
    NodePool,
    platforms,
)
from cdk8s_gpu.agents.dcgm_exporter.counter_file import Line, counters_text, read_counters, release_of
from tests.support.checking import placed
from tests.support.exporters import IMAGE, counters, exporter
from tests.support.pods import host_mounts, rights
from tests.support.rendering import render

POD_RESOURCES = "/var/lib/kubelet/pod-resources"
TEMPERATURE = [DcgmCounter("DCGM_FI_DEV_GPU_TEMP")]


def added(objects):
    return objects.container()["securityContext"]["capabilities"].get("add", [])


def test_it_has_the_memory_for_eight_gpus():
    resources = render(MetricsExporter).container()["resources"]
    assert (resources["requests"]["memory"], resources["limits"]) == ("512Mi", {"memory": "1Gi"})


def test_it_gets_the_platforms_runtime_class_and_kubelet_root():
    objects = render(MetricsExporter, platform=platforms.K0S)
    assert objects.pod()["runtimeClassName"] == "nvidia"
    assert host_mounts(objects.pod()) == {POD_RESOURCES: "/var/lib/k0s/kubelet/pod-resources"}


def test_on_gke_it_mounts_the_driver_is_never_ready_without_a_gpu_and_matches_by_device_name():
    objects = render(MetricsExporter, platform=platforms.GKE.replace(own_metrics_exporter=False))
    container, env = objects.container(), objects.env()
    assert host_mounts(objects.pod())["/usr/local/nvidia"] == "/home/kubernetes/bin/nvidia"
    assert env["LD_LIBRARY_PATH"].split(":")[0] == "/usr/local/nvidia/lib64"
    assert container["securityContext"]["privileged"]
    assert env["DCGM_EXPORTER_HEALTH_REQUIRE_GPUS"] == "true"
    assert {container[probe]["httpGet"]["path"] for probe in ("livenessProbe", "readinessProbe")} == {"/health"}
    assert env["DCGM_EXPORTER_KUBERNETES_GPU_ID_TYPE"] == "device-name"


def test_dcgms_library_is_found_without_the_linkers_cache():
    path = render(MetricsExporter, platform=platforms.EKS_BOTTLEROCKET).env()["LD_LIBRARY_PATH"]
    assert path.split(":") == ["/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu"]


@pytest.mark.parametrize(
    ("settings", "props", "devices"),
    [
        ({}, {}, "all"),
        ({"profiling": False}, {}, ""),
        ({"host_engine": "dcgm:5555"}, {}, ""),
        ({"profiling": False}, {"security_context": {"privileged": True}}, "all"),
    ],
)
def test_mig_is_monitored_with_sys_admin_and_never_without_since_the_runtime_would_refuse(settings, props, devices):
    assert render(exporter(DcgmExporter(**settings), **props)).env()["NVIDIA_MIG_MONITOR_DEVICES"] == devices


def test_a_script_can_run_before_it():
    container = render(exporter(init_script="/sbin/ldconfig.real")).container()
    assert container["command"] == ["/bin/sh", "/scripts/start.sh", "/usr/bin/dcgm-exporter"]


@pytest.mark.parametrize(
    ("settings", "capabilities"),
    [
        (DcgmExporter(), ["SYS_ADMIN"]),
        (DcgmExporter(profiling=False), []),
        (DcgmExporter(counters=TEMPERATURE), []),
        (DcgmExporter(counters=TEMPERATURE, extra_counters="DCGM_FI_PROF_SM_ACTIVE, gauge, x"), ["SYS_ADMIN"]),
        (DcgmExporter(host_engine="dcgm:5555"), []),
    ],
)
def test_privilege_follows_the_list(settings, capabilities):
    assert added(render(exporter(settings, monitoring=True))) == capabilities


def test_bottlerocket_needs_the_capability_without_profiling_too():
    pools = [NodePool("a", accelerator="nvidia", platform=platforms.EKS_BOTTLEROCKET)]
    plain = exporter(DcgmExporter(profiling=False), affinity=False)
    assert added(render(plain, platform=platforms.EKS, node_pools=pools)) == ["SYS_ADMIN"]


def test_shared_gpus_are_told_apart_also_when_renamed():
    objects = render(exporter(DcgmExporter(shared_gpus=True, extra_resource_names=["nvidia.com/a100"])))
    assert objects.env()["KUBERNETES_VIRTUAL_GPUS"] == "true"
    assert objects.env()["NVIDIA_RESOURCE_NAMES"] == "nvidia.com/gpu.shared,nvidia.com/a100"
    assert objects.pod()["hostPID"]


@pytest.mark.parametrize(
    ("settings", "resources"),
    [
        ({}, set()),
        ({"pod_uid": True}, {"pods"}),
        ({"pod_label_patterns": ["^team$"]}, {"pods"}),
        ({"dra": True}, {"pods", "resource.k8s.io/resourceslices"}),
    ],
)
def test_it_has_a_token_and_rights_only_for_what_the_kubelet_cannot_tell(settings, resources):
    objects = render(exporter(DcgmExporter(**settings)))
    assert {resource for _, resource, _ in rights(objects, "dcgm-exporter")} == resources
    assert objects.one("ServiceAccount")["automountServiceAccountToken"] is bool(resources)


def test_an_engine_on_the_node_is_reached_by_its_address():
    env = render(exporter(DcgmExporter(host_engine="$(NODE_IP):5555"))).env()
    assert list(env).index("NODE_IP") < list(env).index("DCGM_REMOTE_HOSTENGINE_INFO")


def test_it_leaves_alone_the_nodes_that_aks_serves():
    pools = [
        NodePool("own", accelerator="nvidia"),
        NodePool("managed", accelerator="nvidia", labels={"kubernetes.azure.com/dcgm-exporter": "enabled"}),
    ]
    objects = render(MetricsExporter, platform=platforms.AKS, node_pools=pools)
    assert placed(objects, pools, platforms.AKS) == {"dcgm-exporter": ["own"]}


def test_a_newer_image_exports_the_same_series_and_an_older_one_gets_no_name_that_it_would_exit_on():
    usual = counters(render(MetricsExporter))
    assert counters(render(exporter(image=f"{IMAGE}:4.10.0"))) == usual
    for tag in ("4.5.3-4.8.2-distroless", "custom"):
        assert usual.keys() - counters(render(exporter(image=f"{IMAGE}:{tag}"))).keys() == {
            "DCGM_FI_DEV_NVLINK_RECOVERY_TOTAL",
            "DCGM_FI_DEV_NVLINK_RECOVERY_FAILED_TOTAL",
        }


def test_extra_counters_extend_the_list_and_restart_the_pods():
    extra = [DcgmCounter("DCGM_FI_DEV_GPU_TEMP", help='Hot, or "not"'), DcgmCounter("DCGM_FI_DEV_SERIAL", "label")]
    usual, extended = render(MetricsExporter), render(exporter(DcgmExporter(extra_counters=extra)))
    assert list(counters(extended)) == [*counters(usual), "DCGM_FI_DEV_SERIAL"]
    assert counters(extended)["DCGM_FI_DEV_GPU_TEMP"].help == 'Hot, or "not"'
    assert extended.workload()["spec"]["template"] != usual.workload()["spec"]["template"]


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("DCGM_FI_DEV_GPU_TEMP, gauge", "exactly three columns"),
        ("DCGM_FI_DEV_GPU_TEMP, gauge, Heat, in C", "exactly three columns"),
        ("  # DCGM_FI_DEV_GPU_TEMP, gauge, Heat", "white space"),
        ("  ", "white space"),
        ('DCGM_FI_DEV_GPU_TEMP, gauge, The "heat"', "Remove its quotes"),
        ('DCGM_FI_DEV_GPU_TEMP,gauge,"Heat', "Close its quotes"),
        ("DCGM_FI_DEV_GPU_TEMP, guage, Heat", "Did you mean 'gauge'"),
        ("GPU_TEMP, gauge, Heat", "a field's name"),
    ],
)
def test_a_bad_line_of_a_list_is_named(line, remedy):
    with pytest.raises(ConfigError, match=f"DcgmExporter.counters: line 3 is .*{remedy}"):
        DcgmExporter(counters=f"# Fields\r\n\r\n{line}\r\n")


def test_any_help_text_is_read_back_as_it_was_given():
    rng = random.Random(1)
    lines = [Line("DCGM_X", "gauge", "".join(rng.choices('a,"# é', k=6)).strip()) for _ in range(200)]
    assert read_counters(counters_text(lines)) == lines


@pytest.mark.parametrize(
    ("tag", "release"), [("4.6.1-4.8.4-distroless", (4, 8, 4)), ("4.9.0-distroless", (4, 9, 0)), ("latest", ())]
)
def test_the_release_is_the_second_version_in_a_tag(tag, release):
    assert release_of(f"{IMAGE}:{tag}") == release


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: DcgmExporter(counters=[]), "counters is empty"),
        (lambda: DcgmExporter(profiling=False, extra_counters=[DcgmCounter("DCGM_FI_PROF_X")]), "profiling is off"),
        (lambda: DcgmExporter(host_engine="http://dcgm/"), "Give an address"),
        (lambda: DcgmExporter(pod_label_patterns=["a{1,2}"]), "without a comma"),
        (lambda: render(exporter(security_context={"runAsUser": 1000})), "only root with SYS_ADMIN"),
        (lambda: render(exporter(AmdExporter(config={"GPUConfig": {"Fields": "GPU_HEALTH"}}))), "Give a list"),
        (lambda: render(exporter(AmdExporter(config={"CommonConfig": {"MetricsFieldPrefix": '"}'}}))), "a name"),
        (lambda: MetricsExporterProps(exporter="amd"), "DcgmExporter"),
    ],
)
def test_what_cannot_work_is_refused(make, message):
    with pytest.raises(ConfigError, match=message):
        make()


def test_amds_exporter_has_its_devices_its_health_socket_and_the_kubelets_root():
    objects = render(exporter(AmdExporter(port=5001)), platform=platforms.K0S)
    mounts = host_mounts(objects.pod())
    assert mounts[POD_RESOURCES] == "/var/lib/k0s/kubelet/pod-resources"
    assert {"/dev", "/sys", "/var/lib/amd-metrics-exporter"} < mounts.keys()
    assert (objects.env()["METRICS_EXPORTER_PORT"], objects.container()["ports"][0]["containerPort"]) == ("5001", 5001)
    assert "runtimeClassName" not in objects.pod()
    assert ("cluster", "nodes", "update") in rights(objects, "amd-metrics-exporter")


def test_amds_list_of_fields_gains_those_that_monitoring_reads():
    def fields(**props):
        objects = render(exporter(AmdExporter(config={"GPUConfig": {"Fields": ["GPU_CLOCK"]}}), **props))
        text = objects.one("ConfigMap", "amd-metrics-exporter-config")["data"]["config.json"]
        return json.loads(text)["GPUConfig"]["Fields"]

    assert fields() == ["GPU_CLOCK"]
    assert {"GPU_CLOCK", "GPU_HEALTH", "GPU_ECC_UNCORRECT_TOTAL", "GPU_USED_VRAM"} < set(fields(monitoring=True))
