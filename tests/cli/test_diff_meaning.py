"""What `diff` says of each pool, and how a loss is accepted, on what an app writes."""

import json
import re
import shutil

import pytest

from cdk8s_gpu import (
    ConfigError,
    DevicePlugin,
    DevicePluginProps,
    GcmAgent,
    GpuApp,
    GpuCluster,
    GpuHealthDaemonSet,
    GpuHealthProps,
    NodePool,
    NvidiaPlugin,
)
from tests.support.checking import NVIDIA_LABEL, node, run, write_nodes
from tests.support.docs import assert_current
from tests.support.tools import ROOT

PLUGIN = "kube-system/nvidia-device-plugin"
KEY = "nvidia-device-plugin@training"
LABELS = {NVIDIA_LABEL: "true", "team": "ml"}
POOLS = [NodePool("system", accelerator=False), NodePool("training", labels=LABELS, gpu_count=8)]


@pytest.fixture
def synth(tmp_path):
    def synth(side, plugin=(), health=(), name="prod", **facts):
        """`plugin` and `health` are the props of each, or None to leave it out."""
        app = GpuApp(outdir=str(tmp_path / side))
        waive = dict.fromkeys(
            ("missing-plugin", "unwritten-label", "uncovered-node", "idle-agent"), "The test is about diff."
        )
        cluster = GpuCluster(app, name, **{"node_pools": POOLS, "waive": waive, **facts})
        if plugin is not None:
            DevicePlugin(cluster, "plugin", DevicePluginProps(**dict(plugin)))
        if health is not None:
            GpuHealthDaemonSet(cluster, "health", GpuHealthProps(**dict(health)))
        app.synth()
        return tmp_path / side

    return synth


def first_screen(*arguments):
    result = run("diff", *arguments)
    return result.exit_code, result.stdout.split("\n\n")[0].splitlines()


def shared(**settings):
    return {"plugin": NvidiaPlugin(**settings)}


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ({}, {"time_slicing": 4}, "nvidia.com/gpu 8 -> 32, time-sliced"),
        ({"time_slicing": 4}, {}, "nvidia.com/gpu 32 (time-sliced) -> 8, not shared"),
        ({"time_slicing": 4}, {"mps": 4}, "nvidia.com/gpu 32 (time-sliced) -> 32, MPS"),
        ({}, {"mps": 2}, "nvidia.com/gpu 8 -> 16, MPS"),
    ],
)
def test_the_first_line_gives_the_pool_and_its_resource_before_and_after(synth, old, new, line):
    status, lines = first_screen(synth("old", shared(**old)), synth("new", shared(**new)))
    assert (status, lines[0]) == (0, f"resource  training: {line}")
    assert "pods      training: nvidia-device-plugin restarts" in lines


def test_the_manuals_example_is_current(synth):
    page = ROOT / "docs" / "diff.md"
    example = re.search(r"```\n\$ cdk8s-gpu (diff old new)\n((?s:.*?))```", page.read_text())
    printed = run("diff", synth("old", shared(time_slicing=2)), synth("new", shared(time_slicing=4))).stdout
    assert_current(page, example, printed)


def test_live_nodes_take_their_declared_pools_name_and_give_counts(synth, tmp_path):
    nodes = [node(f"n{index}", LABELS, resources={"nvidia.com/gpu": "16"}) for index in range(3)]
    sides = synth("old", shared(time_slicing=2)), synth("new", shared(time_slicing=4))
    assert first_screen(*sides, "--nodes", write_nodes(tmp_path / "nodes.json", nodes))[1] == [
        "resource  training: nvidia.com/gpu 16 (time-sliced) -> 32, time-sliced",
        "pods      training: nvidia-device-plugin restarts (3 pods)",
    ]


