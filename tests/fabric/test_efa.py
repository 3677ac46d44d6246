"""The EFA plugin: what it renders, and which nodes the checks expect it on."""

import pytest

from cdk8s_gpu import ConfigError, DevicePlugin, DevicePluginProps, EfaPlugin, FeatureDiscovery, NodePool, platforms
from tests.support.checking import (
    ANY_TAINT,
    INSTANCE_TYPE,
    daemon_set,
    expression,
    findings,
    node,
    nvidia,
    placed,
    required,
    run,
    the_finding,
    write_nodes,
    write_yaml,
)
from tests.support.pods import host_mounts
from tests.support.rendering import render

NAME, LABEL, RESOURCE = "aws-efa-k8s-device-plugin", "vpc.amazonaws.com/efa.present", "vpc.amazonaws.com/efa"
GPU_TAINT = "nvidia.com/gpu=true:NoSchedule"
MARKED, AUTO_MODE = {LABEL: "true"}, {"eks.amazonaws.com/compute-type": "auto"}


def efa(region="us-west-2", **settings):
    return DevicePlugin, DevicePluginProps(plugin=EfaPlugin(region, **settings))


def theirs(*types, tag="v0.5.20", privileged=True, **pod):
    affinity = required(expression(INSTANCE_TYPE, "In", *types))
    container = {"securityContext": {"privileged": privileged}}
    return daemon_set("efa", f"mirror.example/eks/{NAME}:{tag}", affinity=affinity, container=container, **pod)


def machine(instance_type, labels=None, taints=(), **options):
    return node(instance_type.replace(".", "-"), {INSTANCE_TYPE: instance_type, **(labels or {})}, taints, **options)


def pool(instance_type, labels=None, **facts):
    return NodePool(instance_type, labels={INSTANCE_TYPE: instance_type, **(labels or {})}, **facts)


@pytest.mark.parametrize(
    ("region", "registry"),
    [
        ("eu-west-1", "602401143452.dkr.ecr.eu-west-1.amazonaws.com"),
        ("il-central-1", "066635153087.dkr.ecr.il-central-1.amazonaws.com"),
        ("cn-northwest-1", "961992271922.dkr.ecr.cn-northwest-1.amazonaws.com.cn"),
        ("xx-new-1", "000000000001.dkr.ecr.xx-new-1.amazonaws.com"),
    ],
)
def test_the_image_comes_from_the_regions_registry(region, registry):
    objects = render(efa(region, extra_regions={"xx-new-1": "000000000001"}))
    assert objects.container()["image"] == f"{registry}/eks/{NAME}:v0.5.20"
    assert host_mounts(objects.pod())["/dev/infiniband"] == "/dev/infiniband"


def test_settings_that_cannot_work_are_refused():
    with pytest.raises(ConfigError, match="us-west-2"):
        render(efa("us-wset-2"))
    with pytest.raises(ConfigError, match="needs a region"):
        render((DevicePlugin, DevicePluginProps(plugin=EfaPlugin())))
    with pytest.raises(ConfigError, match="has no effect"):
        EfaPlugin("us-west-2", node_label=True, extra_instance_types=["p9.48xlarge"])


def test_it_reaches_the_types_that_can_have_efa_whatever_their_accelerator():
    wanted = [
        machine("p4d.24xlarge", taints=[GPU_TAINT]),
        machine("ml.p5.48xlarge"),
        machine("trn1.32xlarge", taints=["aws.amazon.com/neuron:NoSchedule"]),
        machine("hpc7a.96xlarge"),
    ]
    others = [machine("ml.g5.xlarge"), machine("p5.48xlarge", AUTO_MODE), machine("g6e.48xlarge", {LABEL: "false"})]
    objects = render(efa())
    assert placed(objects, wanted + others)[NAME] == sorted(wanted_node["metadata"]["name"] for wanted_node in wanted)
    assert not findings(None, objects, wanted + others)


