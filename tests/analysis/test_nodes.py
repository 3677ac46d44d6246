import pytest

from cdk8s_gpu import ConfigError, NodePool, platforms
from cdk8s_gpu.agents.catalogue import known_agents
from cdk8s_gpu.analysis.nodes import detect_platform, node_from_pool
from cdk8s_gpu.analysis.nodes.listed import node_from_object
from cdk8s_gpu.analysis.placement import fresh_node
from cdk8s_gpu.pool_files.sources import read_nodes
from tests.support.checking import INSTANCE_TYPE, NFD, NVIDIA_LABEL, daemon_set, gpu_node, node, write_nodes, write_yaml


@pytest.mark.parametrize(
    ("hardware", "instance_types"),
    [
        ("NVIDIA", "p5.48xlarge p6-b200.48xlarge g4dn.metal g6f.large ml.g5.xlarge a3-highgpu-8g g2-standard-4"),
        ("NVIDIA", "Standard_NC24ads_A100_v4 Standard_ND96isr_H100_v5 BM.GPU.H100.8"),
        ("AMD", "g4ad.xlarge Standard_ND96isr_MI300X_v5 Standard_NV8as_v4 BM.GPU.MI300X.8"),
        ("Neuron", "inf2.xlarge trn1n.32xlarge ml.trn2.48xlarge"),
        ("no accelerator", "m6i.large c7g.metal ml.m5.4xlarge e2-medium n2d-standard-8 Standard_D4ds_v5"),
        ("hardware unknown", "k3s n1-standard-4 g3.small g6-standard-4 s-2vcpu-4gb"),
    ],
)
def test_hardware_from_the_instance_type(hardware, instance_types):
    for each in instance_types.split():
        assert str(node_from_object(node("n", {INSTANCE_TYPE: each})).hardware) == hardware, each


@pytest.mark.parametrize(
    ("body", "hardware"),
    [
        (node("n", resources={"nvidia.com/mig-1g.5gb": "7"}), "NVIDIA"),
        (node("n", resources={"amd.com/gpu": "8"}, taints=["nvidia.com/gpu:NoSchedule"]), "AMD"),
        (node("n", resources={"nvidia.com/gpu": "0"}), "hardware unknown"),
        (node("n", {INSTANCE_TYPE: "n1-standard-4", "cloud.google.com/gke-accelerator": "nvidia-tesla-t4"}), "NVIDIA"),
        (node("n", {"kubernetes.azure.com/accelerator": "amd"}), "AMD"),
        (node("n", {"nvidia.com/gpu.present": "false"}), "hardware unknown"),
        (node("n", {f"{NFD}pci-0300_1002.present": "true"}), "hardware unknown"),
        (node("n", taints=["aws.amazon.com/neuron:NoSchedule"]), "Neuron"),
        (node("n", {INSTANCE_TYPE: "m6i.large"}, ["nvidia.com/gpu:NoSchedule"]), "no accelerator"),
    ],
)
def test_hardware_from_the_strongest_sign(body, hardware):
    assert str(node_from_object(body).hardware) == hardware


@pytest.mark.parametrize(
    ("body", "platform"),
    [
        (node("n", kubeletVersion="v1.33.5-gke.1080000"), "gke"),
        (node("n", kubeletVersion="v1.33.5-eks-113cf36"), "eks"),
        (node("n", {"sagemaker.amazonaws.com/cluster-name": "a"}, kubeletVersion="v1.33.5-eks-113cf36"), "hyperpod"),
        (node("n", {"kubernetes.azure.com/cluster": "MC_a"}), "aks"),
        (node("n", kubeletVersion="v1.33.4+k3s1"), "k3s"),
        (node("n", osImage="Talos (v1.12.0)"), "talos"),
        ({**node("n"), "spec": {"providerID": "aws:///us-west-2a/i-1"}}, None),
    ],
)
def test_platform_from_the_nodes(body, platform):
    found = detect_platform([node_from_object(body)])
    assert (found and found.name) == platform


