"""Kustomizations, charts and releases: what is followed, and what is said of the rest."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from cdk8s_gpu.analysis.reading.inputs import read_input
from tests.support.checking import config_map, daemon_set, nvidia, resource, run, run_json, write_yaml
from tests.support.tools import kubernetes_bin

ONE_UNREAD = "1 input was not looked into."
PATCH = "resources: [../base]\npatches: [{path: patch.yaml}]"


def save(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def release(version, interval="1h"):
    spec = {"interval": interval, "chart": {"spec": {"chart": "plugin", "version": version}}}
    return resource("helm.toolkit.fluxcd.io/v2", "HelmRelease", "gpu", spec=spec)


def effects(*paths):
    changes = json.loads(run("diff", *paths, "--format", "json").stdout)["changes"]
    return {change["object"]: change["effect"] for change in changes}


@pytest.fixture(autouse=True)
def _two_copies_of_an_overlay(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_yaml(Path("old/base/agent.yaml"), [daemon_set()])
    write_yaml(Path("old/base/unlisted.yaml"), [daemon_set("unlisted", "example.com/unlisted:1")])
    write_yaml(Path("old/prod/cm.yaml"), [config_map("settings", {})])
    save("old/base/kustomization.yaml", "resources: [agent.yaml]")
    save("old/prod/kustomization.yaml", "resources: [../base, cm.yaml]")
    shutil.copytree("old", "new")


def test_an_overlay_is_read_as_kustomize_reads_it(tmp_path):
    local = config_map("local", {})
    local["metadata"]["annotations"] = {"config.kubernetes.io/local-config": "true"}
    save("new/prod/more/objects.txt", yaml.safe_dump_all([local, config_map("more", {"a": "b"})]))
    save("new/prod/more/Kustomization", "resources: [objects.txt]")
    save("new/prod/stray/kustomization.yml", "resources: [gone.yaml]")
    save("new/prod/kustomization.yaml", "resources: [cm.yaml, more]\nbases: [../base]")
    Path("link").symlink_to("new/prod")
    save("kubeconfig", "")  # It needs no server.
    kubectl = [Path(kubernetes_bin("1.34")) / "kubectl", "--kubeconfig", "kubeconfig", "kustomize"]
    for folder in ("new/prod", "link"):
        theirs = yaml.safe_load_all(subprocess.run([*kubectl, folder], capture_output=True, check=True).stdout)
        found = read_input([folder])
        assert {body["metadata"]["name"]: body for body, _, _ in found.manifests} == {
            body["metadata"]["name"]: body for body in theirs
        }
        assert (len(found.manifests), found.unread) == (3, [])


@pytest.mark.parametrize("path", ["new", "new/prod", "new/prod/kustomization.yaml"])
def test_a_folder_means_what_it_lists(path):
    assert run("check", path).stdout.splitlines()[-1] == "0 errors and 0 warnings in 2 objects."
    result = run("images", path)
    assert result.stdout == "example.com/agent:1\n"
    assert result.stderr == "Note: new/base/unlisted.yaml: left out, since kustomization.yaml does not list it.\n"


def test_diff_sees_the_base_and_what_leaves_the_list():
    agent = daemon_set()
    agent["spec"]["selector"]["matchLabels"]["a"] = agent["spec"]["template"]["metadata"]["labels"]["a"] = "b"
    write_yaml(Path("new/base/agent.yaml"), [agent])
    save("new/prod/kustomization.yaml", "resources: [../base]")
    expected = {"DaemonSet kube-system/agent": "recreate", "ConfigMap kube-system/settings": "removed"}
    assert effects("old/prod", "new/prod") == expected
    save("new/base/kustomization.yaml", "resources: [unlisted.yaml]")
    assert effects("old/base", "new/base")["DaemonSet kube-system/agent"] == "removed"


@pytest.mark.parametrize(
    ("kustomization", "said"),
    [
        (PATCH, "apply its patches"),
        ("resources: [../base]\nnamespace: gpu\ncomponents: [../extra]", "apply its components"),
        ("resources: [../base]\nconfigMapGenerator: [{name: a}]", "configMapGenerator"),
        ("resources: [../base, 'https://me:token@example.com/a?ref=1']", "its https://(hidden)@example.com/a?ref=1"),
    ],
)
def test_what_only_kustomize_can_do_is_a_finding(kustomization, said):
    save("new/prod/kustomization.yaml", kustomization)
    (finding,) = run_json("new/prod")["findings"]
    assert (finding["check"], finding["file"]) == ("unread-input", "new/prod/kustomization.yaml")
    assert said in finding["problem"]
    assert "`kubectl kustomize new/prod`" in finding["remedy"]
    assert run("check", "new/prod").exit_code == 0


def test_overlays_that_share_a_base_are_not_taken_for_one_in_silence():
    save("new/test/kustomization.yaml", "resources: [../base]")
    (finding,) = run_json("new")["findings"]
    assert "as new/prod/kustomization.yaml does" in finding["problem"]


@pytest.mark.parametrize("path", ["new/prod", "new/base", "new/base/agent.yaml"])
def test_an_error_is_one_however_its_file_was_reached(path):
    write_yaml(Path("new/base/agent.yaml"), [nvidia("one"), nvidia("two")])
    assert [(found["check"], found["severity"]) for found in run_json(path)["findings"]] == [("second-plugin", "error")]


def test_what_the_api_server_refuses_is_an_error_unless_a_patch_may_mend_it():
    write_yaml(Path("new/base/agent.yaml"), [daemon_set(restartPolicy="Never")])
    assert run("check", "new/prod").exit_code == 1
    save("new/prod/kustomization.yaml", PATCH)
    assert run("check", "new/prod").exit_code == 0


@pytest.mark.parametrize(
    ("kustomization", "said"),
    [("resources: [cm.yaml, ../gone]", "It is listed in new/prod"), ("resources: []", "It lists no objects")],
)
def test_a_kustomization_that_gives_less_than_it_should_is_refused(kustomization, said):
    save("new/prod/kustomization.yaml", kustomization)
    result = run("check", "new/prod")
    assert (result.exit_code, said in result.stderr) == (2, True)


def test_a_broken_file_that_is_listed_is_refused():
    save("new/prod/cm.yaml", "a: [")
    result = run("check", "new/prod")
    assert (result.exit_code, "cm.yaml:1: not valid YAML" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"a.yaml": yaml.safe_dump(release("1.0"))}, "helm template gpu plugin --version 1.0"),
        ({"c/Chart.yaml": "name: c", "c/values.yaml": "a: 1", "c/templates/a.yaml": "{{ a"}, "RELEASE repo/c"),
        ({"values.yaml": "a: 1"}, "helm template RELEASE CHART --values repo/values.yaml"),
        ({"helmfile.yaml": "releases: []"}, "helmfile template --file repo/helmfile.yaml"),
        ({"a.jsonnet": "{}"}, "jsonnet repo/a.jsonnet"),
        (
            {"kustomization.yaml": json.dumps(resource("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "a"))},
            "flux build kustomization a",
        ),
    ],
)
def test_every_command_says_so_in_every_format(files, command):
    write_yaml(Path("repo/agent.yaml"), [daemon_set()])
    for name, text in files.items():
        save(f"repo/{name}", text)
    for line in (["check", "repo"], ["diff", "repo", "repo"]):
        text, markdown, data = (run(*line, "--format", name) for name in ("text", "markdown", "json"))
        assert all(result.exit_code == 0 and command in result.stdout for result in (text, markdown, data))
        assert text.stdout.splitlines()[-1].endswith(ONE_UNREAD)
        assert ONE_UNREAD in markdown.stdout
    result = run("images", "repo")
    assert (result.stdout, command in result.stderr) == ("example.com/agent:1\n", True)
    assert result.stderr.endswith(f"{ONE_UNREAD}\n")
    assert run("check", "repo", "--strict").exit_code == 1
    waived = run("check", "repo", "--strict", "--waive", "unread-input")
    assert (waived.exit_code, ONE_UNREAD in waived.stdout) == (0, True)


def test_a_chart_by_itself_is_refused_with_its_command():
    save("chart/Chart.yaml", "name: c")
    result = run("check", "chart")
    assert (result.exit_code, "`helm template RELEASE chart`" in result.stderr) == (2, True)


def test_an_upgrade_of_a_chart_is_not_merely_an_update():
    for name, body in (("a", release("1.0")), ("b", release("2.0")), ("c", release("1.0", "5m"))):
        write_yaml(Path(f"{name}.yaml"), [body])
    assert effects("a.yaml", "b.yaml") == {"HelmRelease kube-system/gpu": "unknown"}
    assert effects("a.yaml", "c.yaml") == {"HelmRelease kube-system/gpu": "updated"}
    result = run("diff", "a.yaml", "b.yaml")
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (0, f"1 object: 1 of unknown effect. {ONE_UNREAD}")


def test_a_release_changes_with_the_values_that_it_refers_to():
    body = release("1.0")
    body["spec"]["valuesFrom"] = [{"kind": "ConfigMap", "name": "values"}]
    for name in "ab":
        write_yaml(Path(f"{name}.yaml"), [body, config_map("values", {"values.yaml": name})])
    assert effects("a.yaml", "b.yaml")["HelmRelease kube-system/gpu"] == "unknown"


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("prod/patch.yaml", "a: 2"),
        ("extra/deep.yaml", "a: 2"),
        ("prod/kustomization.yaml", f"{PATCH}\ncomponents: [../extra]\nimages: [{{name: a, newTag: b}}]"),
    ],
)
def test_a_change_that_only_kustomize_can_apply_is_a_change(file, text):
    for side in ("old", "new"):
        save(f"{side}/prod/kustomization.yaml", f"{PATCH}\ncomponents: [../extra]")
        save(f"{side}/prod/patch.yaml", "a: 1")
        save(f"{side}/extra/deep.yaml", "a: 1")
    assert effects("old/prod", "new/prod") == {}
    save(f"new/{file}", text)
    assert effects("old/prod", "new/prod") == {"Kustomization kustomization.yaml": "unknown"}


def test_a_backslash_before_a_pipe_is_kept_in_markdown():
    for name, pattern in (("a", "x"), ("b", r"x\|y")):
        write_yaml(Path(f"{name}.yaml"), [daemon_set(container={"args": [pattern]})])
    (field,) = json.loads(run("diff", "a.yaml", "b.yaml", "--format", "json").stdout)["changes"]
    row = run("diff", "a.yaml", "b.yaml", "--format", "markdown").stdout.splitlines()[-1]
    # A table takes one backslash from before each pipe, in a code span too.
    assert f"`{field['detail']}`" in row.replace("\\|", "|")


def test_a_kustomization_among_other_objects_is_not_dropped_in_silence():
    text = Path("new/base/agent.yaml").read_text() + "---\napiVersion: kustomize.config.k8s.io/v1beta1\n" + PATCH
    save("mixed/all.yaml", text)
    for path in ("-", "mixed", "mixed/all.yaml"):
        result = run("check", path, input=text)
        assert result.exit_code == 0
        assert "was not carried out" in result.stdout
        assert result.stdout.splitlines()[-1].endswith(ONE_UNREAD)


def test_a_patch_excuses_only_the_files_that_its_kustomization_lists():
    write_yaml(Path("new/base/agent.yaml"), [daemon_set(restartPolicy="Never")])
    write_yaml(Path("other.yaml"), [daemon_set("other", restartPolicy="Never")])
    save("new/prod/kustomization.yaml", PATCH)
    findings = run_json("new/prod", "other.yaml")["findings"]
    severities = {found["file"]: found["severity"] for found in findings if found["check"] == "invalid-pod"}
    assert severities == {"new/base/agent.yaml": "warning", "other.yaml": "error"}
