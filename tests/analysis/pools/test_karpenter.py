"""A NodePool is a set of possible nodes."""

from collections import Counter

import pytest

from cdk8s_gpu import ConfigError, platforms, read_node_pools
from cdk8s_gpu.analysis.nodes import nodes_from_pool, sure_labels
from tests.support.checking import INSTANCE_TYPE, expression, write_yaml
from tests.support.pools import AKS_CLASS, AUTO_CLASS, AWS, FILES, karpenter, node_class, pools_in

AZURE = "karpenter.azure.com/sku-"


def kinds(folder, *requirements, **spec):
    (pool,) = pools_in(folder, karpenter(*requirements, **spec), node_class())
    return {node.variant[0]: str(node.hardware) for node in nodes_from_pool(pool)}


def test_a_pool_keeps_what_its_files_say():
    (pool,) = read_node_pools(FILES / "karpenter.yaml")
    assert pool.labels == {
        "team": "vision",
        "karpenter.sh/nodepool": "inference",
        "karpenter.k8s.aws/ec2nodeclass": "gpu",
    }
    assert pool.taints == ("example.com/team=vision:NoSchedule",)
    assert pool.startup_taints == ("node.cilium.io/agent-not-ready=true:NoExecute",)
    assert (pool.accelerator, pool.os_image, pool.has_driver) == ("nvidia", "Amazon Linux 2023", True)
    assert not pool.gpu_count
    assert Counter(node.hardware.gpu_count for node in nodes_from_pool(pool)) == {1: 20, 4: 8}


def test_the_sure_labels_are_those_that_every_kind_of_node_has():
    (pool,) = read_node_pools(FILES / "karpenter.yaml")
    labels = sure_labels(pool)
    assert labels.items() >= {**pool.labels, f"{AWS}gpu-manufacturer": "nvidia", f"{AWS}category": "g"}.items()
    assert not labels.keys() & {
        f"{AWS}family",
        f"{AWS}memory",
        "karpenter.sh/capacity-type",
        "karpenter.sh/initialized",
    }


@pytest.mark.parametrize(
    ("requirements", "types"),
    [
        ([expression(f"{AWS}family", "In", "p5")], "p5.4xlarge p5.48xlarge"),
        ([expression(f"{AWS}gpu-name", "In", "h200")], "p5e.48xlarge p5en.48xlarge"),
        ([expression(f"{AWS}gpu-memory", "Gt", "150000")], "p6-b200.48xlarge p6-b300.48xlarge"),
        ([expression(f"{AWS}family", "In", "g6"), expression(f"{AWS}gpu-count", "Gte", "8")], "g6.48xlarge"),
        ([expression(f"{AWS}family", "In", "g4dn"), expression(f"{AWS}cpu", "Lte", "8")], "g4dn.xlarge g4dn.2xlarge"),
        (
            [expression(f"{AWS}category", "In", "gr"), expression(f"{AWS}gpu-count", "Gt", "0")],
            "gr6.4xlarge gr6.8xlarge",
        ),
        ([expression(f"{AWS}category", "In", "p"), expression(f"{AWS}generation", "Lt", "4")], "p3dn.24xlarge"),
        (
            [expression(f"{AWS}gpu-count", "In", "2"), expression("beta.kubernetes.io/arch", "In", "arm64")],
            "g5g.16xlarge g5g.metal",
        ),
        ([expression(f"{AWS}family", "In", "p4d", "p5"), expression(f"{AWS}family", "NotIn", "p5")], "p4d.24xlarge"),
        ([expression("beta.kubernetes.io/instance-type", "In", "p7-rubin.48xlarge")], "p7-rubin.48xlarge"),
        ([expression(f"{AWS}family", "In", "g9")], "g9"),
    ],
)
def test_requirements_narrow_the_instance_types(tmp_path, requirements, types):
    assert kinds(tmp_path, *requirements) == dict.fromkeys(types.split(), "NVIDIA")


