"""An agent's defaults for one DaemonSet or Deployment, and how the user's props replace them."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from cdk8s_gpu.analysis.inventory.annotations import image_variables, names_image
from cdk8s_gpu.analysis.validation.workloads import budget_remedy
from cdk8s_gpu.model import ConfigError, Json
from cdk8s_gpu.model.manifests import copied
from cdk8s_gpu.model.props import OMITTED, given, pick
from cdk8s_gpu.render.builders import compact, mount
from cdk8s_gpu.render.driver_access import injection_annotations
from cdk8s_gpu.render.monitoring import Monitoring, Telemetry
from cdk8s_gpu.render.patch import apply_patch
from cdk8s_gpu.render.pool_choice import Alternatives, narrowed
from cdk8s_gpu.render.rbac import Account
from cdk8s_gpu.render.schema import conform
from cdk8s_gpu.render.target import Target
from cdk8s_gpu.render.waivers import waiver_annotations
from cdk8s_gpu.render.workload_props import WorkloadProps

_CONTAINER_PROPS = {
    "image": "image",
    "imagePullPolicy": "image_pull_policy",
    "command": "command",
    "args": "args",
    "startupProbe": "startup_probe",
    "livenessProbe": "liveness_probe",
    "readinessProbe": "readiness_probe",
    "resources": "resources",
    "securityContext": "security_context",
}
_POD_PROPS = {
    "priorityClassName": "priority_class_name",
    "runtimeClassName": "runtime_class_name",
    "hostNetwork": "host_network",
    "nodeSelector": "node_selector",
    "affinity": "affinity",
    "tolerations": "tolerations",
}
_CONTAINER_ORDER = ("name", "image", "imagePullPolicy", "command", "args", "env", "ports")
_ON_UNLESS_FALSE = ("automountServiceAccountToken", "enableServiceLinks")
_NEEDED = ("apiVersion", "kind", "metadata.name", "metadata.namespace", "spec.template.metadata", "spec.template.spec")
_POD_ORDER = ("serviceAccountName", "priorityClassName", "runtimeClassName", "hostNetwork", "dnsPolicy", "hostPID")


@dataclass(frozen=True, kw_only=True)
class WorkloadDefaults:
    """What an agent needs, before the user's props. `container` and `pod` are in Kubernetes' spelling."""

    kind: Literal["DaemonSet", "Deployment"] = "DaemonSet"
    name: str
    props: WorkloadProps
    container: Json
    pod: Json
    """A DaemonSet's pods are `system-node-critical` unless this names another class."""
    attribute: str = "daemon_set"
    """The attribute of the construct that holds this workload."""
    companion: bool = False
    """False for the one workload of a construct that its hooks act on."""
    account: Account | None = None
    config_maps: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """The data of each ConfigMap, by its name. Pods restart when one changes."""
    selector_key: str = "app.kubernetes.io/name"
    annotations: Mapping[str, str] = field(default_factory=dict)
    pod_annotations: Mapping[str, str] = field(default_factory=dict)
    required_node_labels: Mapping[str, str] = field(default_factory=dict)
    """These stay in the node selector whatever the user's props are, since the agent does harm elsewhere."""
    pool_terms: Alternatives = ()
    """What `pools` and `except_pools` of the construct ask of a node."""
    holds_gpu: bool = False
    """Whether its pods keep an NVIDIA GPU open, so that they must leave a node before its driver can be replaced."""
    one_per_node: bool = False
    """Whether two of these pods on a node would fight, as two plugins do over their socket."""
    has_shell: bool = False
    start_steps: Sequence[str] = ()
    """Shell text that runs before the agent."""
    scripts: Mapping[str, str] = field(default_factory=dict)
    """Files to mount at /scripts."""
    launcher: Sequence[str] = ()
    """The command that goes before the agent's, and execs it."""
    monitoring: Monitoring | bool = OMITTED
    """The monitoring of a workload whose own props have no `monitoring`."""
    metrics_port: str = ""
    """The name of the container port that serves metrics."""
    conditions: Sequence[str] = ()
    """The node conditions that the agent reports."""
    telemetry: Telemetry | None = None
    """For a GPU exporter, its alerts and dashboard."""
    dependents: Callable[[Json], Sequence[Json]] = lambda finished: ()
    """Gives the objects that are made from the finished workload, such as a Service with its selector."""

    @property
    def selector(self) -> dict[str, str]:
        return dict(pick(self.props.selector_labels, {self.selector_key: self.name}))

    def mounting(self, volume: Json, path: str, files: Mapping[str, str]) -> Self:
        """Returns a copy that has these files in the ConfigMap that `volume` names, mounted read-only at `path`."""
        mounts = [*self.container.get("volumeMounts", ()), mount(volume["name"], path, read_only=True)]
        return replace(
            self,
            container={**self.container, "volumeMounts": mounts},
            pod={**self.pod, "volumes": [*self.pod.get("volumes", ()), volume]},
            config_maps={**self.config_maps, volume["configMap"]["name"]: files},
        )


