"""`check` on a whole GitOps repository, `--nodes` in all its forms, and secrets in what is refused."""

import json
import subprocess
from pathlib import Path

import click
import pytest
import yaml

from cdk8s_gpu.analysis.reading.inputs import read_input
from cdk8s_gpu.cli import main
from tests.support.checking import (
    ANY_TAINT,
    NVIDIA_IMAGE,
    NVIDIA_LABEL,
    config_map,
    daemon_set,
    gpu_node,
    nvidia,
    resource,
    run,
    run_json,
    write_nodes,
    write_yaml,
)
from tests.support.tools import kubernetes_bin

TOKEN = "hunter2-FAKE"
BAD_TYPE = yaml.safe_dump(daemon_set(hostNetwork="maybe"))


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_yaml(Path("repo/agent.yaml"), [daemon_set("sound")])


def save(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())


def kustomize(folder, *objects, **settings):
    write_yaml(Path(folder, "objects.yaml"), objects)
    save(f"{folder}/kustomization.yaml", yaml.safe_dump({"resources": ["objects.yaml"], **settings}))


def release(name, chart=None):
    spec = {"chart": {"spec": {"chart": chart or name, "version": "1.0"}}}
    return resource("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, spec=spec)


def severities(check, *arguments):
    return [found["severity"] for found in run_json(*arguments)["findings"] if found["check"] == check]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("audit.yaml", "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: []"),
        ("talos.yaml", "machine: {}\n---\napiVersion: v1alpha1\nkind: VolumeConfig\nname: a"),
        ("tsconfig.json", '{\n// a comment\n"a": 1,}'),
        ("latin.yaml", b"a: gr\xf6\xdfe"),
        ("template.yaml", "apiVersion: apps/v1\nkind: DaemonSet\n{{- if .Values.a }}\nmetadata: {}"),
        ("flow.yaml", "apiVersion: apps/v1\nkind: DaemonSet\nmetadata: {name: ${NAME}}"),
        ("typed.yaml", yaml.safe_dump(config_map("typed", {"port": 80}))),
        ("app/kustomization.yaml", "resources: [generated.yaml]"),
        ("app/kustomization.yaml", "resources: {{ files }"),
    ],
)
def test_a_stray_file_is_a_warning_and_stops_nothing(name, text):
    save(f"repo/{name}", text)
    write_yaml(Path("repo/z.yaml"), [daemon_set("faulty", restartPolicy="Never")])
    findings = [(found["check"], found["severity"]) for found in run_json("repo")["findings"]]
    assert findings == [("invalid-pod", "error"), ("unread-input", "warning")]
    assert run("check", f"repo/{name}").exit_code == 2


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("plugin.yaml", BAD_TYPE),
        ("plugin.yaml", "apiVersion: apps/v1\nkind: DaemonSet\nmetadata: ["),
        ("plugin.json", json.dumps(daemon_set())[:-9]),
        ("policy.yaml", "apiVersion: nvidia.com/v1\nkind: ClusterPolicy\n"),
        ("prod/1-agents/cut.yaml", "a: ["),
    ],
)
def test_an_agents_broken_manifest_is_no_stray(name, text):
    save(f"repo/{name}", text)
    result = run("check", "repo")
    assert (result.exit_code, name in result.stderr) == (2, True)


