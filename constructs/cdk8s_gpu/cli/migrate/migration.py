"""Works out the constructs that stand for a Helm release, and what becomes of the release's other objects."""

import contextlib
import dataclasses
import keyword
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cdk8s_gpu.agents import catalogue
from cdk8s_gpu.agents.chart_props import ChartProps
from cdk8s_gpu.analysis.inventory import Workload
from cdk8s_gpu.analysis.reading import Manifest
from cdk8s_gpu.charts.chart import chart_named
from cdk8s_gpu.charts.keys import without_nulls
from cdk8s_gpu.charts.release import InstalledRelease
from cdk8s_gpu.charts.sources import VERSION_PATH, Sources, read_sources
from cdk8s_gpu.cli.migrate.leftovers import Leftovers, referred_to, sort_leftovers
from cdk8s_gpu.cli.migrate.live import LiveManifest, split_version
from cdk8s_gpu.cli.migrate.preview import rendered_objects, usual_namespace, with_waivers
from cdk8s_gpu.cli.migrate.secrets import MovedVariables, secrets_hidden, with_secret_references
from cdk8s_gpu.helm._adopt import adopt_from
from cdk8s_gpu.helm._read import CHARTS, props_of
from cdk8s_gpu.model import ConfigError, Json, shown, suggest, version_in
from cdk8s_gpu.model.props import Props
from cdk8s_gpu.model.versions import version_text
from cdk8s_gpu.output.layout import identity, without_stray_namespaces

WORKLOADS = ("DaemonSet", "Deployment")  # In this order, NFD's workers have reported when its new master starts.

_RESERVED_NAMES = {*keyword.kwlist, *sys.stdlib_module_names, "main", "cdk8s", "cdk8s_gpu", "constructs"}


class Takeover(NamedTuple):
    """What is needed to replace a live release in place."""

    live: list[Json]
    """The release's objects, each with its namespace."""
    paused: list[str]
    """The names of the Deployments that must not run while the DaemonSets are replaced."""
    release_stays: bool
    """Whether the chart is one part of a larger release."""


class Migration(NamedTuple):
    """All that `migrate` has worked out about a release."""

    name: str
    """The name of the Python module."""
    chart: str
    version: str
    version_is_assumed: bool
    constructs: dict[str, Props]
    """The props of each construct, by its id."""
    rendered: list[Json]
    """What the constructs render in a cluster that adds nothing of its own. It is empty if they cannot be rendered."""
    leftovers: Leftovers
    moved: MovedVariables
    waived: list[str]
    """The errors of synthesis for which the module has a waiver."""
    errors: list[str]
    """The errors of synthesis that remain."""
    not_carried: dict[str, str]
    unread: list[str]
    """The paths in `not_carried` of values that may be in effect, and that could not be read."""
    takeover: Takeover | None

    def added_workloads(self) -> list[Json]:
        """Returns the DaemonSets and Deployments that a takeover would add to the release."""
        if not self.takeover:
            return []
        live = {identity(obj) for obj in self.takeover.live}
        return [obj for obj in self.rendered if obj["kind"] in WORKLOADS and identity(obj) not in live]


def read_release(
    values: Sequence[str], chart: str, manifest: str | None, namespace: str, ignore: Sequence[str]
) -> Migration:
    named, version = split_version(chart)
    if chart and not chart_named(CHARTS, named):
        raise ConfigError(f"--chart: there is no chart {shown(named)}. {suggest(named, CHARTS)}")
    live = None if manifest is None else LiveManifest(manifest)
    chart = chart_named(CHARTS, named) or (live.chart() if live else "")
    paths = [Path(path) for path in values]
    sources = read_sources(CHARTS, chart, paths, ignore, subchart=live.subchart(chart) if live else "")
    sources.namespace = namespace or sources.namespace
    with secrets_hidden(sources.layers):
        return _migration(sources, _live_version(live, sources.chart, version) if live else version, live, ignore)


def _live_version(live: LiveManifest, chart: str, given: str) -> str:
    """Returns the version to read the release at. Any other than its own would make the takeover an upgrade."""
    own = live.version_of(chart)
    if given and version_in(own) and version_in(own) != version_in(given):
        raise ConfigError(f"--chart: got version {given}, and {live.name} is of {own}. Leave the version out.")
    return given or own


