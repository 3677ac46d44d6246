"""Checks the arguments of AMD's device plugin, in anyone's YAML."""

from cdk8s_gpu.agents.amd_plugin.description import NAMING_FLAG, PLUGIN, REPOSITORY
from cdk8s_gpu.analysis.checks.base import ClusterView, for_programs
from cdk8s_gpu.analysis.finding import Finding, Findings, Severity
from cdk8s_gpu.analysis.inventory import Workload, flag
from cdk8s_gpu.analysis.inventory.catalogue import image_path


def _bad_arguments(cluster: ClusterView, workload: Workload) -> Findings:
    container = workload.agent_container
    args = container.get("args")
    if args and args[0].startswith("-") and not container.get("command"):
        may_have_entrypoint = image_path(container.get("image", "")) != image_path(REPOSITORY)
        severity: Severity = "warning" if may_have_entrypoint else "error"
        problem = "It has flags and no command. AMD's image has no entrypoint, so the first flag is run as a program."
        yield Finding(severity, workload, problem, "Set command to ./k8s-device-plugin.", ["command"])
    naming = flag(workload.agent_arguments() or (), NAMING_FLAG)
    if naming not in (None, "single", "mixed") and "$" not in str(naming):
        problem = f"Its {NAMING_FLAG} is {naming!r}, on which the plugin exits."
        yield Finding("error", workload, problem, "Use single or mixed.", ["resource_naming"])


CHECKS = (for_programs("agent-config", _bad_arguments, PLUGIN),)
