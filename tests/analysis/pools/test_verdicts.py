"""What `check`, `diff`, `init` and synthesis make of declared pools. Most cases are reported faults."""

import pytest

from cdk8s_gpu import (
    ConfigError,
    DevicePlugin,
    FeatureDiscovery,
    GpuApp,
    GpuCluster,
    NodePool,
    NvidiaGpuOperator,
    NvidiaGpuOperatorProps,
    platforms,
    read_node_pools,
)
from tests.support.checking import (
    INSTANCE_TYPE,
    daemon_set,
    expression,
    nfd,
    node,
    nvidia,
    pci_rule,
    required,
    run,
    run_json,
    write_nodes,
    write_yaml,
)
from tests.support.pools import AUTO_CLASS, AWS, FILES, eksctl, karpenter, node_class, pools_in, sample
from tests.support.rendering import render

G6 = expression(f"{AWS}family", "In", "g6")
IN_POOL = {"karpenter.sh/nodepool": "burst"}
ON_NVIDIA = {f"{AWS}gpu-manufacturer": "nvidia"}
TEAM = {"key": "example.com/team", "value": "vision", "effect": "NoSchedule"}
GPU_TAINT = [{"key": "nvidia.com/gpu", "operator": "Exists"}]


@pytest.fixture
def check(tmp_path):
    def check(agents, *pools):
        """The JSON report, with its findings also as lines of text."""
        nodes = write_yaml(tmp_path / "pools.yaml", pools)
        report = run_json(write_yaml(tmp_path / "agents.yaml", agents), "--nodes", nodes)
        return report | {"lines": [f"{f['severity']} {f['check']}: {f['problem']}" for f in report["findings"]]}

    return check


def test_a_pools_taint_keeps_the_plugin_off(check):
    pool = karpenter(G6, taints=[TEAM], nodeClassRef=None)
    assert check([nvidia(nodeSelector=IN_POOL, tolerations=[])], pool)["lines"] == [
        "error uncovered-node: No NVIDIA device plugin runs on pool burst. "
        "This DaemonSet does not tolerate the taint example.com/team=vision:NoSchedule."
    ]
    cleared = check([nvidia(nodeSelector=IN_POOL)], pool)
    assert (cleared["lines"], cleared["placement"]) == ([], {"kube-system/plugin": ["burst"]})


@pytest.mark.parametrize(
    ("selector", "skipped"),
    [
        ({"karpenter.sh/capacity-type": "on-demand"}, "burst (spot)"),
        ({INSTANCE_TYPE: "p5.48xlarge"}, "burst (p5.4xlarge)"),
        ({"karpenter.sh/nodepool": "other"}, "burst"),
    ],
)
def test_the_plugin_must_reach_each_kind_of_node(check, selector, skipped):
    pool = karpenter(
        expression(f"{AWS}family", "In", "p5"), expression("karpenter.sh/capacity-type", "In", "spot", "on-demand")
    )
    (line,) = check([nvidia(nodeSelector=selector)], pool)["lines"]
    assert line.startswith(f"error uncovered-node: No NVIDIA device plugin runs on pool {skipped}. ")


def test_a_gpu_pool_in_a_cluster_with_no_plugin_is_reported(tmp_path, capsys):
    render(FeatureDiscovery, platform=platforms.EKS, node_pools=pools_in(tmp_path, karpenter(G6), node_class()))
    assert "Nothing offers nvidia.com/gpu on pool burst" in capsys.readouterr().err


def test_the_operator_cannot_install_a_driver_on_a_pool_of_amazon_linux(tmp_path):
    settings = {"platform": platforms.EKS, "node_pools": pools_in(tmp_path, karpenter(G6), node_class())}
    with pytest.raises(ConfigError, match=r"pool burst.*no driver image for Amazon Linux"):
        render(FeatureDiscovery, (NvidiaGpuOperator, NvidiaGpuOperatorProps(driver=True)), **settings)
    spec = render(FeatureDiscovery, NvidiaGpuOperator, **settings).one("ClusterPolicy")["spec"]
    assert (spec["driver"]["enabled"], spec["toolkit"]["enabled"]) == (False, False)


def test_a_general_pool_that_does_not_exclude_gpus_gets_a_note_and_no_error(check):
    plugin = nvidia(nodeSelector={"karpenter.sh/nodepool": "gpu"})
    report = check([plugin], karpenter(expression(f"{AWS}generation", "Gt", "4")))
    assert report["lines"] == []
    assert report["notes"] == [
        "Pool burst: the requirements do not exclude NVIDIA accelerators, "
        "so Karpenter may launch such nodes. They were not checked."
    ]
    assert "notes" not in check([plugin], karpenter(expression(f"{AWS}category", "In", "c", "m")))


