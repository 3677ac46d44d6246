"""The rules for fields that Kubernetes' schemas leave out: enumerations, ranges, names, and fields that go together.

The tables hold what people trip over, and only what the API server refuses. docs/checks.md names what they omit.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from cdk8s_gpu.model import Json, Version, shown, suggest
from cdk8s_gpu.model.quantities import amount_of
from cdk8s_gpu.model.scalars import DNS_LABEL, DNS_SUBDOMAIN, LABEL_KEY, LABEL_VALUE

INT32 = 2**31 - 1
PORT_NAME = re.compile(r"(?=.{1,15}\Z)(?=.*[a-z])[a-z0-9]+(-[a-z0-9]+)*")
CONFIG_KEY = re.compile(r"(?!\.\.|\.\Z)[-.\w]{1,253}", re.ASCII)


class FieldRule(NamedTuple):
    """What the value of one field must be. If the field is a list, the rule holds for each entry."""

    allows: Callable[[Any], object]
    wanted: str
    """Completes the sentence "Give ..."."""
    choices: tuple[str, ...] = ()
    required: bool = False
    since: Version = ()
    """Older API servers take a value that breaks the rule, so it is a warning there."""

    def remedy(self, value: object) -> str:
        hint = suggest(value, self.choices) if self.choices and value else ""
        return hint if hint.startswith("Did") else f"Give {self.wanted}."


def _one_of(words: str, *, or_empty: bool = False) -> FieldRule:
    choices = tuple(words.split())
    return FieldRule(lambda text: text in choices or (or_empty and not text), f"one of {', '.join(choices)}", choices)


def _between(low: int, high: int = 2**63 - 1) -> FieldRule:
    wanted = f"a number from {low} to {high}" if high <= INT32 else f"a number of at least {low}"
    return FieldRule(lambda number: low <= number <= high, wanted)


def _like(pattern: str | re.Pattern[str], wanted: str) -> FieldRule:
    return FieldRule(re.compile(pattern).fullmatch, wanted)


def _required(rule: FieldRule) -> FieldRule:
    return rule._replace(required=True)


def _field_path(words: str) -> FieldRule:
    def allows(path: str) -> object:
        entry = re.fullmatch(r"metadata\.(labels|annotations)\['(.*)'\]", path)
        return LABEL_KEY.fullmatch(entry[2] if entry[1] == "labels" else entry[2].lower()) if entry else path in choices

    choices = tuple(f"metadata.name metadata.namespace metadata.uid {words}".split())
    return FieldRule(allows, f"one of {', '.join(choices)}, or metadata.labels['key']", choices, required=True)


def _is_port(port: int | str) -> object:
    return PORT_NAME.fullmatch(port) if isinstance(port, str) else 1 <= port <= 65535


_TRIMMED = r"\S([\s\S]*\S)?"
_NO_WAY_UP = r"(?s)(?!(.*/)?\.\.(/|\Z))"
_TEXT = _required(FieldRule(bool, "a value"))
_NATURAL, _ID = _between(0), _between(0, INT32)
_MODE = FieldRule(lambda mode: 0 <= mode <= 0o777, "a mode up to 511, which is 0o777 in Python and 0777 in YAML")
_PORT = _required(FieldRule(_is_port, "a number from 1 to 65535, without quotes, or the name of a port"))
_NAME = _like(DNS_LABEL, "at most 63 lower-case letters, digits and inner hyphens")
_NAME_OR_NONE = _like(f"({DNS_LABEL.pattern})?", _NAME.wanted)
_DOTTED_NAME = _required(_like(DNS_SUBDOMAIN, "lower-case letters, digits, inner hyphens and dots"))
_SOURCE_NAME = _DOTTED_NAME._replace(allows=lambda name: DNS_SUBDOMAIN.fullmatch(re.sub(r"(?<=.)-\Z", "a", name)))
_LABEL_KEY = _required(_like(LABEL_KEY, "a label's key, such as kubernetes.io/hostname"))
_KEY = _required(_like(CONFIG_KEY, "letters, digits, '-', '_' and '.'"))
_FILE = _required(_like(rf"{_NO_WAY_UP}(?!/|\.\.).+", "a relative path without '..'"))
_RELATIVE = _like(rf"{_NO_WAY_UP}(?!/).*", "a relative path without '..'")
_PROFILE = _required(_one_of("RuntimeDefault Unconfined Localhost"))
_RESOURCE = r"(limits|requests)\.(cpu|memory|ephemeral-storage|hugepages-.*)"
_TIMINGS = ("initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold")
_CONTROLLER = dict.fromkeys(("minReadySeconds", "revisionHistoryLimit"), _NATURAL)

LABEL_VALUES = _like(LABEL_VALUE, "a label's value: at most 63 letters, digits and inner '-', '_' or '.'")
_ENV_FIELDS = _field_path(
    "spec.nodeName spec.host spec.serviceAccountName status.hostIP status.hostIPs status.podIP status.podIPs"
)
_FILE_FIELDS = _field_path("metadata.labels metadata.annotations")

FIELD_RULES: dict[str, dict[str, FieldRule]] = {
    "DaemonSetSpec": _CONTROLLER,
    "DeploymentSpec": {**_CONTROLLER, "replicas": _NATURAL},
    "DaemonSetUpdateStrategy": {"type": _one_of("RollingUpdate OnDelete", or_empty=True)},
    "DeploymentStrategy": {"type": _one_of("RollingUpdate Recreate", or_empty=True)},
    "PodSpec": {
        "dnsPolicy": _one_of("ClusterFirst ClusterFirstWithHostNet Default None", or_empty=True),
        "preemptionPolicy": _one_of("PreemptLowerPriority Never"),
        "activeDeadlineSeconds": _between(1, INT32),
        "hostname": _NAME_OR_NONE,
        "subdomain": _NAME_OR_NONE,
    },
    "PodSecurityContext": {
        **dict.fromkeys(("runAsUser", "runAsGroup", "fsGroup", "supplementalGroups"), _ID),
        "fsGroupChangePolicy": _one_of("Always OnRootMismatch"),
    },
    "Container": {
        "image": _like(f"({_TRIMMED})?", "an image with no space before or after it"),
        "imagePullPolicy": _one_of("Always IfNotPresent Never", or_empty=True),
        "restartPolicy": _one_of("Always OnFailure Never")._replace(since=(1, 29)),
        "terminationMessagePolicy": _one_of("File FallbackToLogsOnError", or_empty=True),
    },
    "ContainerPort": {"protocol": _one_of("TCP UDP SCTP", or_empty=True)},
    "SecurityContext": {
        "runAsUser": _ID,
        "runAsGroup": _ID,
        "procMount": _one_of("Default Unmasked")._replace(since=(1, 33)),
    },
    "SeccompProfile": {"type": _PROFILE, "localhostProfile": _RELATIVE},
    "AppArmorProfile": {"type": _PROFILE, "localhostProfile": _like(_TRIMMED, "a name with no space around it")},
    "Probe": {
        **dict.fromkeys(_TIMINGS, _NATURAL),
        "terminationGracePeriodSeconds": _between(1)._replace(since=(1, 25)),
    },
    "ExecAction": {"command": _required(FieldRule(lambda _: True, "the program and its arguments"))},
    "SleepAction": {"seconds": _NATURAL},
    "HTTPGetAction": {"port": _PORT, "scheme": _one_of("HTTP HTTPS", or_empty=True)},
    "HTTPHeader": {"name": _required(_like(r"[-A-Za-z0-9]+", "letters, digits and hyphens"))},
    "TCPSocketAction": {"port": _PORT},
    "GRPCAction": {"port": _PORT._replace(since=(1, 24))},
    "ObjectFieldSelector": {"apiVersion": _one_of("v1", or_empty=True)},
    "ResourceFieldSelector": {"resource": _required(_like(_RESOURCE, "a resource such as limits.memory"))},
    "ConfigMapKeySelector": {"name": _DOTTED_NAME, "key": _KEY},
    "SecretKeySelector": {"name": _DOTTED_NAME, "key": _KEY},
    "ConfigMapEnvSource": {"name": _SOURCE_NAME},
    "SecretEnvSource": {"name": _SOURCE_NAME},
    "VolumeMount": {"mountPropagation": _one_of("None HostToContainer Bidirectional"), "subPathExpr": _RELATIVE},
    "HostPathVolumeSource": {
        "path": _required(_like(f"{_NO_WAY_UP}.+", "a path without '..'")),
        "type": _one_of("Directory DirectoryOrCreate File FileOrCreate Socket CharDevice BlockDevice", or_empty=True),
    },
    "EmptyDirVolumeSource": {
        "sizeLimit": FieldRule(lambda size: (amount_of(str(size)) or 0) >= 0, "a size such as 1Gi")
    },
    "ConfigMapVolumeSource": {"name": _TEXT, "defaultMode": _MODE},
    "SecretVolumeSource": {"secretName": _TEXT, "defaultMode": _MODE},
    "DownwardAPIVolumeSource": {"defaultMode": _MODE},
    "ProjectedVolumeSource": {"defaultMode": _MODE},
    "ConfigMapProjection": {"name": _TEXT},
    "SecretProjection": {"name": _TEXT},
    "ServiceAccountTokenProjection": {"path": _FILE._replace(since=(1, 34)), "expirationSeconds": _between(600, 2**32)},
    "KeyToPath": {"key": _TEXT, "path": _FILE, "mode": _MODE},
    "DownwardAPIVolumeFile": {"path": _FILE, "mode": _MODE},
    "PersistentVolumeClaimVolumeSource": {"claimName": _TEXT},
    "NFSVolumeSource": {"server": _TEXT, "path": _required(_like(r"(?s)/.*", "an absolute path"))},
    "PodAffinityTerm": {"topologyKey": _LABEL_KEY, "namespaces": _NAME},
    "WeightedPodAffinityTerm": {"weight": _required(_between(1, 100))},
    "LabelSelectorRequirement": {
        "key": _LABEL_KEY,
        "operator": _required(_one_of("In NotIn Exists DoesNotExist")),
        "values": LABEL_VALUES._replace(since=(1, 27)),
    },
    "TopologySpreadConstraint": {
        "maxSkew": _required(_between(1)),
        "topologyKey": _TEXT,
        "whenUnsatisfiable": _required(_one_of("DoNotSchedule ScheduleAnyway")),
    },
}
"""The rules for single fields, by the name of the type and of the field."""

_Complaints = Iterator[tuple[str, str]]
"""Each is the words that follow the field's path in a problem, and a remedy."""

