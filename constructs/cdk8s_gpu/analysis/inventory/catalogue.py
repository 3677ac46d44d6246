"""The agents that are known, and how one is recognised in anyone's YAML: by its program, or else by its image."""

import functools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cdk8s_gpu.analysis.descriptions import Listener, PoolFact, Resource
from cdk8s_gpu.analysis.finding import Prop
from cdk8s_gpu.analysis.inventory.command_line import invocations, is_shell
from cdk8s_gpu.analysis.inventory.index import Objects
from cdk8s_gpu.analysis.inventory.labels import Labels
from cdk8s_gpu.analysis.inventory.objects import Object
from cdk8s_gpu.analysis.inventory.operators import Operator
from cdk8s_gpu.analysis.inventory.workloads import Program, Workload
from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.analysis.views import Container
from cdk8s_gpu.model import Json
from cdk8s_gpu.model.images import parse_image


class CustomResource(NamedTuple):
    """A kind of object for which an operator makes DaemonSets."""

    group: str
    kind: str
    spec: object
    """The shape of the fields that `operands` reads, as shapes.py defines it."""
    operands: Callable[[Object], Iterable[Workload]] = lambda resource: ()
    pushed_images: tuple[tuple[str, ...], ...] = ()
    """The paths of fields that name an image which the operator builds, so that nothing need be there beforehand."""
    props: Mapping[str, Prop | str] = {}
    """From a workload's prop, such as `node_selector`, to the prop that does the same for the operands.

    A remedy for an operand names no others.
    """
    images: Callable[[Json, Sequence[Json]], Iterable[str]] | None = None
    """What it makes the cluster pull, given all the manifests. Default: each field that looks like an image."""
    image_notes: Callable[[Json, Sequence[Json]], Iterable[str]] = lambda resource, manifests: ()
    """What someone who mirrors those images must also know."""


@dataclass(frozen=True, kw_only=True)
class Description:
    """What an agent's folder states about it. The renderer, the checks, `init` and `adopt` all read this."""

    programs: Sequence[Program]
    """The agent's programs, with the main one first."""
    namespace: str = ""
    """Where the agent goes if the cluster names no namespace. Default: the platform's."""
    custom_resources: Sequence[CustomResource] = ()
    operators: Callable[[Objects, Sequence[Workload]], Iterable[Operator]] = lambda objects, workloads: ()
    """Returns what the input makes an operator do that also labels nodes. It replaces a resource's `operands`."""
    started_listeners: Callable[[Objects, Workload], Iterable[Listener]] = lambda inventory, workload: ()
    """The ports of a tool of this agent's that anyone's pod may start from a script."""
    pool_facts: Callable[[Objects, Node, Labels, Sequence[Workload]], Iterable[PoolFact]] = lambda *_: ()
    """What it settles for such a node, given the node's final labels and the DaemonSets that surely run there."""
    partitioned: Callable[[Objects, Workload, Node, Labels, Sequence[Resource]], Sequence[Resource]] | None = None
    """Returns a workload's resources on a node whose devices this agent divides, given those that its config names."""


class Catalogue:
    """The descriptions of the agents that are known."""

    def __init__(self, agents: Sequence[Description]) -> None:
        self.agents = agents
        self.programs = [program for agent in agents for program in agent.programs]
        self.custom_resources = {(kind.group, kind.kind): kind for agent in agents for kind in agent.custom_resources}
        self.custom_specs = {key: custom.spec for key, custom in self.custom_resources.items()}
        self.label_writers = {program: program.writes for program in self.programs if program.writes}
        self.devices = {program.device.name: program.device for program in self.programs if program.device}
        self._by_executable = {p.executable: p for p in self.programs if p.executable and not p.shares_executable}
        names = [(f"-{name}", program) for program in self.programs for name in program.image_names]
        self._image_names = sorted(names, key=lambda pair: -len(pair[0]))

    def recognise(self, container: Container) -> Program | None:
        """Returns the known program that the container runs, if any."""
        path = image_path(container.get("image", ""))
        told = (program for program in self.programs if program.recognises(container))
        likely = next(told, None) or next((program for name, program in self._image_names if path.endswith(name)), None)
        for executable, *_ in invocations(container):
            if likely and executable == likely.executable:
                return likely
            if executable in self._by_executable:
                return self._by_executable[executable]
        if likely:  # Another program in the same image, such as a sidecar that manages its config, is not the agent.
            return None if likely.executable and container.get("command") and not is_shell(container) else likely
        named = (program for program in self.programs if program.container_name == (container.get("name") or None))
        return next(named, None)

    def writer_of(self, label: str) -> Program | None:
        return next((program for program, labels in self.label_writers.items() if labels.includes(label)), None)


@functools.lru_cache(maxsize=256)
def image_path(image: str) -> str:
    """Returns an image's repository with a hyphen before each word, as in `-team-my-agent`."""
    return "-" + re.sub(r"[/_.-]+", "-", parse_image(image).repository)
