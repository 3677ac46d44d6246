"""How the props at a call are laid over a subclass's `default_props`."""

import functools
from collections.abc import Sequence
from typing import Any, TypeVar

from cdk8s_gpu.model.errors import ConfigError
from cdk8s_gpu.model.platform import DriverLayout
from cdk8s_gpu.model.props import Props, given_props

P = TypeVar("P", bound=Props)

_ADDITIVE = ("labels", "annotations", "pod_labels", "pod_annotations", "alert_labels", "waive")  # And every extra_*.


def props_in_effect(props_type: type[P], layers: Sequence[Any]) -> P:
    """Merges the layers: each class's defaults, bases first, and then the call's props. An absent one is None."""
    for layer in layers:
        if not isinstance(layer, props_type | None):
            raise ConfigError(f"got a {type(layer).__name__} as props. Give {props_type.__name__}(...).")
    present: list[P] = list(filter(None, layers)) or [props_type()]
    return functools.reduce(_merged, present)


def _merged(base: P, top: P) -> P:
    """Returns the props that `top` gives, merged over those that `base` gives."""
    fields = given_props(base)
    for name, value in given_props(top).items():
        below: Any = fields.get(name)
        has_fields = isinstance(below, Props) and not isinstance(below, DriverLayout)  # A layout is one fact.
        if type(below) is type(value) and has_fields:
            fields[name] = _merged(below, value)
        elif type(below) is type(value) and _is_additive(name, value):
            fields[name] = _joined(name, below, value)
        elif not (has_fields and value is True):  # What the class has configured is on already.
            fields[name] = value
    cls = type(base) if isinstance(base, type(top)) else type(top)
    return cls(**fields)


def _is_additive(name: str, value: object) -> bool:
    return type(value) in (dict, tuple) and (name.startswith("extra_") or name in _ADDITIVE)


def _joined(name: str, below: Any, top: Any) -> Any:
    """Returns the entries of both. One in `top` replaces one of the same name in `below`."""
    if isinstance(top, dict):
        return below | top
    if name in ("extra_args", "extra_env"):  # Order matters here. A variable takes its namesake's place when rendered.
        return below + top
    taken = {word for entry in top for word in _names(entry)}
    return (*(entry for entry in below if taken.isdisjoint(_names(entry))), *top)


def _names(entry: object) -> list[str]:
    """Returns what identifies an entry. For one that has no name, such as a toleration, that is its whole value."""
    fields = dict(entry) if isinstance(entry, dict | Props) else {}
    return [fields[key].rstrip("/") for key in ("name", "mountPath", "condition") if fields.get(key)] or [str(entry)]
