"""Which labels the operator gives a node, and so which of its DaemonSets run there."""

from collections.abc import Mapping, Sequence

from cdk8s_gpu.agents.nvidia_operator import checks, operands
from cdk8s_gpu.agents.nvidia_operator.description import DEPLOY, DRIVER_OWNER, GROUP, OPERATOR, PRESENT
from cdk8s_gpu.agents.nvidia_operator.sections import leaves_driver_to_resources
from cdk8s_gpu.agents.nvidia_plugin.description import LABELLER, MPS_CAPABLE
from cdk8s_gpu.analysis.descriptions import Job
from cdk8s_gpu.analysis.finding import Finding, Prop
from cdk8s_gpu.analysis.inventory import Object, Objects, Requirement, Workload, dig
from cdk8s_gpu.analysis.inventory.labels import MAYBE, NO, YES, Answer, Labels
from cdk8s_gpu.analysis.inventory.operators import Operator
from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.analysis.nodes.node import UNKNOWN
from cdk8s_gpu.analysis.placement.writers import seen_by_nfd
from cdk8s_gpu.model import listed
from cdk8s_gpu.model.hardware import NFD_PREFIX, NODE_LABELS

_ALL_OFF = f"{DEPLOY}operands"
_MIG_MANAGER = f"{DEPLOY}mig-manager"
_MIG_CAPABLE = "nvidia.com/mig.capable"
_PRODUCT = "nvidia.com/gpu.product"
_WORKLOAD = "nvidia.com/gpu.workload.config"
_CLIENT = f"{DEPLOY}client"
_USUAL = (*(key for key in operands.DEPLOY_LABELS if key != _MIG_MANAGER), _CLIENT)


def _equals(key: str, value: str = "true") -> Requirement:
    return Requirement(key, "In", (value,))


class GpuOperator(Operator):
    program = OPERATOR
    triggers = tuple(_equals(key) for key in NODE_LABELS["nvidia"] if key.startswith(NFD_PREFIX))

    def __init__(self, objects: Objects, workloads: Sequence[Workload]) -> None:
        policies, drivers = (objects.of_kind(GROUP, kind) for kind in ("ClusterPolicy", "NVIDIADriver"))
        self._policy = policies[0] if policies else None  # Of several the oldest counts, which is the first applied.
        self._spec = self._policy.spec if self._policy else {}
        self.source = self._policy or drivers[0]
        by_drivers = leaves_driver_to_resources(self._spec)
        self._drivers = drivers if by_drivers or not policies else ()
        self._has_nfd = any(workload.job == Job.NFD_WORKER for workload in workloads)
        controllers = (w for w in workloads if w.kind == "Deployment" and w.program is OPERATOR)
        namespace = next((controller.namespace for controller in controllers), "")
        made = [*(operands.of_policy(self._policy) if self._policy else ()), *map(operands.of_driver, self._drivers)]
        for operand in made:
            operand.namespace = namespace
        # A dump of a cluster holds the DaemonSets themselves.
        owned = [w for w in workloads if w.kind == "DaemonSet" and w.source.metadata.get("ownerReferences")]
        owners = {(dig(w.source.metadata["ownerReferences"][0], "kind"), w.name) for w in owned}
        dumped_drivers = any(kind == "NVIDIADriver" for kind, _ in owners)
        self.operands = [
            operand
            for operand in made
            if (operand.source.kind, operand.name) not in owners and not (dumped_drivers and operand.source in drivers)
        ]
        selected = (key for driver in self._drivers for key in driver.spec.get("nodeSelector", {}))
        triggers = (trigger.key for trigger in self.triggers)
        own = (*_USUAL, _ALL_OFF, _MIG_MANAGER, _MIG_CAPABLE, _PRODUCT, _WORKLOAD)
        self.reads = (*triggers, *own, *checks.SYSTEM_LABELS, *selected)

    def relabel(self, labels: Labels, node: Node) -> None:
        served = YES if self._is_shortened(node) else max(map(labels.meet, self.triggers))
        known, written = labels.known, Labels({PRESENT: "true"})
        if served is NO and known.get(PRESENT) == "true":
            known[PRESENT] = "false"
        if served is NO or known.get(_ALL_OFF) == "false" or self._runs_vms(known):
            for key in (*_USUAL, _MIG_MANAGER, DRIVER_OWNER):
                known.pop(key, None)
        else:
            written.known |= {key: "true" for key in _USUAL if not known.get(key)}
            if not known.get(_MIG_MANAGER) and (capable := _mig_capable(labels)):
                written.add(Labels({_MIG_MANAGER: "true"}), capable)
            if self._drivers:
                known.pop(DRIVER_OWNER, None)
                written.known |= self._owner(labels)
        if served is NO:
            return
        if self._runs_vms(known) and known.get(_ALL_OFF) != "false":
            written.known[_CLIENT] = "true"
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
        if wanted.key == _MIG_MANAGER:
            return Finding("error", self.source, "writes only where a GPU can do MIG", "")
        if wanted.key != DRIVER_OWNER:
            return Finding("error", self.source, "does not write", "Select on a label that it does write.")
        if len(rivals := self._claimants(labels)) > 1:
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
        missing = [key for key in checks.SYSTEM_LABELS if not labels.meet(Requirement(key, "Exists"))]
        if nfd_runs or not missing or self._is_shortened(node):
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

    def _is_shortened(self, node: Node) -> bool:
        """A listed node with the operator's labels and none of NFD's has had those cut from the listing."""
        if self._has_nfd or node.declared or seen_by_nfd(node):
            return False
        return any(node.labels.get(key) == "true" for key in _USUAL)

    def _workload_type(self, labels: Mapping[str, str]) -> str:
        return labels.get(_WORKLOAD) or dig(self._spec, "sandboxWorkloads", "defaultWorkload") or "container"

    def _runs_vms(self, labels: Mapping[str, str]) -> bool:
        return bool(dig(self._spec, "sandboxWorkloads", "enabled")) and self._workload_type(labels).startswith("vm-")

    def _claimants(self, labels: Labels, at_least: Answer = YES) -> list[Object]:
        defaults = [driver for driver in self._drivers if driver.spec.get("default")]
        others = (driver for driver in self._drivers if driver not in defaults)
        terms = (
            (driver, [_equals(*pair) for pair in driver.spec.get("nodeSelector", {}).items()]) for driver in others
        )
        return [driver for driver, term in terms if labels.meet_any([tuple(term)]) >= at_least] or defaults

    def _owner(self, labels: Labels) -> dict[str, str]:
        sure = self._claimants(labels)
        if sure != self._claimants(labels, MAYBE):
            return {DRIVER_OWNER: UNKNOWN}
        return {DRIVER_OWNER: sure[0].name} if len(sure) == 1 else {}


def _mig_capable(labels: Labels) -> Answer:
    if _MIG_CAPABLE in labels.known:
        return labels.meet(_equals(_MIG_CAPABLE))
    product = labels.known.get(_PRODUCT, "").lower()
    return YES if any(model in product for model in ("a100", "h100", "a30")) else labels.meet(_equals(_MIG_CAPABLE))
