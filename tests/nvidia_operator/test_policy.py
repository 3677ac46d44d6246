"""What NvidiaGpuOperator renders."""

import pytest
import yaml

from cdk8s_gpu import (
    ConfigError,
    FeatureDiscovery,
    GpuApp,
    GpuCluster,
    Images,
    NodePool,
    NvidiaConfig,
    NvidiaGpuOperator,
    NvidiaGpuOperatorProps,
    NvidiaPlugin,
    WorkloadProps,
    platforms,
)
from tests.support.checking import NFD, run
from tests.support.rendering import render

DIGEST = "sha256:" + "a" * 64
GKE_POOL = NodePool("gpu", labels={"gke-no-default-nvidia-gpu-device-plugin": "true"}, accelerator="nvidia")


def rendered(facts=None, **props):
    return render(FeatureDiscovery, (NvidiaGpuOperator, NvidiaGpuOperatorProps(**props)), **(facts or {}))


def spec(facts=None, **props):
    return rendered(facts, **props).one("ClusterPolicy")["spec"]


def env(section):
    return {variable["name"]: variable["value"] for variable in section.get("env", ())}


def test_there_is_no_job_and_the_crds_come_in_the_first_stage():
    objects = rendered()
    assert objects.all("Job") == []
    ours = [crd for crd in objects.all("CustomResourceDefinition") if crd["spec"]["group"] == "nvidia.com"]
    waves = [
        obj["metadata"]["annotations"]["argocd.argoproj.io/sync-wave"] for obj in (*ours, objects.one("ClusterPolicy"))
    ]
    assert waves == ["0", "0", "0", "1"]


def test_each_enabled_is_written_out():
    switches = {name: fields["enabled"] for name, fields in spec().items() if "enabled" in fields}
    on = ("cdi", "driver", "toolkit", "devicePlugin", "gfd", "dcgmExporter", "migManager")
    off = ("psa", "dcgm", "nodeStatusExporter", "gds", "gdrcopy", "sandboxWorkloads")
    assert switches == dict.fromkeys(on, True) | dict.fromkeys(off, False)


@pytest.mark.parametrize(
    ("preset", "driver", "toolkit", "plugin"),
    [
        ("GENERIC", True, True, True),
        ("GKE", False, True, True),
        ("EKS", False, False, True),
        ("EKS_BOTTLEROCKET", False, False, False),
        ("AKS", False, False, True),
        ("TALOS", False, False, True),
        ("K3S", True, True, True),
    ],
)
def test_the_platform_says_what_is_installed(preset, driver, toolkit, plugin):
    found = spec({"platform": getattr(platforms, preset), "node_pools": [GKE_POOL]})
    assert [found[name]["enabled"] for name in ("driver", "toolkit", "devicePlugin")] == [driver, toolkit, plugin]


def test_the_platform_supplies_the_paths():
    assert env(spec({"platform": platforms.K3S})["toolkit"]) == {
        "CONTAINERD_SOCKET": "/run/k3s/containerd/containerd.sock",
        "CONTAINERD_CONFIG": "/var/lib/rancher/k3s/agent/etc/containerd/config.toml",
    }
    assert list(env(spec({"platform": platforms.RKE2})["toolkit"])) == ["CONTAINERD_SOCKET"]
    assert spec({"platform": platforms.K0S})["hostPaths"]["kubeletRootDir"] == "/var/lib/k0s/kubelet"
    assert spec({"platform": platforms.TALOS})["hostPaths"]["driverInstallDir"] == "/usr/local"
    assert spec({"platform": platforms.AKS})["operator"]["runtimeClass"] == "nvidia-container-runtime"
    no_driver = spec({"platform": platforms.AKS.replace(preinstalled_driver="no")})
    assert (no_driver["operator"]["runtimeClass"], env(no_driver["toolkit"])) == (
        "nvidia",
        {"RUNTIME_CONFIG_SOURCE": "file"},
    )
    gke = spec({"platform": platforms.GKE, "node_pools": [GKE_POOL]})
    assert gke["hostPaths"]["driverInstallDir"] == gke["toolkit"]["installDir"] == "/home/kubernetes/bin/nvidia"


