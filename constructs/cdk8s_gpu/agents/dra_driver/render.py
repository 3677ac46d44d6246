"""NVIDIA's DRA driver: the kubelet plugin, its DeviceClasses, and on request what ComputeDomains need."""

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from cdk8s_gpu.agents.dra_driver.description import (
    API_SINCE,
    COMPUTE_DOMAINS,
    CONTROLLER,
    CONTROLLER_RIGHTS,
    DAEMON_RIGHTS,
    EXTENDED_RESOURCES_SINCE,
    GPU,
    GPUS,
    IMAGE,
    VERSION,
    plugin_rights,
    why_not_searched,
)
from cdk8s_gpu.agents.dra_driver.props import DraDriverProps
from cdk8s_gpu.agents.nvidia_plugin.render import driver_for
from cdk8s_gpu.analysis.inventory import Program
from cdk8s_gpu.analysis.inventory.annotations import annotations_of
from cdk8s_gpu.model import ConfigError, Json
from cdk8s_gpu.model.manifests import WAIVER_PREFIX
from cdk8s_gpu.model.props import given, pick
from cdk8s_gpu.model.taints import ADD_ONS_ONLY
from cdk8s_gpu.render import Account, Target, WorkloadDefaults, WorkloadProps, builders, require_any, rule
from cdk8s_gpu.render.admission import needs_scc
from cdk8s_gpu.render.crds import definitions
from cdk8s_gpu.render.objects import Part, Rendered, account_objects, of_cluster
from cdk8s_gpu.render.plugins import (
    GpuAllocation,
    declared_nodes,
    has_mig_layout,
    labels_that_disable_own_plugin,
    plugin_tolerations,
    pools_of,
    release_run,
)
from cdk8s_gpu.render.rbac import binding, role
from cdk8s_gpu.render.target import prefer_control_plane

_NAME = "dra-driver-nvidia-gpu-kubelet-plugin"
_CDI = "/var/run/cdi"
_CRDS = ("computedomains.resource.nvidia.com", "computedomaincliques.resource.nvidia.com")
_GPU_DRIVER = "gpu.nvidia.com"
_DOMAIN_DRIVER = "compute-domain.nvidia.com"
_ADMISSION = "admissionregistration.k8s.io/v1"


class _PluginContainer(NamedTuple):
    """One of the two containers that the kubelet plugin's pod may have."""

    program: Program
    name: str
    metrics_port: int
    health_port: int
    probe_seconds: int


_GPUS = _PluginContainer(GPUS, "gpus", 8080, 51516, 30)
_DOMAINS = _PluginContainer(COMPUTE_DOMAINS, "compute-domains", 8081, 51515, 10)


def render(target: Target, props: DraDriverProps, _: DraDriverProps) -> Iterator[Part]:
    if target.cluster.version and target.cluster.version < API_SINCE:
        raise ConfigError(
            f"DRA needs Kubernetes 1.34, which first serves resource.k8s.io/v1, and the cluster has "
            f"{target.cluster.kubernetes}. Upgrade it, or use DevicePlugin."
        )
    if props.driver and (reason := why_not_searched(props.driver)):
        raise ConfigError(f"driver: the init container would wait for ever, since it {reason}. Use DevicePlugin.")
    plugin = _kubelet_plugin(target, props)
    yield plugin
    if props.gpus:
        yield from of_cluster(_gpu_classes(target, props))
        nodes = declared_nodes(target, props, "nvidia")
        yield GpuAllocation(dra=True, names_mig_profiles=has_mig_layout(nodes), pools=pools_of(nodes))
    if props.compute_domains:
        yield from of_cluster([*definitions(props.crds, __package__, _CRDS), *_compute_domain_classes()])
        if props.controller is not False:
            yield _controller(target, props, plugin.name.removesuffix("-kubelet-plugin"))
            yield from _daemon_account(target)


