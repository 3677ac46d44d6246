"""The nodes that agents are placed on: from kubectl's output, or standing for a `NodePool`."""

from cdk8s_gpu.analysis.nodes.hardware import Hardware
from cdk8s_gpu.analysis.nodes.membership import belongs_to, drift, keys_of, pools_without_nodes, with_pool_facts
from cdk8s_gpu.analysis.nodes.node import Node, detect_platform, node_names, oldest_kubelet
from cdk8s_gpu.analysis.nodes.pools import node_from_pool, nodes_from_pool, sure_labels

__all__ = [
    "Hardware",
    "Node",
    "belongs_to",
    "detect_platform",
    "drift",
    "keys_of",
    "node_from_pool",
    "node_names",
    "nodes_from_pool",
    "oldest_kubelet",
    "pools_without_nodes",
    "sure_labels",
    "with_pool_facts",
]
