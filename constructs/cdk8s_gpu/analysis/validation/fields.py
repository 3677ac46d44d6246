"""Walks a workload along Kubernetes' schema, to hold each field against its rules and the cluster's version."""

import difflib
import pickle
from collections.abc import Iterable
from typing import Any

from cdk8s_gpu.analysis.checks.field_rules import FIELD_RULES, INT32, Rule
from cdk8s_gpu.analysis.checks.partner_rules import PARTNER_RULES
from cdk8s_gpu.analysis.checks.refusals import FieldPath, Refusal, prop_for
from cdk8s_gpu.analysis.inventory import Object
from cdk8s_gpu.model import Json, Version, shown, suggest
from cdk8s_gpu.model.kubernetes_schema import arrives_in, definitions, has_field, newest_version
from cdk8s_gpu.model.versions import version_text

_TYPES: dict[str, tuple[Any, str]] = {
    "string": ((str,), "text, in quotes"),
    "integer": ((int,), "a whole number"),
    "boolean": ((bool,), "true or false"),
    "array": ((list, tuple), "a list"),
    "object": ((dict,), "a mapping"),
    "IntOrString": ((int, str), "a whole number or text"),
    "Quantity": ((int, float, str), "a quantity"),
}
_WAY_TO_THE_POD = ("jobTemplate", "template", "spec")
_LARGE_PARTS = ("containers", "initContainers", "volumes", "affinity")
_FAULTLESS: set[object] = set()
"""The large parts of pods that were seen last and had no fault. A fleet's pods mostly differ in the small ones."""


def field_refusals(source: Object, version: Version | None) -> list[Refusal]:
    walk = _Walk(source.spec, version)
    definition = f"io.k8s.api.{source.group or 'core'}.v1.{source.kind}Spec"
    if definition in walk.definitions:
        walk.visit(source.spec, {"$ref": definition}, ())
    return walk.refusals


def misspelling_of(field: str, known: Iterable[str]) -> str | None:
    """The known field that differs from this one by a slip of the hand. A new field seldom comes so near an old one."""
    spellings = {name.lower(): name for name in known if abs(len(name) - len(field)) <= 2}
    nearest = difflib.get_close_matches(field.lower().replace("_", ""), spellings, n=1, cutoff=0.85)
    return spellings[nearest[0]] if nearest else None


class _Walk:
    def __init__(self, spec: Json, version: Version | None) -> None:
        self.spec, self.version, self.definitions = spec, version, definitions(version)
        self.refusals: list[Refusal] = []

    def visit(self, value: Any, schema: Json, path: FieldPath) -> Any:
        """The value without its nulls and its members of the wrong type, so that the rules can trust it."""
        definition = schema.get("$ref", "").rpartition("/")[2]
        name = definition.rpartition(".")[2]
        schema = self.definitions[definition] if definition else schema
        kind = name if name in _TYPES else schema.get("type", "")
        kind = kind[0] if isinstance(kind, list) else kind
        if kind not in _TYPES:
            return value
        types, wanted = _TYPES[kind]
        if type(value) is float and value.is_integer():
            value = int(value)
        if not isinstance(value, types) or (isinstance(value, bool) and kind != "boolean"):
            self._refuse(path, f"is {shown(value)}", f"Give {wanted}.")
            return None
        is_int32 = kind == "IntOrString" or schema.get("format") == "int32"
        if is_int32 and isinstance(value, int) and not -INT32 - 1 <= value <= INT32:
            self._refuse(path, f"is {shown(value)}", f"Give a number up to {INT32}.")
            return None
        if kind == "array":
            given = ((index, entry) for index, entry in enumerate(value) if entry is not None)
            entries = (self.visit(entry, schema["items"], (*path, index)) for index, entry in given)
            return [entry for entry in entries if entry is not None]
        return self._object(value, definition, schema, path) if kind == "object" else value

    def _object(self, value: Json, definition: str, schema: Json, path: FieldPath) -> Json:
        fields, like = schema.get("properties", {}), schema.get("additionalProperties", {})
        if not fields and not like:
            return value
        trusted, whole = {}, True
        for key, member in value.items():
            if member is None:
                continue
            if fields and not has_field(definition, key, self.version):
                self._unknown(definition, fields, path, str(key))
                whole = False
            elif key in _LARGE_PARTS and definition.endswith(".PodSpec"):
                self._visit_once(member, fields[key], (*path, key))
            elif (member := self.visit(member, fields[key] if fields else like, (*path, key))) is None:
                whole = False
            else:
                trusted[str(key)] = member
        name = definition.rpartition(".")[2]
        for key, rule in FIELD_RULES.get(name, {}).items():
            if key in trusted or value.get(key) is None:
                self._apply(rule, trusted.get(key), (*path, key))
        for partners in PARTNER_RULES.get(name, ()) if whole else ():  # An unknown field may be the missing partner.
            for problem, remedy in partners(trusted):
                self._refuse(path, problem, remedy)
        return trusted

    def _visit_once(self, part: Any, schema: Json, path: FieldPath) -> None:
        key, earlier = (path[-1], self.version, pickle.dumps(part)), len(self.refusals)
        if key not in _FAULTLESS:
            self.visit(part, schema, path)
            if len(_FAULTLESS) >= 1024:
                _FAULTLESS.clear()
            if len(self.refusals) == earlier:
                _FAULTLESS.add(key)

    def _apply(self, rule: Rule, value: Any, path: FieldPath) -> None:
        if rule.required and value in (None, "", []):
            self._refuse(path, "is missing or empty", rule.remedy(""))
        elif value is not None:
            for entry in value if isinstance(value, list) else [value]:
                if not rule.allows(entry):
                    self._refuse(path, f"is {shown(entry)}", rule.remedy(entry), since=rule.since)

    def _unknown(self, definition: str, fields: Json, path: FieldPath, key: str) -> None:
        """A field that no version has is a warning, since Helm and others let the API server drop it."""
        version, problem = self.version, f"has the unknown field {shown(key)}, which kubectl refuses"
        if version and (first := arrives_in(definition, key, version)):
            problem = f"needs Kubernetes {version_text(first)}, and the cluster has {version_text(version)}"
            self._refuse((*path, key), problem, "Remove it, or correct the cluster's version.")
        elif meant := misspelling_of(key, fields):
            self._refuse(path, problem, f"Did you mean {meant!r}?", advisory=True)
        elif version and version <= newest_version():
            hint = suggest(key, fields)
            remedy = hint if hint.startswith("Did") else "Remove it, or move it to where it belongs."
            self._refuse(path, problem, remedy, advisory=True)

    def _refuse(self, path: FieldPath, problem: str, remedy: str, since: Version = (), advisory: bool = False) -> None:
        if "topologySpreadConstraints" in path and "labelSelector" in path:
            since = (1, 27)
        advisory = advisory or bool(self.version and self.version < since)
        start = next((index for index, step in enumerate(path) if step not in _WAY_TO_THE_POD), len(path))
        self.refusals.append((f"Its {self._spelt(path, start)} {problem}.", remedy, prop_for(path[start:]), advisory))

    def _spelt(self, path: FieldPath, start: int) -> str:
        """Such as `containers[agent].env[NODE].valueFrom`: from the pod on, with entries by name if they have one."""
        value: Any = self.spec
        steps = []
        for step in path:
            value = value[step] if isinstance(step, int) else value.get(step)
            name = value.get("name") if isinstance(value, dict) else None
            label = name if isinstance(name, str) and name and name.isprintable() else step
            steps.append(f"[{label}]" if isinstance(step, int) else f".{step}")
        return "".join(steps[start:] or steps).lstrip(".") or "spec"
