"""What a group of nodes gets: who does each job, which resources the nodes advertise, and which health conditions.

It is a pure function of a placement. PLACEMENT.md prints it, and two summaries can be compared.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cdk8s_gpu.analysis.descriptions import Job, PoolFact, Resource
from cdk8s_gpu.analysis.inventory import Container, Inventory, Workload
from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.analysis.placement import Answer, Group, Placement
from cdk8s_gpu.analysis.placement.gaps import idle_reason
from cdk8s_gpu.model.images import parse_image
from cdk8s_gpu.model.vendors import DEFAULT_VENDOR

OTHER = "other"
"""The job of a DaemonSet that is not recognised and states none."""

_ORDER: dict[str, int] = {job: index for index, job in enumerate(Job)}


@dataclass(frozen=True)
class Offer:
    """An extended resource of one node."""

    name: str
    """It ends in `*` where only its start is known."""
    devices: int | None = None
    """How many devices are behind it. None if that is not known."""
    replicas: int | None = 1
    """How many times each device is offered. None if it is not known whether they are shared."""
    sharing: str = ""
    """How its devices are shared, such as `time-sliced` or `MPS`."""
    note: str = ""
    between: tuple[int, int] | None = None
    """The least and the most devices that may be behind it, where `devices` is not known and can be bounded."""

    @property
    def count(self) -> int | None:
        return self.devices * self.replicas if self.devices and self.replicas else None

    @property
    def bounds(self) -> tuple[int, int] | None:
        """Returns the least and the most that a sound node advertises, if anything is known of that."""
        devices = (self.devices, self.devices) if self.devices else self.between
        return (devices[0] * self.replicas, devices[1] * self.replicas) if devices and self.replicas else None


class Provider(NamedTuple):
    """An agent, or the platform, that does a job on the nodes."""

    title: str
    workload: Workload | None = None
    """The DaemonSet that does the job. It is None if the platform does it."""
    version: str = ""
    """The image's tag, the start of its digest, or both. It is empty if that is not known."""
    runs: Answer = Answer.YES
    offers: tuple[Offer, ...] = ()
    conditions: tuple[str, ...] = ()
    """The node conditions that it is known to report."""


class Summary(NamedTuple):
    """The agents of one group of nodes, by job."""

    jobs: Mapping[str, Sequence[Provider]]
    """Only the jobs that someone does, or may do. Their order does not depend on the input's."""
    facts: Sequence[PoolFact] = ()
    """What agents settle for these nodes, such as their driver."""

    def sure(self) -> Iterator[Provider]:
        return (provider for providers in self.jobs.values() for provider in providers if provider.runs is Answer.YES)

    @property
    def offers(self) -> dict[str, Offer]:
        """Returns the resources that the agents which surely run advertise, by name."""
        return {offer.name: offer for provider in self.sure() for offer in provider.offers}

    @property
    def conditions(self) -> list[str]:
        return sorted({condition for provider in self.sure() for condition in provider.conditions})


def summarize(placement: Placement, group: Group, gpu_count: int | None = None) -> Summary:
    """Returns who does each job on these nodes. An agent that is idle there, or lacks its hardware, does none.

    `gpu_count` is for nodes whose number of GPUs the caller knows better.
    """
    inventory, hardware = placement.inventory, group.node.hardware
    found = list(_of_platform(group))
    for workload in inventory.daemon_sets:
        runs = group.runs(workload)
        if runs and not hardware.lacks(workload.vendor) and not idle_reason(placement, group, workload):
            found.append((_job_of(workload), provider_on(placement, group, workload, gpu_count)._replace(runs=runs)))
    node = _with_gpus(group.node, gpu_count)
    running = [provider.workload for _, provider in found if provider.workload and provider.runs is Answer.YES]
    facts = [
        fact
        for agent in inventory.catalogue.agents
        for fact in agent.pool_facts(inventory, node, group.labels, running)
    ]
    return _by_job(found)._replace(facts=facts)


