"""What synthesis says about clusters that would apply cleanly and then not work."""

import pytest

from cdk8s_gpu import (
    AmdGpuOperator,
    ConfigError,
    DevicePlugin,
    DevicePluginProps,
    DriverLayout,
    FeatureDiscovery,
    FeatureDiscoveryProps,
    GpuHealthDaemonSet,
    GpuHealthProps,
    NodePool,
    NvidiaConfig,
    NvidiaPlugin,
    WorkloadProps,
    platforms,
)
from tests.support.rendering import render

UBUNTU = platforms.GKE.replace(driver=DriverLayout("/opt/nvidia"))


@pytest.fixture
def warnings(capsys):
    def of(*constructs, **facts):
        render(*constructs, **facts)
        return capsys.readouterr().err

    return of


def refusal(*constructs, **facts):
    with pytest.raises(ConfigError) as caught:
        render(*constructs, **facts)
    return str(caught.value)


def test_controllers_tolerate_a_pool_that_is_kept_for_add_ons(warnings):
    def pools(taint):
        amd = NodePool("gpu", pci_ids=["1002:74a1"], taints=["sku=gpu:NoSchedule"])
        return {"platform": platforms.AKS, "node_pools": [amd, NodePool("system", accelerator=False, taints=[taint])]}

    assert warnings(FeatureDiscovery, AmdGpuOperator, **pools("CriticalAddonsOnly=true:NoSchedule")) == ""
    assert refusal(FeatureDiscovery, AmdGpuOperator, **pools("team=a:NoSchedule")).count("[pending-controller]") == 4


@pytest.mark.parametrize(
    ("cluster", "pool", "need"),
    [
        (platforms.GKE, UBUNTU, "a mount of /opt/nvidia"),
        (platforms.GENERIC, platforms.K3S, "the runtime class nvidia"),
        (platforms.GKE, platforms.GKE.replace(driver=DriverLayout()), "NVIDIA_VISIBLE_DEVICES"),
    ],
)
def test_an_agent_that_cannot_reach_a_pools_driver_is_reported_until_it_is_made_for_that_pool(
    warnings, cluster, pool, need
):
    labels = {"nvidia.com/gpu.present": "true"}
    facts = {"platform": cluster, "node_pools": [NodePool("odd", accelerator="nvidia", labels=labels, platform=pool)]}
    facts["waive"] = {"missing-plugin": "only the health agent is tried"}
    assert f"pool odd, where it reaches the driver only with {need}." in refusal(GpuHealthDaemonSet, **facts)
    assert warnings(lambda scope, id: GpuHealthDaemonSet(scope, id, platform=pool), **facts) == ""


def test_an_agent_made_for_another_platform_than_the_clusters_is_reported(warnings):
    class ForGke(GpuHealthDaemonSet):
        default_platform = platforms.GKE

    pool = NodePool("gpu", accelerator="nvidia", labels={"nvidia.com/gpu.present": "true"})
    facts = {"platform": platforms.TALOS, "namespace": "gpu", "node_pools": [pool]}
    text = refusal(ForGke, **facts)
    assert "[wrong-node]" in text
    assert "pool gpu, where it reaches the driver only with the runtime class nvidia." in text
    assert "[wrong-node]" not in warnings(GpuHealthDaemonSet, **facts)
    assert "[wrong-node]" not in warnings(ForGke, node_pools=[pool])


def test_a_master_and_its_worker_on_one_host_port_are_refused_until_one_moves():
    props = FeatureDiscoveryProps(master=WorkloadProps(host_network=True), worker=WorkloadProps(host_network=True))
    facts = {"platform": platforms.EKS, "node_pools": [NodePool("a")]}
    with pytest.raises(ConfigError, match=r"\[host-port\] Deployment"):
        render((FeatureDiscovery, props), **facts)
    assert "-port=8090" in render((FeatureDiscovery, props.replace(master_port=8090)), **facts).text


def test_a_pools_label_must_name_a_config():
    plugin = DevicePluginProps(plugin=NvidiaPlugin(configs={"shared": NvidiaConfig(time_slicing=2)}))
    pool = NodePool("a", accelerator="nvidia", labels={"nvidia.com/device-plugin.config": "shard"})
    with pytest.raises(ConfigError, match=r"(?s)on pool a refers to the key shard.*Did you mean 'shared'"):
        render(FeatureDiscovery, (DevicePlugin, plugin), node_pools=[pool])


def test_a_misspelt_critical_priority_is_refused():
    with pytest.raises(ConfigError, match="Did you mean 'system-node-critical'"):
        render((GpuHealthDaemonSet, GpuHealthProps(priority_class_name="system-node-critcal")))


def test_selecting_on_the_pools_own_label_works_as_the_remedy_says():
    pools = [NodePool("a", accelerator="nvidia", labels={"gpu": "yes"})]
    props = DevicePluginProps(node_selector={"gpu": "yes"})
    with pytest.raises(ConfigError, match="`node_selector`, `affinity=False`"):
        render((DevicePlugin, props), node_pools=pools)
    assert render((DevicePlugin, props.replace(affinity=False)), node_pools=pools).pod()["nodeSelector"] == {
        "gpu": "yes"
    }


def test_a_namespace_that_is_managed_elsewhere_is_trusted():
    objects = render(GpuHealthDaemonSet, platform=platforms.TALOS, namespace="gpu", create_namespace=False)
    assert "waive.cdk8s-gpu/pod-security" in objects.workload()["metadata"]["annotations"]
    with pytest.raises(ConfigError, match=r"\[pod-security\]"):
        render(GpuHealthDaemonSet, platform=platforms.TALOS, namespace="default")


def test_a_second_nfd_is_refused_and_one_beside_a_platforms_gets_a_warning(warnings):
    assert "has another NFD" in refusal(FeatureDiscovery, (FeatureDiscovery, FeatureDiscoveryProps(name="other")))
    assert "has another NFD" in warnings(FeatureDiscovery, node_pools=[NodePool("a", platform=platforms.GPU_OPERATOR)])


def test_the_order_of_the_pools_changes_nothing():
    pools = [NodePool(name, taints=[f"{name}=yes:NoSchedule"]) for name in "ab"]
    assert render(FeatureDiscovery, node_pools=pools).text == render(FeatureDiscovery, node_pools=pools[::-1]).text


def test_several_masters_elect_a_leader_whatever_their_args():
    props = FeatureDiscoveryProps(master=WorkloadProps(replicas=2, args=["-v=3"]))
    args = render((FeatureDiscovery, props)).container("node-feature-discovery-master")["args"]
    assert args == ["-v=3", "-enable-leader-election"]


@pytest.mark.parametrize(
    ("construct", "props", "name"),
    [
        (GpuHealthDaemonSet, GpuHealthProps(), "scripts"),
        (DevicePlugin, DevicePluginProps(plugin=NvidiaPlugin(time_slicing=4)), "config"),
    ],
)
def test_a_volume_that_has_a_defaults_name_by_chance_is_refused(construct, props, name):
    volume, mount = {"name": name, "emptyDir": {}}, {"name": name, "mountPath": "/opt/mine"}
    with pytest.raises(ConfigError, match=f"replaces the mount of /{name}, which the agent reads"):
        render((construct, props.replace(extra_volumes=[volume], extra_volume_mounts=[mount])))
