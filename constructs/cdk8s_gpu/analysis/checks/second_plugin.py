"""Two device plugins that register the same resource on one node."""

import itertools
from collections.abc import Mapping

from cdk8s_gpu.analysis.checks.base import ClusterView, define, name_nodes
from cdk8s_gpu.analysis.checks.shared_nodes import meeting, reached
from cdk8s_gpu.analysis.finding import Finding, Findings, Prop, PropList
from cdk8s_gpu.analysis.inventory import Workload
from cdk8s_gpu.analysis.placement import Answer
from cdk8s_gpu.analysis.selectors import Requirement, implies, selects
from cdk8s_gpu.analysis.summary import resources_of
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.vendors import DEFAULT_VENDOR
from cdk8s_gpu.platforms._traits import served_node_labels


@define(
    "second-plugin",
    "error",
    finds="a device plugin that shares a node with another for the same resource, be it the platform's",
    remedy="Keep one plugin, or give each its own nodes.",
)
def check(cluster: ClusterView) -> Findings:
    """The kubelet listens to whichever registered last, so a node's devices change at each restart. A platform's own
    plugin serves each node with its hardware that lacks the label which turns it off.
    """
    operands = cluster.inventory.operands  # The finding is about the other plugin, which is the one to change.
    by_resource: dict[str, list[Workload]] = {}
    for workload in cluster.inventory.daemon_sets:
        for resource in workload.program.provides if workload.program else ():
            by_resource.setdefault(resource, []).append(workload)
    for resource, plugins in by_resource.items():
        for plugin in itertools.filterfalse(_is_live_add_on, plugins):
            yield from _against_platform(cluster, plugin, resource)
        for first, second in itertools.combinations(sorted(plugins, key=lambda one: one not in operands), 2):
            if (where := meeting(cluster, first, second)) and (common := _in_common(cluster, first, second, resource)):
                problem = f"It offers {common}, and so does {first}, {where}."
                remedy = "Remove one of the two, or give each a selector that excludes the other's nodes."
                yield Finding("error", second, problem, remedy, ["node_selector", "affinity"], [first])


def _names(cluster: ClusterView, plugin: Workload, labels: Mapping[str, str], resource: str) -> set[str]:
    """Returns the names under which the plugin offers the resource, or shares of it, given a node's labels."""
    resources = resources_of(cluster.inventory, plugin, labels)
    if resources is None:
        return {resource}
    names = {offered.name for offered in resources}
    return {resource} if resource in names else {name for name in names if name.startswith(f"{resource}.")}


def _in_common(cluster: ClusterView, first: Workload, second: Workload, resource: str) -> str:
    """Returns a name that both plugins offer where they meet, or an empty string."""
    shared = [group.labels.known for group in reached(cluster, first) if group.fits(second) is Answer.YES]
    names = (
        name
        for labels in shared or [{**_selected(first), **_selected(second)}]
        for name in _names(cluster, first, labels, resource) & _names(cluster, second, labels, resource)
    )
    return min(names, default="")


def _selected(plugin: Workload) -> dict[str, str]:
    return plugin.pod.get("nodeSelector", {})


def _is_live_add_on(plugin: Workload) -> bool:
    """Returns whether this is the platform's own plugin, as a dump of a cluster shows it."""
    return "uid" in plugin.source.metadata and "addonmanager.kubernetes.io/mode" in plugin.source.labels


def _against_platform(cluster: ClusterView, plugin: Workload, resource: str) -> Findings:
    platform = cluster.platform_of(plugin)
    if platform and platform.own_gpu_operator and plugin in cluster.inventory.operands:
        return  # It is the platform's own.
    shared = [group for group in reached(cluster, plugin) if resource in group.platform_resources(platform)]
    shared = [group for group in shared if resource in _names(cluster, plugin, group.labels.known, resource)]
    if shared and (owner := cluster.platform_of(plugin, shared[0])):
        yield _fault(plugin, resource, owner, name_nodes(shared))
    elif platform and resource in platform.own_resources({}) and not _stays_off(plugin, platform):
        equipped = (group for group in cluster.groups if group.node.hardware.has(plugin.vendor))
        served = all(resource in group.platform_resources(platform) for group in equipped)
        nodes = [group.labels.known for group in reached(cluster, plugin)] or [_selected(plugin)]
        if served and any(resource in _names(cluster, plugin, labels, resource) for labels in nodes):
            yield _fault(plugin, resource, platform, "its GPU nodes")


def _stays_off(plugin: Workload, platform: Platform) -> bool:
    """Returns whether the plugin's selector alone keeps it from the nodes that the platform serves."""
    if served := served_node_labels(platform):
        on_labels = (tuple(wanted for wanted in term if wanted.key in served) for term in plugin.terms)
        return not any(selects(term, served) for term in on_labels)
    return _requires_off_label(plugin, platform)


def _requires_off_label(plugin: Workload, platform: Platform) -> bool:
    key, _, value = (platform.own_device_plugin_off_label or "").partition("=")
    wanted = (Requirement(key, "In", (value,)),)
    exists = Requirement(key, "Exists")
    return bool(key) and all(implies(term, wanted) or exists in term for term in plugin.terms)


def _fault(plugin: Workload, resource: str, platform: Platform, nodes: str) -> Finding:
    problem = f"It offers {resource}, and so does {platform.name}'s own plugin, on {nodes}."
    if (label := platform.own_device_plugin_off_label) and plugin.by_operator and plugin.vendor == DEFAULT_VENDOR.name:
        remedy = f"Create the GPU pools with the label {label}, or turn the operator's plugin off."
        return Finding("error", plugin, problem, remedy, [Prop("labels", of="the pool"), Prop("plugin", "False")])
    if label:
        remedy = f"Create the pool with the label {label}, and select on it; or drop this plugin."
        return Finding("error", plugin, problem, remedy, ["node_selector"])
    remedy = "Keep this plugin off those nodes, or drop it. If the platform's plugin is switched off, waive this check."
    fact = (
        Prop("own_device_plugin", "False", of="the platform")
        if resource == DEFAULT_VENDOR.resource
        else Prop("own_plugin_resources", of="the platform")
    )
    props: PropList = ["node_selector", "affinity", fact]
    return Finding("error", plugin, problem, remedy, props)
