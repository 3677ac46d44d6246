"""`pools=` and `except_pools=` reach exactly the pools that they name."""

import itertools
import random

import pytest

from cdk8s_gpu import (
    ConfigError,
    DevicePlugin,
    DevicePluginProps,
    FeatureDiscovery,
    GpuHealthDaemonSet,
    GpuHealthProps,
    NodeAgent,
    NodeAgentProps,
    NodePool,
    NvidiaConfig,
    NvidiaPlugin,
    platforms,
)
from tests.support.checking import placed
from tests.support.rendering import render

GROUP = "eks.amazonaws.com/nodegroup"


def gpus(name, **labels):
    return NodePool(name, accelerator="nvidia", labels=labels or {GROUP: name})


def plugin(**props):
    return DevicePlugin, DevicePluginProps(**props)


POOLS = [gpus("canary"), gpus("inference"), gpus("training"), NodePool("cpu", accelerator=False, labels={GROUP: "cpu"})]


def test_a_canary_pool_has_a_plugin_of_its_own_with_its_companions():
    shared = NvidiaPlugin(time_slicing=4, gpu_feature_discovery=True)
    canary, rest = plugin(name="canary", pools=[POOLS[0]], plugin=shared), plugin(name="rest", except_pools=["canary"])
    where = placed(render(FeatureDiscovery, canary, rest, node_pools=POOLS), POOLS)
    assert where["canary"] == where["canary-gpu-feature-discovery"] == ["canary"]
    assert where["rest"] == ["inference", "training"]


def test_one_pool_may_have_mps_with_the_labeller_and_daemon_that_it_needs():
    mps = plugin(name="mps", pools=["inference"], plugin=NvidiaPlugin(mps=4))
    where = placed(render(FeatureDiscovery, mps, plugin(except_pools=["inference"]), node_pools=POOLS), POOLS)
    assert where["mps-mps-control-daemon"] == where["mps-gpu-feature-discovery"] == ["inference"]


def test_the_default_affinity_still_holds():
    everywhere = [pool.name for pool in POOLS]
    objects = render(FeatureDiscovery, plugin(pools=everywhere), node_pools=POOLS)
    assert placed(objects, POOLS)["nvidia-device-plugin"] == ["canary", "inference", "training"]


def test_a_pool_that_is_left_without_the_agent_is_reported():
    with pytest.raises(ConfigError, match="No NVIDIA health agent runs on pool inference"):
        render((GpuHealthDaemonSet, GpuHealthProps(pools=["canary"])), platform=platforms.GKE, node_pools=POOLS)


def test_adding_or_reordering_pools_changes_no_pod():
    def pod(pools, choice):
        props = NodeAgentProps(name="mine", image="mine:1", accelerator=False, except_pools=choice)
        return render((NodeAgent, props), node_pools=pools).pod()

    assert pod(POOLS, ["canary", "cpu"]) == pod([gpus("new"), *reversed(POOLS)], ["cpu", "canary"])


@pytest.mark.parametrize("seed", range(10))
def test_any_choice_among_pools_that_differ_in_their_labels_is_exact(seed):
    draw = random.Random(seed)
    grid = draw.sample(list(itertools.product("ab", "xyz")), 5)
    pools = [gpus(f"{team}{zone}", team=team, zone=zone) for team, zone in grid]
    names = [pool.name for pool in pools]
    chosen = draw.sample(names, draw.randint(1, 4))
    agents = [
        (NodeAgent, NodeAgentProps(name=prop.replace("_", "-"), image="mine:1", accelerator=False, **{prop: chosen}))
        for prop in ("pools", "except_pools")
    ]
    where = placed(render(*agents, node_pools=pools), pools)
    assert where == {"pools": sorted(chosen), "except-pools": sorted({*names} - {*chosen})}


def test_a_label_that_another_pools_nodes_may_have_does_not_tell():
    zones = [{"key": "zone", "operator": "In", "values": ["x", "y"]}]
    pools = [gpus("fixed", zone="x"), NodePool("varied", accelerator="nvidia", requirements=zones)]
    with pytest.raises(ConfigError, match="no label tells the pool 'fixed' from varied"):
        render(plugin(pools=["fixed"]), node_pools=pools)


@pytest.mark.parametrize(
    ("props", "message"),
    [
        ({"pools": ["a"]}, "pools: no label tells the pool 'a' from b. Give its nodes a label"),
        ({"except_pools": ["bare"]}, "except_pools: no label tells the pool 'bare' from a and b"),
        ({"pools": ["bar"]}, "the cluster has no pool 'bar'. Did you mean 'bare'"),
        ({"pools": [gpus("a")]}, "the cluster's pool 'a' differs from this one"),
        ({"pools": ["b"], "except_pools": ["b"]}, "b would be in both"),
        ({"pools": []}, "at least one entry"),
        ({"pools": "b"}, "Give a list"),
    ],
)
def test_a_choice_that_cannot_be_met_is_refused_with_the_remedy(props, message):
    pools = [gpus("a", tier="gpu"), gpus("b", tier="gpu", fast="yes"), NodePool("bare", accelerator="nvidia")]
    with pytest.raises(ConfigError, match=message):
        render(plugin(**props), node_pools=pools)


@pytest.mark.parametrize(("selected", "warned"), [("shared", False), ("default", True)])
def test_a_named_config_that_no_pool_selects_is_a_warning(capsys, selected, warned):
    pools = [gpus("plain"), gpus("labelled", **{"nvidia.com/device-plugin.config": selected})]
    configs = NvidiaPlugin(configs={"shared": NvidiaConfig(time_slicing=4)})
    render(FeatureDiscovery, plugin(plugin=configs), node_pools=pools)
    warnings = capsys.readouterr().err
    assert ("No pool that it runs on selects its config shared" in warnings) == bool(warnings) == warned


def test_an_agent_for_pools_of_one_platform_takes_that_platform():
    pools = [NodePool("k3s", accelerator="nvidia", labels={"pool": "k3s"}, platform=platforms.K3S)]
    objects = render(FeatureDiscovery, (DevicePlugin, DevicePluginProps(pools=["k3s"])), node_pools=pools)
    assert objects.pod("nvidia-device-plugin")["runtimeClassName"] == "nvidia"
