"""Renders the DaemonSet of a user's own agent."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from cdk8s_gpu.agents.neuron_plugin.description import INSTANCE_TYPES as NEURON_TYPES
from cdk8s_gpu.agents.node_agent.props import NodeAgentProps
from cdk8s_gpu.analysis.descriptions import Job, Need
from cdk8s_gpu.analysis.inventory import Program
from cdk8s_gpu.analysis.inventory.annotations import annotations_of
from cdk8s_gpu.model import ConfigError, Json
from cdk8s_gpu.model.hardware import INSTANCE_TYPE
from cdk8s_gpu.model.platform import DriverLayout
from cdk8s_gpu.model.props import given, pick
from cdk8s_gpu.model.vendors import NVIDIA, VENDORS
from cdk8s_gpu.render import Account, Target, WorkloadDefaults, builders, label_in, require_any
from cdk8s_gpu.render.driver_access import DriverAccess, DriverUser, driver_access
from cdk8s_gpu.render.objects import Part
from cdk8s_gpu.render.plugins import SOCKET_DIR, labels_that_disable_own_plugin


def render(target: Target, props: NodeAgentProps, _: object) -> Iterator[Part]:
    if missing := [prop for prop in ("name", "image") if not getattr(props, prop)]:
        raise ConfigError(f"it has no {' and no '.join(missing)}. Pass NodeAgentProps({missing[0]}=...).")
    if given(props.driver) and not props.needs_driver:
        raise ConfigError("driver has no effect on an agent that needs none. Pass needs_driver=True, or omit it.")
    if props.init_script and not props.command:
        raise ConfigError(
            "init_script ends by starting the agent, and cannot know the image's own way. Give `command`."
        )
    name, driver = props.name, pick(props.driver, target.platform.driver)
    usual: Need = "nvidia" if props.needs_driver else "any"
    needs: Need = "none" if props.accelerator is False else props.accelerator or usual
    access = driver_access(driver, capabilities="compute,utility") if props.needs_driver else DriverAccess([], [], [])
    volumes, mounts, keys = access.volumes, access.mounts, _config_keys(props.config_files)
    if props.provides:
        volumes.append(builders.host_volume("device-plugins", target.platform.device_plugin_dir, "Directory"))
        mounts.append(builders.mount("device-plugins", SOCKET_DIR))
    if keys:
        volumes.append(builders.config_volume("config-files", f"{name}-config"))
        mounts += [builders.mount("config-files", path, read_only=True, subPath=key) for key, path in keys.items()]
    container = {
        "name": name,
        "image": props.image,
        "env": [*builders.field_env(NODE_NAME="spec.nodeName"), *access.env],
        "ports": [{"name": "metrics", "containerPort": props.metrics_port}] if props.metrics_port else [],
        "resources": builders.resources("10m", "64Mi"),  # Only the user can know a safe limit.
        "securityContext": _security(target, driver) if props.needs_driver else builders.unprivileged(),
        "volumeMounts": mounts,
    }
    rules: Any = (props.cluster_rules or (), props.namespace_rules or ())  # They are stored as dicts.
    pod = {
        "runtimeClassName": props.needs_driver and target.platform.runtime_class,
        **_scheduling(target, needs),
        **({} if any(rules) else {"automountServiceAccountToken": False}),
        "volumes": volumes,
    }
    job = pick(props.job, Job.PLUGIN.value if props.provides else name)
    facts = Program(title=name, job=job, needs=needs, needs_driver=props.needs_driver, provides=tuple(props.provides))
    files = {key: props.config_files[path] for key, path in keys.items()}
    yield WorkloadDefaults(
        name=name,
        props=props,
        container=container,
        pod=pod,
        annotations=annotations_of(facts),
        account=Account(name, *rules),
        config_maps={f"{name}-config": files} if files else {},
        required_node_labels=labels_that_disable_own_plugin(target) if NVIDIA.resource in props.provides else {},
        one_per_node=bool(props.provides),
        holds_gpu=props.needs_driver,
        has_shell=bool(props.command),
        metrics_port="metrics" if props.metrics_port else "",
    )
    if props.needs_driver:
        yield DriverUser(target.namespace)


def _security(target: Target, driver: DriverLayout) -> Json:
    if driver.mounted:  # It comes without its device files, which only a privileged container has.
        return {"privileged": True}
    if any(platform.injection_needs_sys_admin for platform in target.platforms):
        return {**builders.unprivileged(), "capabilities": {"drop": ["ALL"], "add": ["SYS_ADMIN"]}}
    return builders.unprivileged()


def _scheduling(target: Target, needs: Need) -> Json:
    vendors = [vendor.name for vendor in target.vendors] if needs in ("any", "none") else [str(needs)]
    terms = [term for vendor in vendors for term in target.vendor_terms(vendor)]
    terms += [label_in(INSTANCE_TYPE, NEURON_TYPES)] if "neuron" in vendors else []
    linux = {"nodeSelector": {"kubernetes.io/os": "linux"}}
    return {
        **(linux if needs == "none" else {"affinity": require_any(terms)}),
        "tolerations": target.tolerations(
            needs, *(builders.toleration(VENDORS[vendor].resource, "NoSchedule") for vendor in vendors)
        ),
    }


def _config_keys(paths: Iterable[str]) -> dict[str, str]:
    """Maps each key of the ConfigMap to its file's path. A key is the file's name, made valid and unique."""
    keys: dict[str, str] = {}
    for number, path in enumerate(sorted(paths), start=1):
        key = re.sub(r"(?a)^\.\.|[^\w.-]", "_", path.rpartition("/")[2])[:200]
        while key in keys:
            key = f"{number}-{key}"
        keys[key] = path
    return keys
