"""The list of the agents, and the way to each part of an agent's folder.

A part is loaded when it is first needed, so that `check` loads no renderer and synthesis no chart reader.
CONTRIBUTING.md describes the parts.
"""

import functools
import importlib
import importlib.util
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from cdk8s_gpu.analysis.checks import KnownAgents
from cdk8s_gpu.analysis.inventory import Description
from cdk8s_gpu.model.props import Props

if TYPE_CHECKING:
    from cdk8s_gpu.render.objects import Part
    from cdk8s_gpu.render.target import Target

FOLDERS = (
    "nfd",
    "nvidia_plugin",
    "gke_plugin",
    "amd_plugin",
    "neuron_plugin",
    "efa_plugin",
    "rdma_plugin",
    "dra_driver",
    "amd_operator",
    "hyperpod",
    "gcm",
    "node_gate",
    "dcgm_exporter",
    "amd_exporter",
    "nvidia_operator",
    "nvidia_runtime",
    "node_agent",
)
"""In the order in which `init` writes their constructs."""

_FOLDER_OF_MODULE = {f"{__package__}.{folder}.props": folder for folder in FOLDERS}


@functools.cache
def known_agents() -> KnownAgents:
    checks = [check for module in parts("checks") for check in module.CHECKS]
    return KnownAgents([module.AGENT for module in parts("description")], checks)


def parts(name: str) -> list[Any]:
    """Returns the module of that name from each folder that has one."""
    return [module for folder in FOLDERS if (module := part(folder, name))]


def description_of(settings: object) -> Description:
    description: Description = part(folder_of(settings), "description").AGENT
    return description


def renderer_of(settings: object) -> "Callable[[Target, Any, Any], Iterable[Part]]":
    """Returns the function that renders these settings. It takes a target, the props and the settings."""
    render: Callable[..., Iterable[Part]] = part(folder_of(settings), "render").render
    return render


def settings_in(props: Props) -> tuple[str, Props]:
    """Returns the prop that chooses the agent, such as `plugin`, and its value, or else the props themselves."""
    chosen = ((name, value) for name, value in vars(props).items() if isinstance(value, Props) and folder_of(value))
    return ("", props) if folder_of(props) else next(chosen, ("", props))


def folder_of(settings: object) -> str:
    """Returns the folder that declares an agent's settings, such as `NvidiaPlugin`, or else an empty string."""
    for cls in type(settings).__mro__:
        if folder := _FOLDER_OF_MODULE.get(cls.__module__):
            return folder
    return ""


@functools.cache
def part(folder: str, name: str) -> Any:
    """Returns a module of an agent's folder, or None if the agent has no such part."""
    module = f"{__package__}.{folder}.{name}"
    return importlib.import_module(module) if importlib.util.find_spec(module) else None
