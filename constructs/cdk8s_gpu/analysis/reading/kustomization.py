"""What can be learnt from a kustomization.yaml without running Kustomize."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from cdk8s_gpu.analysis.reading.documents import read_documents
from cdk8s_gpu.model.errors import ConfigError
from cdk8s_gpu.model.manifests import CLUSTER_SCOPED, Json, api_group, list_at, mappings_at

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
    namespace: str = ""


def kustomization_in(folder: Path) -> Path | None:
    return next((folder / name for name in FILE_NAMES if os.path.isfile(folder / name)), None)  # noqa: PTH113


def is_kustomization(path: Path) -> bool:
    """Returns False for an object that only has the file name of one, as Flux's Kustomization often does."""
    try:
        body: object = next(iter(read_documents(path)), {})
    except ConfigError:
        return True  # `read_kustomization` says what is wrong with it.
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
    namespace = body.get("namespace")
    if not (namespace and isinstance(namespace, str)):
        return Kustomization(resources, [*fields, *remote], body)
    fields.remove("namespace")
    return Kustomization(resources, [*fields, *remote], body, namespace)


def move_to_namespace(bodies: Sequence[Json], namespace: str) -> None:
    """Changes the objects as a kustomization's `namespace` does, with the bindings that name their accounts."""
    accounts: dict[object, set[object]] = {}
    for body in bodies:
        metadata = body["metadata"]
        if body["kind"] == "ServiceAccount":
            accounts.setdefault(metadata.get("name"), {""}).add(metadata.get("namespace") or "default")
        if (api_group(body), body["kind"]) == ("", "Namespace"):
            metadata["name"] = namespace
        elif body["kind"] not in CLUSTER_SCOPED:
            metadata["namespace"] = namespace
    for body in bodies:
        for subject in mappings_at(body, "subjects") if body["kind"].endswith("RoleBinding") else ():
            name = str(subject.get("name"))
            has_moved = str(subject.get("namespace") or "") in accounts.get(name, ())
            if subject.get("kind") == "ServiceAccount" and (has_moved or name == "default"):
                subject["namespace"] = namespace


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
