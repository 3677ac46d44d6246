"""What NodeGate renders for each kind of cluster, and what it refuses."""

import pytest

from apps import gated
from cdk8s_gpu import (
    ConfigError,
    DevicePlugin,
    DevicePluginProps,
    FeatureDiscovery,
    GcmAgent,
    GpuApp,
    GpuHealthDaemonSet,
    GpuHealthProps,
    HealthCheck,
    MetricsExporter,
    NodeAgent,
    NodeAgentProps,
    NodeGate,
    NodeGateProps,
    NodePool,
    NvidiaDriver,
    NvidiaGpuOperator,
    NvidiaGpuOperatorProps,
    platforms,
)
from cdk8s_gpu.model.taints import parse_taint, tolerates
from tests.support.checking import run
from tests.support.diffing import failures
from tests.support.rendering import render, render_app

NOT_READY, FAULT = "readiness.k8s.io/gpu-not-ready", "readiness.k8s.io/gpu-fault"
TAINTS = [parse_taint(f"{key}:NoSchedule") for key in (NOT_READY, FAULT)]
FAULTS = ["GcmSmiDisconnectedProblem", "GcmSmiEccProblem", "GcmXidErrorsProblem"]
GROUP, ARCH = "eks.amazonaws.com/nodegroup", "kubernetes.io/arch"
NFD_MARK = {"key": "feature.node.kubernetes.io/pci-10de.present", "operator": "In", "values": ["true"]}
SYSTEM = NodePool("system", accelerator=False)


def pool(name, labels=None, **props):
    usual = {"accelerator": "nvidia", "gpu_count": 8}
    return NodePool(name, labels={GROUP: name} if labels is None else labels, **usual | props)


def gate(*pools, agents=(GpuHealthDaemonSet,), facts=(), **props):
    pools = [SYSTEM, *(pools or [pool("a")])]
    return render(FeatureDiscovery, *agents, (NodeGate, NodeGateProps(**props)), node_pools=pools, **dict(facts))


def specs(objects, key):
    return [rule["spec"] for rule in objects.all("NodeReadinessRule") if rule["spec"]["taint"]["key"] == key]


def selected_pools(objects):
    return sorted(spec["nodeSelector"]["matchLabels"][GROUP] for spec in specs(objects, NOT_READY))


def test_the_gate_opens_once_on_a_pass_and_the_quarantine_stands_while_a_fault_does():
    objects, selector = gate(), {"matchLabels": {GROUP: "a", ARCH: "amd64"}}
    assert specs(objects, NOT_READY) == [
        {
            "enforcementMode": "bootstrap-only",
            "nodeSelector": selector,
            "conditions": [{"type": "GcmChecksPassed", "requiredStatus": "True"}],
            "taint": {"key": NOT_READY, "effect": "NoSchedule"},
        }
    ]
    assert specs(objects, FAULT) == [
        {
            "enforcementMode": "continuous",
            "nodeSelector": selector,
            "conditions": [{"type": name, "requiredStatus": "False", "defaultStatus": "False"} for name in FAULTS],
            "taint": {"key": FAULT, "effect": "NoSchedule"},
        }
    ]
    assert objects.container("node-readiness-controller")["image"].endswith("/node-readiness-controller:v0.5.0")


@pytest.mark.parametrize(
    "agents",
    [
        [(DevicePlugin, DevicePluginProps(tolerations=[{"key": "mine", "operator": "Exists"}])), MetricsExporter],
        [(NvidiaGpuOperator, NvidiaGpuOperatorProps(drivers=[NvidiaDriver("canary", "595.91.07", pools=["a"])]))],
    ],
    ids=["plugin", "operator"],
)
def test_every_agent_and_operand_tolerates_both_taints_in_any_order(agents):
    constructs, facts = [NodeGate, FeatureDiscovery, GpuHealthDaemonSet, *agents], {"node_pools": [SYSTEM, pool("a")]}
    objects = render(*constructs, **facts)
    assert objects.text == render(*reversed(constructs), **facts).text
    pods = [each["spec"]["template"]["spec"] for each in objects.all("DaemonSet", "Deployment")]
    pods += [each["spec"]["daemonsets"] for each in objects.all("ClusterPolicy")]
    pods += [each["spec"] for each in objects.all("NVIDIADriver")]
    assert len(pods) >= 7
    assert all(tolerates(pod["tolerations"], taint) for pod in pods for taint in TAINTS)


def test_a_changed_rule_has_a_new_name_and_no_other_change_renames_one():
    def names(*pools, **props):
        return set(gate(*pools, **props).names("NodeReadinessRule"))

    usual = names()
    assert names(dry_run=True) == usual < names(pool("a"), pool("b"))
    fewer_checks = (GpuHealthDaemonSet, GpuHealthProps(agent=GcmAgent(ecc_check=False)))
    assert [name[:-9] for name in names(agents=[fewer_checks]) - usual] == ["gpu-fault-a"]
    assert not names(pool("a", {"team": "ml"})) & usual


