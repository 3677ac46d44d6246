"""Every deliberate difference from upstream's charts, under the heading that docs/contributing/upstream.md gives it.

An entry is the charts, the objects, and the changes that each of those objects has in each of those charts.
"""

NFD_15 = "node-feature-discovery-0.15.4"
NFD_19 = "node-feature-discovery-0.19.0"
NVIDIA = "nvidia-device-plugin-0.20.0"
NVIDIA_MPS = f"{NVIDIA} with the MPS daemon"
AMD = "amd-gpu-operator-1.5.1"
HYPERPOD = "hyperpod-health-monitoring-agent"
ANY_NVIDIA = (NVIDIA, NVIDIA_MPS)
ANY_NFD = (NFD_15, NFD_19, *ANY_NVIDIA, AMD)

MASTER, WORKER, GC = (f"node-feature-discovery-{each}" for each in ("master", "worker", "gc"))
RULE = "NodeFeatureRule node-feature-discovery-gpus"
PLUGIN = "nvidia-device-plugin"
GFD, MPS = f"{PLUGIN}-gpu-feature-discovery", f"{PLUGIN}-mps-control-daemon"
CONTROLLERS = [f"amd-gpu-operator-{each}" for each in ("controller-manager", "kmm-controller", "kmm-webhook-server")]
DEVICE_CONFIG = "DeviceConfig default"
HEALTH_AGENTS = ("health-monitoring-agent", "health-monitoring-agent-non-nvidia")

_NFD = "feature.node.kubernetes.io/"
_NEWER_PATCH = "image: nvcr.io/nvidia/k8s-device-plugin:v0.20.0 -> nvcr.io/nvidia/k8s-device-plugin:v0.20.2"
_ROLE = "node-role.kubernetes.io/"
_CONFIG_DIR = "container.volumeMounts./etc/kubernetes/node-feature-discovery"
_AMD_TOLERATION = "none -> [{effect: NoSchedule, key: amd.com/gpu, operator: Exists}]"
_TEN_PERCENT = "updateStrategy.rollingUpdate: none -> {maxUnavailable: 10%}"


def _for_nvidia(*changes):
    return [(ANY_NVIDIA, [PLUGIN, GFD], *changes), ([NVIDIA_MPS], [MPS], *changes)]


def _any_value(role):
    return f"tolerations: - {_ROLE}{role}=:NoSchedule", f"tolerations: + {_ROLE}{role}:NoSchedule"


def _resources(cpu, memory, limit="", container="container"):
    limits = f"limits: {{memory: {limit}}}, " if limit else ""
    return f"{container}.resources: none -> {{{limits}requests: {{cpu: {cpu}, memory: {memory}}}}}"


def _left_out(parent, keys):
    return [f"{parent}{key}: only upstream" for key in keys.split()]


