"""What `verify` reads from NVIDIA's operator: its operands' images, a driver's upgrade, and MIG."""

import pytest

from cdk8s_gpu import (
    FeatureDiscovery,
    GpuApp,
    GpuCluster,
    NodePool,
    NvidiaGpuOperator,
    NvidiaGpuOperatorProps,
    NvidiaPlugin,
)
from tests.support.checking import container_of
from tests.support.dumps import JUST_NOW, LONG_AGO, Dump
from tests.support.live import GPU, faults, pod_status, problems, verify

DRIVER, PLUGIN = "nvidia-driver-daemonset", "nvidia-device-plugin-daemonset"
STATE, LAYOUT = "nvidia.com/gpu-driver-upgrade-state", "nvidia.com/mig.config"
NODE, OTHER = "mig-0", "mig-1"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    pools = [
        NodePool("mig", pci_ids=["10de:2330"], gpu_count=8, labels={"pool": "mig", LAYOUT: "all-1g.10gb"}),
        NodePool("t4", accelerator="nvidia", gpu_count=4, labels={"pool": "t4"}),
    ]
    app = GpuApp(outdir=str(outdir := tmp_path_factory.mktemp("dist")))
    cluster = GpuCluster(app, "lab", kubernetes="1.34", node_pools=pools)
    FeatureDiscovery(cluster, "nfd")
    props = NvidiaGpuOperatorProps(driver_version="595.91.07", plugin=NvidiaPlugin(time_slicing=2))
    NvidiaGpuOperator(cluster, "operator", props)
    app.synth()
    return outdir / "lab"


@pytest.fixture
def dump(folder):
    return Dump(folder)


def label(dump, name, labels):
    dump.one("Node", name)["metadata"]["labels"] |= labels


def cordon(dump, name, when):
    taint = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule", "timeAdded": when}
    dump.one("Node", name)["spec"] |= {"unschedulable": True, "taints": [taint]}


def pause(dump, name, reason):
    label(dump, name, {"nvidia.com/gpu.deploy.device-plugin": reason})
    dump.items.remove(dump.pod(PLUGIN, name))
    dump.one("DaemonSet", PLUGIN)["status"]["numberReady"] -= 1
    dump.advertise(name, {GPU: "0"})


def set_image(dump, name, image):
    container_of(dump.one("DaemonSet", name))["image"] = image
    for pod in dump.all("Pod"):
        if pod["metadata"]["name"].startswith(f"{name}-"):
            pod["spec"]["containers"][0]["image"] = image


def test_a_sound_cluster_is_silent(folder, dump):
    set_image(dump, DRIVER, "nvcr.io/nvidia/driver:595.91.07-ubuntu24.04")
    sound = {STATE: "upgrade-done", f"{LAYOUT}.state": "success", "nvidia.com/cuda.driver-version.full": "595.91.07"}
    label(dump, NODE, sound)
    report = verify(folder, dump.text(), "--strict")
    assert (report["status"], report["under_way"]) == (0, [])
    assert [report["pools"][pool]["resources"][GPU]["expected"] for pool in ("mig", "t4")] == [3 * 56 * 2, 3 * 4 * 2]


@pytest.mark.parametrize(
    ("name", "amount", "said"),
    [
        (NODE, "28", "is 28, and should be 112"),
        ("t4-0", "4", "shares its devices in another way"),
        ("t4-0", "6", "a device has dropped out"),
    ],
)
def test_nodes_are_held_to_the_counts(folder, dump, name, amount, said):
    dump.advertise(name, {GPU: amount})
    report = verify(folder, dump.text())
    assert (faults(report), said in problems(report)) == ({"resource-count": [name]}, True)


@pytest.mark.parametrize(
    ("name", "image", "status"),
    [
        (DRIVER, "nvcr.io/nvidia/driver:535.104.05-ubuntu24.04", 1),
        (DRIVER, "nvcr.io/nvidia/driver:595.91.070-ubuntu24.04", 1),
        ("nvidia-container-toolkit-daemonset", "nvcr.io/nvidia/k8s/container-toolkit:v1.17.0", 1),
        (DRIVER, "old.example.com/nvidia/driver:595.91.07-ubuntu24.04", 0),
    ],
)
def test_an_operand_with_another_image_than_gits(folder, dump, name, image, status):
    set_image(dump, name, image)
    report = verify(folder, dump.text())
    assert (report["status"], list(faults(report)), image in problems(report)) == (status, ["stale-image"], True)


def test_a_new_operator_has_time_to_update_its_operands(folder, dump):
    set_image(dump, DRIVER, "nvcr.io/nvidia/driver:535.104.05-ubuntu24.04")
    dump.pod("gpu-operator", NODE)["metadata"]["creationTimestamp"] = JUST_NOW
    assert verify(folder, dump.text())["status"] == 3


