"""The props of NvidiaGpuOperator."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import pydantic

from cdk8s_gpu.agents.nvidia_operator.releases import KNOWN, NEWEST, SERIES
from cdk8s_gpu.agents.nvidia_plugin.props import NvidiaConfig, NvidiaPlugin
from cdk8s_gpu.model import ConfigError, Json, listed, shown, tag_of, version_in
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.props import OMITTED, Props, given_props
from cdk8s_gpu.model.scalars import LABEL_KEY, LABEL_VALUE, CountOrZero, DottedName, Labels, Name, matching
from cdk8s_gpu.model.versions import version_text
from cdk8s_gpu.render import WorkloadProps
from cdk8s_gpu.render import kube_types as kube
from cdk8s_gpu.render.crds import Crds
from cdk8s_gpu.render.monitoring import Monitoring
from cdk8s_gpu.render.waivers import Waivers

DRIVER_PROPS = (
    *("driver_version", "kernel_module_type", "gpudirect_rdma"),
    *("auto_upgrade", "max_parallel_upgrades", "drain_on_upgrade", "wait_for_jobs", "drivers"),
)
DEFAULT_DRIVER = "default"
"""The name of the NVIDIADriver for the nodes that no other one selects."""
BY_NODE = ("mig_strategy", "time_slicing", "mps")
"""The plugin's settings that may differ from node to node. The operator's env variables override most others."""

_DriverVersion = Annotated[
    str,
    matching(
        r"(?a)\d{3,4}(\.\d+){0,2}|sha256:[0-9a-f]{64}",
        f"a version such as '{NEWEST.driver_version}', without the system's name, or a digest",
    ),
]
_KEY, _VALUE = LABEL_KEY.pattern, LABEL_VALUE.pattern
_REQUIREMENT = rf" *(! *{_KEY}|{_KEY}( *(==?|!=) *{_VALUE}| +(in|notin) *\( *{_VALUE}( *, *{_VALUE})* *\))?) *"
_SelectorText = Annotated[
    str, matching(rf"(?a){_REQUIREMENT}(,{_REQUIREMENT})*", "a label selector such as 'job=training,team in (a, b)'")
]
_PodSelector = _SelectorText | Annotated[Labels, pydantic.Field(min_length=1)] | Literal[False]


def _release_tag(text: str) -> str:
    """Returns the tag of a release. A series, such as `26.3`, stands for its newest known release."""
    series, version = version_in(text, 2), version_in(text)
    is_bare = text.removeprefix("v") == version_text(version or series)
    if not (series and is_bare and (series in SERIES or (series > max(SERIES) and series[1] <= 12))):
        known = listed([version_text(one) for one in SERIES], "or")
        raise ConfigError(f"got {shown(text)}. Give a release such as '{NEWEST.tag}', of the series {known}, or later.")
    return tag_of(version or max((known for known in KNOWN if known[:2] == series), default=(*series, 0)))


class NvidiaDriver(Props):
    """A driver for some of the cluster's nodes. A setting that it omits is the operator's."""

    name: Name = pydantic.Field(kw_only=False)
    """The NVIDIADriver's name. Keep it: when an NVIDIADriver is deleted, all its nodes lose their driver at once."""
    version: _DriverVersion = pydantic.Field(kw_only=False)
    """The driver's version."""
    pools: Annotated[Sequence[NodePool | str], pydantic.Field(min_length=1)] = OMITTED
    """The pools that get this driver, given as pools or by name. An NVIDIADriver's selector has no "or", so each pool
    after the first gets one of its own, named `<name>-<pool>`. Add a pool at the end."""
    node_selector: Annotated[Labels, pydantic.Field(min_length=1)] = OMITTED
    """The labels of the nodes that get this driver. Beside `pools`, it narrows them."""
    kernel_module_type: Literal["auto", "open", "proprietary"] = OMITTED
    """Which of NVIDIA's kernel modules are built."""
    gpudirect_rdma: Literal["host", "network-operator", False] = OMITTED
    """Load `nvidia-peermem`, against the host's MOFED driver or that of NVIDIA's Network Operator."""
    auto_upgrade: bool = OMITTED
    """When this driver changes, evict each node's GPU pods and replace its driver."""
    max_parallel_upgrades: CountOrZero = OMITTED
    """How many nodes of each of its pools are upgraded at once, or 0 for no such limit."""
    drain_on_upgrade: bool = OMITTED
    """Drain a node whose GPU pods could not be evicted."""
    wait_for_jobs: _PodSelector = OMITTED
    """A label selector for the pods that an upgrade waits for."""
    patch: kube.Document = OMITTED
    """A merge patch on the NVIDIADriver, for its other fields, such as `usePrecompiled`."""

    @pydantic.model_validator(mode="after")
    def _selects_some_nodes(self) -> Self:
        if self.name == DEFAULT_DRIVER:
            raise ConfigError(f".name: {self.name!r} is the name of the driver for all other nodes. Choose another.")
        if not (self.pools or self.node_selector):
            raise ConfigError("it selects no nodes. Give pools or node_selector. For all nodes, use driver_version.")
        return self


