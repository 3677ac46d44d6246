import pytest

from cdk8s_gpu import DevicePlugin, DevicePluginProps, GkePlugin, platforms
from tests.support.checking import (
    daemon_set,
    env,
    findings,
    gcm,
    gpu_node,
    nfd,
    nvidia,
    resource,
    run_json,
    the_finding,
)
from tests.support.rendering import render
from tests.support.tools import ROOT

CHECK = "runtime-class"
CLASS = resource("node.k8s.io/v1", "RuntimeClass", "nvidia", None, handler="nvidia")
NAMING = nvidia(runtimeClassName="nvidia")


def visible(devices):
    return daemon_set(container={"env": env(NVIDIA_VISIBLE_DEVICES=devices)})


def test_fires_on_the_platform_that_the_nodes_show():
    folder = ROOT / "tests/analysis/checks/inputs/runtime-class"
    (found,) = run_json(folder / "agents.yaml", "--nodes", folder / "k3s.yaml")["findings"]
    assert (found["check"], found["severity"]) == (CHECK, "error")
    assert found["remedy"].startswith("Set runtimeClassName to nvidia.")


@pytest.mark.parametrize("workload", [nvidia(), gcm(), visible("all")])
def test_fires_without_the_class(workload):
    assert "on k3s takes the runtime class nvidia" in the_finding(CHECK, [workload], [], platforms.K3S).problem


@pytest.mark.parametrize(("platform", "remedy"), [(platforms.TALOS, "Add a RuntimeClass"), (platforms.AKS, "Remove")])
def test_fires_on_a_class_that_nothing_creates(platform, remedy):
    assert the_finding(CHECK, [NAMING], [], platform).remedy.startswith(remedy)


@pytest.mark.parametrize(
    ("manifests", "platform"),
    [
        ([nvidia(), NAMING], None),
        ([NAMING], platforms.GENERIC),
        ([nvidia()], platforms.EKS),
        ([nfd(), visible("void")], platforms.K3S),
        ([nvidia(runtimeClassName="nvidia-cdi")], platforms.GPU_OPERATOR),
        ([NAMING, resource("nvidia.com/v1", "ClusterPolicy", "policy", None)], platforms.EKS),
    ],
)
def test_is_silent(manifests, platform):
    assert findings(CHECK, manifests, [], platform) == []


def test_is_silent_where_the_nodes_show_an_operator_that_creates_the_class():
    labelled = gpu_node(labels={"nvidia.com/gpu.deploy.device-plugin": "true"})
    assert findings(CHECK, [NAMING], [labelled], platforms.EKS) == []


def test_is_silent_on_a_pod_that_mounts_the_driver():
    for props in (DevicePluginProps(plugin=GkePlugin()), DevicePluginProps(driver=platforms.GKE.driver)):
        assert findings(CHECK, render((DevicePlugin, props)), [], platforms.K3S) == []


def test_remedy_clears_it():
    assert findings(CHECK, [NAMING], [], platforms.K3S) == []
    assert findings(CHECK, [NAMING, CLASS], [], platforms.TALOS) == []


@pytest.mark.parametrize(("nri", "annotated", "count"), [(True, False, 1), (True, True, 0), (False, False, 0)])
def test_in_nri_mode_a_pod_must_ask_for_the_driver_by_annotation(nri, annotated, count):
    policy = resource("nvidia.com/v1", "ClusterPolicy", "policy", None, spec={"cdi": {"nriPluginEnabled": nri}})
    agent = daemon_set(container={"env": env(NVIDIA_VISIBLE_DEVICES="all")})
    if annotated:
        request = {"nvidia.cdi.k8s.io/container.main": "management.nvidia.com/gpu=all"}
        agent["spec"]["template"]["metadata"]["annotations"] = request
    assert sum("NRI mode" in found.problem for found in findings("runtime-class", [policy, agent])) == count
