"""A folder of nodes, with `<cluster>.json` or `<cluster>.yaml` for each cluster."""

import os
from collections.abc import Sequence
from pathlib import Path

from cdk8s_gpu.analysis.facts.recorded import Facts
from cdk8s_gpu.analysis.nodes import Node, belongs_to, read_nodes
from cdk8s_gpu.model import ConfigError, Version, listed
from cdk8s_gpu.model.platform import Platform

_SUFFIXES = (".json", ".yaml", ".yml")


def is_folder(path: str | None) -> bool:
    return path is not None and path != "-" and os.path.isdir(path)  # noqa: PTH112 (Path.is_dir can raise)


class NodeFolder:
    """The folder that `--nodes` names. `platform` and `kubernetes` are what the user's other options say."""

    def __init__(self, path: str, platform: Platform | None = None, kubernetes: Version | None = None) -> None:
        self._path, self._stated = Path(path), (platform, kubernetes)
        self._owners: dict[str, Path] = {}

    def require_clusters(self, folders: Sequence[str]) -> None:
        """Raises `ConfigError` if no cluster has a folder, whose name would pick its file."""
        if not any(folders):
            raise ConfigError(
                f"--nodes: {self._path} is a folder, and the input has no cluster's folder whose name would pick a "
                "file in it. Give the file."
            )

    def nodes_of(self, folder: str, facts: Sequence[Facts | None], required: bool = True) -> list[Node]:
        """Returns the nodes of the cluster in `folder`. Unless they are `required`, a missing file gives none."""
        if not folder:
            return []
        place = Path(os.path.abspath(folder))  # noqa: PTH100 (a link keeps its own name)
        name = place.name
        if self._owners.setdefault(name, place) != place:
            raise ConfigError(f"--nodes: two clusters' folders are called {name}. Give one cluster and its file.")
        files = [file for suffix in _SUFFIXES if os.path.lexists(file := self._path / f"{name}{suffix}")]
        if len(files) > 1:
            raise ConfigError(f"--nodes: {listed(list(map(str, files)))} are both for {name}. Keep one of them.")
        if not files and required:
            raise ConfigError(
                f"--nodes: {self._path} has no {name}.json or {name}.yaml. Save that cluster's "
                "`kubectl get nodes -o json` there, or a file that declares its pools."
            )
        nodes = read_nodes(files[0], *self._stated) if files else []
        if doubt := foreign_nodes(nodes, facts):
            raise ConfigError(f"{files[0]}: {doubt} Give its own nodes, or correct its `node_pools`.")
        return nodes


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
