"""Tells the formats apart by their content, and gathers the pools of several files."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from cdk8s_gpu.analysis.nodes.pool_files import aks, eks, gke, karpenter
from cdk8s_gpu.analysis.nodes.pool_files.declaration import Declaration, reading
from cdk8s_gpu.analysis.reading.documents import locate_documents
from cdk8s_gpu.analysis.reading.manifests import objects_in
from cdk8s_gpu.analysis.reading.parsed import Document
from cdk8s_gpu.analysis.reading.text import SUFFIXES, display_name
from cdk8s_gpu.model.errors import ConfigError, shown
from cdk8s_gpu.model.manifests import Json, api_group
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.warnings import warn

FORMATS = (
    "Karpenter's NodePools, eksctl's ClusterConfig, or the JSON of `aws eks describe-nodegroup`, "
    "`gcloud container node-pools list` or `az aks nodepool list`"
)
_READERS = (
    (eks.is_cluster_config, eks.read_cluster_config),
    (eks.is_node_group, eks.read_node_group),
    (gke.is_pool, gke.read_pool),
    (aks.is_pool, aks.read_pool),
)
_UNREAD_POOLS = {
    "karpenter.sh": ("Provisioner",),
    "cluster.x-k8s.io": ("MachineDeployment", "MachineSet", "MachinePool"),
}


def read_node_pools(*paths: str | os.PathLike[str]) -> list[NodePool]:
    """Returns the pools that files declare, for `GpuCluster(node_pools=...)`. A folder means its YAML and JSON files.

    It reads Karpenter's NodePools with their node classes, eksctl's ClusterConfig, and the JSON of
    `aws eks describe-nodegroup`, `gcloud container node-pools list` and `az aks nodepool list`.
    """
    return [declaration.pool for declaration in read_pool_files(paths)[0]]


def read_pool_files(paths: Sequence[str | os.PathLike[str]]) -> tuple[list[Declaration], list[Path]]:
    """Returns the declarations, and the files that hold any part of them."""
    if not paths:
        raise ConfigError(f"read_node_pools was given no path. Give files that hold {FORMATS}.")
    reader, used = PoolReader(), []
    for path in paths:
        if not isinstance(path, str | os.PathLike) or not os.fspath(path):
            raise ConfigError(f"read_node_pools: got {shown(path)}. Give each path as an argument of its own.")
        before, kinds = reader.found, set()
        is_folder = os.path.isdir(path)  # noqa: PTH112 (Path.is_dir raises on some bad names)
        for file in _files_in(Path(path)) if is_folder else [Path(path)]:
            earlier = reader.found
            for document in locate_documents(file):
                kinds |= {body["kind"] for body, _ in reader.take(document, display_name(file), lenient=is_folder)}
            if reader.found > earlier:
                used.append(file)
        if reader.found == before:
            seen = f", only {', '.join(sorted(kinds)[:5])}" if kinds else ""
            raise ConfigError(f"{display_name(Path(path))}: there are no pools in it{seen}. Give {FORMATS}.")
    if not (declarations := reader.declarations()):
        raise ConfigError(f"{', '.join(os.fspath(path) for path in paths)}: no pool is declared there. Give {FORMATS}.")
    return declarations, used


class PoolReader:
    """Takes documents one at a time, since a NodePool and its node class may be in different files."""

    def __init__(self, advice: str = f"Give {FORMATS}.") -> None:
        self._advice = advice
        self._pools: list[tuple[str, Json]] = []
        self._node_classes: list[tuple[str, Json]] = []

    @property
    def found(self) -> int:
        """Returns how many descriptions of pools and node classes it has taken."""
        return len(self._pools) + len(self._node_classes)

    @property
    def has_pools(self) -> bool:
        return bool(self._pools)

    def take(self, document: Document, file: str, lenient: bool = False) -> list[tuple[Json, int]]:
        """Keeps what declares pools, and returns the other Kubernetes objects with their lines.

        Anything else is refused, unless `lenient` says that the file may have nothing to do with pools.
        """
        others = []
        for entry in _entries(document):
            data, where = entry.data, f"{file}:{entry.line}"
            if isinstance(data, dict) and any(is_format(data) for is_format, _ in _READERS):
                self._pools.append((where, data))
            elif isinstance(data, dict) and data.get("kind"):
                for body, _, line in objects_in(entry, file):
                    if karpenter.is_pool(body):
                        self._pools.append((f"{file}:{line}", body))
                    elif karpenter.is_node_class(body):
                        self._node_classes.append((f"{file}:{line}", body))
                    else:
                        others.append((body, line))
                        if body["kind"] in _UNREAD_POOLS.get(api_group(body), ()):
                            warn(f"{file}:{line}", f"a {body['kind']} is not read, so its nodes are not checked.")
            elif not lenient or (isinstance(data, dict) and api_group(data) in ("karpenter.sh", "eksctl.io")):
                raise ConfigError(f"{where}: {_what_it_is(data)}. {self._advice}")
        return others

    def declarations(self) -> list[Declaration]:
        """Returns each pool once, in the order of the input. What had to be assumed is given as a warning."""
        node_classes: dict[str, dict[str, Any]] = {}
        for where, body in self._node_classes:
            name = body["metadata"].get("name", "")
            with reading(f"{where}: EC2NodeClass {name}"):
                facts = karpenter.read_node_class(body)
                if node_classes.setdefault(name, facts) != facts:
                    raise ConfigError("it is declared twice, and differs. Keep one of them.")
        found: dict[str, tuple[str, Declaration]] = {}
        for where, data in self._pools:
            with reading(where):
                for declaration in _read(data, node_classes):
                    name = declaration.pool.name
                    if name not in found and declaration.assumption:
                        warn(where, declaration.assumption)
                    first_place, first = found.setdefault(name, (where, declaration))
                    if first.pool != declaration.pool:
                        raise ConfigError(f"the pool {name} is also declared at {first_place}, and differs. Keep one.")
        return [declaration for _, declaration in found.values()]


def _read(data: Json, node_classes: dict[str, dict[str, Any]]) -> Iterator[Declaration]:
    read = next((read for is_format, read in _READERS if is_format(data)), None)
    return read(data) if read else iter([karpenter.read_pool(data, node_classes)])


def _entries(document: Document) -> Iterator[Document]:
    """Yields the document, or its entries if it is a bare list."""
    if not isinstance(document.data, list):
        yield document
        return
    for index, item in enumerate(document.data):
        if item is not None:
            line = document.item_lines[index] if index < len(document.item_lines) else document.line
            yield from _entries(Document(item, line))


def _what_it_is(data: object) -> str:
    """Says what a refused document is. It never quotes the data, since Terraform's output holds secrets."""
    keys = data.keys() if isinstance(data, dict) else ()
    if "format_version" in keys or "terraform_version" in keys:
        return "this is Terraform's output, which is not read"
    if "nodegroups" in keys:
        return "this lists only the names of node groups"
    if "apiVersion" in keys:
        return "this object has no `kind`"
    return "this is not a node, a pool or a list of them"


def _files_in(folder: Path) -> list[Path]:
    found = (path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES and not path.is_dir())
    return sorted(path for path in found if not any(part.startswith(".") for part in path.relative_to(folder).parts))
