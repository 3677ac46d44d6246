"""What `verify` finds, beyond the faults that tests/control_plane/test_verify.py makes on a real control plane."""

import json
import shutil

import pytest

from tests.support.checking import NVIDIA_IMAGE, container_of, daemon_set, pod_of
from tests.support.dumps import JUST_NOW, LONG_AGO, NOW, Dump
from tests.support.live import (
    GPU,
    HEALTH,
    PLUGIN,
    SECRET,
    faults,
    node_conditions,
    pod_status,
    problems,
    verify,
)
from tests.support.tools import ROOT

DIST = ROOT / "dist"
WITH_POOLS = sorted(path.parent.name for path in DIST.glob("*/*.facts") if json.loads(path.read_text())["node_pools"])
NODE, ALL = "training-1", ["training-0", "training-1", "training-2"]
GKE_IMAGE = "gke.gcr.io/nvidia-gpu-device-plugin:v1"


def without_facts(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "prod", ignore=shutil.ignore_patterns("cluster.facts"))


def lose(dump, pod):
    """Removes a pod, as its DaemonSet's status then shows too."""
    dump.items.remove(pod)
    dump.one("DaemonSet", pod["metadata"]["ownerReferences"][0]["name"])["status"]["numberReady"] -= 1


def gpu_nodes(dump, resource=GPU):
    return [node["metadata"]["name"] for node in dump.all("Node") if resource in node["status"]["capacity"]]


@pytest.mark.parametrize("example", WITH_POOLS)
def test_each_example_is_silent_when_sound_and_misses_no_pod(example):
    dump = Dump(DIST / example)
    report = verify(DIST / example, dump.text())
    assert (report["findings"], report["under_way"]) == ([], [])
    lost = [pod for pod in dump.all("Pod") if pod["metadata"]["ownerReferences"][0]["kind"] == "DaemonSet"][-1]
    lose(dump, lost)
    assert faults(verify(DIST / example, dump.text())) == {"missing-agent": [lost["spec"]["nodeName"]]}


@pytest.mark.parametrize(
    ("status", "cause"),
    [
        ({"waiting": "ImagePullBackOff"}, "is in ImagePullBackOff"),
        ({"waiting": "CreateContainerConfigError"}, "is in CreateContainerConfigError"),
        ({"waiting": "ContainerCreating"}, "is in ContainerCreating"),
        ({"ready": False}, "has not passed its probe"),
        ({"ready": False, "state": {"terminated": {"exitCode": 3, "message": SECRET}}}, "exited with status 3"),
    ],
)
def test_the_cause_comes_from_the_pods_status(folder, dump, status, cause):
    pod = dump.pod(HEALTH, NODE)
    pod["status"] = pod_status(pod, **status)
    report = verify(folder, dump.text())
    assert faults(report) == {"unready-agent": [NODE]}
    assert cause in problems(report)


def test_a_failing_init_container_is_the_cause_and_not_those_that_wait_for_it(folder, dump):
    pod = dump.pod(HEALTH, NODE)
    failing = {"name": "setup", "state": {"waiting": {"reason": "CrashLoopBackOff"}}}
    pod["status"] = pod_status(pod, "PodInitializing") | {"initContainerStatuses": [failing]}
    assert "init container setup is in CrashLoopBackOff" in problems(verify(folder, dump.text()))


def test_a_pod_that_cannot_be_scheduled_belongs_to_the_node_that_it_is_meant_for(folder, dump):
    pod = dump.pod(HEALTH, NODE)
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [pod["spec"].pop("nodeName")]}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    pod["spec"]["affinity"] = {"nodeAffinity": required}
    refusal = {"type": "PodScheduled", "status": "False", "message": "1 Insufficient memory. preemption: none."}
    pod["status"] = {"phase": "Pending", "conditions": [refusal]}
    said = f"On node {NODE}: The pod is not ready: it cannot be scheduled (1 Insufficient memory)."
    assert problems(verify(folder, dump.text())) == said


