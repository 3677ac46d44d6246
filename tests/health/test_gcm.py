import pytest

from apps import gke
from cdk8s_gpu import (
    ConfigError,
    DriverLayout,
    GcmAgent,
    GpuHealthDaemonSet,
    GpuHealthProps,
    HealthCheck,
    NodePool,
    platforms,
)
from tests.support.checking import findings, gpu_node
from tests.support.pod_shell import monitors
from tests.support.rendering import named, render, render_app

CHECKS = {
    "xid_check": "GcmXidErrorsProblem",
    "ecc_check": "GcmSmiEccProblem",
    "gpu_count_check": "GcmSmiDisconnectedProblem",
    "zombie_check": "GcmProcZombieProblem",
    "nvlink_check": "GcmDcgmiNvlinkStatusProblem",
    "diag_check": "GcmDcgmiDiagProblem",
}


def gcm(**settings):
    return render((GpuHealthDaemonSet, GpuHealthProps(agent=GcmAgent(**settings))))


def rules(objects):
    """From each check's condition to its rule."""
    return {name: config["rules"][0] for name, config in monitors(objects).items() if name != "GcmChecksPassed"}


def start_up(objects):
    return objects.one("ConfigMap", "gcm-health-checks-script")["data"]["start.sh"]


def test_on_gke_the_checks_get_a_driver_an_engine_and_free_ports():
    objects = render_app(gke)
    container, env = objects.container("gcm-health-checks"), objects.env()
    assert objects.workload()["metadata"]["namespace"] == "kube-system"
    assert named(objects.pod()["volumes"], "nvidia-driver")["hostPath"]["path"] == "/home/kubernetes/bin/nvidia"
    mount = named(container["volumeMounts"], "nvidia-driver")
    assert (mount["mountPath"], mount["readOnly"]) == ("/usr/local/nvidia", True)
    assert env["LD_LIBRARY_PATH"] == "/usr/local/nvidia/lib64"
    assert {"/usr/local/nvidia/bin", "/usr/local/bin", "/usr/bin", "/bin"} <= set(env["PATH"].split(":"))
    before_exec = start_up(objects).partition("\nexec ")[0]
    assert all(each in before_exec for each in ("nv-hostengine -n -b 127.0.0.1", "cudaless", "nvidia-smi -pm 1"))
    assert container["command"] == ["/bin/sh", "/scripts/start.sh", "/usr/local/bin/node-problem-detector"]
    assert {"--prometheus-port=20357", "--port=0"} <= set(container["args"])


def test_an_injected_driver_needs_no_mount():
    objects = gcm()
    assert objects.env()["NVIDIA_VISIBLE_DEVICES"] == "all"
    assert "LD_LIBRARY_PATH" not in objects.env()
    assert "nvidia-driver" not in objects.text


def test_the_driver_prop_wins_over_the_platform():
    props = GpuHealthProps(driver=DriverLayout("/opt/nvidia", libraries="usr/lib"))
    objects = render((GpuHealthDaemonSet, props), platform=platforms.GKE)
    assert named(objects.pod()["volumes"], "nvidia-driver")["hostPath"]["path"] == "/opt/nvidia"
    assert objects.env()["LD_LIBRARY_PATH"] == "/usr/local/nvidia/usr/lib"


def test_the_gpu_count_is_never_a_silent_8():
    assert rules(gcm())["GcmSmiDisconnectedProblem"]["args"][-1] == "--gpu_num=${GPU_COUNT}"
    assert "GcmSmiDisconnectedProblem" not in rules(gcm(gpu_count=False))
    fixed = gcm(gpu_count=4)
    assert rules(fixed)["GcmSmiDisconnectedProblem"]["args"][-1] == "--gpu_num=4"
    assert "expected_gpus" not in start_up(fixed)


def test_a_count_that_marks_every_node_of_a_pool_faulty_is_an_error_until_it_is_omitted():
    pools = [NodePool("small", labels={"nvidia.com/gpu.present": "true"}, gpu_count=4)]
    with pytest.raises(ConfigError, match="expects 8 GPUs in a node, and would report pool small, with 4"):
        render((GpuHealthDaemonSet, GpuHealthProps(agent=GcmAgent(gpu_count=8))), node_pools=pools)
    render(GpuHealthDaemonSet, node_pools=pools)


