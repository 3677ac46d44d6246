"""The settings of AMD's device plugin."""

from typing import Literal

from cdk8s_gpu.model.props import OMITTED, Props
from cdk8s_gpu.model.scalars import Count
from cdk8s_gpu.render.workload_props import WorkloadProps


class AmdPlugin(Props):
    """AMD's plugin, for nodes that already have the driver and for clusters without AMD's operator."""

    resource_naming: Literal["single", "mixed"] = OMITTED
    """`mixed` advertises partitions by name. Default: `single`, which exits where a node's GPUs differ."""
    health_check_seconds: Count | Literal[False] = False
    """The time between health checks of the GPUs. With `False` there are none."""
    wait_for_driver: bool = True
    """Whether an init container holds the plugin back until the driver is loaded. The plugin itself looks for it only
    once."""
    node_labeller: WorkloadProps | bool = False
    """A privileged companion that labels nodes with their GPUs' model and memory. It needs no NFD."""
