"""The alerts that every vendor's exporter has. Each says what happened, and what to do."""

from cdk8s_gpu.model.manifests import Json
from cdk8s_gpu.render.monitoring import alert

RESET = "Drain the node, and reset the GPU or reboot. If it recurs, have the GPU replaced."

_NODE = "{{ $labels.node }}"


def gpu_alert(name: str, expression: str, what: str, action: str, severity: str = "warning", wait: str = "0s") -> Json:
    """Returns an alert about one GPU. The expression's result must have the labels `node` and `gpu`."""
    return _with_action(
        alert(name, expression, f"GPU {{{{ $labels.gpu }}}} of {_NODE} {what}.", severity, wait), action
    )


def absence_alerts(series: str, gpu: str, model: str, expected: int, scope: str) -> list[Json]:
    """Returns the alerts for a missing GPU and a missing exporter.

    Every GPU has `series`, in which `gpu` and `model` are the names of labels. `expected` is the number of GPUs in a
    node, or 0 if that is not known.
    """
    # A cloud may give a node's name to a smaller machine, so the model must be the same too.
    count = f"count by (node, {model}) (count by (node, {model}, {gpu}) ({series}))"
    in_node = f"count by (node) (count by (node, {gpu}) ({series}))"
    fewer = f"{in_node} < {expected}" if expected else f"{count} < max_over_time({count}[6h:1m])"
    scraped = f"max by (node) (up{{{scope}}})"
    return [
        _with_action(
            alert("GpuMissing", fewer, f"{_NODE} has only {{{{ $value }}}} of its GPUs.", "critical", "5m"),
            "Drain the node, read its kernel log, and reboot it. If the GPU stays away, have the node repaired.",
        ),
        _with_action(
            alert("GpuNoneVisible", f"{scraped} == 1 unless on (node) {series}", f"{_NODE} shows no GPU.", "critical"),
            "Check that the node's driver is loaded, and read the exporter's log.",
        ),
        _with_action(
            alert("GpuExporterDown", f"{scraped} == 0", f"The exporter on {_NODE} cannot be scraped."),
            "No other GPU alert can fire for this node. Read the exporter's log, and check the network policies.",
        ),
    ]


def _with_action(rule: Json, action: str) -> Json:
    return {**rule, "annotations": {**rule["annotations"], "description": action}}