def test_a_pools_taint_reaches_the_nfd_worker_and_the_operands():
    objects = rendered({"node_pools": [NodePool("gpu", accelerator="nvidia", taints=["dedicated=gpu:NoSchedule"])]})
    operands = objects.one("ClusterPolicy")["spec"]["daemonsets"]["tolerations"]
    assert [toleration["key"] for toleration in operands] == ["nvidia.com/gpu", "dedicated"]
    assert "dedicated" in [
        toleration["key"] for toleration in objects.pod("node-feature-discovery-worker")["tolerations"]
    ]


def test_a_driver_on_nodes_that_usually_have_one_gets_a_warning(capsys):
    assert spec({"platform": platforms.EKS}, driver=True)["toolkit"]["enabled"]
    assert "preinstalled_driver='no'" in capsys.readouterr().err


AMAZON = NodePool("al", accelerator="nvidia", labels={f"{NFD}system-os_release.ID": "amzn"})
BOTTLEROCKET = NodePool("br", accelerator="nvidia", platform=platforms.EKS_BOTTLEROCKET)
TAINTED = NodePool("gpu", accelerator="nvidia", taints=["a=b:NoSchedule"])


@pytest.mark.parametrize(
    ("facts", "props", "message"),
    [
        ({"platform": platforms.EKS_BOTTLEROCKET}, {"driver": True}, "no driver image"),
        ({"node_pools": [AMAZON]}, {}, "no driver image for Amazon Linux"),
        ({"node_pools": [BOTTLEROCKET]}, {"plugin": False}, "no driver image for eks-bottlerocket"),
        ({"platform": platforms.EKS}, {"driver_version": "580.1"}, "driver_version would have no effect"),
        ({"platform": platforms.GKE}, {}, "gke-no-default-nvidia-gpu-device-plugin"),
        ({"node_pools": [TAINTED]}, {"tolerations": [{"key": "c", "operator": "Exists"}]}, "does not tolerate"),
        ({"platform": platforms.TALOS}, {"namespace": "default"}, "pod-security"),
        ({}, {"plugin": NvidiaPlugin(config_map="absent")}, "names the ConfigMap absent"),
        ({}, {"driver": False, "auto_upgrade": False}, "auto_upgrade would have no effect"),
        ({}, {"driver_version": "580.1-ubuntu24.04"}, "without the system's name"),
        ({}, {"tolerations": False}, "the operator uses its own"),
        ({}, {"plugin": NvidiaPlugin(configs={"a": NvidiaConfig(gds=True)})}, "gds is the same on every node"),
        ({}, {"plugin": NvidiaPlugin(gpu_feature_discovery=WorkloadProps())}, "makes that DaemonSet itself"),
        ({}, {"patch": {"spec": {"toolkitt": {}}}}, "Did you mean 'toolkit'"),
        ({}, {"patch": {"spec": {"driver": {"version": 580.1}}}}, "type string"),
        ({}, {"patch": {"spec": {"dcgm": {"enabled": None}}}}, "deletes spec.dcgm.enabled"),
        ({}, {"patch": {"spec": {"driver": {"upgradePolicy": {"autoUpgrad": False}}}}}, "mean 'autoUpgrade'"),
        ({}, {"patch": {"spec": None}}, "deletes spec.operator"),
        ({}, {"patch": {"metadata": {"name": "other"}}}, "Use policy_name"),
        ({}, {"toolkit": False, "patch": {"spec": {"cdi": {"nriPluginEnabled": True}}}}, "needs CDI and the toolkit"),
        ({}, {"patch": {"spec": {"gfd": {"image": "example.com/untagged"}}}}, "one whole reference"),
        ({"images": Images(require_digests=True)}, {}, "nvcr.io/nvidia/k8s/container-toolkit:v1.20.0"),
    ],
)
def test_what_cannot_work_is_refused(facts, props, message):
    with pytest.raises(ConfigError, match=message):
        rendered(facts, **props)


def test_a_platforms_own_operator_or_a_second_construct_is_refused():
    with pytest.raises(ConfigError, match="has the GPU Operator already"):
        render(NvidiaGpuOperator, platform=platforms.OPENSHIFT)
    with pytest.raises(ConfigError, match="already has this operator"):
        render(NvidiaGpuOperator, NvidiaGpuOperator)


