"""Holds each field of a workload against its type, its rules and the cluster's version."""

import difflib
import re
from collections.abc import Iterable, Mapping
from typing import Any

from cdk8s_gpu.analysis.finding import NOWHERE, Finding, PropList, Severity, probe_prop
from cdk8s_gpu.analysis.inventory import Object
from cdk8s_gpu.analysis.inventory.workloads import PROBES
from cdk8s_gpu.analysis.validation import TOLERATION_PROPS, severity_on
from cdk8s_gpu.analysis.validation.field_rules import COMBINATION_RULES, FIELD_RULES, INT32, FieldRule
from cdk8s_gpu.model import Json, Version, shown, suggest
from cdk8s_gpu.model.kubernetes_schema import arrives_in, kubernetes_type, newest_version
from cdk8s_gpu.model.schema import FieldPath, Schema, Walker
from cdk8s_gpu.model.secrets import masked
from cdk8s_gpu.model.versions import version_text

_WANTED = {
    "object": "a mapping",
    "array": "a list",
    "string": "text, in quotes",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "IntOrString": "a whole number or text",
    "Quantity": "a quantity",
}
_MAY_HOLD_SECRETS = {"args", "command", "env", "httpHeaders"}
_FIELD_NAME = re.compile(r"[a-z][A-Za-z0-9]*")
_WAY_TO_THE_POD = ("jobTemplate", "template", "spec")
_CONTAINER_PROPS: dict[str | int, PropList] = {
    "image": ["image"],
    "imagePullPolicy": ["image_pull_policy"],
    "env": ["extra_env"],
    "volumeMounts": ["extra_volume_mounts"],
    "resources": ["resources"],
    "securityContext": ["security_context"],
    **{probe: [probe_prop(probe)] for probe in PROBES},
}
_POD_PROPS: dict[str | int, PropList] = {
    "initContainers": ["init_containers"],
    "volumes": ["extra_volumes"],
    "affinity": ["affinity"],
    "tolerations": TOLERATION_PROPS,
    "replicas": ["replicas"],
    "updateStrategy": ["update_strategy"],
    "strategy": ["update_strategy"],
}


def field_findings(source: Object, version: Version | None) -> list[Finding]:
    """Returns what is wrong with the fields in a workload's spec."""
    schema = kubernetes_type(f"io.k8s.api.{source.group or 'core'}.v1.{source.kind}Spec", version)
    if not schema.fields:
        return []
    walker = _RuleWalker(source.spec, version)
    walker.walk(source.spec, schema)
    return walker.findings


def misspelling_of(field: str, known: Iterable[str]) -> str | None:
    """Returns the known field that differs from this one by a slip of the hand. A new field seldom comes so near."""
    spellings = {name.lower(): name for name in known if abs(len(name) - len(field)) <= 2}
    nearest = difflib.get_close_matches(field.lower().replace("_", ""), spellings, n=1, cutoff=0.85)
    return spellings[nearest[0]] if nearest else None


