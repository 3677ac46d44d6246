"""Turns a chart's values files into props."""

import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from cdk8s_gpu.agents import catalogue
from cdk8s_gpu.agents.chart_props import ChartProps
from cdk8s_gpu.charts.chart import HelmChart
from cdk8s_gpu.charts.keys import IGNORE_ADVICE
from cdk8s_gpu.charts.sources import VERSION_PATH, Sources, read_sources
from cdk8s_gpu.charts.values import IGNORED, Values, is_ignored
from cdk8s_gpu.model import ConfigError, shown, suggest
from cdk8s_gpu.model.versions import Version, version_in, version_text
from cdk8s_gpu.model.warnings import warn
from cdk8s_gpu.model.wording import printable

CHARTS: dict[str, HelmChart[ChartProps]] = {module.CHART.name: module.CHART for module in catalogue.parts("chart")}


def read_values(
    chart: str, *paths: str | os.PathLike[str], version: str | None = None, ignore: Iterable[str] = ()
) -> ChartProps:
    """Reads values files as Helm does, and returns props that say the same.

    A file may also be an object that installs the chart, such as a HelmRelease, or the values of an umbrella chart.
    Later files win, maps are merged over the chart's defaults, and `null` removes. `version` is the chart's, as
    `helm list` shows it, and wins over one in the files. `ignore` holds dotted paths to pass over, with all below them;
    any other unknown key is an error.
    What no prop stands for is in the result's `not_carried`, and is printed as a warning.
    """
    if not isinstance(chart, str) or chart not in CHARTS:
        raise ConfigError(f"read_values: there is no chart {shown(chart)}. {suggest(chart, CHARTS)}")
    for path in paths:
        if not isinstance(path, str | os.PathLike):
            raise ConfigError(f"read_values: got {shown(path)}. Give each file's path as an argument of its own.")
    ignored = list(ignore) if isinstance(ignore, Iterable) and not isinstance(ignore, str) else [ignore]
    if not all(isinstance(entry, str) for entry in ignored):
        raise ConfigError(f"ignore: got {shown(ignore)}. Give a list of dotted paths, such as ['master.rbac'].")
    return props_of(read_sources(CHARTS, chart, [Path(path) for path in paths], ignored), version, ignored)


def props_of(
    sources: Sources, version: str | None, ignore: Sequence[str], *, in_command: bool = False, is_live: bool = False
) -> ChartProps:
    """Returns the props for a release's values, and warns of what they do not carry.

    `version` wins over the one in the files. If that one is a range, it is added to `sources.unread`. With
    `in_command`, errors advise the options of `migrate`, and the objects that the values hold go to `sources.objects`.
    `is_live` says that a manifest will supply the images.
    """
    known, stated = CHARTS[sources.chart], sources.version
    if version is None and version_in(stated):
        version = stated
    release = _version(known, version)
    if version is None and stated and known.versions:
        how = f"as --chart {known.name}-VERSION" if in_command else "as `version`"
        reason = f"it is {stated}, so {version_text(release)} is read; give the one that `helm list` shows {how}"
        sources.unread[VERSION_PATH] = reason
    outside = sources.unread | sources.passed_over
    for path in outside:
        if is_ignored(path, ignore):
            outside[path] = IGNORED
    _warn_of(known.name, outside)  # First, since a missing value may be the cause of an error below.
    layers = sources.layers if sources.is_on else []
    advice = "give --ignore {!r}" if in_command else IGNORE_ADVICE
    values = Values(known.name, known.keys(release), layers, ignore, ignore_advice=advice)
    values.version_is_known = version is not None
    values.for_module, values.is_live = in_command, is_live
    result = known.props(values, release) if sources.is_on else ChartProps()
    values.finish()
    for path, objects in values.objects.items() if in_command else ():
        del values.not_carried[path]
        sources.objects += objects
    _warn_of(known.name, dict(sorted(values.not_carried.items())))
    return dataclasses.replace(result, not_carried=dict(sorted((outside | values.not_carried).items())))


def _warn_of(chart: str, not_carried: Mapping[str, str]) -> None:
    for reason in dict.fromkeys(not_carried.values()):
        if reason != IGNORED:
            keys = ", ".join(path for path, why in not_carried.items() if why == reason)
            warn(chart, printable(f"not carried: {keys}: {reason}."))


def _version(chart: HelmChart[ChartProps], text: object) -> Version:
    if text is None:
        return chart.versions[1] if chart.versions else ()
    if not (version := version_in(text)):
        raise ConfigError(f"version: got {shown(text)}. Give the chart's version, such as 'v0.15.4'.")
    if not chart.versions or chart.knows(version):
        return version
    oldest, newest = (version_text(known[:2]) for known in chart.versions)
    if version < chart.versions[0]:
        raise ConfigError(
            f"version: got {text!r}, and {chart.name} is known from {oldest} to {newest}. Upgrade the release with "
            f"Helm to {oldest} or later first. To read it as a later version would upgrade it unawares."
        )
    warn(chart.name, f"{text} is newer than {newest}, the newest that is known. It is read with that one's defaults.")
    return version
