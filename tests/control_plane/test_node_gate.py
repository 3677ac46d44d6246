"""A node's way through the example's gate and quarantine, under upstream's CRD and the real scheduler.

The controller itself is not run. `reconcile` plays it, with no rights but those of its account.
"""

import json
import os
import subprocess
import sys

import pytest
import yaml

from apps import gated
from cdk8s_gpu.agents.catalogue import known_agents
from cdk8s_gpu.analysis.inventory import Inventory
from tests.support.applying import PROMETHEUS_OPERATOR, apply, wait_for_crds
from tests.support.rendering import render_app
from tests.support.tools import upstream

NOT_READY, FAULT = "readiness.k8s.io/gpu-not-ready", "readiness.k8s.io/gpu-fault"
CRD = "crds/node-readiness-controller-v0.5.0/readiness.node.x-k8s.io_nodereadinessrules.yaml"
AS_CONTROLLER = "--as=system:serviceaccount:kube-system:node-readiness-controller"
AT_BIRTH = {
    "karpenter.sh/nodepool": "training",
    "karpenter.k8s.aws/instance-gpu-manufacturer": "nvidia",
    "karpenter.k8s.aws/instance-gpu-count": "8",
}
SOUND = {"GcmXidErrorsProblem": "False", "GcmSmiEccProblem": "False", "GcmSmiDisconnectedProblem": "False"}


@pytest.fixture(scope="module")
def objects():
    return render_app(gated)


@pytest.fixture(scope="module")
def plane(control_plane, objects):
    apply(control_plane, [*PROMETHEUS_OPERATOR, *objects])
    control_plane.request(
        "POST", "/apis/node.k8s.io/v1/runtimeclasses", {"metadata": {"name": "nvidia"}, "handler": "a"}
    )
    return control_plane


def applied(plane, body):
    options = ("--server-side", "--force-conflicts", "--validate=strict", "--filename=-")
    return plane.kubectl("apply", *options, input=json.dumps(body), check=False)


def reconcile(plane):
    def selects(selector, labels):
        wanted = [(key, [value]) for key, value in selector.get("matchLabels", {}).items()]
        wanted += [(each["key"], each["values"]) for each in selector.get("matchExpressions", ())]
        return all(labels.get(key) in values for key, values in wanted)

    items = json.loads(plane.kubectl(AS_CONTROLLER, "get", "nodes,nodereadinessrules", "-o", "json").stdout)["items"]
    for node in (each for each in items if each["kind"] == "Node"):
        statuses = {each["type"]: each["status"] for each in node["status"]["conditions"]}
        taints, annotations = node["spec"].get("taints", []), node["metadata"].get("annotations", {})
        for rule in (each for each in items if each["kind"] == "NodeReadinessRule"):
            spec, done = rule["spec"], f"readiness.k8s.io/bootstrap-completed-{rule['metadata']['uid']}"
            if (
                spec.get("dryRun")
                or done in annotations
                or not selects(spec["nodeSelector"], node["metadata"]["labels"])
            ):
                continue
            taints = [each for each in taints if (each["key"], each["effect"]) != (spec["taint"]["key"], "NoSchedule")]
            seen = [statuses.get(each["type"], each.get("defaultStatus", "Unknown")) for each in spec["conditions"]]
            if seen != [each["requiredStatus"] for each in spec["conditions"]]:
                taints.append(spec["taint"])
            elif spec["enforcementMode"] == "bootstrap-only":
                annotations[done] = "true"
        patch = json.dumps({"metadata": {"annotations": annotations}, "spec": {"taints": taints}})
        plane.kubectl(AS_CONTROLLER, "patch", "node", node["metadata"]["name"], "--type=merge", "-p", patch)


def report(plane, **statuses):
    """Sets the node's conditions, lets the controller act, and returns the node's readiness taints."""
    conditions = [{"type": name, "status": status} for name, status in {"Ready": "True", **statuses}.items()]
    plane.request("PATCH", "/api/v1/nodes/gpu-0/status", {"status": {"conditions": conditions}})
    reconcile(plane)
    keys = (each["key"] for each in plane.request("GET", "/api/v1/nodes/gpu-0")["spec"]["taints"])
    return [key for key in keys if key.startswith("readiness")]


def start_job(plane, name):
    container = {"name": "job", "image": "job", "resources": {"limits": {"nvidia.com/gpu": "1"}}}
    spec = {"containers": [container], "tolerations": [{"key": "nvidia.com/gpu", "operator": "Exists"}]}
    plane.request("POST", "/api/v1/namespaces/default/pods", {"metadata": {"name": name}, "spec": spec})


def job(plane, name):
    return plane.request("GET", f"/api/v1/namespaces/default/pods/{name}")


def wait_until_refused(plane, name):
    def why():
        return next((each["message"] for each in job(plane, name)["status"].get("conditions", ())), "")

    assert "untolerated taint" in plane.wait_for(why, f"the scheduler to refuse {name}")
    assert "nodeName" not in job(plane, name)["spec"]


def wait_until_bound(plane, name):
    assert plane.wait_for(lambda: job(plane, name)["spec"].get("nodeName"), f"{name} to be bound") == "gpu-0"


