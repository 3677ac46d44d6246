"""Places the manifests on the live nodes, and holds each node to what it should have."""

from collections.abc import Iterator, Sequence

from cdk8s_gpu.analysis.checks import ClusterView
from cdk8s_gpu.analysis.facts.recorded import Facts
from cdk8s_gpu.analysis.finding import NOWHERE, Finding, Severity
from cdk8s_gpu.analysis.inventory import Inventory, Workload
from cdk8s_gpu.analysis.nodes import Node, detect_platform
from cdk8s_gpu.analysis.nodes.node import takes_agents
from cdk8s_gpu.analysis.placement import Group
from cdk8s_gpu.analysis.summary import Provider
from cdk8s_gpu.analysis.verify.agents import AgentState, AgentVerifier
from cdk8s_gpu.analysis.verify.conditions import ConditionVerifier
from cdk8s_gpu.analysis.verify.expected import Expectations
from cdk8s_gpu.analysis.verify.inspector import Inspector
from cdk8s_gpu.analysis.verify.live import GRACE_SECONDS, HOW_TO_LIST, LiveCluster, LiveDaemonSet, LiveNode
from cdk8s_gpu.analysis.verify.pairing import Pairing, is_add_on
from cdk8s_gpu.analysis.verify.pools import DeclaredPools, Membership
from cdk8s_gpu.analysis.verify.resources import ResourceVerifier
from cdk8s_gpu.analysis.verify.results import AgentCount, Observations, PoolState, Urgency, Verification, some_of
from cdk8s_gpu.analysis.verify.same_cluster import require_same_cluster
from cdk8s_gpu.model import ConfigError, counted, listed
from cdk8s_gpu.model.manifests import FACTS_FILE
from cdk8s_gpu.platforms._traits import VIRTUAL_NODE_TAINTS


def verify_cluster(
    inventory: Inventory, facts: Facts | None, live: LiveCluster, inspectors: Sequence[type[Inspector]]
) -> Verification:
    """Returns what the live file shows of the manifests. Raises `ConfigError` if it is not all of this cluster."""
    return _ClusterVerifier(inventory, facts, live, inspectors).run()


