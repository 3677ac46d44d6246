"""Renders the Node Readiness Controller, and a gate and a quarantine for each pool."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence

from cdk8s_gpu.agents.gcm.description import PASSED
from cdk8s_gpu.agents.gcm.report import HealthReport
from cdk8s_gpu.agents.node_gate.alerts import alerts
from cdk8s_gpu.agents.node_gate.description import CONTROLLER, FAULT, LEASES, NOT_READY, RIGHTS
from cdk8s_gpu.agents.node_gate.props import NodeGateProps
from cdk8s_gpu.agents.node_gate.rules import BOOTSTRAP_ONLY, CONTINUOUS, GROUP, KIND
from cdk8s_gpu.agents.node_gate.scopes import Scope, scopes_of
from cdk8s_gpu.model import ConfigError, Json, listed
from cdk8s_gpu.model.props import pick
from cdk8s_gpu.model.taints import Taint
from cdk8s_gpu.render import Account, Target, WorkloadDefaults, WorkloadProps, builders
from cdk8s_gpu.render.crds import definitions
from cdk8s_gpu.render.monitoring import prometheus_rule
from cdk8s_gpu.render.objects import Part, Rendered, of_cluster
from cdk8s_gpu.render.target import ToleratedTaint, prefer_control_plane

CRDS = (f"nodereadinessrules.{GROUP}",)
_NAME = "node-readiness-controller"
_PROBE_PORT = 8081
_MOST_CONDITIONS = 32


def render(target: Target, props: NodeGateProps, _: object) -> Iterator[Part]:
    if target.cluster.version and target.cluster.version < (1, 25):
        raise ConfigError(
            f"the Node Readiness Controller needs Kubernetes 1.25, and the cluster has {target.cluster.kubernetes}. "
            "Upgrade the cluster, or leave this construct out."
        )
    # Both are tolerated whatever is turned on, so that turning a rule on or off restarts no agent.
    yield from (ToleratedTaint(taint.key, taint.effect) for taint in (NOT_READY, FAULT))
    yield from of_cluster(definitions(props.crds, __package__, CRDS))
    if props.controller is not False:
        yield _controller(target, props.controller)
    scopes = _scopes(target, props) if props.new_nodes or props.faults else []
    rules = [rule for scope in scopes for rule in _rules(target, props, scope)]
    yield from (Rendered(rule, "rules") for rule in rules)
    monitoring = target.monitoring()
    if rules and monitoring and monitoring.alerts:
        name = f"node-gate-{_digest([scope.pool for scope in scopes])}" if target.has_twin else "node-gate"
        conditions = [condition["type"] for rule in rules for condition in rule["spec"]["conditions"]]
        owner = {"metadata": {"name": name, "namespace": target.namespace}}
        yield Rendered(prometheus_rule(monitoring, owner, list(alerts(scopes, conditions))))


def _scopes(target: Target, props: NodeGateProps) -> list[Scope]:
    scopes = list(scopes_of(target, props))
    if not scopes:
        target.refuse(
            "no pool has a health agent that checks its hardware, so there is nothing to act on. Add a "
            "GpuHealthDaemonSet with a GcmAgent, or give `conditions`, and have the GPU pools in node_pools."
        )
    elif not target.cluster.node_pools:
        target.warn(
            "the cluster declares no node_pools, so nothing proves that the health agent reaches each node that the "
            "rules select. Declare them."
        )
    reports = target.published(HealthReport)
    gated = sorted(pool for scope in scopes if scope.has_health_agent for pool in scope.covers)
    uncounted = [pool for pool in gated if all(pool in report.uncounted for report in reports)]
    if uncounted:
        target.warn(
            f"the number of GPUs in the nodes of {listed(uncounted)} is not known, so one that lacks some passes. "
            "Give that NodePool a gpu_count."
        )
    return scopes


def _rules(target: Target, props: NodeGateProps, scope: Scope) -> Iterator[Json]:
    others = {name: str(status) for name, status in sorted(props.conditions.items())}
    healthy = {PASSED: "True", **dict.fromkeys(scope.faults, "False")} if scope.has_health_agent else {}
    for name in healthy.keys() & others.keys():
        if others[name] != healthy[name]:
            target.refuse(f"conditions: {name} is {healthy[name]} on a sound node. Leave it out: the gate knows it.")
    if len(others) + len(healthy) > _MOST_CONDITIONS:
        target.refuse(f"conditions: a rule takes {_MOST_CONDITIONS}, with the health agent's. Give fewer.")
    if props.new_nodes:
        awaited = {PASSED: "True", **others} if scope.has_health_agent else others
        conditions = [{"type": name, "requiredStatus": status} for name, status in awaited.items()]
        yield _rule(scope, NOT_READY, BOOTSTRAP_ONLY, conditions, dry_run=props.dry_run)
    # A condition is absent until its first check, which is no fault.
    if props.faults and (watched := {**dict.fromkeys(scope.faults, "False"), **others}):
        conditions = [{"type": key, "requiredStatus": value, "defaultStatus": value} for key, value in watched.items()]
        yield _rule(scope, FAULT, CONTINUOUS, conditions, dry_run=props.dry_run)


def _rule(scope: Scope, taint: Taint, mode: str, conditions: Sequence[Mapping[str, str]], *, dry_run: bool) -> Json:
    """Returns a rule. Its name ends in a digest of the fields that are immutable, so a changed rule is a new one."""
    spec = {
        "enforcementMode": mode,
        "nodeSelector": scope.selector,
        "conditions": conditions,
        "taint": {"key": taint.key, "effect": taint.effect},
    }
    pool = re.sub(r"[^a-z0-9]+", "-", scope.pool.lower())[:40].strip("-")
    name = "-".join(filter(None, (taint.key.partition("/")[2], pool, _digest(spec))))
    return builders.resource(f"{GROUP}/v1alpha1", KIND, name, spec=spec | builders.compact({"dryRun": dry_run}))


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]


def _controller(target: Target, props: WorkloadProps) -> WorkloadDefaults:
    name = pick(props.name, _NAME)
    container = {
        "name": "manager",
        "image": CONTROLLER.image,
        "command": ["/manager"],
        "args": ["--leader-elect", f"--health-probe-bind-address=:{_PROBE_PORT}"],
        "ports": [{"name": "probes", "containerPort": _PROBE_PORT}],
        "livenessProbe": builders.http_probe("/healthz", "probes", initialDelaySeconds=15, periodSeconds=20),
        "readinessProbe": builders.http_probe("/readyz", "probes", initialDelaySeconds=5, periodSeconds=10),
        "resources": builders.resources("10m", "64Mi", "128Mi", "500m"),
        "securityContext": {**builders.unprivileged(), "readOnlyRootFilesystem": True},
    }
    # Upstream's pod tolerates every taint, and so stays on a node that is dead or being drained.
    keys = ("node-role.kubernetes.io/control-plane", NOT_READY.key, FAULT.key)
    pod = {
        "priorityClassName": "system-cluster-critical",
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "affinity": prefer_control_plane(target),
        "tolerations": target.controller_tolerations(*(builders.toleration(key, "NoSchedule") for key in keys)),
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "terminationGracePeriodSeconds": 10,
    }
    return WorkloadDefaults(
        kind="Deployment",
        name=name,
        props=props,
        container=container,
        pod=pod,
        attribute="controller",
        account=Account.granting(name, (*RIGHTS, LEASES)),
    )
