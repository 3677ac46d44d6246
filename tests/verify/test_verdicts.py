"""What fails at once, what gets time, how that time ends, and when it is too early to tell."""

import shutil

import pytest

from tests.support.checking import node, resource, run, write_yaml
from tests.support.dumps import JUST_NOW, LONG_AGO, NOW, Dump
from tests.support.live import GPU, HEALTH, PASSED, PLUGIN, faults, node_conditions, pod_status, problems, verify
from tests.support.tools import ROOT

NODE, ALL = "training-1", ["training-0", "training-1", "training-2"]
XID = "GcmXidErrorsProblem"
GATE, FAULT = "readiness.k8s.io/gpu-not-ready", "readiness.k8s.io/gpu-fault"


def join(dump, *names):
    for name in names:
        dump.one("Node", name)["metadata"]["creationTimestamp"] = "2026-03-01T11:46:00Z"


def report_conditions(dump, name=NODE, **options):
    dump.one("Node", name)["status"]["conditions"] = node_conditions(NOW, **options)


def taint(dump, key, name=NODE, **fields):
    dump.one("Node", name)["spec"]["taints"].append({"key": key, "effect": "NoSchedule", **fields})


def add_node(dump, name, labels, taints=()):
    body = node(name, labels, taints)
    body["metadata"]["creationTimestamp"] = LONG_AGO
    body["status"]["conditions"] = node_conditions(NOW, health=())
    dump.items.append(body)


def outcome(folder, dump):
    report = verify(folder, dump.text())
    return report["status"], faults(report)


def test_it_is_too_early_while_no_node_of_a_pool_can_be_judged(folder, dump):
    join(dump, *ALL)
    assert outcome(folder, dump) == (0, {})  # A new node that has everything needs no more time.
    for name in ALL[:2]:
        dump.advertise(name, {})
    assert outcome(folder, dump) == (0, {})
    dump.advertise(ALL[2], {})
    assert outcome(folder, dump) == (3, {})
    printed = run("verify", folder, "--live", "-", "--strict", input=dump.text())
    assert (printed.exit_code, "too early to tell for pool training" in printed.stdout) == (3, True)
    report_conditions(dump, **{XID: "True"})
    assert outcome(folder, dump) == (1, {"health-condition": [NODE]})


def test_old_nodes_without_gpus_do_not_answer_for_new_ones_of_no_pool(folder, dump, tmp_path):
    plain = shutil.copytree(folder, tmp_path / "prod", ignore=shutil.ignore_patterns("cluster.facts"))
    for body in dump.all("Node"):
        del body["metadata"]["labels"]["eks.amazonaws.com/nodegroup"]
    join(dump, *ALL)
    for name in ALL:
        dump.advertise(name, {})
    assert outcome(plain, dump) == (3, {})


@pytest.mark.parametrize("reason", ["ImagePullBackOff", "CrashLoopBackOff", "CreateContainerConfigError"])
def test_a_failure_on_a_new_node_is_an_error_at_once(folder, dump, reason):
    join(dump, NODE)
    pod = dump.pod(PLUGIN, NODE)
    pod["status"] = pod_status(pod, reason)
    assert outcome(folder, dump) == (1, {"unready-agent": [NODE]})
    pod["status"] = pod_status(pod, "ContainerCreating")
    assert outcome(folder, dump) == (0, {})


def test_a_settled_gpu_node_that_nothing_serves_is_an_error(folder, dump):
    add_node(dump, "new", {"node.kubernetes.io/instance-type": "p5.48xlarge"})
    assert outcome(folder, dump) == (1, {"resource-count": ["new"], "unknown-pool": ["new"]})


@pytest.mark.parametrize(("name", "status"), [("master", 1), ("gc", 0)])
def test_a_deployment_without_a_pod_is_an_error_if_agents_need_it(name, status):
    dump = Dump(ROOT / "dist/k3s")
    dump.remove(lambda item: f"discovery-{name}" in item["metadata"]["name"])
    report = verify(ROOT / "dist/k3s", dump.text())
    assert (report["status"], list(faults(report))) == (status, ["missing-agent"])
    assert ("needs it for node-feature-discovery-worker" in problems(report)) == bool(status)


def test_it_is_too_early_while_a_controller_starts():
    dump = Dump(ROOT / "dist/k3s")
    (pod,) = (pod for pod in dump.all("Pod") if "master" in pod["metadata"]["name"])
    pod["status"] = pod_status(pod, "ContainerCreating")
    assert verify(ROOT / "dist/k3s", dump.text())["status"] == 1
    pod["metadata"]["creationTimestamp"] = JUST_NOW
    assert verify(ROOT / "dist/k3s", dump.text())["status"] == 3


