"""The Kubernetes objects in a document, and the clusters that objects form."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from cdk8s_gpu.analysis.reading.kustomization import KUSTOMIZE_GROUP
from cdk8s_gpu.analysis.reading.parsed import Document
from cdk8s_gpu.model.errors import ConfigError, shown
from cdk8s_gpu.model.manifests import STAGES, Json, api_group
from cdk8s_gpu.model.secrets import masked

_SPELLINGS = {"kind": re.compile(r"(?ai)[a-z][a-z0-9-]*"), "apiVersion": re.compile(r"(?ai)([a-z0-9.-]+/)?[a-z0-9-]+")}


class Manifest(NamedTuple):
    """One object, and where it starts. It has an `apiVersion`, a `kind` and `metadata`."""

    body: Json
    file: str
    line: int


def split_clusters(manifests: Iterable[Manifest]) -> dict[str, list[Manifest]]:
    """Returns the objects by cluster. A folder that holds stage folders is a cluster, and its path is the key.

    Other files join the cluster whose folder they are in, or the only one. Failing that their key is "".
    """
    listed = list(manifests)
    folders = {file: _stage_holder(file) for file in dict.fromkeys(manifest.file for manifest in listed)}
    known = set(folders.values()) - {""}
    only = next(iter(known)) if len(known) == 1 else ""
    for file, folder in folders.items():
        if not folder:
            around = (str(parent) for parent in Path(file).parents if str(parent) in known)
            folders[file] = next(around, only)
    clusters: dict[str, list[Manifest]] = {}
    for manifest in listed:
        clusters.setdefault(folders[manifest.file], []).append(manifest)
    return clusters or {"": []}


def _stage_holder(file: str) -> str:
    return next((str(folder.parent) for folder in Path(file).parents if folder.name in STAGES), "")


def resembles_object(data: Any) -> bool:
    """Returns whether a document is meant as an object or a list of them, even if it is a faulty one."""
    if isinstance(data, list):
        return any(isinstance(entry, dict) and resembles_object(entry) for entry in data)
    return isinstance(data, dict) and len({"apiversion", "kind", "metadata"} & {key.lower() for key in data}) > 1


def objects_in(document: Document, file: str) -> Iterator[Manifest]:
    """Yields the document's object, or those that it lists."""
    data, line, item_lines = document
    if isinstance(data, list):
        items, implied = data, {}
    elif isinstance(data, dict) and str(data.get("kind")).endswith("List") and "items" in data:
        items = data["items"] or []
        # The API server leaves these out of the items of a NodeList or the like.
        kind = str(data["kind"]).removesuffix("List")
        implied = {"apiVersion": data.get("apiVersion"), "kind": kind} if kind else {}
        if not isinstance(items, list):
            raise ConfigError(f"{file}:{line}: `items` is not a list. Give a list of objects.")
    else:
        if not _is_for_a_tool(data):
            yield Manifest(_require_object(data, f"{file}:{line}"), file, line)
        return
    for index, item in enumerate(items):
        if item is not None:
            item = {**implied, **item} if implied and isinstance(item, dict) else item
            yield from objects_in(Document(item, item_lines[index] if index < len(item_lines) else line), file)


def _is_for_a_tool(data: Any) -> bool:
    """Returns whether this is a kustomization, or what `helm template` prints after it has pulled a chart."""
    if not isinstance(data, dict):
        return False
    return api_group(data) == KUSTOMIZE_GROUP or data.keys() == {"Pulled", "Digest"}


def _require_object(data: Any, where: str) -> Json:
    if not isinstance(data, dict):  # It is not quoted, since it may be a token or a file of variables.
        raise ConfigError(f"{where}: this is plain text, and not a Kubernetes object. Give rendered YAML or JSON.")
    for key, spelling in _SPELLINGS.items():
        if not (isinstance(data.get(key), str) and data[key]):
            raise ConfigError(
                f"{where}: this document has no `{key}`; its keys are {shown(masked(list(data)))}. "
                "Add it, or leave out what is not a Kubernetes object."
            )
        if not spelling.fullmatch(data[key]):  # It would pass for a kind that is not known.
            raise ConfigError(f"{where}: {shown(data[key])} is not a valid `{key}`. Remove the stray characters.")
    metadata = data.get("metadata")
    if not (isinstance(metadata, dict) and (metadata.get("name") or metadata.get("generateName"))):
        raise ConfigError(f"{where}: this {data['kind']} has no `metadata.name`. Give it one.")
    for key in ("name", "generateName", "namespace"):
        if not isinstance(metadata.get(key), str | None):
            raise ConfigError(f"{where}: `metadata.{key}` is {shown(metadata[key])}, which is not text. Quote it.")
    return data
