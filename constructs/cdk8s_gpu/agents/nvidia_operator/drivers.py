"""The driver's settings: in the ClusterPolicy, or in an NVIDIADriver for each pool."""

import itertools
import re
from collections.abc import Iterator, Mapping
from typing import Any

from cdk8s_gpu.agents.gcm.pools import AGENTS_LABELS
from cdk8s_gpu.agents.nvidia_operator.fields import SCHEMAS
from cdk8s_gpu.agents.nvidia_operator.operands import DRIVER_OWNER
from cdk8s_gpu.agents.nvidia_operator.props import DEFAULT_DRIVER, NvidiaDriver, NvidiaGpuOperatorProps
from cdk8s_gpu.agents.nvidia_operator.releases import GROUP, Release
from cdk8s_gpu.agents.nvidia_operator.resources import apply_image_rules, name_image, patched
from cdk8s_gpu.agents.nvidia_operator.sections import IN_DRIVER_POD
from cdk8s_gpu.analysis.inventory import dig
from cdk8s_gpu.model import ConfigError, Json
from cdk8s_gpu.model.manifests import copied
from cdk8s_gpu.model.props import given, pick
from cdk8s_gpu.model.scalars import DNS_LABEL
from cdk8s_gpu.render.builders import resource
from cdk8s_gpu.render.patch import apply_patch
from cdk8s_gpu.render.pool_choice import pool_selector
from cdk8s_gpu.render.target import Target
from cdk8s_gpu.render.waivers import waiver_annotations

_KIND = "NVIDIADriver"
_RENAMED = {
    ("repoConfig", "configMapName"): ("repoConfig", "name"),
    ("licensingConfig", "configMapName"): ("licensingConfig", "name"),
    ("virtualTopology", "config"): ("virtualTopologyConfig", "name"),
}
"""The fields of the policy's driver that an NVIDIADriver spells differently."""


def driver_section(props: NvidiaGpuOperatorProps, release: Release) -> Json:
    """Returns the ClusterPolicy's section `driver`, for a driver that is on."""
    eviction = {"force": False, "timeoutSeconds": 300, "deleteEmptyDir": False}
    section = {
        "enabled": True,
        "version": pick(props.driver_version, release.driver_version),
        "useNvidiaDriverCRD": given(props.drivers),
        "usePrecompiled": False,
        "startupProbe": {"initialDelaySeconds": 60, "periodSeconds": 10, "timeoutSeconds": 60, "failureThreshold": 120},
        "upgradePolicy": {
            "maxUnavailable": "25%",
            "waitForCompletion": {"timeoutSeconds": 0},
            "podDeletion": eviction,
            "drain": eviction,
        },
    }
    return _with_settings(section, props)


def _with_settings(fields: Json, props: NvidiaGpuOperatorProps | NvidiaDriver) -> Json:
    """Returns a driver's fields, changed by those of the props that have a value."""
    changes: Json = {}
    upgrades: Json = {}
    if given(props.kernel_module_type):
        changes["kernelModuleType"] = props.kernel_module_type
    if given(props.gpudirect_rdma):
        changes["rdma"] = {"enabled": bool(props.gpudirect_rdma), "useHostMofed": props.gpudirect_rdma == "host"}
    if given(props.auto_upgrade):
        upgrades["autoUpgrade"] = props.auto_upgrade
    if given(props.max_parallel_upgrades):
        upgrades["maxParallelUpgrades"] = props.max_parallel_upgrades
    if given(props.drain_on_upgrade):
        upgrades["drain"] = {"enable": props.drain_on_upgrade}
    if given(props.wait_for_jobs):
        upgrades["waitForCompletion"] = {"podSelector": _selector_text(props.wait_for_jobs) or None}
    return apply_patch(fields, {**changes, "upgradePolicy": upgrades}, "driver")


def _selector_text(selector: str | Mapping[str, str] | bool) -> str:
    if isinstance(selector, Mapping):
        return ",".join(f"{key}={value}" for key, value in sorted(selector.items()))
    return selector.strip() if isinstance(selector, str) else ""


def nvidia_drivers(target: Target, props: NvidiaGpuOperatorProps, release: Release, policy: Json) -> list[Json]:
    """Returns the NVIDIADrivers. `policy` is the patched spec, of which the operator itself would pass on nothing."""
    if props.drivers and not release.has_field(_KIND, "default"):
        raise ConfigError(
            f"drivers: release {release.tag} has no default NVIDIADriver, and no upgrade policy for each. "
            "Move to v26.7.0 first, and add the drivers in a later deploy."
        )
    inherited = _inherited(policy)
    found = [_finished(target, props, release, DEFAULT_DRIVER, {"default": True, **inherited})]
    for index, driver in enumerate(props.drivers):
        own = _with_settings({"default": False, **inherited, "version": driver.version}, driver)
        prop = f"drivers[{index}]"
        for name, selector in _selectors(target, driver, prop):
            spec = {"nodeSelector": selector, **own}
            found.append(_finished(target, props, release, name, spec, driver.patch, f"{prop}.patch"))
    _check_apart(found)
    return found