@pytest.mark.parametrize(("ready", "found"), [("11:46", {}), ("11:44", {"health-condition": [NODE]})])
def test_a_health_agent_has_fifteen_minutes_to_report(folder, dump, ready, found):
    report_conditions(dump, health=[XID])
    dump.pod(HEALTH, NODE)["status"]["conditions"][0]["lastTransitionTime"] = f"2026-03-01T{ready}:00Z"
    assert outcome(folder, dump) == (len(found), found)


def test_conditions_that_have_not_been_written_for_long_are_an_error(folder, dump):
    for condition in dump.one("Node", NODE)["status"]["conditions"][1:]:
        condition["lastHeartbeatTime"] = LONG_AGO
    assert "for over an hour" in problems(verify(folder, dump.text()))


@pytest.mark.parametrize("status", ["False", "Unknown", None])
def test_the_passed_condition_is_healthy_only_when_true(folder, dump, status):
    conditions = dump.one("Node", NODE)["status"]["conditions"]
    (passed,) = (condition for condition in conditions if condition["type"] == PASSED)
    assert (passed["status"], outcome(folder, dump)) == ("True", (0, {}))
    passed.update(status=status) if status else conditions.remove(passed)
    assert outcome(folder, dump) == (1, {"health-condition": [NODE]})


@pytest.mark.parametrize(
    ("name", "status", "written", "exit_status"),
    [
        ("AcceleratedHardwareReady", "False", NOW, 1),
        ("GpuUnhealthy", "True", NOW, 1),
        ("GpuUnhealthy", "True", LONG_AGO, 0),
        ("GPUMissing", "True", NOW, 1),
        ("UnhealthyNvidiaPlugin", "True", NOW, 1),
        ("GpuNotReady", "True", NOW, 1),
        ("NoGpuErrors", "False", NOW, 1),
        ("KernelReady", "False", NOW, 0),
    ],
)
def test_another_agents_condition_fails_if_it_is_current_and_on_gpus(folder, dump, name, status, written, exit_status):
    dump.one("Node", NODE)["status"]["conditions"].append(
        {"type": name, "status": status, "lastHeartbeatTime": written}
    )
    assert outcome(folder, dump) == (exit_status, {"health-condition": [NODE]})


def test_a_generation_that_is_never_observed_is_an_error(folder, dump):
    dump.one("DaemonSet", PLUGIN)["metadata"]["generation"] = 2
    assert outcome(folder, dump) == (1, {"stalled-rollout": ALL})
    dump.pod(PLUGIN, NODE)["metadata"]["deletionTimestamp"] = NOW
    assert outcome(folder, dump) == (0, {})


@pytest.mark.parametrize(("restarts", "status"), [(5, 0), (500, 1)])
def test_a_reboot_excuses_only_so_many_restarts(folder, dump, restarts, status):
    dump.one("Node", NODE)["status"]["conditions"][0]["lastTransitionTime"] = "2026-03-01T11:50:00Z"
    pod = dump.pod(PLUGIN, NODE)
    pod["status"] = pod_status(pod, restartCount=restarts, lastState={"terminated": {"finishedAt": JUST_NOW}})
    assert verify(folder, dump.text())["status"] == status


def test_a_node_that_only_flapped_gives_its_pods_no_time(folder, dump):
    dump.one("Node", NODE)["status"]["conditions"][0]["lastTransitionTime"] = JUST_NOW
    pod = dump.pod(HEALTH, NODE)
    pod["status"] = pod_status(pod, ready=False, state={"running": {"startedAt": LONG_AGO}})
    assert outcome(folder, dump) == (1, {"unready-agent": [NODE]})


@pytest.mark.parametrize("time", ["2027-01-01T00:00:00Z", LONG_AGO])
def test_one_nodes_clock_moves_no_allowance(folder, dump, time):
    dump.one("Node", "system-0")["status"]["conditions"] = node_conditions(time, health=())
    join(dump, NODE)
    for name in (NODE, "training-2"):
        dump.advertise(name, {})
    report = verify(folder, dump.text())
    assert (report["as_of"], faults(report)) == (NOW, {"resource-count": ["training-2"]})
    assert "The times of system-0" in str(report["unverified"])


def test_a_time_in_the_future_is_no_allowance(folder, dump):
    dump.pod(PLUGIN, NODE)["status"]["conditions"][0]["lastTransitionTime"] = "2027-01-01T00:00:00Z"
    dump.advertise(NODE, {})
    assert outcome(folder, dump) == (1, {"resource-count": [NODE]})


