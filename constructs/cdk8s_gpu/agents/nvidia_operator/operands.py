"""The DaemonSets that the operator makes of a ClusterPolicy and of NVIDIADrivers, and the nodes that get them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cdk8s_gpu.agents.dcgm_exporter.description import EXPORTER
from cdk8s_gpu.agents.dcgm_exporter.settings import KUBERNETES, POD_LABELS, POD_UID
from cdk8s_gpu.agents.nvidia_operator import mig
from cdk8s_gpu.agents.nvidia_operator.gpu_models import PRODUCT, model_of
from cdk8s_gpu.agents.nvidia_operator.releases import CLIENT, DEPLOY, GROUP, NEWEST, Release, release_in
from cdk8s_gpu.agents.nvidia_operator.sections import (
    cdi_hook,
    image_in,
    is_on,
    leaves_driver_to_resources,
    uses_cdi,
)
from cdk8s_gpu.agents.nvidia_plugin.description import LABELLER, MPS_CAPABLE, MPS_DAEMON, PLUGIN
from cdk8s_gpu.analysis.descriptions import Job
from cdk8s_gpu.analysis.finding import Finding, Prop
from cdk8s_gpu.analysis.inventory import Object, Objects, Program, Requirement, Workload, dig
from cdk8s_gpu.analysis.inventory.labels import MAYBE, NO, YES, Answer, Labels
from cdk8s_gpu.analysis.inventory.operators import Operator
from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.analysis.placement.writers import seen_by_nfd
from cdk8s_gpu.model import Json, listed
from cdk8s_gpu.model.hardware import INSTANCE_TYPE, NFD_PREFIX, UNKNOWN
from cdk8s_gpu.model.manifests import strings_at
from cdk8s_gpu.model.vendors import NVIDIA

PRESENT = "nvidia.com/gpu.present"
DRIVER_OWNER = "nvidia.com/gpu-operator.driver.owner"
SYSTEM_LABELS = tuple(f"{NFD_PREFIX}system-os_release.{key}" for key in ("ID", "VERSION_ID"))
GPU_TOLERATION = {"key": NVIDIA.resource, "operator": "Exists", "effect": "NoSchedule"}
PRIORITY_CLASS = "system-node-critical"
_CONFIG_FOLDER = "/available-configs"
_ALL_OFF = f"{DEPLOY}operands"
_MIG_MANAGER = f"{DEPLOY}mig-manager"
_WORKLOAD = "nvidia.com/gpu.workload.config"


def _program(title: str, needed: bool = True) -> Program:
    return Program(title=title, job=title, needs="nvidia" if needed else None, needs_driver=False)


DRIVER, TOOLKIT = _program("driver"), _program("container toolkit")
MIG_MANAGER = _program("MIG manager", False)


class _Operand(NamedTuple):
    section: str
    name: str
    label: str
    """The end of the `nvidia.com/gpu.deploy.` label that the DaemonSet selects."""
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
    _Operand("migManager", "nvidia-mig-manager", "mig-manager", MIG_MANAGER),
    _Operand(
        "nodeStatusExporter",
        "nvidia-node-status-exporter",
        "node-status-exporter",
        _program("node status exporter", False),
        has_runtime_class=False,
        port=8000,
    ),
)
_DEPLOY_LABELS = tuple(dict.fromkeys(DEPLOY + operand.label for operand in _OPERANDS))
_USUAL_LABELS = (*(key for key in _DEPLOY_LABELS if key != _MIG_MANAGER), CLIENT)


def operands_running(operator: Operator, program: Program) -> list[Workload]:
    return [operand for operand in operator.operands if operand.program is program]


def runtime_class(spec: Json) -> str:
    """Returns the operands' runtime class. It is empty in NRI mode, where the operator makes none."""
    return "" if dig(spec, "cdi", "nriPluginEnabled") else dig(spec, "operator", "runtimeClass") or "nvidia"


def upgrade_policy(source: Object, objects: Objects) -> Json:
    """Returns the upgrade policy that paces the driver of a ClusterPolicy or an NVIDIADriver, with its defaults.

    Before NVIDIADrivers had a policy of their own, the ClusterPolicy's applied to them.
    """
    defaults = {"maxParallelUpgrades": 1, "maxUnavailable": "25%"}
    if source.kind == "NVIDIADriver" and (release_in(objects) or NEWEST).has_field(source.kind, "upgradePolicy"):
        return {"autoUpgrade": True, **defaults, **source.spec.get("upgradePolicy", {})}
    policies = [source] if source.kind == "ClusterPolicy" else objects.of_kind(GROUP, "ClusterPolicy")
    stated = dig(policies[0].spec, "driver", "upgradePolicy") if policies else None
    return {"autoUpgrade": False, **defaults, **(stated or {})}