def test_turning_a_rule_on_or_off_restarts_no_pod():
    usual = gate()
    for props, gates, quarantines in [({"new_nodes": False}, 0, 1), ({"new_nodes": False, "faults": False}, 0, 0)]:
        objects = gate(**props)
        assert (len(specs(objects, NOT_READY)), len(specs(objects, FAULT))) == (gates, quarantines)
        assert objects.all("DaemonSet", "Deployment") == usual.all("DaemonSet", "Deployment")
    assert [rule["spec"]["dryRun"] for rule in gate(dry_run=True).all("NodeReadinessRule")] == [True, True]


def test_it_acts_on_the_pools_that_the_health_agent_serves():
    arm, amd = pool("arm", {GROUP: "arm", ARCH: "arm64"}), pool("amd", accelerator="amd")
    assert selected_pools(gate(pool("a"), pool("b"), arm, amd)) == ["a", "b"]
    assert selected_pools(gate(pool("a"), pool("b"), pools=["b"])) == ["b"]
    assert selected_pools(gate(pool("a"), pool("b"), except_pools=["b"])) == ["a"]
    for choice in ({"pools": ["a"]}, {"node_selector": {GROUP: "a"}}):
        narrowed = (GpuHealthDaemonSet, GpuHealthProps(waive={"uncovered-node": "b has another"}, **choice))
        assert selected_pools(gate(pool("a"), pool("b"), agents=[narrowed])) == ["a"]


def test_each_pools_quarantine_names_its_own_agents_conditions():
    renamed = GcmAgent(xid_check=HealthCheck(condition="Xid"), ecc_check=False, gpu_count=False)
    agents = [
        (GpuHealthDaemonSet, GpuHealthProps(pools=["a"])),
        (GpuHealthDaemonSet, GpuHealthProps(name="other", pools=["b"], agent=renamed)),
    ]
    found = specs(gate(pool("a"), pool("b"), agents=agents), FAULT)
    assert [[condition["type"] for condition in spec["conditions"]] for spec in found] == [FAULTS, ["Xid"]]


def test_a_pool_with_no_label_is_selected_by_its_hardware():
    (spec,) = specs(gate(pool("only", {})), NOT_READY)
    assert spec["nodeSelector"] == {"matchLabels": {ARCH: "amd64"}, "matchExpressions": [NFD_MARK]}


def test_pools_that_no_label_tells_apart_share_their_rules():
    (spec,) = specs(gate(pool("a", {}), pool("b")), NOT_READY)
    assert spec["nodeSelector"] == {"matchLabels": {ARCH: "amd64"}, "matchExpressions": [NFD_MARK]}


@pytest.mark.parametrize(("more", "expected"), [({"pool": "a"}, {"pool": "a"}), ({}, {"team": "ml"})])
def test_a_label_that_may_change_is_not_selected_on(more, expected):
    (spec,) = specs(gate(pool("a", {"nvidia.com/device-plugin.config": "x", "team": "ml", **more})), NOT_READY)
    assert spec["nodeSelector"] == {"matchLabels": {**expected, ARCH: "amd64"}}


def test_with_no_pools_it_selects_the_platforms_gpu_nodes_and_says_that_nothing_is_proved(capsys):
    (spec,) = specs(render(GpuHealthDaemonSet, NodeGate, platform=platforms.GKE), NOT_READY)
    assert spec["nodeSelector"]["matchExpressions"] == [
        {"key": "cloud.google.com/gke-accelerator", "operator": "Exists"}
    ]
    assert "declares no node_pools, so nothing proves" in capsys.readouterr().err


def test_a_pool_whose_number_of_gpus_is_not_known_gets_a_warning(capsys):
    gate(NodePool("a", accelerator="nvidia", labels={GROUP: "a"}))
    assert "the number of GPUs in the nodes of a is not known" in capsys.readouterr().err


def test_other_agents_conditions_join_both_rules():
    script = {"/etc/report.sh": "report example.com/FabricDown"}
    mine = (NodeAgent, NodeAgentProps(name="mine", image="example.com/mine:1", config_files=script))
    conditions = {"example.com/FabricDown": False, "AcceleratedHardwareReady": "True"}
    objects = gate(agents=[GpuHealthDaemonSet, mine], conditions=conditions, facts={"platform": platforms.EKS})
    added = [("AcceleratedHardwareReady", "True"), ("example.com/FabricDown", "False")]
    assert specs(objects, NOT_READY)[0]["conditions"][1:] == [
        {"type": name, "requiredStatus": status} for name, status in added
    ]
    assert specs(objects, FAULT)[0]["conditions"][3:] == [
        {"type": name, "requiredStatus": status, "defaultStatus": status} for name, status in added
    ]


