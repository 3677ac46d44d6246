"""The settings of NVIDIA's DCGM exporter."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import pydantic

from cdk8s_gpu.agents.dcgm_exporter.counter_file import FIELD, Line, has_profiling, read_counters
from cdk8s_gpu.agents.dcgm_exporter.settings import ENGINE_ADDRESS
from cdk8s_gpu.model.errors import ConfigError
from cdk8s_gpu.model.props import OMITTED, Props, given
from cdk8s_gpu.model.scalars import Count, LabelKey, Port, matching


class DcgmCounter(Props):
    """One DCGM field to export. Its series has the field's name."""

    field: Annotated[str, matching(FIELD, "a field such as 'DCGM_FI_PROF_SM_ACTIVE'")] = pydantic.Field(kw_only=False)
    """The field's name, as DCGM spells it. The exporter exits on a name that its release does not know."""
    type: Literal["gauge", "counter", "label"] = pydantic.Field(default="gauge", kw_only=False)
    """The type of the series. A `label` has no series of its own, and is added to the others."""
    help: Annotated[str, matching(r"[^\x00-\x1f]+", "one line of text")] = OMITTED
    """The help text of the series. Default: the field's name."""


def counter_lines(counters: Sequence[DcgmCounter] | str) -> list[Line]:
    if isinstance(counters, str):
        return read_counters(counters)
    return [Line(counter.field, counter.type, counter.help or counter.field) for counter in counters]


def _readable(counters: Sequence[DcgmCounter] | str) -> Sequence[DcgmCounter] | str:
    counter_lines(counters)
    return counters


_Counters = Annotated[Sequence[DcgmCounter] | str, pydantic.AfterValidator(_readable)]
_Pattern = Annotated[str, matching(r"[^,\n]+", "a regular expression without a comma, at which the exporter splits")]
_Engine = Annotated[str, matching(ENGINE_ADDRESS, "an address such as 'nvidia-dcgm.gpu-operator.svc:5555'")]


class DcgmExporter(Props):
    """NVIDIA's DCGM exporter."""

    counters: _Counters = OMITTED
    """Replaces the default list: `DcgmCounter`s, or the text of the exporter's CSV file. With `monitoring`, the fields
    that the alerts and the dashboard read are added."""
    extra_counters: _Counters = ()
    """Counters to add to the list. Each replaces an earlier one with the same field."""
    profiling: bool = True
    """Whether the default list has its `DCGM_FI_PROF_*` fields, which need `SYS_ADMIN` and shut out other profilers."""
    host_engine: _Engine | Literal[False] = False
    """The `host:port` or URI of a DCGM engine to read from, in place of the embedded one. `$(NODE_IP)` is the node."""
    port: Port = OMITTED
    """Where metrics are served. Default: 9400."""
    interval_seconds: Count = 30
    """The time between readings. Scraping more often only repeats values."""
    gpu_count: Count = OMITTED
    """The GPUs that each node should have, for the alert `GpuMissing`. Default: the `gpu_count` of its pools if they
    all state the same, or else the most that the node had in six hours."""
    shared_gpus: bool = OMITTED
    """Give each pod that shares a GPU by time-slicing or MPS its own series, also as `nvidia.com/gpu.shared`. This
    implies `pod_uid`. Default: on if a construct of the cluster shares GPUs on the exporter's pools."""
    dra: bool = OMITTED
    """Name the pods that hold GPUs through DRA claims. The exporter gets the right to read pods and ResourceSlices.
    Default: on if a `DraDriver` serves the exporter's pools."""
    gpu_id_type: Literal["uid", "device-name"] = OMITTED
    """How the device plugin names GPUs to the kubelet. Default: as the plugins on the exporter's pools do."""
    extra_resource_names: Sequence[LabelKey] = ()
    """Resources whose pods are named too, beside `nvidia.com/gpu` and `nvidia.com/mig-*`."""
    pod_label_patterns: Sequence[_Pattern] = ()
    """Regular expressions for the pod labels to copy to a series. The exporter gets the right to read pods."""
    pod_uid: bool = False
    """Add the label `pod_uid`. The exporter gets the right to read pods."""

    @pydantic.model_validator(mode="after")
    def _the_list_is_usable(self) -> Self:
        own = [*counter_lines(self.counters or ()), *counter_lines(self.extra_counters)]
        if not self.profiling and has_profiling(own):
            raise ConfigError("profiling is off, and a DCGM_FI_PROF_* field is listed. Omit one of them.")
        if given(self.counters) and not own:
            raise ConfigError("counters is empty, so nothing would be exported. Omit it for the default list.")
        return self
