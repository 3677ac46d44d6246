"""The alerts and the dashboard's queries for the DCGM exporter.

Each groups by node and GPU first, since pods come and go, and sharing and MIG repeat a GPU's series.
"""

import functools
import re
from collections.abc import Container, Sequence

from cdk8s_gpu.agents.gcm.description import HARDWARE_XIDS
from cdk8s_gpu.agents.gcm.report import HealthReport
from cdk8s_gpu.model.manifests import Json
from cdk8s_gpu.render.dashboard import GpuQueries, Panel
from cdk8s_gpu.render.gpu_alerts import RESET, absence_alerts, gpu_alert
from cdk8s_gpu.render.monitoring import Telemetry
from cdk8s_gpu.render.target import Target

_GPU = "node, gpu, UUID"
_APPLICATION_XIDS = "13|31|43|45|68|109"
_SLOWDOWNS = "hw_slowdown|hw_thermal|hw_power_brake"  # A power cap is normal under load, and idling is an event too.
_NVLINK = [f"DCGM_FI_DEV_NVLINK_RECOVERY_{end}" for end in ("ERROR_COUNT_TOTAL", "TOTAL", "FAILED_TOTAL")]
_BASIC_FIELDS = (
    *(f"DCGM_FI_DEV_{field}" for field in ("GPU_TEMP", "GPU_UTIL", "FB_USED", "POWER_USAGE")),
    *(f"DCGM_FI_PROF_{field}_ACTIVE" for field in ("GR_ENGINE", "PIPE_TENSOR", "DRAM")),
)
_LAST_XID = "DCGM_FI_DEV_XID_ERRORS"
_RECENT_XIDS = "DCGM_EXP_XID_ERRORS_COUNT"


def for_counters(target: Target, usable: Container[str], gpu_count: int = 0) -> Telemetry:
    """Returns the alerts and queries that an exporter with these fields can feed. Its hardware XIDs are GCM's."""
    xids = sorted({xid for report in target.published(HealthReport) for xid in report.xids}) or HARDWARE_XIDS
    alerts = functools.partial(_alerts, usable, xids, gpu_count)
    return Telemetry("NVIDIA GPUs", alerts, functools.partial(_queries, usable))


def for_default_counters(target: Target, *, reports_faults: bool = True, gpu_count: int = 0) -> Telemetry:
    """Returns the alerts and queries for an exporter whose counters are upstream's, or a platform's shorter list."""
    faults = (_LAST_XID, "DCGM_FI_DEV_ROW_REMAP_FAILURE") if reports_faults else ()
    return for_counters(target, (*_BASIC_FIELDS, *faults), gpu_count)


def _is_fed(expression: str, usable: Container[str]) -> bool:
    """Tells whether the exporter has any of the fields that an expression reads."""
    return any(field in usable for field in re.findall(r"DCGM_\w+", expression))


