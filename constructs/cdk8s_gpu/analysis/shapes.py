"""The types of the fields that analysis reads, so that it can read them without doubt.

A shape is a type, a tuple of types, `[shape]` for a list, `{key: shape}` for a mapping whose other keys pass
unseen, or `{str: shape}` for a mapping of like values. Validating against the whole schema is the API server's job.
"""

from typing import Any, get_args, get_origin, is_typeddict

from cdk8s_gpu.analysis import views
from cdk8s_gpu.model import shown
from cdk8s_gpu.model.placeholders import has_placeholder
from cdk8s_gpu.model.schema import FieldPath, Schema, Walker
from cdk8s_gpu.model.secrets import masked


def shape_of_view(view: Any) -> Any:
    """Returns the shape that one of the types in views.py stands for."""
    if is_typeddict(view):
        return {key: shape_of_view(inner) for key, inner in view.__annotations__.items()}
    inner = [shape_of_view(argument) for argument in get_args(view)]
    origin = get_origin(view)
    if origin is list:
        return inner
    if origin is dict:
        return {str: inner[1]}
    return tuple(inner) or view


def _schema(shape: Any) -> Schema:
    """Returns the walker's form of a shape. The shapes that are used for every object are converted only once."""
    if isinstance(shape, Schema):
        return shape
    if not isinstance(shape, dict | list):
        schema = Schema({})
        schema.types = schema.sufficient = shape if isinstance(shape, tuple) else (shape,)
        return schema
    schema = Schema({"type": "array" if isinstance(shape, list) else "object"})
    if isinstance(shape, list):
        schema.entries = _schema(shape[0])
    elif str in shape:
        schema.entries = _schema(shape[str])
    else:
        schema.fields = {key: _schema(inner) for key, inner in shape.items()}
    return schema


_TEXTS = {str: str}
_PORT = (int, str)
_SELECTOR = {"matchLabels": _TEXTS, "matchExpressions": [shape_of_view(views.Expression)]}
_METADATA = _schema({"name": str, "namespace": str, "labels": _TEXTS, "annotations": _TEXTS})
_QUANTITIES = shape_of_view(views.Quantities)
_POD = _schema(shape_of_view(views.Pod))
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

_BODIES: dict[tuple[str, str], dict[str, Any]] = {
    **{("apps", kind): {"spec": _CONTROLLER} for kind in ("DaemonSet", "Deployment", "ReplicaSet", "StatefulSet")},
    **{("extensions", kind): {"spec": _CONTROLLER} for kind in ("DaemonSet", "Deployment", "ReplicaSet")},
    ("batch", "Job"): {"spec": _CONTROLLER},
    ("batch", "CronJob"): {"spec": {"jobTemplate": {"spec": _CONTROLLER}}},
    ("", "Pod"): {"spec": _POD},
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
_ANY_OBJECT = _schema({"metadata": _METADATA})
_OBJECTS = {key: _schema({"metadata": _METADATA, **body}) for key, body in _BODIES.items()}

_NODE_SPEC = {"providerID": str, "taints": [{"key": str, "value": str, "effect": str}]}
_NODE_STATUS = {
    "capacity": _QUANTITIES,
    "allocatable": _QUANTITIES,
    "nodeInfo": {"kubeletVersion": str, "osImage": str},
}
NODE = _schema({"metadata": _METADATA, "spec": _NODE_SPEC, "status": _NODE_STATUS})

_NOUNS = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}
_NOUNS |= {dict: "a mapping", list: "a list"}
_MAY_HOLD_SECRETS = {"env", "args", "command", "data", "binaryData", "annotations"}


class WrongShape(Exception):
    """A value has the wrong type. The message says where it is and what to give."""


def shape_of(group: str, kind: str, spec: object = None) -> Any:
    """Returns the shape of a kind of object. `spec` is the shape that an agent gives for its custom resource."""
    return {"metadata": _METADATA, "spec": spec} if spec else _OBJECTS.get((group, kind), _ANY_OBJECT)


def with_shape(value: Any, shape: Any) -> Any:
    """Returns a copy in which null means what it does to the API server: an absent field, or an empty entry.

    Raises WrongShape at the first value that has another type than its shape.
    """
    schema = _schema(shape)
    return _ShapeWalker(schema).walk(value, schema)


class _ShapeWalker(Walker):
    def __init__(self, root: Schema) -> None:
        self._root = root

    def null(self, schema: Schema, path: FieldPath, *, is_entry: bool) -> Any:
        if not is_entry:
            return None
        return {} if schema.kind == "object" else ""

    def wrong_type(self, value: Any, schema: Schema, path: FieldPath) -> None:
        if isinstance(value, str) and has_placeholder(value):  # It is not known, so it is left out.
            return
        if schema.kind:
            advice = "Give a list." if schema.kind == "array" else "Give a mapping."
        elif schema.types == (str,) and not isinstance(value, dict | list):
            advice = "Kubernetes wants text there: quote it."
        else:
            advice = f"Give {' or '.join(_NOUNS[kind] for kind in schema.types)}."
        seen = shown(masked(value))
        if not (isinstance(value, bool) or _MAY_HOLD_SECRETS.isdisjoint(path)):
            seen = _NOUNS.get(type(value), "of another type")
        raise WrongShape(f"{self._where(path)} is {seen}. {advice}")

    def _where(self, path: FieldPath) -> str:
        """Returns the path as in `metadata.labels['a.b']`. A free key is quoted, since it may hold dots."""
        schema, text = self._root, ""
        for step in path:
            text += f"[{step!r}]" if schema.entries else f".{step}"
            schema = schema.entries or schema.fields[str(step)]
        return text.lstrip(".")
