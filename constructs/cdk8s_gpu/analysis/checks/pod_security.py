"""Pods that admission will turn away for their privileges."""

from cdk8s_gpu.analysis.checks.base import ClusterView, define
from cdk8s_gpu.analysis.finding import Finding, Findings, Prop, PropList
from cdk8s_gpu.analysis.inventory import Inventory, Object, Workload, dig
from cdk8s_gpu.analysis.validation.pod_standards import against_baseline, against_default_scc, against_restricted
from cdk8s_gpu.model import Json, listed
from cdk8s_gpu.model.platform import Platform

_ENFORCE = "pod-security.kubernetes.io/enforce"
_RBAC = "rbac.authorization.k8s.io"
_LEVELS = {"baseline": against_baseline, "restricted": against_restricted}


@define(
    "pod-security",
    "error",
    finds="privileges that Pod Security or OpenShift's SCCs will not admit",
    remedy="Label the namespace `privileged`, or let the pod's ServiceAccount use the SCC.",
)
def check(cluster: ClusterView) -> Findings:
    """The workload is accepted, and no pod appears. The level is that of the Namespace in the input, or else the
    platform's default. On OpenShift, a pod that needs more than the default SCC must have a binding in the input.
    """
    for workload in cluster.inventory.workloads:
        platform = cluster.platform_of(workload)
        if platform and workload.namespace in platform.pod_security_exempt:
            platform = None
        if workload.namespace:
            yield from refused_by_level(cluster.inventory, workload, platform)
            yield from _scc(cluster.inventory, workload, platform)


def refused_by_level(inventory: Inventory, workload: Workload, platform: Platform | None) -> Findings:
    namespace = inventory.find("", "Namespace", "", workload.namespace)
    label = namespace.labels.get(_ENFORCE) if namespace else None
    level = label or (platform.pod_security if platform else "")
    if level in _LEVELS and (refused := list(dict.fromkeys(_LEVELS[level](workload)))):
        origin = f" by default on {platform.name}" if platform and not label else ""
        enforced = f"Namespace {workload.namespace} enforces the level {level}{origin}"
        problem = f"{enforced}, which refuses a pod with {listed(refused)}."
        relabel = f"Give the Namespace the label {_ENFORCE}=privileged and include it in the input"
        props: PropList = [Prop("namespace", of="the cluster"), "security_context"]
        yield Finding(
            "error", workload, problem, f"{relabel}, or use another namespace.", props, [namespace] if namespace else []
        )


def _scc(inventory: Inventory, workload: Workload, platform: Platform | None) -> Findings:
    if not (platform and platform.scc):
        return
    account = workload.pod.get("serviceAccountName") or workload.pod.get("serviceAccount") or "default"
    refused = list(dict.fromkeys(against_default_scc(workload)))
    if refused and not _may_use_an_scc(inventory, workload.namespace, account):
        yield Finding(
            "error",
            workload,
            f"The default SCC on {platform.name} refuses a pod with {listed(refused)}, "
            f"and nothing lets the ServiceAccount {account} use another.",
            f"Bind that account to a Role with the verb use on securitycontextconstraints/{platform.scc} in "
            "security.openshift.io, or ask for less.",
            ["security_context"],
        )


def _may_use_an_scc(inventory: Inventory, namespace: str, account: str) -> bool:
    """Returns whether the account may use any SCC. Any will do, as what one allows is seldom in the input."""
    names = {f"system:serviceaccount:{namespace}:{account}", f"system:serviceaccounts:{namespace}"}
    names |= {"system:serviceaccounts", "system:authenticated"}
    for scc in inventory.of_kind("security.openshift.io", "SecurityContextConstraints"):
        if names & {*scc.body.get("users", ()), *scc.body.get("groups", ())}:
            return True

    def is_account(subject: Json) -> bool:
        if subject.get("kind") != "ServiceAccount":
            return subject.get("name") in names
        return subject.get("name") == account and subject.get("namespace", namespace) == namespace

    bindings = (*inventory.of_kind(_RBAC, "RoleBinding"), *inventory.of_kind(_RBAC, "ClusterRoleBinding"))
    own = (binding for binding in bindings if any(map(is_account, binding.body.get("subjects", ()))))
    return any(binding.namespace in ("", namespace) and _grants(inventory, binding) for binding in own)


def _grants(inventory: Inventory, binding: Object) -> bool:
    kind, name = (dig(binding.body, "roleRef", key) or "" for key in ("kind", "name"))
    role = inventory.find(_RBAC, kind, binding.namespace, name)
    if role is None:  # It may grant anything, unless it is one of Kubernetes' own.
        return name.startswith("system:openshift:scc:") or not name.startswith(("system:", "view", "edit"))
    wanted = {"apiGroups": "security.openshift.io", "resources": "securitycontextconstraints", "verbs": "use"}
    rules = role.body.get("rules", ())
    return any(all({value, "*"} & set(rule.get(key, ())) for key, value in wanted.items()) for rule in rules)