@pytest.mark.parametrize(("counts", "expected"), [("88", []), ("87", ["warning"]), ("44", ["error"])])
def test_one_real_node_that_has_lost_a_gpu_is_no_fault_of_the_manifests(counts, expected):
    labels = {"nvidia.com/gpu.present": "true", "eks.amazonaws.com/nodegroup": "training"}
    nodes = [gpu_node(f"gpu-{at}", {**labels, "nvidia.com/gpu.count": count}) for at, count in enumerate(counts)]
    assert [finding.severity for finding in findings("wrong-node", gcm(gpu_count=8), nodes)] == expected


def test_each_condition_has_a_monitor_of_its_own_that_publishes_nothing_before_its_result():
    configs = monitors(gcm(zombie_check=True, extra_checks=[HealthCheck(condition="Mine", args=["a"])]))
    assert list(configs) == [*CHECKS.values(), "Mine", "GcmChecksPassed"]
    for name, config in configs.items():
        assert [condition["type"] for condition in config["conditions"]] == [name]
        assert [rule["condition"] for rule in config["rules"]] == [name]
        assert config["pluginConfig"]["skip_initial_status"] is True
        assert config["metricsReporting"] is (name != "GcmChecksPassed")


def test_only_the_checks_of_the_hardware_are_summed_up_and_under_their_own_names():
    def summed(**settings):
        return monitors(gcm(**settings))["GcmChecksPassed"]["rules"][0]["args"]

    assert summed(zombie_check=True) == list(CHECKS.values())[:3]
    assert summed(xid_check=HealthCheck(condition="Xid"), ecc_check=False) == ["Xid", "GcmSmiDisconnectedProblem"]
    assert "GcmChecksPassed" not in monitors(gcm(xid_check=False, ecc_check=False, gpu_count=False))


def test_a_zombie_is_no_fault_unless_asked():
    assert "GcmProcZombieProblem" not in rules(gcm())


def test_the_record_of_xids_outlives_the_pod():
    objects = gcm()
    assert named(objects.pod()["volumes"], "xids")["hostPath"] == {"path": "/run/gcm-xids", "type": "DirectoryOrCreate"}
    assert named(objects.container()["volumeMounts"], "xids") == {"name": "xids", "mountPath": "/run/gcm-xids"}
    assert "gcm-xids" not in gcm(xid_check=False).text


@pytest.mark.parametrize("prop", CHECKS)
def test_each_default_check_can_be_dropped_or_tuned(prop):
    every = {"zombie_check": True}
    usual = rules(gcm(**every))
    assert list(usual) == list(CHECKS.values())
    assert rules(gcm(**every | {prop: False})).keys() == usual.keys() - {CHECKS[prop]}
    tuned = rules(gcm(**every | {prop: HealthCheck(extra_args=["--x"], timeout_seconds=9)}))
    rule = usual[CHECKS[prop]]
    assert tuned == usual | {CHECKS[prop]: rule | {"args": ["--within=9", *rule["args"], "--x"], "timeout": "9s"}}


def test_a_user_can_add_a_check():
    args = ["check-nvidia-smi", "-c", "row_remap"]
    rule = rules(gcm(extra_checks=[HealthCheck(condition="RowRemap", args=args)]))["RowRemap"]
    assert (rule["args"], rule["reason"]) == (args, "RowRemapCheckFailed")


def test_thresholds_and_timings_reach_the_config():
    objects = gcm(ecc_corrected_threshold=5, interval_seconds=60, timeout_seconds=50)
    assert "--ecc_corrected_volatile_threshold=5" in rules(objects)["GcmSmiEccProblem"]["args"]
    config = monitors(objects)["GcmSmiEccProblem"]["pluginConfig"]
    assert {"invoke_interval": "60s", "timeout": "50s"}.items() <= config.items()


