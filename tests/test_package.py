"""The package as a user gets it: in a new virtual environment, outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from tests.support.checking import INSTANCE_TYPE, node, write_nodes
from tests.support.projects import KARPENTER_GPU
from tests.support.tools import ROOT

pytestmark = pytest.mark.package

TOOLS = Path(sys.executable).parent
KARPENTER = ROOT / "tests/analysis/pools/files/karpenter.yaml"
NO_CACHES = shutil.ignore_patterns("__pycache__")

TYPED_APP = """
from cdk8s_plus_27 import k8s

from cdk8s_gpu import (
    DevicePlugin, DevicePluginProps, FeatureDiscovery, FeatureDiscoveryProps, GcmAgent, GpuApp, GpuCluster,
    GpuHealthDaemonSet, GpuHealthProps, NodePool, NvidiaPlugin, WorkloadProps, platforms,
)


class Health(GpuHealthDaemonSet):
    default_props = GpuHealthProps(agent=GcmAgent(gpu_count=4))

    def init_scripts(self) -> list[str]:
        return [*super().init_scripts(), "echo starting"]


app = GpuApp("typed")
pools = [NodePool("gpu", accelerator="nvidia", taints=["team=ml:NoSchedule"])]
lab = GpuCluster(app, "lab", platform=platforms.K3S.replace(kubelet_dir="/mnt/kubelet"), node_pools=pools)
FeatureDiscovery(lab, "nfd", FeatureDiscoveryProps(master=WorkloadProps(liveness_probe=False)))
DevicePlugin(lab, "plugin", DevicePluginProps(plugin=NvidiaPlugin(time_slicing=4), extra_env={"A": "b"}))
tolerations = [k8s.Toleration(key="spot", operator="Exists")]
health = Health(lab, "health", GpuHealthProps(extra_tolerations=tolerations, resources={"limits": {"memory": "1Gi"}}))
name: str = health.daemon_set.name
app.synth()
"""
WRONG_LINES = [
    'cdk8s_gpu.GcmAgent(gpu_count="4")',
    "cdk8s_gpu.GpuHealthProps(priority_class_name=None)",
    "cdk8s_gpu.GpuHealthProps(agent=cdk8s_gpu.NvidiaPlugin())",
    "cdk8s_gpu.NvidiaPlugin(time_slices=4)",
    'cdk8s_gpu.GpuCluster(cdk8s_gpu.GpuApp(), "a", platform=1)',
    "cdk8s_gpu.DevicePlugins",
    "from cdk8s_gpu import DevicePlugins",
    'cdk8s_gpu.WorkloadProps().replace(imagee="x")',
]


def run(*command, cwd, env=None, status=0):
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def uv(*arguments, cwd):
    """uv reads none of pip's settings, so it is told the index."""
    asked = [sys.executable, "-m", "pip", "config", "get", "global.index-url"]
    index = os.environ.get("PIP_INDEX_URL") or subprocess.run(asked, capture_output=True, text=True).stdout.strip()
    return run(TOOLS / "uv", *arguments, cwd=cwd, env={**os.environ, **({"UV_DEFAULT_INDEX": index} if index else {})})


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Project:
    """A folder with a virtual environment, in which nothing of the checkout's Python can be found."""

    def __init__(self, folder):
        self.folder, self.python = folder, folder / ".venv/bin/python"
        others = [each for each in os.get_exec_path() if Path(each) != TOOLS]
        ours = ("PYTHON", "PYTEST_", "VIRTUAL_ENV")
        self.env = {key: value for key, value in os.environ.items() if not key.startswith(ours)}
        path = [self.python.parent, folder / "node_modules/.bin", *others]
        self.env["PATH"] = os.pathsep.join(map(str, path))

    def run(self, *command, status=0):
        return run(*command, cwd=self.folder, env=self.env, status=status)

    def init(self):
        self.run("cdk8s-gpu", "init", ".", "--nodes", KARPENTER)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A commit of the working tree's package, so that uncommitted changes are tested too."""
    folder = tmp_path_factory.mktemp("repository")
    shutil.copytree(ROOT / "constructs", folder / "constructs", ignore=NO_CACHES)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    author = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    for arguments in (["init"], ["add", "."], [*author, "commit", "--message", "Add the package"]):
        run("git", *arguments, cwd=folder, env=env)
    return folder


@pytest.fixture(scope="module")
def wheel(repository):
    uv("build", "--out-dir", "build", "--python", sys.executable, cwd=repository)  # The sdist, and the wheel from that.
    (built,) = (repository / "build").glob("*.whl")
    return built


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory, repository, wheel):
    """With the oldest dependencies that are allowed, and the checkout's cdk8s CLI."""
    project = Project(tmp_path_factory.mktemp("from-wheel"))
    uv("venv", "--python", sys.executable, cwd=project.folder)
    oldest = ("--resolution", "lowest-direct", "--requirements", repository / "pyproject.toml")
    uv("pip", "install", "--python", project.python, *oldest, wheel, cwd=project.folder)
    project.init()
    uv("pip", "install", "--python", project.python, "--requirements", "requirements.txt", cwd=project.folder)
    (project.folder / "node_modules").symlink_to(ROOT / "node_modules")
    return project


