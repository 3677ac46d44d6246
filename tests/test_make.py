"""The make targets and the cdk8s CLI, in a copy of the project that shares this checkout's environment."""

import os
import shutil
import subprocess

import pytest

from tests.support.files import tree
from tests.support.tools import ROOT

FILE = "dist/gke/1-agents/daemonset_kube-system_gcm-health-checks.yaml"
INSTALLED = ("--old-file=.venv/.installed", "--old-file=node_modules/.installed")


@pytest.fixture
def project(tmp_path):
    for name in ("apps", "dist", "imports"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("Makefile", "cdk8s.yaml"):
        shutil.copy(ROOT / name, tmp_path)
    for name in (".venv", "node_modules", "constructs"):
        (tmp_path / name).symlink_to(ROOT / name)
    return tmp_path


@pytest.fixture
def small_project(project):
    """It has only the apps that the tests change, so that each synthesis is quick."""
    for app in project.glob("apps/[!_]*.py"):
        if app.stem not in ("gke", "k3s", "legacy"):
            app.unlink()
            shutil.rmtree(project / "dist" / app.stem.replace("_", "-"))
    return project


def run(project, *command):
    env = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS"))}
    return subprocess.run(command, cwd=project, env=env, capture_output=True, text=True)


def make(project, *arguments):
    return run(project, "make", *INSTALLED, *arguments)


def test_plain_cdk8s_synth_renders_every_app_as_it_is_committed_and_keeps_a_users_file(project):
    shutil.rmtree(project / "dist")
    (project / "dist/gke").mkdir(parents=True)
    (project / "dist/gke/mine.yaml").write_bytes(b"mine")
    result = run(project, "node_modules/.bin/cdk8s", "synth")
    assert (result.returncode, result.stderr) == (0, "")
    assert len(list(project.glob("dist/*/cluster.facts"))) == len(list(project.glob("apps/[!_]*.py"))) >= 14
    assert tree(project / "dist") == tree(ROOT / "dist") | {"gke/mine.yaml": b"mine"}, "run `make synth`"


def test_drift_fails_on_a_changed_missing_or_extra_file_and_synth_mends_its_own(small_project):
    project, before = small_project, tree(small_project / "dist")
    assert make(project, "drift").returncode == 0
    changed, missing, extra = project / FILE, project / "dist/k3s/PLACEMENT.md", project / "dist/gke/extra.yaml"
    changed.write_bytes(changed.read_bytes() + b"# more\n")
    missing.unlink()
    extra.touch()
    result = make(project, "drift")
    assert result.returncode != 0
    assert all(file.name in result.stdout for file in (changed, missing, extra))
    assert make(project, "synth").returncode == 0
    assert tree(project / "dist") == before | {"gke/extra.yaml": b""}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version=", "verison=", "Did you mean 'version'?"),
        ('"v0.15.4"', '"v0.15.4", master=WorkloadProps(liveness_probe={"grpc": {"port": 8080}})', "[grpc-probe]"),
    ],
)
def test_a_failed_app_gives_a_short_error_and_leaves_dist_whole(small_project, old, new, message):
    project, before = small_project, tree(small_project / "dist")
    app = project / "apps" / "legacy.py"
    app.write_text(app.read_text().replace(old, new).replace("NodePool\n", "NodePool, WorkloadProps\n"))
    result = make(project, "synth")
    assert result.returncode != 0
    assert message in result.stderr
    assert not [line for line in result.stderr.splitlines() if line.strip().startswith(("at ", "Traceback"))]
    assert tree(project / "dist") == before


def test_imports_is_what_the_crds_give(project):
    shutil.rmtree(project / "imports")
    assert make(project, "imports").returncode == 0
    sources = [
        {path: text for path, text in tree(each / "imports").items() if path.endswith(".py")}
        for each in (project, ROOT)
    ]
    assert sources[0] == sources[1], "run `make imports`"
