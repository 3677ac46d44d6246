"""`verify` on what kubectl prints of a real control plane. The test plays the kubelets and the health agent."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import yaml

from cdk8s_gpu.agents.catalogue import known_agents
from cdk8s_gpu.analysis.inventory import Inventory, Object, workloads_of
from cdk8s_gpu.analysis.reading.inputs import read_manifests
from cdk8s_gpu.analysis.verify.templates import template_differences
from tests.support.checking import container_of, daemon_set, pod_of, run
from tests.support.dumps import Dump
from tests.support.gitops import VERIFY, example, verify_step
from tests.support.live import (
    GPU,
    GPU_LABELS,
    GROUP,
    HEALTH,
    PLUGIN,
    TAINT,
    faults,
    node_conditions,
    pod_status,
    problems,
    synthesize,
    verify,
)
from tests.support.tools import ROOT, kubernetes_bin

PODS, SETS = "/api/v1/namespaces/kube-system/pods", "/apis/apps/v1/namespaces/kube-system/daemonsets"
GPU_NODES = ["gpu-0", "gpu-1", "gpu-2"]


def in_minutes(minutes):
    return f"{datetime.now(UTC) + timedelta(minutes=minutes):%Y-%m-%dT%H:%M:%SZ}"


class Cluster:
    def __init__(self, plane, folder):
        self.plane, self.folder = plane, folder

    def add_gpu_node(self, name, labels=GPU_LABELS):
        self.plane.add_node(name, labels=labels, taints=[TAINT], allocatable={GPU: "32"})
        self.report(name)

    def report(self, name, gpus=32, capacity=None, **conditions):
        amounts = {"allocatable": {GPU: str(gpus)}, "capacity": {GPU: str(capacity or gpus)}}
        status = {**amounts, "conditions": node_conditions(in_minutes(0), **conditions)}
        self.plane.request("PATCH", f"/api/v1/nodes/{name}/status", {"status": status})

    def pods(self, agent):
        listed = self.plane.request("GET", PODS)["items"]
        own = (pod for pod in listed if pod["metadata"]["ownerReferences"][0]["name"] == agent)
        return {pod["spec"].get("nodeName"): pod for pod in own}

    def set_status(self, pod, *arguments, **fields):
        body = {"status": pod_status(pod, *arguments, **fields)}
        self.plane.request("PATCH", f"{PODS}/{pod['metadata']['name']}/status", body)

    def finish_deletions(self):
        for pod in self.plane.request("GET", PODS)["items"]:
            if "deletionTimestamp" in pod["metadata"]:
                self.plane.request("DELETE", f"{PODS}/{pod['metadata']['name']}?gracePeriodSeconds=0")

    def settle(self, nodes=GPU_NODES, agents=(PLUGIN, HEALTH)):
        """Runs every pod, until the agents are ready and current on these nodes."""

        def is_settled(agent):
            self.finish_deletions()
            pods = self.pods(agent)
            for node, pod in pods.items():
                if node and not pod["status"].get("containerStatuses", [{}])[0].get("ready"):
                    self.set_status(pod)
            found = self.plane.request("GET", f"{SETS}/{agent}")
            counts = {found["status"].get(key) for key in ("numberReady", "updatedNumberScheduled")}
            observed = found["status"].get("observedGeneration") == found["metadata"]["generation"]
            return pods.keys() == set(nodes) and counts == {len(nodes)} and observed

        for agent in agents:
            self.plane.wait_for(lambda agent=agent: is_settled(agent), f"the pods of {agent}", 30)

    def dump(self, minutes_later=60):
        """Creation times cannot be set, so the nodes' heartbeats move the file's time on."""
        for node in self.plane.request("GET", "/api/v1/nodes")["items"]:
            beat = {"lastHeartbeatTime": in_minutes(minutes_later)}
            status = {"conditions": [condition | beat for condition in node["status"]["conditions"]]}
            self.plane.request("PATCH", f"/api/v1/nodes/{node['metadata']['name']}/status", {"status": status})
        return self.plane.kubectl("get", "nodes,ds,pods", "-A", "-o", "json").stdout

    def verify(self, minutes_later=60):
        return verify(self.folder, self.dump(minutes_later))


@pytest.fixture(scope="module")
def cluster(control_plane, tmp_path_factory):
    """Each test leaves it sound."""
    cluster = Cluster(control_plane, synthesize(tmp_path_factory.mktemp("project") / "dist"))
    control_plane.add_node("cpu-0", labels={GROUP: "system"})
    for name in GPU_NODES:
        cluster.add_gpu_node(name)
    control_plane.kubectl("apply", "-R", "-f", cluster.folder)
    cluster.settle()
    return cluster


def test_a_sound_cluster_is_silent(cluster):
    report = cluster.verify()
    assert (report["findings"], report["under_way"]) == ([], [])
    counts = {"expected": 3, "running": 3, "ready": 3}
    assert report["pools"]["training"] == {
        "nodes": 3,
        "agents": {f"kube-system/{PLUGIN}": counts, f"kube-system/{HEALTH}": counts},
        "resources": {GPU: {"expected": 96, "advertised": 96, "sharing": "time-sliced"}},
    }


@pytest.mark.parametrize(
    ("status", "check", "said"),
    [
        ({"gpus": 28}, "resource-count", "is 28, and should be 32 (8 x 4, time-sliced). Likely cause: a device has"),
        ({"gpus": 28, "capacity": 32}, "resource-count", "has marked devices as unhealthy"),
        ({"gpus": 8}, "resource-count", "shares its devices in another way"),
        ({"gpus": 0}, "resource-count", "has found no device"),
        ({"GcmXidErrorsProblem": "True"}, "health-condition", "GcmXidErrorsProblem is True"),
        ({"GcmSmiEccProblem": "Unknown"}, "health-condition", "GcmSmiEccProblem is Unknown"),
    ],
)
def test_a_nodes_status(cluster, status, check, said):
    cluster.report("gpu-1", **status)
    report = cluster.verify()
    cluster.report("gpu-1")
    assert faults(report) == {check: ["gpu-1"]}
    assert said in problems(report)


def test_a_crashing_plugin_is_the_cause_of_the_missing_gpus_and_fails_on_a_new_node_too(cluster):
    pod = cluster.pods(PLUGIN)["gpu-2"]
    cluster.set_status(pod, "CrashLoopBackOff", lastState={"terminated": {"exitCode": 137, "reason": "OOMKilled"}})
    cluster.report("gpu-2", gpus=0)
    report, joining = cluster.verify(), cluster.verify(minutes_later=10)
    cluster.set_status(pod)
    cluster.report("gpu-2")
    assert faults(report) == {"unready-agent": ["gpu-2"], "resource-count": ["gpu-2"]}
    assert problems(report).count("is in CrashLoopBackOff, and last ran out of memory") == 2
    assert report["pools"]["training"]["agents"][f"kube-system/{PLUGIN}"] == {"expected": 3, "running": 3, "ready": 2}
    assert faults(joining) == {"unready-agent": ["gpu-2"]}


def test_a_stray_taint_and_a_lost_label(cluster):
    taints = cluster.plane.request("GET", "/api/v1/nodes/gpu-0")["spec"]["taints"]
    stray = {"key": "repair", "effect": "NoExecute"}
    cluster.plane.request("PATCH", "/api/v1/nodes/gpu-0", {"spec": {"taints": [*taints, stray]}})
    cluster.plane.request("PATCH", "/api/v1/nodes/gpu-1", {"metadata": {"labels": {"nvidia.com/gpu.present": None}}})
    cluster.settle(["gpu-2"], [PLUGIN])
    report = cluster.verify()
    cluster.plane.request("PATCH", "/api/v1/nodes/gpu-0", {"spec": {"taints": taints}})
    cluster.plane.request("PATCH", "/api/v1/nodes/gpu-1", {"metadata": {"labels": GPU_LABELS}})
    cluster.settle()
    assert faults(report)["missing-agent"] == faults(report)["pool-drift"] == ["gpu-0", "gpu-1"]
    assert "On node gpu-0: It has no pod: it does not tolerate the taint repair:NoExecute." in problems(report)
    assert "On node gpu-1: It is in the pool training, and lacks the label nvidia.com/gpu.present" in problems(report)
    assert "gpu-2" not in problems(report)


def test_a_node_of_no_pool(cluster):
    cluster.plane.request("PATCH", "/api/v1/nodes/gpu-1", {"metadata": {"labels": {GROUP: "by-hand"}}})
    report = cluster.verify()
    cluster.plane.request("PATCH", "/api/v1/nodes/gpu-1", {"metadata": {"labels": GPU_LABELS}})
    assert faults(report) == {"unknown-pool": ["gpu-1"]}


def test_a_rival_plugin(cluster):
    where = {"nodeSelector": {"kubernetes.io/hostname": "gpu-2"}, "tolerations": [{"operator": "Exists"}]}
    cluster.plane.request("POST", SETS, daemon_set("by-hand", "nvcr.io/nvidia/k8s-device-plugin:v0.14.0", **where))
    cluster.settle(["gpu-2"], ["by-hand"])
    report = cluster.verify()
    cluster.plane.request("DELETE", f"{SETS}/by-hand")
    cluster.plane.wait_for(lambda: cluster.finish_deletions() or not cluster.pods("by-hand"), "its pod to go")
    assert faults(report) == {"rival-plugin": ["gpu-2"]}
    assert report["findings"][0]["object"] == "DaemonSet kube-system/by-hand"


def test_one_pod_with_a_stale_image(cluster):
    pod = cluster.pods(PLUGIN)["gpu-0"]
    path, containers = f"{PODS}/{pod['metadata']['name']}", pod["spec"]["containers"]
    old = [{**containers[0], "image": "nvcr.io/nvidia/k8s-device-plugin:v0.14.0"}, *containers[1:]]
    cluster.plane.request("PATCH", path, {"spec": {"containers": old}})
    report = cluster.verify()
    cluster.plane.request("PATCH", path, {"spec": {"containers": containers}})
    assert faults(report) == {"stale-image": ["gpu-0"]}


@pytest.mark.parametrize("kinds", ["nodes,ds", "nodes,pods", "ds,pods"])
def test_a_part_of_the_cluster_is_refused(cluster, kinds):
    listed = cluster.plane.kubectl("get", kinds, "-A", "-o", "json").stdout
    result = run("verify", cluster.folder, "--live", "-", input=listed)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "there are no " in result.stderr


def test_the_manuals_job_runs_with_the_manuals_rights(cluster, tmp_path):
    plane, project = cluster.plane, cluster.folder.parents[1]
    plane.kubectl("apply", "-f", "-", input=example("As a job", VERIFY))
    plane.kubectl("create", "clusterrolebinding", "job", "--clusterrole=cdk8s-gpu-verify", "--user=job")
    config = json.loads(plane.kubeconfig.read_text())
    config["users"][0]["user"]["as"] = "job"
    (project / ".venv").symlink_to(Path(sys.executable).parents[1])
    cluster.report("gpu-1", gpus=28)
    cluster.dump()
    env = {"CLUSTER": "prod", "CONFIG": json.dumps(config), "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md")}
    env |= {"PATH": f"{kubernetes_bin('1.34')}{os.pathsep}{os.environ['PATH']}"}
    env |= dict.fromkeys(("RUNNER_TEMP", "HOME"), str(tmp_path))
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", verify_step()], cwd=project, env=env, capture_output=True)
    cluster.report("gpu-1")
    assert (done.returncode, done.stderr) == (1, b"")
    assert "On node gpu-1: nvidia.com/gpu is 28" in (tmp_path / "summary.md").read_text()


@pytest.mark.parametrize(("gpus", "status"), [(32, 0), (0, 1)])
def test_the_manuals_loop_waits_until_it_can_tell(cluster, tmp_path, gpus, status):
    def script(name, text):
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)

    kubectl = Path(kubernetes_bin("1.34")) / "kubectl"
    script("kubectl", f'exec {kubectl} --kubeconfig {cluster.plane.kubeconfig} "$@"')
    script("sleep", "read -r _")  # The test says when the time has passed.
    for name in GPU_NODES:
        cluster.report(name, gpus=0)
    cluster.dump(minutes_later=0)
    env = {"PATH": os.pathsep.join((str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]))}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = ["sh", "-ec", example("Wait for a deploy", VERIFY)]
    with subprocess.Popen(command, cwd=cluster.folder.parents[1], env=env, **pipes) as loop:
        has_waited = any(line.startswith("Attempt 1 ") for line in loop.stdout)
        for name in GPU_NODES:
            cluster.report(name, gpus=gpus)
        cluster.dump()
        loop.communicate("\n")
    for name in GPU_NODES:
        cluster.report(name)
    assert (has_waited, loop.returncode) == (True, status)


def as_stored(plane, body):
    """The DaemonSet's spec as the server would store it."""
    asked = {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "dry-run"}, "spec": body["spec"]}
    return plane.request("POST", f"{SETS}?dryRun=All", asked)["spec"]


