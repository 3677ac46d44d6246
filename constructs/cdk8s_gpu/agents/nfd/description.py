"""The facts of Node Feature Discovery, with the ports of each component by release."""

import functools
from collections.abc import Sequence

from cdk8s_gpu.agents.nfd import checks, rights
from cdk8s_gpu.analysis.checks.agent_version import FaultyReleases
from cdk8s_gpu.analysis.checks.base import ClusterView, for_programs
from cdk8s_gpu.analysis.descriptions import Job, Listener
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Description, Program, Workload
from cdk8s_gpu.model import Version, tag_of
from cdk8s_gpu.model.versions import version_text

VERSION: Version = (0, 19, 0)
LAST_BEFORE_KUBERNETES_1_24: Version = (0, 15, 7)
REPOSITORY = "registry.k8s.io/nfd/node-feature-discovery"


def ports(component: str, release: Version, arguments: Sequence[str] = ()) -> list[Listener] | None:
    """The component's HTTP port comes first. None for a release that is not known."""
    if not (0, 14) <= release[:2] <= VERSION[:2]:
        return None
    prop = f"{component}_port" if component != "topology-updater" else ""
    if release >= (0, 18):
        return [Listener(8080, "-port", prop, ("/healthz", "/metrics"))]
    served = {
        Listener(8081, "-metrics", prop, ("/metrics",)): component != "gc" or release >= (0, 15),
        Listener(8082, "-grpc-health", "grpc_health_port", grpc=True): component != "gc" and release >= (0, 16),
        Listener(8080, "-port", "extra_args", grpc=True): component == "master" and release < (0, 17),
    }
    return [listener for listener, is_served in served.items() if is_served]


def _too_new_for_the_cluster(cluster: ClusterView, master: Workload) -> Findings:
    if cluster.kubernetes and cluster.kubernetes < (1, 24) and (release := master.agent_version()) >= (0, 16):
        needed = f"NFD {tag_of(release)} supports Kubernetes from 1.24"
        yield Finding(
            "warning",
            master,
            f"{needed}, and the cluster has {version_text(cluster.kubernetes)}.",
            f"Use {tag_of(LAST_BEFORE_KUBERNETES_1_24)}, the last release for older clusters.",
            ["version"],
        )


def _program(component: str, job: Job) -> Program:
    title, listeners = f"NFD {component}", functools.partial(ports, component)
    return Program(
        title=title,
        job=job,
        prop=component,
        executable=f"nfd-{component}",
        listeners=listeners,
        rights=rights.of_workload,
    )


_LOSES_LABELS = "a restart strips the node's labels, which stops the plugin and every other agent that selects on them"
_OWNED_BY_POD_ALONE = (
    FaultyReleases((0, 15, 0), (0, 15, 6), _LOSES_LABELS, props=["version"]),
    FaultyReleases((0, 16, 0), (0, 16, 2), _LOSES_LABELS, props=["version"]),
)
WORKER = _program("worker", Job.NFD_WORKER)
MASTER = _program("master", Job.NFD_MASTER)
GC = _program("gc", Job.NFD_GC)
AGENT = Description(programs=(WORKER, MASTER, GC, _program("topology-updater", Job.NFD_TOPOLOGY)))

CHECKS = (
    for_programs("agent-config", checks.bad_settings, *AGENT.programs),
    for_programs("agent-version", _too_new_for_the_cluster, MASTER),
    *(releases.of(WORKER) for releases in _OWNED_BY_POD_ALONE),
)
