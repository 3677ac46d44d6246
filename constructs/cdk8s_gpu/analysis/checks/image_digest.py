"""Images that a cluster means to pin, and does not."""

from cdk8s_gpu.analysis.checks.base import ClusterView, define
from cdk8s_gpu.analysis.finding import Finding, Findings, Place, Prop, Subject
from cdk8s_gpu.analysis.images import images_in
from cdk8s_gpu.model import listed
from cdk8s_gpu.model.images import unused_digests

_DIGESTS = [Prop("digests", of="`Images`")]


@define(
    "image-digest",
    "error or warning",
    finds="an image that `Images.digests` does not pin",
    remedy="Add the image to `Images.digests`, under its present tag.",
)
def check(cluster: ClusterView) -> Findings:
    """With `require_digests`, each image without a digest is an error. An entry that was left at another tag of the
    same repository is a warning, since the new image is then pulled unpinned.
    """
    if not (images := cluster.images):
        return
    for subject, pulled in _by_object(cluster).items():
        if images.require_digests and (loose := [image for image in pulled if "@" not in image]):
            problem = f"require_digests is set, and there is no digest for {listed(loose)}"
            remedy = "Add it to Images.digests. In a chart or an object of your own, write the digest in the image."
            yield Finding("error", subject, f"{problem} in it.", remedy, _DIGESTS)
        for problem in unused_digests(images, pulled):
            yield Finding("warning", subject, problem, "Update that entry, or remove it.", _DIGESTS)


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
