import pytest

from cdk8s_gpu import (
    DevicePlugin,
    FeatureDiscovery,
    NodePool,
    NvidiaGpuOperator,
    NvidiaGpuOperatorProps,
)
from tests.support.checking import daemon_set, findings, nvidia, resource, run_json, the_finding, write_yaml
from tests.support.rendering import render

CHECK = "unready-pool"
BARE = NodePool("gpu", accelerator="nvidia", has_driver=False)
PLUGIN = nvidia(nodeSelector={}, tolerations=[])


def starting_with(taint):
    return [NodePool("gpu", accelerator="nvidia", startup_taints=[f"{taint}=true:NoSchedule"])]


@pytest.mark.parametrize("agent", [DevicePlugin, (NvidiaGpuOperator, NvidiaGpuOperatorProps(driver=False))])
def test_fires_where_nothing_installs_a_driver(agent, capsys):
    render(FeatureDiscovery, agent, node_pools=[BARE])
    assert "warning: [unready-pool] NodePool gpu\n  The image of pool gpu has no driver" in capsys.readouterr().err


def test_fires_on_an_image_whose_name_says_that_it_has_no_driver(tmp_path):
    types = {"key": "node.kubernetes.io/instance-type", "operator": "In", "values": ["g5.xlarge"]}
    spec = {
        "nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "gpu"},
        "requirements": [types],
    }
    image = {"amiFamily": "AL2023", "amiSelectorTerms": [{"name": "amazon-eks-node-al2023-x86_64-standard-1.34-*"}]}
    pools = [
        resource("karpenter.sh/v1", "NodePool", "gpu", None, spec={"template": {"spec": spec}}),
        resource("karpenter.k8s.aws/v1", "EC2NodeClass", "gpu", None, spec=image),
    ]
    report = run_json(write_yaml(tmp_path / "a.yaml", [PLUGIN]), "--nodes", write_yaml(tmp_path / "pools.yaml", pools))
    assert [(found["check"], found["severity"]) for found in report["findings"]] == [(CHECK, "warning")]


def test_fires_on_a_startup_taint_that_the_plugin_waits_for():
    found = the_finding(CHECK, [PLUGIN], starting_with("example.com/gpu-not-ready"))
    assert (found.severity, found.problem.endswith("until then plugin cannot start.")) == ("warning", True)


@pytest.mark.parametrize(
    "taint",
    [
        *("node.cilium.io/agent-not-ready", "ebs.csi.aws.com/agent-not-ready", "efs.csi.aws.com/agent-not-ready"),
        *("cni.istio.io/not-ready", "disk.csi.azure.com/not-ready", "karpenter.sh/unregistered"),
    ],
)
def test_is_silent_on_the_taints_of_network_and_storage_agents(taint):
    assert findings(CHECK, [PLUGIN], starting_with(taint)) == []


def test_is_silent_where_the_driver_is_not_known_or_not_needed():
    pools = [NodePool("gpu", accelerator="nvidia"), NodePool("cpu", accelerator=False, has_driver=False)]
    assert findings(CHECK, [PLUGIN], pools) == []


def test_remedy_clears_it(capsys):
    render(FeatureDiscovery, NvidiaGpuOperator, node_pools=[BARE])
    assert CHECK not in capsys.readouterr().err
    builds = resource("amd.com/v1alpha1", "DeviceConfig", "gpus", spec={"driver": {"enable": True}, "devicePlugin": {}})
    assert findings(CHECK, [builds], [BARE.replace(accelerator="amd")]) == []
    assert findings(CHECK, [PLUGIN, daemon_set("nvidia-driver-installer")], [BARE]) == []
    assert findings(CHECK, [nvidia(nodeSelector={})], starting_with("example.com/gpu-not-ready")) == []
