"""Platforms that run device plugins of their own, and how they are told from nodes."""

import pytest

from cdk8s_gpu import ConfigError, GpuHealthDaemonSet, GpuHealthProps, HyperPodAgent, NodePool, platforms
from cdk8s_gpu.analysis.nodes import detect_platform
from cdk8s_gpu.analysis.nodes.listed import node_from_object
from tests.support.catalogue import DEFAULTS
from tests.support.checking import (
    INSTANCE_TYPE,
    daemon_set,
    expression,
    findings,
    node,
    nvidia,
    required,
    run,
    run_json,
    write_nodes,
    write_yaml,
)
from tests.support.rendering import render

AUTO = {"eks.amazonaws.com/compute-type": "auto"}
OKE_OFF = {"oci.oraclecloud.com/disable-gpu-device-plugin": "true"}
NEURON_PLUGIN = daemon_set("neuron", "public.ecr.aws/neuron/neuron-device-plugin:2.22.4.0")
AMD_PLUGIN = daemon_set("amd", "rocm/k8s-device-plugin:1.31.0.7")
NVIDIA_PLUGIN = nvidia(nodeSelector={})


def auto_node(instance_type):
    labels = {**AUTO, "karpenter.sh/nodepool": "auto", INSTANCE_TYPE: instance_type}
    return node("auto", labels, kubeletVersion="v1.34.1-eks-0", osImage="Bottlerocket (EKS Auto) 2026.1.1")


def oke_node(shape, labels=None):
    gpus = {"amd.com/gpu" if "MI" in shape else "nvidia.com/gpu": "true"}
    return node("oke", {"oke.oraclecloud.com/pool.name": "gpu", INSTANCE_TYPE: shape, **gpus, **(labels or {})})


def group_node(instance_type):
    return node("group", {"eks.amazonaws.com/nodegroup": "group", INSTANCE_TYPE: instance_type})


def verdicts(folder, agent, body, *flags):
    report = run_json(write_yaml(folder / "a.yaml", [agent]), "--nodes", write_nodes(folder / "n.json", [body]), *flags)
    return [(finding["check"], finding["severity"]) for finding in report["findings"]]


@pytest.mark.parametrize(
    ("platform", "labels", "resources"),
    [
        (platforms.EKS, {}, ""),
        (platforms.EKS_BOTTLEROCKET, {}, "nvidia.com/gpu"),
        (platforms.EKS_AUTO, {}, "nvidia.com/gpu aws.amazon.com/neuron vpc.amazonaws.com/efa"),
        (platforms.OKE, {}, "nvidia.com/gpu amd.com/gpu"),
        (platforms.OKE, OKE_OFF, ""),
        (platforms.OKE.replace(own_device_plugin=False), {}, "amd.com/gpu"),
        (platforms.GKE, {"gke-no-default-nvidia-gpu-device-plugin": "false"}, "nvidia.com/gpu"),
    ],
)
def test_the_resources_that_a_platform_offers(platform, labels, resources):
    assert platform.own_resources(labels) == tuple(resources.split())


@pytest.mark.parametrize(
    ("agent", "body", "preset"),
    [
        (NEURON_PLUGIN, auto_node("inf2.xlarge"), "eks-auto"),
        (NVIDIA_PLUGIN, auto_node("g6.xlarge"), "eks-auto"),
        (NVIDIA_PLUGIN, oke_node("BM.GPU.A10.4"), "oke"),
        (AMD_PLUGIN, oke_node("BM.GPU.MI300X.8"), "oke"),
    ],
)
def test_a_second_plugin_is_an_error_whether_the_preset_is_named_or_detected(tmp_path, agent, body, preset):
    assert verdicts(tmp_path, agent, body) == [("second-plugin", "error")]
    assert verdicts(tmp_path, agent, body, "--platform", preset) == [("second-plugin", "error")]


