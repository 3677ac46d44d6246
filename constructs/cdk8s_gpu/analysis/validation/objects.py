"""The API server's rules for objects as a whole: kinds, sizes, ConfigMaps, roles and operators' tolerations."""

import json
from typing import Any

from cdk8s_gpu.analysis.finding import NOWHERE, Finding, Findings
from cdk8s_gpu.analysis.inventory import Object
from cdk8s_gpu.analysis.shapes import WrongShape, shape_of_view, with_shape
from cdk8s_gpu.analysis.validation import refused
from cdk8s_gpu.analysis.validation.field_rules import CONFIG_KEY
from cdk8s_gpu.analysis.validation.fields import misspelling_of
from cdk8s_gpu.analysis.validation.workloads import ANNOTATIONS_LIMIT, annotation_size, size_of, toleration_findings
from cdk8s_gpu.analysis.views import Toleration
from cdk8s_gpu.model import Version, shown
from cdk8s_gpu.model.manifests import CLUSTER_SCOPED

_DATA_LIMIT, _STORAGE_LIMIT = 2**20, 2**21
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_API_VERSIONS = {
    **dict.fromkeys(("ConfigMap", "Namespace", "Secret", "Service", "ServiceAccount"), "v1"),
    **dict.fromkeys(("DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"), "apps/v1"),
    **dict.fromkeys(("ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"), "rbac.authorization.k8s.io/v1"),
    "CustomResourceDefinition": "apiextensions.k8s.io/v1",
    "PriorityClass": "scheduling.k8s.io/v1",
}
"""The kinds of which agents are made, and that every supported Kubernetes serves in just one version."""
_FILE_PROPS = ("init_script", "config_files")
_TOLERATIONS = [shape_of_view(Toleration)]
_JSON = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, check_circular=False, default=str)


def object_findings(obj: Object, version: Version | None) -> Findings:
    """Yields what is wrong with any object. `workload_findings` has the further rules for one with a pod."""
    yield from _kind(obj)
    too_large = list(annotation_size(obj.annotations, "annotations"))
    if (obj.group, obj.kind) == ("", "ConfigMap"):
        yield from _config_keys(obj)
        too_large += _data_size(obj)
    elif obj.group == "rbac.authorization.k8s.io" and obj.kind in ("Role", "ClusterRole"):
        yield from _role(obj)
    elif obj.is_custom:
        yield from _operand_tolerations(obj.spec, version)
    yield from too_large or _whole_size(obj)


def _kind(obj: Object) -> Findings:
    """Yields a finding if the kind is misspelt, or is in a version that does not have it. No check would read it."""
    api_version = obj.body.get("apiVersion")
    if _API_VERSIONS.get(obj.kind) == api_version:
        return
    problem = f"Kubernetes serves no {obj.kind} in {api_version}."
    # Any group with a dot, but for the kind's own, may define a kind of the same name.
    own = [kind for kind, served in _API_VERSIONS.items() if "." not in obj.group or served.startswith(f"{obj.group}/")]
    if kind := misspelling_of(obj.kind, own):
        selector = ", with a spec.selector" if _API_VERSIONS[kind] == "apps/v1" != api_version else ""
        yield refused(problem, f"Use apiVersion {_API_VERSIONS[kind]} and kind {kind}{selector}.")
    elif obj.kind[:1].islower():
        if kind := next((known for known in CLUSTER_SCOPED if known.lower() == obj.kind.lower()), None):
            yield refused(problem, f"Use kind {kind}.")
        else:
            problem = "Its kind starts with a small letter, so it is most likely not served."
            yield Finding("warning", NOWHERE, problem, "Spell it as `kubectl api-resources` does under KIND.")


def _config_keys(config_map: Object) -> Findings:
    for key in (*config_map.body.get("data", ()), *config_map.body.get("binaryData", ())):
        if not CONFIG_KEY.fullmatch(str(key)):
            yield refused(f"Its key {shown(key)} is not valid.", "Use at most 253 letters, digits, '-', '_' and '.'.")


def _data_size(config_map: Object) -> Findings:
    size = sum(map(size_of, config_map.body.get("data", {}).values()))
    size += sum(
        len("".join(text.split()).rstrip("=")) * 3 // 4 for text in config_map.body.get("binaryData", {}).values()
    )
    if size > _DATA_LIMIT:
        problem = f"Its data takes {size:,} bytes, and the limit is {_DATA_LIMIT:,}."
        yield refused(problem, "Put the large files in an image or a volume.", *_FILE_PROPS)


def _whole_size(obj: Object) -> Findings:
    """Yields a finding if the object is too large to store, or for the copy that `kubectl apply` annotates it with."""
    if _LAST_APPLIED in obj.annotations:
        return
    text = _JSON.encode(obj.original)
    size = size_of(text)
    if size > _STORAGE_LIMIT and obj.kind != "ConfigMap":
        yield refused(f"It takes {size:,} bytes, which is more than the API server can store.", "Make it smaller.")
        return
    size += 5 * sum(map(text.count, "<>&"))  # Go writes each of these as six characters.
    size += size_of("".join((_LAST_APPLIED, *obj.annotations, *obj.annotations.values())))
    if size > ANNOTATIONS_LIMIT:
        problem = f"Plain `kubectl apply` would give it {size:,} bytes of annotations, above {ANNOTATIONS_LIMIT:,}."
        props = _FILE_PROPS if obj.kind == "ConfigMap" else ()
        yield Finding("warning", NOWHERE, problem, "Apply it with --server-side, or make it smaller.", props)


def _role(role: Object) -> Findings:
    for rule in role.body.get("rules", ()):
        if not rule.get("verbs"):
            remedy = "Give it at least one verb."
        elif not rule.get("nonResourceURLs"):
            if rule.get("apiGroups") and rule.get("resources"):
                continue
            remedy = "Give it both apiGroups and resources. The core group is ''."
        elif role.kind == "Role":
            remedy = "Grant nonResourceURLs in the whole cluster, since they belong to no namespace."
        elif rule.get("apiGroups") or rule.get("resources") or rule.get("resourceNames"):
            remedy = "Give nonResourceURLs a rule of their own."
        else:
            continue
        prop = "namespace_rules" if role.kind == "Role" else "cluster_rules"
        yield refused(f"The rule {shown(rule)} is not valid.", remedy, prop)


def _operand_tolerations(settings: Any, version: Version | None, in_use: bool = True) -> Findings:
    """Yields the bad tolerations in an operator's resource. The server takes that, and refuses what is made of it.

    In a section that is turned off they are warnings, since the operator makes nothing of it yet.
    """
    if not isinstance(settings, dict):
        return
    in_use = in_use and settings.get("enable") is not False and settings.get("enabled") is not False
    for key, value in settings.items():
        if not str(key).lower().endswith("tolerations"):
            yield from _operand_tolerations(value, version, in_use)
            continue
        try:
            tolerations = with_shape(value or [], _TOLERATIONS)
        except WrongShape:
            continue  # Types are for the CRD's schema to judge.
        for found in toleration_findings(tolerations, version):
            problem = f"{found.problem} The operator's DaemonSets will be refused."
            yield Finding("error" if in_use else "warning", NOWHERE, problem, found.remedy, found.props)
