"""What `diff` must know of the plugin: a node's label chooses its config, and so the resources that it offers."""

from cdk8s_gpu.agents.nvidia_plugin.reading import CONFIG_LABEL
from cdk8s_gpu.analysis.diff.agent_changes import AgentChanges

CHANGES = AgentChanges(pool_settings=(CONFIG_LABEL,))
