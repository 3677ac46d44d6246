"""What `--nodes` names: lists of nodes, files and folders of pools, and folders with a file for each cluster."""

import os
from collections.abc import Sequence
from pathlib import Path

from cdk8s_gpu.analysis.facts.recorded import Facts
from cdk8s_gpu.analysis.nodes import Node, belongs_to
from cdk8s_gpu.cli import output
from cdk8s_gpu.model import ConfigError, Version, listed
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.pool_files.sources import read_nodes

_SUFFIXES = (".json", ".yaml", ".yml")


def is_folder(path: str | None) -> bool:
    return path is not None and path != "-" and os.path.isdir(path)  # noqa: PTH112 (Path.is_dir can raise)


class NodeSources:
    """The paths that `--nodes` gives for the clusters in `folders`. The other arguments are what other options say."""

    def __init__(
        self,
        paths: Sequence[str],
        folders: Sequence[str],
        platform: Platform | None = None,
        kubernetes: Version | None = None,
    ) -> None:
        self._stated = platform, kubernetes
        self._read: dict[tuple[str, ...], list[Node]] = {}
        self._names = [_name_of(folder) for folder in folders if folder]
        self._by_cluster = [Path(path) for path in paths if is_folder(path) and self._is_by_cluster(Path(path))]
        self.shared = [path for path in dict.fromkeys(paths) if Path(path) not in self._by_cluster]
        """The paths that hold for every cluster."""
        repeated = [name for name in self._names if self._names.count(name) > 1]
        if repeated and self._by_cluster:
            raise ConfigError(
                f"--nodes: two clusters' folders are called {repeated[0]}. Give one cluster and its file."
            )

    def nodes_of(self, folder: str, facts: Sequence[Facts | None], required: bool = True) -> list[Node]:
        """Returns the nodes of the cluster in `folder`. Unless they are `required`, its own file may be missing."""
        own = []
        for place in self._by_cluster if folder else ():
            own += _own_file(place, _name_of(folder), required)
        paths = (*own, *self.shared)
        if not paths:
            return []
        if paths not in self._read:
            self._read[paths] = read_nodes(paths, *self._stated)
        nodes = self._read[paths]
        doubt = foreign_nodes(nodes, facts)
        if doubt and own:
            raise ConfigError(f"{own[0]}: {doubt} Give its own nodes, or correct its `node_pools`.")
        if doubt and len(self._names) <= 1:
            output.notice(f"{paths[0]}: {doubt}")
        if own and len(self._names) == 1 and nodes[0].declared:  # The files beside it may be more of its pools.
            output.notice(f"{own[0]} has the cluster's name, so no other file of its folder was read.")
        return nodes

    def _is_by_cluster(self, place: Path) -> bool:
        """Returns whether a folder has a file for each cluster, as opposed to the pools of one."""
        if not self._names:
            return False
        if any(_files_named(place, name) for name in self._names):
            return True
        # Lists of nodes under other names are those of other clusters.
        key = (str(place),)
        self._read[key] = read_nodes(key, *self._stated)
        return not self._read[key][0].declared


def _name_of(folder: str) -> str:
    return Path(os.path.abspath(folder)).name  # noqa: PTH100 (a link keeps its own name)


def _files_named(place: Path, name: str) -> list[str]:
    return [str(file) for suffix in _SUFFIXES if os.path.lexists(file := place / f"{name}{suffix}")]


def _own_file(place: Path, name: str, required: bool) -> list[str]:
    """Returns a list with the cluster's file in a folder. It is empty if there is none, and none is required."""
    files = _files_named(place, name)
    if len(files) > 1:
        raise ConfigError(f"--nodes: {listed(files)} are both for {name}. Keep one of them.")
    if not files and required:
        raise ConfigError(
            f"--nodes: {place} has no {name}.json or {name}.yaml. Save that cluster's "
            "`kubectl get nodes -o json` there, or a file that declares its pools."
        )
    return files


def foreign_nodes(nodes: Sequence[Node], facts: Sequence[Facts | None]) -> str:
    """Returns why the nodes seem to be another cluster's, or an empty string if they do not.

    One node in a declared pool is enough to pass, since the other pools may be scaled to zero.
    """
    pools = [pool for side in facts if side for pool in side.node_pools]
    labelled = [pool for pool in pools if pool.labels or pool.requirements]
    telling = [node for node in nodes if node.hardware.vendors and not node.declared]
    if not (labelled and telling) or any(any(map(belongs_to(pool), telling)) for pool in pools):
        return ""
    name = next(side.name for side in facts if side)
    return f"None of its accelerator nodes is in a pool that {name} declares, so they seem to be another cluster's."
