import ast
import errno
import importlib.metadata
import json
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from cdk8s_gpu.platforms._presets import PRESETS
from tests.support.checking import node, run, run_json, write_nodes
from tests.support.projects import (
    BOTTLEROCKET,
    EXPORTER,
    GKE_GPU,
    GKE_POOL,
    GROUP,
    HEALTH,
    KARPENTER_GPU,
    OPERATOR,
    PLUGIN,
    TAINT,
    WORKER,
    Project,
    contents,
    eks,
    hyperpod,
    machine,
    synthesize,
    with_the_checkouts_tools,
)
from tests.support.tools import ROOT


@pytest.fixture
def project(tmp_path, capsys):
    return lambda nodes, *options: Project(tmp_path, capsys, nodes, *options)


@pytest.mark.parametrize("preset", PRESETS.values(), ids=list(PRESETS))
def test_every_preset_gets_the_agents_that_it_lacks(project, preset):
    made = project([], "--platform", preset.name)
    assert HEALTH in made.agents
    assert (PLUGIN in made.agents) != preset.own_device_plugin
    assert not (WORKER in made.agents and preset.own_feature_discovery)


@pytest.mark.parametrize("preset", PRESETS.values(), ids=list(PRESETS))
def test_every_preset_serves_a_tainted_gpu_node(project, preset):
    labels = {match.key: next(iter(match.values), "x") for match in preset.gpu_nodes[:1] if match.guaranteed}
    nodes = [machine("gpu", gpus=2, labels=labels, taints=["team=ml:NoExecute"]), machine("cpu", "m6i.large")]
    assert project(nodes, "--platform", preset.name).agents[HEALTH] == ["gpu"]


def test_with_no_facts_it_says_what_it_assumed(project):
    made = project([])
    assert sorted(made.agents) == [EXPORTER, HEALTH, WORKER, PLUGIN]
    for words in ("The platform is generic", "Kubernetes is recent", "The GPUs are NVIDIA's"):
        assert words in made.said


def test_platform_version_pools_and_counts_come_from_the_nodes(project):
    nodes = [
        machine("a", "g2-standard-48", 4, {GKE_POOL: "l4", **GKE_GPU}, [TAINT]),
        machine(
            "b",
            "g2-standard-48",
            4,
            {GKE_POOL: "l4", **GKE_GPU},
            [TAINT, "node.kubernetes.io/unschedulable:NoSchedule"],
        ),
        machine("c", "e2-standard-4", labels={GKE_POOL: "system"}, kubelet="v1.31.9-gke.100"),
    ]
    made = project(nodes)
    assert made.agents == {HEALTH: ["a", "b"]}
    assert made.source.split("-> None:\n")[1].split('"""')[0].splitlines() == [
        "    pools = [",
        "        NodePool(",
        '            "l4",',
        "            labels={",
        '                "cloud.google.com/gke-nodepool": "l4",',
        '                "node.kubernetes.io/instance-type": "g2-standard-48",',
        '                "cloud.google.com/gke-accelerator": "nvidia-l4",',
        "            },",
        '            taints=["nvidia.com/gpu=present:NoSchedule"],',
        '            accelerator="nvidia",',
        "            gpu_count=4,",
        "        ),",
        '        NodePool("system", labels={"cloud.google.com/gke-nodepool": "system"}, accelerator=False),',
        "    ]",
        '    GkeCluster(app, "gke", kubernetes="1.31", node_pools=pools)',
    ]
    assert made.source.split("-> None:\n")[2].splitlines() == [
        "        platform = platforms.GKE",
        "        super().__init__(app, id, platform=platform, **facts)",
        '        GpuHealthDaemonSet(self, "health")',
    ]


def test_an_old_cluster_gets_an_nfd_that_supports_it(project):
    made = project([machine("gpu", "p5.48xlarge", kubelet="v1.23.6")])
    assert "node-feature-discovery:v0.15.7" in made.text()
    assert made.agents[PLUGIN] == ["gpu"]


def test_one_health_agent_serves_every_size_of_node(project):
    made = project([eks("big", "p5.48xlarge", 8), eks("small", "g5.xlarge", 1), eks("new", "g6f.large")])
    assert {name: nodes for name, nodes in made.agents.items() if HEALTH in name} == {HEALTH: ["big", "new", "small"]}
    assert re.findall(r"gpu_count=(\d+)", made.source) == ["8", "1"]


