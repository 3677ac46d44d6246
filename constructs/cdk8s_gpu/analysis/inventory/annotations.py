"""The annotations in which a DaemonSet states its job, needs, resources and images. Anyone may write them."""

import dataclasses
from collections.abc import Container, Mapping
from typing import Any

from cdk8s_gpu.analysis.descriptions import Device, Job
from cdk8s_gpu.analysis.inventory.objects import Object
from cdk8s_gpu.analysis.inventory.workloads import Program
from cdk8s_gpu.model.errors import ConfigError, shown, suggest
from cdk8s_gpu.model.manifests import Json, dig
from cdk8s_gpu.model.vendors import VENDORS

_PREFIX = "cdk8s-gpu/"
_CHOICES = {"job": (), "needs": (*VENDORS, "any", "none"), "needs-driver": ("true", "false"), "provides": ()}


def annotations_of(program: Program) -> dict[str, str]:
    facts = {
        "job": str(program.job),
        "needs": str(program.needs or ""),
        "needs-driver": "true"
        if program.needs_driver and program.vendor and VENDORS[program.vendor].needs_runtime
        else "",
        "provides": ",".join(program.provides),
        "image-variables": ",".join(program.image_variables),
    }
    return {_PREFIX + name: value for name, value in facts.items() if value}


def image_variables(manifest: Json) -> list[str]:
    """Returns the environment variables that a workload's annotation says hold images."""
    return _words(str(dig(manifest, "metadata", "annotations", f"{_PREFIX}image-variables") or ""))


def names_image(variable: str, stated: Container[str] = ()) -> bool:
    """Returns whether a variable holds an image, as stated or by the convention that operators follow."""
    return variable in stated or (variable.startswith("RELATED_IMAGE_") and not variable.endswith("_PULL_SECRET"))


def as_stated(source: Object, recognised: Program | None, devices: Mapping[str, Device]) -> Program | None:
    """Returns the program as the object's annotations describe it. They beat what its image suggests."""
    annotations = source.metadata.get("annotations", {})
    stated = {name: annotations[_PREFIX + name].strip() for name in _CHOICES if _PREFIX + name in annotations}
    if not stated:
        return recognised
    for name, value in stated.items():
        choices = (*_CHOICES[name], *(devices if name == "needs" else ()))
        if choices and value not in choices:
            hint = suggest(value, choices)
            raise ConfigError(f"{source.where}{source}: the annotation {_PREFIX}{name} is {shown(value)}. {hint}")
    provides = tuple(_words(stated.get("provides", "")))
    base = recognised or Program(title=source.name, job=Job.PLUGIN if provides else source.name, needs_driver=False)
    facts: dict[str, Any] = {
        # A job that only repeats the name says less than an image that is known.
        "job": base.job if recognised and stated.get("job") == source.name else stated.get("job") or base.job,
        "needs": devices.get(stated.get("needs", "")) or stated.get("needs", base.needs),
        "needs_driver": stated["needs-driver"] == "true" if "needs-driver" in stated else base.needs_driver,
        "provides": provides or base.provides,
        "resources": base.resources if provides in ((), base.provides) or base.configured_resources else None,
    }
    return dataclasses.replace(base, **facts)


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()
