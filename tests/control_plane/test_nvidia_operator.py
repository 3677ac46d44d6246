"""Each release's output under that release's CRDs, on a real API server."""

import json

import pytest
import yaml

from apps import data_centre
from cdk8s_gpu import NvidiaDriver, NvidiaGpuOperator, NvidiaGpuOperatorProps, NvidiaPlugin, platforms
from tests.nvidia_operator.test_releases import REFUSED_BY_UPSTREAM
from tests.support.applying import apply
from tests.support.catalogue import EVERY_OPTION
from tests.support.control_plane import ApiError
from tests.support.rendering import render, render_app
from tests.support.tools import upstream

POLICY = "/apis/nvidia.com/v1/clusterpolicies/cluster-policy"
STRICTLY = ("--warnings-as-errors", "--validate=strict", "--filename=-")
A_NEW_FIELD = {
    "25.3.4": {"gfd": {"args": ["-v"]}},
    "25.10.1": {"driver": {"secretEnv": "s"}},
    "26.3.3": {"gfd": {"hostNetwork": True}},
    "26.7.0": {"hostPaths": {"kubeletRootDir": "/k"}},
}
"""For each release, a field that the one before it lacks. It shows when the server has taken the release's CRD."""


def holds(stored, sent):
    if isinstance(sent, dict):
        return all(key in stored and holds(stored[key], value) for key, value in sent.items())
    return stored == sent


def operator(**props):
    return NvidiaGpuOperator, NvidiaGpuOperatorProps(**props)


def install_crds(plane, version):
    folder = upstream(f"crds/nvidia-gpu-operator-v{version}")
    plane.kubectl("apply", "--server-side", "--force-conflicts", f"--filename={folder}")

    def has_its_schema():
        patch = {"spec": {**A_NEW_FIELD[version], "toolkitt": {}}}
        stored = plane.request("PATCH", f"{POLICY}?dryRun=All&fieldValidation=Ignore", patch)["spec"]
        return "toolkitt" not in stored and holds(stored, A_NEW_FIELD[version])

    plane.wait_for(has_its_schema, f"the CRD of {version}")


@pytest.fixture(scope="module")
def plane(control_plane):
    # Our own CRDs come first, as on a cluster that later changes to upstream's.
    apply(control_plane, render(operator(version="v25.3.4")))
    return control_plane


def test_each_release_is_accepted_strictly_under_its_crds_as_a_cluster_upgrades(plane):
    for version in A_NEW_FIELD:
        install_crds(plane, version)
        busy = {"plugin": NvidiaPlugin(time_slicing=2), "wait_for_jobs": "a=b", "gpudirect_rdma": "host"}
        plain = render(operator(version=version, crds=False))
        for objects in (plain, render(operator(version=version, crds=False, **busy)).all("ClusterPolicy")):
            plane.kubectl("apply", *STRICTLY, input=yaml.safe_dump_all(objects))
            (policy,) = (obj for obj in objects if obj["kind"] == "ClusterPolicy")
            assert holds(plane.request("GET", POLICY)["spec"], policy["spec"]), version


@pytest.fixture(scope="module")
def newest(plane):
    install_crds(plane, "26.7.0")
    return plane


def every_driver_setting():
    driver = {"repoConfig": {"configMapName": "a"}, "virtualTopology": {"config": "b"}, "env": [{"name": "A"}]}
    patch = {"spec": {"driver": driver, "gdrcopy": {"enabled": True}, "daemonsets": {"labels": {"a": "b"}}}}
    own = NvidiaDriver("own", "580", node_selector={"a": "b"}, patch={"spec": {"usePrecompiled": True}})
    return render(operator(drivers=[own], wait_for_jobs="a=b", drain_on_upgrade=True, patch=patch))


@pytest.mark.parametrize(
    "make",
    [
        lambda: render(NvidiaGpuOperator, platform=platforms.EKS_BOTTLEROCKET),
        lambda: render(EVERY_OPTION["nvidia-operator"], platform=platforms.K3S),
        lambda: render_app(data_centre),
        every_driver_setting,
    ],
    ids=["bottlerocket", "every-option", "example", "drivers"],
)
def test_upstreams_crds_prune_nothing_and_kubectl_diff_is_then_empty(newest, make):
    objects = make().all("ClusterPolicy", "NVIDIADriver")
    stream = yaml.safe_dump_all(objects)
    stored = json.loads(newest.kubectl("apply", *STRICTLY, "--output=json", input=stream).stdout)
    for sent, kept in zip(objects, stored.get("items", [stored]), strict=True):
        assert holds(kept["spec"], sent["spec"])
    result = newest.kubectl("diff", "--filename=-", input=stream, check=False)
    assert (result.returncode, result.stdout) == (0, "")


def test_the_server_refuses_each_patch_that_synthesis_refuses(newest):
    for spec, _ in REFUSED_BY_UPSTREAM:
        with pytest.raises(ApiError, match=r"HTTP (400|422)"):
            newest.request("PATCH", f"{POLICY}?dryRun=All&fieldValidation=Strict", {"spec": spec})
