"""What the checks learn from GCM's config and start scripts, in anyone's YAML."""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence

from cdk8s_gpu.analysis.checks.base import ClusterView, name_nodes
from cdk8s_gpu.analysis.checks.shared_nodes import reached
from cdk8s_gpu.analysis.descriptions import ANY_ADDRESS, LOOPBACK, Listener
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Objects, Workload
from cdk8s_gpu.analysis.inventory.command_line import flag, port_flag, script_commands, without_prefixes
from cdk8s_gpu.analysis.placement import Group
from cdk8s_gpu.model.manifests import dig, list_at

ENGINE_PORT = 5555

_HOST_ENGINE = "nv-hostengine"
_EXPECTED_GPUS = re.compile(r"""--gpu_num(?:=|["',\s]+)([0-9]{1,4})\b""")
_MONITOR_FLAG = re.compile(
    r"""--(?:config\.(?:custom-plugin|system-log)-monitor|(?:custom-plugin|system-log)-monitors)[=\s]+([^\s;&|)]+)"""
)


def conditions(objects: Objects, workload: Workload) -> list[str]:
    """The node conditions that node-problem-detector reports, as far as its monitors' files are in the input."""
    found: list[str] = []
    for container in workload.pod.get("containers", ()):
        files = objects.mounted(workload, container).files
        line = " ".join([*container.get("command", ()), *container.get("args", ())])
        texts = [line, *(text for path, text in files.items() if path in line)]
        started = " ".join(word for text in texts for command in script_commands(text) for word in command)
        if re.search(r"--enable-k8s-exporter=(?:false|False|FALSE|f|F|0)\b", started):
            continue
        for path in ",".join(_MONITOR_FLAG.findall(started)).split(","):
            found += _declared(files.get(posixpath.normpath(posixpath.join("/", path)), ""))
    return list(dict.fromkeys(found))


def _declared(monitor: str) -> list[str]:
    """The detector matches keys in any case, and does not start on a file that is not JSON."""
    try:
        config = json.loads(monitor, object_pairs_hook=lambda pairs: {key.lower(): value for key, value in pairs})
    except (ValueError, RecursionError):
        return []
    types = [dig(condition, "type") for condition in list_at(config, "conditions")]
    return [name for name in types if name and isinstance(name, str)]


def miscounted(cluster: ClusterView, workload: Workload) -> Findings:
    by_count: dict[int, list[Group]] = {}
    for group in reached(cluster, workload):
        if group.node.hardware.gpu_count:
            by_count.setdefault(group.node.hardware.gpu_count, []).append(group)
    files = cluster.inventory.mounted(workload, workload.agent_container).files if by_count else {}
    expected = {int(number) for text in files.values() for number in _EXPECTED_GPUS.findall(text)}
    for count, groups in by_count.items():
        if expected and count not in expected:
            yield Finding(
                "warning",
                workload,
                f"It expects {min(expected)} GPUs in a node, "
                f"and would report {name_nodes(groups)}, with {count}, as faulty.",
                f"Pass --gpu_num={count} to the check, with one agent for each size of node.",
                ["gpu_count", "name", "node_selector"],
            )


def host_engines(objects: Objects, workload: Workload) -> Iterator[Listener]:
    """DCGM host engines that a container's command, or a script that it names, starts."""
    for container in workload.pod.get("containers", ()):
        words = [*container.get("command", ()), *container.get("args", ())]
        line = " ".join(words)
        scripts = [text for path, text in objects.mounted(workload, container).files.items() if path in line]
        commands: list[Sequence[str]] = [] if any(" " in word for word in words) else [words]
        for text in (*scripts, *(word for word in words if " " in word)):
            commands += script_commands(text) if _HOST_ENGINE in text else ()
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
        port, f"{_HOST_ENGINE} -p", "host_engine_port", address=address_in(arguments, "b", "bind-interface")
    )


def address_in(arguments: Sequence[str], *flags: str) -> str:
    """Anything but one IPv4 address is taken to be all of them."""
    text = flag(arguments, *flags) or LOOPBACK
    return text if re.fullmatch(r"[0-9.]+", text) else ANY_ADDRESS
