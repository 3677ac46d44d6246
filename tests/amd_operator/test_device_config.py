"""The DeviceConfig."""

import re

import pytest

from cdk8s_gpu import AmdGpuOperator, AmdGpuOperatorProps, ConfigError, DeviceConfig, Images, NodePool, Platform
from cdk8s_gpu.agents.catalogue import known_agents
from cdk8s_gpu.analysis.images import images_in
from tests.support.rendering import render

GPU_TAINT = {"key": "amd.com/gpu", "operator": "Exists", "effect": "NoSchedule"}
DRIVER = {"driver_version": "30.20.1", "driver_repository": "registry.corp:5000/$MOD_NAMESPACE/amdgpu"}
DRA = {"draDriver": {"enable": True}, "devicePlugin": {"enableDevicePlugin": False}}
EVERY_PART = {
    **DRA,
    "testRunner": {"enable": True},
    "configManager": {"enable": True},
    "metricsExporter": {"rbacConfig": {"enable": True}},
}


def operator(config, **props):
    return AmdGpuOperator, AmdGpuOperatorProps(device_config=config, **props)


def patched(spec, **props):
    return DeviceConfig(patch={"spec": spec}, **props)


def spec_of(config, **facts):
    return render(operator(config), **facts).one("DeviceConfig")["spec"]


def tolerations(spec):
    """From each part's list of tolerations, whatever it is called, to its content."""
    return {
        f"{part}.{key}": value
        for part in spec
        for key, value in spec[part].items()
        if key.lower().endswith("tolerations")
    }


def test_the_default_runs_plugin_labeller_and_exporter_on_amd_nodes_and_installs_no_driver():
    spec = spec_of(DeviceConfig())
    assert spec["selector"] == {"feature.node.kubernetes.io/amd-gpu": "true"}
    assert spec["driver"] == {"enable": False}
    assert spec["devicePlugin"]["enableDevicePlugin"] is spec["devicePlugin"]["enableNodeLabeller"] is True
    assert spec["metricsExporter"]["enable"] is True


def test_every_default_image_has_a_version():
    images = images_in([render(AmdGpuOperator).one("DeviceConfig")], known_agents())
    assert len(images) == 5
    assert all(re.search(r":(labeller-|v)?\d", each) for each in images)


def test_a_pools_taint_reaches_every_pod_that_the_operator_creates():
    pools = [NodePool("ml", labels={"feature.node.kubernetes.io/amd-gpu": "true"}, taints=["dedicated=ml:NoSchedule"])]
    found = tolerations(spec_of(patched(EVERY_PART, **DRIVER), node_pools=pools))
    assert found.keys() == {
        *(f"{part}.tolerations" for part in ("driver", "metricsExporter", "testRunner", "draDriver")),
        *(f"devicePlugin.{each}Tolerations" for each in ("devicePlugin", "nodeLabeller")),
        "configManager.configManagerTolerations",
    }
    assert all(each == [GPU_TAINT, {**GPU_TAINT, "key": "dedicated"}] for each in found.values())


def test_tolerations_can_be_extended_replaced_or_dropped():
    own = {"key": "team", "operator": "Exists"}
    assert list(tolerations(spec_of(DeviceConfig(extra_tolerations=[own]))).values()) == [[GPU_TAINT, own]] * 3
    assert list(tolerations(spec_of(DeviceConfig(tolerations=[own]))).values()) == [[own]] * 3
    assert not tolerations(spec_of(DeviceConfig(tolerations=False)))


def test_what_is_turned_off_says_so_since_the_schema_would_turn_it_on():
    spec = spec_of(DeviceConfig(node_labeller=False, metrics_exporter=False))
    assert spec["devicePlugin"]["enableNodeLabeller"] is False
    assert "nodeLabellerImage" not in spec["devicePlugin"]
    assert spec["metricsExporter"] == {"enable": False}


def test_images_and_resource_naming_reach_their_fields():
    images = {
        f"{each}_image": f"example.com/{each}:1" for each in ("device_plugin", "node_labeller", "metrics_exporter")
    }
    spec = spec_of(DeviceConfig(resource_naming="mixed", **images))
    plugin = spec["devicePlugin"]
    assert [plugin["devicePluginImage"], plugin["nodeLabellerImage"], spec["metricsExporter"]["image"]] == [
        *images.values()
    ]
    assert plugin["devicePluginArguments"] == {"resource_naming_strategy": "mixed"}


def test_pod_resources_follow_a_moved_kubelet_root_and_the_socket_directory_does_not():
    spec = spec_of(DeviceConfig(), platform=Platform(kubelet_dir="/mnt/kubelet"))
    assert spec["metricsExporter"]["podResourceAPISocketPath"] == "/mnt/kubelet/pod-resources"
    assert spec["devicePlugin"]["kubeletSocketPath"] == "/var/lib/kubelet/device-plugins"


def test_a_driver_is_installed_on_request_and_pushed_to_the_repository_as_given():
    driver = spec_of(DeviceConfig(**DRIVER), images=Images(registry="mirror.corp"))["driver"]
    assert (driver["enable"], driver["version"], driver["image"]) == (True, *DRIVER.values())


def test_a_patch_below_driver_does_not_turn_the_install_on():
    assert spec_of(patched({"driver": {"blacklist": True}}))["driver"] == {"enable": False, "blacklist": True}


def test_passing_whole_devices_through_needs_neither_kmm_nor_a_repository():
    driver = {"enable": True, "driverType": "pf-passthrough"}
    assert render(operator(patched({"driver": driver}), kmm=False)).one("DeviceConfig")["spec"]["driver"] == driver


