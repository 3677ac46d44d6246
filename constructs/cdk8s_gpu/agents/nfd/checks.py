"""Checks the flags, config and release of NFD's components, in anyone's YAML."""

from collections.abc import Iterator

from cdk8s_gpu.agents.nfd.description import AGENT, LAST_BEFORE_KUBERNETES_1_24, MASTER, WORKER, worker_config
from cdk8s_gpu.analysis.checks.agent_version import FaultyReleases
from cdk8s_gpu.analysis.checks.base import ClusterView, for_programs
from cdk8s_gpu.analysis.descriptions import Job, Listener
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Workload, dig, flag
from cdk8s_gpu.analysis.inventory.command_line import port_flag
from cdk8s_gpu.model import Version, shown, tag_of
from cdk8s_gpu.model.versions import version_text

ELECTION = "-enable-leader-election"

_LOSES_LABELS = "a restart strips the node's labels, which stops the plugin and every other agent that selects on them"
LOSING_LABELS = (
    FaultyReleases((0, 15, 0), (0, 15, 6), _LOSES_LABELS, props=["version"]),
    FaultyReleases((0, 16, 0), (0, 16, 2), _LOSES_LABELS, props=["version"]),
)


def classes_that_are_not_text(config: object) -> Iterator[tuple[str, str]]:
    """Yields the key and value of each list of device classes that is not a list of strings.

    A class that is pasted as `0300` becomes a number, and would match nothing.
    """
    for bus in ("pci", "usb"):
        classes = dig(config, "sources", bus, "deviceClassWhitelist")
        if classes is not None and not (isinstance(classes, list) and all(isinstance(one, str) for one in classes)):
            yield f"sources.{bus}.deviceClassWhitelist", shown(classes)


def _bad_flags(cluster: ClusterView, workload: Workload) -> Findings:
    program, release, arguments = workload.program, workload.agent_version(), workload.agent_arguments()
    if program is None or arguments is None:
        return
    listeners = program.listeners(release, arguments)
    if listeners is None:
        return
    for name, known in _flags(workload.job, release, list(listeners)).items():
        if not known and flag(arguments, name) is not None:
            problem = f"{program.title} {tag_of(release)} has no flag -{name}, and exits on it."
            remedy = "Remove the flag, or use the release that these arguments were written for."
            yield Finding("error", workload, problem, remedy, ["version", "args", "extra_args"])
    ports = [port_flag(arguments, listener.port, listener.flag.lstrip("-")) for listener in listeners]
    repeated = [port for port in ports if port and ports.count(port) > 1]
    if repeated:
        yield Finding("error", workload, f"It listens on port {repeated[0]} twice.", "Move one of the two.", ["args"])


def _flags(job: str, release: Version, listeners: list[Listener]) -> dict[str, bool]:
    """Returns the flags that only some releases have, and for each whether this release has it."""
    served = {listener.flag for listener in listeners}
    return {
        "port": "-port" in served,
        "metrics": "-metrics" in served,
        "grpc-health": "-grpc-health" in served and release >= (0, 16, 5),
        "crd-controller": job == Job.NFD_MASTER and release < (0, 17),
        "owner-refs": (job == Job.NFD_WORKER and release >= (0, 19)) or job == Job.NFD_TOPOLOGY,
    }


def _no_leader_election(cluster: ClusterView, master: Workload) -> Findings:
    arguments = master.agent_arguments()
    if arguments is None or master.agent_version() < (0, 15) or master.source.spec.get("replicas", 1) <= 1:
        return
    if flag(arguments, ELECTION.lstrip("-")) in (None, "false"):
        problem = "It has several replicas and no leader election, so every one of them writes the nodes' labels."
        yield Finding("warning", master, problem, f"Pass {ELECTION}.", ["extra_args"])


def _unquoted_classes(cluster: ClusterView, worker: Workload) -> Findings:
    if worker.agent_arguments() is None:  # Its flags say which file it reads.
        return
    for key, value in classes_that_are_not_text(worker_config(cluster.inventory, worker)):
        problem = f"In its config, {key} is {value}, which is not a list of strings."
        yield Finding("warning", worker, problem, 'Quote each class, as in ["03"].', ["worker_config"])


def _too_new_for_the_cluster(cluster: ClusterView, master: Workload) -> Findings:
    release = master.agent_version()
    if cluster.kubernetes and cluster.kubernetes < (1, 24) and release >= (0, 16):
        kubernetes = version_text(cluster.kubernetes)
        problem = f"NFD {tag_of(release)} supports Kubernetes from 1.24, and the cluster has {kubernetes}."
        remedy = f"Use {tag_of(LAST_BEFORE_KUBERNETES_1_24)}, the last release for older clusters."
        yield Finding("warning", master, problem, remedy, ["version"])


CHECKS = (
    for_programs("agent-config", _bad_flags, *AGENT.programs),
    for_programs("agent-config", _no_leader_election, MASTER),
    for_programs("agent-config", _unquoted_classes, WORKER),
    for_programs("agent-version", _too_new_for_the_cluster, MASTER),
    *(releases.of(WORKER) for releases in LOSING_LABELS),
)
