"""Gives an object the form in which the API server stores it, so that two spellings of one object compare equal.

The tables say what the server fills in, drops and ignores, by the name of the Kubernetes type. Its schemas do not.
"""

import base64
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from cdk8s_gpu.analysis.diff.data import NAMESPACE, RBAC, fingerprint, group_and_kind
from cdk8s_gpu.model.images import parse_image
from cdk8s_gpu.model.kubernetes_schema import definitions, kubernetes_type
from cdk8s_gpu.model.manifests import Json, mapping_at, mappings_at
from cdk8s_gpu.model.quantities import stored_quantity
from cdk8s_gpu.model.schema import FieldPath, Schema, Walker

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"

_METADATA = kubernetes_type("io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta")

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
    result: Json = _Storing().mapping(body, schema or Schema(custom_schema(manifest, crd)), ())
    result["metadata"] = _Storing().mapping(_written_metadata(manifest), _METADATA, ())
    if group_and_kind(manifest) == NAMESPACE:
        result.pop("spec", None)  # It holds only the server's finalizer.
    return result


def schema_of(manifest: Json) -> Schema | None:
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


class _Storing(Walker):
    """Copies a value as the server stores it."""

    def mapping(self, value: Mapping[str, Any], schema: Schema, path: FieldPath) -> Json:
        if schema.definition and schema.fields:
            return self._struct(value, schema, path)
        # A custom resource gets its CRD's defaults, and keeps its empty values.
        defaults = {key: field.document.get("default") for key, field in schema.fields.items()}
        written = {key: inner for key, inner in value.items() if inner is not None}
        return super().mapping(defaults | written, schema, path)

    def _struct(self, value: Mapping[str, Any], schema: Schema, path: FieldPath) -> Json:
        type_name = schema.definition.rpartition(".")[2]
        written = {key: inner for key, inner in value.items() if _is_set(type_name, key, inner)}
        fields = _DEFAULTS.get(type_name, {}) | written
        if type_name in _DERIVED:
            fields = _DERIVED[type_name](fields)
        result = super().mapping(fields, schema, path)
        for key in _UNORDERED.get(type_name, ()):
            if isinstance(result.get(key), list):
                unique = {fingerprint(entry): entry for entry in result[key]}
                result[key] = [unique[text] for text in sorted(unique)]
        # An empty map is not stored. An empty struct, such as `emptyDir: {}`, is.
        return {key: inner for key, inner in result.items() if inner != {} or not _is_map(schema.fields.get(key))}

    def convert(self, value: Any, schema: Schema, path: FieldPath) -> Any:
        if schema.types:
            return value
        # A CRD may give the fields of a value and not its type.
        return self.mapping(value, schema, path) if schema.fields and isinstance(value, dict) else _as_data(value)

    def scalar(self, value: Any, schema: Schema, path: FieldPath) -> Any:
        return stored_quantity(value) if schema.kind == "Quantity" else _as_data(value)

    def sequence(self, values: Sequence[Any], schema: Schema, path: FieldPath) -> list[Any]:
        """Returns the copy of a list, in which a null keeps its place."""
        return [entry if entry is None else self.walk(entry, schema, (*path, at)) for at, entry in enumerate(values)]

    def unknown_field(self, key: str, member: Any, schema: Schema, path: FieldPath) -> Any:
        return _as_data(member)

    def wrong_type(self, value: Any, schema: Schema, path: FieldPath) -> Any:
        return _as_data(value)


def _as_data(value: Any) -> Any:
    """Returns a copy of a value that has no schema, without null fields, and with `1` for `1.0`."""
    if isinstance(value, dict):
        return {key: _as_data(inner) for key, inner in value.items() if inner is not None}
    if isinstance(value, list):
        return list(map(_as_data, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _is_map(schema: Schema | None) -> bool:
    return bool(schema and schema.kind == "object" and schema.entries)


def _is_set(type_name: str, key: str, value: Any) -> bool:
    if value == "":
        return key in _EMPTY_IS_STORED
    return value not in (None, []) and not (value == 0 and key in _ZERO_MEANS_UNSET.get(type_name, ()))


@functools.cache
def _kinds() -> dict[tuple[str, str], Schema]:
    kinds = {}
    for name, definition in definitions().items():
        for served in definition.get("x-kubernetes-group-version-kind", ()):
            api_version = f"{served['group']}/{served['version']}".lstrip("/")
            kinds[api_version, served["kind"]] = kubernetes_type(name)
    return kinds