DELIBERATE = {
    "Rollout": [
        ([NFD_15, AMD], [WORKER], _TEN_PERCENT),
        ([HYPERPOD], HEALTH_AGENTS, _TEN_PERCENT),
        *_for_nvidia(_TEN_PERCENT),
    ],
    "Control-plane role": [
        (ANY_NFD, [MASTER], f"prefers: - {_ROLE}control-plane=", f"prefers: + {_ROLE}control-plane"),
        (ANY_NFD, [MASTER], *_any_value("control-plane")),
        ([NFD_15], [MASTER], f"prefers: - {_ROLE}master=", *_any_value("master")),
        ([AMD], CONTROLLERS, *_any_value("control-plane"), *_any_value("master")),
    ],
    "Spelling": [
        ([NVIDIA_MPS], [MPS], "container.env.NODE_NAME.fieldRef.apiVersion: only upstream"),
        ([NVIDIA_MPS], [MPS], "mps-control-daemon-mounts.imagePullPolicy: none -> IfNotPresent"),
        ([AMD], CONTROLLERS[:1], "container.resources.limits.cpu: 1000m -> 1"),
        ([AMD], [DEVICE_CONFIG], "commonConfig.initContainerImage: busybox:1.36 -> docker.io/library/busybox:1.36"),
    ],
    "NFD's priority": [
        (ANY_NFD, [MASTER], "priorityClassName: none -> system-cluster-critical"),
        (ANY_NFD, [WORKER], "priorityClassName: none -> system-node-critical"),
    ],
    "Worker's tolerations": [
        (ANY_NFD, [WORKER], *(f"tolerations: + {key}:*" for key in ("CriticalAddonsOnly", "aws.amazon.com/neuron"))),
        (ANY_NFD, [WORKER], *(f"tolerations: + {key}:*" for key in ("nvidia.com/gpu", "amd.com/gpu"))),
        (ANY_NFD, [WORKER], *(f"tolerations: + {key}:*" for key in ("amd-dcm", "amd-gpu-unhealthy"))),
        (ANY_NVIDIA, [WORKER], "tolerations: - nvidia.com/gpu=present:NoSchedule"),
        (ANY_NVIDIA, [WORKER], f"tolerations: - {_ROLE}master=:NoSchedule"),
        ([AMD], [WORKER], "tolerations: - amd-dcm=up:NoExecute", "tolerations: - amd-gpu-unhealthy:NoSchedule"),
    ],
    "Resources of 0.15": [
        ([NFD_15], [MASTER], _resources("100m", "128Mi", "4Gi")),
        ([NFD_15], [WORKER], _resources("5m", "64Mi", "512Mi")),
        ([NFD_15], [GC], _resources("10m", "128Mi", "1Gi")),
    ],
    "Owner references": [
        ([NFD_15], [WORKER], "rights: - namespace nfd.k8s-sigs.io/nodefeatures create,get,update"),
        ([NFD_15], [WORKER], "rights: + namespace nfd.k8s-sigs.io/nodefeatures create,delete,get,update"),
    ],
    "Topology updater": [([NFD_15], ["ConfigMap node-feature-discovery-topology-updater-conf"], "only upstream")],
    "GPU rule": [
        ([NFD_15, NFD_19, *ANY_NVIDIA], [RULE], "only ours"),
        (
            [AMD],
            [RULE],
            f"nvidia-gpu: none -> {{devices: [10de:0300, 10de:0302], labels: {{{_NFD}pci-10de.present: true}}}}",
        ),
    ],
    "Config in NVIDIA's chart": [
        (ANY_NVIDIA, [MASTER], f"{_CONFIG_DIR}.nfd-master.conf: only upstream"),
        (ANY_NVIDIA, [WORKER], f"{_CONFIG_DIR}.nfd-worker.conf: only upstream"),
    ],
    "Flags in AMD's chart": [
        (
            [AMD],
            [MASTER],
            "container.args: [-enable-leader-election, -feature-gates=NodeFeatureGroupAPI=false, -port=8080]"
            " -> [-port=8080]",
        ),
        ([AMD], [WORKER], "container.args: [-feature-gates=NodeFeatureGroupAPI=false, -port=8080] -> [-port=8080]"),
    ],
    "Patch release": [
        *_for_nvidia(f"container.{_NEWER_PATCH}"),
        ([NVIDIA_MPS], [MPS], f"mps-control-daemon-mounts.{_NEWER_PATCH}"),
    ],
    "No idle MPS daemon": [([NVIDIA], [MPS], "only upstream")],
    "Mounts by mode": [
        (ANY_NVIDIA, [PLUGIN], *_left_out("container.", "env.MPS_ROOT")),
        (ANY_NVIDIA, [PLUGIN], *_left_out("container.volumeMounts.", "/dev/shm /mps /var/run/cdi")),
        (ANY_NVIDIA, [GFD], *_left_out("container.volumeMounts.", "/config")),
    ],
    "Rights by need": [
        *_for_nvidia(
            "rights: - cluster nfd.k8s-sigs.io/nodefeatures create,get,list,update,watch",
            "rights: - cluster nodes get,list,watch",
            "rights: - cluster pods get",
        ),
        (ANY_NVIDIA, [GFD], "rights: + namespace nfd.k8s-sigs.io/nodefeatures create,delete,get,list,update,watch"),
        (ANY_NVIDIA, [GFD], "rights: + namespace pods get"),
        (ANY_NVIDIA, [PLUGIN], "token: true -> false"),
        ([NVIDIA_MPS], [MPS], "token: true -> false"),
    ],
    "Stock NFD's labels": _for_nvidia(
        *(f"requires: + {_NFD}pci-{each}_10de.present=true" for each in ("0300", "0302"))
    ),
    "NVIDIA's resources": [
        (ANY_NVIDIA, [PLUGIN, GFD], _resources("50m", "64Mi", "512Mi")),
        ([NVIDIA_MPS], [MPS], _resources("50m", "128Mi")),
        ([NVIDIA_MPS], [MPS], _resources("10m", "32Mi", "128Mi", "mps-control-daemon-mounts")),
    ],
    "Driver variables": [
        (ANY_NVIDIA, [GFD], "container.env.NVIDIA_VISIBLE_DEVICES: none -> all"),
        (ANY_NVIDIA, [GFD], "container.env.NVIDIA_DRIVER_CAPABILITIES: none -> compute,utility"),
    ],
    "Pull policy": [([AMD], CONTROLLERS, "container.imagePullPolicy: Always -> IfNotPresent")],
    "Metrics Service": [
        ([AMD], ["Service amd-gpu-operator-kmm-controller-metrics-service"], "ports.targetPort: https -> 8443")
    ],
    "KMM's finalizers": [
        (
            [AMD],
            CONTROLLERS[1:],
            *(
                f"rights: + cluster kmm.sigs.x-k8s.io/{kind}/finalizers update"
                for kind in ("modules", "nodemodulesconfigs")
            ),
        ),
    ],
    "Tokens": [
        (
            [AMD],
            [f"ServiceAccount amd-gpu-operator-kmm-{each}" for each in ("device-plugin", "module-loader")],
            "token: true -> false",
        )
    ],
    "Pinned images": [
        (
            [AMD],
            [DEVICE_CONFIG],
            "devicePlugin.devicePluginImage: rocm/k8s-device-plugin:latest"
            " -> docker.io/rocm/k8s-device-plugin:1.31.0.10",
            "devicePlugin.nodeLabellerImage: rocm/k8s-device-plugin:labeller-latest"
            " -> docker.io/rocm/k8s-device-plugin:labeller-1.31.0.10",
            "commonConfig.utilsContainer.image: docker.io/rocm/gpu-operator-utils:latest"
            " -> docker.io/rocm/gpu-operator-utils:v1.5.1",
            "metricsExporter.image: docker.io/rocm/device-metrics-exporter:v1.5.1"
            " -> docker.io/rocm/device-metrics-exporter:v1.5.2",
        )
    ],
    "Node facts": [
        (
            [AMD],
            [DEVICE_CONFIG],
            f"devicePlugin.devicePluginTolerations: {_AMD_TOLERATION}",
            f"devicePlugin.nodeLabellerTolerations: {_AMD_TOLERATION}",
            f"metricsExporter.tolerations: {_AMD_TOLERATION}",
            "metricsExporter.podResourceAPISocketPath: none -> /var/lib/kubelet/pod-resources",
        )
    ],
    "Short DeviceConfig": [
        (
            [AMD],
            [DEVICE_CONFIG],
            *_left_out("", "configManager draDriver remediationWorkflow testRunner"),
            *_left_out("commonConfig.utilsContainer.", "imagePullPolicy"),
            *_left_out("devicePlugin.", "devicePluginImagePullPolicy nodeLabellerImagePullPolicy"),
            *_left_out("devicePlugin.", "hostNetwork upgradePolicy"),
            *_left_out("driver.", "blacklist image imageBuild imageRegistryTLS upgradePolicy version"),
            *_left_out("metricsExporter.", "hostNetwork imagePullPolicy nodePort port prometheus rbacConfig"),
            *_left_out("metricsExporter.", "serviceType upgradePolicy"),
        )
    ],
    "Virtual functions": [
        ([AMD], [RULE], *(f"amd-gpu.devices: + 1002:{each}" for each in ("73ae", "7410", "7461", "74b5", "74b6"))),
        ([AMD], [RULE], *(f"amd-gpu.devices: + 1002:{each}" for each in ("74b9", "74bc", "74bd"))),
        ([AMD], [RULE], *(f"amd-gpu.devices: + 1002:{each}" for each in ("75b0", "75b3", "75b8"))),
    ],
    "DeviceClass": [([AMD], ["DeviceClass gpu.amd.com"], "only upstream")],
    "NIC rule": [([AMD], ["NodeFeatureRule amd-nic-label-nfd-rule"], "only upstream")],
    "Health agents' priority": [([HYPERPOD], HEALTH_AGENTS, "priorityClassName: none -> system-node-critical")],
    "Instance types": [
        ([HYPERPOD], HEALTH_AGENTS[:1], f"requires: + node.kubernetes.io/instance-type=ml.{family}.{size}xlarge")
        for family, sizes in (("g4dn", ("", 2, 4, 8, 12, 16)), ("g7", (2, 4, 8, 12, 24, 48)))
        for size in sizes
    ],
}
