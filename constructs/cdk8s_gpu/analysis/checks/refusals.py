"""What the API server's rules report, and the prop that sets each field of a workload."""

from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

from cdk8s_gpu.analysis.finding import PropList, probe_prop
from cdk8s_gpu.analysis.inventory.workloads import PROBES

Refusal = tuple[str, str] | tuple[str, str, PropList] | tuple[str, str, PropList, bool]
"""A problem, its remedy, the props that carry that out, and whether it is only a warning."""

FieldPath = Sequence[str | int]

T = TypeVar("T", bound=Hashable)

TOLERATION_PROPS = ["tolerations", "extra_tolerations"]
_CONTAINER_PROPS: dict[str | int, PropList] = {
    "image": ["image"],
    "imagePullPolicy": ["image_pull_policy"],
    "env": ["extra_env"],
    "volumeMounts": ["extra_volume_mounts"],
    "resources": ["resources"],
    "securityContext": ["security_context"],
    **{probe: [probe_prop(probe)] for probe in PROBES},
}
_POD_PROPS: dict[str | int, PropList] = {
    "initContainers": ["init_containers"],
    "volumes": ["extra_volumes"],
    "affinity": ["affinity"],
    "tolerations": TOLERATION_PROPS,
    "replicas": ["replicas"],
    "updateStrategy": ["update_strategy"],
    "strategy": ["update_strategy"],
}


def prop_for(path: FieldPath) -> PropList:
    """The prop that sets a field, given by its path from the pod's spec or the workload's."""
    if len(path) > 2 and tuple(path[:2]) == ("containers", 0):
        return _CONTAINER_PROPS.get(path[2], ["patch"])
    return _POD_PROPS.get(path[0], ["patch"]) if path else ["patch"]


def repeated(values: Iterable[T]) -> list[T]:
    counts: dict[T, int] = {}
    for value in values:
        counts[value] = counts.get(value, 0) + 1
    return [value for value, count in counts.items() if count > 1]


def size_of(text: str) -> int:
    """In bytes, as the API server counts it."""
    return len(text) if text.isascii() else len(text.encode(errors="replace"))
