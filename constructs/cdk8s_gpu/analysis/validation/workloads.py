"""The API server's rules for a workload and its pod that no schema expresses."""

import functools
import json
import re
from collections.abc import Iterable, Mapping

from cdk8s_gpu.analysis.finding import NOWHERE, Finding, Findings, Prop
from cdk8s_gpu.analysis.inventory import Object, Requirement, Workload, dig
from cdk8s_gpu.analysis.inventory.workloads import TEMPLATE_PATHS
from cdk8s_gpu.analysis.placement.scheduling import host_ports
from cdk8s_gpu.analysis.selectors import preferred_affinity, required_affinity, requirement, selects
from cdk8s_gpu.analysis.validation import TOLERATION_PROPS, refused, repeated, severity_on
from cdk8s_gpu.analysis.validation.containers import IMAGE_TRIGGERS, container_findings
from cdk8s_gpu.analysis.validation.field_rules import INT32, LABEL_VALUES
from cdk8s_gpu.analysis.validation.fields import field_findings
from cdk8s_gpu.analysis.views import Toleration
from cdk8s_gpu.model import Version, shown, suggest
from cdk8s_gpu.model.scalars import DNS_LABEL, DNS_SUBDOMAIN, LABEL_KEY, LABEL_VALUE
from cdk8s_gpu.model.taints import EFFECTS

ANNOTATIONS_LIMIT = 2**18

_APP_ARMOR = "container.apparmor.security.beta.kubernetes.io/"
_DOTTED_RULE = "Use lower-case letters, digits, inner hyphens and dots."
_NAME_RULE = "Use at most 63 lower-case letters, digits and inner hyphens"
_SOME, _NONE, _ONE = (1, 2**31), (0, 0), (1, 1)
_VALUE_COUNTS = {"In": _SOME, "NotIn": _SOME, "Exists": _NONE, "DoesNotExist": _NONE, "Gt": _ONE, "Lt": _ONE}


def workload_findings(workload: Workload, version: Version | None) -> Findings:
    """Yields what is wrong with a workload's metadata, its pod and its containers."""
    source = workload.source
    yield from _metadata(workload)
    if source.kind != "Pod":
        yield from annotation_size(workload.pod_annotations, "pod_annotations")
    # Of the metadata, the rules for a spec read only whether this one annotation is there.
    metadata = {"annotations": {IMAGE_TRIGGERS: ""}} if IMAGE_TRIGGERS in source.annotations else {}
    manifest = {"apiVersion": f"{source.group}/v1", "kind": source.kind, "metadata": metadata, "spec": source.spec}
    yield from _spec_findings(json.dumps(manifest, default=str), version)


@functools.lru_cache(maxsize=512)
def _spec_findings(manifest: str, version: Version | None) -> tuple[Finding, ...]:
    """Returns what is wrong with the spec of a workload that is given as JSON.

    A fleet's clusters have many specs in common, so the result is kept. The key is text, so it keeps no App alive.
    """
    source = Object(json.loads(manifest), {})
    workload = Workload(source, dig(source.body, *TEMPLATE_PATHS[source.group, source.kind]) or {})
    return (*_pod(workload, version), *container_findings(workload, version), *field_findings(source, version))


def annotation_size(annotations: Mapping[str, str], prop: str) -> Findings:
    if annotations and (size := size_of("".join((*annotations, *annotations.values())))) > ANNOTATIONS_LIMIT:
        problem = f"Its {prop.replace('_', ' ')} take {size:,} bytes, and the limit is {ANNOTATIONS_LIMIT:,}."
        yield refused(problem, "Move the long ones to a ConfigMap.", prop)


def size_of(text: str) -> int:
    """Returns the size in bytes, as the API server counts it."""
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def _metadata(workload: Workload) -> Findings:
    name = workload.source.metadata.get("name")
    if name and not DNS_SUBDOMAIN.fullmatch(name):
        yield refused(f"Its name {shown(name)} is not valid.", _DOTTED_RULE)
    if workload.namespace and not DNS_LABEL.fullmatch(workload.namespace):
        yield refused(f"Its namespace {shown(workload.namespace)} is not valid.", f"{_NAME_RULE}.")
    yield from _labels("labels", workload.source.labels)
    yield from _labels("pod_labels", workload.pod_labels)
    yield from _labels("annotations", {key.lower(): "" for key in workload.source.annotations})
    yield from _labels("pod_annotations", {key.lower(): "" for key in workload.pod_annotations})
    for key, profile in workload.pod_annotations.items():
        if key.startswith(_APP_ARMOR):
            names = [container.get("name", "") for container in workload.containers]
            if (name := key.removeprefix(_APP_ARMOR)) not in names and "ephemeralContainers" not in workload.pod:
                problem = f"An AppArmor annotation is for the container {shown(name)}, which its pod lacks."
                yield refused(problem, suggest(name, names), "pod_annotations")
            if profile not in ("", "runtime/default", "unconfined") and not profile.startswith("localhost/"):
                remedy = "Give runtime/default, unconfined or localhost/<profile>."
                yield refused(f"The AppArmor profile {shown(profile)} is not valid.", remedy, "pod_annotations")


