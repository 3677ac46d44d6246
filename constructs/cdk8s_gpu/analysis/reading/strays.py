"""Tells a stray file, which must not stop a command, from a broken manifest of an agent, which must."""

import re
from pathlib import Path

from cdk8s_gpu.analysis.reading.manifests import Manifest
from cdk8s_gpu.analysis.shapes import WrongShape, shape_of, with_shape
from cdk8s_gpu.model.errors import ConfigError
from cdk8s_gpu.model.manifests import STAGES, api_group
from cdk8s_gpu.model.vendors import VENDORS

_GROUPS = ("nfd.k8s-sigs.io", *(vendor.resource.partition("/")[0] for vendor in VENDORS.values()))
_AGENTS_OBJECT = re.compile(
    rf"""(?m)(^kind|"kind"): *["']?DaemonSet\b|(^apiVersion|"apiVersion"): *["']?({"|".join(_GROUPS)})/"""
)
_TEMPLATE = re.compile(r"""\{\{|\{%|<%|(?m:^#@)|(?<!\$)[\[{][^"'\n]*\$\{""")
"""What only a tool's input has. A `${NAME}` breaks YAML only inside brackets."""


def is_stray(path: Path, text: str) -> bool:
    """Returns whether a file that cannot be read may be passed over. Its text is empty if that cannot be had."""
    if _is_output(path):
        return False
    return not _AGENTS_OBJECT.search(text) or bool(_TEMPLATE.search(text))


def require_shape(manifest: Manifest) -> None:
    """Raises `ConfigError` for a field of the wrong type, while the object's file can still be passed over."""
    body = manifest.body
    if _is_output(Path(manifest.file)):  # It is never passed over, so this can wait until the object is used.
        return
    try:
        with_shape(body, shape_of(api_group(body), body["kind"]))
    except WrongShape as error:
        name = body["metadata"].get("name")
        raise ConfigError(f"{manifest.file}:{manifest.line}: {body['kind']} {name}: {error}") from None


def _is_output(path: Path) -> bool:
    return any(part in STAGES for part in path.parts)
