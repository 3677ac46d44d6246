"""Which agents break with a fault, and what a change takes from an agent."""

import pytest

from cdk8s_gpu import DraDriver, FeatureDiscovery, GpuHealthDaemonSet, NodePool, platforms
from cdk8s_gpu.agents.catalogue import known_agents
from cdk8s_gpu.analysis.checks import dependency_faults
from cdk8s_gpu.analysis.checks.coverage import unmeant_gaps
from cdk8s_gpu.analysis.dependencies import broken_agents, removed_dependencies
from tests.support.checking import (
    ANY_TAINT,
    NVIDIA_LABEL,
    cluster,
    daemon_set,
    gpu_node,
    nfd,
    nvidia,
    pci_rule,
    resource,
)
from tests.support.rendering import render

POOL = NodePool("gpu", accelerator="nvidia", labels={"pool": "gpu"})
MPS = daemon_set("mps", nodeSelector={"nvidia.com/gpu.product": "H100"})


def broken(master, nodes=(), platform=None):
    agents = [nvidia(), nvidia("gfd", "gpu-feature-discovery"), MPS, nvidia("own-label", nodeSelector={"pool": "gpu"})]
    view = cluster([master, nfd(tolerations=ANY_TAINT), pci_rule(), *agents], nodes, platform)
    found = broken_agents(view.placement, dependency_faults(view, known_agents().checks), next(iter(view.groups), None))
    return {workload.name: fault.problem for workload, fault in found.items()}


def stopped():
    master = nfd("master")
    master["spec"]["replicas"] = 0
    return master


@pytest.mark.parametrize("nodes", [(), [POOL]])
def test_a_stopped_controller_breaks_its_agents_and_those_that_wait_for_their_labels(nodes):
    assert broken(nfd("master"), nodes) == {}
    found = broken(stopped(), nodes)
    assert set(found) == {"nfd-master", "nfd-worker", "plugin", "gfd", "mps"}
    assert found["nfd-worker"] == "its controller, Deployment kube-system/nfd-master, cannot work: it has 0 replicas"


def test_a_node_keeps_the_labels_that_it_has():
    assert set(broken(stopped(), [gpu_node(labels={NVIDIA_LABEL: "true"})])) == {"nfd-master", "nfd-worker", "mps"}


def test_a_controller_that_admission_refuses_breaks_its_agents():
    assert "plugin" in broken(nfd("master", namespace="nfd"), [POOL], platforms.GKE)


@pytest.fixture(scope="module")
def objects():
    return render(FeatureDiscovery, DraDriver, GpuHealthDaemonSet, kubernetes="1.36")


def losers(before, after):
    return {found.subject.name for found in removed_dependencies(cluster(before).inventory, cluster(after).inventory)}


@pytest.mark.parametrize(
    ("kind", "name", "expected"),
    [
        ("Deployment", "node-feature-discovery-master", {"node-feature-discovery-worker"}),
        ("ServiceAccount", "gcm-health-checks", {"gcm-health-checks"}),
        ("ClusterRole", "gcm-health-checks", {"gcm-health-checks"}),
        ("ClusterRoleBinding", "gcm-health-checks", {"gcm-health-checks"}),
        ("ConfigMap", "node-feature-discovery-worker-conf", {"node-feature-discovery-worker"}),
        ("DeviceClass", "gpu.nvidia.com", {"dra-driver-nvidia-gpu-kubelet-plugin"}),
        ("DeviceClass", "mig.nvidia.com", set()),
        ("Deployment", "node-feature-discovery-gc", set()),
    ],
)
def test_a_removed_object_is_taken_from_the_workloads_that_need_it(objects, kind, name, expected):
    gone = objects.one(kind, name)
    assert losers(objects, [obj for obj in objects if obj is not gone]) == expected


def test_a_renamed_binding_takes_nothing_from_an_unknown_agent_and_a_removed_one_does():
    def binding(name):
        subjects = [{"kind": "ServiceAccount", "name": "agent", "namespace": "kube-system"}]
        fields = {"subjects": subjects, "roleRef": {"kind": "ClusterRole", "name": "view"}}
        return resource("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", name, None, **fields)

    agent = daemon_set(serviceAccountName="agent")
    assert losers([agent, binding("old")], [agent, binding("new")]) == set()
    assert losers([agent, binding("old")], [agent]) == {"agent"}


def test_only_a_gap_that_no_other_agent_fills_is_unmeant():
    pools = [NodePool(name, accelerator="nvidia", labels={"pool": name}) for name in "abc"]
    view = cluster(
        [nvidia(name, nodeSelector={"pool": name}) for name in "ab"], [*pools, NodePool("cpu", accelerator=False)]
    )
    assert {group.node.pool for group, _ in unmeant_gaps(view)} == {"c"}


@pytest.mark.parametrize(("annotations", "expected"), [({}, {"agent"}), ({"helm.sh/resource-policy": "keep"}, set())])
def test_a_removed_namespace_takes_its_agents_unless_it_outlasts_pruning(annotations, expected):
    namespace, agent = resource("v1", "Namespace", "gpu", None), daemon_set(namespace="gpu")
    namespace["metadata"]["annotations"] = annotations
    assert losers([namespace, agent], [agent]) == expected


def test_a_removed_crd_takes_the_operands_of_its_kind():
    spec = {"group": "amd.com", "names": {"kind": "DeviceConfig"}}
    definition = resource(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", "deviceconfigs.amd.com", None, spec=spec
    )
    config = resource("amd.com/v1alpha1", "DeviceConfig", "gpus", spec={"devicePlugin": {"enableNodeLabeller": False}})
    assert losers([definition, config], [config]) == {"gpus-device-plugin"}
