"""Nothing is known of a user's agent beforehand. Its DaemonSet states its facts in annotations."""

from cdk8s_gpu.analysis.inventory import Description

AGENT = Description(programs=())
