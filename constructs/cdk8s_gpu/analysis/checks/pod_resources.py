"""The kubelet's `pod-resources` socket, from which an exporter learns which pod holds a device."""

import posixpath

from cdk8s_gpu.analysis.checks.base import ClusterView
from cdk8s_gpu.analysis.checks.shared_nodes import reached
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Workload
from cdk8s_gpu.model.platform import Platform

POD_RESOURCES = "/var/lib/kubelet/pod-resources"
"""Where the socket's folder usually is on a node, and where agents look for it in their container."""


def platforms_under(cluster: ClusterView, workload: Workload) -> list[Platform]:
    """The platforms of the nodes that it reaches, or else the one that it is meant for."""
    found = [cluster.platform_of(workload, group) for group in reached(cluster, workload)] or [
        cluster.platform_of(workload)
    ]
    return list({platform.name: platform for platform in found if platform}.values())


def misplaced_socket(cluster: ClusterView, workload: Workload) -> Findings:
    """Only the usual path is doubted. Whoever wrote another knows their kubelet better than a preset does."""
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
