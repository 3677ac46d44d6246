"""Pool files as people keep them: with slips, placeholders, secrets and settings that change what a node runs."""

import json

import pytest
import yaml

from cdk8s_gpu import ConfigError, NodePool, read_node_pools
from cdk8s_gpu.analysis.nodes import drift, nodes_from_pool, with_pool_facts
from cdk8s_gpu.analysis.nodes.listed import node_from_object
from cdk8s_gpu.pool_files.sources import read_node_files, read_nodes
from tests.support.checking import INSTANCE_TYPE, NFD, expression, node, nvidia, run_json, write_nodes, write_yaml
from tests.support.pools import AWS, FILES, eksctl, karpenter, node_class, pools_in, sample

G6 = expression(INSTANCE_TYPE, "In", "g6.xlarge")
PLUGIN_OFF = "[settings.kubelet-device-plugins.nvidia]\nenabled = false\n"
VM_POOL = {"name": "vms", "vmSize": None, "typePropertiesType": "VirtualMachines"}
A100, H100 = "Standard_NC24ads_A100_v4", "Standard_NC40ads_H100_v5"


def hardware_of(pool):
    return {str(each.hardware) for each in nodes_from_pool(pool)}


def with_spec(body, **fields):
    return {**body, "spec": {**body["spec"], **fields}}


@pytest.mark.parametrize(
    ("requirement", "limits", "hardware"),
    [
        (expression(f"{AWS}generation", "Gt", "4"), {"nvidia.com/gpu": 16}, "NVIDIA"),
        (expression(f"{AWS}generation", "Gt", "0"), {"cpu": 8, "aws.amazon.com/neuron": "4"}, "Neuron"),
        (expression(f"{AWS}generation", "Gt", "4"), {"nvidia.com/gpu": "0"}, "no accelerator"),
        (expression(f"{AWS}category", "In", "m"), {"nvidia.com/gpu": 16}, "no accelerator"),
    ],
)
def test_a_limit_on_a_vendors_devices_marks_a_pool_that_allows_them(tmp_path, requirement, limits, hardware):
    (pool,) = pools_in(tmp_path, with_spec(karpenter(requirement), limits=limits), node_class())
    assert hardware_of(pool) == {hardware}


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (eksctl(instancetype="g5.xlarge"), "node group gpu: there is no field 'instancetype'. .* 'instanceType'"),
        (eksctl(instance_type="g5.xlarge"), "Did you mean 'instanceType'"),
        (eksctl(lables={"a": "b"}), "Did you mean 'labels'"),
        (eksctl(instanceSelector={"gpu": 1}), "Did you mean 'gpus'"),
        (eksctl() | {"nodegroups": []}, "Did you mean 'nodeGroups'"),
        (karpenter(G6, taint=[]), "Did you mean 'taints'"),
        (with_spec(karpenter(G6), taints=[]), "`taints` belongs in spec.template.spec"),
        (node_class(userdata=PLUGIN_OFF), "Did you mean 'userData'"),
    ],
)
def test_a_misspelt_or_misplaced_key_is_refused_by_name(tmp_path, document, message):
    with pytest.raises(ConfigError, match=message):
        pools_in(tmp_path, document)


def test_real_fields_that_are_not_read_are_no_typos(tmp_path):
    unread = "instanceName instancePrefix iam ssh tags volumeType minSize subnets releaseVersion preBootstrapCommands"
    group = eksctl(instanceSelector={"vCPUs": 4, "gpus": 1}, **dict.fromkeys(unread.split(), "x"))
    pool = karpenter(G6 | {"minValues": 1}, expireAfter="1h", terminationGracePeriod="1h")
    of_nodes = node_class(subnetSelectorTerms=[], securityGroupSelectorTerms=[], role="r", kubelet={})
    assert len(pools_in(tmp_path, group, with_spec(pool, weight=1, disruption={}), of_nodes)) == 2


