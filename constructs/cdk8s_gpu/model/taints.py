"""Taints in kubectl's notation, and whether a toleration covers one."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, NamedTuple

from pydantic import PlainValidator

from cdk8s_gpu.model.errors import ConfigError, shown
from cdk8s_gpu.model.placeholders import has_placeholder
from cdk8s_gpu.model.scalars import LABEL_KEY, LABEL_VALUE

EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
ADD_ONS_ONLY = "CriticalAddonsOnly"
"""The key of the taint that keeps a pool for the cluster's own controllers."""


class Taint(NamedTuple):
    key: str
    value: str
    effect: str

    def __str__(self) -> str:
        return f"{self.key}={self.value}:{self.effect}" if self.value else f"{self.key}:{self.effect}"


def parse_taint(taint: object) -> Taint:
    """Reads `key[=value]:Effect`, or a dict as it stands in a Node."""
    parts: tuple[Any, Any, Any] = ("", "", "")
    if isinstance(taint, str):
        pair, _, effect = taint.rpartition(":")
        key, _, value = pair.partition("=")
        parts = key, value, effect
    elif isinstance(taint, Mapping) and taint.keys() <= {"key", "value", "effect", "timeAdded"}:
        parts = taint.get("key", ""), taint.get("value", ""), taint.get("effect", "")
    parsed = Taint(*parts)
    if not (
        all(isinstance(part, str) for part in parsed)
        and LABEL_KEY.fullmatch(parsed.key)
        and (LABEL_VALUE.fullmatch(parsed.value) or has_placeholder(parsed.value))
        and parsed.effect in EFFECTS
    ):
        raise ConfigError(
            f"got {shown(taint)}. Write a taint as key=value:Effect or key:Effect, "
            f"where Effect is one of {', '.join(EFFECTS)}."
        )
    return parsed


def tolerates(tolerations: Iterable[Mapping[str, Any]], taint: Taint) -> bool:
    """Returns whether any of the tolerations covers the taint, by Kubernetes' rules. A value like `${A}` may be any."""
    for toleration in tolerations:
        key, effect = toleration.get("key") or taint.key, toleration.get("effect") or taint.effect
        if (key, effect) != (taint.key, taint.effect):
            continue
        operator = toleration.get("operator") or "Equal"
        is_equal = (toleration.get("value") or "") == taint.value or has_placeholder(taint.value)
        if operator == "Exists" or (operator == "Equal" and is_equal):
            return True
    return False


TaintText = Annotated[str | Mapping[str, str], PlainValidator(lambda taint: str(parse_taint(taint)))]
"""A taint as a prop takes it. It is stored in kubectl's notation."""
