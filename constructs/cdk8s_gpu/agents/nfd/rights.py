"""What each of NFD's components asks of the API server, by release."""

import re
from collections.abc import Sequence

from cdk8s_gpu.agents.nfd.checks import worker_config
from cdk8s_gpu.analysis.descriptions import Job, Right
from cdk8s_gpu.analysis.inventory import Objects, Workload, dig, flag
from cdk8s_gpu.model import Version

_GROUP = "nfd.k8s-sigs.io"
_LEASES = ("coordination.k8s.io", "leases")
_READ = "get list watch"


def of_workload(objects: Objects, workload: Workload) -> list[Right]:
    """Before v0.15, and with the NodeFeature API off, the components talk to each other. Pruning needs less too."""
    release, arguments = workload.agent_version(), workload.agent_arguments()
    if release < (0, 15) or arguments is None or "NodeFeatureAPI=false" in " ".join(arguments):
        return []
    other_modes = (flag(arguments, name) for name in ("prune", "no-publish", "kubeconfig"))
    if flag(arguments, "enable-nodefeature-api") == "false" or any(value is not None for value in other_modes):
        return []
    if workload.job == Job.NFD_WORKER:
        return of_worker(release, worker_config(objects, workload), arguments)
    return (
        of_master(release) if workload.job == Job.NFD_MASTER else of_gc(release) if workload.job == Job.NFD_GC else []
    )


def of_master(release: Version) -> list[Right]:
    rights = [
        Right("", "nodes nodes/status", "get list patch update", spare="update"),
        Right(_GROUP, "nodefeatures nodefeaturerules", _READ, spare="get"),
        Right(*_LEASES, "create", spare="create"),  # Only leader election uses leases.
        Right(*_LEASES, "get update", "nfd-master.nfd.kubernetes.io", spare="get update"),
    ]
    if release >= (0, 16):  # Their feature gate is off by default.
        rights.append(Right(_GROUP, "nodefeaturegroups", _READ, spare=_READ))
        rights.append(Right(_GROUP, "nodefeaturegroups/status", "patch update", spare="patch update"))
    if release >= (0, 17):
        rights.append(Right("", "namespaces", "list watch", spare="list watch"))
    return rights


def of_worker(release: Version, config: object, arguments: Sequence[str]) -> list[Right]:
    """A new pod makes itself the owner of its node's NodeFeature.

    Under OwnerReferencesPermissionEnforcement that takes `delete`. Some releases also copy the pod's reference to its
    DaemonSet with `blockOwnerDeletion`, which takes `update` on the DaemonSet's finalizers.
    """
    owners = dig(config, "core", "ownerRefs")
    rights = [Right(_GROUP, "nodefeatures", "create get update delete", spare="delete", namespaced=True)]
    if release >= (0, 15, 6):
        by_flag = flag(arguments, "no-owner-refs", "owner-refs") not in (None, "pod,ds")
        other_owners = by_flag or owners is not None or dig(config, "core", "noOwnerRefs")
        looks_up_pod = not other_owners and release not in ((0, 16, 0), (0, 16, 1))
        rights.append(Right("", "pods", "get", spare="" if looks_up_pod else "get", namespaced=True))
    if (0, 15, 6) <= release < (0, 16) or (0, 16, 2) <= release < (0, 16, 7) or release == (0, 17, 0):
        rights.append(Right("apps", "daemonsets/finalizers", "update", spare="update", namespaced=True))
    if (isinstance(owners, list) and "node" in owners) or re.search(r"-owner-refs[= ]\S*node", " ".join(arguments)):
        rights.append(Right("", "nodes", "get"))
    return rights


def of_gc(release: Version) -> list[Right]:
    return [
        Right("", "nodes", "list watch"),
        *([Right("", "nodes/proxy", "get", spare="get")] if release < (0, 19) else []),
        Right("topology.node.k8s.io", "noderesourcetopologies", "delete list", spare="delete list"),
        Right(_GROUP, "nodefeatures", "delete list"),
    ]
