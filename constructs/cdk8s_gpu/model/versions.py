"""Versions of Kubernetes, of charts and of images."""

import re

from cdk8s_gpu.model.errors import ConfigError, shown

Version = tuple[int, ...]

_VERSION = re.compile(r"v?([0-9]{1,4})\.([0-9]{1,4})(?:\.([0-9]{1,4}))?(?:[._+-]\S*)?")


def version_in(text: object, parts: int = 3) -> Version:
    """Returns the first numbers of a version such as `v1.30.2-gke.100`. It is empty if there are fewer than `parts`."""
    found = _VERSION.fullmatch(text) if isinstance(text, str) else None
    return tuple(map(int, found.groups()[:parts])) if found and found[parts] else ()


def kubernetes_version(text: object, where: str = "kubernetes") -> Version:
    if not (version := version_in(text, 2)):
        raise ConfigError(f'{where}: got {shown(text)}. Give the version as a string, such as "1.34".')
    return version


def version_text(version: Version) -> str:
    return ".".join(map(str, version))


def tag_of(version: Version) -> str:
    return f"v{version_text(version)}"