def agents_on_node(plane):
    pods = plane.request("GET", "/api/v1/pods?fieldSelector=spec.nodeName=gpu-0")["items"]
    owners = (owner for pod in pods for owner in pod["metadata"].get("ownerReferences", ()))
    return {owner["name"] for owner in owners if owner["kind"] == "DaemonSet"}


def play_the_operator(plane, objects):
    """Makes a DaemonSet for each operand, labels the node for them, and returns their names."""
    operands, labels = Inventory(objects, known_agents()).operands, {"nvidia.com/gpu.deploy.client": "true"}
    tolerations = plane.request("GET", "/apis/nvidia.com/v1/clusterpolicies")["items"][0]["spec"]["daemonsets"][
        "tolerations"
    ]
    for operand in operands:
        pod = {"nodeSelector": operand.pod["nodeSelector"], "tolerations": tolerations}
        template = {
            "metadata": {"labels": {"a": operand.name}},
            "spec": {"containers": [{"name": "a", "image": "a"}], **pod},
        }
        spec = {"selector": {"matchLabels": {"a": operand.name}}, "template": template}
        plane.request(
            "POST", "/apis/apps/v1/namespaces/default/daemonsets", {"metadata": {"name": operand.name}, "spec": spec}
        )
        labels |= pod["nodeSelector"]
    plane.request("PATCH", "/api/v1/nodes/gpu-0", {"metadata": {"labels": labels}})
    return {operand.name for operand in operands}


def assert_only_a_dry_run_may_change(plane, rule):
    assert applied(plane, rule | {"spec": rule["spec"] | {"dryRun": True}}).returncode == 0
    changed = rule["spec"] | {"conditions": [{"type": "Other", "requiredStatus": "True"}]}
    assert "is invalid" in applied(plane, rule | {"spec": changed}).stderr
    assert applied(plane, rule).returncode == 0


def test_our_definition_holds_a_rule_as_immutable_as_upstreams_does(plane, objects):
    assert_only_a_dry_run_may_change(plane, objects.all("NodeReadinessRule")[0])


def test_a_node_gets_pods_only_once_it_has_passed_and_while_it_has_no_fault(plane, objects):
    plane.kubectl("delete", "crd", "nodereadinessrules.readiness.node.x-k8s.io")
    assert applied(plane, yaml.safe_load(upstream(CRD).read_text())).returncode == 0
    wait_for_crds(plane)
    rules = {"apiVersion": "v1", "kind": "List", "items": objects.all("NodeReadinessRule")}
    plane.wait_for(lambda: applied(plane, rules).returncode == 0, "the rules to be accepted")
    assert_only_a_dry_run_may_change(plane, rules["items"][0])

    taints = ["nvidia.com/gpu=true:NoSchedule", f"{NOT_READY}:NoSchedule"]
    plane.add_node("gpu-0", labels=AT_BIRTH, taints=taints, allocatable={"nvidia.com/gpu": "8"})
    start_job(plane, "first")
    agents = play_the_operator(plane, objects) | set(objects.names("DaemonSet"))
    assert {"nvidia-driver-daemonset", "gcm-health-checks", "node-feature-discovery-worker"} < agents
    plane.wait_for(lambda: agents_on_node(plane) == agents, "every agent to be bound")
    assert report(plane) == [NOT_READY]
    assert report(plane, **SOUND, GcmChecksPassed="False") == [NOT_READY]
    wait_until_refused(plane, "first")

    assert report(plane, **SOUND, GcmChecksPassed="True") == []
    wait_until_bound(plane, "first")

    assert report(plane, **SOUND | {"GcmXidErrorsProblem": "True"}, GcmChecksPassed="False") == [FAULT]
    start_job(plane, "second")
    wait_until_refused(plane, "second")
    plane.kubectl("delete", "pods", "-n", "kube-system", "-l", "app.kubernetes.io/name=gcm-health-checks", "--force")
    plane.wait_for(lambda: agents_on_node(plane) == agents, "the health agent to come back")
    first = job(plane, "first")
    assert (first["spec"]["nodeName"], first["metadata"].get("deletionTimestamp")) == ("gpu-0", None)

    assert report(plane, **SOUND, GcmChecksPassed="True") == []
    wait_until_bound(plane, "second")


def test_the_health_agents_account_can_read_its_nodes_number_of_gpus(plane, objects, tmp_path):
    plane.add_node("gpu-1", labels={"karpenter.k8s.aws/instance-gpu-count": "4"}, taints=["other:NoSchedule"])
    files = objects.one("ConfigMap", "gcm-health-checks-script")["data"]
    for name in ("expected_gpus.py", "gpu_counts.json"):
        (tmp_path / name).write_text(
            files[name].replace("/var/run/secrets/kubernetes.io/serviceaccount", str(tmp_path))
        )
    (tmp_path / "token").write_text(plane.kubectl("create", "token", "-n", "kube-system", "gcm-health-checks").stdout)
    (tmp_path / "ca.crt").write_bytes((plane.dir / "tls.crt").read_bytes())
    port = json.loads(plane.kubeconfig.read_text())["clusters"][0]["cluster"]["server"].rpartition(":")[2]
    env = {**os.environ, "KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": port, "NODE_NAME": "gpu-1"}
    assert subprocess.check_output([sys.executable, tmp_path / "expected_gpus.py"], env=env, text=True) == "4\n"
