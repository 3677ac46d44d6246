"""The checks that synthesis and the command line share. Each is one module, and docs/checks.md is made from them."""

import dataclasses
import importlib
from collections.abc import Callable, Iterable, Mapping, Sequence

from cdk8s_gpu.analysis.checks.base import AgentCheck, Check, ClusterView, KnownAgents
from cdk8s_gpu.analysis.dependencies import broken_agents
from cdk8s_gpu.analysis.descriptions import Job
from cdk8s_gpu.analysis.finding import SEVERITIES, Finding, Findings, Prop, as_prop
from cdk8s_gpu.analysis.inventory import Object, Workload
from cdk8s_gpu.analysis.placement import Group
from cdk8s_gpu.model.manifests import WAIVER_PREFIX
from cdk8s_gpu.model.secrets import masked
from cdk8s_gpu.model.warnings import first_few

__all__ = [
    "CHECKS",
    "Check",
    "ClusterView",
    "Finding",
    "KnownAgents",
    "agents_broken_by",
    "check_cluster",
    "dependency_faults",
]

_MODULES = (
    *("grpc_probe", "probe_port"),
    *("control_plane_affinity", "pending_controller", "agent_priority", "priority_quota", "pod_security", "host_port"),
    *("uncovered_node", "wrong_node", "unwritten_label", "second_plugin", "second_agent"),
    *("missing_plugin", "unready_pool", "idle_agent", "readiness_rule", "readiness_risk"),
    *("runtime_class", "agent_config", "agent_version", "image_digest", "missing_rights", "helm_hook"),
    *("missing_reference", "selector_overlap", "duplicate_object", "invalid_pod", "deprecated_field"),
    "unread_input",
)
"""The checks' modules, in the order of the manual."""

_CHECKS = (importlib.import_module(f"{__name__}.{name}").check for name in _MODULES)
CHECKS: Mapping[str, Check] = {check.name: check for check in _CHECKS}

_OF_DEPENDENCIES = (
    *("pending-controller", "control-plane-affinity", "priority-quota", "pod-security"),
    *("runtime-class", "missing-rights", "missing-reference"),
)
"""The checks whose errors say that a workload lacks something that it needs, on any node."""


def check_cluster(
    cluster: ClusterView,
    agent_checks: Sequence[AgentCheck],
    in_doubt: Callable[[Finding], bool] = lambda finding: False,
) -> list[Finding]:
    """Returns every finding that no annotation waives: the gravest first, then in the order of their objects.

    `in_doubt` holds for a finding that something unread may mend, such as a patch. It is then a warning.
    """
    findings: dict[Finding, None] = {}
    for found in _run(CHECKS, cluster, agent_checks):
        if found.severity == "error" and in_doubt(found):
            found = dataclasses.replace(found, severity="warning")
        findings[_for_report(cluster, _with_broken_agents(cluster, found))] = None
    order = {str(obj): index for index, obj in enumerate(cluster.inventory.objects)} if findings else {}
    return sorted(findings, key=lambda one: (SEVERITIES.index(one.severity), order.get(one.object, 0), bool(one.cause)))


def dependency_faults(cluster: ClusterView, agent_checks: Sequence[AgentCheck]) -> list[Finding]:
    """Returns the errors that stop a workload on every node, for `dependencies.broken_agents` to follow."""
    return [found for found in _run(_OF_DEPENDENCIES, cluster, agent_checks) if found.severity == "error"]


def agents_broken_by(cluster: ClusterView, findings: Iterable[Finding], group: Group) -> dict[Workload, Finding]:
    """Returns the workloads that reported errors stop on these nodes. Each finding has the error's check."""
    inventory = cluster.inventory
    candidates: list[Object | Workload] = [*inventory.objects, *inventory.workloads]
    subjects = {subject.place: subject for subject in candidates}
    faults = []
    for found in findings:
        if found.severity == "error" and found.check in _OF_DEPENDENCIES and found.subject.place in subjects:
            faults.append(dataclasses.replace(found, subject=subjects[found.subject.place], changes=None))
    return broken_agents(cluster.placement, faults, group)


def _run(names: Iterable[str], cluster: ClusterView, agent_checks: Sequence[AgentCheck]) -> Findings:
    """Yields what these checks find and no annotation waives."""
    for name in names:
        for run in (CHECKS[name].run, *(added.run for added in agent_checks if added.name == name)):
            for found in run(cluster):
                found = dataclasses.replace(found, check=name)
                if not found.waived_by(_waivers(found)):
                    yield found


def _with_broken_agents(cluster: ClusterView, finding: Finding) -> Finding:
    """Returns the finding, with the agents that it breaks if it says that their controller cannot work."""
    is_controller = isinstance(finding.subject, Workload) and finding.subject.job in (Job.NFD_MASTER, Job.CONTROLLER)
    if finding.severity != "error" or finding.check not in _OF_DEPENDENCIES:
        return finding
    if not (is_controller or finding.check == "pending-controller"):
        return finding
    names = set()
    groups: Sequence[Group | None] = cluster.groups
    for group in groups or [None]:
        agents = broken_agents(cluster.placement, [finding], group).keys() - {finding.subject}
        names |= {agent.name for agent in agents if not group or group.fits(agent)}
    if not names:
        return finding
    return dataclasses.replace(finding, problem=f"{finding.problem} That breaks {first_few(sorted(names))}.")


def _waivers(finding: Finding) -> set[str]:
    """Returns the names of the checks that annotations waive on any object that has a part in the finding."""
    names = set()
    for party in (finding.subject, *finding.others):
        obj = party.source if isinstance(party, Workload) else party
        if isinstance(obj, Object):
            names |= {key.removeprefix(WAIVER_PREFIX) for key in obj.annotations if key.startswith(WAIVER_PREFIX)}
    return names


def _for_report(cluster: ClusterView, finding: Finding) -> Finding:
    """Returns the finding with places for objects, and with only those props that the user's app has."""
    props = []
    for prop in map(as_prop, finding.props):
        if usable := _usable_prop(cluster, finding, prop):
            props.append(usable)
    finding = dataclasses.replace(finding, problem=masked(finding.problem), remedy=masked(finding.remedy))
    return dataclasses.replace(finding, subject=finding.subject.place, props=props, others=(), changes=None)


def _usable_prop(cluster: ClusterView, finding: Finding, prop: Prop) -> Prop | None:
    """Returns the prop as the construct has it which made the object that must change, or None if there is none."""
    target = finding.changes or finding.subject
    has_pods = isinstance(target, Workload) or (isinstance(target, Object) and target.is_custom)
    is_foreign = has_pods and cluster.rendered is not None and str(target.place) not in cluster.rendered
    if is_foreign and (prop.is_subjects or prop.only_for_constructs):
        return None
    if not (prop.is_subjects and isinstance(target, Workload)):
        return prop
    if target.by_operator:
        of_operator = cluster.inventory.catalogue.custom_resources[target.source.group, target.source.kind].props
        return as_prop(of_operator[prop.name]) if prop.name in of_operator else None
    if finding.changes and target.program and target.program.prop:
        return prop._replace(of=target.program.title)
    return prop
