"""Placing every DaemonSet on every node, following labels from their writers to the pods that select on them."""

from collections.abc import Hashable, Sequence

from cdk8s_gpu.analysis.descriptions import Job
from cdk8s_gpu.analysis.finding import Finding
from cdk8s_gpu.analysis.inventory import Inventory, Workload
from cdk8s_gpu.analysis.inventory.labels import MAYBE, NO, YES, Answer, Labels
from cdk8s_gpu.analysis.nodes import Node, node_names
from cdk8s_gpu.analysis.nodes.node import CONTROL_PLANE_LABELS, HOSTNAME
from cdk8s_gpu.analysis.placement import writers
from cdk8s_gpu.analysis.placement.admission import Admission, over_quota
from cdk8s_gpu.analysis.placement.scheduling import HostPort, declared_ports, priority, untolerated, waits_for_itself
from cdk8s_gpu.analysis.selectors import NODE_NAME
from cdk8s_gpu.model.hardware import ARCH, OS
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.vendors import VENDORS, VendorName


class Group:
    """Nodes that no pod in the input can tell apart, and what runs on them."""

    def __init__(self, nodes: list[Node], platform: Platform | None, admission: Admission) -> None:
        self.nodes = nodes
        self.node = nodes[0]
        self.platform = self.node.platform or platform
        self.labels = Labels()
        self.lost_ports: dict[Workload, tuple[HostPort, Workload]] = {}
        """For a DaemonSet whose pod stays Pending: the port, and who has it."""
        self.withheld: dict[Workload, Finding] = {}
        """For an operand that its operator does not make, though the labels are there: why not."""
        self.crowded_out: dict[Workload, Finding] = {}
        """The DaemonSets whose pods stay Pending because others have taken a resource."""
        self.admission = admission
        self._selects: dict[Workload, Answer] = {}
        self._fits: dict[Workload, Answer] = {}
        self._worst: dict[Workload, Finding] = {}

    def relabel(self, labels: Labels) -> None:
        self.labels, self._selects, self._fits, self._worst = labels, {}, {}, {}

    def selects(self, workload: Workload) -> Answer:
        """Answers whether selectors and taints allow the pod here."""
        if workload not in self._selects:
            blocked = untolerated(workload, self.node.taints) or waits_for_itself(workload, self.node)
            blocked = blocked or workload in self.withheld
            self._selects[workload] = NO if blocked else self.labels.meet_any(workload.terms)
        return self._selects[workload]

    def fits(self, workload: Workload) -> Answer:
        """Answers whether the pod would run here if it had the node to itself."""
        if workload not in self._fits:
            answer = self.selects(workload)
            if answer and (worst := self.admission.worst(self, workload)):
                self._worst[workload] = worst
                answer = NO if worst.severity == "error" else MAYBE
            self._fits[workload] = answer
        return self._fits[workload]

    def obstacle(self, workload: Workload) -> Finding | None:
        """Returns what holds back a pod that selectors and taints allow here, other than a host port."""
        self.fits(workload)
        return self.crowded_out.get(workload) or self._worst.get(workload)

    def runs(self, workload: Workload) -> Answer:
        """Answers whether the pod fits and is bound, which it is not if another has its host port or resources."""
        return NO if workload in self.lost_ports or workload in self.crowded_out else self.fits(workload)

    def platform_resources(self, workload_platform: Platform | None = None) -> list[str]:
        """Returns what the platform's own plugins offer here. A vendor's resource needs its hardware."""
        platform = self.node.platform or workload_platform or self.platform
        absent = [vendor.resource for vendor in VENDORS.values() if not self.node.hardware.has(vendor.name)]
        return [name for name in platform.own_resources(self.node.labels) if name not in absent] if platform else []

    def has_platform_plugin(self, vendor: VendorName | None = None) -> bool:
        """Returns whether the platform's own plugin serves that vendor's accelerators here, or any."""
        offered = self.platform_resources()
        return any(maker.resource in offered for maker in VENDORS.values() if vendor in (None, maker.name))