def _operands_of_policy(policy: Object, release: Release) -> Iterator[Workload]:
    spec, common = policy.spec, policy.spec.get("daemonsets", {})
    for operand in _OPERANDS:
        if not is_on(spec, operand.section):
            continue
        fields = spec.get(operand.section, {})
        container = _container(operand, spec, release)
        pod: Json = {
            # The operator's selector lacks the second label, which it always writes beside the first.
            "nodeSelector": {DEPLOY + operand.label: "true", PRESENT: "true"},
            "tolerations": common.get("tolerations") or [GPU_TOLERATION],
            "priorityClassName": common.get("priorityClassName") or PRIORITY_CLASS,
            "hostNetwork": fields.get("hostNetwork") or (operand.program is EXPORTER and _reads_host_engine(spec)),
            "containers": [container],
        }
        if fields.get("hostPID"):
            pod["hostPID"] = True
        if operand.has_runtime_class and runtime_class(spec):
            pod["runtimeClassName"] = runtime_class(spec)
        if operand.program is MPS_DAEMON:
            pod["nodeSelector"][MPS_CAPABLE] = "true"
        if operand.program in (PLUGIN, LABELLER, MPS_DAEMON) and dig(spec, "devicePlugin", "config", "name"):
            _add_config_manager(pod, spec["devicePlugin"]["config"])
        yield _workload(policy, operand.name, operand.program, pod, "spec.daemonsets")


def _operand_of_driver(driver: Object) -> Workload:
    """Returns one workload for all of an NVIDIADriver's DaemonSets, whose names only the cluster knows."""
    pod = {
        "nodeSelector": {f"{DEPLOY}driver": "true", DRIVER_OWNER: driver.name},
        "tolerations": [GPU_TOLERATION, *driver.spec.get("tolerations", ())],
        "priorityClassName": driver.spec.get("priorityClassName") or PRIORITY_CLASS,
        "containers": [{"name": "driver", "image": image_in(driver.spec), "securityContext": {"privileged": True}}],
    }
    return _workload(driver, f"nvidia-gpu-driver-{driver.name}", DRIVER, pod, "spec")


def _workload(source: Object, name: str, program: Program, pod: Json, field: str) -> Workload:
    workload = Workload(source, {"spec": pod}, program, name, field)
    workload.agent_container = workload.containers[0]
    return workload


def _container(operand: _Operand, spec: Json, release: Release) -> Json:
    fields = spec.get(operand.section, {})
    derived = _variables(operand.program, spec, release)
    env = [*({"name": name, "value": value} for name, value in derived.items() if value), *fields.get("env", ())]
    ports = [{"containerPort": operand.port}] if operand.port else []
    security = {"privileged": True}
    container = {
        "name": operand.name,
        "image": image_in(fields),
        "env": env,
        "ports": ports,
        "securityContext": security,
    }
    if operand.program is EXPORTER:
        container["args"] = strings_at(fields, "args")
    return container


def _variables(program: Program, spec: Json, release: Release) -> dict[str, str]:
    """Returns the variables that the operator derives from the policy. A section's own `env` overrides them."""
    variables = {}
    if program in (PLUGIN, LABELLER):
        variables["MIG_STRATEGY"] = str(dig(spec, "mig", "strategy") or "")
    if program is PLUGIN and uses_cdi(spec, release):
        variables["DEVICE_LIST_STRATEGY"] = "cdi-annotations,cdi-cri"
        variables["NVIDIA_CDI_HOOK_PATH"] = cdi_hook(spec, release)
    if program is EXPORTER:
        variables[KUBERNETES.variable] = "true"
        for field, setting in (("enablePodLabels", POD_LABELS), ("enablePodUID", POD_UID)):
            variables[setting.variable] = "true" if dig(spec, "dcgmExporter", field) else ""
    return variables


def _reads_host_engine(spec: Json) -> bool:
    """Returns whether the exporter reads an engine on the node itself, which puts it on the host's network."""
    env = {variable.get("name"): variable.get("value", "") for variable in dig(spec, "dcgmExporter", "env") or ()}
    return not is_on(spec, "dcgm") and env.get("DCGM_REMOTE_HOSTENGINE_INFO", "").startswith("localhost")


def _add_config_manager(pod: Json, config: Json) -> None:
    env = {
        "CONFIG_FILE_SRCDIR": _CONFIG_FOLDER,
        "DEFAULT_CONFIG": config.get("default", ""),
        "FALLBACK_STRATEGIES": "empty",
    }
    manager = {
        "name": "config-manager",
        "env": [{"name": name, "value": value} for name, value in env.items()],
        "volumeMounts": [{"name": "configs", "mountPath": _CONFIG_FOLDER}],
    }
    pod["containers"].append(manager)
    pod["volumes"] = [{"name": "configs", "configMap": {"name": config["name"]}}]