def test_parts_that_a_patch_turns_on_get_the_registry_too():
    images = Images(registry="registry.corp:5000/gpu", pull_secrets=["corp"])
    spec = spec_of(patched(EVERY_PART), images=images)
    parts = (spec["testRunner"], spec["configManager"], spec["draDriver"], spec["metricsExporter"]["rbacConfig"])
    assert all(each["image"].startswith("registry.corp:5000/gpu/") for each in parts)
    assert not re.search(r"docker\.io|quay\.io", str(spec))
    assert spec["commonConfig"]["imageRegistrySecrets"] == [{"name": "corp"}]


@pytest.mark.parametrize(("facts", "version"), [({}, "v1"), ({"kubernetes": "1.33"}, "v1beta1")])
def test_the_dra_driver_brings_the_class_that_pods_claim_it_by(facts, version):
    assert not render(AmdGpuOperator, **facts).all("DeviceClass")
    device_class = render(operator(patched(DRA)), **facts).one("DeviceClass", "gpu.amd.com")
    assert device_class["apiVersion"] == f"resource.k8s.io/{version}"


def test_the_dra_driver_is_refused_on_a_cluster_without_its_api():
    with pytest.raises(ConfigError, match=r"needs Kubernetes 1\.32, and the cluster has 1\.31"):
        render(operator(patched(DRA)), kubernetes="1.31")


def test_remediation_warns_of_what_is_not_rendered(capsys):
    render(operator(patched({"remediationWorkflow": {"enable": True, "config": {"name": "steps"}}})))
    assert "remediation needs Argo Workflows" in capsys.readouterr().err


def test_there_may_be_one_for_each_group_of_nodes_or_none():
    objects = render(operator([DeviceConfig(name=name, selector={"pool": name}) for name in ("a", "b")]))
    assert [each["spec"]["selector"] for each in objects.all("DeviceConfig")] == [{"pool": "a"}, {"pool": "b"}]
    assert not render(operator(False)).all("DeviceConfig")


def test_two_that_claim_the_same_nodes_are_refused():
    wide = DeviceConfig(name="wide", selector={"pool": "a"})
    with pytest.raises(ConfigError, match="'wide' and 'narrow' select the same nodes"):
        render(operator([wide, DeviceConfig(name="narrow", selector={"pool": "a", "rack": "1"})]))


def test_two_of_one_name_are_refused():
    with pytest.raises(ConfigError, match="duplicate-object"):
        render(operator([DeviceConfig(selector={"pool": name}) for name in ("a", "b")]))


def test_a_driver_is_refused_without_kmm():
    with pytest.raises(ConfigError, match="installing a driver needs KMM"):
        render(operator(DeviceConfig(**DRIVER), kmm=False))


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        ({"spec": {"driver": {"enable": None}}}, "deletes spec.driver.enable, which then defaults to true"),
        ({"spec": {"driver": {"enable": True}}}, "needs a repository to push it to"),
        ({"spec": {"selector": None}}, "would claim every node"),
        ({"spec": None}, "would claim every node"),
        ({"metadata": None}, "changes the DeviceConfig's name or namespace"),
        ({"metadata": {"namespace": "other"}}, "changes the DeviceConfig's name or namespace"),
        ({"driver": {"blacklist": True}}, "patch: a DeviceConfig has no field 'driver' here"),
        ({"spec": {"metricExporter": {}}}, "Did you mean 'metricsExporter'?"),
        ({"spec": {"driver": {"blackList": True}}}, "Did you mean 'blacklist'?"),
        ({"spec": {"driver": {"enable": "false"}}}, "patch.spec.driver.enable: got 'false'. Give a value of type bool"),
        ({"spec": {"selector": {"gpu": True}}}, "patch.spec.selector.gpu: got True. Give a value of type string"),
        ({"spec": {"metricsExporter": {"serviceType": "nodeport"}}}, "Did you mean 'NodePort'?"),
        ({"spec": {"draDriver": {"enable": True}}}, "cannot run beside the plugin"),
        ({"spec": {**DRA, "devicePlugin": {"enableDevicePlugin": None}}}, "cannot run beside the plugin"),
        ({"spec": {"commonConfig": {"utilsContainer": {"image": 1}}}}, "utilsContainer.image: got 1. Give an image"),
    ],
)
def test_a_patch_that_would_mislead_the_operator_is_refused(patch, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        render(operator(DeviceConfig(patch=patch)))


@pytest.mark.parametrize("image", ["example.com/plugin:RC1", "example.com/my__plugin:1"])
def test_an_image_that_amds_crd_would_refuse_is_refused(image):
    with pytest.raises(ConfigError, match=rf"devicePluginImage: got '{image}'\. AMD's CRD refuses"):
        render(operator(DeviceConfig(device_plugin_image=image)))


@pytest.mark.parametrize(
    ("props", "message"),
    [
        ({"driver_version": "30.20.1"}, "Give both or neither"),
        ({"driver_repository": "registry.corp/amdgpu"}, "Give both or neither"),
        ({**DRIVER, "driver_version": True}, "driver_version: got True"),
        ({**DRIVER, "driver_repository": "registry.corp/amdgpu:v1"}, "Give a repository without a tag"),
        ({"selector": {}}, "selector: got {}"),
        ({"selector": {"gpu": True}}, "selector['gpu']: got True"),
        ({"name": "a" * 47}, "Give at most 46 characters"),
    ],
)
def test_bad_props_are_refused(props, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        DeviceConfig(**props)