def test_without_nfd_it_warns_and_with_pools_it_fails(capsys):
    render(NvidiaGpuOperator)
    assert "FeatureDiscovery" in capsys.readouterr().err
    with pytest.raises(ConfigError, match="the input has no Node Feature Discovery"):
        render(NvidiaGpuOperator, node_pools=[TAINTED])


def test_a_finding_can_be_waived():
    objects = rendered(plugin=NvidiaPlugin(config_map="theirs"), waive={"missing-reference": "made elsewhere"})
    assert objects.one("ClusterPolicy")["spec"]["devicePlugin"]["config"] == {"name": "theirs"}


def test_sharing_goes_into_a_config_map_whose_change_restarts_the_plugin():
    objects = rendered(plugin=NvidiaPlugin(time_slicing=4, device_id_strategy="index"))
    plugin = objects.one("ClusterPolicy")["spec"]["devicePlugin"]
    config = yaml.safe_load(objects.one("ConfigMap", plugin["config"]["name"])["data"][plugin["config"]["default"]])
    assert config["sharing"] == {"timeSlicing": {"resources": [{"name": "nvidia.com/gpu", "replicas": 4}]}}
    assert env(plugin)["DEVICE_ID_STRATEGY"] == "index"
    assert (
        env(plugin)["CONFIG_CHECKSUM"]
        != env(spec(plugin=NvidiaPlugin(time_slicing=8))["devicePlugin"])["CONFIG_CHECKSUM"]
    )


def test_the_report_says_what_the_operators_plugin_advertises(tmp_path):
    app = GpuApp(tmp_path)
    cluster = GpuCluster(app, "test", node_pools=[NodePool("gpu", accelerator="nvidia", gpu_count=8)])
    FeatureDiscovery(cluster, "nfd")
    NvidiaGpuOperator(cluster, "operator", NvidiaGpuOperatorProps(plugin=NvidiaPlugin(mps=4)))
    app.synth()
    report = (tmp_path / "test/PLACEMENT.md").read_text()
    assert "`nvidia.com/gpu`: 32" in report
    assert "nvidia-device-plugin-mps-control-daemon" in report


def test_a_mig_strategy_that_differs_by_node_is_left_to_the_configs():
    assert spec(plugin=NvidiaPlugin(mig_strategy="mixed"))["mig"] == {"strategy": "mixed"}
    objects = rendered(plugin=NvidiaPlugin(configs={"mig": NvidiaConfig(mig_strategy="mixed")}))
    files = objects.one("ConfigMap", "nvidia-device-plugin-configs")["data"]
    assert objects.one("ClusterPolicy")["spec"]["mig"] == {}
    strategies = {name: yaml.safe_load(text)["flags"]["migStrategy"] for name, text in files.items()}
    assert strategies == {"mig": "mixed", "default": "single"}


def test_the_clusters_images_reach_every_operand(tmp_path):
    digests = {"nvcr.io/nvidia/driver:595.91.07-ubuntu24.04": DIGEST}
    images = Images(registry="mirror.example/gpu", pull_secrets=["pull"], digests=digests)
    patch = {"spec": {"gds": {"enabled": True}, "toolkit": {"version": "v9"}, "gfd": {"image": "example.com/a/gfd:2"}}}
    objects = rendered({"images": images}, patch=patch)
    (tmp_path / "all.yaml").write_text(objects.text)
    listed = run("images", tmp_path).stdout.split()
    assert all(image.startswith("mirror.example/gpu/") for image in listed)
    wanted = (
        f"nvidia/driver@{DIGEST}",
        "nvidia/k8s/container-toolkit:v9",
        "a/gfd:2",
        "nvidia/cloud-native/nvidia-fs:2.29.4",
    )
    assert {f"mirror.example/gpu/{image}" for image in wanted} <= set(listed)
    found = objects.one("ClusterPolicy")["spec"]
    assert all(
        part["imagePullSecrets"] == ["pull"]
        for part in (*found.values(), found["driver"]["manager"])
        if "image" in part
    )
    assert objects.env("gpu-operator")["VALIDATOR_IMAGE"].startswith("mirror.example/gpu/")
