"""What the ClusterPolicy and the NVIDIADrivers share: how they are patched, and how they name their images."""

from typing import Any

from cdk8s_gpu.agents.nvidia_operator.fields import SCHEMAS
from cdk8s_gpu.agents.nvidia_operator.releases import Release
from cdk8s_gpu.agents.nvidia_operator.sections import image_in
from cdk8s_gpu.analysis.inventory import dig
from cdk8s_gpu.model import ConfigError, Json, listed, tag_of
from cdk8s_gpu.model.images import overridden, parse_image
from cdk8s_gpu.model.manifests import copied
from cdk8s_gpu.render.crds import check_fields
from cdk8s_gpu.render.patch import apply_patch
from cdk8s_gpu.render.schema import plain
from cdk8s_gpu.render.target import Target

_IMAGE_FIELDS = ("repository", "image", "version")


def patched(draft: Json, patch: Any, release: Release, prop: str) -> Json:
    """Returns the draft without the fields that the release lacks, and with the user's patch, which must fit it."""
    kind, body = draft["kind"], copied(plain(draft))
    for path in release.missing_fields(kind):
        *parents, key = path.split(".")
        (dig(body["spec"], *parents) or {}).pop(key, None)
    if not patch:
        return dict(body)
    body = copied(plain(apply_patch(body, patch, prop), prop))
    check_fields(body, SCHEMAS[kind], kind, prop)
    if dig(body, "metadata", "name") != draft["metadata"]["name"] or dig(body, "metadata", "namespace"):
        name_prop = "policy_name" if kind == "ClusterPolicy" else "name"
        raise ConfigError(f"{prop} changes the {kind}'s name, or gives it a namespace. Use {name_prop}.")
    for path, since in release.unknown_fields(kind, body.get("spec")):
        raise ConfigError(
            f"{prop}.spec.{path}: release {release.tag} has no such field. Take it out, or move to {tag_of(since)}."
        )
    return dict(body)


def name_image(fields: Json, pinned: str, changes: object, prop: str) -> None:
    """Completes the three fields of a section's image from the pinned one. `changes` is the section's patch."""
    given = {key: fields[key] for key in _IMAGE_FIELDS if fields.get(key)}
    whole = given.get("image", "") if "/" in given.get("image", "") and not dig(changes, "repository") else ""
    image = whole or image_in((_image_fields(pinned) if pinned else {}) | given)
    reference = parse_image(image)
    if not (reference.tag or reference.digest) or (whole and dig(changes, "version")):
        raise ConfigError(f"{prop}: give {listed(list(_IMAGE_FIELDS))}, or one whole reference as image.")
    fields |= _image_fields(image)


def apply_image_rules(fields: Json, target: Target, *, suffixed: bool = False) -> None:
    """Applies the cluster's rules to a section's image. With `suffixed`, the operator adds the system to its tag."""
    images, image = target.cluster.images, image_in(fields)
    resolved = target.image(image)
    if suffixed and "@" not in resolved:
        upstream = overridden(images, image)
        tags = [key for key in images.digests if key.startswith((f"{upstream}-", f"{resolved}-"))]
        if len({images.digests[tag] for tag in tags}) > 1:
            raise ConfigError(f"Images.digests has {listed(tags)}, and a driver holds one digest. Keep this cluster's.")
        if tags:
            resolved += f"@{images.digests[tags[0]]}"
    fields |= _image_fields(resolved)
    if images.pull_secrets:
        fields.setdefault("imagePullSecrets", list(images.pull_secrets))


def _image_fields(image: str) -> dict[str, str]:
    reference = parse_image(image)
    repository, _, name = f"{reference.registry}/{reference.repository}".rpartition("/")
    return {"repository": repository, "image": name, "version": reference.digest or reference.tag}