@pytest.mark.parametrize(("joined", "found"), [("11:45:00", {}), ("11:44:59", {"resource-count": [NODE]})])
def test_a_node_has_fifteen_minutes_to_join(folder, dump, joined, found):
    dump.advertise(NODE, {})
    dump.one("Node", NODE)["metadata"]["creationTimestamp"] = f"2026-03-01T{joined}Z"
    assert faults(verify(folder, dump.text())) == found


def test_a_node_that_is_down_has_one_finding_and_one_that_is_leaving_none(folder, dump):
    for name in ("training-0", NODE):
        dump.advertise(name, {})
        dump.one("Node", name)["status"]["conditions"] = node_conditions(NOW, Ready="Unknown")
    dump.one("Node", "training-0")["spec"]["taints"].append({"key": "karpenter.sh/disrupted", "effect": "NoSchedule"})
    assert faults(verify(folder, dump.text())) == {"unready-node": [NODE]}


@pytest.mark.parametrize(("deadline", "found"), [(JUST_NOW, {}), (LONG_AGO, {"unready-agent": [NODE]})])
def test_a_pod_may_terminate_for_a_while(folder, dump, deadline, found):
    dump.pod(HEALTH, NODE)["metadata"] |= {"deletionTimestamp": deadline, "deletionGracePeriodSeconds": 30}
    assert faults(verify(folder, dump.text())) == found


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (lambda body: container_of(body)["env"][-1].update(value=f"old-{SECRET}"), "the variable TOKEN"),
        (lambda body: container_of(body).update(args=[f"--token={SECRET}"]), "the command line"),
        (lambda body: body["spec"]["template"]["metadata"].pop("annotations"), "the pod annotation"),
        (lambda body: pod_of(body).update(nodeSelector={"by": "hand"}), "the nodes that it selects"),
        (lambda body: pod_of(body).pop("tolerations"), "the tolerations of the pod"),
        (lambda body: pod_of(body)["tolerations"].append({"key": "old", "operator": "Exists"}), "the tolerations"),
        (lambda body: container_of(body)["env"].append({"name": "OLD", "value": SECRET}), "the variable OLD"),
        (lambda body: container_of(body).update(envFrom=[{"secretRef": {"name": SECRET}}]), "the envFrom"),
        (lambda body: container_of(body).update(resources={"limits": {"memory": "3Mi"}}), "the resources"),
        (lambda body: container_of(body).update(securityContext={"runAsUser": 7}), "the securityContext"),
        (lambda body: container_of(body)["volumeMounts"].pop(), "the volumeMounts"),
        (lambda body: container_of(body).update(livenessProbe={"exec": {"command": [SECRET]}}), "the livenessProbe"),
        (lambda body: pod_of(body)["volumes"].append({"name": "old"}), "the volume old"),
        (lambda body: pod_of(body)["containers"].append({"name": "old", "image": "old:1"}), "the container old"),
        (lambda body: pod_of(body).update(priorityClassName="low"), "the priorityClassName"),
        (lambda body: pod_of(body).update(runtimeClassName="old"), "the runtimeClassName"),
        (
            lambda body: body["spec"]["template"]["metadata"]["annotations"].update({"checksum/old": "1"}),
            "checksum/old",
        ),
    ],
)
def test_a_daemon_set_that_is_not_as_in_git(folder, dump, edit, said):
    edit(dump.one("DaemonSet", HEALTH))
    report = verify(folder, dump.text())
    assert faults(report) == {"not-applied": ALL}
    assert said in problems(report)


def test_what_an_apply_or_a_restart_leaves_behind_is_no_difference(folder, dump):
    live = dump.one("DaemonSet", HEALTH)
    live["spec"]["template"]["metadata"]["annotations"]["kubectl.kubernetes.io/restartedAt"] = NOW
    container_of(live).setdefault("securityContext", {}).setdefault("seLinuxOptions", {})
    for entries in (pod_of(live)["volumes"], container_of(live)["volumeMounts"], container_of(live)["env"]):
        entries.reverse()
    assert verify(folder, dump.text())["findings"] == []


