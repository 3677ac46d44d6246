"""The node groups of eksctl and of the clouds' own commands, and what all formats share."""

import json
import shutil

import pytest
import yaml

from cdk8s_gpu import ConfigError, NodePool, platforms, read_node_pools
from cdk8s_gpu.analysis.facts.recorded import as_data, from_data
from cdk8s_gpu.analysis.nodes import detect_platform, nodes_from_pool, oldest_kubelet
from cdk8s_gpu.pool_files.sources import read_nodes
from tests.support.checking import INSTANCE_TYPE, daemon_set, gpu_node, write_yaml
from tests.support.pools import FILES, eksctl, karpenter, node_class, pools_in, sample

SAMPLES = {
    "karpenter.yaml": "eks",
    "eksctl.yaml": "eks",
    "nodegroup.json": "eks",
    "gcloud.json": "gke",
    "az.json": "aks",
}
TEAM = "example.com/team=vision:NoSchedule"


def test_eksctl():
    system, training, serving, trainium = read_node_pools(FILES / "eksctl.yaml")
    assert (system.accelerator, system.labels[INSTANCE_TYPE], system.efa) == (False, "m5.large", False)
    assert (training.accelerator, training.gpu_count, training.efa, training.taints) == ("nvidia", 8, True, (TEAM,))
    assert training.labels["eks.amazonaws.com/nodegroup"] == training.labels["alpha.eksctl.io/nodegroup-name"]
    assert training.labels["topology.kubernetes.io/region"] == "us-west-2"
    assert (serving.platform, serving.labels["eks.amazonaws.com/capacityType"]) == (platforms.EKS_BOTTLEROCKET, "SPOT")
    assert [node.hardware.gpu_count for node in nodes_from_pool(serving)] == [1, 4]
    assert trainium.taints == ("aws.amazon.com/neuron:NoSchedule", "example.com/team=speech:NoSchedule")
    assert (trainium.accelerator, "eks.amazonaws.com/nodegroup" in trainium.labels) == ("neuron", False)


@pytest.mark.parametrize(
    ("group", "hardware", "arch"),
    [
        ({"instanceSelector": {"gpus": 4}}, "NVIDIA", "amd64"),
        ({"instanceSelector": {"neuron_devices": 1}}, "Neuron", "amd64"),
        ({"instanceSelector": {"vCPUs": 8}}, "hardware unknown", "amd64"),
        ({"launchTemplate": {"id": "lt-1"}}, "hardware unknown", "amd64"),
        ({"instanceType": "g5g.xlarge"}, "NVIDIA", "arm64"),
        ({"instanceType": "x2gd.large"}, "no accelerator", "arm64"),
    ],
)
def test_eksctls_ways_to_choose_a_type(tmp_path, group, hardware, arch):
    (node,) = nodes_from_pool(*pools_in(tmp_path, eksctl(**group)))
    assert (str(node.hardware), node.labels["kubernetes.io/arch"]) == (hardware, arch)


def test_describe_nodegroup():
    (pool,) = read_node_pools(FILES / "nodegroup.json")
    assert (pool.name, pool.accelerator, pool.gpu_count, pool.taints) == ("training", "nvidia", 8, (TEAM,))
    assert pool.labels["topology.kubernetes.io/region"] == "eu-west-1"


@pytest.mark.parametrize(
    ("changes", "hardware", "has_driver", "own_plugin"),
    [
        ({"instanceTypes": None}, "NVIDIA", True, False),
        ({"instanceTypes": None, "amiType": "AL2023_x86_64_NEURON"}, "Neuron", True, False),
        ({"instanceTypes": None, "amiType": "AL2_x86_64_GPU"}, "hardware unknown", True, False),
        ({"amiType": "BOTTLEROCKET_x86_64_NVIDIA_FIPS"}, "NVIDIA", True, True),
        ({"amiType": "BOTTLEROCKET_x86_64"}, "NVIDIA", False, False),
        ({"amiType": "AL2023_x86_64_STANDARD"}, "NVIDIA", False, False),
    ],
)
def test_a_node_groups_image(tmp_path, changes, hardware, has_driver, own_plugin):
    (pool,) = pools_in(tmp_path, {"nodegroup": sample("nodegroup.json")["nodegroup"] | changes})
    (node,) = nodes_from_pool(pool)
    assert (str(node.hardware), pool.has_driver, bool(pool.platform)) == (hardware, has_driver, own_plugin)


@pytest.mark.parametrize(("version", "labelled"), [((1, 34), False), ((1, 35), True), (None, False)])
def test_amazon_linux_labels_its_gpu_nodes_from_1_35(version, labelled):
    (node,) = nodes_from_pool(*read_node_pools(FILES / "nodegroup.json"), kubernetes=version)
    assert ("nvidia.com/gpu.present" in node.labels) == labelled


def test_gcloud():
    default, l4 = read_node_pools(FILES / "gcloud.json")
    assert (default.accelerator, default.taints, l4.accelerator, l4.gpu_count) == (False, (), "nvidia", 2)
    assert l4.labels == {
        "team": "vision",
        INSTANCE_TYPE: "g2-standard-24",
        "kubernetes.io/arch": "amd64",
        "kubernetes.io/os": "linux",
        "cloud.google.com/gke-nodepool": "l4",
        "cloud.google.com/gke-accelerator": "nvidia-l4",
        "cloud.google.com/gke-gpu-driver-version": "latest",
        "cloud.google.com/gke-os-distribution": "cos",
    }


