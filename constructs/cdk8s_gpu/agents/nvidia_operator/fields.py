"""The schemas against which patches are checked, so that synthesis refuses what upstream's CRDs would refuse or prune.

They have the fields of the newest release. releases.py says which of those an older one lacks.
"""

from cdk8s_gpu.model import Json
from cdk8s_gpu.model.quantities import QUANTITY

_TEXT, _SWITCH = {"type": "string"}, {"type": "boolean"}
_COUNT, _POSITIVE = {"type": "integer", "minimum": 0}, {"type": "integer", "minimum": 1}
_TEXTS = {"type": "array", "items": _TEXT}
_MAP = {"type": "object", "additionalProperties": _TEXT}
_DURATION = {"type": "string", "pattern": "^(0|([0-9]+(ms|[ywdhms]))*)$", "description": "a duration such as '30s'"}


def _object(*parts: Json, text: str = "", switch: str = "", **fields: Json) -> Json:
    """Returns an object's schema, with the fields of `parts`. `text` and `switch` name its strings and booleans."""
    shared = {name: field for part in parts for name, field in part["properties"].items()}
    plain = dict.fromkeys(text.split(), _TEXT) | dict.fromkeys(switch.split(), _SWITCH)
    return {"type": "object", "properties": shared | plain | fields}


def _list_of(entry: Json) -> Json:
    return {"type": "array", "items": entry}


def _choice(*values: str) -> Json:
    return {"type": "string", "enum": list(values)}


def _kubernetes(name: str) -> Json:
    return {"$ref": f"io.k8s.api.core.v1.{name}"}


_NAMED = _object(text="name")
_ENV = _object(env=_list_of(_object(text="name value") | {"required": ["name"]}))
_QUANTITY = {"type": "IntOrString", "pattern": f"^{QUANTITY.pattern}$", "description": "a quantity such as '1Gi'"}
_QUANTITIES = {"type": "object", "additionalProperties": _QUANTITY}
_IMAGE = _object(text="repository image version imagePullPolicy", imagePullSecrets=_TEXTS)
_MANAGER = _object(_IMAGE, _ENV)
_SIDECAR = _object(_MANAGER, switch="enabled", args=_TEXTS)
_POD = _object(_MANAGER, switch="hostNetwork", args=_TEXTS, resources=_object(limits=_QUANTITIES, requests=_QUANTITIES))
_PART = _object(_POD, switch="enabled")
_SCHEDULING = _object(
    text="priorityClassName",
    annotations=_MAP,
    labels=_MAP,
    podSecurityContext=_kubernetes("PodSecurityContext"),
    tolerations=_list_of(_kubernetes("Toleration")),
)
_PROBE = _object(
    initialDelaySeconds={"type": "integer"},
    failureThreshold=_POSITIVE,
    periodSeconds=_POSITIVE,
    successThreshold=_POSITIVE,
    timeoutSeconds=_POSITIVE,
)
_DELETION = _object(switch="deleteEmptyDir force", timeoutSeconds=_COUNT)
_DRIVER = _object(
    _POD,
    text="secretEnv",
    switch="useOpenKernelModules usePrecompiled",
    certConfig=_NAMED,
    kernelModuleConfig=_NAMED,
    kernelModuleType=_choice("auto", "open", "proprietary"),
    manager=_MANAGER,
    rdma=_object(switch="enabled useHostMofed"),
    startupProbe=_PROBE,
    livenessProbe=_PROBE,
    readinessProbe=_PROBE,
    upgradePolicy=_object(
        switch="autoUpgrade",
        maxParallelUpgrades=_COUNT,
        maxUnavailable={"type": "IntOrString"},
        drain=_object(_DELETION, text="podSelector", switch="enable"),
        podDeletion=_DELETION,
        waitForCompletion=_object(text="podSelector", timeoutSeconds=_COUNT),
    ),
)
_ACTIONS = "Replace Keep Drop HashMod LabelMap LabelDrop LabelKeep Lowercase Uppercase KeepEqual DropEqual"
_RELABELING = _object(
    text="regex replacement separator targetLabel",
    action=_choice(*_ACTIONS.lower().split(), *_ACTIONS.split()),
    modulus=_COUNT,
    sourceLabels=_TEXTS,
)
_MONITOR = _object(
    switch="enabled honorLabels",
    additionalLabels=_MAP,
    interval=_DURATION,
    scrapeTimeout=_DURATION,
    relabelings=_list_of(_RELABELING),
)
_ARTIFACTS = _object(text="pullSecret url") | {"required": ["url"]}
_KATA_CLASS = _object(text="name", artifacts=_ARTIFACTS, nodeSelector=_MAP) | {"required": ["artifacts", "name"]}
_VALIDATIONS = ("cuda", "driver", "plugin", "toolkit", "vfioPCI", "vgpuDevices", "vgpuManager")