def test_a_daemon_set_that_was_never_applied(folder, dump):
    dump.remove(lambda item: item["metadata"]["name"].startswith(HEALTH))
    assert faults(verify(folder, dump.text())) == {"not-applied": ALL}


def test_a_webhooks_mirror_and_sidecar_are_not_stale(folder, dump):
    containers = dump.pod(PLUGIN, NODE)["spec"]["containers"]
    containers[0]["image"] = containers[0]["image"].replace("nvcr.io", "mirror.example.com/nvcr") + f"@sha256:{0:064}"
    containers.append({"name": "proxy", "image": "proxy:1"})
    assert verify(folder, dump.text())["findings"] == []


def test_a_pod_that_on_delete_leaves_behind(folder, dump):
    live = dump.one("DaemonSet", HEALTH)
    live["spec"]["updateStrategy"] = {"type": "OnDelete"}
    live["status"]["updatedNumberScheduled"] = 2
    dump.pod(HEALTH, NODE)["metadata"]["labels"]["pod-template-generation"] = "0"
    report = verify(folder, dump.text())
    assert faults(report) == {"stalled-rollout": [NODE]}
    assert "OnDelete" in problems(report)


def test_the_pods_of_new_nodes_do_not_hide_a_stalled_rollout(folder, dump):
    dump.one("DaemonSet", HEALTH)["status"]["updatedNumberScheduled"] = 2
    dump.pod(HEALTH, NODE)["metadata"]["labels"]["pod-template-generation"] = "0"
    dump.pod(HEALTH, "training-0")["metadata"]["creationTimestamp"] = JUST_NOW
    assert verify(folder, dump.text())["findings"] == []
    dump.one("Node", "training-0")["metadata"]["creationTimestamp"] = JUST_NOW
    assert faults(verify(folder, dump.text())) == {"stalled-rollout": [NODE]}


def test_warnings_fail_only_with_strict_and_can_be_waived(folder, dump):
    dump.one("Node", NODE)["status"]["conditions"] = node_conditions(NOW, StorageReady="False")
    assert verify(folder, dump.text())["status"] == 0
    report = verify(folder, dump.text(), "--strict")
    assert ([finding["severity"] for finding in report["findings"]], report["status"]) == (["warning"], 1)
    assert "StorageReady is False" in problems(report)
    waived = verify(folder, dump.text(), "--strict", "--waive", "health-condition")
    assert (waived["findings"], waived["unverified"][-1]) == ([], "health-condition, since it is waived.")


def test_without_facts_it_says_what_it_cannot_know(folder, dump, tmp_path):
    plain = without_facts(folder, tmp_path)
    report = verify(plain, dump.text())
    assert report["findings"] == []
    assert "there is no cluster.facts" in str(report["unverified"])
    assert f"The exact count of {GPU}" in str(report["unverified"])
    dump.advertise(NODE, {GPU: "28"})
    assert "is 28, where most such nodes of its pool have 32" in problems(verify(plain, dump.text()))
    dump.one("Node", NODE)["metadata"]["labels"]["node.kubernetes.io/instance-type"] = "p5.48xlarge"
    assert "is 28, and should be 32" in problems(verify(plain, dump.text()))


def test_without_facts_a_taint_that_keeps_the_plugin_off_is_found(folder, dump, tmp_path):
    dump.one("Node", NODE)["spec"]["taints"].append({"key": "team", "effect": "NoSchedule"})
    lose(dump, dump.pod(PLUGIN, NODE))
    dump.advertise(NODE, {})
    report = verify(without_facts(folder, tmp_path), dump.text())
    assert faults(report) == {"missing-agent": [NODE], "resource-count": [NODE]}


