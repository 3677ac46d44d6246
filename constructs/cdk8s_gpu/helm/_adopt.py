"""Gives props the names and selectors of a live release, so that its workloads can be replaced in place."""

import os
from pathlib import Path
from typing import Any, TypeVar

from cdk8s_gpu.agents import catalogue
from cdk8s_gpu.analysis.reading.inputs import read_manifests
from cdk8s_gpu.charts.release import InstalledRelease
from cdk8s_gpu.model import ConfigError, shown
from cdk8s_gpu.model.props import Props

P = TypeVar("P", bound=Props)


def adopt(props: P, manifest_path: str | os.PathLike[str]) -> P:
    """Returns the props with the namespace, names and selectors of the release that `helm get manifest` printed.

    A companion that the release runs is kept unless the props turn it off. `crds` is `False` unless it was given.
    """
    if not (isinstance(props, Props) and "namespace" in vars(props)):
        advice = "Give one construct's props, such as values.device_plugin or values.health[0]."
        raise ConfigError(f"adopt: got {shown(props)}. {advice}")
    if not isinstance(manifest_path, str | os.PathLike):
        raise ConfigError(f"adopt: got {shown(manifest_path)}. Give the path of the output of `helm get manifest`.")
    path = Path(manifest_path)
    return adopt_from(props, InstalledRelease(path, read_manifests([path]), catalogue.known_agents()))


def adopt_from(props: P, release: InstalledRelease) -> P:
    result: P = _adopted(props, release)
    if "selector-overlap" not in (getattr(props, "waive", None) or ()):
        release.warn_of_overlaps()
    if namespace := release.namespace():
        return result.replace(namespace=namespace)  # type: ignore[call-arg]  # These props have one, as seen above.
    if not vars(props)["namespace"]:
        release.warn("it does not say which namespace the release is in. Give the props or the cluster that namespace.")
    return result


def _adopted(props: Any, release: InstalledRelease) -> Any:
    field, settings = catalogue.settings_in(props)
    if own := catalogue.part(catalogue.folder_of(settings), "adoption"):
        return own.adopt(props, release)
    if not (programs := catalogue.description_of(settings).programs):
        raise ConfigError("adopt: an agent of your own is not known. Give it the live `name` and `selector_labels`.")
    main, *others = programs
    props = release.adopted(props, release.require(main, props.name))
    changes = release.companions(settings, *(program for program in others if program.prop), usual_image=props.image)
    if field and changes:
        changes = {field: settings.replace(**changes)}
    return props.replace(**changes)