def test_openshift_has_the_gpu_operators_plugin_only_where_its_labels_are():
    plain = {"node.openshift.io/os_id": "rhcos"}
    assert not detect_platform([node_from_object(node("n", plain))]).own_device_plugin
    operated = node("n", {**plain, "nvidia.com/gpu.deploy.device-plugin": "true"})
    assert detect_platform([node_from_object(operated)]).own_device_plugin


def test_a_pool_has_the_labels_that_its_platform_guarantees():
    pool = NodePool("gpu", accelerator="nvidia")
    assert node_from_pool(pool, platforms.AKS).labels["kubernetes.azure.com/accelerator"] == "nvidia"
    assert "karpenter.k8s.aws/instance-gpu-manufacturer" not in node_from_pool(pool, platforms.EKS).labels


def test_a_fresh_node_keeps_its_hardware_and_what_it_joined_with():
    joined = {"pool": "a", "nvidia.com/gpu.present": "true", "nvidia.com/device-plugin.config": "shared"}
    written = {NVIDIA_LABEL: "true", "nvidia.com/gpu.product": "H100", "example.com/by-rule": "true"}
    body = node("n", joined | written, ["a:NoSchedule", "node.kubernetes.io/unschedulable:NoSchedule"])
    body["metadata"]["annotations"] = {"nfd.node.kubernetes.io/feature-labels": "example.com/by-rule,pci-10de.present"}
    fresh = fresh_node(node_from_object(body), known_agents())
    assert fresh.labels == node("n", joined)["metadata"]["labels"]
    assert list(map(str, fresh.taints)) == ["a:NoSchedule"]
    assert fresh.hardware.vendors == ("nvidia",)


@pytest.mark.parametrize(("info", "arch"), [({}, "amd64"), ({"architecture": "arm64"}, "arm64")])
def test_a_node_that_was_written_by_hand_has_the_kubelets_labels(info, arch):
    labels = node_from_object({"metadata": {"name": "n"}, "status": {"nodeInfo": info}}).labels
    assert labels == {"kubernetes.io/os": "linux", "kubernetes.io/arch": arch}


def test_every_form_of_list_gives_the_same_nodes(tmp_path):
    bodies = [gpu_node("a", taints=["a=b:NoSchedule"], kubeletVersion="v1.34.1"), node("b")]
    bare = [{key: value for key, value in each.items() if key not in ("apiVersion", "kind")} for each in bodies]
    expected = list(map(node_from_object, bodies))
    assert read_nodes(write_nodes(tmp_path / "list.json", bodies)) == expected
    for documents in (
        bodies,
        bodies * 2,
        [bodies],
        [{**each, "kind": "node"} for each in bodies],
        [{"apiVersion": "v1", "kind": "NodeList", "items": bare}],
    ):
        assert read_nodes(write_yaml(tmp_path / "nodes.yaml", documents)) == expected


@pytest.mark.parametrize(
    ("bodies", "message"),
    [
        ([], "there are no nodes or pools in it. Give the output of"),
        ([daemon_set()], "no nodes or pools in it, only DaemonSet"),
        ([node("a"), node("a", {"b": "c"})], "node a is listed twice"),
        ([node("a", {"gpu": True})], r"nodes.json:4: Node a: metadata.labels\['gpu'\] is True. .* quote it"),
        ([{**node("a"), "spec": {"taints": [{"key": "a", "effect": "Noschedule"}]}}], "Did you mean 'NoSchedule'"),
    ],
)
def test_a_bad_list_is_refused(tmp_path, bodies, message):
    with pytest.raises(ConfigError, match=message):
        read_nodes(write_nodes(tmp_path / "nodes.json", bodies))


@pytest.mark.parametrize(
    "table",
    [
        "NAME    STATUS   ROLES    AGE   VERSION\ngpu-1   Ready    <none>   4d    v1.34.1\n",
        "Name:   gpu-1\nRoles:  <none>\nLabels: a=b\n        c=d\n",
    ],
)
def test_kubectls_other_outputs_are_refused_with_the_right_command(tmp_path, table):
    (tmp_path / "nodes").write_text(table)
    with pytest.raises(ConfigError, match="kubectl get nodes -o json"):
        read_nodes(tmp_path / "nodes")
