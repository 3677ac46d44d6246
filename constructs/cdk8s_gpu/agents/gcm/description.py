"""The facts of GCM, and of node-problem-detector, which runs its health checks."""

import functools
import json
import posixpath
import re
from collections.abc import Iterator, Sequence

from cdk8s_gpu.analysis.descriptions import ANY_ADDRESS, LOOPBACK, Job, Listener, Right
from cdk8s_gpu.analysis.inventory import Container, Description, Objects, Program, Workload, flag
from cdk8s_gpu.analysis.inventory.command_line import invocations, port_flag, script_commands, without_prefixes
from cdk8s_gpu.model.manifests import dig, list_at
from cdk8s_gpu.model.versions import Version
from cdk8s_gpu.platforms._presets import PRESETS

PROMETHEUS_PORT = 20257
ENGINE_PORT = 5555
HARDWARE_XIDS = (46, 48, 54, 62, 64, 74, 79, 95, 110, 119, 120, 136, 140, 143, 151, 155, 156, 158)
"""The XIDs for which NVIDIA's first step is to reset, restart or inspect the hardware, and which AWS takes as fatal."""
PASSED = "GcmChecksPassed"
"""The one condition that is `True` on a sound node."""
KUBERNETES_CONDITIONS = ("Ready", "MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable")
RIGHTS = (
    Right("", "nodes", "get list", spare="list"),
    Right("", "nodes/status", "patch"),
    Right("", "events", "create patch update", spare="update"),
)

_NAME = "node-problem-detector"
_HOST_ENGINE = "nv-hostengine"
_MONITOR_FLAG = re.compile(
    r"""--(?:config\.(?:custom-plugin|system-log)-monitor|(?:custom-plugin|system-log)-monitors)[=\s]+([^\s;&|)]+)"""
)


def owner_of(condition: str) -> str:
    """Returns who reports a node condition and acts on it, if that is Kubernetes or a platform, or an empty string."""
    if condition in KUBERNETES_CONDITIONS:
        return "Kubernetes"
    return next((preset.name.upper() for preset in PRESETS.values() if condition in preset.own_conditions), "")


def _listeners(version: Version, arguments: Sequence[str]) -> list[Listener]:
    health, metrics = _address_in(arguments, "address"), _address_in(arguments, "prometheus-address")
    paths = ("/healthz", "/conditions", "/debug/pprof")
    remedy = "Pass --port=0 to node-problem-detector, or another port"
    return [
        Listener(20256, "--port", "extra_args", paths, address=health, remedy=remedy),
        Listener(PROMETHEUS_PORT, "--prometheus-port", "prometheus_port", ("/metrics",), address=metrics),
    ]


def _rights(objects: Objects, workload: Workload) -> Sequence[Right]:
    arguments = workload.agent_arguments()
    if arguments is None or flag(arguments, "enable-k8s-exporter") == "false" or flag(arguments, "apiserver-override"):
        return ()
    return RIGHTS


def conditions(objects: Objects, workload: Workload) -> list[str]:
    """Returns those of the detector's conditions that are `True` on a faulty node."""
    return [name for name in all_conditions(objects, workload) if name != PASSED]


def all_conditions(objects: Objects, workload: Workload) -> list[str]:
    """Returns the node conditions that node-problem-detector reports, from those monitors that are in the input."""
    found: list[str] = []
    for container in workload.pod.get("containers", ()):
        files = objects.mounted(workload, container).files
        line = " ".join([*container.get("command", ()), *container.get("args", ())])
        texts = [line, *(text for path, text in files.items() if path in line)]
        commands = [command for text in texts for command in script_commands(text)]
        started = " ".join(" ".join(command) for command in commands)
        if re.search(r"--enable-k8s-exporter=(?:false|False|FALSE|f|F|0)\b", started):
            continue
        for path in ",".join(_MONITOR_FLAG.findall(started)).split(","):
            found += _declared_conditions(files.get(posixpath.normpath(posixpath.join("/", path)), ""))
    return list(dict.fromkeys(found))


def _declared_conditions(monitor: str) -> list[str]:
    """Returns the conditions in a monitor's file. The detector matches keys in any case, and reads only JSON."""
    try:
        config = json.loads(monitor, object_pairs_hook=lambda pairs: {key.lower(): value for key, value in pairs})
    except (ValueError, RecursionError):
        return []
    types = [dig(condition, "type") for condition in list_at(config, "conditions")]
    return [name for name in types if name and isinstance(name, str)]


def _host_engines(objects: Objects, workload: Workload) -> Iterator[Listener]:
    """Yields the port of each DCGM host engine that a container's command starts, or a script that it names."""
    for container in workload.pod.get("containers", ()):
        words = [*container.get("command", ()), *container.get("args", ())]
        line = " ".join(words)
        scripts = [text for path, text in objects.mounted(workload, container).files.items() if path in line]
        inline_scripts = [word for word in words if " " in word]
        commands: list[Sequence[str]] = [] if inline_scripts else [words]
        for text in (*scripts, *inline_scripts):
            if _HOST_ENGINE in text:
                commands += script_commands(text)
        yield from dict.fromkeys(filter(None, map(_host_engine, commands)))


def _host_engine(words: Sequence[str]) -> Listener | None:
    at = next((index for index, word in enumerate(words) if word.rpartition("/")[2] == _HOST_ENGINE), None)
    if at is None or words[0] in ("echo", "printf", "pgrep", "pkill"):
        return None
    arguments = words[at + 1 :]
    started = without_prefixes(words)[:1] == (_HOST_ENGINE,) or flag(arguments, "p", "port", "b", "bind-interface")
    opens_no_port = flag(arguments, "d", "domain-socket", "t", "term", "terminate", "version", "h", "help") is not None
    port = port_flag(arguments, ENGINE_PORT, "p", "port")
    if not (started and port) or opens_no_port:
        return None
    return Listener(
        port, f"{_HOST_ENGINE} -p", "host_engine_port", address=_address_in(arguments, "b", "bind-interface")
    )


def _address_in(arguments: Sequence[str], *flags: str) -> str:
    """Returns the address that one of the flags binds. Anything but one IPv4 address counts as all addresses."""
    text = flag(arguments, *flags) or LOOPBACK
    return text if re.fullmatch(r"[0-9.]+", text) else ANY_ADDRESS


def _runs_gcm_monitor(container: Container) -> bool:
    runs_detector = any(executable == _NAME for executable, *_ in invocations(container))
    return runs_detector and "gcm_monitor" in " ".join(container.get("args", ()))


_gcm = functools.partial(Program, needs="nvidia", architectures=("amd64",), shares_executable=True)
HEALTH = _gcm(
    title="GCM health agent",
    job=Job.HEALTH,
    image="ghcr.io/facebookresearch/gcm-npd:dcgm4",
    image_names=("gcm-npd",),
    executable=_NAME,
    recognises=_runs_gcm_monitor,
    listeners=_listeners,
    conditions=conditions,
    rights=_rights,
)
_METRICS = _gcm(title="GCM metrics agent", job=Job.PUSHER, image_names=("facebookresearch-gcm",), executable="gcm")
DETECTOR = Program(
    title=_NAME,
    job=Job.PROBLEM_DETECTOR,
    image_names=(_NAME,),
    executable=_NAME,
    listeners=_listeners,
    conditions=conditions,
    rights=_rights,
)
AGENT = Description(programs=(HEALTH, _METRICS, DETECTOR), started_listeners=_host_engines)
