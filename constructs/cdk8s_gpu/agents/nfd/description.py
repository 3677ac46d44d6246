"""The facts of Node Feature Discovery: each component's ports and rights, by release."""

import functools
import re
from collections.abc import Sequence

from cdk8s_gpu.analysis.descriptions import Job, Listener, Right
from cdk8s_gpu.analysis.inventory import Description, Objects, Program, Workload, dig, flag
from cdk8s_gpu.analysis.placement.configs import config_at
from cdk8s_gpu.model import Json, Version, tag_of

VERSION: Version = (0, 19, 0)
LAST_BEFORE_KUBERNETES_1_24: Version = (0, 15, 7)
REPOSITORY = "registry.k8s.io/nfd/node-feature-discovery"
CONFIG_DIR = "/etc/kubernetes/node-feature-discovery"

_GROUP = "nfd.k8s-sigs.io"
_LEASES = ("coordination.k8s.io", "leases")
_READ = "get list watch"


def ports(component: str, release: Version, arguments: Sequence[str] = ()) -> list[Listener] | None:
    """Returns a component's ports with the HTTP port first, or None for a release that is not known."""
    if not (0, 14) <= release[:2] <= VERSION[:2]:
        return None
    prop = f"{component}_port" if component != "topology-updater" else ""
    if release >= (0, 18):
        return [Listener(8080, "-port", prop, ("/healthz", "/metrics"))]
    listeners = []
    if component != "gc" or release >= (0, 15):
        listeners.append(Listener(8081, "-metrics", prop, ("/metrics",)))
    if component != "gc" and release >= (0, 16):
        listeners.append(Listener(8082, "-grpc-health", "grpc_health_port", grpc=True))
    if component == "master" and release < (0, 17):
        listeners.append(Listener(8080, "-port", "extra_args", grpc=True))
    return listeners


def worker_config(objects: Objects, worker: Workload) -> Json | None:
    return config_at(objects, worker, flag(worker.agent_arguments() or (), "config") or f"{CONFIG_DIR}/nfd-worker.conf")


def _rights(objects: Objects, workload: Workload) -> list[Right]:
    """Returns the rights that a component cannot do without. It is empty for a mode whose needs are not known.

    Before v0.15, and with the NodeFeature API off, the components talk to each other and not to the API server.
    """
    release, arguments = workload.agent_version(), workload.agent_arguments()
    if release < (0, 15) or arguments is None:
        return []
    if "NodeFeatureAPI=false" in " ".join(arguments) or flag(arguments, "enable-nodefeature-api") == "false":
        return []
    if any(flag(arguments, name) is not None for name in ("prune", "no-publish", "kubeconfig")):
        return []
    if workload.job == Job.NFD_WORKER:
        return worker_rights(release, worker_config(objects, workload), arguments)
    if workload.job == Job.NFD_MASTER:
        return master_rights(release)
    return gc_rights(release) if workload.job == Job.NFD_GC else []


def master_rights(release: Version) -> list[Right]:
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


def worker_rights(release: Version, config: object, arguments: Sequence[str]) -> list[Right]:
    """Returns the worker's rights, some of which it needs to make a new pod the owner of its node's NodeFeature.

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


def gc_rights(release: Version) -> list[Right]:
    return [
        Right("", "nodes", "list watch"),
        *([Right("", "nodes/proxy", "get", spare="get")] if release < (0, 19) else []),
        Right("topology.node.k8s.io", "noderesourcetopologies", "delete list", spare="delete list"),
        Right(_GROUP, "nodefeatures", "delete list"),
    ]


def _program(component: str, job: Job) -> Program:
    return Program(
        title=f"NFD {component}",
        job=job,
        prop=component,
        image=f"{REPOSITORY}:{tag_of(VERSION)}",
        executable=f"nfd-{component}",
        listeners=functools.partial(ports, component),
        rights=_rights,
    )


WORKER = _program("worker", Job.NFD_WORKER)
MASTER = _program("master", Job.NFD_MASTER)
GC = _program("gc", Job.NFD_GC)
AGENT = Description(programs=(WORKER, MASTER, GC, _program("topology-updater", Job.NFD_TOPOLOGY)))
