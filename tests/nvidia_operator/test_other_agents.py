"""The cluster's other agents follow what the operator makes of the nodes, in whichever order they are created."""

import cdk8s
import pytest
from constructs import Construct

from cdk8s_gpu import (
    ConfigError,
    DevicePlugin,
    DevicePluginProps,
    DraDriver,
    DraDriverProps,
    FeatureDiscovery,
    GpuApp,
    GpuCluster,
    GpuHealthDaemonSet,
    MetricsExporter,
    MetricsExporterProps,
    NodePool,
    NvidiaGpuOperator,
    NvidiaGpuOperatorProps,
    NvidiaPlugin,
    platforms,
)
from tests.nvidia_operator.support import h100, operator, rendered
from tests.support.rendering import Objects, render

GCM = "gcm-health-checks"
CLIENT = {"nvidia.com/gpu.deploy.client": "true"}
POOLS = [NodePool("gpu", accelerator="nvidia", taints=["dedicated=ml:NoSchedule"])]
NO_PLUGIN = (NvidiaGpuOperator, NvidiaGpuOperatorProps(plugin=False))
WITH_PLUGIN = (NvidiaGpuOperator, NvidiaGpuOperatorProps(plugin=True))


@pytest.mark.parametrize(
    ("platform", "runtime_class"),
    [
        (platforms.GENERIC, "nvidia"),
        (platforms.EKS, None),
        (platforms.EKS.replace(preinstalled_driver="no"), "nvidia"),
        (platforms.GKE, None),
        (platforms.TALOS, "nvidia"),
    ],
)
def test_the_health_agent_follows_the_operator(platform, runtime_class, capsys):
    objects = render(FeatureDiscovery, NO_PLUGIN, GpuHealthDaemonSet, platform=platform, node_pools=POOLS)
    assert (objects.pod(GCM).get("runtimeClassName"), objects.pod(GCM)["nodeSelector"]) == (runtime_class, CLIENT)
    assert objects.all("RuntimeClass") == []  # The operator makes it.
    assert "health-checks" not in capsys.readouterr().err


def test_our_plugin_finds_the_operators_driver_and_is_refused_if_both_are_asked_for():
    pod = render(FeatureDiscovery, NO_PLUGIN, DevicePlugin).pod("nvidia-device-plugin")
    assert "/run/nvidia/driver" in str(pod)
    for pools in ([], POOLS):
        with pytest.raises(ConfigError, match=r"\[second-plugin\] DaemonSet kube-system/nvidia-device-plugin"):
            render(FeatureDiscovery, WITH_PLUGIN, DevicePlugin, node_pools=pools)


def test_an_agent_that_the_operator_does_not_change_may_come_before_or_after_it():
    assert render(FeatureDiscovery, NvidiaGpuOperator).text == render(NvidiaGpuOperator, FeatureDiscovery).text


def test_an_earlier_agent_follows_it_even_in_a_nested_scope():
    cluster = GpuCluster(GpuApp(), "test")
    health = GpuHealthDaemonSet(Construct(cluster, "team"), "health")
    NvidiaGpuOperator(cluster, "operator")
    assert health.platform.runtime_class == "nvidia"
    assert health.daemon_set.to_json()["spec"]["template"]["spec"]["nodeSelector"] == CLIENT


def test_another_cluster_is_left_alone():
    app = GpuApp()
    NvidiaGpuOperator(GpuCluster(app, "a"), "operator")
    assert GpuHealthDaemonSet(GpuCluster(app, "b"), "health").platform == platforms.GENERIC


def test_an_agent_for_an_unlike_pool_keeps_that_pools_platform():
    pool = NodePool("br", platform=platforms.EKS_BOTTLEROCKET)
    cluster = GpuCluster(GpuApp(), "test", platform=platforms.EKS, node_pools=[pool])
    NvidiaGpuOperator(cluster, "operator")
    assert GpuHealthDaemonSet(cluster, "a", platform=pool.platform).platform == pool.platform
    assert GpuHealthDaemonSet(cluster, "b", platform=platforms.EKS).platform.gpu_client_label


def test_removing_the_operator_undoes_its_changes():
    app = GpuApp()
    cluster = GpuCluster(app, "test")
    NvidiaGpuOperator(cluster, "operator")
    FeatureDiscovery(cluster, "nfd")
    GpuHealthDaemonSet(cluster, "health")
    cluster.node.try_remove_child("operator")
    assert app.synth_yaml() == render(FeatureDiscovery, GpuHealthDaemonSet).text
    NvidiaGpuOperator(cluster, "again", NvidiaGpuOperatorProps(host_engine=True))
    assert Objects(app.synth_yaml()).pod(GCM)["nodeSelector"] == CLIENT
    for id in ("again", "health"):
        cluster.node.try_remove_child(id)
    assert Objects(app.synth_yaml()).all("ClusterPolicy") == []


