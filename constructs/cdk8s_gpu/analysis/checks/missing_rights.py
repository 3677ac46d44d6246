"""Agents that the API server will refuse."""

from cdk8s_gpu.analysis import rights
from cdk8s_gpu.analysis.checks.base import ClusterView, define
from cdk8s_gpu.analysis.descriptions import Job, Right
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Inventory, Object, Workload
from cdk8s_gpu.model import listed

_BUILT_IN_ROLES = ("admin", "cluster-admin", "edit", "view")


@define(
    "missing-rights",
    "error",
    finds="an agent whose account may not do what the agent needs",
    remedy="Bind the account, in its own namespace, to a role with those rights, and mount its token.",
)
def check(cluster: ClusterView) -> Findings:
    """Such a pod often stays Ready while it reports nothing. Outside a `GpuCluster`, the check speaks only if the input
    has the account and its role or binding, and a bound role that is not the agent's own may give anything.
    """
    inventory = cluster.inventory
    for workload in inventory.workloads:
        needed = list(workload.program.rights(inventory, workload)) if workload.program else []
        if not (needed or workload.job == Job.CONTROLLER):
            continue
        account = rights.account_of(inventory, workload)
        if not account and not (cluster.from_cluster and rights.account_name(workload) == "default"):
            continue  # An account that is named and absent is missing-reference's.
        others = [account] if account else []
        if needed and not rights.has_token(inventory, workload):
            problem = "It calls the API server, and its account's token is not mounted."
            yield Finding("error", workload, problem, "Set automountServiceAccountToken to true.", ["patch"], others)
        if cluster.from_cluster or _holds_its_grants(inventory, workload, needed):
            yield from _ungranted(cluster, workload, others)


def _holds_its_grants(inventory: Inventory, workload: Workload, needed: list[Right]) -> bool:
    """Returns whether the input has a binding for an account of this name, or a role that was made for the agent."""
    name, bindings = rights.account_name(workload), rights.all_bindings(inventory)
    if any(rights.names_account(binding, name) for binding in bindings):
        return True
    bound = [rights.role_of(inventory, binding) for binding in bindings]
    for role in (*inventory.of_kind(rights.RBAC, "ClusterRole"), *inventory.of_kind(rights.RBAC, "Role")):
        rules = role.body.get("rules", ())
        would_do = needed and not any(any(rights.ungranted(right, rules)) for right in needed)
        if role.name == name or (would_do and role not in bound):
            return True
    return False


def _ungranted(cluster: ClusterView, workload: Workload, others: list[Object]) -> Findings:
    inventory, name = cluster.inventory, rights.account_name(workload)

    def role_is_absent(binding: Object) -> bool:
        role = rights.role_name(binding)
        if rights.role_of(inventory, binding) or role in _BUILT_IN_ROLES or role.startswith("system:"):
            return False
        return cluster.from_cluster or role.startswith(name) or name.startswith(role)

    bindings = rights.bindings_of(inventory, workload)
    needs = rights.unmet_rights(inventory, workload, role_is_absent)
    if not needs and workload.job == Job.CONTROLLER and all(map(role_is_absent, bindings)):
        needs = ["do anything"] if rights.has_token(inventory, workload) else []
    if not needs:
        return
    problem = f"Its ServiceAccount {name} may not {listed(needs, 'or')}."
    remedy = "Bind the account to a role that allows that. If that is done elsewhere, waive this check."
    namesakes = [one for one in rights.all_bindings(inventory) if rights.names_account(one, name)]
    if stray := next((one for one in namesakes if not rights.is_for(inventory, one, workload)), None):
        problem += f" {stray} is for an account of that name in another namespace."
        remedy = f"Give that binding's subject the namespace {rights.namespace_of(inventory, workload)}."
    elif dangling := next(filter(role_is_absent, bindings), None):
        problem += f" {dangling} names the role {rights.role_name(dangling)}, which is not in the input."
        remedy = "Add that role, or correct the name. If it is made elsewhere, waive this check."
    yield Finding("error", workload, problem, remedy, others=others)
