"""The result of reading a chart's values."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import cdk8s_gpu as public


@dataclass(frozen=True, kw_only=True)
class ChartProps:
    """The props of each construct that stands for a part of the chart. A part that is absent or off is empty."""

    health: tuple[public.GpuHealthProps, ...] = ()
    """The props of each `GpuHealthDaemonSet`. HyperPod's chart has two: NVIDIA's, then Neuron's."""
    device_plugin: public.DevicePluginProps | None = None
    """The props of `DevicePlugin`."""
    feature_discovery: public.FeatureDiscoveryProps | None = None
    """The props of `FeatureDiscovery`. NVIDIA's and AMD's charts bundle NFD."""
    amd_operator: public.AmdGpuOperatorProps | None = None
    """The props of `AmdGpuOperator`."""
    nvidia_operator: public.NvidiaGpuOperatorProps | None = None
    """The props of `NvidiaGpuOperator`."""
    metrics_exporter: public.MetricsExporterProps | None = None
    """The props of `MetricsExporter`."""
    not_carried: Mapping[str, str] = field(default_factory=dict)
    """Maps the dotted path of each key that the props do not stand for to the reason."""
