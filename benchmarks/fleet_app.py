"""The app that the fleet benchmark times: `python -m benchmarks.fleet_app COUNT OUTDIR`."""

import sys

from benchmarks.fleet_clusters import clusters
from cdk8s_gpu import (
    DevicePlugin,
    DevicePluginProps,
    FeatureDiscovery,
    GpuApp,
    GpuCluster,
    GpuHealthDaemonSet,
    GpuHealthProps,
    HyperPodAgent,
    NodePool,
    NvidiaPlugin,
    platforms,
)

_INSTANCE_TYPE = "node.kubernetes.io/instance-type"


def main(count: int, outdir: str) -> None:
    app = GpuApp(outdir)
    for each in clusters(count):
        pools = [  # With pools, the placement checks run too.
            NodePool("system", accelerator=False),
            NodePool("p5", labels={_INSTANCE_TYPE: "ml.p5.48xlarge"}, taints=[f"team={each.name}:NoSchedule"]),
            NodePool("trn2", labels={_INSTANCE_TYPE: "ml.trn2.48xlarge"}),
        ]
        platform = getattr(platforms, each.platform)
        cluster = GpuCluster(
            app,
            each.name,
            platform=platform,
            kubernetes="1.34",
            namespace=each.namespace,
            node_pools=pools,
            waive={"missing-plugin": "Helm's side renders no plugin for Neuron either."},
        )
        FeatureDiscovery(cluster, "nfd")
        plugin = NvidiaPlugin(time_slicing=each.time_slices, gpu_feature_discovery=True)
        DevicePlugin(cluster, "plugin", DevicePluginProps(plugin=plugin))
        GpuHealthDaemonSet(cluster, "nvidia", GpuHealthProps(agent=HyperPodAgent(each.region)))
        GpuHealthDaemonSet(cluster, "neuron", GpuHealthProps(agent=HyperPodAgent(each.region, accelerator="neuron")))
    app.synth()


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
