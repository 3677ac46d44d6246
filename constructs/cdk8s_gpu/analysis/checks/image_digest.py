"""Images that a cluster means to pin or replace, and does not."""

import contextlib

from cdk8s_gpu.analysis.checks.base import ClusterView, define
from cdk8s_gpu.analysis.finding import Finding, Findings, Place, Prop, Subject
from cdk8s_gpu.analysis.images import images_in
from cdk8s_gpu.analysis.validation.fields import misspelling_of
from cdk8s_gpu.model import ConfigError, listed
from cdk8s_gpu.model.images import Images, overridden, parse_image, repository_of, unused_digests

_DIGESTS = [Prop("digests", of="`Images`")]


@define(
    "image-digest",
    "error or warning",
    finds="an image that `Images.digests` does not pin, or that `Images.overrides` misses",
    remedy="Correct the entry that the finding names.",
)
def check(cluster: ClusterView) -> Findings:
    """With `require_digests`, each image without a digest is an error. These are warnings: a digest that was left at
    another tag, an override whose key is nearly an image of the cluster's, and an overridden image that an object of
    your own still pulls.
    """
    if not (images := cluster.images):
        return
    by_object = _by_object(cluster)
    yield from _idle_overrides(cluster, images, by_object)
    for subject, pulled in by_object.items():
        yield from _not_overridden(images, subject, pulled)
        if images.require_digests and (loose := [image for image in pulled if "@" not in image]):
            problem = f"require_digests is set, and it pulls {listed(loose)} without a digest."
            remedy = "Add it to Images.digests. In a chart or an object of your own, write the digest in the image."
            yield Finding("error", subject, problem, remedy, _DIGESTS)
        for problem in unused_digests(images, pulled):
            yield Finding("warning", subject, problem, "Update that entry, or remove it.", _DIGESTS)


def _not_overridden(images: Images, subject: Subject, pulled: list[str]) -> Findings:
    for image in pulled:
        with contextlib.suppress(ConfigError):  # The override cannot stand for this image, so it misses nothing.
            wanted = overridden(images, image)
            if not _is_copy(image, wanted):
                problem = f"It still pulls {image}, which Images.overrides replaces only in the library's own objects."
                yield Finding("warning", subject, problem, f"Give it the image {wanted}.")


def _idle_overrides(cluster: ClusterView, images: Images, by_object: dict[Subject, list[str]]) -> Findings:
    """Reports each key that replaces nothing, and is nearly an image that the cluster pulls.

    Any other key may be meant for other clusters of the fleet.
    """
    known = {repository_of(program.image) for program in cluster.inventory.catalogue.programs if program.image}
    pulled = {image: subject for subject, own in by_object.items() for image in own}
    for key, replacement in images.overrides.items():
        if any(_is_copy(image, replacement) for image in pulled):
            continue
        path = parse_image(key).repository
        for image, subject in pulled.items():
            own_path = parse_image(image).repository
            if repository_of(key) in known:
                is_near = own_path.endswith(path) and bool(parse_image(key).tag)
            else:
                is_near = bool(misspelling_of(path.rpartition("/")[2], [own_path.rpartition("/")[2]]))
            if is_near and key != repository_of(image):
                problem = f"Images.overrides has the key {key}, which replaces nothing, and it pulls {image}."
                remedy = "Correct that key, or remove it."
                yield Finding("warning", subject, problem, remedy, [Prop("overrides", of="`Images`")])
                break


def _is_copy(image: str, original: str) -> bool:
    """Returns whether the image is that one, though a mirror or an operator may have added to its path or its tag."""
    ours, theirs = parse_image(image), parse_image(original)
    return ours.repository.endswith(theirs.repository) and theirs.tag in ours.tag


def _by_object(cluster: ClusterView) -> dict[Subject, list[str]]:
    """Returns the images that each object makes the cluster pull."""
    objects, catalogue = cluster.inventory.objects, cluster.inventory.catalogue
    pulled = images_in([obj.original for obj in objects], catalogue)
    found: dict[Subject, list[str]] = {}
    for obj in objects:
        found[obj] = [image for image in images_in([obj.original], catalogue) if image in pulled]
    if rest := [image for image in pulled if not any(image in own for own in found.values())]:
        # What an operator pulls may follow from several objects together.
        found.setdefault(next((obj for obj in objects if obj.is_custom), Place("Images")), []).extend(rest)
    return found