def _equals(key: str, value: str = "true") -> Requirement:
    return Requirement(key, "In", (value,))


class GpuOperator(Operator):
    """Predicts which labels the operator gives a node, and so which of its DaemonSets run there."""

    triggers = tuple(_equals(key) for key in NVIDIA.labels if key.startswith(NFD_PREFIX))

    def __init__(self, program: Program, objects: Objects, workloads: Sequence[Workload]) -> None:
        self.program = program
        policies = objects.of_kind(GROUP, "ClusterPolicy")
        drivers = objects.of_kind(GROUP, "NVIDIADriver")
        self._policy = policies[0] if policies else None  # Of several the oldest counts, which is the first applied.
        self._spec = self._policy.spec if self._policy else {}
        self.source = self._policy or drivers[0]
        self._release = release_in(objects) or NEWEST
        self._written = [key for key in _USUAL_LABELS if key != CLIENT or self._release.series.client_label == CLIENT]
        self._drivers = drivers if leaves_driver_to_resources(self._spec) or not policies else ()
        self._has_nfd = any(workload.job == Job.NFD_WORKER for workload in workloads)
        made = list(_operands_of_policy(self._policy, self._release)) if self._policy else []
        made += map(_operand_of_driver, self._drivers)
        controllers = [workload for workload in workloads if workload.kind == "Deployment" and workload.runs(program)]
        for operand in made:
            operand.namespace = controllers[0].namespace if controllers else ""
        self.operands = _not_in_input(made, workloads)
        selected = (key for driver in self._drivers for key in driver.spec.get("nodeSelector", {}))
        triggers = (trigger.key for trigger in self.triggers)
        own = (*_USUAL_LABELS, _ALL_OFF, _MIG_MANAGER, _WORKLOAD, mig.LAYOUT, mig.CAPABLE, PRODUCT, INSTANCE_TYPE)
        self.reads = (*triggers, *own, *SYSTEM_LABELS, *selected)

    def relabel(self, labels: Labels, node: Node) -> None:
        served = YES if self._nfd_labels_were_cut(node) else max(map(labels.meet, self.triggers))
        known, written = labels.known, Labels({PRESENT: "true"})
        if served is NO and known.get(PRESENT) == "true":
            known[PRESENT] = "false"
        if served is NO or known.get(_ALL_OFF) == "false" or self._runs_vms(known):
            for key in (*_USUAL_LABELS, _MIG_MANAGER, DRIVER_OWNER):
                known.pop(key, None)
        else:
            written.known |= {key: "true" for key in self._written if not known.get(key)}
            if not known.get(_MIG_MANAGER) and (capable := _mig_capable(labels, node)):
                written.add(Labels({_MIG_MANAGER: "true"}), capable)
            if self._drivers:
                known.pop(DRIVER_OWNER, None)
                written.known |= self._owner(labels)
        if served is NO:
            return
        if self._runs_vms(known) and known.get(_ALL_OFF) != "false" and CLIENT in self._written:
            written.known[CLIENT] = "true"
        labels.add(written, served)
        if not self._policy and LABELLER.writes:  # The policy is elsewhere, and may run GPU Feature Discovery.
            labels.doubt_keys(LABELLER.writes.keys, LABELLER.writes.prefixes)
        if MPS_CAPABLE in node.labels and not dig(self._spec, "devicePlugin", "config", "name"):
            known[MPS_CAPABLE] = node.labels[MPS_CAPABLE]  # No config in the input says otherwise.

    def serves(self, labels: Labels) -> bool:
        return bool(labels.meet(_equals(PRESENT)))

    def why_unwritten(self, labels: Labels, wanted: Requirement) -> Finding:
        known = labels.known
        for key in (_ALL_OFF, wanted.key):
            if known.get(key) == "false":
                remedy = f"Take the label {key} off these nodes, or keep this agent off them too."
                return Finding("error", self.source, f"does not write on nodes labelled {key}=false", remedy)
        if self._runs_vms(known):
            return Finding(
                "error",
                self.source,
                "does not write on nodes for virtual machines",
                f"Label the nodes {_WORKLOAD}=container.",
            )
        if wanted.key == CLIENT and CLIENT not in self._written:
            remedy = f"Select on {self._release.series.client_label}, which this release withdraws at the same times."
            return Finding("error", self.source, f"does not write in release {self._release.tag}", remedy)
        if wanted.key == _MIG_MANAGER:
            return Finding("error", self.source, "writes only where a GPU can do MIG", "")
        if wanted.key != DRIVER_OWNER:
            return Finding("error", self.source, "does not write", "Select on a label that it does write.")
        if len(rivals := self._drivers_for(labels)) > 1:
            names = listed([driver.name for driver in rivals])
            return Finding(
                "error",
                self.source,
                f"does not write, since the NVIDIADrivers {names} all claim them",
                "Leave them to one.",
            )
        if rivals:
            return Finding("error", self.source, f"sets to {rivals[0].name} here", "")
        remedy = "Give an NVIDIADriver a nodeSelector that matches these nodes, or make one the default."
        return Finding("error", self.source, "does not write, since no NVIDIADriver selects these nodes", remedy)

    def why_withheld(self, labels: Labels, node: Node, nfd_runs: bool) -> Finding | None:
        missing = [key for key in SYSTEM_LABELS if not labels.meet(Requirement(key, "Exists"))]
        if nfd_runs or not missing or self._nfd_labels_were_cut(node):
            return None
        reason = f"is not made, since the operator fails on a GPU node without {listed(missing)}"
        remedy = "Run NFD's worker on these nodes: a PCI label that is set by hand is not enough."
        return Finding("error", self.source, reason, remedy, [Prop("FeatureDiscovery", is_construct=True)])

    def opt_out(self, operand: Workload, labels: Mapping[str, str]) -> str:
        own = (key for key in operand.pod.get("nodeSelector", {}) if key.startswith(DEPLOY))
        declined = [key for key in own if labels.get(key) not in (None, "", "true")]
        declined += [_ALL_OFF] if labels.get(_ALL_OFF) == "false" else []
        if self._runs_vms(labels):
            return f"{_WORKLOAD}={self._workload_type(labels)}"
        return f"{declined[-1]}={labels[declined[-1]]}" if declined else ""

    def _nfd_labels_were_cut(self, node: Node) -> bool:
        """Returns whether a listed node has the operator's labels and none of NFD's, so that those were left out."""
        if self._has_nfd or node.declared or seen_by_nfd(node):
            return False
        return any(node.labels.get(key) == "true" for key in _USUAL_LABELS)

    def _workload_type(self, labels: Mapping[str, str]) -> str:
        return labels.get(_WORKLOAD) or dig(self._spec, "sandboxWorkloads", "defaultWorkload") or "container"

    def _runs_vms(self, labels: Mapping[str, str]) -> bool:
        return bool(dig(self._spec, "sandboxWorkloads", "enabled")) and self._workload_type(labels).startswith("vm-")

    def _drivers_for(self, labels: Labels, at_least: Answer = YES) -> list[Object]:
        """Returns the NVIDIADrivers that select a node with these labels, or else the default ones."""
        defaults, selecting = [], []
        for driver in self._drivers:
            term = tuple(_equals(key, value) for key, value in driver.spec.get("nodeSelector", {}).items())
            if driver.spec.get("default"):
                defaults.append(driver)
            elif labels.meet_any([term]) >= at_least:
                selecting.append(driver)
        return selecting or defaults

    def _owner(self, labels: Labels) -> dict[str, str]:
        sure = self._drivers_for(labels)
        if sure != self._drivers_for(labels, MAYBE):
            return {DRIVER_OWNER: UNKNOWN}
        return {DRIVER_OWNER: sure[0].name} if len(sure) == 1 else {}


