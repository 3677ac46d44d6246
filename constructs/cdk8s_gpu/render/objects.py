"""From what an agent's renderer returns to the finished objects of one construct."""

import dataclasses
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from cdk8s_gpu.model.errors import ConfigError
from cdk8s_gpu.model.manifests import CRITICAL_CLASSES, Json, api_group
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.props import Props
from cdk8s_gpu.render import admission, workload
from cdk8s_gpu.render.builders import resource
from cdk8s_gpu.render.monitoring import monitoring_objects
from cdk8s_gpu.render.pool_choice import Alternatives, pool_terms
from cdk8s_gpu.render.rbac import Account, grants
from cdk8s_gpu.render.target import Fact, Target
from cdk8s_gpu.render.workload import WorkloadDefaults
from cdk8s_gpu.render.workload_props import DaemonSetProps


class Rendered(NamedTuple):
    """A finished object, and its place in the construct tree."""

    manifest: Json
    attribute: str = ""
    """The attribute of the construct that holds it, if there is one."""
    of_cluster: bool = False
    """Whether it belongs to the whole cluster, as a Namespace does, whichever construct asks for it."""
    reads: Sequence[Json] = ()
    """The ConfigMaps, all rendered before it, whose change must restart its pods."""
    is_main: bool = False
    """Whether it is the workload on which the construct's hooks act."""


@dataclasses.dataclass(frozen=True)
class PlatformChange(Fact):
    """How an agent changes the nodes. The other constructs find the result in `target.platform`."""

    apply: Callable[[Platform], Platform]


Part = WorkloadDefaults | Rendered | Fact
"""What a renderer yields."""

Hooks = Callable[[WorkloadDefaults], tuple[WorkloadDefaults, Json]]
"""Applies a construct's hooks to its main workload, and gives the workload with its pod spec."""


def finished_objects(target: Target, props: Props, parts: Iterable[Part], hooks: Hooks) -> Iterator[Rendered]:
    """Yields the objects for a renderer's parts. `props` are those of the whole construct."""
    terms: Alternatives = ()
    if isinstance(props, DaemonSetProps) and (props.pools or props.except_pools):
        terms = pool_terms(target.cluster.node_pools, props.pools or (), props.except_pools)
    for part in parts:
        if terms and isinstance(part, WorkloadDefaults) and part.kind == "DaemonSet":
            part = dataclasses.replace(part, pool_terms=terms)
        if isinstance(part, Rendered):
            yield part
        elif isinstance(part, WorkloadDefaults):
            yield from _with_all_it_needs(target, part, hooks)


def of_cluster(manifests: Iterable[Json]) -> list[Rendered]:
    return [Rendered(manifest, of_cluster=True) for manifest in manifests]


def is_used_by(of_cluster: Json, other: Json) -> bool:
    """Tells whether `other` may need an object of the whole cluster. In doubt, the answer is yes."""
    kind, metadata, spec = of_cluster["kind"], of_cluster["metadata"], of_cluster.get("spec", {})
    if kind == "CustomResourceDefinition":
        return (api_group(other), other["kind"]) == (spec["group"], spec["names"]["kind"])
    if "namespace" in metadata and metadata["namespace"] != other["metadata"].get("namespace"):
        return False
    names = CRITICAL_CLASSES if kind == "ResourceQuota" else [metadata["name"]]
    return any(json.dumps(name) in json.dumps(other, default=str) for name in names)


def account_objects(target: Target, account: Account, *, node_agent: bool, attribute: str = "") -> Iterator[Rendered]:
    token = bool(account.cluster_rules or account.namespace_rules)
    body = resource("v1", "ServiceAccount", account.name, target.namespace, automountServiceAccountToken=token)
    yield Rendered(body, attribute)
    yield from map(Rendered, grants(account, target.namespace))
    yield from map(Rendered, admission.scc_grant(target, account.name) if node_agent else ())


def _with_all_it_needs(target: Target, spec: WorkloadDefaults, hooks: Hooks) -> Iterator[Rendered]:
    node_agent = spec.kind == "DaemonSet"
    if len(spec.name) > 63:
        raise ConfigError(f"the name {spec.name!r} has {len(spec.name)} characters. Shorten `name` to keep it to 63.")
    if node_agent and not spec.account and admission.needs_scc(target):
        spec = dataclasses.replace(spec, account=Account(spec.name))
    try:
        spec, pod = (spec, workload.pod_spec(spec, target)) if spec.companion else hooks(spec)
        body = workload.manifest(spec, target, pod)
    except ConfigError as error:
        raise ConfigError(f"{spec.name}: {error}" if spec.companion else error) from None
    pod = body["spec"]["template"]["spec"]
    yield from of_cluster(admission.namespace(target))
    yield from of_cluster(admission.priority_quota(target) if pod.get("priorityClassName") in CRITICAL_CLASSES else ())
    yield from of_cluster(admission.runtime_class(target, pod.get("runtimeClassName")))
    if spec.account:
        attribute = "" if spec.companion else "service_account"
        yield from account_objects(target, spec.account, node_agent=node_agent, attribute=attribute)
    maps = [resource("v1", "ConfigMap", name, target.namespace, data=data) for name, data in spec.config_maps.items()]
    yield from map(Rendered, maps)
    yield Rendered(body, spec.attribute, reads=maps, is_main=not spec.companion)
    monitoring = target.monitoring(spec.props.monitoring if isinstance(spec.props, DaemonSetProps) else spec.monitoring)
    yield from map(Rendered, monitoring_objects(monitoring, body, spec.metrics_port, spec.conditions, spec.telemetry))
    yield from map(Rendered, spec.dependents(body))
