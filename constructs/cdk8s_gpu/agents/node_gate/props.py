"""The props of NodeGate."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

import pydantic

from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.props import OMITTED, Props
from cdk8s_gpu.model.scalars import LABEL_KEY, matching
from cdk8s_gpu.render import WorkloadProps
from cdk8s_gpu.render.crds import Crds

_Condition = Annotated[str, matching(LABEL_KEY, "a node condition, such as 'AcceleratedHardwareReady'")]


class NodeGateProps(Props):
    """The props of `NodeGate`."""

    new_nodes: bool = True
    """Whether a node has the taint `readiness.k8s.io/gpu-not-ready` until it has passed its checks once."""
    faults: bool = True
    """Whether a node has the taint `readiness.k8s.io/gpu-fault` while a hardware fault stands."""
    conditions: Mapping[_Condition, bool | Literal["True", "False"]] = {}
    """Further conditions, each with the status that a sound node has, such as `{"AcceleratedHardwareReady": True}`.
    The gate waits for that status, and any other puts the node in quarantine."""
    dry_run: bool = False
    """Whether the rules only count the nodes that they would taint. Agents tolerate the taints all the same."""
    pools: Annotated[Sequence[NodePool | str], pydantic.Field(min_length=1)] = OMITTED
    """The pools to act on, given as pools or by name. Default: those that the health agent serves, or every pool with
    accelerators if there is no such agent."""
    except_pools: Sequence[NodePool | str] = ()
    """The pools to leave alone."""
    controller: WorkloadProps | Literal[False] = pydantic.Field(default_factory=WorkloadProps)
    """The controller's Deployment. Give `False` if another `NodeGate` has it, or if it is installed in another way."""
    crds: Crds = True
    """`True` renders this project's CRD, and a path renders upstream's file. Give `False` if it is managed
    elsewhere."""
