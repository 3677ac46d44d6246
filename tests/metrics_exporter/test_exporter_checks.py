"""What the checks find in anyone's exporter."""

import pytest

from cdk8s_gpu import (
    ConfigError,
    DcgmExporter,
    DevicePlugin,
    DevicePluginProps,
    GkePlugin,
    NodePool,
    NvidiaPlugin,
    Sharing,
    platforms,
)
from tests.support.checking import ANY_TAINT, daemon_set, env, findings, gpu_node, resource, the_finding
from tests.support.exporters import AMD_IMAGE, dcgm, exporter, with_counters
from tests.support.rendering import render

POD_RESOURCES = "/var/lib/kubelet/pod-resources"
PROFILING = "DCGM_FI_PROF_SM_ACTIVE, gauge, Busy"
OLD = "4.5.3-4.8.2-distroless"
ADMIN = {"securityContext": {"capabilities": {"add": ["SYS_ADMIN"]}}}
EIGHT = [NodePool("large", accelerator="nvidia", gpu_count=8)]
ON_THE_HOST = {"enable": True, "hostNetwork": True, "port": 5001}
GKE = platforms.GKE.replace(own_metrics_exporter=False)


def memory(limit, **more):
    return [dcgm(container={"resources": {"limits": {"memory": limit}}}, **more)]


def socket(path, make=dcgm):
    return [make(runtimeClassName="nvidia", volumes=[{"name": "p", "hostPath": {"path": path}}])]


def amd(**pod):
    return daemon_set("amd", AMD_IMAGE, container={"env": env(METRICS_EXPORTER_PORT="5000")}, **pod)


def variables(tag="4.9.0", **values):
    return [dcgm(tag=tag, variables={"NVIDIA_MIG_MONITOR_DEVICES": "", **values})]