@pytest.mark.parametrize(
    "folder", sorted(path.parent for path in ROOT.glob("dist/*/cluster.facts")), ids=lambda path: path.name
)
def test_the_servers_defaults_are_no_difference_in_any_example(control_plane, folder):
    catalogue = known_agents()
    for stated in Inventory(read_manifests([folder]), catalogue).daemon_sets:
        if not stated.by_operator:
            body = stated.source.original | {"spec": as_stored(control_plane, stated.source.original)}
            (live,) = workloads_of(Object(body, catalogue.custom_specs), catalogue)
            assert live.pod != stated.pod
            assert list(template_differences(stated, live)) == []


@pytest.mark.parametrize("server", ["control_plane", "old_control_plane"])
def test_the_servers_spellings_are_no_difference(request, server, tmp_path):
    folder = synthesize(tmp_path / "dist")
    (path,) = folder.glob(f"*/daemonset_*{HEALTH}.yaml")
    body = yaml.safe_load(path.read_text())
    pod, container = pod_of(body), container_of(body)
    pod |= {"hostNetwork": True, "hostIPC": False, "securityContext": None}
    pod["volumes"] += [
        {"name": "bare"},
        {"name": "memory", "emptyDir": {"medium": "", "sizeLimit": "0.5Gi"}},
        {"name": "secret", "secret": {"secretName": "secret"}},
        {"name": "token", "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}},
    ]
    container["resources"] = {"limits": {"cpu": 1.5, "memory": "2048Mi"}, "requests": {"cpu": "1000m", "memory": "1e8"}}
    container["ports"] = [{"containerPort": 9999}]
    container["volumeMounts"].append({"name": "bare", "mountPath": "/bare", "readOnly": False, "subPath": ""})
    container["env"] += [
        {"name": "EMPTY", "value": ""},
        {"name": "LIMIT", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}},
    ]
    path.write_text(yaml.safe_dump(body))
    dump = Dump(folder)
    live = dump.one("DaemonSet", HEALTH)
    live["spec"] = as_stored(request.getfixturevalue(server), body)
    assert container_of(live)["resources"]["limits"] == {"cpu": "1500m", "memory": "2Gi"}
    assert verify(folder, dump.text())["findings"] == []
    container_of(live)["resources"]["limits"]["memory"] = "2G"
    assert list(faults(verify(folder, dump.text()))) == ["not-applied"]


