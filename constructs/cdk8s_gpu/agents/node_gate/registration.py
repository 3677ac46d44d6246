"""Whether a pool's nodes register with the taints that the rules lift, and the line that makes them."""

from collections.abc import Sequence

from cdk8s_gpu.agents.node_gate.rules import ReadinessRule
from cdk8s_gpu.analysis.checks.base import ClusterView, name_nodes
from cdk8s_gpu.analysis.finding import Finding, Findings, Place, Prop
from cdk8s_gpu.analysis.nodes.variants import KARPENTER_POOL
from cdk8s_gpu.analysis.placement import Answer, Group, Placement
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.taints import Taint, parse_taint
from cdk8s_gpu.platforms._traits import EKSCTL_POOL_LABEL, READINESS_TAINTS

_AS_YAML = "{{key: {key}, effect: {effect}}}"
_LINES = {
    KARPENTER_POOL: f"Add `- {_AS_YAML}` to spec.template.spec.startupTaints of Karpenter's NodePool",
    EKSCTL_POOL_LABEL: f"Add `- {_AS_YAML}` to the taints of eksctl's node group",
    "eks.amazonaws.com/": "Add `--taints key={key},effect={constant}` to the node group",
    "cloud.google.com/": "If the pool does not autoscale, add `--node-taints={key}=pending:{effect}` to it",
    "kubernetes.azure.com/": "If the pool does not autoscale, add `--node-init-taints {key}=pending:{effect}`",
    "": "Start its kubelets with `--register-with-taints={key}:{effect}`",
}
"""How each kind of pool is given a taint, by how its labels or its platform's start. The first that fits counts."""

_STARTUP_TAINTS = Prop("startup_taints", of="the pool")


def registered_taints(pool: NodePool) -> list[Taint]:
    taints = map(parse_taint, (*pool.taints, *pool.startup_taints))
    return [taint for taint in taints if taint.key.startswith(READINESS_TAINTS)]


def registration_findings(cluster: ClusterView, rules: Sequence[ReadinessRule]) -> Findings:
    pools: dict[str, tuple[NodePool, list[Group]]] = {}
    for group in cluster.groups:
        if pool := group.node.declaration:
            pools.setdefault(pool.name, (pool, []))[1].append(group)
    for pool, groups in pools.values():
        for taint in registered_taints(pool):
            yield from _never_lifted(cluster, pool, groups, taint, [rule for rule in rules if rule.owns(taint)])
        for rule in rules:
            if rule.is_gate and not rule.dry_run and any(rule.selects(group.labels) is Answer.YES for group in groups):
                yield from _gap(pool, groups[0], rule)


def _never_lifted(
    cluster: ClusterView, pool: NodePool, groups: Sequence[Group], taint: Taint, owners: Sequence[ReadinessRule]
) -> Findings:
    # A rule may select on a label whose writer the taint keeps away, so the nodes are placed as they register.
    nodes = [node._replace(taints=(*node.taints, taint)) for group in groups for node in group.nodes]
    stuck = []
    for group in Placement(cluster.inventory, nodes, cluster.platform).groups:
        if not any(rule.selects(group.labels) and not rule.dry_run for rule in owners):
            stuck.append(group)
    if not stuck:
        return
    selecting = [rule for rule in owners if all(rule.selects(group.labels) for group in groups)]
    props = [_STARTUP_TAINTS]
    if any(not rule.dry_run for rule in selecting):
        why = "its rule selects on a label whose writer does not tolerate it"
        remedy = "Select on a label that the nodes have from birth, or make that writer tolerate the taint."
    elif selecting:
        why, remedy = "its rule is a dry run", "Register the taint only once the dry run is over."
        props.append(Prop("dry_run", "False", of="`NodeGate`"))
    else:
        why, remedy = "no rule lifts it there", "Add a rule that selects these nodes, or take the taint off the pool."
        if any(rule.selects(group.labels) for rule in owners for group in groups):
            remedy = f"Keep these kinds of node out of the pool, as by requiring its architecture. Otherwise: {remedy}"
        props.append(Prop("pools", of="`NodeGate`") if owners else Prop("NodeGate", is_construct=True))
    problem = f"The taint {taint} stays on {name_nodes(stuck)} for ever, since {why}."
    yield Finding("error", Place("NodePool", name=pool.name), problem, remedy, props, [rule.source for rule in owners])


def _gap(pool: NodePool, group: Group, gate: ReadinessRule) -> Findings:
    if KARPENTER_POOL in pool.labels and any(gate.owns(parse_taint(text)) for text in pool.taints):
        problem = f"It has {gate.taint} among its lasting taints, so Karpenter launches no node for a pod that waits."
        remedy = "Move it to spec.template.spec.startupTaints."
    elif not any(map(gate.owns, registered_taints(pool))):
        problem = f"Its nodes do not register with {gate.taint}, so a pod can be bound before the gate has closed."
        keys = [*group.node.labels, *(match.key for match in (group.platform.gpu_nodes if group.platform else ()))]
        line = next(line for start, line in _LINES.items() if any(key.startswith(start) for key in keys))
        constant = gate.taint.effect.replace("No", "No_").replace("Prefer", "Prefer_").upper()
        remedy = line.format(key=gate.taint.key, effect=gate.taint.effect, constant=constant) + "."
    else:
        return
    yield Finding("warning", Place("NodePool", name=pool.name), problem, remedy, [_STARTUP_TAINTS], [gate.source])