@pytest.mark.parametrize(
    "stray",
    [
        karpenter(name="stray") | {"apiVersion": "karpenter.k8s.aws/v1"},
        karpenter(name="stray") | {"kind": "NodePools"},
        eksctl() | {"apiVersion": "eksctl.com/v1alpha5"},
    ],
)
def test_a_pool_of_the_wrong_group_or_kind_in_a_folder_gets_a_warning(tmp_path, capsys, stray):
    write_yaml(tmp_path / "good.yaml", [karpenter()])
    write_yaml(tmp_path / "stray.yaml", [stray])
    assert [pool.name for pool in read_node_pools(tmp_path)] == ["burst"]
    assert "stray.yaml:1: warning: a " in capsys.readouterr().err.replace(":2:", ":1:")


def test_a_broken_file_in_a_folder_stops_the_reading_only_if_it_is_about_pools(tmp_path, capsys):
    write_yaml(tmp_path / "good.yaml", [karpenter()])
    (tmp_path / "template.yaml").write_text("a: {{ .Values.a }\n")
    assert len(read_node_pools(tmp_path)) == 1
    assert "template.yaml: warning: it cannot be read" in capsys.readouterr().err
    (tmp_path / "template.yaml").write_text("apiVersion: karpenter.sh/v1\na: {{ .Values.a }\n")
    with pytest.raises(ConfigError, match=r"template\.yaml:\d: not valid YAML"):
        read_node_pools(tmp_path)


def test_an_accelerator_without_an_agent_is_not_taken_for_none(tmp_path):
    by_family = karpenter(expression(f"{AWS}family", "In", "dl2q"))
    pools = pools_in(tmp_path, eksctl(instanceType="dl1.24xlarge"), by_family)
    live = node_from_object(node("n", resources={"habana.ai/gaudi": "8"}))
    assert [*map(hardware_of, pools), {str(live.hardware)}] == [{"an accelerator that is not supported"}] * 3


@pytest.mark.parametrize(
    ("alias", "user_data", "runs", "warning"),
    [
        ("latest", PLUGIN_OFF, False, ""),
        ("v1.63.0", "[settings]\nkubelet-device-plugins.nvidia = {enabled = false} # Off.", False, ""),
        ("latest", PLUGIN_OFF.replace("false", "true"), True, ""),
        ("latest", PLUGIN_OFF.replace("enabled", "# enabled"), True, ""),
        ("v1.62.1", PLUGIN_OFF, True, "only from Bottlerocket 1.63.0"),
        ("latest", "#!/bin/sh\necho a", True, "userData is not TOML"),
    ],
)
def test_user_data_turns_bottlerockets_plugin_off(tmp_path, capsys, alias, user_data, runs, warning):
    (pool,) = pools_in(tmp_path, karpenter(G6), node_class(f"bottlerocket@{alias}", userData=user_data))
    said = capsys.readouterr().err
    assert (pool.platform.own_device_plugin, warning in said, bool(said)) == (runs, True, bool(warning))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_and_warning_lines_are_read_alike_however_they_were_saved(tmp_path, encoding):
    documents = [karpenter(G6), node_class("bottlerocket@latest", userData=PLUGIN_OFF.replace("\n", "\r\n"))]
    documents += [None, [VM_POOL | {"virtualMachinesProfile": {"scale": {"manual": [{"size": A100}]}}}]]
    text = f"WARNING: a: b\n# A comment.\n{yaml.safe_dump_all(documents)}"
    (tmp_path / "saved").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    pools = read_node_pools(tmp_path / "saved")
    assert pools == pools_in(tmp_path, *documents)
    assert (pools[0].platform.own_device_plugin, pools[1].accelerator) == (False, "nvidia")


def test_eksctl_turns_bottlerockets_plugin_off(tmp_path):
    settings = {"settings": {"kubelet-device-plugins": {"nvidia": {"enabled": False}}}}
    (pool,) = pools_in(tmp_path, eksctl(instanceType="g6.xlarge", amiFamily="Bottlerocket", bottlerocket=settings))
    assert (pool.platform.own_device_plugin, pool.platform.injection_needs_sys_admin) == (False, True)


