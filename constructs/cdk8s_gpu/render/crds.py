"""The `crds` prop: the project's own definitions, upstream's files, or none."""

import functools
import math
import os
import re
from collections.abc import Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import Any, NoReturn

import yaml

from cdk8s_gpu.model import ConfigError, Json, shown, suggest
from cdk8s_gpu.model.kubernetes_schema import kubernetes_type
from cdk8s_gpu.model.schema import FieldPath, Schema, Walker, path_text
from cdk8s_gpu.output.layout import protected
from cdk8s_gpu.render.builders import compact

Crds = bool | str | Path | Sequence[str | Path]

_HELM_LABELS = ("helm.sh/chart", "app.kubernetes.io/managed-by")


def definitions(choice: Crds, package: str, names: Sequence[str]) -> list[Json]:
    """Returns the CRDs in the user's files, and the package's own for each of `names` that those files lack."""
    if choice is False:
        return []
    paths = [] if choice is True else [choice] if isinstance(choice, str | os.PathLike) else choice
    theirs = []
    if paths:
        from cdk8s_gpu.analysis.reading.inputs import read_manifests

        theirs = [_included(manifest.body, manifest.file) for manifest in read_manifests(paths)]
    present = {crd["metadata"]["name"] for crd in theirs}
    if theirs and not present & set(names):
        raise ConfigError(f"crds: the files define none of {', '.join(names)}. Give the path of this agent's CRDs.")
    return [*theirs, *(own_definition(package, name) for name in names if name not in present)]


@functools.cache
def own_definition(package: str, name: str) -> Json:
    text = (resources.files(package) / "crds" / f"{name}.yaml").read_bytes()
    return protected(yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))


def check_fields(value: object, schema: Json, kind: str, path: str, depth: float = math.inf) -> None:
    """Raises a ConfigError, which starts with `path`, if a custom resource does not fit its OpenAPI schema.

    Where the schema lists every field only down to `depth`, an unknown field below that passes. A `$ref` names one of
    Kubernetes' own types. The `description` beside a `pattern` completes the sentence "Give ...".
    """
    _CustomResourceWalker(kind, path, depth).walk(value, Schema(schema, kubernetes_type))


class _CustomResourceWalker(Walker):
    def __init__(self, kind: str, root: str, depth: float) -> None:
        self._kind, self._root, self._depth = kind, root, depth

    def mapping(self, value: Mapping[str, Any], schema: Schema, path: FieldPath) -> Json:
        result = super().mapping(value, schema, path)
        for key in schema.document.get("required", ()):
            if key not in value:
                self._fail(path, f"the field {key!r} is missing. Add it.")
        return result

    def scalar(self, value: Any, schema: Schema, path: FieldPath) -> None:
        choices, minimum, pattern = map(schema.document.get, ("enum", "minimum", "pattern"))
        if choices and value not in choices:
            self._fail(path, f"got {shown(value)}. {suggest(value, choices)}")
        if minimum is not None and value < minimum:
            self._fail(path, f"got {shown(value)}. Give {minimum} or more.")
        if pattern and isinstance(value, str) and not re.search(pattern, value):
            form = schema.document.get("description") or f"text that matches {pattern}"
            self._fail(path, f"got {shown(value)}. Give {form}.")

    def null(self, schema: Schema, path: FieldPath, *, is_entry: bool) -> None:
        self.walk(None, schema, path)

    def unknown_field(self, key: str, member: Any, schema: Schema, path: FieldPath) -> None:
        if schema.fields and len(path) < self._depth:
            self._fail(path, f"a {self._kind} has no field {key!r} here. {suggest(key, schema.fields)}")

    def wrong_type(self, value: Any, schema: Schema, path: FieldPath) -> NoReturn:
        self._fail(path, f"got {shown(value)}. Give a value of type {schema.kind}.")

    def _fail(self, path: FieldPath, message: str) -> NoReturn:
        raise ConfigError(f"{self._root}{path_text(path)}: {message}")


def _included(body: Json, file: object) -> Json:
    """Returns upstream's definition without what belongs to Helm or to a live object."""
    if body["kind"] != "CustomResourceDefinition":
        raise ConfigError(f"crds: {file} holds a {body['kind']}. Give files that hold only CustomResourceDefinitions.")
    metadata = {key: body["metadata"].get(key) for key in ("name", "labels", "annotations")}
    metadata["labels"] = {key: value for key, value in (metadata["labels"] or {}).items() if key not in _HELM_LABELS}
    kept = {key: value for key, value in body.items() if key != "status"}
    return protected({**kept, "metadata": compact(metadata)})
