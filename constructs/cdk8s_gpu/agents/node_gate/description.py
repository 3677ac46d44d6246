"""The facts of the Node Readiness Controller and of its rules."""

from collections.abc import Iterator, Sequence

from cdk8s_gpu.agents.node_gate.rules import GROUP, KIND, rules_in
from cdk8s_gpu.analysis.descriptions import Job, PoolFact, Right
from cdk8s_gpu.analysis.inventory import CustomResource, Description, Objects, Program, Workload, flag
from cdk8s_gpu.analysis.inventory.labels import MAYBE, Labels
from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.analysis.shapes import shape_of_view
from cdk8s_gpu.analysis.views import Expression
from cdk8s_gpu.model.taints import Taint
from cdk8s_gpu.model.wording import listed
from cdk8s_gpu.platforms._traits import READINESS_TAINTS

NOT_READY = Taint(f"{READINESS_TAINTS}gpu-not-ready", "", "NoSchedule")
FAULT = Taint(f"{READINESS_TAINTS}gpu-fault", "", "NoSchedule")
RIGHTS = (
    Right("", "nodes", "get list watch patch update", spare="update"),
    Right("", "nodes/status", "get"),
    Right(GROUP, "nodereadinessrules", "get list watch patch update", spare="update"),
    Right(GROUP, "nodereadinessrules/status", "get patch update", spare="update"),
    Right(GROUP, "nodereadinessrules/finalizers", "update", spare="update"),
    Right("", "events", "create patch", spare="create patch", also_in="events.k8s.io"),
)
LEASES = Right(
    "coordination.k8s.io",
    "leases",
    "get list watch create update patch delete",
    spare="list watch patch delete",
    namespaced=True,
)


def _rights(objects: Objects, workload: Workload) -> tuple[Right, ...]:
    elects = flag(workload.agent_arguments() or (), "leader-elect") not in (None, "false")
    return (*RIGHTS, LEASES) if elects else RIGHTS


def _pool_facts(objects: Objects, node: Node, labels: Labels, running: Sequence[Workload]) -> Iterator[PoolFact]:
    for rule in sorted(rules_in(objects), key=lambda rule: (not rule.is_gate, rule.source.name)):
        if answer := rule.selects(labels):
            conditions = listed([f"{condition.name} is {condition.status}" for condition in rule.conditions])
            detail = f"A new node has it until {conditions}." if rule.is_gate else f"A node has it unless {conditions}."
            if rule.dry_run:
                detail = f"It is a dry run, so no node gets it. Otherwise: {detail}"
            if answer is MAYBE:
                detail += " It is not known whether the rule selects these nodes."
            yield PoolFact("Gate" if rule.is_gate else "Quarantine", str(rule.taint), detail)


CONTROLLER = Program(
    title="Node Readiness Controller",
    job=Job.CONTROLLER,
    prop="controller",
    image="registry.k8s.io/node-readiness-controller/node-readiness-controller:v0.5.0",
    image_names=("node-readiness-controller",),
    rights=_rights,
)
_RULE = {
    "conditions": [{"type": str, "requiredStatus": str, "defaultStatus": str}],
    "enforcementMode": str,
    "taint": {"key": str, "value": str, "effect": str},
    "nodeSelector": {"matchLabels": {str: str}, "matchExpressions": [shape_of_view(Expression)]},
    "dryRun": bool,
}
AGENT = Description(
    programs=(CONTROLLER,), custom_resources=[CustomResource(GROUP, KIND, _RULE)], pool_facts=_pool_facts
)
