"""A chart's values, with a record of which have been read, so that the rest can be reported."""

import copy
import functools
from collections.abc import Mapping, Sequence
from typing import Any, Self

from cdk8s_gpu.analysis.inventory import dig
from cdk8s_gpu.charts.files import Layer
from cdk8s_gpu.charts.keys import (
    IGNORE_ADVICE,
    KeyPath,
    checked,
    defaults_of,
    leaves,
    merged,
    same,
    section_with_values,
    set_by_user,
    without_nulls,
)
from cdk8s_gpu.model import ConfigError, Json, Version, shown
from cdk8s_gpu.model.secrets import masked
from cdk8s_gpu.model.versions import version_text
from cdk8s_gpu.render.schema import conform

IGNORED = "listed in `ignore`"

_ABSENT = object()
_ACCOUNTS = "accounts and roles are always rendered, under their workload's name and with no annotations"
_NAMES = "names and selectors depend on the release too; `adopt` takes them from it"
_USUAL_REASONS = {"serviceAccount": _ACCOUNTS, "rbac": _ACCOUNTS, "nameOverride": _NAMES}


class Values:
    """A chart's values over its defaults. Paths are dotted, and relative to the section that `under` has chosen."""

    def __init__(
        self,
        chart: str,
        keys: Json,
        layers: Sequence[Layer],
        ignore: Sequence[str],
        root: str = "",
        *,
        ignore_advice: str = IGNORE_ADVICE,
    ) -> None:
        """Checks the layers against the keys, and merges them.

        If these values are a document inside other values, `root` is the path of the key that holds it.
        """
        self.not_carried: dict[str, str] = {}
        self.version_is_known = True
        """It is False where the chart's default version stands in for the release's."""
        self.for_module = False
        """Whether `migrate` reads them, once, for a module."""
        self.is_live = False
        """Whether the release's manifest will supply its images and its other objects."""
        self.objects: dict[str, list[Json]] = {}
        """The objects that the chart renders from a key and that no construct does, by the key's path."""
        self._chart = chart
        self._ignore = ignore
        self._ignore_advice = ignore_advice
        self._root: KeyPath = (root,) if root else ()
        self._section: KeyPath = ()
        self._read: set[KeyPath] = set()
        self._layers = [self._checked(layer, keys) for layer in layers]
        self._given: Json = functools.reduce(merged, (layer.data for layer in self._layers), {})
        self._defaults: Json = defaults_of(keys)
        self._merged: Json = without_nulls(merged(self._defaults, self._given))

    @property
    def pins_images(self) -> bool:
        """Whether the props name the chart's images and versions, so that a newer library does not move them."""
        return self.version_is_known or self.for_module

    def under(self, path: str) -> Self:
        """Returns a view of one section, which shares the record of what has been read."""
        view = copy.copy(self)
        view._section = self._path(path)
        return view

    def __getitem__(self, path: str) -> Any:
        """Returns the value over its default, or None. The key then counts as carried, so it is not reported."""
        self.accept(path)
        return self.peek(path)

    def accept(self, path: str) -> None:
        """Records that a key is dealt with, and so is everything below it."""
        self._read.add(self._path(path))

    def is_read(self, path: str) -> bool:
        return self._path(path) in self._read

    def peek(self, path: str) -> Any:
        """Returns the value over its default, without recording that it was read."""
        return copy.deepcopy(dig(self._merged, *self._path(path)))

    def given(self, path: str) -> bool:
        """Tells whether the user set the key, even to null."""
        return _dig(self._given, self._path(path)) is not _ABSENT

    def default(self, path: str) -> Any:
        return dig(self._defaults, *self._path(path))

    def typed(self, path: str, type_name: str) -> Any:
        """Returns the value, which must be of a Kubernetes type such as `core.v1.Probe`, or a list of that type."""
        value = self[path]
        try:
            if isinstance(value, list):
                return [conform(entry, type_name, f"[{index}]") for index, entry in enumerate(value)]
            return value and conform(value, type_name)
        except ConfigError as error:
            raise self.error(path, str(error)) from None

    def strings(self, path: str) -> list[str]:
        entries = self[path] or []
        for index, entry in enumerate(entries):
            if not isinstance(entry, str):
                raise self.error(path, f"[{index}]: got {shown(masked(entry))}. Give text, in quotes.")
        return list(entries)

    def document(self, path: str, name: str, keys: Json, documents: Sequence[Json]) -> "Values":
        """Returns the values of a document inside these, in the entry `name` of `path`. Call `finish` on them."""
        layers = [Layer(self._source(path), document) for document in documents]
        root = f"{self.name(path)}.{name}"
        inner = Values(self._chart, keys, layers, self._ignore, root, ignore_advice=self._ignore_advice)
        self.not_carried |= inner.not_carried
        inner.not_carried = self.not_carried
        return inner

    def name(self, path: str) -> str:
        return ".".join((*self._root, *self._path(path)))

    def where(self, path: str) -> str:
        return ": ".join(filter(None, (self._source(path), self.name(path))))

    def error(self, path: str, message: str) -> ConfigError:
        return ConfigError(self.where(path) + (message if message.startswith((".", "[")) else f": {message}"))

    def report(self, path: str, reason: str) -> None:
        """Records that a key is not carried, whether its value is the user's or the chart's."""
        self.accept(path)
        self.not_carried.setdefault(self.name(path), IGNORED if is_ignored(self.name(path), self._ignore) else reason)

    def keep_objects(self, path: str, objects: list[Json]) -> None:
        """Records the objects that the chart renders from a key. Props cannot hold them, and a module can."""
        self.objects[self.name(path)] = objects
        self.report(path, "no construct renders this object; add it to the cluster")

    def leave(self, path: str, reason: str = "") -> None:
        """Reports each unread key at or below `path`, unless it only repeats the chart's default."""
        section = self._path(path)
        given = _dig(self._given, section)
        if given is not _ABSENT:
            for key, value in leaves(given, section):
                is_default = value == {} or same(value, dig(self._defaults, *key))
                is_read = any(key[:length] in self._read for length in range(len(key) + 1))
                if not (is_default or is_read):
                    self.not_carried.setdefault(".".join((*self._root, *key)), reason or _usual_reason(key))
        self._read.add(section)

    def drop_unread(self, version: Version, added: Mapping[Version, str], removed: Mapping[Version, str]) -> None:
        """Reports and forgets the keys that this version of the chart does not read. Call it before reading any.

        Each mapping leads from a version to the paths that came or went with it, with spaces between them.
        """
        unread = [paths for since, paths in added.items() if version < since]
        unread += [paths for since, paths in removed.items() if version >= since]
        for path in " ".join(unread).split():
            if self.given(path):
                if self.peek(path) is not None:
                    self.leave(path, f"version {version_text(version)} of the chart does not read it")
                *section, name = self._path(path)
                del dig(self._given, *section)[name]
                if isinstance(values := dig(self._merged, *section), dict):
                    values[name] = without_nulls(self.default(path))

    def is_on(self, section: str, switch: str = "enabled") -> bool:
        """Reads a section's switch. If it is off, the section's other keys are reported."""
        if self[f"{section}.{switch}"]:
            return True
        self.switched_off(section, f"{section}.{switch}")
        return False

    def switched_off(self, section: str, switch: str) -> None:
        """Reports the section's keys as having no effect, because `switch` is off."""
        if any(layer.computed for layer in self._layers):  # They list the whole section, whoever set it.
            self.accept(section)
        self.leave(section, f"{self.name(switch)} is off, so it has no effect")

    def unsupported(self, section: str, switch: str, reason: str) -> None:
        """Reports a part of the chart that the library does not render, if its switch is on."""
        if self.is_on(section, switch):
            self.report(f"{section}.{switch}", reason)
            self.leave(section, reason)

    def finish(self) -> None:
        """Reports every key that has not been read."""
        self.leave("")

    def _path(self, path: str) -> KeyPath:
        return (*self._section, *filter(None, path.split(".")))

    def _source(self, path: str) -> str:
        """Returns the name of the last file that sets the key, or else the chart's name."""
        setters = [layer.source for layer in self._layers if _dig(layer.data, self._path(path)) is not _ABSENT]
        return setters[-1] if setters else self._chart

    def _unignored(self, data: Json, path: KeyPath) -> Json:
        kept = {}
        for name, value in data.items():
            dotted = ".".join((*path, name))
            if is_ignored(dotted, self._ignore):
                self.not_carried[dotted] = IGNORED
            elif not (isinstance(value, dict) and value):
                kept[name] = value
            elif inner := self._unignored(value, (*path, name)):
                kept[name] = inner
        return kept

    def _checked(self, layer: Layer, keys: Json) -> Layer:
        problems: list[str] = []
        data = self._unignored(layer.data, self._root)
        if not self._root and (section := ".".join(section_with_values(data, keys))):
            raise ConfigError(
                f"{layer.source}: it has no key of {self._chart} at the top, though {section} holds some. "
                f"Put what is below {section} at the top of a file of its own, and give that in place of this one. "
                "If Helm was given this very file, it had no effect: give one that holds only {}."
            )
        data = checked(data, keys, problems, self._root, self._ignore_advice)
        if problems:
            raise ConfigError("\n".join(f"{layer.source}: {problem}" for problem in problems))
        if layer.computed:
            data = self._unignored(set_by_user(_without_inherited_globals(data), keys), self._root)
        return layer._replace(data=data)


def is_ignored(path: str, ignore: Sequence[str]) -> bool:
    """Tells whether a dotted path is among those in `ignore`, or below one of them."""
    return any(path == ignored or path.startswith(f"{ignored}.") for ignored in ignore)


def _usual_reason(key: KeyPath) -> str:
    for part in key:
        if part in _USUAL_REASONS:
            return _USUAL_REASONS[part]
    return "no prop stands for it"


def _without_inherited_globals(data: Json) -> Json:
    """Removes the entries of `global` that Helm has copied into each subchart's computed values."""
    inherited, result = (data.get("global") or {}).items(), dict(data)
    for name, chart in data.items():
        if isinstance(copied := dig(chart, "global"), dict):
            result[name] = chart | {"global": dict(pair for pair in copied.items() if pair not in inherited)}
    return result


def _dig(data: Any, path: KeyPath) -> Any:
    for name in path:
        if not isinstance(data, dict) or name not in data:
            return _ABSENT
        data = data[name]
    return data
