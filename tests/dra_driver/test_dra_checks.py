"""What `check` and `images` see of a DRA driver in anyone's YAML."""

import pytest

from cdk8s_gpu import ConfigError, DraDriver, DraDriverProps, Images, NodeAgent, NodeAgentProps, platforms
from tests.support.checking import (
    container_of,
    daemon_set,
    deployment,
    env,
    findings,
    gpu_node,
    nvidia,
    pod_of,
    resource,
    run,
    the_finding,
    write_yaml,
)
from tests.support.rendering import render

IMAGE = "mirror.example/renamed:v0.4.1"


def driver(*programs, **variables):
    """As the chart has it: each program behind a shell."""
    values = env(**{"IMAGE_NAME": IMAGE, "NVIDIA_DRIVER_ROOT": "/", **variables})
    containers = [
        {
            "name": name,
            "image": IMAGE,
            "command": ["bash", "-c"],
            "args": [f"{name} -v $(LOG_VERBOSITY)"],
            "env": values,
        }
        for name in programs or ["gpu-kubelet-plugin"]
    ]
    return daemon_set("dra", containers=containers, serviceAccountName="dra-account-kubeletplugin")


def device_class(**spec):
    selectors = [{"cel": {"expression": "device.driver == 'gpu.nvidia.com'"}}]
    return resource("resource.k8s.io/v1", "DeviceClass", "gpu.nvidia.com", None, spec={"selectors": selectors, **spec})


def test_the_gpu_half_is_a_plugins_rival_wherever_it_stands_in_the_pod():
    both = driver("compute-domain-kubelet-plugin", "gpu-kubelet-plugin")
    assert the_finding("second-plugin", [both, nvidia()]).severity == "error"
    assert not findings("second-plugin", [driver("compute-domain-kubelet-plugin"), nvidia()])


@pytest.mark.parametrize(
    ("dra", "plugin"),
    [
        ("docker.io/rocm/k8s-gpu-dra-driver:v1.0.0", "docker.io/rocm/k8s-device-plugin:1.31"),
        ("public.ecr.aws/neuron/neuron-dra-driver:1.3.0", "public.ecr.aws/neuron/neuron-device-plugin:2.22"),
    ],
)
def test_other_vendors_drivers_are_rivals_of_their_own_plugins_only(dra, plugin):
    assert the_finding("second-plugin", [daemon_set("dra", dra), daemon_set("plugin", plugin)]).severity == "error"
    assert not findings("second-plugin", [daemon_set("dra", dra), nvidia()])


def test_settings_on_which_it_exits_are_found():
    finding = the_finding("agent-config", [driver(FEATURE_GATES="DynamicMIG=true, MPSSupport=true")])
    assert (finding.severity, "DynamicMIG rules out MPSSupport" in finding.problem) == ("error", True)
    assert not findings("agent-config", [driver(FEATURE_GATES="DynamicMIG=true,MPSSupport=false")])
    nameless = driver()
    del container_of(nameless)["env"][0]
    assert "IMAGE_NAME" in the_finding("agent-config", [nameless]).problem


def test_a_gate_that_is_newer_than_the_image_is_found():
    assert "v0.5.0" in the_finding(None, [driver(FEATURE_GATES="ConsumableShares=true")]).remedy


@pytest.mark.parametrize(("tag", "severity"), [("v0.5.0", "error"), ("v0.5.9", "warning")])
def test_a_misspelt_gate_is_an_error_where_all_gates_are_known(tag, severity):
    misspelt = driver(FEATURE_GATES="MpsSupport=true,ContextualLogging=true")
    container_of(misspelt)["image"] = f"mirror.example/renamed:{tag}"
    finding = the_finding("agent-config", [misspelt])
    assert (finding.severity, "MPSSupport" in finding.remedy) == (severity, True)


def test_a_driver_with_no_device_class_is_an_error_where_its_other_objects_are_in_the_input():
    account = resource("v1", "ServiceAccount", "dra-account-kubeletplugin")
    for nodes in ([], [gpu_node()]):
        assert the_finding("missing-plugin", [driver(), account], nodes).severity == "error"
        assert not findings("missing-plugin", [driver(), account, device_class()], nodes)
        assert not findings("missing-plugin", [driver()], nodes)


@pytest.mark.parametrize(
    ("version", "gates", "count"),
    [("570.148.08", "", 1), ("570.158.01", "", 0), ("570.148.08", "IMEXDaemonsWithDNSNames=false", 0)],
)
def test_compute_domains_on_a_node_whose_driver_they_exit_on_are_an_error(version, gates, count):
    nodes = [gpu_node(labels={"nvidia.com/cuda.driver-version.full": version})]
    both = driver("gpu-kubelet-plugin", "compute-domain-kubelet-plugin", FEATURE_GATES=gates)
    assert [finding.severity for finding in findings("agent-version", [both], nodes)] == ["error"] * count
    assert not findings("agent-version", [driver()], nodes)


