"""A token in any command's input appears in nothing that the command prints or writes, whether it succeeds or not."""

import random
import string

import pytest
import yaml

from tests.support import planting
from tests.support.checking import NVIDIA_IMAGE, container_of, env, gpu_node, run, write_nodes, write_yaml
from tests.support.diffing import thing, workload
from tests.support.dumps import Dump
from tests.support.edits import edited
from tests.support.tools import ROOT

_GENERATOR = random.Random(0)
TOKEN = "".join(_GENERATOR.choices(string.ascii_lowercase, k=11))
"""Its form gives nothing away, so only its place can."""


@pytest.fixture
def leaks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))

    def leaks(*arguments, statuses=(0, 1, 2)):
        """Runs a command, and returns the lines with the token among what it prints and the files that it adds."""
        inputs = set(tmp_path.rglob("*")) - {tmp_path / "summary.md"}
        result = run(*arguments)
        assert result.exit_code in statuses, result.output
        written = [path for path in tmp_path.rglob("*") if path not in inputs and path.is_file()]
        texts = [result.stdout, result.stderr, *(path.read_text() for path in written)]
        return [line for text in texts for line in text.splitlines() if TOKEN in line]

    return leaks


def spoilt(value, path=()):
    """Yields copies of data in which one list or mapping that holds the token has the wrong type."""
    entries = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, inner in entries:
        if TOKEN in str(inner):
            yield (*path, key), {"a": inner} if isinstance(inner, list) else [inner]
            yield from spoilt(inner, (*path, key))


def with_a_slip(body):
    """Returns the data with one seeded slip on the way to the token, so that an error may quote it."""
    path, wrong = random.Random(str(body)).choice(list(spoilt(body))[-3:])
    return edited(body, "/".join(str(step).replace("/", "~") for step in path), wrong)


@pytest.mark.parametrize("output_format", ["text", "json", "markdown", "github"])
def test_check(leaks, tmp_path, output_format):
    plugins = [
        workload(f"p{index}", container={"image": NVIDIA_IMAGE, **fields})
        for index, fields in enumerate(planting.containers(TOKEN))
    ]
    manifests = write_yaml(tmp_path / "agents.yaml", [*planting.objects(TOKEN), *plugins])
    nodes = write_nodes(
        tmp_path / "nodes.json", [edited(gpu_node(), "metadata/annotations", planting.annotations(TOKEN))]
    )
    assert leaks("check", manifests, "--nodes", nodes, "--format", output_format, statuses=(0, 1)) == []


@pytest.mark.parametrize("login", [TOKEN, f"ci:{TOKEN}", f"ci:a/{TOKEN}", f"https://ci:{TOKEN}"])
def test_a_login_in_front_of_an_image(leaks, tmp_path, login):
    image = f"{login}@{NVIDIA_IMAGE}"
    old = write_yaml(tmp_path / "old.yaml", [workload(container={"image": NVIDIA_IMAGE})])
    new = write_yaml(tmp_path / "new.yaml", [workload(container={"image": image})])
    newer = write_yaml(tmp_path / "newer.yaml", [workload(container={"image": f"{image}-1"})])
    commands = [("check", new), ("images", new), ("images", new, "--format", "pairs")]
    commands += [("diff", *pair, "--format", form) for pair in ((old, new), (new, newer)) for form in ("text", "json")]
    assert [line for command in commands for line in leaks(*command, statuses=(0, 1))] == []


@pytest.mark.parametrize("image", ["corp.example/trainer:hf_transformers4.40.2", "corp.example/a:" + "0123abcd" * 4])
def test_images_lists_a_tag_that_only_looks_like_a_token(tmp_path, image):
    assert run("images", write_yaml(tmp_path / "a.yaml", [workload(container={"image": image})])).stdout == f"{image}\n"


def test_check_and_diff_of_objects_with_a_slip(leaks, tmp_path):
    found = []
    for body in planting.objects(TOKEN):
        sound, slipped = (
            write_yaml(tmp_path / "sound.yaml", [body]),
            write_yaml(tmp_path / "slip.yaml", [with_a_slip(body)]),
        )
        found += leaks("check", slipped) + leaks("diff", sound, slipped) + leaks("diff", slipped, sound)
    assert found == []


@pytest.mark.parametrize(
    "text", [f"password: '{TOKEN}\n", f"a: 1\n  token: {TOKEN}: [", f'{{"token": "{TOKEN}" "a": 1}}', f"TOKEN={TOKEN}"]
)
def test_a_file_that_is_not_yaml(leaks, tmp_path, text):
    (path := tmp_path / "file.yaml").write_text(text)
    commands = [
        ("check", path),
        ("diff", path, path),
        ("init", "project", "--nodes", path),
        ("migrate", "--chart", "dcgm-exporter", "--values", path, "--out", "module"),
        ("verify", ROOT / "dist/k3s", "--live", path),
    ]
    assert [line for command in commands for line in leaks(*command, statuses=(2,))] == []


