"""The schema against which a patch on the ClusterPolicy is checked, since the API server would prune a typo."""

from cdk8s_gpu.agents.nvidia_operator.sections import FOR_VMS
from cdk8s_gpu.model import Json


def _section(*parts: Json, **by_type: str) -> Json:
    """Returns an object's schema. Each keyword is a JSON type, and its value names the fields of that type."""
    own = {name: {"type": kind} for kind, names in by_type.items() for name in names.split()}
    shared = {name: field for part in parts for name, field in part["properties"].items()}
    return {"type": "object", "properties": shared | own}


def _inner(**sections: Json) -> Json:
    return {"properties": sections}


def _choice(name: str, *values: str) -> Json:
    return {"properties": {name: {"type": "string", "enum": list(values)}}}


_IMAGE = _section(string="repository image version imagePullPolicy", array="imagePullSecrets env args")
_SIDECAR = _section(_IMAGE, boolean="enabled")
_POD = _section(_IMAGE, boolean="hostNetwork", object="resources")
_PART = _section(_POD, boolean="enabled")
_CONFIG = _section(string="name default")
_UPGRADES = _section(
    _inner(maxUnavailable={}),
    boolean="autoUpgrade",
    integer="maxParallelUpgrades",
    object="drain podDeletion waitForCompletion",
)

_SPEC = {
    **{name: {"type": "object"} for name in (*FOR_VMS, "kataManager", "psp")},
    "cdi": _section(boolean="enabled default nriPluginEnabled"),
    "daemonsets": _section(
        _choice("updateStrategy", "RollingUpdate", "OnDelete"),
        string="priorityClassName",
        array="tolerations",
        object="annotations labels podSecurityContext rollingUpdate",
    ),
    "dcgm": _section(_PART, integer="hostPort"),
    "dcgmExporter": _section(
        _PART,
        boolean="enablePodLabels enablePodUID hostPID",
        array="podLabelAllowlistRegex",
        object="annotations config hpcJobMapping service serviceMonitor",
    ),
    "devicePlugin": _section(_PART, _inner(config=_CONFIG, mps=_section(string="root"))),
    "driver": _section(
        _PART,
        _inner(upgradePolicy=_UPGRADES, rdma=_section(boolean="enabled useHostMofed")),
        _choice("kernelModuleType", "auto", "open", "proprietary"),
        boolean="useNvidiaDriverCRD useOpenKernelModules usePrecompiled",
        string="secretEnv",
        object="certConfig kernelModuleConfig licensingConfig repoConfig virtualTopology manager "
        "startupProbe livenessProbe readinessProbe",
    ),
    "gdrcopy": _SIDECAR,
    "gds": _SIDECAR,
    "gfd": _PART,
    "hostPaths": _section(string="rootFS driverInstallDir kubeletRootDir"),
    "mig": _section(_choice("strategy", "none", "single", "mixed")),
    "migManager": _section(_PART, _inner(config=_CONFIG), object="gpuClientsConfig"),
    "nodeStatusExporter": _PART,
    "operator": _section(
        boolean="use_ocp_driver_toolkit",
        string="defaultRuntime runtimeClass",
        object="annotations labels initContainer metrics",
    ),
    "psa": _section(boolean="enabled"),
    "sandboxWorkloads": _section(boolean="enabled", string="defaultWorkload mode"),
    "toolkit": _section(_PART, string="installDir"),
    "validator": _section(_POD, object="cuda driver plugin toolkit vfioPCI vgpuDevices vgpuManager"),
}
SCHEMA = _section(_inner(spec=_section(_inner(**_SPEC))), string="apiVersion kind", object="metadata")