class _RuleWalker(Walker):
    """Collects findings. Its copy lacks nulls and values of the wrong type, so that the rules can trust it."""

    def __init__(self, spec: Json, version: Version | None) -> None:
        self._spec, self._version = spec, version
        self.findings: list[Finding] = []

    def convert(self, value: Any, schema: Schema, path: FieldPath) -> Any:
        return int(value) if isinstance(value, float) and value.is_integer() else value

    def scalar(self, value: Any, schema: Schema, path: FieldPath) -> Any:
        is_int32 = schema.kind == "IntOrString" or schema.document.get("format") == "int32"
        if is_int32 and isinstance(value, int) and not -INT32 - 1 <= value <= INT32:
            self._report(path, f"is {shown(value)}", f"Give a number up to {INT32}.")
            return None
        return value

    def wrong_type(self, value: Any, schema: Schema, path: FieldPath) -> None:
        seen = "of the wrong type" if _MAY_HOLD_SECRETS.intersection(path) else shown(masked(value))
        self._report(path, f"is {seen}", f"Give {_WANTED[schema.kind]}.")

    def unknown_field(self, key: str, member: Any, schema: Schema, path: FieldPath) -> Any:
        if member is None or not schema.fields:
            return member
        version, problem = self._version, f"has the unknown field {shown(key)}, which kubectl refuses"
        if version and (first := arrives_in(schema.definition, key, version)):
            problem = f"needs Kubernetes {version_text(first)}, and the cluster has {version_text(version)}"
            self._report((*path, key), problem, "Remove it, or correct the cluster's version.")
        elif meant := misspelling_of(key, schema.fields):
            self._report(path, problem, f"Did you mean {meant!r}?")
        elif version and version <= newest_version():  # On any other version, it may be a new field.
            hint = suggest(key, schema.fields)
            self._report(
                path, problem, hint if hint.startswith("Did") else "Remove it, or move it to where it belongs."
            )
        elif not _FIELD_NAME.fullmatch(key):  # It is no new field, though Helm would drop it and go on.
            problem = f"has the unknown field {shown(key)}, which has no effect"
            self._report(path, problem, "Remove it, or move it to where it belongs.", severity="warning")
        elif not version:
            problem = f"has the field {shown(key)}, which is unknown up to Kubernetes {version_text(newest_version())}"
            remedy = "Remove it, or move it to where it belongs. If it is newer, state the cluster's version."
            self._report(path, problem, remedy, severity="warning")
        return None

    def mapping(self, value: Mapping[str, Any], schema: Schema, path: FieldPath) -> Json:
        trusted = super().mapping(value, schema, path)
        name = schema.definition.rpartition(".")[2]
        if name in FIELD_RULES:
            for key, rule in FIELD_RULES[name].items():
                if key in trusted:
                    self._apply(rule, trusted[key], (*path, key))
                elif rule.required and value.get(key) is None:
                    self._apply(rule, "", (*path, key))
        # A field that was left out as unknown or mistyped may be the one that a combination lacks.
        if name in COMBINATION_RULES and all(key in trusted or value[key] is None for key in value):
            for combination in COMBINATION_RULES[name]:
                for problem, remedy in combination(trusted):
                    self._report(path, problem, remedy)
        return trusted

    def _apply(self, rule: FieldRule, value: Any, path: FieldPath) -> None:
        if rule.required and value in ("", []):
            self._report(path, "is missing or empty", rule.remedy(""))
            return
        for entry in value if isinstance(value, list) else [value]:
            if not rule.allows(entry):
                self._report(path, f"is {shown(entry)}", rule.remedy(entry), since=rule.since)

    def _report(
        self, path: FieldPath, problem: str, remedy: str, since: Version = (), severity: Severity | None = None
    ) -> None:
        if "topologySpreadConstraints" in path and "labelSelector" in path:
            since = (1, 27)
        start = next((index for index, step in enumerate(path) if step not in _WAY_TO_THE_POD), len(path))
        sentence = f"Its {self._where(path, start)} {problem}."
        severity = severity or severity_on(self._version, refused_since=since)
        self.findings.append(Finding(severity, NOWHERE, sentence, remedy, _props_for(path[start:])))

    def _where(self, path: FieldPath, start: int) -> str:
        """Returns the path from `start` on, with entries by name if they have one, as in `containers[agent].env`."""
        value: Any = self._spec
        steps = []
        for step in path:
            value = value[step] if isinstance(step, int) else value.get(step)
            name = value.get("name") if isinstance(value, dict) else None
            label = name if isinstance(name, str) and name and name.isprintable() else step
            steps.append(f"[{label}]" if isinstance(step, int) else f".{step}")
        return "".join(steps[start:] or steps).lstrip(".") or "spec"


def _props_for(path: FieldPath) -> PropList:
    """Returns the props that set a field, which is given by its path from the pod's spec or the workload's."""
    if len(path) > 2 and path[:2] == ("containers", 0):
        return _CONTAINER_PROPS.get(path[2], ["patch"])
    return _POD_PROPS.get(path[0], ["patch"]) if path else ["patch"]
