"""Shorthand for the pieces that most manifests have."""

from typing import Any

from cdk8s_gpu.model import Json


def resource(api_version: str, kind: str, name: str, namespace: str | None = None, **body: Any) -> Json:
    metadata = {"name": name, "namespace": namespace} if namespace else {"name": name}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}


def compact(fields: Json) -> Json:
    """Returns the fields that are neither off nor empty. Do not use it where `False`, 0 or `{}` has a meaning."""
    return {key: value for key, value in fields.items() if value}


def env(**values: str) -> list[Json]:
    return [{"name": name, "value": value} for name, value in values.items()]


def field_env(**paths: str) -> list[Json]:
    return [{"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}} for name, path in paths.items()]


def host_volume(name: str, path: str, type: str = "") -> Json:
    return {"name": name, "hostPath": compact({"path": path, "type": type})}


def config_volume(name: str, config_map: str, **fields: Any) -> Json:
    return {"name": name, "configMap": {"name": config_map, **fields}}


def mount(name: str, path: str, *, read_only: bool = False, **fields: str) -> Json:
    return compact({"name": name, "mountPath": path, "readOnly": read_only, **fields})


def http_probe(path: str, port: int | str, **timings: int) -> Json:
    return {"httpGet": {"path": path, "port": port}, **timings}


def resources(cpu: str, memory: str, memory_limit: str = "", cpu_limit: str = "") -> Json:
    limits = compact({"cpu": cpu_limit, "memory": memory_limit})
    return compact({"requests": {"cpu": cpu, "memory": memory}, "limits": limits})


def toleration(key: str, effect: str = "") -> Json:
    """Returns a toleration for any value of a taint. An empty key or effect matches all."""
    return compact({"key": key, "operator": "Exists", "effect": effect})


def unprivileged() -> Json:
    return {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
