"""What the operator does when its resources change: which DaemonSets restart, and when it evicts GPU pods."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from cdk8s_gpu.agents.nvidia_operator import mig
from cdk8s_gpu.agents.nvidia_operator.description import OPERATOR
from cdk8s_gpu.agents.nvidia_operator.operands import (
    DRIVER,
    DRIVER_OWNER,
    GPU_TOLERATION,
    PRESENT,
    PRIORITY_CLASS,
    upgrade_policy,
)
from cdk8s_gpu.agents.nvidia_operator.releases import DEPLOY, GROUP, NEWEST, SERIES, Release, release_in
from cdk8s_gpu.agents.nvidia_operator.sections import (
    FOR_VMS,
    SECTIONS,
    TOOLKIT_DIR,
    cdi_hook,
    image_in,
    is_on,
    leaves_driver_to_resources,
    uses_cdi,
)
from cdk8s_gpu.analysis.diff.agent_changes import AgentChanges, Consequence, OperandPods, Side, nodes_at_a_time
from cdk8s_gpu.analysis.diff.fields import Difference
from cdk8s_gpu.analysis.inventory import Inventory, Object, Workload, dig, env_value
from cdk8s_gpu.analysis.inventory.index import config_map_data
from cdk8s_gpu.model import Json, listed
from cdk8s_gpu.model.images import parse_image
from cdk8s_gpu.model.manifests import api_group, mapping_at, mappings_at
from cdk8s_gpu.model.versions import version_text

_DEFAULTS: Json = {
    "default": mig.DISABLED,
    "driverInstallDir": "/run/nvidia/driver",
    "driverType": "gpu",
    "imagePullPolicy": "IfNotPresent",
    "installDir": TOOLKIT_DIR,
    "kernelModuleType": "auto",
    "kubeletRootDir": "/var/lib/kubelet",
    "name": mig.OPERATORS_CONFIG_MAP,
    "priorityClassName": PRIORITY_CLASS,
    "root": "/run/nvidia/mps",
    "rootFS": "/",
    "startupProbe": {"initialDelaySeconds": 60, "periodSeconds": 10, "timeoutSeconds": 60, "failureThreshold": 120},
    "tolerations": [GPU_TOLERATION],
}
"""What the operator uses where a field of this name is left out."""
_IMAGE_FIELDS = ("repository", "image", "version")
_NOT_IN_PODS = (
    *("enabled", "default", "nvidiaDriverCRD", "useNvidiaDriverCRD", "useOpenKernelModules"),
    *("upgradePolicy", "updateStrategy", "rollingUpdate", "service", "serviceMonitor"),
)

_VALIDATION = "validator.image validator.imagePullPolicy validator.imagePullSecrets validator.resources"
_AFTER_TOOLKIT = f"{_VALIDATION} validator.toolkit"
_ON_HOST = "hostPaths.rootFS hostPaths.driverInstallDir"
_MPS = " ".join(
    f"devicePlugin.{name}"
    for name in ("image", "imagePullPolicy", "imagePullSecrets", "resources", "config", "mps", "hostNetwork")
)
_READS = {
    "nvidia-container-toolkit-daemonset": f"toolkit cdi nri {_ON_HOST} {_VALIDATION} validator.driver",
    "nvidia-operator-validator": f"validator mig has.devicePlugin {_ON_HOST}",
    "nvidia-device-plugin-daemonset": f"devicePlugin mig cdi cdiHook has.gds has.gdrcopy {_ON_HOST} {_AFTER_TOOLKIT}",
    "nvidia-device-plugin-mps-control-daemon": f"{_MPS} mig {_AFTER_TOOLKIT}",
    "gpu-feature-discovery": f"gfd mig configManager {_AFTER_TOOLKIT}",
    "nvidia-dcgm": f"dcgm {_AFTER_TOOLKIT}",
    "nvidia-dcgm-exporter": f"dcgmExporter has.dcgm hostPaths.kubeletRootDir {_AFTER_TOOLKIT}",
    "nvidia-mig-manager": f"migManager cdi cdiHook {_ON_HOST} {_AFTER_TOOLKIT}",
    "nvidia-node-status-exporter": "nodeStatusExporter hostPaths.rootFS",
}
"""The parts of `_settings` that go into each DaemonSet but the driver's. All of them also get `daemonsets`."""

