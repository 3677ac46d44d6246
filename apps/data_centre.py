"""Own servers under NVIDIA's operator: a canary pool tries the next driver, and an inference pool is cut up by MIG."""

from cdk8s_gpu import (
    FeatureDiscovery,
    GpuApp,
    GpuCluster,
    GpuHealthDaemonSet,
    NodePool,
    NvidiaDriver,
    NvidiaGpuOperator,
    NvidiaGpuOperatorProps,
)


def h100_pool(name: str, mig_layout: str = "all-disabled") -> NodePool:
    labels = {"pool": name, "nvidia.com/mig.config": mig_layout}
    return NodePool(name, labels=labels, pci_ids=["10de:2330"], gpu_count=8, taints=["nvidia.com/gpu=true:NoSchedule"])


def build(app: GpuApp) -> None:
    canary = h100_pool("canary")
    pools = [
        NodePool("system", accelerator=False),
        canary,
        h100_pool("training"),
        h100_pool("inference", "all-1g.10gb"),
    ]
    cluster = GpuCluster(app, "data-centre", kubernetes="1.34", node_pools=pools, monitoring=True)
    FeatureDiscovery(cluster, "nfd")
    operator = NvidiaGpuOperatorProps(
        version="v26.7.0",
        driver_version="595.91.07",
        drivers=[NvidiaDriver("canary", "610.57.04", pools=[canary])],
        wait_for_jobs="workload=training",
    )
    NvidiaGpuOperator(cluster, "operator", operator)
    GpuHealthDaemonSet(cluster, "health")
