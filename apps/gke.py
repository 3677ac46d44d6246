"""GKE on Container-Optimized OS: the driver is mounted, no host engine runs, and the node holds the usual ports."""

from cdk8s_gpu import GcmAgent, GpuApp, GpuCluster, GpuHealthDaemonSet, GpuHealthProps, NodePool, platforms


class GkeGpuHealth(GpuHealthDaemonSet):
    """One subclass for each platform holds what all your clusters of that kind share."""

    default_platform = platforms.GKE
    default_props = GpuHealthProps(agent=GcmAgent(gpu_count=8, persistence_mode=True))

    def init_scripts(self) -> list[str]:
        return ['echo "checking the GPUs of $NODE_NAME"\n', *super().init_scripts()]


def build(app: GpuApp) -> None:
    pools = [
        NodePool("system", accelerator=False),
        NodePool(
            "h100",
            labels={"cloud.google.com/gke-accelerator": "nvidia-h100-80gb"},
            taints=["nvidia.com/gpu=present:NoSchedule"],
            gpu_count=8,
        ),
    ]
    cluster = GpuCluster(app, "gke", platform=platforms.GKE, kubernetes="1.34", node_pools=pools)
    GkeGpuHealth(cluster, "health")
