"""NvidiaGpuOperator agrees with upstream's chart and CRDs, but for what docs/contributing/upstream.md explains."""

import re

import pytest
import yaml

from cdk8s_gpu import FeatureDiscovery, NodePool, NvidiaGpuOperator, NvidiaGpuOperatorProps, helm
from cdk8s_gpu.agents.nvidia_operator.fields import SCHEMAS
from cdk8s_gpu.agents.nvidia_operator.releases import release_at, release_in
from cdk8s_gpu.model import version_in
from tests.support import checking
from tests.support.docs import explained_differences
from tests.support.rendering import Objects, render
from tests.support.tools import upstream
from tests.upstream.comparison import differences

CHART = "helm-output/nvidia-gpu-operator-26.7.0.yaml"
SERIES = ("25.3.4", "25.10.1", "26.3.3", "26.7.0")

_ROLE = "node-role.kubernetes.io/control-plane"
_ON = "dcgmExporter devicePlugin driver driver.manager gfd migManager toolkit validator"
_NFD = re.compile(r"node-feature-discovery-(gc|master|worker): (\w+)")


def _policy(*changes):
    return [f"ClusterPolicy cluster-policy: {change}" for change in changes]


def _left_out(parents, keys=""):
    paths = [f"{parent}.{key}" for parent in parents.split() for key in keys.split()] or parents.split()
    return _policy(*(f"{path}: only upstream" for path in paths))


DELIBERATE = {
    "Events": [
        "gpu-operator: rights: + cluster events create,delete,get,list,patch,watch",
        "gpu-operator: rights: - cluster events create,delete,get,list,watch",
    ],
    "Control-plane role": [
        f"{name}: {change}"
        for name in ("gpu-operator", "node-feature-discovery-master")
        for change in (
            *(f"prefers: + {_ROLE}", f"prefers: - {_ROLE}="),
            *(f"tolerations: + {_ROLE}:NoSchedule", f"tolerations: - {_ROLE}=:NoSchedule"),
        )
    ],
    "Parts that are off": _left_out("dcgm gdrcopy gds nodeStatusExporter", "image imagePullPolicy repository version"),
    "Virtual machines": [
        *_left_out("ccManager kataManager kataSandboxDevicePlugin sandboxDevicePlugin"),
        *_left_out("vfioManager vgpuDeviceManager vgpuManager"),
        *_left_out("sandboxWorkloads", "defaultWorkload mode"),
    ],
    "Defaults and empty settings": [
        *_left_out(_ON, "imagePullPolicy"),
        *_left_out("driver", "certConfig kernelModuleConfig licensingConfig repoConfig virtualTopology"),
        *_left_out("dcgmExporter.service dcgmExporter.serviceMonitor.honorLabels"),
        *_left_out("migManager.gpuClientsConfig validator.plugin"),
    ],
    "Host paths": _policy(
        "devicePlugin.mps: none -> {root: /run/nvidia/mps}", "hostPaths.kubeletRootDir: none -> /var/lib/kubelet"
    ),
    "Helm's labels": _left_out("daemonsets.labels"),
    "Older releases": [],
    "NFD's GPU rule": ["NodeFeatureRule node-feature-discovery-gpus: only ours"],
    "NFD's pods": [
        *(f"NFD {name}: rights" for name in ("gc", "master", "worker")),
        *(f"NFD {name}: priorityClassName" for name in ("gc", "master")),
        *(f"NFD {name}: container" for name in ("master", "worker")),
        "NFD worker: tolerations",
    ],
}
"""NFD's own differences are named by field only: test_charts.py compares its pods with NFD's chart."""

OF_OLDER_RELEASES = {
    "25.3.4": _policy("cdi.default: only upstream", "gds: none -> {enabled: false}"),
    "25.10.1": [
        *_left_out("operator.initContainer"),
        "gpu-operator: prefers: - node-role.kubernetes.io/master=",
        "gpu-operator: tolerations: - node-role.kubernetes.io/master=:NoSchedule",
    ],
    "26.3.3": ["gpu-operator: nodeSelector: none -> {kubernetes.io/os: linux}"],
}
"""The further differences of each release, and of those before it."""


def chart_output():
    objects = Objects(upstream(CHART).read_text(encoding="utf-8").replace("gpu-operator-node-feature", "node-feature"))
    objects[:] = filter(None, objects)
    return objects


