"""The props of NvidiaGpuOperator."""

from typing import Annotated, Literal, Self

import pydantic

from cdk8s_gpu.agents.nvidia_operator.sections import DRIVER_VERSION
from cdk8s_gpu.agents.nvidia_plugin.props import NvidiaConfig, NvidiaPlugin
from cdk8s_gpu.model import ConfigError, Json
from cdk8s_gpu.model.props import OMITTED, Props, given_props
from cdk8s_gpu.model.scalars import CountOrZero, DottedName, Name, matching
from cdk8s_gpu.render import WorkloadProps
from cdk8s_gpu.render import kube_types as kube
from cdk8s_gpu.render.crds import Crds
from cdk8s_gpu.render.waivers import Waivers

DRIVER_PROPS = (
    *("driver_version", "kernel_module_type", "gpudirect_rdma"),
    *("auto_upgrade", "max_parallel_upgrades", "drain_on_upgrade"),
)
BY_NODE = ("mig_strategy", "time_slicing", "mps")
"""The plugin's settings that may differ from node to node. The operator's env variables override most others."""

_DriverVersion = Annotated[
    str,
    matching(
        r"(?a)\d{3,4}(\.\d+){0,2}|sha256:[0-9a-f]{64}",
        f"a version such as '{DRIVER_VERSION}', without the system's name, or a digest",
    ),
]


class NvidiaGpuOperatorProps(Props):
    """The props of `NvidiaGpuOperator`."""

    namespace: Name = OMITTED
    """The namespace of the operator and of all its DaemonSets. Default: the cluster's, or else `gpu-operator`."""
    controller: WorkloadProps = pydantic.Field(default_factory=WorkloadProps)
    """The settings of the operator's own Deployment. None of them reaches its DaemonSets."""
    policy_name: DottedName = "cluster-policy"
    """The ClusterPolicy's name."""
    driver: bool = OMITTED
    """Install the driver from a container. Default: on, unless the platform's nodes come with one."""
    driver_version: _DriverVersion = DRIVER_VERSION
    """The driver's version. The operator appends the nodes' system to it, as in `-ubuntu24.04`."""
    kernel_module_type: Literal["auto", "open", "proprietary"] = "auto"
    """Which of NVIDIA's kernel modules are built."""
    gpudirect_rdma: Literal["host", "network-operator", False] = False
    """Load `nvidia-peermem`, against the host's MOFED driver or that of NVIDIA's Network Operator."""
    auto_upgrade: bool = True
    """When the driver changes, evict each node's GPU pods and replace its driver. With `False`, a node keeps its driver
    until you delete the driver's pod."""
    max_parallel_upgrades: CountOrZero = 1
    """How many nodes are upgraded at once, or 0 for no such limit. It is never more than a quarter of the nodes."""
    drain_on_upgrade: bool = False
    """Drain a node whose GPU pods could not be evicted."""
    toolkit: bool = OMITTED
    """Install NVIDIA's container runtime. Default: on, unless the nodes come with a driver and a runtime."""
    plugin: NvidiaPlugin | bool = OMITTED
    """The device plugin, with its sharing and its MIG strategy, which is `single` unless given.
    Default: on, unless the platform has a plugin that cannot be turned off."""
    mig_manager: bool = True
    """Partition each GPU as its node's label `nvidia.com/mig.config` says."""
    mig_config_map: DottedName = OMITTED
    """The name of a ConfigMap of your own with the layouts that `nvidia.com/mig.config` can name. Default: NVIDIA's."""
    metrics_exporter: bool = True
    """Run the operator's DCGM exporter, which follows the sharing in `plugin`. Pass `False` beside a
    `MetricsExporter`."""
    host_engine: bool = False
    """Run DCGM's host engine in a pod of its own, and not inside the exporter."""
    tolerations: kube.Tolerations = OMITTED
    """The tolerations of the operator's DaemonSets. Default: `nvidia.com/gpu`, the platform's GPU taints and every
    pool's."""
    extra_tolerations: kube.Tolerations = OMITTED
    """Tolerations to add to `tolerations`."""
    patch: kube.Document = OMITTED
    """A merge patch on the ClusterPolicy, for its other fields. `env` is matched by name, and `None` deletes a key."""
    waive: Waivers = OMITTED
    """Maps a check's name to the reason why it does not apply to the ClusterPolicy and its DaemonSets."""
    crds: Crds = True
    """`True` renders this project's CRDs, and a path or several render upstream's files. Pass `False` if they are
    managed elsewhere."""

    @pydantic.model_validator(mode="after")
    def _each_setting_takes_effect(self) -> Self:
        if self.driver is False and "driver" in self.model_fields_set and (idle := driver_settings(self)):
            raise ConfigError(f"the driver is turned off, so {idle[0]} would have no effect. Omit one of them.")
        if self.mig_config_map and not self.mig_manager:
            raise ConfigError(
                "the MIG manager is turned off, so mig_config_map would have no effect. Omit one of them."
            )
        if not isinstance(self.plugin, NvidiaPlugin):
            return self
        for name in ("gpu_feature_discovery", "mps_control_daemon"):
            if isinstance(getattr(self.plugin, name), WorkloadProps):
                raise ConfigError(f".plugin.{name}: the operator makes that DaemonSet itself. Change it with `patch`.")
        for name, config in (self.plugin.configs or {}).items():
            if fixed := [setting for setting in given_props(config) if setting not in BY_NODE]:
                raise ConfigError(
                    f".plugin.configs[{name!r}]: under the operator, {fixed[0]} is the same on every node. "
                    "Set it on the plugin itself."
                )
        return self


def driver_settings(props: NvidiaGpuOperatorProps) -> list[str]:
    """Returns the names of the given props that have an effect only where the operator installs a driver."""
    return [name for name in DRIVER_PROPS if name in props.model_fields_set]


def settings_by_node(config: NvidiaConfig) -> Json:
    """Returns those of the given settings that may differ from node to node."""
    return {name: value for name, value in given_props(config).items() if name in BY_NODE}
