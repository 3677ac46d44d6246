"""A chart's keys and defaults, and Helm's rules for laying values over them.

Keys are declared as nested dicts. A leaf is its default, or its type if the default is null (`object` for any type).
A map whose keys are the user's to choose is an `Open`.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from cdk8s_gpu.model import ConfigError, Json, shown, suggest
from cdk8s_gpu.model.secrets import masked

KeyPath = tuple[str, ...]

IGNORE_ADVICE = "add {!r} to `ignore`"
"""How a caller in Python passes over an unknown key. The key's path is filled in."""

_WANTED: dict[type, str] = {
    bool: "true or false, without quotes. Where the chart tests the key, any text has meant true",
    int: "a whole number",
    str: "text, in quotes",
    list: "a list",
    dict: "a map",
}


@dataclass(frozen=True)
class Open:
    """A map whose keys are the user's to choose."""

    default: Json = field(default_factory=dict)
    always_listed: bool = True
    """Whether `helm get values --all` always lists it, so that its absence means that the user removed it."""


class Removable(dict[str, Any]):
    """A section that the chart can do without, so that it may be null."""


def defaults_of(keys: Any) -> Any:
    if isinstance(keys, dict):
        return {name: defaults_of(inner) for name, inner in keys.items()}
    if isinstance(keys, Open):
        return keys.default
    return None if isinstance(keys, type) else keys


def merged(below: Any, above: Any) -> Any:
    """Lays `above` over `below`: maps are merged, and anything else is replaced.

    A null stays in the result, since it must also remove the chart's default.
    """
    if not (isinstance(below, dict) and isinstance(above, dict)):
        return above
    return below | {name: merged(below.get(name), value) for name, value in above.items()}


def without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: without_nulls(inner) for name, inner in value.items() if inner is not None}
    return [without_nulls(entry) for entry in value] if isinstance(value, list) else value


def difference(below: Json, whole: Json) -> Json:
    """Returns the least that must be merged over `below` to give `whole`."""
    changes: Json = {name: None for name, value in below.items() if value is not None and name not in whole}
    for name, value in whole.items():
        if isinstance(value, dict) and isinstance(below.get(name), dict):
            if inner := difference(below[name], value):
                changes[name] = inner
        elif value != below.get(name):
            changes[name] = value
    return changes


def leaves(value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    if isinstance(value, dict) and value:
        for name, inner in value.items():
            yield from leaves(inner, (*path, name))
    elif path:
        yield path, value


def same(value: Any, default: Any) -> bool:
    """Tells whether a value equals its default. Templates do not tell one kind of empty value from another."""
    return bool(value == default or (value in (None, "", [], {}) and not default))


def set_by_user(computed: Json, keys: Json) -> Json:
    """Returns what the user must have set for Helm to compute these values.

    Helm leaves out a key that a null removed, so such a key comes back as null.
    """
    found: Json = {}
    for name, key in keys.items():
        default, value = defaults_of(key), computed.get(name)
        if name not in computed:
            # Other absent keys are those of another version of the chart.
            removable = isinstance(key, list) or (isinstance(key, Open) and key.always_listed)
            if default and (removable or name == "priorityClassName"):
                found[name] = None
        elif isinstance(value, dict) and isinstance(key, dict | Open):
            inner = set_by_user(value, key) if isinstance(key, dict) else difference(default, value)
            if inner:
                found[name] = inner
        elif not same(value, default):
            found[name] = value
    return found


def checked(given: Json, keys: Json, problems: list[str], path: KeyPath, ignore_advice: str) -> Json:
    """Returns `given` with each value converted to its key's type, and adds what is wrong to `problems`."""
    result: Json = {}
    for name, value in given.items():
        where = ".".join((*path, name))
        if name not in keys:
            advice = f"{_hint(name, keys, path)} Helm ignores it. To pass it over, {ignore_advice.format(where)}."
            problems.append(f"{where}: the chart has no such key. {advice}")
            continue
        try:
            result[name] = _typed(value, keys[name])
        except ConfigError as error:
            problems.append(f"{where}: {error}")
            continue
        if isinstance(keys[name], dict) and result[name]:
            result[name] = checked(result[name], keys[name], problems, (*path, name), ignore_advice)
    return result


def section_with_values(given: Json, keys: Json) -> KeyPath:
    """Returns where the chart's values seem to be in a file that has none of its keys at the top, or else `()`."""
    if (given.keys() - {"global"}) & keys.keys():
        return ()
    sections: list[tuple[KeyPath, Any]] = [((name,), value) for name, value in given.items() if name != "global"]
    best, most = KeyPath(), 0
    for path, value in sections:  # The list grows, so that it is searched level by level.
        if isinstance(value, dict):
            count = len(value.keys() & keys.keys() - {"enabled"})
            if count > most:
                best, most = path, count
            sections += [((*path, name), inner) for name, inner in value.items()]
        elif isinstance(value, list):
            sections += [((*path, str(index)), entry) for index, entry in enumerate(value)]
    return best


def _hint(name: str, keys: Json, path: KeyPath) -> str:
    if name.partition(".")[0] in keys:
        return "In a values file, write each part of a dotted path as a map of its own."
    hint = suggest(name, keys)
    places = [".".join((*path, *place)) for place in _places(name, keys)]
    if places and not hint.startswith("Did"):
        return f"Did you mean {' or '.join(map(repr, places[:3]))}?"
    return hint


def _places(name: str, keys: Json) -> Iterator[KeyPath]:
    """Yields each path at which a key may belong that has lost its indentation."""
    for section, inner in keys.items():
        if isinstance(inner, dict):
            if name in inner:
                yield section, name
            yield from ((section, *place) for place in _places(name, inner))


def _type_of(key: Any) -> type:
    if isinstance(key, dict | Open):
        return dict
    return key if isinstance(key, type) else type(key)


def _typed(value: Any, key: Any) -> Any:
    wanted = _type_of(key)
    if not value and value != {} and type(key) is dict:
        raise ConfigError(
            f"it is {json.dumps(value)}, which to Helm removes the whole section with its defaults. "
            "Delete the line, or indent its keys below it."
        )
    if value is None or wanted is object or type(value) is wanted:
        return value
    if not value and not (wanted is int and value is False):
        # A template takes false, 0, "", [] and {} as empty. Only a map is merged, so the others replace a default map.
        return wanted() if wanted in (list, str) else None
    # A template prints 8080 and "8080" alike.
    if wanted is int and isinstance(value, str) and re.fullmatch(r"0|[1-9][0-9]{0,17}", value):
        return int(value)
    if wanted is bool and value == "true":
        return True
    if wanted is str and type(value) is int:
        return str(value)
    raise ConfigError(f"got {shown(masked(value))}. Give {_WANTED[wanted]}.")
