"""The RDMA plugin: what it renders, and what the checks read in anyone's config."""

import json

import pytest

from cdk8s_gpu import (
    ConfigError,
    DevicePlugin,
    DevicePluginProps,
    FeatureDiscovery,
    GpuApp,
    GpuCluster,
    NodePool,
    RdmaPlugin,
    RdmaResource,
    platforms,
)
from tests.support.checking import (
    NFD,
    config_map,
    cpu_node,
    daemon_set,
    findings,
    gpu_node,
    mount,
    nfd,
    placed,
    the_finding,
)
from tests.support.pods import host_mounts
from tests.support.rendering import render

NAME, CAPABLE = "rdma-shared-device-plugin", {f"{NFD}rdma.capable": "true"}
ENTRY = {"resourceName": "hca", "rdmaHcaMax": 10, "selectors": {"vendors": ["15b3"]}}


def rdma(*resources, **props):
    return DevicePlugin, DevicePluginProps(
        plugin=RdmaPlugin(**({"resources": resources} if resources else {})), **props
    )


def config_of(objects):
    return json.loads(objects.one("ConfigMap")["data"]["config.json"])


def theirs(config=None, name="rdma", **pod):
    text = config if isinstance(config, str) else json.dumps(config or {"configList": [ENTRY]})
    plugin = daemon_set(name, "ghcr.io/mellanox/k8s-rdma-shared-dev-plugin", **pod)
    return [mount(plugin, name, "/k8s-rdma-shared-dev-plugin"), config_map(name, {"config.json": text})]


def test_by_default_it_takes_mellanox_cards_whatever_their_names():
    (entry,) = config_of(render(rdma()))["configList"]
    assert entry == {
        "resourceName": "shared",
        "resourcePrefix": "rdma",
        "rdmaHcaMax": 64,
        "selectors": {"vendors": ["15b3"]},
    }


def test_selectors_have_the_plugins_spelling_and_other_cards_widen_the_affinity():
    resource = RdmaResource("a", device_ids=["159B"], drivers=["ice"], interface_names=["ens1"], link_types=["ether"])
    objects, nodes = render(rdma(resource)), [gpu_node(labels={f"{NFD}rdma.available": "true"})]
    expected = {"deviceIDs": ["159b"], "drivers": ["ice"], "ifNames": ["ens1"], "linkTypes": ["ether"]}
    assert config_of(objects)["configList"][0]["selectors"] == expected
    assert (placed(objects, nodes)[NAME], placed(render(rdma()), nodes)[NAME]) == (["gpu-1"], [])


def test_the_report_says_how_many_pods_share_the_cards(tmp_path):
    app = GpuApp(tmp_path)
    cluster = GpuCluster(app, "lab", node_pools=[NodePool("gpus", accelerator="nvidia", labels=CAPABLE)])
    DevicePlugin(cluster, "rdma", rdma(RdmaResource("ib", max_pods=8))[1])
    app.synth()
    assert "`rdma/ib`: count not known (shared, 8 replicas each)" in (tmp_path / "lab/PLACEMENT.md").read_text()


def test_where_the_kubelets_root_has_moved_it_has_no_registry_since_it_would_name_a_socket_that_is_not_there():
    registry = "/var/lib/kubelet/plugins_registry"
    assert host_mounts(render(rdma()).pod())[registry] == registry
    for platform in (platforms.K0S, platforms.MICROK8S):
        assert host_mounts(render(rdma(), platform=platform).pod()).keys() == {
            "/var/lib/kubelet/device-plugins",
            "/dev",
        }


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: RdmaResource("a", link_types=["ethernet"]), "ether"),
        (lambda: RdmaResource("hca-a"), "no hyphen"),
        (lambda: RdmaResource("a", prefix="kubernetes.io"), "a prefix of your own"),
        (lambda: RdmaResource("a", vendors=["mellanox"]), "hexadecimal"),
        (lambda: RdmaResource("a", vendors="15b3"), "vendors"),
        (lambda: RdmaPlugin(resources=[]), "resources"),
        (lambda: RdmaPlugin(resources=[RdmaResource("a"), RdmaResource("a", prefix="b")]), "two are called 'a'"),
    ],
)
def test_settings_that_cannot_work_are_refused(make, message):
    with pytest.raises(ConfigError, match=message):
        make()


@pytest.mark.parametrize(
    ("config", "mistake"),
    [
        ('{"configList": [],}', "not JSON"),
        ("[]", "at least one"),
        ({"configList": []}, "at least one"),
        ({"configList": [ENTRY], "periodicUpdateInterval": -1}, "periodicUpdateInterval"),
        ({"configList": [ENTRY | {"resourceName": "hca-a"}]}, "only letters"),
        ({"configList": [ENTRY, ENTRY | {"resourcePrefix": "other"}]}, "used twice"),
        ({"configList": [ENTRY | {"rdmaHcaMax": "10"}]}, "rdmaHcaMax"),
        ({"configList": [ENTRY | {"devices": ["ib0"]}]}, "either selectors or devices"),
        ({"configList": [ENTRY | {"selectors": {"vendors": []}}]}, "either selectors or devices"),
        ({"configList": [ENTRY | {"selectors": {"vendors": "15b3"}}]}, "list of strings"),
    ],
)
def test_anyones_config_on_which_it_exits_is_an_error(config, mistake):
    finding = the_finding("agent-config", theirs(config))
    assert (finding.severity, mistake in finding.problem) == ("error", True)


def test_a_config_that_go_would_read_or_that_is_not_in_the_input_passes():
    assert not findings(None, theirs({"ConfigList": [{"resourcename": "a", "selectors": None, "devices": ["ib0"]}]}))
    assert not findings("agent-config", theirs()[:1])


def test_two_plugins_are_rivals_only_for_one_resource():
    other = {"configList": [ENTRY | {"resourceName": "other"}]}
    assert not findings("second-plugin", [*theirs(), *theirs(other, "second")])
    assert "rdma/hca" in the_finding("second-plugin", [*theirs(), *theirs(name="second")]).problem
    with pytest.raises(ConfigError, match="offers rdma/shared"):
        render(rdma(), rdma(name="second"))


def test_a_gpu_nodes_taint_is_tolerated_by_ours_and_reported_of_theirs():
    nodes = [
        gpu_node(labels=CAPABLE, taints=["nvidia.com/gpu=true:NoSchedule"]),
        cpu_node(labels=CAPABLE, taints=["db:NoSchedule"]),
    ]
    assert placed(render(rdma()), nodes)[NAME] == ["gpu-1"]
    finding = the_finding("uncovered-node", theirs(), nodes)
    assert finding.severity == "error"
    assert finding.problem.startswith("No RDMA device plugin runs on node gpu-1.")


def test_without_nfd_its_label_never_comes(capsys):
    pools = [NodePool("gpus", accelerator="nvidia")]
    render(FeatureDiscovery, DevicePlugin, rdma(), node_pools=pools)
    assert capsys.readouterr().err == ""
    render(rdma(), node_pools=pools)
    assert "the input has no Node Feature Discovery" in capsys.readouterr().err


@pytest.mark.parametrize("nodes", [[], [NodePool("gpus", accelerator="nvidia")], [gpu_node(labels=CAPABLE)]])
def test_a_label_that_nfd_no_longer_writes_is_reported_once(nodes):
    objects = [nfd(), *theirs(nodeSelector={f"{NFD}custom-rdma.available": "true"})]
    assert "custom-rdma.available" in the_finding("unwritten-label", objects, nodes).problem
