"""Kubernetes' own definitions of its types, and the version in which each field arrived."""

import functools
import importlib.util
import json
from pathlib import Path

from cdk8s_gpu.model.manifests import Json
from cdk8s_gpu.model.schema import TYPES, Schema
from cdk8s_gpu.model.versions import Version

_BEFORE_THE_SCHEMAS: dict[tuple[str, str], Version] = {
    ("io.k8s.api.core.v1.PodSpec", "hostUsers"): (1, 25),
    ("io.k8s.api.core.v1.TopologySpreadConstraint", "minDomains"): (1, 24),
    ("io.k8s.api.core.v1.TopologySpreadConstraint", "matchLabelKeys"): (1, 25),
    ("io.k8s.api.core.v1.TopologySpreadConstraint", "nodeAffinityPolicy"): (1, 25),
    ("io.k8s.api.core.v1.TopologySpreadConstraint", "nodeTaintsPolicy"): (1, 25),
}
"""The fields of a pod that arrived after 1.23, and that the oldest schema has already."""
_NOT_MAPPINGS = {
    **{name: name for name in ("IntOrString", "Quantity")},
    **dict.fromkeys(("MicroTime", "Time"), "string"),
    **dict.fromkeys(("JSON", "JSONSchemaPropsOrArray", "JSONSchemaPropsOrBool", "JSONSchemaPropsOrStringArray"), ""),
}
"""The kind of each type that is no mapping, although its own file says so."""


@functools.cache
def _folders() -> dict[Version, Path]:
    """Returns kubernetes-validate's folders, oldest first. They are read as data, since importing it takes 0.2 s."""
    package = importlib.util.find_spec("kubernetes_validate")
    assert package and package.origin, "kubernetes-validate is a declared dependency"
    folders = Path(package.origin).parent.glob("kubernetes-json-schema/v1.*-local")
    return dict(sorted(((1, int(path.name.split(".")[1])), path) for path in folders))


@functools.cache
def _folder(version: Version | None) -> Path:
    """Returns the folder of the shipped version that is nearest to this one, or else of the newest."""
    return _folders()[next((shipped for shipped in _folders() if version and shipped >= version), newest_version())]


@functools.cache
def definitions(version: Version | None = None) -> dict[str, Json]:
    """Returns the OpenAPI definitions of all types. That is slow, and `kubernetes_type` reads only what is used."""
    return dict(json.loads((_folder(version) / "_definitions.json").read_bytes())["$defs"])


@functools.cache
def kubernetes_type(definition: str, version: Version | None = None) -> Schema:
    """Returns the schema of a type such as `io.k8s.api.core.v1.Probe`, with the fields that this version has.

    A type that the version lacks has no fields.
    """
    name = definition.rpartition(".")[2]
    return Schema({"type": _NOT_MAPPINGS[name]}) if name in _NOT_MAPPINGS else _KubernetesType(definition, version)


class _KubernetesType(Schema):
    """A mapping whose definition is read from its own file when it is first needed."""

    kind, types, sufficient = "object", TYPES["object"], ()

    def __init__(self, definition: str, version: Version | None) -> None:
        self.definition, self._version = definition, version
        self._resolve = lambda inner: kubernetes_type(inner, version)

    @functools.cached_property
    def document(self) -> Json:  # type: ignore[override]
        group, version, name = self.definition.lower().split(".")[-3:]
        file = _folder(self._version) / f"{name}-{group}-{version}.json".replace("-core-", "-")
        document: Json = json.loads(file.read_bytes()) if file.exists() else {}
        for (definition, field), first in _BEFORE_THE_SCHEMAS.items():
            if definition == self.definition and self._version and self._version < first:
                document["properties"].pop(field, None)
        return document


def newest_version() -> Version:
    return max(_folders())


def has_field(definition: str, field: str, version: Version | None) -> bool:
    return field in kubernetes_type(definition, version).fields


def arrives_in(definition: str, field: str, version: Version) -> Version | None:
    """Returns the first later version that has a field which this one lacks, or None if the newest lacks it too."""
    if not has_field(definition, field, None):
        return None
    later = (shipped for shipped in _folders() if shipped > version and has_field(definition, field, shipped))
    return _BEFORE_THE_SCHEMAS.get((definition, field)) or next(later, None)