class NvidiaGpuOperatorProps(Props):
    """The props of `NvidiaGpuOperator`."""

    version: Annotated[str, pydantic.AfterValidator(_release_tag)] = OMITTED
    """The operator's release, such as `"v26.3.3"`, which decides the operands' images, its rights and the fields that
    exist. Write it out, since a new release evicts GPU pods. Default: that of the controller's image, or else the
    newest that is known."""
    namespace: Name = OMITTED
    """The namespace of the operator and of all its DaemonSets. Default: the cluster's, or else `gpu-operator`."""
    controller: WorkloadProps = pydantic.Field(default_factory=WorkloadProps)
    """The settings of the operator's own Deployment. None of them reaches its DaemonSets."""
    policy_name: DottedName = "cluster-policy"
    """The ClusterPolicy's name."""
    driver: bool = OMITTED
    """Install the driver from a container. Default: on, unless the platform's nodes come with one."""
    driver_version: _DriverVersion = OMITTED
    """The driver's version. The operator appends the nodes' system to it, as in `-ubuntu24.04`. Default: the one in the
    release's chart."""
    drivers: Sequence[NvidiaDriver] = OMITTED
    """Drivers for some pools. Other nodes get `driver_version`, from the NVIDIADriver `default`. An empty list renders
    only that one. Default: the ClusterPolicy installs one driver on all nodes."""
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
    wait_for_jobs: _PodSelector = False
    """A label selector, as text or as labels. An upgrade cordons a node, and waits without a time limit for such pods
    on it to finish."""
    toolkit: bool = OMITTED
    """Install NVIDIA's container runtime. Default: on, unless the nodes come with a driver and a runtime."""
    plugin: NvidiaPlugin | bool = OMITTED
    """The device plugin, with its sharing and its MIG strategy, which is `single` unless given.
    Default: on, unless the platform has a plugin that cannot be turned off, or a `DevicePlugin` or a `DraDriver`
    hands out the NVIDIA GPUs of all pools."""
    mig_manager: bool = True
    """Partition each GPU as its node's label `nvidia.com/mig.config` says."""
    mig_config_map: DottedName = OMITTED
    """The name of a ConfigMap of your own with the layouts that `nvidia.com/mig.config` can name. Default: NVIDIA's."""
    metrics_exporter: bool = OMITTED
    """Run the operator's DCGM exporter, which follows the cluster's sharing and DRA. Default: on, unless a
    `MetricsExporter` serves the NVIDIA GPUs of all pools."""
    monitoring: Monitoring | bool = OMITTED
    """A scrape, alerts and a dashboard for the operator's exporter. Default: the cluster's."""
    host_engine: bool = False
    """Run DCGM's host engine in a pod of its own, and not inside the exporter."""
    tolerations: kube.Tolerations = OMITTED
    """The tolerations of the operator's DaemonSets, the drivers' too. Default: `nvidia.com/gpu`, and the taints that
    the cluster's other agents for NVIDIA nodes tolerate."""
    extra_tolerations: kube.Tolerations = OMITTED
    """Tolerations to add to `tolerations`."""
    patch: kube.Document = OMITTED
    """A merge patch on the ClusterPolicy, for its other fields. `env` is matched by name, and `None` deletes a key.
    What it sets for the driver also reaches each of `drivers`."""
    waive: Waivers = OMITTED
    """Maps a check's name to the reason why it does not apply to the ClusterPolicy, the drivers and their pods."""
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
        if self.monitoring and self.metrics_exporter is False:
            raise ConfigError("the exporter is turned off, so monitoring would have no effect. Omit one of them.")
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
