"""Each loss fails `diff` until it is accepted, whatever else the change renames or removes."""

import json

import pytest

from cdk8s_gpu import (
    DraDriver,
    Images,
    MetricsExporter,
    NodePool,
    NvidiaGpuOperator,
    NvidiaPlugin,
    Sharing,
    platforms,
)
from tests.support.checking import NVIDIA_LABEL, daemon_set, expression, node, required, run, write_nodes, write_yaml
from tests.support.diffing import GPU, SYSTEM, changed_copy, failures, requiring, synth, thing
from tests.support.edits import MAIN, POD, edited
from tests.support.tools import ROOT

PLUGIN = "nvidia-device-plugin"
MASTER = "deployment*master*"
STRANDED = "node-feature-discovery-master"
RENAMED = {"plugin": NvidiaPlugin(time_slicing=Sharing(4, rename_by_default=True))}


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return synth(tmp_path_factory.mktemp("old"))


@pytest.fixture(scope="module")
def without_pools(tmp_path_factory):
    return synth(tmp_path_factory.mktemp("without-pools"), pools=())


@pytest.mark.parametrize(
    ("change", "keys"),
    [
        ({"plugin": None}, [f"{PLUGIN}@gpu"]),
        ({"pools": [SYSTEM]}, ["nodes@gpu"]),
        ({"pools": []}, ["nodes@gpu"]),
        ({"plugin": None, "pools": [SYSTEM]}, ["nodes@gpu"]),
        ({"plugin": None, "pools": [SYSTEM, GPU.replace(name="h100")]}, ["nodes@gpu"]),
        ({"plugin": None, "pools": [SYSTEM, NodePool("gpu", accelerator=False)]}, ["nodes@gpu"]),
        ({"pools": [SYSTEM, GPU.replace(taints=["other=ml:NoSchedule"])]}, ["nodes@gpu"]),
        ({"plugin": {"pools": ["gpu"]}, "pools": [SYSTEM, GPU.replace(labels={"pool": "new"})]}, ["nodes@gpu"]),
        ({"plugin": None, "pools": [SYSTEM, GPU.replace(labels={"pool": "new"})]}, [f"{PLUGIN}@gpu"]),
        ({"plugin": RENAMED}, ["resource/nvidia.com/gpu@gpu"]),
        ({"plugin": {**RENAMED, "name": "shared"}}, ["resource/nvidia.com/gpu@gpu"]),
        ({"plugin": RENAMED, "pools": [SYSTEM, GPU.replace(name="h100")]}, ["resource/nvidia.com/gpu@gpu"]),
        ({"names": ["other"]}, ["cluster@prod"]),
    ],
)
def test_a_loss_fails_until_the_printed_entry_accepts_it(old, tmp_path, change, keys):
    assert failures(old, synth(tmp_path / "new", **change)) == keys
    accepted = run("diff", old, synth(tmp_path / "new", **change, accept_losses=dict.fromkeys(keys, "Planned.")))
    assert (accepted.exit_code, "accepted: Planned." in accepted.stdout) == (0, True)
    assert "matches no loss" not in accepted.stdout


@pytest.mark.parametrize(
    "change",
    [
        {"pools": [SYSTEM, GPU.replace(name="h100")]},
        {"pools": [GPU]},
        {"pools": [SYSTEM, GPU.replace(labels={"pool": "new"}, taints=[*GPU.taints, "more=1:NoSchedule"])]},
        {"plugin": {"name": "renamed"}},
        {"plugin": {"plugin": NvidiaPlugin(time_slicing=4)}},
        {"plugin": {"image": "corp.example/gpu-plugin:1"}},
        {"images": Images(registry="corp.example/mirror")},
    ],
)
def test_a_change_that_takes_nothing_away_passes(old, tmp_path, change):
    assert failures(old, synth(tmp_path, **change)) == []


def test_the_entry_for_an_agent_covers_a_pool_that_is_dropped_with_it(old, tmp_path):
    new = synth(tmp_path, None, [SYSTEM, GPU.replace(name="h100")], accept_losses={PLUGIN: "DRA takes over."})
    assert failures(old, new) == []


def test_gone_nodes_excuse_nothing_in_a_pool_that_is_still_declared(old, tmp_path):
    assert failures(old, synth(tmp_path, None, accept_losses={"nodes@gpu": "No."})) == [f"{PLUGIN}@gpu"]


