"""What the API server makes of each custom resource that we render, under upstream's CRDs and under ours."""

import json

import pytest
import yaml

from cdk8s_gpu import (
    AmdGpuOperator,
    AmdGpuOperatorProps,
    DeviceConfig,
    FeatureDiscovery,
    FeatureDiscoveryProps,
    Images,
    Platform,
)
from tests.support.control_plane import ApiError
from tests.support.rendering import render
from tests.support.tools import ROOT, upstream

CRD = "CustomResourceDefinition"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
GROUPS = ("amd.com", "nfd.k8s-sigs.io", "cert-manager.io")
UPSTREAM_FILES = {
    "DeviceConfig": "amd-gpu-operator-v1.5.1/deviceconfig-crd.yaml",
    "NodeFeatureRule": "node-feature-discovery-v0.19.0/nfd-api-crds.yaml",
    "Issuer": "cert-manager-v1.21.1/cert-manager.io_issuers.yaml",
    "Certificate": "cert-manager-v1.21.1/cert-manager.io_certificates.yaml",
}
OLD_NFD_FILE = "node-feature-discovery-v0.15.4/nfd-api-crds.yaml"

EVERY_PROP = DeviceConfig(
    name="every-prop",
    selector={"pool": "props"},
    tolerations=[{"key": "a", "operator": "Equal", "value": "1", "effect": "NoExecute", "tolerationSeconds": 5}],
    extra_tolerations=[{"operator": "Exists"}],
    device_plugin_image="example.com/plugin:1",
    node_labeller=True,
    node_labeller_image="example.com/labeller:1.0_a-b",
    metrics_exporter=True,
    metrics_exporter_image=f"example.com/exporter@sha256:{'a' * 64}",
    resource_naming="mixed",
    driver_version="30.20.1",
    driver_repository="registry.corp:5000/$MOD_NAMESPACE/amdgpu_kmod",
    patch={"spec": {"driver": {"blacklist": True, "imageBuild": {}, "upgradePolicy": {"nodeDrainPolicy": {}}}}},
)
EVERY_PART = DeviceConfig(
    name="every-part",
    selector={"pool": "parts"},
    patch={
        "spec": {
            "devicePlugin": {"enableDevicePlugin": False, "upgradePolicy": {}},
            "draDriver": {"enable": True},
            "testRunner": {"enable": True, "logsLocation": {}},
            "configManager": {"enable": True, "config": {"name": "profiles"}},
            "remediationWorkflow": {"enable": True, "config": {"name": "steps"}},
            "metricsExporter": {
                "rbacConfig": {"enable": True},
                "prometheus": {"serviceMonitor": {"enable": True, "relabelings": [{"targetLabel": "node"}]}},
            },
        }
    },
)
NOTHING = DeviceConfig(
    name="nothing", selector={"pool": "none"}, node_labeller=False, metrics_exporter=False, tolerations=False
)


def documents(path):
    return list(filter(None, yaml.load_all(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))))


def group_of(manifest):
    return manifest["apiVersion"].rpartition("/")[0]


@pytest.fixture(scope="module")
def every_option():
    digests = {"docker.io/rocm/k8s-device-plugin:1.31.0.10": f"sha256:{'b' * 64}"}
    return render(
        (FeatureDiscovery, FeatureDiscoveryProps(extra_amd_pci_ids=["75e1"])),
        (AmdGpuOperator, AmdGpuOperatorProps(device_config=[EVERY_PROP, EVERY_PART, NOTHING])),
        images=Images(registry="registry.corp:5000/gpu", pull_secrets=["corp"], digests=digests),
        platform=Platform(kubelet_dir="/mnt/kubelet", gpu_taints=["sku=gpu:NoSchedule"]),
    )


@pytest.fixture(scope="module")
def resources(every_option):
    committed = [each for path in sorted(ROOT.glob("dist/*/*/*.yaml")) for each in documents(path)]
    return [each for each in (*committed, *every_option) if group_of(each) in GROUPS]


def stored_under(plane, crd, manifests):
    """The specs as the server would store them, while `crd` is the definition. What it prunes is missing from them."""
    spec, path = crd["spec"], f"{CRDS}/{crd['metadata']['name']}"
    scope = "/namespaces/default" if spec["scope"] == "Namespaced" else ""
    collection = f"/apis/{manifests[0]['apiVersion']}{scope}/{spec['names']['plural']}"
    plane.request("POST", CRDS, crd)
    try:
        plane.wait_for(lambda: plane.request("GET", collection), "the CRD to be served")
        bodies = ({**each, "metadata": {"name": each["metadata"]["name"]}} for each in manifests)
        return [plane.request("POST", f"{collection}?dryRun=All", each)["spec"] for each in bodies]
    finally:
        plane.request("DELETE", path)
        plane.wait_for(lambda: is_gone(plane, path) and is_gone(plane, collection), "the CRD to go")


def is_gone(plane, path):
    try:
        plane.request("GET", path)
    except ApiError as error:
        return error.status == 404
    return False


def lost(sent, stored, path="spec"):
    """The paths in `sent` that are missing from `stored`, or changed."""
    if isinstance(sent, dict) and isinstance(stored, dict):
        return [each for key in sent for each in lost(sent[key], stored.get(key), f"{path}.{key}")]
    if isinstance(sent, list) and isinstance(stored, list) and len(sent) == len(stored):
        return [each for pair in zip(sent, stored, strict=True) for each in lost(*pair, f"{path}[]")]
    return [] if sent == stored else [path]


def crd_of(kind, definitions):
    return next((each for each in definitions if each["spec"]["names"]["kind"] == kind), None)


def test_every_kind_and_every_prop_is_covered(resources):
    assert {each["kind"] for each in resources} == UPSTREAM_FILES.keys()
    assert EVERY_PROP.model_fields_set == DeviceConfig.model_fields.keys()


@pytest.mark.parametrize("kind", ["DeviceConfig", "NodeFeatureRule"])
def test_our_crd_accepts_each_resource_whole(control_plane, every_option, resources, kind):
    sent = [each for each in resources if each["kind"] == kind]
    stored = stored_under(control_plane, crd_of(kind, every_option.all(CRD)), sent)
    assert lost([each["spec"] for each in sent], stored) == []


@pytest.mark.parametrize(("kind", "file"), [*UPSTREAM_FILES.items(), ("NodeFeatureRule", OLD_NFD_FILE)])
def test_upstreams_crd_accepts_each_resource_whole_and_defaults_it_as_ours_does(
    control_plane, every_option, resources, kind, file
):
    sent = [each for each in resources if each["kind"] == kind]
    stored = stored_under(control_plane, crd_of(kind, documents(upstream(f"crds/{file}"))), sent)
    assert lost([each["spec"] for each in sent], stored) == []
    if ours := crd_of(kind, every_option.all(CRD)):
        assert stored_under(control_plane, ours, sent) == stored


def test_a_pruned_field_would_be_noticed(control_plane, every_option):
    rule = {**every_option.one("NodeFeatureRule"), "spec": {"rules": [{"name": "a", "lables": {"a": "b"}}]}}
    (stored,) = stored_under(control_plane, crd_of("NodeFeatureRule", every_option.all(CRD)), [rule])
    assert lost(rule["spec"], stored) == ["spec.rules[].lables"]


def test_the_api_server_accepts_the_device_class(control_plane, every_option):
    device_class = json.dumps(every_option.one("DeviceClass"))
    result = control_plane.kubectl("create", "--dry-run=server", "-f", "-", input=device_class)
    assert (result.stdout, result.stderr) == ("deviceclass.resource.k8s.io/gpu.amd.com created (server dry run)\n", "")
