"""`check` on what upstream's charts render, and on this project's own output."""

import pytest

from apps import APPS
from tests.support.checking import INSTANCE_TYPE, cpu_node, gpu_node, node, run_json, write_nodes
from tests.support.rendering import render_app
from tests.support.tools import ROOT, upstream

TAINT = "nvidia.com/gpu=true:NoSchedule"
GKE = {"kubeletVersion": "v1.34.1-gke.1"}
EKS = {"kubeletVersion": "v1.34.1-eks-113cf36"}
CONTROL_PLANE = node(
    "server", {"node-role.kubernetes.io/control-plane": ""}, ["node-role.kubernetes.io/control-plane:NoSchedule"]
)
H100 = {INSTANCE_TYPE: "a3-highgpu-8g", "cloud.google.com/gke-accelerator": "nvidia-h100-80gb"}
AKS = {"kubernetes.azure.com/cluster": "MC_a"}
HYPERPOD = {"sagemaker.amazonaws.com/cluster-name": "a"}
SHARED = {"nvidia.com/device-plugin.config": "shared"}
ONE_GPU = {"nvidia.com/gpu": "1"}

CHARTS = (
    *("amd-gpu-operator-1.0.0", "amd-gpu-operator-1.5.1", "aws-efa-k8s-device-plugin-0.5.30", "dcgm-exporter-4.8.2"),
    *("dra-driver-nvidia-gpu-0.4.1", "hyperpod-health-monitoring-agent", "nvidia-device-plugin-0.20.0"),
    *("node-feature-discovery-0.15.4", "node-feature-discovery-0.19.0", "nvidia-gpu-operator-26.7.0"),
)
OF_THE_AGENT_ITSELF = ("agent-config", "agent-version", "missing-rights", "runtime-class", "wrong-node", "helm-hook")

NODES_OF = {
    "aks": [node("gpu", {**AKS, "kubernetes.azure.com/accelerator": "nvidia"}, ["sku=gpu:NoSchedule"])],
    "amd-managed": [node("gpu", AKS, resources={"amd.com/gpu": "8"})],
    "eks-mixed": [
        gpu_node("al2023", {"eks.amazonaws.com/nodegroup": "al2023"}, [TAINT], **EKS),
        gpu_node("bottlerocket", taints=[TAINT], osImage="Bottlerocket OS 1.50.0 (aws-k8s-1.34-nvidia)", **EKS),
        node("trainium", {INSTANCE_TYPE: "trn1.32xlarge"}, ["aws.amazon.com/neuron=true:NoSchedule"], **EKS),
        node("fargate", taints=["eks.amazonaws.com/compute-type=fargate:NoSchedule"], **EKS),
    ],
    "gce-addon": [node("gpu", H100, ["nvidia.com/gpu=present:NoSchedule"])],
    "gke": [node("gpu", H100, ["nvidia.com/gpu=present:NoSchedule"], **GKE)],
    "hyperpod": [node(each, {**HYPERPOD, INSTANCE_TYPE: each}) for each in ("ml.p5.48xlarge", "ml.trn2.48xlarge")],
    "k3s": [node("gpu", {INSTANCE_TYPE: "k3s"}, resources=ONE_GPU, kubeletVersion="v1.34.1+k3s1")],
    "legacy": [gpu_node(kubeletVersion="v1.23.6")],
    "openshift": [node("gpu", {"node.openshift.io/os_id": "rhcos", "nvidia.com/gpu.present": "true"})],
    "talos": [CONTROL_PLANE, node("gpu", SHARED, resources=ONE_GPU, osImage="Talos (v1.12.0)")],
}


def chart(name):
    return upstream(f"helm-output/{name}.yaml")


def of(report, severity):
    """The check and the last word of the object's name, for each finding."""
    found = (each for each in report["findings"] if each["severity"] == severity)
    return sorted((each["check"], each["object"].rpartition("-")[2]) for each in found)


def test_nfd_0_15_4_has_grpc_probes_that_1_23_cannot_run():
    path = chart("node-feature-discovery-0.15.4")
    assert of(run_json(path, "--kubernetes", "1.23"), "error") == [("grpc-probe", "master")]
    assert of(run_json(path, "--kubernetes", "1.24"), "error") == []


@pytest.mark.parametrize("platform", ["aks", "eks", "gke"])
def test_amd_1_0_0_needs_control_plane_nodes(platform):
    # Both releases have a metrics Service that targets the port https, which the controller calls metrics.
    dangling = ("missing-reference", "service")
    assert of(run_json(chart("amd-gpu-operator-1.0.0"), "--platform", platform), "error") == [
        *(("control-plane-affinity", name) for name in ("controller", "manager", "server")),
        dangling,
    ]
    assert of(run_json(chart("amd-gpu-operator-1.5.1"), "--platform", platform), "error") == [dangling]