@pytest.mark.parametrize(
    ("mark", "found"),
    [
        ({"timeAdded": JUST_NOW}, {}),
        ({"value": "1772366000"}, {}),
        ({"timeAdded": LONG_AGO}, {"unready-node": [NODE]}),
        ({}, {"unready-node": [NODE]}),
    ],
)
def test_a_node_that_is_leaving_has_an_hour(folder, dump, mark, found):
    taint(dump, "ToBeDeletedByClusterAutoscaler", **mark)
    assert outcome(folder, dump) == (0, {})
    dump.advertise(NODE, {})
    assert outcome(folder, dump) == (0, found)


def test_maintenance_is_a_warning(folder, dump):
    report_conditions(dump, Ready="Unknown")
    assert outcome(folder, dump) == (1, {"unready-node": [NODE]})
    dump.one("Node", NODE)["spec"]["unschedulable"] = True
    assert outcome(folder, dump) == (0, {"unready-node": [NODE]})


def test_fargate_needs_no_agents():
    dump = Dump(ROOT / "dist/eks-training")
    add_node(dump, "fargate-1", {}, ["eks.amazonaws.com/compute-type=fargate:NoSchedule"])
    assert outcome(ROOT / "dist/eks-training", dump) == (0, {})


@pytest.mark.parametrize(
    ("example", "name", "amount", "status"),
    [("eks-training", "vpc.amazonaws.com/efa", "1", 0), ("eks-mixed", "aws.amazon.com/neuron", "8", 1)],
)
def test_fewer_devices_than_the_instance_type_has(example, name, amount, status):
    dump = Dump(ROOT / "dist" / example)
    body = next(body for body in dump.all("Node") if name in body["status"]["capacity"])
    dump.advertise(body["metadata"]["name"], body["status"]["capacity"] | {name: amount})
    assert outcome(ROOT / "dist" / example, dump) == (status, {"resource-count": [body["metadata"]["name"]]})


def rule(name, key, mode, **condition):
    spec = {"conditions": [condition], "enforcementMode": mode, "nodeSelector": {}}
    spec["taint"] = {"key": key, "effect": "NoSchedule"}
    body = resource("readiness.node.x-k8s.io/v1alpha1", "NodeReadinessRule", name, spec=spec)
    return body | {"metadata": {"name": name}}


RULES = [
    rule("gate", GATE, "bootstrap-only", type="example.com/GPUReady", requiredStatus="True"),
    rule("quarantine", FAULT, "continuous", type=XID, requiredStatus="False", defaultStatus="False"),
]


@pytest.fixture(params=["in Git", "in the live file"])
def gated(request, folder, dump, tmp_path):
    """A cluster with someone else's rules."""
    if request.param == "in the live file":
        dump.items += RULES
        return folder
    copy = shutil.copytree(folder, tmp_path / "prod")
    write_yaml(copy / "2-config/rules.yaml", RULES)
    return copy


def test_a_held_node_is_named_with_its_condition_and_fails_once_it_is_old(gated, dump):
    taint(dump, GATE)
    report_conditions(dump, **{"example.com/GPUReady": "False"})
    said = f"It is held by NodeReadinessRule gate, with the taint {GATE}:NoSchedule: example.com/GPUReady is False."
    report = verify(gated, dump.text())
    assert (faults(report)["held-node"], said in problems(report)) == ([NODE], True)
    assert "pool-drift" not in faults(report)
    join(dump, NODE)
    report = verify(gated, dump.text())
    assert (report["findings"], f"On node {NODE}: {said}" in report["under_way"]) == ([], True)


def test_a_quarantined_node_fails_at_once(gated, dump):
    join(dump, NODE)
    taint(dump, FAULT)
    report_conditions(dump, **{XID: "True"})
    said = f"quarantined by NodeReadinessRule quarantine, with the taint {FAULT}:NoSchedule: {XID} is True."
    assert said in problems(verify(gated, dump.text()))


@pytest.mark.parametrize(("key", "said"), [(FAULT, "and still has the taint"), (f"{GATE}-2", "no rule in the input")])
def test_a_taint_that_nothing_lifts(gated, dump, key, said):
    taint(dump, key)
    report = verify(gated, dump.text())
    assert (faults(report), said in problems(report)) == ({"held-node": [NODE]}, True)


def test_a_node_that_has_just_passed_has_a_moment_to_lose_its_taint(gated, dump):
    taint(dump, GATE)
    passed = {"type": "example.com/GPUReady", "status": "True", "lastTransitionTime": NOW}
    dump.one("Node", NODE)["status"]["conditions"].append(passed)
    assert outcome(gated, dump) == (0, {})
    dump.advertise(NODE, {GPU: "28"})
    assert outcome(gated, dump) == (1, {"resource-count": [NODE]})
