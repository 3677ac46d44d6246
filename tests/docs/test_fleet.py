"""docs/fleet.md: its app renders what the page says, and its other examples fit that output."""

import re
import shlex
import shutil

import pytest

from tests.support.checking import container_of, run, run_json
from tests.support.gitops import FLEET, example, objects
from tests.support.rendering import Objects


def render(folder, *edits):
    source = "\n".join(re.findall(r"^```python\n(.*?)^```$", FLEET, re.MULTILINE | re.DOTALL))
    for old, new in (("GpuApp()", f"GpuApp(outdir={str(folder / 'dist')!r})"), *edits):
        assert old in source
        source = source.replace(old, new)
    exec(source, {})
    return folder


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return render(tmp_path_factory.mktemp("fleet"))


def daemon_set(project, cluster, name):
    (path,) = project.glob(f"dist/{cluster}/*/daemonset_*_{name}.yaml")
    return Objects(path.read_text()).workload()


def test_each_pool_has_one_plugin_and_only_productions_training_pool_has_the_old_one(project):
    tags = {}
    for cluster in ("canary", "prod"):
        report = run_json(project / "dist" / cluster, "--strict")
        assert report["findings"] == []
        for name in ("nvidia-device-plugin", "canary-plugin"):
            (pool,) = report["placement"][f"kube-system/{name}"]
            tags[f"{cluster}/{pool}"] = container_of(daemon_set(project, cluster, name))["image"].partition(":")[2]
    new = dict.fromkeys(("canary/canary", "canary/training", "prod/canary"), "v0.20.2")
    assert tags == {**new, "prod/training": "v0.20.0"}


def test_each_platforms_subclass_adds_to_the_fleets(project):
    gke, eks = (daemon_set(project, cluster, "gcm-health-checks") for cluster in ("research", "prod"))
    labels = [body["spec"]["template"]["metadata"]["labels"] for body in (gke, eks)]
    assert [(found["team"], found.get("cloud")) for found in labels] == [("ml", None), ("ml", "aws")]
    configs = [
        next(project.glob(f"dist/{cluster}/*/configmap_*-monitor.yaml")).read_text() for cluster in ("research", "prod")
    ]
    assert ["exclude_category=Persistence" in config for config in configs] == [False, True]


def test_argo_cd_and_flux_are_pointed_at_the_clusters_folders(project):
    (application_set,), (kustomization,) = objects("Argo CD", FLEET), objects("Flux", FLEET)
    (pattern,) = application_set["spec"]["generators"][0]["git"]["directories"]
    folders = sorted(path for path in project.glob(pattern["path"]) if path.is_dir())
    assert [folder.name for folder in folders] == ["canary", "prod", "research"]
    assert project / kustomization["spec"]["path"] in folders
    # Apart from the cluster, both are the examples that the page for one cluster has.
    template, single = application_set["spec"]["template"]["spec"], objects("Argo CD")[0]["spec"]
    assert template == single | {"source": single["source"] | {"path": "{{.path.path}}"}} | {
        "destination": {"name": "{{.path.basename}}"}
    }
    assert kustomization["spec"] | {"path": "./dist/prod"} == objects("Flux")[1]["spec"]


def test_the_review_passes_on_the_third_step(project, tmp_path, monkeypatch):
    render(tmp_path / "base", ('"prod", canary_plugin=NEXT', '"prod"'))
    shutil.copytree(project / "dist", tmp_path / "dist")
    monkeypatch.chdir(tmp_path)
    summary = tmp_path / "summary.md"
    for line in example("Review", FLEET).splitlines():
        assert run(*shlex.split(line)[1:], env={"GITHUB_STEP_SUMMARY": str(summary)}).exit_code == 0
    assert "v0.20.2" in summary.read_text()