def test_the_only_differences_are_the_deliberate_ones():
    found = differences(chart_output(), render(FeatureDiscovery, NvidiaGpuOperator))
    exact = DELIBERATE["Control-plane role"]
    found = {f"NFD {nfd[1]}: {nfd[2]}" if (nfd := _NFD.match(line)) and line not in exact else line for line in found}
    assert sorted(found) == sorted(line for lines in DELIBERATE.values() for line in lines)


@pytest.mark.parametrize("version", OF_OLDER_RELEASES)
def test_an_older_releases_controller_rights_and_policy_are_its_charts(version):
    theirs = Objects(upstream(f"helm-output/nvidia-gpu-operator-{version}.yaml").read_text(encoding="utf-8"))
    theirs[:] = [obj for obj in theirs if obj and obj["metadata"]["name"] in ("gpu-operator", "cluster-policy")]
    for obj in theirs.all("ServiceAccount", "Role", "RoleBinding", "Deployment"):
        obj["metadata"].setdefault("namespace", "gpu-operator")  # The oldest chart leaves that to Helm.
    found = differences(theirs, render((NvidiaGpuOperator, NvidiaGpuOperatorProps(version=version))))
    since = SERIES[SERIES.index(version) : -1]
    further = {line for release in since for line in OF_OLDER_RELEASES[release]}
    assert found - {line for lines in DELIBERATE.values() for line in lines} == further


@pytest.mark.parametrize("version", SERIES)
def test_each_charts_release_is_read_and_its_operator_has_no_error(version):
    chart = [obj for obj in Objects(upstream(f"helm-output/nvidia-gpu-operator-{version}.yaml").read_text()) if obj]
    pools = [NodePool("gpu", accelerator="nvidia")]
    assert release_in(checking.cluster(chart).inventory).tag == f"v{version}"
    assert [finding for finding in checking.findings(None, chart, pools) if finding.severity == "error"] == []


def test_the_manual_gives_a_reason_for_each_difference_and_lists_no_other():
    assert explained_differences("NVIDIA's GPU Operator") == list(DELIBERATE)


def test_the_charts_own_release_is_adopted_without_a_warning(capsys):
    props = helm.adopt(helm.read_values("gpu-operator").nvidia_operator, upstream(CHART))
    assert capsys.readouterr().err == ""
    theirs = chart_output().workload("gpu-operator")
    assert render((NvidiaGpuOperator, props)).workload()["spec"]["selector"] == theirs["spec"]["selector"]


def upstream_crd(plural, version="26.7.0"):
    text = upstream(f"crds/nvidia-gpu-operator-v{version}/nvidia.com_{plural}.yaml").read_text(encoding="utf-8")
    return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))["spec"]


@pytest.mark.parametrize("plural", ["clusterpolicies", "nvidiadrivers", "gpuclusters"])
def test_our_crds_have_upstreams_names_scope_and_versions(plural):
    def outline(spec):
        keys = ("name", "served", "storage", "subresources")
        return {**spec, "versions": [{key: version.get(key) for key in keys} for version in spec["versions"]]}

    ours = render(NvidiaGpuOperator).one("CustomResourceDefinition", f"{plural}.nvidia.com")["spec"]
    assert outline(ours) == outline(upstream_crd(plural))


def fields_of(schema, path=""):
    """From each field's path to its type, its choices and its minimum. Kubernetes' own types are not entered."""
    inner = schema.get("items", schema)
    found = {}
    for key, field in inner.get("properties", {}).items():
        if key in ("tolerations", "podSecurityContext", "nodeAffinity"):
            found[path + key] = None
            continue
        facts = field.get("type", "IntOrString"), sorted(field.get("enum", ())), field.get("minimum")
        found |= {path + key: facts, **fields_of(field, f"{path}{key}.")}
    return found


@pytest.mark.parametrize(
    ("version", "kind", "plural"),
    [
        *((version, "ClusterPolicy", "clusterpolicies") for version in SERIES),
        ("26.7.0", "NVIDIADriver", "nvidiadrivers"),
    ],
)
def test_a_patch_is_checked_against_the_fields_of_its_release(version, kind, plural):
    (served,) = upstream_crd(plural, version)["versions"]
    theirs = fields_of(served["schema"]["openAPIV3Schema"]["properties"]["spec"])
    missing = tuple(f"{path}." for path in release_at(version_in(version)).missing_fields(kind))
    ours = fields_of(SCHEMAS[kind]["properties"]["spec"])
    ours = {path: facts for path, facts in ours.items() if not f"{path}.".startswith(missing)}
    assert ours.keys() == theirs.keys()
    if version == "26.7.0":
        assert ours == theirs
