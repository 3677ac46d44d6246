"""Karpenter's pools under NVIDIA's operator. A new node gets pods once it has passed, and a faulty one gets no more."""

from cdk8s_gpu import (
    FeatureDiscovery,
    GpuApp,
    GpuCluster,
    GpuHealthDaemonSet,
    NodeGate,
    NodePool,
    NvidiaGpuOperator,
    NvidiaGpuOperatorProps,
    platforms,
)


def karpenter_pool(name: str, *instance_types: str) -> NodePool:
    """Returns what `read_node_pools` would read from a Karpenter NodePool that registers its nodes with the gate."""
    return NodePool(
        name,
        labels={"karpenter.sh/nodepool": name, "karpenter.k8s.aws/ec2nodeclass": "ubuntu"},
        requirements=[{"key": "node.kubernetes.io/instance-type", "operator": "In", "values": list(instance_types)}],
        taints=["nvidia.com/gpu=true:NoSchedule"],
        startup_taints=["readiness.k8s.io/gpu-not-ready:NoSchedule"],
    )


def build(app: GpuApp) -> None:
    pools = [
        NodePool("system", accelerator=False),
        karpenter_pool("inference", "g6.xlarge", "g6.12xlarge"),
        karpenter_pool("training", "p5.48xlarge"),
    ]
    ubuntu = platforms.EKS.replace(preinstalled_driver="no")
    cluster = GpuCluster(app, "gated", platform=ubuntu, kubernetes="1.34", node_pools=pools, monitoring=True)
    FeatureDiscovery(cluster, "nfd")
    NvidiaGpuOperator(cluster, "operator", NvidiaGpuOperatorProps(driver_version="595.91.07"))
    GpuHealthDaemonSet(cluster, "health")
    NodeGate(cluster, "gate")
