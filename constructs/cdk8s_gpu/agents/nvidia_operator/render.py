"""All that NvidiaGpuOperator renders, and what it changes for the cluster's other agents."""

import functools
from collections.abc import Iterator

from cdk8s_gpu.agents.nvidia_operator.description import OPERATOR
from cdk8s_gpu.agents.nvidia_operator.operands import DEPLOY, GROUP, runtime_class
from cdk8s_gpu.agents.nvidia_operator.policy import CONFIG_MAP, cluster_policy, plugin_parts
from cdk8s_gpu.agents.nvidia_operator.props import NvidiaGpuOperatorProps
from cdk8s_gpu.agents.nvidia_operator.sections import MANAGER_IMAGE
from cdk8s_gpu.model import ConfigError, Json
from cdk8s_gpu.model.images import resolve_image
from cdk8s_gpu.model.platform import DriverLayout, Platform
from cdk8s_gpu.model.props import pick
from cdk8s_gpu.render import Account, Target, WorkloadDefaults, admission, builders, rule
from cdk8s_gpu.render.crds import definitions
from cdk8s_gpu.render.objects import Part, PlatformChange, Rendered, of_cluster
from cdk8s_gpu.render.target import prefer_control_plane

CRDS = tuple(f"{plural}.{GROUP}" for plural in ("clusterpolicies", "nvidiadrivers", "gpuclusters"))
"""The controller lists all three kinds, whether or not they are used."""
ARGUMENTS = ("--leader-elect", "--zap-time-encoding=epoch", "--zap-log-level=info")
_READ = "get list watch"
_ALL = f"{_READ} create update patch delete"
_REPLACE = f"{_READ} create update delete"
_RBAC = "rbac.authorization.k8s.io"
_OWN_KINDS = " ".join(
    f"{plural}{part}"
    for plural in ("clusterpolicies", "gpuclusters", "nvidiadrivers")
    for part in ("", "/finalizers", "/status")
)

# The operator makes its DaemonSets' roles, so it must hold every right that it grants them.
_CLUSTER_RULES = (
    rule("", "nodes namespaces", f"{_READ} update patch"),
    rule("", "pods", f"{_READ} patch"),
    rule("", "pods/eviction", "create"),
    rule("", "events", f"{_READ} create patch delete"),  # Without patch, an event that repeats is refused.
    rule("events.k8s.io", "events", "create patch"),
    rule("apps", "daemonsets", _READ),
    rule("nvidia.com", _OWN_KINDS, f"{_ALL} deletecollection"),
    rule(_RBAC, "clusterroles clusterrolebindings", _ALL),
    rule("node.k8s.io", "runtimeclasses", _REPLACE),
    rule("scheduling.k8s.io", "priorityclasses", f"{_READ} create"),
    rule("apiextensions.k8s.io", "customresourcedefinitions", f"{_READ} create update patch"),
    rule("config.openshift.io", "clusterversions proxies", _READ),
    rule("image.openshift.io", "imagestreams", _READ),
    rule("security.openshift.io", "securitycontextconstraints", f"{_ALL} use"),
    # For its DRA operands, whose controller starts whether or not they are used.
    rule("resource.nvidia.com", "computedomains computedomains/status", f"{_READ} update patch"),
    rule("resource.nvidia.com", "computedomaincliques", f"{_READ} create update patch"),
    rule("coordination.k8s.io", "leases", "get create update"),
    rule("resource.k8s.io", "resourceclaims", _READ),
    rule("resource.k8s.io", "resourceclaimtemplates deviceclasses resourceslices", _REPLACE),
    rule("admissionregistration.k8s.io", "validatingadmissionpolicies validatingadmissionpolicybindings", _REPLACE),
)
_NAMESPACE_RULES = (
    rule("", "configmaps endpoints pods pods/eviction secrets services services/finalizers serviceaccounts", _ALL),
    rule("apps", "daemonsets deployments", _ALL),
    rule("apps", "controllerrevisions", _READ),
    rule(_RBAC, "roles rolebindings", _ALL),
    rule("coordination.k8s.io", "leases", _ALL),
    rule("monitoring.coreos.com", "servicemonitors prometheusrules", _REPLACE),
    rule("nfd.k8s-sigs.io", "nodefeatures", f"{_READ} create update"),
)