class _ClusterVerifier:
    def __init__(
        self, inventory: Inventory, facts: Facts | None, live: LiveCluster, inspectors: Sequence[type[Inspector]]
    ) -> None:
        self._facts, self._live = facts, live
        self._observations = Observations(live)
        self._inspectors = [inspector(inventory, live, self._observations) for inspector in inspectors]
        self._settings = [key for inspector in inspectors for key in inspector.settings]
        self._own_taints = tuple(start for inspector in inspectors for start in inspector.own_taints)
        self._pairing = Pairing(inventory, live)
        stated = (facts and facts.platform) or None
        require_same_cluster(live, self._pairing, stated)
        self._pools = DeclaredPools(facts.node_pools if facts else (), self._settings)
        self._members = {name: self._membership(entry.node) for name, entry in live.nodes.items()}
        self._require_a_known_pool()
        nodes = [self._pools.as_declared(entry.node, self._members[name].pool) for name, entry in live.nodes.items()]
        platform = stated or detect_platform(nodes)
        self._view = facts.view(inventory, nodes, platform) if facts else ClusterView(inventory, nodes, platform)
        self._expected = Expectations(self._view, facts.view(inventory) if facts else None)
        self._agents = AgentVerifier(self._view.placement, live, self._observations)
        self._resources = ResourceVerifier(self._observations)
        healthy = {name: status for one in self._inspectors for name, status in one.healthy_statuses().items()}
        self._conditions = ConditionVerifier(live, self._observations, healthy)
        self._other_conditions: dict[Workload | None, list[str]] = {
            workload: [name for inspector in self._inspectors for name in inspector.other_conditions(workload)]
            for workload in inventory.daemon_sets
        }
        self._operands: list[LiveDaemonSet] = []
        for workload, counterparts in self._pairing.counterparts.items():
            if workload.by_operator:
                self._operands += counterparts
        self._hosts: dict[Workload, list[str]] = {workload: [] for workload in inventory.daemon_sets}

    def run(self) -> Verification:
        kinds: dict[str, list[str]] = {}
        for group in self._view.groups:
            for node in group.nodes:
                self._node(group, node)
                kinds.setdefault(_kind_of(node), []).append(node.name)
        for workload, counterparts in self._pairing.counterparts.items():
            self._agents.compare(workload, counterparts, self._hosts[workload])
        self._agents.check_deployments()
        self._resources.compare_peers()
        for limit in self._limits():
            self._observations.unverified(limit)
        return self._observations.verification(kinds)

    def _membership(self, node: Node) -> Membership:
        taints = tuple(taint for taint in node.taints if not taint.key.startswith(self._own_taints))
        return self._pools.membership(node._replace(taints=taints))

    def _require_a_known_pool(self) -> None:
        equipped = sorted(name for name, entry in self._live.nodes.items() if entry.node.hardware.vendors)
        if self._pools.pools and equipped and not any(self._members[name].pool for name in equipped):
            pools = some_of([pool.name for pool in self._pools.pools])
            raise ConfigError(
                f"{self._live.file}: none of its accelerator nodes ({some_of(equipped)}) is in a declared pool "
                f"({pools}), so it is of another cluster, or the pools' labels are wrong. {HOW_TO_LIST}"
            )

    def _node(self, group: Group, node: Node) -> None:
        entry, member = self._live.nodes[node.name]._replace(node=node), self._members[node.name]
        if any(taint.key in VIRTUAL_NODE_TAINTS for taint in node.taints):  # It runs no DaemonSet's pod.
            self._count(entry, node, ())
            return
        providers = self._expected.of(group, member.pool)
        self._count(entry, node, providers)
        self._excuse(entry)
        for inspector in self._inspectors:
            inspector.inspect(entry, providers)
        if entry.is_down:
            self._report_down(entry)
            return
        self._check_pool(node, member)
        foreign = [plugin for plugin in self._pairing.foreign_plugins if node.name in plugin.pods]
        reporters: dict[str, AgentState] = {}
        for provider in providers:
            state = self._state(provider, node, foreign)
            reporters |= dict.fromkeys(
                (*provider.conditions, *self._other_conditions.get(provider.workload, ())), state
            )
            if not state.changing:
                self._resources.check(entry, node, provider, state)
        for workload, counterparts in self._unforeseen(node, providers):
            self._agents.state(workload, counterparts, node)
        if not self._expected.is_served(group, providers):
            has_dra = any(plugin.workload.program and plugin.workload.program.through_dra for plugin in foreign)
            self._resources.unserved(entry, node, may_be_meant=has_dra or self._expected.has_opted_out(group))
        self._conditions.check(entry, reporters)
        for plugin in foreign:
            self._check_rival(node, plugin, providers)

    def _count(self, entry: LiveNode, node: Node, providers: Sequence[Provider]) -> None:
        pool = self._observations.pools.setdefault(node.pool, PoolState())
        pool.nodes += 1
        for provider in providers:
            self._resources.count(entry, node, provider)
            if workload := provider.workload:
                pods = [
                    pod
                    for counterpart in self._pairing.counterparts[workload]
                    for pod in counterpart.pods.get(node.name, ())
                ]
                count = pool.agents.setdefault(workload.key, AgentCount())
                count.expected += 1
                count.running += any(pod.running for pod in pods)
                count.ready += any(not pod.fault and pod.deleted is None for pod in pods)

    def _excuse(self, entry: LiveNode) -> None:
        """Gives time to a node that is joining, leaving, or having its operands replaced."""
        node, observations = entry.node, self._observations
        if entry.leaving:
            since = entry.leaving_since
            if self._live.is_recent(since, 3 * GRACE_SECONDS) or (entry.is_down and not since):
                observations.excuse(node.name, "It is being removed, and is not judged.", Urgency.FAILURE)
            else:
                problem = "It has faults, and is marked for removal. Nothing shows that this began in the last hour."
                remedy = "Find out what holds up its removal, such as a disruption budget."
                finding = Finding("warning", NOWHERE, problem, remedy, check="unready-node")
                observations.excuse(node.name, finding, Urgency.FAILURE)
        if self._live.is_recent(entry.created):
            reason = "It joined in the last 15 minutes, and has not settled."
            observations.excuse(node.name, reason)
            if node.hardware.vendors is None and not node.hardware.none_found:  # A label may still bring it agents.
                observations.under_way(reason, node.name)
        if any(self._agents.is_replacing(counterpart, node) for counterpart in self._operands):
            reason = "An operator is replacing its pods, which wait for each other."
            observations.excuse(node.name, reason, Urgency.JUST_RAISED)

    def _report_down(self, entry: LiveNode) -> None:
        assert entry.ready
        problem = f"Its Ready condition is {entry.ready.status}, so its agents cannot be judged."
        remedy = "Look at its kubelet, or replace the node."
        if entry.cordoned:
            problem, remedy = f"It is cordoned, as for maintenance. {problem}", "Bring it back, or remove it."
        severity: Severity = "error" if entry.node.hardware.vendors and not entry.cordoned else "warning"
        self._observations.add("unready-node", entry.node.name, Finding(severity, NOWHERE, problem, remedy))

    def _check_pool(self, node: Node, member: Membership) -> None:
        if not takes_agents(node):
            return
        stated = member.pool.labels if member.pool else {}
        settings = (key for key in self._settings if key in stated)
        if missed := [f"{key}={stated[key]}" for key in settings if node.labels.get(key) != stated[key]]:
            problem = f"Its pool has the label {listed(missed)}, which has not reached the node."
            remedy = "Label the node so, or replace it. Drain it first if that divides its GPUs anew."
            self._observations.add("not-applied", node.name, Finding("error", NOWHERE, problem, remedy))
        elif member.pool and member.drift:
            problem = f"It is in the pool {member.pool.name}, and {listed(member.drift)}."
            remedy = "Put the node right, or change the pool's declaration and run synthesis again."
            self._observations.add("pool-drift", node.name, Finding("warning", NOWHERE, problem, remedy))
        elif self._pools.pools and not member.pool and (node.hardware.vendors or self._pools.has_plain_pool()):
            named = self._live.nodes[node.name].node.pool
            problem = "It matches no declared pool." + (f" Its labels call its pool {named}." if named else "")
            remedy = "Declare its pool in `node_pools`, or restore the node's labels."
            self._observations.add("unknown-pool", node.name, Finding("warning", NOWHERE, problem, remedy))

    def _state(self, provider: Provider, node: Node, foreign: Sequence[LiveDaemonSet]) -> AgentState:
        if workload := provider.workload:
            self._hosts[workload].append(node.name)
            return self._agents.state(workload, self._pairing.counterparts[workload], node)
        # The platform's plugin is one of its add-ons, or else a service of the host's.
        add_ons = filter(is_add_on, foreign if provider.offers else ())
        states = [self._agents.state(add_on.workload, [add_on], node) for add_on in add_ons]
        return max(states, key=lambda state: (bool(state.cause), state.changing), default=AgentState())

    def _unforeseen(
        self, node: Node, providers: Sequence[Provider]
    ) -> Iterator[tuple[Workload, Sequence[LiveDaemonSet]]]:
        """Yields the manifests' agents that have a pod here, though placement could not be sure of it."""
        foreseen = {provider.workload for provider in providers}
        operated = ((daemon_set.workload, [daemon_set]) for daemon_set in self._pairing.operated)
        for workload, counterparts in (*self._pairing.counterparts.items(), *operated):
            if workload not in foreseen and any(node.name in counterpart.pods for counterpart in counterparts):
                yield workload, counterparts

    def _check_rival(self, node: Node, plugin: LiveDaemonSet, providers: Sequence[Provider]) -> None:
        workload = plugin.workload
        if all(pod.deleted is not None for pod in plugin.pods[node.name]) or not node.hardware.vendors:
            return
        if not workload.program:
            if not is_add_on(plugin):
                self._observations.unverified(
                    f"What {workload} offers: it is a plugin that is not known, and not in the manifests."
                )
            return
        for provider in providers:
            program = provider.workload and provider.workload.program
            names = {*(program.provides if program else ()), *(offer.name for offer in provider.offers)}
            common = sorted(names.intersection(workload.program.provides))
            if common and (provider.workload or not is_add_on(plugin)):
                other = provider.workload or f"{provider.title}'s own plugin"
                problem = f"It is not in the manifests, and offers {listed(common)}, as {other} does."
                remedy = "Remove it, or keep one of the two off these nodes: the kubelet heeds whichever started last."
                self._observations.add("rival-plugin", node.name, Finding("error", workload, problem, remedy))

    def _limits(self) -> Iterator[str]:
        """Yields what the input leaves unverified."""
        if not self._pools.pools:
            why = "no pool is declared" if self._facts else f"there is no {FACTS_FILE}"
            yield f"Pools, their drift, and whether the file is of this very cluster, since {why}."
        if empty := [pool.name for pool in self._pools.pools if pool.name not in self._observations.pools]:
            yield f"Pools that have no nodes now: {some_of(empty)}."
        hosts = {pod.node for pod in self._live.pods.values() if pod.node and pod.daemon_set}
        if absent := sorted(hosts - self._live.nodes.keys()):
            yield f"Nodes that have pods and are not in the file: {some_of(absent)}."
        if skewed := self._live.skewed_nodes():
            yield f"The times of {some_of(skewed)}, whose clock is over 15 minutes from the cluster's."
        for daemon_set in self._pairing.paired:
            if daemon_set.unlisted_pods:
                pods = counted(daemon_set.unlisted_pods, "pod")
                yield f"{pods} that the status of {daemon_set.workload} counts, and that the file lacks."
        yield "ConfigMaps, RBAC and custom resources, since they are not in the file."


def _kind_of(node: Node) -> str:
    """Returns the words for the node's pool. Of nodes with none, those with accelerators count as a pool."""
    if node.pool:
        return f"pool {node.pool}"
    return "the accelerator nodes of no pool" if node.hardware.vendors else "the other nodes of no pool"
