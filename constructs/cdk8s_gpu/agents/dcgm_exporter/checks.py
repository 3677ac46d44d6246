"""What the checks look for in anyone's DCGM exporter."""

import posixpath
import re

from cdk8s_gpu.agents.dcgm_exporter import settings
from cdk8s_gpu.agents.dcgm_exporter.counter_file import (
    SINCE,
    BadLineError,
    Line,
    has_profiling,
    read_counters,
    release_of,
)
from cdk8s_gpu.agents.dcgm_exporter.description import EXPORTER, listeners
from cdk8s_gpu.agents.exporter_checks import miscounting_alert, misplaced_socket
from cdk8s_gpu.agents.gke_plugin.description import PLUGIN as GKE_PLUGIN
from cdk8s_gpu.agents.nvidia_plugin.description import PLUGIN as NVIDIA_PLUGIN
from cdk8s_gpu.agents.nvidia_plugin.reading import nvidia_config, sharing_strategy
from cdk8s_gpu.agents.nvidia_runtime.checks import has_sys_admin
from cdk8s_gpu.analysis.checks.base import ClusterView, for_programs, name_nodes
from cdk8s_gpu.analysis.checks.shared_nodes import meeting, reached
from cdk8s_gpu.analysis.descriptions import Job
from cdk8s_gpu.analysis.finding import Finding, Findings, Prop, probe_prop
from cdk8s_gpu.analysis.inventory import Objects, Program, Workload, dig, env_value
from cdk8s_gpu.analysis.placement import Group
from cdk8s_gpu.model.errors import shown
from cdk8s_gpu.model.quantities import amount_of
from cdk8s_gpu.model.versions import Version, version_text

_MIB = 2**20
_OLDEST_ADVISED: Version = (4, 8, 4)
"""The releases before this one exit on a node whose runtime drops DCGM from the linker's cache."""


def _misdirected_probes(cluster: ClusterView, workload: Workload) -> Findings:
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
                yield Finding("error", workload, problem, remedy, ["port", probe_prop(name)])


def _misconfigured(cluster: ClusterView, workload: Workload) -> Findings:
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
    yield from _refused_mig_monitoring(workload)
    yield from _short_of_memory(cluster, workload)
    yield from misplaced_socket(cluster, workload)
    yield from unnamed_workloads(cluster, workload)


def _too_old(cluster: ClusterView, workload: Workload) -> Findings:
    release, fixed = _release(workload), (4, 8, 3)
    if not release or release >= fixed:
        return
    image, remedy = f"release {version_text(release)}", f"Use release {version_text(_OLDEST_ADVISED)} or later."
    if "://" in (settings.ENGINE.value_in(workload) or ""):
        problem = f"Its engine's address is a URI, and {image} takes only host:port."
        yield Finding("error", workload, problem, remedy, ["image"])
    if settings.DRA.is_on_in(workload) and (cluster.kubernetes or ()) >= (1, 34):
        problem = f"DRA is on, and {image} reads only resource.k8s.io/v1beta1, which is off by default."
        yield Finding("warning", workload, problem, remedy, ["image"])


def _release(workload: Workload) -> Version:
    return release_of(workload.agent_container.get("image", ""))


def _counters(objects: Objects, workload: Workload) -> list[Line]:
    """Returns the exporter's counters, if its counter file is in the input."""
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
            advised = max(SINCE[line.field], _OLDEST_ADVISED)
            remedy = f"Take it out of the list, or use release {version_text(advised)} or later."
            yield Finding("error", workload, problem, remedy, ["counters", "image"])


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
        yield Finding("error", workload, problem, "Give a colon and a port, such as :9400.", ["port"])
    engine = settings.ENGINE.value_in(workload)
    if engine and not settings.ENGINE_ADDRESS.fullmatch(engine):
        problem = f"Its engine's address is {shown(engine)}, and it exits if it cannot connect."
        yield Finding("error", workload, problem, "Give a host and a port, such as dcgm:5555.", ["host_engine"])
    if (id_type := settings.ID_TYPE.value_in(workload)) not in (None, "", "uid", "device-name"):
        problem = f"Its type of GPU id is {shown(id_type)}, with which it can match no GPU to a pod."
        yield Finding("warning", workload, problem, "Give uid or device-name.", ["gpu_id_type"])
    unlisted = settings.POD_LABELS.is_on_in(workload) and settings.POD_LABEL_PATTERNS.value_in(workload) == ""
    if unlisted and _release(workload) >= (4, 9):
        problem = "Pod labels are on with no allowlist, which release 4.9 requires."
        remedy = f"Set {settings.POD_LABEL_PATTERNS.variable}."
        yield Finding("error", workload, problem, remedy, ["pod_label_patterns"])


