"""All that NvidiaGpuOperator renders, and what it changes for the cluster's other agents."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

from cdk8s_gpu.agents.choices import DevicePluginProps, MetricsExporterProps
from cdk8s_gpu.agents.dcgm_exporter import description as exporter
from cdk8s_gpu.agents.dcgm_exporter.props import DcgmExporter
from cdk8s_gpu.agents.dcgm_exporter.settings import DRA
from cdk8s_gpu.agents.dcgm_exporter.telemetry import for_default_counters
from cdk8s_gpu.agents.dra_driver.props import DraDriverProps
from cdk8s_gpu.agents.nvidia_operator.operands import runtime_class
from cdk8s_gpu.agents.nvidia_operator.policy import (
    CONFIG_MAP,
    NRI_NAMESPACES,
    Neighbours,
    plugin_parts,
    policy_and_drivers,
)
from cdk8s_gpu.agents.nvidia_operator.props import NvidiaGpuOperatorProps
from cdk8s_gpu.agents.nvidia_operator.releases import GROUP, KNOWN, NEWEST, Release, release_at, version_in_tag
from cdk8s_gpu.agents.nvidia_operator.rights import own_kinds, rights
from cdk8s_gpu.agents.nvidia_operator.sections import cdi_hook, is_on
from cdk8s_gpu.agents.nvidia_plugin.props import NvidiaPlugin, effective_configs
from cdk8s_gpu.analysis.inventory import env_value
from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.model import ConfigError, Json
from cdk8s_gpu.model.images import overridden, parse_image
from cdk8s_gpu.model.platform import DriverLayout, Platform
from cdk8s_gpu.model.props import given, pick
from cdk8s_gpu.model.versions import version_text
from cdk8s_gpu.render import Account, Target, WorkloadDefaults, admission, builders
from cdk8s_gpu.render.crds import definitions
from cdk8s_gpu.render.driver_access import NriInjection
from cdk8s_gpu.render.monitoring import monitoring_objects
from cdk8s_gpu.render.objects import Part, PlatformChange, Rendered, of_cluster
from cdk8s_gpu.render.plugins import GpuAllocation, declared_nodes, gpu_count_of
from cdk8s_gpu.render.rbac import binding, role, rule_for
from cdk8s_gpu.render.target import prefer_control_plane
from cdk8s_gpu.render.workload_props import DaemonSetProps

ARGUMENTS = ("--leader-elect", "--zap-time-encoding=epoch", "--zap-log-level=info")
_EXPORTER = "nvidia-dcgm-exporter"
"""The name that the operator gives its exporter's DaemonSet and account."""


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
    release = _release(target, props)
    _warn_of_limits(target, release)
    plugin = plugin_parts(props)
    policy, *drivers = policy_and_drivers(target, props, release, plugin, _neighbours(target))
    spec = policy["spec"]
    if spec["driver"]["enabled"]:
        _check_installable(target)
    crds = sorted(f"{plural}.{GROUP}" for plural in own_kinds(release.series))
    yield from of_cluster(definitions(props.crds, __package__, crds))
    yield _controller(target, props, release)
    yield from of_cluster(admission.priority_quota(target))  # For its DaemonSets, whatever its own class is.
    if plugin.files:
        yield Rendered(builders.resource("v1", "ConfigMap", CONFIG_MAP, target.namespace, data=plugin.files))
    yield Rendered(policy, "cluster_policy")
    for driver in drivers:
        yield Rendered(driver, "nvidia_drivers")
    if is_on(spec, "dcgmExporter"):
        yield from map(Rendered, _for_exporter(target, props, spec["dcgmExporter"]))
    if is_on(spec, "devicePlugin"):
        yield GpuAllocation(shared=plugin.shared)
    if spec["cdi"].get("nriPluginEnabled"):
        others = env_value(spec["toolkit"], NRI_NAMESPACES) or ""
        yield NriInjection((target.namespace, *others.replace(",", " ").split()))
    yield PlatformChange(functools.partial(_with_operator, spec, release))


