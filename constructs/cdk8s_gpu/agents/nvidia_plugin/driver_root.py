"""Tells where the GPU Operator installs a driver, for the checks of agents that set NVIDIA_DRIVER_ROOT."""

import posixpath

from cdk8s_gpu.analysis.checks.base import ClusterView
from cdk8s_gpu.analysis.finding import Prop
from cdk8s_gpu.analysis.inventory import Workload, dig, env_value
from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.analysis.placement import Answer, Group
from cdk8s_gpu.model import Json

OPERATOR_DRIVER_ROOT = "/run/nvidia/driver"
EMPTY_ROOT_REMEDY = (
    "Set NVIDIA_DRIVER_ROOT and its volumes to the root of those nodes' own driver, usually /. "
    "If other nodes have the operator's, give each kind a DaemonSet of its own."
)
EMPTY_ROOT_PROPS = (Prop("driver", 'DriverLayout("/")'), "name", "pools", "except_pools")

_DEPLOY = "nvidia.com/gpu.deploy."


def root_of(workload: Workload) -> str:
    root = env_value(workload.agent_container, "NVIDIA_DRIVER_ROOT")
    return posixpath.normpath(root) if root else ""


def why_empty(cluster: ClusterView, root: str, group: Group | None) -> str:
    """Returns why the root holds no driver, as a clause that follows "it". It is empty unless the root is the
    operator's, and the operator is known to install nothing there.
    """
    if root != _operators_root(cluster) or not (cause := _why_not_installed(cluster, group)):
        return ""
    return f"looks for the driver in {root}, where the operator installs none, since {cause}"


def installed_root(cluster: ClusterView, group: Group) -> str:
    """Returns where an operator in the input surely installs a driver on these nodes, or else an empty string."""
    drivers = (operand for operand in cluster.inventory.operands if operand.job == "driver")
    runs = any(driver.vendor == "nvidia" and group.runs(driver) is Answer.YES for driver in drivers)
    return _operators_root(cluster) if runs and not _why_not_installed(cluster, group) else ""


def _policy(cluster: ClusterView) -> Json:
    return next((policy.spec for policy in cluster.inventory.of_kind("nvidia.com", "ClusterPolicy")), {})


def _is_off(policy: Json) -> bool:
    return dig(policy, "driver", "enabled") is False


def _operators_root(cluster: ClusterView) -> str:
    """Returns the root of the operator's driver. With that off, `driverInstallDir` names the host's, and is ignored."""
    policy = _policy(cluster)
    moved = not _is_off(policy) and dig(policy, "hostPaths", "driverInstallDir")
    return posixpath.normpath(str(moved or OPERATOR_DRIVER_ROOT))


def _why_not_installed(cluster: ClusterView, group: Group | None) -> str:
    if _is_off(_policy(cluster)):
        return "the ClusterPolicy turns its driver off"
    return why_own_driver(group.node) if group else ""


def why_own_driver(node: Node) -> str:
    """Returns a clause that says why the operator installs no driver on this node, or else an empty string."""
    for key in (f"{_DEPLOY}operands", f"{_DEPLOY}driver"):
        if node.labels.get(key) in ("false", "pre-installed"):
            return f"the nodes are labelled {key}={node.labels[key]}"
    # The operator's driver pod leaves a node on which it finds a driver.
    by_pool = node.declaration and node.declaration.has_driver is True
    by_platform = node.platform and node.platform.preinstalled_driver == "always"
    return "the nodes come with a driver" if by_pool or by_platform else ""