@pytest.mark.parametrize(
    ("ami_type", "instance_type", "has_driver"),
    [
        ("BOTTLEROCKET_x86_64", "inf2.xlarge", True),
        ("AL2023_x86_64_STANDARD", "inf2.xlarge", False),
        ("AL2023_x86_64_NEURON", "g6.xlarge", False),
        ("AL2_x86_64_GPU", "inf2.xlarge", True),
    ],
)
def test_an_image_has_the_driver_only_of_its_vendor(tmp_path, ami_type, instance_type, has_driver):
    group = {"nodegroupName": "a", "amiType": ami_type, "instanceTypes": [instance_type]}
    assert pools_in(tmp_path, {"nodegroup": group})[0].has_driver is has_driver


@pytest.mark.parametrize(
    ("term", "has_driver"),
    [
        ({"name": "amazon-eks-node-al2023-x86_64-standard-1.34-*"}, False),
        ({"name": "amazon-eks-node-al2023-x86_64-nvidia-1.34-*"}, True),
        ({"ssmParameter": "/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended"}, False),
        ({"name": "amazon-eks-node-al2023-x86_64-*"}, None),
        ({"name": "our-standard-image"}, None),
    ],
)
def test_the_name_of_one_of_awss_images_tells_whether_it_has_the_driver(tmp_path, term, has_driver):
    (pool,) = pools_in(tmp_path, karpenter(G6), node_class(amiFamily="AL2023", amiSelectorTerms=[term]))
    assert (pool.has_driver if "has_driver" in pool.model_fields_set else None) is has_driver


@pytest.mark.parametrize(
    ("scale", "sizes"),
    [
        ({"manual": [{"size": A100, "count": 2}]}, [A100]),
        ({"manual": [{"sizes": [A100, H100]}]}, [A100, H100]),
        ({"manual": None, "autoscale": {"size": H100}}, [H100]),
    ],
)
def test_an_aks_pool_of_virtual_machines_is_read(tmp_path, scale, sizes):
    (pool,) = pools_in(tmp_path, [VM_POOL | {"virtualMachinesProfile": {"scale": scale}}])
    assert ([each.labels[INSTANCE_TYPE] for each in nodes_from_pool(pool)], pool.accelerator) == (sizes, "nvidia")


def test_the_warning_that_az_prints_first_is_named_and_passed_over(tmp_path, capsys):
    (tmp_path / "az.json").write_text("WARNING: Altered by: aks-preview\n" + (FILES / "az.json").read_text())
    assert read_node_pools(tmp_path / "az.json") == read_node_pools(FILES / "az.json")
    assert "az.json:1: the WARNING" in capsys.readouterr().err


@pytest.mark.parametrize("read", [read_node_pools, read_nodes])
def test_a_cluster_config_without_groups_says_where_the_pools_are(tmp_path, read):
    config = eksctl() | {"managedNodeGroups": None, "autoModeConfig": {"enabled": True}}
    with pytest.raises(ConfigError, match=r"has no managedNodeGroups .* Auto Mode .* `kubectl get nodepools"):
        read(write_yaml(tmp_path / "cluster.yaml", [config]))


def test_a_placeholder_is_a_value_that_is_not_known(tmp_path, capsys):
    taint = {"key": "team", "value": "${TEAM}", "effect": "NoSchedule"}
    pool = karpenter(G6, expression("zone", "In", "${A}", "b"), labels={"image": "${family}"}, taints=[taint])
    config = eksctl(name="${GROUP}", instanceType="g6.xlarge") | {"metadata": {"name": "${CLUSTER}"}}
    first, second = pools_in(tmp_path, pool, node_class(), config)
    assert "${NAME} is taken as not known" in capsys.readouterr().err
    (new,) = nodes_from_pool(first)
    assert (new.labels["image"], new.labels["zone"], hardware_of(second)) == ("?", "?", {"NVIDIA"})
    labels = {**first.labels, "image": "a", "zone": "c"}
    assert drift(node_from_object(node("n", labels, ["team=ml:NoSchedule"])), first) == []
    plugin = nvidia(nodeSelector={INSTANCE_TYPE: "g6.xlarge"}, tolerations=[{"key": "team", "value": "ml"}])
    assert run_json(write_yaml(tmp_path / "a.yaml", [plugin]), "--nodes", tmp_path / "pools.yaml")["findings"] == []


