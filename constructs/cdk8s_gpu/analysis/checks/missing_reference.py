"""Names that point at nothing."""

import posixpath
from collections.abc import Iterable
from typing import TypeVar

from cdk8s_gpu.analysis.checks.base import ClusterView, define
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Inventory, Object, Workload, dig
from cdk8s_gpu.analysis.inventory.index import config_map_data, config_map_sources, files_of
from cdk8s_gpu.analysis.selectors import LabelIndex, Term, label_selector
from cdk8s_gpu.analysis.views import Container, MapSource
from cdk8s_gpu.model import suggest
from cdk8s_gpu.model.manifests import CRITICAL_CLASSES

T = TypeVar("T", Object, Workload)

_MONITORING = "monitoring.coreos.com"


@define(
    "missing-reference",
    "error",
    finds="a volume, ConfigMap key, port or priority class that is named and is not there",
    remedy="Correct the name, or add what it refers to.",
)
def check(cluster: ClusterView) -> Findings:
    """It follows volume mounts; ConfigMap keys in volumes, sub-paths and variables; the config file of NVIDIA's agents,
    their default config and the config that a node's label names; priority classes with the reserved prefix `system-`;
    and the named ports of Services, PodMonitors and ServiceMonitors. What is optional, or refers to an object that is
    not in the input, is not reported.
    """
    inventory = cluster.inventory
    for workload in inventory.workloads:
        yield from _mounts(inventory, workload)
        yield from _keys(inventory, workload)
        priority = workload.pod.get("priorityClassName", "")
        if priority.startswith("system-") and priority not in CRITICAL_CLASSES:
            why = "so no pod is created: the prefix system- is reserved"
            remedy = f"Correct the name.{_hint(priority, CRITICAL_CLASSES)}"
            yield Finding(
                "error", workload, f"There can be no priority class {priority}, {why}.", remedy, ["priority_class_name"]
            )
    for service in inventory.of_kind("", "Service"):
        if service.spec.get("selector"):
            selector = label_selector({"matchLabels": service.spec["selector"]})
            names = [port.get("targetPort") for port in service.spec.get("ports", ())]
            yield from _pod_ports(inventory, service, selector, "targetPort", names)
    for monitor in inventory.of_kind(_MONITORING, "PodMonitor"):
        names = [endpoint.get("port") for endpoint in monitor.spec.get("podMetricsEndpoints", ())]
        yield from _pod_ports(inventory, monitor, label_selector(monitor.spec.get("selector", {})), "port", names)
    services = LabelIndex((service, service.labels) for service in inventory.of_kind("", "Service"))
    for monitor in inventory.of_kind(_MONITORING, "ServiceMonitor"):
        yield from _service_ports(services, monitor)


def _mounts(inventory: Inventory, workload: Workload) -> Findings:
    volumes = {volume.get("name", ""): volume for volume in workload.volumes}
    for claim in workload.source.spec.get("volumeClaimTemplates", ()) if workload.kind == "StatefulSet" else ():
        volumes[dig(claim, "metadata", "name") or ""] = {}
    for container in workload.containers:
        for mount in (*container.get("volumeMounts", ()), *container.get("volumeDevices", ())):
            name = mount.get("name", "")
            if name not in volumes:
                problem = f"Container {container.get('name')} mounts the volume {name}, which the pod lacks."
                remedy = f"Add the volume, or correct the name.{_hint(name, volumes)}"
                yield Finding("error", workload, problem, remedy, ["extra_volumes"])
            elif mount.get("subPath") and (source := volumes[name].get("configMap")):
                config_map = _required_map(inventory, workload, source)
                paths = [path for path, _ in files_of(source, config_map)] if config_map else []
                wanted = posixpath.normpath(mount["subPath"])
                if config_map and wanted != "." and not any(f"{file}/".startswith(f"{wanted}/") for file in paths):
                    yield _missing_key(workload, f"The mount of {name}", wanted, config_map, paths)


