"""An RKE2 cluster with an agent of our own, which reports each GPU's clocks beside NVIDIA's plugin."""

from cdk8s_gpu import DevicePlugin, FeatureDiscovery, GpuApp, GpuCluster, NodeAgent, NodeAgentProps, NodePool, platforms

_REPORT = """\
#!/bin/sh
exec nvidia-smi --query-gpu=timestamp,index,clocks.sm,clocks.mem --format=csv,noheader --loop="$INTERVAL"
"""


class ClockLogger(NodeAgent):
    default_props = NodeAgentProps(
        name="clock-logger",
        image="docker.io/library/ubuntu:24.04",
        accelerator="nvidia",
        needs_driver=True,
        command=["/bin/sh", "/etc/clock-logger/report.sh"],
        config_files={"/etc/clock-logger/report.sh": _REPORT},
        extra_env={"INTERVAL": "60"},
    )


def build(app: GpuApp) -> None:
    pools = [
        NodePool("system", accelerator=False),
        NodePool("training", accelerator="nvidia", taints=["dedicated=training:NoSchedule"]),
    ]
    cluster = GpuCluster(
        app, "own-agent", platform=platforms.RKE2, kubernetes="1.34", namespace="gpu", node_pools=pools
    )
    FeatureDiscovery(cluster, "nfd")
    DevicePlugin(cluster, "plugin")
    ClockLogger(cluster, "clocks", NodeAgentProps(extra_env={"TZ": "UTC"}))
