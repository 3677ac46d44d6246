"""A cluster's folder for the tests of `verify`, and the statuses that a kubelet would give its pods."""

import json

from cdk8s_gpu import (
    DevicePlugin,
    DevicePluginProps,
    GpuApp,
    GpuCluster,
    GpuHealthDaemonSet,
    GpuHealthProps,
    NodePool,
    NvidiaPlugin,
    platforms,
)
from tests.support.checking import run

GPU, GROUP, TAINT = "nvidia.com/gpu", "eks.amazonaws.com/nodegroup", "nvidia.com/gpu=true:NoSchedule"
PLUGIN, HEALTH = "nvidia-device-plugin", "gcm-health-checks"
GPU_LABELS = {GROUP: "training", "nvidia.com/gpu.present": "true"}
PASSED = "GcmChecksPassed"
_CHECKS = ("DcgmiDiag", "DcgmiNvlinkStatus", "SmiDisconnected", "SmiEcc", "XidErrors")
CONDITIONS = [*(f"Gcm{name}Problem" for name in _CHECKS), PASSED]
SECRET = "s3cr3t-value"
ENV = [{"name": "TOKEN", "value": SECRET}]


def synthesize(folder):
    """Eight GPUs in each node of `training`, each offered four times."""
    pools = [
        NodePool("system", labels={GROUP: "system"}, accelerator=False),
        NodePool("training", labels=GPU_LABELS, taints=[TAINT], gpu_count=8),
    ]
    app = GpuApp(outdir=str(folder))
    cluster = GpuCluster(app, "prod", platform=platforms.EKS, kubernetes="1.34", node_pools=pools)
    DevicePlugin(cluster, "plugin", DevicePluginProps(plugin=NvidiaPlugin(time_slicing=4), extra_env=ENV))
    GpuHealthDaemonSet(cluster, "health", GpuHealthProps(extra_env=ENV))
    app.synth()
    return folder / "prod"


def pod_status(pod, waiting="", **container):
    """Ready, unless its first container is waiting for that reason."""
    statuses = [
        {"name": spec["name"], "image": spec["image"], "imageID": "", "restartCount": 0, "ready": True}
        | {"state": {"running": {}}}
        for spec in pod["spec"]["containers"]
    ]
    if waiting:
        statuses[0] |= {"ready": False, "state": {"waiting": {"reason": waiting, "message": f"TOKEN={SECRET}"}}}
    statuses[0] |= container
    ready = {"type": "Ready", "status": str(statuses[0]["ready"])}
    return {"phase": "Running", "conditions": [ready], "containerStatuses": statuses}


def node_conditions(heartbeat, health=CONDITIONS, **statuses):
    every = {"Ready": "True", **{name: str(name == PASSED) for name in health}, **statuses}
    return [{"type": name, "status": status, "lastHeartbeatTime": heartbeat} for name, status in every.items()]


def verify(folder, live, *options):
    """The JSON result, with the exit status. `live` is the text of the live file."""
    result = run("verify", folder, "--live", "-", "--format", "json", *options, input=live)
    assert result.exit_code in (0, 1, 3), result.stderr
    assert SECRET not in result.output
    report = json.loads(result.stdout)
    failing = ("error", "warning") if "--strict" in options else ("error",)
    has_failed = any(finding["severity"] in failing for finding in report["findings"])
    assert result.exit_code == (1 if has_failed else 3 if report["too_early"] else 0)
    return report | {"status": result.exit_code}


def faults(report):
    """From each check that found something to the nodes that it names."""
    found = {}
    for finding in report["findings"]:
        found[finding["check"]] = sorted({*found.get(finding["check"], ()), *finding["nodes"]})
    return found


def problems(report):
    return "\n".join(finding["problem"] for finding in report["findings"])
