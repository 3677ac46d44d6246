"""Image references, and a cluster's rules for where images come from."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Literal, NamedTuple

import pydantic

from cdk8s_gpu.model.errors import ConfigError, shown
from cdk8s_gpu.model.props import Props
from cdk8s_gpu.model.scalars import DottedName, matching

_HOST = r"[A-Za-z0-9][A-Za-z0-9.-]*(:\d+)?"
_PATH = r"[a-z0-9]+([._-]+[a-z0-9]+)*"
_DIGEST = r"sha256:[0-9a-f]{64}"

Image = Annotated[
    str,
    matching(
        rf"({_HOST}/)?{_PATH}(/{_PATH})*(:\w[\w.-]{{0,127}})?(@{_DIGEST})?",
        "an image such as 'registry.example.com/team/agent:v1'",
    ),
]
_Registry = Annotated[
    str,
    pydantic.AfterValidator(lambda text: text.rstrip("/")),
    matching(rf"{_HOST}(/{_PATH})*", "a host with an optional port and path, such as 'registry.corp:5000/gpu'"),
]
_Replacement = Annotated[
    Image, matching(r".*(:[^/]+|@.+)", "a whole image with its tag or digest, such as 'nvcr.io/nvidia/x:v2'")
]
_Digest = Annotated[str, matching(_DIGEST, "'sha256:' and 64 hexadecimal digits")]


class Reference(NamedTuple):
    """An image reference with Docker Hub's short forms written out. An absent tag or digest is empty."""

    registry: str
    repository: str
    tag: str
    digest: str


def parse_image(image: str) -> Reference:
    name, _, digest = image.partition("@")
    tag = ""
    if ":" in name.rpartition("/")[2]:
        name, _, tag = name.rpartition(":")
    host, slash, path = name.partition("/")
    if not (slash and ("." in host or ":" in host or host == "localhost")):
        host, path = "docker.io", name
    if host == "docker.io" and "/" not in path:
        path = f"library/{path}"
    return Reference(host, path, tag, digest)


class Images(Props):
    """Where a cluster pulls the agents' images from."""

    registry: _Registry | Literal[False] = False
    """Replaces each image's registry and keeps its path: with `registry.corp/gpu`, `nvcr.io/nvidia/x:v1`
    becomes `registry.corp/gpu/nvidia/x:v1`. An image that is already there is left alone."""
    pull_secrets: Sequence[DottedName] = ()
    """Names of Secrets, which you create in the agents' namespaces."""
    overrides: Mapping[Image, _Replacement] = {}
    """From a repository to the image that replaces it wherever an agent or an operand uses it, as for a CVE fix. A key
    with a tag replaces that tag alone. `registry` and `digests` apply to the result."""
    digests: Mapping[Image, _Digest] = {}
    """From image, as `cdk8s-gpu images` prints it with or without `registry`, to the digest to pin it to."""
    require_digests: bool = False
    """Refuse to synthesize while any image in the cluster lacks a digest."""


def repository_of(image: str) -> str:
    """Returns an image's registry and path, without its tag and digest."""
    return "/".join(parse_image(image)[:2])


def source_of(image: str, sources: Mapping[str, str]) -> str:
    """Returns what a mirror's image is a copy of. `sources` maps the mirror's repositories to upstream's."""
    source = sources.get(repository_of(image))
    if not source:
        return image
    _, _, tag, digest = parse_image(image)
    return source + (f":{tag}" if tag else "") + (f"@{digest}" if digest else "")


def overridden(images: Images, image: str) -> str:
    """Returns the image that `overrides` puts in place of this one, or else this one."""
    if not images.overrides:
        return image
    wanted = parse_image(image)
    by_key = {parse_image(key): replacement for key, replacement in images.overrides.items()}
    if exact := by_key.get(wanted) or (wanted.tag and by_key.get(wanted._replace(digest=""))):
        return exact
    replacement = by_key.get(wanted._replace(tag="", digest=""))
    if not replacement:
        return image
    tag = parse_image(replacement).tag
    program, other = _program_in(wanted.tag), _program_in(tag)
    if program == other or not (program or wanted.tag[:1].isdigit()):
        return replacement
    # One repository holds two programs, as in `1.31` and `labeller-1.31`. Each gets its own tag of the new release.
    if not tag.removeprefix(other)[:1].isdigit():
        raise ConfigError(
            f"Images.overrides: {repository_of(image)} holds several programs, and {shown(replacement)} cannot replace "
            f"all of them. Give a tag that is a release's number, or use {image} as the key."
        )
    return f"{repository_of(replacement)}:{program}{tag.removeprefix(other)}"


def _program_in(tag: str) -> str:
    """Returns the one word before the release's number in a tag such as `labeller-1.31`, with its hyphen."""
    found = re.match(r"[a-z]+-(?=[0-9]+\.)", tag)
    return found[0] if found else ""


def resolve_image(images: Images, image: str) -> str:
    """Returns the reference that a cluster pulls in place of `image`."""
    image = overridden(images, image)
    if not images.registry and not images.digests:
        return image
    original = parse_image(image)
    name = image.partition("@")[0]
    if images.registry and not name.startswith(f"{images.registry}/"):
        name = f"{images.registry}/{original.repository}" + (f":{original.tag}" if original.tag else "")
    spellings = (original[:3], parse_image(name)[:3])
    pinned = (digest for key, digest in images.digests.items() if parse_image(key)[:3] in spellings)
    digest = original.digest or next(pinned, "")
    return f"{name}@{digest}" if digest else name


def unused_digests(images: Images, pulled: Sequence[str]) -> Iterator[str]:
    """Yields a warning for each image that `digests` does not pin, though it has an entry for the same repository."""
    for image in pulled:
        reference = parse_image(image)
        keys = [key for key in images.digests if parse_image(resolve_image(images, key))[:2] == reference[:2]]
        if keys and reference.digest not in images.digests.values():
            remedy = "Give the whole reference as `image`" if reference.digest else "Use this tag in its key"
            yield f"Images.digests has an entry for {keys[0]}, which does not apply to {image}. {remedy}."