def test_a_node_that_runs_another_driver(folder, dump):
    label(dump, NODE, {"nvidia.com/cuda.driver-version.full": "580.105.08"})
    report = verify(folder, dump.text())
    assert faults(report) == {"stale-image": [NODE]}
    assert "runs the driver 580.105.08, and the manifests have 595.91.07" in problems(report)


@pytest.mark.parametrize(("state", "found"), [("upgrade-required", {}), ("", {"stale-image": [OTHER]})])
def test_an_old_driver_pod_passes_only_while_an_upgrade_will_reach_it(folder, dump, state, found):
    dump.one("DaemonSet", DRIVER)["spec"]["updateStrategy"] = {"type": "OnDelete"}
    dump.pod(DRIVER, OTHER)["spec"]["containers"][0]["image"] = "nvcr.io/nvidia/driver:580.105.08-ubuntu24.04"
    label(dump, OTHER, {STATE: state})
    label(dump, NODE, {STATE: "drain-required"})
    cordon(dump, NODE, JUST_NOW)
    assert faults(verify(folder, dump.text())) == found


def test_a_failed_upgrade_has_its_cause_and_is_named_as_what_holds_the_queue(folder, dump):
    label(dump, NODE, {STATE: "upgrade-failed"})
    label(dump, OTHER, {STATE: "upgrade-required"})
    cordon(dump, NODE, JUST_NOW)
    pod = dump.pod(DRIVER, NODE)
    manager = {"name": "k8s-driver-manager", "state": {"waiting": {"reason": "CrashLoopBackOff"}}}
    pod["status"] = pod_status(pod, "PodInitializing") | {"initContainerStatuses": [manager]}
    report = verify(folder, dump.text())
    assert faults(report)["stuck-change"] == [NODE, OTHER]
    assert "k8s-driver-manager is in CrashLoopBackOff, as when the driver is still in use" in problems(report)
    assert f"held up by {NODE} (upgrade-failed)" in problems(report)


@pytest.mark.parametrize(("since", "status"), [(JUST_NOW, 0), (LONG_AGO, 1)])
def test_an_upgrade_that_stands_still_fails(folder, dump, since, status):
    label(dump, NODE, {STATE: "pod-restart-required"})
    pause(dump, NODE, "paused-for-driver-upgrade")
    cordon(dump, NODE, since)
    report = verify(folder, dump.text())
    assert (report["status"], bool(report["findings"])) == (status, bool(status))
    assert ("stuck in pod-restart-required" in problems(report)) == bool(status)


def test_an_upgrade_that_waits_for_jobs_is_a_warning(folder, dump):
    label(dump, NODE, {STATE: "wait-for-jobs-required"})
    label(dump, OTHER, {STATE: "upgrade-required"})
    cordon(dump, NODE, LONG_AGO)
    report = verify(folder, dump.text())
    assert (report["status"], faults(report)) == (0, {"stuck-change": [NODE, OTHER]})


@pytest.mark.parametrize(
    ("cordoned", "said"), [(False, "no node is being upgraded"), (True, f"maxUnavailable: {OTHER}")]
)
def test_a_queue_that_does_not_move(folder, dump, cordoned, said):
    label(dump, NODE, {STATE: "upgrade-required"})
    label(dump, OTHER, {STATE: "upgrade-done"})
    dump.one("Node", OTHER)["spec"]["unschedulable"] = cordoned
    report = verify(folder, dump.text())
    assert (report["status"], said in problems(report)) == (1, True)


@pytest.mark.parametrize("reason", ["paused-for-driver-upgrade", "paused-for-mig-change"])
def test_operands_that_stay_paused(folder, dump, reason):
    pause(dump, NODE, reason)
    report = verify(folder, dump.text())
    assert (report["status"], f"Its operands are {reason} (device-plugin)" in problems(report)) == (1, True)
    dump.pod("gpu-feature-discovery", NODE)["metadata"]["deletionTimestamp"] = JUST_NOW
    assert verify(folder, dump.text())["findings"] == []


@pytest.mark.parametrize(
    ("labels", "check", "said"),
    [
        ({f"{LAYOUT}.state": "failed"}, "stuck-change", "all-1g.10gb could not be applied"),
        ({f"{LAYOUT}.state": "pending"}, "stuck-change", "is stuck in pending"),
        ({"nvidia.com/gpu.product": "NVIDIA-H100-80GB-HBM3-MIG-INVALID"}, "stuck-change", "`single` refuses"),
        ({LAYOUT: "all-disabled"}, "not-applied", "all-1g.10gb, which has not reached the node"),
    ],
)
def test_a_mig_layout_that_is_not_in_effect(folder, dump, labels, check, said):
    label(dump, NODE, labels)
    report = verify(folder, dump.text())
    assert (report["status"], faults(report)[check], said in problems(report)) == (1, [NODE], True)
