"""Workloads that the input makes or changes out of sight."""

from cdk8s_gpu.analysis.checks.base import ClusterView, define
from cdk8s_gpu.analysis.finding import Finding, Findings, Place
from cdk8s_gpu.analysis.reading import Unread
from cdk8s_gpu.analysis.reading.deployers import unread_objects


@define(
    "unread-input",
    "warning",
    finds="something that makes or changes workloads and was not looked into: a chart release, an application, a patch",
    remedy="Render it with the command in the finding, and check the output. Then waive this check for it.",
)
def check(cluster: ClusterView) -> Findings:
    """No other check sees those workloads, so "0 errors" says nothing of them. [The command
    line](command-line.md#what-is-not-looked-into) lists what counts, such as a broken file in a folder. A file has no
    annotations, so only `--waive` silences its finding.
    """
    objects = cluster.inventory.objects
    for index, unread in unread_objects([obj.original for obj in objects]):
        yield Finding("warning", objects[index], unread.problem, unread.remedy)


def file_finding(unread: Unread) -> Finding:
    """Returns this check's finding for a file or a folder that was not read. Only the command line has those."""
    place = Place(unread.kind, "", unread.name, unread.name, 1)
    return Finding("warning", place, unread.problem, unread.remedy, check=check.name)