def test_a_dropped_check_is_named_with_the_way_to_remove_its_condition(synth):
    sides = synth("old", health={"agent": GcmAgent(zombie_check=True)}), synth("new")
    status, lines = first_screen(*sides)
    assert (status, lines[0]) == (0, "health    training: health checks 6 -> 5: drops GcmProcZombieProblem")
    assert '"Removing a condition"' in lines[1]
    assert "### Removing a condition" in (ROOT / lines[1].rpartition(" ")[2]).read_text()
    assert 'GcmProcZombieProblem.json"]: removed' in run("diff", *sides).stdout


def test_checks_whose_config_is_out_of_sight_are_not_said_to_be_dropped(synth):
    old, new = synth("old"), synth("new")
    for path in new.rglob("configmap_*gcm*"):
        path.unlink()
    printed = run("diff", new, old).stdout
    assert "health checks not known -> 5" in printed
    assert "adds" not in printed


def test_a_version_and_a_privilege_are_told_for_the_pool(synth):
    image = "nvcr.io/nvidia/k8s-device-plugin:v0.18."
    _, lines = first_screen(
        synth("old", {"image": f"{image}1"}), synth("new", {"image": f"{image}2", "host_network": True})
    )
    assert lines[0] == "agent     training: NVIDIA plugin v0.18.1 -> v0.18.2"
    assert lines[2] == "gains     training: nvidia-device-plugin: the host's network"


def test_a_declared_pool_that_loses_its_plugin_fails(synth):
    status, lines = first_screen(synth("old"), synth("new", plugin=None))
    assert (status, lines[0]) == (1, f"lost      training: {PLUGIN}")
    assert f'accept_losses={{"{KEY}": "REASON"}}' in lines[2]
    assert "resource  training: nvidia.com/gpu 8 -> none" in lines


def test_a_loss_fails_whichever_side_states_the_pools(synth):
    old, new = synth("old"), synth("new", plugin=None)
    bare_old, bare_new = synth("bare", node_pools=[]), synth("bare-new", plugin=None, node_pools=[])
    no_facts = shutil.copytree(old, old.with_name("format-1"), ignore=shutil.ignore_patterns("cluster.facts"))
    for sides in ((bare_old, bare_new), (old, bare_new), (no_facts, new)):
        status, lines = first_screen(*sides)
        assert (status, lines[0].split()[0], lines[0].split()[-1]) == (1, "lost", PLUGIN)
    accepted = synth("accepted", plugin=None, node_pools=[], accept_losses={"nvidia-device-plugin": "DRA."})
    assert first_screen(bare_old, accepted)[0] == 0


@pytest.mark.parametrize("pools", [POOLS, []])
def test_an_agent_that_another_cluster_lacks_is_only_a_warning(synth, pools):
    prod, staging = synth("old", node_pools=pools), synth("new", plugin=None, name="staging", node_pools=pools)
    status, lines = first_screen(prod / "prod", staging / "staging")
    assert (status, lines[0].split()[0], lines[0].split()[-1]) == (0, "lost", PLUGIN)


def test_pools_that_come_go_or_change_are_told_though_no_object_changes(synth):
    old = synth("old", health=None)
    renamed = synth("new", health=None, node_pools=[POOLS[0], NodePool("h100", labels=LABELS, gpu_count=8)])
    status, lines = first_screen(old, renamed)
    assert status == 0
    assert {"pool      h100: newly declared", "pool      training: no longer declared"} < set(lines)
    smaller = synth("smaller", health=None, node_pools=[POOLS[0], NodePool("training", labels=LABELS, gpu_count=4)])
    assert run("diff", old, smaller).stdout == "resource  training: nvidia.com/gpu 8 -> 4\n\nNo object changes.\n"