def test_requirements_that_contradict_get_a_note(check):
    report = check([nvidia(nodeSelector=ON_NVIDIA)], karpenter(G6, expression(f"{AWS}gpu-name", "In", "h100")))
    assert "no instance type that is known here meets the requirements" in report["notes"][0]


def test_a_startup_taint_is_neither_gone_nor_permanent(check):
    agents = [nvidia(nodeSelector=IN_POOL, tolerations=[]), daemon_set("remover", tolerations=[{"operator": "Exists"}])]
    report = check(agents, karpenter(G6, startupTaints=[{"key": "example.com/booting", "effect": "NoSchedule"}]))
    (line,) = report["lines"]
    assert line.startswith("warning unready-pool") and "example.com/booting" in line


def test_only_a_plugin_deadlocks_by_waiting_for_an_initialised_node(check):
    selector = {"karpenter.sh/initialized": "true"}
    report = check([nvidia(nodeSelector=selector), daemon_set(nodeSelector=selector)], karpenter(G6))
    (line,) = report["lines"]
    assert "needs karpenter.sh/initialized, which Karpenter sets only once this plugin" in line
    assert report["placement"] == {"kube-system/plugin": [], "kube-system/agent": ["burst"]}


def test_a_fraction_of_a_gpu_is_nvidia_hardware(check):
    plugin = nvidia(nodeSelector={}, affinity=required(expression(f"{AWS}gpu-count", "Gt", "0")))
    (line,) = check([plugin], karpenter(expression(f"{AWS}family", "In", "g6", "g6f")))["lines"]
    assert "No NVIDIA device plugin runs on pool burst (g6f.large, g6f.xlarge, g6f.2xlarge and 1 more)." in line


@pytest.mark.parametrize(
    "wanted", [expression(INSTANCE_TYPE, "In", "g4ad.xlarge"), expression(f"{AWS}category", "In", "g")]
)
def test_g4ad_is_amd_hardware(check, wanted):
    amd = daemon_set("amd", "rocm/k8s-device-plugin:1.31.0.7", nodeSelector={"karpenter.sh/nodepool": "other"})
    uncovered, wrong = check([nvidia(nodeSelector=IN_POOL), amd], karpenter(wanted))["lines"]
    assert uncovered.startswith("error uncovered-node: No AMD device plugin runs on pool burst")
    assert wrong.startswith("warning wrong-node: This NVIDIA plugin runs on pool burst")


def test_a_gke_gpu_pool_is_taken_to_get_the_gpu_taint(tmp_path, capsys):
    pool = sample("gcloud.json")[1]
    del pool["config"]["taints"]
    (read,) = read_node_pools(write_yaml(tmp_path / "pools.yaml", [[pool]]))
    assert read.taints == ("nvidia.com/gpu=present:NoSchedule",)
    assert "GKE may add nvidia.com/gpu=present:NoSchedule, so it is assumed" in capsys.readouterr().err


def test_a_gke_gpu_pool_has_the_users_taint_and_gkes(capsys):
    taints = read_node_pools(FILES / "gcloud.json")[1].taints
    assert taints == ("example.com/team=vision:NoSchedule", "nvidia.com/gpu=present:NoSchedule")
    assert capsys.readouterr().err == ""


def test_an_aks_spot_pool_at_zero_nodes_has_the_spot_taint(check):
    plugin = nvidia(nodeSelector={"agentpool": "spotgpu"}, tolerations=[{"key": "sku", "operator": "Exists"}])
    (line,) = check([plugin], sample("az.json"))["lines"]
    assert line.endswith("does not tolerate the taint kubernetes.azure.com/scalesetpriority=spot:NoSchedule.")


def test_a_taint_that_is_added_to_a_node_group_fails_before_any_node_exists(check):
    plugin = nvidia(nodeSelector={"eks.amazonaws.com/nodegroup": "training"}, tolerations=GPU_TAINT)
    tainted = sample("nodegroup.json")
    assert check([plugin], {"nodegroup": tainted["nodegroup"] | {"taints": []}})["lines"] == []
    assert check([plugin], tainted)["lines"][0].startswith("error uncovered-node")


def test_eksctls_own_plugin_is_no_cover(check):
    report = check([nvidia(nodeSelector={"a": "b"})], eksctl(instanceType="g6.xlarge"))
    assert report["lines"][0].startswith("error uncovered-node: No NVIDIA device plugin runs on pool gpu.")
    assert "eksctl may have installed device plugins of its own" in report["notes"][0]


