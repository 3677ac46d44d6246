"""YAML in which every string reaches the API server as it was given.

cdk8s's writer, and PyYAML's defaults, leave some strings unquoted that kubectl reads as numbers or booleans, and put
text in block scalars that cannot hold it. So the style of each scalar is chosen here, and PyYAML does the rest.
"""

import functools
import json
import re
from collections.abc import Mapping
from typing import Any

import yaml

_WORD = re.compile(r"[A-Za-z/][A-Za-z0-9_./-]*")
_KEYWORDS = frozenset(("false", "n", "no", "null", "off", "on", "true", "y", "yes"))  # YAML 1.1's, in any case.
_as_json = json.JSONEncoder(check_circular=False).encode


def to_yaml(document: Mapping[str, Any], indent: bytes = b"") -> bytes:
    """Returns one document in UTF-8, without its `---`. A key whose value is `None` is left out."""
    parts: list[bytes] = []
    for key, value in document.items():
        if key in ("metadata", "spec", "template") and type(value) is dict and any(value.values()):
            parts += indent, key.encode(), b":\n", to_yaml(value, indent + b"  ")
        elif value is not None:
            parts.append(_field(_as_json({key: value}), indent))
    return b"".join(parts)


@functools.lru_cache(maxsize=1024)  # The clusters of a fleet share most of the fields of their objects and pods.
def _field(field: str, indent: bytes) -> bytes:
    """Returns the YAML for one field, which is given as JSON so that it can be the key of the memo."""
    written: str = yaml.dump(json.loads(field), Dumper=_Dumper, width=2**30, allow_unicode=True)
    # After text that ends in a blank line, the emitter ends the document. Here more keys may follow.
    written = written.removesuffix("...\n") if written.endswith("\n...\n") else written
    return re.sub(rb"(?m)^(?=.)", indent, written.encode())


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def resolve(self, kind: object, value: object, implicit: object) -> str:
        """Returns no tag, since none is ever written. Working one out would take most of the time."""
        return ""

    def represent_data(self, data: Any) -> yaml.Node:
        represent = self.represent_data
        if isinstance(data, str):
            return yaml.ScalarNode("", data, style=_style(data))
        if isinstance(data, dict):
            fields = [(represent(key), represent(value)) for key, value in data.items() if value is not None]
            return yaml.MappingNode("", fields)
        if isinstance(data, list):
            return yaml.SequenceNode("", [represent(entry) for entry in data])
        return yaml.ScalarNode("", re.sub(r"^(-?\d+)e", r"\1.0e", json.dumps(data)))  # YAML 1.1 reads 1e-07 as text.


@functools.lru_cache(maxsize=4096)
def _style(text: str) -> str | None:
    if _WORD.fullmatch(text) and text.lower() not in _KEYWORDS:
        return None
    return "|" if "\n" in text and text.replace("\n", "").isprintable() else '"'