@pytest.mark.parametrize(
    "nodes",
    [
        [machine("a", gpus=2), machine("b", gpus=4)],
        [machine("sliced", gpus=32)],
        [machine("perhaps-sliced", gpus=4)],
        [machine(f"n{n}", gpus=n, labels={"nvidia.com/gpu.count": str(n)}) for n in (4, 8)],
        [machine("shared", gpus=4, labels={"cloud.google.com/gke-gpu-sharing-strategy": "time-sharing"})],
        [machine("mig", gpus=7, labels={"nvidia.com/gpu.product": "A100-MIG-1g.5gb", "nvidia.com/gpu.count": "7"})],
    ],
)
def test_a_doubtful_count_is_not_checked(project, nodes):
    made = project(nodes)
    assert len(made.agents[HEALTH]) == len(nodes)
    assert "gpu_count=" not in made.source


@pytest.mark.parametrize(("instance_type", "count"), [("p5.48xlarge", 8), ("g5.12xlarge", 4), ("g6f.large", None)])
def test_before_any_plugin_runs_the_count_comes_from_the_instance_type(project, instance_type, count):
    made = project([machine("gpu", instance_type)])
    assert re.findall(r"gpu_count=(\d+)", made.source) == ([str(count)] if count else [])


def test_a_node_that_has_lost_a_gpu_does_not_set_the_count(project):
    made = project([machine("whole", "p5.48xlarge", 8), machine("broken", "p5.48xlarge", 7)])
    assert "gpu_count=8" in made.source
    assert "though some show 7" in made.said


def test_bottlerocket_pools_keep_their_own_plugin(project):
    nodes = [eks("al-1", "g5.xlarge"), eks("al-2", "g6.xlarge"), eks("rocket", "g5.xlarge", osImage=BOTTLEROCKET)]
    made = project(nodes)
    assert {name: nodes for name, nodes in made.agents.items() if PLUGIN in name} == {PLUGIN: ["al-1", "al-2"]}
    assert made.agents[HEALTH] == ["al-1", "al-2", "rocket"]


def test_where_no_label_keeps_a_plugin_off_bottlerocket_the_gap_is_said_and_not_waived(tmp_path):
    nodes = [machine("al", "g5.xlarge"), machine("rocket", "g5.xlarge", osImage=BOTTLEROCKET)]
    assert "No label tells" in run("init", tmp_path, "--nodes", write_nodes(tmp_path / "nodes.json", nodes)).output
    synthesize(tmp_path)
    assert [finding["check"] for finding in run_json(tmp_path / "dist")["findings"]] == ["missing-plugin"]


def test_a_pool_that_turns_the_platforms_plugin_off_gets_ours(project):
    off = {"gke-no-default-nvidia-gpu-device-plugin": "true"}
    nodes = [machine(name, labels={GKE_POOL: name, **GKE_GPU, **more}) for name, more in (("on", {}), ("off", off))]
    assert project(nodes).agents == {HEALTH: ["off", "on"], "nvidia-gpu-device-plugin": ["off"]}


@pytest.mark.parametrize("labels", [{}, {GROUP: "g"}, {"node.openshift.io/os_id": "rhcos"}, {GKE_POOL: "p", **GKE_GPU}])
def test_beside_the_gpu_operator_only_the_health_agent_is_added(project, labels):
    assert project([machine("gpu", gpus=8, labels={**labels, **OPERATOR})]).agents == {HEALTH: ["gpu"]}


def test_a_platform_without_its_usual_operator_gets_the_whole_stack(project):
    made = project([machine("gpu", "g5.xlarge", labels={"node.openshift.io/os_id": "rhcos"})])
    assert made.agents == {HEALTH: ["gpu"], WORKER: ["gpu"], PLUGIN: ["gpu"], EXPORTER: ["gpu"]}


def test_hyperpod_gets_its_agents_from_the_nodes_region(project):
    made = project(
        [hyperpod("gpu", "ml.p5.48xlarge"), hyperpod("new", "ml.p7.96xlarge"), hyperpod("trn", "ml.trn9.2xlarge")]
    )
    assert made.agents["health-monitoring-agent"] == made.agents[PLUGIN] == ["gpu", "new"]
    assert made.agents["health-monitoring-agent-non-nvidia"] == made.agents["neuron-device-plugin"] == ["trn"]
    assert HEALTH not in made.agents
    assert "dkr.ecr.eu-north-1.amazonaws.com" in made.text()


