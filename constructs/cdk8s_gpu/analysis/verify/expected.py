"""The agents that a live node should have: those that placement gives it, and those that its pool is promised."""

from collections.abc import Hashable, Iterator, Sequence

from cdk8s_gpu.analysis.checks import ClusterView
from cdk8s_gpu.analysis.descriptions import Job
from cdk8s_gpu.analysis.inventory import Workload
from cdk8s_gpu.analysis.nodes import keys_of
from cdk8s_gpu.analysis.placement import Answer, Group
from cdk8s_gpu.analysis.placement.gaps import idle_reason
from cdk8s_gpu.analysis.placement.scheduling import untolerated
from cdk8s_gpu.analysis.summary import Provider, provider_on, summarize
from cdk8s_gpu.model.node_pool import NodePool


class Expectations:
    def __init__(self, live: ClusterView, declared: ClusterView | None) -> None:
        self._placement = live.placement
        self._declared = declared.groups if declared else []
        self._known: dict[Group, list[Provider]] = {}
        self._possible: dict[Group, list[Provider]] = {}

    def of(self, group: Group, pool: NodePool | None) -> Sequence[Provider]:
        """Returns the agents that the nodes of a group should have."""
        if group not in self._known:
            summary = summarize(self._placement, group)
            self._possible[group] = [provider for providers in summary.jobs.values() for provider in providers]
            self._known[group] = [*summary.sure(), *self._kept_off(group, pool)]
        return self._known[group]

    def is_served(self, group: Group, providers: Sequence[Provider]) -> bool:
        """Returns whether something may offer the nodes' accelerators."""
        offering = (provider.workload for provider in (*providers, *self._possible[group]) if provider.offers)
        return any(not workload or workload.vendor or _needs(workload) == "any" for workload in offering)

    def has_opted_out(self, group: Group) -> bool:
        """Returns whether the nodes' labels turn off a plugin for their accelerators."""
        plugins = (workload for workload in self._placement.inventory.daemon_sets if workload.job == Job.PLUGIN)
        own = (plugin for plugin in plugins if group.node.hardware.has(plugin.vendor))
        return any(idle_reason(self._placement, group, plugin) for plugin in own)

    def _kept_off(self, group: Group, pool: NodePool | None) -> Iterator[Provider]:
        """Yields the agents that a stray taint, a lost label or a refusal keeps off, and that none replaces."""
        sure = [provider for provider in self._possible[group] if provider.runs is Answer.YES]
        covered = {_role(provider.workload) for provider in sure if provider.workload}
        for workload in self._placement.inventory.daemon_sets:
            if _role(workload) in covered or group.node.hardware.lacks(workload.vendor):
                continue
            if workload.program and set(workload.program.provides) & set(group.platform_resources()):
                continue
            due = self._is_promised(group, workload, pool) if pool else _only_taints_keep_off(group, workload)
            if (due or group.fits(workload) is Answer.YES) and not idle_reason(self._placement, group, workload):
                covered.add(_role(workload))
                yield provider_on(self._placement, group, workload)

    def _is_promised(self, group: Group, workload: Workload, pool: NodePool) -> bool:
        """Returns whether the pool, as it is declared, gets this agent, and the nodes have not opted out."""
        kinds = [declared for declared in self._declared if declared.node.pool == pool.name]
        if not all(declared.runs(workload) is Answer.YES for declared in kinds):
            return _only_taints_keep_off(group, workload) and any(declared.runs(workload) for declared in kinds)
        # A label that the pool says nothing of is how one node opts out.
        labels, stated = group.node.labels, keys_of(pool)
        unmet = [[wanted for wanted in term if not wanted.met_by(labels.get(wanted.key))] for term in workload.terms]
        return not any(term and all(part.key in labels.keys() - stated for part in term) for term in unmet)


def _needs(workload: Workload) -> object:
    return workload.program.needs if workload.program else None


def _role(workload: Workload) -> Hashable:
    return workload.program.role if workload.program else workload


def _only_taints_keep_off(group: Group, workload: Workload) -> bool:
    hardware = group.node.hardware
    needed = hardware.has(workload.vendor) or (_needs(workload) == "any" and bool(hardware.vendors))
    selected = group.labels.meet_any(workload.terms) is Answer.YES
    return needed and selected and bool(untolerated(workload, group.node.taints))
