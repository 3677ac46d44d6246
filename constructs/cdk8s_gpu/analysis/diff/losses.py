"""What it is to lose an agent: which DaemonSets stand in for each other, and what a pod cannot start without."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from cdk8s_gpu.analysis.diff.rollouts import config_references
from cdk8s_gpu.analysis.finding import Severity
from cdk8s_gpu.analysis.inventory import Inventory, Workload, dig
from cdk8s_gpu.model.images import parse_image


class Loss(NamedTuple):
    """Nodes of one pool that run an agent now, and will run neither it nor one that takes its place."""

    agent: str
    """The old DaemonSet's `namespace/name`."""
    nodes: list[str]
    """The names of nodes, or of a declared pool. It is empty if neither is known."""
    reason: str
    severity: Severity
    pool: str = ""
    declared: bool = False
    accepted: str = ""
    """Why it is intended, if the change says so."""

    @property
    def name(self) -> str:
        return self.agent.partition("/")[2]

    @property
    def key(self) -> str:
        """What an acceptance calls it."""
        return f"{self.name}@{self.pool}" if self.pool else self.name

    @property
    def fails(self) -> bool:
        return self.severity == "error" and not self.accepted


class Heirs:
    """The new DaemonSets that could take an old one's place."""

    def __init__(self, inventory: Inventory) -> None:
        self._by_key = {workload.key: workload for workload in inventory.daemon_sets}
        self._by_job: dict[Hashable, list[Workload]] = {}
        for workload in inventory.daemon_sets:
            self._by_job.setdefault(_job(workload), []).append(workload)

    def itself(self, old: Workload) -> Workload | None:
        """An image that is not recognised may be a private build of the same agent."""
        new = self._by_key.get(old.key)
        return None if new and new.program and old.program and _job(new) != _job(old) else new

    def with_the_job_of(self, old: Workload) -> list[Workload]:
        return self._by_job.get(_job(old), [])


def _job(workload: Workload) -> Hashable:
    """Equal for two DaemonSets of which one can stand in for the other."""
    if workload.program:
        return workload.program.role
    images = (parse_image(container.get("image", "")) for container in workload.pod.get("containers", ()))
    return frozenset(image.repository.rpartition("/")[2] for image in images)


def unplaced_losses(before: Inventory, after: Inventory, severity: Severity) -> list[Loss]:
    """With no nodes to go by, only a known agent that nothing could replace is surely lost."""
    heirs = Heirs(after)
    return [
        Loss(agent.key, [], "it is removed, and nothing in the input takes its place", severity)
        for agent in before.daemon_sets
        if agent.program and not heirs.itself(agent) and not heirs.with_the_job_of(agent)
    ]


def removed_need(workload: Workload, before: Inventory, after: Inventory) -> str | None:
    """An object that the workload's pods name, and that the change removes."""
    for group, kind, name in _needs(workload):
        wanted = (group, kind, workload.namespace, name)
        if before.find(*wanted) and not after.find(*wanted):
            refused = kind not in ("ConfigMap", "Secret")
            outcome = "the API server refuses its new pods" if refused else "its new pods do not start"
            return f"its {kind} {name} is removed: once that is pruned, {outcome}"
    return None


def _needs(workload: Workload) -> Iterator[tuple[str, str, str]]:
    pod = workload.pod
    account = dig(pod, "serviceAccountName") or dig(pod, "serviceAccount")
    if account and account != "default":
        yield "", "ServiceAccount", str(account)
    if name := dig(pod, "priorityClassName"):
        yield "scheduling.k8s.io", "PriorityClass", str(name)
    if name := dig(pod, "runtimeClassName"):
        yield "node.k8s.io", "RuntimeClass", str(name)
    yield from (("", kind, name) for kind, name, optional in config_references(pod) if not optional)
