"""Takes over a live release of NVIDIA's operator."""

import contextlib
from typing import Any

from cdk8s_gpu import platforms
from cdk8s_gpu.agents.nvidia_operator.description import OPERATOR
from cdk8s_gpu.agents.nvidia_operator.props import NvidiaGpuOperatorProps
from cdk8s_gpu.agents.nvidia_operator.releases import GROUP, NEWEST, release_at, release_in
from cdk8s_gpu.agents.nvidia_operator.render import render
from cdk8s_gpu.agents.nvidia_operator.sections import FOR_VMS, is_on
from cdk8s_gpu.analysis.inventory import dig
from cdk8s_gpu.charts.keys import difference, merged, without_nulls
from cdk8s_gpu.charts.release import InstalledRelease, without_crds
from cdk8s_gpu.model import ConfigError, Json, version_in
from cdk8s_gpu.model.props import pick
from cdk8s_gpu.model.secrets import may_be_secret
from cdk8s_gpu.render import Target
from cdk8s_gpu.render.cluster_facts import ClusterFacts
from cdk8s_gpu.render.objects import Rendered

_DELIVERED_OTHERWISE = ("spec.mig", "spec.devicePlugin.config")
"""The plugin's configs are in a ConfigMap of ours, which may hold the MIG strategy too."""
_IN_DRIVERS_TEMPLATE = ("spec.driver.", "spec.daemonsets.")
_WITHOUT_EFFECT: Json = {"imagePullPolicy": "IfNotPresent", "licensingConfig": {"nlsEnabled": True}}


def adopt(props: NvidiaGpuOperatorProps, release: InstalledRelease) -> NvidiaGpuOperatorProps:
    controller = release.require(OPERATOR, props.controller.name)
    own, live = release_at(version_in(props.version)) if props.version else NEWEST, release_in(release.inventory)
    if live and live.version != own.version and not (release.exact or props.controller.image):
        release.warn(
            f"it runs the operator {live.tag}, and the props are for {own.tag}, so the takeover is an upgrade, which "
            f"evicts GPU pods. Give version={live.tag!r}, and upgrade afterwards."
        )
    if live and release.exact and not props.controller.image:  # The chart's version may only have been assumed.
        own, props = live, props.replace(version=live.tag)
    adopted = release.adopted(props.controller, controller, own.images["operator"])
    props = props.replace(controller=adopted, **without_crds(props))
    policies = release.objects(GROUP, "ClusterPolicy")
    if not policies:
        release.warn("it holds no ClusterPolicy. Give the cluster's name as policy_name: a second one is ignored.")
        return props
    props, spec = props.replace(policy_name=policies[0].name), without_nulls(policies[0].spec)
    return _as_policy(props, spec, release) if release.exact else props.replace(**_as_running(props, spec, release))


def _as_policy(props: NvidiaGpuOperatorProps, spec: Json, release: InstalledRelease) -> NvidiaGpuOperatorProps:
    """Returns props that render the live policy, but for fields that have no effect and the plugin's configs."""
    if tolerations := dig(spec, "daemonsets", "tolerations"):  # The cluster's taints would change the driver's pods.
        props = props.replace(tolerations=tolerations)
    with contextlib.suppress(ConfigError):  # The patch holds a version that the prop does not take.
        props = props.replace(driver_version=spec["driver"]["version"]) if dig(spec, "driver", "version") else props
    target = Target(ClusterFacts(), platforms.GENERIC, "gpu-operator", lambda _: None)
    bodies = (part.manifest for part in render(target, props, props) if isinstance(part, Rendered))
    ours = next(body["spec"] for body in bodies if body["kind"] == "ClusterPolicy")
    in_effect = {}
    for name, fields in spec.items():
        is_off = dig(fields, "enabled") is False or (name in FOR_VMS and not is_on(spec, name))
        if not is_off:
            in_effect[name] = fields
        elif name in ours:
            in_effect[name] = merged(ours[name], {"enabled": False})
    changes = _that_matter(difference(ours, in_effect), ours, "spec", release)
    return props.replace(patch=merged(props.patch or {}, {"spec": changes})) if changes else props


def _that_matter(changes: Json, ours: Any, section: str, release: InstalledRelease) -> Json:
    """Returns those of the changes from our policy to the live one that the operator would act on."""
    kept = {}
    for name, value in changes.items():
        path, own = f"{section}.{name}", dig(ours, name)
        if path in _DELIVERED_OTHERWISE or (value is None and not path.startswith(_IN_DRIVERS_TEMPLATE)):
            continue
        if isinstance(value, dict) and name not in ("labels", "annotations", "resources"):
            value = _that_matter(value, own, path, release)
            if not value:
                continue
        if own is None and (not value or value == _WITHOUT_EFFECT.get(name)):
            continue
        if may_be_secret(value, name):
            release.warn(f"the ClusterPolicy's {path} may hold a secret, so it is not copied. Put it back yourself.")
        elif value is not None or own:
            kept[name] = value
    return kept


def _as_running(props: NvidiaGpuOperatorProps, spec: Json, release: InstalledRelease) -> Json:
    """Returns the live driver's settings that the props leave open, since a change would evict all GPU pods."""
    kept: Json = {name: dig(spec, name, "enabled") is not False for name in ("driver", "toolkit")}
    version = dig(spec, "driver", "version") if is_on(spec, "driver") and pick(props.driver, True) else None
    if version and version != props.driver_version:
        kept["driver_version"] = version
        if props.driver_version:
            release.warn(
                f"its driver is {version}, and the props' {props.driver_version} will replace it on every node."
            )
    kept = {name: value for name, value in kept.items() if name not in props.model_fields_set}
    if labels := dig(spec, "daemonsets", "labels"):
        kept["patch"] = merged({"spec": {"daemonsets": {"labels": labels}}}, props.patch or {})
    return kept