@pytest.mark.parametrize(
    ("requirements", "spec", "hardware"),
    [
        ([], {}, {"no accelerator"}),
        ([expression(f"{AWS}category", "NotIn", "t")], {}, {"no accelerator"}),
        ([expression(f"{AWS}generation", "Gt", "4"), expression(f"{AWS}family", "Exists")], {}, {"no accelerator"}),
        ([expression(f"{AWS}gpu-count", "DoesNotExist")], {}, {"no accelerator"}),
        ([expression(f"{AWS}category", "In", "m", "g")], {}, {"no accelerator", "NVIDIA", "AMD"}),
        ([expression(f"{AWS}gpu-count", "Exists")], {}, {"NVIDIA", "AMD"}),
        ([expression(f"{AWS}gpu-name", "In", "r200")], {}, {"NVIDIA"}),
        ([expression(f"{AWS}accelerator-manufacturer", "In", "aws")], {}, {"Neuron"}),
        ([], {"taints": [{"key": "nvidia.com/gpu", "effect": "NoSchedule"}]}, {"NVIDIA"}),
        ([expression("eks.amazonaws.com/instance-family", "In", "inf2")], {"nodeClassRef": AUTO_CLASS}, {"Neuron"}),
        ([expression(f"{AZURE}family", "In", "D")], {"nodeClassRef": AKS_CLASS}, {"no accelerator"}),
        ([expression(f"{AZURE}family", "In", "N")], {"nodeClassRef": AKS_CLASS}, {"NVIDIA", "AMD"}),
        ([expression(f"{AZURE}gpu-name", "In", "A100")], {"nodeClassRef": AKS_CLASS}, {"NVIDIA"}),
        ([expression(f"{AZURE}name", "In", "Standard_ND96isr_MI300X_v5")], {"nodeClassRef": AKS_CLASS}, {"AMD"}),
    ],
)
def test_the_hardware_is_what_the_pool_asks_for(tmp_path, requirements, spec, hardware):
    assert set(kinds(tmp_path, *requirements, **spec).values()) == hardware


def test_a_requirement_on_a_label_of_ones_own_becomes_that_label(tmp_path):
    wanted = [expression("tier", "In", "a", "b"), expression("rack", "Exists"), expression("old", "DoesNotExist")]
    (pool,) = pools_in(tmp_path, karpenter(expression(INSTANCE_TYPE, "In", "p5.48xlarge"), *wanted), node_class())
    seen = [
        (node.name, node.labels["tier"], node.labels["rack"], "old" in node.labels) for node in nodes_from_pool(pool)
    ]
    assert seen == [("burst (p5.48xlarge, a)", "a", "?", False), ("burst (p5.48xlarge, b)", "b", "?", False)]
    assert pool.gpu_count == 8


@pytest.mark.parametrize(
    ("body", "facts"),
    [
        (node_class("bottlerocket@latest"), {"platform": platforms.EKS_BOTTLEROCKET, "has_driver": True}),
        (node_class("al2@v1"), {"os_image": "Amazon Linux 2"}),
        (node_class(None, amiFamily="AL2023"), {"os_image": "Amazon Linux 2023", "has_driver": None}),
        (node_class(None, amiFamily="Custom"), {"os_image": None, "platform": None, "efa": None}),
        (node_class(networkInterfaces=[{"interfaceType": "efa-only"}]), {"efa": True}),
    ],
)
def test_the_node_class_may_be_in_another_file(tmp_path, body, facts):
    pools = write_yaml(tmp_path / "a.yaml", [karpenter(expression(f"{AWS}family", "In", "p5"))])
    (pool,) = read_node_pools(pools, write_yaml(tmp_path / "b.yaml", [body]))
    assert {key: getattr(pool, key) if key in pool.model_fields_set else None for key in facts} == facts


def test_a_missing_node_class_is_a_warning(tmp_path, capsys):
    pools_in(tmp_path, karpenter(expression(f"{AWS}family", "In", "p5")))
    assert "names the EC2NodeClass default, which is not in the input" in capsys.readouterr().err


def test_an_auto_mode_pool_has_that_platform(tmp_path):
    (pool,) = pools_in(tmp_path, karpenter(nodeClassRef=AUTO_CLASS))
    assert (pool.platform, pool.labels["eks.amazonaws.com/compute-type"]) == (platforms.EKS_AUTO, "auto")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (karpenter(expression("a", "in", "b")), "NodePool burst: .*Did you mean 'In'"),
        (karpenter(expression("a", "Gt", "many")), "one whole number"),
        (karpenter(expression("a", "In")), "at least one value"),
        (karpenter({"operator": "Exists"}), "key"),
        (karpenter(expression("a", "In", 4)), r"requirements\[0\].values\[0\] is 4. .*quote it"),
        (karpenter(taints=[{"key": "a", "effect": "NoShedule"}]), "Effect is one of"),
        ({**karpenter(), "spec": {"requirements": []}}, "no spec.template.spec"),
        ({**karpenter(), "apiVersion": "hypershift.openshift.io/v1beta1"}, "no pools in it, only NodePool"),
    ],
)
def test_a_bad_pool_is_refused(tmp_path, body, message):
    with pytest.raises(ConfigError, match=f"pools.yaml.*{message}"):
        pools_in(tmp_path, body)
