"""What the checks look for in anyone's DCGM exporter."""

import posixpath
import re
from collections.abc import Iterator

from cdk8s_gpu.agents.dcgm_exporter import settings
from cdk8s_gpu.agents.dcgm_exporter.attribution import unnamed_workloads
from cdk8s_gpu.agents.dcgm_exporter.counter_file import SINCE, BadLineError, Line, profiles, read_counters, release_of
from cdk8s_gpu.agents.exporter_checks import misplaced_socket
from cdk8s_gpu.agents.nvidia_runtime.checks import has_sys_admin
from cdk8s_gpu.analysis.checks.base import ClusterView, name_nodes
from cdk8s_gpu.analysis.checks.shared_nodes import reached
from cdk8s_gpu.analysis.descriptions import Listener
from cdk8s_gpu.analysis.finding import Finding, Findings, Prop, probe_prop
from cdk8s_gpu.analysis.inventory import Objects, Workload, dig
from cdk8s_gpu.model.errors import shown
from cdk8s_gpu.model.quantities import amount_of
from cdk8s_gpu.model.versions import Version, version_text

_MIB = 2**20


def listeners(objects: Objects, workload: Workload) -> Iterator[Listener]:
    """Its port, if this is the exporter. The port stands in an address, which a variable may give."""
    if workload.program and workload.program.executable == "dcgm-exporter":
        yield from settings.listener_at(settings.LISTEN.value_in(workload, f":{settings.PORT}"))


def misdirected_probes(cluster: ClusterView, workload: Workload) -> Findings:
    own = workload.agent_container
    named = {port.get("name"): port.get("containerPort") for port in own.get("ports", ())}
    others = (container for container in workload.containers if container is not own)
    proxies = [port.get("containerPort") for container in others for port in container.get("ports", ())]
    for listener in listeners(cluster.inventory, workload):
        for container, name, probe in workload.probes():
            asked = dig(probe, "httpGet", "port") or dig(probe, "tcpSocket", "port")
            port = named.get(asked) if isinstance(asked, str) else asked
            if container is own and port not in (None, listener.port, *proxies):
                problem = f"Its {name} asks on port {port}, but the exporter listens on {listener.port}."
                remedy = "Give the probe, the declared port and the exporter's address one number."
                yield Finding("warning", workload, problem, remedy, ["port", probe_prop(name)])


def misconfigured(cluster: ClusterView, workload: Workload) -> Findings:
    try:
        counters = _counters(cluster.inventory, workload)
    except BadLineError as error:
        counters = []
        yield Finding(
            "error", workload, f"It exits on its counter list, whose {error.problem}", error.remedy, ["counters"]
        )
    yield from _unknown_fields(workload, counters)
    yield from _bad_values(workload)
    yield from _lacking_privilege(workload, counters)
    yield from _short_of_memory(cluster, workload)
    yield from misplaced_socket(cluster, workload)
    yield from unnamed_workloads(cluster, workload)


def too_old(cluster: ClusterView, workload: Workload) -> Findings:
    release, fixed = _release(workload), (4, 8, 3)
    if not release or release >= fixed:
        return
    image, remedy = f"release {version_text(release)}", f"Use release {version_text(fixed)} or later."
    if "://" in (settings.ENGINE.value_in(workload) or ""):
        yield Finding(
            "warning", workload, f"Its engine's address is a URI, and {image} takes only host:port.", remedy, ["image"]
        )
    if settings.DRA.is_on_in(workload) and (cluster.kubernetes or ()) >= (1, 34):
        problem = f"DRA is on, and {image} reads only resource.k8s.io/v1beta1, which is off by default."
        yield Finding("warning", workload, problem, remedy, ["image"])


def _release(workload: Workload) -> Version:
    return release_of(workload.agent_container.get("image", ""))


def _counters(objects: Objects, workload: Workload) -> list[Line]:
    """Those that the input shows."""
    path = settings.COUNTERS.value_in(workload, settings.IMAGE_COUNTERS)
    if not path or settings.COUNTERS_FROM_API.value_in(workload) not in (None, "", "none"):
        return []
    files = objects.mounted(workload, workload.agent_container).files
    return read_counters(files.get(posixpath.normpath(path), ""))


