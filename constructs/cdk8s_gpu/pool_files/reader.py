"""Tells the formats apart by their content, and gathers the pools of several files."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from cdk8s_gpu.analysis.reading.documents import documents_in
from cdk8s_gpu.analysis.reading.manifests import objects_in
from cdk8s_gpu.analysis.reading.parsed import Document
from cdk8s_gpu.analysis.reading.text import STDIN, SUFFIXES, display_name, read_text
from cdk8s_gpu.model.errors import ConfigError, shown
from cdk8s_gpu.model.manifests import Json, api_group
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.placeholders import has_placeholder
from cdk8s_gpu.model.warnings import note, warn
from cdk8s_gpu.model.wording import printable
from cdk8s_gpu.pool_files import aks, eks, gke, karpenter
from cdk8s_gpu.pool_files.declaration import Declaration, reading

FORMATS = (
    "Karpenter's NodePools, eksctl's ClusterConfig, or the JSON of `aws eks describe-nodegroup`, "
    "`gcloud container node-pools list` or `az aks nodepool list`"
)
_UNREAD_POOLS = {
    "karpenter.sh": ("Provisioner",),
    "cluster.x-k8s.io": ("MachineDeployment", "MachineSet", "MachinePool"),
}
_KARPENTERS_OTHERS = ("NodeClaim", "NodeOverlay", "Machine")
_DESCRIBED = re.compile(r"\s*Name: +\S+ *\n(Roles|Namespace|Labels): ")
_TOOL_WARNINGS = re.compile(r"((WARNING|Warning): .*\n)+")
_MAY_DECLARE = re.compile(r"karpenter\.|eksctl\.io|nodegroupName|machineType|vmSize|kind\W+Node")


class _Format(NamedTuple):
    """A format whose documents stand alone, as Karpenter's do not."""

    holds: Callable[[Json], bool]
    read: Callable[[Json], Iterator[Declaration]]
    as_read: Callable[[Json], Json]
    """Returns a document with only the fields that `read` reads."""


_STANDALONE = (
    _Format(eks.is_cluster_config, eks.read_cluster_config, eks.cluster_config_as_read),
    _Format(eks.is_node_group, eks.read_node_group, eks.node_group_as_read),
    _Format(gke.is_pool, gke.read_pool, gke.pool_as_read),
    _Format(aks.is_pool, aks.read_pool, aks.pool_as_read),
)


class Found(NamedTuple):
    """A document, and where it is."""

    data: Json
    file: str
    line: int

    @property
    def where(self) -> str:
        return f"{self.file}:{self.line}"


def read_node_pools(*paths: str | os.PathLike[str]) -> list[NodePool]:
    """Returns the pools that files declare, for `GpuCluster(node_pools=...)`. A folder means its YAML and JSON files.

    It reads Karpenter's NodePools with their node classes, eksctl's ClusterConfig, and the JSON of
    `aws eks describe-nodegroup`, `gcloud container node-pools list` and `az aks nodepool list`.
    """
    if not paths:
        raise ConfigError(f"read_node_pools was given no path. Give files that hold {FORMATS}.")
    reader = PoolReader()
    for path in paths:
        if not isinstance(path, str | os.PathLike) or not os.fspath(path):
            raise ConfigError(f"read_node_pools: got {shown(path)}. Give each path as an argument of its own.")
        before = reader.found
        others = reader.take(Path(path))
        if reader.found == before:
            raise ConfigError(
                f"{display_name(Path(path))}: there are no pools in it{kinds_of(others)}. Give {FORMATS}."
            )
    if not (declarations := reader.declarations()):
        raise ConfigError(reader.why_no_pools(os.fspath(path) for path in paths))
    return [declaration.pool for declaration in declarations]


def kinds_of(objects: Iterable[Found]) -> str:
    """Returns the end of a sentence that says what a file lacks, as in ", only ConfigMap"."""
    kinds = sorted({found.data["kind"] for found in objects})
    return f", only {', '.join(kinds[:5])}" if kinds else ""


