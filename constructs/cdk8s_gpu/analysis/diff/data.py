"""Reads the parts of anyone's manifests, in which a field may be absent or of the wrong type."""

import json
from collections.abc import Iterator
from typing import Any

from cdk8s_gpu.analysis.inventory.workloads import TEMPLATE_PATHS
from cdk8s_gpu.model.manifests import Json, api_group, dig, mapping_at, mappings_at

RBAC = "rbac.authorization.k8s.io"
CRD = ("apiextensions.k8s.io", "CustomResourceDefinition")
CONFIG_MAP = ("", "ConfigMap")
SECRET = ("", "Secret")
NAMESPACE = ("", "Namespace")
POD = ("", "Pod")

_ENCODER = json.JSONEncoder(sort_keys=True, default=str, check_circular=False)
_POD_TEMPLATES = {**TEMPLATE_PATHS, ("", "ReplicationController"): ("spec", "template")}


def fingerprint(value: Any) -> str:
    """Returns a text that is equal for equal data. Python's own `==` will not do, since it takes `true` for `1`."""
    return _ENCODER.encode(value)


def same(one: Any, other: Any) -> bool:
    """Returns whether two values are the same data. It tries `==` first, which is quicker than a fingerprint."""
    return bool(one == other) and (isinstance(one, str) or fingerprint(one) == fingerprint(other))


def group_and_kind(manifest: Json) -> tuple[str, str]:
    return api_group(manifest), str(manifest.get("kind"))


def pod_template(manifest: Json) -> Json:
    """Returns the metadata and spec of an object's pods. It is empty if the object has no pods."""
    path = _POD_TEMPLATES.get(group_and_kind(manifest))
    return {} if path is None else mapping_at(manifest, *path)


def pod_spec(manifest: Json) -> Json:
    return mapping_at(pod_template(manifest), "spec")


def mounts_of(pod: Json, volume: Json) -> list[Json]:
    """Returns the mounts of one volume in all of a pod's containers."""
    mounts = []
    for container in containers(pod):
        mounts += mappings_at(container, "volumeMounts")
    return [mount for mount in mounts if mount.get("name") == volume.get("name")]


def containers(pod: Json) -> list[Json]:
    return [*mappings_at(pod, "initContainers"), *mappings_at(pod, "containers")]


def config_references(pod: Json) -> Iterator[tuple[str, str, bool]]:
    """Yields the kind and name of each ConfigMap and Secret that a pod refers to, and whether it is optional."""
    holders: list[object] = []
    for volume in mappings_at(pod, "volumes"):
        holders += (volume, *mappings_at(volume, "projected", "sources"))
    for container in containers(pod):
        holders += mappings_at(container, "envFrom")
        holders += (variable.get("valueFrom") for variable in mappings_at(container, "env"))
    for holder in filter(None, holders):
        for kind, field in (("ConfigMap", "configMap"), ("Secret", "secret")):
            if source := dig(holder, field) or dig(holder, f"{field}Ref") or dig(holder, f"{field}KeyRef"):
                yield kind, str(dig(source, "name") or dig(source, "secretName")), bool(dig(source, "optional"))
