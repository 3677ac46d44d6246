"""Gathers one release's values from plain files, from an object that installs the chart, or from an umbrella chart."""

import functools
import itertools
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from cdk8s_gpu.analysis.inventory import dig
from cdk8s_gpu.charts.chart import HelmChart, chart_mirrored_as, chart_named
from cdk8s_gpu.charts.files import Layer, is_named_object, read_layers
from cdk8s_gpu.charts.keys import leaves, merged
from cdk8s_gpu.charts.kustomization import documents_of, is_kustomization, unread_in
from cdk8s_gpu.charts.wrappers import FLUX_VARIABLE, Wrapper, is_object, without_substitutions, wrappers_in
from cdk8s_gpu.model import ConfigError, Json, listed, shown
from cdk8s_gpu.model.secrets import masked

Charts = Mapping[str, HelmChart[Any]]

VERSION_PATH = "the chart's version"
"""The key in `Sources.unread` that says that the version could not be read."""

_UMBRELLA_VALUES = "the larger chart's values.yaml"


@dataclass
class Sources:
    """A release's values, and what else its files say about it."""

    chart: str
    layers: list[Layer]
    version: str = ""
    """The version as the files have it, so it may be a range."""
    release: str = ""
    namespace: str = ""
    unread: dict[str, str] = field(default_factory=dict)
    """Maps the path of each thing that decides what Helm installs, and could not be read, to the reason."""
    passed_over: dict[str, str] = field(default_factory=dict)
    """Maps the path of each thing that has no bearing on this chart to the reason."""
    is_on: bool = True
    """It is False if an umbrella chart turns this chart off."""
    objects: list[Json] = field(default_factory=list)
    """The objects that the chart renders from these values, and that no construct does."""
    siblings: list[Json] = field(default_factory=list)
    """The other objects in the files, which the release may refer to."""


def read_sources(
    charts: Charts, chart: str, paths: Sequence[Path], ignore: Collection[str], *, subchart: str = ""
) -> Sources:
    """Reads a release's files. If `chart` is empty, they must say which chart they are for.

    `subchart` is the chart's name or alias in a larger release, if that is known. The files need no such section.
    """
    documents = [document for path in paths for layer in read_layers(path) for document in _unpacked(layer)]
    definitions = [layer for layer in documents if _is_chart_file(layer)]
    documents = [layer for layer in documents if not _is_chart_file(layer)]
    sources, installed = _unwrapped(charts, chart, documents)
    definitions = definitions or _chart_file_beside(documents)
    dependencies = _dependencies(charts, definitions)
    outer = chart_named(charts, installed) or chart_mirrored_as(charts, installed, sources.version)
    sources.chart = chart or outer or _only_subchart(charts, sources.layers, dependencies, installed)
    section, version = dependencies.get(sources.chart, (subchart or sources.chart, ""))
    has_section = section not in ignore and any(section in layer.data for layer in sources.layers)
    if subchart or has_section or not (chart or outer):  # An umbrella may have the name of its subchart.
        _take_section(sources, section, charts[sources.chart])
        sources.version = version
        if subchart and not (definitions or outer or any(layer.computed for layer in sources.layers)):
            sources.unread[_UMBRELLA_VALUES] = (
                "they are the defaults of the chart that holds this one; "
                "give that file first, with its Chart.yaml beside it, or the output of `helm get values --all`"
            )
    elif outer and outer != chart and chart:
        raise ConfigError(f"{paths[0]}: these are the values of {installed}, not of {chart}.")
    elif installed and not chart_named(charts, installed):
        sources.passed_over["spec.chart"] = f"it names {installed}, whose values are read as those of {sources.chart}"
        sources.version = sources.version if outer else ""
    return sources


def _unpacked(layer: Layer) -> Iterator[Layer]:
    """Yields each object of a kustomization, or of a `List` as `kubectl get` prints it, or else the document itself."""
    if is_kustomization(layer):
        yield from documents_of(layer)
        return
    if isinstance(layer.data.get("releases"), list) or isinstance(layer.data.get("helmfiles"), list):
        raise ConfigError(
            f"{layer.source}: this is a helmfile, not values. Run `helmfile write-values --selector name=RELEASE`, "
            "and give the file that it writes in place of this one. It lacks the chart, so `migrate` then needs "
            "--chart NAME-VERSION."
        )
    items = layer.data.get("items") if is_object(layer) else None
    for data in items if isinstance(items, list) else [layer.data]:
        if isinstance(data, dict):
            yield layer._replace(data=data)


def _is_chart_file(layer: Layer) -> bool:
    return not is_object(layer) and {"apiVersion", "name", "version"} <= layer.data.keys()