def documents_with_every_setting():
    settings = {"settings": {"kubelet-device-plugins": {"nvidia": {"enabled": False}}}}
    yield from ([*yaml.safe_load_all(path.read_text())] for path in sorted(FILES.iterdir()))
    yield [with_spec(karpenter(), limits={"nvidia.com/gpu": 4}), node_class("bottlerocket@latest", userData=PLUGIN_OFF)]
    yield [eksctl(amiFamily="Bottlerocket", bottlerocket=settings, launchTemplate={}, instanceMarketOptions={})]
    yield [[VM_POOL | {"virtualMachinesProfile": {"scale": {"autoscale": [{"sizes": [A100, H100]}]}}}]]
    yield [sample("nodegroup.json")["nodegroup"]]


@pytest.mark.parametrize("documents", list(documents_with_every_setting()))
def test_the_fields_that_are_kept_give_the_same_nodes(tmp_path, documents):
    whole = read_node_files([write_yaml(tmp_path / "whole.yaml", documents)], None, None)
    (kept,) = whole.pool_files.values()
    (tmp_path / "kept.json").write_text(json.dumps(kept))
    assert read_nodes(tmp_path / "kept.json") == whole.nodes


def test_several_lists_and_folders_are_read_together(tmp_path):
    write_yaml(tmp_path / "pools/gpu.yaml", [karpenter(G6)])
    of_nodes = write_yaml(tmp_path / "class.yaml", [node_class("bottlerocket@latest")])
    lists = [write_nodes(tmp_path / f"{name}.json", [node(name, {"karpenter.sh/nodepool": "burst"})]) for name in "ab"]
    nodes = read_nodes([tmp_path / "pools", *lists, of_nodes])
    assert [(each.name, str(each.hardware), each.platform.name) for each in nodes] == [
        (name, "NVIDIA", "eks-bottlerocket") for name in ("a", "b", "burst")
    ]


@pytest.mark.parametrize(
    ("labels", "hardware", "count"),
    [
        ({"pool": "gpu"}, "NVIDIA", 8),
        ({"pool": "gpu", f"{NFD}cpu-model.id": "1"}, "NVIDIA", 8),
        ({"pool": "gpu", "nvidia.com/gpu.count": "7"}, "NVIDIA", 7),
        ({"pool": "gpu", INSTANCE_TYPE: "m6i.large"}, "no accelerator", None),
        ({"pool": "system"}, "no accelerator", None),
        ({"pool": "gpu", "rack": "cpu"}, "hardware unknown", None),
        ({}, "hardware unknown", None),
        ({INSTANCE_TYPE: "p5.48xlarge"}, "NVIDIA", 8),
        ({INSTANCE_TYPE: "p9.96xlarge", f"{AWS}gpu-count": "16"}, "NVIDIA", 16),
    ],
)
def test_a_node_has_what_it_shows_and_else_what_its_pool_declares(labels, hardware, count):
    pools = [
        NodePool("gpu", accelerator="nvidia", gpu_count=8, labels={"pool": "gpu"}),
        NodePool("system", accelerator=False, labels={"pool": "system"}),
        NodePool("rack", accelerator=False, labels={"rack": "cpu"}),
    ]
    (listed,) = with_pool_facts([node_from_object(node("n", labels))], pools)
    assert (str(listed.hardware), listed.hardware.gpu_count) == (hardware, count)


@pytest.mark.parametrize(("size", "virtual"), [("Standard_ND96isr_MI300X_v5", True), (A100, False)])
def test_some_sizes_have_virtual_functions(tmp_path, size, virtual):
    (declared,) = nodes_from_pool(*pools_in(tmp_path, [{"name": "a", "vmSize": size}]))
    assert declared.hardware.virtual is node_from_object(node("n", {INSTANCE_TYPE: size})).hardware.virtual is virtual
