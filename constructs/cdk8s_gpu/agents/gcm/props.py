"""The settings of GCM's health agent."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import pydantic

from cdk8s_gpu.agents.gcm.description import HARDWARE_XIDS, PASSED, owner_of
from cdk8s_gpu.model.errors import ConfigError
from cdk8s_gpu.model.props import OMITTED, Props, given
from cdk8s_gpu.model.scalars import Count, CountOrZero, Port, matching

_OF_DETECTOR = (
    *("KernelDeadlock", "ReadonlyFilesystem", "CorruptDockerOverlay2", "FrequentUnregisterNetDevice"),
    *("FrequentKubeletRestart", "FrequentContainerdRestart", "FrequentDockerRestart"),
)
"""The conditions of node-problem-detector's stock monitors, which many platforms run."""


def _not_anothers(condition: str) -> str:
    advice = "Give a name of your own, such as 'GcmRowRemapProblem'."
    if condition == PASSED:
        raise ConfigError(f"got {condition!r}, in which the agent sums up its checks. {advice}")
    if owner := "node-problem-detector" if condition in _OF_DETECTOR else owner_of(condition):
        raise ConfigError(
            f"got {condition!r}, which {owner} itself sets: a check would overwrite it, with False while it passes, "
            f"and could get a sound node tainted or replaced. {advice}"
        )
    return condition


_Condition = Annotated[
    str,
    matching(r"[A-Za-z][A-Za-z0-9]*", "a name in camel case, such as 'GcmRowRemapProblem'"),
    pydantic.AfterValidator(_not_anothers),
]
_Word = Annotated[str, matching(r"[^-\0][^\0]*", "text that does not start with '-'")]
_Argument = Annotated[str, matching(r"[^\0]*", "text without NUL characters")]
_Address = Annotated[str, matching(r"[^-\s]\S*", "a host, host:port or unix://path")]


class HealthCheck(Props):
    """One run of GCM's `health_checks`, reported as a node condition.

    Given for a default check, it changes only the props that it sets.
    """

    condition: _Condition = OMITTED
    """The node condition that is `True` while the check fails, and not one that another program sets.
    Required in `extra_checks`."""
    args: Sequence[_Argument] = OMITTED
    """The command and its options, a word each. `${NODE_IP}` and `--gpu_num=${GPU_COUNT}` are filled in, and
    nothing else is expanded. Required in `extra_checks`."""
    extra_args: Sequence[_Argument] = ()
    """Words that are appended to `args`."""
    message: str = OMITTED
    """The condition's message while the check passes."""
    timeout_seconds: Count = OMITTED
    """The time limit for all attempts together. It defaults to the agent's `timeout_seconds`, and cannot exceed
    that."""


