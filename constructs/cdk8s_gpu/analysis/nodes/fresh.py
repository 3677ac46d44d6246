"""What a node was like when it joined: the labels that agents write, and the taints that come and go."""

from cdk8s_gpu.analysis.nodes.node import Node
from cdk8s_gpu.model.taints import Taint

_PASSING_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "ToBeDeletedByClusterAutoscaler",
    "karpenter.sh/disrupt",
    "karpenter.sh/unregistered",
    "cloud.google.com/impending-node-termination",
    "aws-node-termination-handler/",
    "node.cluster.x-k8s.io/uninitialized",
    "remediator.kubernetes.azure.com/unschedulable",
)
# The cluster autoscaler, OpenShift, Cluster API, Gardener and kured put these on nodes that they may soon take down.
_HINTS = (
    "DeletionCandidateOfClusterAutoscaler",
    "UpdateInProgress",
    "node.cluster.x-k8s.io/outdated-revision",
    "deployment.machine.sapcloud.io/prefer-no-schedule",
    "weave.works/kured-node-reboot",
)


def is_passing(taint: Taint) -> bool:
    """Whether the taint marks a node that is starting, unwell or leaving, and says nothing of its pool."""
    return taint.key.startswith(_PASSING_TAINTS) or taint.key.endswith("/agent-not-ready")


def without_hints(node: Node) -> Node:
    """Drops the taints that only steer new pods elsewhere. Unlike a passing taint, they excuse no fault of the node."""
    kept = (taint for taint in node.taints if taint.effect != "PreferNoSchedule" or taint.key not in _HINTS)
    return node._replace(taints=tuple(kept))
