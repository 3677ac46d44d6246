"""Works out what applying new manifests over old ones does: to each object, to running pods and to nodes."""

from cdk8s_gpu.analysis.diff.acceptance import LOSS_KINDS, Loss, how_to_accept
from cdk8s_gpu.analysis.diff.changes import EFFECTS, Change, changes_between
from cdk8s_gpu.analysis.diff.clusters import ClusterDiff, add_file_changes, diff_clusters, unread_on_either_side
from cdk8s_gpu.analysis.diff.pairing import ClusterPair, identify, pair_clusters
from cdk8s_gpu.analysis.diff.pool_changes import TOPICS, PoolChange

__all__ = [
    "EFFECTS",
    "LOSS_KINDS",
    "TOPICS",
    "Change",
    "ClusterDiff",
    "ClusterPair",
    "Loss",
    "PoolChange",
    "add_file_changes",
    "changes_between",
    "diff_clusters",
    "how_to_accept",
    "identify",
    "pair_clusters",
    "unread_on_either_side",
]