_INSTALLED = (
    *("image", "env", "args", "kernelModuleType", "driverType", "usePrecompiled", "hostPaths.rootFS"),
    *("manager.image", "manager.env", "rdma", "gds.image", "gds.env", "gdrcopy.image", "gdrcopy.env"),
)
"""The driver's fields that the operator hashes, beside its configs. A change to one installs the driver anew."""
_CONFIGS = {
    "kernelModuleConfig": ("name",),
    "repoConfig": ("configMapName", "name"),
    "certConfig": ("name",),
    "licensingConfig": ("secretName", "configMapName", "name"),
    "virtualTopology": ("config",),
    "virtualTopologyConfig": ("name",),
    "secretEnv": ("",),
}
"""The driver's configs, with the fields that may name each one's ConfigMap or Secret. `secretEnv` is a name."""
_MOUNTED_BY_KEY = ("kernelModuleConfig", "repoConfig", "certConfig")


def _stated(value: Any) -> Any:
    """Returns a value without the fields that are empty, off or at their default, which all change no pod."""
    if not isinstance(value, dict):
        return value
    fields = {key: _stated(inner) for key, inner in value.items() if inner != _DEFAULTS.get(key)}
    return {key: inner for key, inner in fields.items() if inner is not False and inner not in (None, "", [], {})}


def _controller(inventory: Inventory) -> Workload | None:
    return next((workload for workload in inventory.workloads if workload.runs(OPERATOR)), None)


def _policy(inventory: Inventory) -> Object | None:
    return next(iter(inventory.of_kind(GROUP, "ClusterPolicy")), None)


def _section(inventory: Inventory, fields: Json, variable: str) -> Json:
    """Returns what a section puts into its pods. Its image is one field, for which the controller has a variable."""
    controller = _controller(inventory)
    image = image_in(fields) or (controller and env_value(controller.agent_container, variable))
    rest = {key: value for key, value in fields.items() if key not in (*_IMAGE_FIELDS, *_NOT_IN_PODS)}
    return dict(_stated({**rest, "image": image}))


def _settings(inventory: Inventory, spec: Json) -> Json:
    """Returns a ClusterPolicy's spec as its DaemonSets see it, with the facts that they take from several fields."""
    found = {name: _section(inventory, mapping_at(spec, name), section.variable) for name, section in SECTIONS.items()}
    found["daemonsets"] = _section(inventory, mapping_at(spec, "daemonsets"), "")
    plugin, release = found["devicePlugin"], release_in(inventory) or NEWEST
    switches = {name: is_on(spec, name) for name in ("devicePlugin", "dcgm")}
    switches |= {name: bool(dig(spec, name, "enabled")) for name in ("gds", "gdrcopy")}
    return found | {
        "mig": _stated(mapping_at(spec, "mig")),
        "hostPaths": _stated(mapping_at(spec, "hostPaths")),
        "has": switches,
        "cdi": uses_cdi(spec, release),
        "nri": bool(dig(spec, "cdi", "nriPluginEnabled")),
        "cdiHook": cdi_hook(spec, release),
        "configManager": dig(plugin, "config", "name") and (plugin["config"], plugin.get("image")),
    }


class _Driver(NamedTuple):
    """A ClusterPolicy's driver, or an NVIDIADriver."""

    source: Object
    installed: Json
    """What decides whether the driver is installed anew, by the field's name."""
    pod: Json
    """All that goes into its pod, by the field's name."""
    configs: dict[str, Object]
    """The ConfigMaps and Secrets that it reads and that the input holds, by the field that names each."""


