"""The operator's plugin and exporter follow the cluster's other agents, and the checks see them."""

import pytest

from cdk8s_gpu import (
    ConfigError,
    DevicePlugin,
    DevicePluginProps,
    DraDriver,
    FeatureDiscovery,
    GpuHealthDaemonSet,
    Monitoring,
    NodeGate,
    NodePool,
    NvidiaConfig,
    NvidiaGpuOperator,
    NvidiaGpuOperatorProps,
    NvidiaPlugin,
    Sharing,
    platforms,
)
from tests.support.checking import env, findings, resource, the_finding
from tests.support.exporters import exporter
from tests.support.pods import rights
from tests.support.rendering import render

POOLS = [NodePool("gpu", accelerator="nvidia")]
SLICED = NvidiaPlugin(time_slicing=Sharing(replicas=4, rename_by_default=True))
VARIABLES = env(KUBERNETES_VIRTUAL_GPUS="true", NVIDIA_RESOURCE_NAMES="nvidia.com/gpu.shared")


def operator(**props):
    return NvidiaGpuOperator, NvidiaGpuOperatorProps(**props)


@pytest.fixture
def warnings_of(capsys):
    def synthesize(*constructs, pools=POOLS):
        render(FeatureDiscovery, *constructs, node_pools=pools, kubernetes="1.36")
        return " ".join(capsys.readouterr().err.split())

    return synthesize


def exporter_section(*constructs, **facts):
    return render(FeatureDiscovery, *constructs, node_pools=POOLS, **facts).one("ClusterPolicy")["spec"]["dcgmExporter"]


@pytest.mark.parametrize("pools", [POOLS, []])
def test_our_exporter_follows_the_operators_plugin(pools, capsys):
    objects = render(FeatureDiscovery, exporter(), operator(plugin=SLICED), node_pools=pools)
    assert objects.env("dcgm-exporter")["KUBERNETES_VIRTUAL_GPUS"] == "true"
    assert objects.one("ClusterPolicy")["spec"]["dcgmExporter"] == {"enabled": False}
    assert capsys.readouterr().err == ""


OUR_SLICED = DevicePlugin, DevicePluginProps(plugin=SLICED)


@pytest.mark.parametrize(
    "constructs", [[operator(plugin=SLICED)], [operator(), OUR_SLICED], [OUR_SLICED, operator(plugin=False)]]
)
def test_its_exporter_gets_process_ids_and_pod_uids_where_any_plugin_shares(constructs, capsys):
    """It splits a shared GPU's use by process, and finds the pod by its UID. Without both, each pod shows 0."""
    section = exporter_section(*constructs)
    assert (section["env"], section["hostPID"], section["enablePodUID"]) == (VARIABLES, True, True)
    assert capsys.readouterr().err == ""


def test_its_exporter_gets_no_more_privilege_where_nothing_is_shared():
    assert exporter_section(operator()).keys().isdisjoint({"env", "hostPID", "enablePodUID"})


def test_a_release_without_those_fields_does_not_get_them():
    section = exporter_section(operator(plugin=SLICED, version="v25.10.1"))
    assert (section["hostPID"], "enablePodUID" in section) == (True, False)


def test_its_exporter_reads_claims_beside_a_dra_driver(capsys):
    objects = render(FeatureDiscovery, operator(), DraDriver, node_pools=POOLS, kubernetes="1.36")
    spec = objects.one("ClusterPolicy")["spec"]
    assert (spec["dcgmExporter"]["env"], spec["dcgmExporter"]["enablePodUID"]) == (
        env(KUBERNETES_ENABLE_DRA="true"),
        True,
    )
    assert ("cluster", "resource.k8s.io/resourceslices", "list") in rights(objects, "nvidia-dcgm-exporter")
    assert spec["devicePlugin"]["enabled"] is False
    assert "agent-config" not in capsys.readouterr().err


def test_a_plugin_for_all_pools_takes_the_place_of_the_operators_and_speaks_cdi(capsys):
    with_mps = DevicePlugin, DevicePluginProps(plugin=NvidiaPlugin(mps=2))
    for plugin, labeller in ((DevicePlugin, True), (with_mps, False)):
        objects = render(FeatureDiscovery, operator(), plugin, node_pools=POOLS)
        spec = objects.one("ClusterPolicy")["spec"]
        assert (spec["devicePlugin"]["enabled"], spec["gfd"]["enabled"]) == (False, labeller)
        assert (
            objects.env("nvidia-device-plugin")["NVIDIA_CDI_HOOK_PATH"] == "/usr/local/nvidia/toolkit/nvidia-cdi-hook"
        )
        assert objects.text == render(plugin, operator(), FeatureDiscovery, node_pools=POOLS).text
    assert capsys.readouterr().err == ""


