"""The props of the DraDriver construct."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

import pydantic

from cdk8s_gpu.agents.dra_driver.description import gate_conflicts
from cdk8s_gpu.model import ConfigError
from cdk8s_gpu.model.props import OMITTED
from cdk8s_gpu.model.scalars import CountOrZero, matching
from cdk8s_gpu.render.crds import Crds
from cdk8s_gpu.render.workload_props import DaemonSetProps, WorkloadProps

_Gate = Annotated[str, matching(r"[A-Za-z0-9]+", "a gate's name, such as 'MPSSupport'")]


class DraDriverProps(DaemonSetProps):
    """The props of `DraDriver`. Pod settings apply to the kubelet plugin, and `image` to every container."""

    gpus: bool = True
    """Hand out GPUs and MIG devices. With `False`, ComputeDomains can run beside a device plugin."""
    compute_domains: bool = False
    """Add ComputeDomains, for NVLink between nodes such as GB200s. On other nodes their plugin can crash."""
    extended_resource: bool = OMITTED
    """Whether the class `gpu.nvidia.com` also serves pods that ask for `nvidia.com/gpu`. Default: from Kubernetes 1.36,
    and a warning before that. Pass `True` if an older cluster has the gate `DRAExtendedResource` on."""
    feature_gates: Mapping[_Gate, bool] = {}
    """The driver's own gates, such as `{"MPSSupport": True}`. A name that its release lacks is an error."""
    log_verbosity: CountOrZero = 4
    """How much the programs log."""
    controller: WorkloadProps | Literal[False] = OMITTED
    """The settings of the ComputeDomain controller. A cluster needs only one, so pass `False` to a second
    `DraDriver`."""
    crds: Crds = True
    """The CRDs of ComputeDomains. `True` renders this project's, and a path or several render upstream's files. Pass
    `False` if they are managed elsewhere."""

    @pydantic.model_validator(mode="after")
    def _halves_agree(self) -> Self:
        if not (self.gpus or self.compute_domains):
            raise ConfigError("gpus and compute_domains are both off, which leaves nothing to run. Turn one on.")
        if not self.compute_domains and (self.controller or not isinstance(self.crds, bool)):
            raise ConfigError("controller and crds have no effect without compute_domains. Turn that on, or omit them.")
        if self.extended_resource and not self.gpus:
            raise ConfigError("extended_resource has no effect with gpus=False. Omit one of them.")
        return self

    @pydantic.model_validator(mode="after")
    def _gates_work(self) -> Self:
        if self.feature_gates.get("PassthroughSupport"):
            raise ConfigError("feature_gates: PassthroughSupport needs mounts that are not rendered. Leave it off.")
        if conflict := next(gate_conflicts(self.feature_gates), ""):
            raise ConfigError(f"feature_gates: {conflict}, so the driver would exit. Change one of the two.")
        return self
