"""Every agent on every preset, on a cluster that enforces Pod Security `baseline` outside kube-system."""

import contextlib
import json

import pytest

from cdk8s_gpu import ConfigError, platforms
from tests.support.applying import CERT_MANAGER, PROMETHEUS_OPERATOR, apply
from tests.support.catalogue import DEFAULTS, EVERY_OPTION, PRESETS
from tests.support.control_plane import ApiError, ControlPlane
from tests.support.rendering import render
from tests.support.tools import kubernetes_bin

BASELINE = {
    "apiVersion": "pod-security.admission.config.k8s.io/v1",
    "kind": "PodSecurityConfiguration",
    "defaults": {"enforce": "baseline", "warn": "restricted"},
    "exemptions": {"namespaces": ["kube-system"]},
}
CRITICAL = {
    "scopeName": "PriorityClass",
    "operator": "In",
    "values": ["system-node-critical", "system-cluster-critical"],
}
QUOTA_AS_ON_GKE = {
    "apiVersion": "apiserver.config.k8s.io/v1",
    "kind": "ResourceQuotaConfiguration",
    "limitedResources": [{"resource": "pods", "matchScopes": [CRITICAL]}],
}
RUNTIME_CLASSES = "/apis/node.k8s.io/v1/runtimeclasses"

SECOND_PLUGIN = dict.fromkeys(("nvidia-plugin", "gke-plugin", "dra-driver"), r"\[second-plugin\]")
BESIDE_THE_OPERATOR = SECOND_PLUGIN | {"feature-discovery": "runs its own Node Feature Discovery"}
BESIDE_THE_OPERATOR["nvidia-operator"] = "has the GPU Operator already"
ON_BOTTLEROCKET = SECOND_PLUGIN | {"hyperpod-nvidia": "unless it has SYS_ADMIN"}
REFUSED = {
    "GKE": {"nvidia-operator": r"\[second-plugin\]", "hyperpod-nvidia": "no runtime injects the driver"},
    "EKS_BOTTLEROCKET": ON_BOTTLEROCKET,
    "EKS_AUTO": ON_BOTTLEROCKET | {"neuron-plugin": r"\[second-plugin\]"},
    "OKE": dict.fromkeys(("amd-plugin", "amd-operator", "nvidia-operator"), r"\[second-plugin\]"),
} | dict.fromkeys(("GPU_OPERATOR", "MICROK8S", "OPENSHIFT"), BESIDE_THE_OPERATOR)


@contextlib.contextmanager
def strict_plane(folder, **configurations):
    plugins = [{"name": name, "configuration": each} for name, each in configurations.items()]
    file = folder / "admission.json"
    file.write_text(
        json.dumps({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration", "plugins": plugins})
    )
    with ControlPlane(kubernetes_bin("1.34"), apiserver_args=[f"--admission-control-config-file={file}"]) as plane:
        apply(plane, CERT_MANAGER + PROMETHEUS_OPERATOR)
        plane.applied = set()
        yield plane


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with strict_plane(tmp_path_factory.mktemp("admission"), PodSecurity=BASELINE) as plane:
        yield plane


def try_pod(plane, workload):
    """What admission says to the pod that a controller would create."""
    template = workload["spec"]["template"]
    pod = {"metadata": {**template["metadata"], "name": "trial"}, "spec": template["spec"]}
    return plane.request("POST", f"/api/v1/namespaces/{workload['metadata']['namespace']}/pods?dryRun=All", pod)


def assert_applies_and_is_admitted(plane, objects):
    """An object that an earlier preset rendered to the letter has been tried, and is not applied again."""
    fresh = [each for each in objects if each["kind"] == "RuntimeClass" or repr(each) not in plane.applied]
    apply(plane, fresh)
    plane.applied |= set(map(repr, fresh))
    for workload in objects.all("DaemonSet", "Deployment"):
        plane.wait_for(lambda workload=workload: try_pod(plane, workload), workload["metadata"]["name"], timeout=30)


@pytest.mark.parametrize(
    ("preset", "namespace"),
    [(preset, "gpu") for preset in PRESETS] + [(preset, None) for preset in ("GENERIC", "GKE", "OPENSHIFT", "TALOS")],
)
def test_every_agent_applies_and_is_admitted_or_is_refused_with_a_reason(plane, preset, namespace):
    """Admission is hardest outside kube-system. The agents' usual namespaces are tried on a few presets."""
    platform, facts = PRESETS[preset], {"namespace": namespace} if namespace else {}
    plane.request("DELETE", RUNTIME_CLASSES)
    if platform.runtime_class and not platform.runtime_handler:  # The platform brings it.
        plane.request("POST", RUNTIME_CLASSES, {"metadata": {"name": platform.runtime_class}, "handler": "nvidia"})
    for name, agent in DEFAULTS.items():
        if reason := REFUSED.get(preset, {}).get(name):
            with pytest.raises(ConfigError, match=reason):
                render(agent, platform=platform, **facts)
        else:
            assert_applies_and_is_admitted(plane, render(agent, platform=platform, **facts))


@pytest.mark.parametrize("agent", EVERY_OPTION)
def test_every_option_applies_and_is_admitted(plane, agent):
    for name in ("feature-discovery", "amd-operator"):
        apply(plane, render(DEFAULTS[name]).all("CustomResourceDefinition") if agent == name else [])
    assert_applies_and_is_admitted(plane, render(EVERY_OPTION[agent], namespace="options"))


def test_without_our_namespace_labels_the_pods_would_be_refused(plane):
    with pytest.raises(ApiError, match="violates PodSecurity"):
        workload = render(DEFAULTS["amd-plugin"], namespace="default").workload()
        try_pod(plane, workload)


def test_the_quota_admits_critical_pods_where_one_is_demanded(tmp_path):
    with strict_plane(tmp_path, ResourceQuota=QUOTA_AS_ON_GKE) as plane:
        without = render(DEFAULTS["gcm"], namespace="gpu")
        apply(plane, without)
        with pytest.raises(ApiError, match="insufficient quota to match these scopes"):
            try_pod(plane, without.workload())
        assert_applies_and_is_admitted(plane, render(DEFAULTS["gcm"], namespace="gpu", platform=platforms.GKE))
