"""The API server's rules for what stands beside a workload: sizes, ConfigMaps, roles and operators' tolerations."""

import json
import marshal
from collections.abc import Iterator, Mapping
from typing import Any

from cdk8s_gpu.analysis.checks.field_rules import CONFIG_KEY
from cdk8s_gpu.analysis.checks.pod_rules import toleration_refusals
from cdk8s_gpu.analysis.checks.refusals import Refusal, size_of
from cdk8s_gpu.analysis.inventory import Object
from cdk8s_gpu.analysis.shapes import WrongShape, shape_of_view, with_shape
from cdk8s_gpu.analysis.views import Toleration
from cdk8s_gpu.model import Version, shown

_ANNOTATIONS_LIMIT, _DATA_LIMIT, _STORAGE_LIMIT = 2**18, 2**20, 2**21
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_TOLERATIONS = [shape_of_view(Toleration)]
_JSON = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, check_circular=False, default=str)


def object_refusals(obj: Object, version: Version | None) -> Iterator[Refusal]:
    too_large = list(annotation_size(obj.annotations, "annotations"))
    if (obj.group, obj.kind) == ("", "ConfigMap"):
        yield from _config_keys(obj)
        too_large += _data_size(obj)
    elif obj.group == "rbac.authorization.k8s.io" and obj.kind in ("Role", "ClusterRole"):
        yield from _role(obj)
    elif obj.is_custom:
        yield from _operand_tolerations(obj.spec, version)
    yield from too_large or _whole_size(obj)


def annotation_size(annotations: Mapping[str, str], prop: str) -> Iterator[Refusal]:
    if annotations and (size := size_of("".join((*annotations, *annotations.values())))) > _ANNOTATIONS_LIMIT:
        problem = f"Its {prop.replace('_', ' ')} take {size:,} bytes, and the limit is {_ANNOTATIONS_LIMIT:,}."
        yield problem, "Move the long ones to a ConfigMap.", [prop]


def _config_keys(config_map: Object) -> Iterator[Refusal]:
    for key in (*config_map.body.get("data", ()), *config_map.body.get("binaryData", ())):
        if not CONFIG_KEY.fullmatch(str(key)):
            yield f"Its key {shown(key)} is not valid.", "Use at most 253 letters, digits, '-', '_' and '.'."


def _data_size(config_map: Object) -> Iterator[Refusal]:
    size = sum(map(size_of, config_map.body.get("data", {}).values()))
    size += sum(
        len("".join(text.split()).rstrip("=")) * 3 // 4 for text in config_map.body.get("binaryData", {}).values()
    )
    if size > _DATA_LIMIT:
        problem = f"Its data takes {size:,} bytes, and the limit is {_DATA_LIMIT:,}."
        yield problem, "Put the large files in an image or a volume.", ["init_script", "config_files"]


def _whole_size(obj: Object) -> Iterator[Refusal]:
    """`kubectl apply` keeps a copy of the object, as JSON, in one of its annotations."""
    if _LAST_APPLIED in obj.annotations or _is_small(obj.original):
        return
    text = _JSON.encode(obj.original)
    size = size_of(text)
    props = ["init_script", "config_files"] if obj.kind == "ConfigMap" else ""
    if size > _STORAGE_LIMIT and obj.kind != "ConfigMap":
        yield f"It takes {size:,} bytes, which is more than the API server can store.", "Make it smaller."
        return
    size += 5 * sum(map(text.count, "<>&"))  # Go writes each of these as six characters.
    size += size_of("".join((_LAST_APPLIED, *obj.annotations, *obj.annotations.values())))
    if size > _ANNOTATIONS_LIMIT:
        problem = f"Plain `kubectl apply` would give it {size:,} bytes of annotations, above {_ANNOTATIONS_LIMIT:,}."
        yield problem, "Apply it with --server-side, or make it smaller.", props, True


def _is_small(body: Any) -> bool:
    """Whether no escaping could bring it to the limit. Marshalling is several times quicker than writing JSON."""
    try:
        return len(marshal.dumps(body, 2)) * 7 < _ANNOTATIONS_LIMIT
    except ValueError:  # It holds a subclass of one of JSON's types.
        return False


def _role(role: Object) -> Iterator[Refusal]:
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
        prop = ["namespace_rules"] if role.kind == "Role" else ["cluster_rules"]
        yield f"The rule {shown(rule)} is not valid.", remedy, prop


def _operand_tolerations(settings: Any, version: Version | None) -> Iterator[Refusal]:
    """These are warnings, since the API server takes the custom resource. It refuses what the operator makes of it."""
    for key, value in settings.items() if isinstance(settings, dict) else ():
        if not str(key).lower().endswith("tolerations"):
            yield from _operand_tolerations(value, version)
            continue
        try:
            tolerations = with_shape(value or [], _TOLERATIONS)
        except WrongShape:
            continue  # Types are for the CRD's schema to judge.
        for problem, remedy, props in toleration_refusals(tolerations, version):
            yield f"{problem} The operator's DaemonSets will be refused.", remedy, props, True