def pod_spec(workload: WorkloadDefaults, target: Target) -> Json:
    """Returns the pod spec: the agent's defaults with the user's props applied."""
    env, mounts = (workload.container.get(key, []) for key in ("env", "volumeMounts"))
    props: Any = workload.props  # Kubernetes types are stored as dicts, whatever the annotation says.
    container = _replaced({"imagePullPolicy": "IfNotPresent", **workload.container}, props, _CONTAINER_PROPS)
    if workload.launcher and not container.get("command"):
        raise ConfigError(
            "command: the start-up script has nothing to exec. Omit command, or give the agent's program."
        )
    container |= {
        "command": [*workload.launcher, *(container.get("command") or ())],
        "args": [*(container.get("args") or ()), *(props.extra_args or ())],
        "env": _with_extras(env, props.extra_env),
        "volumeMounts": _with_mounts(mounts, props.extra_volume_mounts or ()),
    }
    _check_moved_mounts(mounts, container, target)
    priority = {"priorityClassName": "system-node-critical"} if workload.kind == "DaemonSet" else {}
    pod = _replaced(priority | workload.pod, props, _POD_PROPS)
    if workload.pool_terms:
        pod["affinity"] = narrowed(pod.get("affinity") or {}, workload.pool_terms)
    tolerations = list(pod.get("tolerations") or ())
    client_labels = target.gpu_client_labels() if workload.holds_gpu else {}
    pod |= {
        "serviceAccountName": workload.account and workload.account.name,
        "dnsPolicy": pod.get("hostNetwork") and "ClusterFirstWithHostNet",
        "nodeSelector": {**(pod.get("nodeSelector") or {}), **workload.required_node_labels, **client_labels},
        "tolerations": target.with_cluster_taints(
            tolerations + [extra for extra in props.extra_tolerations or () if extra not in tolerations]
        ),
        "imagePullSecrets": [{"name": name} for name in target.cluster.images.pull_secrets],
    }
    last = {
        "initContainers": _with_extras(pod.pop("initContainers", []), props.init_containers),
        "containers": [_ordered(container, _CONTAINER_ORDER), *pod.pop("containers", [])],
        "volumes": _with_extras(pod.pop("volumes", []), props.extra_volumes),
    }
    return _ordered(pod, _POD_ORDER) | compact(last)


def manifest(workload: WorkloadDefaults, target: Target, pod: Json) -> Json:
    """Returns the finished DaemonSet or Deployment, patched and validated, with the cluster's images."""
    props, selector = workload.props, workload.selector
    if not selector:
        raise ConfigError("selector_labels is empty, which would select every pod. Omit it, or give a label.")
    for key, value in (props.pod_labels or {}).items():
        if selector.get(key, value) != value:
            raise ConfigError(
                f"pod_labels: {key}={value} contradicts the selector's {selector[key]!r}. Use another key."
            )
    waivers = waiver_annotations({**target.cluster.waive, **(props.waive or {})})
    metadata = {
        "name": workload.name,
        "namespace": target.namespace,
        "labels": {**selector, **(props.labels or {})},
        "annotations": {**workload.annotations, **(props.annotations or {}), **waivers},
    }
    for_driver = injection_annotations(target, workload.container)
    pod_metadata = {
        "labels": {**selector, **(props.pod_labels or {})},
        "annotations": {**workload.pod_annotations, **for_driver, **(props.pod_annotations or {})},
    }
    template = {"metadata": compact(pod_metadata), "spec": pod}
    spec = {"selector": {"matchLabels": selector}, **_rollout(workload), "template": template}
    body: Json = {"apiVersion": "apps/v1", "kind": workload.kind, "metadata": compact(metadata), "spec": spec}
    if props.patch:
        try:
            body = _patched(body, dict(props.patch))
        except ConfigError as error:  # It may name a volume or variable that a construct added later brings about.
            target.refuse(f"{workload.name}: {error}" if workload.companion else str(error))
    _check_rollout(workload, body["spec"])
    template = body["spec"]["template"]
    template["spec"] = _with_images(target, template["spec"], image_variables(body))
    return copied(body)


def _patched(body: Json, patch: Json) -> Json:
    patched: Json = conform(apply_patch(copied(body), patch, "patch"), f"apps.v1.{body['kind']}", "patch")
    for path in _NEEDED:
        _require(patched, path)
    return patched


def _replaced(defaults: Json, props: WorkloadProps, names: Mapping[str, str]) -> Json:
    return defaults | {key: value for key, name in names.items() if given(value := getattr(props, name))}


