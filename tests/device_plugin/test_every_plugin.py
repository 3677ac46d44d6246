"""What holds whichever plugin is chosen."""

import pytest

from cdk8s_gpu import (
    AmdPlugin,
    ConfigError,
    DevicePlugin,
    DevicePluginProps,
    DriverLayout,
    GkePlugin,
    NeuronPlugin,
    NodePool,
    NvidiaPlugin,
    Platform,
    platforms,
)
from tests.support.pods import host_mounts
from tests.support.rendering import render

NVIDIA, GKE, AMD, NEURON = NvidiaPlugin(), GkePlugin(), AmdPlugin(), NeuronPlugin()


def each_of(*plugins):
    return pytest.mark.parametrize("plugin", plugins, ids=lambda each: type(each).__name__)


def pod(plugin, props=None, **facts):
    return render((DevicePlugin, DevicePluginProps(plugin=plugin, **props or {})), **facts).pod()


@each_of(NVIDIA, GKE, AMD, NEURON)
def test_the_socket_directory_is_a_fact_of_its_own_and_ignores_the_kubelet_root(plugin):
    moved = Platform(kubelet_dir="/mnt/kubelet")
    assert "/var/lib/kubelet/device-plugins" in host_mounts(pod(plugin, platform=moved)).values()
    assert "/mnt/sockets" in host_mounts(pod(plugin, platform=moved.replace(device_plugin_dir="/mnt/sockets"))).values()


@pytest.mark.parametrize(("plugin", "vendor"), [(NVIDIA, "nvidia"), (AMD, "amd"), (NEURON, "neuron")])
def test_the_taint_of_a_pool_with_its_hardware_is_tolerated_beside_the_defaults(plugin, vendor):
    pool = NodePool("ml", accelerator=vendor, taints=["dedicated=ml:NoSchedule"])
    added = {"key": "dedicated", "operator": "Exists", "effect": "NoSchedule"}
    assert pod(plugin, {"affinity": False}, node_pools=[pool])["tolerations"] == [*pod(plugin)["tolerations"], added]


@each_of(NVIDIA, GKE, AMD, NEURON)
def test_a_second_pod_on_a_node_during_a_rollout_is_refused(plugin):
    with pytest.raises(ConfigError, match="maxSurge would start a second pod"):
        pod(plugin, {"update_strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}})


@each_of(GKE, AMD, NEURON)
def test_a_plugin_that_needs_no_nvidia_runtime_gets_no_runtime_class(plugin):
    assert "runtimeClassName" not in pod(plugin, platform=platforms.K3S)


@each_of(AMD, NEURON)
def test_nvidias_driver_layout_is_refused_for_other_vendors(plugin):
    with pytest.raises(ConfigError, match=f"no effect on {type(plugin).__name__}"):
        pod(plugin, {"driver": DriverLayout("/opt/nvidia")})


@each_of(NVIDIA, AMD)
def test_an_init_script_runs_before_the_agent_where_the_image_has_a_shell(plugin):
    agent = pod(plugin)["containers"][0]["command"]
    assert pod(plugin, {"init_script": "true"})["containers"][0]["command"] == ["/bin/sh", "/scripts/start.sh", *agent]


@each_of(GKE, NEURON)
def test_an_init_script_is_refused_where_the_image_has_no_known_shell(plugin):
    with pytest.raises(ConfigError, match="Use init_containers"):
        pod(plugin, {"init_script": "true"})


def test_a_plugin_named_by_a_string_is_refused_with_the_choices():
    with pytest.raises(ConfigError, match=r"plugin: got 'amd'\. Give NvidiaPlugin.* or AmdPlugin"):
        DevicePluginProps(plugin="amd")