def _driver(inventory: Inventory, source: Object) -> _Driver:
    policy, controller = _policy(inventory), _controller(inventory)
    fields = source.spec
    pod = {"hostPaths.rootFS": dig(_stated(policy.spec), "hostPaths", "rootFS") if policy else None}
    if source.kind == "ClusterPolicy":
        fields = mapping_at(source.spec, "driver") | {name: source.spec.get(name) for name in ("gds", "gdrcopy")}
        common = _section(inventory, mapping_at(source.spec, "daemonsets"), "")
        pod |= {f"daemonsets.{key}": value for key, value in common.items()}
    pod |= _driver_pod(inventory, fields)

    configs = {}
    for field, keys in _CONFIGS.items():
        if name := next(filter(None, (dig(fields, field, *key.split()) for key in keys)), ""):
            pod[field] = _stated(fields[field])
            kind = "Secret" if field == "secretEnv" or dig(fields, field, "secretName") else "ConfigMap"
            if config := inventory.find("", kind, controller.namespace if controller else "", str(name)):
                configs[field] = config

    installed = {name: pod.get(name) for name in (*_INSTALLED, *_CONFIGS)}
    for name in installed:
        if name.endswith("env"):  # The operator sorts variables before it hashes them.
            variables = mappings_at(pod, name)
            installed[name] = sorted((str(one.get("name")), str(one.get("value", ""))) for one in variables)
    return _Driver(source, installed, pod, configs)


def _driver_pod(inventory: Inventory, fields: Json) -> Json:
    """Returns the settings of the driver's own container, and of the others in its pod that are on."""
    others = {"manager": "DRIVER_MANAGER_IMAGE", "gds": "GDS_IMAGE", "gdrcopy": "GDRCOPY_IMAGE"}
    own = {key: value for key, value in fields.items() if key not in (*others, *_CONFIGS, "rdma")}
    pod = _section(inventory, own, "DRIVER_IMAGE")
    for name, variable in others.items():
        if name == "manager" or dig(fields, name, "enabled"):
            container = {"image": ""} | _section(inventory, mapping_at(fields, name), variable)
            pod |= {f"{name}.{key}": value for key, value in container.items()}
    if dig(fields, "rdma", "enabled"):
        pod["rdma"] = _stated(fields["rdma"])
    return pod


def _evicts_on_any_change(inventory: Inventory) -> bool:
    return not (release_in(inventory) or NEWEST).series.config_digest


def _operand_pods(inventory: Inventory, operand: Workload) -> OperandPods | None:
    if operand.source.group != GROUP:
        return None
    if operand.program is DRIVER:
        upgraded = bool(upgrade_policy(operand.source, inventory)["autoUpgrade"])
        return OperandPods(_driver(inventory, operand.source).pod, on_delete=True, upgraded=upgraded)
    spec = operand.source.spec
    settings = _settings(inventory, spec)
    read = [dig(settings, *path.split(".")) for path in ("daemonsets", *_READS[operand.name].split())]
    on_delete = dig(spec, "daemonsets", "updateStrategy") == "OnDelete"
    return OperandPods((read, operand.pod.get("runtimeClassName")), on_delete)


def _consequences(before: Side, after: Side) -> Iterator[Consequence]:
    yield from _repartition(before, after)
    yield from _skipped_series(release_in(before.inventory), release_in(after.inventory))
    if before.may_have({PRESENT: "true"}):
        yield from _outages(before.inventory, after.inventory)
    was, now = _drivers_on(before), _drivers_on(after)
    for old, new in _driver_pairs(was, now):
        yield from _driver_change(old, new, before.inventory, after.inventory)
    if was and not _drivers_on(after._replace(group=None)):
        yield Consequence(None, "the driver's DaemonSet is deleted, on all nodes at once")


def _skipped_series(old: Release | None, new: Release | None) -> Iterator[Consequence]:
    if not (old and new):
        return
    low, high = sorted((old.version[:2], new.version[:2]))
    if between := [version_text(series) for series in SERIES if low < series < high]:
        text = f"it goes from {old.tag} to {new.tag}, and NVIDIA supports one series at a time"
        yield Consequence("skipped-release", f"{text}. Go through {listed(between)} first")


