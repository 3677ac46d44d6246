"""The alerts about held nodes, evaluated by promtool on a sound and on a faulty cluster."""

import json
import subprocess

import pytest

from cdk8s_gpu import GpuHealthDaemonSet, Monitoring, NodeGate, NodePool
from tests.support.rendering import render
from tests.support.tools import program

NOT_READY, FAULT = "readiness.k8s.io/gpu-not-ready", "readiness.k8s.io/gpu-fault"
SIZES = {"small": 4, "large": 20}
ALWAYS, LATELY = "1x60", "_x40 1x20"


def gated(monitoring, names=SIZES):
    marked = {"nvidia.com/gpu.present": "true"}
    pools = [
        NodePool(name, labels={**marked, "example.com/poolName": value}, gpu_count=8)
        for name, value in zip(names, SIZES, strict=True)
    ]
    return render(GpuHealthDaemonSet, NodeGate, node_pools=pools, monitoring=monitoring)


def nodes(exports_labels=True):
    series = {}
    for pool, size in SIZES.items():
        for node in (f"{pool}-{number}" for number in range(size)):
            series[f'kube_node_status_condition{{node="{node}",condition="GcmChecksPassed",status="true"}}'] = ALWAYS
            labels = f',label_example_com_pool_name="{pool}",label_nvidia_com_gpu_present="true"'
            series[f'kube_node_labels{{node="{node}"{labels if exports_labels else ""}}}'] = ALWAYS
    return series


def tainted(pool, count, key, values):
    names = (f"{pool}-{number}" for number in range(count))
    return {f'kube_node_spec_taint{{node="{name}",key="{key}",effect="NoSchedule"}}': values for name in names}


def held(pool, count, key):
    return [f'alertname="GpuNodeHeld",severity="warning",node="{pool}-{at}",key="{key}"' for at in range(count)]


POOL, FLEET = 'alertname="GpuPoolHeld",severity="critical",pool="small"', 'alertname="GpuFleetHeld",severity="critical"'
CASES = {
    "sound": (nodes(), []),
    "no nodes": ({}, []),
    "another taint": (nodes() | tainted("small", 4, "nvidia.com/gpu", ALWAYS), []),
    "a pool grows from zero": (nodes() | tainted("large", 20, NOT_READY, LATELY), []),
    "one fault, lately": (nodes() | tainted("small", 1, FAULT, LATELY), []),
    "a small share": (nodes() | tainted("large", 4, FAULT, LATELY), []),
    "a gate that stays shut": (nodes() | tainted("large", 1, NOT_READY, ALWAYS), held("large", 1, NOT_READY)),
    "a long quarantine": (nodes() | tainted("large", 1, FAULT, ALWAYS), held("large", 1, FAULT)),
    "half of a pool is faulty": (nodes() | tainted("small", 2, FAULT, LATELY), [POOL]),
    "half of a pool never passes": (
        nodes() | tainted("small", 2, NOT_READY, ALWAYS),
        [POOL, *held("small", 2, NOT_READY)],
    ),
    "no labels are exported": (nodes(exports_labels=False) | tainted("large", 10, FAULT, LATELY), [FLEET]),
}


def promtool(folder, objects, cases):
    tests = []
    for name, (series, firing) in cases.items():
        samples = [{"labels": f'ALERTS{{alertstate="firing",{labels}}}', "value": 1} for labels in firing]
        query = {"expr": 'ALERTS{alertstate="firing"}', "eval_time": "55m", "exp_samples": samples}
        inputs = [{"series": key, "values": values} for key, values in series.items()]
        tests.append({"name": name, "interval": "1m", "input_series": inputs, "promql_expr_test": [query]})
    (folder / "rules.json").write_text(json.dumps(objects.one("PrometheusRule", "node-gate")["spec"]))
    (folder / "test.json").write_text(json.dumps({"rule_files": ["rules.json"], "tests": tests}))
    command = [program("promtool"), "test", "rules", "test.json"]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_each_alert_fires_on_its_fault_alone(tmp_path):
    promtool(tmp_path, gated(True), CASES)


def test_a_pools_name_stays_text(tmp_path):
    series = nodes() | tainted("small", 2, FAULT, LATELY)
    promtool(tmp_path, gated(True, ['{{ "a', "b"]), {"odd name": (series, [POOL.replace("small", "__ _a")])})


@pytest.mark.parametrize(
    ("monitoring", "kinds"),
    [(False, []), (Monitoring(alerts=False), []), (Monitoring(stack="google", labels={"a": "b"}), ["ClusterRules"])],
)
def test_they_follow_the_clusters_monitoring(monitoring, kinds):
    found = [each for each in gated(monitoring) if each["metadata"]["name"].endswith("node-gate")]
    assert [(each["kind"], each["metadata"]["labels"]) for each in found] == [(kind, {"a": "b"}) for kind in kinds]
