"""`diff` and `check` on many clusters, and their output for GitHub."""

import json
import re
import shutil
from pathlib import Path

import pytest

from cdk8s_gpu.cli.report.github import SUMMARY_BYTES, Block, fitted
from tests.support.checking import (
    NVIDIA_IMAGE,
    config_map,
    container_of,
    daemon_set,
    gpu_node,
    nvidia,
    run,
    run_json,
    write_nodes,
    write_yaml,
)
from tests.support.tools import ROOT

TAINT = "dedicated=ml:NoSchedule"


@pytest.fixture(autouse=True)
def in_a_job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    Path("nodes").mkdir()


def cluster(folder, *objects):
    write_yaml(Path(folder, "1-agents", "agents.yaml"), objects)


def plugin(version="v0.20.0", registry="nvcr.io", **pod):
    body = nvidia(**{"nodeSelector": {}, **pod})
    container_of(body)["image"] = NVIDIA_IMAGE.replace("v0.20.0", version).replace("nvcr.io", registry)
    return body


def test_one_image_bump_in_a_hundred_unlike_clusters_fits_on_one_screen():
    for index in range(100):
        own = {"registry": f"mirror-{index}.example.com", "namespace": f"team-{index % 7}"}
        cluster(f"old/c{index:02}", plugin("v0.19.0", **own))
        cluster(f"new/c{index:02}", plugin("v0.20.0", **own))
        nodes = [gpu_node(f"n{n}", {"eks.amazonaws.com/nodegroup": f"pool-{index % 3}"}) for n in range(1 + index % 2)]
        write_nodes(Path(f"nodes/c{index:02}.json"), nodes)
    assert run("diff", "old", "new", "--nodes", "nodes").stdout.splitlines() == [
        "In all 100 clusters",
        "agent     pool-0, pool-1, pool-2: NVIDIA plugin v0.19.0 -> v0.20.0",
        "pods      pool-0, pool-1, pool-2: plugin restarts (150 pods)",
        "",
        "Agent          Version             Clusters",
        "NVIDIA plugin  v0.19.0 -> v0.20.0  all 100 clusters",
        "",
        "In all 100 clusters",
        "restarts  DaemonSet */plugin",
        "          150 pods restart",
        "          image k8s-device-plugin v0.19.0 -> v0.20.0",
        "",
        "100 objects in 100 of 100 clusters: 100 to restart. 150 pods restart.",
    ]


def test_an_image_bump_in_the_examples_is_one_entry_whatever_workloads_have_the_image():
    for file in shutil.copytree(ROOT / "dist", Path("new")).rglob("daemonset_*.yaml"):
        file.write_text(re.sub(r"(/k8s-device-plugin:)v[0-9.]+", r"\1v9.0.0", file.read_text()))
    lines = run("diff", ROOT / "dist", "new").stdout.splitlines()
    assert len(lines) < 30
    assert [line.startswith("restarts") and "workloads: nvidia-device-plugin, " in line for line in lines].count(
        True
    ) == 1


@pytest.fixture
def fleet():
    """The plugin drops its tolerations in a and b. Only b has a tainted node, and c stays on an older version."""
    for name in "abc":
        cluster(f"old/{name}", plugin("v0.19.0"))
        cluster(f"new/{name}", plugin("v0.19.0") if name == "c" else plugin(tolerations=[]))
        write_nodes(
            Path(f"nodes/{name}.{'yaml' if name == 'c' else 'json'}"), [gpu_node(name, taints=[TAINT] * (name == "b"))]
        )


def test_each_cluster_is_placed_on_its_own_nodes(fleet):
    result = run("diff", "old", "new", "--nodes", "nodes", "--format", "json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["lost"], report["losses"][0]["cluster"]) == (1, {"kube-system/plugin": ["b"]}, "b")
    checked = run_json("new", "--nodes", "nodes")
    assert list(checked["placement"].values()) == [["a"], [], ["c"]]
    versions = {name: {"NVIDIA plugin": "v0.19.0" if name == "c" else "v0.20.0"} for name in "abc"}
    assert report["versions"] == checked["versions"] == versions
    assert run("diff", "old/b", "new/b", "--nodes", "nodes").exit_code == 1


def test_check_tells_a_shared_finding_once_and_gives_the_versions():
    for name in "abc":
        cluster(f"dist/{name}", plugin("v0.19.0") if name == "c" else plugin(priorityClassName=None))
    printed = run("check", "dist").stdout
    assert (printed.count("agent-priority"), printed.splitlines()[0]) == (1, "== dist/a, dist/b")
    assert re.findall(r"NVIDIA plugin +(\S+) +(.*)", printed) == [("v0.19.0", "c"), ("v0.20.0", "a, b")]
    assert "0 errors and 2 warnings" in printed
    assert len(run_json("dist")["findings"]) == 2


@pytest.mark.parametrize("command", [("check", "new"), ("diff", "old", "new")])
@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("a.json", None, "nodes has no a.json or a.yaml"),
        ("a.json", '{"apiVersion": "v1", "kind": "List", "items": [{"kind": "No', "cut short"),
        ("a.json", '{"apiVersion": "v1", "kind": "List", "items": []}', "there are no nodes or pools in it"),
        ("a.yaml", "", "are both for a"),
    ],
)
def test_partial_nodes_are_bad_input(fleet, command, file, text, message):
    Path("nodes", file).unlink() if text is None else Path("nodes", file).write_text(text)
    result = run(*command, "--nodes", "nodes", "--format", "github")
    assert (result.exit_code, result.stdout, Path("summary.md").exists()) == (2, "", False)
    assert message in result.stderr


