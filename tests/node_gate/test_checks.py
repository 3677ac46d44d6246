"""The ways in which anyone's readiness rule can lock a node out. Each fires, stays silent, and has a remedy."""

import json

import pytest

from cdk8s_gpu import (
    ConfigError,
    FeatureDiscovery,
    GpuHealthDaemonSet,
    NodeAgent,
    NodeAgentProps,
    NodeGate,
    NodeGateProps,
    NodePool,
    NvidiaGpuOperator,
    platforms,
)
from tests.support.checking import (
    ANY_TAINT,
    NVIDIA_LABEL,
    config_map,
    cpu_node,
    daemon_set,
    deployment,
    env,
    findings,
    gpu_node,
    mount,
    nfd,
    nvidia,
    pci_rule,
    pod_of,
    resource,
)
from tests.support.rendering import render

KEY = "readiness.k8s.io/ready"
TAINT = f"{KEY}=pending:NoSchedule"
TOLERATION = [{"key": KEY, "operator": "Exists"}]
GPUS = {"pool": "gpu"}
SYSTEM = NodePool("system", accelerator=False)


def pools(labels=GPUS, **props):
    return [SYSTEM, NodePool("gpu", accelerator="nvidia", labels=labels, **{"startup_taints": [TAINT], **props})]


def rule(name="gate", condition="nvidia.com/GPUReady", labels=GPUS, **spec):
    usual = {
        "conditions": [{"type": condition, "requiredStatus": "True"}],
        "enforcementMode": "bootstrap-only",
        "nodeSelector": {"matchLabels": labels},
        "taint": {"key": KEY, "value": "pending", "effect": "NoSchedule"},
    }
    return resource("readiness.node.x-k8s.io/v1alpha1", "NodeReadinessRule", name, None, spec=usual | spec)


def controller(**pod):
    image = "registry.k8s.io/node-readiness-controller/node-readiness-controller:v0.5.0"
    return deployment("controller", image, **{"tolerations": ANY_TAINT, **pod})


def detector(**pod):
    """NVIDIA's own pattern: node-problem-detector runs nvidia-smi."""
    monitor = {
        "conditions": [{"type": "nvidia.com/GPUReady"}],
        "rules": [{"type": "permanent", "condition": "nvidia.com/GPUReady", "path": "/host/nvidia-smi"}],
    }
    container = {"args": ["--config.custom-plugin-monitor=/config/gpu.json"]}
    pod = {"nodeSelector": GPUS, "tolerations": TOLERATION, **pod}
    workload = daemon_set("detector", "node-problem-detector:1", container=container, **pod)
    return [mount(workload, "monitors", "/config"), config_map("monitors", {"gpu.json": json.dumps(monitor)})]


def found(manifests, nodes=None, has_controller=True, **facts):
    """The severity and the text of each finding of the two checks."""
    manifests = [*manifests, controller()] if has_controller else manifests
    every = findings(None, manifests, pools() if nodes is None else nodes, **facts)
    ours = [each for each in every if each.check in ("readiness-rule", "readiness-risk")]
    assert all((each.check == "readiness-rule") == (each.severity == "error") for each in ours)
    return [(each.severity, f"{each.object}: {each.problem} {each.remedy}") for each in ours]


def only(severity, *args, **kwargs):
    ((seen, text),) = found(*args, **kwargs)
    assert seen == severity, text
    return text


@pytest.mark.parametrize(
    "nodes",
    [
        pools(),
        pools(startup_taints=[], taints=[TAINT]),
        [cpu_node(), gpu_node(labels=GPUS), gpu_node("held", GPUS, [TAINT, "node.kubernetes.io/not-ready:NoSchedule"])],
        [],
    ],
    ids=["startup taint", "pool's taint", "listed nodes", "no nodes"],
)
def test_a_sound_cluster_has_no_finding_even_if_its_plugin_waits_for_the_gate(nodes):
    manifests = [rule(), *detector(), nvidia(nodeSelector=GPUS, tolerations=[])]
    assert found(manifests, nodes) == []
    assert findings("uncovered-node", manifests, nodes) == []


