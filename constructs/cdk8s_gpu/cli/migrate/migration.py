"""Works out the constructs that stand for a Helm release, and what becomes of the release's other objects."""

import dataclasses
import keyword
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cdk8s_gpu import platforms
from cdk8s_gpu.agents import catalogue
from cdk8s_gpu.agents.chart_props import ChartProps
from cdk8s_gpu.analysis.inventory import dig
from cdk8s_gpu.analysis.inventory.workloads import TEMPLATE_PATHS
from cdk8s_gpu.analysis.reading import Manifest
from cdk8s_gpu.charts.chart import chart_named
from cdk8s_gpu.charts.keys import without_nulls
from cdk8s_gpu.charts.release import Release
from cdk8s_gpu.charts.sources import VERSION_PATH, read_sources
from cdk8s_gpu.cli.migrate.live import LiveManifest, split_version
from cdk8s_gpu.helm._adopt import adopt_from
from cdk8s_gpu.helm._read import CHARTS, props_of
from cdk8s_gpu.model import ConfigError, Json, shown, suggest
from cdk8s_gpu.model.manifests import api_group
from cdk8s_gpu.model.props import Props
from cdk8s_gpu.model.versions import version_text
from cdk8s_gpu.output.layout import identity, without_stray_namespaces
from cdk8s_gpu.render import Target, WorkloadDefaults, workload
from cdk8s_gpu.render.cluster_facts import ClusterFacts
from cdk8s_gpu.render.objects import finished_objects
from cdk8s_gpu.render.start_up import with_start_up

_HELMS_OWN = ("app.kubernetes.io/managed-by", "helm.sh/chart", "meta.helm.sh/", "kubectl.kubernetes.io/last-applied-")
_BINDINGS = ("RoleBinding", "ClusterRoleBinding")
Identity = tuple[str, str, str]

_RESERVED_NAMES = {*keyword.kwlist, *sys.stdlib_module_names, "main", "cdk8s", "cdk8s_gpu", "constructs"}


class Leftovers(NamedTuple):
    """The objects of a release that no construct renders under the same name."""

    copied: list[Json]
    """They go into the module as they are."""
    superseded: list[Json]
    """They served only the workloads that are replaced, which get their own. The script deletes them."""
    left: list[Json]
    """They stay in the cluster and out of the module: a Secret must not reach Git, and a Namespace may be shared."""


class Takeover(NamedTuple):
    """What is needed to replace a live release in place."""

    live: list[Json]
    """The release's objects, each with its namespace."""
    rendered: list[Json]
    """What the constructs render in a cluster that adds nothing of its own."""
    leftovers: Leftovers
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
    not_carried: dict[str, str]
    unread: list[str]
    """The paths in `not_carried` of values that may be in effect, and that could not be read."""
    takeover: Takeover | None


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
    chart, known = sources.chart, CHARTS[sources.chart].versions
    version = version or (live.version_of(chart) if live else "")
    result = props_of(sources, version or None, ignore, in_command=True)
    if not (parts := dict(_constructs_in(result))):
        raise ConfigError(f"These values turn off all of {chart} that is rendered here, so nothing was written.")
    name, takeover = sources.release or (live and live.release()) or chart, None
    if live:
        parts, takeover = _take_over(parts, live, namespace or sources.namespace)
        name = f"{name}-{chart}" if takeover.release_stays and name != chart else name
    else:
        parts = {id: _in_namespace(props, namespace or sources.namespace) for id, props in parts.items()}
    version = version or ("" if VERSION_PATH in sources.unread else sources.version)
    name = _module_name(name)
    return Migration(
        name=name,
        chart=chart,
        version=version or (version_text(known[1]) if known else ""),
        version_is_assumed=bool(known and not version),
        constructs={f"{name}-{id}".replace("_", "-"): props for id, props in parts.items()},
        not_carried=dict(result.not_carried),
        unread=[path for path, reason in sources.unread.items() if result.not_carried[path] == reason],
        takeover=takeover,
    )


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
    for id, props in parts.items():
        release = Release(live.name, live.objects, catalogue.known_agents())
        adopted[id] = adopt_from(_in_namespace(props, namespace), release)
        workloads += [obj for obj in live.objects if any(obj.body is kept.source.original for kept in release.kept)]
    namespace = namespace or next(filter(None, (props.namespace for props in adopted.values())), "")
    if not namespace:
        raise ConfigError(f"{live.name}: it does not say which namespace the release is in. Give --namespace.")
    adopted = {id: _in_namespace(props, namespace) for id, props in adopted.items()}
    part = live.part_with(workloads)
    bodies = without_stray_namespaces([_body_in_namespace(obj, namespace) for obj in part])
    rendered = [obj for props in adopted.values() for obj in _rendered(props)]
    return adopted, Takeover(bodies, rendered, _sort_leftovers(bodies, rendered), len(part) < len(live.objects))


def _body_in_namespace(obj: Manifest, namespace: str) -> Json:
    """Returns the object with the release's namespace if it has none, as Helm installs it."""
    body: Json = without_nulls(obj.body)
    if not body["metadata"].get("name"):
        raise ConfigError(f"{obj.file}:{obj.line}: this {body['kind']} has no name. Give `helm get manifest`'s output.")
    return body | {"metadata": body["metadata"] | {"namespace": body["metadata"].get("namespace") or namespace}}


