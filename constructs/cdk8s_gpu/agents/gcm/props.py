"""The settings of GCM's health agent."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import pydantic

from cdk8s_gpu.agents.gcm.description import KUBERNETES_CONDITIONS
from cdk8s_gpu.model.errors import ConfigError
from cdk8s_gpu.model.props import OMITTED, Props, given
from cdk8s_gpu.model.scalars import Count, CountOrZero, Port, matching


def _not_of_kubernetes(condition: str) -> str:
    if condition in KUBERNETES_CONDITIONS:
        raise ConfigError(
            f"got {condition!r}, which Kubernetes itself sets and acts on: a check would overwrite it, and could get "
            "the node tainted. Give a name of your own, such as 'GcmRowRemapProblem'."
        )
    return condition


_Condition = Annotated[
    str,
    matching(r"[A-Za-z][A-Za-z0-9]*", "a name in camel case, such as 'GcmRowRemapProblem'"),
    pydantic.AfterValidator(_not_of_kubernetes),
]
_Word = Annotated[str, matching(r"[^-\0][^\0]*", "text that does not start with '-'")]
_Argument = Annotated[str, matching(r"[^\0]*", "text without NUL characters")]
_Address = Annotated[str, matching(r"[^-\s]\S*", "a host, host:port or unix://path")]


class HealthCheck(Props):
    """One run of GCM's `health_checks`, reported as a node condition.

    Given for a default check, it changes only the props that it sets.
    """

    condition: _Condition = OMITTED
    """The node condition that is `True` while the check fails, and not one of the kubelet's.
    Required in `extra_checks`."""
    args: Sequence[_Argument] = OMITTED
    """The command and its options, a word each. `${NODE_IP}` is filled in; nothing else is expanded.
    Required in `extra_checks`."""
    extra_args: Sequence[_Argument] = ()
    """Words that are appended to `args`."""
    message: str = OMITTED
    """The condition's message while the check passes."""
    timeout_seconds: Count = OMITTED
    """The time limit for all attempts together. It defaults to the agent's `timeout_seconds`, and cannot exceed
    that."""


class GcmAgent(Props):
    """Meta's GCM health checks for NVIDIA GPUs, run by node-problem-detector. Its image is for amd64 only."""

    gpu_count: Count | Literal[False] = False
    """The number of GPUs that each node must have. Without it, that check is left out."""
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
    """Reports XID errors in the kernel log as `GcmXidErrorsProblem`."""
    ecc_check: HealthCheck | bool = True
    """Reports ECC error counts above the thresholds as `GcmSmiEccProblem`."""
    gpu_count_check: HealthCheck | bool = OMITTED
    """Reports GPUs that have dropped off the bus as `GcmSmiDisconnectedProblem`. Default: on if `gpu_count` is
    given."""
    zombie_check: HealthCheck | bool = True
    """Reports old zombie processes of any kind as `GcmProcZombieProblem`."""
    nvlink_check: HealthCheck | bool = OMITTED
    """Reports a bad NVLink status as `GcmDcgmiNvlinkStatusProblem`. Default: on if there is a host engine."""
    diag_check: HealthCheck | bool = OMITTED
    """Reports a failure of DCGM's diagnostic as `GcmDcgmiDiagProblem`. Default: on if there is a host engine."""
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
    concurrency: Count = 3
    """How many checks run at once."""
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
        if self.gpu_count_check and not self.gpu_count:
            raise ConfigError("gpu_count_check needs gpu_count. Give the number of GPUs in each node.")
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