_CombinationRule = Callable[[Json], _Complaints]


def _exactly_one(words: str) -> _CombinationRule:
    def rule(value: Json) -> _Complaints:
        given = [key for key in words.split() if key in value]
        if len(given) != 1:
            yield f"has {' and '.join(given) or 'no source'}", f"Give exactly one of {', '.join(words.split())}."

    return rule


def _field_ref(allowed: FieldRule) -> _CombinationRule:
    def rule(value: Json) -> _Complaints:
        if "fieldRef" in value and not allowed.allows(path := value["fieldRef"].get("fieldPath", "")):
            yield f"has the fieldPath {shown(path)}", allowed.remedy(path)

    return rule


def _profile(profile: Json) -> _Complaints:
    if profile.get("type") == "Localhost" and "localhostProfile" not in profile:
        yield "is Localhost and has no localhostProfile", "Give one."
    if profile.get("type") in ("RuntimeDefault", "Unconfined") and "localhostProfile" in profile:
        yield f"is {profile['type']} and has a localhostProfile", "Remove it, or use the type Localhost."


def _divisor(selector: Json) -> _Complaints:
    units = "1 1m" if selector.get("resource", "").endswith(".cpu") else "1 1k 1M 1G 1T 1P 1E 1Ki 1Mi 1Gi 1Ti 1Pi 1Ei"
    if amount_of(str(divisor := selector.get("divisor", 0))) not in (0, *map(amount_of, units.split())):
        yield f"has the divisor {shown(divisor)}", f"Give one of {', '.join(units.split())}."


