"""Who writes node labels, and what each would write on a given node."""

from cdk8s_gpu.analysis.descriptions import Job
from cdk8s_gpu.analysis.inventory import Catalogue, Inventory, Workload, WrittenLabels
from cdk8s_gpu.analysis.inventory.labels import MAYBE, YES, Labels
from cdk8s_gpu.analysis.inventory.operators import Operator
from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.analysis.nodes.node import HOSTNAME, is_passing, without_hints
from cdk8s_gpu.analysis.placement.nfd import UNSEEN, labels_of, rule_labels, worker_config, worker_labels
from cdk8s_gpu.analysis.placement.pci import gpu_devices
from cdk8s_gpu.analysis.selectors import NODE_NAME
from cdk8s_gpu.model.hardware import ARCH, INSTANCE_TYPE, NFD_PREFIX, UNKNOWN
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.vendors import DEFAULT_VENDOR

_SET_BY_CLOUDS = (INSTANCE_TYPE, "beta.kubernetes.io/instance-type")
_TOPOLOGY = ("topology.kubernetes.io/", "failure-domain.beta.kubernetes.io/")


class Writers:
    """The workloads and operators of one cluster that write node labels."""

    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self.workers = [workload for workload in inventory.daemon_sets if workload.job == Job.NFD_WORKER]
        self.labellers = [agent for agent in inventory.daemon_sets if agent.program and agent.program.writes]
        self.operators = inventory.operators
        self._by_workers: dict[object, Labels] = {}
        self._configs = {worker: worker_config(inventory, worker) for worker in self.workers}
        objects = inventory.of_kind("nfd.k8s-sigs.io", "NodeFeatureRule")
        self._rules = [rule for obj in objects for rule in obj.spec.get("rules", ())]
        every_rule = [*self._rules, *(rule for config in self._configs.values() for rule in config.rules)]
        self._rule_keys = {key for rule in every_rule for key in labels_of(rule)}

    def is_nfd_label(self, key: str) -> bool:
        return key.startswith(NFD_PREFIX) or key in self._rule_keys

    def is_agent_label(self, key: str) -> bool:
        """Returns whether a label is of a kind that some agent writes, and not one that a node joins with."""
        return self.is_nfd_label(key) or self._inventory.catalogue.writer_of(key) is not None

    def operator_of(self, key: str) -> Operator | None:
        return next((operator for operator in self.operators if operator.writes(key)), None)

    def has_platform_nfd(self, platform: Platform | None) -> bool:
        """Returns whether the platform runs an NFD outside the input.

        It does not if its NFD comes with its operator, and the input holds both.
        """
        if not (platform and platform.own_feature_discovery):
            return False
        return not (platform.own_gpu_operator and self.operators and self.workers)

    def has_nfd(self, node: Node, platform: Platform | None) -> bool:
        in_input = self.workers or self._inventory.with_job(Job.NFD_MASTER)
        return bool(in_input or (platform and platform.own_feature_discovery) or seen_by_nfd(node))

    def before_agents(self, node: Node, platform: Platform | None) -> Labels:
        """Returns the node's own labels, and those of writers that are not DaemonSets in the input."""
        labels = Labels({**node.labels, NODE_NAME: UNKNOWN if node.declared else node.name})
        if node.declared:
            labels.known.setdefault(HOSTNAME, UNKNOWN)
            labels.doubt_keys(_SET_BY_CLOUDS, _TOPOLOGY)
        own_nfd = self.has_platform_nfd(platform)
        if own_nfd and not seen_by_nfd(node):
            labels.add(worker_labels(UNSEEN, self._rules, gpu_devices(node.hardware), node, new=True), YES)
        elif seen_by_nfd(node) and not self.workers:
            labels.add(rule_labels(self._rules, gpu_devices(node.hardware)), YES)
        if node.hardware.has(DEFAULT_VENDOR.name) and own_nfd and not self.operators:
            # An operator is at work whose settings are not known.
            operated = [
                written for written in self._inventory.catalogue.label_writers.values() if written.operator_kind
            ]
            for written in () if any(seen_by(written, node) for written in operated) else operated:
                labels.doubt_keys(written.keys, written.prefixes)
        for match in platform.gpu_nodes if platform else ():
            # A fresh node has lost the labels that its platform's own agents will write again.
            if match.guaranteed and node.hardware.has(match.vendor) and self.is_agent_label(match.key):
                labels.known.setdefault(match.key, match.values[0] if match.values else UNKNOWN)
        return labels

    def written_by(self, writer: Workload, node: Node, platform: Platform | None) -> Labels:
        """Returns what a worker or a labeller writes, if it runs on the node."""
        if writer.job == Job.NFD_WORKER:
            new = not seen_by_nfd(node)
            key = (writer, node.hardware, node.labels.get(ARCH), new)
            if key not in self._by_workers:
                devices = gpu_devices(node.hardware)
                self._by_workers[key] = worker_labels(self._configs[writer], self._rules, devices, node, new)
            return self._by_workers[key]
        labels, written = Labels(), Labels()
        facts = writer.program and writer.program.writes
        if not facts or node.hardware.lacks(writer.vendor) or (facts.through_nfd and not self.has_nfd(node, platform)):
            return labels
        written.known = {**dict.fromkeys(facts.keys, UNKNOWN), **facts.values(self._inventory, writer, node.labels)}
        if not seen_by(facts, node):
            written.doubt_keys(prefixes=facts.prefixes)
        labels.add(written, YES if node.hardware.vendors else MAYBE)
        return labels


def seen_by_nfd(node: Node) -> bool:
    """Returns whether NFD has labelled this node. A pool that lists one of NFD's labels has only that one."""
    return not node.declared and any(key.startswith(NFD_PREFIX) for key in node.labels)


def seen_by(writer: WrittenLabels, node: Node) -> bool:
    return not node.declared and writer.proof in node.labels


def fresh_node(node: Node, catalogue: Catalogue) -> Node:
    """Returns the next new node of the same pool, once it is ready. It keeps this one's hardware."""
    keys, prefixes = set(node.nfd_labels), [NFD_PREFIX]
    opt_outs: dict[str, str] = {}
    for written in catalogue.label_writers.values():
        if written.opt_out:
            own = {key: value for key, value in node.labels.items() if key.startswith(written.prefixes)}
            opt_outs |= {key: value for key, value in own.items() if value == written.opt_out}
        prefixes += written.prefixes
        if not written.by_hand or any(key.startswith(written.prefixes) for key in node.labels):
            keys.update(written.keys)
    starts = tuple(prefixes)
    labels = {key: value for key, value in node.labels.items() if not (key in keys or key.startswith(starts))}
    taints = tuple(taint for taint in without_hints(node).taints if not is_passing(taint))
    marks = {key for device in catalogue.devices.values() for key in device.labels if node.labels.get(key) == "true"}
    return node._replace(labels=labels | opt_outs, taints=taints, signs=node.signs | marks, nfd_labels=frozenset())