@pytest.fixture(scope="module")
def from_git(tmp_path_factory, repository):
    """With pip, the newest dependencies, and the project's own `make setup`."""
    project = Project(tmp_path_factory.mktemp("from-git"))
    project.run(sys.executable, "-m", "venv", ".venv")
    project.run(project.python, "-m", "pip", "install", "--no-compile", f"git+{repository.as_uri()}")
    project.init()
    project.run("make", "setup", f"PYTHON={Path(sys.executable).resolve()}")
    return project


@pytest.fixture(params=["from_wheel", "from_git"])
def project(request):
    return request.getfixturevalue(request.param)


def test_the_wheel_holds_every_file_of_the_package_and_no_other(repository, wheel):
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert packed == files_in(repository / "constructs").keys()
    for part in ("/py.typed", "/__init__.pyi", "/crds/", "/scripts/", "/templates/"):
        assert any(part in name for name in packed)


def test_a_new_project_synthesizes_and_passes_check_and_its_test(project):
    assert str(project.folder) in project.run("python", "-c", "import cdk8s_gpu; print(cdk8s_gpu.__file__)")
    project.run("cdk8s", "synth")
    project.run("make", "check", "test")


def test_a_node_of_a_size_that_init_has_not_seen_gets_every_agent(project):
    if not (project.folder / "dist").exists():
        project.run("cdk8s", "synth")
    labels = {INSTANCE_TYPE: "p5.48xlarge", f"{KARPENTER_GPU}manufacturer": "nvidia", f"{KARPENTER_GPU}count": "8"}
    write_nodes(project.folder / "nodes.json", [node("new", labels, ["example.com/team=vision:NoSchedule"])])
    report = json.loads(project.run("cdk8s-gpu", "check", "dist", "--nodes", "nodes.json", "--format", "json"))
    assert report["findings"] == []
    assert {name.partition("/")[2] for name, nodes in report["placement"].items() if nodes} == {
        "dcgm-exporter",
        "gcm-health-checks",
        "nvidia-device-plugin",
    }


def test_a_new_project_asks_for_the_package_where_it_came_from(from_wheel, from_git, repository, wheel):
    commit = run("git", "rev-parse", "HEAD", cwd=repository).strip()
    wanted = [(each.folder / "requirements.txt").read_text().splitlines()[-1] for each in (from_wheel, from_git)]
    assert wanted == [f"cdk8s-gpu @ {wheel.as_uri()}", f"git+{repository.as_uri()}@{commit}"]


def test_typed_props_pass_mypy_and_wrong_ones_fail(from_wheel):
    project = from_wheel
    (project.folder / "typed.py").write_text(TYPED_APP)
    (project.folder / "wrong.py").write_text("\n".join(["import cdk8s_gpu", *WRONG_LINES]))
    mypy = (TOOLS / "mypy", "--strict", "--python-executable", project.python)
    project.run(*mypy, "typed.py", "main.py", "test_main.py", "clusters", "stacks")
    refused = re.findall(r"^wrong\.py:(\d+): error", project.run(*mypy, "wrong.py", status=1), re.MULTILINE)
    assert [WRONG_LINES[int(line) - 2] for line in dict.fromkeys(refused)] == WRONG_LINES
    project.run("python", "typed.py")
    assert list(project.folder.glob("typed/lab/1-agents/daemonset_*"))


def test_each_lower_bound_is_the_version_that_is_tested(from_wheel):
    listed = json.loads(uv("pip", "list", "--python", from_wheel.python, "--format", "json", cwd=from_wheel.folder))
    installed = {each["name"]: Version(each["version"]) for each in listed}
    declared = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    bounds = {each.name: [Version(s.version) for s in each.specifier if s.operator == ">="] for each in declared}
    assert bounds == {name: [installed[name]] for name in bounds}


def test_the_oldest_and_newest_dependencies_render_the_examples_alike(from_wheel, from_git, tmp_path):
    for name in ("apps", "imports"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=NO_CACHES)
    for project, outdir in ((from_wheel, "oldest"), (from_git, "newest")):
        run(project.python, "-m", "apps", cwd=tmp_path, env={**project.env, "CDK8S_OUTDIR": outdir})
    assert files_in(tmp_path / "oldest") == files_in(tmp_path / "newest") != {}


def test_the_lock_files_name_no_registry():
    assert not re.search(r"://|^-", (ROOT / "requirements.txt").read_text(), re.MULTILINE)
    packages = json.loads((ROOT / "package-lock.json").read_text())["packages"]
    assert [name for name, entry in packages.items() if "resolved" in entry] == []
