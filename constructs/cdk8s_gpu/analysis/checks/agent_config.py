"""Settings on which an agent exits. Each agent's own are in its folder."""

import re

from cdk8s_gpu.analysis.checks.base import ClusterView, define
from cdk8s_gpu.analysis.descriptions import Job
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Catalogue, Program, Workload, dig
from cdk8s_gpu.analysis.placement.admission import ONE, pod_total, stated
from cdk8s_gpu.model.images import parse_image

_LEAST_MEMORY = 2 * 2**20 * ONE
"""No container's runtime starts within less. Such a limit has the wrong unit, as `100m` and `512` do."""
_NO_REPOSITORY = re.compile(r"(.*/)?library/(v?[0-9]+(\.[0-9]+)+.*|v[0-9]+|latest|sha256)")
"""Matches the repository that a bare tag or digest is taken for."""


@define(
    "agent-config",
    "error or warning",
    finds="an image, a limit or a setting with which the agent cannot do its job",
    remedy="Correct what the finding names.",
)
def check(cluster: ClusterView) -> Findings:
    """It finds a bare tag or another agent's image, a memory limit in the wrong unit, and a plugin that requests its
    own resource. What an agent's props refuse is looked for in its flags, variables and config files. That is an error
    where the agent exits, and a warning where it ignores the setting or no known node gets that config.
    """
    for workload in cluster.inventory.workloads:
        yield from _wrong_images(cluster.inventory.catalogue, workload)
        yield from _starved(workload)
        if workload.kind == "DaemonSet" and workload.program and workload.program.provides:
            yield from _plugin_settings(cluster, workload, workload.program)


def _wrong_images(catalogue: Catalogue, workload: Workload) -> Findings:
    for container in workload.containers:
        if _NO_REPOSITORY.fullmatch(parse_image(container.get("image", "")).repository):
            problem = f"The image of container {container.get('name')} is only a tag or a digest, and cannot be pulled."
            yield Finding("error", workload, problem, "Give the whole reference, with its repository.", ["image"])
    image = workload.agent_container.get("image", "")
    if not (image and (held := catalogue.recognise({"image": image}))):
        return
    meant = workload.program
    # An agent with no command runs whatever its image does, so only its name says what job it was meant to do.
    named = catalogue.recognise({"image": workload.name})
    if named and named.job != held.job and not workload.agent_container.get("command"):
        meant = named
    if meant and _are_unrelated(catalogue, meant, held):
        problem = f"It is set up as the {meant.title}, and its image {image} is that of the {held.title}."
        yield Finding("error", workload, problem, f"Give it an image of the {meant.title}.", ["image"])


def _are_unrelated(catalogue: Catalogue, meant: Program, held: Program) -> bool:
    """Returns whether the two are different agents, and neither could stand in for the other under a mirror's name."""
    pair = {meant.identity, held.identity}
    if any(pair <= {program.identity for program in agent.programs} for agent in catalogue.agents):
        return False
    if not pair <= {program.identity for program in catalogue.programs} or meant.job == Job.PROBLEM_DETECTOR:
        return False  # A user's own agent, or a tool that any image may carry.
    return (meant.job, meant.needs) != (held.job, held.needs)


def _starved(workload: Workload) -> Findings:
    for container in workload.containers:
        if 0 < stated(container, "limits")["memory"] < _LEAST_MEMORY:
            limit = dig(container, "resources", "limits", "memory")
            problem = f"Container {container.get('name')} has the memory limit {limit}, within which nothing starts."
            remedy = "Give it in mebibytes, as in 100Mi. A plain number is in bytes, and m is a thousandth of a byte."
            yield Finding("error", workload, problem, remedy, ["resources"])


def _plugin_settings(cluster: ClusterView, plugin: Workload, program: Program) -> Findings:
    for name in pod_total(cluster.inventory, plugin):
        if any(name == resource or name.startswith(f"{resource}.") for resource in program.provides):
            problem = f"It requests {name}, which no node offers until this plugin runs there, so it stays Pending."
            yield Finding("error", plugin, problem, f"Take {name} out of its requests and limits.", ["resources"])
    strategy = plugin.source.spec.get("updateStrategy", {})
    if strategy.get("type") != "OnDelete" and dig(strategy, "rollingUpdate", "maxSurge") not in (None, 0, "0%"):
        problem = "With maxSurge, an update starts a second plugin on a node, and both need the same socket."
        yield Finding("warning", plugin, problem, "Use maxUnavailable, or OnDelete.", ["update_strategy"])
