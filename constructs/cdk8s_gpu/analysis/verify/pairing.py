"""Finds the cluster's counterparts of the manifests' DaemonSets, and the plugins that are not in the manifests."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence, Set

from cdk8s_gpu.analysis.inventory import Inventory, Workload
from cdk8s_gpu.analysis.verify.live import LiveCluster, LiveDaemonSet
from cdk8s_gpu.platforms._traits import ADD_ON_LABELS


class Pairing:
    def __init__(self, inventory: Inventory, live: LiveCluster) -> None:
        every = list(live.daemon_sets.values())
        names = {workload.name for workload in inventory.daemon_sets}
        made = Counter(workload.source for workload in inventory.daemon_sets)
        self.counterparts: Mapping[Workload, Sequence[LiveDaemonSet]] = {
            workload: _counterparts(workload, every, names, made[workload.source] == 1)
            for workload in inventory.daemon_sets
        }
        """The live DaemonSets for each of the manifests'. An operator may make several, such as one for each kernel."""
        self.paired = list(itertools.chain.from_iterable(self.counterparts.values()))
        others = [daemon_set for daemon_set in every if daemon_set not in self.paired]
        in_git = {(obj.kind, obj.name) for obj in inventory.objects}
        self.operated = [daemon_set for daemon_set in others if daemon_set.owners & in_git]
        """The other DaemonSets that an object in the manifests owns, though its description does not tell of them."""
        self.foreign_plugins = [other for other in others if other not in self.operated and _is_plugin(other.workload)]


def _counterparts(
    workload: Workload, every: Sequence[LiveDaemonSet], names: Set[str], is_sole: bool
) -> list[LiveDaemonSet]:
    """Returns the live DaemonSets that stand for one of the manifests'.

    `names` are those of all the manifests' DaemonSets. `is_sole` says that its operator's resource makes no other.
    """
    named = [live for live in every if live.workload.name == workload.name]
    if not workload.by_operator:
        exact = [live for live in named if live.workload.key == workload.key]
        return exact or (named if not workload.namespace and len(named) == 1 else [])
    owned = [live for live in every if (workload.source.kind, workload.source.name) in live.owners]
    spare = [live for live in owned if live.workload.name not in names]
    return (
        [live for live in named if live in owned]
        # Another operator may make it on this one's behalf, and may add to its name.
        or [live for live in named if live.owners or live.workload.namespace == workload.namespace]
        or [live for live in spare if live.workload.name.startswith(f"{workload.name}-")]
        or [live for live in spare if workload.job and live.workload.job == workload.job]
        # It may name them by a hash. With one kind of DaemonSet, those that are not recognised are of it.
        or [live for live in spare if is_sole and not live.workload.job]
    )


def _is_plugin(workload: Workload) -> bool:
    """Returns whether it is a device plugin. An unknown one is told by its mount of the kubelet's plugin folder."""
    if workload.program:
        return bool(workload.program.provides)
    paths = (volume.get("hostPath", {}).get("path", "") for volume in workload.volumes)
    return any(path.rstrip("/").endswith("/device-plugins") for path in paths)


def is_add_on(daemon_set: LiveDaemonSet) -> bool:
    """Returns whether the platform manages the DaemonSet."""
    return any(key in daemon_set.workload.source.labels for key in ADD_ON_LABELS)