def _chart_file_beside(documents: Sequence[Layer]) -> list[Layer]:
    """Reads the Chart.yaml in the folder of the first plain values file, if there is one."""
    plain = [layer for layer in documents if not is_object(layer)]
    if not plain:
        return []
    path = Path(plain[0].source).with_name("Chart.yaml")
    return read_layers(path) if os.path.isfile(path) else []  # noqa: PTH113 (never raises)


def _dependencies(charts: Charts, definitions: Sequence[Layer]) -> dict[str, tuple[str, str]]:
    """Returns the section of the values and the version of each known chart that a Chart.yaml depends on."""
    found = {}
    for definition in definitions:
        entries, own = definition.data.get("dependencies"), chart_named(charts, str(definition.data.get("name")))
        for entry in entries if isinstance(entries, list) else ():
            name = chart_named(charts, str(dig(entry, "name")))
            if name and own in ("", name):  # A known chart reads what it bundles itself.
                found[name] = str(entry.get("alias") or entry["name"]), str(entry.get("version") or "")
    return found


def _unwrapped(charts: Charts, chart: str, documents: Sequence[Layer]) -> tuple[Sources, str]:
    """Returns the values in the order in which Helm applies them, and the name of the chart that a wrapper installs."""
    objects = [layer for layer in documents if is_object(layer)]
    plain = [layer for layer in documents if not is_object(layer)]
    if not objects:
        return Sources(chart, plain), ""

    def read(file_values: Json) -> tuple[list[list[Wrapper]], list[Wrapper]]:
        """Returns the wrappers in each document, and those among them that are for the release."""
        by_document = [wrappers_in(layer, objects, file_values) if is_object(layer) else [] for layer in documents]
        return by_document, _choose(charts, chart, list(itertools.chain(*by_document)), objects)

    # A wrapper names its value files, and its parameters may index a list in one of them. So it is read twice.
    _, chosen = read({})
    files = _files_named([name for wrapper in chosen for name in wrapper.value_files], plain)
    file_values: Json = {}
    for name, layers in files.items():
        if name != chosen[0].chart_values:
            file_values = functools.reduce(merged, (layer.data for layer in layers), file_values)
    by_document, chosen = read(file_values)

    sources, installed = _release_of(charts, chart, chosen, files)
    named = list(itertools.chain(*files.values()))
    on_disk = {os.path.realpath(path) for wrapper in chosen for path in (*wrapper.files_below, *wrapper.files_above)}
    plain = [layer for layer in plain if os.path.realpath(layer.source) not in on_disk]
    for layer in objects:
        if is_kustomization(layer):
            sources.unread |= unread_in(layer)
        elif is_named_object(layer.data) and without_substitutions(layer, {}, FLUX_VARIABLE) == layer:
            sources.siblings.append(layer.data)
    sources.layers += [without_substitutions(layer, sources.unread) for layer in named]
    for layer, wrappers in zip(documents, by_document, strict=True):
        for wrapper in wrappers:
            if wrapper in chosen:
                below, above = (_read(paths, sources.unread) for paths in (wrapper.files_below, wrapper.files_above))
                sources.layers += [*below, *wrapper.layers, *above]
        if layer in plain and layer not in named:
            follows_wrapper = any(inner in sources.layers for inner in chosen[0].layers)
            if follows_wrapper:  # It may give what could not be read from the wrapper.
                for path, _ in leaves(layer.data):
                    sources.unread.pop(".".join(path), None)
            sources.layers.append(layer)
    return sources, installed


def _read(paths: Sequence[Path], unread: dict[str, str]) -> list[Layer]:
    return [without_substitutions(layer, unread) for path in paths for layer in read_layers(path)]


def _unless_substituted(name: str) -> str:
    return "" if "$" in name or "{" in name else name


def _release_of(charts: Charts, chart: str, wrappers: Sequence[Wrapper], files: Collection[str]) -> tuple[Sources, str]:
    """Returns all that the wrappers say of the release but its values, and the name of the chart that they install.

    `files` are the names of the value files that were given.
    """
    sources, installed = Sources(chart, []), ""
    for wrapper in wrappers:
        installed = wrapper.chart or installed
        sources.version = wrapper.version or sources.version
        sources.release = sources.release or _unless_substituted(wrapper.release)
        sources.namespace = _unless_substituted(wrapper.namespace) or sources.namespace
        sources.unread |= wrapper.unread
        for name in wrapper.value_files:
            holds_known_defaults = name == "values.yaml" and chart_named(charts, installed)
            if name not in files and not holds_known_defaults:
                sources.unread[masked(name)] = f"{wrapper.title} takes values from this file; give it too"
    return sources, installed


