"""The flags, ports and probes of each NFD component, by release. An unknown flag would stop the process."""

from typing import Literal, NamedTuple

from cdk8s_gpu.agents.nfd import description
from cdk8s_gpu.model import ConfigError, Json, Version
from cdk8s_gpu.model.props import given, pick
from cdk8s_gpu.render.builders import http_probe

Component = Literal["master", "worker", "gc"]


class Serving(NamedTuple):
    args: list[str]
    fields: Json
    """The container's ports and probes."""


def metrics_port_name(release: Version) -> str:
    return "http" if release >= (0, 18) else "metrics"


def usual_port(component: Component, release: Version) -> int:
    return _default_ports(component, release)["-port" if release >= (0, 18) else "-metrics"]


def _default_ports(component: Component, release: Version) -> dict[str, int]:
    return {listener.flag: listener.port for listener in description.ports(component, release) or ()}


def serving(component: Component, release: Version, kubernetes: Version | None, port: int, grpc_port: int) -> Serving:
    """Returns a component's flags, ports and probes. `port` and `grpc_port` are props, and may be omitted."""
    if given(grpc_port) and not (0, 16, 5) <= release < (0, 18):
        raise ConfigError("grpc_health_port: only v0.16.5 to v0.17 have a flag for that port. Omit it.")
    port, defaults = pick(port, usual_port(component, release)), _default_ports(component, release)
    if release >= (0, 18):
        probes = _probes(component, release, http_probe("/healthz", "http"))
        return Serving([f"-port={port}"], {"ports": [{"name": "http", "containerPort": port}], **probes})

    args, ports = [f"-metrics={port}"], [{"name": "metrics", "containerPort": port}]
    if health := defaults.get("-port", 0):
        ports.insert(0, {"name": "grpc", "containerPort": health})
    if "-grpc-health" in defaults:
        health = pick(grpc_port, defaults["-grpc-health"])
        ports.append({"name": "health", "containerPort": health})
        if release >= (0, 16, 5):
            args.append(f"-grpc-health={health}")
    if len({port["containerPort"] for port in ports}) < len(ports):
        raise ConfigError(f"this release's {component} would listen on one port twice. Move {component}_port ({port}).")
    # Before 1.24 the API server accepts a gRPC probe that the kubelet cannot run. There is no /healthz yet.
    native_grpc = kubernetes is None or kubernetes >= (1, 24)
    handler = {"grpc": {"port": health}} if native_grpc else http_probe("/metrics", port)
    return Serving(args, {"ports": ports, **(_probes(component, release, handler) if health else {})})


def _probes(component: Component, release: Version, handler: Json) -> Json:
    if component == "master" and release >= (0, 17):
        return {
            "startupProbe": {**handler, "failureThreshold": 30},
            "livenessProbe": handler,
            "readinessProbe": {**handler, "failureThreshold": 10},
        }
    period = {"periodSeconds": 10} if release < (0, 16) else {}
    patience = {} if component == "gc" else {"failureThreshold": 10}
    return {
        "livenessProbe": {**handler, "initialDelaySeconds": 10, **period},
        "readinessProbe": {**handler, "initialDelaySeconds": 5, **period, **patience},
    }
