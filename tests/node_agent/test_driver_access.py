"""A pod that loads the driver gets what its platform asks for, and the checks notice when it does not."""

import pytest

from cdk8s_gpu import ConfigError, FeatureDiscovery, NodeAgent, NodeAgentProps, NodePool, NvidiaGpuOperator, platforms
from tests.support.checking import cpu_node, daemon_set, env, findings, gpu_node, nvidia, the_finding
from tests.support.rendering import render

BOTTLEROCKET = platforms.EKS_BOTTLEROCKET
ALL_GPUS = {"env": env(NVIDIA_VISIBLE_DEVICES="all")}
ADMIN = {"securityContext": {"capabilities": {"add": ["SYS_ADMIN"]}}}
MIXED = {"platform": platforms.EKS, "node_pools": [NodePool("gpu", accelerator="nvidia", platform=BOTTLEROCKET)]}


def agent(**props):
    return NodeAgent, NodeAgentProps(name="mine", image="example.com/mine:1", **props)


@pytest.mark.parametrize(
    ("facts", "needs_driver", "added"),
    [
        ({"platform": BOTTLEROCKET}, True, ["SYS_ADMIN"]),
        ({"platform": platforms.EKS_AUTO}, True, ["SYS_ADMIN"]),
        (MIXED, True, ["SYS_ADMIN"]),
        ({"platform": BOTTLEROCKET}, False, None),
        ({"platform": platforms.EKS}, True, None),
    ],
)
def test_it_has_sys_admin_only_where_injection_takes_that(facts, needs_driver, added, capsys):
    pod = render(FeatureDiscovery, agent(needs_driver=needs_driver), **facts).pod("mine")
    assert pod["containers"][0]["securityContext"]["capabilities"].get("add") == added
    assert "SYS_ADMIN" not in capsys.readouterr().err


def test_a_security_context_without_the_capability_is_refused():
    with pytest.raises(ConfigError, match="unless it has SYS_ADMIN"):
        render(FeatureDiscovery, agent(needs_driver=True, security_context={"runAsUser": 0}), **MIXED)


def test_in_anyones_pod_that_is_an_error_even_if_a_sidecar_has_it():
    containers = [{"name": "main", "image": "a/b:1", **ALL_GPUS}, {"name": "side", "image": "a/c:1", **ADMIN}]
    finding = the_finding("agent-config", [daemon_set(containers=containers)], [gpu_node()], BOTTLEROCKET)
    assert (finding.severity, finding.remedy) == ("error", "Add that capability.")


@pytest.mark.parametrize(
    ("container", "node"),
    [
        (ALL_GPUS | ADMIN, gpu_node()),
        (ALL_GPUS | {"securityContext": {"privileged": True}}, gpu_node()),
        (ALL_GPUS | {"resources": {"limits": {"nvidia.com/gpu": 1}}}, gpu_node()),
        (ALL_GPUS | {"resources": {"claims": [{"name": "gpu"}]}}, gpu_node()),
        (ALL_GPUS, cpu_node()),
        ({}, gpu_node()),
    ],
)
def test_a_pod_that_gets_a_gpu_or_can_use_none_is_not_reported(container, node):
    assert findings("agent-config", [daemon_set(container=container)], [node], BOTTLEROCKET) == []


def test_a_plugin_is_reported_only_where_it_is_not_a_second_one():
    assert findings("agent-config", [nvidia()], platform=BOTTLEROCKET) == []
    assert the_finding("agent-config", [nvidia()], platform=BOTTLEROCKET.replace(own_device_plugin=False))


@pytest.mark.parametrize("needs_driver", [True, False])
def test_it_leaves_a_node_during_a_driver_upgrade_if_it_loads_the_driver(needs_driver):
    pod = render(FeatureDiscovery, NvidiaGpuOperator, agent(needs_driver=needs_driver)).pod("mine")
    assert ("nvidia.com/gpu.deploy.client" in pod.get("nodeSelector", {})) is needs_driver
