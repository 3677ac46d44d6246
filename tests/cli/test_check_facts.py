"""`check` knows of a cluster's folder all that synthesis knew."""

import json
import re
import shutil

import cdk8s
import pytest

from cdk8s_gpu import (
    ConfigError,
    DevicePlugin,
    DevicePluginProps,
    DriverLayout,
    FeatureDiscovery,
    GcmAgent,
    GpuApp,
    GpuCluster,
    GpuHealthDaemonSet,
    GpuHealthProps,
    NodeMatch,
    NodePool,
    Platform,
    platforms,
)
from cdk8s_gpu.agents.catalogue import known_agents
from cdk8s_gpu.analysis.facts.recorded import as_data, from_data, read_facts
from cdk8s_gpu.analysis.inventory import Inventory
from cdk8s_gpu.platforms._presets import PRESETS
from tests.support.checking import config_map, daemon_set, gpu_node, node, run, run_json, write_nodes, write_yaml
from tests.support.tools import ROOT

POOLS = [NodePool("training", accelerator="nvidia", gpu_count=4), NodePool("system", accelerator=False)]
PLUGIN = "1-agents/daemonset_kube-system_nvidia-device-plugin.yaml"
LAB = Platform(
    name="lab",
    driver=DriverLayout(root="/opt/driver", mounted=False),
    gpu_nodes=[NodeMatch(key="example.com/gpu", values=["yes"])],
    host_ports=[9400],
)


def usual(cluster):
    DevicePlugin(cluster, "plugin")


@pytest.fixture
def synth(tmp_path):
    def synth(build=usual, **facts):
        app = GpuApp(tmp_path / "dist")
        build(GpuCluster(app, "lab", **{"platform": LAB, "kubernetes": "1.34", "node_pools": POOLS, **facts}))
        app.synth()
        return tmp_path / "dist/lab"

    return synth


def found(*arguments):
    return {(finding["check"], finding["severity"]) for finding in run_json(*arguments)["findings"]}


def test_it_prints_the_pools_and_skips_nothing(synth):
    result = run("check", synth().parent, "--strict")
    assert result.exit_code == 0
    assert re.match(r"DaemonSet +training +system\n.*\nnvidia-device-plugin +yes +no\n", result.stdout)
    assert "From cluster.facts: platform lab, Kubernetes 1.34, 2 pools.\n0 errors" in result.stdout


def test_the_findings_are_those_of_synthesis(synth, capsys):
    def build(cluster):
        FeatureDiscovery(cluster, "nfd")
        GpuHealthDaemonSet(cluster, "health", GpuHealthProps(agent=GcmAgent(), priority_class_name=False))
        DevicePlugin(cluster, "plugin", DevicePluginProps(priority_class_name=False))

    folder = synth(build, waive={"grpc-probe": "the gate is on"})
    said = capsys.readouterr().err
    findings = run_json(folder)["findings"]
    texts = [
        f"lab: {f['severity']}: [{f['check']}] {f['object']}\n  {f['problem']}\n  {f['remedy']}\n" for f in findings
    ]
    assert len(texts) >= 2 and "".join(texts) == said
    assert [run("check", folder, *flags).exit_code for flags in ([], ["--strict"])] == [0, 1]


def test_the_apps_order_does_not_decide_which_rival_is_blamed(synth):
    def refusal(names):
        with pytest.raises(ConfigError) as caught:
            synth(lambda cluster: [DevicePlugin(cluster, name, DevicePluginProps(name=name)) for name in names])
        return str(caught.value)

    assert refusal("ab") == refusal("ba")
    assert "[second-plugin] DaemonSet kube-system/b" in refusal("ba")


def test_the_clusters_waivers_hold_for_what_synthesis_did_not_see(synth):
    folder = synth(waive={"agent-priority": "nothing is evicted here"})
    write_yaml(folder / "1-agents/mine.yaml", [daemon_set("mine", priorityClassName="")])
    assert found(folder) == set()
    assert found(folder / "1-agents/mine.yaml") == {("agent-priority", "warning")}


def test_a_workloads_own_platform_travels(synth):
    folder = synth(lambda cluster: DevicePlugin(cluster, "plugin", platform=LAB), platform=platforms.GKE, node_pools=[])
    assert found(folder) == set()
    facts = json.loads((folder / "cluster.facts").read_text())
    (folder / "cluster.facts").write_text(json.dumps(facts | {"workload_platforms": []}))
    assert found(folder) == {("second-plugin", "error"), ("wrong-node", "error")}


@pytest.mark.parametrize("platform", [LAB, *PRESETS.values()], ids=lambda platform: platform.name)
def test_platforms_and_pools_read_back_as_they_were(platform):
    requirements = [{"key": "karpenter.sh/capacity-type", "operator": "In", "values": ["spot"]}]
    pool = NodePool("é", labels={"a": "1"}, taints=["a:NoSchedule"], platform=platform, requirements=requirements)
    assert from_data(NodePool, json.loads(json.dumps(as_data(pool)))) == pool


def test_a_subclass_reads_back_with_its_own_defaults():
    class Ours(Platform):
        kubelet_dir: str = "/mnt/kubelet"
        owner: str = "the platform team"

    assert from_data(Platform, as_data(Ours())).kubelet_dir == "/mnt/kubelet"


def test_a_preset_that_changes_later_does_not_change_the_facts(synth, monkeypatch):
    folder = synth(platform=platforms.AKS)
    monkeypatch.setitem(PRESETS, "aks", platforms.AKS.replace(own_device_plugin=True))
    assert found(folder) == set()
    assert found(folder, "--platform", "aks") == {("second-plugin", "error")}


