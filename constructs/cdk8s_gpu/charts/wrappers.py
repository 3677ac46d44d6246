"""Reads the values inside the objects that install a chart: Flux's, Argo CD's, Kustomize's and k3s's."""

import functools
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cdk8s_gpu.analysis.inventory import dig
from cdk8s_gpu.charts.files import Layer, parse_maps
from cdk8s_gpu.charts.keys import leaves, merged
from cdk8s_gpu.charts.parameters import parsed_value, with_parameter
from cdk8s_gpu.model import ConfigError, Json, shown, version_in
from cdk8s_gpu.model.secrets import masked

FLUX_VARIABLE = re.compile(r"\$\{#?[A-Za-z_]\w*")  # A default may follow the name, and may be a secret.
_GENERATOR_VARIABLE = re.compile(r"\{\{[ .\w-]*")
_ARGO_VARIABLE = re.compile(r"\$\{?(ARGOCD|KUBE)_\w+\}?")
_PLACEHOLDER = re.compile(r"<path:[^>]+>|ENC\[AES256_GCM|\Aref\+[a-z0-9]+://")  # Of the usual tools for secrets.
_WANTED: dict[type, str] = {dict: "a map", list: "a list", str: "text"}


@dataclass
class Wrapper:
    """What one such object says about one chart."""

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
    files_below: list[Path] = field(default_factory=list)
    """The files that it names by their paths on disk, whose values lie below its own."""
    files_above: list[Path] = field(default_factory=list)


def is_object(layer: Layer) -> bool:
    return "apiVersion" in layer.data and "kind" in layer.data


def wrappers_in(layer: Layer, objects: Sequence[Layer], files: Json) -> list[Wrapper]:
    """Returns what an object says about each chart that it installs.

    `objects` are all that were given, since it may refer to them. `files` are the merged values of its value files.
    """
    kind = layer.data["kind"]
    if kind == "Kustomization":
        return [_kustomize_chart(layer, entry) for entry in entries_at(layer, "helmCharts")]
    if not layer.data.get("spec"):
        return []
    if kind == "HelmRelease":
        return [_helm_release(layer, objects)]
    if kind == "Application":
        return list(_application(layer, files))
    if kind == "ApplicationSet":
        return _application_set(layer, files)
    if kind in ("HelmChart", "HelmChartConfig") and str(layer.data["apiVersion"]).startswith("helm.cattle.io/"):
        return list(_k3s_chart(layer, objects))
    return []


def field_at(layer: Layer, path: str, kind: type) -> Any:
    """Returns a field of an object, or an empty value of the type if it is absent."""
    value = dig(layer.data, *path.split("."))
    if kind is str and type(value) in (int, float):
        return str(value)
    if value and not isinstance(value, kind):
        raise ConfigError(f"{layer.source}: {path}: got {shown(masked(value))}. Give {_WANTED[kind]}.")
    return value or kind()


def entries_at(layer: Layer, path: str) -> Iterator[Layer]:
    for entry in field_at(layer, path, list):
        if not isinstance(entry, dict):
            raise ConfigError(f"{layer.source}: {path}: got the entry {shown(masked(entry))}. Give a map.")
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
            reason = f"it holds a substitution, which starts with {shown(found[0])}; give its value in a later file"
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
    name, target = field_at(obj, "metadata.name", str), field_at(obj, "spec.targetNamespace", str)
    release = field_at(obj, "spec.releaseName", str) or "-".join(filter(None, (target, name)))
    wrapper = Wrapper(f"HelmRelease {name}", release, namespace=target or field_at(obj, "metadata.namespace", str))
    _take_flux_chart(wrapper, obj, objects)
    literal = dig(obj.data, "metadata", "annotations", "kustomize.toolkit.fluxcd.io/substitute") == "disabled"
    variables = () if literal else (FLUX_VARIABLE,)
    data: Json = {}
    inline = field_at(obj, "spec.values", dict)
    for index, reference in enumerate(entries_at(obj, "spec.valuesFrom")):
        key, holder = field_at(reference, "valuesKey", str) or "values.yaml", _find(objects, reference.data, obj)
        text = dig(holder.data, "data", key) if holder and holder.data["kind"] == "ConfigMap" else None
        held_by = f"{field_at(reference, 'kind', str)} {field_at(reference, 'name', str)}"
        if not isinstance(text, str):
            reason = f"these values are in {held_by}, which was not read; `helm get values` prints them all"
            wrapper.unread[f"spec.valuesFrom[{index}]"] = reason
        elif path := field_at(reference, "targetPath", str):
            # Flux sets it in the inline values too, so it wins over them.
            inline = with_parameter(inline, path, _target_value(reference, text), obj.source, data)
        else:
            data = merged(data, _text_values(text, f"{obj.source}: {held_by}"))
    values = Layer(obj.source, merged(data, inline))
    wrapper.layers.append(without_substitutions(values, wrapper.unread, *variables))
    if field_at(obj, "spec.postRenderers", list):
        wrapper.unread["spec.postRenderers"] = "Flux patches what the chart renders; say the same with `patch`"
    return wrapper