def test_okes_label_turns_its_plugins_off(tmp_path):
    assert verdicts(tmp_path, AMD_PLUGIN, oke_node("BM.GPU.MI300X.8", OKE_OFF), "--platform", "oke") == []


def test_a_plugin_that_keeps_off_auto_mode_is_neither_a_second_nor_missing():
    elsewhere = required(expression("eks.amazonaws.com/compute-type", "NotIn", "auto"))
    plugin = daemon_set("neuron", "public.ecr.aws/neuron/neuron-device-plugin:2.22.4.0", affinity=elsewhere)
    assert findings(None, [plugin], [auto_node("inf2.xlarge")], platforms.EKS_AUTO) == []
    assert findings(None, [plugin], [], platforms.EKS_AUTO) == []


@pytest.mark.parametrize(("agent", "platform"), [("neuron-plugin", platforms.EKS_AUTO), ("amd-plugin", platforms.OKE)])
def test_synthesis_refuses_a_second_plugin_of_any_vendor(agent, platform):
    with pytest.raises(ConfigError, match=rf"and so does {platform.name}'s own plugin"):
        render(DEFAULTS[agent], platform=platform)


@pytest.mark.parametrize(
    ("bodies", "name"),
    [
        ([auto_node("m7i.large")], "eks-auto"),
        ([auto_node("m7i.large"), auto_node("g6.xlarge"), group_node("p5.48xlarge")], "eks"),
        ([oke_node("BM.GPU.A10.4")], "oke"),
        ([{**node("n", {"cloud.google.com/gke-nodepool": "a"}), "spec": {"providerID": "gce://p/z/n"}}], "gke"),
        ([{**node("n", {"cloud.google.com/gke-nodepool": "a"}), "spec": {"providerID": "baremetal://10.0.0.1"}}], None),
        ([{**node("n", kubeletVersion="v1.33.5-gke.1"), "spec": {"providerID": "vsphere://1"}}], None),
    ],
)
def test_the_platform_that_nodes_point_to(bodies, name):
    found = detect_platform(list(map(node_from_object, bodies)))
    assert (found and found.name) == name


@pytest.mark.parametrize(
    ("bodies", "plugin", "selector"),
    [
        (
            [
                auto_node("inf2.xlarge"),
                auto_node("g6.xlarge") | {"metadata": {"name": "b", "labels": AUTO | {INSTANCE_TYPE: "g6.xlarge"}}},
            ],
            "NeuronPlugin",
            None,
        ),
        (
            [auto_node("inf2.xlarge"), group_node("inf2.xlarge")],
            "NeuronPlugin",
            "except_pools=has_neuron_plugin",
        ),
        (
            [oke_node("BM.GPU.MI300X.8", OKE_OFF)],
            "AmdPlugin",
            'node_selector={"oci.oraclecloud.com/disable-gpu-device-plugin": "true"}',
        ),
    ],
)
def test_init_adds_a_plugin_only_where_the_platform_has_none(tmp_path, bodies, plugin, selector):
    assert run("init", tmp_path, "--nodes", write_nodes(tmp_path / "n.json", bodies)).exit_code == 0
    text = "".join(path.read_text() for path in tmp_path.glob("stacks/*.py"))
    assert selector in text if selector else plugin not in text


@pytest.mark.parametrize(
    "instance_type", ["ml.g4dn.xlarge", "ml.g4dn.16xlarge", "ml.g7.2xlarge", "ml.g7.48xlarge", "trn3.48xlarge"]
)
def test_recent_instance_types_get_their_agent(instance_type):
    hyperpod = (GpuHealthDaemonSet, GpuHealthProps(agent=HyperPodAgent(region="us-west-2")))
    agent = hyperpod if instance_type.startswith("ml.") else DEFAULTS["neuron-plugin"]
    pool = NodePool("new", labels={INSTANCE_TYPE: instance_type})
    assert f"- {instance_type}\n" in render(agent, platform=platforms.HYPERPOD, node_pools=[pool]).text
