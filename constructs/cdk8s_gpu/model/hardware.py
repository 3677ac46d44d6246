"""How accelerators are recognised: PCI ids, node labels, taints and instance types."""

from cdk8s_gpu.model.scalars import Vendor

NFD_PREFIX = "feature.node.kubernetes.io/"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
HYPERPOD_PREFIX = "ml."
"""How HyperPod's instance types start."""
AWS_SIZE = r"[a-z0-9-]*\.(nano|micro|small|medium|\d*x?large|metal[a-z0-9-]*)"
"""A pattern for the end of an EC2 instance type: the rest of its family, and its size."""

PCI_VENDORS: dict[Vendor, str] = {"nvidia": "10de", "amd": "1002"}

RESOURCES: dict[Vendor, str] = {"nvidia": "nvidia.com/gpu", "amd": "amd.com/gpu", "neuron": "aws.amazon.com/neuron"}
"""Each vendor's extended resource. By convention it is also the key of the taint on that vendor's nodes."""

EFA_RESOURCE = "vpc.amazonaws.com/efa"

NODE_LABELS: dict[Vendor, tuple[str, ...]] = {
    "nvidia": (
        f"{NFD_PREFIX}pci-10de.present",
        f"{NFD_PREFIX}pci-0300_10de.present",
        f"{NFD_PREFIX}pci-0302_10de.present",
        "nvidia.com/gpu.present",
    ),
    # Not pci-1002 or pci-0300_1002: a server's on-board display adapter has those too.
    "amd": tuple(NFD_PREFIX + key for key in ("amd-gpu", "amd-vgpu", "pci-1200_1002.present", "pci-0380_1002.present")),
    "neuron": (),
}
"""Labels that are `true` on a vendor's nodes. FeatureDiscovery's rules write the first of each."""

AMD_INSTINCT = (
    *("738c", "738e", "7408", "740c", "740f", "74a0", "74a1"),
    *("74a2", "74a5", "74a8", "74a9", "75a0", "75a3", "75a8"),
)
AMD_RADEON = (
    *("73a1", "73a2", "73a3", "73ab", "73af", "73bf", "7448", "7449"),
    *("744a", "744b", "744c", "745e", "7460", "7550", "7551", "7590"),
)
AMD_VIRTUAL_FUNCTIONS = ("73ae", "7410", "7461", "74b5", "74b6", "74b9", "74bc", "74bd", "75b0", "75b3", "75b8")
AMD_GPUS = (*AMD_INSTINCT, *AMD_RADEON, *AMD_VIRTUAL_FUNCTIONS)


def aws_types(families: str, sizes: str) -> list[str]:
    """`aws_types("g5", "1 2")` is g5.xlarge and g5.2xlarge."""
    return [f"{family}.{'' if size == '1' else size}xlarge" for family in families.split() for size in sizes.split()]


def _hyperpod(*types: str) -> tuple[str, ...]:
    return tuple(f"ml.{name}" for name in types)


HYPERPOD_INSTANCE_TYPES: dict[Vendor, tuple[str, ...]] = {
    "nvidia": _hyperpod(
        *aws_types("g4dn", "1 2 4 8 12 16"),
        *aws_types("g5 g6 g6e", "1 2 4 8 12 16 24 48"),
        *aws_types("g7 g7e", "2 4 8 12 24 48"),
        *aws_types("gr6", "4 8"),
        *aws_types("p4d p4de", "24"),
        *aws_types("p5", "4 48"),
        *aws_types("p5e p5en p6-b200 p6-b300", "48"),
        *aws_types("p6e-gb200", "36"),
    ),
    "neuron": _hyperpod(*aws_types("inf2", "1 8 24 48"), *aws_types("trn1 trn1n", "32"), *aws_types("trn2", "3 48")),
}