def _target_value(reference: Layer, text: str) -> Any:
    """Returns what Flux sets at a `targetPath`. Quotes around the text are stripped, and keep it from being typed."""
    if reference.data.get("literal"):
        return text
    if text[:1] in ("'", '"') and text.endswith(text[0]):
        return parsed_value(text.strip("'\""), as_text=True)
    return parsed_value(text)


def _take_flux_chart(wrapper: Wrapper, obj: Layer, objects: Sequence[Layer]) -> None:
    chart = Layer(obj.source, field_at(obj, "spec.chart", dict))
    if reference := field_at(obj, "spec.chartRef", dict):
        chart = _find(objects, reference, obj) or chart
        if not chart.data:
            wrapper.chart = str(reference.get("name", ""))  # The source is usually named after its chart.
            wrapper.version = f"in {reference.get('kind')} {wrapper.chart}, whose file was not given"
            return
    wrapper.chart = _last_part(field_at(chart, "spec.chart", str) or field_at(chart, "spec.url", str))
    wrapper.version = field_at(chart, "spec.version", str) or field_at(chart, "spec.ref.semver", str)
    wrapper.version = wrapper.version or field_at(chart, "spec.ref.tag", str).partition("@")[0]
    if not version_in(wrapper.version):  # An object from the cluster says what a range came to.
        wrapper.version = field_at(obj, "status.lastAttemptedRevision", str) or wrapper.version
    wrapper.value_files = [str(name) for name in field_at(chart, "spec.valuesFiles", list)]


def _kustomize_chart(obj: Layer, entry: Layer) -> Wrapper:
    chart, folder = field_at(entry, "name", str), Path(obj.source).parent
    release = field_at(entry, "releaseName", str)
    wrapper = Wrapper(
        f"helmCharts entry {release or chart}",
        release=release,
        chart=chart,
        version=field_at(entry, "version", str),
        namespace=field_at(obj, "namespace", str) or field_at(entry, "namespace", str),
    )
    inline, name = field_at(entry, "valuesInline", dict), field_at(entry, "valuesFile", str)
    way = field_at(entry, "valuesMerge", str) if inline else ""
    if way in ("", "override"):  # Kustomize's own merge uses up each null, so Helm never sees it.
        for path in [path for path, value in leaves(inline) if value is None]:
            inline = _without(inline, path)
            if name:
                wrapper.unread[".".join(path)] = f"Kustomize drops this null, and the key from {name}; delete both"
    wrapper.layers.append(without_substitutions(Layer(obj.source, inline), wrapper.unread))
    if way == "merge" and name:
        wrapper.files_above.append(folder / name)
    elif way == "merge":
        wrapper.unread["valuesMerge"] = "the chart's defaults win over valuesInline; keep only the keys that they lack"
    elif name and way != "replace":
        if os.path.isfile(folder / name):  # noqa: PTH113 (never raises)
            wrapper.files_below.append(folder / name)
        else:
            wrapper.value_files.append(name)
    wrapper.files_above += [folder / str(file) for file in field_at(entry, "additionalValuesFiles", list)]
    return wrapper


