"""Finds the fields in which two objects differ, also inside a ConfigMap's files, and describes each in a line."""

import difflib
import json
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from cdk8s_gpu.analysis.diff.data import fingerprint, same
from cdk8s_gpu.analysis.reading.documents import parse_documents
from cdk8s_gpu.analysis.reading.parsed import ParseError
from cdk8s_gpu.model.images import parse_image
from cdk8s_gpu.model.manifests import dig
from cdk8s_gpu.model.quantities import Quantity
from cdk8s_gpu.model.secrets import Hide, masked

_LONGEST_VALUE = 160
_ITEM_KEYS = ("mountPath", "name", "condition", "type")
"""The keys that may name the items of a list, in the order in which they are tried."""
_DESCRIBED_BY_KEY = ("annotations", "binaryData", "data", "labels")
"""These mappings are described key by key, even if they are added or removed as a whole."""
_DATA_SUFFIXES = ("", ".conf", ".json", ".yaml", ".yml")
_MOST_LINES_MATCHED = 2000
"""Matching lines takes quadratic time at worst. Beyond this many, added and removed lines are only listed."""


class ListItem(str):
    """A step of a path that picks an item of a list: by its name if it has one, since an index would shift."""


class Difference(NamedTuple):
    """One changed field. `None` stands for an absent value."""

    path: tuple[str, ...]
    old: Any
    new: Any
    part_of: "Difference | None" = None
    """The mapping around this field, such as a probe, if all of it is added or removed. Reports show that instead."""

    def under(self, dotted: str) -> bool:
        """Returns whether this field is at or inside a path such as `spec.selector`. `*` matches any one step."""
        steps = dotted.split(".")
        pairs = zip(steps, self.path, strict=False)
        return len(self.path) >= len(steps) and all(wanted in ("*", step) for wanted, step in pairs)

    @property
    def outermost(self) -> "Difference":
        """Returns the difference that reports show for this one."""
        return self.part_of or self

    @property
    def same_amount(self) -> bool:
        """Returns whether only the unit of a quantity changes, as from `1Ki` to `1024`."""
        return isinstance(self.old, Quantity) and isinstance(self.new, Quantity) and self.old.amount == self.new.amount


def differences(old: Any, new: Any, path: tuple[str, ...] = ()) -> Iterator[Difference]:
    """Yields the innermost fields in which two values differ. `path` is where they stand in their object."""
    if same(old, new):
        return
    if _both(dict, old, new) and (old or new):
        yield from _in_mappings(old, new, path)
    elif _both(list, old, new) and (old or new) and (key := _item_key(old or [], new or [])):
        yield from _in_named_items(old or [], new or [], key, path)
    elif isinstance(old, list) and isinstance(new, list) and _edited_in_place(old, new):
        for index, (was, now) in enumerate(zip(old, new, strict=True)):
            yield from differences(was, now, (*path, ListItem(index)))
    elif fingerprint(old) != fingerprint(new):  # NaN is unequal to itself.
        yield Difference(path, old, new)


def _both(kind: type, old: Any, new: Any) -> bool:
    """Returns whether each value is either absent or of this type."""
    return all(side is None or isinstance(side, kind) for side in (old, new))


def _in_mappings(old: Any, new: Any, path: tuple[str, ...]) -> Iterator[Difference]:
    whole = None
    if (old is None or new is None) and path[-1] not in _DESCRIBED_BY_KEY:
        whole = Difference(path, old, new)
    old, new = old or {}, new or {}
    for key in sorted({*old, *new}):
        for difference in differences(old.get(key), new.get(key), (*path, key)):
            yield difference._replace(part_of=whole) if whole else difference


def _item_key(old: list[Any], new: list[Any]) -> str | None:
    """Returns the key that gives each item a name of its own in both lists, if there is one."""
    for key in _ITEM_KEYS:
        if _names_each_item(key, old) and _names_each_item(key, new):
            return key
    return None


def _names_each_item(key: str, items: list[Any]) -> bool:
    names = [dig(item, key) for item in items]
    return all(isinstance(name, str) for name in names) and len(set(names)) == len(names)


def _in_named_items(old: list[Any], new: list[Any], key: str, path: tuple[str, ...]) -> Iterator[Difference]:
    was = {item[key]: item for item in old}
    now = {item[key]: item for item in new}
    for name in was | now:
        if name in was and name in now:
            yield from differences(was[name], now[name], (*path, ListItem(name)))
        else:
            yield Difference((*path, ListItem(name)), was.get(name), now.get(name))
    old_order = [name for name in was if name in now]
    new_order = [name for name in now if name in was]
    if old_order != new_order:
        yield Difference(path, old_order, new_order)


