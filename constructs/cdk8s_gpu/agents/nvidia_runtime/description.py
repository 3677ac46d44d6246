"""The runtime is a part of the node, so it has no program that runs in a pod."""

from cdk8s_gpu.analysis.inventory import Description

AGENT = Description(programs=())
