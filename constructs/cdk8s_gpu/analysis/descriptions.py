"""The terms in which an agent's folder describes its programs: their jobs, hardware, ports, resources and rights."""

import enum
from collections.abc import Callable
from typing import Literal, NamedTuple

from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.model.vendors import VendorName

ANY_ADDRESS = "0.0.0.0"
LOOPBACK = "127.0.0.1"


class Presence(enum.Enum):
    """What a node shows of a device."""

    ABSENT = enum.auto()
    UNKNOWN = enum.auto()
    POSSIBLE = enum.auto()
    """Such nodes often have it, so a gap there is worth a warning."""
    PRESENT = enum.auto()


class Device(NamedTuple):
    """Hardware other than an accelerator, such as a network adapter. Its agent's folder tells which nodes have it."""

    name: str
    """As the annotation `cdk8s-gpu/needs` spells it."""
    title: str
    on: Callable[[Node], Presence]
    labels: tuple[str, ...] = ()
    """The node labels that mark it."""
    if_absent: str = ""
    """How to say that nodes on which it is possible do not have it, as a clause."""

    def __str__(self) -> str:
        return self.name


Need = VendorName | Literal["any", "none"] | Device
"""One vendor's accelerators, those of any vendor, a device, or none: such an agent is meant for every node."""


class Job(enum.StrEnum):
    """Agents with one job cover for each other, and no others do. A user's own agent may name any other job."""

    PLUGIN = "device plugin"
    HEALTH = "health agent"
    LABELLER = "GPU labeller"
    MPS = "MPS daemon"
    METRICS = "metrics agent"
    PUSHER = "metrics pusher"
    PROBLEM_DETECTOR = "problem detector"
    CONTROLLER = "controller"
    NFD_WORKER = "NFD worker"
    NFD_MASTER = "NFD master"
    NFD_GC = "NFD garbage collector"
    NFD_TOPOLOGY = "NFD topology updater"


class Listener(NamedTuple):
    """A port that a program opens, whether or not its container declares it."""

    port: int
    flag: str
    prop: str
    """The flag and the prop that move it."""
    paths: tuple[str, ...] = ()
    """What it serves over HTTP."""
    grpc: bool = False
    address: str = ANY_ADDRESS
    remedy: str = ""
    """How to free the port, if there is a better way than to move it."""


class Resource(NamedTuple):
    """An extended resource that a program advertises on one node."""

    name: str
    """It ends in `*` where only its start is known."""
    every_gpu: bool = False
    """Whether its devices are the node's GPUs, whole and all of them, so that their number gives its count."""
    replicas: int | None = 1
    """How many times each device is offered. None if it is not known whether they are shared."""
    sharing: str = ""
    """How its devices are shared, such as `time-sliced` or `MPS`."""
    note: str = ""
    """What else a reviewer should know. It holds no text from the input."""
    devices: tuple[int, int] | None = None
    """The least and the most devices that are behind it, where they are not simply the node's GPUs."""


class PoolFact(NamedTuple):
    """Something that an agent settles for a group of nodes, such as their driver. PLACEMENT.md gives it a row."""

    title: str
    value: str
    """A version, a name or a taint, which is shown as code."""
    detail: str = ""
    """What follows the value in the report, as whole sentences of plain text."""


class Right(NamedTuple):
    """One RBAC rule. The renderer grants all of it, and `missing-rights` asks for all but the `spare` verbs.

    `resources`, `verbs`, `names` and `spare` are each a list of words.
    """

    group: str
    resources: str
    verbs: str
    names: str = ""
    spare: str = ""
    """The verbs that the program works without in most clusters."""
    namespaced: bool = False
    """Whether it is needed only in the program's own namespace."""
    also_in: str = ""
    """A second API group that serves the same resources. It is granted too, and not asked for."""
