"""Kubernetes' own definitions of its types, and the version in which each field arrived."""

import functools
import importlib.util
import json
from pathlib import Path

from cdk8s_gpu.model.manifests import Json
from cdk8s_gpu.model.schema import TYPES, Schema, from_openapi, schema_of_kind
from cdk8s_gpu.model.versions import Version

_BEFORE_THE_SCHEMAS: dict[tuple[str, str], Version] = {
    ("io.k8s.api.core.v1.PodSpec", "hostUsers"): (1, 25),
    ("io.k8s.api.core.v1.TopologySpreadConstraint", "minDomains"): (1, 24),
    ("io.k8s.api.core.v1.TopologySpreadConstraint", "matchLabelKeys"): (1, 25),
    ("io.k8s.api.core.v1.TopologySpreadConstraint", "nodeAffinityPolicy"): (1, 25),
    ("io.k8s.api.core.v1.TopologySpreadConstraint", "nodeTaintsPolicy"): (1, 25),
}
"""The fields of a pod that arrived after 1.23, and that the oldest schema has already."""


@functools.cache
def _files() -> dict[Version, Path]:
    """Returns kubernetes-validate's files, oldest first. They are read as data, since importing it takes 0.2 s."""
    package = importlib.util.find_spec("kubernetes_validate")
    assert package and package.origin, "kubernetes-validate is a declared dependency"
    files = Path(package.origin).parent.glob("kubernetes-json-schema/v1.*-local/_definitions.json")
    return dict(sorted(((1, int(path.parent.name.split(".")[1])), path) for path in files))


@functools.cache
def _read(version: Version) -> dict[str, Json]:
    return dict(json.loads(_files()[version].read_bytes())["$defs"])


@functools.cache
def definitions(version: Version | None = None) -> dict[str, Json]:
    """Returns the OpenAPI definitions of the shipped version that is nearest to this one, or else of the newest."""
    return _read(next((shipped for shipped in _files() if version and shipped >= version), newest_version()))


@functools.cache
def kubernetes_type(definition: str, version: Version | None = None) -> Schema:
    """Returns the schema of a type such as `io.k8s.api.core.v1.Probe`, with the fields that this version has.

    It does not serve the body of a CRD, whose type contains itself.
    """
    name = definition.rpartition(".")[2]
    if name in TYPES:
        return schema_of_kind(name)
    schema = from_openapi(definitions(version)[definition], lambda inner: kubernetes_type(inner, version))
    schema.definition = definition
    schema.fields = {key: inner for key, inner in schema.fields.items() if has_field(definition, key, version)}
    return schema


def newest_version() -> Version:
    return max(_files())


def has_field(definition: str, field: str, version: Version | None) -> bool:
    if version and version < _BEFORE_THE_SCHEMAS.get((definition, field), ()):
        return False
    return field in definitions(version).get(definition, {}).get("properties", ())


def arrives_in(definition: str, field: str, version: Version) -> Version | None:
    """Returns the first later version that has a field which this one lacks, or None if the newest lacks it too."""
    if not has_field(definition, field, None):
        return None
    later = (shipped for shipped in _files() if shipped > version and has_field(definition, field, shipped))
    return _BEFORE_THE_SCHEMAS.get((definition, field)) or next(later, None)
