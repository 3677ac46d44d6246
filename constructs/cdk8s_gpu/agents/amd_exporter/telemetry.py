"""The alerts and the dashboard's queries for AMD's exporter, whether it runs alone or under AMD's operator."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from cdk8s_gpu.model.manifests import Json
from cdk8s_gpu.render.dashboard import GpuQueries, Panel
from cdk8s_gpu.render.gpu_alerts import RESET, absence_alerts, gpu_alert
from cdk8s_gpu.render.monitoring import Telemetry

_USUAL_PREFIXES = ("", "amd_")  # The program's default is none, and the config in AMD's chart has the other.


def telemetry(prefix: str = "", gpu_count: int = 0) -> Telemetry:
    prefixes = (prefix,) if prefix else _USUAL_PREFIXES
    return Telemetry("AMD GPUs", functools.partial(_alerts, prefixes, gpu_count), functools.partial(_queries, prefixes))


class _Series(NamedTuple):
    """Selects one exporter's series. Each name is spelt out, as Google's managed Prometheus takes no pattern for it."""

    prefixes: Sequence[str]
    scope: str

    def __call__(self, name: str, template: str = "{}") -> str:
        choices = [template.format(f"{prefix}{name}{{{self.scope}}}") for prefix in self.prefixes]
        return f"({' or '.join(choices)})"


def _with_gpu(expression: str) -> str:
    """Copies AMD's label `gpu_id` to `gpu`, which the alerts and the dashboard read."""
    return f'label_replace({expression}, "gpu", "$1", "gpu_id", "(.*)")'


def _per_gpu(expression: str) -> str:
    return f"max by (node, gpu) ({_with_gpu(expression)})"


def _throttled(series: _Series) -> str:
    """Returns a query for the share of time in which a GPU was too hot. Only MI300 and later count that."""
    hot = _per_gpu(series("gpu_violation_processor_hot_residency_accumulated", "rate({}[5m])"))
    samples = _per_gpu(series("gpu_violation_current_accumulated_counter", "rate({}[5m])"))
    return f"{hot} / {samples}"


def _alerts(prefixes: Sequence[str], gpu_count: int, scope: str) -> list[Json]:
    series = _Series(prefixes, scope)
    # The partitions of a GPU have ids of their own, and one serial number. A virtual function has no serial number.
    by_device = f'label_replace({_with_gpu(series("gpu_health"))}, "gpu", "$1", "serial_number", "(.+)")'
    return [
        gpu_alert("GpuUnhealthy", _per_gpu(f"{series('gpu_health')} == 0"), "is unhealthy", RESET, "critical", "1m"),
        gpu_alert(
            "GpuUncorrectableEcc",
            _per_gpu(f"{series('gpu_ecc_uncorrect_total')} > 0"),
            "had an uncorrectable ECC error",
            RESET,
            "critical",
        ),
        gpu_alert(
            "GpuThermalThrottling",
            f"{_throttled(series)} > 0.1",
            "is slowed by heat for {{ $value | humanizePercentage }} of the time",
            "Check the node's cooling. In a cloud, replace the node.",
            wait="15m",
        ),
        *absence_alerts(by_device, "gpu", "card_model", gpu_count, scope),
    ]


def _queries(prefixes: Sequence[str], scope: str) -> GpuQueries:
    series = _Series(prefixes, scope)
    return GpuQueries(
        part="gpu_partition_id",
        faulty=_with_gpu(f"{series('gpu_health')} == 0"),
        utilisation=_with_gpu(series("gpu_gfx_activity")),
        memory_bytes=_with_gpu(f"{series('gpu_used_vram')} * 1048576"),
        temperature=_with_gpu(f"{series('gpu_junction_temperature')} or {series('gpu_edge_temperature')}"),
        power=_with_gpu(series("gpu_power_usage")),
        health=[
            Panel("Uncorrectable ECC errors", _per_gpu(series("gpu_ecc_uncorrect_total"))),
            Panel("Time throttled by heat", _throttled(series), unit="percentunit"),
        ],
    )