def _migration(sources: Sources, version: str, live: LiveManifest | None, ignore: Sequence[str]) -> Migration:
    chart, known = sources.chart, CHARTS[sources.chart].versions
    result = props_of(sources, version or None, ignore, in_command=True, is_live=bool(live))
    unread = [path for path, reason in sources.unread.items() if result.not_carried[path] == reason]
    if not (parts := dict(_constructs_in(result))):
        raise ConfigError(f"These values turn off all of {chart} that is rendered here, so nothing was written.")
    name, takeover = sources.release or (live and live.release()) or chart, None
    if live:
        _require_all_values([path for path in unread if path != VERSION_PATH])
        parts, takeover = _take_over(parts, live, sources.namespace)
        name = f"{name}-{chart}" if takeover.release_stays and name != chart else name
    name = _module_name(name)
    parts = {id: _in_namespace(props, sources.namespace) for id, props in parts.items()}
    parts, moved = with_secret_references(parts, f"{name.replace('_', '-')}-secrets", sources.layers)
    parts, rendered, leftovers = _with_other_objects(parts, sources, takeover)
    parts, waived, errors = with_waivers(parts, leftovers.copied)
    version = version or ("" if VERSION_PATH in sources.unread else sources.version)
    return Migration(
        name=name,
        chart=chart,
        version=version or (version_text(known[1]) if known else ""),
        version_is_assumed=bool(known and not version),
        constructs={f"{name}-{id}".replace("_", "-"): props for id, props in parts.items()},
        rendered=rendered,
        leftovers=leftovers,
        moved=moved,
        waived=waived,
        errors=errors,
        not_carried=dict(result.not_carried),
        unread=unread,
        takeover=takeover,
    )


def _require_all_values(unread: Sequence[str]) -> None:
    if unread:
        raise ConfigError(
            f"A takeover would drop what could not be read: {', '.join(unread)}. Nothing was written. "
            "Give the output of `helm get values --all` as the only --values, or do as each warning above says. "
            "What you put into the module yourself, pass over with --ignore and its name."
        )


def _with_other_objects(
    parts: dict[str, Any], sources: Sources, takeover: Takeover | None
) -> tuple[dict[str, Props], list[Json], Leftovers]:
    """Returns the constructs, what they render, and what becomes of the objects that they do not render."""
    if takeover:
        rendered = rendered_objects(parts)
        own, namespace = takeover.live, next(iter(parts.values())).namespace
    else:
        rendered, main = [], list(parts.values())[-1]
        with contextlib.suppress(ConfigError):  # The report gives this error, for the user to mend in the module.
            rendered = rendered_objects(parts)
        namespace = main.namespace or usual_namespace(main)
        own = without_stray_namespaces([_in_release(obj, namespace) for obj in sources.objects])
    siblings = without_stray_namespaces(referred_to(sources.siblings, rendered, namespace))
    if takeover:
        others = {identity(obj): obj for obj in (*siblings, *own)}
        return parts, rendered, sort_leftovers(list(others.values()), rendered)
    if own or siblings:  # The copies must be where the constructs are, whatever the cluster's namespace is.
        parts = {id: _in_namespace(props, namespace) for id, props in parts.items()}
    return parts, rendered, sort_leftovers([*siblings, *own], [])


def _constructs_in(result: ChartProps) -> Iterator[tuple[str, Props]]:
    for field in dataclasses.fields(result):
        value = getattr(result, field.name)
        for number, props in enumerate(value if isinstance(value, tuple) else [value], 1):
            if isinstance(props, Props):
                yield field.name if number == 1 else f"{field.name}-{number}", props


def _module_name(release: str) -> str:
    name = re.sub(r"[^a-z0-9]+", "_", release.lower()).strip("_")[:100]
    return (
        name
        if name[:1].isalpha() and name not in _RESERVED_NAMES and not name.startswith("test_")
        else f"release_{name}"
    )


def _in_namespace(props: Any, namespace: str) -> Any:
    return props if props.namespace or not namespace else props.replace(namespace=namespace)


def _take_over(parts: dict[str, Props], live: LiveManifest, namespace: str) -> tuple[dict[str, Props], Takeover]:
    adopted: dict[str, Any] = {}
    workloads: list[Manifest] = []
    paused: list[Workload] = []
    for id, props in parts.items():
        release = InstalledRelease(live.name, live.objects, catalogue.known_agents(), exact=True)
        adopted[id] = adopt_from(_in_namespace(props, namespace), release)
        workloads += [obj for obj in live.objects if any(obj.body is kept.source.original for kept in release.kept)]
        paused += release.paused
    namespace = namespace or next(filter(None, (props.namespace for props in adopted.values())), "")
    if not namespace:
        raise ConfigError(f"{live.name}: it does not say which namespace the release is in. Give --namespace.")
    adopted = {id: _in_namespace(props, namespace) for id, props in adopted.items()}
    part = live.part_with(workloads)
    for obj in part:
        if not obj.body["metadata"].get("name"):
            raise ConfigError(f"{obj.file}:{obj.line}: this object has no name. Give `helm get manifest`'s output.")
    bodies = without_stray_namespaces([_in_release(obj.body, namespace) for obj in part])
    return adopted, Takeover(bodies, [workload.name for workload in paused], len(part) < len(live.objects))


def _in_release(obj: Json, namespace: str) -> Json:
    """Returns the object with the release's namespace if it has none, as Helm installs it."""
    body: Json = without_nulls(obj)
    return body | {"metadata": body["metadata"] | {"namespace": body["metadata"].get("namespace") or namespace}}
