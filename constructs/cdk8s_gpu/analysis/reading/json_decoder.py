"""JSON to plain data: one value, or several in a row as `jq` writes them."""

import json
import re
from collections.abc import Iterator, Set
from typing import Any

from cdk8s_gpu.analysis.reading.parsed import MAX_DEPTH, TOO_DEEP, Document, ParseError
from cdk8s_gpu.analysis.reading.scalars import decimal

_NOT_SPACE = re.compile(r"\S")
_SPACES = re.compile(r"[ \t\r\n]+")


class Decoder:
    """Reads the entries of a document's list one by one, to note their lines and to drop what is not needed of each."""

    def __init__(self, text: str, unneeded: Set[str]) -> None:
        self._text, self._unneeded = text, unneeded
        self._decode = json.JSONDecoder(parse_float=decimal, parse_constant=decimal).raw_decode
        self._position = 0
        self._counted, self._line = 0, 1

    def documents(self) -> Iterator[Document]:
        while start := _NOT_SPACE.search(self._text, self._position):
            self._position = start.start()
            line = self._current_line()
            if start[0] not in "[{":
                raise self._error("Expecting '{' or the end of the file")
            try:
                data, lines = self._list() if start[0] == "[" else self._mapping()
            except json.JSONDecodeError:
                raise
            except (RecursionError, ValueError) as error:
                raise ParseError(self._line, TOO_DEEP if isinstance(error, RecursionError) else str(error)) from None
            if _is_too_deep(data):
                raise ParseError(line, TOO_DEEP)
            yield Document(data, line, lines)

    def _mapping(self) -> tuple[Any, list[int]]:
        """Returns the mapping, and the line of each of its `items`."""
        data = {}
        lines: list[int] = []
        for _ in self._members("{", "}"):
            self._current_line()  # An error in the value is reported there.
            if not self._text.startswith('"', self._position):
                raise self._error("Expecting property name enclosed in double quotes")
            key = self._value()
            if not self._take(":"):
                raise self._error("Expecting ':' delimiter")
            if key == "items" and self._text.startswith("[", self._position):
                data[key], lines = self._list()
            else:
                data[key] = self._value()
        return data, lines

    def _list(self) -> tuple[Any, list[int]]:
        entries, lines = [], []
        for _ in self._members("[", "]"):
            lines.append(self._current_line())
            entries.append(entry := self._value())
            for section in entry.values() if isinstance(entry, dict) else ():
                if isinstance(section, dict):
                    section.update({key: [] for key in self._unneeded if isinstance(section.get(key), list)})
        return entries, lines

    def _members(self, opening: str, closing: str) -> Iterator[None]:
        """Stops before each member of the list or mapping that starts here. The caller reads that member."""
        self._take(opening)
        if self._take(closing):
            return
        yield
        while self._take(","):
            yield
        if not self._take(closing):
            raise self._error("Expecting ',' delimiter")

    def _value(self) -> Any:
        value, self._position = self._decode(self._text, self._position)
        return value

    def _take(self, mark: str) -> bool:
        """Moves past spaces, and then past this character and its spaces if it comes next."""
        self._skip_spaces()
        if not self._text.startswith(mark, self._position):
            return False
        self._position += 1
        self._skip_spaces()
        return True

    def _skip_spaces(self) -> None:
        if found := _SPACES.match(self._text, self._position):
            self._position = found.end()

    def _current_line(self) -> int:
        self._line += self._text.count("\n", self._counted, self._position)
        self._counted = self._position
        return self._line

    def _error(self, message: str) -> json.JSONDecodeError:
        return json.JSONDecodeError(message, self._text, self._position)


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