class GcmAgent(Props):
    """Meta's GCM health checks for NVIDIA GPUs, run by node-problem-detector. Its image is for amd64 only."""

    gpu_count: Count | Literal[False] = OMITTED
    """The number of GPUs that every node must have. `False` leaves that check out. Default: each node's own number,
    from its pool's `gpu_count` or from Karpenter's label, and without either any number but none."""
    xids: Annotated[Sequence[Count], pydantic.Field(min_length=1)] = HARDWARE_XIDS
    """The XIDs that count as a hardware fault, for `xid_check` and for the exporter's alerts."""
    prometheus_port: Port | Literal[False] = OMITTED
    """The port that serves the metrics. The flag, the container port and the probes follow it, and `False` drops all
    three. Default: 20257, or 20357 where the platform uses that port."""
    host_engine: _Address | Literal[False] = OMITTED
    """The address of a DCGM host engine that already runs; `${NODE_IP}` is filled in. `False` drops the checks that
    need one. Default: one is started in the pod, on loopback, and restarted if it dies."""
    host_engine_port: Port = OMITTED
    """The port of the host engine in the pod. Default: 5555, or 5655 where the platform may use that port."""
    link_cuda_plugins: bool = True
    """Whether the engine in the pod gets the plugin directories that its image lacks. Diagnostics fail without them."""
    persistence_mode: bool = False
    """Whether the agent turns persistence mode on at start-up, which changes the host. DCGM's diagnostic requires that
    mode only if this is on."""
    driver_wait_seconds: CountOrZero = 600
    """How long to wait for a driver that is being installed. The agent then starts anyway, and reports the fault."""

    xid_check: HealthCheck | bool = True
    """Reports any of `xids` in the kernel log as `GcmXidErrorsProblem`, until the node reboots."""
    ecc_check: HealthCheck | bool = True
    """Reports ECC errors above the thresholds, a failed row remap or a lost GPU as `GcmSmiEccProblem`."""
    gpu_count_check: HealthCheck | bool = OMITTED
    """Reports a wrong number of GPUs as `GcmSmiDisconnectedProblem`. Default: on unless `gpu_count` is `False`."""
    zombie_check: HealthCheck | bool = False
    """Reports old zombie processes of any kind as `GcmProcZombieProblem`. Sound nodes often have some."""
    nvlink_check: HealthCheck | bool = OMITTED
    """Reports an NVLink that is down, on a GPU that has others up, as `GcmDcgmiNvlinkStatusProblem`. Default: on if
    there is a host engine."""
    diag_check: HealthCheck | bool = OMITTED
    """Reports a failure of DCGM's diagnostic as `GcmDcgmiDiagProblem`. It is skipped under MIG and beside a
    graphics process. Default: on if there is a host engine."""
    extra_checks: Sequence[HealthCheck] = ()
    """Further checks. One that has the condition of a default check replaces that check."""
    ecc_uncorrected_threshold: CountOrZero = 0
    """More uncorrected errors than this fail `ecc_check`."""
    ecc_corrected_threshold: CountOrZero = 50_000_000
    """More corrected errors than this fail `ecc_check`."""
    diag_level: Literal[1, 2, 3, 4] = 1
    """The level of DCGM's diagnostic. Levels above 1 put load on the GPUs, and need CUDA plugins from another image or
    an outside engine."""

    interval_seconds: Count = 300
    """The time between rounds of checks."""
    timeout_seconds: Count = 480
    """The time limit for one check, with its retries. A check that has no result shortly before the limit fails."""
    max_output_length: Count = 256
    """The greatest length of a condition's message."""
    retries: CountOrZero = 2
    """How often a check is tried again before it fails, as far as its time limit leaves room."""
    retry_delay_seconds: CountOrZero = 30
    """The time between a check's attempts."""
    cluster_name: _Word = "unknown"
    """The cluster's name in GCM's telemetry."""
    sink: _Word = "do_nothing"
    """Where GCM sends telemetry, such as `otel`. Conditions and metrics do not depend on it."""
    sink_options: Sequence[_Argument] = ()
    """The sink's options. Each is passed as one `--sink-opt`."""

    @pydantic.model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.gpu_count_check and self.gpu_count is False:
            raise ConfigError("gpu_count_check is on, and gpu_count=False turns it off. Omit one of them.")
        if self.host_engine is False and (self.nvlink_check or self.diag_check):
            raise ConfigError("nvlink_check and diag_check need a host engine. Omit them, or omit host_engine.")
        if given(self.host_engine) and given(self.host_engine_port):
            raise ConfigError("host_engine_port is for the engine in the pod. Give an outside one as 'host:port'.")
        if given(self.host_engine_port) and self.host_engine_port == self.prometheus_port:
            raise ConfigError(f"host_engine_port and prometheus_port are both {self.prometheus_port}. Move one.")
        return self

    @pydantic.field_validator("extra_checks")
    @classmethod
    def _new_checks_are_complete(cls, checks: Sequence[HealthCheck]) -> Sequence[HealthCheck]:
        for index, check in enumerate(checks):
            if not (check.condition and check.args):
                raise ConfigError(f"[{index}]: a new check needs both condition and args. Give them.")
        return checks
