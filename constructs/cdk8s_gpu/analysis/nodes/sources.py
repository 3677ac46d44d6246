"""Nodes from `kubectl get nodes -o json` or `-o yaml`, or from a file that declares pools."""

import re
from pathlib import Path

from cdk8s_gpu.analysis.nodes.hardware import infer_hardware
from cdk8s_gpu.analysis.nodes.node import Node
from cdk8s_gpu.analysis.nodes.pool_files import FORMATS, PoolReader
from cdk8s_gpu.analysis.nodes.pools import nodes_from_pool
from cdk8s_gpu.analysis.reading.documents import documents_in
from cdk8s_gpu.analysis.reading.parsed import Document
from cdk8s_gpu.analysis.reading.text import display_name, read_text
from cdk8s_gpu.analysis.shapes import NODE, WrongShape, with_shape
from cdk8s_gpu.model.errors import ConfigError, shown, suggest
from cdk8s_gpu.model.manifests import Json, dig
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.taints import EFFECTS, Taint
from cdk8s_gpu.model.versions import Version, version_in
from cdk8s_gpu.model.warnings import warn
from cdk8s_gpu.platforms._detect import cluster_preset, node_preset
from cdk8s_gpu.platforms._traits import POOL_LABELS

_COMMAND = "`kubectl get nodes -o json`"
_HOW = f"Give the output of {_COMMAND}, or {FORMATS}."
_DESCRIBED = re.compile(r"\s*Name: +\S+ *\n(Roles|Namespace|Labels): ")
_NFD_ANNOTATION = "nfd.node.kubernetes.io/feature-labels"


def read_nodes(path: str | Path, platform: Platform | None = None, kubernetes: Version | None = None) -> list[Node]:
    """Returns the nodes in a file, or else those that stand for its pools.

    A `platform` or a `kubernetes` version that is given replaces what the file implies.
    """
    name = display_name(path)
    nodes: dict[str, Node] = {}
    pools = PoolReader(_HOW)
    other_kinds = set()
    for document in _documents(path):
        for body, line in pools.take(document, name):
            if body["kind"].lower() != "node":
                other_kinds.add(body["kind"])
                continue
            try:
                node = node_from_object(body, platform)
            except ConfigError as error:
                raise ConfigError(f"{name}:{line}: {error}") from None
            if nodes.setdefault(node.name, node)._replace(allocatable=node.allocatable) != node:
                raise ConfigError(f"{name}:{line}: node {node.name} is listed twice, and differs. Keep one of them.")
    if nodes and pools.has_pools:
        warn(name, "it lists nodes, so its pools are passed over. Give them in a file of their own to check them.")
    found = list(nodes.values())
    if not found:
        for pool, cluster, version, _ in pools.declarations():
            for node in nodes_from_pool(pool, platform or cluster, kubernetes or version):
                found.append(node._replace(cluster_platform=cluster, kubelet=version or None))
    if not found:
        seen = f", only {', '.join(sorted(other_kinds)[:5])}" if other_kinds else ""
        raise ConfigError(f"{name}: there are no nodes in it{seen}. {_HOW}")
    return found


def _documents(path: str | Path) -> list[Document]:
    try:
        text = read_text(path)
        if not _DESCRIBED.match(text):
            return documents_in(text, display_name(path), unneeded={"images", "conditions", "managedFields"})
    except ConfigError as error:
        raise ConfigError(f"{error} The nodes come from {_COMMAND}.") from None
    raise ConfigError(f"{display_name(path)}: this is the output of `kubectl describe`. {_HOW}")


def node_from_object(body: Json, platform: Platform | None = None) -> Node:
    """Returns what placement needs of a Node object. The platform, if it is known, tells what its labels mean."""
    name = str(dig(body, "metadata", "name"))
    try:
        body = with_shape(body, NODE)
    except WrongShape as error:
        raise ConfigError(f"Node {name}: {error}") from None
    labels = dig(body, "metadata", "labels") or {}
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