def _unknown_fields(workload: Workload, counters: list[Line]) -> Findings:
    release = _release(workload)
    for line in counters:
        if release and release < SINCE.get(line.field, ()):
            problem = f"It exits on the counter {line.field}, which release {version_text(release)} does not know."
            remedy = f"Take it out of the list, or use release {version_text(SINCE[line.field])} or later."
            yield Finding("warning", workload, problem, remedy, ["counters", "image"])


def _bad_values(workload: Workload) -> Findings:
    interval = settings.INTERVAL.value_in(workload)
    if interval and not re.fullmatch(r"\+?0*[1-9][0-9_]*", interval):
        problem = f"Its interval is {shown(interval)}, which is no positive number of milliseconds."
        unreadable = not re.fullmatch(r"[-+]?([0-9_]+|0[xob]\w+)", interval.strip())  # It exits on such a flag.
        yield Finding(
            "error" if unreadable else "warning",
            workload,
            problem,
            "Give a number such as 30000.",
            ["interval_seconds"],
        )
    address = settings.LISTEN.value_in(workload)
    if address and not re.fullmatch(r".*:[a-z][\w-]*", address) and not settings.listener_at(address):
        problem = f"It cannot listen on {shown(address)}."
        yield Finding("warning", workload, problem, "Give a colon and a port, such as :9400.", ["port"])
    engine = settings.ENGINE.value_in(workload)
    if engine and not settings.ENGINE_ADDRESS.fullmatch(engine):
        problem = f"Its engine's address is {shown(engine)}, and it exits if it cannot connect."
        yield Finding("warning", workload, problem, "Give a host and a port, such as dcgm:5555.", ["host_engine"])
    if (id_type := settings.ID_TYPE.value_in(workload)) not in (None, "", "uid", "device-name"):
        problem = f"Its type of GPU id is {shown(id_type)}, with which it can match no GPU to a pod."
        yield Finding("warning", workload, problem, "Give uid or device-name.", ["gpu_id_type"])
    unlisted = settings.POD_LABELS.is_on_in(workload) and settings.POD_LABEL_PATTERNS.value_in(workload) == ""
    if unlisted and _release(workload) >= (4, 9):
        problem = "Pod labels are on with no allowlist, which release 4.9 requires."
        remedy = f"Set {settings.POD_LABEL_PATTERNS.variable}."
        yield Finding("warning", workload, problem, remedy, ["pod_label_patterns"])


def _lacking_privilege(workload: Workload, counters: list[Line]) -> Findings:
    security = workload.agent_container.get("securityContext", {})
    admin = has_sys_admin(workload.agent_container)
    user = security.get("runAsUser", workload.pod.get("securityContext", {}).get("runAsUser"))
    if profiles(counters) and settings.ENGINE.value_in(workload) == "" and (user or not admin):
        yield Finding(
            "error",
            workload,
            "Its counter list has profiling fields, which only root with SYS_ADMIN can read.",
            "Run it as root with that capability, or take the DCGM_FI_PROF_* fields out.",
            ["security_context", Prop("profiling", "False")],
        )


def _short_of_memory(cluster: ClusterView, workload: Workload) -> Findings:
    limit = dig(workload.agent_container, "resources", "limits", "memory")
    amount = amount_of(str(limit))
    # An engine elsewhere takes its memory with it, and the figures are those of release 4.
    if not amount or amount >= 1000 * _MIB or settings.ENGINE.value_in(workload) or () < _release(workload) < (4,):
        return
    large = [group for group in reached(cluster, workload) if (group.node.hardware.gpu_count or 0) >= 8]
    if large or amount < 512 * _MIB:
        where = f", as on {name_nodes(large)}" if large else ""
        problem = (
            f"Its memory limit is {limit}. It is reported to use 400 to 510Mi, "
            f"and to be killed at 512Mi with eight GPUs{where}."
        )
        yield Finding("warning", workload, problem, "Raise the limit to 1Gi, or remove it.", ["resources"])
