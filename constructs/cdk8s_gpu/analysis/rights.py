"""What the input's roles and bindings let a workload's account do."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePosixPath

from cdk8s_gpu.analysis.descriptions import Right
from cdk8s_gpu.analysis.inventory import Object, Objects, Workload, dig, env_value
from cdk8s_gpu.model import Json

RBAC = "rbac.authorization.k8s.io"
_EVERYTHING = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}


def account_name(workload: Workload) -> str:
    return workload.pod.get("serviceAccountName") or workload.pod.get("serviceAccount") or "default"


def account_of(objects: Objects, workload: Workload) -> Object | None:
    return objects.find("", "ServiceAccount", workload.namespace, account_name(workload))


def has_token(objects: Objects, workload: Workload) -> bool:
    """Returns whether the pod can tell the API server who it is."""
    key, account = "automountServiceAccountToken", account_of(objects, workload)
    mounted = dig(workload.pod, key)
    if mounted is None and account:
        mounted = account.body.get(key)
    sources = (source for volume in workload.volumes for source in dig(volume, "projected", "sources") or ())
    return mounted is not False or any("serviceAccountToken" in one for one in sources) or _has_kubeconfig(workload)


def _has_kubeconfig(workload: Workload) -> bool:
    """Returns whether the agent is given a kubeconfig. Some name one where nothing is mounted."""
    path = env_value(workload.agent_container, "KUBECONFIG") or ""
    files = [PurePosixPath(file) for file in path.split(":") if file]
    mounts = workload.agent_container.get("volumeMounts", ())
    return any(file.is_relative_to(mount.get("mountPath") or "/") for mount in mounts for file in files)


def all_bindings(objects: Objects) -> list[Object]:
    return [*objects.of_kind(RBAC, "ClusterRoleBinding"), *objects.of_kind(RBAC, "RoleBinding")]


def namespace_of(objects: Objects, workload: Workload) -> str:
    """Returns the workload's namespace, or its account's if only that one is spelt out."""
    account = None if workload.namespace else account_of(objects, workload)
    return account.namespace if account else workload.namespace


def is_for(objects: Objects, binding: Object, workload: Workload) -> bool:
    """Returns whether the binding's subjects include the workload's account."""
    name, namespace = account_name(workload), namespace_of(objects, workload)
    return any(_includes(subject, binding, name, namespace) for subject in binding.body.get("subjects", ()))


def bindings_of(objects: Objects, workload: Workload) -> list[Object]:
    """Returns the bindings that hold for the workload's account, everywhere or in its own namespace."""
    namespace = namespace_of(objects, workload)
    at_home = (binding for binding in all_bindings(objects) if _same(binding.namespace, namespace))
    return [binding for binding in at_home if is_for(objects, binding, workload)]


def names_account(binding: Object, name: str) -> bool:
    """Returns whether the binding is for an account of this name, in any namespace."""
    subjects = binding.body.get("subjects", ())
    return any(subject.get("kind") == "ServiceAccount" and subject.get("name") == name for subject in subjects)


def role_name(binding: Object) -> str:
    return str(dig(binding.body, "roleRef", "name") or "")


def role_of(objects: Objects, binding: Object) -> Object | None:
    return objects.find(RBAC, dig(binding.body, "roleRef", "kind") or "", binding.namespace, role_name(binding))


def unmet_rights(objects: Objects, workload: Workload, role_is_absent: Callable[[Object], bool]) -> list[str]:
    """Returns what the workload's program needs and may not do, each as in `get/list nodes`.

    A bound role that is not in the input may give anything, unless `role_is_absent` holds for its binding.
    """
    rights = list(workload.program.rights(objects, workload)) if workload.program else []
    everywhere: list[Json] = []
    at_home: list[Json] = []
    for binding in bindings_of(objects, workload) if rights else ():
        role = role_of(objects, binding)
        if role and "aggregationRule" not in role.body:
            rules = role.body.get("rules", ())
        else:
            rules = [] if not role and role_is_absent(binding) else [_EVERYTHING]
        at_home += rules
        if binding.kind == "ClusterRoleBinding":
            everywhere += rules
    return [need for right in rights for need in ungranted(right, at_home if right.namespaced else everywhere)]


def ungranted(right: Right, rules: Sequence[Json]) -> Iterator[str]:
    """Yields each part of the right that the rules do not grant."""
    verbs = [verb for verb in right.verbs.split() if verb not in right.spare.split()]
    of_group = [rule for rule in rules if {"*", right.group} & {*rule.get("apiGroups", ())}]
    for resource in right.resources.split():
        subresource = resource.partition("/")[2]
        spellings = {"*", resource, f"*/{subresource}"}
        allowed = {
            verb
            for rule in of_group
            if spellings & {*rule.get("resources", ())} and _covers_names(rule, right)
            for verb in rule.get("verbs", ())
        }
        if subresource == "status":  # A status is read, made and deleted through its object.
            allowed |= {"get", "list", "watch", "create", "delete"}
        if "*" not in allowed and (lacking := [verb for verb in verbs if verb not in allowed]):
            yield f"{'/'.join(lacking)} {resource}"


def _covers_names(rule: Json, right: Right) -> bool:
    names = rule.get("resourceNames")
    return not names or (bool(right.names) and {*right.names.split()} <= {*names})


def _same(one: str, other: str) -> bool:
    """Returns whether two namespaces may be one. A namespace that the input leaves out may be any."""
    return one == other or not (one and other)


def _includes(subject: Json, binding: Object, account: str, namespace: str) -> bool:
    kind, name = subject.get("kind"), subject.get("name", "")
    if kind == "ServiceAccount":
        return name == account and _same(subject.get("namespace") or binding.namespace, namespace)
    match kind, name.split(":"):
        case "User", ["system", "serviceaccount", home, user]:
            return user == account and _same(home, namespace)
        case "Group", ["system", "serviceaccounts", home]:
            return _same(home, namespace)
    return kind == "Group" and name in ("system:serviceaccounts", "system:authenticated")
