"""gRPC probes on a Kubernetes that has them switched off."""

from cdk8s_gpu.analysis.checks.base import ClusterView, define
from cdk8s_gpu.analysis.checks.listeners import agent_listeners
from cdk8s_gpu.analysis.finding import Finding, Findings, probe_prop
from cdk8s_gpu.analysis.nodes import oldest_kubelet
from cdk8s_gpu.model import listed
from cdk8s_gpu.model.versions import version_text

_FIRST_VERSION = (1, 24)


@define(
    "grpc-probe",
    "error",
    finds="gRPC probes on a kubelet too old to run them (before 1.24)",
    remedy="Use an HTTP or TCP probe, or remove the probe.",
)
def check(cluster: ClusterView) -> Findings:
    """The API server accepts the probe, and the pod never becomes ready. The version is the one given, or else that of
    the oldest kubelet that the pod can land on.
    """
    for workload in cluster.inventory.workloads:
        probes = [(container, name) for container, name, probe in workload.probes() if "grpc" in probe]
        if not probes:
            continue
        usable = [group for group in cluster.groups if group.fits(workload)] or cluster.groups
        version = cluster.kubernetes or oldest_kubelet(group.node for group in usable)
        if version and version < _FIRST_VERSION:
            http = next((listener for listener in agent_listeners(workload) or () if listener.paths), None)
            instead = f"httpGet on {http.paths[0]}, port {http.port}" if http else "httpGet or tcpSocket"
            names = list(dict.fromkeys(name for _, name in probes))
            containers = listed(list(dict.fromkeys(container.get("name", "") for container, _ in probes)))
            has = f"Container {containers} has a gRPC {listed(names)}"
            problem = f"{has}, which Kubernetes {version_text(version)} accepts but cannot run."
            props = [probe_prop(name) for name in names]
            yield Finding("error", workload, problem, f"Use {instead}, or remove the probe.", props)
