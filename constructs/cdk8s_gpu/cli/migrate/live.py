"""What the output of `helm get manifest` says about its release, beyond the objects."""

import bisect
import functools
import posixpath
import re
from collections.abc import Sequence

from cdk8s_gpu.agents import catalogue
from cdk8s_gpu.analysis.inventory import Inventory, Workload, dig
from cdk8s_gpu.analysis.reading import Manifest
from cdk8s_gpu.analysis.reading.documents import documents_in
from cdk8s_gpu.analysis.reading.manifests import objects_in
from cdk8s_gpu.analysis.reading.text import display_name, read_text
from cdk8s_gpu.charts.chart import chart_named
from cdk8s_gpu.helm._read import CHARTS
from cdk8s_gpu.model import ConfigError, version_in

_CHART_AND_VERSION = re.compile(r"(.+?)-(v?[0-9]+\.[0-9]+\.[0-9]+\S*)")
_SOURCE = re.compile(r"# Source: (\S+?)/templates/")


def split_version(text: str) -> tuple[str, str]:
    """Splits a chart's name from its version, as `helm list` and the label `helm.sh/chart` join them.

    The version may be missing.
    """
    found = _CHART_AND_VERSION.fullmatch(text)
    return (found[1], found[2]) if found else (text, "")


def _label(manifest: Manifest, key: str) -> str:
    return str(dig(manifest.body, "metadata", "labels", key) or "")


def _chart_that_runs(workload: Workload) -> str:
    """Returns the name of the known chart that has the workload's program, or else an empty string."""
    for folder in catalogue.FOLDERS:
        reader = catalogue.part(folder, "chart")
        if reader and workload.program in catalogue.part(folder, "description").AGENT.programs:
            return str(reader.CHART.name)
    return ""


class LiveManifest:
    def __init__(self, path: str) -> None:
        self.name, text = display_name(path), read_text(path)  # It may be a pipe, so it is read only once.
        listed = (obj for document in documents_in(text, self.name) for obj in objects_in(document, self.name))
        self.objects = [obj for obj in listed if not dig(obj.body, "metadata", "annotations", "helm.sh/hook")]
        if not self.objects:
            raise ConfigError(f"{self.name}: there are no Kubernetes objects in it. Give `helm get manifest`'s output.")
        comments = ((number, _SOURCE.match(line)) for number, line in enumerate(text.split("\n"), 1))
        self._sources = [(number, found[1]) for number, found in comments if found]

    def folder_of(self, obj: Manifest) -> str:
        """Returns the folder of the chart that rendered the object, such as `umbrella/charts/nfd`.

        It is empty where Helm's comments are gone.
        """
        index = bisect.bisect_right(self._sources, obj.line, key=lambda source: source[0])
        return self._sources[index - 1][1] if index else ""

    def chart(self) -> str:
        """Returns the known chart that is not bundled in another, if there is just one."""
        labelled = {split_version(_label(obj, "helm.sh/chart"))[0] for obj in self.objects}
        folders = {name for _, folder in self._sources for name in folder.split("/charts/")}
        found = {chart_named(CHARTS, name) for name in labelled | folders} - {""} | self._aliases.keys()
        outer = found - {key for name in found for key in CHARTS[name].newest_keys()}
        return outer.pop() if len(outer) == 1 else ""

    def subchart(self, chart: str) -> str:
        """Returns the name or alias under which a larger release holds the chart. It is empty if none does."""
        nested = (name for _, folder in self._sources for name in folder.split("/charts/")[1:])
        return chart if any(chart_named(CHARTS, name) == chart for name in nested) else self._aliases.get(chart, "")

    @functools.cached_property
    def _aliases(self) -> dict[str, str]:
        """Maps each known subchart that has an alias to that alias.

        Helm writes the alias in place of the name, so such a chart is recognised by what its workloads run.
        """
        folders = {id(obj.body): self.folder_of(obj).split("/charts/") for obj in self.objects}
        aliases = {}
        for workload in Inventory(self.objects, catalogue.known_agents()).workloads:
            names = folders[id(workload.source.original)]
            is_unknown_subchart = len(names) == 2 and not any(chart_named(CHARTS, name) for name in names)
            if is_unknown_subchart and (chart := _chart_that_runs(workload)):
                aliases[chart] = names[1]
        return aliases

    def version_of(self, chart: str) -> str:
        """Returns the chart's version from the objects' labels, or an empty string.

        A chart that was installed from its source tree may have a stale version, and the right `appVersion`.
        """
        for obj in self.objects:
            name, version = split_version(_label(obj, "helm.sh/chart"))
            if chart_named(CHARTS, name) == chart or name == self._aliases.get(chart):
                of_app = _label(obj, "app.kubernetes.io/version")
                for text in (version, of_app):
                    if CHARTS[chart].knows(version_in(text)):
                        return text
                is_a_build = of_app and not version_in(of_app)
                return "" if is_a_build and CHARTS[chart].versions else version
        return ""

    def release(self) -> str:
        return next(filter(None, (_label(obj, "app.kubernetes.io/instance") for obj in self.objects)), "")

    def part_with(self, workloads: Sequence[Manifest]) -> list[Manifest]:
        """Returns the objects of the chart that rendered these workloads. A larger release has other objects too."""
        folder = posixpath.commonpath([self.folder_of(obj).lstrip("/") for obj in workloads]).removesuffix("/charts")
        if chart_named(CHARTS, folder.partition("/")[0]) or not folder:
            return self.objects
        return [obj for obj in self.objects if f"{self.folder_of(obj)}/".startswith(f"{folder}/")]
