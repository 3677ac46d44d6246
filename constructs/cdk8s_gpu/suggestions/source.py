"""Python source for values and calls. Text becomes source only here, and only as a string literal."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.props import Props, given_props
from cdk8s_gpu.platforms._presets import PRESETS

WIDTH = 120
_INDENT = "    "


class Code(str):
    """A name that is written as it is. It never comes from the input."""


class Call:
    def __init__(self, function: str, /, *arguments: object, **keywords: object) -> None:
        self.function, self.arguments, self.keywords = function, arguments, keywords


def source(value: object, depth: int = 0, prefix: str = "", width: int = WIDTH) -> str:
    """Returns the source of a value, on one line if it fits, or else with an entry on each line.

    A formatter leaves the result alone if its own line length is between `width` and `WIDTH`.
    """
    indent = _INDENT * depth
    line = f"{indent}{prefix}{_one_line(value)}"
    opening, entries, closing = _parts(value)
    if type(value) is str and len(line) >= WIDTH:
        pieces = "".join(f"{indent}{_INDENT}{piece}\n" for piece in _pieces(value, WIDTH - len(indent + _INDENT)))
        return f"{indent}{prefix}(\n{pieces}{indent})"
    if len(line) < width or not entries:
        return line
    inner = "".join(f"{source(entry, depth + 1, label, width)},\n" for label, entry in entries)
    return f"{indent}{prefix}{opening}\n{inner}{indent}{closing}"


def names_in(value: object) -> Iterator[str]:
    """Yields the names that the source of a value needs from `cdk8s_gpu`."""
    value = _as_source(value)
    if isinstance(value, Call):
        yield value.function.partition(".")[0]
    elif isinstance(value, Code) and "." in value:
        yield value.partition(".")[0]
    for _, entry in _parts(value)[1]:
        yield from names_in(entry)


def import_of(names: Sequence[str], width: int = WIDTH) -> str:
    """Returns the statement that imports these names from the library, in the order given."""
    line = f"from cdk8s_gpu import {', '.join(names)}"
    wrapped = ["from cdk8s_gpu import (", *(f"    {name}," for name in names), ")"]
    return line if len(line) <= width else "\n".join(wrapped)


def _one_line(value: object) -> str:
    opening, entries, closing = _parts(value)
    return opening + ", ".join(label + _one_line(entry) for label, entry in entries) + closing


def _parts(value: object) -> tuple[str, list[tuple[str, object]], str]:
    value = _as_source(value)
    if isinstance(value, Call):
        keywords = [(f"{name}=", entry) for name, entry in value.keywords.items()]
        return f"{value.function}(", [*(("", argument) for argument in value.arguments), *keywords], ")"
    if isinstance(value, Mapping):
        return "{", [(f"{_literal(key)}: ", entry) for key, entry in value.items()], "}"
    if isinstance(value, list | tuple):
        return "[", [("", entry) for entry in value], "]"
    return (value if isinstance(value, Code) else _literal(value)), [], ""


def _as_source(value: object) -> object:
    if isinstance(value, Platform):
        name = f"platforms.{value.name.upper().replace('-', '_')}"
        changes = {key: entry for key, entry in value if entry != getattr(PRESETS[value.name], key)}
        return Call(f"{name}.replace", **changes) if changes else Code(name)
    if isinstance(value, Props):
        keywords = given_props(value)
        positional = [key for key, field in type(value).model_fields.items() if field.kw_only is False]
        arguments = [keywords.pop(key) for key in itertools.takewhile(keywords.__contains__, positional)]
        return Call(type(value).__name__, *arguments, **keywords)
    return value


def _pieces(text: str, room: int) -> Iterator[str]:
    """Yields literals that Python joins into the text: one if that fits, or else at least one for each of its lines."""
    for rest in [text] if len(_literal(text)) <= room else text.splitlines(keepends=True):
        while rest:
            end = min(len(rest), room)
            while end > 1 and len(_literal(rest[:end])) > room:
                end -= 1
            end = end if end == len(rest) else rest.rfind(" ", 0, end) + 1 or end
            yield _literal(rest[:end])
            rest = rest[end:]


def _literal(value: object) -> str:
    """Returns a Python literal. Text gets the quotes that need fewer escapes, as formatters choose them."""
    if not isinstance(value, str):
        return ascii(value).replace("e+", "e")
    quote = "'" if value.count('"') > value.count("'") else '"'
    return quote + value.encode("unicode_escape").decode("ascii").replace(quote, f"\\{quote}") + quote
