"""JSON to plain data: one value, or several in a row as `jq` writes them."""

import json
import re
from collections.abc import Iterator, Set
from typing import Any

from cdk8s_gpu.analysis.reading.parsed import MAX_DEPTH, TOO_DEEP, Document, ParseError
from cdk8s_gpu.analysis.reading.scalars import decimal

_NOT_SPACE = re.compile(r"\S")


class Decoder(json.JSONDecoder):
    """Notes where each entry of an outermost list starts.

    Only `json`'s scanner in Python lets that be seen. Its fast scanner reads the entries themselves.
    """

    def __init__(self, unneeded: Set[str]) -> None:
        super().__init__(parse_float=decimal, parse_constant=decimal)
        self._unneeded = unneeded
        self._position, self._line = 0, 1
        self._lines_by_list: dict[int, list[int]] = {}
        self._scan_fast = json.scanner.make_scanner(self)  # type: ignore[attr-defined]
        self._parse_list, self.parse_array = self.parse_array, self._list  # type: ignore[has-type]
        self.scan_once = json.scanner.py_make_scanner(self)  # type: ignore[attr-defined]

    def documents(self, text: str) -> Iterator[Document]:
        end = 0
        while start := _NOT_SPACE.search(text, end):
            line = self._line_at(text, start.start())
            if start[0] not in "[{":
                raise json.JSONDecodeError("Expecting '{' or the end of the file", text, start.start())
            try:
                data, end = self.raw_decode(text, start.start())
            except json.JSONDecodeError:
                raise
            except (RecursionError, ValueError) as error:
                raise ParseError(self._line, TOO_DEEP if isinstance(error, RecursionError) else str(error)) from None
            if _is_too_deep(data):
                raise ParseError(line, TOO_DEEP)
            items = data.get("items") if isinstance(data, dict) else data
            yield Document(data, line, self._lines_by_list.get(id(items), ()))

    def _list(self, start: Any, _scan: Any, *options: Any) -> Any:
        def scan_entry(text: str, position: int) -> Any:
            lines.append(self._line_at(text, position))
            entry, end = self._scan_fast(text, position)
            for section in entry.values() if isinstance(entry, dict) else ():
                if isinstance(section, dict):
                    section.update({key: [] for key in self._unneeded if isinstance(section.get(key), list)})
            return entry, end

        lines: list[int] = []
        entries, end = self._parse_list(start, scan_entry, *options)
        self._lines_by_list[id(entries)] = lines
        return entries, end

    def _line_at(self, text: str, position: int) -> int:
        self._line += text.count("\n", self._position, position)
        self._position = position
        return self._line


def _is_too_deep(data: Any) -> bool:
    level = [data]
    for _ in range(MAX_DEPTH):
        below = []
        for outer in level:
            for inner in outer.values() if type(outer) is dict else outer:
                if type(inner) is dict or type(inner) is list:
                    below.append(inner)
        if not below:
            return False
        level = below
    return True