_POLICY_SPEC = _object(
    ccManager=_object(_PART, defaultMode=_choice("on", "off", "devtools")),
    cdi=_object(switch="enabled default nriPluginEnabled"),
    daemonsets=_object(
        _SCHEDULING, updateStrategy=_choice("RollingUpdate", "OnDelete"), rollingUpdate=_object(text="maxUnavailable")
    ),
    dcgm=_object(_PART, hostPort={"type": "integer"}),
    dcgmExporter=_object(
        _PART,
        switch="enablePodLabels enablePodUID hostPID",
        annotations=_MAP,
        config=_NAMED,
        hpcJobMapping=_object(text="directory", switch="enabled"),
        podLabelAllowlistRegex=_TEXTS,
        service=_object(text="internalTrafficPolicy type"),
        serviceMonitor=_MONITOR,
    ),
    devicePlugin=_object(_PART, config=_object(text="name default"), mps=_object(text="root")),
    driver=_object(
        _DRIVER,
        switch="enabled useNvidiaDriverCRD",
        licensingConfig=_object(text="configMapName secretName", switch="nlsEnabled"),
        repoConfig=_object(text="configMapName"),
        virtualTopology=_object(text="config"),
    ),
    gdrcopy=_SIDECAR,
    gds=_SIDECAR,
    gfd=_PART,
    hostPaths=_object(text="rootFS driverInstallDir kubeletRootDir"),
    kataManager=_object(_PART, config=_object(text="artifactsDir", runtimeClasses=_list_of(_KATA_CLASS))),
    kataSandboxDevicePlugin=_PART,
    mig=_object(strategy=_choice("none", "single", "mixed")),
    migManager=_object(_PART, config=_object(_NAMED, default=_choice("all-disabled", "")), gpuClientsConfig=_NAMED),
    nodeStatusExporter=_PART,
    operator=_object(
        text="defaultRuntime runtimeClass",
        switch="use_ocp_driver_toolkit",
        annotations=_MAP,
        labels=_MAP,
        initContainer=_IMAGE,
        metrics=_object(serviceMonitor=_MONITOR),
    ),
    psa=_object(switch="enabled"),
    psp=_object(switch="enabled"),
    sandboxDevicePlugin=_PART,
    sandboxWorkloads=_object(
        switch="enabled",
        defaultWorkload=_choice("container", "vm-passthrough", "vm-vgpu"),
        mode=_choice("kubevirt", "kata"),
    ),
    toolkit=_object(_PART, text="installDir"),
    validator=_object(_POD, {"properties": dict.fromkeys(_VALIDATIONS, _ENV)}),
    vfioManager=_object(_PART, driverManager=_MANAGER),
    vgpuDeviceManager=_object(_PART, config=_object(text="name default")),
    vgpuManager=_object(_PART, driverManager=_MANAGER, kernelModuleConfig=_NAMED),
)
_DRIVER_SPEC = _object(
    _DRIVER,
    _SCHEDULING,
    switch="default",
    driverType=_choice("gpu", "vgpu", "vgpu-host-manager"),
    gdrcopy=_SIDECAR,
    gds=_SIDECAR,
    licensingConfig=_object(text="name secretName", switch="nlsEnabled"),
    nodeAffinity=_kubernetes("NodeAffinity"),
    nodeSelector=_MAP,
    repoConfig=_NAMED,
    virtualTopologyConfig=_NAMED,
)
_METADATA = _object(text="name namespace", labels=_MAP, annotations=_MAP, finalizers=_TEXTS)

SCHEMAS = {
    kind: _object(text="apiVersion kind", metadata=_METADATA, spec=spec)
    for kind, spec in (("ClusterPolicy", _POLICY_SPEC), ("NVIDIADriver", _DRIVER_SPEC))
}