def test_a_plugin_for_some_pools_leaves_the_operators_on():
    own = NodePool("own", accelerator="nvidia", labels={"nvidia.com/gpu.deploy.device-plugin": "false"})
    plugin = DevicePlugin, DevicePluginProps(pools=[own])
    objects = render(FeatureDiscovery, operator(), plugin, node_pools=[*POOLS, own])
    assert objects.one("ClusterPolicy")["spec"]["devicePlugin"]["enabled"] is True


def test_its_own_plugin_may_not_answer_with_a_variable_while_the_toolkit_is_in_cdi_mode():
    by_variable = NvidiaPlugin(device_list_strategy="envvar")
    with pytest.raises(ConfigError, match="hands out GPUs by envvar"):
        render(FeatureDiscovery, operator(plugin=by_variable), node_pools=POOLS)
    render(FeatureDiscovery, operator(plugin=by_variable, version="v25.3.4"), node_pools=POOLS)


def test_its_plugins_pod_starts_on_the_default_config_and_the_checks_say_so(warnings_of):
    pools = [NodePool("gpu", accelerator="nvidia", labels={"nvidia.com/device-plugin.config": "sliced"})]
    named = operator(plugin=NvidiaPlugin(configs={"sliced": NvidiaConfig(time_slicing=4)}))
    assert "[agent-version] ClusterPolicy cluster-policy The config manager of v0.20.0" in warnings_of(
        named, pools=pools
    )
    assert warnings_of(operator(plugin=SLICED)) == ""


def test_the_clusters_monitoring_covers_its_exporter_with_one_scrape():
    objects = render(FeatureDiscovery, operator(), node_pools=POOLS, monitoring=Monitoring(labels={"release": "x"}))
    monitor = objects.one("PodMonitor", "nvidia-dcgm-exporter")
    assert (monitor["metadata"]["namespace"], monitor["metadata"]["labels"]) == ("gpu-operator", {"release": "x"})
    assert monitor["spec"]["selector"] == {"matchLabels": {"app": "nvidia-dcgm-exporter"}}
    assert objects.one("ClusterPolicy")["spec"]["dcgmExporter"]["serviceMonitor"]["enabled"] is False
    (group,) = objects.one("PrometheusRule", "nvidia-dcgm-exporter")["spec"]["groups"]
    alerts = {rule["alert"] for rule in group["rules"]}
    assert {"GpuHardwareXid", "GpuMissing", "GpuExporterDown"} <= alerts
    assert "GpuThermalThrottling" not in alerts  # Upstream's counters lack its series.
    assert objects.one("ConfigMap", "nvidia-dcgm-exporter-dashboard")
    for props in ({"monitoring": False}, {"metrics_exporter": False}):
        objects = render(FeatureDiscovery, operator(**props), node_pools=POOLS, monitoring=True)
        assert "nvidia-dcgm-exporter" not in objects.names("PodMonitor", "PrometheusRule")


def test_every_operand_and_driver_tolerates_the_gates_taints():
    props = operator(drivers=[], tolerations=[{"key": "own", "operator": "Exists"}])
    objects = render(FeatureDiscovery, props, GpuHealthDaemonSet, NodeGate, node_pools=POOLS, kubernetes="1.34")
    for holder in (objects.one("ClusterPolicy")["spec"]["daemonsets"], objects.one("NVIDIADriver")["spec"]):
        keys = {toleration["key"] for toleration in holder["tolerations"]}
        assert keys == {"own", "readiness.k8s.io/gpu-not-ready", "readiness.k8s.io/gpu-fault"}


def test_anyones_policy_gets_a_warning_for_ids_that_the_platforms_plugin_does_not_use():
    def policy(**fields):
        spec = {"devicePlugin": {"enabled": False}, "dcgmExporter": fields}
        return [resource("nvidia.com/v1", "ClusterPolicy", "policy", None, spec=spec)]

    assert the_finding("agent-config", policy(), platform=platforms.GKE).severity == "warning"
    by_name = policy(env=env(DCGM_EXPORTER_KUBERNETES_GPU_ID_TYPE="device-name"))
    assert findings("agent-config", by_name, platform=platforms.GKE) == []


def test_a_config_that_no_pool_selects_is_reported(warnings_of):
    named = operator(plugin=NvidiaPlugin(configs={"sliced": NvidiaConfig(time_slicing=4)}))
    assert "selects its config sliced" in warnings_of(named)
    pool = NodePool("gpu", accelerator="nvidia", labels={"nvidia.com/device-plugin.config": "sliced"})
    assert "idle-agent" not in warnings_of(named, pools=[pool])
