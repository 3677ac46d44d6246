"""Gives an object the form in which the API server stores it, so that two spellings of one object compare equal.

The tables say what the server fills in, drops and ignores, by the name of the Kubernetes type. Its schemas do not.
"""

import base64
import functools
from collections.abc import Callable
from typing import Any

from cdk8s_gpu.analysis.diff.data import NAMESPACE, RBAC, fingerprint, group_and_kind, mapping_at
from cdk8s_gpu.model.images import parse_image
from cdk8s_gpu.model.kubernetes_schema import definitions
from cdk8s_gpu.model.manifests import Json, dig, mappings_at
from cdk8s_gpu.model.quantities import stored_quantity

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"

_METADATA = {"$ref": "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"}

# What `kubectl get` adds, so that its output can be compared too.
_SERVER_METADATA = ("creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid")
_SERVER_ANNOTATIONS = (
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
    LAST_APPLIED,
)

_MODE = {"defaultMode": 0o644}
_SELECTS_ALL: Json = {"namespaceSelector": {}, "objectSelector": {}}
_WEBHOOK = {"failurePolicy": "Fail", "matchPolicy": "Equivalent", "timeoutSeconds": 10, **_SELECTS_ALL}
_TERMINATION = {"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File"}
_JOB_HISTORY = {"failedJobsHistoryLimit": 1, "successfulJobsHistoryLimit": 3}

_DEFAULTS: dict[str, Json] = {
    "ConfigMapVolumeSource": _MODE,
    "Container": {"resources": {}, **_TERMINATION},
    "ContainerPort": {"protocol": "TCP"},
    "CronJobSpec": {"concurrencyPolicy": "Allow", "suspend": False, **_JOB_HISTORY},
    "CSIDriverSpec": {"attachRequired": True, "volumeLifecycleModes": ["Persistent"]},
    "CustomResourceDefinitionSpec": {"conversion": {"strategy": "None"}},
    "DaemonSetSpec": {"revisionHistoryLimit": 10, "updateStrategy": {}},
    "DaemonSetUpdateStrategy": {"type": "RollingUpdate"},
    "DeploymentSpec": {"progressDeadlineSeconds": 600, "replicas": 1, "revisionHistoryLimit": 10, "strategy": {}},
    "DeploymentStrategy": {"type": "RollingUpdate"},
    "DownwardAPIVolumeSource": _MODE,
    "HTTPGetAction": {"path": "/", "scheme": "HTTP"},
    "JobSpec": {"backoffLimit": 6, "completionMode": "NonIndexed", "manualSelector": False, "suspend": False},
    "JobTemplateSpec": {"metadata": {}},
    "MutatingWebhook": {**_WEBHOOK, "reinvocationPolicy": "Never"},
    "NetworkPolicyPort": {"protocol": "TCP"},
    "ObjectFieldSelector": {"apiVersion": "v1"},
    "PersistentVolumeClaimSpec": {"volumeMode": "Filesystem"},
    "PodSpec": {
        "dnsPolicy": "ClusterFirst",
        "restartPolicy": "Always",
        "schedulerName": "default-scheduler",
        "securityContext": {},
        "terminationGracePeriodSeconds": 30,
    },
    "PodTemplateSpec": {"metadata": {}},
    "PriorityClass": {"preemptionPolicy": "PreemptLowerPriority", "value": 0},
    "Probe": {"failureThreshold": 3, "periodSeconds": 10, "successThreshold": 1, "timeoutSeconds": 1},
    "ProjectedVolumeSource": _MODE,
    "ResourceFieldSelector": {"divisor": "0"},
    "RoleRef": {"apiGroup": RBAC},
    "RollingUpdateDaemonSet": {"maxSurge": 0, "maxUnavailable": 1},
    "RollingUpdateDeployment": {"maxSurge": "25%", "maxUnavailable": "25%"},
    "RollingUpdateStatefulSetStrategy": {"partition": 0},
    "RuleWithOperations": {"scope": "*"},
    "Secret": {"type": "Opaque"},
    "SecretVolumeSource": _MODE,
    "ServiceAccountTokenProjection": {"expirationSeconds": 3600},
    "ServicePort": {"protocol": "TCP"},
    "ServiceReference": {"port": 443},
    "ServiceSpec": {"internalTrafficPolicy": "Cluster", "sessionAffinity": "None", "type": "ClusterIP"},
    "StatefulSetPersistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain", "whenScaled": "Retain"},
    "StatefulSetSpec": {
        "persistentVolumeClaimRetentionPolicy": {},
        "podManagementPolicy": "OrderedReady",
        "replicas": 1,
        "revisionHistoryLimit": 10,
        "updateStrategy": {},
    },
    "StatefulSetUpdateStrategy": {"type": "RollingUpdate"},
    "StorageClass": {"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"},
    "ValidatingWebhook": _WEBHOOK,
}

