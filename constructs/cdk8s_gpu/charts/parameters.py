"""Sets one value by its path, as Helm's `--set` does."""

import re
from collections.abc import Sequence
from typing import Any

from cdk8s_gpu.analysis.inventory import dig
from cdk8s_gpu.model import ConfigError, Json, shown

_KEY = r"((?:\\.|[^.\[\\])+)"
_INDEX = r"\[([0-9]{1,3})\]"
_WORDS = {"true": True, "false": False, "null": None}
_MOST_STEPS = 30  # Helm's own limit.


def with_parameter(data: Json, name: str, value: Any, source: str, files: Json | None = None) -> Json:
    """Returns a copy of `data` with the value at a path such as `tolerations[0].key`.

    `files` are the values of the files below `data`. An index into a list of theirs keeps the rest of that list.
    """
    if not re.fullmatch(rf"{_KEY}(\.{_KEY}|{_INDEX})*", name):
        raise ConfigError(f"{source}: got the parameter {shown(name)}. Give a path such as tolerations[0].key.")
    steps = [int(at) if at else re.sub(r"\\(.)", r"\1", key) for at, key in re.findall(f"{_INDEX}|{_KEY}", name)]
    if len(steps) > _MOST_STEPS:
        problem = f"the parameter {shown(name)} has {len(steps):,} parts, and Helm takes at most {_MOST_STEPS}"
        raise ConfigError(f"{source}: {problem}. Correct its name.")
    return dict(_assigned(data, files, steps, value))


def parsed_value(text: str, *, as_text: bool = False) -> Any:
    """Returns what `--set` makes of a value, or what `--set-string` makes of it."""
    if text.startswith("{") and text.endswith("}"):
        return [_scalar(entry, as_text) for entry in re.split(r"(?<!\\),", text[1:-1])]
    return _scalar(text, as_text)


def _scalar(text: str, as_text: bool) -> Any:
    if not as_text and re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text):
        return int(text)
    plain = re.sub(r"\\(.)", r"\1", text)
    return plain if as_text else _WORDS.get(text.lower(), plain)


def _assigned(own: Any, below: Any, steps: Sequence[str | int], value: Any) -> Any:
    if not steps:
        return value
    step = steps[0]
    if isinstance(step, int):
        old = below if own is None else own
        entries = list(old) if isinstance(old, list) else []
        entries += [None] * (step + 1 - len(entries))
        entries[step] = _assigned(entries[step], None, steps[1:], value)
        return entries
    fields = own if isinstance(own, dict) else {}
    return fields | {step: _assigned(fields.get(step), dig(below, step), steps[1:], value)}