def _gpu_classes(target: Target, props: DraDriverProps) -> list[Json]:
    version = target.cluster.version
    served = bool(version and version >= EXTENDED_RESOURCES_SINCE)
    if not served and not given(props.extended_resource):
        target.warn(
            "before Kubernetes 1.36, pods that ask for nvidia.com/gpu stay Pending on its nodes, and need a claim. "
            + ("" if version else "Give GpuCluster its version, if that is later. ")
            + "Pass extended_resource=False to accept that, or True if the cluster has the gate DRAExtendedResource on."
        )
    whole = _device_class("gpu.nvidia.com", _GPU_DRIVER, type="gpu")
    if pick(props.extended_resource, served):
        whole["spec"]["extendedResourceName"] = GPU
    if props.extended_resource and not served:
        whole["metadata"]["annotations"] = {f"{WAIVER_PREFIX}agent-version": "The gate DRAExtendedResource is on."}
    return [whole, _device_class("mig.nvidia.com", _GPU_DRIVER, type="mig")]


def _kubelet_plugin(target: Target, props: DraDriverProps) -> WorkloadDefaults:
    name, root = pick(props.name, _NAME), driver_for(target, props).root
    release = release_run(target, pick(props.image, IMAGE)) or VERSION
    registry, plugins = (posixpath.join(target.platform.kubelet_dir, name) for name in ("plugins_registry", "plugins"))
    paths = builders.env(
        NVIDIA_DRIVER_ROOT=root,
        NVIDIA_VISIBLE_DEVICES="void",
        KUBELET_REGISTRAR_DIRECTORY_PATH=registry,
        KUBELET_PLUGINS_DIRECTORY_PATH=plugins,
    )
    mounts = [
        builders.mount("plugins-registry", registry),
        builders.mount("plugins", plugins, mountPropagation="Bidirectional"),
        builders.mount("cdi", _CDI),
    ]
    parts = [_GPUS] if props.gpus else []
    if props.compute_domains:
        parts.append(_DOMAINS)
    main, *others = (_container(props, part, paths, mounts) for part in parts)
    if props.gpus and release >= (0, 5):  # It passes these on to the MPS pods that it creates.
        secrets = ",".join(target.cluster.images.pull_secrets)
        pull = {"IMAGE_PULL_POLICY": pick(props.image_pull_policy, "IfNotPresent"), "IMAGE_PULL_SECRETS": secrets}
        main["env"] += builders.env(**builders.compact(pull))
    # It watches the root's parent, so that it sees a driver which an operator mounts later.
    follows = {} if root == "/" else {"mountPropagation": "HostToContainer"}
    wait_for_driver = {
        "name": "init-container",
        **_image(props),
        "command": ["bash", "/usr/bin/kubelet-plugin-prestart.sh"],
        "env": paths,
        "securityContext": {"privileged": True},
        "volumeMounts": [builders.mount("driver-root-parent", "/driver-root-parent", read_only=not follows) | follows],
    }
    pod = {
        "affinity": require_any(target.vendor_terms("nvidia")),
        "tolerations": plugin_tolerations(target, "nvidia"),
        "initContainers": [wait_for_driver],
        "containers": others,
        "volumes": [
            builders.host_volume("plugins-registry", registry),
            builders.host_volume("plugins", plugins),
            builders.host_volume("cdi", _CDI),
            builders.host_volume("driver-root-parent", posixpath.dirname(root), "DirectoryOrCreate"),
            builders.host_volume("driver-root", root, "DirectoryOrCreate"),
        ],
    }
    return WorkloadDefaults(
        name=name,
        props=props,
        container=main,
        pod=pod,
        account=Account.granting(name, plugin_rights(release, props.feature_gates)),
        annotations=annotations_of(parts[0].program),
        required_node_labels=labels_that_disable_own_plugin(target) if props.gpus else {},
        holds_gpu=True,
        one_per_node=True,
        metrics_port=main["ports"][0]["name"],
        dependents=_slice_policy,
    )