def _release(target: Target, props: NvidiaGpuOperatorProps) -> Release:
    """Returns the release that is rendered. A controller's image of another series takes that series' operands."""
    release = release_at(version_in_tag(props.version)) if props.version else NEWEST
    image = overridden(target.cluster.images, pick(props.controller.image, release.images["operator"]))
    running = version_in_tag(parse_image(image).tag)
    if not running or running[:2] == release.version[:2]:
        return release
    if props.version:
        raise ConfigError(
            f"version is {release.tag}, and the controller's image is {image}, which needs other rights and operands. "
            "Give both one series."
        )
    if running < KNOWN[0]:
        oldest = version_text(KNOWN[0][:2])
        raise ConfigError(f"the controller's image is {image}, and the oldest series that is known is {oldest}.")
    return release_at(running)


def _warn_of_limits(target: Target, release: Release) -> None:
    oldest = release.series.kubernetes
    if target.cluster.version and target.cluster.version < oldest:
        target.warn(
            f"NVIDIA supports this operator from Kubernetes {version_text(oldest)}, "
            f"and the cluster has {target.cluster.kubernetes}."
        )
    is_moved = target.platform.kubelet_dir != "/var/lib/kubelet"
    if is_moved and not release.has_field("ClusterPolicy", "hostPaths.kubeletRootDir"):
        target.warn(
            f"release {release.tag} cannot be told that the kubelet is in {target.platform.kubelet_dir}, so its "
            "exporter names no pod. Move to a later release, or add a MetricsExporter."
        )


def _neighbours(target: Target) -> Neighbours:
    plugins = [one for one in target.published(DevicePluginProps) if isinstance(one.plugin, NvidiaPlugin)]
    claims = [one for one in target.published(DraDriverProps) if one.gpus]
    exporters = [one for one in target.published(MetricsExporterProps) if isinstance(one.exporter, DcgmExporter)]
    allocations = target.published(GpuAllocation)
    return Neighbours(
        has_plugin=_cover_all_pools(target, [*plugins, *claims]),
        has_labeller=_cover_all_pools(target, [one for one in plugins if _runs_labeller(one.plugin)]),
        has_exporter=_cover_all_pools(target, exporters),
        shares=any(allocation.shared for allocation in allocations),
        has_dra=any(allocation.dra for allocation in allocations),
        names_mig_profiles=any(allocation.names_mig_profiles for allocation in allocations),
    )


def _cover_all_pools(target: Target, agents: Sequence[DaemonSetProps]) -> bool:
    """Returns whether these agents together are meant for all nodes with NVIDIA's GPUs."""
    by_pool = [props for props in agents if not (props.node_selector or given(props.affinity))]
    if any(not (props.pools or props.except_pools) for props in by_pool):
        return True
    served = {node.pool for props in by_pool for node in declared_nodes(target, props)}
    return bool(served) and all(node.pool in served for node in _nvidia_nodes(target))


def _nvidia_nodes(target: Target) -> list[Node]:
    """Returns the declared nodes that have NVIDIA's GPUs, or that may have them."""
    return [node for node in declared_nodes(target, DaemonSetProps()) if not node.hardware.lacks("nvidia")]


def _runs_labeller(plugin: object) -> bool:
    if not isinstance(plugin, NvidiaPlugin):
        return False
    return bool(pick(plugin.gpu_feature_discovery, any(config.mps for config in effective_configs(plugin).values())))


