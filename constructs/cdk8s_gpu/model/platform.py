"""What a construct needs to know about a kind of cluster, as data."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self

import pydantic

from cdk8s_gpu.model import scalars
from cdk8s_gpu.model.errors import ConfigError
from cdk8s_gpu.model.props import Props
from cdk8s_gpu.model.scalars import DottedName, HostPath, LabelKey, LabelValue, Name, Port, matching
from cdk8s_gpu.model.taints import TaintText
from cdk8s_gpu.model.vendors import DEFAULT_VENDOR, VendorName

_WHOLE_SYSTEMS = ("/", "/run/nvidia/driver")
_SubPath = Annotated[str, matching(r"(?!.*\.\.)[\w.+-][\w.+/-]*", "a path below the root, such as 'lib64'")]
_Label = Annotated[str, matching(f"{scalars.LABEL_KEY.pattern}={scalars.LABEL_VALUE.pattern}", "a label as key=value")]


class DriverLayout(Props):
    """Where the NVIDIA driver is on a node, and how a pod that requests no GPU gets at it."""

    root: HostPath = pydantic.Field(default="/", kw_only=False)
    """The host directory that the driver is installed under."""
    mounted: bool = pydantic.Field(default_factory=lambda props: props.get("root", "/") not in _WHOLE_SYSTEMS)
    """`True`: pods mount `root`, which must hold the driver alone. `False`: the NVIDIA container runtime
    injects the driver. Default: mounted unless `root` is `/` or the GPU Operator's `/run/nvidia/driver`."""
    libraries: _SubPath = "lib64"
    """The directory of `libnvidia-ml.so.1` below `root`. Used when the driver is mounted."""
    binaries: _SubPath = "bin"
    """The directory of `nvidia-smi` below `root`. Used when the driver is mounted."""

    @pydantic.model_validator(mode="after")
    def _has_a_directory_of_its_own(self) -> Self:
        if self.mounted and self.root in ("/", "/usr"):
            raise ConfigError(
                f"mounting {self.root} would put the host's libc on the container's library path. "
                "Give the driver's own directory as root, or pass mounted=False."
            )
        return self


class NodeMatch(Props):
    """A label by which a platform marks its accelerator nodes."""

    key: LabelKey = pydantic.Field(kw_only=False)
    """The label's key."""
    values: Sequence[LabelValue] = ()
    """The values that count. Default: any."""
    vendor: VendorName = DEFAULT_VENDOR.name
    """Whose hardware the label stands for."""
    guaranteed: bool = True
    """Whether every such node has the label, so that a `NodePool` need not list it."""


