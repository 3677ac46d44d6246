"""One cluster's objects, with the workloads that they make and the agent that each of those runs."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence

from cdk8s_gpu.analysis.inventory.annotations import as_stated
from cdk8s_gpu.analysis.inventory.catalogue import Catalogue
from cdk8s_gpu.analysis.inventory.index import Objects
from cdk8s_gpu.analysis.inventory.objects import Object
from cdk8s_gpu.analysis.inventory.workloads import TEMPLATE_PATHS, Workload
from cdk8s_gpu.analysis.reading import Manifest
from cdk8s_gpu.analysis.selectors import LabelIndex
from cdk8s_gpu.model.manifests import Json, dig

_MADE_BY_CONTROLLERS = ("Pod", "ReplicaSet", "Job")


class Inventory(Objects):
    """Answers the questions that placement and the checks ask of a cluster's manifests."""

    def __init__(self, manifests: Sequence[Json | Manifest], catalogue: Catalogue, namespace: str = "") -> None:
        super().__init__(manifests, catalogue.custom_specs, namespace)
        self.catalogue = catalogue
        every = [workload for obj in self.objects for workload in workloads_of(obj, catalogue)]
        self.workloads = [workload for workload in every if not workload.by_operator]
        """The workloads whose whole pod is in the input."""
        for workload in self.workloads:
            if (program := workload.program) and program.configured_resources and not program.provides:
                workload.program = dataclasses.replace(program, provides=program.configured_resources(self, workload))
        self.operators = [operator for agent in catalogue.agents for operator in agent.operators(self, self.workloads)]
        """The operators that label nodes themselves."""
        self.operands = [operand for operator in self.operators for operand in operator.operands]
        """The DaemonSets that those operators will make."""
        self.daemon_sets = [workload for workload in every if workload.kind == "DaemonSet"] + self.operands
        """Every DaemonSet, with those that any operator will make."""

    @functools.cached_property
    def by_pod_labels(self) -> LabelIndex[Workload]:
        return LabelIndex((workload, workload.pod_labels) for workload in self.workloads)

    def with_job(self, job: str) -> list[Workload]:
        return [workload for workload in self.workloads if workload.job == job]


def workloads_of(source: Object, catalogue: Catalogue) -> Iterator[Workload]:
    """Yields the object's own pod template, or the DaemonSets that an operator will make of it."""
    path = TEMPLATE_PATHS.get((source.group, source.kind))
    # What a controller made from another object, as in a dump of a cluster, says nothing new.
    if path is not None and not (source.metadata.get("ownerReferences") and source.kind in _MADE_BY_CONTROLLERS):
        workload = Workload(source, dig(source.body, *path) or {})
        for container in workload.pod.get("containers", ()):
            if program := catalogue.recognise(container):
                workload.program, workload.agent_container = program, container
                if not program.sidecar:
                    break
        if source.kind == "DaemonSet":
            workload.program = as_stated(source, workload.program, catalogue.devices)
        yield workload
    elif custom := catalogue.custom_resources.get((source.group, source.kind)):
        yield from custom.operands(source)