def _for_exporter(target: Target, props: NvidiaGpuOperatorProps, section: Any) -> Iterator[Json]:
    """Yields the rights and the monitoring of the operator's exporter that the operator does not make itself."""
    if env_value(section, DRA.variable) == "true":
        reader = role(f"{_EXPORTER}-dra", [rule_for(right) for right in exporter.rights(pods=True, dra=True)])
        yield reader
        yield binding(f"{_EXPORTER}-dra", reader, _EXPORTER, target.namespace)
    pod = {"containers": [{"ports": [{"name": "metrics"}]}]}
    spec = {"selector": {"matchLabels": {"app": _EXPORTER}}, "template": {"spec": pod}}
    daemon_set = builders.resource("apps/v1", "DaemonSet", _EXPORTER, target.namespace, spec=spec)
    monitoring = target.monitoring(props.monitoring)
    telemetry = for_default_counters(target, gpu_count=gpu_count_of(_nvidia_nodes(target)))
    yield from monitoring_objects(monitoring, daemon_set, "metrics", (), telemetry)


def _check_installable(target: Target) -> None:
    name = target.platform.name
    if target.platform.preinstalled_driver == "always":
        raise ConfigError(f"NVIDIA has no driver image for the nodes of {name}, which come with a driver. Omit driver.")
    if target.platform.preinstalled_driver == "usually":
        target.warn(
            f"the usual nodes of {name} come with a driver, and the operator cannot install another. If yours have "
            "none and run Ubuntu, RHEL or Rocky, say so with .replace(preinstalled_driver='no') on the platform."
        )


def _with_operator(spec: Json, release: Release, platform: Platform) -> Platform:
    """Returns the platform as the other agents find it once the operator has set the nodes up."""
    installs = spec["driver"]["enabled"]
    driver = DriverLayout(spec["hostPaths"]["driverInstallDir"], mounted=False) if installs else platform.driver
    own_class = runtime_class(spec)
    name = (own_class or False) if spec["toolkit"]["enabled"] and not driver.mounted else platform.runtime_class
    return platform.replace(
        driver=driver,
        runtime_class=name,
        runtime_handler=platform.runtime_handler if name and name != own_class else False,  # It makes its own class.
        gpu_client_label=f"{release.series.client_label}=true",
        cdi_hook=cdi_hook(spec, release) or False,
    )


def _controller(target: Target, props: NvidiaGpuOperatorProps, release: Release) -> WorkloadDefaults:
    name = pick(props.controller.name, "gpu-operator")
    fallbacks = {"DRIVER_MANAGER_IMAGE": release.images["manager"]}
    if release.series.dra:
        fallbacks["VALIDATOR_IMAGE"] = release.images["validator"]
    container: Json = {
        "name": "gpu-operator",
        "image": release.images["operator"],
        "command": ["gpu-operator"],
        "args": list(ARGUMENTS),
        "env": [
            *builders.env(WATCH_NAMESPACE=""),
            *builders.field_env(OPERATOR_NAMESPACE="metadata.namespace"),
            *builders.env(**{key: target.image(image) for key, image in fallbacks.items()}),
        ],
        "ports": [{"name": "metrics", "containerPort": 8080}],
        "livenessProbe": builders.http_probe("/healthz", 8081, initialDelaySeconds=15, periodSeconds=20),
        "readinessProbe": builders.http_probe("/readyz", 8081, initialDelaySeconds=5, periodSeconds=10),
        "resources": builders.resources("200m", "100Mi", "350Mi", "500m"),
    }
    pod: Json = {
        "priorityClassName": "system-node-critical",
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "affinity": prefer_control_plane(target),
        "tolerations": target.controller_tolerations(
            builders.toleration("node-role.kubernetes.io/control-plane", "NoSchedule")
        ),
    }
    if release.series.reads_os_release:
        container["volumeMounts"] = [builders.mount("host-os-release", "/host-etc/os-release", read_only=True)]
        pod["volumes"] = [builders.host_volume("host-os-release", "/etc/os-release")]
    # A driver upgrade must not drain away the operator that carries it out.
    labels = {"nvidia.com/gpu-driver-upgrade-drain.skip": "true", **(props.controller.pod_labels or {})}
    return WorkloadDefaults(
        kind="Deployment",
        name=name,
        props=props.controller.replace(pod_labels=labels),
        container=container,
        pod=pod,
        attribute="controller",
        account=Account.granting(name, rights(release.series)),
    )
