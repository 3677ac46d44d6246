"""Faults that people have reported, in plain YAML and through the constructs."""

import pytest

from cdk8s_gpu import (
    ConfigError,
    DevicePlugin,
    DevicePluginProps,
    FeatureDiscovery,
    GpuHealthDaemonSet,
    GpuHealthProps,
    HyperPodAgent,
    NeuronPlugin,
    NodePool,
    platforms,
)
from cdk8s_gpu.analysis.finding import Prop
from tests.support.checking import (
    INSTANCE_TYPE,
    container_of,
    cpu_node,
    daemon_set,
    expression,
    findings,
    gcm,
    gpu_node,
    nfd,
    node,
    nvidia,
    pci_rule,
    placed,
    required,
    the_finding,
)
from tests.support.rendering import render

TAINT = "nvidia.com/gpu=true:NoSchedule"
NEW_TYPE = {INSTANCE_TYPE: "ml.p7.48xlarge"}
MIXED = [gpu_node("gpu"), node("trainium", {INSTANCE_TYPE: "trn1.32xlarge"}), cpu_node("cpu")]
AL2023 = {"eks.amazonaws.com/nodegroup": "al2023"}
TWO_SYSTEMS = [gpu_node("al2023", AL2023), gpu_node("bottlerocket", osImage="Bottlerocket OS 1.50.0 (aws-k8s-nvidia)")]


class TestATaintKeepsTheLabelsWriterAway:
    def test_the_chain_is_reported(self):
        worker = nfd(tolerations=[{"key": "nvidia.com/gpu", "value": "present", "effect": "NoSchedule"}])
        manifests, nodes = [nvidia(), worker, pci_rule()], [gpu_node(taints=[TAINT])]
        assert placed(manifests, nodes) == {"plugin": [], "nfd-worker": []}
        found = the_finding("unwritten-label", manifests, nodes)
        assert found.object == "DaemonSet kube-system/plugin"
        assert found.problem == (
            "On node gpu-1 it needs the label feature.node.kubernetes.io/pci-10de.present=true, which NFD would "
            f"write, but DaemonSet kube-system/nfd-worker does not tolerate the taint {TAINT}."
        )
        assert f"{TAINT} to DaemonSet kube-system/nfd-worker" in found.remedy

    def test_the_constructs_reach_the_node(self):
        manifests, nodes = render(FeatureDiscovery, DevicePlugin), [gpu_node(taints=[TAINT])]
        assert placed(manifests, nodes) == {name: ["gpu-1"] for name in manifests.names("DaemonSet")}
        assert findings(None, manifests, nodes) == []


class TestAPluginWithNoFeatureDiscovery:
    def test_is_an_error_with_two_remedies(self):
        found = the_finding("unwritten-label", [nvidia()], [gpu_node()])
        assert found.severity == "error"
        assert "nothing writes" in found.problem
        assert Prop("FeatureDiscovery", is_construct=True) in found.props
        assert "a label that the nodes have" in found.remedy

    def test_stops_synthesis_until_either_is_applied(self):
        pools = [NodePool("gpu", accelerator="nvidia", labels={"pool": "gpu"})]
        with pytest.raises(ConfigError, match=r"(?s)\[unwritten-label\].*On pool gpu .*nothing writes"):
            render(DevicePlugin, node_pools=pools)
        by_own_label = (DevicePlugin, DevicePluginProps(affinity=False, node_selector={"pool": "gpu"}))
        for constructs in ([DevicePlugin, FeatureDiscovery], [by_own_label]):
            assert placed(render(*constructs, node_pools=pools), pools)["nvidia-device-plugin"] == ["gpu"]

    def test_a_waiver_at_synthesis_holds_for_the_output(self):
        pools = [NodePool("gpu", accelerator="nvidia")]
        manifests = render(DevicePlugin, node_pools=pools, waive={"unwritten-label": "NFD is managed elsewhere"})
        assert findings(None, manifests, [gpu_node()]) == []