def test_an_unknown_region_never_gets_another_regions_registry(project):
    made = project([hyperpod("gpu", "ml.p5.48xlarge", region="xx-east-9")])
    assert "no registry is known for xx-east-9" in made.said
    assert made.agents[HEALTH] == ["gpu"]
    assert "dkr.ecr" not in made.text()


def test_each_vendor_gets_its_plugin_on_its_own_nodes(project):
    amd = machine("amd", gpus=8, resource="amd.com/gpu", labels={"amd.com/gpu.device-id": "abcd"})
    made = project([eks("gpu", "p5.48xlarge"), eks("trn", "trn1.32xlarge"), eks("cpu", "m6i.large"), amd])
    plugins = {name: nodes for name, nodes in made.agents.items() if "plugin" in name}
    assert plugins == {PLUGIN: ["gpu"], "neuron-device-plugin": ["trn"], "amd-device-plugin": ["amd"]}
    assert "A device plugin already runs" in made.said
    assert sorted(nodes for name, nodes in made.agents.items() if "exporter" in name) == [["amd"], ["gpu"]]


def test_trainium_alone_needs_only_its_plugin(project):
    assert project([eks("trn", "trn2.48xlarge")]).agents == {"neuron-device-plugin": ["trn"]}


def test_a_cluster_without_accelerators_is_ready_for_them(project):
    made = project([eks("cpu", "m6i.large")])
    assert made.agents == {HEALTH: [], PLUGIN: [], EXPORTER: [], WORKER: ["cpu"]}
    assert "though no node shows any" in made.said


def test_agents_stay_off_control_plane_virtual_and_windows_nodes(project):
    role = "node-role.kubernetes.io/control-plane"
    nodes = [
        machine("gpu", gpus=1),
        machine("control", labels={role: ""}, taints=[f"{role}:NoSchedule"]),
        machine("fargate", taints=["eks.amazonaws.com/compute-type=fargate:NoSchedule"]),
        machine("windows", labels={"kubernetes.io/os": "windows"}, taints=["os=windows:NoSchedule"]),
        machine("untainted", labels={"kubernetes.io/os": "windows"}),
    ]
    assert project(nodes).agents[WORKER] == ["gpu"]


@pytest.mark.parametrize("taint", ["example.com/reserved", "node-role.kubernetes.io/control-plane"])
def test_the_taint_of_a_lone_control_plane_node_is_tolerated(project, taint):
    made = project(
        [machine("alone", labels={"node-role.kubernetes.io/control-plane": ""}, taints=[f"{taint}:NoSchedule"])]
    )
    assert made.agents[WORKER] == ["alone"]
    assert {f"key: {taint}" in path.read_text() for path in made.dist.rglob("d*_*.yaml")} == {True}


HOSTILE = ['"); raise SystemExit #', "'''\n\"\"\"\\", "{{body}} $(shell touch x) <b>", "\x1b[2J\u202e\U0001f600\0", " "]


def test_names_and_labels_stay_text(project, tmp_path):
    nodes = [machine(f"n{text}", text, 1, {GROUP: text, "topology.kubernetes.io/region": text}) for text in HOSTILE]
    made = project(nodes)
    assert len(made.agents[PLUGIN]) == len(HOSTILE)
    strings = {each.value for each in ast.walk(ast.parse(made.source)) if isinstance(each, ast.Constant)}
    assert {HOSTILE[0], HOSTILE[2]} <= strings
    assert made.source.isascii()
    assert made.said.replace("\n", "").isprintable()
    assert "touch" not in (tmp_path / "project/Makefile").read_text()


