"""A group of like nodes, declared so that checks can run before any of them exists."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import pydantic

from cdk8s_gpu.model.errors import ConfigError, shown, suggest
from cdk8s_gpu.model.manifests import Json
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.props import OMITTED, Props
from cdk8s_gpu.model.scalars import LABEL_KEY, LABEL_VALUE, Count, Labels, PciId, matching
from cdk8s_gpu.model.taints import TaintText
from cdk8s_gpu.model.vendors import VendorName

_COMPARISONS = ("Gt", "Lt", "Gte", "Lte")
_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist", *_COMPARISONS)


def _requirement(fields: Mapping[str, Any]) -> Json:
    """Returns a valid requirement. Its `minValues` is dropped, since that affects no label."""
    key, operator, values = fields.get("key"), fields.get("operator"), fields.get("values", [])
    if unknown := fields.keys() - {"key", "operator", "values", "minValues"}:
        raise ConfigError(f"got the field {shown(min(unknown))}. Give key, operator and values.")
    if not (isinstance(key, str) and LABEL_KEY.fullmatch(key)):
        raise ConfigError(f"got the key {shown(key)}. Give a label's key.")
    if operator not in _OPERATORS:
        raise ConfigError(f"{key} has the operator {shown(operator)}. {suggest(operator, _OPERATORS)}")
    if not (isinstance(values, list | tuple) and all(isinstance(v, str) and LABEL_VALUE.fullmatch(v) for v in values)):
        raise ConfigError(f"{key} has the values {shown(values)}. Give a list of label values, as text.")
    if operator == "In" and not values:
        raise ConfigError(f"{key} has the operator In. Give it at least one value.")
    if operator in _COMPARISONS and not (len(values) == 1 and values[0].isdecimal()):
        raise ConfigError(f"{key} has the operator {operator} and the values {shown(values)}. Give one whole number.")
    return {"key": key, "operator": operator, **({"values": list(values)} if values else {})}


def stated_vendors(pool: "NodePool") -> tuple[VendorName, ...]:
    """Returns the vendors that the pool's `accelerator` names."""
    return (pool.accelerator,) if isinstance(pool.accelerator, str) else tuple(pool.accelerator or ())


class NodePool(Props):
    """The nodes of one pool as they join the cluster, before any agent has labelled them."""

    name: Annotated[str, matching(r"\S(.*\S)?", "the pool's name")] = pydantic.Field(kw_only=False)
    """The pool's name, which findings show."""
    labels: Labels = pydantic.Field(default={})
    """Labels that a new node has. Linux on amd64 is assumed unless they say otherwise."""
    taints: Sequence[TaintText] = ()
    """Written `key=value:Effect`. Every node agent in the cluster tolerates them."""
    accelerator: VendorName | Sequence[VendorName] | Literal[False] = OMITTED
    """The vendor of the pool's hardware, a list if each node has that of several, or `False` for none. Default:
    inferred from PCI ids, labels, taints and instance type."""
    pci_ids: Sequence[PciId] = ()
    """The accelerators' PCI ids, such as `1002:74a1`. With them, checks can tell which NFD rules match."""
    gpu_count: Count = OMITTED
    """Physical GPUs in each node. The health agent reports a node that has another number."""
    platform: Platform = OMITTED
    """For a pool that differs from its cluster, such as Bottlerocket nodes on EKS."""
    requirements: Sequence[Annotated[Mapping[str, Any], pydantic.AfterValidator(_requirement)]] = OMITTED
    """For a pool of unlike nodes: what their labels meet, as Karpenter writes it, with `key`, `operator` and
    `values`. Checks then hold for each instance type, and each listed value, that the pool asks for."""
    startup_taints: Sequence[TaintText] = ()
    """Taints that a new node has until some agent removes them. Node agents do not tolerate them unasked."""
    os_image: str = OMITTED
    """How the nodes' `osImage` starts, such as `Amazon Linux 2023`. Default: not known."""
    has_driver: bool = OMITTED
    """Whether the nodes come with their accelerators' driver. Default: not known."""
    efa: bool = OMITTED
    """Whether the nodes have an EFA interface. Default: not known."""