def test_hyperpods_agents_have_no_priority():
    report = run_json(chart("hyperpod-health-monitoring-agent"), "--platform", "hyperpod")
    assert of(report, "warning") == [("agent-priority", "agent"), ("agent-priority", "nvidia")]
    assert of(report, "error") == []


def test_nvidias_worker_tolerates_only_the_value_present(tmp_path):
    nodes = [gpu_node("true", taints=[TAINT]), gpu_node("present", taints=["nvidia.com/gpu=present:NoSchedule"])]
    report = run_json(
        chart("nvidia-device-plugin-0.20.0"), "--nodes", write_nodes(tmp_path / "n", [*nodes, cpu_node()])
    )
    assert report["placement"]["nvidia-device-plugin/nvdp-nvidia-device-plugin"] == ["present"]
    assert of(report, "error") == [
        (check, name) for check in ("uncovered-node", "unwritten-label") for name in ("discovery", "plugin")
    ]
    chain = report["findings"][0]["problem"]
    assert chain.startswith("On node true it needs the label feature.node.kubernetes.io/pci-10de.present=true")
    assert chain.endswith(f"nvdp-node-feature-discovery-worker does not tolerate the taint {TAINT}.")


def test_nvidias_three_daemon_sets_share_a_selector():
    assert of(run_json(chart("nvidia-device-plugin-0.20.0")), "warning") == [
        ("agent-priority", "worker"),
        ("selector-overlap", "daemon"),
        ("selector-overlap", "discovery"),
    ]


@pytest.mark.parametrize("example", ["aks", "eks-mixed", "gke", "hyperpod", "k3s", "legacy"])
def test_nfd_0_19_0_has_no_error_on_ordinary_nodes(tmp_path, example):
    nodes = write_nodes(tmp_path / "nodes", [cpu_node(), CONTROL_PLANE, *NODES_OF[example]])
    assert of(run_json(chart("node-feature-discovery-0.19.0"), "--nodes", nodes), "error") == []


@pytest.mark.parametrize("name", CHARTS)
def test_only_old_nfd_workers_have_a_faulty_release_setting_or_account(name):
    report = run_json(chart(name))
    found = [pair for pair in of(report, "error") + of(report, "warning") if pair[0] in OF_THE_AGENT_ITSELF]
    has_old_nfd = name in ("node-feature-discovery-0.15.4", "amd-gpu-operator-1.0.0")  # The second has 0.16.1.
    assert found == ([("agent-version", "worker")] if has_old_nfd else [])


@pytest.mark.parametrize(("platform", "check"), [("k3s", "runtime-class"), ("gke", "wrong-node")])
def test_nvidias_charts_get_no_driver_where_its_runtime_is_not_the_default(platform, check):
    found = {name: of(run_json(chart(name), "--platform", platform), "error") for name in CHARTS}
    assert {(name, agent) for name in CHARTS for seen, agent in found[name] if seen == check and "dra" not in name} == {
        ("dcgm-exporter-4.8.2", "exporter"),
        ("hyperpod-health-monitoring-agent", "agent"),
        *(("nvidia-device-plugin-0.20.0", agent) for agent in ("plugin", "discovery", "daemon")),
    }


def test_the_dra_chart_fails_where_the_driver_is_not_under_the_root():
    report = run_json(chart("dra-driver-nvidia-gpu-0.4.1"), "--platform", "gke")
    assert ("wrong-node", "plugin") in of(report, "error")


def test_our_output_has_no_findings():
    assert run_json(ROOT / "dist")["findings"] == []


@pytest.mark.parametrize("fresh", [[], ["--fresh-nodes"]])
@pytest.mark.parametrize("example", NODES_OF)
def test_our_output_has_no_findings_on_the_nodes_that_it_is_for(tmp_path, example, fresh):
    nodes = write_nodes(tmp_path / "nodes", [cpu_node(), *NODES_OF[example]])
    report = run_json(ROOT / "dist" / example, "--nodes", nodes, *fresh)
    assert report["findings"] == []
    assert all(report["placement"].values())


@pytest.mark.parametrize("app", APPS, ids=lambda app: app.__name__)
def test_our_apps_give_no_warning(app, capsys):
    assert render_app(app)
    assert capsys.readouterr().err == ""