def test_the_platforms_plugin_is_verified_and_is_no_rival():
    dump = Dump(DIST / "gke")
    nodes = gpu_nodes(dump)
    dump.add_daemon_set(daemon_set("own", GKE_IMAGE), nodes, labels={"addonmanager.kubernetes.io/mode": "Reconcile"})
    assert verify(DIST / "gke", dump.text())["findings"] == []
    dump.advertise(nodes[0], {GPU: "7"})
    dump.pod("own", nodes[1])["status"] = pod_status(dump.pod("own", nodes[1]), "CrashLoopBackOff")
    dump.add_daemon_set(daemon_set("by-hand", NVIDIA_IMAGE), nodes[2:])
    found = faults(verify(DIST / "gke", dump.text()))
    assert found == {"resource-count": nodes[:1], "unready-agent": nodes[1:2], "rival-plugin": nodes[2:]}


def test_the_platforms_plugin_is_a_rival_beside_ours(folder, dump):
    dump.add_daemon_set(daemon_set("own", GKE_IMAGE), [NODE], labels={"addonmanager.kubernetes.io/mode": "Reconcile"})
    assert faults(verify(folder, dump.text())) == {"rival-plugin": [NODE]}


def test_other_plugins_are_no_rivals(folder, dump):
    mount = {"name": "plugins", "hostPath": {"path": "/var/lib/kubelet/device-plugins"}}
    dump.add_daemon_set(daemon_set("fuse", volumes=[mount]), ALL)
    dump.add_daemon_set(daemon_set("efa", "example.com/eks/aws-efa-k8s-device-plugin:v0.5.20"), ALL)
    report = verify(folder, dump.text())
    assert report["findings"] == []
    assert "What DaemonSet kube-system/fuse offers" in str(report["unverified"])


@pytest.mark.parametrize(
    ("example", "resource", "plugin"),
    [("bare-metal", GPU, "nvidia-device-plugin-daemonset"), ("amd-managed", "amd.com/gpu", "default-device-plugin")],
)
def test_an_operators_daemon_sets_are_verified(example, resource, plugin):
    dump = Dump(DIST / example)
    first, second, *_ = nodes = gpu_nodes(dump, resource)
    dump.advertise(first, {resource: "7"})
    dump.pod(plugin, second)["status"] = pod_status(dump.pod(plugin, second), "ErrImagePull")
    assert faults(verify(DIST / example, dump.text())) == {"resource-count": [first], "unready-agent": [second]}
    dump.remove(lambda item: item["metadata"]["name"] in (plugin, *(f"{plugin}-{name}" for name in nodes)))
    assert faults(verify(DIST / example, dump.text()))["not-applied"] == sorted(nodes)


def test_a_driver_upgrade_excuses_its_node():
    dump, driver = Dump(DIST / "bare-metal"), "nvidia-driver-daemonset"
    name = gpu_nodes(dump)[0]
    dump.one("DaemonSet", driver)["status"]["updatedNumberScheduled"] = 1
    pod = dump.pod(driver, name)
    pod["metadata"]["creationTimestamp"], pod["status"] = JUST_NOW, pod_status(pod, ready=False)
    lose(dump, dump.pod("nvidia-device-plugin-daemonset", name))
    dump.advertise(name, {GPU: "0"})
    report = verify(DIST / "bare-metal", dump.text())
    assert report["findings"] == []
    assert f"On node {name}: An operator is replacing its pods, which wait for each other." in report["under_way"]


def test_a_controller_is_verified_by_its_pods():
    dump = Dump(DIST / "eks-mixed")
    (pod,) = (pod for pod in dump.all("Pod") if "master" in pod["metadata"]["name"])
    pod["status"] = pod_status(pod, "CrashLoopBackOff")
    (finding,) = verify(DIST / "eks-mixed", dump.text())["findings"]
    assert (finding["check"], finding["object"]) == (
        "unready-agent",
        "Deployment kube-system/node-feature-discovery-master",
    )


def test_dra_devices_are_not_looked_for_on_the_node():
    assert "ResourceSlices" in str(verify(DIST / "dra", Dump(DIST / "dra").text())["unverified"])
