"""PLACEMENT.md says what each pool gets, and changes only for a reason."""

import pytest
from markdown_it import MarkdownIt

from cdk8s_gpu import (
    DevicePlugin,
    DevicePluginProps,
    FeatureDiscovery,
    GcmAgent,
    GpuApp,
    GpuCluster,
    GpuHealthDaemonSet,
    GpuHealthProps,
    HyperPodAgent,
    Images,
    NodeAgent,
    NodeAgentProps,
    NodePool,
    NvidiaConfig,
    NvidiaPlugin,
    platforms,
)
from cdk8s_gpu.agents.nvidia_plugin.description import PLUGIN
from tests.support.tools import ROOT

TRAINING = NodePool("training", accelerator="nvidia", gpu_count=8)
SHARED = TRAINING.replace(name="shared", labels={"nvidia.com/device-plugin.config": "sliced"})
SYSTEM = NodePool("system", accelerator=False)
NFD = (FeatureDiscovery, None)


def plugin(**settings):
    return DevicePlugin, DevicePluginProps(plugin=NvidiaPlugin(**settings))


@pytest.fixture
def report(tmp_path):
    def report(*constructs, **facts):
        app = GpuApp(tmp_path)
        cluster = GpuCluster(app, "lab", **facts)
        for index, (construct, props) in enumerate(constructs):
            construct(cluster, str(index), props)
        app.synth()
        return (tmp_path / "lab/PLACEMENT.md").read_text(encoding="utf-8")

    return report


def rows(text, pool):
    """From each job in the pool's section to its other cells."""
    lines = text.partition(f"## `{pool}`\n")[2].partition("\n## ")[0].splitlines()
    table = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line.startswith("|")]
    return {job: cells for job, *cells in table[2:]}


def test_each_pool_gets_the_config_that_its_label_chooses(report):
    text = report(NFD, plugin(configs={"sliced": NvidiaConfig(time_slicing=4)}), node_pools=[TRAINING, SHARED, SYSTEM])
    who = ["NVIDIA plugin (`nvidia-device-plugin`)", f"`{PLUGIN.image.rpartition(':')[2]}`"]
    assert rows(text, "training")["device plugin"] == [*who, "`nvidia.com/gpu`: 8 (not shared)"]
    assert rows(text, "shared")["device plugin"][2] == "`nvidia.com/gpu`: 32 (8 devices, time-sliced, 4 replicas each)"
    assert rows(text, "shared")["health agent"][0] == "**nobody**"
    assert list(rows(text, "system")) == ["NFD worker"]
    example = "\n".join(line for line in text.partition("## `shared`")[2].splitlines() if line.startswith("|"))
    assert example.partition("\n| NFD")[0] in (ROOT / "docs/output.md").read_text()


def test_a_health_check_that_is_turned_off_leaves_the_report(report):
    def conditions(**checks):
        text = report(NFD, (GpuHealthDaemonSet, GpuHealthProps(agent=GcmAgent(**checks))), node_pools=[TRAINING])
        return set(rows(text, "training")["health agent"][2].split("<br>"))

    assert conditions() - conditions(xid_check=False) == {"`GcmXidErrorsProblem`"}


def test_two_daemon_sets_with_one_job_share_a_row(report):
    agents = [(NodeAgent, NodeAgentProps(name=name, image="a/b:1", accelerator=False, job="logs")) for name in "ba"]
    assert rows(report(*agents, node_pools=[SYSTEM]), "system") == {"logs": ["`a`<br>`b`", "`1`<br>`1`", ""]}


def test_it_says_what_is_not_known(report):
    pools = [NodePool("p5", labels={"node.kubernetes.io/instance-type": "ml.p5.48xlarge"}), NodePool("odd")]
    health = GpuHealthDaemonSet, GpuHealthProps(agent=HyperPodAgent("us-east-1"))
    text = report(health, node_pools=pools, platform=platforms.HYPERPOD.replace(own_device_plugin=True))
    assert rows(text, "p5")["device plugin"] == [
        "the platform, `hyperpod`",
        "not known",
        "`nvidia.com/gpu`: count not known (sharing not known)",
    ]
    assert rows(text, "p5")["health agent"][2] == "its checks are not known"
    assert "## `odd`\n\nThe hardware is not known." in text
    assert "not known where these run" in report(plugin())


def test_a_doubt_is_shown_with_its_reason(report):
    selective = DevicePlugin, DevicePluginProps(node_selector={"cloud.google.com/gke-accelerator": "nvidia-l4"})
    text = report(selective, node_pools=[TRAINING], platform=platforms.GKE.replace(own_device_plugin=False))
    who = rows(text, "training")["device plugin"][0]
    assert who.startswith("**maybe** NVIDIA plugin") and "gke-accelerator" in who


def test_kinds_of_node_that_differ_get_a_section_each(report):
    types = {"key": "node.kubernetes.io/instance-type", "operator": "In", "values": ["g5.xlarge", "p5.48xlarge"]}
    text = report(NFD, plugin(), node_pools=[NodePool("burst", requirements=[types])], platform=platforms.EKS)
    counts = [rows(text, f"burst ({name})")["device plugin"][2] for name in types["values"]]
    assert counts == ["`nvidia.com/gpu`: 1 (not shared)", "`nvidia.com/gpu`: 8 (not shared)"]


def test_nothing_changes_without_a_reason(report):
    before = report(NFD, plugin(), node_pools=[TRAINING, SYSTEM])
    tuned = DevicePlugin, DevicePluginProps(labels={"team": "ml"}, extra_env={"A": "b"})
    pools = [SYSTEM, TRAINING.replace(taints=["team=ml:NoSchedule"])]
    assert report(tuned, NFD, node_pools=pools, namespace="gpu", images=Images(registry="mirror.example")) == before
    assert report(NFD, plugin(), node_pools=[*pools, TRAINING.replace(name="zone-b")]).startswith(before)
    after = report(NFD, plugin(time_slicing=2), node_pools=pools)
    assert sum(old != new for old, new in zip(before.splitlines(), after.splitlines(), strict=True)) == 1


@pytest.mark.parametrize("text", ["a|b", r"a\|b", "`x` <b>*y*</b> [z](u) &amp;", "# é\\"])
def test_users_text_stays_text(report, text):
    platform = platforms.GKE.replace(name=text)
    agent = NodeAgent, NodeAgentProps(name="a", image="a/b:1", accelerator=False, annotations={"cdk8s-gpu/job": text})
    written = report(agent, node_pools=[TRAINING.replace(name=text)], platform=platform)
    tokens = MarkdownIt("commonmark").enable("table").parse(written)
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inline for child in children} <= {
        *("text", "code_inline", "softbreak", "strong_open", "strong_close")
    }
    shown = ["".join(child.content for child in children) for children in inline]
    assert shown.count(text) == 2, "the pool's heading, and the job's cell"
    assert {f"Platform: {text}", f"the platform, {text}"} <= set(shown)


def test_a_pools_notes_stand_in_its_own_section(report):
    spot = {"key": "karpenter.sh/capacity-type", "operator": "In", "values": ["spot"]}
    unknown = NodePool("training", requirements=[spot])
    before, _, after = report(NFD, plugin(), node_pools=[SYSTEM, unknown]).partition("## `training`")
    assert "Note" not in before
    assert "Note on `training`: the instance type is not known" in after
