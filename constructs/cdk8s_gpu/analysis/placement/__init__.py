"""Which DaemonSet runs on which node, and why not: a pure function of manifests and nodes."""

from cdk8s_gpu.analysis.inventory.labels import Answer
from cdk8s_gpu.analysis.placement.gaps import explain
from cdk8s_gpu.analysis.placement.placing import Group, Placement
from cdk8s_gpu.analysis.placement.writers import fresh_node

__all__ = ["Answer", "Group", "Placement", "explain", "fresh_node"]
