"""Compares a cluster's manifests with what `kubectl get nodes,ds,pods -A -o json` printed."""

from cdk8s_gpu.analysis.verify.cluster import verify_cluster
from cdk8s_gpu.analysis.verify.live import read_live
from cdk8s_gpu.analysis.verify.results import CHECKS, PoolState, Verification

__all__ = ["CHECKS", "PoolState", "Verification", "read_live", "verify_cluster"]