def _lacking_privilege(workload: Workload, counters: list[Line]) -> Findings:
    security = workload.agent_container.get("securityContext", {})
    admin = has_sys_admin(workload.agent_container)
    user = security.get("runAsUser", workload.pod.get("securityContext", {}).get("runAsUser"))
    if has_profiling(counters) and settings.ENGINE.value_in(workload) == "" and (user or not admin):
        yield Finding(
            "error",
            workload,
            "Its counter list has profiling fields, which only root with SYS_ADMIN can read.",
            "Run it as root with that capability, or take the DCGM_FI_PROF_* fields out.",
            ["security_context", Prop("profiling", "False")],
        )


def _refused_mig_monitoring(workload: Workload) -> Findings:
    container = workload.agent_container
    devices = env_value(container, "NVIDIA_MIG_MONITOR_DEVICES")
    if devices is None and _release(workload) >= (4, 9) and "envFrom" not in container:
        devices = "all"  # The image sets this.
    if devices and not has_sys_admin(container):
        yield Finding(
            "warning",  # A runtime in CDI mode does not run that hook.
            workload,
            "It asks to monitor MIG devices without SYS_ADMIN, so NVIDIA's legacy runtime hook does not start it.",
            "Set NVIDIA_MIG_MONITOR_DEVICES to an empty value, or add that capability.",
            ["security_context"],
        )


def _short_of_memory(cluster: ClusterView, workload: Workload) -> Findings:
    limit = dig(workload.agent_container, "resources", "limits", "memory")
    amount = amount_of(str(limit))
    # An engine elsewhere takes its memory with it, and the figures are those of release 4.
    if not amount or amount >= 1000 * _MIB or settings.ENGINE.value_in(workload) or () < _release(workload) < (4,):
        return
    sizes = ((group, group.node.hardware) for group in reached(cluster, workload))
    large = [group for group, hardware in sizes if (hardware.gpu_count or hardware.advertised or 0) >= 8]
    if large or amount < 512 * _MIB:
        where = f", as on {name_nodes(large)}" if large else ""
        problem = (
            f"Its memory limit is {limit}. It is reported to use 400 to 510Mi, "
            f"and to be killed at 512Mi with eight GPUs{where}."
        )
        yield Finding("warning", workload, problem, "Raise the limit to 1Gi, or remove it.", ["resources"])


def unnamed_workloads(cluster: ClusterView, exporter: Workload) -> Findings:
    """Reports settings that do not fit the way in which GPUs are handed out, so that series name no pod."""
    if settings.KUBERNETES.is_on_in(exporter):
        yield from _mismatched_ids(cluster, exporter)
        yield from _unseen_sharing(cluster, exporter)
        yield from _unseen_processes(cluster, exporter)
        yield from _unseen_claims(cluster, exporter)


def _nvidia_workloads(cluster: ClusterView, job: Job) -> list[Workload]:
    workloads = (*cluster.inventory.workloads, *cluster.inventory.daemon_sets)  # The latter has the operands too.
    return [workload for workload in dict.fromkeys(workloads) if workload.job == job and workload.vendor == "nvidia"]


def _name_of(workload: Workload) -> str:
    return f"the operator's {workload.name}" if workload.by_operator else str(workload)


def _setting_remedy(exporter: Workload, *assignments: str) -> str:
    where = " in spec.dcgmExporter.env" if exporter.by_operator else ""
    return f"Set {' and '.join(assignments)}{where}"


def _plugins_beside(cluster: ClusterView, exporter: Workload, program: Program) -> list[Workload]:
    """Returns the plugins on the exporter's nodes. With no node known, a sole plugin and a sole exporter are paired."""
    plugins, exporters = _nvidia_workloads(cluster, Job.PLUGIN), _nvidia_workloads(cluster, Job.METRICS)
    paired = not cluster.groups and len(plugins) == len(exporters) == 1
    alike = (plugin for plugin in plugins if plugin.runs(program))
    return [plugin for plugin in alike if paired or meeting(cluster, plugin, exporter)]


