"""The props of NodeAgent."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self

import pydantic

from cdk8s_gpu.model.errors import ConfigError
from cdk8s_gpu.model.props import OMITTED, given
from cdk8s_gpu.model.scalars import LABEL_KEY, Port, matching
from cdk8s_gpu.model.vendors import VendorName
from cdk8s_gpu.render import kube_types as kube
from cdk8s_gpu.render.workload_props import DaemonSetProps

_Job = Annotated[str, matching(r"(?a)\w([\w .-]{0,61}\w)?", "a few words, such as 'driver installer'")]
_Resource = Annotated[str, matching(rf"(?a)(?=.*/){LABEL_KEY.pattern}", "a resource such as 'example.com/fpga'")]
_FilePath = Annotated[str, matching(r"(/(?!\.\.?(/|\Z))[^/:\0\n]+)+", "a file's absolute path, without '..' or ':'")]


class NodeAgentProps(DaemonSetProps):
    """The props of `NodeAgent`. `name` and `image` are required, at the call or in a subclass's defaults."""

    accelerator: VendorName | Literal["any", False] = OMITTED
    """The nodes that it is for: one vendor's, those with any accelerator, or every node for `False`.
    Default: `"nvidia"` with `needs_driver`, and otherwise `"any"`."""
    needs_driver: bool = False
    """Whether it loads NVIDIA's libraries. It then gets the platform's runtime class, or a mount of the driver, and
    the privilege that this takes. Beside NVIDIA's operator, it leaves a node during a driver upgrade."""
    provides: Sequence[_Resource] = ()
    """The extended resources that it advertises as a device plugin. It then gets the kubelet's plugin directory."""
    job: _Job = OMITTED
    """Agents with the same job cover for each other in the checks. Default: `"device plugin"` with `provides`,
    and otherwise the agent's name."""
    metrics_port: Port | Literal[False] = False
    """The port on which it serves `/metrics`. It is declared as the port `metrics`, which `monitoring` scrapes."""
    config_files: Mapping[_FilePath, str] = {}
    """Maps a path in the container to the text of the file there. Pods restart when a file changes."""
    cluster_rules: kube.PolicyRules = OMITTED
    """Its rights in the whole cluster, as RBAC rules. With no rules at all, it gets no API token."""
    namespace_rules: kube.PolicyRules = OMITTED
    """Its rights in its own namespace."""

    @pydantic.model_validator(mode="after")
    def _driver_is_nvidias(self) -> Self:
        if self.needs_driver and given(self.accelerator) and self.accelerator != "nvidia":
            raise ConfigError(
                f"needs_driver is about NVIDIA's driver, which nodes for accelerator={self.accelerator!r} may lack. "
                "Pass accelerator='nvidia', or omit needs_driver and mount what it needs with extra_volumes."
            )
        return self
