"""An agent tolerates the taints of the pools that it is meant for, so that other pools never restart it."""

import pytest

from cdk8s_gpu import (
    AmdPlugin,
    DevicePlugin,
    DevicePluginProps,
    EfaPlugin,
    FeatureDiscovery,
    GpuHealthDaemonSet,
    MetricsExporter,
    NodeAgent,
    NodeAgentProps,
    NodePool,
    NvidiaGpuOperator,
)
from cdk8s_gpu.model import vendors
from tests.support.rendering import render

TYPE = "node.kubernetes.io/instance-type"
H100 = NodePool("h100", labels={"pool": "h100", TYPE: "p5.48xlarge"}, taints=["ml=true:NoSchedule"], efa=True)
SYSTEM = NodePool("system", accelerator=False)
EFA = DevicePlugin, DevicePluginProps(plugin=EfaPlugin(region="us-east-1"))
OWN = NodeAgent, NodeAgentProps(name="own", image="example.com/own:1")
STACKS = [(DevicePlugin, GpuHealthDaemonSet, MetricsExporter, EFA, OWN), (NvidiaGpuOperator, GpuHealthDaemonSet)]


def specs(objects):
    return {each["metadata"]["name"]: each["spec"] for each in objects.all("DaemonSet", "Deployment", "ClusterPolicy")}


def keys(objects, name):
    return {each.get("key") for each in objects.pod(name)["tolerations"]}


@pytest.mark.parametrize("stack", STACKS)
@pytest.mark.parametrize("hardware", [{"accelerator": False}, {"labels": {TYPE: "m6i.large"}}])
def test_a_tainted_pool_with_no_accelerator_restarts_no_gpu_agent(stack, hardware):
    added = NodePool("ci", taints=["ci=true:NoSchedule"], **hardware)
    before = specs(render(FeatureDiscovery, *stack, node_pools=[SYSTEM, H100]))
    after = specs(render(FeatureDiscovery, *stack, node_pools=[SYSTEM, H100, added]))
    assert [name for name in before if before[name] != after[name]] == ["node-feature-discovery-worker"]


def test_each_plugin_tolerates_its_own_vendors_pools_and_those_of_unknown_hardware():
    pools = [
        H100,
        NodePool("mi300", accelerator="amd", taints=["amd-pool=true:NoSchedule"]),
        NodePool("unknown", taints=["maybe=true:NoSchedule"]),
    ]
    amd = DevicePlugin, DevicePluginProps(name="amd", plugin=AmdPlugin())
    objects = render(FeatureDiscovery, DevicePlugin, amd, node_pools=pools)
    taints = {"ml", "amd-pool", "maybe"}
    assert keys(objects, "nvidia-device-plugin") & taints == {"ml", "maybe"}
    assert keys(objects, "amd") & taints == {"amd-pool", "maybe"}


def test_an_agent_for_some_pools_tolerates_only_theirs():
    other = NodePool("l4", accelerator="nvidia", labels={"pool": "l4"}, taints=["inference=true:NoSchedule"])
    first = DevicePlugin, DevicePluginProps(name="first", pools=["h100"])
    rest = DevicePlugin, DevicePluginProps(name="rest", except_pools=["h100"])
    objects = render(FeatureDiscovery, first, rest, node_pools=[H100, other])
    assert [keys(objects, name) & {"ml", "inference"} for name in ("first", "rest")] == [{"ml"}, {"inference"}]


def test_a_new_vendor_in_the_library_restarts_nothing(monkeypatch):
    before = specs(render(FeatureDiscovery, *STACKS[0], node_pools=[SYSTEM, H100]))
    new = vendors.Vendor(name="acme", title="Acme", resource="acme.example/tpu", labels=("acme.example/present",))
    monkeypatch.setitem(vendors.VENDORS, "acme", new)
    assert specs(render(FeatureDiscovery, *STACKS[0], node_pools=[SYSTEM, H100])) == before