def _rendered(props: Any) -> list[Json]:
    """Returns a construct's objects without making the construct, which would start Node.js."""
    target = Target(ClusterFacts(create_namespace=False), platforms.GENERIC, props.namespace, lambda _: None)

    def without_hooks(spec: WorkloadDefaults) -> tuple[WorkloadDefaults, Json]:
        script = getattr(props, "init_script", "")
        spec = with_start_up(spec, [script] if script else [])
        return spec, workload.pod_spec(spec, target)

    _, settings = catalogue.settings_in(props)
    parts = catalogue.renderer_of(settings)(target, props, settings)
    return [obj.manifest for obj in finished_objects(target, props, parts, without_hooks)]


def _sort_leftovers(release: Sequence[Json], rendered: Sequence[Json]) -> Leftovers:
    """Decides what becomes of each object that is not rendered. In doubt, it is copied."""
    ours = {identity(obj) for obj in rendered}
    replaced = [obj for obj in release if identity(obj) in ours]
    others = [obj for obj in release if identity(obj) not in ours]
    left = [obj for obj in others if obj["kind"] in ("Secret", "Namespace")]
    others = [obj for obj in others if obj not in left]
    unneeded = _unneeded(others, replaced, rendered)
    copied = [_without_helm(obj) for obj in others if identity(obj) not in unneeded]
    return Leftovers(copied, [obj for obj in others if identity(obj) in unneeded], left)


def _unneeded(others: Sequence[Json], replaced: Sequence[Json], rendered: Sequence[Json]) -> set[Identity]:
    """Returns those of `others` that only served the replaced workloads: accounts, roles, ConfigMaps and monitors."""
    users = [obj for obj in others if obj["kind"] not in _BINDINGS]
    accounts = {
        *_used(replaced, "ServiceAccount"),
        *(identity(obj) for obj in replaced if obj["kind"] == "ServiceAccount"),
    }
    # The pods that an operator makes run under accounts that we render too, with rights of our own.
    accounts -= set(_used(users, "ServiceAccount"))
    bindings = [obj for obj in others if _binds_only(obj, accounts)]
    staying = [obj for obj in (*others, *rendered) if obj not in bindings]
    old_bindings = [obj for obj in (*bindings, *replaced) if obj["kind"] in _BINDINGS]
    unneeded = {*map(identity, bindings), *map(_role_of, old_bindings), *accounts, *_used(replaced, "ConfigMap")}
    unneeded -= {*_used(staying, "ConfigMap"), *_used(staying, "ServiceAccount")}
    for obj in staying:
        if obj["kind"] in _BINDINGS:
            unneeded -= {_role_of(obj), *_subjects(obj)}
    runs_pods = any((api_group(obj), obj["kind"]) in TEMPLATE_PATHS for obj in others)
    if any(obj["kind"] == "PodMonitor" for obj in rendered) and not runs_pods:  # Each pod would be scraped twice.
        unneeded |= {identity(obj) for obj in others if obj["kind"] in ("PodMonitor", "ServiceMonitor")}
    return unneeded


def _binds_only(obj: Json, accounts: set[Identity]) -> bool:
    """Tells whether the object is a binding whose subjects are all among these accounts."""
    return obj["kind"] in _BINDINGS and bool(obj.get("subjects")) and set(_subjects(obj)) <= accounts


def _used(objects: Sequence[Json], kind: str) -> Iterator[Identity]:
    """Yields the ServiceAccounts or ConfigMaps that the objects name, at any depth."""
    for obj in objects:
        for key, value in _fields(obj.get("spec")):
            if kind == "ServiceAccount":
                name = key in ("serviceAccountName", "serviceAccount") and value
            else:  # A custom resource calls such a field what it likes.
                name = "config" in key.lower() and (dig(value, "name") or value)
            if isinstance(name, str):
                yield kind, obj["metadata"].get("namespace", ""), name


def _fields(data: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(data, dict):
        yield from data.items()
        data = list(data.values())
    if isinstance(data, list):
        for inner in data:
            yield from _fields(inner)


def _subjects(binding: Json) -> list[Identity]:
    namespace = binding["metadata"].get("namespace", "")
    subjects = binding.get("subjects") or ()
    return [(one.get("kind"), one.get("namespace") or namespace, one.get("name")) for one in subjects]


def _role_of(binding: Json) -> Identity:
    kind = dig(binding, "roleRef", "kind")
    return kind, binding["metadata"].get("namespace", "") if kind == "Role" else "", dig(binding, "roleRef", "name")


def _without_helm(obj: Json) -> Json:
    """Returns the object without Helm's own metadata. A pod template keeps it, so that its pods do not restart."""
    metadata = {key: obj["metadata"][key] for key in ("name", "namespace") if key in obj["metadata"]}
    for part in ("labels", "annotations"):
        entries = (obj["metadata"].get(part) or {}).items()
        if kept := {key: value for key, value in entries if value is not None and not key.startswith(_HELMS_OWN)}:
            metadata[part] = kept
    return {key: metadata if key == "metadata" else value for key, value in obj.items() if key != "status"}
