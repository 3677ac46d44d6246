"""Checks the release of the Neuron device plugin, in anyone's YAML."""

import re

from cdk8s_gpu.agents.neuron_plugin.description import PLUGIN
from cdk8s_gpu.analysis.checks.base import ClusterView, for_programs, name_nodes
from cdk8s_gpu.analysis.checks.shared_nodes import reached
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Workload
from cdk8s_gpu.model.hardware import INSTANCE_TYPE

_TRAINIUM_2_OR_LATER = re.compile(r"(ml\.)?trn[2-9]")


def _older_than_its_devices(cluster: ClusterView, workload: Workload) -> Findings:
    groups = reached(cluster, workload)
    recent = [group for group in groups if _TRAINIUM_2_OR_LATER.match(group.node.labels.get(INSTANCE_TYPE, ""))]
    if recent and () < workload.agent_version() < (2, 23):
        problem = f"Its release is older than Neuron's support for Trainium2, and it runs on {name_nodes(recent)}."
        yield Finding("warning", workload, problem, f"Move to {PLUGIN.image}.", ["image"])


CHECKS = (for_programs("agent-version", _older_than_its_devices, PLUGIN),)
