"""`init` keeps secrets out of the project and dist/ in Git, and a run that is killed can be repeated."""

import json
import os
import random
import subprocess
from pathlib import Path

import pytest
import yaml

from cdk8s_gpu import read_node_pools
from cdk8s_gpu.cli.scaffold import write_project
from tests.support.checking import INSTANCE_TYPE, expression, run, write_nodes, write_yaml
from tests.support.pools import FILES, karpenter, node_class
from tests.support.projects import contents, machine

TOKEN = "ghp_Zq81LmX0a7RkV3nB5tYc9WdE2fGh4JsU6oPi"
PLACES = {
    "userData": f"#!/bin/sh\necho {TOKEN} > /etc/password",
    "preBootstrapCommands": [f"curl -H 'Authorization: {TOKEN}'"],
    "annotations": {"example.com/note": TOKEN},
    "env": [{"name": "A", "value": TOKEN}],
    "args": [f"--key={TOKEN}"],
    "tags": {"source": f"https://me:{TOKEN}@example.com"},
}
READ_AS_A_WHOLE = ("labels", "nodeLabels", "taints", "startupTaints", "requirements", "capacity", "allocatable")
SECRET = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "pull"}, "stringData": {"a": TOKEN}}


def planted(data, generator):
    """A copy in which every mapping that takes other fields has one with the token."""
    if isinstance(data, list):
        return [planted(entry, generator) for entry in data]
    if not isinstance(data, dict):
        return data
    own = {key: value if key in READ_AS_A_WHOLE else planted(value, generator) for key, value in data.items()}
    return own | dict([generator.choice(list(PLACES.items()))])


def assert_no_token(result, folder):
    assert TOKEN[4:20] not in result.output + "".join(map(bytes.decode, contents(folder).values()))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("path", [*sorted(FILES.iterdir()), None], ids=lambda path: path.name if path else "nodes")
def test_a_token_in_any_field_that_is_not_read_is_neither_printed_nor_written(tmp_path, path, seed):
    nodes = [machine("a", gpus=1, labels={"example.com/token": TOKEN}), machine("b", gpus=2)]
    documents = list(yaml.safe_load_all(path.read_text())) if path else nodes
    given = write_yaml(tmp_path / "given.yaml", [*planted(documents, random.Random(seed)), SECRET])
    result = run("init", tmp_path / "project", "--nodes", given)
    assert result.exit_code == 0, result.output
    assert_no_token(result, tmp_path / "project")


def test_user_data_is_reduced_to_the_setting_that_is_read(tmp_path):
    text = f'[settings.kubelet-device-plugins.nvidia]\nenabled = false\n[settings.registry]\npassword = "{TOKEN}"'
    pool = karpenter(expression(INSTANCE_TYPE, "In", "g6.xlarge"))
    given = write_yaml(tmp_path / "given.yaml", [pool, node_class("bottlerocket@latest", userData=text)])
    assert_no_token(run("init", tmp_path / "project", "--nodes", given), tmp_path / "project")
    assert read_node_pools(tmp_path / "project/pools")[0].platform.own_device_plugin is False


@pytest.mark.parametrize("groups", [{"userData": TOKEN}, [[f"--password={TOKEN}"]]])
def test_a_refusal_shows_no_token(tmp_path, groups):
    config = {"apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig", "managedNodeGroups": groups}
    result = run("init", tmp_path / "project", "--nodes", write_yaml(tmp_path / "given.yaml", [config]))
    assert result.exit_code == 2
    assert_no_token(result, tmp_path / "project")


def test_a_token_in_the_packages_url_is_left_out(tmp_path, monkeypatch):
    installed = tmp_path / "site/cdk8s_gpu-1.dist-info"
    installed.mkdir(parents=True)
    (installed / "METADATA").write_text("Name: cdk8s-gpu\nVersion: 1\n")
    (installed / "direct_url.json").write_text(json.dumps({"url": f"https://example.com/a.whl?token={TOKEN}"}))
    monkeypatch.syspath_prepend(installed.parent)
    assert_no_token(run("init", tmp_path / "project"), tmp_path / "project")


@pytest.mark.parametrize(
    ("place", "text"),
    [
        ("project", b"__pycache__/\nbuild/\ndist/\nenv/\n.venv\n"),
        ("project", b"*.log\r\n/dist/*\r\n# caf\xe9"),
        ("project", b"!/dist/\n!/dist/**\n/dist/.cdk8s-gpu-staging/\n**/dist/**\n"),
        (".", b"dist\n"),
    ],
)
def test_git_takes_dist_and_not_the_tools_whatever_it_ignored(tmp_path, place, text):
    project = tmp_path / "project"
    project.mkdir()
    (tmp_path / place / ".gitignore").write_bytes(text)
    said = run("init", project, "--name", "env").output
    assert ("Added to your .gitignore" in said) == (place == "project")
    assert (tmp_path / place / ".gitignore").read_bytes().startswith(text)
    for name in ("dist/env/a.yaml", "dist/.cdk8s-gpu-staging/a", "node_modules/a", ".venv/a", "build/a"):
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).touch()
    script = "git init -q && git ls-files --others --exclude-standard 'project/*/a' 'project/*/a.yaml'"
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    taken = subprocess.run(["sh", "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True, check=True)
    assert taken.stdout.split() == ["project/dist/env/a.yaml"]


def states_after_a_kill(folder, monkeypatch, write):
    """Returns what the folder holds before each rename and at the end. A kill runs no clean-up, so it leaves these."""
    states, rename = [], Path.replace
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", lambda *paths: (states.append(contents(folder)), rename(*paths))[1])
        write(folder)
    return [*states, contents(folder)]


def restored(folder, state):
    for path, content in state.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content[: len(content) // 2] if path.name.endswith("draft") else content)
    return folder


@pytest.mark.parametrize(("options", "adding"), [((), False), (("--name", "prod"), False), (("--name", "prod"), True)])
def test_a_rerun_finishes_wherever_a_run_was_killed(tmp_path, monkeypatch, options, adding):
    def init(folder):
        result = run("init", folder, "--nodes", FILES / "nodegroup.json", *options)
        assert result.exit_code == 0, result.output

    restored(tmp_path / "whole", {Path(".gitignore"): b"dist/\n"})
    if adding:
        run("init", tmp_path / "whole", "--nodes", write_nodes(tmp_path / "n", [machine("a")]), "--platform", "eks")
    states = states_after_a_kill(tmp_path / "whole", monkeypatch, init)
    assert len(states) > 2
    for number, state in enumerate(states):
        init(restored(tmp_path / str(number), state))
        assert contents(tmp_path / str(number)) == states[-1]


def test_so_does_the_writer_that_migrate_uses(tmp_path, monkeypatch):
    files = {"main.py": "print()\n", "values/a.yaml": "a: b\r\n"}
    states = states_after_a_kill(tmp_path / "whole", monkeypatch, lambda folder: write_project(folder, files))
    for number, state in enumerate(states):
        write_project(restored(tmp_path / str(number), state), files)
        assert contents(tmp_path / str(number)) == {Path(name): text.encode() for name, text in files.items()}
