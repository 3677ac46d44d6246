"""The rules by which the API server refuses an object. docs/checks.md lists them.

`objects` and `workloads` are the entry points. Their findings have no subject yet: the check that runs them adds it.
"""

from collections.abc import Hashable, Iterable
from typing import TypeVar

from cdk8s_gpu.analysis.finding import NOWHERE, Finding, Prop, Severity
from cdk8s_gpu.model import Version

T = TypeVar("T", bound=Hashable)

TOLERATION_PROPS = ("tolerations", "extra_tolerations")


def refused(problem: str, remedy: str, *props: Prop | str) -> Finding:
    """Returns the error for something that the API server refuses."""
    return Finding("error", NOWHERE, problem, remedy, props)


def severity_on(version: Version | None, refused_since: Version) -> Severity:
    """Returns the severity of breaking a rule. It is a warning on a version whose server still takes the value."""
    return "warning" if version and version < refused_since else "error"


def repeated(values: Iterable[T]) -> list[T]:
    """Returns the values that occur more than once."""
    counts: dict[T, int] = {}
    for value in values:
        counts[value] = counts.get(value, 0) + 1
    return [value for value, count in counts.items() if count > 1]
