"""`diff` reports a change to a secret, and shows neither side of it."""

import json

import pytest
import yaml

from tests.support.checking import env, run, write_yaml
from tests.support.diffing import thing, workload
from tests.support.edits import edited

TOKENS = "canary-one", "canary-two"


def with_token(token):
    """Objects that each hold the token in one of the places where people put one."""
    url = f"https://bot:{token}@example.com/push"
    values = {"auth": {"password": token}, "extraEnv": env(API_KEY=token), "args": ["--token", token]}
    containers = [
        {"env": env(API_TOKEN=token)},
        {"env": env(TARGET=url)},
        {"env": env(TARGET=f"https://example.com/push?access_token={token}")},
        {"args": [f"--api-key={token}"]},
        {"args": ["--verbose", "--password", token]},
        {"command": ["sh", "-c", f"set -e\nexport TOKEN={token}\ncurl -H 'Authorization: Bearer {token}'"]},
        {"livenessProbe": {"httpGet": {"port": 80, "httpHeaders": [{"name": "X-Api-Key", "value": token}]}}},
    ]
    files = [
        {"password": token},
        {"agent.yaml": yaml.safe_dump(values)},
        {"agent.json": json.dumps(values)},
        {"agent.ini": f"[push]\nsecret = {token}\nlevel = 1\n"},
    ]
    source = {"repoURL": url, "chart": "agent", "helm": {"values": yaml.safe_dump(values)}}
    return [
        *(workload(f"w{index}", container=container) for index, container in enumerate(containers)),
        *(thing("v1", "ConfigMap", f"c{index}", data=data) for index, data in enumerate(files)),
        edited(workload("annotated"), "spec/template/metadata/annotations", {"example.com/token": token}),
        thing("v1", "Secret", stringData={"a": token}),
        thing("helm.toolkit.fluxcd.io/v2", "HelmRelease", spec={"values": values}),
        thing("argoproj.io/v1alpha1", "Application", spec={"source": source}),
        thing("karpenter.k8s.aws/v1", "EC2NodeClass", spec={"userData": f"echo {token} > /etc/registry"}),
    ]


def without_places(objects):
    """The same objects without the fields that hold the token, so that those are added or removed whole."""
    for each in objects:
        name = each["metadata"]["name"]
        yield workload(name) if each["kind"] == "DaemonSet" else thing(each["apiVersion"], each["kind"], name)


@pytest.mark.parametrize("output_format", ["text", "markdown", "github", "json"])
def test_a_secret_that_changes_comes_or_goes_is_reported_and_not_shown(tmp_path, monkeypatch, output_format):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary := tmp_path / "summary.md"))
    summary.touch()
    one, two = (write_yaml(tmp_path / f"{index}.yaml", with_token(token)) for index, token in enumerate(TOKENS))
    bare = write_yaml(tmp_path / "bare.yaml", without_places(with_token("")))
    count = len(with_token(""))
    for sides in ((one, two), (bare, one), (one, bare)):
        result = run("diff", *sides, "--format", output_format)
        printed = result.stdout + result.stderr + summary.read_text()
        assert [line for line in printed.splitlines() if "canary" in line] == []
        if output_format == "json":
            assert len(json.loads(result.stdout)["changes"]) == count
        else:
            assert f"{count} objects" in result.stdout


def test_what_stands_beside_a_secret_stays_readable(tmp_path):
    sides = (
        write_yaml(tmp_path / f"{port}.yaml", [workload(container={"env": env(URL=f"https://{token}@a:{port}")})])
        for port, token in enumerate(TOKENS, 80)
    )
    assert 'value: "https://(hidden-1)@a:80" -> "https://(hidden-2)@a:81"' in run("diff", *sides).stdout
