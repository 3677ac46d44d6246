"""The objects in the construct tree, and their manifests after an app has patched them."""

import functools
import hashlib
import json
from collections.abc import Sequence
from typing import Any

import cdk8s
from constructs import Construct

from cdk8s_gpu.model.manifests import Json, copied
from cdk8s_gpu.output.layout import identity

CHECKSUM = "checksum/config"


@functools.lru_cache(maxsize=256)  # Many objects have one name, and cdk8s's type checks of this struct are slow.
def _names(name: str, namespace: str) -> cdk8s.ApiObjectMetadata:
    return cdk8s.ApiObjectMetadata(name=name, namespace=namespace or None)


def id_for(manifest: Json) -> str:
    """Returns the construct id of an object, such as `ConfigMap_gpu_settings`."""
    return "_".join(filter(None, identity(manifest)))


class ManifestObject(cdk8s.ApiObject):
    """An ApiObject whose body stays in Python, since cdk8s's constructor takes none from there.

    jsii routes cdk8s's own calls to the overrides below, so it behaves alike under any App. What the user does to it is
    kept apart from the rendered manifest, which can therefore be replaced.
    """

    def __init__(self, scope: Construct, id: str, manifest: Json, resolvers: Sequence[cdk8s.IResolver] = ()) -> None:
        self._scope, self._id, self._resolvers = scope, id, resolvers
        self._update(manifest)
        self._config_maps: Sequence[ManifestObject] = ()
        self._patches: list[cdk8s.JsonPatch] = []
        self._metadata_sent: Json = {}
        self._absorbed: list[ManifestObject] = []
        self._account: Construct | None = None  # What `service_account` gives, once that has been asked for.
        _, namespace, name = self._identity
        metadata = _names(name, namespace)
        self._names_sent = {"name": name, "namespace": namespace}
        super().__init__(scope, id, api_version=manifest["apiVersion"], kind=manifest["kind"], metadata=metadata)

    @property
    def metadata(self) -> cdk8s.ApiObjectMetadataDefinition:
        """Labels and annotations are sent to Node when this is first read, since few apps ever read it."""
        metadata = super().metadata
        if not self._metadata_sent:
            self._metadata_sent = self._manifest["metadata"] | self._names_sent
            for key, value in self._metadata_sent.get("labels", {}).items():
                metadata.add_label(key, value)
            for key, value in self._metadata_sent.get("annotations", {}).items():
                metadata.add_annotation(key, value)
        return metadata

    def add_json_patch(self, *ops: cdk8s.JsonPatch) -> None:
        self._patches.extend(ops)

    def to_json(self) -> Any:
        return copied(finished(self))

    def _update(self, manifest: Json) -> None:
        self._manifest, self._identity = manifest, identity(manifest)

    def _absorb(self, other: "ManifestObject") -> None:
        """Takes the place of an object that now has the same manifest. The user's edits of that one apply here too."""
        if other not in self._absorbed:
            self._absorbed.append(other)

    def _before_edits(self) -> Json:
        manifest = _with_checksum(self._manifest, self._config_maps) if self._config_maps else self._manifest
        if self._resolvers:
            return dict(_Resolution(self, [], None).walk(self._resolvers, [], copied(manifest)))
        return manifest

    def _with_edits(self, manifest: Json) -> Json:
        """Returns the manifest with the user's changes to `metadata`, and then the user's JSON patches."""
        if self._metadata_sent:
            manifest = manifest | {"metadata": self._with_metadata_edits(manifest["metadata"])}
        if not self._patches:
            return manifest
        try:
            manifest = dict(cdk8s.JsonPatch.apply(copied(manifest), *self._patches))
        except RuntimeError as error:
            cause = str(error).partition("\n")[0]  # The rest is the whole document.
            raise RuntimeError(f"A JSON patch on {self.node.path} failed: {cause}. Check its path.") from None
        if not ("apiVersion" in manifest and "kind" in manifest and "name" in manifest.get("metadata", ())):
            raise RuntimeError(f"A JSON patch on {self.node.path} removes its apiVersion, kind or name. Keep those.")
        return manifest

    def _with_metadata_edits(self, rendered: Json) -> Json:
        """An edit is whatever Node now holds that differs from what it was sent."""
        metadata = dict(rendered)
        for field, value in self.metadata.to_json().items():
            sent = self._metadata_sent.get(field)
            if field in ("labels", "annotations"):
                edits = {key: text for key, text in value.items() if text != (sent or {}).get(key)}
                metadata[field] = dict(sorted((rendered.get(field, {}) | edits).items()))
            elif value != sent:
                metadata[field] = value
        if "namespace" not in rendered:
            metadata.pop("namespace", None)  # A Chart stamps its namespace on cluster-scoped objects too.
        return {field: value for field, value in metadata.items() if value != {}}


class StandIn(ManifestObject):
    """Shows an object that has left the tree and is needed still, or again. A construct cannot be put back."""

    def __init__(self, scope: Construct, original: ManifestObject) -> None:
        self.original = original
        super().__init__(scope, id_for(original._manifest), self._before_edits())

    def _before_edits(self) -> Json:
        return finished(self.original)


def finished(obj: cdk8s.ApiObject) -> Json:
    """Returns an object's manifest after resolvers and the user's edits. The caller must not change it."""
    if isinstance(obj, ManifestObject):
        manifest = obj._before_edits()
        for edited in (obj, *obj._absorbed):
            manifest = edited._with_edits(manifest)
        return manifest
    manifest = dict(obj.to_json())
    if not ("kind" in manifest and "metadata" in manifest):  # Under a plain App, `generateName` may replace the name.
        raise RuntimeError(f"A JSON patch on {obj.node.path} removes its kind or metadata. Keep those.")
    return manifest


def _with_checksum(workload: Json, config_maps: Sequence[cdk8s.ApiObject]) -> Json:
    """Makes pods restart when what they read changes, be it through props or through a patch on the ConfigMap."""
    content = json.dumps([finished(config_map).get("data") for config_map in config_maps], sort_keys=True)
    template = workload["spec"]["template"]
    annotations = template["metadata"].get("annotations", {}) | {CHECKSUM: hashlib.sha256(content.encode()).hexdigest()}
    template = {**template, "metadata": {**template["metadata"], "annotations": annotations}}
    return {**workload, "spec": {**workload["spec"], "template": template}}


class _Resolution(cdk8s.ResolutionContext):
    """Shows each value of one object to the resolvers, as cdk8s does with a body that it holds itself.

    The slots override cdk8s's properties, so a resolver that is written in Python reads them with no call into Node.
    """

    __slots__ = ("key", "replaced", "replaced_value", "value")
    key: list[str]
    value: Any

    def walk(self, resolvers: Sequence[cdk8s.IResolver], key: list[str], value: Any) -> Any:
        self.key, self.value, self.replaced, self.replaced_value = key, value, False, None
        for resolver in resolvers:
            resolver.resolve(self)
            if self.replaced:
                return self.walk(resolvers, key, self.replaced_value)
        if isinstance(value, dict):
            return {name: self.walk(resolvers, [*key, name], item) for name, item in value.items() if item is not None}
        if isinstance(value, list):
            return [self.walk(resolvers, [*key, str(index)], item) for index, item in enumerate(value)]
        return value
