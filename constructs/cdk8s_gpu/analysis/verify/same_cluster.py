"""Refuses a live file that is another cluster's, or that holds only a part of this one.

kubectl lists nodes, DaemonSets and pods in three requests, so a few pods may go in between. More mean a partial file.
"""

import math
from collections import Counter
from collections.abc import Iterator

from cdk8s_gpu.analysis.inventory import dig
from cdk8s_gpu.analysis.nodes import detect_platform
from cdk8s_gpu.analysis.verify.live import HOW_TO_LIST, LiveCluster, LiveDaemonSet
from cdk8s_gpu.analysis.verify.pairing import Pairing
from cdk8s_gpu.analysis.verify.results import some_of
from cdk8s_gpu.model import ConfigError, counted
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.platforms._traits import on_different_clouds

_RACING_SHARE = 0.02


def require_same_cluster(live: LiveCluster, pairing: Pairing, platform: Platform | None) -> None:
    if problem := next(_mismatches(live, pairing, platform), None):
        raise ConfigError(f"{live.file}: {problem} {HOW_TO_LIST}")


def _mismatches(live: LiveCluster, pairing: Pairing, platform: Platform | None) -> Iterator[str]:
    """Yields each reason to think that the file is not all of this cluster."""
    detected = detect_platform([entry.node for entry in live.nodes.values()])
    if platform and detected and on_different_clouds(platform, detected):
        yield f"its nodes are on {detected.name}, and the manifests are for {platform.name}."
    pods = [pod for pod in live.pods.values() if pod.node and pod.daemon_set]
    hosts = {pod.node for pod in pods}
    # A node may join or go while kubectl lists the pods.
    lost = {pod.node for pod in pods if not (pod.deleted or live.is_recent(pod.created))} - live.nodes.keys()
    if len(lost) > len(hosts) / 10 or (hosts and hosts.isdisjoint(live.nodes)):
        absent = sorted(hosts - live.nodes.keys())
        yield (
            f"its pods are on {counted(len(absent), 'node')} that it does not list ({some_of(absent)}), "
            "so its nodes are another cluster's, or only some."
        )
    if not pairing.paired:
        names = some_of([workload.key for workload in pairing.counterparts])
        yield (
            f"it has none of the manifests' DaemonSets ({names}), "
            "so it is of another cluster or namespace, or nothing has been applied yet."
        )
    for daemon_set in pairing.paired:
        if daemon_set.unlisted_pods:
            yield from _too_few_pods(live, daemon_set)
    if bare := _nodes_without_pods(live):
        yield f"it has no pods of {some_of(bare)}, though the DaemonSets count them, so it has only some of the pods."


def _too_few_pods(live: LiveCluster, daemon_set: LiveDaemonSet) -> Iterator[str]:
    """Yields a reason if the file lacks more of the DaemonSet's pods than can have gone while kubectl listed them."""
    status = f"the status of {daemon_set.workload} counts {counted(daemon_set.counted, 'pod')}"
    # A DaemonSet's only pod may have gone since its status was written.
    may_be_gone = 1 if daemon_set.workload.namespace in live.namespaces else 0
    if not daemon_set.pods and not daemon_set.rolling and daemon_set.counted > may_be_gone:
        yield f"{status}, and the file has none of them."
    racing = math.ceil(daemon_set.counted * _RACING_SHARE)
    unsteady = sum(not _is_steady(live, name) for name in live.vacant_nodes(daemon_set))
    if daemon_set.unlisted_pods > racing + unsteady + _replaced_at_once(daemon_set):
        has = len(daemon_set.pods)
        yield f"{status}, and the file has {has:,}, so it has only some of the cluster's nodes or pods."


def _nodes_without_pods(live: LiveCluster) -> list[str]:
    """Returns the steady nodes with no pod in the file, though several DaemonSets count one there."""
    short = (other for other in live.daemon_sets.values() if other.unlisted_pods and not other.rolling)
    lacking = Counter(name for other in short for name in live.vacant_nodes(other))
    hosts = {pod.node for pod in live.pods.values()}
    return sorted(name for name in lacking.keys() - hosts if lacking[name] > 1 and _is_steady(live, name))


def _is_steady(live: LiveCluster, name: str) -> bool:
    """Returns whether the node is neither joining, leaving nor down."""
    entry = live.nodes[name]
    return not (live.is_recent(entry.created) or entry.leaving or entry.is_down)


def _replaced_at_once(daemon_set: LiveDaemonSet) -> int:
    """Returns how many more pods than the usual one a rollout may have deleted and not yet replaced."""
    limit = str(dig(daemon_set.workload.source.spec, "updateStrategy", "rollingUpdate", "maxUnavailable"))
    number = limit.removesuffix("%")
    if not daemon_set.rolling or not number.isdecimal():
        return 0
    pods = math.ceil(daemon_set.counted * int(number) / 100) if limit.endswith("%") else int(number)
    return max(0, pods - 1)