def _mount(mount: Json) -> _Complaints:
    if mount.get("subPath") and mount.get("subPathExpr"):
        yield "has both subPath and subPathExpr", "Keep one."


def _selector(selector: Json) -> _Complaints:
    for key, value in selector.get("matchLabels", {}).items():
        if not (LABEL_KEY.fullmatch(key) and LABEL_VALUE.fullmatch(value)):
            yield f"matches {shown(f'{key}={value}')}, which is no label", "Give a label's key and value."


def _requirement(wanted: Json) -> _Complaints:
    if wanted.get("operator") in ("In", "NotIn") and not wanted.get("values"):
        yield f"has {wanted['operator']} and no values", "Give at least one value."
    if wanted.get("operator") in ("Exists", "DoesNotExist") and wanted.get("values"):
        yield f"has {wanted['operator']} and values", "Remove the values."


COMBINATION_RULES: dict[str, tuple[_CombinationRule, ...]] = {
    "EnvVarSource": (
        _exactly_one("fieldRef resourceFieldRef configMapKeyRef secretKeyRef fileKeyRef"),
        _field_ref(_ENV_FIELDS),
    ),
    "EnvFromSource": (_exactly_one("configMapRef secretRef"),),
    "DownwardAPIVolumeFile": (_exactly_one("fieldRef resourceFieldRef"), _field_ref(_FILE_FIELDS)),
    "LifecycleHandler": (_exactly_one("exec httpGet tcpSocket sleep"),),
    "ResourceFieldSelector": (_divisor,),
    "SeccompProfile": (_profile,),
    "AppArmorProfile": (_profile,),
    "VolumeMount": (_mount,),
    "LabelSelector": (_selector,),
    "LabelSelectorRequirement": (_requirement,),
}
"""The rules for fields that need or exclude each other, by the name of the type that has them."""