def _k3s_chart(obj: Layer, objects: Sequence[Layer]) -> Iterator[Wrapper]:
    """Reads a HelmChart of k3s or RKE2 with its HelmChartConfig, or a HelmChartConfig whose chart was not given."""
    name = field_at(obj, "metadata.name", str)
    chart, config = (_find(objects, {"kind": kind, "name": name}, obj) for kind in ("HelmChart", "HelmChartConfig"))
    if obj.data["kind"] == "HelmChart":
        holders = [obj, config] if config else [obj]
    elif chart:
        return
    else:
        holders = [obj]
    wrapper = Wrapper(f"HelmChart {name}", name, _last_part(field_at(obj, "spec.chart", str)))
    wrapper.version = field_at(obj, "spec.version", str)
    if wrapper.chart:
        wrapper.namespace = field_at(obj, "spec.targetNamespace", str) or field_at(obj, "metadata.namespace", str)
    data: Json = {}
    for holder in holders:
        text = field_at(holder, "spec.valuesContent", str)
        data = merged(data, _text_values(text, f"{holder.source}: spec.valuesContent"))
        data = merged(data, field_at(holder, "spec.values", dict))
        if field_at(holder, "spec.valuesSecrets", list):
            wrapper.unread["spec.valuesSecrets"] = "these values are in Secrets; `helm get values` prints them all"
    for path, value in sorted(field_at(obj, "spec.set", dict).items()):
        if isinstance(value, str):  # Digits in quotes stay text.
            value = parsed_value(value, as_text=value.lower() not in ("true", "false", "null"))
        data = with_parameter(data, path, value, obj.source)
    wrapper.layers.append(without_substitutions(Layer(obj.source, data), wrapper.unread))
    yield wrapper


def _application_set(obj: Layer, files: Json) -> list[Wrapper]:
    wrappers = list(_application(Layer(obj.source, field_at(obj, "spec.template", dict)), files, _GENERATOR_VARIABLE))
    for wrapper in wrappers:
        if field_at(obj, "spec.templatePatch", str):
            wrapper.unread["spec.templatePatch"] = "it may set any value; `argocd app get -o yaml` prints the result"
    return wrappers


def _application(obj: Layer, files: Json, *variables: re.Pattern[str]) -> Iterator[Wrapper]:
    name = field_at(obj, "metadata.name", str)
    for source in list(entries_at(obj, "spec.sources")) or [Layer(obj.source, field_at(obj, "spec.source", dict))]:
        chart, path = field_at(source, "chart", str), field_at(source, "path", str)
        if not (chart or path or "helm" in source.data):
            continue  # It only lends its files to another source.
        is_oci = field_at(source, "repoURL", str).startswith("oci://")
        wrapper = Wrapper(
            f"Application {name}",
            release=field_at(source, "helm.releaseName", str) or name,
            chart=_last_part(chart or (field_at(source, "repoURL", str) if is_oci else path)),
            version=field_at(source, "targetRevision", str) if chart or is_oci else "",
            namespace=field_at(obj, "spec.destination.namespace", str),
            value_files=[str(file) for file in field_at(source, "helm.valueFiles", list)],
        )
        if path and not is_oci and "values.yaml" not in wrapper.value_files:
            wrapper.chart_values = f"{path}/values.yaml"
            wrapper.value_files.insert(0, wrapper.chart_values)
        data, text = field_at(source, "helm.valuesObject", dict), field_at(source, "helm.values", str)
        data = data or _text_values(text, f"{obj.source}: helm.values")  # Argo CD reads only one of the two.
        for parameter in entries_at(source, "helm.parameters"):
            value = parameter.data.get("value", "")
            value = str(value).lower() if isinstance(value, bool) else field_at(parameter, "value", str)
            value = parsed_value(value, as_text=bool(parameter.data.get("forceString")))
            data = with_parameter(data, field_at(parameter, "name", str), value, obj.source, files)
        values = Layer(obj.source, data)
        wrapper.layers.append(without_substitutions(values, wrapper.unread, _ARGO_VARIABLE, *variables))
        for parameter in entries_at(source, "helm.fileParameters"):
            reason = f"its value is in {field_at(parameter, 'path', str)}, which was not read; give it in a later file"
            wrapper.unread[field_at(parameter, "name", str)] = reason
        if "plugin" in source.data:
            wrapper.unread["spec.source.plugin"] = "a plugin renders this source, and may set any value"
        yield wrapper
