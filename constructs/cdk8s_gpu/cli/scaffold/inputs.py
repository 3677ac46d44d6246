"""What `--nodes` names: lists of nodes, and files that declare pools."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.model import Json, Version
from cdk8s_gpu.model.manifests import list_at
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.output.yaml_text import to_yaml
from cdk8s_gpu.pool_files.sources import read_node_files

_HEADER = b"# `cdk8s-gpu init` kept only the fields that are read, since others may hold secrets. Do not apply this.\n"


class ProjectNodes(NamedTuple):
    nodes: Sequence[Node] = ()
    images: Collection[str] = ()
    """The images that the listed nodes have pulled."""
    paths: Sequence[Path] = ()
    """The files and folders from which the pools can be read again. There are none if one came through a pipe."""
    pool_files: Mapping[str, Sequence[Json]] = MappingProxyType({})
    """Maps each file in `paths` that declares a pool or a node class to the fields that were read."""

    @property
    def declared_pools(self) -> list[NodePool]:
        return list({node.pool: node.declaration for node in self.nodes if node.declaration}.values())


def read_project_nodes(paths: Sequence[str], platform: Platform | None, kubernetes: Version | None) -> ProjectNodes:
    if not paths:
        return ProjectNodes()
    nodes, objects, pool_files = read_node_files(paths, platform, kubernetes, with_images=True)
    images: set[str] = set()
    for body in objects:
        for image in list_at(body, "status", "images"):
            images.update(map(str, list_at(image, "names")))
    given = ProjectNodes(nodes, images)
    if not given.declared_pools or not all(map(os.path.isfile, pool_files)):
        return given
    holders = [path for path in map(Path, paths) if any(Path(file).is_relative_to(path) for file in pool_files)]
    return given._replace(paths=list(dict.fromkeys(holders)), pool_files=pool_files)


def pool_paths(given: ProjectNodes, project: Path, copies: str) -> tuple[list[str], dict[str, bytes]]:
    """Returns the paths in the project that the pools are read from, and the files to write into `copies` for that."""
    root = project.resolve()
    for paths in (given.paths, list(map(Path, given.pool_files))):
        if all(root in path.resolve().parents for path in paths):
            return [path.resolve().relative_to(root).as_posix() for path in paths], {}
    copied: dict[str, bytes] = {}
    for file, documents in given.pool_files.items():
        name = f"{Path(file).stem.lstrip('.') or 'pools'}.yaml"  # In a folder, hidden files are not read.
        while f"{copies}/{name}".lower() in map(str.lower, copied):
            name = f"{len(copied) + 1}-{name}"
        copied[f"{copies}/{name}"] = _HEADER + b"---\n".join(map(to_yaml, documents))
    return [copies], copied