def _outages(before: Inventory, after: Inventory) -> Iterator[Consequence]:
    was, now = _policy(before), _policy(after)
    if was and now and was.name != now.name:
        text = f"the ClusterPolicy {was.name} is renamed to {now.name}. All operands are deleted with it"
        yield Consequence("outage", f"{text}, on all nodes at once. GPU pods keep running, and new ones cannot start")
    old, new = _controller(before), _controller(after)
    if old and new and old.namespace != new.namespace:
        text = f"the operator moves from the namespace {old.namespace} to {new.namespace}"
        yield Consequence("outage", f"{text}. Its old DaemonSets stay beside the new ones, so uninstall it first")


def _drivers_on(side: Side) -> list[_Driver]:
    """Returns the drivers that the nodes may get. There is at most one, unless their labels are not known."""
    inventory, policy = side.inventory, _policy(side.inventory)
    if not side.may_have({f"{DEPLOY}driver": "true"}):
        return []
    if policy and not leaves_driver_to_resources(policy.spec):
        return [_driver(inventory, policy)] if is_on(policy.spec, "driver") else []
    drivers = inventory.of_kind(GROUP, "NVIDIADriver")
    return [_driver(inventory, driver) for driver in drivers if side.may_have({DRIVER_OWNER: driver.name})]


def _driver_pairs(before: list[_Driver], after: list[_Driver]) -> Iterator[tuple[_Driver, _Driver]]:
    """Yields each old driver with each new one that may take its place on a node."""
    old_names, new_names = ({_name(driver) for driver in side} for side in (before, after))
    for old in before:
        for new in after:
            gives_way = _name(old) not in new_names and (_name(new) not in old_names or _is_default(new))
            takes_over = _name(new) not in old_names and _is_default(old)
            if _name(old) == _name(new) or gives_way or takes_over:
                yield old, new


def _name(driver: _Driver) -> str:
    return "the ClusterPolicy" if driver.source.kind == "ClusterPolicy" else str(driver.source)


def _is_default(driver: _Driver) -> bool:
    return not driver.source.spec.get("nodeSelector")


def _driver_change(old: _Driver, new: _Driver, before: Inventory, after: Inventory) -> Iterator[Consequence]:
    if old.installed["usePrecompiled"] != new.installed["usePrecompiled"]:
        text = "usePrecompiled changes, so the driver's DaemonSet is deleted, on all nodes at once"
        yield Consequence("outage", f"{text}. No upgrade policy paces that")
        return
    reinstalls = list(_reasons_to_reinstall(old, new, before, after))
    restarts = [name for name in sorted(old.pod | new.pod) if old.pod.get(name) != new.pod.get(name)]
    causes = [_changed(restarts)] if restarts and not reinstalls else []
    if _name(old) != _name(new):
        move = f"the nodes move from {_name(old)} to {_name(new)}"
        (causes if old.source.kind == new.source.kind else reinstalls).insert(0, move)
    if not reinstalls and causes and _evicts_on_any_change(after):
        reinstalls = ["this release of the operator takes each new pod of the driver for an upgrade"]
    elif not reinstalls and causes and ("FORCE_REINSTALL", "true") in new.installed["manager.env"]:
        reinstalls = ["FORCE_REINSTALL makes each new pod of the driver an upgrade"]

    pace = _pace(old, new, after, evicts=bool(reinstalls))
    if reinstalls:
        yield Consequence("eviction", f"{listed([*causes, *reinstalls])}. {pace}")
    elif causes:
        text = f"the driver's pod and all other operands restart, and GPU pods keep running: {listed(causes)}"
        yield Consequence(None, f"{text}. {pace}")
    else:
        for field, config in new.configs.items():
            if field in old.configs and _content(old.configs[field]) != _content(config):
                yield Consequence(None, f"nothing happens: the running driver does not get the new values in {config}")