def test_mps_that_is_turned_on_without_its_rights_is_found():
    assert not findings("missing-rights", render((DraDriver, DraDriverProps(feature_gates={"MPSSupport": True}))))
    with pytest.raises(ConfigError, match=r"(?s)missing-rights.*deployments"):
        render((DraDriver, DraDriverProps(extra_env={"FEATURE_GATES": "MPSSupport=true"})))


def test_a_class_is_checked_against_the_clusters_version():
    objects = [driver(), device_class(extendedResourceName="nvidia.com/gpu")]
    assert "does not serve" in the_finding("agent-config", objects, kubernetes=(1, 33)).problem
    assert "drops its extendedResourceName" in the_finding("agent-version", objects, kubernetes=(1, 35)).problem
    assert not findings(None, objects, kubernetes=(1, 36))
    beta = [driver(), device_class() | {"apiVersion": "resource.k8s.io/v1beta1"}]
    assert the_finding("agent-config", beta, kubernetes=(1, 34)).severity == "warning"
    assert not findings("agent-config", beta, kubernetes=(1, 33))


def test_a_pod_that_asks_for_the_extended_resource_needs_someone_to_offer_it():
    job = deployment("train", container={"resources": {"limits": {"nvidia.com/gpu": "1"}}})
    finding = the_finding("missing-reference", [driver(), device_class(), job])
    assert (finding.object, finding.severity) == ("Deployment kube-system/train", "warning")
    assert not findings("missing-reference", [driver(), device_class(extendedResourceName="nvidia.com/gpu"), job])
    assert not findings("missing-reference", [driver(), device_class(), nvidia(), job])


@pytest.mark.parametrize(("account", "count"), [("dra-account", 1), ("dra-account-kubeletplugin", 0), ("other", 0)])
def test_a_policy_that_misnames_the_account_is_found(account, count):
    spec = {
        "matchConstraints": {"resourceRules": [{"resources": ["resourceslices"]}]},
        "matchConditions": [
            {"expression": f'request.userInfo.username == "system:serviceaccount:kube-system:{account}"'}
        ],
    }
    policy = resource("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "slices", None, spec=spec)
    assert len(findings("missing-reference", [driver(), policy])) == count


@pytest.mark.parametrize(
    ("system", "platform", "reason"),
    [
        ("Talos (v1.12.4)", platforms.TALOS, "Talos before 1.13"),
        ("Talos (v1.13.0)", platforms.TALOS, ""),
        ("Bottlerocket OS 1.62.0 (aws-k8s-1.34-nvidia)", platforms.EKS, "Bottlerocket before 1.63"),
        ("Bottlerocket OS 1.63.0 (aws-k8s-1.34-nvidia)", platforms.EKS, ""),
        ("Container-Optimized OS from Google", platforms.GKE, "that is in /home/kubernetes/bin/nvidia"),
        ("Ubuntu 24.04 LTS", platforms.GENERIC, ""),
    ],
)
def test_a_driver_that_the_init_container_would_wait_for_is_found(system, platform, reason):
    found = findings("wrong-node", [driver()], [gpu_node(osImage=system)], platform)
    assert [(finding.severity, reason in finding.problem) for finding in found] == ([("error", True)] if reason else [])


def test_images_lists_the_variable_of_a_known_program_and_of_no_other(tmp_path):
    other = daemon_set(container={"env": env(IMAGE_NAME="not-an-image")})
    odd = daemon_set("odd", container={"env": "text", "command": 7})
    pod_of(odd)["initContainers"] = [None]
    file = write_yaml(tmp_path / "all.yaml", [driver(IMAGE_NAME="example.com/mps:1"), other, odd])
    assert run("images", file).stdout.split() == ["example.com/agent:1", "example.com/mps:1", IMAGE]


def test_anyones_variable_is_mirrored_and_listed_once_an_annotation_names_it(tmp_path):
    props = NodeAgentProps(
        name="mine",
        image="example.com/mine:1",
        extra_env={"HELPER": "example.com/helper:1", "OTHER": "example.com/other:1"},
        annotations={"cdk8s-gpu/image-variables": "HELPER"},
    )
    objects = render((NodeAgent, props), images=Images(registry="mirror.example"))
    assert objects.env()["OTHER"] == "example.com/other:1"
    file = write_yaml(tmp_path / "all.yaml", list(objects))
    assert run("images", file).stdout.split() == ["mirror.example/helper:1", "mirror.example/mine:1"]