def test_an_acceptance_counts_only_in_the_change_that_adds_it(synth):
    accepted = {KEY: "DRA takes over."}
    old, gone = synth("old"), synth("gone", plugin=None, accept_losses=accepted)
    status, lines = first_screen(old, gone)
    assert (status, lines[0], lines[2].strip()) == (0, f"accepted  training: {PLUGIN}", "accepted: DRA takes over.")

    back = synth("back", accept_losses=accepted)
    assert "matches no loss" in run("diff", old, back).stdout
    again = run("diff", back, gone)
    assert (again.exit_code, "is from an earlier change" in again.stdout) == (1, True)
    assert run("diff", back, synth("renewed", plugin=None, accept_losses={KEY: "For good."})).exit_code == 0


def test_an_acceptance_covers_its_agent_and_pool_alone(synth):
    old = synth("old")
    result = run(
        "diff",
        old,
        synth("new", None, {"node_selector": {"no": "node"}}, accept_losses={KEY: "DRA."}),
        "--format",
        "json",
    )
    assert result.exit_code == 1
    assert [(loss["agent"], loss["fails"]) for loss in json.loads(result.stdout)["losses"]] == [
        ("kube-system/gcm-health-checks", True),
        (PLUGIN, False),
    ]
    assert run("diff", old, synth("other", None, accept_losses={"nvidia-device-plugin@system": "No."})).exit_code == 1
    assert run("diff", old, synth("every", None, accept_losses={"nvidia-device-plugin": "All."})).exit_code == 0


def test_against_plain_yaml_an_acceptance_in_the_facts_could_be_stale(synth, tmp_path):
    flat = tmp_path / "flat.yaml"
    flat.write_text("\n---\n".join(path.read_text() for path in synth("old").rglob("*.yaml")))
    nodes = write_nodes(tmp_path / "nodes.json", [node("n", LABELS)])
    result = run("diff", flat, synth("new", None, accept_losses={KEY: "DRA."}), "--nodes", nodes)
    assert (result.exit_code, "counts only against an earlier output" in result.stdout) == (1, True)


@pytest.mark.parametrize(("losses", "message"), [({KEY: " "}, "is empty"), ({PLUGIN: "Why."}, "names no loss")])
def test_an_acceptance_needs_a_name_and_a_reason(losses, message):
    with pytest.raises(ConfigError, match=message):
        GpuCluster(GpuApp(), "prod", accept_losses=losses)


def test_a_pool_that_is_scaled_to_zero_is_compared_and_checked_beside_the_nodes(synth, tmp_path):
    nodes = write_nodes(tmp_path / "nodes.json", [node("cpu-1", {"eks.amazonaws.com/nodegroup": "system"})])
    old, new = synth("old"), synth("new", plugin=None, waive={"unwritten-label": "The test has no NFD."})
    status, lines = first_screen(old, new, "--nodes", nodes)
    assert (status, lines[0]) == (1, f"lost      training: {PLUGIN}")
    checked = run("check", new, "--nodes", nodes, "--strict")
    assert checked.exit_code == 1
    assert "\nwarning missing-plugin: NodePool training\n" in checked.stdout
    assert "None" not in run("check", new, "--format", "markdown").stdout


def test_in_a_fleet_no_pool_is_said_to_get_another_clusters_change(tmp_path):
    pools = [NodePool(name, labels={NVIDIA_LABEL: "true", "pool": name}, gpu_count=8) for name in ("a", "b")]
    for side in ("old", "new"):
        app = GpuApp(outdir=str(tmp_path / side))
        for name, sliced in (("prod", "a"), ("staging", "b")):
            cluster = GpuCluster(app, name, node_pools=pools)
            for pool in "ab":
                plugin = NvidiaPlugin(time_slicing=4) if (side, pool) == ("new", sliced) else NvidiaPlugin()
                DevicePlugin(cluster, pool, DevicePluginProps(name=pool, pools=[pool], plugin=plugin))
        app.synth()
    said = run("diff", tmp_path / "old", tmp_path / "new").stdout
    assert re.findall(r"Cluster (\w+)\nresource +(.*):", said) == [("prod", "a"), ("staging", "b")]