def _pod(workload: Workload, version: Version | None) -> Findings:
    for rules in (_names, _selector, _affinity, _update_strategy, _pod_fields):
        yield from rules(workload)
    yield from _labels("node_selector", workload.pod.get("nodeSelector", {}))
    yield from _affinity_values(workload, version)
    yield from toleration_findings(workload.tolerations, version)


def _names(workload: Workload) -> Findings:
    for field in ("serviceAccountName", "priorityClassName", "runtimeClassName"):
        if (name := workload.pod.get(field)) and not DNS_SUBDOMAIN.fullmatch(str(name)):
            yield refused(f"Its {field} {shown(name)} is not valid.", _DOTTED_RULE)
    for noun, entries, prop in (
        ("container", workload.containers, "init_containers"),
        ("volume", workload.volumes, "extra_volumes"),
    ):
        names = [entry.get("name", "") for entry in entries]
        for name in names:
            if not DNS_LABEL.fullmatch(name):
                yield refused(f"The {noun} name {shown(name)} is not valid.", f"{_NAME_RULE}.", prop)
        for name in repeated(names):
            yield refused(f"Two {noun}s are named {name}.", "Rename or remove one.", prop)


def _labels(prop: str, pairs: Mapping[str, str]) -> Findings:
    for key, value in pairs.items():
        if not _is_label(key, value):
            entry = shown(f"{key}={value}" if value else key)
            remedy = "Use at most 63 letters, digits and inner '-', '_' or '.', after an optional prefix such as "
            remedy += "example.com/ on the key."
            yield refused(f"The entry {entry} in its {prop.replace('_', ' ')} is not valid.", remedy, prop)


def _selector(workload: Workload) -> Findings:
    if workload.source.group != "apps":
        return
    if not workload.selector:
        yield refused("It has no selector.", "Give spec.selector.matchLabels a label of its pods.", "selector_labels")
    elif not selects(workload.selector, workload.pod_labels):
        unmet = next(wanted for wanted in workload.selector if not selects((wanted,), workload.pod_labels))
        yield refused(
            f"Its selector wants {unmet}, which its own pods lack.", "Give the pods that label.", "pod_labels"
        )


def _affinity(workload: Workload) -> Findings:
    required = required_affinity(workload.pod)
    terms = required.get("nodeSelectorTerms", []) if required is not None else []
    if required is not None and not any(term.get("matchExpressions") or term.get("matchFields") for term in terms):
        what = "only empty terms, which match no node" if terms else "no terms"
        yield refused(
            f"Its required node affinity has {what}.", "Give it a term, or remove it whole.", Prop("affinity", "False")
        )
    preferred = preferred_affinity(workload.pod)
    if any(not 1 <= preference.get("weight", 0) <= 100 for preference in preferred):
        yield refused("A preferred node affinity has no valid weight.", "Give a weight from 1 to 100.", "affinity")
    for term in (*terms, *(preference.get("preference", {}) for preference in preferred)):
        for wanted in map(requirement, term.get("matchExpressions", ())):
            if remedy := _requirement_remedy(wanted):
                yield refused(
                    f"Its node affinity has the invalid expression {shown(str(wanted))}.", f"{remedy}.", "affinity"
                )
        for wanted in map(requirement, term.get("matchFields", ())):
            if (wanted.key, len(wanted.values)) != ("metadata.name", 1) or wanted.operator not in ("In", "NotIn"):
                problem = f"Its node affinity has the invalid field expression {shown(str(wanted))}."
                yield refused(problem, "Use the key metadata.name, In or NotIn, and one value.", "affinity")
            elif not DNS_SUBDOMAIN.fullmatch(wanted.values[0]):
                yield refused(
                    f"Its node affinity has the invalid name {shown(wanted.values[0])}.", _DOTTED_RULE, "affinity"
                )


def _affinity_values(workload: Workload, version: Version | None) -> Findings:
    """Yields the values that no label can have. Before 1.33 the server takes them, and the term matches no node."""
    for term in (required_affinity(workload.pod) or {}).get("nodeSelectorTerms", ()):
        for wanted in map(requirement, term.get("matchExpressions", ())):
            for value in wanted.values:
                if not LABEL_VALUES.allows(value):
                    problem = f"Its node affinity compares {shown(wanted.key)} with {shown(value)}."
                    severity = severity_on(version, refused_since=(1, 33))
                    yield Finding(severity, NOWHERE, problem, LABEL_VALUES.remedy(value), ["affinity"])


def _requirement_remedy(wanted: Requirement) -> str | None:
    if wanted.operator not in _VALUE_COUNTS:
        return f"Use one of the operators {', '.join(_VALUE_COUNTS)}"
    least, most = _VALUE_COUNTS[wanted.operator]
    if not least <= len(wanted.values) <= most:
        return f"Give {wanted.operator} {('no values', 'one value', 'at least one value')[min(most, 2)]}"
    return None if _is_label(wanted.key, "") else "Give a valid label key"


