"""Finds what an object lets pods or accounts do that they could not do before."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from cdk8s_gpu.analysis.diff.data import NAMESPACE, RBAC, containers, fingerprint, group_and_kind, mounts_of, pod_spec
from cdk8s_gpu.model.manifests import Json, dig, mapping_at, mappings_at, strings_at

_ENFORCE = "pod-security.kubernetes.io/enforce"
_LEVELS = ("restricted", "baseline", "privileged")
_HOST_NAMESPACES = {"hostNetwork": "network", "hostPID": "processes", "hostIPC": "IPC namespace"}


def gained_privileges(before: Json, after: Json) -> list[str]:
    """Returns a phrase for each privilege that only `after` has. `before` is empty for an object that is new."""
    group, kind = group_and_kind(after)
    if group == RBAC and kind.endswith("Binding"):
        return list(_bindings(before, after))
    if group == RBAC:
        return [*_rules(before, after), *_aggregation(before, after)]
    if (group, kind) == NAMESPACE:
        return list(_pod_security(before, after))
    old, new = pod_spec(before), pod_spec(after)
    had = set(_host_access(old))
    gained = [access for access in _host_access(new) if access not in had and f"{access}, writable" not in had]
    return list(dict.fromkeys([*gained, *_lifted_limits(old, new)]))


def _host_access(pod: Json) -> Iterator[str]:
    yield from (f"the host's {what}" for key, what in _HOST_NAMESPACES.items() if pod.get(key))
    for volume in mappings_at(pod, "volumes"):
        if path := dig(volume, "hostPath", "path"):
            writable = any(not mount.get("readOnly") for mount in mounts_of(pod, volume))
            yield f"host path {path}, writable" if writable else f"host path {path}"
    for container in containers(pod):
        name = f"container {container.get('name')}"
        if dig(container, "securityContext", "privileged"):
            yield f"{name} is privileged"
        for capability in strings_at(container, "securityContext", "capabilities", "add"):
            yield f"{name} has the capability {capability}"
        for port in mappings_at(container, "ports"):
            if number := port.get("containerPort" if pod.get("hostNetwork") else "hostPort"):
                yield f"host port {number}"
        if any(mount.get("mountPropagation") == "Bidirectional" for mount in mappings_at(container, "volumeMounts")):
            yield f"{name} can mount on the host"


def _lifted_limits(old: Json, new: Json) -> Iterator[str]:
    if not old:
        return
    account = new.get("serviceAccountName", "default")
    if account != old.get("serviceAccountName", "default"):
        yield f"the rights of ServiceAccount {account}"
    if old.get("automountServiceAccountToken") is False and new.get("automountServiceAccountToken") is not False:
        yield "an API token"
    earlier = {str(container.get("name")): container for container in containers(old)}
    for container in containers(new):
        name = str(container.get("name"))
        if name in earlier:
            for limit in _lifted(_security_context(old, earlier[name]), _security_context(new, container)):
                yield f"container {name} no longer {limit}"


def _security_context(pod: Json, container: Json) -> Json:
    return mapping_at(pod, "securityContext") | mapping_at(container, "securityContext")


def _lifted(old: Json, new: Json) -> Iterator[str]:
    """Yields the limits that the old security context sets and the new one does not."""
    kept = set(_limits(new))
    yield from (limit for limit in _limits(old) if limit not in kept)
    still_dropped = strings_at(new, "capabilities", "drop")
    for capability in strings_at(old, "capabilities", "drop"):
        if capability not in still_dropped and "ALL" not in still_dropped:
            yield f"drops the capability {capability}"


def _limits(context: Json) -> Iterator[str]:
    if context.get("runAsNonRoot") or context.get("runAsUser"):
        yield "has to run as a user other than root"
    if context.get("allowPrivilegeEscalation") is False:
        yield "forbids privilege escalation"
    if context.get("readOnlyRootFilesystem"):
        yield "has a read-only root file system"
    if dig(context, "seccompProfile", "type") in ("RuntimeDefault", "Localhost"):
        yield "has a seccomp profile"


def _pod_security(before: Json, after: Json) -> Iterator[str]:
    old, new = (dig(manifest, "metadata", "labels", _ENFORCE) for manifest in (before, after))
    if old not in _LEVELS:
        if new == "privileged":
            yield "Pod Security admits privileged pods"
    elif new not in _LEVELS:
        if old != "privileged":
            yield f"Pod Security no longer enforces {old}"
    elif _LEVELS.index(new) > _LEVELS.index(old):
        yield f"Pod Security admits {new} pods"


def _bindings(before: Json, after: Json) -> Iterator[str]:
    same_role = before.get("roleRef") == after.get("roleRef")
    bound = set(map(fingerprint, mappings_at(before, "subjects") if same_role else ()))
    role = f"{dig(after, 'roleRef', 'kind')} {dig(after, 'roleRef', 'name')}"
    for subject in mappings_at(after, "subjects"):
        if fingerprint(subject) not in bound:
            name = "/".join(str(subject[key]) for key in ("namespace", "name") if key in subject)
            yield f"{role} for {subject.get('kind')} {name}"


class _Grant(NamedTuple):
    """One verb on one resource. `group` is `None` for a URL, and `name` is empty for every object."""

    verb: str
    group: str | None
    resource: str
    name: str

    def __str__(self) -> str:
        resource = f"{self.resource}.{self.group}" if self.group else self.resource
        return f"{resource} named {self.name}" if self.name else resource


def _rules(before: Json, after: Json) -> Iterator[str]:
    old_rules = mappings_at(before, "rules")
    kept = set(map(fingerprint, old_rules))
    new_rules = [rule for rule in mappings_at(after, "rules") if fingerprint(rule) not in kept]
    if not new_rules:
        return
    granted = {grant for rule in old_rules for grant in _grants(rule)}
    verbs_by_target: dict[str, set[str]] = {}
    for rule in new_rules:
        for grant in _grants(rule):
            if granted.isdisjoint(_covering(grant)):
                verbs_by_target.setdefault(str(grant), set()).add(grant.verb)
    targets_by_verbs: dict[str, list[str]] = {}
    for target, verbs in verbs_by_target.items():
        targets_by_verbs.setdefault(", ".join(sorted(verbs)), []).append(target)
    for verb_list, targets in targets_by_verbs.items():
        yield f"{verb_list} on {', '.join(sorted(targets))}"


def _aggregation(before: Json, after: Json) -> Iterator[str]:
    selectors = mappings_at(before, "aggregationRule", "clusterRoleSelectors")
    if any(selector not in selectors for selector in mappings_at(after, "aggregationRule", "clusterRoleSelectors")):
        yield "the rules of the ClusterRoles that a new aggregation selector matches"
    for label, value in mapping_at(after, "metadata", "labels").items():
        role = label.removeprefix(f"{RBAC}/aggregate-to-")
        if role != label and value == "true" and dig(before, "metadata", "labels", label) != "true":
            yield f"these rules for everyone who has the ClusterRole {role}"


def _grants(rule: Json) -> Iterator[_Grant]:
    verbs, names = strings_at(rule, "verbs"), strings_at(rule, "resourceNames") or [""]
    for parts in itertools.product(verbs, strings_at(rule, "apiGroups"), strings_at(rule, "resources"), names):
        yield _Grant(*parts)
    for verb, url in itertools.product(verbs, strings_at(rule, "nonResourceURLs")):
        yield _Grant(verb, None, url, "")


def _covering(grant: _Grant) -> Iterator[_Grant]:
    """Returns the grant itself, and each grant with wildcards that includes it."""
    verb, group, resource, name = grant
    if group is None:
        groups: tuple[str | None, ...] = (None,)
        resources = [resource, *(f"{resource[:end]}*" for end in range(len(resource) + 1))]
    else:
        groups, resources = (group, "*"), [resource, "*", f"*/{resource.partition('/')[2]}"]
    return itertools.starmap(_Grant, itertools.product((verb, "*"), groups, resources, (name, "")))