CLAIMS = resource("resource.k8s.io/v1", "DeviceClass", "gpu.nvidia.com", None)
CASES = {
    "memory": (memory("200Mi"), memory("1Gi"), {}, "warning", "400 to 510Mi"),
    "memory-of-eight": (memory("512Mi"), memory("1Gi"), {"nodes": EIGHT}, "warning", "as on pool large"),
    "kubelet-root": (
        socket(POD_RESOURCES),
        socket("/var/lib/k0s/kubelet/pod-resources"),
        {"platform": platforms.K0S},
        "warning",
        "is in /var/lib/k0s/kubelet/pod-resources",
    ),
    "amds-kubelet-root": (socket(POD_RESOURCES, amd), [amd()], {"platform": platforms.K0S}, "warning", "name no pod"),
    "columns": (
        with_counters(dcgm(), "# Fields\nDCGM_FI_DEV_GPU_TEMP, gauge\n"),
        with_counters(dcgm(), "# Fields\nDCGM_FI_DEV_GPU_TEMP, gauge, Heat\n"),
        {},
        "error",
        "line 2 is 'DCGM_FI_DEV_GPU_TEMP, gauge'",
    ),
    "new-field": (
        *(with_counters(*variables(tag), "DCGM_FI_DEV_NVLINK_RECOVERY_TOTAL, counter, x") for tag in (OLD, "4.9.0")),
        {},
        "error",
        "release 4.8.2 does not know",
    ),
    "capability": (
        *(with_counters(dcgm(container=container), PROFILING) for container in ({}, ADMIN)),
        {},
        "error",
        "only root with SYS_ADMIN",
    ),
    "bottlerocket": (
        [dcgm()],
        [dcgm(container=ADMIN)],
        {"platform": platforms.EKS_BOTTLEROCKET},
        "error",
        "given none",
    ),
    "interval": (*(variables(DCGM_EXPORTER_INTERVAL=text) for text in ("30s", "30000")), {}, "error", "'30s'"),
    "address": (*(variables(DCGM_EXPORTER_LISTEN=text) for text in ("9400", "[::]:9400")), {}, "error", "listen"),
    "engine": (
        *(variables(DCGM_REMOTE_HOSTENGINE_INFO=text) for text in ("http://a/", "$(NODE_IP):5555")),
        {},
        "error",
        "engine's address",
    ),
    "id-type": (
        *(variables(DCGM_EXPORTER_KUBERNETES_GPU_ID_TYPE=text) for text in ("uuid", "uid")),
        {},
        "warning",
        "'uuid'",
    ),
    "gkes-ids": (
        [dcgm()],
        [dcgm(container={"args": ["--kubernetes-gpu-id-type", "device-name"]})],
        {"platform": GKE},
        "warning",
        "gke's own plugin names them by device-name",
    ),
    "allowlist": (
        *(variables(tag, DCGM_EXPORTER_KUBERNETES_ENABLE_POD_LABELS="true") for tag in ("4.9.0", OLD)),
        {},
        "error",
        "no allowlist",
    ),
    "mig-monitor": ([dcgm(tag="4.9.0")], [dcgm(tag="4.9.0", container=ADMIN)], {}, "warning", "does not start it"),
    "processes": (
        [dcgm(variables={"KUBERNETES_VIRTUAL_GPUS": "true"}, hostPID=True)],
        [
            dcgm(
                variables={"KUBERNETES_VIRTUAL_GPUS": "1", "DCGM_EXPORTER_KUBERNETES_ENABLE_POD_UID": "1"}, hostPID=True
            )
        ],
        {},
        "warning",
        "utilisation and memory are 0",
    ),
    "claims": ([CLAIMS, dcgm()], [CLAIMS, *variables(KUBERNETES_ENABLE_DRA="1")], {}, "warning", "DeviceClass"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_wrong_setting_is_found_and_the_right_one_is_not(case):
    wrong, right, facts, severity, words = CASES[case]
    found = the_finding("agent-config", wrong, **facts)
    assert (found.severity, words in found.problem) == (severity, True), found.problem
    assert findings("agent-config", right, **facts) == []


@pytest.mark.parametrize(
    "manifests",
    [
        memory("512Mi"),
        memory("128Mi", variables={"DCGM_REMOTE_HOSTENGINE_INFO": "dcgm:5555"}),
        with_counters(dcgm(container={"args": ["-r", "dcgm:5555"]}), PROFILING),
        with_counters(dcgm(container={"args": ["-f", "/elsewhere.csv"]}), "not a list"),
        with_counters(dcgm(container={"envFrom": [{"configMapRef": {"name": "settings"}}]}), "not a list"),
        variables(DCGM_EXPORTER_INTERVAL="$(INTERVAL)"),
    ],
)
def test_what_may_be_right_is_left_alone(manifests):
    assert findings("agent-config", manifests) == []


@pytest.mark.parametrize(
    ("plugin", "settings", "prop"),
    [
        (NvidiaPlugin(time_slicing=Sharing(4, rename_by_default=True)), {"shared_gpus": False}, "`shared_gpus=True`"),
        (GkePlugin(), {"gpu_id_type": "uid"}, "`gpu_id_type`"),
    ],
)
def test_synthesis_names_the_prop_that_contradicts_a_plugin_beside_it(capsys, plugin, settings, prop):
    plugin = DevicePlugin, DevicePluginProps(plugin=plugin)
    render(plugin, exporter(DcgmExporter(**settings)))
    assert prop in capsys.readouterr().err
    render(plugin, exporter())
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("values", [{"KUBERNETES_ENABLE_DRA": "true"}, {"DCGM_REMOTE_HOSTENGINE_INFO": "tcp://a:1"}])
def test_a_setting_that_is_newer_than_the_image_is_found(values):
    assert "4.8.4" in the_finding("agent-version", variables(OLD, **values), kubernetes=(1, 34)).remedy
    assert findings("agent-version", variables(**values), kubernetes=(1, 34)) == []


def test_an_account_that_lacks_what_a_setting_needs_is_found():
    objects = render(exporter(DcgmExporter(dra=True)))
    assert findings("missing-rights", objects) == []
    objects.one("ClusterRole")["rules"].pop()
    assert "resourceslices" in the_finding("missing-rights", objects).problem


def test_a_probe_that_misses_a_moved_port_is_an_error():
    probe = {"livenessProbe": {"httpGet": {"path": "/health", "port": 9400}}}
    assert the_finding("probe-port", [dcgm(container={**probe, "args": ["-a", ":9500"]})]).severity == "error"
    assert findings("probe-port", [dcgm(container=probe)]) == []


@pytest.mark.parametrize(
    ("workload", "port"),
    [
        (dcgm(hostNetwork=True), 9400),
        (dcgm(hostNetwork=True, variables={"DCGM_EXPORTER_LISTEN": ":9500"}), 9500),
        (dcgm(hostNetwork=True, container={"ports": [{"containerPort": 9400}]}), 9400),
        (amd(hostNetwork=True), 5000),
        (resource("amd.com/v1alpha1", "DeviceConfig", "amd", spec={"metricsExporter": ON_THE_HOST}), 5001),
    ],
)
def test_an_exporters_port_on_the_host_counts_even_if_it_is_not_declared(workload, port):
    def other(number):
        return daemon_set("other", container={"ports": [{"containerPort": 80, "hostPort": number}]})

    assert the_finding("host-port", [workload, other(port)]).severity == "error"
    assert findings("host-port", [workload, other(port + 1)]) == []


def test_our_exporter_on_the_hosts_network_avoids_the_platforms_ports_or_is_refused():
    platform = platforms.GENERIC.replace(host_ports=[9400])
    assert render(exporter(host_network=True), platform=platform).env()["DCGM_EXPORTER_LISTEN"] == ":9500"
    with pytest.raises(ConfigError, match="host port 9400"):
        render(exporter(DcgmExporter(port=9400), host_network=True), platform=platform)


def test_a_pusher_does_not_cover_for_an_exporter():
    nodes = [gpu_node(taints=["dedicated=ml:NoSchedule"])]
    image = "ghcr.io/facebookresearch/gcm:latest"
    pusher = daemon_set("gcm", image, container={"command": ["gcm", "nvml_monitor"]}, tolerations=ANY_TAINT)
    found = the_finding("uncovered-node", [dcgm(tolerations=[]), pusher], nodes)
    assert (found.severity, found.identity[2]) == ("error", "metrics")
    assert the_finding("uncovered-node", [dcgm(tolerations=[])], nodes).severity == "error"
    ours = render(exporter(affinity=False))
    assert the_finding("uncovered-node", [*ours, pusher], nodes).severity == "error"


def test_a_renamed_resource_must_be_listed_too():
    plugin = DevicePlugin, DevicePluginProps(plugin=NvidiaPlugin(time_slicing=Sharing(4, rename_by_default=True)))
    objects = render(plugin, exporter(extra_env={"NVIDIA_RESOURCE_NAMES": ""}))
    assert the_finding("agent-config", objects).remedy == "Set NVIDIA_RESOURCE_NAMES=nvidia.com/gpu.shared."