def provider_on(placement: Placement, group: Group, workload: Workload, gpu_count: int | None = None) -> Provider:
    """Returns what the workload gives these nodes, if it runs there."""
    inventory, node = placement.inventory, _with_gpus(group.node, gpu_count)
    resources = resources_of(inventory, workload, group.labels.known)
    for agent in inventory.catalogue.agents:
        if resources and agent.partitioned:
            resources = agent.partitioned(inventory, workload, node, group.labels, resources)
    offers = tuple(_offers(workload, resources, node.hardware.gpu_count))
    return _provider_of(inventory, workload)._replace(offers=offers)


def _with_gpus(node: Node, gpu_count: int | None) -> Node:
    return node._replace(hardware=node.hardware._replace(gpu_count=gpu_count)) if gpu_count else node


def summarize_unplaced(inventory: Inventory) -> Summary:
    """Returns every DaemonSet by its job, for when no nodes are known. Each has its default config."""
    found = []
    for workload in inventory.daemon_sets:
        offers = tuple(_offers(workload, resources_of(inventory, workload, workload.pod.get("nodeSelector", {})), None))
        found.append((_job_of(workload), _provider_of(inventory, workload)._replace(offers=offers)))
    return _by_job(found)


def agent_versions(inventory: Inventory) -> dict[str, str]:
    """Maps the title of each known agent to its version, or to all of them if it runs at several."""
    found: dict[str, set[str]] = {}
    for workload in dict.fromkeys((*inventory.workloads, *inventory.daemon_sets)):
        if workload.program:
            found.setdefault(workload.program.title, set()).add(_version_of(workload) or "not known")
    return {title: ", ".join(sorted(found[title])) for title in sorted(found)}


def _job_of(workload: Workload) -> str:
    """Returns the job's name. An adapter's plugin has its own, as it does not stand in for the accelerator's."""
    device = workload.program and workload.program.device
    return f"{workload.job} for {device.title}" if workload.job and device else workload.job or OTHER


def _provider_of(inventory: Inventory, workload: Workload) -> Provider:
    """Returns what the workload provides on any node."""
    program = workload.program
    conditions = tuple(sorted(program.conditions(inventory, workload))) if program else ()
    return Provider(program.title if program else workload.name, workload, _version_of(workload), conditions=conditions)


def _version_of(workload: Workload) -> str:
    container = workload.agent_container or next(iter(workload.containers), Container())
    image = parse_image(container.get("image", ""))
    return "@".join(filter(None, (image.tag, image.digest[: len("sha256:") + 12])))


def resources_of(inventory: Inventory, workload: Workload, labels: Mapping[str, str]) -> Sequence[Resource] | None:
    """Returns what the workload advertises on a node with these labels, or None if its config is not seen."""
    program = workload.program
    if program and program.resources:
        return program.resources(inventory, workload, labels)
    return [Resource(name) for name in program.provides] if program else ()


def _offers(workload: Workload, resources: Sequence[Resource] | None, gpu_count: int | None) -> Iterator[Offer]:
    if resources is None and workload.program:
        for name in workload.program.provides:
            yield Offer(name, replicas=None, note="its config is not known, and may rename it")
    for resource in resources or ():
        devices, between = gpu_count if resource.every_gpu else None, resource.devices
        if between and between[0] == between[1]:
            devices, between = between[0], None
        yield Offer(resource.name, devices, resource.replicas, resource.sharing, resource.note, between)


def _of_platform(group: Group) -> Iterator[tuple[str, Provider]]:
    if platform := group.platform:
        if offers := tuple(Offer(name, replicas=None) for name in group.platform_resources()):
            yield Job.PLUGIN, Provider(platform.name, offers=offers)
        if platform.own_feature_discovery:
            yield Job.NFD_WORKER, Provider(platform.name)
        if group.node.hardware.has(DEFAULT_VENDOR.name) and platform.exports_metrics_on(group.node.labels):
            yield Job.METRICS, Provider(platform.name)


def job_order(job: str) -> tuple[bool, int, str]:
    return job == OTHER, _ORDER.get(job.partition(" for ")[0], len(_ORDER)), job


def _by_job(found: list[tuple[str, Provider]]) -> Summary:
    jobs: dict[str, list[Provider]] = {}
    for job, provider in sorted(found, key=lambda pair: (job_order(pair[0]), str(pair[1].workload))):
        jobs.setdefault(job, []).append(provider)
    return Summary(jobs)