class PoolReader:
    """Takes one path at a time, since a NodePool and its node class may be in different files.

    `advice` says what to give in place of a file that is refused. Lists whose keys are `unneeded` are not read.
    """

    def __init__(self, advice: str = f"Give {FORMATS}.", unneeded: frozenset[str] = frozenset()) -> None:
        self._advice, self._unneeded = advice, unneeded
        self._pools: list[Found] = []
        self._node_classes: list[Found] = []

    @property
    def found(self) -> int:
        """Returns how many descriptions of pools and node classes it has taken."""
        return len(self._pools) + len(self._node_classes)

    def take(self, path: str | Path) -> list[Found]:
        """Keeps what declares pools in a file or a folder, and returns the other Kubernetes objects.

        Anything else is refused. In a folder it is passed over, unless its text shows that it is about nodes.
        """
        if str(path) == STDIN or not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on some bad names)
            return self._take_text(read_text(path), display_name(path), lenient=False)
        others = []
        for file in _files_in(Path(path)):
            text = read_text(file)
            try:
                others += self._take_text(text, str(file), lenient=True)
            except ConfigError:
                if _MAY_DECLARE.search(text):
                    raise
                warn(file, "it cannot be read, and is passed over since it mentions no node or pool.")
        return others

    def declarations(self) -> list[Declaration]:
        """Returns each pool once, in the order of the input. What had to be assumed is given as a warning."""
        node_classes: dict[str, karpenter.NodeClass] = {}
        for entry in self._node_classes:
            name = entry.data["metadata"].get("name", "")
            with reading(f"{entry.where}: EC2NodeClass {name}"):
                node_class = karpenter.read_node_class(entry.data)
                if name not in node_classes and node_class.assumption:
                    warn(entry.where, f"EC2NodeClass {printable(name)}: {node_class.assumption}")
                if node_classes.setdefault(name, node_class).facts != node_class.facts:
                    raise ConfigError("it is declared twice, and differs. Keep one of them.")
        found: dict[str, tuple[str, Declaration]] = {}
        for entry in self._pools:
            with reading(entry.where):
                for declaration in _read(entry.data, node_classes):
                    name = declaration.pool.name
                    if name not in found and declaration.assumption:
                        warn(entry.where, declaration.assumption)
                    first_place, first = found.setdefault(name, (entry.where, declaration))
                    if first.pool != declaration.pool:
                        raise ConfigError(f"the pool {name} is also declared at {first_place}, and differs. Keep one.")
        for file, documents in self.as_read().items():
            if has_placeholder(str(documents)):
                note(file, "what is written as ${NAME} is taken as not known. Fill it in to have it checked.")
        return [declaration for _, declaration in found.values()]

    def as_read(self) -> dict[str, list[Json]]:
        """Returns each file's pools and node classes, with only the fields that are read. They give the same pools."""
        files: dict[str, list[Json]] = {}
        for data, file, _ in self._pools:
            form = _format_of(data)
            files.setdefault(file, []).append(form.as_read(data) if form else karpenter.pool_as_read(data))
        for data, file, _ in self._node_classes:
            files.setdefault(file, []).append(karpenter.node_class_as_read(data))
        return files

    def why_no_pools(self, paths: Iterable[str]) -> str:
        """Says why nothing that was taken declares a pool."""
        if self._pools:  # Only a ClusterConfig can declare none.
            return f"{self._pools[0].where}: {eks.why_no_groups(self._pools[0].data)}"
        return f"{', '.join(paths)}: no pool is declared there, only a node class. Give its NodePools too."

    def _take_text(self, text: str, file: str, lenient: bool) -> list[Found]:
        if _DESCRIBED.match(text):
            raise ConfigError(f"{file}: this is the output of `kubectl describe`. {self._advice}")
        if warnings := _TOOL_WARNINGS.match(text):
            note(f"{file}:1", "the WARNING that a command printed before its output is passed over.")
            text = "\n" * warnings[0].count("\n") + text[warnings.end() :]
        try:
            documents = documents_in(text, file, self._unneeded)
        except ConfigError as error:
            raise ConfigError(f"{error} {self._advice}") from None
        others: list[Found] = []
        for document in documents:
            for entry in _entries(document):
                others += self._take_entry(entry, file, lenient)
        return others

    def _take_entry(self, entry: Document, file: str, lenient: bool) -> Iterator[Found]:
        data = entry.data
        if isinstance(data, dict) and _format_of(data):
            self._pools.append(Found(data, file, entry.line))
        elif isinstance(data, dict) and data.get("kind"):
            for body, _, line in objects_in(entry, file):
                found = Found(body, file, line)
                if karpenter.is_pool(body):
                    self._pools.append(found)
                elif karpenter.is_node_class(body):
                    self._node_classes.append(found)
                else:
                    _warn_of_unread_pool(found)
                    yield found
        elif not lenient or (isinstance(data, dict) and api_group(data) in ("karpenter.sh", "eksctl.io")):
            raise ConfigError(f"{file}:{entry.line}: {_what_it_is(data)}. {self._advice}")


def _format_of(data: Json) -> _Format | None:
    return next((form for form in _STANDALONE if form.holds(data)), None)


def _read(data: Json, node_classes: dict[str, karpenter.NodeClass]) -> Iterator[Declaration]:
    form = _format_of(data)
    return form.read(data) if form else iter([karpenter.read_pool(data, node_classes)])


def _warn_of_unread_pool(found: Found) -> None:
    kind, group = found.data["kind"], api_group(found.data)
    if kind in _UNREAD_POOLS.get(group, ()):
        warn(found.where, f"a {kind} is not read, so its nodes are not checked.")
        return
    if kind.lower().startswith("nodepool") or (group == "karpenter.sh" and not kind.startswith(_KARPENTERS_OTHERS)):
        meant = "Karpenter's is a NodePool of karpenter.sh/v1"
    elif group == "eksctl.io" or found.data.keys() & {"managedNodeGroups", "nodeGroups"}:
        meant = "eksctl's is a ClusterConfig of eksctl.io/v1alpha5"
    else:
        return
    warn(found.where, f"a {kind} of {found.data['apiVersion']} is not read, so its nodes are not checked. {meant}.")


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