def test_a_gate_excuses_no_other_gap_in_its_pool():
    manifests = [rule(), *detector(), nvidia(nodeSelector={"pool": "other"})]
    assert len(findings("uncovered-node", manifests, pools(startup_taints=[], taints=[TAINT]))) == 1


class TestNothingReports:
    def test_a_misspelt_condition(self):
        text = only("error", [rule(condition="nvidia.com/GpuReady"), *detector()])
        assert f"report nvidia.com/GpuReady on pool gpu. They keep {TAINT}." in text

    @pytest.mark.parametrize("nodes", [pools(), [cpu_node("system"), gpu_node(labels=GPUS)]], ids=["pools", "nodes"])
    def test_a_rule_that_selects_more_nodes_than_its_reporter_until_either_is_changed(self, nodes):
        assert "system. They keep" in dict(found([rule(labels={}), *detector()], nodes))["error"]
        assert "error" not in dict(found([rule(labels={}), *detector(nodeSelector={})], nodes))

    def test_a_node_that_is_held_now_is_judged_too(self):
        assert "node held" in only("error", [rule()], [gpu_node("held", GPUS, [TAINT])])

    def test_a_quarantine_that_could_never_act(self):
        condition = {"type": "Lost", "requiredStatus": "False", "defaultStatus": "False"}
        quarantine = rule(conditions=[condition], enforcementMode="continuous")
        assert "never acts" in only("error", [quarantine], pools(startup_taints=[]))

    def test_a_dry_run_or_a_rule_with_no_known_nodes_gets_a_warning(self):
        only("warning", [rule(dryRun=True)], pools(startup_taints=[]))
        only("warning", [rule()], [])

    @pytest.mark.parametrize(
        "container", [{"env": env(CONDITION_TYPE="Mine")}, {"args": ["--condition=Mine"]}], ids=["variable", "argument"]
    )
    def test_a_pod_that_names_the_condition_reports_it(self, container):
        reporter = daemon_set(container=container, tolerations=TOLERATION)
        assert found([rule(condition="Mine"), reporter]) == []
        only("error", [rule(condition="Min"), reporter])

    def test_the_kubelets_conditions_need_no_reporter(self):
        assert found([rule(condition="Ready")]) == []

    def test_a_platforms_condition_is_a_risk_there_and_an_error_elsewhere(self):
        manifests = [rule(condition="AcceleratedHardwareReady")]
        assert f"all its pods tolerate {TAINT}" in only("warning", manifests, platform=platforms.EKS)
        only("warning", manifests)
        only("error", manifests, platform=platforms.K3S)

    def test_a_node_agent_that_could_report_it_gets_a_warning_until_it_says_so(self, capsys):
        def synthesize(**props):
            mine = (NodeAgent, NodeAgentProps(name="mine", image="example.com/mine:1", **props))
            gate = (NodeGate, NodeGateProps(new_nodes=False, conditions={"Mine": True}))
            render(FeatureDiscovery, mine, gate, node_pools=pools(startup_taints=[]))
            return "readiness" in capsys.readouterr().err

        with pytest.raises(ConfigError, match="annotate it with cdk8s-gpu/conditions=Mine"):
            synthesize()
        assert synthesize(cluster_rules=[{"apiGroups": [""], "resources": ["nodes/status"], "verbs": ["patch"]}])
        assert not synthesize(annotations={"cdk8s-gpu/conditions": "Other, Mine"})


