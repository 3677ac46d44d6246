import pytest

from cdk8s_gpu import NodePool, platforms
from tests.support.checking import cpu_node, deployment, findings, gpu_node, nfd, pod_of, the_finding

CHECK = "pending-controller"
TAINTED = [gpu_node(taints=["sku=gpu:NoSchedule"]), cpu_node(taints=["CriticalAddonsOnly=true:NoSchedule"])]
POOLS = [NodePool("system", accelerator=False, taints=["team=a:NoSchedule"])]
ON_CONTROL_PLANE = [{"key": "node-role.kubernetes.io/control-plane", "operator": "Exists"}]


@pytest.mark.parametrize(
    "controller",
    [
        nfd("master"),
        deployment("amd", "mirror.example/rocm/gpu-operator:v1.5.1"),
        deployment("kmm", "docker.io/rocm/kernel-module-management-webhook-server:v1.5.1"),
    ],
)
def test_fires_when_every_node_is_tainted(controller):
    found = the_finding(CHECK, [controller], TAINTED)
    assert found.severity == "error"
    assert found.problem.endswith("CriticalAddonsOnly=true:NoSchedule and sku=gpu:NoSchedule.")


def test_fires_on_a_selector_that_no_node_meets():
    master = nfd("master", nodeSelector={"pool": "sytsem"}, tolerations=ON_CONTROL_PLANE)
    assert "no node has the labels" in the_finding(CHECK, [master], [NodePool("system", accelerator=False)]).problem


def test_fires_where_the_control_plane_is_no_way_out():
    master = nfd("master", tolerations=ON_CONTROL_PLANE)
    assert findings(CHECK, [master], POOLS, platforms.EKS)
    assert findings(CHECK, [master], POOLS, platforms.K3S) == []


@pytest.mark.parametrize(
    ("resource", "taints", "fires"),
    [
        ("nvidia.com/gpu", ["sku=gpu:NoSchedule"], True),
        ("nvidia.com/mig-1g.10gb", ["sku=gpu:NoSchedule"], True),
        ("amd.com/gpu", [], True),
        ("nvidia.com/gpu", [], False),
        ("example.com/dongle", [], False),
    ],
)
def test_fires_on_a_request_for_a_device_that_none_of_its_pools_has(resource, taints, fires):
    master = nfd("master", container={"resources": {"limits": {resource: 1}}})
    pools = [NodePool("system", accelerator=False), NodePool("gpu", accelerator="nvidia", taints=taints)]
    assert [resource in found.problem for found in findings(CHECK, [master], pools)] == ([True] if fires else [])


def test_is_silent_when_only_accelerator_nodes_are_known():
    assert findings(CHECK, [nfd("master")], TAINTED[:1]) == []


def test_is_silent_on_other_deployments_and_on_what_another_check_explains():
    master = nfd("master", nodeSelector={"node-role.kubernetes.io/control-plane": ""})
    assert [each.check for each in findings(None, [deployment(), master], TAINTED)] == ["control-plane-affinity"]


def test_remedy_clears_it():
    master = nfd("master")
    assert "Tolerate the taints of one pool" in the_finding(None, [master], TAINTED).remedy
    pod_of(master)["tolerations"] = [{"key": "CriticalAddonsOnly", "operator": "Exists"}]
    assert findings(None, [master], TAINTED) == []
