"""Finds the changes that the API server refuses to make to an object that exists."""

import re
from collections.abc import Callable, Iterator, Sequence

from cdk8s_gpu.analysis.diff.data import CONFIG_MAP, CRD, POD, RBAC, SECRET, group_and_kind
from cdk8s_gpu.analysis.diff.fields import Difference, ListItem, dotted
from cdk8s_gpu.model.manifests import Json, dig, mapping_at, mappings_at

_FIXED: dict[tuple[str, str], tuple[str, ...]] = {
    ("", "ResourceQuota"): ("spec.scopes",),
    SECRET: ("type",),
    CRD: ("spec.scope", "spec.names.kind"),
    ("apps", "DaemonSet"): ("spec.selector",),
    ("apps", "Deployment"): ("spec.selector",),
    ("apps", "ReplicaSet"): ("spec.selector",),
    ("apps", "StatefulSet"): (
        "spec.podManagementPolicy",
        "spec.selector",
        "spec.serviceName",
        "spec.volumeClaimTemplates",
    ),
    ("batch", "Job"): (
        "spec.backoffLimitPerIndex",
        "spec.completionMode",
        "spec.managedBy",
        "spec.podFailurePolicy",
        "spec.selector",
        "spec.successPolicy",
    ),
    ("networking.k8s.io", "IngressClass"): ("spec.controller",),
    ("node.k8s.io", "RuntimeClass"): ("handler",),
    (RBAC, "ClusterRoleBinding"): ("roleRef",),
    (RBAC, "RoleBinding"): ("roleRef",),
    ("scheduling.k8s.io", "PriorityClass"): ("preemptionPolicy", "value"),
    ("storage.k8s.io", "CSIDriver"): ("spec.attachRequired", "spec.volumeLifecycleModes"),
    ("storage.k8s.io", "StorageClass"): ("parameters", "provisioner", "reclaimPolicy", "volumeBindingMode"),
}

_SUSPENDED_JOB_MAY_CHANGE = (
    "spec.template.metadata.annotations",
    "spec.template.metadata.labels",
    "spec.template.spec.affinity.nodeAffinity",
    "spec.template.spec.nodeSelector",
    "spec.template.spec.schedulingGates",
    "spec.template.spec.tolerations",
)
_POD_MAY_CHANGE = ("spec.activeDeadlineSeconds", "spec.containers.*.image", "spec.initContainers.*.image")
_CLAIM_MAY_CHANGE = ("spec.resources.requests", "spec.volumeAttributesClassName")
_VOLUME_MAY_CHANGE = (
    "spec.accessModes",
    "spec.capacity",
    "spec.claimRef",
    "spec.mountOptions",
    "spec.storageClassName",
    "spec.persistentVolumeReclaimPolicy",
    "spec.volumeAttributesClassName",
)

_Changed = Sequence[Difference]


def refusals(before: Json, after: Json, changed: _Changed, schema: Json) -> list[str]:
    """Returns the reasons for which the update is refused. `schema` is the CRD's, for a custom resource."""
    kind = group_and_kind(after)
    reasons = [*_fixed(changed, *_FIXED.get(kind, ())), *_fixed_by_rule(before, after, changed, schema)]
    if kind in _CONDITIONAL:
        reasons += _CONDITIONAL[kind](before, after, changed)
    return list(dict.fromkeys(reasons))


def refused_empty_maps(before: Json, new: Json) -> list[str]:
    """Returns a reason for each immutable map that is written as `{}`, which the server takes for a change."""
    kind = group_and_kind(new)
    if kind in (CONFIG_MAP, SECRET) and before.get("immutable") is True:
        keys = ["binaryData", "data"]
    elif kind == ("storage.k8s.io", "StorageClass"):
        keys = ["parameters"]
    else:
        return []
    return [f"`{key}: {{}}` counts as a change, unless you leave it out" for key in keys if new.get(key) == {}]


def _fixed(changed: _Changed, *paths: str) -> Iterator[str]:
    """Yields a reason for each of these immutable paths under which a field changes."""
    for path in paths:
        if any(difference.under(path) for difference in changed):
            yield f"{path} is immutable"


def _outside(changed: _Changed, paths: Sequence[str]) -> list[Difference]:
    return [difference for difference in changed if not any(map(difference.under, paths))]


