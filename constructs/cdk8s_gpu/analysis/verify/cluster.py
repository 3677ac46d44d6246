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
from cdk8s_gpu.analysis.verify.agents import AgentState, AgentVerifier, check_conditions
from cdk8s_gpu.analysis.verify.expected import Expectations
from cdk8s_gpu.analysis.verify.live import HOW_TO_LIST, LiveCluster, LiveDaemonSet, LiveNode
from cdk8s_gpu.analysis.verify.pairing import Pairing, is_add_on
from cdk8s_gpu.analysis.verify.pools import DeclaredPools, Membership
from cdk8s_gpu.analysis.verify.resources import ResourceVerifier
from cdk8s_gpu.analysis.verify.results import AgentCount, Observations, PoolState, Verification, some_of
from cdk8s_gpu.analysis.verify.same_cluster import require_same_cluster
from cdk8s_gpu.model import ConfigError, counted, listed
from cdk8s_gpu.model.manifests import FACTS_FILE


def verify_cluster(inventory: Inventory, facts: Facts | None, live: LiveCluster) -> Verification:
    """Returns what the live file shows of the manifests. Raises `ConfigError` if it is not all of this cluster."""
    return _ClusterVerifier(inventory, facts, live).run()


class _ClusterVerifier:
    def __init__(self, inventory: Inventory, facts: Facts | None, live: LiveCluster) -> None:
        self._inventory, self._facts, self._live = inventory, facts, live
        self._pairing = Pairing(inventory, live)
        stated = (facts and facts.platform) or None
        require_same_cluster(live, self._pairing, stated)
        self._pools = DeclaredPools(facts.node_pools if facts else ())
        self._members = {name: self._pools.membership(entry.node) for name, entry in live.nodes.items()}
        self._require_a_known_pool()
        nodes = [self._pools.as_declared(entry.node, self._members[name].pool) for name, entry in live.nodes.items()]
        platform = stated or detect_platform(nodes)
        self._view = facts.view(inventory, nodes, platform) if facts else ClusterView(inventory, nodes, platform)
        self._expected = Expectations(self._view, facts.view(inventory) if facts else None)
        self._observations = Observations(live)
        self._agents, self._resources = AgentVerifier(live, self._observations), ResourceVerifier(self._observations)
        self._operands: list[LiveDaemonSet] = []
        for workload, counterparts in self._pairing.counterparts.items():
            if workload.by_operator:
                self._operands += counterparts
        self._hosts: dict[Workload, list[str]] = {workload: [] for workload in inventory.daemon_sets}

    def run(self) -> Verification:
        for group in self._view.groups:
            for node in group.nodes:
                self._node(group, node)
        for workload, counterparts in self._pairing.counterparts.items():
            self._agents.compare(workload, counterparts, self._hosts[workload])
        self._agents.check_deployments(self._inventory)
        self._resources.compare_peers()
        for limit in self._limits():
            self._observations.unverified(limit)
        return self._observations.verification()

    def _require_a_known_pool(self) -> None:
        equipped = sorted(name for name, entry in self._live.nodes.items() if entry.node.hardware.vendors)
        if self._pools.pools and equipped and not any(self._members[name].pool for name in equipped):
            pools = some_of([pool.name for pool in self._pools.pools])
            raise ConfigError(
                f"{self._live.file}: none of its accelerator nodes ({some_of(equipped)}) is in a declared pool "
                f"({pools}), so it is of another cluster, or the pools' labels are wrong. {HOW_TO_LIST}"
            )

    def _node(self, group: Group, node: Node) -> None:
        entry, member = self._live.nodes[node.name], self._members[node.name]
        providers = self._expected.of(group, member.pool)
        self._count(entry, node, providers)
        if not self._is_settled(entry, node):
            return
        self._check_pool(node, member)
        foreign = [plugin for plugin in self._pairing.foreign_plugins if node.name in plugin.pods]
        reporters: dict[str, AgentState] = {}
        for provider in providers:
            state = self._state(provider, node, foreign)
            reporters |= dict.fromkeys(provider.conditions, state)
            if not state.changing:
                self._resources.check(entry, node, provider, state)
        for workload, counterparts in self._unforeseen(node, providers):
            self._agents.state(workload, counterparts, node)
        if not self._expected.is_served(group, providers):
            self._resources.unserved(entry, node)
        check_conditions(self._observations, entry._replace(node=node), reporters)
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

    def _is_settled(self, entry: LiveNode, node: Node) -> bool:
        """Returns whether the node's agents can be judged. If they cannot, it reports why."""
        ready = entry.conditions.get("Ready")
        if self._live.is_recent(entry.created):
            self._observations.under_way("It joined in the last 15 minutes, and is not judged yet.", node.name)
        elif entry.leaving:
            self._observations.under_way("It is being removed, and is not judged.", node.name)
        elif ready and ready.status != "True":
            problem = f"Its Ready condition is {ready.status}, so its agents cannot be judged."
            remedy = "Look at its kubelet, or replace the node."
            severity: Severity = "error" if node.hardware.vendors else "warning"
            self._observations.add("unready-node", node.name, Finding(severity, NOWHERE, problem, remedy))
        elif any(self._agents.is_replacing(counterpart, node) for counterpart in self._operands):
            self._observations.under_way("An operator is replacing its pods, which wait for each other.", node.name)
        else:
            return True
        return False

    def _check_pool(self, node: Node, member: Membership) -> None:
        if not takes_agents(node):
            return
        if member.pool and member.drift:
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
        for daemon_set in self._pairing.paired:
            if daemon_set.unlisted_pods:
                pods = counted(daemon_set.unlisted_pods, "pod")
                yield f"{pods} that the status of {daemon_set.workload} counts, and that the file lacks."
        yield "ConfigMaps, RBAC and custom resources, since they are not in the file."