class TestTheTaintKeepsOff:
    @pytest.mark.parametrize("nodes", [pools(), [gpu_node(labels=GPUS)], []], ids=["pools", "nodes", "no nodes"])
    def test_the_reporter(self, nodes):
        text = only("error", [rule(), *detector(tolerations=[])], nodes)
        assert text.startswith("DaemonSet kube-system/detector: It reports nvidia.com/GPUReady, and does not tolerate")

    def test_a_reporter_that_tolerates_another_value_than_the_pool_registers(self):
        reporter = detector(tolerations=[{"key": KEY, "value": "pending"}])
        assert found([rule(), *reporter]) == []
        only("error", [rule(), *reporter], pools(startup_taints=[f"{KEY}=true:NoSchedule"]))

    def test_the_writer_of_a_label_that_the_reporter_selects(self):
        manifests = [rule(), *detector(nodeSelector={NVIDIA_LABEL: "true"}), nfd("master"), pci_rule()]
        assert "nfd-worker: It is needed by DaemonSet kube-system/detector" in only("error", [*manifests, nfd()])
        assert found([*manifests, nfd(tolerations=TOLERATION)]) == []
        assert found([rule(), *detector(), nfd()]) == []

    def test_the_installer_of_the_driver(self):
        installer = daemon_set("nvidia-driver-installer", nodeSelector=GPUS)
        assert "nvidia-driver-installer: It is needed by" in only("error", [rule(), *detector(), installer])
        pod_of(installer)["tolerations"] = TOLERATION
        assert found([rule(), *detector(), installer, daemon_set("csi-driver")]) == []

    def test_the_operators_driver_in_one_finding_for_all_its_pods(self):
        manifests = list(render(FeatureDiscovery, NvidiaGpuOperator))
        manifests += [rule(), *detector()]
        for each in manifests:
            if each["kind"] == "DaemonSet":
                pod_of(each)["tolerations"] = TOLERATION
        assert "Exists} to spec.daemonsets" in only("error", manifests)
        (policy,) = (each for each in manifests if each["kind"] == "ClusterPolicy")
        policy["spec"]["daemonsets"]["tolerations"] += TOLERATION
        assert found(manifests) == []

    def test_a_controller_that_has_no_other_nodes(self):
        manifests = [rule(), *detector()]
        assert found([*manifests, controller(tolerations=[])], has_controller=False) == []
        confined = controller(tolerations=[], nodeSelector=GPUS)
        assert "It lifts the taints" in only("error", [*manifests, confined], has_controller=False)


class TestNoRuleLifts:
    @pytest.mark.parametrize(
        ("rules", "why"),
        [
            ([], "no rule lifts it there"),
            ([rule(labels={"pool": "other"})], "no rule lifts it there"),
            ([rule(dryRun=True)], "its rule is a dry run"),
            ([rule(labels={NVIDIA_LABEL: "true"}), nfd(), pci_rule()], "a label whose writer does not tolerate it"),
        ],
        ids=["no rule", "other nodes", "dry run", "late label"],
    )
    def test_a_taint_that_a_pool_registers_until_it_is_taken_off(self, rules, why):
        text = only("error", [*rules, *detector()])
        assert (f"NodePool gpu: The taint {TAINT} stays on pool gpu for ever" in text, why in text) == (True, True)
        assert "error" not in dict(found([*rules, *detector()], pools(startup_taints=[])))

    def test_a_taint_with_another_effect(self):
        assert "NoExecute stays" in dict(found([rule(), *detector()], pools(taints=[f"{KEY}:NoExecute"])))["error"]

    def test_the_arm64_nodes_of_a_pool_that_the_health_agent_serves_in_part(self):
        types = {"key": "node.kubernetes.io/instance-type", "operator": "In", "values": ["g5.xlarge", "g5g.xlarge"]}
        mixed = pools(requirements=[types], startup_taints=["readiness.k8s.io/gpu-not-ready:NoSchedule"])
        with pytest.raises(ConfigError, match=r"stays on pool gpu \(g5g.xlarge\) for ever.*\n  Keep these kinds"):
            render(FeatureDiscovery, GpuHealthDaemonSet, NodeGate, node_pools=mixed)


class TestTwoRules:
    @pytest.mark.parametrize("nodes", [pools(), []], ids=["pools", "no nodes"])
    def test_with_one_taint_on_one_node_fight(self, nodes):
        second = rule("second", "Ready", taint={"key": KEY, "effect": "NoSchedule"})
        assert "It and NodeReadinessRule gate both manage" in only("error", [rule(), second, *detector()], nodes)

    @pytest.mark.parametrize(
        "change", [{"labels": {"pool": "b"}}, {"taint": {"key": f"{KEY}-2", "effect": "NoSchedule"}}, {"dryRun": True}]
    )
    def test_with_their_own_nodes_or_taint_or_in_a_dry_run_do_not(self, change):
        assert "error" not in dict(found([rule(), rule("second", "Ready", **change), *detector()]))


