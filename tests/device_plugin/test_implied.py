"""What follows from the pools, the image or another construct is rendered without a prop."""

import pytest

from cdk8s_gpu import (
    DevicePlugin,
    DevicePluginProps,
    EfaPlugin,
    FeatureDiscovery,
    GkePlugin,
    NeuronPlugin,
    NodePool,
    platforms,
)
from tests.support.checking import INSTANCE_TYPE, placed
from tests.support.rendering import render


@pytest.mark.parametrize(
    ("plugin", "facts"), [(NeuronPlugin(), {"accelerator": "neuron"}), (EfaPlugin("us-west-2"), {"efa": True})]
)
def test_a_declared_pool_of_an_unlisted_type_gets_its_plugin(plugin, facts):
    pools = [
        NodePool("next", labels={INSTANCE_TYPE: "x9.96xlarge"}, **facts),
        NodePool("cpu", labels={INSTANCE_TYPE: "m9.large"}, accelerator=False),
    ]
    objects = render((DevicePlugin, DevicePluginProps(plugin=plugin, name="plugin")), node_pools=pools)
    assert placed(objects, pools) == {"plugin": ["next"]}


def test_an_amd_pci_id_of_a_declared_pool_is_in_nfds_rule():
    objects = render(FeatureDiscovery, node_pools=[NodePool("next", pci_ids=["1002:75E1", "15b3:1021"])])
    rule = str(objects.one("NodeFeatureRule"))
    assert ("75e1" in rule, "1021" in rule) == (True, False)


@pytest.mark.parametrize(("tag", "mofed"), [("v0.19.1", "false"), ("v0.19.3", None)])
def test_a_release_that_would_hand_out_efas_devices_is_told_not_to(tag, mofed):
    gpus = DevicePlugin, DevicePluginProps(name="gpus", image=f"nvcr.io/nvidia/k8s-device-plugin:{tag}")
    efa = DevicePlugin, DevicePluginProps(plugin=EfaPlugin("us-west-2"))
    assert render(gpus, efa).env("gpus").get("MOFED_ENABLED") == mofed
    assert "MOFED_ENABLED" not in render(gpus).env()


def test_another_image_of_googles_plugin_may_update_its_node():
    image = "gcr.io/gke-release/nvidia-gpu-device-plugin:v1.35.0"
    assert render((DevicePlugin, DevicePluginProps(plugin=GkePlugin(), image=image))).all("ClusterRole")
    assert not render((DevicePlugin, DevicePluginProps(plugin=GkePlugin(rbac=False), image=image))).all("ClusterRole")


def test_the_plugin_has_sys_admin_where_bottlerocket_would_otherwise_give_it_no_gpu():
    platform = platforms.EKS_BOTTLEROCKET.replace(own_device_plugin=False)
    objects = render(FeatureDiscovery, (DevicePlugin, DevicePluginProps(name="gpus")), platform=platform)
    assert objects.container("gpus")["securityContext"] == {"capabilities": {"add": ["SYS_ADMIN"]}}


def test_nfd_keeps_off_a_declared_windows_pool_where_its_image_cannot_run():
    pools = [NodePool("linux", accelerator=False), NodePool("windows", labels={"kubernetes.io/os": "windows"})]
    objects = render(FeatureDiscovery, node_pools=pools)
    assert placed(objects, pools)["node-feature-discovery-worker"] == ["linux"]
    assert objects.pod("node-feature-discovery-master")["nodeSelector"] == {"kubernetes.io/os": "linux"}