def test_without_a_health_agent_it_acts_on_every_accelerator_pool_by_the_conditions_alone():
    pools = pool("a"), pool("trainium", accelerator="neuron")
    objects = gate(*pools, agents=(), conditions={"AcceleratedHardwareReady": True}, facts={"platform": platforms.EKS})
    assert selected_pools(objects) == ["a", "trainium"]
    assert "Gcm" not in objects.text


def test_a_second_gate_can_share_the_controller():
    second = (NodeGate, NodeGateProps(pools=["b"], controller=False, dry_run=True))
    objects = gate(pool("a"), pool("b"), agents=[GpuHealthDaemonSet, second], pools=["a"], facts={"monitoring": True})
    assert selected_pools(objects) == ["a", "b"]
    assert len([name for name in objects.names("PrometheusRule") if name.startswith("node-gate")]) == 2


AUTO = pool("auto", platform=platforms.EKS_AUTO)
MINE = platforms.GENERIC.replace(name="ours", repairs_nodes=True)


@pytest.mark.parametrize(
    ("pools", "options", "message"),
    [
        ([], {"facts": {"platform": platforms.EKS_AUTO}}, "eks-auto repairs faulty nodes itself"),
        ([], {"facts": {"platform": platforms.HYPERPOD}, "agents": ()}, "hyperpod repairs faulty nodes itself"),
        ([], {"facts": {"platform": MINE}}, "ours repairs faulty nodes itself"),
        ([pool("a"), AUTO], {"facts": {"platform": platforms.EKS}}, "Add 'auto' to except_pools"),
        ([], {"facts": {"kubernetes": "1.24"}}, "needs Kubernetes 1.25"),
        ([], {"agents": ()}, "nothing to act on"),
        ([], {"pools": ["system"]}, "no label tells the pool 'system'"),
        ([pool("a"), pool("amd", accelerator="amd")], {"pools": ["amd"]}, "no health agent checks the hardware of"),
        ([], {"pools": ["b"]}, "the cluster has no pool 'b'"),
        ([pool("a", {}), pool("b")], {"except_pools": ["b"]}, "no label tells the pool 'a'"),
        ([], {"conditions": {"GcmChecksPassed": False}}, "is True on a sound node"),
        ([], {"conditions": {"A": "Unknown"}}, "conditions"),
        ([], {"conditions": {'a"}': True}}, "a node condition"),
        ([], {"conditions": {f"C{number}": True for number in range(30)}}, "a rule takes 32"),
    ],
)
def test_what_it_could_not_act_on_safely_is_refused(pools, options, message):
    with pytest.raises(ConfigError, match=message):
        gate(*pools, **options)


def test_the_other_pools_beside_one_that_the_platform_repairs_can_be_gated():
    assert selected_pools(gate(pool("a"), AUTO, except_pools=["auto"], facts={"platform": platforms.EKS})) == ["a"]


class TestExample:
    def test_its_rules_select_on_labels_that_karpenters_nodes_have_from_birth(self, capsys):
        mark = {"key": "karpenter.k8s.aws/instance-gpu-manufacturer", "operator": "In", "values": ["nvidia"]}
        assert [spec["nodeSelector"] for spec in specs(render_app(gated), NOT_READY)] == [
            {"matchLabels": {"karpenter.sh/nodepool": name, ARCH: "amd64"}, "matchExpressions": [mark]}
            for name in ("inference", "training")
        ]
        assert capsys.readouterr().err == ""

    @pytest.mark.parametrize(
        ("release", "evicted"), [({}, []), ({"version": "v25.10.1"}, ["eviction@inference", "eviction@training"])]
    )
    def test_adding_the_gate_evicts_no_gpu_pod_unannounced(self, tmp_path, monkeypatch, release, evicted):
        monkeypatch.setattr(gated, "NvidiaGpuOperatorProps", lambda **props: NvidiaGpuOperatorProps(**props | release))
        app = GpuApp(outdir=str(tmp_path / "new"))
        gated.build(app)
        app.synth()
        with_taint = gated.karpenter_pool
        monkeypatch.setattr(gated, "karpenter_pool", lambda *given: with_taint(*given).replace(startup_taints=[]))
        monkeypatch.setattr(gated, "NodeGate", lambda cluster, id: None)
        app = GpuApp(outdir=str(tmp_path / "old"))
        gated.build(app)
        app.synth()
        assert failures(tmp_path / "old", tmp_path / "new") == evicted
        assert "nvidia-driver-daemonset restarts" in run("diff", tmp_path / "old", tmp_path / "new").stdout
        report = (tmp_path / "new" / "gated" / "PLACEMENT.md").read_text().partition("## `training`")[2]
        assert f"`{NOT_READY}:NoSchedule`" in report
        assert "until GcmChecksPassed is True" in report
        assert f"`{FAULT}:NoSchedule`" in report
