"""Renders NFD's master, worker and gc, and the NodeFeatureRule whose labels the other agents select on."""

from collections.abc import Iterator, Sequence
from typing import Any

from cdk8s_gpu.agents.nfd.checks import ELECTION, classes_that_are_not_text
from cdk8s_gpu.agents.nfd.description import CONFIG_DIR, REPOSITORY, VERSION, gc_rights, master_rights, worker_rights
from cdk8s_gpu.agents.nfd.props import FeatureDiscoveryProps
from cdk8s_gpu.agents.nfd.serving import Component, metrics_port_name, serving, usual_port
from cdk8s_gpu.analysis.descriptions import Right
from cdk8s_gpu.analysis.inventory import dig
from cdk8s_gpu.model import ConfigError, Json, Version, version_in
from cdk8s_gpu.model.hardware import NFD_PREFIX, OS
from cdk8s_gpu.model.images import overridden
from cdk8s_gpu.model.props import given, pick
from cdk8s_gpu.model.taints import ADD_ONS_ONLY
from cdk8s_gpu.model.vendors import AMD, AMD_VIRTUAL_FUNCTIONS, VENDORS_BY_PCI_ID, Vendor
from cdk8s_gpu.output.yaml_text import to_yaml
from cdk8s_gpu.render import Account, WorkloadDefaults, WorkloadProps, builders
from cdk8s_gpu.render.builders import resource
from cdk8s_gpu.render.crds import definitions
from cdk8s_gpu.render.objects import Part, Rendered, of_cluster
from cdk8s_gpu.render.plugins import release_run
from cdk8s_gpu.render.target import Target, prefer_control_plane


def render(target: Target, props: FeatureDiscoveryProps, _: object) -> Iterator[Part]:
    if target.platform.own_feature_discovery:
        raise ConfigError(
            f"{target.platform.name} runs its own Node Feature Discovery, and two would fight over the labels. "
            "Leave this construct out, or pass platform=....replace(own_feature_discovery=False)."
        )
    if props.extra_amd_pci_ids and not props.gpu_rules:
        raise ConfigError("extra_amd_pci_ids has no effect without gpu_rules. Omit one of them.")
    plurals = ["nodefeatures", "nodefeaturerules"]
    if _release(target, props, props.master) >= (0, 16):
        plurals.append("nodefeaturegroups")
    names = [f"{plural}.nfd.k8s-sigs.io" for plural in plurals]
    yield from of_cluster(definitions(props.crds, __package__, names))
    yield _master(target, props)
    yield _worker(target, props)
    if props.gc:
        yield _gc(target, props, props.gc)
    if props.gpu_rules:
        declared = (pci_id.lower().partition(":") for pool in target.cluster.node_pools for pci_id in pool.pci_ids)
        amd_ids = [device for vendor, _, device in declared if vendor == AMD.pci_id]
        yield Rendered(_gpu_rule(f"{props.name}-gpus", [*props.extra_amd_pci_ids, *amd_ids]), "rule")


def _release(target: Target, props: FeatureDiscoveryProps, own: WorkloadProps) -> Version:
    """Returns the release that a component is rendered for: the one that it runs, or else the newest known."""
    image = pick(own.image, f"{REPOSITORY}:{props.version}")
    running = release_run(target, image)
    # The tag of someone's own build may be no release of NFD's, and `version` then says which it is.
    is_stated = "version" in props.model_fields_set and overridden(target.cluster.images, image) == image
    if is_stated or running < (0, 15):
        running = version_in(props.version)
    return VERSION if running[:2] > VERSION[:2] else running


def _master(target: Target, props: FeatureDiscoveryProps) -> WorkloadDefaults:
    release = _release(target, props, props.master)
    own, several = props.master, pick(props.master.replicas, 1) > 1
    if several and given(own.args) and ELECTION not in " ".join([*(own.args or ()), *(own.extra_args or ())]):
        own = own.replace(args=[*(own.args or ()), ELECTION])  # Without it, every master would act.
    args = ["-crd-controller=true"] if release < (0, 17) else []
    if several:
        args.append(ELECTION)
    container = {"args": args, "resources": builders.resources("100m", "128Mi", "4Gi")}
    roles = ("master", "control-plane") if release < (0, 17) else ("control-plane",)
    own_tolerations = (builders.toleration(f"node-role.kubernetes.io/{role}", "NoSchedule") for role in roles)
    pod = {
        "priorityClassName": "system-cluster-critical",  # No new node gets its labels, or its plugin, without it.
        "enableServiceLinks": False,
        "affinity": prefer_control_plane(target),
        "tolerations": target.controller_tolerations(*own_tolerations),
    }
    workload = _workload("master", target, props, own, container, pod, master_rights(release))
    return _with_config(workload, "master", props.master_config)


