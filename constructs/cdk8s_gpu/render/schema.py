"""Turns pasted dicts and `k8s` structs into plain data that Kubernetes' own schema accepts."""

import functools
import math
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NoReturn

from cdk8s_gpu.model import ConfigError, Json, shown, suggest
from cdk8s_gpu.model.kubernetes_schema import definitions, kubernetes_type
from cdk8s_gpu.model.quantities import QUANTITY
from cdk8s_gpu.model.schema import FieldPath, Schema, Walker, path_text

_WANTED = {
    "object": "a dict, or a struct from cdk8s_plus_27.k8s",
    "array": "a list",
    "string": "a string, in quotes",
    "integer": "an integer",
    "number": "a number",
    "boolean": "True or False",
    "IntOrString": "an integer or a string",
    "Quantity": "a quantity such as '500m' or '1Gi'",
}
_LOWEST_PORTS: dict[str | int, int] = {"port": 1, "containerPort": 1, "hostPort": 0}  # A host port of 0 means none.


def conform(value: object, type_name: str, path: str = "") -> Any:
    """Returns a plain copy of `value`, which must be a Kubernetes type such as `core.v1.Probe`.

    An error's message starts with `path` and the way from there to the fault.
    """
    walker, schema = _StrictWalker(path), kubernetes_type(f"io.k8s.api.{type_name}")
    if value is None:
        walker.null(schema, (), is_entry=False)
    return walker.walk(value, schema)


def plain(value: object, path: str = "") -> Any:
    """Returns a copy, as JSON's types, of data that has no schema. `None` is kept."""
    value = _unwrapped(value, ())
    if isinstance(value, Mapping):
        _require_text_keys(value, path)
        return {key: plain(inner, f"{path}.{key}") for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(entry, f"{path}[{index}]") for index, entry in enumerate(value)]
    if isinstance(value, str):
        return str.__str__(value)  # The text of an enum's member, not its name.
    if value is None or isinstance(value, bool) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, int):
        return int(value)
    raise _error(path, f"got {shown(value)}. Give a string, number, boolean, list or dict.")


class _StrictWalker(Walker):
    """Raises a ConfigError at the first value that Kubernetes' schema does not take."""

    def __init__(self, root: str) -> None:
        self._root = root

    def convert(self, value: Any, schema: Schema, path: FieldPath) -> Any:
        if schema.kind == "object":
            value = _unwrapped(value, schema.fields)
            return dict(value) if isinstance(value, Mapping) else value
        return value if schema.kind == "array" else plain(value, self._where(path))

    def mapping(self, value: Mapping[str, Any], schema: Schema, path: FieldPath) -> Json:
        if not schema.fields and not schema.entries:
            return dict(plain(value, self._where(path)))
        if schema.entries:
            _require_text_keys(value, self._where(path))
        result = super().mapping(value, schema, path)
        for key in schema.document.get("required", ()):
            if key not in result:
                self._fail(path, f"the field {key!r} is missing. Add it.")
        return result

    def scalar(self, value: Any, schema: Schema, path: FieldPath) -> Any:
        if schema.kind == "Quantity":
            text = str(value).strip(" ")
            return text if QUANTITY.fullmatch(text) else self.wrong_type(value, schema, path)
        if isinstance(value, int) and path[-1] in _LOWEST_PORTS and not _LOWEST_PORTS[path[-1]] <= value <= 65535:
            self._fail(path, f"got {value}. Give a port from 1 to 65535.")
        return value

    def null(self, schema: Schema, path: FieldPath, *, is_entry: bool) -> NoReturn:
        self._fail(path, "None is not accepted. Leave it out, or give a value.")

    def unknown_field(self, key: str, member: Any, schema: Schema, path: FieldPath) -> NoReturn:
        _require_text_keys([key], self._where(path))
        self._fail(path, f"Kubernetes has no field {key!r} here. {suggest(key, schema.fields)}")

    def wrong_type(self, value: Any, schema: Schema, path: FieldPath) -> NoReturn:
        self._fail(path, f"got {shown(value)}. Give {_WANTED[schema.kind]}.")

    def _where(self, path: FieldPath) -> str:
        return self._root + path_text(path)

    def _fail(self, path: FieldPath, message: str) -> NoReturn:
        raise _error(self._where(path), message)


def _require_text_keys(keys: Iterable[object], path: str) -> None:
    for key in keys:
        if not isinstance(key, str):
            raise _error(path, f"got the key {shown(key)}. Give a string, in quotes.")


def _unwrapped(value: Any, fields: Collection[str]) -> Any:
    """Returns a jsii struct as a dict, a Quantity or IntOrString as its value, and anything else as it is."""
    if names := getattr(value, "__jsii_name_mapping__", None):
        # The structs' own mappings get the case of some keys wrong, such as hostIP and downwardAPI.
        spelling = {key.lower(): key for key in fields or field_names()}
        members = ((key, getattr(value, attribute)) for attribute, key in names.items())
        return {spelling.get(key.lower(), key): member for key, member in members if member is not None}
    if str(getattr(value, "__jsii_type__", "")).endswith((".Quantity", ".IntOrString")):
        return value.value
    return value


@functools.cache
def field_names() -> list[str]:
    """Returns the names of the fields of every part of a workload."""
    groups = ("io.k8s.api.core.v1.", "io.k8s.api.apps.v1.", "io.k8s.apimachinery.pkg.apis.meta.v1.")
    types = (schema for name, schema in definitions().items() if name.startswith(groups))
    return [key for schema in types for key in schema.get("properties", ())]


def _error(path: str, message: str) -> ConfigError:
    return ConfigError(f"{path}: {message}" if path else message)
