"""Prop types that take a struct from `cdk8s_plus_27.k8s`, or a dict in Kubernetes' spelling. Both become dicts."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import GetPydanticSchema
from pydantic_core import core_schema

from cdk8s_gpu.model import ConfigError, Json, shown
from cdk8s_gpu.model.props import ClassNames
from cdk8s_gpu.render.schema import conform, plain

if TYPE_CHECKING:
    from cdk8s_plus_27 import k8s
else:  # Importing the structs starts Node.js. The annotations need only their names, since the functions validate.
    k8s = ClassNames("cdk8s_plus_27.k8s")

PROBE_HANDLERS = ("exec", "grpc", "httpGet", "tcpSocket")

Pasted = Mapping[str, Any]


class _TurnedOff(tuple[()]):
    """The empty list that `False` stands for. Unlike `[]`, it also clears a subclass's default entries."""


def _read_by(function: Any) -> GetPydanticSchema:
    return GetPydanticSchema(lambda *_: core_schema.no_info_plain_validator_function(function))


def _one(type_name: str) -> GetPydanticSchema:
    return _read_by(lambda value: value is not False and conform(value, type_name))


def _list(values: object, type_name: str) -> Sequence[Json]:
    if values is False or isinstance(values, _TurnedOff):
        return _TurnedOff()
    if not isinstance(values, list | tuple):
        raise ConfigError(f"got {shown(values)}. Give a list.")
    return [conform(entry, type_name, f"[{index}]") for index, entry in enumerate(values)]


def _many(type_name: str) -> GetPydanticSchema:
    return _read_by(lambda values: _list(values, type_name))


def _probe(value: object) -> object:
    if value is False:
        return False
    probe = conform(value, "core.v1.Probe")
    handlers = [key for key in PROBE_HANDLERS if key in probe]
    if len(handlers) != 1:
        raise ConfigError(
            f"got {' and '.join(handlers) or 'no handler'}. A probe replaces the default whole, so give exactly one of "
            f"{', '.join(PROBE_HANDLERS)}. To change only its timings, use patch."
        )
    return probe


def _env(values: object) -> Sequence[Json]:
    if isinstance(values, Mapping):
        variables = {f"[{name!r}]": {"name": name, "value": text} for name, text in values.items()}
        return [conform(variable, "core.v1.EnvVar", path) for path, variable in variables.items()]
    return _list(values, "core.v1.EnvVar")


def _strategy(value: object) -> object:
    if value is False:
        return False
    if value in ("OnDelete", "Recreate"):
        return {"type": value}
    if type(value) is int or (isinstance(value, str) and re.fullmatch(r"\d+%", value)):
        return {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": value}}
    if isinstance(value, str):
        raise ConfigError(f"got {shown(value)}. Give a number, a percentage, 'OnDelete', 'Recreate' or a dict.")
    return conform(value, "apps.v1.DaemonSetUpdateStrategy")  # A Deployment's has the same fields.


def _document(value: object) -> object:
    if value is False:
        return {}
    if not isinstance(value, Mapping):
        raise ConfigError(f"got {shown(value)}. Give a dict.")
    return plain(value)


Off = Literal[False]
Affinity = Annotated[k8s.Affinity | Pasted | Off, _one("core.v1.Affinity")]
Probe = Annotated[k8s.Probe | Pasted | Off, _read_by(_probe)]
Resources = Annotated[k8s.ResourceRequirements | Pasted | Off, _one("core.v1.ResourceRequirements")]
SecurityContext = Annotated[k8s.SecurityContext | Pasted | Off, _one("core.v1.SecurityContext")]
Tolerations = Annotated[Sequence[k8s.Toleration | Pasted] | Off, _many("core.v1.Toleration")]
Volumes = Annotated[Sequence[k8s.Volume | Pasted] | Off, _many("core.v1.Volume")]
VolumeMounts = Annotated[Sequence[k8s.VolumeMount | Pasted] | Off, _many("core.v1.VolumeMount")]
Containers = Annotated[Sequence[k8s.Container | Pasted] | Off, _many("core.v1.Container")]
PolicyRules = Annotated[Sequence[k8s.PolicyRule | Pasted] | Off, _many("rbac.v1.PolicyRule")]
Env = Annotated[Mapping[str, str] | Sequence[k8s.EnvVar | Pasted] | Off, _read_by(_env)]
Strategy = Annotated[int | str | k8s.DaemonSetUpdateStrategy | k8s.DeploymentStrategy | Pasted, _read_by(_strategy)]
Document = Annotated[Pasted | Off, _read_by(_document)]