def with_old_nodes(dump):
    """Creation times cannot be set on the server. Without this, new nodes would excuse all that a rollout does."""
    listed = json.loads(dump)
    for node in (item for item in listed["items"] if item["kind"] == "Node"):
        node["metadata"]["creationTimestamp"] = in_minutes(-600)
    return json.dumps(listed)


def test_a_rollout_is_silent_at_each_step_until_it_fails_or_stalls(cluster):
    def now():
        return verify(cluster.folder, with_old_nodes(cluster.dump(minutes_later=0)))

    def new_pods():
        cluster.finish_deletions()
        pods = cluster.pods(PLUGIN).items()
        return {node: pod for node, pod in pods if node and pod["spec"]["containers"][0]["image"].endswith("-next")}

    (path,) = cluster.folder.glob(f"*/daemonset_*{PLUGIN}.yaml")
    image = cluster.pods(PLUGIN)["gpu-0"]["spec"]["containers"][0]["image"]
    path.write_text(path.read_text().replace(image, f"{image}-next"))
    assert faults(now()) == {"stale-image": GPU_NODES}  # It is merged, and not applied.

    cluster.plane.kubectl("apply", "-f", path)
    terminating = now()
    ((node, pod),) = cluster.plane.wait_for(new_pods, "the first new pod").items()
    cluster.set_status(pod, "ContainerCreating")
    cluster.report(node, gpus=0, capacity=32)
    for report in (terminating, now()):
        assert report["findings"] == []
        assert "is rolling out" in report["under_way"][0]

    stalled = faults(cluster.verify(minutes_later=20))
    assert (stalled["unready-agent"], stalled["stale-image"]) == ([node], sorted({*GPU_NODES} - {node}))
    cluster.set_status(pod, "ImagePullBackOff")
    assert faults(now()) == {"unready-agent": [node], "resource-count": [node]}

    cluster.report(node)
    cluster.settle()
    done = now()
    assert (done["findings"], done["under_way"]) == ([], [])
