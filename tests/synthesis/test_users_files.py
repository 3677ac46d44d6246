"""The writer replaces and removes only what it wrote for that cluster, and says what it removed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cdk8s_gpu import ConfigError, DevicePlugin, DevicePluginProps, GpuApp, GpuCluster, NvidiaPlugin, platforms
from cdk8s_gpu.output import writer
from tests.support.checking import run
from tests.support.files import tree
from tests.support.tools import ROOT

FORMAT_1, FORMAT_2 = Path(__file__).with_name("format_1"), Path(__file__).with_name("format_2")
"""What the releases 0.1 and 0.2 wrote for `synth` below. Never regenerate them."""

NAMESPACE = "0-cluster/namespace_gpu.yaml"


def synth(folder, *names, slices=2):
    app = GpuApp(folder)
    for name in names or ["lab"]:
        waive = {"agent-priority": "it may be evicted"}
        cluster = GpuCluster(app, name, platform=platforms.TALOS, namespace="gpu", waive=waive)
        plugin = NvidiaPlugin(time_slicing=slices) if slices else NvidiaPlugin()
        DevicePlugin(cluster, "plugin", DevicePluginProps(plugin=plugin, priority_class_name=False))
    app.synth()
    return tree(folder)


def put(path, content=b"mine"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("make", [put, Path.mkdir, lambda path: path.symlink_to("nowhere")])
@pytest.mark.parametrize("path", [NAMESPACE, "cluster.facts", "PLACEMENT.md"])
def test_a_users_file_with_a_generated_name_is_refused_and_nothing_changes(tmp_path, path, make):
    synth(tmp_path, "first", "last")
    (tmp_path / "lab/0-cluster").mkdir(parents=True)
    make(tmp_path / "lab" / path)
    before = tree(tmp_path)
    with pytest.raises(ConfigError, match=f"did not write, so nothing was written:\n  .*/lab/{path}\n"):
        synth(tmp_path, "first", "lab", slices=3)
    assert tree(tmp_path) == before


def test_a_generated_file_that_lost_its_dashes_to_a_formatter_is_still_ours(tmp_path):
    before = synth(tmp_path)
    put(tmp_path / "lab" / NAMESPACE, before[f"lab/{NAMESPACE}"].removeprefix(b"---\n"))
    assert synth(tmp_path) == before


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (lambda facts: None, "it was written for the cluster 'lab'"),
        (Path.unlink, "it has no cluster.facts"),
        (lambda facts: put(facts, facts.read_bytes()[:-9]), "its cluster.facts cannot be read"),
    ],
)
def test_a_copy_of_a_clusters_folder_is_kept_and_reported(tmp_path, capsys, edit, reason):
    synth(tmp_path)
    edit(shutil.copytree(tmp_path / "lab", tmp_path / "lab.bak") / "cluster.facts")
    put(tmp_path / "notes/todo.txt")
    before = tree(tmp_path)
    capsys.readouterr()
    assert synth(tmp_path) == before
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith(f"{tmp_path}/lab.bak: warning: ") and f"kept, since {reason}." in line


def test_another_clusters_folder_is_not_written_over_until_its_facts_are_deleted(tmp_path):
    synth(tmp_path)
    (tmp_path / "lab").rename(tmp_path / "prod")
    before = tree(tmp_path)
    with pytest.raises(ConfigError, match="prod was written for the cluster 'lab'"):
        synth(tmp_path, "prod", slices=0)
    assert tree(tmp_path) == before
    (tmp_path / "prod/cluster.facts").unlink()
    assert synth(tmp_path, "prod", slices=0) == synth(tmp_path / "fresh", "prod", slices=0)


def test_what_is_removed_is_said(tmp_path, capsys):
    count = sum(path.startswith("old/") for path in synth(tmp_path, "lab", "old"))
    capsys.readouterr()
    synth(tmp_path, slices=0)
    assert not (tmp_path / "old").exists()
    assert capsys.readouterr().err.splitlines() == [
        f"{tmp_path}/lab: removed 1-agents/configmap_gpu_nvidia-device-plugin-configs.yaml.",
        f"{tmp_path}/old: removed {count} generated files: the cluster is no longer rendered.",
    ]


def test_facts_with_a_merge_conflict_are_written_anew_and_newer_ones_are_not(tmp_path):
    before = synth(tmp_path)
    facts = before["lab/cluster.facts"]
    put(tmp_path / "lab/cluster.facts", facts.replace(b'  "name"', b'<<<<<<< HEAD\n  "name"'))
    assert synth(tmp_path) == before
    put(tmp_path / "lab/cluster.facts", facts.replace(b'"format": 3', b'"format": 4'))
    with pytest.raises(ConfigError, match=r"its format is 4.*Upgrade cdk8s-gpu"):
        synth(tmp_path)


def refuse_links(*args, **options):
    raise PermissionError


@pytest.mark.parametrize("link", [os.link, refuse_links])
def test_a_users_file_is_the_same_file_after_its_cluster_changed(tmp_path, monkeypatch, link):
    synth(tmp_path)
    files = [put(tmp_path / "lab" / path) for path in ("notes.txt", "1-agents/mine.yaml", "docs/deep/a.md")]
    files.append(tmp_path / "lab/latest")
    files[-1].symlink_to("docs")
    (tmp_path / "lab/empty").mkdir(0o750)
    before = [(file.lstat().st_ino, file.lstat().st_mtime_ns, 1) for file in files]
    monkeypatch.setattr(os, "link", link)
    assert b"replicas: 3" in synth(tmp_path, slices=3)["lab/1-agents/configmap_gpu_nvidia-device-plugin-configs.yaml"]
    assert [(file.lstat().st_ino, file.lstat().st_mtime_ns, file.lstat().st_nlink) for file in files] == before
    assert (tmp_path / "lab/empty").stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize("rendered", ["lab", "other"])
@pytest.mark.parametrize("moment", ["before the swap", "after the swap"])
def test_what_a_user_does_during_the_run_stands(tmp_path, monkeypatch, moment, rendered):
    synth(tmp_path)
    folder, swap_all = tmp_path / "lab", writer._swap_all
    for name in ("in-place.txt", "replaced.txt", "deleted.txt"):
        put(folder / name)

    def work():
        put(folder / "in-place.txt", b"saved")
        put(folder / "editor.tmp", b"saved").replace(folder / "replaced.txt")
        put(folder / "new/file.txt", b"saved")
        (folder / "deleted.txt").unlink()

    def swap_amid_work(*args):
        for step in (work, lambda: swap_all(*args))[:: 1 if moment == "before the swap" else -1]:
            step()

    monkeypatch.setattr(writer, "_swap_all", swap_amid_work)
    mine = {path: text for path, text in synth(tmp_path, rendered, slices=3).items() if path.endswith(".txt")}
    assert mine == dict.fromkeys(["lab/in-place.txt", "lab/replaced.txt", "lab/new/file.txt"], b"saved")


def test_publish_with_its_folders_swapped_advises_nothing_that_deletes(tmp_path):
    put(tmp_path / "dist/README.md")
    synth(tmp_path / "build")
    before = tree(tmp_path)
    result = run("publish", tmp_path / "dist", tmp_path / "build")
    assert (result.exit_code, tree(tmp_path)) == (2, before)
    assert "committed folder second" in result.stderr and "cdk8s synth" not in result.stderr


@pytest.mark.parametrize("arguments", [("build", ""), ("", "dist")])
def test_publish_refuses_an_empty_path(tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    synth(tmp_path / "build")
    assert run("publish", *arguments).exit_code == 2
    assert [path.name for path in tmp_path.iterdir()] == ["build"]


def test_publish_from_inside_a_clusters_folder_is_whole(tmp_path, monkeypatch):
    synth(tmp_path / "dist", "a", "b", "c")
    built = synth(tmp_path / "build", "a", "b", slices=3)
    monkeypatch.chdir(tmp_path / "dist/a")
    assert run("publish", "../../build", "..").exit_code == 0
    assert tree(tmp_path / "dist") == built


@pytest.mark.parametrize(
    ("pattern", "named"),
    [
        ("1-agents/*", "DaemonSet gpu/nvidia-device-plugin"),
        ("*/daemonset_*", "DaemonSet gpu/nvidia-device-plugin"),
        ("*/configmap_*", "ConfigMap gpu/nvidia-device-plugin-configs"),
        ("0-cluster/*", "Namespace gpu"),
        ("*.*", "cluster.facts"),
        ("*.md", "PLACEMENT.md"),
        ("**/*.*", "all of its files"),
    ],
)
def test_publish_refuses_a_half_deleted_source(tmp_path, pattern, named):
    before = synth(tmp_path / "dist", "lab", "other")
    source = shutil.copytree(tmp_path / "dist", tmp_path / "build")
    for path in list((source / "lab").glob(pattern)):
        path.unlink()
    result = run("publish", source, tmp_path / "dist")
    assert (result.exit_code, tree(tmp_path / "dist")) == (2, before)
    assert "is incomplete" in result.stderr and f"\n  {named}\n" in result.stderr


@pytest.mark.parametrize("kind", ["serviceaccount", "role", "clusterrole", "clusterrolebinding"])
def test_publish_refuses_a_source_that_lost_an_agents_rights(tmp_path, kind):
    source, target = (shutil.copytree(ROOT / "dist/talos", tmp_path / name / "talos") for name in ("build", "dist"))
    min(source.glob(f"*/{kind}_*")).unlink()
    assert "is incomplete" in run("publish", source.parent, target.parent).stderr
    assert tree(target) == tree(ROOT / "dist/talos")


def test_publish_removes_what_the_app_no_longer_renders(tmp_path):
    synth(tmp_path / "dist", "lab", "old")
    built = synth(tmp_path / "build", slices=0)
    assert run("publish", tmp_path / "build", tmp_path / "dist").exit_code == 0
    assert tree(tmp_path / "dist") == built


def test_publish_leaves_out_a_copy_in_its_source(tmp_path):
    built = synth(tmp_path / "build")
    shutil.copytree(tmp_path / "build/lab", tmp_path / "build/lab.bak")
    assert "lab.bak: warning: left out" in run("publish", tmp_path / "build", tmp_path / "dist").stderr
    assert tree(tmp_path / "dist") == built


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("arguments", [["check", FORMAT_1], ["--help"]])
def test_output_that_cannot_be_written_is_one_line_and_status_2(arguments):
    with Path("/dev/full").open("w") as full:
        command = [Path(sys.executable).with_name("cdk8s-gpu"), *arguments]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (result.returncode, result.stderr) == (2, "Error: Cannot write the output: No space left on device.\n")


@pytest.mark.parametrize("through_publish", [False, True])
@pytest.mark.parametrize("stored", [FORMAT_1, FORMAT_2], ids=["1", "2"])
def test_output_of_an_earlier_format_is_upgraded_in_place(tmp_path, stored, through_publish):
    dist = shutil.copytree(stored, tmp_path / "dist")
    stale = b"---\n# Generated by cdk8s-gpu as configmap_gpu_stale.yaml. Do not edit.\n"
    put(dist / "lab/1-agents/configmap_gpu_stale.yaml", stale)
    mine = {"README.md": b"a", "lab/NOTES.md": b"b", "lab/1-agents/mine.yaml": b"# c\n"}
    inodes = [put(dist / path, content).stat().st_ino for path, content in mine.items()]
    fresh = synth(tmp_path / "build")
    if through_publish:
        assert run("publish", tmp_path / "build", dist).exit_code == 0
    else:
        synth(dist)
    assert tree(dist) == fresh | mine
    assert b'"format": 3,\n  "name": "lab"' in fresh["lab/cluster.facts"]
    assert [(dist / path).stat().st_ino for path in mine] == inodes
    assert tree(stored).keys() <= fresh.keys()
    result = run("diff", stored, dist, "--format", "json")
    assert result.exit_code == 0
    assert '"recreate"' not in result.stdout and '"removed"' not in result.stdout


def test_the_facts_and_waivers_of_format_2_are_still_read():
    result = run("check", FORMAT_2)
    assert "From cluster.facts: platform talos, waived agent-priority." in result.output
    assert "0 errors and 0 warnings in 4 objects." in result.output
