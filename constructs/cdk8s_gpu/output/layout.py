"""Where each object goes in a cluster's folder, and what GitOps tools are told about it.

Users commit these paths, so they never change.
"""

import hashlib
import re
from collections.abc import Mapping

from cdk8s_gpu.model.errors import ConfigError, shown
from cdk8s_gpu.model.manifests import CLUSTER_SCOPED, STAGES, Json, api_group
from cdk8s_gpu.output.ownership import header
from cdk8s_gpu.output.yaml_text import to_yaml

_CRD = "CustomResourceDefinition"
_FIRST_STAGE = (_CRD, "Namespace", "PriorityClass", "ResourceQuota", "RuntimeClass")
_UNSAFE = re.compile(r"[^a-z0-9.-]")
_SYNC_OPTIONS = "argocd.argoproj.io/sync-options"
_NO_FLUX_PRUNE = {"kustomize.toolkit.fluxcd.io/prune": "disabled"}
_NO_FLUX_SUBSTITUTION = {"kustomize.toolkit.fluxcd.io/substitute": "disabled"}

# Deleting either kind takes other objects with it. Upstream's CRDs can outgrow client-side apply's 256 KiB.
_PROTECTION = {
    _CRD: {_SYNC_OPTIONS: "Prune=false,Delete=false,ServerSideApply=true", **_NO_FLUX_PRUNE},
    "Namespace": {_SYNC_OPTIONS: "Prune=false,Delete=false", **_NO_FLUX_PRUNE},
}


def folder_name(id: object) -> str:
    if not (isinstance(id, str) and re.fullmatch(r"[A-Za-z0-9][\w.-]{0,199}", id, re.ASCII)):
        raise ConfigError(
            f"The cluster id {shown(id)} cannot name a folder. "
            "Use letters, digits, '-', '_' and '.', and start with a letter or digit."
        )
    return id


def identity(manifest: Json) -> tuple[str, str, str]:
    return manifest["kind"], manifest["metadata"].get("namespace", ""), manifest["metadata"]["name"]


def annotated(manifest: Json, defaults: Mapping[str, str]) -> Json:
    """Returns a copy of the object with these annotations added. Those that it sets itself win."""
    metadata = manifest["metadata"]
    return {**manifest, "metadata": {**metadata, "annotations": {**defaults, **metadata.get("annotations", {})}}}


def protected(manifest: Json) -> Json:
    """Returns the object, marked so that Argo CD and Flux do not prune it if it is a CRD or a Namespace."""
    return annotated(manifest, _PROTECTION[manifest["kind"]]) if manifest["kind"] in _PROTECTION else manifest


def without_stray_namespaces(manifests: list[Json]) -> list[Json]:
    """Returns the objects, without the namespace that a Chart puts even on those that are cluster-scoped."""
    scopes = _defined_kinds(manifests)
    result = []
    for manifest in manifests:
        scope = scopes.get((api_group(manifest), manifest["kind"]))
        if scope == "Cluster" if scope else manifest["kind"] in CLUSTER_SCOPED:
            metadata = {key: value for key, value in manifest["metadata"].items() if key != "namespace"}
            manifest = {**manifest, "metadata": metadata}
        result.append(manifest)
    return result


def cluster_files(cluster: str, manifests: list[Json]) -> dict[str, bytes]:
    """Returns the content of each manifest's file by its path in the cluster's folder, in the order of the stages."""
    defined = _defined_kinds(manifests)
    files: dict[str, bytes] = {}
    for manifest in manifests:
        if "name" not in manifest["metadata"]:
            raise ConfigError(
                f"{cluster}: a {manifest['kind']} has no metadata.name, which its file needs. Give it one."
            )
        is_custom = (api_group(manifest), manifest["kind"]) in defined
        stage = 0 if manifest["kind"] in _FIRST_STAGE else 2 if is_custom else 1
        name = _file_name(manifest)
        try:
            text = header(name) + _with_gitops_annotations(manifest, stage)
        except UnicodeError as error:
            raise ConfigError(f"{cluster}: {name} holds text that is not valid Unicode ({error}). Remove it.") from None
        if files.setdefault(f"{STAGES[stage]}/{name}", text) != text:
            raise ConfigError(f"{cluster}: two different objects would be written to {name}. Set the `name` of one.")
    return dict(sorted(files.items()))


def _with_gitops_annotations(manifest: Json, stage: int) -> bytes:
    """Returns the object's YAML, with what Argo CD and Flux must know of it.

    Argo CD waits until a wave is healthy, unless it is the last. An agent may need a driver that an operator's resource
    brings, or that the next commit repairs, so everything with pods shares the last wave with those resources.
    """
    manifest = annotated(protected(manifest), {"argocd.argoproj.io/sync-wave": str(min(stage, 1))})
    text = to_yaml(manifest)
    if b"${" in text or b"$$" in text:  # Flux's postBuild would rewrite these, in scripts and dashboards too.
        return to_yaml(annotated(manifest, _NO_FLUX_SUBSTITUTION))
    return text


def _defined_kinds(manifests: list[Json]) -> dict[tuple[str, str], str]:
    specs = (manifest.get("spec", {}) for manifest in manifests if manifest["kind"] == _CRD)
    return {(spec.get("group"), spec.get("names", {}).get("kind")): spec.get("scope") for spec in specs}


def _file_name(manifest: Json) -> str:
    """Returns `kind_namespace_name.yaml`. A custom kind gets its group too, since two groups may share a kind."""
    kind, namespace, name = identity(manifest)
    group = api_group(manifest)
    built_in = "." not in group or group.endswith(".k8s.io")
    parts = (kind.lower() if built_in else f"{kind.lower()}.{group}", namespace, name)
    stem = "_".join([_UNSAFE.sub(_escaped, part) for part in parts if part])
    if len(stem) > 200:  # File systems stop at 255 bytes.
        stem = f"{stem[:180]}_{hashlib.sha256(stem.encode()).hexdigest()[:16]}"
    return f"{stem}.yaml"


def _escaped(character: re.Match[str]) -> str:
    return "".join(f"%{byte:02x}" for byte in character[0].encode(errors="surrogatepass"))