def _mig_capable(labels: Labels, node: Node) -> Answer:
    """Answers whether the operator takes the node for one that can do MIG, which GPU Feature Discovery tells it."""
    if labels.known.get(mig.CAPABLE) == UNKNOWN and (model := model_of(node)):
        return YES if model.profiles else NO
    if mig.CAPABLE in labels.known:
        return labels.meet(_equals(mig.CAPABLE))
    product = labels.known.get(PRODUCT, "").lower()
    return YES if any(model in product for model in ("a100", "h100", "a30")) else labels.meet(_equals(mig.CAPABLE))


def _not_in_input(operands: Sequence[Workload], workloads: Sequence[Workload]) -> list[Workload]:
    """Returns the operands that must be predicted. A dump of a cluster holds the DaemonSets themselves."""
    dumped = set()
    for workload in workloads:
        if workload.kind == "DaemonSet" and (owners := workload.source.metadata.get("ownerReferences")):
            dumped.add((dig(owners[0], "kind"), workload.name))
    if any(kind == "NVIDIADriver" for kind, _ in dumped):  # Their DaemonSets' names end in a hash.
        operands = [operand for operand in operands if operand.source.kind != "NVIDIADriver"]
    return [operand for operand in operands if (operand.source.kind, operand.name) not in dumped]
