"""The objects in the construct tree, and their manifests after an app has patched them."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

import cdk8s
import cdk8s_plus_27 as kplus
from constructs import Construct

from cdk8s_gpu.cdk.builder import Blueprint, build, read
from cdk8s_gpu.model.manifests import Json, copied
from cdk8s_gpu.output.layout import identity

CHECKSUM = "checksum/config"


class ServiceAccount(kplus.ServiceAccount):
    """An account to which cdk8s-plus can bind roles."""

    def __init__(self, proxy: Construct, blueprint: Blueprint) -> None:
        _take_over(self, proxy)
        self._blueprint = blueprint


class ManifestObject(cdk8s.ApiObject):
    """An ApiObject whose body stays in Python.

    Its counterpart in Node routes cdk8s's own calls to the methods below, so this behaves alike under any App.
    """

    def __init__(self, proxy: Construct, blueprint: Blueprint, resolvers: Sequence[cdk8s.IResolver] = ()) -> None:
        _take_over(self, proxy)
        self._blueprint, self._resolvers = blueprint, resolvers
        self._patches: list[cdk8s.JsonPatch] = []
        self._metadata_in_node = False

    def add_json_patch(self, *ops: cdk8s.JsonPatch) -> None:
        self._patches.extend(ops)

    def to_json(self) -> Any:
        return copied(finished(self))

    def _fill_metadata(self) -> None:
        """Node calls this when `metadata` is first read. From then on, an app may have changed it there."""
        self._metadata_in_node = True
        metadata, rendered = self.metadata, self._blueprint.manifest["metadata"]
        for key, value in rendered.get("labels", {}).items():
            metadata.add_label(key, value)
        for key, value in rendered.get("annotations", {}).items():
            metadata.add_annotation(key, value)

    def _unpatched(self) -> Json:
        manifest = self._blueprint.manifest
        if config_maps := self._blueprint.config_maps:
            manifest = _with_checksum(manifest, [config_map.built for config_map in config_maps])
        return _Resolution(self, [], None).walk(self._resolvers, [], copied(manifest)) if self._resolvers else manifest


class StandIn(ManifestObject):
    """Takes the place of a shared object that left the tree with its first owner, and follows its patches."""

    def __init__(self, scope: Construct, original: Construct) -> None:
        self.original = original
        manifest = self._unpatched()
        blueprint = Blueprint(scope, original.node.id, manifest, identity(manifest))
        super().__init__(build([blueprint])[0], blueprint)

    def _unpatched(self) -> Json:
        return finished(cdk8s.ApiObject.of(self.original))


def _take_over(obj: Any, proxy: Any) -> None:
    """jsii's metaclass registers `obj` under this reference after `__init__`, so the tree gives it and no proxy."""
    obj.__jsii_ref__ = proxy.__jsii_ref__


def finished(obj: cdk8s.ApiObject) -> Json:
    """An object's manifest after resolvers and JSON patches. The caller must not change it."""
    if not isinstance(obj, ManifestObject):
        return _checked(obj, dict(obj.to_json()))
    manifest = obj._unpatched()
    if obj._metadata_in_node:
        metadata = {**manifest["metadata"], **obj.metadata.to_json()}
        if "namespace" not in manifest["metadata"]:
            metadata.pop("namespace", None)  # A Chart stamps its namespace on cluster-scoped objects too.
        manifest = {**manifest, "metadata": metadata}
    if obj._patches:
        try:
            manifest = cdk8s.JsonPatch.apply(copied(manifest), *obj._patches)
        except RuntimeError as error:
            cause = str(error).partition("\n")[0]  # The rest is the whole document.
            raise RuntimeError(f"A JSON patch on {obj.node.path} failed: {cause}. Check its path.") from None
        if not ("apiVersion" in manifest and "kind" in manifest and "name" in manifest.get("metadata", ())):
            raise RuntimeError(f"A JSON patch on {obj.node.path} removes its apiVersion, kind or name. Keep those.")
    return manifest


def all_finished(objects: Sequence[cdk8s.ApiObject], *, in_order: bool) -> dict[cdk8s.ApiObject, Json]:
    """Service accounts have their bodies in Node. They are read first, with one call, unless the order matters."""
    accounts = [obj for obj in objects if not in_order and type(obj) is kplus.k8s.KubeServiceAccount]
    early = dict(zip(accounts, read(accounts), strict=True))
    return {obj: _checked(obj, early[obj]) if obj in early else finished(obj) for obj in objects}


def _checked(obj: cdk8s.ApiObject, manifest: Json) -> Json:
    """Of a body that cdk8s holds, no name is asked here. Under a plain App it may have `generateName` instead."""
    if not ("kind" in manifest and "metadata" in manifest):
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
