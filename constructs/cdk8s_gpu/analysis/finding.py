"""The record of a problem: what it is about, how grave it is, and what mends it."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

Severity = Literal["error", "warning", "note"]
"""An error follows from the input. A warning is a risk, or may be mended from outside. A note leaves no pool dead."""

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


class Place(NamedTuple):
    """An object, a pool or a file that a finding is about, and where it stands in the input."""

    kind: str = ""
    namespace: str = ""
    name: str = ""
    file: str | None = None
    line: int | None = None

    @property
    def place(self) -> "Place":
        return self

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


class Subject(Protocol):
    """Anything that has a place in the input, such as an object or a workload."""

    @property
    def place(self) -> Place: ...


NOWHERE = Place()
"""The subject of a finding whose caller knows what it is about, and fills that in."""


class Prop(NamedTuple):
    """A prop that carries out a remedy. It never holds text from the input."""

    name: str
    value: str = ""
    """The value to give it, as Python source."""
    of: str = ""
    """Whose prop it is, such as "the cluster". If this is empty, it belongs to the construct that made the subject."""
    is_construct: bool = False
    """Whether `name` is a construct to add to the app."""
    only_for_constructs: bool = False
    """Whether it does nothing for a workload that no construct rendered, though it is not the subject's own."""

    @property
    def is_subjects(self) -> bool:
        return not (self.of or self.is_construct)

    def __str__(self) -> str:
        code = f"`{self.name}={self.value}`" if self.value else f"`{self.name}`"
        if self.is_construct:
            return f"the {code} construct"
        return f"{code} of {self.of}" if self.of else code


PropList = Sequence[Prop | str]
"""A bare name stands for that prop of the subject's construct."""


@dataclass(frozen=True)
class Finding:
    """One problem. The code that finds it sets its severity, and nothing changes that afterwards."""

    severity: Severity
    subject: Subject
    problem: str
    remedy: str = ""
    props: PropList = ()
    others: Sequence[Subject] = ()
    """What else has a part in it. A waiver on any of these silences it too."""
    check: str = ""
    """The name under which it is reported and waived. Whatever runs the check fills this in."""
    cause: str = ""
    """The check whose finding this one follows from. Waiving that one waives this too."""
    changes: Subject | None = None
    """What the remedy changes, if that is not the subject."""
    label: str = ""
    """The node label that nothing writes, if that is the problem."""
    nodes: Sequence[str] = ()
    """The names of the live nodes that it holds for."""

    def __post_init__(self) -> None:
        assert not isinstance(self.props, str), "props are a list, and a type checker takes a string for one"
        for name in ("props", "others", "nodes"):  # Findings are keys of dicts, and callers write lists.
            object.__setattr__(self, name, tuple(getattr(self, name)))

    @property
    def object(self) -> str:
        """Returns the subject as reports name it, such as `DaemonSet kube-system/agent`."""
        return str(self.subject.place)

    @property
    def identity(self) -> tuple[str, str, str]:
        """Returns the subject's kind, namespace and name."""
        return self.subject.place[:3]

    @property
    def file(self) -> str | None:
        return self.subject.place.file

    @property
    def line(self) -> int | None:
        return self.subject.place.line

    @property
    def full_remedy(self) -> str:
        return with_props(self.remedy, self.props)

    def waived_by(self, names: Container[str]) -> bool:
        return self.check in names or (bool(self.cause) and self.cause in names)


Findings = Iterator[Finding]


def as_prop(prop: Prop | str) -> Prop:
    return Prop(prop) if isinstance(prop, str) else prop


def props_text(props: PropList) -> str:
    """Returns the props as Markdown, which reads well as plain text too."""
    return ", ".join(dict.fromkeys(str(as_prop(prop)) for prop in props))


def with_props(remedy: str, props: PropList) -> str:
    """Returns the remedy, followed by the props that carry it out."""
    return f"{remedy.removesuffix('.')} (props: {props_text(props)})." if props else remedy


def probe_prop(probe: str) -> str:
    """Returns the prop that sets a probe, such as `liveness_probe` for `livenessProbe`."""
    return f"{probe.removesuffix('Probe')}_probe"