def test_a_list_of_nodes_says_whether_a_dropped_pool_has_any(old, tmp_path):
    new = synth(tmp_path / "new", pools=[SYSTEM])
    running = node("n", {"pool": "gpu", NVIDIA_LABEL: "true"}, GPU.taints)
    for nodes, keys in (([node("cpu"), running], ["nodes@gpu"]), ([node("cpu")], [])):
        assert failures(old, new, "--nodes", write_nodes(tmp_path / "nodes.json", nodes)) == keys


def test_a_resource_is_lost_where_no_pools_are_declared(tmp_path):
    sides = synth(tmp_path / "old", pools=[]), synth(tmp_path / "new", RENAMED, pools=[])
    assert failures(*sides) == ["resource/nvidia.com/gpu"]


def test_a_plugin_is_lost_on_a_pool_whose_hardware_is_not_known(tmp_path):
    pools = [NodePool("unknown")]
    assert failures(synth(tmp_path / "old", pools=pools), synth(tmp_path / "new", None, pools)) == [f"{PLUGIN}@unknown"]


def test_an_agent_is_lost_where_its_device_is_only_likely(tmp_path):
    edit = "daemonset*rdma*", f"{POD}/nodeSelector", {"example.com/pool": "none"}
    new = changed_copy(old := ROOT / "dist/bare-metal", tmp_path / "bare-metal", *edit)
    assert "rdma-shared-device-plugin@h100" in failures(old, new)


def test_an_old_entry_does_not_accept_the_removal_of_a_cluster(tmp_path):
    entry = {"accept_losses": {"cluster@prod": "Retired."}}
    sides = synth(tmp_path / "old", names=["lab", "prod"], **entry), synth(tmp_path / "new", names=["lab"], **entry)
    assert failures(*sides) == ["cluster@prod"]


@pytest.mark.parametrize(
    ("field", "value", "said"), [("image", "busybox:1", "busybox:1"), ("command", ["sleep", "inf"], "another program")]
)
def test_a_plugin_whose_program_is_swapped_is_lost(old, tmp_path, field, value, said):
    new = changed_copy(old, tmp_path / "new", f"daemonset*{PLUGIN}*", f"{MAIN}/{field}", value)
    assert failures(old, new) == [f"{PLUGIN}@gpu"]
    assert f"it now runs {said}" in run("diff", old, new).stdout


@pytest.fixture(scope="module")
def stacks(tmp_path_factory, old):
    return {
        "plugin": old,
        "operator": synth(tmp_path_factory.mktemp("operator"), None, others=[(NvidiaGpuOperator, None)]),
        "dra": synth(tmp_path_factory.mktemp("dra"), None, others=[(DraDriver, None)]),
    }


@pytest.mark.parametrize(
    ("stack", "edit", "agent"),
    [
        ("plugin", ["deployment*master*"], PLUGIN),
        ("plugin", ["deployment*master*", "spec/replicas", 0], PLUGIN),
        ("plugin", ["clusterrolebinding*master*"], PLUGIN),
        ("plugin", ["serviceaccount*master*"], PLUGIN),
        ("plugin", ["rolebinding*worker*"], "node-feature-discovery-worker"),
        ("plugin", ["configmap*worker*"], "node-feature-discovery-worker"),
        ("operator", ["deployment*gpu-operator.yaml"], f"{PLUGIN}-daemonset"),
        ("operator", ["clusterrolebinding_gpu-operator*"], f"{PLUGIN}-daemonset"),
        ("dra", ["deviceclass*_gpu.nvidia.com*"], "kubelet-plugin"),
    ],
)
def test_an_agent_is_lost_with_what_it_depends_on(stacks, tmp_path, stack, edit, agent):
    new = changed_copy(stacks[stack], tmp_path / "new", *edit)
    assert any(key.endswith(f"{agent}@gpu") for key in failures(stacks[stack], new))
    assert failures(new, stacks[stack]) == []


