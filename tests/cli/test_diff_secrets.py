"""`diff` reports a change to a secret, and shows neither side of it."""

import json

import pytest

from tests.support import planting
from tests.support.checking import env, run, write_yaml
from tests.support.diffing import thing, workload

TOKENS = "canary-one", "canary-two"


def without_places(objects):
    """The same objects without the fields that hold the token, so that those are added or removed whole."""
    for each in objects:
        name = each["metadata"]["name"]
        yield workload(name) if each["kind"] == "DaemonSet" else thing(each["apiVersion"], each["kind"], name)


@pytest.mark.parametrize("output_format", ["text", "markdown", "github", "json"])
def test_a_secret_that_changes_comes_or_goes_is_reported_and_not_shown(tmp_path, monkeypatch, output_format):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary := tmp_path / "summary.md"))
    summary.touch()
    one, two = (write_yaml(tmp_path / f"{index}.yaml", planting.objects(token)) for index, token in enumerate(TOKENS))
    bare = write_yaml(tmp_path / "bare.yaml", without_places(planting.objects("")))
    count = len(planting.objects(""))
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
