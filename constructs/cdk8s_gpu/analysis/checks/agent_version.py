"""Releases with a known fault, and settings that are newer than the image."""

from collections.abc import Callable
from typing import NamedTuple

from cdk8s_gpu.analysis.checks.base import AgentCheck, ClusterView, define, for_programs
from cdk8s_gpu.analysis.finding import Finding, Findings, PropList
from cdk8s_gpu.analysis.inventory import Program, Workload
from cdk8s_gpu.model import Version, tag_of


class FaultyReleases(NamedTuple):
    """A known fault of the releases from `first` up to, but not including, `fixed`."""

    first: Version
    fixed: Version
    problem: str
    """What goes wrong, as a clause."""
    way_round: str = ""
    """What to do short of upgrading, as a clause."""
    props: PropList = ("image",)
    applies: Callable[[ClusterView, Workload], bool] = lambda cluster, workload: True

    def of(self, program: Program) -> AgentCheck:
        """Returns the check that warns of a workload which runs one of these releases of the program."""

        def find(cluster: ClusterView, workload: Workload) -> Findings:
            version = workload.agent_version()
            if version and self.first <= version < self.fixed and self.applies(cluster, workload):
                problem = f"In {program.title} {tag_of(version)}, {self.problem}."
                otherwise = f", or {self.way_round}" if self.way_round else ""
                remedy = f"Move to {tag_of(self.fixed)} or later{otherwise}."
                yield Finding("warning", workload, problem, remedy, self.props)

        return for_programs("agent-version", find, program)


@define(
    "agent-version",
    "warning",
    finds="a release with a known fault, or a setting that is newer than the image",
    remedy="Move to the release that the finding names.",
)
def check(cluster: ClusterView) -> Findings:
    """The release is read from the image's tag, so an image with only a digest raises nothing. Each agent's page lists
    its faulty releases.
    """
    for workload in cluster.inventory.workloads:
        program = workload.program
        if not (program and (version := workload.agent_version())):
            continue
        release = f"{program.title} {tag_of(version)}"
        for setting, since in program.settings_since(cluster.inventory, workload).items():
            if version < since:
                problem = f"It sets {setting}, which {release} does not know."
                yield Finding(
                    "warning", workload, problem, f"Move to {tag_of(since)} or later, or drop the setting.", ["image"]
                )
