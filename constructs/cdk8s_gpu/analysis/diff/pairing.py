"""Matches the clusters and the objects of OLD with those of NEW."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from cdk8s_gpu.analysis.diff.data import CRD, group_and_kind
from cdk8s_gpu.analysis.facts.recorded import Facts, facts_of
from cdk8s_gpu.analysis.reading import Manifest, split_clusters
from cdk8s_gpu.model import ConfigError
from cdk8s_gpu.model.manifests import CLUSTER_SCOPED, FACTS_FILE, Json, dig, mappings_at


class ClusterSide(NamedTuple):
    """One cluster in OLD or in NEW."""

    manifests: list[Manifest]
    folder: str = ""
    """The folder that holds its stage folders, if it has any."""
    facts: Facts | None = None

    @property
    def is_output(self) -> bool:
        """Returns whether an app wrote this side: it has facts, or it is of format 1, which had none."""
        return bool(self.facts or (self.folder and not Path(self.folder, FACTS_FILE).exists()))


class ClusterPair(NamedTuple):
    """One cluster in both OLD and NEW. If it is added or removed, one side has no manifests."""

    name: str
    """Its folder below OLD and NEW. This is empty if they hold one cluster, and for files that belong to none."""
    old: ClusterSide
    new: ClusterSide

    @property
    def is_added(self) -> bool:
        return bool(self.name) and not self.old.manifests

    @property
    def is_removed(self) -> bool:
        return bool(self.name) and not self.new.manifests


def pair_clusters(old_path: str, old: Sequence[Manifest], new_path: str, new: Sequence[Manifest]) -> list[ClusterPair]:
    """Returns the clusters, paired by the name of their folder. `old` is empty for a first install."""
    before, after = _by_folder(old_path, old), _by_folder(new_path, new)
    if not old and "" not in after:
        before = {}
    if len(before) == len(after) == 1 and ("" in before or "" in after or before.keys() == after.keys()):
        return [ClusterPair("", *before.values(), *after.values())]
    for path, clusters, other in ((old_path, before, after), (new_path, after, before)):
        if list(other) == [""] and any(clusters):
            names = sorted(filter(None, clusters))
            raise ConfigError(
                f"{path} holds several clusters and the other side holds one. "
                f"Give one cluster's folder, such as {path.rstrip('/')}/{names[0]}."
            )
    absent = ClusterSide([])
    return [ClusterPair(name, before.get(name, absent), after.get(name, absent)) for name in sorted({*before, *after})]


def _by_folder(path: str, manifests: Sequence[Manifest]) -> dict[str, ClusterSide]:
    clusters: dict[str, ClusterSide] = {}
    for folder, found in split_clusters(manifests).items():
        below = os.path.relpath(folder, path) if folder else "."
        # A stage folder, or a file in one, lies inside its cluster.
        name = "" if below.split(os.sep)[0] in (".", "..") else below  # noqa: PTH206 (Path drops a leading ".")
        if name in clusters:
            clusters[name] = ClusterSide([*clusters[name].manifests, *found])
        else:
            clusters[name] = ClusterSide(found, folder, facts_of(folder, found, [path]))
    return clusters


class Identity(NamedTuple):
    """The fields by which the API server tells one object from another. The API version is not among them."""

    kind: str
    namespace: str
    name: str
    group: str

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"

    @property
    def key(self) -> str:
        """Returns `namespace/name`, as `Workload.key` does."""
        return f"{self.namespace or 'default'}/{self.name}"


ObjectsById = dict[Identity, Json]


def crds_by_kind(manifests: Sequence[Json]) -> dict[tuple[str, str], Json]:
    """Returns the CRDs among the manifests, by the group and kind that they define."""
    crds = (manifest for manifest in manifests if group_and_kind(manifest) == CRD)
    return {(str(dig(crd, "spec", "group")), str(dig(crd, "spec", "names", "kind"))): crd for crd in crds}


def identify(
    old: Sequence[Json], new: Sequence[Json], notice: Callable[[str], None]
) -> tuple[ObjectsById, ObjectsById]:
    """Returns both sides' objects by identity. Those that name no namespace get the most likely one."""
    crds = crds_by_kind([*old, *new])

    def namespaced(manifest: Json) -> bool:
        scope = dig(crds.get(group_and_kind(manifest)), "spec", "scope")
        return bool(scope != "Cluster") if scope else manifest["kind"] not in CLUSTER_SCOPED

    written = [_identity(manifest, "") for manifest in (*old, *new) if namespaced(manifest)]
    fallback = _likely_namespace(written, [*old, *new])
    if fallback:
        notice(f"objects that name no namespace are taken to be in {fallback}.")

    def by_identity(side: str, manifests: Sequence[Json]) -> ObjectsById:
        objects: ObjectsById = {}
        for manifest in manifests:
            identity = _identity(manifest, fallback)
            if not namespaced(manifest):
                identity = identity._replace(namespace="")
            if objects.get(identity, manifest) != manifest:
                notice(f"{side} has two different objects called {identity}. The last one counts, as in an apply.")
            objects[identity] = manifest
        return objects

    return by_identity("OLD", old), by_identity("NEW", new)


def _identity(manifest: Json, fallback: str) -> Identity:
    group, kind = group_and_kind(manifest)
    metadata = manifest["metadata"]
    name = metadata.get("name") or metadata["generateName"]
    return Identity(kind, metadata.get("namespace") or fallback, name, group)


def _likely_namespace(written: Sequence[Identity], manifests: Sequence[Json]) -> str:
    """Returns the namespace for the objects that name none, or "" if the input gives no hint.

    Helm and `kubectl -n` put all such objects in one namespace, which the files name only in passing.
    """
    without_namespace = {identity for identity in written if not identity.namespace}
    if not without_namespace:
        return ""
    namesakes = (identity.namespace for identity in written if identity._replace(namespace="") in without_namespace)
    all_named = (identity.namespace for identity in written)
    for evidence in (_bound_in(without_namespace, manifests), namesakes, all_named):
        if votes := Counter(filter(None, evidence)):
            return min(votes, key=lambda namespace: (-votes[namespace], namespace))
    return ""


def _bound_in(without_namespace: set[Identity], manifests: Sequence[Json]) -> Iterator[str]:
    """Yields the namespace that each binding gives for one of these ServiceAccounts."""
    for manifest in manifests:
        for subject in mappings_at(manifest, "subjects"):
            if Identity(str(subject.get("kind")), "", str(subject.get("name")), "") in without_namespace:
                yield str(subject.get("namespace") or "")
