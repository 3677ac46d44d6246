"""These have moved."""

from cdk8s_gpu.analysis.nodes.node import is_passing, without_hints

__all__ = ["is_passing", "without_hints"]