def test_every_format_starts_with_what_fails_and_its_entry(old, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    new = synth(tmp_path / "new", RENAMED, names=["lab", "prod"])
    for output_format, lines in (("text", 4), ("markdown", 5), ("github", 1), ("json", 8)):
        printed = run("diff", old, new, "--format", output_format).stdout
        start = "\n".join(printed.splitlines()[:lines]).replace("\\", "")
        assert "gpu: nvidia.com/gpu is no longer advertised" in start
        assert 'accept_losses={"resource/nvidia.com/gpu@gpu": "REASON"}' in start.replace("<!-- -->", "").replace(
            "`", ""
        )


def test_an_object_that_must_be_recreated_comes_before_what_passes(old, tmp_path):
    new = synth(tmp_path, {"selector_labels": {"app": "other"}, "plugin": NvidiaPlugin(time_slicing=4)})
    assert run("diff", old, new).stdout.startswith(f"recreate  DaemonSet kube-system/{PLUGIN}\n")


def test_an_annotation_accepts_a_removed_cluster_in_anyones_yaml(tmp_path):
    for path in ("old/lab", "old/prod", "new/lab"):
        write_yaml(tmp_path / path / "1-agents/agent.yaml", [daemon_set()])
    sides = tmp_path / "old", tmp_path / "new"
    (loss,) = json.loads(run("diff", *sides, "--format", "json").stdout)["losses"]
    assert 'put "cluster@prod: REASON" in the annotation cdk8s-gpu/accept-losses' in loss["remedy"]
    marker = edited(
        thing("v1", "ConfigMap"), "metadata/annotations", {"cdk8s-gpu/accept-losses": "cluster@prod: Sold."}
    )
    write_yaml(tmp_path / "new/lab/1-agents/marker.yaml", [marker])
    assert failures(*sides) == []


@pytest.mark.parametrize(
    ("pattern", "path", "value"),
    [
        ("deployment*master*", f"{MAIN}/image", "nginx:1.27"),
        ("deployment*master*", f"{MAIN}/command", ["sleep", "infinity"]),
        (f"daemonset*{PLUGIN}*", f"{MAIN}/volumeMounts", []),
    ],
)
def test_an_agent_is_lost_with_its_controllers_program_or_its_way_to_the_kubelet(old, tmp_path, pattern, path, value):
    assert f"{PLUGIN}@gpu" in failures(old, changed_copy(old, tmp_path / "new", pattern, path, value))


def test_a_controller_from_a_mirror_with_other_names_is_no_loss(old, tmp_path):
    image = "example.com/k8s-node-feature-discovery:patched"
    assert failures(old, changed_copy(old, tmp_path / "new", "deployment*master*", f"{MAIN}/image", image)) == []


@pytest.mark.parametrize(
    ("selector", "keys"),
    [({"pool": "gpus"}, [PLUGIN]), ({"kubernetes.io/os": "linux"}, []), ({NVIDIA_LABEL: "true"}, [])],
)
def test_with_no_pools_an_agent_that_comes_to_need_a_users_label_is_lost(tmp_path, selector, keys):
    old = synth(tmp_path / "old", pools=())
    new = changed_copy(old, tmp_path / "new", f"daemonset*{PLUGIN}*", f"{POD}/nodeSelector", selector)
    assert (failures(old, new), failures(new, old)) == (keys, [])


def either(*terms):
    return required(*([expression(*wanted) for wanted in term] for term in terms))


@pytest.mark.parametrize(
    ("before", "after", "narrows"),
    [
        ({}, requiring("pool", "In", "a"), True),
        ({}, requiring("pool", "NotIn", "a"), True),
        ({}, requiring("kubernetes.io/os", "In", "windows"), True),
        (requiring("pool", "In", "a", "b"), requiring("pool", "In", "a"), True),
        (either([("pool", "In", "a")], [("team", "Exists")]), requiring("team", "Exists"), True),
        (requiring("pool", "In", "a", "b"), either([("pool", "In", "a")], [("pool", "In", "b")]), False),
        ({}, either([("pool", "Exists")], [("pool", "DoesNotExist")]), False),
    ],
)
@pytest.mark.parametrize(("pattern", "key"), [(f"daemonset*{PLUGIN}*", PLUGIN), (MASTER, STRANDED)])
def test_with_no_pools_an_affinity_is_a_loss_if_it_narrows(
    without_pools, tmp_path, before, after, narrows, pattern, key
):
    old = changed_copy(without_pools, tmp_path / "old", pattern, f"{POD}/affinity", before)
    new = changed_copy(without_pools, tmp_path / "new", pattern, f"{POD}/affinity", after)
    assert (key in failures(old, new), failures(new, old)) == (narrows, [])


def test_a_controller_that_stops_tolerating_every_known_pool_is_a_warning(tmp_path):
    new = synth(tmp_path / "new", pools=[GPU])
    old = changed_copy(new, tmp_path / "old", MASTER, f"{POD}/tolerations", [{"key": "team", "operator": "Exists"}])
    said = "it no longer tolerates the taints of any known node"
    assert (failures(old, new), said in run("diff", old, new).stdout) == ([], True)
    assert said not in run("diff", new, old).stdout


@pytest.mark.parametrize("pools", [[], [GPU]])
@pytest.mark.parametrize(
    ("field", "value"),
    [("nodeSelector", {"pool": "typo"}), ("affinity", requiring("pool", "In", "typo")), ("nodeName", "gone")],
)
def test_a_controller_that_is_confined_to_unknown_nodes_is_lost_until_accepted(tmp_path, pools, field, value):
    old = synth(tmp_path / "old", pools=pools)
    new = changed_copy(old, tmp_path / "new", MASTER, f"{POD}/{field}", value)
    assert (failures(old, new), failures(new, old)) == ([STRANDED], [])
    assert "A controller may have no node to run on" in run("diff", old, new).stdout
    accepting = synth(tmp_path / "accepting", pools=pools, accept_losses={STRANDED: "Planned."})
    accepted = run("diff", old, changed_copy(accepting, tmp_path / "accepted", MASTER, f"{POD}/{field}", value))
    assert (accepted.exit_code, "accepted: Planned." in accepted.stdout) == (0, True)


@pytest.mark.parametrize(("taints", "keys"), [([], []), (["team=ml:NoSchedule"], [STRANDED])])
def test_a_controller_may_move_to_a_declared_pool_that_lets_it_in(tmp_path, taints, keys):
    old = synth(tmp_path / "old", pools=[GPU.replace(labels={"pool": "gpu"}, taints=taints)])
    assert failures(old, changed_copy(old, tmp_path / "new", MASTER, f"{POD}/nodeSelector", {"pool": "gpu"})) == keys


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, requiring("kubernetes.io/os", "In", "linux")),
        (requiring("pool", "In", "a"), requiring("pool", "In", "a", "b")),
        (requiring("pool", "NotIn", "a", "b"), requiring("pool", "NotIn", "a")),
        (requiring("cores", "Gt", "8"), requiring("cores", "Gt", "4")),
    ],
)
def test_a_controller_whose_affinity_does_not_narrow_is_no_loss(tmp_path, before, after):
    plain = synth(tmp_path / "plain", pools=())
    old = changed_copy(plain, tmp_path / "old", MASTER, f"{POD}/affinity", before)
    new = changed_copy(plain, tmp_path / "new", MASTER, f"{POD}/affinity", after)
    assert (failures(old, new), failures(new, old)) == ([], [STRANDED] if before else [])