def _alerts(usable: Container[str], hardware_xids: Sequence[int], gpu_count: int, scope: str) -> list[Json]:
    """Returns the alerts. `usable` holds the fields that they may read, and `scope` matches this exporter's series."""

    def xids(matcher: str) -> str:
        return f"max by ({_GPU}, xid) (max_over_time({_RECENT_XIDS}{{{scope},{matcher}}}[5m])) > 0"

    def any_of(*fields: str) -> str:
        return f"max by ({_GPU}) ({' or '.join(f'DCGM_FI_DEV_{field}{{{scope}}} > 0' for field in fields)})"

    recoveries = " or ".join(f"increase({field}{{{scope}}}[15m]) > 0" for field in _NVLINK if field in usable)
    codes = "|".join(map(str, hardware_xids))
    hardware_xid, code = xids(f'xid=~"{codes}"'), "$labels.xid"
    if (
        _RECENT_XIDS not in usable
    ):  # This gauge keeps the last code until the exporter restarts, and hides earlier ones.
        last = " or ".join(f"{_LAST_XID}{{{scope}}} == {xid}" for xid in hardware_xids)
        hardware_xid, code = f"max by ({_GPU}) ({last})", "$value"
    faults = [
        gpu_alert(
            "GpuHardwareXid",
            hardware_xid,
            f"reported XID {{{{ {code} }}}}, which points to the hardware",
            RESET,
            "critical",
        ),
        gpu_alert(
            "GpuOtherXid",
            xids(f'xid!~"0|{codes}|{_APPLICATION_XIDS}"'),
            "reported XID {{ $labels.xid }}",
            "Read the node's kernel log, and look the code up in NVIDIA's XID catalogue.",
        ),
        gpu_alert("GpuUncorrectableEcc", any_of("ECC_DBE_VOL_TOTAL"), "had a double-bit ECC error", RESET, "critical"),
        gpu_alert(
            "GpuRowRemapFailed",
            any_of("ROW_REMAP_FAILURE"),
            "could not remap a faulty row of its memory",
            "Drain the node, and have the GPU replaced.",
            "critical",
        ),
        gpu_alert(
            "GpuRowRemapPending",
            any_of("ROW_REMAP_PENDING", "RETIRED_PENDING"),
            "has faulty memory that stays in use until a reset",
            "Drain the node when its work allows, and reset the GPU or reboot.",
        ),
        gpu_alert(
            "GpuThermalThrottling",
            f"max by ({_GPU}) (rate(DCGM_FI_DEV_THERMAL_VIOLATION{{{scope}}}[5m])) / 1e9 > 0.1",
            "is slowed by heat for {{ $value | humanizePercentage }} of the time",
            "Check the node's cooling. In a cloud, replace the node.",
            wait="15m",
        ),
        gpu_alert(
            "GpuHardwareSlowdown",
            f'max by ({_GPU}, clock_event) (DCGM_EXP_CLOCK_EVENTS_COUNT{{{scope},clock_event=~"{_SLOWDOWNS}"}}) > 0',
            "has cut its clocks for {{ $labels.clock_event }}",
            "Check the node's power supply and cooling. In a cloud, replace the node.",
            wait="10m",
        ),
        gpu_alert(
            "GpuNvlinkErrors",
            f"max by ({_GPU}) ({recoveries})",
            "had to recover an NVLink",
            "Look at the links with `nvidia-smi nvlink --status`. If it recurs, drain the node and have it repaired.",
        ),
    ]
    absences = absence_alerts(f"DCGM_FI_DEV_GPU_TEMP{{{scope}}}", "UUID", "modelName", gpu_count, scope)
    return [*(rule for rule in faults if _is_fed(rule["expr"], usable)), *absences]


def _queries(usable: Container[str], scope: str) -> GpuQueries:
    def series(field: str) -> str:
        return f"DCGM_FI_{field}{{{scope}}}"

    def per_gpu(expression: str) -> str:
        return f"max by (node, gpu) ({expression})"

    profiling = {
        "PROF_PIPE_TENSOR_ACTIVE": "Tensor core activity by GPU",
        "PROF_DRAM_ACTIVE": "Memory interface activity by GPU",
    }
    utilisation = series("DEV_GPU_UTIL")
    if "DCGM_FI_PROF_GR_ENGINE_ACTIVE" in usable:  # A MIG instance has only this one.
        utilisation = f"{utilisation} or 100 * {series('PROF_GR_ENGINE_ACTIVE')}"
    faults = ("ECC_DBE_VOL_TOTAL", "ROW_REMAP_FAILURE", "ROW_REMAP_PENDING")
    xids = f"max by (node, gpu, xid) ({_RECENT_XIDS}{{{scope}}}) > 0"
    throttled = per_gpu(f"rate({series('DEV_THERMAL_VIOLATION')}[5m])") + " / 1e9"
    health = [
        Panel("Recent XIDs", xids, "{{node}} GPU {{gpu}} XID {{xid}}"),
        Panel("Time throttled by heat", throttled, unit="percentunit"),
    ]
    return GpuQueries(
        part="GPU_I_ID",
        faulty=" or ".join(f"{series(f'DEV_{field}')} > 0" for field in faults if f"DCGM_FI_DEV_{field}" in usable),
        utilisation=utilisation,
        memory_bytes=f"{series('DEV_FB_USED')} * 1048576",
        temperature=series("DEV_GPU_TEMP"),
        power=series("DEV_POWER_USAGE"),
        health=[panel for panel in health if _is_fed(panel.query, usable)],
        activity=[
            Panel(title, per_gpu(series(field)), unit="percentunit")
            for field, title in profiling.items()
            if f"DCGM_FI_{field}" in usable
        ],
    )
