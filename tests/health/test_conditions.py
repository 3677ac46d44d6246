"""Which node conditions a node-problem-detector reports, read from its manifests."""

import json

import pytest

from cdk8s_gpu import GcmAgent, GpuHealthDaemonSet, GpuHealthProps
from cdk8s_gpu.agents.catalogue import known_agents
from cdk8s_gpu.agents.gcm.description import conditions
from cdk8s_gpu.analysis.inventory import Inventory
from tests.support.rendering import render

FILES = {
    "gpu.json": json.dumps({"conditions": [{"type": "GpuLost"}, {"type": "GpuHot"}]}),
    "kernel.json": json.dumps({"Conditions": [{"Type": "KernelDeadlock"}]}),
    "start.sh": "exec /node-problem-detector \\\n  --config.system-log-monitor=/config/kernel.json",
}
GPU = "--config.custom-plugin-monitor=/config/gpu.json"


def reported(objects):
    inventory = Inventory(objects, known_agents())
    (workload,) = inventory.workloads
    return conditions(inventory, workload)


def detector(container, files=FILES):
    mounts = [{"name": "config", "mountPath": "/config/"}]
    pod = {
        "containers": [{"name": "detector", "image": "node-problem-detector:1", "volumeMounts": mounts, **container}],
        "volumes": [{"name": "config", "configMap": {"name": "monitors"}}],
    }
    return [
        {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "a"}, "spec": {"template": {"spec": pod}}},
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "monitors"}, "data": files},
    ]


def test_a_check_that_is_off_is_not_reported():
    usual = reported(render(GpuHealthDaemonSet))
    fewer = reported(render((GpuHealthDaemonSet, GpuHealthProps(agent=GcmAgent(diag_check=False)))))
    assert (len(usual), set(usual) - set(fewer)) == (5, {"GcmDcgmiDiagProblem"})
    assert "GcmChecksPassed" not in usual  # It is True on a sound node.


@pytest.mark.parametrize(
    ("container", "expected"),
    [
        ({"args": [GPU]}, "GpuLost GpuHot"),
        ({"args": [GPU, GPU]}, "GpuLost GpuHot"),
        (
            {"args": ["--custom-plugin-monitors", "/config/kernel.json,config/gpu.json"]},
            "KernelDeadlock GpuLost GpuHot",
        ),
        ({"command": ["sh", "-c", f"exec /node-problem-detector '{GPU}'; exit"]}, "GpuLost GpuHot"),
        ({"command": ["/config/start.sh"]}, "KernelDeadlock"),
        ({"args": [GPU, "--enable-k8s-exporter=false"]}, ""),
        ({"args": ["--config.system-log-monitor=/in/the/image.json"]}, ""),
        ({}, ""),
    ],
)
def test_only_the_monitors_that_are_loaded_count(container, expected):
    assert reported(detector(container)) == expected.split()


@pytest.mark.parametrize(
    "text", ["", "{", "[]", "[" * 9999, '{"conditions": 1}', '{"conditions": [1, {"type": []}]}'], ids=range(6)
)
def test_a_config_on_which_the_detector_exits_reports_nothing(text):
    assert reported(detector({"args": [GPU]}, {"gpu.json": text})) == []
