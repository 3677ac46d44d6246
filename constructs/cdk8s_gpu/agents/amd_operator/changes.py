"""What AMD's operator does when a DeviceConfig changes: which DaemonSets restart, and when it evicts GPU pods."""

from collections.abc import Iterator

from cdk8s_gpu.agents.amd_exporter.description import EXPORTER
from cdk8s_gpu.agents.amd_operator.checks import installs_driver
from cdk8s_gpu.agents.amd_plugin.description import LABELLER, PLUGIN
from cdk8s_gpu.analysis.diff.agent_changes import AgentChanges, Consequence, OperandPods, Side, nodes_at_a_time
from cdk8s_gpu.analysis.inventory import Inventory, Object, Workload, dig
from cdk8s_gpu.model.manifests import mapping_at

_KIND = ("amd.com", "DeviceConfig")
_FIELDS_IN_PODS = {
    PLUGIN: ("devicePlugin", ("devicePlugin", "kubeletSocketPath", "imageRegistrySecret")),
    LABELLER: ("devicePlugin", ("nodeLabeller", "imageRegistrySecret")),
    EXPORTER: ("metricsExporter", ("image", "config", "port", "rbacConfig", "resource", "pod", "host")),
}
"""For each operand, its section of a DeviceConfig, and how those fields start that go into its pods."""
_DEFAULTS = ("IfNotPresent", "/var/lib/kubelet/device-plugins", "/var/lib/kubelet/pod-resources", 5000)


def _operand_pods(inventory: Inventory, operand: Workload) -> OperandPods | None:
    if (operand.source.group, operand.source.kind) != _KIND or operand.program not in _FIELDS_IN_PODS:
        return None
    spec = operand.source.spec
    name, starts = _FIELDS_IN_PODS[operand.program]
    section = mapping_at(spec, name)
    fields = {key: value for key, value in section.items() if key.startswith(starts) and value not in _DEFAULTS}
    common = [dig(spec, "commonConfig", key) or None for key in ("initContainerImage", "imageRegistrySecrets")]
    settings = operand.pod, {key: value for key, value in fields.items() if value}, common
    return OperandPods(settings, on_delete=dig(section, "upgradePolicy", "upgradeStrategy") == "OnDelete")


def _consequences(before: Side, after: Side) -> Iterator[Consequence]:
    new_configs = {str(config): config for config in _configs_with_driver(after)}
    for old in _configs_with_driver(before):
        new = new_configs.get(str(old))
        if new:
            yield from _upgrade(old, new)
        elif after.inventory.of_kind(*_KIND):  # Otherwise the plugin goes too, and that loss says enough.
            text = f"{old} no longer installs the driver here. KMM unloads it, on all these nodes at once"
            yield Consequence("outage", text)


def _configs_with_driver(side: Side) -> list[Object]:
    configs = side.inventory.of_kind(*_KIND)
    return [
        config for config in configs if installs_driver(config.spec) and side.may_have(config.spec.get("selector", {}))
    ]


def _upgrade(old: Object, new: Object) -> Iterator[Consequence]:
    """Yields what a new `driver.version` does. No other field starts an upgrade."""
    was, now = (dig(config.spec, "driver", "version") or "the default" for config in (old, new))
    if was == now:
        return
    cause = f"the driver goes from {was} to {now}"
    policy = dig(new.spec, "driver", "upgradePolicy")
    if policy is None or dig(policy, "enable") is False:  # A policy without `enable` counts as on.
        label = f"kmm.node.kubernetes.io/version-module.{new.namespace}.{new.name}"
        yield Consequence(None, f"{cause} on new nodes. Running nodes keep theirs until you change their label {label}")
        return
    verb = "upgrades" if dig(policy, "rebootRequired") is False else "upgrades and reboots"
    pace = nodes_at_a_time(dig(policy, "maxParallelUpgrades"), dig(policy, "maxUnavailableNodes"))
    yield Consequence("eviction", f"{cause}. The operator {verb} {pace}")


CHANGES = AgentChanges(_consequences, _operand_pods)