class Platform(Props):
    """Facts about a kind of cluster. What follows from a fact is rendered without being asked for."""

    name: str = "custom"
    """For messages only. It never reaches the manifests."""
    namespace: Name = "kube-system"
    """Where agents go when neither the cluster nor the agent names a namespace."""
    driver: DriverLayout = pydantic.Field(default_factory=DriverLayout)
    """Where the NVIDIA driver is. Default: on the host, injected by the container runtime."""
    runtime_class: DottedName | Literal[False] = False
    """The RuntimeClass of pods that load NVML, where NVIDIA's runtime is not the default."""
    runtime_handler: Name | Literal[False] = False
    """The handler to create that RuntimeClass with. `False`: the platform creates the object."""
    cdi_hook: HostPath | Literal[False] = False
    """Where `nvidia-cdi-hook` is on the host, if pods get their GPUs through CDI and not from a default NVIDIA runtime,
    as under NVIDIA's GPU Operator from 25.10. NVIDIA's device plugin then answers with CDI devices."""
    gpu_nodes: Sequence[NodeMatch] = ()
    """The platform's labels for accelerator nodes. Agents select on these and on NFD's labels."""
    gpu_taints: Sequence[TaintText] = ()
    """Taints that accelerator nodes may have. Node agents tolerate them."""
    gpu_client_label: _Label | Literal[False] = False
    """A node label, as `key=value`, that is withdrawn while the driver is replaced. Pods that hold the GPU select on
    it, and so let go. NVIDIA's GPU Operator 26.7 has `nvidia.com/gpu.deploy.client=true`; older ones lack it."""
    kubelet_dir: HostPath = "/var/lib/kubelet"
    """The kubelet's `--root-dir`, which holds `pod-resources`."""
    device_plugin_dir: HostPath = "/var/lib/kubelet/device-plugins"
    """Where plugins register. The kubelet keeps it here wherever its root is."""
    host_ports: Sequence[Port] = ()
    """TCP ports that are taken on every node. Defaults avoid them, and using one is an error."""
    optional_host_ports: Sequence[Port] = ()
    """TCP ports that add-ons may take. Defaults avoid them, but using one is no error."""
    own_device_plugin: bool = False
    """Whether the platform runs its own plugin for `nvidia.com/gpu`."""
    own_plugin_resources: Sequence[LabelKey] = ()
    """The other extended resources for which it runs plugins of its own, such as `amd.com/gpu`."""
    own_device_plugin_off_label: _Label | Literal[False] = False
    """The node label, as `key=value`, that turns those plugins off. An NVIDIA plugin of yours then selects on it."""
    own_device_plugin_ids: Literal["uid", "device-name"] = "uid"
    """How that plugin names GPUs to the kubelet, which an exporter must know to tell whose they are."""
    own_metrics_exporter: bool | _Label = False
    """Whether the platform runs an exporter on its NVIDIA nodes, or the `key=value` label of those with one."""
    injection_needs_sys_admin: bool = False
    """Whether the container runtime gives the GPUs to a pod that requests none only if it has `SYS_ADMIN`."""
    own_feature_discovery: bool = False
    """Whether the platform runs NFD. A second one is refused."""
    own_gpu_operator: bool = False
    """Whether the platform runs NVIDIA's GPU Operator. A second one is refused."""
    repairs_nodes: bool = False
    """Whether the platform reboots or replaces faulty accelerator nodes by itself. `NodeGate` is refused there."""
    own_conditions: Sequence[LabelKey] = ()
    """The node conditions that the platform's own agents or add-ons report. A readiness rule may name them."""
    preinstalled_driver: Literal["no", "usually", "always"] = "no"
    """Whether NVIDIA nodes come with a driver. `NvidiaGpuOperator` installs one unasked only with `no`, and never
    with `always`."""
    preinstalled_driver_dir: HostPath | Literal[False] = False
    """Where that operator finds such a driver, if it is neither under `/` nor mounted."""
    preinstalled_runtime: DottedName = "nvidia"
    """The container runtime's handler for NVIDIA's runtime, on nodes that come with one."""
    containerd_socket: HostPath | Literal[False] = False
    """For that operator's toolkit, where containerd's socket is not in its usual place."""
    containerd_config: HostPath | Literal[False] = False
    """For that operator's toolkit, where containerd's config file is not in its usual place."""
    containerd_config_source: str | Literal[False] = False
    """The toolkit's `RUNTIME_CONFIG_SOURCE`, where asking containerd for its config does not work."""
    control_plane_visible: bool = True
    """Whether control-plane nodes can be scheduled on. They cannot on a managed cluster."""
    priority_quota: bool = False
    """Whether the critical priority classes need a ResourceQuota outside `kube-system`."""
    pod_security: Literal["privileged", "baseline", "restricted"] = "privileged"
    """The Pod Security level enforced in a namespace that has no label of its own."""
    pod_security_exempt: Sequence[Name] = ("kube-system",)
    """Namespaces where that level, and SCC admission, do not apply."""
    scc: DottedName | Literal[False] = False
    """The SecurityContextConstraints that a node agent's account must be allowed to use."""

    def own_resources(self, labels: Mapping[str, str]) -> tuple[str, ...]:
        """Returns the resources that the platform offers on a node with these labels, if it has the hardware."""
        key, _, value = (self.own_device_plugin_off_label or "").partition("=")
        if key and labels.get(key) == value:
            return ()
        if self.own_device_plugin:
            return (DEFAULT_VENDOR.resource, *self.own_plugin_resources)
        return tuple(self.own_plugin_resources)

    def exports_metrics_on(self, labels: Mapping[str, str]) -> bool:
        """Returns whether the platform's own exporter runs on an NVIDIA node with these labels."""
        if isinstance(self.own_metrics_exporter, bool):
            return self.own_metrics_exporter
        key, _, value = self.own_metrics_exporter.partition("=")
        return labels.get(key) == value

    @pydantic.model_validator(mode="after")
    def _handler_has_a_class(self) -> Self:
        if self.runtime_handler and not self.runtime_class:
            raise ConfigError(
                "runtime_handler is set and runtime_class is not. Name the class, or pass runtime_handler=False."
            )
        return self