def random_fleet(generator):
    region = {"topology.kubernetes.io/region": generator.choice(["us-west-2", "nowhere-1"])}
    cluster, pool_key = generator.choice(
        [
            ({}, None),
            ({}, GROUP),
            ({}, "karpenter.sh/nodepool"),
            ({"node.openshift.io/os_id": "rhcos"}, None),
            ({"sagemaker.amazonaws.com/cluster-name": "c"}, GROUP),
            ({}, "kubernetes.azure.com/agentpool"),
        ]
    )
    types = ["", "m6i.large", "g5.xlarge", "p5.48xlarge", "g4ad.xlarge", "trn1.32xlarge", "inf9.xlarge"]
    types += ["ml.p5.48xlarge", "ml.trn2.48xlarge"] * any("sagemaker" in key for key in cluster)
    operator, kubelet = generator.random() < 0.25, generator.choice(["v1.23.6", "v1.34.1", "v1.30.2+k3s1"])
    for index in range(generator.randint(1, 6)):
        kind = generator.choice(types)
        nvidia = kind in ("g5.xlarge", "p5.48xlarge", "ml.p5.48xlarge") or (not kind and generator.random() < 0.5)
        labels = {**cluster, **region, "kubernetes.io/arch": generator.choice(["amd64"] * 5 + ["arm64"])}
        labels |= {pool_key: generator.choice("abc")} if pool_key else {}
        labels |= OPERATOR if operator and nvidia else {}
        usual = ["dedicated=ml:NoExecute", "spot:PreferNoSchedule", *[TAINT] * nvidia]
        taints = generator.sample(usual, generator.randint(0, 2))
        system = BOTTLEROCKET if pool_key in (GROUP, "karpenter.sh/nodepool") and generator.random() < 0.3 else "Linux"
        gpus = generator.choice([0, 1, 8]) * nvidia
        if pool_key == "karpenter.sh/nodepool" and kind in ("g5.xlarge", "p5.48xlarge"):
            labels |= {f"{KARPENTER_GPU}manufacturer": "nvidia", f"{KARPENTER_GPU}count": "18"[kind != "g5.xlarge"]}
            family, _, size = kind.partition(".")
            parts = {"category": family[0], "generation": family[1], "family": family, "size": size}
            labels |= {f"karpenter.k8s.aws/instance-{key}": value for key, value in parts.items()}
            labels["kubernetes.io/arch"] = "amd64"
        yield machine(f"node-{index}", kind, gpus, labels, taints, kubelet, osImage=system)


@pytest.mark.parametrize("seed", range(int(os.environ.get("INIT_SEEDS", "25"))))
def test_any_fleet_synthesizes_and_passes_the_checks(project, seed, tmp_path):
    nodes = list(random_fleet(random.Random(seed)))
    trial = run("init", tmp_path / "trial", "--nodes", write_nodes(tmp_path / "n", nodes))
    if "no agent to add" in trial.stderr:
        assert any(each["metadata"]["labels"]["kubernetes.io/arch"] == "arm64" for each in nodes)
    elif "`make check` fails" in trial.output:
        synthesize(tmp_path / "trial")
        assert {finding["check"] for finding in run_json(tmp_path / "trial/dist")["findings"]} == {"missing-plugin"}
    else:
        assert project(nodes).agents


def test_two_lists_that_differ_on_a_node_are_refused(tmp_path):
    first, last = (write_nodes(tmp_path / f"{count}.json", [machine("gpu", gpus=count)]) for count in (4, 8))
    result = run("init", tmp_path / "project", "--nodes", first, "--nodes", last)
    assert result.exit_code == 2
    assert str(first) in result.stderr
    assert not (tmp_path / "project").exists()