_ZERO_MEANS_UNSET: dict[str, tuple[str, ...]] = {
    "Container": ("stdin", "stdinOnce", "tty"),
    "ContainerPort": ("hostPort",),
    "CustomResourceDefinitionSpec": ("preserveUnknownFields",),
    "CustomResourceDefinitionVersion": ("deprecated",),
    "DaemonSetSpec": ("minReadySeconds",),
    "DeploymentSpec": ("minReadySeconds", "paused"),
    "NFSVolumeSource": ("readOnly",),
    "PersistentVolumeClaimVolumeSource": ("readOnly",),
    "PodSpec": ("hostIPC", "hostNetwork", "hostPID"),
    "PriorityClass": ("globalDefault",),
    "Probe": ("failureThreshold", "initialDelaySeconds", "periodSeconds", "successThreshold", "timeoutSeconds"),
    "ServicePort": ("nodePort", "targetPort"),
    "ServiceSpec": ("publishNotReadyAddresses",),
    "StatefulSetSpec": ("minReadySeconds",),
    "VolumeMount": ("readOnly",),
}
"""The fields whose `false` or `0` is not stored. In any other it is, so adding `privileged: false` restarts pods."""

_EMPTY_IS_STORED = ("runtimeClassName", "storageClassName")
"""The string fields in which the server tells `""` from nothing."""

_UNORDERED: dict[str, tuple[str, ...]] = {
    "ClusterRole": ("rules",),
    "ClusterRoleBinding": ("subjects",),
    "CustomResourceDefinitionNames": ("categories", "shortNames"),
    "CustomResourceDefinitionSpec": ("versions",),
    "JSONSchemaProps": ("enum", "required"),
    "PolicyRule": ("apiGroups", "nonResourceURLs", "resourceNames", "resources", "verbs"),
    "ResourceQuotaSpec": ("scopes",),
    "Role": ("rules",),
    "RoleBinding": ("subjects",),
    "RuleWithOperations": ("apiGroups", "apiVersions", "operations", "resources"),
    "ScopedResourceSelectorRequirement": ("values",),
    "ServiceSpec": ("ports",),
    "ValidatingWebhookConfiguration": ("webhooks",),
}
"""Lists whose order means nothing. None is in a pod template, where a new order is a new revision."""


def _container(container: Json) -> Json:
    image = parse_image(str(container.get("image", "")))
    floating = image.tag == "latest" or not (image.tag or image.digest)
    return {"imagePullPolicy": "Always" if floating else "IfNotPresent", **container}


def _pod(pod: Json) -> Json:
    rest = {key: value for key, value in pod.items() if key != "serviceAccount"}
    return {"serviceAccountName": pod["serviceAccount"], **rest} if "serviceAccount" in pod else rest


def _strategy(strategy: Json) -> Json:
    return {"rollingUpdate": {}, **strategy} if strategy["type"] == "RollingUpdate" else strategy


def _job(job: Json) -> Json:
    return job if "parallelism" in job else {"parallelism": 1, "completions": 1, **job}


def _names(names: Json) -> Json:
    kind = str(names.get("kind"))
    return {"singular": kind.lower(), "listKind": f"{kind}List", **names}


def _secret(secret: Json) -> Json:
    texts = mapping_at(secret, "stringData")
    encoded = {key: base64.b64encode(str(text).encode(errors="replace")).decode() for key, text in texts.items()}
    return {**secret, "data": {**mapping_at(secret, "data"), **encoded}, "stringData": None}


def _service(service: Json) -> Json:
    if service["type"] == "LoadBalancer":
        service = {"allocateLoadBalancerNodePorts": True, **service}
    external = service["type"] in ("NodePort", "LoadBalancer")
    return {"externalTrafficPolicy": "Cluster", **service} if external else service


_DERIVED: dict[str, Callable[[Json], Json]] = {
    "Container": _container,
    "CustomResourceDefinitionNames": _names,
    "DaemonSetUpdateStrategy": _strategy,
    "DeploymentStrategy": _strategy,
    "JobSpec": _job,
    "PodSpec": _pod,
    "Secret": _secret,
    "ServicePort": lambda port: {"targetPort": port.get("port"), **port},
    "ServiceSpec": _service,
    "StatefulSetUpdateStrategy": _strategy,
    "Subject": lambda subject: {"apiGroup": RBAC, **subject} if subject.get("kind") in ("User", "Group") else subject,
    "Volume": lambda volume: {**volume, "emptyDir": {}} if volume.keys() == {"name"} else volume,
}
"""Defaults that depend on other fields. Each runs after `_DEFAULTS`."""


