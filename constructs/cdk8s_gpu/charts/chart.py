"""What an agent's `chart.py` declares: `keys` gives the chart's keys and defaults, and `props` reads them.

A key that the user leaves alone takes the library's default. The chart's default is written out where the
library's would run another image, reach fewer nodes, limit a pod that had no limit, or change what the agent reports.
"""

from collections.abc import Callable, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

from cdk8s_gpu.charts.keys import Open
from cdk8s_gpu.charts.values import Values
from cdk8s_gpu.model import Json, Version, version_in

Result = TypeVar("Result")

COMMON_KEYS = {"nameOverride": "", "fullnameOverride": "", "global": Open()}
ACCOUNT_KEYS = {"create": True, "annotations": Open(), "name": ""}


class HelmChart(NamedTuple, Generic[Result]):
    """A chart whose values can be read. An agent's `chart.py` has one as `CHART`."""

    name: str
    keys: Callable[[Version], Json]
    props: Callable[[Values, Version], Result]
    versions: tuple[Version, Version] | None = None
    """The oldest version that is known, and the default version. It is None if all versions are read alike."""
    published_as: str = ""
    """The chart's name in its repository, if that differs from `name`."""

    def newest_keys(self) -> Json:
        return self.keys(self.versions[1] if self.versions else ())

    def knows(self, version: Version) -> bool:
        """Tells whether the version is of a known series, such as 0.17."""
        return bool(self.versions and self.versions[0][:2] <= version[:2] <= self.versions[1][:2])


def chart_named(charts: Mapping[str, HelmChart[Any]], name: str) -> str:
    """Returns our name for the chart that a file names, or an empty string if that chart is not known."""
    return next((chart.name for chart in charts.values() if name and name in (chart.name, chart.published_as)), "")


def chart_mirrored_as(charts: Mapping[str, HelmChart[Any]], name: str, version: str) -> str:
    """Returns the known chart whose name ends this one, as in `nvidia-gpu-operator`, or else an empty string.

    The version must be one of that chart's, since other projects' charts have such names too.
    """
    for chart in charts.values():
        names = filter(None, (chart.name, chart.published_as))
        if name.endswith(tuple(f"-{own}" for own in names)) and chart.knows(version_in(version)):
            return chart.name
    return ""


def plain_toleration(key: str, value: str = "", effect: str = "NoSchedule") -> dict[str, str]:
    """Returns a toleration of one value, spelt as charts spell it."""
    return {"key": key, "operator": "Equal", "value": value, "effect": effect}
