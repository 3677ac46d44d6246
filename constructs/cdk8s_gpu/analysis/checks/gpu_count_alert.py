"""An exporter whose alert expects another number of GPUs than its nodes have."""

import re
from collections.abc import Iterator

from cdk8s_gpu.analysis.checks.base import ClusterView, name_nodes
from cdk8s_gpu.analysis.checks.shared_nodes import reached
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Inventory, Workload, dig
from cdk8s_gpu.analysis.placement import Group
from cdk8s_gpu.model.manifests import list_at

_ALERT = "GpuMissing"
_RULE_KINDS = {("monitoring.coreos.com", "PrometheusRule"): "/", ("monitoring.googleapis.com", "ClusterRules"): "."}
"""With what joins an exporter's namespace and name in the label `job`."""


def miscounting_alert(cluster: ClusterView, exporter: Workload) -> Findings:
    by_count: dict[int, list[Group]] = {}
    for group in reached(cluster, exporter):
        if (hardware := group.node.hardware).gpu_count and hardware.has(exporter.vendor):
            by_count.setdefault(hardware.gpu_count, []).append(group)
    for expected in _expected_counts(cluster.inventory, exporter):
        for count in sorted(by_count.keys() - {expected}):
            outcome = "would always fire for" if count < expected else "would overlook a lost GPU on"
            yield Finding(
                "warning",
                exporter,
                f"Its alert {_ALERT} expects {expected} GPU{'s' if expected > 1 else ''} in a node, "
                f"and {outcome} {name_nodes(by_count[count])}, with {count}.",
                f"Make the alert expect {count} there, with one exporter for each size of node.",
                ["gpu_count", "name", "pools"],
            )


def _expected_counts(inventory: Inventory, exporter: Workload) -> Iterator[int]:
    for kind, separator in _RULE_KINDS.items():
        scope = f'job="{exporter.namespace}{separator}{exporter.name}"'
        groups = (group for obj in inventory.of_kind(*kind) for group in list_at(obj.spec, "groups"))
        for rule in (rule for group in groups for rule in list_at(group, "rules") if dig(rule, "alert") == _ALERT):
            expression = str(dig(rule, "expr"))
            if scope in expression and (found := re.search(r"< *([0-9]{1,4})\s*$", expression)):
                yield int(found[1])
