"""Finds every image that a set of manifests makes a cluster pull."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from cdk8s_gpu.analysis.inventory import Catalogue, Container, dig
from cdk8s_gpu.analysis.inventory.annotations import image_variables, names_image
from cdk8s_gpu.model.manifests import Json, api_group, list_at, strings_at
from cdk8s_gpu.model.placeholders import has_placeholder
from cdk8s_gpu.model.secrets import masked

_Path = tuple[str, ...]
_CONTAINER_LISTS = ("containers", "initContainers", "ephemeralContainers")
_NO_IMAGES = ("ConfigMap", "CustomResourceDefinition", "Secret")
_REFERENCE = re.compile(r"[A-Za-z0-9][\w.:/@-]*", re.ASCII)


def images_in(manifests: Sequence[Json], catalogue: Catalogue) -> list[str]:
    """Returns the images of containers, of variables that name one and of custom resources, sorted and each once."""
    return sorted(filter(_REFERENCE.fullmatch, _all_references(manifests, catalogue)))


def image_notes(manifests: Sequence[Json], catalogue: Catalogue) -> list[str]:
    """Returns what someone who mirrors these images must also know, such as that an operator builds one."""
    unknown = filter(has_placeholder, _all_references(manifests, catalogue))
    notes = {f"{masked(image, 'image')!r} is left out, since a part of it is filled in later." for image in unknown}
    for manifest in manifests:
        if known := catalogue.custom_resources.get((api_group(manifest), str(manifest.get("kind")))):
            notes.update(known.image_notes(manifest, manifests))
    return sorted(notes)


def _all_references(manifests: Sequence[Json], catalogue: Catalogue) -> set[str]:
    found: set[str] = set()
    for manifest in manifests:
        if manifest.get("kind") not in _NO_IMAGES:
            found.update(_references(manifest, manifests, catalogue))
    return found


def _references(manifest: Json, manifests: Sequence[Json], catalogue: Catalogue) -> Iterator[str]:
    """Yields the text of each field of one object that holds an image."""
    group = api_group(manifest)
    known = catalogue.custom_resources.get((group, str(manifest.get("kind"))))
    if known and known.images:
        yield from known.images(manifest, manifests)
        return
    custom = "." in group and not group.endswith(".k8s.io")
    pushed = known.pushed_images if known and custom else ()
    yield from _walk(manifest.get("spec"), ("spec",), custom, pushed)
    yield from _walk(manifest.get("template"), ("template",), custom=False)
    yield from _in_variables(manifest, catalogue)


def _in_variables(manifest: Json, catalogue: Catalogue) -> Iterator[str]:
    """Yields the values of the variables that hold an image, as the workload's annotation or its program says."""
    pod, stated = dig(manifest, "spec", "template", "spec"), image_variables(manifest)
    for container in (entry for key in _CONTAINER_LISTS for entry in list_at(pod, key)):
        started = Container(
            image=str(dig(container, "image")),
            command=strings_at(container, "command"),
            args=strings_at(container, "args"),
        )
        program = catalogue.recognise(started)
        names = (*stated, *program.image_variables) if program else stated
        for variable in list_at(container, "env"):
            if dig(variable, "name") in names:
                yield str(variable.get("value") or "")


def _walk(value: Any, path: _Path, custom: bool, pushed: Sequence[_Path] = ()) -> Iterator[str]:
    """Yields the images at and below a value.

    It skips `pushed`, the fields of a custom resource that name an image which an operator builds.
    """
    if isinstance(value, list):
        for entry in value:
            yield from _walk(entry, path, custom, pushed)
    elif isinstance(value, dict) and path[-1] != "metadata":
        for key, inner in value.items():
            if isinstance(inner, dict | list):
                yield from _walk(inner, (*path, key), custom, pushed)
            elif isinstance(inner, str) and _holds_image(value, path, key, custom) and (*path, key) not in pushed:
                yield _joined(value) if key == "image" and custom else inner


def _holds_image(parent: Json, path: _Path, key: str, custom: bool) -> bool:
    if path[-1] == "env" and key == "value":
        return names_image(str(parent.get("name")))
    if custom:
        return key == "image" or key.endswith("Image")
    return (key == "image" and path[-1] in _CONTAINER_LISTS) or (key == "reference" and path[-1] == "image")


def _joined(fields: Json) -> str:
    """Returns the whole reference, which some custom resources split into repository, image and version."""
    repository, version = fields.get("repository"), str(fields.get("version") or "")
    if not (isinstance(repository, str) and repository):
        return str(fields["image"])
    name = f"{repository}/{fields['image']}"
    if version.startswith("sha256:"):
        return f"{name}@{version}"
    return f"{name}:{version}" if version else name