def toleration_findings(tolerations: Iterable[Toleration], version: Version | None) -> Findings:
    for toleration in tolerations:
        key, operator, effect = toleration.get("key"), toleration.get("operator") or "Equal", toleration.get("effect")
        if operator in ("Gt", "Lt") and not (version and version >= (1, 35)):
            remedy = f"Use the operator Equal or Exists. {operator} needs a feature gate, and a version from 1.35."
        elif operator not in ("Equal", "Exists", "Gt", "Lt"):
            remedy = "Use the operator Equal or Exists."
        elif effect and effect not in EFFECTS:
            remedy = f"Correct the effect. {suggest(effect, EFFECTS)}"
        elif operator == "Exists" and toleration.get("value"):
            remedy = "Remove the value, or use the operator Equal."
        elif not key and operator != "Exists":
            remedy = "Give a key, or use the operator Exists to tolerate every taint."
        elif toleration.get("tolerationSeconds") is not None and effect != "NoExecute":
            remedy = "Remove tolerationSeconds, or use the effect NoExecute."
        elif key and not _is_label(key, toleration.get("value", "") if operator == "Equal" else ""):
            remedy = "Give the key and the value apart, each as it would be in a label."
        else:
            continue
        yield refused(f"The toleration {shown(toleration)} is not valid.", remedy, *TOLERATION_PROPS)


def budget_remedy(kind: str, key: str, value: int | str) -> str | None:
    """Returns what to do about a maxSurge or maxUnavailable that the API server refuses, or None if it is valid."""
    capped = (kind, key) != ("Deployment", "maxSurge")
    if isinstance(value, int):
        valid = 0 <= value <= INT32
    else:
        valid = bool(re.fullmatch("[0-9]{1,10}%", value)) and not (capped and int(value[:-1]) > 100)
    return None if valid else f"Give a number of pods, or a percentage{' up to ' + repr('100%') if capped else ''}."


def _update_strategy(workload: Workload) -> Findings:
    if workload.kind not in ("DaemonSet", "Deployment"):
        return
    daemon = workload.kind == "DaemonSet"
    strategy = workload.source.spec.get("updateStrategy" if daemon else "strategy", {})
    if (strategy.get("type") or "RollingUpdate") == "RollingUpdate":
        budget: dict[str, int | str] = {"maxSurge": 0 if daemon else "25%", "maxUnavailable": 1 if daemon else "25%"}
        budget = {key: strategy.get("rollingUpdate", {}).get(key, usual) for key, usual in budget.items()}
        for key, value in budget.items():
            if remedy := budget_remedy(workload.kind, key, value):
                yield refused(f"Its update strategy has {key} {shown(value)}.", remedy, "update_strategy")
        surge, unavailable = budget.values()
        zeros = (surge in (0, "0%")) + (unavailable in (0, "0%"))
        if zeros == 2 or (daemon and not zeros):
            problem = f"Its update strategy has maxSurge {surge} and maxUnavailable {unavailable}."
            yield refused(problem, f"Make {'exactly' if daemon else 'at most'} one of them 0.", "update_strategy")
    if not daemon and strategy.get("type") == "Recreate" and "rollingUpdate" in strategy:
        yield refused("Its strategy is Recreate and has rollingUpdate.", "Remove one of them.", "update_strategy")


def _pod_fields(workload: Workload) -> Findings:
    pod = workload.pod
    if not pod.get("containers"):
        yield refused(
            "Its pod has no containers.", "Add one. If this file is a patch, check the output of Kustomize instead."
        )
    if workload.source.group == "apps" and pod.get("restartPolicy", "Always") not in ("Always", ""):
        yield refused(
            f"Its restartPolicy is {pod['restartPolicy']}.", f"Remove it: a {workload.kind} always restarts its pods."
        )
    if workload.source.group == "apps" and pod.get("activeDeadlineSeconds") is not None:
        yield refused(
            "Its pod has activeDeadlineSeconds.", f"Remove it: a {workload.kind}'s pods have no deadline.", "patch"
        )
    if pod.get("dnsPolicy") == "None" and not dig(pod, "dnsConfig", "nameservers"):
        yield refused("Its dnsPolicy is None, and it has no nameservers.", "Give dnsConfig.nameservers.", "patch")
    if pod.get("hostPID") and pod.get("shareProcessNamespace"):
        yield refused("It has both hostPID and shareProcessNamespace.", "Remove shareProcessNamespace.", "patch")
    for volume in workload.volumes:
        if len(volume) > 2:
            sources = " and ".join(key for key in volume if key != "name")
            yield refused(f"The volume {volume.get('name')} has the sources {sources}.", "Keep one.", "extra_volumes")
    for number, *_ in repeated(host_ports(pod, pod.get("containers", ()), any_address="")):
        yield refused(f"It declares host port {number} twice.", "Move or remove one of them.")


def _is_label(key: str, value: str) -> bool:
    return bool(LABEL_KEY.fullmatch(key) and LABEL_VALUE.fullmatch(value))