def test_only_a_gpu_cluster_is_taken_for_one(synth, tmp_path):
    app = GpuApp(tmp_path / "plain")
    DevicePlugin(cdk8s.Chart(app, "lab"), "plugin")
    app.synth()
    views = [
        read_facts(f / "cluster.facts").view(Inventory([], known_agents())) for f in (synth(), tmp_path / "plain/lab")
    ]
    assert [view.from_cluster for view in views] == [True, False]


def test_flags_replace_the_facts(synth, tmp_path):
    nodes = write_nodes(tmp_path / "nodes.json", [gpu_node(labels={"example.com/gpu": "yes"})])
    folder = synth()
    assert list(run_json(folder)["placement"].values()) == [["training"]]
    assert list(run_json(folder, "--nodes", nodes)["placement"].values()) == [["gpu-1"]]
    assert "From cluster.facts: 2 pools." in run("check", folder, "--platform=k3s", "--kubernetes=1.23").stdout


def test_a_generated_file_that_was_edited_is_held_to_the_facts(synth):
    folder = synth(node_pools=[POOLS[0].replace(taints=["team=ml:NoSchedule"])])
    (folder / PLUGIN).write_text((folder / PLUGIN).read_text().replace("key: team", "key: other"))
    assert found(folder) >= {("uncovered-node", "error")}
    (folder / "cluster.facts").unlink()
    result = run("check", folder)
    assert result.exit_code == 0
    assert result.stdout.startswith(
        "Checks that need --nodes, --platform or --kubernetes were skipped.\n0 errors and 0"
    )


def test_a_manifest_of_the_users_is_held_to_the_facts(synth):
    folder = synth()
    ports = {"ports": [{"containerPort": 9400, "hostPort": 9400}]}
    write_yaml(folder / "1-agents/mine.yaml", [daemon_set("mine", container=ports)])
    assert found(folder) == {("host-port", "error")}
    assert run("check", folder).exit_code == 1


def test_true_options_and_other_files_change_no_finding(tmp_path):
    folder = shutil.copytree(ROOT / "dist/eks-mixed", tmp_path / "eks-mixed")
    next(folder.glob("*/daemonset_*worker.yaml")).unlink()
    expected = run_json(folder)["findings"]
    assert "error" in {finding["severity"] for finding in expected}
    nodes = write_nodes(tmp_path / "nodes.json", [node("spare", {"node.kubernetes.io/instance-type": "m5.large"})])
    for options in (["--kubernetes", "1.34"], ["--platform", "eks"], ["--nodes", nodes]):
        assert run_json(folder, *options)["findings"] == expected
    write_yaml(folder / "1-agents/mine.yaml", [config_map("mine", {})])
    assert run_json(folder)["findings"] == expected


def test_given_nodes_are_held_to_the_facts(synth, tmp_path):
    def build(cluster):
        DevicePlugin(cluster, "plugin", DevicePluginProps(affinity=False, node_selector={"team": "ml"}))

    pools = [POOLS[0].replace(labels={"team": "ml"})]
    folder = synth(build, node_pools=pools)
    unknown = gpu_node("odd", {"example.com/gpu": "yes", "node.kubernetes.io/instance-type": "ours"})
    nodes = write_nodes(tmp_path / "nodes.json", [gpu_node(labels={"team": "ml"}), unknown])
    assert found(folder, "--nodes", nodes) == {("uncovered-node", "error")}
    (folder / "cluster.facts").unlink()
    assert found(folder, "--nodes", nodes) == set()


def test_a_part_of_a_cluster_is_not_held_to_its_pools_and_all_its_parts_are(synth):
    folder = synth(lambda cluster: (FeatureDiscovery(cluster, "nfd"), usual(cluster)), platform=platforms.GENERIC)
    assert run_json(folder / PLUGIN) == run_json(folder / "1-agents") == {"findings": [], "placement": {}}
    assert run_json(*sorted(folder.iterdir())) == run_json(folder)
    assert "Give the folder" in run("check", folder / "cluster.facts").stderr


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: re.sub('"format": .', '"format": 99, "new": 1', text), "its format is 99.*Upgrade cdk8s-gpu"),
        (lambda text: re.sub('"format": .', '"format": "2"', text), "damaged: its format is '2'"),
        (lambda text: text[:-40], "cut short"),
        (lambda text: "", "damaged"),
        (lambda text: "[1]", "damaged"),
        (lambda text: text + text, "damaged"),
        (lambda text: "<<<<<<< HEAD\n" + text, "not valid"),
        (lambda text: text.replace('"nvidia"', '"nvida"'), "NodePool.accelerator: got 'nvida'"),
        (lambda text: text.replace('"host_ports"', '"later"'), "later release:\nPlatform has no prop 'later'"),
        (lambda text: text.replace('"node_pools": [', '"node_pools": [7, '), "node_pools"),
    ],
)
def test_facts_that_cannot_be_read_are_refused_with_the_cause(synth, edit, message):
    path = synth() / "cluster.facts"
    path.write_text(edit(path.read_text()))
    result = run("check", path.parent)
    assert (result.exit_code, result.stdout) == (2, "")
    assert re.search(f"(?s)^Error: {path}.*{message}.*run synthesis again", result.stderr)


def test_facts_read_the_same_as_windows_saves_them(synth):
    folder = synth()
    before, path = run_json(folder), folder / "cluster.facts"
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert run_json(folder) == before
    assert (synth() / "cluster.facts").read_bytes().startswith(b"{\n")


def test_synth_yaml_is_the_manifests_alone(synth):
    app = GpuApp()
    usual(GpuCluster(app, "lab", platform=LAB, kubernetes="1.34", node_pools=POOLS))
    assert app.synth_yaml() == "".join(path.read_text() for path in sorted(synth().glob("*/*.yaml")))
