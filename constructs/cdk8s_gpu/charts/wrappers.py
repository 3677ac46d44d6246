"""Reads the values inside Flux's HelmRelease and Argo CD's Application."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from cdk8s_gpu.analysis.inventory import dig
from cdk8s_gpu.charts.files import Layer, parse_maps
from cdk8s_gpu.charts.keys import leaves, merged
from cdk8s_gpu.model import ConfigError, Json, shown, version_in

_FLUX_VARIABLE = re.compile(r"\$\{[A-Za-z_#][^}]*\}")
_ARGO_VARIABLE = re.compile(r"\$\{?(ARGOCD|KUBE)_\w+\}?")
_PLACEHOLDER = re.compile(r"<path:[^>]+>|ENC\[AES256_GCM|\Aref\+[a-z0-9]+://")  # Of the usual tools for secrets.
_WANTED: dict[type, str] = {dict: "a map", list: "a list", str: "text"}

_KEY = r"((?:\\.|[^.\[\\])+)"
_INDEX = r"\[([0-9]{1,3})\]"
_WORDS = {"true": True, "false": False, "null": None}


@dataclass
class Wrapper:
    """What one HelmRelease or Application says about one chart."""

    title: str
    release: str
    chart: str = ""
    version: str = ""
    namespace: str = ""
    layers: list[Layer] = field(default_factory=list)
    unread: dict[str, str] = field(default_factory=dict)
    """Maps the path of each thing that decides what Helm installs, and could not be read, to the reason."""
    value_files: list[str] = field(default_factory=list)
    """The files that it names, whose values lie below its own."""
    chart_values: str = ""
    """For a chart in Git, the one of `value_files` that holds the chart's defaults."""


def is_object(layer: Layer) -> bool:
    return "apiVersion" in layer.data and "kind" in layer.data


def wrappers_in(layer: Layer, objects: Sequence[Layer], files: Json) -> list[Wrapper]:
    """Returns what an object says about each chart that it installs.

    `objects` are all that were given, since it may refer to them. `files` are the merged values of its value files.
    """
    if not layer.data.get("spec"):
        return []
    if layer.data["kind"] == "HelmRelease":
        return [_helm_release(layer, objects)]
    return list(_application(layer, files)) if layer.data["kind"] == "Application" else []


def _field(layer: Layer, path: str, kind: type) -> Any:
    """Returns a field of an object, or an empty value of the type if it is absent."""
    value = dig(layer.data, *path.split("."))
    if kind is str and type(value) in (int, float):
        return str(value)
    if value and not isinstance(value, kind):
        raise ConfigError(f"{layer.source}: {path}: got {shown(value)}. Give {_WANTED[kind]}.")
    return value or kind()


def _entries(layer: Layer, path: str) -> Iterator[Layer]:
    for entry in _field(layer, path, list):
        if not isinstance(entry, dict):
            raise ConfigError(f"{layer.source}: {path}: got the entry {shown(entry)}. Give a map.")
        yield Layer(layer.source, entry)


def _find(objects: Sequence[Layer], reference: Json, referrer: Layer) -> Layer | None:
    """Returns the object that a reference names.

    One that states no namespace may be in any, since Kustomize often supplies that.
    """
    wanted = reference.get("kind"), reference.get("name")
    namespace = reference.get("namespace") or dig(referrer.data, "metadata", "namespace")
    for obj in reversed(objects):
        is_named = (obj.data["kind"], dig(obj.data, "metadata", "name")) == wanted
        if is_named and (not namespace or dig(obj.data, "metadata", "namespace") in (None, "", namespace)):
            return obj
    return None


