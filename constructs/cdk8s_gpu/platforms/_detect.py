"""Which preset a node's own description points to. Only signs that the platform itself writes are used."""

from collections import Counter
from collections.abc import Iterable, Mapping

from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.platforms import _presets as presets

_OPERATOR_LABELS = "nvidia.com/gpu.deploy."
_OKE_LABELS = "oke.oraclecloud.com/"

AUTO_MODE_LABELS = {"eks.amazonaws.com/compute-type": "auto"}
GKE_POOL_LABEL = "cloud.google.com/gke-nodepool"


def cluster_preset(labels: Mapping[str, str], provider_id: str, kubelet_version: str, os_image: str) -> Platform | None:
    """Returns the kind of cluster that a node is in.

    A cloud's provider id is no sign, since a cluster there may be self-managed.
    """
    if "-gke." in kubelet_version or GKE_POOL_LABEL in labels:
        # Google's distributions for other people's machines have these signs too, and none of GKE's GPU set-up.
        return presets.GKE if provider_id.partition(":")[0] in ("", "gce") else None
    if "/hyperpod-" in provider_id or "sagemaker.amazonaws.com/cluster-name" in labels:
        return presets.HYPERPOD
    if AUTO_MODE_LABELS.items() <= labels.items():
        return presets.EKS_AUTO
    if "-eks-" in kubelet_version and not provider_id.startswith(("vsphere:", "tinkerbell:")):
        return presets.EKS
    for label, preset in (
        ("eks.amazonaws.com/nodegroup", presets.EKS),
        ("eks.amazonaws.com/compute-type", presets.EKS),
        ("kubernetes.azure.com/cluster", presets.AKS),
        ("kubernetes.azure.com/agentpool", presets.AKS),
        ("node.openshift.io/os_id", presets.OPENSHIFT),
        ("microk8s.io/cluster", presets.MICROK8S),
    ):
        if label in labels:
            return preset
    for suffix, preset in (("+k3s", presets.K3S), ("+rke2", presets.RKE2), ("+k0s", presets.K0S)):
        if suffix in kubelet_version:
            return preset
    if os_image.startswith("Talos"):
        return presets.TALOS
    return presets.OKE if any(key.startswith(_OKE_LABELS) for key in labels) else None


def node_preset(labels: Mapping[str, str], os_image: str) -> Platform | None:
    """Returns the preset of a node that needs one of its own, whichever cluster it is in."""
    if AUTO_MODE_LABELS.items() <= labels.items():
        return presets.EKS_AUTO
    return presets.EKS_BOTTLEROCKET if os_image.startswith("Bottlerocket") else None


def common_preset(seen: Iterable[Platform | None], label_keys: Iterable[str]) -> Platform | None:
    """Returns the preset that most nodes point to. `label_keys` are those of all nodes."""
    names = Counter(preset.name for preset in seen if preset)
    if not names:
        return None
    if len(names) > 1 and presets.EKS_AUTO.name in names:  # Auto Mode serves only its own nodes.
        names[presets.EKS.name] += names.pop(presets.EKS_AUTO.name)
    preset = presets.PRESETS[names.most_common(1)[0][0]]
    # Some presets take NVIDIA's GPU Operator for granted. It is an add-on, and leaves labels where it runs.
    if preset.own_feature_discovery and not any(key.startswith(_OPERATOR_LABELS) for key in label_keys):
        return preset.replace(
            own_feature_discovery=False, own_device_plugin=False, own_metrics_exporter=False, gpu_nodes=()
        )
    return preset