class Placement:
    """Which of an inventory's DaemonSets run on each group of nodes."""

    def __init__(
        self,
        inventory: Inventory,
        nodes: Sequence[Node],
        platform: Platform | None = None,
        other_platforms: Sequence[Platform] = (),
    ) -> None:
        self.inventory = inventory
        self.nodes = nodes
        self.groups: list[Group] = []
        self.writers = writers.Writers(inventory)
        if not nodes:
            return
        self._admission = Admission(inventory)
        # A higher priority takes a port or a resource by preemption. Among equals the first one applied keeps it.
        ranked = sorted(inventory.daemon_sets, key=lambda workload: -priority(inventory, workload))
        self._ports = [(workload, declared_ports(workload)) for workload in ranked]
        platforms = list(filter(None, (platform, *other_platforms, *(node.platform for node in nodes))))
        self.groups = [Group(alike, platform, self._admission) for alike in self._alike(platforms)]
        for group in self.groups:
            self._settle(group)
        self._apply_quotas()

    def node_names(self, at_least: Answer = YES) -> dict[str, list[str]]:
        """Maps each DaemonSet's `namespace/name` to the sorted names of the nodes that it runs on."""
        return {
            workload.key: node_names(
                node for group in self.groups if group.runs(workload) >= at_least for node in group.nodes
            )
            for workload in self.inventory.daemon_sets
        }

    def _apply_quotas(self) -> None:
        """Counts each pod against the quotas once it is made, bound or not. A pool counts as one node."""
        quotas = self.inventory.of_kind("", "ResourceQuota")
        pods = {}
        for workload in self.inventory.daemon_sets if quotas else ():
            nodes = (node for group in self.groups if group.selects(workload) is YES for node in group.nodes)
            pods[workload] = len({node.pool if node.declared else node.name for node in nodes})
        found = [pair for quota in quotas for pair in over_quota(self.inventory, quota, pods)]
        for workload, obstacle in found:
            self._admission.everywhere[workload].append(obstacle)
        for group in self.groups if found else ():
            self._settle(group)

    def _settle(self, group: Group) -> None:
        every_writer = [*self.writers.workers, *self.writers.labellers]
        self._write_labels(group, every_writer)
        self._bind(group)
        if pending := {*group.lost_ports, *group.crowded_out}.intersection(every_writer):
            self._write_labels(group, [writer for writer in every_writer if writer not in pending])
            lost = {writer: group.lost_ports[writer] for writer in every_writer if writer in group.lost_ports}
            self._bind(group)
            group.lost_ports.update(lost)

    def _write_labels(self, group: Group, waiting: list[Workload]) -> None:
        group.relabel(self.writers.before_agents(group.node, group.platform))
        if self.writers.operators:  # They act on NFD's labels, and then on those of their own operands.
            self._run_writers(group, workers := [writer for writer in waiting if writer.job == Job.NFD_WORKER])
            self._run_operators(group, any(map(group.fits, workers)) or self.writers.has_platform_nfd(group.platform))
        self._run_writers(group, waiting)
        for operator in self.writers.operators:
            operator.relabel(group.labels, group.node)
            group.relabel(group.labels)

    def _run_operators(self, group: Group, nfd_runs: bool) -> None:
        group.withheld = {}
        for operator in self.writers.operators:
            operator.relabel(group.labels, group.node)
            if obstacle := operator.why_withheld(group.labels, group.node, nfd_runs):
                group.withheld |= dict.fromkeys(operator.operands, obstacle)
        group.relabel(group.labels)

    def _run_writers(self, group: Group, waiting: list[Workload]) -> None:
        labels = group.labels
        while ready := next((writer for writer in waiting if group.fits(writer)), None):
            labels.add(self.writers.written_by(ready, group.node, group.platform), group.fits(ready))
            group.relabel(labels)
            waiting = [writer for writer in waiting if writer is not ready]

    def _bind(self, group: Group) -> None:
        group.lost_ports, group.crowded_out = {}, {}
        bound: list[Workload] = []
        held: dict[int, list[tuple[HostPort, Workload]]] = {}
        for workload, ports in self._ports:
            if group.fits(workload) is not YES:
                continue
            rivals = (rival for port in ports for rival in held.get(port.number, ()) if port.clashes(rival[0]))
            if rival := next(rivals, None):
                group.lost_ports[workload] = rival
                continue
            if obstacle := self._admission.crowded_out(group.node, workload, bound):
                group.crowded_out[workload] = obstacle
                continue
            bound.append(workload)
            for port in ports:
                held.setdefault(port.number, []).append((port, workload))

    def _alike(self, platforms: Sequence[Platform]) -> list[list[Node]]:
        """Groups the nodes that no pod can tell apart, so that the work grows with their kinds and not their number."""
        if all(node.declared and len(node.pool_variants) < 2 for node in self.nodes):
            return [[node] for node in self.nodes]
        workloads = {*self.inventory.workloads, *self.inventory.daemon_sets}
        requirements = {wanted for workload in workloads for term in workload.terms for wanted in term}
        requirements.update(*self._admission.selectors.values())
        keys = {ARCH, OS, *CONTROL_PLANE_LABELS, *(wanted.key for wanted in requirements)}
        keys |= {workload.program.config_label(workload) for workload in workloads if workload.program}
        keys |= {str(platform.own_device_plugin_off_label).partition("=")[0] for platform in platforms}
        keys |= {key for operator in self.inventory.operators for key in operator.reads}
        keys |= {str(platform.own_metrics_exporter).partition("=")[0] for platform in platforms}
        by_name = [wanted for wanted in requirements if wanted.key in (NODE_NAME, HOSTNAME)]
        labellers = self.inventory.catalogue.label_writers.values()
        devices = {workload.program.device for workload in workloads if workload.program}
        telling = list(keys - {HOSTNAME})
        groups: dict[Hashable, list[Node]] = {}
        for node in self.nodes:
            names = {NODE_NAME: node.name, HOSTNAME: node.labels.get(HOSTNAME)}
            likeness = (
                tuple(map(node.labels.get, telling)),
                self._admission.room(node),
                tuple(wanted.met_by(names[wanted.key]) for wanted in by_name),
                (node.pool, node.declared, frozenset(node.taints), node.hardware, id(node.platform), node.kubelet),
                (writers.seen_by_nfd(node), *(writers.seen_by(written, node) for written in labellers)),
                tuple(device.on(node) for device in devices if device),
            )
            groups.setdefault(likeness, []).append(node)
        return list(groups.values())
