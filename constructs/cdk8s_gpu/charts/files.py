"""Reads values files, and the output of `helm get values`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cdk8s_gpu.analysis.inventory import dig
from cdk8s_gpu.analysis.reading.documents import parse_documents
from cdk8s_gpu.analysis.reading.parsed import ParseError
from cdk8s_gpu.analysis.reading.text import display_name, read_text
from cdk8s_gpu.model import ConfigError, Json, shown
from cdk8s_gpu.model.secrets import masked
from cdk8s_gpu.model.warnings import warn

_HEADING = re.compile(r"(?m)\A((?:[ \t]*(?:#.*|---[ \t]*)?\n)*)(USER-SUPPLIED|COMPUTED) VALUES:[ \t]*$")


class Layer(NamedTuple):
    """One YAML document: values, or an object that may hold some."""

    source: str
    data: Json
    computed: bool = False
    """Whether it holds the chart's defaults too, as `helm get values --all` prints them."""


def is_named_object(data: object) -> bool:
    """Tells whether the data has all that identifies a Kubernetes object, as text. The namespace may be missing."""
    parts = (dig(data, "apiVersion"), dig(data, "kind"), dig(data, "metadata", "name"))
    return all(part and isinstance(part, str) for part in (*parts, dig(data, "metadata", "namespace") or "default"))


def read_layers(path: str | Path) -> list[Layer]:
    text, name = read_text(path), display_name(path)
    if not text:
        warn(name, "this file is empty. If a command wrote it, check that the command succeeded.")
    heading = _HEADING.match(text)
    if heading:  # With no values, `null` follows it, and the two together are not YAML.
        text = heading[1] + text[heading.end() :]
    computed = bool(heading and heading[2] == "COMPUTED")
    return [Layer(name, data, computed) for data in parse_maps(text, name)]


def parse_maps(text: str, name: str) -> Iterator[Json]:
    try:
        documents = parse_documents(text)
    except ParseError as error:
        raise ConfigError(f"{name}:{error.line}: {error}") from None
    for data, line, _ in documents:
        if not isinstance(data, dict):
            raise ConfigError(f"{name}:{line}: got {shown(masked(data))}. Give a map of keys to values.")
        yield data
