"""`diff` fails on removing what a gate depends on."""

import itertools

import pytest

from cdk8s_gpu import GcmAgent, GpuHealthDaemonSet, GpuHealthProps, NodeGate, NodeGateProps, NodePool
from tests.support.checking import node, run, write_nodes
from tests.support.diffing import changed_copy, failures, synth

PLAIN = NodePool("gpu", accelerator="nvidia", gpu_count=8, labels={"pool": "gpu"})
REGISTERED = PLAIN.replace(startup_taints=["readiness.k8s.io/gpu-not-ready:NoSchedule"])


def gated(folder, pool=REGISTERED, agent=None, gate=(), **facts):
    """`gate` holds its props, or is None to leave it out."""
    others = [(GpuHealthDaemonSet, GpuHealthProps(agent=agent or GcmAgent()))]
    if gate is not None:
        others.append((NodeGate, NodeGateProps(**dict(gate))))
    return synth(folder, pools=[NodePool("system", accelerator=False), pool], others=others, **facts)


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return gated(tmp_path_factory.mktemp("old"))


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (["deployment*readiness*"], "is removed, so no taint is lifted"),
        (["deployment*readiness*", "spec/replicas", 0], "cannot work, so no taint is lifted"),
        (["clusterrolebinding*readiness*"], "cannot work, so no taint is lifted"),
        (["daemonset*gcm*"], "nothing reports GcmChecksPassed any more"),
        (["clusterrolebinding*gcm*"], "nothing reports GcmChecksPassed any more"),
        (["nodereadinessrule.*"], "no rule lifts readiness.k8s.io/gpu-not-ready"),
        (["nodereadinessrule.*", "spec/dryRun", True], "no rule lifts readiness.k8s.io/gpu-not-ready"),
    ],
)
def test_a_gate_fails_without_what_it_depends_on(old, tmp_path, edit, said):
    new = changed_copy(old, tmp_path / "new", *edit)
    assert "gate@gpu" in failures(old, new)
    assert said in run("diff", old, new).stdout


def test_a_rule_is_missed_on_a_pool_whose_live_nodes_have_lost_its_taint(old, tmp_path):
    new = changed_copy(old, tmp_path / "new", "nodereadinessrule.*")
    nodes = write_nodes(tmp_path / "nodes.json", [node("gpu-1", {"pool": "gpu"}, resources={"nvidia.com/gpu": "8"})])
    assert failures(old, new, "--nodes", nodes) == ["gate@gpu"]


def test_taking_everything_away_at_once_fails_until_it_is_accepted(old, tmp_path):
    assert failures(old, gated(tmp_path, PLAIN, gate=None)) == ["gate@gpu"]
    assert failures(old, gated(tmp_path, PLAIN, gate=None, accept_losses={"gate@gpu": "The pool is empty."})) == []


def test_a_gate_comes_changes_and_goes_step_by_step_without_a_loss(old, tmp_path):
    steps = [
        gated(tmp_path / "none", PLAIN, gate=None),
        gated(tmp_path / "dry", PLAIN, gate={"dry_run": True}),
        old,
        gated(tmp_path / "other-rule", agent=GcmAgent(gpu_count_check=False)),
        gated(tmp_path / "unregistered", PLAIN),
        gated(tmp_path / "no-rules", PLAIN, gate={"new_nodes": False, "faults": False}),
        tmp_path / "none",
    ]
    assert [failures(*pair) for pair in itertools.pairwise(steps)] == [[]] * 6
    assert "Gate: none -> readiness.k8s.io/gpu-not-ready" in run("diff", steps[0], old).stdout
