"""Agents that the API server will refuse."""

from collections.abc import Iterator, Sequence

from cdk8s_gpu.analysis.checks.base import ClusterView, define
from cdk8s_gpu.analysis.descriptions import Right
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Inventory, Object, Workload, dig, env_value
from cdk8s_gpu.model import Json, listed

_RBAC = "rbac.authorization.k8s.io"


@define(
    "missing-rights",
    "warning",
    finds="an agent whose account and bindings are in the input, and do not give what it needs",
    remedy="Bind the account, in its own namespace, to a role with those rights, and mount its token.",
)
def check(cluster: ClusterView) -> Findings:
    """Such a pod often stays Ready while it reports nothing. The check speaks if the input has the agent's
    ServiceAccount, and also a binding for an account of that name or a role of that name. A bound role that is not in
    the input, or is aggregated, may give anything. A right that only some clusters demand is not asked for, such as
    those for owner references.
    """
    inventory = cluster.inventory
    for workload in inventory.workloads:
        rights = list(workload.program.rights(inventory, workload)) if workload.program else []
        name = workload.pod.get("serviceAccountName") or workload.pod.get("serviceAccount") or "default"
        if not rights or not (account := inventory.find("", "ServiceAccount", workload.namespace, name)):
            continue
        if _lacks_token(workload, account):
            problem = f"It calls the API server, and the token of {account} is not mounted."
            yield Finding(
                "warning", workload, problem, "Set automountServiceAccountToken to true.", ["patch"], [account]
            )
        yield from _ungranted(inventory, workload, account, rights)


def _lacks_token(workload: Workload, account: Object) -> bool:
    key = "automountServiceAccountToken"
    sources = (source for volume in workload.volumes for source in dig(volume, "projected", "sources") or ())
    own_way = env_value(workload.agent_container, "KUBECONFIG") or any("serviceAccountToken" in one for one in sources)
    in_pod = dig(workload.pod, key)
    return (account.body.get(key) if in_pod is None else in_pod) is False and not own_way


def _ungranted(inventory: Inventory, workload: Workload, account: Object, rights: Sequence[Right]) -> Findings:
    namespace = workload.namespace or account.namespace
    everywhere: list[Json] = []
    at_home: list[Json] = []
    named, namesakes = False, []
    for binding in (*inventory.of_kind(_RBAC, "ClusterRoleBinding"), *inventory.of_kind(_RBAC, "RoleBinding")):
        subjects = binding.body.get("subjects", ())
        own = any(one.get("kind") == "ServiceAccount" and one.get("name") == account.name for one in subjects)
        named |= own
        if not any(_includes(subject, binding, account.name, namespace) for subject in subjects):
            namesakes += [binding] if own else []
        elif binding.kind == "ClusterRoleBinding":
            everywhere += _rules(inventory, binding)
        elif _same(binding.namespace, namespace):
            at_home += _rules(inventory, binding)
    if not (named or any(inventory.find(_RBAC, kind, namespace, account.name) for kind in ("ClusterRole", "Role"))):
        return
    needs = [
        need for right in rights for need in _unmet(right, everywhere + at_home if right.namespaced else everywhere)
    ]
    if needs:
        problem = f"Its {account} may not {listed(needs, 'or')}."
        remedy = "Bind the account to a role that allows that."
        if namesakes:
            problem += f" {namesakes[0]} is for an account of that name in another namespace."
            remedy = f"Give that binding's subject the namespace {namespace}."
        yield Finding("warning", workload, problem, remedy, others=[account])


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


def _rules(inventory: Inventory, binding: Object) -> list[Json]:
    reference = binding.body.get("roleRef", {})
    role = inventory.find(_RBAC, reference.get("kind", ""), binding.namespace, reference.get("name", ""))
    if not role or "aggregationRule" in role.body:
        return [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]
    return list(role.body.get("rules", ()))


def _unmet(right: Right, rules: Sequence[Json]) -> Iterator[str]:
    """Yields each part of the right that the rules do not grant, as in `get/list nodes`."""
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