def pool_files():
    metadata = {"name": "gpu", "annotations": planting.annotations(TOKEN)}
    family = {"key": "karpenter.k8s.aws/instance-family", "operator": "In", "values": ["g6"]}
    spec = {
        "nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "gpu"},
        "requirements": [family],
    }
    template = {"metadata": {"annotations": metadata["annotations"]}, "spec": spec}
    karpenter = {
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodePool",
        "metadata": metadata,
        "spec": {"template": template},
    }
    for alias, text in (
        ("al2023", f"echo {TOKEN} > /etc/registry"),
        ("bottlerocket", f'[settings.kubernetes]\nbootstrap-token = "{TOKEN}"'),
    ):
        spec = {"amiSelectorTerms": [{"alias": f"{alias}@latest"}], "userData": text, "tags": {"api-key": TOKEN}}
        node_class = {"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": metadata, "spec": spec}
        yield [karpenter, node_class, thing("v1", "Secret", stringData={"a": TOKEN})]
    group = {
        "name": "gpu",
        "instanceType": "p5.48xlarge",
        "preBootstrapCommands": [f"login {TOKEN}"],
        "overrideBootstrapCommand": f"join {TOKEN}",
    }
    cluster = {"name": "prod", "region": "us-east-1", "annotations": planting.annotations(TOKEN)}
    yield [
        {"apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig", "metadata": cluster, "managedNodeGroups": [group]}
    ]
    config = {
        "machineType": "g2-standard-8",
        "accelerators": [{"acceleratorType": "nvidia-l4", "acceleratorCount": "1"}],
    }
    yield [[{"name": "gpu", "config": {**config, "metadata": {"startup-script": f"login {TOKEN}"}}}]]
    yield [edited(gpu_node(), "metadata/annotations", planting.annotations(TOKEN))]


@pytest.mark.parametrize("documents", list(pool_files()))
def test_init(leaks, tmp_path, documents):
    pools = write_yaml(tmp_path / "pools.yaml", documents)
    assert leaks("init", "project", "--nodes", pools, statuses=(0,)) == []
    assert leaks("init", "other", "--nodes", write_yaml(pools, [with_a_slip(each) for each in documents])) == []


VARIABLES = env(API_TOKEN=TOKEN, TARGET=planting.url(TOKEN))
NOTE = {"example.com/token": TOKEN}
VALUES = [
    ("dcgm-exporter", {"extraEnv": VARIABLES}),
    ("dcgm-exporter", {"extraEnv": {"API_TOKEN": TOKEN}}),
    ("dcgm-exporter", {"arguments": [f"--api-key={TOKEN}"]}),
    ("dcgm-exporter", {"arguments": ["--password", TOKEN]}),
    ("dcgm-exporter", {"podAnnotations": NOTE}),
    ("dcgm-exporter", {"basicAuth": {"users": {"prometheus": TOKEN}}}),
    ("dcgm-exporter", {"password": TOKEN}),
    ("nvidia-device-plugin", {"podAnnotations": NOTE}),
    ("node-feature-discovery", {"worker": {"extraEnvs": VARIABLES}}),
    ("node-feature-discovery", {"master": {"extraArgs": [f"-token={TOKEN}"]}}),
    ("gpu-operator", {"driver": {"env": env(HTTPS_PROXY=planting.url(TOKEN))}}),
    ("gpu-operator", {"operator": {"env": VARIABLES}}),
    ("gpu-operator", {"extraObjects": [thing("v1", "Secret", stringData={"a": TOKEN})]}),
]


@pytest.mark.parametrize(("chart", "values"), VALUES)
def test_migrate(leaks, tmp_path, chart, values):
    source = {"repoURL": planting.url(TOKEN), "chart": chart, "helm": {"values": yaml.safe_dump(values)}}
    release = {"chart": {"spec": {"chart": chart}}, "values": values}
    files = [
        values,
        with_a_slip(values),
        thing("argoproj.io/v1alpha1", "Application", spec={"source": source}),
        edited(thing("helm.toolkit.fluxcd.io/v2", "HelmRelease", spec=release), "metadata/annotations", NOTE),
    ]
    found = []
    for index, body in enumerate(files):
        path = write_yaml(tmp_path / "values.yaml", [body])
        found += leaks("migrate", "--chart", chart, "--values", path, "--out", f"module{index}")
    assert found == []


def test_migrate_with_a_live_release(leaks, tmp_path):
    values, found = write_yaml(tmp_path / "values.yaml", [{}]), []
    for index, fields in enumerate(planting.containers(TOKEN)):
        container = {"name": "exporter", "image": "nvcr.io/nvidia/k8s/dcgm-exporter:4.5.3-4.8.2-distroless", **fields}
        live = edited(workload("dcgm-exporter", container=container), "spec/template/metadata/annotations", NOTE)
        manifest = write_yaml(tmp_path / "live.yaml", [live, thing("v1", "Secret", stringData={"a": TOKEN})])
        options = "--chart", "dcgm-exporter", "--values", values, "--manifest", manifest
        found += leaks("migrate", *options, "--out", f"module{index}", statuses=(0,))
    assert found == []


@pytest.mark.parametrize("output_format", ["text", "json", "markdown"])
def test_verify(leaks, tmp_path, output_format):
    dump, places = Dump(folder := ROOT / "dist/k3s"), planting.containers(TOKEN)
    message = f"cannot reach {planting.url(TOKEN)} with --password {TOKEN}"
    for daemon_set in dump.all("DaemonSet"):
        daemon_set["spec"]["template"]["metadata"]["annotations"] = planting.annotations(TOKEN)
        for fields in _GENERATOR.sample(places, len(places)):
            container_of(daemon_set).update(fields)
    for index, pod in enumerate(dump.all("Pod")):
        pod["spec"]["containers"][0].update(places[index % len(places)])
        failed = {"reason": "CrashLoopBackOff", "message": message}
        status = {
            "ready": False,
            "restartCount": 9,
            "state": {"waiting": failed},
            "lastState": {"terminated": {**failed, "exitCode": 1}},
        }
        pod["status"]["containerStatuses"][0].update(status)
    for node in dump.all("Node"):
        node["metadata"]["annotations"] = planting.annotations(TOKEN)
        node["status"]["conditions"].append({"type": "AcceleratedHardwareReady", "status": "False", "message": message})
    (live := tmp_path / "live.json").write_text(dump.text())
    assert leaks("verify", folder, "--live", live, "--format", output_format, statuses=(1,)) == []
