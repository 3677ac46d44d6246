"""Which config NVIDIA's programs get on a node, as far as anyone's YAML tells, and whether it is there."""

import posixpath
from collections.abc import Mapping

from cdk8s_gpu.analysis.checks.base import ClusterView, name_nodes
from cdk8s_gpu.analysis.checks.missing_reference import missing_file
from cdk8s_gpu.analysis.checks.shared_nodes import reached
from cdk8s_gpu.analysis.finding import Finding, Findings, Prop
from cdk8s_gpu.analysis.inventory import Container, Objects, Workload, dig, env_value, flag
from cdk8s_gpu.analysis.nodes.node import UNKNOWN
from cdk8s_gpu.analysis.placement import Group
from cdk8s_gpu.analysis.placement.configs import config_at, parse_config
from cdk8s_gpu.model import Json

CONFIG_LABEL = "nvidia.com/device-plugin.config"


def config_manager(workload: Workload) -> Container | None:
    """The container that picks one of several named configs for NVIDIA's agents."""
    return next((container for container in workload.containers if env_value(container, "CONFIG_FILE_SRCDIR")), None)


def config_label(workload: Workload) -> str:
    return env_value(config_manager(workload) or {}, "NODE_LABEL") or CONFIG_LABEL


def config_path(workload: Workload) -> str | None:
    return flag(workload.agent_arguments() or (), "config-file") or env_value(workload.agent_container, "CONFIG_FILE")


def sharing_strategy(objects: Objects, workload: Workload, labels: Mapping[str, str]) -> str | None:
    """`mps`, `time-slicing` or `none`, as one of NVIDIA's agents is configured on a node. None if that is not known."""
    config = nvidia_config(objects, workload, labels)
    if config is None:
        return None
    if dig(config, "sharing", "mps", "resources"):
        return "mps"
    return "time-slicing" if dig(config, "sharing", "timeSlicing", "resources") else "none"


def nvidia_config(objects: Objects, workload: Workload, labels: Mapping[str, str]) -> Json | None:
    """The config file on a node with these labels: empty if there is none, and None if it cannot be seen."""
    manager = config_manager(workload)
    if manager is None:
        path = config_path(workload)
        return config_at(objects, workload, path) if path else {}
    named = named_configs(objects, workload, manager)
    name = chosen_config(workload, manager, named, labels)
    return {} if name == "" else parse_config(named[name]) if name in named else None


def named_configs(objects: Objects, workload: Workload, manager: Container) -> dict[str, str]:
    """The text of each config that the config manager can choose."""
    folder = str(env_value(manager, "CONFIG_FILE_SRCDIR")).rstrip("/")
    files = objects.mounted(workload, manager).files
    return {path.removeprefix(f"{folder}/"): text for path, text in files.items() if path.startswith(f"{folder}/")}


def chosen_config(
    workload: Workload, manager: Container, named: Mapping[str, str], labels: Mapping[str, str]
) -> str | None:
    """The name of a node's config. It is empty for the empty config, and None if the manager finds none."""
    name = labels.get(config_label(workload)) or env_value(manager, "DEFAULT_CONFIG")
    for strategy in () if name else (env_value(manager, "FALLBACK_STRATEGIES") or "").split(","):
        if strategy == "empty" and named:
            return ""
        if (strategy == "named" and "default" in named) or (strategy == "single" and len(named) == 1):
            return "default" if strategy == "named" else next(iter(named))
    return name or None


def missing_configs(cluster: ClusterView, workload: Workload) -> Findings:
    objects, manager = cluster.inventory, config_manager(workload)
    if not manager:
        path = config_path(workload)
        yield from missing_file(objects, workload, "The config file's path", workload.agent_container, path)
        return
    folder, label = env_value(manager, "CONFIG_FILE_SRCDIR") or "", config_label(workload)
    if name := env_value(manager, "DEFAULT_CONFIG"):
        yield from missing_file(objects, workload, "DEFAULT_CONFIG", manager, posixpath.join(folder, name))
    chosen: dict[str, list[Group]] = {}
    for group in reached(cluster, workload):
        if name := group.node.labels.get(label):
            chosen.setdefault(name, []).append(group)
    for name, groups in chosen.items():
        user = f"The label {label} on {name_nodes(groups)}"
        yield from missing_file(objects, workload, user, manager, posixpath.join(folder, name))


def unselected_configs(cluster: ClusterView, workload: Workload) -> Findings:
    """A list of live nodes lacks the pools that are scaled to zero, so only declared pools can show this."""
    manager = config_manager(workload)
    if not (manager and cluster.groups and cluster.groups[0].node.declared):
        return
    named, label = named_configs(cluster.inventory, workload, manager), config_label(workload)
    nodes = [{}, *(group.node.labels for group in cluster.groups if group.fits(workload))]
    chosen = {chosen_config(workload, manager, named, labels) for labels in nodes}
    for name in sorted(named.keys() - chosen) if UNKNOWN not in chosen else ():
        problem = f"No pool that it runs on selects its config {name}, so that config has no effect."
        remedy = f"Give a pool the label {label}={name}, or remove the config."
        yield Finding("warning", workload, problem, remedy, ["configs", Prop("labels", of="the pool")])
