"""The props of the constructs that let the user choose among several agents.

The agents' settings are named as the package exports them, so a new agent takes one line here.
"""

from typing import TYPE_CHECKING, Annotated, Any, get_args

import pydantic
from pydantic_core import core_schema

import cdk8s_gpu
from cdk8s_gpu.model import ConfigError, shown
from cdk8s_gpu.model.props import ClassNames, library_class
from cdk8s_gpu.render.workload_props import DaemonSetProps

if TYPE_CHECKING:
    import cdk8s_gpu as public
else:  # An app loads only the settings of the agents that it chooses.
    public = ClassNames("cdk8s_gpu")


def _one_of(union: Any, handler: object) -> core_schema.CoreSchema:
    """Returns the validator of a choice. Settings are validated when they are made, so only their class is checked."""
    names = [member.__name__ for member in get_args(union)]

    def validate(settings: object) -> object:
        if getattr(library_class(settings), "__name__", "") not in names:
            raise ConfigError(f"got {shown(settings)}. Give {' or '.join(f'{name}(...)' for name in names)}.")
        return settings

    return core_schema.no_info_plain_validator_function(validate)


_CHOICE = pydantic.GetPydanticSchema(_one_of)


class DevicePluginProps(DaemonSetProps):
    """The props of `DevicePlugin`."""

    plugin: Annotated[
        public.NvidiaPlugin
        | public.GkePlugin
        | public.AmdPlugin
        | public.NeuronPlugin
        | public.EfaPlugin
        | public.RdmaPlugin,
        _CHOICE,
    ] = pydantic.Field(default_factory=lambda: cdk8s_gpu.NvidiaPlugin())
    """Which plugin runs, and its settings. Default: `NvidiaPlugin()`."""


class GpuHealthProps(DaemonSetProps):
    """The props of `GpuHealthDaemonSet`."""

    agent: Annotated[public.GcmAgent | public.HyperPodAgent, _CHOICE] = pydantic.Field(
        default_factory=lambda: cdk8s_gpu.GcmAgent()
    )
    """Which agent runs, and its settings. Default: `GcmAgent()`."""


class MetricsExporterProps(DaemonSetProps):
    """The props of `MetricsExporter`."""

    exporter: Annotated[public.DcgmExporter | public.AmdExporter, _CHOICE] = pydantic.Field(
        default_factory=lambda: cdk8s_gpu.DcgmExporter()
    )
    """Which exporter runs, and its settings. Default: `DcgmExporter()`."""
