"""What every format of `cluster.facts` has in common: it is JSON, and states its format and its cluster's name."""

import json
from pathlib import Path

from cdk8s_gpu.analysis.reading import read_documents
from cdk8s_gpu.model import ConfigError, Json, shown
from cdk8s_gpu.model.manifests import FACTS_FILE, generated_notice

FORMAT = 3
_READABLE = (2, FORMAT)
"""Output of format 1 has no such file. Format 3 adds fields to format 2, and changes none."""

REPAIR = "It is generated: delete it, and run synthesis again."


class NewerFormat(ConfigError):
    """The file comes from a later release."""


def facts_text(name: str, facts: Json) -> bytes:
    document = {"notice": generated_notice(FACTS_FILE), "format": FORMAT, "name": name, **facts}
    return json.dumps(document, indent=2).encode() + b"\n"


def read_document(path: Path) -> Json:
    """Returns the file's data, which has a `name` and a `format` that this release reads."""
    try:
        documents = read_documents(path)
    except ConfigError as error:
        raise ConfigError(f"{error}\n{REPAIR}") from None
    document = documents[0] if len(documents) == 1 and isinstance(documents[0], dict) else {}
    version = document.get("format")
    if type(version) is int and version > FORMAT:
        raise NewerFormat(
            f"{path}: its format is {version}, and this release of cdk8s-gpu reads formats up to {FORMAT}. "
            "Upgrade cdk8s-gpu. To go back to this release, delete the file and run synthesis again."
        )
    if version not in _READABLE or not isinstance(document.get("name"), str):
        seen = f"its format is {shown(version)}" if version not in (None, *_READABLE) else "it lacks `format` or `name`"
        raise ConfigError(f"{path}: the file is damaged: {seen}. {REPAIR}")
    return document