def _container(props: DraDriverProps, part: _PluginContainer, paths: list[Json], mounts: list[Json]) -> Json:
    probe = {"grpc": {"port": part.health_port, "service": "liveness"}, "timeoutSeconds": 10}
    env = [
        *paths,
        *_shared_env(props, part.program, part.metrics_port),
        *builders.field_env(NODE_NAME="spec.nodeName"),
        *builders.env(CDI_ROOT=_CDI, NVIDIA_MIG_CONFIG_DEVICES="all", HEALTHCHECK_PORT=str(part.health_port)),
        *(builders.field_env(SERVICE_ACCOUNT_NAME="spec.serviceAccountName") if part is _GPUS else ()),
    ]
    driver = builders.mount(
        "driver-root", "/driver-root", read_only=part is _DOMAINS, mountPropagation="HostToContainer"
    )
    return {
        "name": part.name,
        **_image(props),
        "command": [part.program.executable],
        "args": ["-v", str(props.log_verbosity)],
        "env": env,
        "ports": [{"name": "metrics" if part is _GPUS else "domain-metrics", "containerPort": part.metrics_port}],
        "startupProbe": {**probe, "failureThreshold": 600, "periodSeconds": 1},
        "livenessProbe": {**probe, "failureThreshold": 3, "periodSeconds": part.probe_seconds},
        "resources": builders.resources("50m", "64Mi"),
        "securityContext": {"privileged": True},
        "volumeMounts": [*mounts, driver],
    }


def _controller(target: Target, props: DraDriverProps, stem: str) -> WorkloadDefaults:
    own = props.controller or WorkloadProps()
    name, secrets = pick(own.name, f"{stem}-controller"), target.cluster.images.pull_secrets
    env = [
        *_shared_env(props, CONTROLLER, 8080, own.image),
        *builders.field_env(POD_NAME="metadata.name"),
        *builders.env(
            NVIDIA_VISIBLE_DEVICES="void",
            LOG_VERBOSITY_CD_DAEMON=str(props.log_verbosity),
            LEADER_ELECTION_ENABLED=str(pick(own.replicas, 1) > 1).lower(),
            LEADER_ELECTION_LEASE_LOCK_NAME=name,
            LEADER_ELECTION_LEASE_LOCK_NAMESPACE=target.namespace,
            LEADER_ELECTION_LEASE_DURATION="15s",
            LEADER_ELECTION_RENEW_DEADLINE="10s",
            LEADER_ELECTION_RETRY_PERIOD="2s",
        ),
        *(builders.env(CD_DAEMON_IMAGE_PULL_SECRET_NAMES=",".join(secrets)) if secrets else ()),
    ]
    container = {
        "name": "compute-domain",
        **_image(props),
        "command": [CONTROLLER.executable],
        "args": ["-v", str(props.log_verbosity)],
        "env": env,
        "ports": [{"name": "metrics", "containerPort": 8080}],
        "resources": builders.resources("50m", "64Mi"),
    }
    roles = (builders.toleration(f"node-role.kubernetes.io/{key}", "NoSchedule") for key in ("control-plane", "master"))
    pod = {
        "priorityClassName": "system-node-critical",
        "affinity": prefer_control_plane(target),
        "tolerations": [*roles, builders.toleration(ADD_ONS_ONLY)],
    }
    return WorkloadDefaults(
        kind="Deployment",
        name=name,
        props=own,
        container=container,
        pod=pod,
        attribute="controller",
        companion=True,
        account=Account.granting(name, CONTROLLER_RIGHTS),
        annotations=annotations_of(CONTROLLER),
        monitoring=props.monitoring,
        metrics_port="metrics",
    )


def _daemon_account(target: Target) -> Iterator[Rendered]:
    """Yields the account of the pods that the controller creates. Its name is fixed in the image."""
    account = Account.granting("compute-domain-daemon-service-account", DAEMON_RIGHTS)
    yield from account_objects(target, account, node_agent=False)
    if needs_scc(target):  # They run as root, and need no more than that.
        use = rule("security.openshift.io", "securitycontextconstraints", "use", "anyuid")
        granted = role(f"{account.name}-scc", [use], target.namespace)
        yield from map(Rendered, (granted, binding(f"{account.name}-scc", granted, account.name, target.namespace)))


