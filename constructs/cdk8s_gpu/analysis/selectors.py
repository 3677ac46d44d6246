"""Selectors of pods and of nodes, with Kubernetes' rules for matching them."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Generic, NamedTuple, TypeVar

from cdk8s_gpu.analysis.views import Expression, Pod, Preferred, Required
from cdk8s_gpu.model import Json
from cdk8s_gpu.model.placeholders import has_placeholder
from cdk8s_gpu.model.scalars import LABEL_VALUE

NODE_NAME = "(node name)"
"""The key that stands for `matchFields` and `nodeName`. No label can have it."""

T = TypeVar("T")
_Nodes = dict[str, set[str | None]]

_INTEGER = re.compile(r"[0-9]{1,63}")


class Requirement(NamedTuple):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def met_by(self, value: str | None) -> bool:
        """Returns whether a label's value meets this requirement. None stands for an absent label."""
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
        have, bound = _integer(value), _integer(self.values[0]) if len(self.values) == 1 else None
        if have is None or bound is None:
            return False
        return (self.operator == "Gt" and have > bound) or (self.operator == "Lt" and have < bound)

    @property
    def is_unknown(self) -> bool:
        """Returns whether a part of it is a placeholder, which is filled in before the pod is applied."""
        return _has_placeholder(self)

    def __str__(self) -> str:
        if self.operator == "In" and len(self.values) == 1:
            return f"{self.key}={self.values[0]}"
        if self.operator == "Exists":
            return self.key
        listed = ", ".join(self.values) if len(self.values) <= 4 else f"a list of {len(self.values)}"
        return f"{self.key} {self.operator}" + (f" ({listed})" if listed else "")


@functools.lru_cache(maxsize=1024)
def _has_placeholder(wanted: Requirement) -> bool:
    return any(map(has_placeholder, (wanted.key, *wanted.values)))


Term = tuple[Requirement, ...]
"""Requirements that must all be met."""


def node_terms(pod: Pod) -> tuple[Term, ...]:
    """Returns the ways in which a node can suit a pod, of which one is enough. Each has the node selector."""
    common = [Requirement(key, "In", (value,)) for key, value in pod.get("nodeSelector", {}).items()]
    if pod.get("nodeName"):
        common.append(Requirement(NODE_NAME, "In", (pod["nodeName"],)))
    required = required_affinity(pod)
    if required is None:
        return (tuple(common),)
    terms = []
    for term in required.get("nodeSelectorTerms", ()):
        labels = [requirement(expression) for expression in term.get("matchExpressions", ())]
        fields = [requirement(expression)._replace(key=NODE_NAME) for expression in term.get("matchFields", ())]
        # The scheduler passes over a term that is empty, or has a value that no label could have.
        if (labels or fields) and all(_are_label_values(wanted.values) or wanted.is_unknown for wanted in labels):
            terms.append((*common, *labels, *fields))
    return tuple(terms)


def required_affinity(pod: Pod) -> Required | None:
    return pod.get("affinity", {}).get("nodeAffinity", {}).get("requiredDuringSchedulingIgnoredDuringExecution")


def preferred_affinity(pod: Pod) -> list[Preferred]:
    return pod.get("affinity", {}).get("nodeAffinity", {}).get("preferredDuringSchedulingIgnoredDuringExecution", [])


def label_selector(selector: Json) -> Term:
    return (
        *(Requirement(key, "In", (value,)) for key, value in selector.get("matchLabels", {}).items()),
        *map(requirement, selector.get("matchExpressions", ())),
    )


def selects(term: Term, labels: Mapping[str, str]) -> bool:
    return all(wanted.met_by(labels.get(wanted.key)) for wanted in term)


class LabelIndex(Generic[T]):
    """Finds what a selector selects without trying everything."""

    def __init__(self, labelled: Iterable[tuple[T, Mapping[str, str]]]) -> None:
        self._all = list(labelled)
        self._by_label: dict[tuple[str, str], list[tuple[T, Mapping[str, str]]]] = {}
        for entry in self._all:
            for label in entry[1].items():
                self._by_label.setdefault(label, []).append(entry)

    def selected(self, term: Term) -> Iterator[T]:
        exact = ((key, values[0]) for key, operator, values in term if operator == "In" and len(values) == 1)
        fewest = min((self._by_label.get(label, []) for label in exact), key=len, default=self._all)
        return (item for item, labels in fewest if selects(term, labels))


def requirement(expression: Expression) -> Requirement:
    return Requirement(expression.get("key", ""), expression.get("operator", ""), tuple(expression.get("values", ())))


def implies(narrow: Term, *wide: Term) -> bool:
    """Returns whether every node that meets `narrow` meets one of the `wide` terms. It need not be the same one."""
    if any(set(term) <= set(narrow) for term in wide):
        return True
    # A set of nodes is a choice of values for each label. Each wide term takes its nodes out of the sets that are left.
    values = _telling_values(itertools.chain(narrow, *wide))
    for wanted in narrow:
        values[wanted.key] = set(filter(wanted.met_by, values[wanted.key]))
    left = [(values, 0)] if all(values.values()) else []
    while left:
        nodes, index = left.pop()
        if index == len(wide):
            return False
        left += ((rest, index + 1) for rest in _outside(wide[index], nodes))
    return True


def is_possible(term: Term) -> bool:
    """Returns whether any node could meet the term. One that none can meet implies every other."""
    return not implies(term)


def _telling_values(requirements: Iterable[Requirement]) -> _Nodes:
    """Returns enough values of each label to tell the requirements apart."""
    values: _Nodes = {}
    for wanted in requirements:
        found = values.setdefault(wanted.key, {None, "(any other)"})
        found.update(wanted.values)
        for number in map(_integer, wanted.values):
            found.update(() if number is None else (str(number - 1), str(number + 1)))
    return values


def _outside(term: Term, nodes: _Nodes) -> list[_Nodes]:
    """Returns those of the nodes that do not meet the term."""
    inside, outside = nodes, []
    for wanted in term:
        meeting = set(filter(wanted.met_by, inside[wanted.key]))
        if not meeting:
            return [nodes]
        if failing := inside[wanted.key] - meeting:
            outside.append(inside | {wanted.key: failing})
        inside = inside | {wanted.key: meeting}
    return outside


@functools.lru_cache(maxsize=1024)
def _are_label_values(values: tuple[str, ...]) -> bool:
    return all(map(LABEL_VALUE.fullmatch, values))


def _integer(text: str | None) -> int | None:
    return int(text) if text and _INTEGER.fullmatch(text) and int(text) < 2**63 else None
