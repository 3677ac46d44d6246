"""What the commands do with pipes and with bad input."""

import json
from pathlib import Path

import pytest
import yaml

from tests.support.checking import daemon_set, node, resource, run, run_json, write_nodes, write_yaml

AGENT = daemon_set(priorityClassName=None)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_yaml(Path("agent.yaml"), [AGENT])
    write_yaml(Path("typed.yaml"), [daemon_set(nodeSelector={"gpu": True})])
    write_nodes(Path("nodes.json"), [node("a")])
    Path("broken.yaml").write_text("kind: Pod\nmetadata: [\n")
    Path("empty").mkdir()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_either_the_manifests_or_the_nodes_may_be_piped(encoding):
    piped = run_json("-", "--nodes", "nodes.json", input=yaml.safe_dump(AGENT).encode(encoding))
    assert (piped["findings"][0]["file"], piped["placement"]) == ("<stdin>", {"kube-system/agent": ["a"]})
    piped = run_json("agent.yaml", "--nodes", "-", input=json.dumps(node("b")).encode(encoding))
    assert piped["placement"] == {"kube-system/agent": ["b"]}


def test_kinds_that_are_not_known_pass():
    write_yaml(Path("odd.yaml"), [resource("example.com/v1", "Thing", "a", spec=["any", {"template": 1}])])
    result = run("check", "odd.yaml")
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (0, "0 errors and 0 warnings in 1 object.")


def test_notes_do_not_disturb_the_result():
    write_yaml(Path("chart/agent.yaml"), [AGENT])
    Path("chart/values.yaml").write_text("replicas: 2\n")
    Path("chart/kustomization.yaml").write_text("resources: [agent.yaml]\n")
    result = run("check", "chart", "--format", "json")
    assert len(json.loads(result.stdout)["findings"]) == 1
    assert result.stderr.startswith("Note: chart/values.yaml: left out")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("check agent.yaml broken.yaml", "broken.yaml:3: not valid YAML"),
        ("check agent.yaml gone.yaml", "gone.yaml: there is no such file"),
        ("check agent.yaml empty", "empty: there are no Kubernetes objects"),
        ("check -", "Check that the command before the pipe succeeded"),
        ("check typed.yaml", "typed.yaml:2: DaemonSet agent: spec.template.spec.nodeSelector['gpu'] is True"),
        ("check agent.yaml --nodes agent.yaml", "there are no nodes or pools in it, only DaemonSet"),
        ("check agent.yaml --nodes empty", "empty: there are no nodes or pools in it"),
        ("check - --nodes -", "Standard input cannot hold both"),
        ("check agent.yaml --fresh-nodes", "Give --nodes too"),
        ("check agent.yaml --platform gek", "Did you mean 'gke'?"),
        ("check agent.yaml --kubernetes latest", "--kubernetes"),
        ("check agent.yaml --namespace GPU", "--namespace: got 'GPU'"),
        ("check agent.yaml --waive hostport", "Did you mean 'host-port'?"),
        ("check agent.yaml --format xml", "'xml' is not one of"),
        ("check", "Missing argument"),
        ("images broken.yaml", "broken.yaml:3: not valid YAML"),
        ("images empty", "empty: there are no Kubernetes objects"),
    ],
)
def test_bad_input_gives_its_cause_and_status_2(line, message):
    result = run(*line.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
