"""The GPU Operator's toolkit leaves runc the default runtime, so a plugin beside it must answer with CDI devices."""

import pytest
import yaml

from cdk8s_gpu import (
    ConfigError,
    DevicePlugin,
    DevicePluginProps,
    DriverLayout,
    FeatureDiscovery,
    NvidiaConfig,
    NvidiaGpuOperator,
    NvidiaGpuOperatorProps,
    NvidiaPlugin,
    platforms,
)
from tests.support.checking import container_of, env, findings, nvidia, resource, the_finding
from tests.support.pods import host_mounts
from tests.support.rendering import render

PLUGIN = "nvidia-device-plugin"
HOOK = "/usr/local/nvidia/toolkit/nvidia-cdi-hook"
CDI = {"DEVICE_LIST_STRATEGY": "cdi-annotations,cdi-cri", "NVIDIA_CDI_HOOK_PATH": HOOK}
PRESET = platforms.GPU_OPERATOR.replace(own_device_plugin=False)
SLICED = {"sliced": NvidiaConfig(time_slicing=4)}


def plugin(props=None, **settings):
    return DevicePlugin, DevicePluginProps(plugin=NvidiaPlugin(**settings), **props or {})


def operator(**props):
    return NvidiaGpuOperator, NvidiaGpuOperatorProps(plugin=False, **props)


def policy(**spec):
    return resource("nvidia.com/v1", "ClusterPolicy", "policy", None, spec={"devicePlugin": {"enabled": False}, **spec})


def theirs(**variables):
    daemon_set = nvidia(runtimeClassName="nvidia")
    container_of(daemon_set)["env"] = env(**variables)
    return daemon_set


def test_beside_the_operator_it_speaks_cdi_as_the_operators_own_does_in_either_order():
    first, second = render(FeatureDiscovery, operator(), plugin()), render(FeatureDiscovery, plugin(), operator())
    assert first.workload(PLUGIN) == second.workload(PLUGIN)
    for objects in (first, render(plugin(), platform=PRESET)):
        assert objects.env(PLUGIN).items() >= CDI.items()
        mounts = host_mounts(objects.pod(PLUGIN))
        assert (mounts["/var/run/cdi"], mounts["/driver-root"]) == ("/var/run/cdi", "/run/nvidia/driver")


@pytest.mark.parametrize("props", [{"version": "v25.3.4"}, {"patch": {"spec": {"cdi": {"enabled": False}}}}])
def test_an_operator_without_cdi_changes_nothing(props):
    assert render(FeatureDiscovery, operator(**props), plugin()).env(PLUGIN).keys().isdisjoint(CDI)


def test_a_chosen_cdi_strategy_gets_the_hook_that_the_toolkit_installs():
    moved = operator(patch={"spec": {"toolkit": {"installDir": "/opt/nvidia"}}})
    variables = render(FeatureDiscovery, moved, plugin(device_list_strategy="cdi-cri")).env(PLUGIN)
    assert [variables[name] for name in CDI] == ["cdi-cri", "/opt/nvidia/toolkit/nvidia-cdi-hook"]


def test_every_named_config_has_it_and_so_has_a_node_that_gets_none():
    objects = render(plugin(configs=SLICED), platform=PRESET)
    for text in objects.one("ConfigMap", f"{PLUGIN}-configs")["data"].values():
        expected = {"deviceListStrategy": ["cdi-annotations", "cdi-cri"], "nvidiaCTKPath": HOOK}
        assert yaml.safe_load(text)["flags"]["plugin"] == expected
    for settings in ({"configs": SLICED, "default_config": False}, {"config_map": "own"}):
        assert render(plugin(**settings), platform=PRESET).env().items() >= CDI.items()


@pytest.mark.parametrize(
    "ours",
    [
        plugin(cdi_hook_path="/opt/hook"),
        plugin({"driver": DriverLayout("/opt/nvidia")}, configs=SLICED, default_config=False),
    ],
)
def test_what_only_the_operator_makes_work_is_accepted_before_the_operator_is_added(ours):
    with pytest.raises(ConfigError):
        render(ours)
    assert render(FeatureDiscovery, ours, operator()).pod(PLUGIN) == render(FeatureDiscovery, operator(), ours).pod(
        PLUGIN
    )


def test_asking_for_the_variable_alone_is_an_error():
    with pytest.raises(ConfigError, match="pods without its class get no GPU"):
        render(FeatureDiscovery, operator(), plugin(device_list_strategy="envvar"))


def test_anyones_plugin_without_cdi_is_an_error_beside_a_policy_and_a_warning_where_only_the_platform_says_so():
    assert the_finding("agent-config", [policy(), theirs()]).severity == "error"
    assert the_finding("agent-config", [theirs()], platform=PRESET).severity == "warning"
    assert HOOK in the_finding("agent-config", [policy(), theirs(DEVICE_LIST_STRATEGY="cdi-cri")]).remedy


@pytest.mark.parametrize(
    "manifests",
    [
        [policy(), theirs(**CDI)],
        [policy(), theirs(CONFIG_FILE="/elsewhere/config.yaml")],
        [policy(), theirs(DEVICE_LIST_STRATEGY="$(STRATEGY)")],
        [policy(cdi={"enabled": False}), theirs()],
        [policy(toolkit={"enabled": False}), theirs()],
        [policy(toolkit={"env": env(NVIDIA_RUNTIME_SET_AS_DEFAULT="true")}), theirs()],
    ],
)
def test_a_plugin_that_may_work_is_left_alone(manifests):
    assert findings("agent-config", manifests) == []
