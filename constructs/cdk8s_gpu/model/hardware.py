"""The labels and instance types by which hardware is recognised, whoever its vendor is."""

ARCH = "kubernetes.io/arch"
OS = "kubernetes.io/os"
UNKNOWN = "?"
"""The value of a label that is sure to be there, though what it says is not known. No real label has it."""

NFD_PREFIX = "feature.node.kubernetes.io/"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
HYPERPOD_PREFIX = "ml."
"""How HyperPod's instance types start."""
AWS_SIZE = r"[a-z0-9-]*\.(nano|micro|small|medium|\d*x?large|metal[a-z0-9-]*)"
"""A pattern for the end of an EC2 instance type: the rest of its family, and its size."""

EFA_RESOURCE = "vpc.amazonaws.com/efa"


def aws_types(families: str, sizes: str) -> list[str]:
    """Returns each family in each size. `aws_types("g5", "1 2")` is g5.xlarge and g5.2xlarge."""
    return [f"{family}.{'' if size == '1' else size}xlarge" for family in families.split() for size in sizes.split()]
