"""What any vendor's exporter can get wrong: the path of the kubelet's socket, and the GPU count in its alert."""

import posixpath
import re
from collections.abc import Iterator

from cdk8s_gpu.analysis.checks.base import ClusterView, name_nodes
from cdk8s_gpu.analysis.checks.shared_nodes import reached
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Inventory, Workload, dig
from cdk8s_gpu.analysis.placement import Group
from cdk8s_gpu.model.manifests import list_at
from cdk8s_gpu.model.platform import Platform

POD_RESOURCES = "/var/lib/kubelet/pod-resources"
"""Where the socket's folder usually is on a node, and where agents look for it in their container."""
_ALERT = "GpuMissing"
_RULE_KINDS = {("monitoring.coreos.com", "PrometheusRule"): "/", ("monitoring.googleapis.com", "ClusterRules"): "."}
"""With what joins an exporter's namespace and name in the label `job`."""


def miscounting_alert(cluster: ClusterView, exporter: Workload) -> Findings:
    by_count: dict[int, list[Group]] = {}
    for group in reached(cluster, exporter):
        if (hardware := group.node.hardware).gpu_count and hardware.has(exporter.vendor):
            by_count.setdefault(hardware.gpu_count, []).append(group)
    for expected in _expected_counts(cluster.inventory, exporter):
        for count in sorted(by_count.keys() - {expected}):
            outcome = "would always fire for" if count < expected else "would overlook a lost GPU on"
            yield Finding(
                "error" if count < expected else "warning",
                exporter,
                f"Its alert {_ALERT} expects {expected} GPU{'s' if expected > 1 else ''} in a node, "
                f"and {outcome} {name_nodes(by_count[count])}, with {count}.",
                f"Make the alert expect {count} there, with one exporter for each size of node.",
                ["gpu_count", "name", "pools"],
            )


def _expected_counts(inventory: Inventory, exporter: Workload) -> Iterator[int]:
    for kind, separator in _RULE_KINDS.items():
        scope = f'job="{exporter.namespace}{separator}{exporter.name}"'
        groups = (group for obj in inventory.of_kind(*kind) for group in list_at(obj.spec, "groups"))
        for rule in (rule for group in groups for rule in list_at(group, "rules") if dig(rule, "alert") == _ALERT):
            expression = str(dig(rule, "expr"))
            if scope in expression and (found := re.search(r"< *([0-9]{1,4})\s*$", expression)):
                yield int(found[1])


def platforms_under(cluster: ClusterView, workload: Workload) -> list[Platform]:
    """Returns the platforms of the nodes that the workload reaches, or else the one that it is meant for."""
    found = [cluster.platform_of(workload, group) for group in reached(cluster, workload)] or [
        cluster.platform_of(workload)
    ]
    return list({platform.name: platform for platform in found if platform}.values())


def misplaced_socket(cluster: ClusterView, workload: Workload) -> Findings:
    """Reports a mount of the socket's usual path, on a platform that has it elsewhere.

    Any other path is trusted: whoever wrote it knows their kubelet better than a preset does.
    """
    paths = {posixpath.normpath(volume.get("hostPath", {}).get("path", "")) for volume in workload.volumes}
    if paths.isdisjoint((POD_RESOURCES, f"{POD_RESOURCES}/kubelet.sock")):
        return
    for platform in platforms_under(cluster, workload):
        if (actual := f"{platform.kubelet_dir}/pod-resources") != POD_RESOURCES:
            yield Finding(
                "warning",
                workload,
                f"It mounts the host's {POD_RESOURCES}, but on {platform.name} the kubelet's socket is in {actual}. "
                "Its series will name no pod.",
                f"Make {actual} the volume's hostPath, and leave the mountPath as it is.",
                ["platform"],
            )
