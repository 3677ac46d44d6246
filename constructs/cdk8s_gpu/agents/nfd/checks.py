"""What FeatureDiscovery's props refuse or see to, found in anyone's YAML."""

from collections.abc import Iterator

from cdk8s_gpu.analysis.checks.base import ClusterView
from cdk8s_gpu.analysis.descriptions import Job, Listener
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Objects, Workload, dig, flag
from cdk8s_gpu.analysis.inventory.command_line import port_flag
from cdk8s_gpu.analysis.placement.configs import config_at
from cdk8s_gpu.model import Json, Version, shown, tag_of

CONFIG_DIR = "/etc/kubernetes/node-feature-discovery"
ELECTION = "-enable-leader-election"


def worker_config(objects: Objects, worker: Workload) -> Json | None:
    return config_at(objects, worker, flag(worker.agent_arguments() or (), "config") or f"{CONFIG_DIR}/nfd-worker.conf")


def classes_that_are_not_text(config: object) -> Iterator[tuple[str, str]]:
    """Each such list's key and value. A class pasted as `0300` has become a number, and would match nothing."""
    for bus in ("pci", "usb"):
        classes = dig(config, "sources", bus, "deviceClassWhitelist")
        if classes is not None and not (isinstance(classes, list) and all(isinstance(one, str) for one in classes)):
            yield f"sources.{bus}.deviceClassWhitelist", shown(classes)


def bad_settings(cluster: ClusterView, workload: Workload) -> Findings:
    program, release, arguments = workload.program, workload.agent_version(), workload.agent_arguments()
    if program is None or arguments is None:
        return
    if (listeners := program.listeners(release, arguments)) is not None:
        for name, known in _flags(workload.job, release, list(listeners)).items():
            if not known and flag(arguments, name) is not None:
                problem = f"{program.title} {tag_of(release)} has no flag -{name}, and exits on it."
                remedy = "Remove the flag, or use the release that these arguments were written for."
                yield Finding("error", workload, problem, remedy, ["version", "args", "extra_args"])
        ports = [port_flag(arguments, listener.port, listener.flag.lstrip("-")) for listener in listeners]
        if twice := next((port for port in ports if port and ports.count(port) > 1), None):
            yield Finding("warning", workload, f"It listens on port {twice} twice.", "Move one of the two.", ["args"])
    several = workload.job == Job.NFD_MASTER and workload.source.spec.get("replicas", 1) > 1
    if several and flag(arguments, ELECTION.lstrip("-")) in (None, "false") and release >= (0, 15):
        problem = "It has several replicas and no leader election, so every one of them writes the nodes' labels."
        yield Finding("warning", workload, problem, f"Pass {ELECTION}.", ["extra_args"])
    if workload.job == Job.NFD_WORKER:
        for key, value in classes_that_are_not_text(worker_config(cluster.inventory, workload)):
            problem = f"In its config, {key} is {value}, which is not a list of strings."
            yield Finding("warning", workload, problem, 'Quote each class, as in ["03"].', ["worker_config"])


def _flags(job: str, release: Version, listeners: list[Listener]) -> dict[str, bool]:
    """The flags that only some releases have, and whether this one does."""
    served = {listener.flag for listener in listeners}
    return {
        "port": "-port" in served,
        "metrics": "-metrics" in served,
        "grpc-health": "-grpc-health" in served and release >= (0, 16, 5),
        "crd-controller": job == Job.NFD_MASTER and release < (0, 17),
        "owner-refs": (job == Job.NFD_WORKER and release >= (0, 19)) or job == Job.NFD_TOPOLOGY,
    }
