"""Each example app's files on an empty cluster of its own. The nodes have the labels that NFD would give them."""

import importlib
from typing import NamedTuple

import pytest

from apps import APPS
from cdk8s_gpu import GpuApp
from tests.support.applying import CERT_MANAGER, PROMETHEUS_OPERATOR, apply, wait_for_crds
from tests.support.control_plane import ControlPlane
from tests.support.tools import kubernetes_bin

NVIDIA = {"feature.node.kubernetes.io/pci-10de.present": "true"}
MELLANOX = {"feature.node.kubernetes.io/pci-15b3.present": "true"}
OPERATED = {"nvidia.com/gpu.deploy.client": "true"}
GKE = {"cloud.google.com/gke-accelerator": "nvidia-h100-80gb"}
TYPE = "node.kubernetes.io/instance-type"
TAINT = "nvidia.com/gpu=true:NoSchedule"
NOT_READY = "readiness.k8s.io/gpu-not-ready:NoSchedule"

GCM, WORKER, PLUGIN = "gcm-health-checks", "node-feature-discovery-worker", "nvidia-device-plugin"
EFA = "aws-efa-k8s-device-plugin"
GFD, MPS, HYPERPOD = f"{PLUGIN}-gpu-feature-discovery", f"{PLUGIN}-mps-control-daemon", "health-monitoring-agent"


class Node(NamedTuple):
    labels: dict
    taints: list
    agents: set


CPU, CPU_WITH_NFD = Node({}, [], set()), Node({}, [], {WORKER})
NODES = {
    "aks": [CPU, Node({"kubernetes.azure.com/accelerator": "nvidia"}, ["sku=gpu:NoSchedule"], {GCM, PLUGIN})],
    "amd_managed": [CPU_WITH_NFD, Node({}, ["amd.com/gpu=present:NoSchedule"], {WORKER})],
    "bare_metal": [
        CPU_WITH_NFD,
        Node(NVIDIA, ["dedicated=training:NoSchedule"], {WORKER}),  # The operator has yet to label it.
        Node(NVIDIA | OPERATED, ["dedicated=training:NoSchedule"], {WORKER, GCM}),
        Node(NVIDIA | MELLANOX, ["dedicated=training:NoSchedule"], {WORKER, "rdma-shared-device-plugin"}),
    ],
    "data_centre": [CPU_WITH_NFD, Node(NVIDIA | OPERATED | {"pool": "inference"}, [TAINT], {WORKER, GCM})],
    "dra": [
        CPU_WITH_NFD,
        Node(NVIDIA | {"pool": "claims"}, [TAINT], {WORKER, "dra-driver-nvidia-gpu-kubelet-plugin"}),
        Node(NVIDIA | {"pool": "classic"}, [TAINT], {WORKER, PLUGIN}),
    ],
    "eks_mixed": [
        CPU_WITH_NFD,
        Node(NVIDIA | {"eks.amazonaws.com/nodegroup": "al2023"}, [TAINT], {WORKER, GCM, PLUGIN}),
        Node(NVIDIA | {"eks.amazonaws.com/nodegroup": "bottlerocket"}, [TAINT], {WORKER, GCM}),
        Node({TYPE: "trn1.32xlarge"}, [], {WORKER, "neuron-device-plugin"}),
    ],
    "eks_training": [
        CPU_WITH_NFD,
        Node(NVIDIA | {TYPE: "p5.48xlarge"}, [TAINT], {WORKER, GCM, PLUGIN, "dcgm-exporter"}),
        Node(NVIDIA | {"vpc.amazonaws.com/efa.present": "true"}, [TAINT], {WORKER, GCM, PLUGIN, "dcgm-exporter", EFA}),
    ],
    "gated": [
        CPU_WITH_NFD,
        Node(NVIDIA | OPERATED | {"karpenter.sh/nodepool": "training"}, [TAINT, NOT_READY], {WORKER, GCM}),
    ],
    "gce_addon": [CPU, Node(GKE, [TAINT, "any=thing:NoExecute"], {"nvidia-gpu-device-plugin"})],
    "gke": [CPU, Node(GKE, ["nvidia.com/gpu=present:NoSchedule"], {GCM})],
    "hyperpod": [
        CPU,
        Node({TYPE: "ml.p5.48xlarge"}, [TAINT], {HYPERPOD}),
        Node({TYPE: "ml.trn2.48xlarge"}, [], {f"{HYPERPOD}-non-nvidia"}),
    ],
    "k3s": [CPU_WITH_NFD, Node(NVIDIA, [], {WORKER, PLUGIN, GFD})],
    "legacy": [CPU_WITH_NFD, Node(NVIDIA, [TAINT], {WORKER, PLUGIN})],
    "openshift": [CPU, Node({"nvidia.com/gpu.present": "true"}, [], {GCM})],
    "own_agent": [CPU_WITH_NFD, Node(NVIDIA, ["dedicated=training:NoSchedule"], {WORKER, PLUGIN, "clock-logger"})],
    "talos": [
        CPU_WITH_NFD,
        Node(NVIDIA, ["dedicated=ml:NoSchedule"], {WORKER, GCM, PLUGIN, GFD}),
        Node(NVIDIA | {"nvidia.com/mps.capable": "true"}, [], {WORKER, GCM, PLUGIN, GFD, MPS}),
    ],
}

# Their platform, or the operator, brings it.
WITH_RUNTIME_CLASS = ("bare_metal", "data_centre", "gated", "k3s", "openshift", "own_agent")

