"""The fields of a pod that analysis reads, with their types. shapes.py checks that the input has them."""

from typing import Literal, TypedDict

ProbeName = Literal["startupProbe", "readinessProbe", "livenessProbe"]
Quantities = dict[str, str | int | float]

Expression = TypedDict("Expression", {"key": str, "operator": str, "values": list[str]}, total=False)
NodeTerm = TypedDict("NodeTerm", {"matchExpressions": list[Expression], "matchFields": list[Expression]}, total=False)
Required = TypedDict("Required", {"nodeSelectorTerms": list[NodeTerm]}, total=False)
Preferred = TypedDict("Preferred", {"weight": int, "preference": NodeTerm}, total=False)
Toleration = TypedDict("Toleration", {"key": str, "operator": str, "value": str, "effect": str}, total=False)
Named = TypedDict("Named", {"name": str}, total=False)
Profile = TypedDict("Profile", {"type": str}, total=False)
Capabilities = TypedDict("Capabilities", {"add": list[str], "drop": list[str]}, total=False)
WindowsOptions = TypedDict("WindowsOptions", {"hostProcess": bool}, total=False)
Endpoint = TypedDict("Endpoint", {"port": int | str, "path": str, "host": str}, total=False)
Command = TypedDict("Command", {"command": list[str]}, total=False)
Item = TypedDict("Item", {"key": str, "path": str}, total=False)
MapSource = TypedDict("MapSource", {"name": str, "key": str, "optional": bool, "items": list[Item]}, total=False)
ValueSource = TypedDict("ValueSource", {"configMapKeyRef": MapSource}, total=False)
Variable = TypedDict("Variable", {"name": str, "value": str, "valueFrom": ValueSource}, total=False)
Mount = TypedDict("Mount", {"name": str, "mountPath": str, "subPath": str, "mountPropagation": str}, total=False)
Resources = TypedDict("Resources", {"requests": Quantities, "limits": Quantities}, total=False)
Projection = TypedDict("Projection", {"configMap": MapSource}, total=False)
Projected = TypedDict("Projected", {"sources": list[Projection]}, total=False)


class NodeAffinity(TypedDict, total=False):
    requiredDuringSchedulingIgnoredDuringExecution: Required
    preferredDuringSchedulingIgnoredDuringExecution: list[Preferred]


Affinity = TypedDict("Affinity", {"nodeAffinity": NodeAffinity}, total=False)


class Security(TypedDict, total=False):
    privileged: bool
    allowPrivilegeEscalation: bool
    runAsNonRoot: bool
    runAsUser: int
    procMount: str
    capabilities: Capabilities
    seccompProfile: Profile
    appArmorProfile: Profile
    seLinuxOptions: dict[str, str]
    windowsOptions: WindowsOptions
    sysctls: list[Named]


class Probe(TypedDict, total=False):
    httpGet: Endpoint
    tcpSocket: Endpoint
    grpc: Endpoint
    exec: Command
    successThreshold: int


class Port(TypedDict, total=False):
    name: str
    containerPort: int
    hostPort: int
    hostIP: str
    protocol: str


class Volume(TypedDict, total=False):
    name: str
    configMap: MapSource
    projected: Projected
    hostPath: Item


class Container(TypedDict, total=False):
    name: str
    image: str
    restartPolicy: str
    command: list[str]
    args: list[str]
    env: list[Variable]
    ports: list[Port]
    volumeMounts: list[Mount]
    volumeDevices: list[Mount]
    resources: Resources
    securityContext: Security
    livenessProbe: Probe
    readinessProbe: Probe
    startupProbe: Probe


class Pod(TypedDict, total=False):
    containers: list[Container]
    initContainers: list[Container]
    volumes: list[Volume]
    nodeName: str
    nodeSelector: dict[str, str]
    affinity: Affinity
    tolerations: list[Toleration]
    securityContext: Security
    os: Named
    hostNetwork: bool
    hostPID: bool
    hostIPC: bool
    shareProcessNamespace: bool
    priorityClassName: str
    runtimeClassName: str
    serviceAccountName: str
    serviceAccount: str
    restartPolicy: str