def _worker(target: Target, props: FeatureDiscoveryProps) -> WorkloadDefaults:
    release = _release(target, props, props.worker)
    for key, value in classes_that_are_not_text(props.worker_config):
        raise ConfigError(f"worker_config.{key}: got {value}. Give a list of strings, such as ['03'].")
    owners = dig(props.worker_config, "core", "ownerRefs")
    paths = {
        "host-boot": ("/boot", "/host-boot"),
        "host-os-release": ("/etc/os-release", "/host-etc/os-release"),
        "host-sys": ("/sys", "/host-sys"),
        "host-usr-lib": ("/usr/lib", "/host-usr/lib"),
        "host-lib": ("/lib", "/host-lib"),
    }
    if release >= (0, 16):
        paths["host-proc-swaps"] = ("/proc/swaps", "/host-proc/swaps")
    if release < (0, 17):
        paths["source-d"] = (f"{CONFIG_DIR}/source.d/",) * 2
    paths["features-d"] = (f"{CONFIG_DIR}/features.d/",) * 2
    container = {
        "args": ["-owner-refs=pod,ds"] if release >= (0, 19) and owners is None else [],  # It would beat the config.
        "env": builders.field_env(NODE_NAME="spec.nodeName", POD_NAME="metadata.name", POD_UID="metadata.uid"),
        "resources": builders.resources("5m", "64Mi", "512Mi"),
        "volumeMounts": [builders.mount(name, inside, read_only=True) for name, (_, inside) in paths.items()],
    }
    # Whatever taint a plugin tolerates, the worker must too: the plugin waits for the worker's labels.
    keys = (ADD_ONS_ONLY, *(vendor.resource for vendor in target.vendors), "amd-dcm", "amd-gpu-unhealthy")
    pod = {
        "tolerations": target.tolerations("none", *map(builders.toleration, keys)),
        "volumes": [builders.host_volume(name, outside) for name, (outside, _) in paths.items()],
    }
    flags = [*(props.worker.args or ()), *(props.worker.extra_args or ())]
    needed = worker_rights(release, props.worker_config, flags)
    workload = _workload("worker", target, props, props.worker, container, pod, needed)
    return _with_config(workload, "worker", props.worker_config)


def _gc(target: Target, props: FeatureDiscoveryProps, own: WorkloadProps) -> WorkloadDefaults:
    container = {"args": [f"-gc-interval={props.gc_interval}"], "resources": builders.resources("10m", "128Mi", "1Gi")}
    pod = {"tolerations": target.controller_tolerations()}
    return _workload("gc", target, props, own, container, pod, gc_rights(_release(target, props, own)))


def _workload(
    component: Component,
    target: Target,
    props: FeatureDiscoveryProps,
    own: WorkloadProps,
    container: Json,
    pod: Json,
    needed: list[Right],
) -> WorkloadDefaults:
    name, node_agent = pick(own.name, f"{props.name}-{component}"), component == "worker"
    release = _release(target, props, own)
    port = getattr(props, f"{component}_port")
    if own.host_network:
        port = pick(port, target.free_port(usual_port(component, release)))
    served = serving(component, release, target.cluster.version, port, props.grpc_health_port)
    port_args = served.args if component != "gc" or port else []  # Upstream leaves gc at its default.
    container = {
        "name": component,
        "image": f"{REPOSITORY}:{props.version}",
        "command": [f"nfd-{component}"],
        "env": builders.field_env(NODE_NAME="spec.nodeName"),
        **served.fields,
        "securityContext": {**builders.unprivileged(), "readOnlyRootFilesystem": True, "runAsNonRoot": True},
        **container,
        "args": [*container["args"], *port_args],
    }
    if any(pool.labels.get(OS) == "windows" for pool in target.cluster.node_pools):
        pod = {**pod, "nodeSelector": {OS: "linux"}}  # Elsewhere it selects no system, as upstream's pods do not.
    return WorkloadDefaults(
        kind="DaemonSet" if node_agent else "Deployment",
        name=name,
        props=own,
        container=container,
        pod=pod,
        attribute=component,
        companion=not node_agent,
        monitoring=props.monitoring,
        metrics_port=metrics_port_name(release),
        account=Account.granting(name, needed),
    )


def _with_config(workload: WorkloadDefaults, component: Component, config: Any) -> WorkloadDefaults:
    volume = builders.config_volume(f"nfd-{component}-conf", f"{workload.name}-conf")
    text = to_yaml(config).decode() if config else "null"
    return workload.mounting(volume, CONFIG_DIR, {f"nfd-{component}.conf": text})


def _gpu_rule(name: str, extra_amd_ids: Sequence[str]) -> Json:
    amd = [AMD.pci_id]
    extra_ids = {AMD.name: extra_amd_ids}
    vendors = [vendor for vendor in VENDORS_BY_PCI_ID.values() if vendor.labels]
    rules = [_vendor_rule(vendor, extra_ids.get(vendor.name, ())) for vendor in vendors]
    # Virtual functions count as amd-gpu too: a DeviceConfig can select on one label only.
    rules += [
        _pci_rule("amd-vgpu", f"{NFD_PREFIX}amd-vgpu", {"vendor": amd, "device": AMD_VIRTUAL_FUNCTIONS}),
        _pci_rule("amd-gpu-mi210", f"{NFD_PREFIX}amd-gpu-mi210", {"vendor": amd, "device": ["740f"]}),
        _pci_rule("amd-gpu-mi300x", f"{NFD_PREFIX}amd-gpu-mi300x", {"vendor": amd, "device": ["74a1"]}),
    ]
    return resource("nfd.k8s-sigs.io/v1alpha1", "NodeFeatureRule", name, spec={"rules": rules})


def _vendor_rule(vendor: Vendor, extra_ids: Sequence[str]) -> Json:
    """Returns the rule that writes a vendor's first label. It goes by device id if the class is not enough."""
    attributes: dict[str, Sequence[str]] = {"vendor": [vendor.pci_id]}
    if vendor.pci_devices:
        attributes["device"] = sorted({*vendor.pci_devices, *extra_ids})
    else:
        attributes["class"] = sorted(vendor.pci_classes)
    return _pci_rule(f"{vendor.name}-gpu", vendor.labels[0], attributes)


def _pci_rule(name: str, label: str, attributes: dict[str, Sequence[str]]) -> Json:
    expressions = {key: {"op": "In", "value": list(values)} for key, values in attributes.items()}
    features = [{"feature": "pci.device", "matchExpressions": expressions}]
    return {"name": name, "labels": {label: "true"}, "matchFeatures": features}
