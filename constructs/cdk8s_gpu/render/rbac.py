"""A ServiceAccount's rights, as roles and bindings."""

import functools
from collections.abc import Sequence
from typing import NamedTuple, Self

from cdk8s_gpu.analysis.descriptions import Right
from cdk8s_gpu.model import Json
from cdk8s_gpu.render.builders import resource

_GROUP = "rbac.authorization.k8s.io"


class Account(NamedTuple):
    """A service account, whose roles and bindings get its name. Its token is mounted only if it has any rights."""

    name: str
    cluster_rules: Sequence[Json] = ()
    namespace_rules: Sequence[Json] = ()

    @classmethod
    def granting(cls, name: str, rights: Sequence[Right]) -> Self:
        """Returns the account that has the rights which an agent's description states."""
        everywhere = [rule_for(right) for right in rights if not right.namespaced]
        return cls(name, everywhere, [rule_for(right) for right in rights if right.namespaced])


def rule(group: str, resources: str, verbs: str, names: str = "") -> Json:
    """Returns a policy rule. Each of the last three arguments is a list of words."""
    scope = {"resourceNames": names.split()} if names else {}
    return {"apiGroups": [group], "resources": resources.split(), **scope, "verbs": verbs.split()}


@functools.cache
def rule_for(right: Right) -> Json:
    groups = [right.group, *right.also_in.split()]
    return rule(right.group, right.resources, right.verbs, right.names) | {"apiGroups": groups}


def role(name: str, rules: Sequence[Json], namespace: str | None = None) -> Json:
    return resource(f"{_GROUP}/v1", "Role" if namespace else "ClusterRole", name, namespace, rules=list(rules))


def binding(name: str, granted: Json, account: str, namespace: str) -> Json:
    return resource(
        f"{_GROUP}/v1",
        f"{granted['kind']}Binding",
        name,
        granted["metadata"].get("namespace"),
        roleRef={"apiGroup": _GROUP, "kind": granted["kind"], "name": granted["metadata"]["name"]},
        subjects=[{"kind": "ServiceAccount", "name": account, "namespace": namespace}],
    )


def grants(account: Account, namespace: str) -> list[Json]:
    roles = [role(account.name, account.cluster_rules), role(account.name, account.namespace_rules, namespace)]
    roles = [granted for granted in roles if granted["rules"]]
    return [obj for granted in roles for obj in (granted, binding(account.name, granted, account.name, namespace))]
