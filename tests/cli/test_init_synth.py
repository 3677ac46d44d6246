"""The real cdk8s CLI, in a project from `init`."""

import subprocess

import pytest
import yaml

from cdk8s_gpu import GpuApp, GpuCluster, GpuHealthDaemonSet
from tests.support.checking import run
from tests.support.files import tree
from tests.support.projects import synthesize, with_the_checkouts_tools

PLUGIN = "prod/1-agents/daemonset_kube-system_nvidia-device-plugin.yaml"
MINE = {"prod/mine.yaml": b"# mine", "README.md": b"mine"}


@pytest.fixture
def project(tmp_path):
    """A project whose dist/ has files of the user's, and lacks one that the app renders."""
    run("init", tmp_path, "--name", "prod")
    synthesize(tmp_path)
    (tmp_path / "dist" / PLUGIN).unlink()
    for path, content in MINE.items():
        (tmp_path / "dist" / path).write_bytes(content)
    return tmp_path


def cdk8s_synth(project, *options):
    env = with_the_checkouts_tools()
    return subprocess.run(["cdk8s", "synth", *options], cwd=project, env=env, capture_output=True, text=True)


def configured_output(project):
    return yaml.safe_load((project / "cdk8s.yaml").read_text())["output"]


def test_it_updates_dist_keeps_a_users_files_and_lists_a_true_copy(project):
    result = cdk8s_synth(project)
    assert (result.returncode, result.stderr) == (0, "")
    assert tree(project / "dist") == tree(project / configured_output(project)) | MINE
    assert f"  - {configured_output(project)}/{PLUGIN}\n" in result.stdout


@pytest.mark.parametrize(("source", "message"), [("1 / 0", "ZeroDivisionError"), ("build = id", "renders no cluster")])
def test_an_app_that_fails_or_renders_nothing_leaves_dist_untouched(project, source, message):
    before = tree(project / "dist")
    (project / "clusters/prod.py").write_text(source)
    result = cdk8s_synth(project)
    assert result.returncode != 0
    assert message in result.stderr
    assert tree(project / "dist") == before


def test_output_and_stdout_leave_dist_alone(project):
    before, elsewhere = tree(project / "dist"), f"other/{configured_output(project)}"
    written, printed = cdk8s_synth(project, "--output", elsewhere), cdk8s_synth(project, "--stdout")
    assert (written.returncode, written.stderr, printed.returncode) == (0, "", 0)
    assert tree(project / "dist") == before
    manifests = [text for path, text in tree(project / elsewhere).items() if path.endswith(".yaml")]
    assert (project / elsewhere / PLUGIN).exists()
    assert sorted(printed.stdout.splitlines()) == sorted(b"".join(manifests).decode().splitlines())


def synth_as_the_cli_asks(monkeypatch, folder, asked_for, outdir=None):
    monkeypatch.chdir(folder)
    monkeypatch.setenv("CDK8S_OUTDIR", asked_for)
    app = GpuApp(outdir)
    GpuHealthDaemonSet(GpuCluster(app, "lab"), "health")
    app.synth()
    return {path.parent.parent.relative_to(folder).as_posix() for path in folder.rglob("cluster.facts")}


@pytest.mark.parametrize("name", ["./build/copy-of-dist", "copy-of-dist", "build/copy-of-dist/templates"])
def test_a_folder_that_looks_like_the_configured_one_is_an_ordinary_folder(tmp_path, monkeypatch, name):
    assert synth_as_the_cli_asks(monkeypatch, tmp_path, name) == {name.removeprefix("./")}


def test_an_app_with_a_folder_of_its_own_gives_the_cli_its_copy_too(tmp_path, monkeypatch):
    assert synth_as_the_cli_asks(monkeypatch, tmp_path, "build/copy-of-dist", "mine") == {"build/copy-of-dist", "mine"}


def test_a_project_that_gives_the_cli_dist_is_told_its_edit(tmp_path, monkeypatch, capsys):
    assert synth_as_the_cli_asks(monkeypatch, tmp_path, "dist") == {"dist"}
    assert "set `output: build/copy-of-dist` in cdk8s.yaml" in capsys.readouterr().err
