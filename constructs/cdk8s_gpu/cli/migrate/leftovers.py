"""Decides what becomes of the objects of a release that no construct renders."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from cdk8s_gpu.analysis.inventory import dig
from cdk8s_gpu.analysis.inventory.workloads import TEMPLATE_PATHS
from cdk8s_gpu.model import Json
from cdk8s_gpu.model.manifests import CRITICAL_CLASSES, api_group, mappings_at
from cdk8s_gpu.model.secrets import may_be_secret
from cdk8s_gpu.output.layout import identity

Identity = tuple[str, str, str]

_HELMS_OWN = ("app.kubernetes.io/managed-by", "helm.sh/chart", "meta.helm.sh/", "kubectl.kubernetes.io/last-applied-")
_BINDINGS = ("RoleBinding", "ClusterRoleBinding")
_CLASSES = {"priorityClassName": "PriorityClass", "runtimeClassName": "RuntimeClass"}


class Leftovers(NamedTuple):
    """The objects of a release that no construct renders under the same name."""

    copied: list[Json]
    """They go into the module as they are."""
    superseded: list[Json]
    """They served only the workloads that are replaced, which get their own. The script deletes them."""
    left: list[Json]
    """They stay in the cluster and out of the module: a secret must not reach Git, and a Namespace may be shared."""


def sort_leftovers(release: Sequence[Json], rendered: Sequence[Json]) -> Leftovers:
    """Decides what becomes of each object that is not rendered. In doubt, it is copied."""
    ours = {identity(obj) for obj in rendered}
    replaced = [obj for obj in release if identity(obj) in ours]
    others = [obj for obj in release if identity(obj) not in ours]
    unneeded = _unneeded(others, replaced, rendered)
    result = Leftovers([], [], [])
    for obj in others:
        if identity(obj) in unneeded:
            result.superseded.append(obj)
        elif obj["kind"] in ("Secret", "Namespace") or may_be_secret(without_helm(obj)):
            result.left.append(obj)
        else:
            result.copied.append(without_helm(obj))
    return result


def referred_to(candidates: Sequence[Json], rendered: Sequence[Json], namespace: str) -> list[Json]:
    """Returns the ConfigMaps and classes among the candidates that the rendered objects name.

    A ConfigMap that states no namespace is put into `namespace`.
    """
    wanted = {*used(rendered, "ConfigMap"), *((kind, "", name) for kind, name in required_classes(rendered))}
    found = []
    for obj in candidates:
        metadata = obj["metadata"]
        own = (metadata.get("namespace") or namespace) if obj["kind"] == "ConfigMap" else ""
        if any((obj["kind"], own, metadata["name"]) == (kind, where or own, name) for kind, where, name in wanted):
            found.append(obj | {"metadata": metadata | {"namespace": own}})
    return found


def required_classes(objects: Sequence[Json]) -> list[tuple[str, str]]:
    """Returns the kind and name of each PriorityClass and RuntimeClass that the cluster must have."""
    fields = (field for obj in objects for field in _fields(obj.get("spec")))
    named = {(_CLASSES[key], name) for key, name in fields if key in _CLASSES and isinstance(name, str)}
    return sorted((kind, name) for kind, name in named if name and name not in CRITICAL_CLASSES)


def _unneeded(others: Sequence[Json], replaced: Sequence[Json], rendered: Sequence[Json]) -> set[Identity]:
    """Returns those of `others` that only served the replaced workloads: accounts, roles, ConfigMaps and monitors."""
    users = [obj for obj in others if obj["kind"] not in _BINDINGS]
    accounts = {
        *used(replaced, "ServiceAccount"),
        *(identity(obj) for obj in replaced if obj["kind"] == "ServiceAccount"),
    }
    # The pods that an operator makes run under accounts that we render too, with rights of our own.
    accounts -= set(used(users, "ServiceAccount"))
    bindings = [obj for obj in others if _binds_only(obj, accounts)]
    staying = [obj for obj in (*others, *rendered) if obj not in bindings]
    old_bindings = [obj for obj in (*bindings, *replaced) if obj["kind"] in _BINDINGS]
    unneeded = {*map(identity, bindings), *map(_role_of, old_bindings), *accounts, *_config_maps(others, replaced)}
    unneeded -= {*_config_maps(others, staying), *used(staying, "ServiceAccount")}
    for obj in staying:
        if obj["kind"] in _BINDINGS:
            unneeded -= {_role_of(obj), *_subjects(obj)}
    runs_pods = any((api_group(obj), obj["kind"]) in TEMPLATE_PATHS for obj in others)
    if any(obj["kind"] == "PodMonitor" for obj in rendered) and not runs_pods:  # Each pod would be scraped twice.
        unneeded |= {identity(obj) for obj in others if obj["kind"] in ("PodMonitor", "ServiceMonitor")}
    return unneeded


def _config_maps(candidates: Sequence[Json], users: Sequence[Json]) -> Iterator[Identity]:
    """Yields the ConfigMaps among the candidates that the users name. One that has no namespace may mean any."""
    named = set(used(users, "ConfigMap"))
    for kind, namespace, name in map(identity, candidates):
        if not named.isdisjoint({(kind, namespace, name), (kind, "", name)}):
            yield kind, namespace, name


def _binds_only(obj: Json, accounts: set[Identity]) -> bool:
    """Tells whether the object is a binding whose subjects are all among these accounts."""
    return obj["kind"] in _BINDINGS and bool(obj.get("subjects")) and set(_subjects(obj)) <= accounts


def used(objects: Sequence[Json], kind: str) -> Iterator[Identity]:
    """Yields the ServiceAccounts or ConfigMaps that the objects name, at any depth."""
    for obj in objects:
        for key, value in _fields(obj.get("spec")):
            if kind == "ServiceAccount":
                name = key in ("serviceAccountName", "serviceAccount") and value
            else:  # A custom resource calls such a field what it likes.
                name = "config" in key.lower() and (dig(value, "name") or value)
            if isinstance(name, str):
                yield kind, obj["metadata"].get("namespace", ""), name


def _fields(data: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(data, dict):
        yield from data.items()
        data = list(data.values())
    if isinstance(data, list):
        for inner in data:
            yield from _fields(inner)


def _subjects(binding: Json) -> list[Identity]:
    namespace = binding["metadata"].get("namespace", "")
    subjects = mappings_at(binding, "subjects")
    return [(one.get("kind", ""), one.get("namespace") or namespace, one.get("name", "")) for one in subjects]


def _role_of(binding: Json) -> Identity:
    kind = dig(binding, "roleRef", "kind")
    return kind, binding["metadata"].get("namespace", "") if kind == "Role" else "", dig(binding, "roleRef", "name")


def without_helm(obj: Json) -> Json:
    """Returns the object without Helm's own metadata. A pod template keeps it, so that its pods do not restart."""
    metadata = {key: obj["metadata"][key] for key in ("name", "namespace") if key in obj["metadata"]}
    for part in ("labels", "annotations"):
        entries = obj["metadata"][part].items() if isinstance(obj["metadata"].get(part), dict) else ()
        if kept := {key: value for key, value in entries if value is not None and not key.startswith(_HELMS_OWN)}:
            metadata[part] = kept
    return {key: metadata if key == "metadata" else value for key, value in obj.items() if key != "status"}
