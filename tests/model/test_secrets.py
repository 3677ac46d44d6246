"""What counts as secret, and what must stay readable."""

import json

import pytest

from cdk8s_gpu.analysis.reading.inputs import read_input
from cdk8s_gpu.model.secrets import masked, may_be_secret, numbered_masks
from tests.support.tools import ROOT, upstream

WORD = "hunter2x"
HEX = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"
NAMES = "API_TOKEN apiKey PGPASSWORD NGC_KEY DB_PASS client-secret AWS_SECRET_ACCESS_KEY userData example.com/token"
NAMES += " API_KEY_PROD NEW_RELIC_LICENSE OTEL_EXPORTER_OTLP_HEADERS VPN_PSK JWT ACTIVATION_CODE"


@pytest.mark.parametrize("name", NAMES.split())
def test_a_name_makes_any_value_secret(name):
    places = [
        {name: WORD},
        {name: {"value": WORD}},
        {"env": [{"name": name, "value": WORD}]},
        f"export {name}={WORD}; run",
        f"{name} = '{WORD} and more'",
        f"a: 1\n{name}: two words {WORD}\nb: 2",
        f"{name}: |\n  first\n  {WORD}\nb: 2",
        json.dumps({name: WORD}),
        json.dumps(json.dumps({name: WORD})),
    ]
    if "/" not in name:
        places += [[f"--{name}={WORD}"], [f"--{name}", WORD], f"run --{name} {WORD}", f"- --{name}\n- {WORD}"]
        places += [f"- name: {name}\n  value: {WORD}", f"https://example.com/a?b=1&{name}={WORD}"]
    assert [place for place in places if WORD in str(masked(place))] == []


@pytest.mark.parametrize(
    ("text", "result"),
    [
        (f"https://bot:{WORD}@example.com/a", "https://(hidden)@example.com/a"),
        (f"https://{WORD}@example.com", "https://(hidden)@example.com"),
        (f"redis://bot:a/{WORD}@example.com", "redis://(hidden)@example.com"),
        (f"https://example.com/a?ref=v1&key={WORD}", "https://example.com/a?ref=v1&key=(hidden)"),
        (f"https://hooks.slack.com/services/T0/B0/{WORD}", "https://hooks.slack.com/(hidden)"),
        (f"curl -H 'Authorization: Bearer {WORD}'", "curl -H 'Authorization: (hidden)'"),
        (f"curl -u bot:{WORD} example.com", "curl -u bot:(hidden) example.com"),
        (f"bot:{WORD}@proxy:3128", "(hidden)@proxy:3128"),
        (f"bot:{WORD}@tcp(db:3306)/a", "(hidden)@tcp(db:3306)/a"),
        (f"mysql -h db -p{WORD}", "mysql -h db -p(hidden)"),
        (f"docker login -u bot -p {WORD} example.com", "docker login -u bot -p (hidden) example.com"),
        (f"echo {WORD} | docker login --password-stdin", "echo (hidden) | docker login --password-stdin"),
        (f"pro attach {WORD}", "pro attach (hidden)"),
        (f"machine a login bot password {WORD}", "machine a login bot password (hidden)"),
        (f"[OUTPUT]\n  HTTP_Passwd {WORD}\n  Port 80", "[OUTPUT]\n  HTTP_Passwd (hidden)\n  Port 80"),
        (f"<password>{WORD}</password>", "<password>(hidden)</password>"),
        (f"use {HEX[:32]}", "use (hidden)"),
        ("use ghp_" + "a1" * 18, "use (hidden)"),
        ("use q7Zk2Lw9Xb4Tn8Vc1Rm5Hs3D", "use (hidden)"),
        (
            "-----BEGIN PRIVATE KEY-----\na\nb\n-----END PRIVATE KEY-----",
            "-----BEGIN PRIVATE KEY-----\n(hidden)\n-----END PRIVATE KEY-----",
        ),
    ],
)
def test_a_form_makes_part_of_any_text_secret(text, result):
    assert masked(text) == masked(result) == result


def test_a_secrets_data_and_kubectls_copy_of_a_manifest_are_masked_whole():
    annotations = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps({"data": {"a": WORD}})}
    secret = {
        "kind": "Secret",
        "metadata": {"annotations": annotations},
        "data": {"a": WORD},
        "stringData": {"b": WORD},
    }
    assert WORD not in str(masked(secret))


def test_a_table_of_users_is_masked_under_a_name_that_speaks_of_secrets():
    assert masked({"basicAuth": {"users": {"bot": WORD}}}) == {"basicAuth": {"users": {"bot": "(hidden)"}}}


@pytest.mark.parametrize(
    "value",
    [
        f"nvcr.io/nvidia/vault-token:v1@sha256:{HEX}",
        f"oci://example.com:5000/charts/agent@sha256:{HEX}",
        f"agent:v1@sha256:{HEX}",
        {"revision": HEX[:40]},
        {"checksum/secret": HEX, "CONFIG_CHECKSUM": HEX[:16]},
        {"imagePullSecrets": ["corp"], "existingSecret": "corp", "secretEnv": "corp", "topologyKey": "zone"},
        {"secretKeyRef": {"name": "corp", "key": "password"}, "secret": {"secretName": "corp"}},
        {"automountServiceAccountToken": False, "key": "nvidia.com/gpu", "value": "present"},
        {"name": "PASS_DEVICE_SPECS", "value": "always"},
        ["--token-file", "token.txt", "--token=$(TOKEN)", "--auth", "--port", "9400"],
        {"TOKEN": "${TOKEN}", "credentials": "/etc/agent/credentials.json"},
        "nvidia.com/gpu.product=NVIDIA-H100-80GB-HBM3 NvidiaGpuH100Sxm5Problem",
        "apps/secrets.yaml: there are no Kubernetes objects in it.",
        "ssh://git@example.com/fleet?ref=v1.2.3&timeout=10s",
    ],
)
def test_ordinary_settings_are_not_secret(value):
    assert not may_be_secret(value)


@pytest.mark.parametrize("source", ["dist", "helm-output"])
def test_nothing_is_masked_in_sound_manifests(source):
    paths = [ROOT / source] if source == "dist" else upstream(source).glob("*.yaml")
    for manifest in read_input(list(map(str, paths)), lambda notice: None).manifests:
        if manifest.body["kind"] not in ("CustomResourceDefinition", "Secret"):
            assert masked(manifest.body) == manifest.body


def test_numbered_masks_tell_a_changed_secret_from_one_that_stays():
    hide = numbered_masks()
    old, new = (masked({"token": "stays", "password": password}, hide=hide) for password in ("one", "two"))
    assert (old["token"], old["password"], new["password"]) == (new["token"], "(hidden-2)", "(hidden-3)")
