"""What every format gives, and the pieces that several formats share."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from cdk8s_gpu.analysis.nodes.pools import nodes_from_pool
from cdk8s_gpu.analysis.shapes import WrongShape
from cdk8s_gpu.model.errors import ConfigError
from cdk8s_gpu.model.manifests import Json
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.props import given
from cdk8s_gpu.model.versions import Version
from cdk8s_gpu.model.wording import printable

TEXTS = {str: str}
TAINTS = [{"key": str, "value": str, "effect": str}]
REGION = "topology.kubernetes.io/region"

_EFFECTS = {"NO_SCHEDULE": "NoSchedule", "PREFER_NO_SCHEDULE": "PreferNoSchedule", "NO_EXECUTE": "NoExecute"}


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
        raise ConfigError(f"{printable(what)}: {error}") from None


def required(fields: Json, key: str) -> str:
    if not fields.get(key):
        raise ConfigError(f"a pool has no `{key}`. Give the whole of its description.")
    return str(fields[key])


def cloud_taints(taints: Iterable[Json]) -> list[Json]:
    """Returns taints as Kubernetes spells them. The APIs of EKS and GKE write the effect in capitals."""
    return [{**taint, "effect": _EFFECTS.get(taint.get("effect", ""), taint.get("effect", ""))} for taint in taints]


def new_pool(name: str, **props: Any) -> NodePool:
    """Returns a pool that also states its accelerator and its number of GPUs, where all its nodes agree on them."""
    pool = NodePool(name, **props)
    hardware = [node.hardware for node in nodes_from_pool(pool)]
    vendors, counts = {seen.vendors for seen in hardware}, {seen.gpu_count for seen in hardware}
    shared: dict[str, Any] = {}
    if len(vendors) == 1 and (only := vendors.pop()) is not None and not given(pool.accelerator):
        shared["accelerator"] = only[0] if only else False
    if len(counts) == 1 and (count := counts.pop()):
        shared["gpu_count"] = count
    return pool.replace(**shared)