@pytest.mark.parametrize(
    ("label", "line"),
    [
        ("karpenter.sh/nodepool", f"`- {{key: {KEY}, effect: NoSchedule}}` to spec.template.spec.startupTaints"),
        ("alpha.eksctl.io/nodegroup-name", f"`- {{key: {KEY}, effect: NoSchedule}}` to the taints of eksctl's"),
        ("eks.amazonaws.com/nodegroup", f"`--taints key={KEY},effect=NO_SCHEDULE`"),
        ("cloud.google.com/gke-nodepool", f"does not autoscale, add `--node-taints={TAINT}`"),
        ("kubernetes.azure.com/agentpool", f"does not autoscale, add `--node-init-taints {TAINT}`"),
        ("rack", f"`--register-with-taints={KEY}:NoSchedule`"),
    ],
)
def test_a_gated_pool_that_does_not_register_with_the_taint_is_told_its_own_line(label, line):
    labels = {**GPUS, label: "gpu"}
    assert line in only("warning", [rule(), *detector()], pools(labels, startup_taints=[]))
    assert found([rule(), *detector()], pools(labels)) == []


def test_a_pool_with_no_such_label_is_told_its_platforms_line():
    assert "--node-taints" in only("warning", [rule(), *detector()], pools(startup_taints=[]), platform=platforms.GKE)


@pytest.mark.parametrize("nodes", [pools(), []], ids=["pools", "no nodes"])
def test_an_operator_outside_the_input_must_tolerate_the_taint_too(nodes):
    text = only("warning", [rule(), *detector()], nodes, platform=platforms.GPU_OPERATOR)
    assert f"Tolerate {TAINT} in the ClusterPolicy's daemonsets.tolerations" in text
    assert found([rule(condition="Ready")], nodes, platform=platforms.GPU_OPERATOR) == []


def test_karpenter_needs_the_taint_among_its_startup_taints():
    lasting = pools({**GPUS, "karpenter.sh/nodepool": "gpu"}, startup_taints=[], taints=[TAINT])
    assert "Move it to spec.template.spec.startupTaints" in only("warning", [rule(), *detector()], lasting)


def test_a_controller_that_is_absent_is_an_error_only_beside_its_account():
    only("warning", [rule(), *detector()], has_controller=False)
    ours = render((NodeGate, NodeGateProps(new_nodes=False, faults=False)))
    assert found([*ours, rule(), *detector()], has_controller=False) == []
    left_behind = [each for each in ours if each["kind"] != "Deployment"]
    only("error", [*left_behind, rule(), *detector()], has_controller=False)


@pytest.mark.parametrize(
    ("spec", "severity", "text"),
    [
        ({"taint": {"key": "example.com/ready", "effect": "NoSchedule"}}, "error", "taint.key must be"),
        ({"taint": {"key": KEY}}, "error", "taint.effect must be"),
        ({"enforcementMode": "once"}, "error", "enforcementMode must be"),
        ({"conditions": None}, "error", "at least one condition"),
        ({"conditions": [{"type": "Ready", "requiredStatus": "true"}]}, "error", "a status is one of"),
        ({"taint": {"key": KEY, "effect": "NoExecute"}}, "warning", "evicts running pods"),
        (
            {"conditions": [{"type": "Ready", "requiredStatus": "True", "defaultStatus": "True"}]},
            "warning",
            "not meant",
        ),
        ({"nodeSelector": {}}, "warning", "selects every node"),
    ],
)
def test_a_rule_that_is_refused_or_does_harm(spec, severity, text):
    assert text in only(severity, [rule(**spec), *detector()], [])


def test_a_status_that_yaml_reads_as_a_boolean_is_refused_with_its_place():
    with pytest.raises(ConfigError, match=r"requiredStatus is True.*quote it"):
        found([rule(conditions=[{"type": "Ready", "requiredStatus": True}])])
