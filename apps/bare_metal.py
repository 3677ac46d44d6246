"""Ubuntu servers with RDMA cards. NVIDIA's operator installs the driver, the runtime, the plugin and the exporter."""

from cdk8s_gpu import (
    DevicePlugin,
    DevicePluginProps,
    FeatureDiscovery,
    GpuApp,
    GpuCluster,
    GpuHealthDaemonSet,
    NodePool,
    NvidiaGpuOperator,
    NvidiaGpuOperatorProps,
    RdmaPlugin,
)


def build(app: GpuApp) -> None:
    pools = [
        NodePool("system", accelerator=False),
        NodePool("h100", accelerator="nvidia", taints=["dedicated=training:NoSchedule"], gpu_count=8),
    ]
    cluster = GpuCluster(app, "bare-metal", kubernetes="1.34", node_pools=pools)
    FeatureDiscovery(cluster, "nfd")
    NvidiaGpuOperator(cluster, "operator", NvidiaGpuOperatorProps(driver_version="595.91.07", max_parallel_upgrades=2))
    GpuHealthDaemonSet(cluster, "health")
    DevicePlugin(cluster, "rdma", DevicePluginProps(plugin=RdmaPlugin()))