# What each agent calls, as "verb resource[/subresource] [group]". A leading "." means in its own namespace.
REPORTING = ["get nodes", "patch nodes/status", "create events"]
LABELLING = [".create nodefeatures nfd.k8s-sigs.io", ".update nodefeatures nfd.k8s-sigs.io"]
NEEDS = {
    GCM: REPORTING,
    HYPERPOD: [*REPORTING, "patch nodes"],
    f"{HYPERPOD}-non-nvidia": REPORTING,
    WORKER: LABELLING,
    GFD: LABELLING,
    MPS: ["watch nodes"],
    "node-feature-discovery-master": ["patch nodes", "patch nodes/status", "watch nodefeaturerules nfd.k8s-sigs.io"],
    "node-feature-discovery-gc": ["watch nodes", "delete nodefeatures nfd.k8s-sigs.io"],
    "dra-driver-nvidia-gpu-kubelet-plugin": ["create resourceslices resource.k8s.io", "get nodes"],
    "neuron-device-plugin": ["get nodes", "patch nodes/status", "list pods"],
    "amd-gpu-operator-controller-manager": ["watch deviceconfigs amd.com", "create daemonsets apps", "patch nodes"],
    "gpu-operator": ["watch clusterpolicies nvidia.com", ".create daemonsets apps", "patch nodes", "patch events"],
    "amd-gpu-operator-kmm-controller": ["watch modules kmm.sigs.x-k8s.io", "create pods", "patch nodes"],
}


class Cluster(NamedTuple):
    name: str
    plane: ControlPlane
    folder: object
    pods: list


def test_every_app_is_covered():
    assert sorted(f"apps.{name}" for name in NODES) == [each.__name__ for each in APPS]


@pytest.fixture(scope="module", params=NODES)
def cluster(request, tmp_path_factory):
    name, dist = request.param, tmp_path_factory.mktemp("dist")
    app = GpuApp(dist)
    importlib.import_module(f"apps.{name}").build(app)
    app.synth()
    (folder,) = dist.iterdir()
    with ControlPlane(kubernetes_bin("1.23" if name == "legacy" else "1.34")) as plane:
        for index, node in enumerate(NODES[name]):
            plane.add_node(f"node-{index}", labels=node.labels, taints=node.taints)
        if name in WITH_RUNTIME_CLASS:
            runtime_class = {"metadata": {"name": "nvidia"}, "handler": "nvidia"}
            plane.request("POST", "/apis/node.k8s.io/v1/runtimeclasses", runtime_class)
        if name in ("data_centre", "eks_training", "gated"):
            apply(plane, PROMETHEUS_OPERATOR)
        if name == "amd_managed":
            apply(plane, CERT_MANAGER)
        for stage in sorted(folder.glob("*/")):
            plane.kubectl("apply", "--warnings-as-errors", f"--filename={stage}")
            wait_for_crds(plane)
        yield Cluster(name, plane, folder, plane.wait_for(lambda: bound_pods(plane), "every pod to be bound"))


def bound_pods(plane):
    """All pods, once the controllers have made as many as they want and the scheduler has bound them."""
    daemon_sets = plane.request("GET", "/apis/apps/v1/daemonsets")["items"]
    deployments = plane.request("GET", "/apis/apps/v1/deployments")["items"]
    pods = plane.request("GET", "/api/v1/pods")["items"]
    wanted = sum(each["status"]["desiredNumberScheduled"] for each in daemon_sets)
    wanted += sum(each["spec"]["replicas"] for each in deployments)
    seen = all(each["status"].get("observedGeneration") for each in daemon_sets)
    return seen and len(pods) == wanted and all("nodeName" in each["spec"] for each in pods) and pods


def workload_of(pod):
    (owner,) = pod["metadata"]["ownerReferences"]
    return owner["name"] if owner["kind"] == "DaemonSet" else owner["name"].rpartition("-")[0]


def agents(cluster):
    return [each for each in cluster.pods if each["metadata"]["ownerReferences"][0]["kind"] == "DaemonSet"]


def test_each_agent_is_bound_to_its_nodes_and_to_no_other(cluster):
    bound = sorted((each["spec"]["nodeName"], workload_of(each)) for each in agents(cluster))
    assert bound == [
        (f"node-{n}", agent) for n, node in enumerate(NODES[cluster.name]) for agent in sorted(node.agents)
    ]


def test_node_agents_have_the_highest_priority(cluster):
    assert {each["spec"]["priority"] for each in agents(cluster)} == {2000001000}


def test_each_agent_has_its_token_and_may_do_what_it_needs(cluster):
    needs = NEEDS | ({PLUGIN: ["watch nodes"]} if cluster.name == "talos" else {})  # For its config by node label.
    for name, pod in {workload_of(each): each for each in cluster.pods}.items():
        assert not may(cluster.plane, pod, "delete namespaces")
        for need in needs.get(name, ()):
            mounts = [each["mountPath"] for each in pod["spec"]["containers"][0]["volumeMounts"]]
            assert "/var/run/secrets/kubernetes.io/serviceaccount" in mounts, name
            assert may(cluster.plane, pod, need), f"{name} may not {need}"


def may(plane, pod, need):
    verb, target, *group = need.removeprefix(".").split()
    resource, _, subresource = target.partition("/")
    namespace = pod["metadata"]["namespace"]
    attributes = {"verb": verb, "group": "".join(group), "resource": resource, "subresource": subresource}
    spec = {
        "user": f"system:serviceaccount:{namespace}:{pod['spec']['serviceAccountName']}",
        "resourceAttributes": attributes | ({"namespace": namespace} if need.startswith(".") else {}),
    }
    return plane.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})["status"][
        "allowed"
    ]


def test_kubectl_diff_is_empty(cluster):
    result = cluster.plane.kubectl("diff", "--recursive", f"--filename={cluster.folder}", check=False)
    assert (result.returncode, result.stdout) == (0, "")