def test_it_works_in_a_plain_chart():
    app = cdk8s.App()
    chart = cdk8s.Chart(app, "chart", namespace="gpu")
    NvidiaGpuOperator(chart, "operator")
    GpuHealthDaemonSet(chart, "health")
    assert Objects(app.synth_yaml()).pod(GCM)["nodeSelector"] == CLIENT


NRI = {"spec": {"cdi": {"nriPluginEnabled": True}}}


@pytest.mark.parametrize("order", [1, -1])
def test_without_a_runtime_class_each_agent_asks_the_nri_plugin_for_the_driver_and_is_served(order):
    exporter = (MetricsExporter, MetricsExporterProps(namespace="metrics"))
    constructs = [FeatureDiscovery, operator(patch=NRI), GpuHealthDaemonSet, DevicePlugin, exporter]
    objects = render(*constructs[::order], node_pools=POOLS)
    asking = {}
    for daemon_set in objects.all("DaemonSet"):
        for key, value in daemon_set["spec"]["template"]["metadata"].get("annotations", {}).items():
            if value == "management.nvidia.com/gpu=all":
                asking[daemon_set["metadata"]["name"]] = key.removeprefix("nvidia.cdi.k8s.io/container.")
    assert asking == {
        GCM: "node-problem-detector",
        "nvidia-device-plugin": "nvidia-device-plugin-ctr",
        "dcgm-exporter": "exporter",
    }
    served = {"name": "NRI_MANAGEMENT_CDI_DEVICE_NAMESPACES", "value": "kube-system,metrics"}
    assert objects.one("ClusterPolicy")["spec"]["toolkit"]["env"] == [served]


def test_an_older_nri_plugin_serves_only_the_operators_namespace():
    with pytest.raises(ConfigError, match=r"no pod in the namespace kube-system\. Pass namespace='gpu-operator'"):
        rendered(GpuHealthDaemonSet, version="v26.3.3", patch=NRI)
    objects = rendered(GpuHealthDaemonSet, version="v26.3.3", patch=NRI, facts={"namespace": "gpu"})
    assert "management.nvidia.com/gpu=all" in objects.text


def test_agents_that_together_serve_all_pools_take_the_place_of_the_operators_part(capsys):
    on_a = [(DevicePlugin, DevicePluginProps(pools=["a"])), (MetricsExporter, MetricsExporterProps(pools=["a"]))]
    on_b = [
        (DraDriver, DraDriverProps(except_pools=["a"])),
        (MetricsExporter, MetricsExporterProps(name="small", pools=["b"])),
    ]
    pools = [h100("a"), h100("b", gpu_count=4), NodePool("system", accelerator=False)]
    spec = rendered(*on_a, *on_b, pools=pools, facts={"kubernetes": "1.36"}).one("ClusterPolicy")["spec"]
    assert (spec["devicePlugin"]["enabled"], spec["dcgmExporter"]["enabled"]) == (False, False)
    assert capsys.readouterr().err == ""
    assert rendered(on_a[1], pools=pools).one("ClusterPolicy")["spec"]["dcgmExporter"]["enabled"]  # For the pool b.


@pytest.mark.parametrize(("layout", "strategy"), [("all-1g.10gb", "single"), ("all-disabled", None)])
def test_our_plugin_offers_a_partitioned_pools_slices_as_the_operators_does(layout, strategy, capsys):
    container = rendered(DevicePlugin, pools=[h100(layout=layout)]).container("nvidia-device-plugin")
    assert {one["name"]: one.get("value") for one in container["env"]}.get("MIG_STRATEGY") == strategy
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    "agent", [DraDriver, (DevicePlugin, DevicePluginProps(plugin=NvidiaPlugin(mig_strategy="mixed")))]
)
def test_the_operators_labeller_takes_several_profiles_where_the_agent_that_offers_them_does(agent):
    objects = rendered(agent, pools=[h100(layout="all-balanced")], facts={"kubernetes": "1.36"})
    assert objects.one("ClusterPolicy")["spec"]["mig"] == {"strategy": "mixed"}


def test_the_alert_for_the_operators_exporter_expects_the_number_that_the_pools_state():
    (group,) = rendered(monitoring=True).one("PrometheusRule", "nvidia-dcgm-exporter")["spec"]["groups"]
    assert [rule["expr"][-4:] for rule in group["rules"] if rule["alert"] == "GpuMissing"] == [" < 8"]
