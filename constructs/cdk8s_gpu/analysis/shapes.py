"""The types of the fields that analysis reads, so that it can read them without doubt.

A shape is a type, a tuple of types, `[shape]` for a list, `{key: shape}` for a mapping whose other keys pass
unseen, or `{str: shape}` for a mapping of like values. Validating against the whole schema is the API server's job.
"""

from typing import Any, get_args, get_origin, is_typeddict

from cdk8s_gpu.analysis import views
from cdk8s_gpu.model import shown


def shape_of_view(view: Any) -> Any:
    """The shape that one of the types in views.py stands for."""
    if is_typeddict(view):
        return {key: shape_of_view(inner) for key, inner in view.__annotations__.items()}
    inner = [shape_of_view(argument) for argument in get_args(view)]
    origin = get_origin(view)
    return inner if origin is list else {str: inner[1]} if origin is dict else tuple(inner) or view


_TEXTS = {str: str}
_PORT = (int, str)
_SELECTOR = {"matchLabels": _TEXTS, "matchExpressions": [shape_of_view(views.Expression)]}
_METADATA = {"name": str, "namespace": str, "labels": _TEXTS, "annotations": _TEXTS}
_QUANTITIES = shape_of_view(views.Quantities)
_POD = shape_of_view(views.Pod)
_STRATEGY = {"type": str, "rollingUpdate": {"maxSurge": _PORT, "maxUnavailable": _PORT}}
_CONTROLLER = {
    "selector": _SELECTOR,
    "replicas": int,
    "template": {"metadata": _METADATA, "spec": _POD},
    "updateStrategy": _STRATEGY,
    "strategy": _STRATEGY,
    "volumeClaimTemplates": [{"metadata": _METADATA}],
}
_FEATURES = [{"feature": str, "matchExpressions": {str: {"op": str, "value": [str]}}}]
_MATCH = {"matchFeatures": _FEATURES}
FEATURE_RULES = [{"labels": _TEXTS, "labelsTemplate": str, **_MATCH, "matchAny": [_MATCH]}]
_SCOPE = {"scopeName": str, "operator": str, "values": [str]}
_ROLE = {"rules": [{key: [str] for key in ("apiGroups", "resources", "resourceNames", "verbs")}]}
_BINDING = {"roleRef": _TEXTS, "subjects": [_TEXTS]}
_MONITOR = {
    "selector": _SELECTOR,
    "namespaceSelector": {"any": bool, "matchNames": [str]},
    "endpoints": [{"port": str}],
    "podMetricsEndpoints": [{"port": str}],
}

WORKLOADS: dict[tuple[str, str], dict[str, Any]] = {
    **{("apps", kind): {"spec": _CONTROLLER} for kind in ("DaemonSet", "Deployment", "ReplicaSet", "StatefulSet")},
    **{("extensions", kind): {"spec": _CONTROLLER} for kind in ("DaemonSet", "Deployment", "ReplicaSet")},
    ("batch", "Job"): {"spec": _CONTROLLER},
    ("batch", "CronJob"): {"spec": {"jobTemplate": {"spec": _CONTROLLER}}},
    ("", "Pod"): {"spec": _POD},
}
_BODIES: dict[tuple[str, str], dict[str, Any]] = {
    **WORKLOADS,
    ("", "ConfigMap"): {"data": _TEXTS, "binaryData": _TEXTS},
    ("", "Service"): {"spec": {"selector": _TEXTS, "ports": [{"name": str, "targetPort": _PORT}]}},
    ("", "ResourceQuota"): {"spec": {"scopeSelector": {"matchExpressions": [_SCOPE]}}},
    ("scheduling.k8s.io", "PriorityClass"): {"value": int, "globalDefault": bool},
    ("apiextensions.k8s.io", "CustomResourceDefinition"): {"spec": {"group": str, "names": {"kind": str}}},
    **{("rbac.authorization.k8s.io", kind): _ROLE for kind in ("Role", "ClusterRole")},
    **{("rbac.authorization.k8s.io", kind): _BINDING for kind in ("RoleBinding", "ClusterRoleBinding")},
    ("security.openshift.io", "SecurityContextConstraints"): {"users": [str], "groups": [str]},
    **{("monitoring.coreos.com", kind): {"spec": _MONITOR} for kind in ("PodMonitor", "ServiceMonitor")},
    ("nfd.k8s-sigs.io", "NodeFeatureRule"): {"spec": {"rules": FEATURE_RULES}},
}
_ANY_OBJECT = {"metadata": _METADATA}
_OBJECTS = {key: {**_ANY_OBJECT, **body} for key, body in _BODIES.items()}

_NODE_INFO = {"kubeletVersion": str, "osImage": str}
NODE = {
    "metadata": _METADATA,
    "spec": {"providerID": str, "taints": [{"key": str, "value": str, "effect": str}]},
    "status": {"capacity": _QUANTITIES, "allocatable": _QUANTITIES, "nodeInfo": _NODE_INFO},
}

_NOUNS = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}


class WrongShape(Exception):
    def __init__(self, value: object, shape: Any) -> None:
        super().__init__()
        self.path = ""
        self._value, self._shape = value, shape

    def __str__(self) -> str:
        if isinstance(self._shape, dict | list):
            advice = "Give a list." if isinstance(self._shape, list) else "Give a mapping."
        elif self._shape is str and not isinstance(self._value, dict | list):
            advice = "Kubernetes wants text there: quote it."
        else:
            advice = f"Give {' or '.join(_NOUNS[kind] for kind in _types(self._shape))}."
        return f"{self.path.lstrip('.')} is {shown(self._value)}. {advice}"


def shape_of(group: str, kind: str, spec: object = None) -> Any:
    """`spec` is the shape that an agent gives for a custom resource."""
    return {**_ANY_OBJECT, "spec": spec} if spec else _OBJECTS.get((group, kind), _ANY_OBJECT)


def with_shape(value: Any, shape: Any) -> Any:
    """A copy in which null means what it does to the API server: an absent field, or an empty entry."""
    if type(shape) is dict:
        if isinstance(value, dict):
            return _mapping(value, shape)
    elif type(shape) is list:
        if isinstance(value, list | tuple):
            return _list(value, shape[0])
    elif isinstance(value, shape) and (shape is bool or not isinstance(value, bool)):
        return value
    raise WrongShape(value, shape)


def _mapping(value: dict[str, Any], shape: dict[Any, Any]) -> dict[str, Any]:
    like = shape.get(str)
    if like is str and set(map(type, value.values())) == {str}:  # Labels and the like: most of what is read.
        return dict(value)
    result = {}
    for key, member in value.items():
        inner = like or shape.get(key)
        if member is None:
            if like:
                result[key] = _empty(like)
        elif inner is None or type(member) is inner:
            result[key] = member
        else:
            try:
                result[key] = with_shape(member, inner)
            except WrongShape as error:
                error.path = (f"[{key!r}]" if like else f".{key}") + error.path
                raise
    return result


def _list(values: list[Any] | tuple[Any, ...], shape: Any) -> list[Any]:
    if shape is str and set(map(type, values)) == {str}:
        return list(values)
    result = []
    for entry in values:
        try:
            fits = type(entry) is shape
            result.append(entry if fits else _empty(shape) if entry is None else with_shape(entry, shape))
        except WrongShape as error:
            error.path = f"[{len(result)}]{error.path}"
            raise
    return result


def _empty(shape: Any) -> Any:
    return {} if isinstance(shape, dict) else ""


def _types(shape: Any) -> tuple[type, ...]:
    return shape if isinstance(shape, tuple) else (shape,)