class TestAnInstanceTypeThatTheListLacks:
    def test_is_an_error_for_that_node(self):
        listed = required(expression(INSTANCE_TYPE, "In", "ml.p5.48xlarge", "ml.g5.xlarge"))
        agent = daemon_set(image="registry.example.com/hyperpod-health-monitoring-agent:1", affinity=listed)
        found = the_finding(None, [agent], [node("old", {INSTANCE_TYPE: "ml.p5.48xlarge"}), node("new", NEW_TYPE)])
        assert (found.check, found.severity) == ("uncovered-node", "error")
        assert "on node new. This DaemonSet does not list the instance type ml.p7.48xlarge" in found.problem

    def test_a_declared_pool_extends_the_list(self):
        facts = {"platform": platforms.HYPERPOD, "node_pools": [NodePool("p7", labels=NEW_TYPE)]}
        manifests = render((GpuHealthDaemonSet, GpuHealthProps(agent=HyperPodAgent(region="us-west-2"))), **facts)
        assert placed(manifests, [node("new", NEW_TYPE)]) == {"health-monitoring-agent": ["new"]}


class TestTwoVendorsInOneCluster:
    def test_plugins_that_select_nothing_are_on_the_wrong_nodes(self):
        plugins = [nvidia(nodeSelector={}), daemon_set("neuron", "public.ecr.aws/neuron/neuron-device-plugin:2.22.4.0")]
        assert [(each.check, each.problem) for each in findings(None, plugins, MIXED)] == [
            ("wrong-node", "This NVIDIA plugin runs on nodes cpu and trainium, with no such hardware."),
            ("wrong-node", "This Neuron plugin runs on nodes cpu and gpu, with no such hardware."),
        ]

    def test_the_constructs_keep_to_their_own(self):
        manifests = render(FeatureDiscovery, DevicePlugin, (DevicePlugin, DevicePluginProps(plugin=NeuronPlugin())))
        placement = placed(manifests, MIXED)
        assert (placement["nvidia-device-plugin"], placement["neuron-device-plugin"]) == (["gpu"], ["trainium"])
        assert findings(None, manifests, MIXED) == []


class TestBottlerocketBesideAl2023:
    def test_a_plugin_on_both_is_a_second_owner_on_one(self):
        health = gcm()
        container_of(health)["securityContext"] = {"privileged": True}
        found = the_finding(None, [nvidia(nodeSelector={}), health], TWO_SYSTEMS, platforms.EKS)
        assert found.check == "second-plugin"
        assert found.problem.endswith("eks-bottlerocket's own plugin, on node bottlerocket.")
        assert findings(None, [nvidia(nodeSelector=AL2023), health], TWO_SYSTEMS, platforms.EKS) == []

    def test_the_constructs_put_the_plugin_on_one_and_the_health_agent_on_both(self):
        pools = [
            NodePool("al2023", accelerator="nvidia", labels=AL2023),
            NodePool("bottlerocket", accelerator="nvidia", platform=platforms.EKS_BOTTLEROCKET),
        ]
        with pytest.raises(ConfigError, match=r"(?s)\[second-plugin\].*pool bottlerocket"):
            render(FeatureDiscovery, DevicePlugin, platform=platforms.EKS, node_pools=pools)
        plugin = (DevicePlugin, DevicePluginProps(node_selector=AL2023))
        manifests = render(FeatureDiscovery, plugin, GpuHealthDaemonSet, platform=platforms.EKS, node_pools=pools)
        for nodes in (pools, TWO_SYSTEMS):
            placement = placed(manifests, nodes, platforms.EKS)
            assert placement["nvidia-device-plugin"] == ["al2023"]
            assert placement["gcm-health-checks"] == ["al2023", "bottlerocket"]
            assert findings(None, manifests, nodes, platforms.EKS) == []
