"""The DaemonSets that the operator makes of a ClusterPolicy and of an NVIDIADriver."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from cdk8s_gpu.agents.dcgm_exporter.description import EXPORTER
from cdk8s_gpu.agents.dcgm_exporter.settings import KUBERNETES
from cdk8s_gpu.agents.nvidia_operator.description import DEPLOY, DRIVER_OWNER, PRESENT
from cdk8s_gpu.agents.nvidia_operator.sections import IN_DRIVER_POD, is_on, joined
from cdk8s_gpu.agents.nvidia_plugin.description import LABELLER, MPS_CAPABLE, MPS_DAEMON, PLUGIN
from cdk8s_gpu.analysis.inventory import Object, Program, Workload, dig
from cdk8s_gpu.model import Json
from cdk8s_gpu.model.hardware import RESOURCES
from cdk8s_gpu.model.manifests import strings_at

GPU_TOLERATION = {"key": RESOURCES["nvidia"], "operator": "Exists", "effect": "NoSchedule"}
PRIORITY_CLASS = "system-node-critical"
CONFIG_FOLDER = "/available-configs"


def _program(title: str, needed: bool = True) -> Program:
    return Program(title=title, job=title, needs="nvidia" if needed else None, needs_driver=False)


DRIVER, TOOLKIT = _program("driver"), _program("container toolkit")


class _Operand(NamedTuple):
    section: str
    name: str
    label: str
    """How the label that it selects on ends."""
    program: Program
    has_runtime_class: bool = True
    port: int = 0


_OPERANDS = (
    _Operand("devicePlugin", "nvidia-device-plugin-daemonset", "device-plugin", PLUGIN),
    _Operand("driver", "nvidia-driver-daemonset", "driver", DRIVER, False),
    _Operand("toolkit", "nvidia-container-toolkit-daemonset", "container-toolkit", TOOLKIT, False),
    _Operand("validator", "nvidia-operator-validator", "operator-validator", _program("validator")),
    _Operand("devicePlugin", "nvidia-device-plugin-mps-control-daemon", "device-plugin", MPS_DAEMON),
    _Operand("gfd", "gpu-feature-discovery", "gpu-feature-discovery", LABELLER),
    _Operand("dcgm", "nvidia-dcgm", "dcgm", _program("DCGM host engine"), port=5555),
    _Operand("dcgmExporter", "nvidia-dcgm-exporter", "dcgm-exporter", EXPORTER, port=9400),
    _Operand("migManager", "nvidia-mig-manager", "mig-manager", _program("MIG manager", False)),
    _Operand(
        "nodeStatusExporter",
        "nvidia-node-status-exporter",
        "node-status-exporter",
        _program("node status exporter", False),
        has_runtime_class=False,
        port=8000,
    ),
)
DEPLOY_LABELS = tuple(dict.fromkeys(DEPLOY + operand.label for operand in _OPERANDS))
_NOT_IN_PODS = ("enabled", "upgradePolicy", "service", "serviceMonitor", "nodeSelector", "default")
_DRIVER_STAYS = "each pod takes the change only when you delete it"
_DRIVER_UPGRADES = "the operator upgrades the nodes in turn, and evicts their GPU pods"


def runtime_class(spec: Json) -> str:
    """In NRI mode the operator makes none, and names none."""
    return "" if dig(spec, "cdi", "nriPluginEnabled") else dig(spec, "operator", "runtimeClass") or "nvidia"


def of_policy(policy: Object) -> Iterator[Workload]:
    spec, common = policy.spec, policy.spec.get("daemonsets", {})
    for operand in (operand for operand in _OPERANDS if is_on(spec, operand.section)):
        fields = spec.get(operand.section, {})
        container = _container(operand, spec)
        pod: Json = {
            # The operator's selector lacks the second label, which it always writes beside the first.
            "nodeSelector": {DEPLOY + operand.label: "true", PRESENT: "true"},
            "tolerations": common.get("tolerations") or [GPU_TOLERATION],
            "priorityClassName": common.get("priorityClassName") or PRIORITY_CLASS,
            "hostNetwork": fields.get("hostNetwork") or (operand.program is EXPORTER and _reads_host_engine(spec)),
            "containers": [container],
        }
        if operand.has_runtime_class and runtime_class(spec):
            pod["runtimeClassName"] = runtime_class(spec)
        if operand.program is MPS_DAEMON:
            pod["nodeSelector"][MPS_CAPABLE] = "true"
        if operand.program in (PLUGIN, LABELLER, MPS_DAEMON) and dig(spec, "devicePlugin", "config", "name"):
            _add_config_manager(pod, spec["devicePlugin"]["config"])
        sidecars = [spec.get(name) for name in IN_DRIVER_POD[1:] if operand.program is DRIVER and is_on(spec, name)]
        settings = [_in_pods(fields), sidecars, common.get("labels"), common.get("annotations")]
        workload = _workload(policy, operand.name, operand.program, pod, settings, "spec.daemonsets")
        if operand.program is DRIVER:
            upgrades = dig(fields, "upgradePolicy", "autoUpgrade")
            workload.rollout_note = _DRIVER_UPGRADES if upgrades else _DRIVER_STAYS
        elif common.get("updateStrategy") == "OnDelete":
            workload.rollout_note = _DRIVER_STAYS
        yield workload


def of_driver(driver: Object) -> Workload:
    """It stands for one DaemonSet for each system, whose names hold a hash that only the cluster knows."""
    pod = {
        "nodeSelector": {f"{DEPLOY}driver": "true", DRIVER_OWNER: driver.name},
        "tolerations": [GPU_TOLERATION, *driver.spec.get("tolerations", ())],
        "priorityClassName": driver.spec.get("priorityClassName") or PRIORITY_CLASS,
        "containers": [{"name": "driver", "image": joined(driver.spec), "securityContext": {"privileged": True}}],
    }
    workload = _workload(driver, f"nvidia-gpu-driver-{driver.name}", DRIVER, pod, _in_pods(driver.spec), "spec")
    workload.rollout_note = "its pods are replaced as its upgrade policy says"
    return workload


def _workload(source: Object, name: str, program: Program, pod: Json, settings: object, field: str) -> Workload:
    """`settings` is all else that goes into the pods, so that `diff` sees when they change."""
    annotations = {"settings": json.dumps(settings, sort_keys=True, default=str)}
    workload = Workload(source, {"metadata": {"annotations": annotations}, "spec": pod}, program, name, field)
    workload.agent_container = workload.containers[0]
    return workload


def _in_pods(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if key not in _NOT_IN_PODS and value}


def _container(operand: _Operand, spec: Json) -> Json:
    fields = spec.get(operand.section, {})
    env = list(fields.get("env", ()))
    if operand.program in (PLUGIN, LABELLER) and (strategy := dig(spec, "mig", "strategy")):
        env.insert(0, {"name": "MIG_STRATEGY", "value": str(strategy)})
    ports = [{"containerPort": operand.port}] if operand.port else []
    security = {"privileged": True}
    container = {"name": operand.name, "image": joined(fields), "env": env, "ports": ports, "securityContext": security}
    if operand.program is EXPORTER:
        env.insert(0, {"name": KUBERNETES.variable, "value": "true"})
        container["args"] = strings_at(fields, "args")
    return container


def _reads_host_engine(spec: Json) -> bool:
    """An engine on the node's own address puts the exporter on the host's network."""
    env = {variable.get("name"): variable.get("value", "") for variable in dig(spec, "dcgmExporter", "env") or ()}
    return not is_on(spec, "dcgm") and env.get("DCGM_REMOTE_HOSTENGINE_INFO", "").startswith("localhost")


def _add_config_manager(pod: Json, config: Json) -> None:
    env = {
        "CONFIG_FILE_SRCDIR": CONFIG_FOLDER,
        "DEFAULT_CONFIG": config.get("default", ""),
        "FALLBACK_STRATEGIES": "empty",
    }
    manager = {
        "name": "config-manager",
        "env": [{"name": name, "value": value} for name, value in env.items()],
        "volumeMounts": [{"name": "configs", "mountPath": CONFIG_FOLDER}],
    }
    pod["containers"].append(manager)
    pod["volumes"] = [{"name": "configs", "configMap": {"name": config["name"]}}]
