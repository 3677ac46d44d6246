"""What GcmAgent's props refuse in the monitor's config, found in anyone's YAML."""

import re
from collections.abc import Iterator

from cdk8s_gpu.analysis.checks.base import ClusterView
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Workload, dig, flag
from cdk8s_gpu.analysis.placement.configs import config_at
from cdk8s_gpu.model import Json
from cdk8s_gpu.model.manifests import mappings_at

KUBERNETES_CONDITIONS = ("Ready", "MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable")

_SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}
_PART = r"([0-9]{1,9}(?:\.[0-9]+)?)(h|ms|m|s)"


def bad_monitors(cluster: ClusterView, workload: Workload) -> Findings:
    paths = flag(workload.agent_arguments() or (), "config.custom-plugin-monitor", "custom-plugin-monitors") or ""
    for path in filter(None, paths.split(",")):
        if config := config_at(cluster.inventory, workload, path):
            for problem, remedy, exits in _problems(config):
                outcome = " The detector exits on that." if exits else ""
                yield Finding("error" if exits else "warning", workload, f"In {path}, {problem}.{outcome}", remedy)


def _problems(config: Json) -> Iterator[tuple[str, str, bool]]:
    rules = mappings_at(config, "rules")
    conditions = [str(condition.get("type")) for condition in mappings_at(config, "conditions")]
    limit = dig(config, "pluginConfig", "timeout") or "5s"
    if not rules:
        yield "there is no rule, so nothing is reported", "Add a rule.", False
    for rule in rules:
        name, own, most = rule.get("condition") or rule.get("reason"), _seconds(rule.get("timeout")), _seconds(limit)
        if own and most and own > most:
            problem = f"the time-out of {name} is {rule['timeout']}, above the monitor's {limit}"
            yield problem, "Lower it, or raise pluginConfig.timeout.", True
        if rule.get("type") == "permanent" and name not in conditions:
            yield f"a rule sets {name}, which is not among the conditions", "List that condition.", False
    for name in dict.fromkeys(conditions):
        if conditions.count(name) > 1:
            yield f"the condition {name} is there twice", "Rename one.", False
        if name in KUBERNETES_CONDITIONS:
            yield f"a check would overwrite {name}, which Kubernetes itself sets", "Give it a name of its own.", False


def _seconds(duration: object) -> float | None:
    if not (isinstance(duration, str) and re.fullmatch(f"({_PART})+", duration)):
        return None
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_PART, duration))
