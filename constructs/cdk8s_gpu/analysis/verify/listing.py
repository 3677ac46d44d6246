"""The objects of a live file, one at a time. A large cluster's list is too big to hold as text and as data."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from cdk8s_gpu.analysis.reading import Manifest
from cdk8s_gpu.analysis.reading.documents import locate_documents
from cdk8s_gpu.analysis.reading.manifests import objects_in
from cdk8s_gpu.analysis.reading.parsed import Document
from cdk8s_gpu.analysis.reading.text import STDIN, display_name
from cdk8s_gpu.model import ConfigError

STREAM_FROM_BYTES = 2**24
_PIECE = 2**18  # In characters. Much larger pieces are slower, since they leave the processor's cache.
_LARGEST_OBJECT = 2**23  # etcd stores at most 1.5 MiB, to which kubectl adds its indentation.

_START = re.compile(r'\s*\{\s*"apiVersion":\s*"v1",\s*("kind":\s*"List",\s*)?"items":\s*\[\s*')
_GAP = re.compile(r"\s*,?\s*")
_END = re.compile(r'\s*\](\s*,\s*("kind":\s*"List"|"metadata":\s*\{[^{}]*\}))*\s*\}\s*')


def live_objects(path: str | Path) -> Iterator[Manifest]:
    """Yields the file's objects. A large file that starts as kubectl's JSON does is read in pieces, at any size."""
    name = display_name(path)
    if str(path) != STDIN and os.path.isfile(path) and Path(path).stat().st_size >= STREAM_FROM_BYTES:  # noqa: PTH113
        with Path(path).open(encoding="utf-8-sig", errors="replace", newline="\n") as file:
            if _START.match(file.read(200)):
                file.seek(0)
                for document in _items(file, name):
                    yield from objects_in(document, name)
                return
    for document in locate_documents(path, unneeded={"images", "managedFields"}):
        if isinstance(document.data, dict) and "items" in document.data and "kind" not in document.data:
            raise ConfigError(f"{name}:{document.line}: the list has no `kind`. The file may have been cut short.")
        if not isinstance(document.data, dict | list):  # It is not quoted, since it may be a pod's description.
            raise ConfigError(f"{name}:{document.line}: this is plain text, and not a list of objects.")
        yield from objects_in(document, name)


def _items(file: TextIO, name: str) -> Iterator[Document]:
    """Yields the entries of one list, or of several in a row, each with the line on which it starts."""
    decode = json.JSONDecoder().raw_decode
    text, position, line, in_list = "", 0, 1, False
    while True:
        if len(text) - position < _PIECE // 4:
            text, position = text[position:] + file.read(_PIECE), 0
        start = position
        if not in_list and position == len(text):
            return
        if found := (_END if in_list else _START).match(text, position):
            position, in_list = found.end(), not in_list
        else:
            found = _GAP.match(text, position) if in_list else None
            try:
                item, position = decode(text, found.end() if found else len(text))
            except (ValueError, RecursionError):
                if len(text) - position < _LARGEST_OBJECT and (more := file.read(_PIECE)):
                    text += more  # The object may only be longer than what was read of it.
                    continue
                cause = "what starts here is not valid JSON. The file may have been cut short."
                raise ConfigError(f"{name}:{line}: {cause}") from None
            yield Document(item, line + (found[0].count("\n") if found else 0))
        line += text.count("\n", start, position)
