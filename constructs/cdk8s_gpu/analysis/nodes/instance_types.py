"""This table has moved to the platforms."""

from cdk8s_gpu.platforms._instance_types import AWS_FAMILIES

__all__ = ["AWS_FAMILIES"]