def test_nodes_that_need_no_agent_get_no_empty_project(tmp_path):
    nodes = [machine("gpu", gpus=1, labels={**OPERATOR, "kubernetes.io/arch": "arm64"})]
    result = run("init", tmp_path / "new", "--nodes", write_nodes(tmp_path / "nodes.json", nodes))
    assert result.exit_code == 2
    assert "no agent to add" in result.stderr
    assert "GCM's image is for amd64 only" in result.stderr
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("name", ["main.py", "Makefile", "cdk8s.yaml", "package.json", "stacks/generic.py"])
def test_nothing_is_overwritten(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    result = run("init", tmp_path)
    assert result.exit_code == 2
    assert f"already has {name}" in result.stderr
    assert contents(tmp_path) == {Path(name): b"mine"}


def test_nothing_is_written_through_a_broken_link(tmp_path):
    (tmp_path / "main.py").symlink_to("elsewhere")
    assert run("init", tmp_path).exit_code == 2
    assert contents(tmp_path) == {}


def test_a_new_repository_keeps_its_readme(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    assert "Kept your README.md" in run("init", tmp_path).output
    assert (tmp_path / "README.md").read_text() == "mine"
    assert (tmp_path / "main.py").exists()


def test_a_full_disk_leaves_nothing_behind(tmp_path, monkeypatch):
    real_open = Path.open

    def failing_open(path, *args, **kwargs):
        if "generic.py" in path.name:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))
        return real_open(path, *args, **kwargs)

    monkeypatch.setattr(Path, "open", failing_open)
    result = run("init", tmp_path / "a/b")
    assert result.exit_code == 2
    assert "No space left" in result.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["new", "--platform", "gek"], "Did you mean 'gke'?"),
        (["new", "--nodes", "absent.json"], "absent.json"),
        (["new", "--nodes", "tainted.json"], "Node a: "),
        (["tainted.json"], "Not a directory"),
        (["x" * 300], "too long"),
        (["new", "--name", "../up"], "cannot name a folder"),
        (["new", "--kubernetes", "new"], "--kubernetes"),
        (["new", "--operator", "--platform", "openshift"], "installs that operator in its own way"),
        ([""], "DIR is empty"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    write_nodes(tmp_path / "tainted.json", [{**node("a"), "spec": {"taints": [{"key": "a b", "effect": "NoExecute"}]}}])
    result = run("init", *arguments)
    assert result.exit_code == 2
    assert message in result.stderr
    assert os.listdir() == ["tainted.json"]  # noqa: PTH208


def test_it_starts_no_node_process(tmp_path):
    nodes = write_nodes(tmp_path / "nodes.json", [hyperpod("gpu", "ml.p5.48xlarge")])
    script = "import sys; from cdk8s_gpu.cli import main; main(standalone_mode=False); assert 'jsii' not in sys.modules"
    subprocess.run([sys.executable, "-c", script, "init", tmp_path / "new", "--nodes", nodes], check=True)


def test_the_package_is_asked_for_by_url_and_the_cli_is_the_tested_one(tmp_path):
    run("init", tmp_path)
    wanted = [line for line in (tmp_path / "requirements.txt").read_text().splitlines() if not line.startswith("#")]
    *tools, package = wanted
    assert package == f"cdk8s-gpu @ {ROOT.as_uri()}"
    assert all(importlib.metadata.version(tool.name) in tool.specifier for tool in map(Requirement, tools))
    theirs, ours = (json.loads((each / "package.json").read_text())["devDependencies"] for each in (tmp_path, ROOT))
    assert theirs == ours


@pytest.mark.parametrize(
    ("origin", "line"),
    [
        (None, "# cdk8s-gpu @ git+URL@COMMIT"),
        ({"url": "https://example.com/a.whl", "archive_info": {}}, "cdk8s-gpu @ https://example.com/a.whl"),
        (
            {"url": "ssh://git@example.com/r", "vcs_info": {"vcs": "git", "commit_id": "abc"}, "subdirectory": "s"},
            "cdk8s-gpu @ git+ssh://git@example.com/r@abc#subdirectory=s",
        ),
    ],
)
def test_the_package_is_never_asked_for_by_name_alone(tmp_path, monkeypatch, origin, line):
    installed = tmp_path / "site/cdk8s_gpu-1.dist-info"
    installed.mkdir(parents=True)
    (installed / "METADATA").write_text("Name: cdk8s-gpu\nVersion: 1\n")
    if origin:
        (installed / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.syspath_prepend(installed.parent)
    run("init", tmp_path / "new")
    assert (tmp_path / "new/requirements.txt").read_text().splitlines()[3:] == [line]


def test_the_make_targets_work_and_a_failed_app_leaves_dist_whole(tmp_path):
    folder = tmp_path / "it's a $project"
    run("init", folder, "--platform", "k3s")

    def make(*targets):
        env = with_the_checkouts_tools()
        return subprocess.run(["make", *targets], cwd=folder, env=env, capture_output=True, text=True)

    def edit(old, new):
        (folder / "stacks/k3s.py").write_text((folder / "stacks/k3s.py").read_text().replace(old, new))

    first = make("synth", "check")
    assert first.returncode == 0, first.stderr
    before = contents(folder / "dist")
    assert before

    edit("platforms.K3S", "platforms.GENERIC")
    changed = make("diff", "test")
    assert "restarts  DaemonSet kube-system/nvidia-device-plugin" in changed.stdout
    assert changed.returncode
    assert ".yaml:       runtimeClassName: nvidia" in changed.stdout
    assert "run `make synth`" in changed.stdout

    edit("platforms.GENERIC", "None")
    failed = make("snapshot")
    assert failed.returncode
    assert "None is not accepted" in failed.stderr
    assert contents(folder / "dist") == before
