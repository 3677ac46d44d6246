"""Follows a kustomization to the objects that it lists and the ConfigMaps that it generates."""

import os
from collections.abc import Iterator
from pathlib import Path

from cdk8s_gpu.analysis.reading.text import read_text
from cdk8s_gpu.charts.files import Layer, read_layers
from cdk8s_gpu.charts.keys import merged
from cdk8s_gpu.charts.wrappers import entries_at, field_at, is_object
from cdk8s_gpu.model import Json

_PATCHES = (
    "patches",
    "patchesStrategicMerge",
    "patchesJson6902",
    "images",
    "replacements",
    "transformers",
    "components",
)


def is_kustomization(layer: Layer) -> bool:
    """Tells whether the document is Kustomize's own file, which may leave out its kind. Flux's has a `spec`."""
    if "kind" in layer.data:
        return layer.data["kind"] == "Kustomization" and "spec" not in layer.data
    return "helmCharts" in layer.data or Path(layer.source).stem == "kustomization"


def documents_of(kustomization: Layer) -> Iterator[Layer]:
    """Yields the kustomization as an object, then the objects in the files that it names. Folders are not followed."""
    yield kustomization._replace(data={"apiVersion": "", "kind": "Kustomization"} | kustomization.data)
    folder, namespace = Path(kustomization.source).parent, field_at(kustomization, "namespace", str)
    objects = [
        Layer(entry.source, _generated(entry, folder)) for entry in entries_at(kustomization, "configMapGenerator")
    ]
    for name in field_at(kustomization, "resources", list):
        if os.path.isfile(folder / str(name)):  # noqa: PTH113 (never raises)
            objects += filter(is_object, read_layers(folder / str(name)))
    for obj in objects:
        yield obj._replace(data=merged(obj.data, {"metadata": {"namespace": namespace}})) if namespace else obj


def unread_in(kustomization: Layer) -> dict[str, str]:
    """Returns the reason for each of its fields that may change the release, and is not read."""
    advice = "give the output of `kubectl kustomize` instead"
    if kustomization.data.get("helmCharts"):  # That output would hold no values.
        advice = "say the same in the props, or with `patch`"
    reason = f"Kustomize changes the objects with it; {advice}"
    return {name: reason for name in _PATCHES if kustomization.data.get(name)}


def _generated(entry: Layer, folder: Path) -> Json:
    data = dict(str(literal).partition("=")[::2] for literal in field_at(entry, "literals", list))
    for file in field_at(entry, "files", list):
        key, _, path = str(file).rpartition("=")
        if os.path.isfile(folder / path):  # noqa: PTH113 (never raises)
            data[key or Path(path).name] = read_text(folder / path)
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": field_at(entry, "name", str)}, "data": data}
