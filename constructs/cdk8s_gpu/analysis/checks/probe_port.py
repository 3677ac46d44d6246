"""Probes that knock where nothing answers."""

from typing import Literal

from cdk8s_gpu.analysis.checks.base import ClusterView, define
from cdk8s_gpu.analysis.checks.listeners import agent_listeners, started_listeners
from cdk8s_gpu.analysis.descriptions import Job, Listener
from cdk8s_gpu.analysis.finding import Finding, Findings, probe_prop
from cdk8s_gpu.analysis.inventory import Workload, dig
from cdk8s_gpu.analysis.views import Probe
from cdk8s_gpu.model import listed
from cdk8s_gpu.model.images import parse_image

_Handler = Literal["httpGet", "tcpSocket", "grpc"]
_NFD_JOBS = (Job.NFD_MASTER, Job.NFD_WORKER, Job.NFD_GC, Job.NFD_TOPOLOGY)
_HANDLERS: tuple[_Handler, ...] = ("httpGet", "tcpSocket", "grpc")


@define(
    "probe-port",
    "error",
    finds="a probe that aims at a port on which the container does not answer",
    remedy="Point the probe at a port that the container declares and the agent serves.",
)
def check(cluster: ClusterView) -> Findings:
    """The ports, protocols and paths of known agents follow from their release and flags. Of any other program, only
    the port's name is checked.
    """
    for workload in cluster.inventory.workloads:
        listeners = agent_listeners(workload)
        for container, name, probe in workload.probes():
            subject = f"The {name} of container {container.get('name')}"
            prop = [probe_prop(name)]
            handler = next((kind for kind in _HANDLERS if kind in probe), _HANDLERS[0])
            ports = {own["name"]: own.get("containerPort") for own in container.get("ports", ()) if "name" in own}
            port = dig(probe, handler, "port")
            if isinstance(port, str) and ports.get(port) is None:
                has = f"it has {listed(list(ports))}" if ports else "it names no ports"
                remedy = "Declare that port on the container, or give the probe another name or a number."
                yield Finding("error", workload, f"{subject} uses the port named {port}, but {has}.", remedy, prop)
            elif listeners is not None and container is workload.agent_container:
                number = ports[port] if isinstance(port, str) else port
                asked = _unanswered(workload, listeners, probe, handler, number)
                if asked and not _served_by_another(cluster, workload, listeners, number):
                    tag = parse_image(container.get("image", "")).tag
                    agent = f"this {workload.job}" + (f" ({tag})" if tag else "")
                    served = "; ".join(map(_served, listeners)) or "nothing"
                    problem = f"{subject} {asked}, but {agent} serves {served}."
                    yield Finding("error", workload, problem, "Point the probe at what is served, or remove it.", prop)


def _unanswered(agent: Workload, listeners: list[Listener], probe: Probe, handler: _Handler, port: int | None) -> str:
    """Returns what the probe asks for if the agent will not answer, and otherwise an empty string."""
    if port is None:
        program = "".join(probe.get("exec", {}).get("command", [])[:1])
        gone = agent.job in _NFD_JOBS and agent.agent_version() >= (0, 15)
        return f"runs {program}, which the image lacks" if gone and program.endswith("grpc_health_probe") else ""
    if probe[handler].get("host", "127.0.0.1") not in ("127.0.0.1", "localhost"):
        return ""
    path = "/" + probe[handler].get("path", "").partition("?")[0].lstrip("/")
    for listener in (listener for listener in listeners if listener.port == port):
        if handler == "tcpSocket" or (listener.grpc if handler == "grpc" else path.startswith(listener.paths)):
            return ""
    return {"httpGet": f"asks for {path}", "grpc": "speaks gRPC", "tcpSocket": "connects"}[handler] + f" on port {port}"


def _served_by_another(cluster: ClusterView, workload: Workload, own: list[Listener], port: int | None) -> bool:
    if port is None or any(listener.port == port for listener in own):
        return False
    others = [container for container in workload.containers if container is not workload.agent_container]
    declared = (declared.get("containerPort") for container in others for declared in container.get("ports", ()))
    return port in declared or any(engine.port == port for engine in started_listeners(cluster.inventory, workload))


def _served(listener: Listener) -> str:
    return f"{'gRPC' if listener.grpc else listed(listener.paths)} on {listener.port}"
