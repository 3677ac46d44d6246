"""Applies the checks that suit any vendor's exporter to AMD's."""

from cdk8s_gpu.agents.amd_exporter.description import EXPORTER
from cdk8s_gpu.agents.exporter_checks import miscounting_alert, misplaced_socket
from cdk8s_gpu.analysis.checks.base import for_programs

CHECKS = (
    for_programs("agent-config", misplaced_socket, EXPORTER),
    for_programs("wrong-node", miscounting_alert, EXPORTER),
)