def _ordered(fields: Json, first: Sequence[str]) -> Json:
    """Returns the fields that are set, with `first` first. `False` is kept where Kubernetes' default is true."""
    keys = (key for key in (*first, *fields) if key in fields)
    return {key: fields[key] for key in keys if fields[key] or key in _ON_UNLESS_FALSE}


def _with_extras(*lists: Sequence[Json]) -> list[Json]:
    """Joins the lists. An entry replaces an earlier one of its name, in that one's place."""
    return list({entry["name"]: entry for entries in lists for entry in entries or ()}.values())


def _with_mounts(defaults: Sequence[Json], extras: Sequence[Json]) -> list[Json]:
    names, paths = {mount["name"] for mount in extras}, set(map(_mount_path, extras))
    return [*(mount for mount in defaults if mount["name"] not in names and _mount_path(mount) not in paths), *extras]


def _mount_path(mount: Json) -> str:
    return str(mount["mountPath"]).rstrip("/")


def _check_moved_mounts(defaults: Sequence[Json], container: Json, target: Target) -> None:
    """Refuses an extra mount that has a default's name, and so takes away a file that the agent is told to read."""
    paths = set(map(_mount_path, container["volumeMounts"]))
    for moved in (default for default in defaults if _mount_path(default) not in paths):
        values = (variable.get("value", "") for variable in container["env"])
        words = (*container["command"], *container["args"], *values)
        if any(re.search(rf"(^|[=:]){re.escape(moved['mountPath'])}(/|$)", word) for word in words):
            target.refuse(
                f"extra_volume_mounts: {moved['name']!r} replaces the mount of {moved['mountPath']}, "
                "which the agent reads. Give your volume another name."
            )


def _rollout(workload: WorkloadDefaults) -> Json:
    props = workload.props
    if workload.kind == "Deployment":
        return {"replicas": pick(props.replicas, 1), **compact({"strategy": props.update_strategy})}
    if given(props.replicas):
        raise ConfigError("replicas: a DaemonSet runs one pod on each node. Omit replicas.")
    default = {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": "10%"}}
    return compact({"updateStrategy": pick(props.update_strategy, default)})


def _check_rollout(workload: WorkloadDefaults, spec: Json) -> None:
    daemon = workload.kind == "DaemonSet"
    strategy = spec.get("updateStrategy" if daemon else "strategy", {})
    types = ("RollingUpdate", "OnDelete" if daemon else "Recreate")
    if (chosen := strategy.get("type") or types[0]) not in types:
        raise ConfigError(f"update_strategy: got {chosen!r}. A {workload.kind} takes {' or '.join(types)}.")
    if chosen != "RollingUpdate":
        return
    budget: Json = {"maxSurge": 0, "maxUnavailable": 1} if daemon else {"maxSurge": "25%", "maxUnavailable": "25%"}
    budget |= strategy.get("rollingUpdate", {})
    for key, value in budget.items():
        if remedy := budget_remedy(workload.kind, key, value):
            raise ConfigError(f"update_strategy: {key} is {value!r}. {remedy}")
    surge, unavailable = (int(str(value).removesuffix("%")) for value in budget.values())
    pod = spec["template"]["spec"]
    ports = (port for container in pod["containers"] for port in container.get("ports", ()))
    host_ports = any(pod.get("hostNetwork") or port.get("hostPort") for port in ports)
    if daemon and surge and (workload.one_per_node or host_ports):
        contested = "a host port" if host_ports else "the node's devices and sockets"
        raise ConfigError(
            f"update_strategy: maxSurge would start a second pod on a node, and both need {contested}. "
            "Use maxUnavailable, or 'OnDelete'."
        )
    if not (surge or unavailable) or (daemon and surge and unavailable):
        raise ConfigError(
            f"update_strategy: got maxSurge {budget['maxSurge']} with maxUnavailable {budget['maxUnavailable']}. "
            f"Make {'exactly' if daemon else 'at least'} one of them greater than 0."
        )


def _require(body: Json, path: str) -> None:
    for key in path.split("."):
        if key not in body:
            raise ConfigError(f"patch deletes {path}, which a workload needs. Take that out of the patch.")
        body = body[key]


def _with_images(target: Target, pod: Json, variables: Sequence[str]) -> Json:
    def resolved(variable: Json) -> Json:
        is_image = names_image(variable["name"], variables) and variable.get("value")
        return variable | {"value": target.image(variable["value"])} if is_image else variable

    def with_image(container: Json) -> Json:
        if "image" not in container:
            raise ConfigError(
                f"the container {container['name']!r} has no image. Give it one in init_containers or patch."
            )
        env = {"env": list(map(resolved, container["env"]))} if "env" in container else {}
        return container | {"image": target.image(container["image"])} | env

    return pod | {key: list(map(with_image, pod[key])) for key in ("initContainers", "containers") if key in pod}