@pytest.mark.parametrize(("pools", "where"), [([], ""), ([GPU], "@gpu")])
@pytest.mark.parametrize(
    ("field", "value"),
    [("nodeName", "one"), ("schedulingGates", [{"name": "example.com/gate"}]), ("schedulerName", "other")],
)
def test_an_agent_that_is_pinned_or_held_back_is_lost(tmp_path, pools, where, field, value):
    old = synth(tmp_path / "old", pools=pools)
    new = changed_copy(old, tmp_path / "new", f"daemonset*{PLUGIN}*", f"{POD}/{field}", value)
    assert (failures(old, new), failures(new, old)) == ([PLUGIN + where], [])


def test_an_agent_whose_config_is_emptied_is_lost(tmp_path):
    old = synth(tmp_path / "old", plugin=RENAMED)
    assert f"{PLUGIN}@gpu" in failures(old, changed_copy(old, tmp_path / "new", f"config*{PLUGIN}*", "data", {}))


@pytest.mark.parametrize("platform", [platforms.AKS, platforms.EKS, platforms.GKE])
def test_with_no_pools_naming_the_platform_loses_no_agent(tmp_path, platform):
    exporters = [] if platform.own_metrics_exporter is True else [(MetricsExporter, None)]
    stack = {"pools": (), "namespace": "gpu", "others": exporters}
    assert failures(synth(tmp_path / "old", **stack), synth(tmp_path / "new", **stack, platform=platform)) == []


def test_a_narrowed_agents_loss_names_only_what_it_newly_needs(without_pools, tmp_path):
    pattern, path = f"daemonset*{PLUGIN}*", f"{POD}/affinity"
    narrower = either([("pool", "Exists"), ("team", "In", "a")], [("zone", "Exists"), ("team", "In", "a")])
    old = changed_copy(without_pools, tmp_path / "old", pattern, path, requiring("pool", "Exists"))
    new = changed_copy(without_pools, tmp_path / "new", pattern, path, narrower)
    assert "it now asks for team=a, and may leave nodes" in run("diff", old, new).stdout