def _keys(inventory: Inventory, workload: Workload) -> Findings:
    wanted = [
        (f"The volume {volume.get('name')}", source, item.get("key", ""))
        for volume in workload.volumes
        for source in config_map_sources(volume)
        for item in source.get("items", ())
    ] + [
        (f"The variable {variable.get('name')}", source, source.get("key", ""))
        for container in workload.containers
        for variable in container.get("env", ())
        if (source := dig(variable, "valueFrom", "configMapKeyRef"))
    ]
    for user, source, key in wanted:
        config_map = _required_map(inventory, workload, source)
        if config_map and key not in (keys := config_map_data(config_map)):
            yield _missing_key(workload, user, key, config_map, keys)


def missing_file(
    inventory: Inventory, workload: Workload, user: str, container: Container, path: str | None
) -> Findings:
    if not path or "$(" in path:
        return
    mounted = inventory.mounted(workload, container)
    folder, name = posixpath.split(posixpath.normpath(path))
    if folder in mounted.listed and f"{folder}/{name}" not in mounted.files and not mounted.hides(path):
        present = [posixpath.basename(file) for file in mounted.files if posixpath.dirname(file) == folder]
        yield _missing_key(workload, user, name, mounted.listed[folder], present)


def _required_map(inventory: Inventory, workload: Workload, source: MapSource) -> Object | None:
    """Returns the ConfigMap, if it is in the input, is not optional, and is not one that a controller fills."""
    found = None if source.get("optional") else inventory.config_map(workload, source)
    marks = (*found.labels, *found.annotations) if found else ()
    return None if any("/inject-" in key for key in marks) else found


def _missing_key(workload: Workload, user: str, key: str, config_map: Object, keys: Iterable[str]) -> Finding:
    problem = f"{user} refers to the key {key}, which {config_map} does not give it."
    return Finding(
        "error", workload, problem, f"Add the key, or correct the name.{_hint(key, keys)}", others=[config_map]
    )


def _pod_ports(inventory: Inventory, user: Object, selector: Term, field: str, names: list[object]) -> Findings:
    wanted = [name for name in names if isinstance(name, str) and name]
    pods = _singled_out(user, selector, inventory.by_pod_labels) if wanted else []
    offered = {port.get("name", "") for pod in pods for port in pod.ports()}
    for name in wanted:
        if pods and name not in offered:
            remedy = f"Use the name that the container gives the port.{_hint(name, offered)}"
            yield Finding(
                "error", user, f"Its {field} {name} names no port of {pods[0]}, which it selects.", remedy, others=pods
            )


def _service_ports(index: LabelIndex[Object], monitor: Object) -> Findings:
    services = _singled_out(monitor, label_selector(monitor.spec.get("selector", {})), index)
    offered = {port.get("name", "") for service in services for port in service.spec.get("ports", ())}
    for name in (endpoint.get("port") for endpoint in monitor.spec.get("endpoints", ())):
        if services and name and name not in offered:
            problem = f"Its port {name} names no port of {services[0]}, which it selects."
            remedy = f"Use the name that the Service gives the port.{_hint(name, offered)}"
            yield Finding("error", monitor, problem, remedy, others=services)


def _singled_out(user: Object, selector: Term, index: LabelIndex[T]) -> list[T]:
    """Returns what a selector picks out of the input, if it names a label's value.

    Any other selector is meant for much that is not in the input, such as injected sidecars.
    """
    specific = any(wanted.operator == "In" for wanted in selector)
    return [found for found in index.selected(selector) if _looks_in(user, found.namespace)] if specific else []


def _looks_in(user: Object, namespace: str) -> bool:
    wider = user.spec.get("namespaceSelector", {}) if user.group == _MONITORING else {}
    return bool(wider.get("any")) or namespace in (wider.get("matchNames") or [user.namespace])


def _hint(name: str, choices: Iterable[str]) -> str:
    valid = [choice for choice in choices if choice]
    return f" {suggest(name, valid)}" if valid else ""