def _sealed(before: Json, after: Json, changed: _Changed) -> Iterator[str]:
    if before.get("immutable") is True and any(_fixed(changed, "binaryData", "data", "immutable")):
        yield "it is marked immutable"


def _service(before: Json, after: Json, changed: _Changed) -> Iterator[str]:
    was, now = mapping_at(before, "spec"), mapping_at(after, "spec")
    types = (was.get("type"), now.get("type"))
    if "ExternalName" not in types:
        yield from _fixed(changed, "spec.clusterIP")
    if was.get("clusterIP") == "None" and now.get("type") in ("NodePort", "LoadBalancer"):
        yield f"a headless Service cannot become a {now['type']}"
    if types == ("LoadBalancer", "LoadBalancer"):
        yield from _fixed(changed, "spec.loadBalancerClass")


def _definition(before: Json, after: Json, changed: _Changed) -> Iterator[str]:
    remaining = [version.get("name") for version in mappings_at(after, "spec", "versions")]
    for version in mappings_at(before, "spec", "versions"):
        if version.get("storage") and version.get("name") not in remaining:
            yield f"objects are stored as {version.get('name')}, so that version cannot be dropped"


def _stateful_set(before: Json, after: Json, changed: _Changed) -> Iterator[str]:
    strategy = mapping_at(after, "spec", "updateStrategy")
    if strategy.get("type") == "OnDelete" and strategy.get("rollingUpdate"):
        yield "OnDelete conflicts with the stored spec.updateStrategy.rollingUpdate, unless you set that to null"


def _job(before: Json, after: Json, changed: _Changed) -> Iterator[str]:
    was, now = mapping_at(before, "spec"), mapping_at(after, "spec")
    mutable = _SUSPENDED_JOB_MAY_CHANGE if was.get("suspend") else ()
    yield from _fixed(_outside(changed, mutable), "spec.template")
    if not (now.get("completionMode") == "Indexed" and now.get("completions") == now.get("parallelism")):
        yield from _fixed(changed, "spec.completions")


def _pod(before: Json, after: Json, changed: _Changed) -> Iterator[str]:
    tolerations = mappings_at(after, "spec", "tolerations")
    only_added = all(toleration in tolerations for toleration in mappings_at(before, "spec", "tolerations"))
    mutable = (*_POD_MAY_CHANGE, "spec.tolerations") if only_added else _POD_MAY_CHANGE
    return _fixed(_outside(changed, mutable), "spec")


def _claim(before: Json, after: Json, changed: _Changed) -> Iterator[str]:
    return _fixed(_outside(changed, _CLAIM_MAY_CHANGE), "spec")


def _volume(before: Json, after: Json, changed: _Changed) -> Iterator[str]:
    gains_affinity = () if dig(before, "spec", "nodeAffinity") else ("spec.nodeAffinity",)
    return _fixed(_outside(changed, (*_VOLUME_MAY_CHANGE, *gains_affinity)), "spec")


_CONDITIONAL: dict[tuple[str, str], Callable[[Json, Json, _Changed], Iterator[str]]] = {
    CONFIG_MAP: _sealed,
    ("", "PersistentVolume"): _volume,
    ("", "PersistentVolumeClaim"): _claim,
    POD: _pod,
    SECRET: _sealed,
    ("", "Service"): _service,
    CRD: _definition,
    ("apps", "StatefulSet"): _stateful_set,
    ("batch", "Job"): _job,
}


def _fixed_by_rule(before: Json, after: Json, changed: _Changed, schema: Json) -> Iterator[str]:
    """Yields a reason for each changed field that has the CRD rule `self == oldSelf`, and is set on both sides."""
    for difference in changed:
        node = schema
        for depth, step in enumerate(difference.path, start=1):
            if isinstance(step, ListItem):
                break
            node = mapping_at(node, "properties", step)
            path = difference.path[:depth]
            if _has_immutability_rule(node) and None not in (dig(before, *path), dig(after, *path)):
                yield f"its CRD makes {dotted(path)} immutable"


def _has_immutability_rule(schema: Json) -> bool:
    rules = (str(validation.get("rule")) for validation in mappings_at(schema, "x-kubernetes-validations"))
    return any(re.sub(r"\s", "", rule) in ("self==oldSelf", "oldSelf==self") for rule in rules)