def test_an_image_with_a_plugin_of_its_own_takes_no_second(check):
    plugin = nvidia(nodeSelector=IN_POOL)
    auto = karpenter(expression(INSTANCE_TYPE, "In", "g6.xlarge"), nodeClassRef=AUTO_CLASS)
    for pools in ([karpenter(G6), node_class("bottlerocket@latest")], [auto]):
        (line,) = check([plugin], *pools)["lines"]
        assert line.startswith("error second-plugin")
        assert line.endswith("on pool burst.")


def test_the_table_has_a_column_for_each_verdict_and_counts_no_nodes(check, tmp_path):
    check([nvidia(), nfd(), pci_rule()], karpenter(expression(f"{AWS}family", "In", "g6", "m7i")))
    table = run("check", tmp_path / "agents.yaml", "--nodes", tmp_path / "pools.yaml").stdout
    header, description = table.split("\n")[:2]
    assert " ".join(header.split()) == "DaemonSet burst burst"
    assert description.split() == ["pool,", "NVIDIA", "pool,", "no", "accelerator"]


def test_diff_names_the_pool_that_loses_its_plugin(tmp_path):
    old, new = (write_yaml(tmp_path / f"{n}.yaml", [nvidia(nodeSelector={"team": n})]) for n in ("vision", "speech"))
    result = run("diff", old, new, "--nodes", FILES / "karpenter.yaml")
    assert result.exit_code == 1
    assert "inference" in result.stdout
    assert "xlarge" not in result.stdout.splitlines()[0]


@pytest.mark.parametrize("path", sorted(FILES.iterdir()), ids=lambda path: path.name)
def test_init_starts_from_a_pool_file(tmp_path, path):
    assert run("init", tmp_path, "--nodes", path).exit_code == 0
    assert any("read_node_pools(" in module.read_text() for module in tmp_path.glob("clusters/*.py"))


def test_at_synthesis_agents_tolerate_a_read_pools_taints_and_are_checked_against_it():
    facts = {"platform": platforms.EKS, "node_pools": read_node_pools(FILES / "karpenter.yaml")}
    keys = {toleration["key"] for toleration in render(DevicePlugin, **facts).pod()["tolerations"]}
    assert ("example.com/team" in keys, "node.cilium.io/agent-not-ready" in keys) == (True, False)
    with pytest.raises(ConfigError, match=r"(?s)\[second-plugin\].*on pool serving\."):
        render(
            FeatureDiscovery, DevicePlugin, platform=platforms.EKS, node_pools=read_node_pools(FILES / "eksctl.yaml")
        )


def test_a_listed_node_that_shows_no_hardware_yet_has_its_pools(tmp_path):
    app = GpuApp(tmp_path / "dist")
    pools = [
        NodePool(name, accelerator=vendor, labels={"pool": name}) for name, vendor in (("a", False), ("b", "nvidia"))
    ]
    cluster = GpuCluster(app, "c", node_pools=pools)
    FeatureDiscovery(cluster, "nfd")
    NvidiaGpuOperator(cluster, "operator")
    app.synth()
    nodes = write_nodes(
        tmp_path / "nodes.json", [node("a-0", {"pool": "a"}), node("b-0", {"pool": "b"}, ["stray:NoSchedule"])]
    )
    findings = run_json(tmp_path / "dist", "--nodes", nodes)["findings"]
    (uncovered,) = (finding for finding in findings if finding["check"] == "uncovered-node")
    assert uncovered["severity"] == "error"
    assert uncovered["problem"].startswith("No NVIDIA device plugin runs on node b-0.")


def test_the_output_of_kubectl_describe_is_refused_with_the_command_to_run(tmp_path):
    described = (
        "Name:    a\nRoles:   <none>\nLabels:  a=b\n         c=d\nAnnotations:   node.alpha.kubernetes.io/ttl: 0\n"
    )
    (tmp_path / "nodes.txt").write_text(described)
    result = run("check", write_yaml(tmp_path / "agents.yaml", [nvidia()]), "--nodes", tmp_path / "nodes.txt")
    assert result.exit_code == 2
    assert "is the output of `kubectl describe`. Give the output of `kubectl get nodes -o json`" in result.stderr
    assert "YAML" not in result.stderr


@pytest.mark.parametrize(
    ("changes", "note"),
    [
        ({"instanceTypes": ["dl1.24xlarge"]}, "Intel Gaudi is an accelerator that is not supported"),
        ({"amiType": "CUSTOM", "instanceTypes": None}, "the instance type is not known"),
    ],
)
def test_what_a_node_group_lacks_or_leaves_open_gets_a_note(check, changes, note):
    (seen,) = check([daemon_set()], {"nodegroup": sample("nodegroup.json")["nodegroup"] | changes})["notes"]
    assert seen.startswith(f"Pool training: {note}")