def _files_named(names: Sequence[str], layers: Sequence[Layer]) -> dict[str, list[Layer]]:
    """Finds the file that each of a wrapper's names stands for, and returns its documents in the order of the names.

    A name starts in the wrapper's repository, so only its end can match. Enough must match to tell it from the others.
    """
    parts = {name: PurePosixPath(name).parts for name in names}
    paths = {layer.source: Path(os.path.abspath(layer.source)).parts for layer in layers}  # noqa: PTH100 (links stay)
    pairs = ((_shared_end(parts[name], path), name, source) for name in parts for source, path in paths.items())
    found: dict[str, str] = {}
    for length, name, source in sorted(pairs, key=lambda pair: -pair[0]):
        in_doubt = max((_shared_end(parts[name], parts[other]) for other in parts if other != name), default=0)
        is_whole = 0 < length == len([part for part in parts[name] if part != ".." and not part.startswith("$")])
        if (length > in_doubt or is_whole) and name not in found and source not in found.values():
            found[name] = source
    return {name: [layer for layer in layers if layer.source == found[name]] for name in parts if name in found}


def _shared_end(one: Sequence[str], other: Sequence[str]) -> int:
    """Returns how many parts two paths have in common at their ends."""
    pairs = zip(reversed(one), reversed(other), strict=False)
    return len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _choose(charts: Charts, chart: str, wrappers: Sequence[Wrapper], objects: Sequence[Layer]) -> list[Wrapper]:
    """Returns the wrapper that installs the release, with those that patch it."""
    if not wrappers and is_kustomization(objects[0]):
        raise ConfigError(
            f"{objects[0].source}: the files that it lists install no chart, and the folders that it lists are not "
            "read. Give the output of `kubectl kustomize`, or else the kustomization that has `helmCharts`."
        )
    if not wrappers:
        raise ConfigError(
            f"{objects[0].source}: this is a {objects[0].data['kind']}, not values. Give the output of "
            "`helm get values`, an object that installs a chart, such as a HelmRelease, or the values alone."
        )
    wanted = {chart} if chart else set(charts)
    found = [wrapper for wrapper in wrappers if chart_named(charts, wrapper.chart) in wanted]
    found = found or [one for one in wrappers if chart_mirrored_as(charts, one.chart, one.version) in wanted]
    found = found or [wrapper for wrapper in wrappers if any(wanted & layer.data.keys() for layer in wrapper.layers)]
    found = found or list(wrappers)
    releases = {(wrapper.title, wrapper.chart, wrapper.namespace): wrapper for wrapper in found if wrapper.chart}
    if len(releases) > 1 or len({wrapper.title for wrapper in found}) > 1:
        names = [f"{wrapper.title} ({wrapper.chart or 'no chart'})" for wrapper in found]
        raise ConfigError(f"{objects[0].source}: it holds {listed(names)}. Give one release, or name its chart.")
    patches = [wrapper for wrapper in wrappers if wrapper.title == found[0].title and not wrapper.chart]
    return [wrapper for wrapper in wrappers if wrapper in found or wrapper in patches]


def _only_subchart(charts: Charts, layers: Sequence[Layer], dependencies: Collection[str], installed: str) -> str:
    """Returns the one known chart that an umbrella chart's values are for. `installed` is the umbrella, if known."""
    bundled = {name for chart in charts.values() for name in chart.newest_keys()}
    sections = {name for layer in layers for name in layer.data if name in charts}
    found = sorted(dependencies or sections)
    if len(found) != 1 or (not dependencies and found[0] in bundled):  # These may be the values of its parent.
        choices = ", ".join(found if len(found) > 1 else sorted(charts))
        if installed and not found:
            raise ConfigError(
                f"These files install the chart {installed}, which is not known. If it depends on a known chart, give "
                "its values.yaml too, with its Chart.yaml beside it. If it is a copy of a known chart, give "
                f"--chart NAME-VERSION with one of: {choices}. Otherwise it cannot be migrated."
            )
        raise ConfigError(f"The values do not say which chart they are for. Give --chart with one of: {choices}.")
    return found[0]


def _take_section(sources: Sources, section: str, chart: HelmChart[Any]) -> None:
    """Narrows an umbrella's values to what Helm gives a subchart: its own section, and `global`."""
    layers = []
    for layer in sources.layers:
        data = layer.data.get(section) or {}
        if not isinstance(data, dict):
            raise ConfigError(f"{layer.source}: {section}: got {shown(masked(data))}. Give a map of keys to values.")
        if "enabled" in data and "enabled" not in chart.newest_keys():  # The usual condition of a dependency.
            sources.is_on = data["enabled"] is not False
            data = {name: value for name, value in data.items() if name != "enabled"}
        if shared := layer.data.get("global"):
            data = merged(data, {"global": shared})
        layers.append(layer._replace(data=data))
        others = (name for name in layer.data if name not in (section, "global"))
        sources.passed_over |= dict.fromkeys(others, f"it is outside the section {section}, so the chart never sees it")
    sources.layers = layers
    if not sources.is_on:
        sources.passed_over[section] = f"{section}.enabled is off, so it has no effect"
