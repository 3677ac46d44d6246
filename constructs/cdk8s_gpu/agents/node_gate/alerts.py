"""The alerts about held nodes. They read kube-state-metrics, so they also fire while the controller is down."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from cdk8s_gpu.agents.node_gate.description import FAULT, NOT_READY
from cdk8s_gpu.agents.node_gate.scopes import Scope
from cdk8s_gpu.model import Json
from cdk8s_gpu.render.monitoring import alert

_TOO_LONG = "30m"
"""It leaves time for a driver to be built, and for the health agent's first round."""
_LARGE_SHARE = 0.2
"""At this share, Karpenter and EKS stop repairing nodes, and suspect the check."""

_TAINTED = f'kube_node_spec_taint{{key=~"{NOT_READY.key}|{FAULT.key}"}}'
_NEW = f'kube_node_spec_taint{{key="{NOT_READY.key}"}}'
# A pool that grows from zero is all new nodes, so those count only once they are overdue.
_OUT_OF_USE = f'kube_node_spec_taint{{key="{FAULT.key}"}} or ({_NEW} and on (node) {_NEW} offset {_TOO_LONG})'
_SUSPECT_THE_CHECK = "The controller has no limit. Suspect a wrong check or a bad driver before the hardware."


def alerts(scopes: Sequence[Scope], conditions: Iterable[str]) -> Iterator[Json]:
    """Yields the alerts for the gated pools. `conditions` are those that the rules name."""
    summary = "{{ $labels.node }} has had the taint {{ $labels.key }} for " + f"{_TOO_LONG}, and gets no new pods."
    held = alert("GpuNodeHeld", f"max by (node, key) ({_TAINTED})", summary, wait=_TOO_LONG)
    yield _described(held, "Read the node's conditions. If they pass, read the readiness controller's log.")
    # Only a node's labels tell its pool, and kube-state-metrics exports none unasked. This alert needs none.
    reporting = f'kube_node_status_condition{{condition=~"{"|".join(sorted(set(conditions)))}"}}'
    yield _large_share("GpuFleetHeld", f"{reporting} or {_TAINTED}", "the gated nodes")
    for scope in scopes:
        if scope.labels:
            name = re.sub(r"[^\w .-]", "_", scope.pool)  # Prometheus reads labels and annotations as templates.
            rule = _large_share("GpuPoolHeld", f"kube_node_labels{{{_matchers(scope.labels)}}}", f"the pool {name}")
            yield {**rule, "labels": {**rule["labels"], "pool": name}}


def _large_share(name: str, members: str, whose: str) -> Json:
    held = f"count(count by (node) (({_OUT_OF_USE}) and on (node) ({members})))"
    expression = f"({held} > 1) / count(count by (node) ({members})) > {_LARGE_SHARE}"
    summary = "Readiness taints keep new pods off {{ $value | humanizePercentage }} of " + f"{whose}."
    return _described(alert(name, expression, summary, "critical", "5m"), _SUSPECT_THE_CHECK)


def _matchers(labels: Mapping[str, str]) -> str:
    """Returns matchers for node labels, whose keys kube-state-metrics writes in snake case."""
    matchers = []
    for key, value in labels.items():
        words = re.sub(r"([a-z0-9])([A-Z])", r"\1_\2", re.sub(r"\W", "_", key))
        matchers.append(f'label_{words.lower()}="{value}"')
    return ",".join(matchers)


def _described(rule: Json, action: str) -> Json:
    return {**rule, "annotations": {**rule["annotations"], "description": action}}
