"""What platforms do that no field of `Platform` states.

A stored `cluster.facts` holds a platform's fields alone, so these go by a preset's name or by a node's labels.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.platform import NodeMatch, Platform
from cdk8s_gpu.model.vendors import NEURON, NVIDIA, VendorName
from cdk8s_gpu.model.versions import Version
from cdk8s_gpu.platforms._detect import AUTO_MODE_LABELS, GKE_POOL_LABEL
from cdk8s_gpu.platforms._presets import AKS, EKS, EKS_AUTO, GENERIC, GKE, OKE, PRESETS

AL2023 = "Amazon Linux 2023"
EKSCTL_POOL_LABEL = "alpha.eksctl.io/nodegroup-name"

ADD_ON_LABELS = ("addonmanager.kubernetes.io/mode", "kubernetes.azure.com/managedby")
"""The labels by which platforms mark the workloads that they manage."""

POOL_LABELS = (
    GKE_POOL_LABEL,
    "sagemaker.amazonaws.com/instance-group-name",
    "eks.amazonaws.com/nodegroup",
    EKSCTL_POOL_LABEL,
    "karpenter.sh/nodepool",
    "kubernetes.azure.com/agentpool",
    "agentpool",
    "oke.oraclecloud.com/pool.name",
    "doks.digitalocean.com/node-pool",
    "compute.coreweave.com/node-pool",
)
"""The labels whose value is the name of a node's pool."""

GPU_COUNT_LABELS = (
    "karpenter.k8s.aws/instance-gpu-count",
    "eks.amazonaws.com/instance-gpu-count",
    "karpenter.azure.com/sku-gpu-count",
)
"""The labels in which Karpenter's providers give the number of GPUs of a node's instance type."""

VIRTUAL_NODE_TAINTS = ("eks.amazonaws.com/compute-type", "virtual-kubelet.io/provider")
"""The keys of the taints on nodes that are no machines, and run no DaemonSets."""

READINESS_TAINTS = "readiness.k8s.io/"
"""How the keys of the taints start that a readiness rule sets and lifts."""

PASSING_TAINTS = (
    READINESS_TAINTS,
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "ToBeDeletedByClusterAutoscaler",
    "karpenter.sh/disrupt",
    "karpenter.sh/unregistered",
    "cloud.google.com/impending-node-termination",
    "aws-node-termination-handler/",
    "node.cluster.x-k8s.io/uninitialized",
    "remediator.kubernetes.azure.com/unschedulable",
)
"""How the keys of the taints start that mark a node that is starting, unwell or leaving."""

HINT_TAINTS = (
    "DeletionCandidateOfClusterAutoscaler",
    "UpdateInProgress",
    "node.cluster.x-k8s.io/outdated-revision",
    "deployment.machine.sapcloud.io/prefer-no-schedule",
    "weave.works/kured-node-reboot",
)
"""The cluster autoscaler, OpenShift, Cluster API, Gardener and kured put these on nodes that they may take down."""

LEAVING_TAINTS = ("ToBeDeleted", "karpenter.sh/disrupt", "cloud.google.com/impending", "aws-node-termination-handler/")
"""How the keys of the taints start with which an autoscaler or a cloud marks a node that it is removing."""

_AL2023_LABELS_GPUS_FROM = (1, 35)


def portable_gpu_labels() -> list[NodeMatch]:
    """Returns the presets' labels for accelerator nodes that mean the same in any cluster."""
    matches: list[NodeMatch] = []
    for preset in PRESETS.values():
        if preset is not OKE:  # Elsewhere, people put labels with its keys on nodes for reasons of their own.
            matches += preset.gpu_nodes
    return matches


def is_unspecified(platform: Platform) -> bool:
    """Returns whether the platform stands for any cluster, so that what it does not mention may still exist."""
    return platform.name == GENERIC.name


def on_different_clouds(one: Platform, other: Platform) -> bool:
    """Returns whether the names of two platforms show that no cluster can be both."""
    clouds = {platform.name.partition("-")[0] for platform in (one, other)}
    return len(clouds) == 2 and clouds <= {AKS.name, EKS.name, GKE.name}


def served_node_labels(platform: Platform) -> Mapping[str, str]:
    """Returns the labels of the only nodes that the platform's own plugins serve. It is empty if they serve all."""
    return AUTO_MODE_LABELS if platform.name == EKS_AUTO.name else {}


def optional_taints(labels: Mapping[str, str]) -> Sequence[object]:
    """Returns the taints that the platform of a node with these labels adds to some pools and not to others."""
    return GKE.gpu_taints if GKE_POOL_LABEL in labels else ()


def image_labels(pool: NodePool, vendors: Collection[VendorName], kubernetes: Version | None) -> dict[str, str]:
    """Returns the labels that the pool's image gives to a node with these vendors' hardware."""
    labels_gpus = pool.os_image == AL2023 and pool.has_driver and (kubernetes or ()) >= _AL2023_LABELS_GPUS_FROM
    return {"nvidia.com/gpu.present": "true"} if labels_gpus and NVIDIA.name in vendors else {}


def plugin_installer(pool: NodePool, vendors: Collection[VendorName]) -> str:
    """Returns the tool that made the pool, if it may have installed device plugins unasked. Otherwise it is empty."""
    on_amazon_linux = (pool.os_image or "").startswith("Amazon Linux")
    gets_plugin = on_amazon_linux and (NVIDIA.name in vendors or NEURON.name in vendors)
    return "eksctl" if EKSCTL_POOL_LABEL in pool.labels and (gets_plugin or pool.efa) else ""


class OwnExporter(NamedTuple):
    """The GPU exporter that a platform runs, as a monitor must know it."""

    name: str
    """The name for the objects that monitor it."""
    pod_labels: Mapping[str, str]
    port: str = "metrics"
    reports_faults: bool = True
    """Whether its counters include XIDs and failed row remaps."""
    google_job: str = ""
    """The job under which Google's managed Prometheus scrapes it already, if it does."""


def own_exporter(platform: Platform) -> OwnExporter | None:
    """Returns the exporter that the platform runs in pods on all of its GPU nodes, if that is known."""
    if platform.own_metrics_exporter is not True:
        return None
    if platform.own_gpu_operator:
        return OwnExporter("nvidia-dcgm-exporter", {"app": "nvidia-dcgm-exporter"})
    if any(match.key == GKE.gpu_nodes[0].key for match in platform.gpu_nodes):
        name = "gke-managed-dcgm-exporter"
        return OwnExporter(name, {"app.kubernetes.io/name": name}, reports_faults=False, google_job=name)
    return None
