"""The DRA driver and NVIDIA's device plugin beside the GPU Operator."""

import pytest

from cdk8s_gpu import (
    ConfigError,
    DevicePlugin,
    DevicePluginProps,
    DraDriver,
    DraDriverProps,
    DriverLayout,
    FeatureDiscovery,
    NodePool,
    NvidiaGpuOperator,
    NvidiaGpuOperatorProps,
    NvidiaPlugin,
    platforms,
)
from tests.support.checking import findings, gpu_node, nvidia, the_finding
from tests.support.rendering import render

DEPLOY = "nvidia.com/gpu.deploy."
OPERATOR = (NvidiaGpuOperator, NvidiaGpuOperatorProps(plugin=False, metrics_exporter=False))
WITH_GFD = (NvidiaGpuOperator, OPERATOR[1].replace(patch={"spec": {"gfd": {"enabled": True}}}))
MPS = (DevicePlugin, DevicePluginProps(plugin=NvidiaPlugin(mps=2)))
HOST = DriverLayout("/")


def pool(name, labels=None, **facts):
    return NodePool(name, accelerator="nvidia", labels={"pool": name, **(labels or {})}, **facts)


def beside(operator, *agents, pools=None):
    return render(FeatureDiscovery, operator, *agents, kubernetes="1.36", node_pools=pools or [pool("a")])


@pytest.mark.parametrize(("construct", "props"), [(DraDriver, DraDriverProps), (DevicePlugin, DevicePluginProps)])
@pytest.mark.parametrize("own", [pool("b", {f"{DEPLOY}driver": "false"}), pool("b", has_driver=True)])
def test_a_pool_with_its_own_driver_needs_an_agent_of_its_own(construct, props, own, capsys):
    pools = [pool("a"), own]
    with pytest.raises(ConfigError) as error:
        beside(OPERATOR, construct, pools=pools)
    printed = str(error.value)
    assert "[wrong-node]" in printed
    assert "On pool b it" in printed
    assert "in /run/nvidia/driver, where the operator installs none" in printed
    split = (construct, props(except_pools=["b"])), (construct, props(name="host", pools=["b"]))
    assert beside(OPERATOR, *split, pools=pools).env("host").get("NVIDIA_DRIVER_ROOT", "/") == "/"
    assert "looks for the driver" not in capsys.readouterr().err


@pytest.mark.parametrize("pools", [[], [pool("a")]])
def test_compute_domains_exit_on_a_driver_before_570_158_01(pools):
    def with_driver(version):
        operator = NvidiaGpuOperator, NvidiaGpuOperatorProps(driver_version=version)
        agent = DraDriver, DraDriverProps(compute_domains=True)
        return render(FeatureDiscovery, operator, agent, kubernetes="1.36", node_pools=pools)

    with pytest.raises(ConfigError, match=r"exits on the driver 565\.57\.01, and needs 570\.158\.01"):
        with_driver("565.57.01")
    assert with_driver("580.126.20").one("ClusterPolicy")


def test_the_operators_root_is_empty_when_its_driver_is_off():
    agent = (DraDriver, DraDriverProps(driver=platforms.GPU_OPERATOR.driver))
    with pytest.raises(ConfigError, match="the ClusterPolicy turns its driver off"):
        beside((NvidiaGpuOperator, NvidiaGpuOperatorProps(plugin=False, driver=False)), agent)


def test_the_hosts_root_is_empty_where_the_operator_installs_the_driver(capsys):
    beside(OPERATOR, (DraDriver, DraDriverProps(driver=HOST)))
    assert "the operator installs it in /run/nvidia/driver" in capsys.readouterr().err


@pytest.mark.parametrize(("agent", "count"), [(DraDriver, 1), (MPS, 3)])
def test_they_leave_a_node_while_its_driver_is_replaced(agent, count, capsys):
    pods = [found["spec"]["template"]["spec"] for found in beside(OPERATOR, agent).all("DaemonSet")]
    assert [pod.get("nodeSelector", {}).get(f"{DEPLOY}client") for pod in pods].count("true") == count
    assert capsys.readouterr().err == ""


def test_the_operators_labeller_is_named_when_it_keeps_the_mps_daemon_away(capsys):
    with pytest.raises(ConfigError, match="gpu-feature-discovery of ClusterPolicy cluster-policy overwrites") as error:
        beside(WITH_GFD, MPS)
    assert "spec.gfd.enabled" in f"{error.value}{capsys.readouterr().err}"


def test_a_labeller_beside_the_operators_is_a_second_agent(capsys):
    plugin = (DevicePlugin, DevicePluginProps(plugin=NvidiaPlugin(time_slicing=4, gpu_feature_discovery=True)))
    beside(WITH_GFD, plugin)
    assert capsys.readouterr().err.count("warning: [second-agent]") == 1
    beside(OPERATOR, plugin)
    beside(WITH_GFD, plugin, pools=[pool("a", {f"{DEPLOY}gpu-feature-discovery": "false"})])
    assert capsys.readouterr().err == ""


def test_so_are_any_two_labellers_on_one_node():
    nodes = [gpu_node(name, {"pool": name}) for name in "ab"]
    first, second, apart = (
        nvidia(name, "gpu-feature-discovery", nodeSelector={"pool": on}) for name, on in ("xa", "ya", "zb")
    )
    assert "on node a" in the_finding("second-agent", [first, second], nodes).problem
    assert findings("second-agent", [first, apart], nodes) == []


def test_our_plugin_may_serve_a_pool_whose_label_turns_the_operators_off():
    operator = NvidiaGpuOperator, NvidiaGpuOperatorProps(plugin=True)
    plugin = DevicePlugin, DevicePluginProps(name="ours")
    assert beside(operator, plugin, pools=[pool("a", {f"{DEPLOY}device-plugin": "false"})]).one("DaemonSet", "ours")
    with pytest.raises(ConfigError, match="second-plugin"):
        beside(operator, plugin)