def _inherited(policy: Json) -> Json:
    """Returns the policy's settings for the driver's pods, as an NVIDIADriver spells them."""
    fields = copied({**policy["driver"], **policy["daemonsets"]})
    for (section, key), (new_section, new_key) in _RENAMED.items():
        if value := fields.get(section, {}).pop(key, ""):
            fields.setdefault(new_section, {})[new_key] = value
    for sidecar in IN_DRIVER_POD[1:]:
        if dig(policy, sidecar, "enabled"):
            fields[sidecar] = policy[sidecar]
    known = SCHEMAS[_KIND]["properties"]["spec"]["properties"]
    return {"driverType": "gpu", **{name: value for name, value in fields.items() if name in known and value != {}}}


def _selectors(target: Target, driver: NvidiaDriver, prop: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Yields the name and the node selector of each NVIDIADriver that stands for one entry of `drivers`."""
    narrowing = dict(driver.node_selector or {})
    if not driver.pools:
        yield driver.name, narrowing
    for index, pool in enumerate(driver.pools or ()):
        try:
            # A label such as the MIG layout changes in a node's life, and the node would then get another driver.
            selector = pool_selector(target.cluster.node_pools, pool, last_resort=AGENTS_LABELS)
        except ConfigError as error:
            raise ConfigError(f"{prop}.{error}") from None
        pool_name = pool if isinstance(pool, str) else pool.name
        if any(selector.get(key, value) != value for key, value in narrowing.items()):
            raise ConfigError(f"{prop}.node_selector: it matches no node of the pool {pool_name!r}. Correct it.")
        name = f"{driver.name}-{re.sub('[^a-z0-9]+', '-', pool_name.lower()).strip('-')}" if index else driver.name
        if not DNS_LABEL.fullmatch(name):
            raise ConfigError(f"{prop}: {name!r} cannot name an NVIDIADriver. Give that pool an entry of its own.")
        yield name, selector | narrowing


def _finished(
    target: Target,
    props: NvidiaGpuOperatorProps,
    release: Release,
    name: str,
    spec: Json,
    patch: Any = None,
    prop: str = "patch",
) -> Json:
    """Returns an NVIDIADriver with its waivers, its patch and the cluster's image rules."""
    draft = resource(f"{GROUP}/v1alpha1", _KIND, name, spec=spec)
    if waivers := waiver_annotations({**target.cluster.waive, **(props.waive or {})}):
        draft["metadata"]["annotations"] = waivers
    body = patched(draft, patch, release, prop)
    fields, changes = body.get("spec", {}), dig(patch, "spec") or {}
    if any(fields.get(key) != spec.get(key) for key in ("nodeSelector", "default") if patch):
        raise ConfigError(f"{prop} changes which nodes the NVIDIADriver serves. Use pools or node_selector.")
    if DRIVER_OWNER in fields.get("nodeSelector", {}):
        raise ConfigError(f"the NVIDIADriver {name!r} selects on {DRIVER_OWNER}, which the operator refuses.")
    fields["tolerations"] = target.with_cluster_taints(fields.get("tolerations", ()))
    name_image(fields, release.images["driver"], {**changes, "version": fields.get("version")}, f"{prop}.spec")
    apply_image_rules(fields, target, suffixed=True)
    for part in ("manager", *(name for name in IN_DRIVER_POD[1:] if dig(fields, name, "enabled"))):
        name_image(fields.setdefault(part, {}), release.images[part], changes.get(part), f"{prop}.spec.{part}")
        apply_image_rules(fields[part], target, suffixed=part != "manager")
    return body


def _check_apart(drivers: list[Json]) -> None:
    """Refuses two NVIDIADrivers with one name, or of which one selects all the nodes of the other."""
    for first, second in itertools.combinations(drivers[1:], 2):
        names = [driver["metadata"]["name"] for driver in (first, second)]
        wider, narrower = sorted((driver["spec"]["nodeSelector"] for driver in (first, second)), key=len)
        if wider.items() <= narrower.items():
            raise ConfigError(
                f"drivers: {names[0]!r} and {names[1]!r} both claim the nodes with {_selector_text(narrower)}, "
                "and the operator then assigns no driver at all. Leave each node to one."
            )
        if names[0] == names[1]:
            raise ConfigError(f"drivers: two NVIDIADrivers would have the name {names[0]!r}. Rename one.")