def test_gke_taints_arm_nodes_unless_told_not_to(tmp_path):
    untainted = {"machineType": "c4a-standard-4", "taintConfig": {"architectureTaintBehavior": "NONE"}}
    pools = pools_in(
        tmp_path, [{"name": "a", "config": {"machineType": "t2a-standard-4"}}, {"name": "b", "config": untainted}]
    )
    assert [pool.taints for pool in pools] == [("kubernetes.io/arch=arm64:NoSchedule",), ()]


def test_az(tmp_path):
    system, gpu = read_node_pools(FILES / "az.json")
    assert (system.accelerator, system.taints, system.labels["kubernetes.azure.com/mode"]) == (False, (), "system")
    assert (gpu.accelerator, gpu.labels["kubernetes.azure.com/accelerator"], gpu.has_driver) == (
        "nvidia",
        "nvidia",
        True,
    )
    (managed,) = pools_in(tmp_path, sample("az.json")[1] | {"gpuProfile": {"nvidia": {"managementMode": "Managed"}}})
    assert (bool(gpu.platform), managed.platform.own_resources({})) == (False, ("nvidia.com/gpu",))


@pytest.mark.parametrize("name", SAMPLES)
def test_as_nodes_a_file_gives_its_pools_its_platform_and_its_version(name):
    nodes = read_nodes(FILES / name)
    assert list(dict.fromkeys(node.pool for node in nodes)) == [pool.name for pool in read_node_pools(FILES / name)]
    assert detect_platform(nodes).name == SAMPLES[name]
    assert oldest_kubelet(nodes) == (None if name == "karpenter.yaml" else (1, 34))


@pytest.mark.parametrize("name", SAMPLES)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, name):
    text = (FILES / name).read_text()
    documents = list(yaml.safe_load_all(text))
    for data in (
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        text.encode("utf-16"),
        yaml.safe_dump_all(documents[::-1]).encode(),
        json.dumps(documents).encode(),
        "\n".join(map(json.dumps, documents * 2)).encode(),
    ):
        (tmp_path / "saved").write_bytes(data)
        assert read_node_pools(tmp_path / "saved") == read_node_pools(FILES / name)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_pool_survives_being_written_as_json(name):
    own = NodePool("own", accelerator=False, requirements=[], platform=platforms.GKE.replace(kubelet_dir="/k"))
    for pool in (*read_node_pools(FILES / name), own):
        assert from_data(NodePool, json.loads(json.dumps(as_data(pool)))) == pool


def test_a_folder_means_its_files_and_may_hold_other_data(tmp_path):
    shutil.copy(FILES / "az.json", tmp_path)
    write_yaml(tmp_path / "deep" / "pool.yml", [karpenter(), daemon_set()])
    write_yaml(tmp_path / "values.yaml", [{"replicas": 2}])
    write_yaml(tmp_path / ".old" / "pool.yaml", [karpenter(name="hidden")])
    assert [pool.name for pool in read_node_pools(tmp_path)] == ["system", "spotgpu", "burst"]


def test_no_pool_is_dropped_in_silence(tmp_path, capsys):
    machines = {**karpenter(name="capi"), "apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "MachineDeployment"}
    pools = pools_in(tmp_path, karpenter(), {**karpenter(name="lower"), "kind": "nodepool"}, machines)
    assert [pool.name for pool in pools] == ["burst", "lower"]
    assert "a MachineDeployment is not read" in capsys.readouterr().err


def test_nodes_and_pools_in_one_file_are_both_read(tmp_path):
    nodes = read_nodes(write_yaml(tmp_path / "a.yaml", [karpenter(), gpu_node()]))
    assert [(node.name, node.declared) for node in nodes] == [("gpu-1", False), ("burst", True)]


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        ([], "there are no pools in it. Give Karpenter's"),
        ([gpu_node()], "no pools in it, only Node"),
        ([node_class()], "no pool is declared there"),
        ([{"format_version": "1.0", "values": {"password": "secret"}}], ":2: this is Terraform's output, which is not"),
        ([{"nodegroups": ["a"]}], "only the names of node groups.*describe-nodegroup"),
        ([karpenter(), karpenter(labels={"a": "b"})], "burst is also declared at .*pools.yaml:2, and differs"),
        ([karpenter(), node_class(), node_class("al2@latest")], "EC2NodeClass default: it is declared twice"),
        ([eksctl(labels={"gpu": True})], r"node group gpu: labels\['gpu'\] is True"),
        ([eksctl(name=None)], r"managedNodeGroups\[0\]: a pool has no `name`"),
        ([{"nodegroup": "gpu"}], "nodegroup is 'gpu'. Give a mapping"),
        ([[{"name": "a", "vmSize": "Standard_NC6", "nodeTaints": ["sku=gpu"]}]], "node pool a: .*key=value:Effect"),
        ([{"name": "a", "config": {"machineType": "a", "accelerators": [{"acceleratorCount": "x"}]}}], "whole number"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(tmp_path, documents, message):
    with pytest.raises(ConfigError, match=message) as caught:
        pools_in(tmp_path, *documents)
    assert "pools.yaml" in str(caught.value)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("paths", "message"), [((), "no path"), ((["a", "b"],), "argument of its own"), (("a",), "no such")]
)
def test_bad_paths_are_refused(paths, message):
    with pytest.raises(ConfigError, match=message):
        read_node_pools(*paths)