def test_namespaces_and_unquoted_words_are_read_as_kustomize_reads_them():
    subjects = [
        {"kind": "ServiceAccount", "name": name, **({"namespace": namespace} if namespace else {})}
        for name, namespace in (("a", "kube-system"), ("a", ""), ("a", "other"), ("b", "other"), ("default", "other"))
    ]
    binding = resource("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "b", subjects=subjects)
    namespace = resource("v1", "Namespace", "_")
    for body in (binding, namespace):
        body["metadata"].pop("namespace", None)
    kustomize("base", resource("v1", "ServiceAccount", "a"), binding, namespace, namespace="inner")
    save("top/words.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata: {a: on, b: yes, c: n}")
    save("top/kustomization.yaml", "namespace: outer\nresources: [../base, words.yaml]")
    save("kubeconfig", "")  # It needs no server.
    kubectl = [Path(kubernetes_bin("1.34")) / "kubectl", "--kubeconfig", "kubeconfig", "kustomize", "top"]
    theirs = yaml.safe_load_all(subprocess.run(kubectl, capture_output=True, check=True).stdout)
    found = read_input(["top"])
    assert {body["kind"]: body for body, _, _ in found.manifests} == {body["kind"]: body for body in theirs}
    assert found.unread == []


def test_one_name_in_two_namespaces_is_no_duplicate():
    for team in "ab":
        kustomize(f"repo/{team}", config_map("settings", {"team": team}), namespace=team)
    assert run_json("repo")["findings"] == []


def test_two_files_that_nothing_applies_together_may_be_alternatives():
    for name in "ab":
        write_yaml(Path(f"repo/recipe/{name}.yaml"), [config_map("settings", {"way": name})])
    assert severities("duplicate-object", "repo") == ["warning"]
    assert severities("duplicate-object", "repo/recipe") == ["error"]


def test_a_patch_is_no_object_wherever_it_lies():
    save("repo/patches/plugin.yaml", "apiVersion: apps/v1\nkind: DaemonSet\nmetadata: {name: plugin}\nspec: {}")
    kustomize("repo/z", nvidia(), patches=[{"path": "../patches/plugin.yaml"}])
    assert [found["check"] for found in run_json("repo")["findings"]] == ["unread-input"]


def test_a_base_is_in_doubt_even_if_it_is_met_before_its_overlay():
    kustomize("repo/base", daemon_set("faulty", restartPolicy="Never"))
    assert severities("invalid-pod", "repo") == ["error"]
    save("repo/prod/kustomization.yaml", "resources: [../base]\npatches: [{patch: x}]")
    assert severities("invalid-pod", "repo") == ["warning"]


@pytest.mark.parametrize(("parent", "severity"), [("clusters", "warning"), ("apps", "error")])
def test_plain_folders_clash_unless_they_are_for_different_clusters(parent, severity):
    for name in "ab":
        write_yaml(Path(f"repo/{parent}/{name}/plugin.yaml"), [nvidia(name)])
    assert severities("second-plugin", "repo") == [severity]


def test_two_kustomizations_clash_only_if_they_are_applied_together():
    for name in "ab":
        kustomize(f"repo/{name}", nvidia(name))
    assert severities("second-plugin", "repo") == ["warning"]
    assert severities("second-plugin", "repo/a", "repo/b") == ["error"]
    save("repo/z/kustomization.yaml", "resources: [../a, ../b]")
    assert severities("second-plugin", "repo") == ["error"]


def test_an_example_is_in_doubt_unless_it_is_named():
    write_yaml(Path("repo/examples/spark/template.yaml"), [daemon_set("faulty", restartPolicy="Never")])
    assert [severities("invalid-pod", path) for path in (".", "repo", "repo/examples")] == [
        ["warning"],
        ["warning"],
        ["error"],
    ]


def test_the_folders_that_flux_and_argo_cd_apply_are_read():
    flux = {"path": "./apps/gpu/plugin", "targetNamespace": "gpu"}
    argo = {"source": {"path": "apps/gpu/other"}}
    elsewhere = {"path": "./not/here"}
    kustomize(
        "repo/apps/gpu",
        resource("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "plugin", spec=flux),
        resource("argoproj.io/v1alpha1", "Application", "other", spec=argo),
        resource("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "elsewhere", spec=elsewhere),
    )
    kustomize("repo/apps/gpu/plugin", release("nvidia-device-plugin"))
    write_yaml(Path("repo/apps/gpu/other/a.yaml"), [daemon_set("faulty", restartPolicy="Never")])
    assert [found["object"] for found in run_json("repo/apps")["findings"]] == [
        "DaemonSet kube-system/faulty",
        "Kustomization kube-system/elsewhere",
        "HelmRelease gpu/nvidia-device-plugin",
    ]


def test_the_gpu_releases_come_first_and_the_others_are_one_line():
    others = [release(f"app-{index}") for index in range(200)]
    write_yaml(Path("gpu-cluster/releases.yaml"), [*others, release("nvdp", "nvidia-device-plugin"), release("nfd")])
    lines = run("check", "gpu-cluster").stdout.splitlines()
    assert (len(lines), "helm template nvdp nvidia-device-plugin" in lines[2], "/nfd" in lines[4]) == (11, True, True)
    assert "HelmRelease kube-system/app-0, HelmRelease kube-system/app-1 and 198 more" in lines[8]
    assert len(run_json("gpu-cluster")["findings"]) == 202
    assert run("check", "gpu-cluster", "--format", "github").stdout.count("::warning") == 3


def test_a_label_is_in_doubt_while_a_chart_that_may_write_it_is_unread():
    write_yaml(Path("repo/plugin.yaml"), [nvidia(nodeSelector={NVIDIA_LABEL: "true"}), release("web")])
    write_nodes(Path("nodes.json"), [gpu_node()])
    check = ("check", "repo", "--nodes", "nodes.json", "--fresh-nodes")
    assert run(*check).exit_code == 1
    write_yaml(Path("repo/nfd.yaml"), [release("node-feature-discovery")])
    assert run(*check).exit_code == 0


def affinity(value):
    term = {"matchExpressions": [{"key": "pool", "operator": "In", "values": [value]}]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}


@pytest.mark.parametrize(
    "pod",
    [
        {"affinity": affinity("first.${DOMAIN}")},
        {"nodeSelector": {"pool": "${POOL}"}},
        {"securityContext": {"runAsUser": "${USER_ID:-1000}"}},
        {"tolerations": [{"key": "${TAINT}", "operator": "Exists"}]},
        {"container": {"ports": [{"containerPort": "${PORT}"}]}},
        {"container": {"resources": {"limits": {"memory": "${MEMORY}"}}}},
    ],
)
def test_a_placeholder_is_not_known(pod):
    write_yaml(Path("plugin.yaml"), [daemon_set("plugin", NVIDIA_IMAGE, **{"tolerations": ANY_TAINT, **pod})])
    write_nodes(Path("nodes.json"), [gpu_node(taints=["nvidia.com/gpu:NoSchedule"])])
    result = run("check", "plugin.yaml", "--nodes", "nodes.json")
    assert (result.exit_code, "were taken as not known" in result.stdout) == (0, True), result.output


def test_a_placeholder_excuses_no_other_fault():
    write_yaml(Path("plugin.yaml"), [daemon_set(nodeSelector={"pool": "${POOL}"}, restartPolicy="Never")])
    assert severities("invalid-pod", "plugin.yaml") == ["error"]


def karpenter_pool(name, instance_type, taints=()):
    requirement = {"key": "node.kubernetes.io/instance-type", "operator": "In", "values": [instance_type]}
    spec = {"template": {"spec": {"requirements": [requirement], "taints": list(taints)}}}
    return {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": name}, "spec": spec}


@pytest.mark.parametrize(
    "paths", [["pools/gpu.yaml", "pools/cpu.yaml"], ["pools/cpu.yaml", "pools/gpu.yaml"], ["pools"]]
)
@pytest.mark.parametrize("manifests", ["plugin.yaml", "dist/prod/1-agents/plugin.yaml"])
def test_every_nodes_option_is_read(paths, manifests):
    write_yaml(Path(manifests), [nvidia(nodeSelector={}, tolerations=[])])
    write_yaml(Path("pools/gpu.yaml"), [karpenter_pool("gpu", "g6.xlarge", [{"key": "a", "effect": "NoSchedule"}])])
    write_yaml(Path("pools/cpu.yaml"), [karpenter_pool("cpu", "m6i.large")])
    report = run_json(manifests, *(word for path in paths for word in ("--nodes", path)))
    assert "uncovered-node" in [found["check"] for found in report["findings"]]
    assert report["placement"] == {"kube-system/plugin": ["cpu"]}


def test_no_repeated_option_of_any_command_is_dropped():
    for name, command in main.commands.items():
        for option in command.params:
            if isinstance(option, click.Option) and not (option.is_flag or option.multiple):
                result = run(name, option.opts[0], "a", f"{option.opts[0]}=b")
                assert (result.exit_code, f"{option.opts[0]} is given more than once" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    "text",
    [
        TOKEN,
        f"a: *{TOKEN}",
        f'password: "{TOKEN}',
        f'{{"password": {TOKEN}: 1}}',
        f"kind: List\nitems: {TOKEN}",
        yaml.safe_dump(daemon_set(container={"env": {"KEY": TOKEN}})),
        yaml.safe_dump(daemon_set(container={"args": f"--x {TOKEN}"})),
        yaml.safe_dump(daemon_set(container={"env": [{"name": "A", "value": [TOKEN]}]})),
        yaml.safe_dump(config_map("a", {"config": {"x": TOKEN}})),
        yaml.safe_dump_all(
            [
                resource("helm.cattle.io/v1", "HelmChart", "a", spec={"chart": "a", "repo": f"https://u:{TOKEN}@a.io"}),
                resource("helm.cattle.io/v1", "HelmChart", "b", spec={"chart": f"https://a.io/b.tgz?token={TOKEN}"}),
            ]
        ),
    ],
)
def test_no_secret_is_quoted(text):
    save("repo/gpu.yaml", text)
    for line in (
        ["check", "repo"],
        ["check", "repo/gpu.yaml"],
        ["verify", "repo/agent.yaml", "--live", "repo/gpu.yaml"],
    ):
        result = run(*line, "--format", "json")
        assert "gpu.yaml" in result.output
        assert TOKEN not in result.output
