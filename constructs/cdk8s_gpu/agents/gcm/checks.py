"""Checks the monitors of GCM's health agent and of node-problem-detector, in anyone's YAML."""

import re

from cdk8s_gpu.agents.gcm.description import DETECTOR, HEALTH, owner_of
from cdk8s_gpu.analysis.checks.base import ClusterView, for_programs, name_nodes
from cdk8s_gpu.analysis.checks.shared_nodes import reached
from cdk8s_gpu.analysis.finding import Finding, Findings, Severity
from cdk8s_gpu.analysis.inventory import Workload, dig, flag
from cdk8s_gpu.analysis.placement import Group
from cdk8s_gpu.analysis.placement.configs import config_at
from cdk8s_gpu.model import Json
from cdk8s_gpu.model.manifests import mappings_at

_EXPECTED_GPUS = re.compile(r"""--gpu_num(?:=|["',\s]+)([0-9]{1,4})\b""")

_SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}
_DURATION_PART = r"([0-9]{1,9}(?:\.[0-9]+)?)(h|ms|m|s)"


def _wrong_gpu_count(cluster: ClusterView, workload: Workload) -> Findings:
    counted = [group for group in reached(cluster, workload) if group.node.hardware.gpu_count]
    files = cluster.inventory.mounted(workload, workload.agent_container).files if counted else {}
    expected = {int(number) for text in files.values() for number in _EXPECTED_GPUS.findall(text)}
    fitting = [group.node for group in counted if group.node.hardware.gpu_count in expected]
    wrong: dict[tuple[Severity, int | None], list[Group]] = {}
    for group in counted if expected else ():
        node = group.node
        if node.hardware.gpu_count not in expected:
            # A real node that differs from the rest of its pool may have lost a GPU, which the agent should report.
            is_odd_one = not node.declared and any(node.pool == other.pool != "" for other in fitting)
            wrong.setdefault(("warning" if is_odd_one else "error", node.hardware.gpu_count), []).append(group)
    for (severity, count), groups in wrong.items():
        yield Finding(
            severity,
            workload,
            f"It expects {min(expected)} GPUs in a node, "
            f"and would report {name_nodes(groups)}, with {count}, as faulty.",
            f"Give these nodes a check with --gpu_num={count}. Without gpu_count, GcmAgent takes each node's own.",
            ["gpu_count"],
        )


def _bad_monitors(cluster: ClusterView, workload: Workload) -> Findings:
    paths = flag(workload.agent_arguments() or (), "config.custom-plugin-monitor", "custom-plugin-monitors") or ""
    for path in filter(None, paths.split(",")):
        if config := config_at(cluster.inventory, workload, path):
            yield from _bad_monitor(workload, path, config, is_only_one=path == paths)


def _bad_monitor(workload: Workload, path: str, config: Json, *, is_only_one: bool) -> Findings:
    def finding(severity: Severity, problem: str, remedy: str) -> Finding:
        return Finding(severity, workload, f"In {path}, {problem}.", remedy)

    rules = mappings_at(config, "rules")
    conditions = [str(condition.get("type")) for condition in mappings_at(config, "conditions")]
    limit = dig(config, "pluginConfig", "timeout") or "5s"
    if not rules:
        has_no_other_work = is_only_one and workload.runs(HEALTH)
        severity: Severity = "error" if has_no_other_work else "warning"
        yield finding(severity, "there is no rule, so nothing is reported", "Add a rule.")
    for rule in rules:
        name = rule.get("condition") or rule.get("reason")
        own_seconds, limit_seconds = _seconds(rule.get("timeout")), _seconds(limit)
        if own_seconds and limit_seconds and own_seconds > limit_seconds:
            problem = f"the time-out of {name} is {rule['timeout']}, above the monitor's {limit}"
            yield finding("error", f"{problem}. The detector exits on that", "Lower it, or raise pluginConfig.timeout.")
        if rule.get("type") == "permanent" and name not in conditions:  # Its result never reaches the node.
            yield finding("error", f"a rule sets {name}, which is not among the conditions", "List that condition.")
    for name in dict.fromkeys(conditions):
        if conditions.count(name) > 1:
            yield finding("warning", f"the condition {name} is there twice", "Rename one.")
        if owner := owner_of(name):
            # A check that passes sets its condition to False, which for such a name means that the node is broken.
            severity = "error" if name.endswith(("Ready", "Healthy")) else "warning"
            problem = f"a check would overwrite {name}, which {owner} itself sets"
            yield finding(severity, problem, "Give it a name of its own.")


def _seconds(duration: object) -> float | None:
    if not (isinstance(duration, str) and re.fullmatch(f"({_DURATION_PART})+", duration)):
        return None
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_DURATION_PART, duration))


CHECKS = (
    for_programs("wrong-node", _wrong_gpu_count, HEALTH),
    for_programs("agent-config", _bad_monitors, HEALTH, DETECTOR),
)
