"""The presets' facts. docs/platforms.md gives their sources, and says which are unverified."""

from cdk8s_gpu.model import ConfigError, suggest
from cdk8s_gpu.model.hardware import EFA_RESOURCE, INSTANCE_TYPE
from cdk8s_gpu.model.platform import DriverLayout, NodeMatch, Platform
from cdk8s_gpu.model.vendors import AMD, NEURON, NVIDIA

GENERIC = Platform(name="generic")

GKE = Platform(
    name="gke",
    driver=DriverLayout(root="/home/kubernetes/bin/nvidia"),
    gpu_nodes=[NodeMatch(key="cloud.google.com/gke-accelerator")],
    gpu_taints=["nvidia.com/gpu=present:NoSchedule"],
    host_ports=[20256, 20257],  # The node's own node-problem-detector.
    optional_host_ports=[5555],  # Google's DCGM example.
    own_device_plugin=True,
    own_device_plugin_off_label="gke-no-default-nvidia-gpu-device-plugin=true",
    own_device_plugin_ids="device-name",
    own_metrics_exporter=True,  # By default, in clusters that were created with 1.32 or later.
    control_plane_visible=False,
    priority_quota=True,
    preinstalled_driver="usually",
)

# No one label marks GPU nodes on all of EKS, so none is guaranteed.
EKS = Platform(
    name="eks",
    gpu_nodes=[
        NodeMatch(key="karpenter.k8s.aws/instance-gpu-manufacturer", values=["nvidia"], guaranteed=False),
        NodeMatch(key="eks.amazonaws.com/instance-gpu-manufacturer", values=["nvidia"], guaranteed=False),
    ],
    optional_host_ports=[5555, 8002, 8003],  # The node monitoring add-on, which also reports these conditions.
    own_conditions=[
        "AcceleratedHardwareReady",
        "ContainerRuntimeReady",
        "KernelReady",
        "NetworkingReady",
        "StorageReady",
    ],
    control_plane_visible=False,
    preinstalled_driver="usually",
)

EKS_BOTTLEROCKET = EKS.replace(
    name="eks-bottlerocket", own_device_plugin=True, preinstalled_driver="always", injection_needs_sys_admin=True
)

EKS_AUTO = EKS_BOTTLEROCKET.replace(
    name="eks-auto", own_plugin_resources=[NEURON.resource, EFA_RESOURCE], repairs_nodes=True
)

HYPERPOD = EKS.replace(
    name="hyperpod",
    gpu_nodes=[NodeMatch(key=INSTANCE_TYPE, values=NVIDIA.hyperpod_types, guaranteed=False)],
    gpu_taints=["sagemaker.amazonaws.com/node-health-status=Unschedulable:NoSchedule"],
    repairs_nodes=True,
    own_conditions=[],  # The node monitoring add-on skips its nodes.
    preinstalled_driver="always",
)

AKS = Platform(
    name="aks",
    gpu_nodes=[
        NodeMatch(key="kubernetes.azure.com/accelerator", values=["nvidia"]),
        NodeMatch(key="kubernetes.azure.com/accelerator", values=["amd"], vendor="amd", guaranteed=False),
    ],
    gpu_taints=["sku=gpu:NoSchedule"],
    host_ports=[20257],  # The node's own node-problem-detector.
    optional_host_ports=[5555, 19400, 20256],  # DCGM and its exporter on managed GPU pools; the detector.
    own_metrics_exporter="kubernetes.azure.com/dcgm-exporter=enabled",
    own_conditions=[
        "GPUMissing",
        "NVLinkStatusInactive",
        "XIDErrors",
        "IBLinkFlapping",
        "GPUClockThrottling",
        "kubernetes.azure.com/NodeHealthy",
    ],
    control_plane_visible=False,
    preinstalled_driver="usually",
    preinstalled_runtime="nvidia-container-runtime",
    containerd_config_source="file",
)

OKE = Platform(
    name="oke",
    gpu_nodes=[
        NodeMatch(key="nvidia.com/gpu", values=["true"]),
        NodeMatch(key="amd.com/gpu", values=["true"], vendor="amd"),
    ],
    gpu_taints=["nvidia.com/gpu=present:NoSchedule", "amd.com/gpu=present:NoSchedule"],
    own_device_plugin=True,
    own_plugin_resources=[AMD.resource],
    own_device_plugin_off_label="oci.oraclecloud.com/disable-gpu-device-plugin=true",
    control_plane_visible=False,
    preinstalled_driver="usually",
)

K3S = Platform(
    name="k3s",
    runtime_class="nvidia",
    containerd_socket="/run/k3s/containerd/containerd.sock",
    containerd_config="/var/lib/rancher/k3s/agent/etc/containerd/config.toml",
)

RKE2 = Platform(name="rke2", runtime_class="nvidia", containerd_socket=K3S.containerd_socket)

K0S = Platform(
    name="k0s",
    runtime_class="nvidia",
    kubelet_dir="/var/lib/k0s/kubelet",
    containerd_socket="/run/k0s/containerd.sock",
    containerd_config="/etc/k0s/containerd.d/nvidia.toml",
)

TALOS = Platform(
    name="talos",
    driver=DriverLayout(libraries="usr/local/glibc/usr/lib", binaries="usr/local/bin"),  # Up to Talos 1.12.
    runtime_class="nvidia",
    runtime_handler="nvidia",
    pod_security="baseline",
    preinstalled_driver="always",
    preinstalled_driver_dir="/usr/local",
)

GPU_OPERATOR = Platform(
    name="gpu-operator",
    driver=DriverLayout(root="/run/nvidia/driver"),
    runtime_class="nvidia",
    cdi_hook="/usr/local/nvidia/toolkit/nvidia-cdi-hook",
    gpu_nodes=[NodeMatch(key="nvidia.com/gpu.present", values=["true"])],
    own_device_plugin=True,
    own_metrics_exporter=True,
    own_feature_discovery=True,
    own_gpu_operator=True,
)

MICROK8S = GPU_OPERATOR.replace(
    name="microk8s",
    kubelet_dir="/var/snap/microk8s/common/var/lib/kubelet",
    containerd_socket="/var/snap/microk8s/common/run/containerd.sock",
    containerd_config="/var/snap/microk8s/current/args/containerd-template.toml",
    containerd_config_source="file=/var/snap/microk8s/current/args/containerd.toml",
)

OPENSHIFT = GPU_OPERATOR.replace(
    name="openshift",
    namespace="gpu-agents",  # Red Hat advises against running workloads in system projects.
    scc="privileged",
    pod_security_exempt=["default", "kube-system"],
)

PRESETS = {preset.name: preset for preset in list(globals().values()) if isinstance(preset, Platform)}


def preset_named(name: str) -> Platform:
    """Returns the preset that the command line calls `name`. Case, and `_` for `-`, make no difference."""
    try:
        return PRESETS[name.lower().replace("_", "-")]
    except KeyError:
        known = ", ".join(sorted(PRESETS))
        hint = suggest(name, PRESETS)
        listing = "" if known in hint else f" The presets are: {known}."
        raise ConfigError(f"There is no platform {name!r}. {hint}{listing}") from None
