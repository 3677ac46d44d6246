"""What every format gives, and the pieces that several formats share."""

import contextlib
import difflib
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from cdk8s_gpu.analysis.nodes.pools import nodes_from_pool
from cdk8s_gpu.analysis.shapes import WrongShape
from cdk8s_gpu.model.errors import ConfigError, shown
from cdk8s_gpu.model.manifests import Json
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.placeholders import has_placeholder
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.props import OMITTED, given
from cdk8s_gpu.model.secrets import masked
from cdk8s_gpu.model.vendors import VendorName
from cdk8s_gpu.model.versions import Version
from cdk8s_gpu.model.wording import printable

TEXTS = {str: str}
TAINTS = [{"key": str, "value": str, "effect": str}]
VERSION = (str, int, float)
IDENTITY = {"apiVersion": str, "kind": str, "metadata": {"name": str}}
REGION = "topology.kubernetes.io/region"

_EFFECTS = {"NO_SCHEDULE": "NoSchedule", "PREFER_NO_SCHEDULE": "PreferNoSchedule", "NO_EXECUTE": "NoExecute"}
_LIKENESS_OF_A_TYPO = 0.82  # "lables" is 0.83 like "labels", and eksctl's instanceName is 0.75 like instanceType.


class Declaration(NamedTuple):
    """A pool, and what its file says of the cluster."""

    pool: NodePool
    cluster_platform: Platform | None = None
    kubernetes: Version = ()
    assumption: str = ""
    """What the file leaves open and had to be assumed, as a sentence for a warning."""


@contextlib.contextmanager
def reading(what: str) -> Iterator[None]:
    """Puts the place, or the pool's name, in front of any complaint about the input."""
    try:
        yield
    except (WrongShape, ConfigError) as error:
        raise ConfigError(f"{printable(what)}: {masked(str(error))}") from None


def required(fields: Json, key: str) -> str:
    if not fields.get(key):
        raise ConfigError(f"a pool has no `{key}`. Give the whole of its description.")
    return str(fields[key])


def only(data: Any, shape: Any) -> Any:
    """Returns a copy of the data with no other fields than those of the shape."""
    if isinstance(shape, list) and isinstance(data, list):
        return [only(entry, shape[0]) for entry in data]
    if not (isinstance(shape, dict) and isinstance(data, dict)) or str in shape:
        return data
    return {key: only(data[key], inner) for key, inner in shape.items() if data.get(key) is not None}


def refuse_misspelt(data: Any, shape: Any) -> None:
    """Raises `ConfigError` for a key that is nearly one of the shape's. Its field would be taken for absent."""
    if isinstance(shape, list) and isinstance(data, list):
        for entry in data:
            refuse_misspelt(entry, shape[0])
    elif isinstance(shape, dict) and isinstance(data, dict) and str not in shape:
        spellings = {key.lower(): key for key in shape}
        for key, value in data.items():
            if key in shape:
                refuse_misspelt(value, shape[key])
            elif near := difflib.get_close_matches(str(key).lower(), spellings, 1, _LIKENESS_OF_A_TYPO):
                raise ConfigError(f"there is no field {shown(key)}. Did you mean {spellings[near[0]]!r}?")


def cloud_taints(taints: Iterable[Json]) -> list[Json]:
    """Returns taints as Kubernetes spells them. The APIs of EKS and GKE write the effect in capitals."""
    return [{**taint, "effect": _EFFECTS.get(taint.get("effect", ""), taint.get("effect", ""))} for taint in taints]


def new_pool(name: str, drivers: Collection[VendorName] | None = None, **props: Any) -> NodePool:
    """Returns a pool that also states its accelerator and its number of GPUs, where all its nodes agree on them.

    `drivers` are the vendors whose drivers its image has, if that is known.
    """
    pool = NodePool(name, **_without_placeholders(props))
    hardware = [node.hardware for node in nodes_from_pool(pool)]
    vendors, counts = {seen.vendors for seen in hardware}, {seen.gpu_count for seen in hardware}
    shared: dict[str, Any] = {}
    if drivers is not None:
        needed = {vendor for seen in hardware for vendor in seen.vendors or ()}
        shared["has_driver"] = not needed.isdisjoint(drivers) if needed else bool(drivers)
    if len(vendors) == 1 and (sole := vendors.pop()) is not None and not given(pool.accelerator):
        shared["accelerator"] = sole[0] if sole else False
    if len(counts) == 1 and (count := counts.pop()):
        shared["gpu_count"] = count
    return pool.replace(**shared)


def _without_placeholders(props: Json) -> Json:
    """Returns a pool's props in which a label whose value is still to be filled in is only known to exist."""
    if not has_placeholder(str(props)):
        return props
    labels, requirements = {}, []
    for key, value in props["labels"].items():
        if has_placeholder(value):
            requirements.append({"key": key, "operator": "Exists"})
        else:
            labels[key] = value
    for fields in props.get("requirements") or ():
        if not has_placeholder(str(fields.get("values"))):
            requirements.append(fields)
        elif fields.get("operator") != "NotIn":
            requirements.append({"key": fields.get("key"), "operator": "Exists"})
    known = {
        "labels": {key: value for key, value in labels.items() if not has_placeholder(key)},
        "requirements": [fields for fields in requirements if not has_placeholder(str(fields.get("key")))] or OMITTED,
    }
    return props | known