def test_one_prop_moves_the_flag_the_port_and_the_probes():
    container = gcm(prometheus_port=9100).container()
    assert "--prometheus-port=9100" in container["args"]
    for probe in ("startupProbe", "livenessProbe"):
        assert named(container["ports"], container[probe]["httpGet"]["port"])["containerPort"] == 9100


def test_without_the_port_there_is_no_probe():
    container = gcm(prometheus_port=False).container()
    assert "--prometheus-port=0" in container["args"]
    assert not container.keys() & {"ports", "startupProbe", "livenessProbe"}


def test_the_kubelet_outwaits_the_wait_for_the_driver():
    probe = gcm(driver_wait_seconds=3600).container()["startupProbe"]
    assert probe["periodSeconds"] * probe["failureThreshold"] > 3600


@pytest.mark.parametrize(
    ("settings", "address", "started"),
    [
        ({}, "127.0.0.1:5555", True),
        ({"host_engine_port": 6000}, "127.0.0.1:6000", True),
        ({"host_engine": "nvidia-dcgm.gpu-operator.svc:5555"}, "nvidia-dcgm.gpu-operator.svc:5555", False),
    ],
)
def test_the_checks_dial_the_engine_that_was_chosen(settings, address, started):
    objects = gcm(**settings)
    for condition in ("GcmDcgmiNvlinkStatusProblem", "GcmDcgmiDiagProblem"):
        assert rules(objects)[condition]["args"][-2:] == ["--host", address]
    assert (f"-b 127.0.0.1 -p {address[-4:]}" in start_up(objects)) == started


def test_without_an_engine_its_checks_go():
    assert not [each for each in rules(gcm(host_engine=False)) if "Dcgmi" in each]


def test_in_another_namespace_the_binding_follows_and_may_set_conditions():
    objects = render(GpuHealthDaemonSet, namespace="gpu-system")
    account = {"kind": "ServiceAccount", "name": objects.pod()["serviceAccountName"], "namespace": "gpu-system"}
    assert objects.one("ClusterRoleBinding")["subjects"] == [account]
    assert {"apiGroups": [""], "resources": ["nodes/status"], "verbs": ["patch"]} in objects.one("ClusterRole")["rules"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"gpu_count_check": True, "gpu_count": False}, "gpu_count=False turns it off"),
        ({"xids": []}, "xids"),
        ({"host_engine": False, "diag_check": True}, "need a host engine"),
        ({"host_engine": "a", "host_engine_port": 1}, "host_engine_port is for the engine in the pod"),
        ({"host_engine_port": 9100, "prometheus_port": 9100}, "are both 9100"),
        ({"diag_level": 2}, "needs DCGM's CUDA plugins"),
        ({"extra_checks": [HealthCheck(condition="A")]}, "needs both condition and args"),
        ({"extra_checks": [HealthCheck(condition="A", args=["a"])] * 2}, "two checks report the condition 'A'"),
        ({"xid_check": HealthCheck(timeout_seconds=481)}, "so the agent would not start"),
        (dict.fromkeys(CHECKS, False), "every check is off"),
        ({"cluster_name": "--help"}, "does not start with '-'"),
    ],
)
def test_what_the_agent_would_fail_on_is_refused(settings, message):
    with pytest.raises(ConfigError, match=message):
        gcm(**settings)


@pytest.mark.parametrize("name", ["Ready", "MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable"])
def test_a_check_cannot_take_over_a_condition_of_kubernetes(name):
    with pytest.raises(ConfigError, match=f"condition: got '{name}', which Kubernetes itself sets"):
        HealthCheck(condition=name)
    assert f"Gpu{name}" in rules(gcm(xid_check=HealthCheck(condition=f"Gpu{name}")))


@pytest.mark.parametrize(
    ("name", "owner"),
    [
        ("AcceleratedHardwareReady", "EKS"),
        ("KernelReady", "EKS"),
        ("GPUMissing", "AKS"),
        ("KernelDeadlock", "node-problem-detector"),
        ("GcmChecksPassed", "the agent"),
    ],
)
def test_a_check_cannot_take_over_a_condition_of_another_program(name, owner):
    with pytest.raises(ConfigError, match=f"condition: got '{name}', (in )?which {owner} "):
        HealthCheck(condition=name)