def stored(manifest: Json, crd: Json | None = None) -> Json:
    """Returns a copy with defaults filled in, and without status, namespace and values that mean "unset"."""
    body = {key: value for key, value in manifest.items() if key not in ("metadata", "status")}
    schema = schema_of(manifest)
    result: Json = _built_in(body, schema) if schema else _custom(body, custom_schema(manifest, crd))
    result["metadata"] = _built_in(_written_metadata(manifest), _METADATA)
    if group_and_kind(manifest) == NAMESPACE:
        result.pop("spec", None)  # It holds only the server's finalizer.
    return result


def schema_of(manifest: Json) -> Json | None:
    """Returns the schema of an object's kind, or None if that kind is not built in."""
    return _kinds().get((str(manifest.get("apiVersion")), str(manifest.get("kind"))))


def custom_schema(manifest: Json, crd: Json | None) -> Json:
    """Returns the schema that `crd` gives for this resource's version. It is empty if there is none."""
    version = str(manifest.get("apiVersion")).rpartition("/")[2]
    versions = (served for served in mappings_at(crd, "spec", "versions") if served.get("name") == version)
    return mapping_at(next(versions, None), "schema", "openAPIV3Schema")


def _written_metadata(manifest: Json) -> Json:
    metadata = mapping_at(manifest, "metadata")
    name_label = "kubernetes.io/metadata.name" if group_and_kind(manifest) == NAMESPACE else ""
    return {
        **_without(metadata, "namespace", *_SERVER_METADATA),
        "annotations": _without(mapping_at(metadata, "annotations"), *_SERVER_ANNOTATIONS),
        "labels": _without(mapping_at(metadata, "labels"), name_label),
    }


def _without(mapping: Json, *keys: str) -> Json:
    return {key: value for key, value in mapping.items() if key not in keys}


def _built_in(value: Any, schema: Json) -> Any:
    reference = schema.get("$ref", "").rpartition("/")[2]
    schema = definitions().get(reference, schema)
    type_name = reference.rpartition(".")[2]
    if type_name == "Quantity":
        return stored_quantity(value)
    if isinstance(value, list):
        return [_built_in(entry, schema.get("items", {})) for entry in value]
    if isinstance(value, dict) and "properties" in schema:
        return _struct(value, type_name, schema["properties"])
    if isinstance(value, dict):
        entry = schema.get("additionalProperties", {})
        return {key: _built_in(inner, entry) for key, inner in value.items() if inner is not None}
    return _number(value)


def _struct(value: Json, type_name: str, properties: Json) -> Json:
    written = {key: inner for key, inner in value.items() if _is_set(type_name, key, inner)}
    fields = _DEFAULTS.get(type_name, {}) | written
    if type_name in _DERIVED:
        fields = _DERIVED[type_name](fields)
    result = {}
    for key, inner in fields.items():
        schema = properties.get(key, {})
        field = _built_in(inner, schema)
        if isinstance(field, list) and key in _UNORDERED.get(type_name, ()):
            unique = {fingerprint(entry): entry for entry in field}
            field = [unique[text] for text in sorted(unique)]
        # An empty map is not stored. An empty struct, such as `emptyDir: {}`, is.
        if field is not None and not (field == {} and "additionalProperties" in schema):
            result[key] = field
    return result


def _is_set(type_name: str, key: str, value: Any) -> bool:
    if value == "":
        return key in _EMPTY_IS_STORED
    return value not in (None, []) and not (value == 0 and key in _ZERO_MEANS_UNSET.get(type_name, ()))


def _custom(value: Any, schema: Json) -> Any:
    """Returns part of a custom resource with its CRD's defaults and without nulls. Other empty values are stored."""
    if isinstance(value, list):
        return [_custom(entry, mapping_at(schema, "items")) for entry in value]
    if not isinstance(value, dict):
        return _number(value)
    properties = mapping_at(schema, "properties")
    defaults = {key: dig(field, "default") for key, field in properties.items()}
    fields = {key: inner for key, inner in defaults.items() if inner is not None}
    fields |= {key: inner for key, inner in value.items() if inner is not None}
    other = mapping_at(schema, "additionalProperties")
    return {key: _custom(inner, mapping_at(properties, key) or other) for key, inner in fields.items()}


def _number(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


@functools.cache
def _kinds() -> dict[tuple[str, str], Json]:
    kinds = {}
    for name, definition in definitions().items():
        for served in definition.get("x-kubernetes-group-version-kind", ()):
            api_version = f"{served['group']}/{served['version']}".lstrip("/")
            kinds[api_version, served["kind"]] = {"$ref": name}
    return kinds
