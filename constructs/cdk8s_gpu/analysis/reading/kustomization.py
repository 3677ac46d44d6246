"""What can be learnt from a kustomization.yaml without running Kustomize."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cdk8s_gpu.analysis.reading.documents import read_documents
from cdk8s_gpu.model.errors import ConfigError
from cdk8s_gpu.model.manifests import Json, api_group, list_at

FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
KUSTOMIZE_GROUP = "kustomize.config.k8s.io"

_INERT = {"apiVersion", "kind", "metadata", "resources", "bases", "sortOptions", "buildMetadata", "configurations"}
"""The fields that change no object by themselves."""
_WITHOUT_PATHS = ("literals", "patch", "valuesInline", "target", "images", "name", "namespace")


class Kustomization(NamedTuple):
    resources: list[Path]
    unapplied: list[str]
    """The fields and the remote resources that only Kustomize can carry out."""
    body: Json


def kustomization_in(folder: Path) -> Path | None:
    return next((folder / name for name in FILE_NAMES if os.path.isfile(folder / name)), None)  # noqa: PTH113


def is_kustomization(path: Path) -> bool:
    """Returns False for an object that only has the file name of one, as Flux's Kustomization often does."""
    body: object = next(iter(read_documents(path)), {})
    return not (isinstance(body, dict) and api_group(body) == "kustomize.toolkit.fluxcd.io")


def read_kustomization(path: Path) -> Kustomization:
    body: object = next(iter(read_documents(path)), {})
    if not isinstance(body, dict):
        raise ConfigError(f"{path}: a kustomization is a mapping, and this is not one. Check the file.")
    resources, remote = [], []
    for entry in (*list_at(body, "resources"), *list_at(body, "bases")):
        name = entry.get("path") if isinstance(entry, dict) else entry
        if not (isinstance(name, str) and name.isprintable() and len(name) < 256):
            continue
        if "://" in name or name.startswith(("git@", "github.com/")):
            remote.append(name)
        else:
            resources.append(path.parent / name)
    fields = [key for key, value in body.items() if value and key not in _INERT]
    return Kustomization(resources, [*fields, *remote], body)


def paths_named_in(setting: object, folder: Path) -> Iterator[Path]:
    """Yields each file and folder that a kustomization, or a part of one, names: resources, patches and the rest."""
    if isinstance(setting, list):
        for inner in setting:
            yield from paths_named_in(inner, folder)
    elif isinstance(setting, dict):
        for key, inner in setting.items():
            if key == "helmCharts" and os.path.isdir(folder / "charts"):  # noqa: PTH112 (Path.is_dir can raise)
                yield folder / "charts"
            if key not in _WITHOUT_PATHS:
                yield from paths_named_in(inner, folder)
    elif isinstance(setting, str):
        name = setting.rpartition("=")[2]  # A generator's file may be given as key=path.
        if name.strip("./") and not name.startswith("/") and os.path.exists(folder / name):  # noqa: PTH110
            yield folder / name