def _reasons_to_reinstall(old: _Driver, new: _Driver, before: Inventory, after: Inventory) -> Iterator[str]:
    fields = [name for name in old.installed if old.installed[name] != new.installed[name]]
    was, now = (parse_image(driver.installed["image"] or "").tag for driver in (old, new))
    if was and now and was != now:
        fields.remove("image")
        yield f"the driver goes from {was} to {now}"
    if fields:
        yield _changed(fields)
    for field in _MOUNTED_BY_KEY:
        keys = [config_map_data(driver.configs[field]).keys() for driver in (old, new) if field in driver.configs]
        if len(keys) == 2 and keys[0] != keys[1]:
            yield f"{new.configs[field]} gets other keys"
    old_release, new_release = release_in(before), release_in(after)
    if old_release and new_release and old_release.version != new_release.version:
        yield f"the operator goes from {old_release.tag} to {new_release.tag}"


def _changed(fields: list[str]) -> str:
    return f"the driver's {listed(fields)} {'changes' if len(fields) == 1 else 'change'}"


def _content(config: Object) -> list[object]:
    return [config.body.get(key) for key in ("data", "binaryData", "stringData")]


def _pace(old: _Driver, new: _Driver, after: Inventory, *, evicts: bool) -> str:
    """Returns a sentence on how many nodes get the new pod at a time."""
    # A DaemonSet drops its pod as soon as the node leaves it. Only the ClusterPolicy's pods are left for the upgrade.
    is_handed_over = old.source.kind == "ClusterPolicy" and not _evicts_on_any_change(after)
    if _name(old) != _name(new) and not is_handed_over:
        return "No upgrade policy paces that: the driver's pod is replaced on all these nodes at once"
    policy = upgrade_policy(new.source, after)
    if not policy.get("autoUpgrade"):
        return "With autoUpgrade off, that happens when a node's driver pod next starts, with no limit across nodes"
    pace = nodes_at_a_time(policy.get("maxParallelUpgrades"), policy.get("maxUnavailable"))
    if not evicts:
        return f"The operator cordons {pace}"
    jobs = dig(policy, "waitForCompletion", "podSelector")
    return f"The operator upgrades {pace}" + (f", and first waits for the pods that match {jobs}" if jobs else "")


def _repartition(before: Side, after: Side) -> Iterator[Consequence]:
    if not (before.group and after.group):
        return
    whole = mig.Layout(mig.DISABLED)
    old = mig.layout_of(before.inventory, before.group.node) or whole
    new = mig.layout_of(after.inventory, after.group.node) or whole
    advice = "Drain them first: a busy GPU cannot be repartitioned"
    if old.name != new.name:
        text = f"the MIG layout goes from {old.name} to {new.name}, on all these nodes at once"
        yield Consequence("repartition", f"{text}. {advice}")
        return
    # Both definitions are applied to one node, since a pool that gets other GPUs has other outcomes too.
    old = mig.layout_of(before.inventory, after.group.node) or whole
    if old.outcomes and new.outcomes and old.outcomes != new.outcomes:
        text = f"the MIG layout {new.name} changes, and nodes take that when their MIG manager next starts"
        yield Consequence("repartition", f"{text}. {advice}")


def _is_idle(before: Json, after: Json, difference: Difference) -> bool:
    """Returns whether a ClusterPolicy only loses a field of a section that stays off, or the default pull policy."""
    is_policy = (api_group(after), after["kind"]) == (GROUP, "ClusterPolicy")
    if not (is_policy and difference.under("spec.*") and difference.new is None):
        return False
    section, field = difference.path[1], difference.path[-1]
    if field == "imagePullPolicy" and difference.old == _DEFAULTS[field]:
        return True
    if section == "kataManager":
        return not dig(before, "spec", section, "enabled")
    if section == "driver":  # Where NVIDIADrivers take over, they still use its upgrade policy.
        return all(dig(side, "spec", section, "enabled") is False for side in (before, after))
    if section not in (*SECTIONS, *FOR_VMS):
        return False
    return not (is_on(before.get("spec"), section) or is_on(after.get("spec"), section))


CHANGES = AgentChanges(_consequences, _operand_pods, pool_settings=(mig.LAYOUT,), is_idle=_is_idle)
