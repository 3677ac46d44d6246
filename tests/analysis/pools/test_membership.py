"""Live nodes beside the pools that were declared for them."""

import pytest

from cdk8s_gpu import NodePool, read_node_pools
from cdk8s_gpu.analysis.nodes import belongs_to, drift, pools_without_nodes
from cdk8s_gpu.analysis.nodes.listed import node_from_object
from tests.support.checking import INSTANCE_TYPE, node
from tests.support.pools import AWS, FILES

TEAM = "example.com/team=vision:NoSchedule"
LABELS = {
    "team": "vision",
    "karpenter.sh/nodepool": "inference",
    "karpenter.sh/capacity-type": "spot",
    "karpenter.k8s.aws/ec2nodeclass": "gpu",
    INSTANCE_TYPE: "g6.xlarge",
    f"{AWS}family": "g6",
    f"{AWS}gpu-count": "1",
}


def live(labels=None, taints=(TEAM,)):
    return node_from_object(
        node("n", {key: value for key, value in (LABELS | (labels or {})).items() if value}, taints)
    )


@pytest.fixture(scope="module")
def pool():
    return read_node_pools(FILES / "karpenter.yaml")[0]


def test_the_pools_label_decides_however_far_the_node_has_drifted(pool):
    assert belongs_to(pool)(live({"team": None}, []))
    assert not belongs_to(pool)(live({"karpenter.sh/nodepool": "other"}))


@pytest.mark.parametrize("place", range(3))
def test_one_node_among_others_that_are_nearly_alike_gives_a_pool_a_node(place):
    on_demand = {"key": "karpenter.sh/capacity-type", "operator": "In", "values": ["on-demand"]}
    pools = [
        NodePool("by-label", labels={"team": "speech"}),
        NodePool("by-requirement", requirements=[on_demand]),
        NodePool("inference"),
        NodePool("empty", labels={"team": "speech", INSTANCE_TYPE: "p5.48xlarge"}),
    ]
    nodes = [live(), live({"team": "speech"})]
    nodes.insert(place, live({"karpenter.sh/capacity-type": "on-demand"}))
    assert [pool.name for pool in pools_without_nodes(pools, nodes)] == ["empty"]


def test_without_such_a_label_the_other_labels_decide_or_else_the_name():
    pools = [NodePool("a", labels={"team": "vision"}), NodePool("b", labels={"team": "speech"})]
    assert [belongs_to(pool)(live()) for pool in (*pools, NodePool("inference"), NodePool("c"))] == [
        True,
        False,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("labels", "taints", "clauses"),
    [
        ({"extra": "label"}, [TEAM, "node.kubernetes.io/unschedulable:NoSchedule"], []),
        ({"team": None}, [], ["lacks the label team=vision", f"lacks the taint {TEAM}"]),
        ({f"{AWS}family": "p5"}, [TEAM], [f"has {AWS}family=p5, not {AWS}family In (g5, g6)"]),
        ({}, [TEAM, "a:NoSchedule"], ["has the taint a:NoSchedule, which the pool does not declare"]),
        (
            {},
            [TEAM, "node.cilium.io/agent-not-ready=true:NoExecute"],
            ["still has the startup taint node.cilium.io/agent-not-ready=true:NoExecute"],
        ),
        ({INSTANCE_TYPE: "g4ad.xlarge"}, [TEAM], ["has AMD, where the pool has NVIDIA"]),
        ({"nvidia.com/gpu.count": "3"}, [TEAM], ["has 3 GPUs, not 1 or 4"]),
    ],
)
def test_drift(pool, labels, taints, clauses):
    assert drift(live(labels, taints), pool) == clauses
