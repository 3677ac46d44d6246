"""Names that point at nothing."""

import posixpath
from collections.abc import Iterable
from typing import TypeVar

from cdk8s_gpu.analysis import rights
from cdk8s_gpu.analysis.checks.base import ClusterView, define
from cdk8s_gpu.analysis.dependencies import Dependency, needed_objects
from cdk8s_gpu.analysis.finding import Finding, Findings, Place, Prop
from cdk8s_gpu.analysis.inventory import Inventory, Object, Workload, dig
from cdk8s_gpu.analysis.inventory.index import config_map_data, config_map_sources, files_of
from cdk8s_gpu.analysis.selectors import LabelIndex, Term, label_selector
from cdk8s_gpu.analysis.validation.fields import misspelling_of
from cdk8s_gpu.analysis.views import Container, MapSource
from cdk8s_gpu.model import suggest
from cdk8s_gpu.model.manifests import CRITICAL_CLASSES

T = TypeVar("T", Object, Workload)

FOUNDATIONS = ("CustomResourceDefinition", "Namespace")
_MADE_BY_KUBERNETES = ("kube-root-ca.crt", "openshift-service-ca.crt")
_MONITORING = "monitoring.coreos.com"


@define(
    "missing-reference",
    "error",
    finds="an account, ConfigMap, key, volume, port or priority class that is named and is not there",
    remedy="Correct the name, or add what it refers to.",
)
def check(cluster: ClusterView) -> Findings:
    """It follows a pod's account, priority class, ConfigMaps and their keys, mounts and config files, and the ports
    that Services and monitors name. An object that is absent is an error if the input holds the rest of that agent, or
    one of nearly that name. Otherwise it may be made elsewhere: that is a warning in a `GpuCluster`, and is not
    reported in other input.
    """
    inventory = cluster.inventory
    for workload in inventory.workloads:
        yield from _mounts(inventory, workload)
        yield from _keys(inventory, workload)
        yield from _absent_objects(cluster, workload)
        priority = workload.pod.get("priorityClassName", "")
        if priority.startswith("system-") and priority not in CRITICAL_CLASSES:
            why = "so no pod is created: the prefix system- is reserved"
            remedy = f"Correct the name.{_hint(priority, CRITICAL_CLASSES)}"
            yield Finding(
                "error", workload, f"There can be no priority class {priority}, {why}.", remedy, ["priority_class_name"]
            )
    yield from _absent_foundations(cluster)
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


def _absent_objects(cluster: ClusterView, workload: Workload) -> Findings:
    """Reports what the pod needs and the input lacks. Secrets are seldom in it, and runtime classes have a check."""
    inventory = cluster.inventory
    for needed in needed_objects(workload) if workload.program or cluster.from_cluster else ():
        is_reserved = needed.kind == "PriorityClass" and needed.name.startswith("system-")
        if needed.kind in ("Secret", "RuntimeClass") or is_reserved:
            continue
        if needed.name in _MADE_BY_KUBERNETES or inventory.find(*needed):
            continue
        meant = misspelling_of(needed.name, [found.name for found in inventory.of_kind(needed.group, needed.kind)])
        if meant and _is_used(inventory, needed, meant):
            meant = None  # It is another pod's, and two may well have similar names.
        is_certain = bool(workload.program) and (bool(meant) or _belongs_in_input(cluster, workload, needed))
        if is_certain or cluster.from_cluster:
            problem = f"Its {needed.kind} {needed.name} is not in the input. Without it, {needed.consequence}."
            remedy = "Add it, or correct the name. If it is made elsewhere, waive this check."
            if meant == needed.name:
                remedy = f"Move the {needed.kind} of that name to the namespace {needed.namespace}."
            elif meant:
                remedy = f"Did you mean {meant!r}?"
            yield Finding("error" if is_certain else "warning", workload, problem, remedy)


def _is_used(inventory: Inventory, needed: Dependency, name: str) -> bool:
    """Returns whether some pod has the object of this name, and of the same kind as the one that is needed."""
    others = (other for workload in inventory.workloads for other in needed_objects(workload))
    return any((other.kind, other.name) == (needed.kind, name) and inventory.find(*other) for other in others)


def _belongs_in_input(cluster: ClusterView, workload: Workload, needed: Dependency) -> bool:
    """Returns whether the input shows that nothing outside it makes this object."""
    inventory = cluster.inventory
    if needed.kind == "ServiceAccount":
        bindings = rights.all_bindings(inventory)
        return cluster.from_cluster or any(rights.names_account(binding, needed.name) for binding in bindings)
    if cluster.rendered is not None:
        return str(Place(*needed[1:])) in cluster.rendered
    if workload.program and workload.program.config_label(workload):
        return False  # The configs from which nodes choose are often the user's own.
    return needed.kind == "ConfigMap" and needed.name.startswith(workload.name) and _has_other_maps(inventory, workload)


def _has_other_maps(inventory: Inventory, workload: Workload) -> bool:
    """Returns whether the input has a ConfigMap of any part of this workload's agent."""
    for agent in inventory.catalogue.agents:
        parts = [part for part in inventory.workloads if any(map(part.runs, agent.programs))]
        if workload in parts:
            maps = (one for part in parts for one in needed_objects(part) if one.kind == "ConfigMap")
            return any(inventory.find(*one) for one in maps)
    return False


def _absent_foundations(cluster: ClusterView) -> Findings:
    """Reports each Namespace and CRD that a construct rendered, and that has gone from the cluster's objects."""
    present = {str(obj) for obj in cluster.inventory.objects}
    for entry in cluster.rendered or ():
        kind, _, name = entry.partition(" ")
        if kind in FOUNDATIONS and entry not in present:
            problem = "The agents cannot be applied to a new cluster without it, and it is not in the input."
            remedy = "Keep it. If it is managed elsewhere, say so with a prop."
            prop = Prop("create_namespace", "False", of="the cluster") if kind == "Namespace" else Prop("crds", "False")
            yield Finding("error", Place(kind, name=name), problem, remedy, [prop])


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
