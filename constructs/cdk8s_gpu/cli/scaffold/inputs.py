"""What `--nodes` names: a cluster's nodes, or the files that declare its pools."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.analysis.nodes.sources import read_sources
from cdk8s_gpu.model import Version
from cdk8s_gpu.model.platform import Platform


class GivenNodes(NamedTuple):
    nodes: Sequence[Node] = ()
    paths: Sequence[Path] = ()
    """The files and folders from which the pools can be read again. There are none for nodes, or for a pipe."""
    files: Sequence[Path] = ()
    """The files in `paths` that declare a pool or a node class."""


def read_given_nodes(paths: Sequence[str], platform: Platform | None, kubernetes: Version | None) -> GivenNodes:
    if not paths:
        return GivenNodes()
    can_read_again = "-" not in paths and all(os.path.isfile(path) or os.path.isdir(path) for path in paths)  # noqa: PTH112, PTH113
    sources = read_sources(paths, platform, kubernetes)
    nodes, files = sources.nodes, list(map(Path, sources.pool_files))
    if can_read_again and nodes[0].declared:
        return GivenNodes(nodes, list(map(Path, paths)), files)
    return GivenNodes(nodes)


def pool_paths(given: GivenNodes, project: Path, copies: str) -> tuple[list[str], dict[str, bytes]]:
    """Returns the paths in the project that the pools are read from, and the files to copy into `copies` for that."""
    root = project.resolve()
    for paths in (given.paths, given.files):
        if all(root in path.resolve().parents for path in paths):
            return [path.resolve().relative_to(root).as_posix() for path in paths], {}
    copied: dict[str, bytes] = {}
    for file in given.files:
        # In a folder, only files with these endings are read, and no hidden ones.
        name = file.name.lstrip(".") + ("" if file.suffix in (".yaml", ".yml", ".json") else ".yaml")
        while f"{copies}/{name}".lower() in map(str.lower, copied):
            name = f"{len(copied) + 1}-{name}"
        copied[f"{copies}/{name}"] = file.read_bytes()
    return [copies], copied
