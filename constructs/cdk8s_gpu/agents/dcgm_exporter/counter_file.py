"""The exporter's counter list: its format, the default list, and which releases know which fields."""

import csv
import re
from collections.abc import Iterable
from typing import NamedTuple

from cdk8s_gpu.model.errors import ConfigError, shown, suggest
from cdk8s_gpu.model.images import parse_image
from cdk8s_gpu.model.versions import Version, version_in

TYPES = ("gauge", "counter", "label")
FIELD = re.compile(r"DCGM_[A-Z0-9_]+|dcgm_[a-z0-9_]+")  # The second form is that of the exporter's first release.
PROFILING = "DCGM_FI_PROF_"
SINCE = dict.fromkeys(("DCGM_FI_DEV_NVLINK_RECOVERY_TOTAL", "DCGM_FI_DEV_NVLINK_RECOVERY_FAILED_TOTAL"), (4, 8, 3))
"""The first release that knows a field. An older one exits when it reads the name."""

_RARE_TYPES = ("histogram", "summary", "untyped")  # The exporter loads these, though no field is of such a type.


class Line(NamedTuple):
    field: str
    type: str
    help: str


class BadLineError(ConfigError):
    def __init__(self, problem: str, remedy: str) -> None:
        super().__init__(f"{problem} {remedy}")
        self.problem, self.remedy = problem, remedy


def read_counters(text: str) -> list[Line]:
    """Parses a counter list. It raises BadLineError for a line on which the exporter would exit."""
    lines = []
    for number, row in enumerate(re.split(r"\r?\n", text), start=1):
        if row and not row.startswith("#"):
            try:
                lines.append(_line(row))
            except ConfigError as error:
                raise BadLineError(f"line {number} is {shown(row)}.", str(error)) from None
    return lines


def _line(row: str) -> Line:
    try:
        columns = [column.strip(" ") for column in next(csv.reader([row], strict=True))]
    except csv.Error:
        raise ConfigError("Close its quotes, and keep each counter on one line.") from None
    if row.lstrip().startswith("#") or not row.strip():
        raise ConfigError("Remove the white space at its start.")
    if len(columns) != 3:
        raise ConfigError("Give exactly three columns: the field, its type, and a help text without a comma.")
    if '"' in re.sub(r'(?:^|(?<=,))"(?:[^"]|"")*"(?=,|$)', "", row):
        raise ConfigError("Remove its quotes, or put them directly after the comma and around the whole column.")
    if not FIELD.fullmatch(columns[0]):
        raise ConfigError("Start it with a field's name, such as DCGM_FI_DEV_GPU_TEMP.")
    if columns[1] not in (*TYPES, *_RARE_TYPES):
        raise ConfigError(f"Correct its type. {suggest(columns[1], TYPES)}")
    return Line(*columns)


def counters_text(lines: Iterable[Line]) -> str:
    return "".join(f"{line.field}, {line.type},{_column(line.help)}\n" for line in lines)


def _column(text: str) -> str:
    """Returns the text as a CSV column. The exporter takes a quote only directly after the comma."""
    return '"{}"'.format(text.replace('"', '""')) if re.search('[",]', text) else f" {text}"


def has_profiling(lines: Iterable[Line]) -> bool:
    return any(line.field.startswith(PROFILING) for line in lines)


def release_of(image: str) -> Version:
    """Returns the exporter's version, which follows DCGM's in a tag such as `4.6.1-4.8.4`. It is empty if unknown."""
    first, _, rest = parse_image(image).tag.partition("-")
    return version_in(first) and (version_in(rest) or version_in(first))


# These are the names of release 4.8, which 4.9 still serves with the same units.
DEFAULT_COUNTERS = read_counters("""\
DCGM_FI_DEV_SM_CLOCK, gauge, Clock of the multiprocessors in MHz.
DCGM_FI_DEV_MEM_CLOCK, gauge, Clock of the memory in MHz.
DCGM_FI_DEV_GPU_TEMP, gauge, Temperature of the GPU in degrees Celsius.
DCGM_FI_DEV_MEMORY_TEMP, gauge, Temperature of the memory in degrees Celsius.
DCGM_FI_DEV_POWER_USAGE, gauge, Power in watts.
DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION, counter, Energy used in millijoules.
DCGM_FI_DEV_PCIE_REPLAY_COUNTER, counter, PCIe packets that were sent again.
DCGM_FI_DEV_GPU_UTIL, gauge, Percentage of time in which a kernel ran.
DCGM_FI_DEV_MEM_COPY_UTIL, gauge, Percentage of time in which memory was read or written.
DCGM_FI_DEV_ENC_UTIL, gauge, Percentage of the video encoder in use.
DCGM_FI_DEV_DEC_UTIL, gauge, Percentage of the video decoder in use.
DCGM_FI_DEV_FB_FREE, gauge, Free memory in MiB.
DCGM_FI_DEV_FB_USED, gauge, Used memory in MiB.
DCGM_FI_DEV_FB_RESERVED, gauge, Memory that the driver keeps in MiB.
DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL, gauge, Throughput of all NVLinks.
DCGM_FI_DEV_VGPU_LICENSE_STATUS, gauge, State of the vGPU licence.
DCGM_FI_DRIVER_VERSION, label, Version of the driver.
DCGM_FI_DEV_XID_ERRORS, gauge, Code of the latest XID.
DCGM_EXP_XID_ERRORS_COUNT, gauge, XIDs in the recent window by code.
DCGM_FI_DEV_ECC_DBE_VOL_TOTAL, counter, Double-bit ECC errors since the last reset.
DCGM_FI_DEV_CORRECTABLE_REMAPPED_ROWS, counter, Rows remapped after correctable errors.
DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS, counter, Rows remapped after uncorrectable errors.
DCGM_FI_DEV_ROW_REMAP_FAILURE, gauge, 1 if a row could not be remapped.
DCGM_FI_DEV_ROW_REMAP_PENDING, gauge, 1 if a remapping waits for a reset.
DCGM_FI_DEV_RETIRED_PENDING, gauge, Above 0 if the retirement of a page waits for a reset.
DCGM_FI_DEV_THERMAL_VIOLATION, counter, Nanoseconds in which heat held the clocks down.
DCGM_EXP_CLOCK_EVENTS_COUNT, gauge, Clock events in the recent window by reason.
DCGM_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL, counter, NVLink recoveries before Hopper.
DCGM_FI_DEV_NVLINK_RECOVERY_TOTAL, counter, NVLink recoveries on Hopper.
DCGM_FI_DEV_NVLINK_RECOVERY_FAILED_TOTAL, counter, Failed NVLink recoveries on Blackwell.
DCGM_FI_PROF_GR_ENGINE_ACTIVE, gauge, Share of time in which the compute engine worked.
DCGM_FI_PROF_PIPE_TENSOR_ACTIVE, gauge, Share of cycles in which the tensor cores worked.
DCGM_FI_PROF_DRAM_ACTIVE, gauge, Share of cycles in which the memory interface worked.
DCGM_FI_PROF_PCIE_TX_BYTES, gauge, Bytes per second sent over PCIe.
DCGM_FI_PROF_PCIE_RX_BYTES, gauge, Bytes per second received over PCIe.
""")