def render(target: Target, props: NvidiaGpuOperatorProps, _: object) -> Iterator[Part]:
    platform = target.platform
    if target.has_twin:
        raise ConfigError("the cluster already has this operator, which acts on one ClusterPolicy. Keep one.")
    if platform.own_gpu_operator:
        raise ConfigError(
            f"{platform.name} stands for a cluster that has the GPU Operator already. Leave this construct out. "
            "Or use a preset without it, or this one with .replace(own_gpu_operator=False, own_device_plugin=False, "
            "own_feature_discovery=False)."
        )
    if target.cluster.version and target.cluster.version < (1, 33):
        target.warn(
            f"NVIDIA supports this operator from Kubernetes 1.33, and the cluster has {target.cluster.kubernetes}."
        )
    plugin = plugin_parts(props)
    policy = cluster_policy(target, props, plugin)
    if policy["spec"]["driver"]["enabled"]:
        _check_installable(target)
    yield from of_cluster(definitions(props.crds, __package__, CRDS))
    yield _controller(target, props)
    yield from of_cluster(admission.priority_quota(target))  # For its DaemonSets, whatever its own class is.
    if plugin.files:
        yield Rendered(builders.resource("v1", "ConfigMap", CONFIG_MAP, target.namespace, data=plugin.files))
    yield Rendered(policy, "cluster_policy")
    yield PlatformChange(functools.partial(_with_operator, policy["spec"]))


def _check_installable(target: Target) -> None:
    name = target.platform.name
    if target.platform.preinstalled_driver == "always":
        raise ConfigError(f"NVIDIA has no driver image for the nodes of {name}, which come with a driver. Omit driver.")
    if target.platform.preinstalled_driver == "usually":
        target.warn(
            f"the usual nodes of {name} come with a driver, and the operator cannot install another. If yours have "
            "none and run Ubuntu, RHEL or Rocky, say so with .replace(preinstalled_driver='no') on the platform."
        )


def _with_operator(spec: Json, platform: Platform) -> Platform:
    """Returns the platform as the other agents find it once the operator has set the nodes up."""
    installs = spec["driver"]["enabled"]
    driver = DriverLayout(spec["hostPaths"]["driverInstallDir"], mounted=False) if installs else platform.driver
    own_class = runtime_class(spec)
    name = (own_class or False) if spec["toolkit"]["enabled"] and not driver.mounted else platform.runtime_class
    return platform.replace(
        driver=driver,
        runtime_class=name,
        runtime_handler=platform.runtime_handler if name and name != own_class else False,  # It makes its own class.
        gpu_client_label=f"{DEPLOY}client=true",
    )


def _controller(target: Target, props: NvidiaGpuOperatorProps) -> WorkloadDefaults:
    name = pick(props.controller.name, "gpu-operator")
    fallbacks = {"DRIVER_MANAGER_IMAGE": MANAGER_IMAGE, "VALIDATOR_IMAGE": OPERATOR.image}
    container = {
        "name": "gpu-operator",
        "image": OPERATOR.image,
        "command": ["gpu-operator"],
        "args": list(ARGUMENTS),
        "env": [
            *builders.env(WATCH_NAMESPACE=""),
            *builders.field_env(OPERATOR_NAMESPACE="metadata.namespace"),
            *builders.env(**{key: resolve_image(target.cluster.images, image) for key, image in fallbacks.items()}),
        ],
        "ports": [{"name": "metrics", "containerPort": 8080}],
        "livenessProbe": builders.http_probe("/healthz", 8081, initialDelaySeconds=15, periodSeconds=20),
        "readinessProbe": builders.http_probe("/readyz", 8081, initialDelaySeconds=5, periodSeconds=10),
        "resources": builders.resources("200m", "100Mi", "350Mi", "500m"),
    }
    pod = {
        "priorityClassName": "system-node-critical",
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "affinity": prefer_control_plane(target),
        "tolerations": target.controller_tolerations(
            builders.toleration("node-role.kubernetes.io/control-plane", "NoSchedule")
        ),
    }
    # A driver upgrade must not drain away the operator that carries it out.
    labels = {"nvidia.com/gpu-driver-upgrade-drain.skip": "true", **(props.controller.pod_labels or {})}
    return WorkloadDefaults(
        kind="Deployment",
        name=name,
        props=props.controller.replace(pod_labels=labels),
        container=container,
        pod=pod,
        attribute="controller",
        account=Account(name, _CLUSTER_RULES, _NAMESPACE_RULES),
    )
