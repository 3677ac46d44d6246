"""The node that a Node object stands for, as `kubectl get nodes` lists it."""

from cdk8s_gpu.analysis.nodes.hardware import infer_hardware
from cdk8s_gpu.analysis.nodes.node import Node
from cdk8s_gpu.analysis.shapes import NODE, WrongShape, with_shape
from cdk8s_gpu.model.errors import ConfigError, shown, suggest
from cdk8s_gpu.model.hardware import ARCH, OS
from cdk8s_gpu.model.manifests import Json, dig
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.taints import EFFECTS, Taint
from cdk8s_gpu.model.versions import version_in
from cdk8s_gpu.platforms._detect import cluster_preset, node_preset
from cdk8s_gpu.platforms._traits import POOL_LABELS

_NFD_ANNOTATION = "nfd.node.kubernetes.io/feature-labels"


def node_from_object(body: Json, platform: Platform | None = None) -> Node:
    """Returns what placement needs of a Node object. The platform, if it is known, tells what its labels mean."""
    name = str(dig(body, "metadata", "name"))
    try:
        body = with_shape(body, NODE)
    except WrongShape as error:
        raise ConfigError(f"Node {name}: {error}") from None
    # Every kubelet sets these two, so they are assumed for a node that was written by hand, as they are for a pool.
    system = {
        OS: str(dig(body, "status", "nodeInfo", "operatingSystem") or "linux"),
        ARCH: str(dig(body, "status", "nodeInfo", "architecture") or "amd64"),
    }
    labels = system | (dig(body, "metadata", "labels") or {})
    taints = tuple(_taint(fields, name) for fields in dig(body, "spec", "taints") or ())
    status = body.get("status", {})
    kubelet, os_image = (dig(status, "nodeInfo", key) or "" for key in ("kubeletVersion", "osImage"))
    # Capacity still counts the devices that have failed.
    resources = {**status.get("allocatable", {}), **status.get("capacity", {})}
    written = dig(body, "metadata", "annotations", _NFD_ANNOTATION) or ""
    return Node(
        name=name,
        signs=frozenset(key for key, amount in resources.items() if "/" in key and str(amount) != "0"),
        labels=labels,
        taints=taints,
        hardware=infer_hardware(labels, taints, resources, platform),
        pool=next((labels[key] for key in POOL_LABELS if key in labels), ""),
        platform=node_preset(labels, os_image),
        cluster_platform=cluster_preset(labels, dig(body, "spec", "providerID") or "", kubelet, os_image),
        kubelet=version_in(kubelet, 2) or None,
        nfd_labels=frozenset(key for key in written.split(",") if "/" in key),
        os_image=os_image,
        allocatable=status.get("allocatable") or resources,
    )


def _taint(fields: Json, node: str) -> Taint:
    taint = Taint(fields.get("key", ""), fields.get("value", ""), fields.get("effect", ""))
    if taint.effect not in EFFECTS:
        hint = suggest(taint.effect, EFFECTS)
        raise ConfigError(f"Node {node}: the taint {shown(taint.key)} has the effect {shown(taint.effect)}. {hint}")
    return taint