def _mismatched_ids(cluster: ClusterView, exporter: Workload) -> Findings:
    owners = []
    for program, ids in ((GKE_PLUGIN, "device-name"), (NVIDIA_PLUGIN, "uid")):
        owners += [(_name_of(plugin), ids) for plugin in _plugins_beside(cluster, exporter, program)]
    served: list[Group | None] = [group for group in reached(cluster, exporter) if group.has_platform_plugin()]
    if not (owners or cluster.groups):
        served = [None]  # No node is known, so the cluster's platform stands for them all.
    for group in served:
        if (platform := cluster.platform_of(exporter, group)) and platform.own_device_plugin:
            owners.append((f"{platform.name}'s own plugin", platform.own_device_plugin_ids))
    actual = settings.ID_TYPE.value_in(exporter, "uid")
    subject = "Its exporter" if exporter.by_operator else "It"
    for owner, ids in dict.fromkeys(owners):
        if actual in ("uid", "device-name") and ids != actual:
            problem = (
                f"{subject} matches GPUs to pods by {actual}, and {owner} names them by {ids}. "
                "Its series will name no pod."
            )
            remedy = _setting_remedy(exporter, f"{settings.ID_TYPE.variable}={ids}")
            remedy += ", with one exporter for the nodes of each plugin."
            yield Finding("warning", exporter, problem, remedy, ["gpu_id_type"])


def _unseen_sharing(cluster: ClusterView, exporter: Workload) -> Findings:
    inventory, names = cluster.inventory, settings.RESOURCE_NAMES.value_in(exporter)
    for plugin in _plugins_beside(cluster, exporter, NVIDIA_PLUGIN):
        nodes = [group.node.labels for group in reached(cluster, exporter) if group.fits(plugin)] or [{}]
        shared = [labels for labels in nodes if sharing_strategy(inventory, plugin, labels) not in (None, "none")]
        configs = [nvidia_config(inventory, plugin, labels) for labels in shared]
        renamed = any(dig(one, "sharing", way, "renameByDefault") for one in configs for way in ("mps", "timeSlicing"))
        missing = []
        if settings.VIRTUAL_GPUS.is_on_in(exporter) is False:
            missing.append(f"{settings.VIRTUAL_GPUS.variable}=true")
        if renamed and names is not None and settings.SHARED_RESOURCE not in names:
            missing.append(f"{settings.RESOURCE_NAMES.variable}={settings.SHARED_RESOURCE}")
        if shared and missing:
            sharer = f"The operator's {plugin.name}" if plugin.by_operator else str(plugin)
            reader = _name_of(exporter) if exporter.by_operator else "this exporter"
            problem = f"{sharer} shares GPUs among pods, and {reader} will not name each of those pods."
            yield Finding(
                "warning", exporter, problem, f"{_setting_remedy(exporter, *missing)}.", [Prop("shared_gpus", "True")]
            )


def _unseen_processes(cluster: ClusterView, exporter: Workload) -> Findings:
    """Reports an exporter that splits a shared GPU's use among pods, as it does from 4.8.2, and cannot see them."""
    if not settings.VIRTUAL_GPUS.is_on_in(exporter) or () < _release(exporter) < (4, 8, 2):
        return
    missing = [] if exporter.pod.get("hostPID") else ["hostPID"]
    if all(setting.is_on_in(exporter) is False for setting in (settings.POD_UID, settings.POD_LABELS, settings.DRA)):
        missing.append("enablePodUID" if exporter.by_operator else settings.POD_UID.variable)
    if missing:
        subject, where = ("Its exporter", " in spec.dcgmExporter") if exporter.by_operator else ("It", "")
        problem = f"{subject} cannot tell whose processes use a shared GPU, so each pod's utilisation and memory are 0."
        remedy = f"Turn on {' and '.join(missing)}{where}."
        yield Finding("warning", exporter, problem, remedy, [Prop("shared_gpus", "True")])


def _unseen_claims(cluster: ClusterView, exporter: Workload) -> Findings:
    """Reports that no exporter reads DRA claims. One that does is enough, since DRA may serve only some nodes."""
    claimable = cluster.inventory.find("resource.k8s.io", "DeviceClass", "", "gpu.nvidia.com")
    if claimable and all(
        settings.DRA.is_on_in(workload) is False for workload in _nvidia_workloads(cluster, Job.METRICS)
    ):
        series = "its exporter's series" if exporter.by_operator else "its series"
        problem = f"Pods can claim GPUs through the DeviceClass gpu.nvidia.com, and {series} will not name them."
        remedy = (
            _setting_remedy(exporter, f"{settings.DRA.variable}=true") + ", and let it read pods and ResourceSlices."
        )
        props = [Prop("dra", "True")]
        if exporter.by_operator:
            remedy += " Or turn that exporter off, and run your own."
            props += [Prop("MetricsExporter", is_construct=True), Prop("dra", "True", of="its exporter")]
        yield Finding("warning", exporter, problem, remedy, props)


CHECKS = (
    for_programs("agent-config", _misconfigured, EXPORTER),
    for_programs("agent-version", _too_old, EXPORTER),
    for_programs("probe-port", _misdirected_probes, EXPORTER),
    for_programs("wrong-node", miscounting_alert, EXPORTER),
)
