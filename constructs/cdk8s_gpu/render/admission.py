"""The objects without which a cluster would accept a DaemonSet and then refuse its pods."""

from cdk8s_gpu.model.manifests import CRITICAL_CLASSES, Json
from cdk8s_gpu.output.layout import protected
from cdk8s_gpu.render.builders import resource
from cdk8s_gpu.render.rbac import binding, role, rule
from cdk8s_gpu.render.target import Target

_BUILT_IN_NAMESPACES = ("default", "kube-node-lease", "kube-public", "kube-system")


def namespace(target: Target) -> list[Json]:
    """Returns the agents' Namespace. It is privileged, since Pod Security's `baseline` refuses host paths."""
    if target.namespace in _BUILT_IN_NAMESPACES or not target.cluster.create_namespace:
        return []
    body = resource("v1", "Namespace", target.namespace)
    modes = ("enforce", "audit", "warn")
    body["metadata"]["labels"] = {f"pod-security.kubernetes.io/{mode}": "privileged" for mode in modes}
    return [protected(body)]


def priority_quota(target: Target) -> list[Json]:
    if target.namespace == "kube-system" or not any(platform.priority_quota for platform in target.platforms):
        return []
    scope = {"scopeName": "PriorityClass", "operator": "In", "values": list(CRITICAL_CLASSES)}
    spec = {"hard": {"pods": "1G"}, "scopeSelector": {"matchExpressions": [scope]}}  # It must exist, not limit.
    return [resource("v1", "ResourceQuota", "gpu-agents-critical-pods", target.namespace, spec=spec)]


def runtime_class(target: Target, name: str | None) -> list[Json]:
    platform = target.platform
    if not (name and name == platform.runtime_class and platform.runtime_handler):
        return []
    return [resource("node.k8s.io/v1", "RuntimeClass", name, handler=platform.runtime_handler)]


def needs_scc(target: Target) -> str:
    """Returns the SecurityContextConstraints that node agents must be granted. It is empty if there are none."""
    return next((platform.scc for platform in target.platforms if platform.scc), "")


def scc_grant(target: Target, account: str) -> list[Json]:
    if not (scc := needs_scc(target)):
        return []
    rules = [rule("security.openshift.io", "securitycontextconstraints", "use", scc)]
    granted = role(f"gpu-agents-scc-{scc}", rules, target.namespace)
    return [granted, binding(f"{account}-scc", granted, account, target.namespace)]
