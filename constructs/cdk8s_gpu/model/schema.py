"""Schemas of JSON data, and the one walker that holds data against them.

A schema comes from OpenAPI, as Kubernetes' types and CRDs do, or from a shape in `analysis/shapes.py`.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from cdk8s_gpu.model.manifests import Json, mapping_at

FieldPath = tuple[str | int, ...]
"""The keys and indexes that lead from the top of the data to one value."""

TYPES: dict[str, tuple[type, ...]] = {
    "object": (dict,),
    "array": (list, tuple),
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "IntOrString": (int, str),
    "Quantity": (str, int, float),
}
"""The Python types that stand for each of JSON's types, and for the two that Kubernetes adds."""
_SUFFICIENT: dict[str, tuple[type, ...]] = {"string": (str,), "IntOrString": (str,), "boolean": (bool,)}


class Schema:
    """What one value must be, as an OpenAPI document states it.

    The schemas of its members are made when they are first read, so a type may contain itself.
    """

    definition = ""
    """Kubernetes' full name for the type, such as `io.k8s.api.core.v1.Probe`."""

    def __init__(self, document: Json, resolve: Callable[[str], "Schema"] | None = None) -> None:
        """Reads the top of the document. `resolve` gives the schema of a `$ref` by its name."""
        self.document, self._resolve = document, resolve
        kind = document.get("type", "")
        self.kind = str(kind[0] if kind and isinstance(kind, list) else kind)  # A list is one type and "null".
        """A key of `TYPES`, if one fits."""
        self.types = TYPES.get(self.kind, ())
        """If this is empty, any value fits."""
        self.sufficient = () if "enum" in document or "pattern" in document else _SUFFICIENT.get(self.kind, ())
        """The types of which every value is valid. The walker copies such a member without calling a hook."""

    @functools.cached_property
    def fields(self) -> Mapping[str, "Schema"]:
        return {key: self._member(inner) for key, inner in mapping_at(self.document, "properties").items()}

    @functools.cached_property
    def entries(self) -> "Schema | None":
        """The schema of a list's entries, or of the values of a mapping whose keys are free."""
        inner = self.document.get("items") or self.document.get("additionalProperties")
        return self._member(inner) if inner else None

    def accepts_type_of(self, value: object) -> bool:
        return bool in self.types if isinstance(value, bool) else isinstance(value, self.types)

    def _member(self, document: object) -> "Schema":
        if not isinstance(document, dict):
            return ANYTHING
        if self._resolve and "$ref" in document:
            return self._resolve(document["$ref"].rpartition("/")[2])
        return Schema(document, self._resolve)


ANYTHING = Schema({})


class Walker:
    """Copies data along its schema. A subclass overrides the hooks to say what becomes of a value that does not fit.

    A hook raises, or returns the value for the copy. If it returns None, the value is left out.
    """

    def walk(self, value: Any, schema: Schema, path: FieldPath = ()) -> Any:
        if type(value) not in schema.types:
            value = self.convert(value, schema, path)
            if not schema.types:
                return value
            if not schema.accepts_type_of(value):
                return self.wrong_type(value, schema, path)
        if schema.kind == "object":
            return self.mapping(value, schema, path)
        if schema.kind == "array":
            return self.sequence(value, schema.entries or ANYTHING, path)
        return self.scalar(value, schema, path)

    def mapping(self, value: Mapping[str, Any], schema: Schema, path: FieldPath) -> Json:
        """Returns the copy of a mapping. A subclass extends this to judge its members together."""
        result = {}
        fields, entries = schema.fields, schema.entries
        for key, member in value.items():
            inner = fields.get(key, entries)
            if inner is None:
                member = self.unknown_field(key, member, schema, path)
            elif member is None:
                member = self.null(inner, (*path, key), is_entry=inner is entries)
            elif type(member) not in inner.sufficient:
                member = self.walk(member, inner, (*path, key))
            if member is not None:
                result[key] = member
        return result

    def sequence(self, values: Sequence[Any], schema: Schema, path: FieldPath) -> list[Any]:
        """Returns the copy of a list. `schema` is that of its entries."""
        result = []
        for index, entry in enumerate(values):
            if entry is None:
                entry = self.null(schema, (*path, index), is_entry=True)
            elif type(entry) not in schema.sufficient:
                entry = self.walk(entry, schema, (*path, index))
            if entry is not None:
                result.append(entry)
        return result

    def convert(self, value: Any, schema: Schema, path: FieldPath) -> Any:
        """Gets a value that has none of the schema's exact types, and may return one that has."""
        return value

    def scalar(self, value: Any, schema: Schema, path: FieldPath) -> Any:
        """Gets a scalar of the right type, unless that type is `sufficient`."""
        return value

    def null(self, schema: Schema, path: FieldPath, *, is_entry: bool) -> Any:
        """Gets a null, which is either a field's value or one of a schema's `entries`."""
        return None

    def unknown_field(self, key: str, member: Any, schema: Schema, path: FieldPath) -> Any:
        """Gets a member that the mapping's schema does not list. `schema` and `path` are the mapping's."""
        return member

    def wrong_type(self, value: Any, schema: Schema, path: FieldPath) -> Any:
        """Gets a value that has the wrong type even after `convert`."""
        raise NotImplementedError


def path_text(path: FieldPath) -> str:
    """Returns a path as it follows a name in a message, such as `.containers[0].image`."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