@pytest.mark.parametrize(("choice", "labels"), [(True, MARKED), ("fabric=efa", {"fabric": "efa"})])
def test_with_a_label_it_stays_off_a_listed_type_that_has_no_interface(choice, labels):
    objects, nodes = render(efa(node_label=choice)), [machine("g6e.48xlarge"), machine("p9.48xlarge", labels)]
    assert placed(objects, nodes)[NAME] == ["p9-48xlarge"]
    assert not findings(None, objects, nodes)


def test_a_type_that_the_list_lacks_is_named_and_one_prop_adds_it(capsys):
    with pytest.raises(ConfigError, match=r"No EFA device plugin runs on .* the instance type trn3\.48xlarge"):
        render(efa(instance_types=["p5.48xlarge"]), node_pools=[pool("trn3.48xlarge", MARKED)])
    render(efa(), node_pools=[pool("trn3.48xlarge")])
    assert "If they have no EFA" in capsys.readouterr().err
    render(efa(extra_instance_types=["trn3.48xlarge"]), node_pools=[pool("trn3.48xlarge")])
    assert NAME not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("signs", "severity"), [({"labels": MARKED}, "error"), ({"resources": {RESOURCE: "8"}}, "error"), ({}, "warning")]
)
def test_an_old_list_of_types_is_an_error_where_the_node_shows_an_interface(signs, severity):
    plugin = theirs("p4d.24xlarge", tolerations=ANY_TAINT)
    finding = the_finding(None, [plugin], [machine("p6-b200.48xlarge", **signs)])
    assert (finding.check, finding.severity) == ("uncovered-node", severity)
    assert "does not list the instance type p6-b200.48xlarge" in finding.problem


def test_nodes_that_differ_only_in_their_interface_are_told_apart():
    nodes = [node("with", MARKED), node("without")]
    assert "on node with." in the_finding("uncovered-node", [theirs("p4d.24xlarge")], nodes).problem


def test_a_taint_that_anyones_plugin_does_not_tolerate_is_reported():
    finding = the_finding("uncovered-node", [theirs("p4d.24xlarge")], [machine("p4d.24xlarge", taints=[GPU_TAINT])])
    assert GPU_TAINT in finding.problem


def test_anyones_list_with_a_type_that_has_no_efa_is_reported():
    assert "no such hardware" in the_finding("wrong-node", [theirs("ml.g5.xlarge")], [machine("ml.g5.xlarge")]).problem


def test_an_auto_mode_pool_gets_no_pod_and_no_finding(capsys):
    render(efa(), platform=platforms.EKS, node_pools=[pool("p5.48xlarge", MARKED | AUTO_MODE)])
    assert NAME not in capsys.readouterr().err


def test_auto_modes_own_plugin_covers_its_pools(capsys):
    render(efa(), platform=platforms.EKS_AUTO, node_pools=[pool("p5.48xlarge", AUTO_MODE, efa=True)])
    assert capsys.readouterr().err == ""
    with pytest.raises(ConfigError, match=r"\[second-plugin\]"):
        render(
            (DevicePlugin, efa()[1].replace(affinity=False)),
            platform=platforms.EKS_AUTO,
            node_pools=[pool("p5.48xlarge")],
        )


def test_a_pool_can_say_whether_it_has_an_interface(capsys):
    with pytest.raises(ConfigError, match="No EFA device plugin"):
        render(efa(node_label=True), node_pools=[pool("p5.48xlarge", efa=True)])
    render(efa(), node_pools=[pool("p5.48xlarge", efa=False)])
    assert "with no such hardware" in capsys.readouterr().err


def test_a_listed_type_that_karpenter_launches_is_a_warning_until_a_label_decides():
    nodes = [machine("g6e.48xlarge", {"karpenter.sh/nodepool": "inference"})]
    assert "without an EFA interface" in the_finding("wrong-node", render(efa()), nodes).problem
    assert not findings(None, render(efa(node_label=True)), nodes)
    assert not findings(None, render(efa()), [machine("p5.48xlarge", {"karpenter.sh/nodepool": "training", **MARKED})])


