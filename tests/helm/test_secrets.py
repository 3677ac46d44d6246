"""`migrate` prints and writes no secret."""

import random
import string

import pytest
import yaml

from tests.support.checking import config_map, resource, run
from tests.support.helm import nfd_release, synthesized
from tests.support.rendering import Objects, named

EXPORTER, NFD = "dcgm-exporter", "node-feature-discovery"


def variable(token):
    return {"name": "API_TOKEN", "value": token}


def flux(values, **spec):
    spec = {"chart": {"spec": {"chart": EXPORTER, "version": "4.8.2"}}, "values": values, **spec}
    return resource("helm.toolkit.fluxcd.io/v2", "HelmRelease", "own", spec=spec)


def argo(**helm):
    return resource("argoproj.io/v1alpha1", "Application", "own", spec={"source": {"chart": EXPORTER, "helm": helm}})


def places(token):
    """Values and their chart, with the token in one place each. Many are wrong too, so that an error quotes them."""
    url = f"https://robot:{token}@proxy.example:3128"
    return [
        (EXPORTER, {"extraEnv": [variable(token)]}),
        (EXPORTER, {"extraEnv": [{"name": "HTTPS_PROXY", "value": url}]}),
        (EXPORTER, {"extraEnv": {"API_TOKEN": token}}),
        (EXPORTER, {"extraEnv": [f"API_TOKEN={token}"]}),
        (EXPORTER, {"extraEnv": [{"name": "API_TOKEN", "value": [token]}]}),
        (EXPORTER, {"arguments": [f"--token={token}"]}),
        (EXPORTER, {"arguments": ["--password", token]}),
        (EXPORTER, {"arguments": f"--password {token}"}),
        (EXPORTER, {"podAnnotations": {"example.com/api-key": token}}),
        (EXPORTER, {"podLabels": {"token": f"{token}!"}}),
        (EXPORTER, {"image": {"repository": url}}),
        (EXPORTER, {"basicAuth": {"users": {"robot": token}}}),
        (EXPORTER, {"initContainers": [{"name": "a", "image": "a:1", "env": [variable(token)]}]}),
        (EXPORTER, {"initContainers": [{"name": "a", "image": "a:1", "command": ["sh", "-c", f"curl {url}"]}]}),
        (EXPORTER, {"password": token}),
        (EXPORTER, f"extraEnv: [{{name: API_TOKEN, value: {token}\n"),
        (EXPORTER, [{"token": token}]),
        (EXPORTER, flux({"podAnnotations": {"a": f"${{TOKEN:={token}}}"}})),
        (EXPORTER, argo(valueFiles=[f"{url}/values.yaml"])),
        (EXPORTER, argo(parameters=[{"name": "podAnnotations.token", "value": token}])),
        (NFD, {"worker": {"config": {"core": {"token": token}}}}),
        ("gcm", {"healthChecks": {"sinkOpts": [f"api_key={token}"], "initScript": f"export PASSWORD={token}"}}),
        ("gpu-operator", {"driver": {"env": [{"name": "HTTPS_PROXY", "value": url}]}}),
        ("gpu-operator", {"extraObjects": [resource("v1", "Secret", "a", stringData={"a": token})]}),
        ("amd-gpu-operator", {"global": {"proxy": {"env": {"HTTPS_PROXY": url}}}}),
    ]


@pytest.mark.parametrize("length", [12, 90])
def test_a_token_appears_nowhere_wherever_it_was_put(write, tmp_path, length):
    token = "".join(random.Random(length).choices(string.ascii_lowercase, k=length))  # Its form does not give it away.
    statuses, leaks = set(), []
    for number, (chart, values) in enumerate(places(token)):
        done = run("migrate", "--chart", chart, "--values", write(values), "--out", tmp_path / str(number))
        statuses.add(done.exit_code)
        if token[:8] in done.output + "".join(path.read_text() for path in tmp_path.glob(f"{number}/*")):
            leaks.append(values)
    assert (leaks, statuses) == ([], {0, 2})


def test_a_secret_variable_is_read_from_a_secret_that_the_script_waits_for(migrate, tmp_path):
    values = {"worker": {"extraEnvs": [variable("hunter2"), {"name": "LEVEL", "value": "2"}]}}
    assert (
        "the Secret nfd-secrets. Create it with them:\n- API_TOKEN\n" in migrate(values, manifest=nfd_release()).stdout
    )
    env = Objects(synthesized(tmp_path / "out/nfd.py").synth_yaml()).container("nfd-worker")["env"]
    assert named(env, "API_TOKEN")["valueFrom"] == {"secretKeyRef": {"name": "nfd-secrets", "key": "API_TOKEN"}}
    assert named(env, "LEVEL")["value"] == "2"
    assert "  require secret/nfd-secrets\n" in (tmp_path / "out/nfd_takeover.sh").read_text()


def test_an_object_that_holds_a_secret_is_not_copied(migrate, tmp_path):
    done = migrate({}, manifest=nfd_release(config_map("own", {"conf": yaml.safe_dump({"password": "hunter2"})})))
    assert "Manage these yourself:\n- ConfigMap own\n" in done.stdout
    assert "hunter2" not in done.output + "".join(path.read_text() for path in tmp_path.glob("out/*"))
