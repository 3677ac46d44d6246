import pytest

from cdk8s_gpu import AmdGpuOperator, DevicePlugin, FeatureDiscovery, NodePool, platforms
from tests.support.checking import daemon_set, findings, nvidia, resource
from tests.support.rendering import render

CHECK = "missing-plugin"
POOLS = [NodePool(name, accelerator="nvidia") for name in "abcd"]
AMD = NodePool("amd", pci_ids=["1002:74a1"])


def offering(name):
    plugin = daemon_set()
    plugin["metadata"]["annotations"] = {"cdk8s-gpu/provides": name}
    return plugin


def pools_without(*args):
    return [found.identity[2] for found in findings(CHECK, *args, from_cluster=True)]


def test_fires_when_the_only_plugin_is_deleted(capsys):
    render(FeatureDiscovery, node_pools=[NodePool("system", accelerator=False), *POOLS])
    printed = capsys.readouterr().err
    assert printed.count("[missing-plugin]") == 4
    assert "Nothing offers nvidia.com/gpu on pool d" in printed


def test_fires_where_the_plugins_are_for_something_else():
    assert pools_without([nvidia(nodeSelector={})], [POOLS[0], AMD]) == ["amd"]
    assert pools_without([offering("rdma/hca")], POOLS[:1]) == ["a"]


def test_fires_where_the_platforms_plugin_is_turned_off():
    off = NodePool("off", accelerator="nvidia", labels={"gke-no-default-nvidia-gpu-device-plugin": "true"})
    assert pools_without([], [POOLS[0], off], platforms.GKE) == ["off"]


@pytest.mark.parametrize(
    "cover",
    [
        offering("nvidia.com/gpu"),
        offering("nvidia.com/gpu.shared"),
        nvidia(),  # It waits for a label, which other checks report.
    ],
)
def test_is_silent(cover):
    assert pools_without([cover], POOLS) == []


def device_class(driver, kind=""):
    expression = f"device.driver == '{driver}'" + (
        f" && device.attributes['{driver}'].type == '{kind}'" if kind else ""
    )
    spec = {"selectors": [{"cel": {"expression": expression}}]}
    return resource("resource.k8s.io/v1", "DeviceClass", "any-name", None, spec=spec)


NVIDIA_DRA = daemon_set("dra", "mirror.example/dra:v0.4.1", container={"command": ["gpu-kubelet-plugin"]})


@pytest.mark.parametrize(
    ("vendor", "driver", "name"),
    [
        ("nvidia", NVIDIA_DRA, "gpu.nvidia.com"),
        ("amd", daemon_set("dra", "docker.io/rocm/k8s-gpu-dra-driver:v1.0.0"), "gpu.amd.com"),
        ("neuron", daemon_set("dra", "public.ecr.aws/neuron/neuron-dra-driver:1.3.0"), "neuron.aws.com"),
    ],
)
def test_a_dra_driver_and_its_class_are_cover_only_together(vendor, driver, name):
    pools = [NodePool("a", accelerator=vendor)]
    assert pools_without([device_class(name)], pools) == ["a"]
    (found,) = findings(CHECK, [driver, device_class("nic.example.com")], pools, from_cluster=True)
    assert (found.severity, "on pool a" in found.problem, name in found.remedy) == ("error", True, True)
    assert pools_without([driver, device_class(name)], pools) == []
    assert findings(CHECK, [driver], pools) == []


def test_so_are_the_driver_that_amds_operator_makes_and_its_class():
    spec = {"selector": {"dra": "yes"}, "draDriver": {"enable": True}}
    config = resource("amd.com/v1alpha1", "DeviceConfig", "gpus", spec=spec)
    gpus = resource("resource.k8s.io/v1", "DeviceClass", "gpu.amd.com", None)
    pools = [AMD, NodePool("dra", accelerator="amd", labels={"dra": "yes"})]
    assert pools_without([config, gpus], pools) == ["amd"]
    assert pools_without([config], pools) == ["amd", "dra"]


def test_a_class_for_mig_devices_covers_only_a_partitioned_pool():
    pools = [POOLS[0], NodePool("mig", accelerator="nvidia", labels={"nvidia.com/mig.config": "all-1g.10gb"})]
    (found,) = findings(CHECK, [NVIDIA_DRA, device_class("gpu.nvidia.com", "mig")], pools, from_cluster=True)
    assert "on pool a," in found.problem


def test_is_silent_where_the_platform_brings_another_vendors_plugin():
    assert pools_without([], [AMD], platforms.OKE) == []
    assert pools_without([], [NodePool("trn", accelerator="neuron")], platforms.EKS_AUTO) == []


def test_is_silent_on_input_that_need_not_be_a_whole_cluster():
    assert findings(CHECK, [], POOLS) == []


@pytest.mark.parametrize(
    ("constructs", "facts"),
    [
        ([DevicePlugin], {"node_pools": POOLS}),
        ([AmdGpuOperator], {"node_pools": [AMD]}),
        ([], {"node_pools": POOLS, "waive": {CHECK: "installed by Helm"}}),
    ],
)
def test_remedy_clears_it(constructs, facts, capsys):
    render(FeatureDiscovery, *constructs, **facts)
    assert capsys.readouterr().err == ""