def _last_part(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


def without_substitutions(layer: Layer, unread: dict[str, str], *variables: re.Pattern[str]) -> Layer:
    """Returns the layer without the values that hold a substitution, and adds those to `unread`.

    Only the cluster knows what such a value becomes.
    """
    data = layer.data
    for path, value in leaves(data):
        texts = (str(value), *(map(str, value) if isinstance(value, list) else ()))
        matches = (pattern.search(text) for pattern in (*variables, _PLACEHOLDER) for text in texts)
        if found := next(filter(None, matches), None):
            reason = f"it holds the substitution {shown(found[0])}; give its real value in a later file"
            unread[".".join(path)] = reason
            data = _without(data, path)
    return layer._replace(data=data)


def _without(data: Json, path: Sequence[str]) -> Json:
    """Returns a copy without the key at this path, and without the maps that this leaves empty."""
    name, *below = path
    if below and (inner := _without(data[name], below)):
        return data | {name: inner}
    return {key: value for key, value in data.items() if key != name}


def _text_values(text: str, where: str) -> Json:
    return functools.reduce(merged, parse_maps(text, where), Json())


def _helm_release(obj: Layer, objects: Sequence[Layer]) -> Wrapper:
    name, target = _field(obj, "metadata.name", str), _field(obj, "spec.targetNamespace", str)
    release = _field(obj, "spec.releaseName", str) or "-".join(filter(None, (target, name)))
    wrapper = Wrapper(f"HelmRelease {name}", release, namespace=target or _field(obj, "metadata.namespace", str))
    _take_flux_chart(wrapper, obj, objects)
    literal = dig(obj.data, "metadata", "annotations", "kustomize.toolkit.fluxcd.io/substitute") == "disabled"
    variables = () if literal else (_FLUX_VARIABLE,)
    data: Json = {}
    for index, reference in enumerate(_entries(obj, "spec.valuesFrom")):
        key, holder = _field(reference, "valuesKey", str) or "values.yaml", _find(objects, reference.data, obj)
        text = dig(holder.data, "data", key) if holder and holder.data["kind"] == "ConfigMap" else None
        held_by = f"{_field(reference, 'kind', str)} {_field(reference, 'name', str)}"
        if not isinstance(text, str):
            reason = f"these values are in {held_by}, which was not read; `helm get values` prints them all"
            wrapper.unread[f"spec.valuesFrom[{index}]"] = reason
        elif path := _field(reference, "targetPath", str):
            data = _with_parameter(data, path, text, obj.source)
        else:
            data = merged(data, _text_values(text, f"{obj.source}: {held_by}"))
    values = Layer(obj.source, merged(data, _field(obj, "spec.values", dict)))
    wrapper.layers.append(without_substitutions(values, wrapper.unread, *variables))
    if _field(obj, "spec.postRenderers", list):
        wrapper.unread["spec.postRenderers"] = "Flux patches what the chart renders; say the same with `patch`"
    return wrapper


def _take_flux_chart(wrapper: Wrapper, obj: Layer, objects: Sequence[Layer]) -> None:
    chart = Layer(obj.source, _field(obj, "spec.chart", dict))
    if reference := _field(obj, "spec.chartRef", dict):
        chart = _find(objects, reference, obj) or chart
        if not chart.data:
            wrapper.chart = str(reference.get("name", ""))  # The source is usually named after its chart.
            wrapper.version = f"that of {reference.get('kind')} {wrapper.chart}"
            return
    wrapper.chart = _last_part(_field(chart, "spec.chart", str) or _field(chart, "spec.url", str))
    wrapper.version = _field(chart, "spec.version", str) or _field(chart, "spec.ref.semver", str)
    wrapper.version = wrapper.version or _field(chart, "spec.ref.tag", str).partition("@")[0]
    if not version_in(wrapper.version):  # An object from the cluster says what a range came to.
        wrapper.version = _field(obj, "status.lastAttemptedRevision", str) or wrapper.version
    wrapper.value_files = [str(name) for name in _field(chart, "spec.valuesFiles", list)]


def _application(obj: Layer, files: Json) -> Iterator[Wrapper]:
    name = _field(obj, "metadata.name", str)
    for source in list(_entries(obj, "spec.sources")) or [Layer(obj.source, _field(obj, "spec.source", dict))]:
        chart, path = _field(source, "chart", str), _field(source, "path", str)
        if not (chart or path or "helm" in source.data):
            continue  # It only lends its files to another source.
        is_oci = _field(source, "repoURL", str).startswith("oci://")
        wrapper = Wrapper(
            f"Application {name}",
            release=_field(source, "helm.releaseName", str) or name,
            chart=_last_part(chart or (_field(source, "repoURL", str) if is_oci else path)),
            version=_field(source, "targetRevision", str) if chart or is_oci else "",
            namespace=_field(obj, "spec.destination.namespace", str),
            value_files=[str(file) for file in _field(source, "helm.valueFiles", list)],
        )
        if path and not is_oci and "values.yaml" not in wrapper.value_files:
            wrapper.chart_values = f"{path}/values.yaml"
            wrapper.value_files.insert(0, wrapper.chart_values)
        data, text = _field(source, "helm.valuesObject", dict), _field(source, "helm.values", str)
        data = data or _text_values(text, f"{obj.source}: helm.values")  # Argo CD reads only one of the two.
        for parameter in _entries(source, "helm.parameters"):
            value = parameter.data.get("value", "")
            value = str(value).lower() if isinstance(value, bool) else _field(parameter, "value", str)
            as_text = bool(parameter.data.get("forceString"))
            data = _with_parameter(
                data, _field(parameter, "name", str), value, obj.source, as_text=as_text, files=files
            )
        wrapper.layers.append(without_substitutions(Layer(obj.source, data), wrapper.unread, _ARGO_VARIABLE))
        for parameter in _entries(source, "helm.fileParameters"):
            reason = f"its value is in {_field(parameter, 'path', str)}, which was not read; give it in a later file"
            wrapper.unread[_field(parameter, "name", str)] = reason
        if "plugin" in source.data:
            wrapper.unread["spec.source.plugin"] = "a plugin renders this source, and may set any value"
        yield wrapper


def _with_parameter(
    data: Json, name: str, text: str, source: str, *, as_text: bool = False, files: Json | None = None
) -> Json:
    """Returns a copy of `data` with a value set as Helm's `--set` sets it, at a path such as `tolerations[0].key`.

    That is how Argo CD's parameters and Flux's `targetPath` work. `files` are the values of the files below `data`. An
    index into a list of theirs keeps the rest of that list.
    """
    if not re.fullmatch(rf"{_KEY}(\.{_KEY}|{_INDEX})*", name):
        raise ConfigError(f"{source}: got the parameter {shown(name)}. Give a path such as tolerations[0].key.")
    steps = [int(at) if at else re.sub(r"\\(.)", r"\1", key) for at, key in re.findall(f"{_INDEX}|{_KEY}", name)]
    if text.startswith("{") and text.endswith("}"):
        value: Any = [_scalar(entry, as_text) for entry in re.split(r"(?<!\\),", text[1:-1])]
    else:
        value = _scalar(text, as_text)
    return dict(_assigned(data, files, steps, value))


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
