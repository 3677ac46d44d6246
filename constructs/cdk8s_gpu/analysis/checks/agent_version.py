"""Releases with a known fault, and settings that are newer than the image."""

import re
from collections.abc import Callable
from typing import NamedTuple

from cdk8s_gpu.analysis.checks.base import AgentCheck, ClusterView, define, for_programs
from cdk8s_gpu.analysis.finding import Finding, Findings, PropList
from cdk8s_gpu.analysis.inventory import Program, Workload
from cdk8s_gpu.model import Version, tag_of
from cdk8s_gpu.model.images import parse_image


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
    finds="a release with a known fault or newer than any known, or a setting that is newer than the image",
    remedy="Move to the release that the finding names.",
)
def check(cluster: ClusterView) -> Findings:
    """The release is read from the image's tag, so an image with only a digest raises nothing. One that is newer than
    any known is rendered and checked as the newest known one. A setting that the agent cannot run with is an error.
    """
    yield from _newer_than_known(cluster)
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


def _newer_than_known(cluster: ClusterView) -> Findings:
    """Reports each image that is a later release than its program's pinned one, on the first workload that runs it."""
    seen = set()
    for workload in (*cluster.inventory.workloads, *cluster.inventory.daemon_sets):
        program, image = workload.program, workload.agent_container.get("image", "")
        if program and image not in seen and _is_later(tag := parse_image(image).tag, parse_image(program.image).tag):
            seen.add(image)
            known = parse_image(program.image).tag
            problem = f"{program.title} {tag} is newer than {known}, the newest known release, and is treated as that."
            remedy = "Read its release notes for new flags, rights or CRDs, and then waive this check."
            yield Finding("warning", workload, problem, remedy)


def _is_later(tag: str, pinned: str) -> bool:
    """Compares the last version in each tag, since one such as `4.6.1-4.8.4` starts with that of a library.

    Some agents once numbered their releases by year, or without a `v`. Such a tag is never the later one.
    """
    ours, theirs = (re.findall(r"(v?)([0-9]{1,9}(?:\.[0-9]{1,9}){2,})", text) for text in (pinned, tag))
    if not (ours and theirs) or ours[-1][0] != theirs[-1][0]:
        return False
    known, running = (tuple(map(int, found[-1][1].split("."))) for found in (ours, theirs))
    return known < running < (known[0] + 10,)
