"""The settings of AMD's device metrics exporter."""

from cdk8s_gpu.model.props import OMITTED, Props
from cdk8s_gpu.model.scalars import Count, Port
from cdk8s_gpu.render import kube_types as kube


class AmdExporter(Props):
    """AMD's device metrics exporter, for a cluster without AMD's operator, which runs its own."""

    port: Port = OMITTED
    """The port that serves the metrics. Default: 5000."""
    config: kube.Document = OMITTED
    """The exporter's `config.json`. With `monitoring`, the fields that the alerts and the dashboard read are added to
    its `GPUConfig.Fields`, if it lists any. Default: no file, and so every field."""
    gpu_count: Count = OMITTED
    """The number of GPUs that each node should have, for the alert `GpuMissing`. Default: the `gpu_count` of its pools
    if they all state the same, or else the most that the node had in the last six hours."""
    wait_for_driver: bool = True
    """Whether the exporter starts only once the `amdgpu` driver is loaded."""
