"""The settings of Google's device plugin."""

from typing import Literal

from cdk8s_gpu.model.props import OMITTED, Props
from cdk8s_gpu.model.scalars import Port


class GkePlugin(Props):
    """Google's plugin for NVIDIA GPUs. It mounts the driver into pods itself, and needs no NVIDIA runtime."""

    metrics_port: Port | Literal[False] = 2112
    """Where GPU metrics for each container are served."""
    health_monitoring: bool = True
    """Mark a GPU unhealthy after a critical XID error."""
    rbac: bool = OMITTED
    """Let the plugin update its Node, as images newer than the pinned one do. Default: on for another image that has a
    tag."""