@pytest.mark.parametrize("command", [("check", "dist"), ("diff", "dist", "dist")])
def test_another_clusters_nodes_are_bad_input(command):
    shutil.copytree(ROOT / "dist" / "gke", "dist/gke")
    write_nodes(Path("nodes/gke.json"), [gpu_node(labels={"eks.amazonaws.com/nodegroup": "gpu"})])
    result = run(*command, "--nodes", "nodes")
    assert (result.exit_code, "seem to be another cluster's" in result.stderr) == (2, True)
    # A file that the user names may be meant to show what such nodes would get, so there it is a note.
    result = run(*command, "--nodes", "nodes/gke.json")
    assert (result.exit_code != 2, "seem to be another cluster's" in result.stderr) == (True, True)


def test_a_new_cluster_needs_no_nodes_yet(fleet):
    cluster("new/d", plugin())
    assert "New cluster: d" in run("diff", "old", "new", "--nodes", "nodes").stdout.splitlines()


def test_diff_annotates_the_file_and_adds_to_the_summary(fleet, tmp_path):
    Path("summary.md").write_text("Earlier.")
    result = run("diff", "old", tmp_path / "new", "--nodes", "nodes", "--format", "github")
    assert result.exit_code == 1
    assert result.stdout.startswith(
        "::error file=new/b/1-agents/agents.yaml,line=2,title=cdk8s-gpu diff%3A lost::"
        f"kube-system/plugin on 1 node (b)%0Ait does not tolerate the taint {TAINT}%0A"
    )
    markdown = run("diff", "old", "new", "--nodes", "nodes", "--format", "markdown").stdout
    assert Path("summary.md").read_text() == f"Earlier.\n{markdown}"
    assert "| NVIDIA plugin | v0.19.0 | c |" in markdown


def test_in_an_annotation_text_from_the_input_stays_text(monkeypatch):
    monkeypatch.delenv("GITHUB_STEP_SUMMARY")
    write_yaml(Path("a,b:100%.yaml"), [daemon_set("x%0A\n::stop-commands::y", priorityClassName=None)])
    result = run("check", ".", "--waive", "invalid-pod", "--strict", "--format", "github")
    *annotations, last = result.stdout.splitlines()
    assert (result.exit_code, last.startswith("::"), "GITHUB_STEP_SUMMARY is not set" in result.stderr) == (
        1,
        False,
        True,
    )
    assert annotations[-1].startswith(
        "::error file=a%2Cb%3A100%25.yaml,line=2,title=cdk8s-gpu check%3A agent-priority::"
        "DaemonSet kube-system/x%250A\\n::stop-commands::y: "
    )


def test_a_summary_stays_under_the_limit_and_says_what_it_left_out():
    for side in ("old", "new"):
        objects = [config_map(f"c{n}", {f"k{key}": f"{side} {'é' * 100}" for key in range(20)}) for n in range(150)]
        write_nodes(Path(f"{side}.json"), objects)
    Path("summary.md").write_text("x" * 100_000)
    run("diff", "old.json", "new.json", "--format", "github")
    summary = Path("summary.md").read_text()
    assert SUMMARY_BYTES * 0.98 < Path("summary.md").stat().st_size <= SUMMARY_BYTES
    assert f"size limit: {150 - summary.count('| updated |')} objects." in summary.splitlines()[-1]


def test_one_huge_entry_does_not_hide_the_others():
    lines = fitted([Block(["x" * SUMMARY_BYTES], "object"), Block(["small"], "object")]).splitlines()
    assert (lines[0], "1 object." in lines[-1]) == ("small", True)
