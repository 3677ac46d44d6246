"""Times `cdk8s-gpu verify` on a large cluster, start-up included."""

import itertools
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from benchmarks.check import MANIFESTS, NODES, POOLS, node, report
from benchmarks.measure import Cost
from cdk8s_gpu.analysis.reading.inputs import read_manifests

Json = dict[str, Any]

PODS_PER_NODE = 10
NAME = "@name@"
"""Stands for the node's name, so that each kind of pod is turned into text only once."""
CREATED = "2025-12-01T00:00:00Z"
CHECKS = ("DcgmiDiag", "DcgmiNvlinkStatus", "SmiDisconnected", "SmiEcc", "XidErrors")
CONDITIONS = {f"Gcm{name}Problem": "False" for name in CHECKS} | {"GcmChecksPassed": "True"}
AGENTS = {
    "system": ["node-feature-discovery-worker"],
    "al2023": ["node-feature-discovery-worker", "gcm-health-checks", "nvidia-device-plugin"],
    "bottlerocket": ["node-feature-discovery-worker", "gcm-health-checks"],
    "trainium": ["node-feature-discovery-worker", "neuron-device-plugin"],
}


def pod(owner: Json, kind: str, name: str) -> Json:
    """The owner's template, with what the API server and the kubelet add to it."""
    template = owner["spec"]["template"]
    token = {"name": "kube-api-access", "readOnly": True, "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}
    sources = [
        {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
        {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
        {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": {"fieldPath": "metadata.namespace"}}]}},
    ]
    containers = [
        {**container, "volumeMounts": [*container.get("volumeMounts", ()), token]}
        | {"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File"}
        for container in template["spec"]["containers"]
    ]
    states = ("not-ready", "unreachable", "disk-pressure", "memory-pressure", "pid-pressure", "unschedulable")
    target = {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [NAME]}]}]}
    spec = {
        **template["spec"],
        "nodeName": NAME,
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": target}},
        "containers": containers,
        "tolerations": [{"key": f"node.kubernetes.io/{state}", "operator": "Exists"} for state in states],
        "volumes": [*template["spec"].get("volumes", ()), {"name": token["name"], "projected": {"sources": sources}}],
    }
    stages = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
    status = {
        "phase": "Running",
        "conditions": [{"type": stage, "status": "True", "lastTransitionTime": CREATED} for stage in stages],
        "containerStatuses": [
            {key: container[key] for key in ("name", "image", "volumeMounts")}
            | {"imageID": f"{container['image']}@sha256:{0:064}", "containerID": f"containerd://{0:064}"}
            | {"ready": True, "restartCount": 0, "state": {"running": {"startedAt": CREATED}}}
            for container in containers
        ],
    }
    metadata = {
        **template["metadata"],
        "name": f"{name}-{NAME}",
        "namespace": owner["metadata"]["namespace"],
        "creationTimestamp": CREATED,
        "ownerReferences": [{"apiVersion": "apps/v1", "kind": kind, "name": name, "controller": True}],
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec, "status": status}


def as_item(body: Json) -> str:
    return ("\n" + json.dumps(body, indent=4)).replace("\n", "\n" + " " * 8)


def items(count: int) -> Iterator[str]:
    """A sound cluster. Pods of other workloads, as large as the plugin's, fill each node up to ten."""
    bodies = (manifest.body for manifest in read_manifests([MANIFESTS]))
    workloads = {body["metadata"]["name"]: body for body in bodies if body["kind"] in ("DaemonSet", "Deployment")}
    owners = {"DaemonSet": "DaemonSet", "Deployment": "ReplicaSet"}
    pods = {name: as_item(pod(body, owners[body["kind"]], name)) for name, body in workloads.items()}
    controllers = [name for name, body in workloads.items() if body["kind"] == "Deployment"]
    others = [as_item(pod(workloads["nvidia-device-plugin"], "Job", f"job-{index}")) for index in range(PODS_PER_NODE)]
    names = []
    for index in range(count):
        body = node(index)
        body["metadata"]["creationTimestamp"] = CREATED
        body["status"]["conditions"] += [{"type": name, "status": status} for name, status in CONDITIONS.items()]
        if body["metadata"]["labels"]["node.kubernetes.io/instance-type"] == "g6e.12xlarge":
            body["status"]["capacity"]["nvidia.com/gpu"] = body["status"]["allocatable"]["nvidia.com/gpu"] = "4"
        if POOLS[index % len(POOLS)][0] == "trainium":  # The example declares no taint for this pool.
            body["spec"]["taints"] = []
            for amounts in (body["status"]["capacity"], body["status"]["allocatable"]):
                amounts["aws.amazon.com/neuron"] = "16"
        names.append(body["metadata"]["name"])
        yield as_item(body)
    yield from (as_item(body) for body in workloads.values() if body["kind"] == "DaemonSet")
    for index, name in enumerate(names):
        agents = [pods[agent] for agent in (*AGENTS[POOLS[index % len(POOLS)][0]], *(() if index else controllers))]
        yield from (text.replace(NAME, name) for text in itertools.islice([*agents, *others], PODS_PER_NODE))


def report_verify(path: Path, count: int, runs: int) -> Cost:
    with path.open("w") as file:
        file.write('{\n    "apiVersion": "v1",\n    "items": [')
        file.writelines("," * bool(index) + item for index, item in enumerate(items(count)))
        file.write('\n    ],\n    "kind": "List",\n    "metadata": {\n        "resourceVersion": ""\n    }\n}\n')
    what = f"`verify`, {count:,} nodes and {count * PODS_PER_NODE:,} pods ({path.stat().st_size / 1e6:.0f} MB of JSON)"
    return report(what, ["verify", MANIFESTS, "--live", path], runs)


@click.command()
@click.option("--runs", default=5, show_default=True, help="For each median.")
def main(runs: int) -> None:
    click.echo("| Command | Time | Memory |\n|---|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        small, large = (report_verify(Path(folder, "live.json"), count, runs) for count in (NODES // 10, NODES))
    click.echo(
        f"\nThe limits are 10 s and 2 GB. Ten times the nodes take {large.seconds / small.seconds:.1f} times as long."
    )


if __name__ == "__main__":
    main()