def test_an_old_image_on_b200_nodes_is_a_warning():
    nodes = [machine("p6-b200.48xlarge")]
    assert "misread" in the_finding("agent-version", [theirs("p6-b200.48xlarge", tag="v0.5.4")], nodes).problem
    assert not findings("agent-version", [theirs("p6-b200.48xlarge", tag="v0.5.6")], nodes)
    assert not findings("agent-version", [theirs("p5.48xlarge", tag="v0.5.4")], [machine("p5.48xlarge")])


def test_a_recent_image_without_the_devices_is_a_warning():
    assert the_finding("agent-config", [theirs("p5.48xlarge", privileged=False)]).severity == "warning"
    assert not findings("agent-config", [theirs("p5.48xlarge", privileged=False, tag="v0.3.3")])


def test_it_is_no_rival_of_nvidias_plugin_and_does_not_cover_for_it():
    assert len(render(FeatureDiscovery, DevicePlugin, efa(), node_pools=[pool("p5.48xlarge")]).all("DaemonSet")) == 3
    gap = the_finding("uncovered-node", [theirs("p5.48xlarge"), nvidia()], [machine("p5.48xlarge")])
    assert gap.problem.startswith("No NVIDIA device plugin")
    assert (
        RESOURCE
        in the_finding("second-plugin", [*render(efa()), theirs("p5.48xlarge")], [machine("p5.48xlarge")]).problem
    )


def test_any_daemon_set_can_say_that_it_needs_efa():
    mine = daemon_set("tuner")
    mine["metadata"]["annotations"] = {"cdk8s-gpu/needs": "efa"}
    nodes = [node("with", MARKED, [GPU_TAINT]), node("without", taints=[GPU_TAINT])]
    finding = the_finding("uncovered-node", [mine], nodes)
    assert (finding.severity, finding.problem.partition(".")[0]) == ("error", "No EFA tuner runs on node with")


def test_the_table_and_diff_speak_of_the_adapter(tmp_path):
    nodes = write_nodes(tmp_path / "nodes.json", [machine("p5.48xlarge"), machine("g5.xlarge")])
    old = write_yaml(tmp_path / "old.yaml", [theirs("p5.48xlarge", "g5.xlarge")])
    new = write_yaml(tmp_path / "new.yaml", [theirs("p4d.24xlarge")])
    row = run("check", new, "--nodes", nodes).stdout.splitlines()[2]
    assert row.split() == ["efa", "no", "no", "(1)"]  # Only the node with an adapter has a gap that needs a note.
    said = run("diff", old, new, "--nodes", nodes).stdout
    assert "p5-48xlarge" in said
    assert "g5-xlarge" not in said


@pytest.mark.parametrize(
    ("signs", "others", "call"),
    [
        ({"labels": MARKED}, [], 'EfaPlugin(region="eu-west-1",node_label=True'),
        ({"resources": {RESOURCE: "32"}}, [], 'EfaPlugin(region="eu-west-1")'),
        ({"resources": {RESOURCE: "32"}}, ["g6e.48xlarge"], 'instance_types=["p5.48xlarge"]'),
        ({"labels": MARKED | AUTO_MODE}, ["g5.xlarge"], ""),
        ({}, [], ""),
    ],
)
def test_init_adds_it_only_where_a_node_shows_an_interface(tmp_path, signs, others, call):
    nodes = [machine("p5.48xlarge", **signs), *map(machine, others)]
    for described in nodes:
        described["metadata"]["labels"]["topology.kubernetes.io/region"] = "eu-west-1"
    result = run("init", tmp_path / "project", "--nodes", write_nodes(tmp_path / "nodes.json", nodes))
    assert result.exit_code == 0, result.output
    source = "".join(word for path in tmp_path.glob("project/*/*.py") for word in path.read_text().split())
    assert call in source if call else "EfaPlugin" not in source
    assert "node_label=True" not in call or f'"{LABEL}":"true"' in source
