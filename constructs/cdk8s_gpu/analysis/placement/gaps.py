"""Why a DaemonSet has no pod on a node, traced back to the first link that is missing."""

import functools
from collections.abc import Iterable
from dataclasses import replace

from cdk8s_gpu.analysis.descriptions import Job, Presence
from cdk8s_gpu.analysis.finding import NOWHERE, Finding, Prop, PropList
from cdk8s_gpu.analysis.inventory import Program, Workload
from cdk8s_gpu.analysis.inventory.labels import MAYBE, NO
from cdk8s_gpu.analysis.inventory.operators import Operator
from cdk8s_gpu.analysis.nodes.hardware import infer_hardware
from cdk8s_gpu.analysis.nodes.node import HOSTNAME
from cdk8s_gpu.analysis.nodes.variants import INITIALIZED
from cdk8s_gpu.analysis.placement.placing import Group, Placement
from cdk8s_gpu.analysis.placement.scheduling import untolerated, waits_for_itself
from cdk8s_gpu.analysis.placement.writers import seen_by_nfd
from cdk8s_gpu.analysis.selectors import NODE_NAME, Requirement, Term
from cdk8s_gpu.model.hardware import INSTANCE_TYPE, NFD_PREFIX, UNKNOWN
from cdk8s_gpu.model.vendors import VENDORS, VENDORS_BY_PCI_ID

_OWN_LABEL = "select on a label that the nodes have"
_OWN_PROPS: PropList = ["node_selector", Prop("affinity", "False")]
_gap = functools.partial(Finding, "error", NOWHERE)


def explain(placement: Placement, group: Group, workload: Workload) -> Finding:
    """Returns why a DaemonSet does not surely run on the group's nodes.

    The problem is a clause about the DaemonSet, such as "does not tolerate the taint ...". The others are the writers
    of labels that have a part in it. It is an error if the pod cannot run there, and a warning if that is in doubt.
    """
    gap = _Explainer(placement, group).gap(workload)
    return replace(gap, subject=workload, severity="warning" if group.runs(workload) else "error")


def _or_own_label(reason: str, remedy: str, *writers: Workload) -> Finding:
    """Returns a gap that selecting on another label would close too."""
    return _gap(reason, f"{remedy}, or {_OWN_LABEL}.", _OWN_PROPS, writers)


def _with_remedies(gap: Finding, first: Finding, second: Finding) -> Finding:
    """Returns the gap with the remedies and props of two others in place of its own."""
    return replace(gap, remedy=f"{first.remedy} {second.remedy}", props=(*first.props, *second.props))


def idle_reason(placement: Placement, group: Group, workload: Workload) -> str:
    """Returns why the agent has nothing to do on these nodes, or an empty string if there is work."""
    if label := _opt_out(placement, group, workload):
        return f"these nodes are labelled {label}"
    return workload.program.idle_reason(placement.inventory, workload, group.node.labels) if workload.program else ""


def _opt_out(placement: Placement, group: Group, workload: Workload) -> str:
    owners = (operator for operator in placement.inventory.operators if workload in operator.operands)
    return next((operator.opt_out(workload, group.node.labels) for operator in owners), "")


def _spellings(keys: Iterable[str]) -> str:
    """Returns a remark that lists the labels which NFD does give the GPUs."""
    names = (key.removeprefix(NFD_PREFIX) for key in keys if key.startswith(NFD_PREFIX))
    of_gpus = [name for name in names if any(word in name for word in ("gpu", *VENDORS_BY_PCI_ID))]
    return f" (NFD gives {', '.join(of_gpus)})" if of_gpus else ""


