"""Nodes from `kubectl get nodes -o json` or `-o yaml`, and from files that declare pools."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cdk8s_gpu.analysis.nodes.listed import node_from_object
from cdk8s_gpu.analysis.nodes.membership import with_pool_facts
from cdk8s_gpu.analysis.nodes.node import Node
from cdk8s_gpu.analysis.nodes.pools import nodes_from_pool
from cdk8s_gpu.analysis.reading.text import display_name
from cdk8s_gpu.model.errors import ConfigError
from cdk8s_gpu.model.manifests import Json
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.versions import Version
from cdk8s_gpu.pool_files.reader import FORMATS, Found, PoolReader, kinds_of

_HOW = f"Give the output of `kubectl get nodes -o json`, or {FORMATS}."
_UNNEEDED = frozenset(("images", "conditions", "managedFields"))


class NodeFiles(NamedTuple):
    """What was read from some files and folders."""

    nodes: Sequence[Node]
    objects: Sequence[Json]
    """The Node objects of the listed nodes."""
    pool_files: dict[str, list[Json]]
    """The documents that declare pools, by file, with only the fields that were read."""


def read_nodes(
    paths: str | Path | Sequence[str | Path], platform: Platform | None = None, kubernetes: Version | None = None
) -> list[Node]:
    """Returns the nodes that files and folders list, and after them those that stand for the pools that they declare.

    A `platform` or a `kubernetes` version that is given replaces what the files imply.
    """
    return list(read_node_files([paths] if isinstance(paths, str | Path) else paths, platform, kubernetes).nodes)


def read_node_files(
    paths: Sequence[str | Path], platform: Platform | None, kubernetes: Version | None, with_images: bool = False
) -> NodeFiles:
    """Reads as `read_nodes` does. The objects list their images only `with_images`, since those take much memory."""
    reader = PoolReader(_HOW, _UNNEEDED - {"images"} if with_images else _UNNEEDED)
    objects: list[Found] = []
    for path in dict.fromkeys(paths):
        before = reader.found
        others = reader.take(path)
        listed = [found for found in others if found.data["kind"].lower() == "node"]
        if not listed and reader.found == before:
            raise ConfigError(f"{display_name(path)}: there are no nodes or pools in it{kinds_of(others)}. {_HOW}")
        objects += listed
    declarations = reader.declarations()
    nodes = with_pool_facts(_distinct_nodes(objects, platform), [declaration.pool for declaration in declarations])
    for pool, cluster, version, _ in declarations:
        for node in nodes_from_pool(pool, platform or cluster, kubernetes or version):
            nodes.append(node._replace(cluster_platform=cluster, kubelet=version or None))
    if not nodes:
        raise ConfigError(reader.why_no_pools(map(display_name, paths)))
    return NodeFiles(nodes, [found.data for found in objects], reader.as_read())


def _distinct_nodes(objects: Sequence[Found], platform: Platform | None) -> list[Node]:
    nodes: dict[str, tuple[Node, Found]] = {}
    for found in objects:
        try:
            node = node_from_object(found.data, platform)
        except ConfigError as error:
            raise ConfigError(f"{found.where}: {error}") from None
        first, earlier = nodes.setdefault(node.name, (node, found))
        if first._replace(allocatable=node.allocatable) != node:
            raise ConfigError(
                f"{found.where}: node {node.name} is listed twice, and differs from {earlier.where}. Keep one of them."
            )
    return [node for node, _ in nodes.values()]
