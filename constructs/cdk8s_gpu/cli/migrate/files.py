"""Writes the Python module that stands for a release, and the script that takes the release over from Helm."""

import shlex
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from cdk8s_gpu.cli.migrate.leftovers import required_classes
from cdk8s_gpu.cli.migrate.migration import WORKLOADS, Migration, Takeover
from cdk8s_gpu.model import Json
from cdk8s_gpu.model.manifests import api_group
from cdk8s_gpu.model.props import Props
from cdk8s_gpu.output.layout import cluster_files, identity
from cdk8s_gpu.render.start_up import script
from cdk8s_gpu.suggestions.source import Call, Code, import_of, names_in, source

_WIDTH = 88  # Formatters' default. With longer lines allowed, they leave the result alone too.
_CONSTRUCTS = {"GpuHealthProps": "GpuHealthDaemonSet"}
"""The constructs whose name is not that of their props without `Props`."""
_ADD_OBJECT = """\
def _add_object(cluster: GpuCluster, id: str, manifest: dict[str, Any]) -> None:
    obj = ApiObject(
        cluster,
        id,
        api_version=manifest.pop("apiVersion"),
        kind=manifest.pop("kind"),
        metadata=ApiObjectMetadata(**manifest.pop("metadata")),
    )
    for key, value in manifest.items():
        obj.add_json_patch(JsonPatch.add(f"/{key}", value))"""


def module_text(migration: Migration) -> str:
    calls = [Call(construct_for(props), Code("cluster"), id, props) for id, props in migration.constructs.items()]
    copied = migration.leftovers.copied
    imports = import_of(sorted({"GpuCluster", *names_in(calls)}, key=str.lower), _WIDTH)
    lines = [f'"""The agents of the chart {migration.chart}, as a Helm release ran them."""', ""]
    if copied:
        lines += ["from typing import Any", "", "from cdk8s import ApiObject, ApiObjectMetadata, JsonPatch"]
    lines += [imports, "", "", "def add_agents(cluster: GpuCluster) -> None:", *_not_carried(migration)]
    lines += [source(call, 1, width=_WIDTH) for call in calls]
    if copied:
        lines += ["    _add_copies(cluster)", "", "", "def _add_copies(cluster: GpuCluster) -> None:"]
        lines += ['    """Adds what the release had and no construct renders. Delete what you do not need."""']
        lines += [source(_copy(migration.name, obj), 1, width=_WIDTH) for obj in copied]
        lines += ["", "", _ADD_OBJECT]
    return "\n".join(lines) + "\n"


def construct_for(props: Props) -> str:
    name = type(props).__name__
    return _CONSTRUCTS.get(name, name.removesuffix("Props"))


def _copy(stem: str, obj: Json) -> Call:
    return Call("_add_object", Code("cluster"), "-".join(filter(None, (stem, *identity(obj)))), obj)


def _not_carried(migration: Migration) -> Iterator[str]:
    if migration.not_carried:
        yield "    # No prop stands for these values:"
    for path, reason in migration.not_carried.items():
        text = f"{path}: {reason}.".encode("unicode_escape").decode("ascii").replace("#", r"\x23")
        yield from textwrap.wrap(text, _WIDTH, initial_indent="    # - ", subsequent_indent="    #   ")


def script_text(migration: Migration, takeover: Takeover) -> str:
    live = {identity(obj) for obj in takeover.live}
    ours = [*migration.rendered, *migration.leftovers.copied]
    workloads = [obj for kind in WORKLOADS for obj in ours if obj["kind"] == kind]
    adopted = [obj for obj in migration.rendered if obj["kind"] in WORKLOADS and identity(obj) in live]
    superseded = [] if takeover.release_stays else migration.leftovers.superseded
    namespace = adopted[0]["metadata"]["namespace"]
    needed = [f"{kind.lower()}/{name}" for kind, name in required_classes(workloads)]
    needed += [f"secret/{migration.moved.secret}"] if migration.moved.keys else []
    return script(
        __package__,
        "takeover.sh",
        module=migration.name,
        stays="yes" if takeover.release_stays else "no",
        witness=shlex.quote(_reference(adopted[0])),
        namespace=shlex.quote(namespace),
        objects=_files([obj for obj in ours if obj not in workloads]),
        workloads=_files(workloads),
        adopted=_files(adopted),
        added=_files([obj for obj in ours if identity(obj) not in live]),
        needed=_commands(["require", name] for name in needed),
        paused=_commands(["pause", f"deployment/{name}"] for name in takeover.paused),
        superseded=_commands(["remove", _reference(obj), obj["metadata"].get("namespace", "")] for obj in superseded),
    )


def _reference(obj: Json) -> str:
    kind = ".".join(filter(None, (obj["kind"].lower(), api_group(obj))))
    return f"{kind}/{obj['metadata']['name']}"


def _files(objects: Sequence[Json]) -> str:
    """Returns the names of the objects' files, one on a line. They never hold a space, a quote or a wildcard."""
    names = (path.partition("/")[2] for obj in objects for path in cluster_files("", [obj]))
    return "".join(f"\n  {name}" for name in dict.fromkeys(names))


def _commands(commands: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"  {shlex.join(words)}" for words in commands) or "  :"