def _image(props: DraDriverProps) -> Json:
    policy = pick(props.image_pull_policy, "IfNotPresent")
    return builders.compact({"image": pick(props.image, IMAGE), "imagePullPolicy": policy})


def _shared_env(props: DraDriverProps, program: Program, metrics_port: int, own_image: str = "") -> list[Json]:
    gates = ",".join(f"{gate}={str(on).lower()}" for gate, on in sorted(props.feature_gates.items()))
    values = {
        **dict.fromkeys(program.image_variables, own_image or pick(props.image, IMAGE)),
        "FEATURE_GATES": gates,
        "LOG_VERBOSITY": str(props.log_verbosity),
        "HTTP_ENDPOINT": f":{metrics_port}",
        "METRICS_PATH": "/metrics",
    }
    return [*builders.env(**builders.compact(values)), *builders.field_env(NAMESPACE="metadata.namespace")]


def _compute_domain_classes() -> list[Json]:
    return [
        _device_class("compute-domain-daemon.nvidia.com", _DOMAIN_DRIVER, type="daemon"),
        _device_class("compute-domain-default-channel.nvidia.com", _DOMAIN_DRIVER, type="channel", id=0),
    ]


def _device_class(name: str, driver: str, **attributes: str | int) -> Json:
    tests = (f"device.attributes[{driver!r}].{key} == {value!r}" for key, value in attributes.items())
    expression = " && ".join([f"device.driver == {driver!r}", *tests])
    return builders.resource(
        "resource.k8s.io/v1", "DeviceClass", name, spec={"selectors": [{"cel": {"expression": expression}}]}
    )


def _slice_policy(daemon_set: Json) -> list[Json]:
    """Returns the policy that keeps each node's plugin to its own ResourceSlices.

    It is made from the finished DaemonSet, so that it names the account that the pods use, also after a patch.
    """
    name, namespace = f"{daemon_set['metadata']['name']}-resourceslices", daemon_set["metadata"]["namespace"]
    account = daemon_set["spec"]["template"]["spec"].get("serviceAccountName", "default")
    slices = {
        "apiGroups": ["resource.k8s.io"],
        "apiVersions": ["v1", "v1beta1", "v1beta2"],
        "operations": ["CREATE", "UPDATE", "DELETE"],
        "resources": ["resourceslices"],
    }
    variables = {
        "node": "request.userInfo.extra[?'authentication.kubernetes.io/node-name'][0].orValue('')",
        "slice": "(request.operation == 'DELETE' ? oldObject : object).spec",
    }
    is_plugin = f"request.userInfo.username == 'system:serviceaccount:{namespace}:{account}'"
    spec = {
        "failurePolicy": "Fail",
        "matchConstraints": {"resourceRules": [slices]},
        "matchConditions": [{"name": "is-kubelet-plugin", "expression": is_plugin}],
        "variables": [{"name": key, "expression": value} for key, value in variables.items()],
        "validations": [
            {"expression": "variables.node != ''", "message": "the DRA driver's token must be that of a pod on a node"},
            {
                "expression": "variables.slice.?nodeName.orValue('') == variables.node"
                " || variables.slice.?allNodes.orValue(false) || has(variables.slice.nodeSelector)",
                "messageExpression": "'the DRA driver on ' + variables.node + ' may not change slices of another node'",
            },
        ],
    }
    enforced = {"policyName": name, "validationActions": ["Deny"]}
    return [
        builders.resource(_ADMISSION, "ValidatingAdmissionPolicy", name, spec=spec),
        builders.resource(_ADMISSION, "ValidatingAdmissionPolicyBinding", name, spec=enforced),
    ]
