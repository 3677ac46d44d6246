"""Makes or reads many objects with one call into Node, since a call costs more than rendering an object.

cdk8s offers no such calls, so a small jsii module in `javascript/` adds them. It is loaded and bound with the functions
that jsii's generated packages use. tests/cdk/test_jsii.py tests what that relies on.
"""

import dataclasses
import io
import json
import tarfile
import tempfile
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import cdk8s
import cdk8s_plus_27  # noqa: F401  The module requires this package, so Node must have it first.
import jsii
from constructs import Construct

from cdk8s_gpu.model.manifests import Json

_FILES = {"package.json": "package.json", "index.js": "index.js", "assembly.json": ".jsii"}
"""Each file in `javascript/`, with the name under which jsii looks for it."""


@dataclasses.dataclass(eq=False, slots=True)
class Blueprint:
    """What an object is built from. The object keeps it, since the manifest stays in Python."""

    scope: Construct
    id: str
    manifest: Json
    """Parts of it are shared between clusters, so it is never changed."""
    identity: tuple[str, str, str]
    is_account: bool = False
    """Whether it becomes one of cdk8s-plus's service accounts."""
    config_maps: Sequence["Blueprint"] = ()
    """Those whose change must restart its pods."""
    built: Any = None
    """The object, once it is in the tree."""


def build(blueprints: Sequence[Blueprint], default: Blueprint | None = None) -> list[Construct]:
    """jsii's plain proxies for the new objects. `default`, if it is among them, becomes its scope's default child."""
    scopes = {id(one.scope): one.scope for one in blueprints}  # A user's subclass may compare by value.
    orders = [
        {
            "scope": [*scopes].index(id(one.scope)),
            "id": one.id,
            "props": _props(one),
            "isAccount": one.is_account,
            "isDefault": one is default,
        }
        for one in blueprints
    ]
    text = json.dumps(orders)  # jsii would convert a list value by value, on both sides.
    return list(jsii.invoke(_BUILDER, "build", [[*scopes.values()], text]))


def read(objects: Sequence[cdk8s.ApiObject]) -> list[Json]:
    """What `to_json` gives for each of these objects, whose bodies are in Node."""
    return list(json.loads(jsii.invoke(_BUILDER, "read", [list(objects)]))) if objects else []


def _props(blueprint: Blueprint) -> Json:
    manifest = blueprint.manifest
    if blueprint.is_account:
        return {"metadata": manifest["metadata"], "automountToken": manifest["automountServiceAccountToken"]}
    names = {key: value for key, value in manifest["metadata"].items() if key in ("name", "namespace")}
    return {"apiVersion": manifest["apiVersion"], "kind": manifest["kind"], "metadata": names}


class _Builder(metaclass=jsii.JSIIMeta, jsii_type="cdk8s-gpu.Builder"):
    """Declares the methods that Node calls. jsii routes only overrides to Python, so a subclass implements them."""

    @jsii.member(jsii_name="fillMetadata")
    def fill_metadata(self, obj: Any) -> None: ...

    @jsii.member(jsii_name="patch")
    def patch(self, obj: Any, patches: Sequence[cdk8s.JsonPatch]) -> None: ...

    @jsii.member(jsii_name="jsonOf")
    def json_of(self, obj: Any) -> Any: ...


class _AnsweringBuilder(_Builder):
    """Each `obj` is a ManifestObject."""

    def __init__(self) -> None:
        jsii.create(type(self), self)

    def fill_metadata(self, obj: Any) -> None:
        obj._fill_metadata()

    def patch(self, obj: Any, patches: Sequence[cdk8s.JsonPatch]) -> None:
        obj.add_json_patch(*patches)

    def json_of(self, obj: Any) -> Any:
        return obj.to_json()


def _load() -> None:
    """jsii takes an archive, and caches it by its digest. So this one holds no time or owner."""
    source = resources.files(__package__) / "javascript"
    package = json.loads((source / "package.json").read_bytes())
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(path := Path(folder, "module.tar"), "w") as archive:
            for name, packed_name in _FILES.items():
                content, entry = (source / name).read_bytes(), tarfile.TarInfo(f"package/{packed_name}")
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
        jsii.load(package["name"], package["version"], str(path))


_load()
_BUILDER = _AnsweringBuilder()