class _Explainer:
    def __init__(self, placement: Placement, group: Group) -> None:
        self._placement, self._writers = placement, placement.writers
        self._group, self._node, self._labels = group, group.node, group.labels
        self._catalogue = placement.inventory.catalogue
        self._open: list[Workload] = []

    def gap(self, workload: Workload) -> Finding:
        if workload in self._open:
            return _gap("waits for a label that it would write itself", f"Make {workload} {_OWN_LABEL}.", _OWN_PROPS)
        self._open.append(workload)
        try:
            return self._first_reason(workload)
        finally:
            self._open.pop()

    def _first_reason(self, workload: Workload) -> Finding:
        if workload in self._group.lost_ports:
            port, holder = self._group.lost_ports[workload]
            return _gap(f"wants host port {port}, which {holder} has", f"Move host port {port} in one of them.")
        if obstacle := self._group.obstacle(workload):
            return obstacle
        if waits_for_itself(workload, self._node):
            reason = f"needs {INITIALIZED}, which Karpenter sets only once this plugin has advertised its devices"
            return _gap(reason, f"Take {INITIALIZED} out of its selector.", ["node_selector", "affinity"])
        selected = self._labels.meet_any(workload.terms)
        vendor = workload.vendor
        if selected is NO and vendor and self._node.hardware.lacks(vendor):
            return _gap(f"is for {VENDORS[vendor].title} hardware, which these nodes lack")
        if selected is NO and vendor and self._node.hardware.none_found:
            return _gap(f"is for {VENDORS[vendor].title} hardware, of which these nodes show no sign")
        if selected is NO and (label := _opt_out(self._placement, self._group, workload)):
            return _gap(f"is left out on purpose, by the label {label}")
        if selected is NO and (reason := idle_reason(self._placement, self._group, workload)):
            return _gap(f"is idle, since {reason}")
        if selected is not NO and workload in self._group.withheld:
            return self._group.withheld[workload]
        if selected is NO and (device := workload.program and workload.program.device):
            if (presence := device.on(self._node)) is Presence.ABSENT:
                return _gap(f"is for {device.title} hardware, which these nodes lack")
            if presence is Presence.UNKNOWN:
                return _gap(f"is for {device.title} hardware, of which these nodes show no sign")
        taints = self._taints(workload)
        if selected is not NO:
            return taints or self._doubt(workload)
        labels = self._unselected(workload)
        if taints and self._node.hardware.vendors is None and not self._open[1:]:
            return taints  # Nothing says that it belongs here, so one reason is enough.
        if taints:
            return _with_remedies(replace(labels, problem=f"{taints.problem}, and {labels.problem}"), taints, labels)
        return labels

    def _taints(self, workload: Workload) -> Finding | None:
        taints = untolerated(workload, self._node.taints)
        if not taints:
            return None
        listed = f"the taint{'s' if len(taints) > 1 else ''} {' and '.join(map(str, taints))}"
        where = f"{workload.configured_at} of {workload.source}" if workload.by_operator else str(workload)
        props: PropList = ["extra_tolerations", Prop("node_pools", of="the cluster", only_for_constructs=True)]
        return _gap(f"does not tolerate {listed}", f"Add a toleration for {listed} to {where}.", props)

    def _doubt(self, workload: Workload) -> Finding:
        term = next(candidate for candidate in workload.terms if self._labels.meet_any([candidate]))
        wanted = next(part for part in term if self._labels.meet(part) is MAYBE)
        if self._node.hardware.vendors is None and self._writers.is_agent_label(wanted.key):
            return _gap("runs if these nodes have the hardware that it selects, which is not known")
        return _gap(f"needs {wanted}, and the input does not say whether these nodes will have that")

    def _unselected(self, workload: Workload) -> Finding:
        if not workload.terms:
            return _gap("has a node affinity with no term that could match", "Give the affinity a valid term.")
        unmet = [tuple(part for part in term if self._labels.meet(part) is NO) for term in workload.terms]
        unwritten = [term[0] for term in unmet if all(map(self._is_unwritten, term))]
        differing = next((term[0] for term in unmet if len(term) == 1 and self._differs(term[0])), None)
        if not unwritten:
            return self._unmet(workload, differing or self._first_fixed_label(min(unmet, key=len)))
        gap = self._unwritten(max(unwritten, key=self._nearness))
        if differing and differing.key == INSTANCE_TYPE:
            other = self._unmet(workload, differing)
            return _with_remedies(replace(gap, problem=f"{gap.problem}; or else it {other.problem}"), gap, other)
        return gap

    def _is_unwritten(self, wanted: Requirement) -> bool:
        configured = any(wanted.key in written.configured for written in self._catalogue.label_writers.values())
        absent = configured or wanted.key not in self._labels.known or bool(self._writers.operator_of(wanted.key))
        return absent and self._writers.is_agent_label(wanted.key)

    def _differs(self, wanted: Requirement) -> bool:
        return wanted.key in self._labels.known and not self._is_unwritten(wanted)

    def _first_fixed_label(self, term: Term) -> Requirement:
        return next(part for part in term if not self._is_unwritten(part))

    def _nearness(self, wanted: Requirement) -> tuple[bool, bool]:
        """Ranks a label by how near it is to being written. Of several that would do, the nearest is reported."""
        usual = any(wanted.key in VENDORS[vendor].labels for vendor in self._node.hardware.vendors or ())
        return bool(self._would_write(self._writers.workers, wanted)), usual

    def _would_write(self, writers: Iterable[Workload], wanted: Requirement) -> list[Workload]:
        written = ((writer, self._writers.written_by(writer, self._node, self._group.platform)) for writer in writers)
        return [writer for writer, labels in written if labels.meet(wanted)]

    def _unmet(self, workload: Workload, wanted: Requirement) -> Finding:
        value = self._labels.known.get(wanted.key)
        if wanted.key in (NODE_NAME, HOSTNAME):
            return _gap("picks its nodes by name, and not these", "Name these nodes too, or select on a label.")
        if wanted.key == INSTANCE_TYPE and wanted.operator == "In" and value:
            remedy = f"Add {value} to the instance types in its node affinity."
            prop = workload.program and workload.program.instance_types_prop
            of_platform = Prop("gpu_nodes", of="the platform", only_for_constructs=True)
            props: PropList = [prop] if prop else ["affinity", of_platform]
            return _gap(f"does not list the instance type {value}", remedy, props)
        seen = "lack that label" if value is None else f"have {wanted.key}" + (f"={value}" if value != UNKNOWN else "")
        reason = f"needs {wanted}, and these nodes {seen}"
        if wanted.key in workload.pod.get("nodeSelector", {}):  # It was narrowed on purpose, as to one pool.
            remedy = "Give these nodes an agent of their own, or widen the node selector of this one."
            return _gap(reason, remedy, ["node_selector", "name"])
        if self._picks_pools(wanted):
            if wanted.operator == "NotIn":
                return _gap(reason, "Stop leaving this pool out, or give it an agent of its own.", ["except_pools"])
            return _gap(reason, "Add this pool to those that it selects, or give it an agent of its own.", ["pools"])
        return _or_own_label(reason, "Label the nodes to suit it")

    def _picks_pools(self, wanted: Requirement) -> bool:
        """Returns whether the requirement names declared pools by a label of their own, as `pools=` makes it do."""
        if wanted.operator not in ("In", "NotIn") or infer_hardware({wanted.key: "".join(wanted.values[:1])}).vendors:
            return False
        declared = (group.node for group in self._placement.groups if group.node.declared)
        return self._node.declared and any(node.labels.get(wanted.key) in wanted.values for node in declared)

    def _unwritten(self, wanted: Requirement) -> Finding:
        writer = self._catalogue.writer_of(wanted.key)
        if operator := self._writers.operator_of(wanted.key):
            gap = self._not_by_operator(operator, wanted)
        elif not writer or self._writers.is_nfd_label(wanted.key):
            gap = self._not_by_nfd(wanted)
        elif writer.job != Job.LABELLER:
            gap = _or_own_label("which nothing in the input writes", "Put that label on the pool's nodes")
        else:
            gap = self._not_by_labeller(writer, wanted)
        return replace(gap, problem=f"needs the label {wanted}, {gap.problem}", label=wanted.key)

    def _not_by_operator(self, operator: Operator, wanted: Requirement) -> Finding:
        name = f"the {operator.program.title}"
        if operator.serves(self._labels):
            why = operator.why_unwritten(self._labels, wanted)
            return replace(why, problem=f"which {name} {why.problem}")
        trigger = max(operator.triggers, key=self._nearness)
        gap = self._not_by_nfd(trigger)
        if not self._writers.workers:  # No other label will do for the operator.
            gap = replace(gap, remedy="Add NFD to the input.", props=[Prop("FeatureDiscovery", is_construct=True)])
        return replace(gap, problem=f"which {name} writes only beside {trigger}, {gap.problem}")

    def _not_by_nfd(self, wanted: Requirement) -> Finding:
        workers = self._writers.workers
        if not workers and seen_by_nfd(self._node):
            reason = f"which the cluster's NFD has not written{_spellings(self._labels.known)}"
            return _or_own_label(reason, "Add a NodeFeatureRule that writes it for this hardware")
        if not workers:
            reason = "which nothing writes: the input has no Node Feature Discovery"
            props: PropList = [Prop("FeatureDiscovery", is_construct=True), *_OWN_PROPS]
            return _gap(reason, f"Add NFD to the input, or {_OWN_LABEL}.", props)
        if able := self._would_write(workers, wanted):
            return self._stopped(able[0], "which NFD would write")
        running = [worker for worker in workers if self._group.runs(worker)]
        written = self._writers.written_by((running or workers)[0], self._node, self._group.platform).known
        ids = " and ".join(self._node.hardware.pci_ids)
        own_props = (VENDORS[name].pci_devices_prop for name in self._node.hardware.vendors or () if ids)
        prop = next(filter(None, own_props), "FeatureDiscoveryProps")
        gap = _gap(
            f"which NFD's config and rules do not produce{f' for {ids}' if ids else ''}{_spellings(written)}",
            "Add a NodeFeatureRule that writes it for this hardware, change sources.pci in the worker's config, "
            "or select on a label that NFD does write.",
            [Prop(prop, of="`FeatureDiscovery`"), "affinity"],
            others=tuple(running or workers),
        )
        if running:
            return gap
        stopped = self._stopped(workers[0], gap.problem, "; besides,")
        return _with_remedies(stopped, gap, stopped)

    def _not_by_labeller(self, program: Program, wanted: Requirement) -> Finding:
        name, labellers = program.title, [writer for writer in self._writers.labellers if writer.program is program]
        if not labellers:
            props: PropList = [Prop(program.prop, "True"), *_OWN_PROPS]
            return _gap(f"which nothing writes: the input has no {name}", f"Add {name}, or {_OWN_LABEL}.", props)
        running = list(filter(self._group.runs, labellers))
        if not running:
            return self._stopped(labellers[0], f"which {name} would write")
        needs_nfd = program.writes and program.writes.through_nfd
        if needs_nfd and not self._writers.has_nfd(self._node, self._group.platform):
            reason = f"which {name} can only set through Node Feature Discovery, and the input has none"
            return _gap(
                reason, "Add NFD to the input.", [Prop("FeatureDiscovery", is_construct=True)], others=(running[0],)
            )
        able = self._would_write(labellers, wanted)
        if able and not any(writer in running for writer in able):
            return self._stopped(able[0], f"which {name} would write")
        return self._misconfigured(name, running, [writer for writer in running if writer in able])

    def _misconfigured(self, name: str, running: list[Workload], able: list[Workload]) -> Finding:
        """Explains a label that a labeller's config withholds. `able` are the running labellers that write it."""
        culprit = next((writer for writer in running if writer not in able), running[0])
        named = f"the DaemonSet {culprit.name} of {culprit.source}" if culprit.by_operator else str(culprit)
        remove = f"Turn {name} off in {culprit.source}" if culprit.by_operator else f"Keep {culprit} off these nodes"
        if able:
            reason = f"which {able[0]} writes, but {named} overwrites from another config"
            return _gap(reason, f"{remove}, as second-agent explains.", others=(culprit,), changes=culprit)
        remedy = f"Give {name} the same config as the plugin"
        if culprit.by_operator and not self._open[-1].by_operator:
            remedy = f"{remove} and run one with the plugin's config"
        return _or_own_label(f"which {named} does not write with its config", remedy, culprit)

    def _stopped(self, writer: Workload, clause: str, joint: str = ", but") -> Finding:
        gap = self.gap(writer)
        reason, writers = f"{clause}{joint} {writer} {gap.problem}", (writer, *gap.others)
        return _gap(reason, gap.remedy, gap.props, others=writers, changes=gap.changes or writer)
