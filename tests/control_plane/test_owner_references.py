"""The calls by which agents set owner references, as read in their source, made with each rendered account."""

import json

import pytest

from cdk8s_gpu import (
    AmdGpuOperator,
    DevicePlugin,
    DevicePluginProps,
    FeatureDiscovery,
    FeatureDiscoveryProps,
    NvidiaPlugin,
)
from tests.support.applying import wait_for_crds
from tests.support.control_plane import ControlPlane
from tests.support.rendering import render
from tests.support.tools import kubernetes_bin

GRANTS = ("CustomResourceDefinition", "Namespace", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding")


@pytest.fixture(scope="module")
def control_plane():
    """The owners are made up, so the garbage collector would delete what they own."""
    with ControlPlane(kubernetes_bin("1.34"), collects_garbage=False) as plane:
        yield plane


def account_of(plane, objects, workload):
    """Applies the rights, and gives a function that sends an object as the workload's account."""
    plane.kubectl("apply", "--filename=-", input="\n".join(map(json.dumps, objects.all(*GRANTS))))
    wait_for_crds(plane)
    namespace = objects.workload(workload)["metadata"]["namespace"]
    user = f"--as=system:serviceaccount:{namespace}:{objects.pod(workload)['serviceAccountName']}"

    def send(*command, body):
        return plane.kubectl(
            *command, user, f"--namespace={namespace}", "--filename=-", input=json.dumps(body), check=False
        )

    return send


def owner(api_version, kind, name, **flags):
    return {"apiVersion": api_version, "kind": kind, "name": name, "uid": name, **flags}


def restart(send, daemon_set):
    """One pod creates the NodeFeature, and the next takes it over. Gives the error of the first call that fails."""
    for verb, pod in (("create", "first"), ("replace", "second")):
        metadata = {"name": "node", "ownerReferences": [*daemon_set, owner("v1", "Pod", pod)]}
        body = {"apiVersion": "nfd.k8s-sigs.io/v1alpha1", "kind": "NodeFeature", "metadata": metadata, "spec": {}}
        if (result := send(verb, "--validate=false", body=body)).returncode:
            return result.stderr
    return ""


@pytest.mark.parametrize("may_delete", [True, False])
def test_gpu_feature_discovery_takes_over_its_node_feature_only_with_delete(control_plane, may_delete):
    plugin = DevicePlugin, DevicePluginProps(plugin=NvidiaPlugin(gpu_feature_discovery=True))
    objects = render(FeatureDiscovery, plugin, namespace=f"gfd-{may_delete}".lower())
    name = "nvidia-device-plugin-gpu-feature-discovery"
    if not may_delete:
        objects.one("Role", name)["rules"][0]["verbs"].remove("delete")
    error = restart(account_of(control_plane, objects, name), [owner("apps/v1", "DaemonSet", name, controller=True)])
    assert error == "" if may_delete else "cannot set an ownerRef on a resource you can't delete" in error


@pytest.mark.parametrize(
    ("version", "blocks"), [("0.15.4", None), ("0.15.7", True), ("0.17.0", True), ("0.19.0", False)]
)
def test_nfds_worker_takes_over_its_node_feature(control_plane, version, blocks):
    objects = render((FeatureDiscovery, FeatureDiscoveryProps(version=version)), namespace=version.replace(".", "-"))
    name = "node-feature-discovery-worker"
    daemon_set = [] if blocks is None else [owner("apps/v1", "DaemonSet", name, blockOwnerDeletion=blocks)]
    assert restart(account_of(control_plane, objects, name), daemon_set) == ""


@pytest.mark.parametrize(
    ("controller", "api_version", "kinds"),
    [
        ("controller-manager", "amd.com/v1alpha1", ["DeviceConfig"]),
        ("kmm-controller", "kmm.sigs.x-k8s.io/v1beta1", ["Module", "NodeModulesConfig"]),
    ],
)
def test_amds_controllers_may_make_their_resources_the_owners_of_pods(control_plane, controller, api_version, kinds):
    send = account_of(control_plane, render(AmdGpuOperator), f"amd-gpu-operator-{controller}")
    owners = [owner(api_version, kind, kind.lower(), blockOwnerDeletion=True) for kind in kinds]
    spec = {"containers": [{"name": "main", "image": "example.com/worker:1"}]}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": controller, "ownerReferences": owners}, "spec": spec}
    control_plane.wait_for(lambda: send("create", body=pod).returncode == 0, "the pod to be admitted", timeout=30)
