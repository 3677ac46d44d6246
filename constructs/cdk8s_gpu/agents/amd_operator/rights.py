"""The rights of the operator, of KMM, and of the pods that the operator creates."""

from cdk8s_gpu.agents.amd_operator.description import MAKE_OPERANDS, WATCH_NODES
from cdk8s_gpu.render.rbac import Account, rule, rule_for

_KMM = "kmm.sigs.x-k8s.io"
_READ = "get list watch"
_MANAGE = f"{_READ} create delete patch"
_ALL = f"{_MANAGE} update"

_EVENTS = rule("", "events", "create patch")
_LEADER_ELECTION = (rule("", "configmaps", _ALL), rule("coordination.k8s.io", "leases", _ALL))
_TOKEN_REVIEWS = rule("authentication.k8s.io", "tokenreviews", "create")
_REVIEWS = (_TOKEN_REVIEWS, rule("authorization.k8s.io", "subjectaccessreviews", "create"))
_PRIVILEGED = rule("security.openshift.io", "securitycontextconstraints", "use", "privileged")
_LABEL_NODES = rule("", "nodes", f"{_READ} update")
_REPORT = rule("", "events", "create get list update")


def controller_account(name: str) -> Account:
    rules = (
        rule("", "configmaps secrets services", _MANAGE),
        rule_for(WATCH_NODES),
        rule("", "nodes/finalizers nodes/status", "get update watch"),
        rule("", "pods", f"{_READ} create delete"),
        rule("", "pods/eviction", "create delete get list"),
        rule("", "pods/finalizers pods/status", f"{_READ} delete"),
        rule("", "services/finalizers", "create get update watch"),
        _EVENTS,
        rule("amd.com", "deviceconfigs remediationworkflowstatuses", f"{_READ} create patch update"),
        rule("amd.com", "deviceconfigs/finalizers remediationworkflowstatuses/finalizers", "update"),
        rule("amd.com", "deviceconfigs/status remediationworkflowstatuses/status", "get patch update"),
        rule("apiextensions.k8s.io", "customresourcedefinitions", f"{_READ} delete"),
        rule_for(MAKE_OPERANDS),
        rule("apps", "daemonsets/finalizers", "create get update watch"),
        rule("apps", "deployments", _ALL),
        rule(_KMM, "modules", _ALL),
        rule(_KMM, "modules/finalizers nodemodulesconfigs/finalizers", "get update watch"),
        rule(_KMM, "modules/status", "get patch update"),
        rule(_KMM, "nodemodulesconfigs nodemodulesconfigs/status", _READ),
        rule("monitoring.coreos.com", "servicemonitors", _ALL),
        rule("nfd.openshift.io", "nodefeaturediscoveries", "delete get list"),
        rule("nfd.openshift.io", "nodefeaturediscoveries/finalizers nodefeaturediscoveries/status", "get update"),
        rule("resource.k8s.io", "deviceclasses", "create"),
        _PRIVILEGED,
    )
    return Account(name, rules, _LEADER_ELECTION)


def kmm_account(name: str) -> Account:
    claims = "cluster.open-cluster-management.io", "clusterclaims"
    rules = (
        rule("", "configmaps secrets serviceaccounts", _READ),
        rule("", "namespaces nodes", f"{_READ} patch"),
        rule("", "pods", _MANAGE),
        _EVENTS,
        rule("apps", "daemonsets", _MANAGE),
        rule(*claims, f"{_READ} create"),
        rule(*claims, "delete patch update", "kernel-versions.kmm.node.kubernetes.io"),
        rule(_KMM, "modules", f"{_READ} patch update"),
        rule(_KMM, "modules/finalizers nodemodulesconfigs/finalizers", "update"),  # They own its pods.
        rule(_KMM, "modules/status preflightvalidations/status", "get patch update"),
        rule(_KMM, "nodemodulesconfigs", _MANAGE),
        rule(_KMM, "nodemodulesconfigs/status", "patch"),
        rule(_KMM, "preflightvalidations", _ALL),
        *_REVIEWS,
    )
    return Account(name, rules, _LEADER_ELECTION)


_OPERAND_RULES = {
    "kmm-device-plugin": (),  # The plugin uses it even without KMM.
    "kmm-module-loader": (),
    "node-labeller": (_LABEL_NODES,),
    "metrics-exporter": (_LABEL_NODES, rule("", "pods", _READ), rule("", "events", "create")),
    "metrics-exporter-rbac-proxy": (_LABEL_NODES, rule("", "pods", _READ), *_REVIEWS),
    "test-runner": (_REPORT, rule("", "nodes", "patch")),
    "config-manager": (
        _REPORT,
        rule("", "nodes", f"{_READ} update patch"),
        rule("", "pods", f"{_READ} create update delete"),
        rule("apps", "daemonsets", f"{_READ} create update delete"),
        rule(_KMM, "nodemodulesconfigs nodemodulesconfigs/status", "get delete"),
    ),
    "dra-driver": (
        rule("", "nodes", "get"),
        rule("resource.k8s.io", "resourceclaims", "get"),
        rule("resource.k8s.io", "resourceslices", _ALL),
    ),
    "utils-container": (_PRIVILEGED,),
}


def operand_accounts() -> list[Account]:
    """Returns the accounts of the pods that the operator creates. Their names are compiled into the operator."""
    return [Account(f"amd-gpu-operator-{name}", rules) for name, rules in _OPERAND_RULES.items()]