def _edited_in_place(old: list[Any], new: list[Any]) -> bool:
    """Returns whether two lists differ in just one item, and that is a mapping whose fields can be named."""
    if len(old) != len(new):
        return False
    changed = [(was, now) for was, now in zip(old, new, strict=True) if fingerprint(was) != fingerprint(now)]
    return len(changed) == 1 and all(isinstance(side, dict) for side in changed[0])


def dotted(path: tuple[str, ...]) -> str:
    """Returns a path as text, such as `spec.containers[agent].image` or `metadata.labels["example.com/team"]`."""
    text = ""
    for step in path:
        if isinstance(step, ListItem):
            text += f"[{step}]"
        elif re.fullmatch(r"[\w-]+", step):
            text += f".{step}"
        else:
            text += f"[{json.dumps(step, ensure_ascii=False)}]"
    return text.removeprefix(".")


def describe(difference: Difference, *, secret: bool = False) -> str:
    """Returns one line about a changed field. With `secret`, it shows no value."""
    path, old, new, _ = difference
    if old is None or new is None:
        verb, value = ("added", new) if old is None else ("removed", old)
        what = verb if secret else f"{verb} {_shown(value)}"
    elif secret or (path[-2:-1] == ("annotations",) and path[-1].startswith("checksum/")):
        what = "changed"
    elif isinstance(old, list) and isinstance(new, list):
        what = _describe_items(old, new)
    elif isinstance(old, str) and isinstance(new, str) and ("\n" in old or "\n" in new):
        what = _describe_lines(old, new)
    else:
        what = f"{_shown(old)} -> {_shown(new)}"
    return f"{dotted(path)}: {what}"


def new_version(difference: Difference) -> str:
    """Returns a text such as `agent v1 -> v2` if only an image's tag or digest changes. Otherwise it is empty."""
    path, old, new, _ = difference
    if path[-1] != "image" or path[0] != "spec" or not (isinstance(old, str) and isinstance(new, str)):
        return ""
    was, now = parse_image(old), parse_image(new)
    if (was.registry, was.repository) != (now.registry, now.repository):
        return ""
    versions = ("@".join(filter(None, (image.tag, image.digest))) or "untagged" for image in (was, now))
    return f"{now.repository.rpartition('/')[2]} {' -> '.join(versions)}"


def _describe_items(old: list[Any], new: list[Any]) -> str:
    was, now = Counter(map(fingerprint, old)), Counter(map(fingerprint, new))
    parts = []
    for verb, found in (("removed", was - now), ("added", now - was)):
        if found:
            items = [json.loads(item) for item in found.elements()]
            parts.append(f"{verb} {_shown(items)}")
    return ", ".join(parts) or "reordered"


def _describe_lines(old: str, new: str) -> str:
    old_lines, new_lines = old.splitlines(), new.splitlines()
    return "line ends changed" if old_lines == new_lines else f"lines {_describe_items(old_lines, new_lines)}"


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 3] + "..."


def is_file(difference: Difference) -> bool:
    """Returns whether the text under one key of a ConfigMap changes."""
    return difference.under("data.*") and isinstance(difference.old, str) and isinstance(difference.new, str)


def file_changes(difference: Difference, hide: Hide) -> Iterator[str]:
    """Yields lines about one file of a ConfigMap. YAML and JSON are compared as data, and other text line by line.

    It yields nothing if the file holds the same data in another spelling.
    """
    name = difference.path[1]
    old, new = (masked(_parsed(name, text), hide=hide) for text in (difference.old, difference.new))
    if old is not None and new is not None:
        if fingerprint(old) == fingerprint(new):
            return
        if inner := list(differences(old, new, difference.path)):
            yield from dict.fromkeys(describe(part.outermost) for part in inner)
            return
    yield from _text_changes(difference)


def _parsed(name: str, text: str) -> Any:
    """Returns a file's mappings or lists, or None if it is plain text. A script counts as text, even if it parses."""
    if posixpath.splitext(name)[1].lower() not in _DATA_SUFFIXES or text.startswith("#!"):
        return None
    try:
        documents = [document.data for document in parse_documents(text)]
    except ParseError:
        return None
    if not (documents and all(isinstance(document, dict | list) for document in documents)):
        return None
    return documents[0] if len(documents) == 1 else documents


def _text_changes(difference: Difference) -> Iterator[str]:
    old, new = difference.old.splitlines(), difference.new.splitlines()
    if old == new or not 1 < max(len(old), len(new)) <= _MOST_LINES_MATCHED:
        yield describe(difference)
        return
    yield f"{dotted(difference.path)}:"
    yield from list(difflib.unified_diff(old, new, n=1, lineterm=""))[2:]
