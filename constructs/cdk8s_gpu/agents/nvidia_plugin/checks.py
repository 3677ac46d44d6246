"""What the checks look for in anyone's NVIDIA device plugin and GPU Feature Discovery."""

import dataclasses
import posixpath
from collections.abc import Mapping
from typing import Any

from cdk8s_gpu.agents.efa_plugin.nodes import EFA
from cdk8s_gpu.agents.nvidia_operator.releases import GROUP, NEWEST, release_in
from cdk8s_gpu.agents.nvidia_operator.sections import cdi_hook
from cdk8s_gpu.agents.nvidia_plugin import driver_root, reading, settings
from cdk8s_gpu.agents.nvidia_plugin.description import (
    EARLY_DEFAULT_SINCE,
    LABELLER,
    MOFED_BY_DEFAULT,
    MPS_DAEMON,
    PLUGIN,
    VERSION,
)
from cdk8s_gpu.agents.nvidia_plugin.reading import UNSEEN
from cdk8s_gpu.agents.nvidia_plugin.settings import CHOICES, FILE_KEYS, KEYS, PLACES, SHARING, SINCE, fatal, ignored
from cdk8s_gpu.analysis.checks.agent_version import FaultyReleases
from cdk8s_gpu.analysis.checks.base import ClusterView, for_programs, name_nodes
from cdk8s_gpu.analysis.checks.missing_reference import missing_file
from cdk8s_gpu.analysis.checks.shared_nodes import meeting, reached
from cdk8s_gpu.analysis.descriptions import Presence
from cdk8s_gpu.analysis.finding import Finding, Findings, Prop, Severity
from cdk8s_gpu.analysis.inventory import Workload, dig, env_value
from cdk8s_gpu.analysis.inventory.command_line import is_shell
from cdk8s_gpu.analysis.placement import Group
from cdk8s_gpu.analysis.placement.configs import parse_config
from cdk8s_gpu.model import listed, shown, suggest, tag_of
from cdk8s_gpu.model.hardware import EFA_RESOURCE, UNKNOWN

_LAST_READ = (0, 20, 0)
"""The last release whose config manager was read. Later ones may be mended."""
_CONSEQUENCE = "Where their configs differ, each overwrites the other's labels."


def missing_configs(cluster: ClusterView, workload: Workload) -> Findings:
    """Reports each config file that the pod or a node's label names, and that is not mounted."""
    objects, manager = cluster.inventory, reading.config_manager(workload)
    if not manager:
        path = reading.config_path(workload)
        yield from missing_file(objects, workload, "The config file's path", workload.agent_container, path)
        return
    folder, label = env_value(manager, "CONFIG_FILE_SRCDIR") or "", reading.config_label(workload)
    if name := env_value(manager, "DEFAULT_CONFIG"):
        yield from missing_file(objects, workload, "DEFAULT_CONFIG", manager, posixpath.join(folder, name))
    chosen: dict[str, list[Group]] = {}
    for group in reached(cluster, workload):
        if name := group.node.labels.get(label):
            chosen.setdefault(name, []).append(group)
    for name, groups in chosen.items():
        user = f"The label {label} on {name_nodes(groups)}"
        yield from missing_file(objects, workload, user, manager, posixpath.join(folder, name))


def unselected_configs(cluster: ClusterView, workload: Workload) -> Findings:
    """Reports configs that no declared pool selects. Live nodes cannot show this, as a pool may be empty."""
    manager = reading.config_manager(workload)
    if not (manager and cluster.groups and cluster.groups[0].node.declared):
        return
    named, label = reading.named_configs(cluster.inventory, workload, manager), reading.config_label(workload)
    nodes = [{}, *(group.node.labels for group in cluster.groups if group.fits(workload))]
    chosen = {reading.chosen_config(workload, manager, named, labels) for labels in nodes}
    if UNKNOWN in chosen:
        return
    for name in sorted(named.keys() - chosen):
        problem = f"No pool that it runs on selects its config {name}, so that config has no effect."
        remedy = f"Give a pool the label {label}={name}, or remove the config."
        yield Finding("warning", workload, problem, remedy, ["configs", Prop("labels", of="the pool")])


def _bad_settings(cluster: ClusterView, workload: Workload) -> Findings:
    """Reports in anyone's flags, variables and config files what the plugin's props would refuse."""
    if "envFrom" in workload.agent_container or workload.agent_arguments() is None:
        return
    version = workload.agent_version() or VERSION
    known = {name for name in KEYS if SINCE.get(name, ()) <= version}
    overrides = {name: value for name, value in reading.overrides(workload).items() if name in known}
    texts = reading.config_texts(cluster.inventory, workload)
    if not (texts or overrides):
        return
    # A later release, or a start script, may change anything.
    on_exit: Severity = "error" if version <= VERSION and not is_shell(workload.agent_container) else "warning"

    def placed(finding: Finding, place: str) -> Finding:
        return dataclasses.replace(finding, subject=workload, problem=f"In {place}: {finding.problem}")

    for finding in _unknown_values(overrides, on_exit):
        yield placed(finding, "its flags and variables")
    if texts is None:
        return
    configs = []
    for name, text in (texts or {"": ""}).items():
        own = {key: value for key, value in reading.in_file(text).items() if key in known}
        configs.append(_as_settings(own | overrides))
        severity = on_exit if _is_used(cluster, workload, name, texts) else "warning"
        for finding in _bad_config(workload, text, own, overrides, severity):
            yield placed(finding, f"its config {name}" if name else "its flags and variables")
    if UNSEEN not in overrides.values():
        for idle in dict.fromkeys(settings.idle_setting(config, configs, KEYS) for config in configs):
            if idle:
                yield placed(idle, "its settings")


def _is_used(cluster: ClusterView, workload: Workload, name: str, texts: Mapping[str, str]) -> bool:
    """Returns whether some node gets the config of this name."""
    manager = reading.config_manager(workload)
    if not manager:
        return True
    nodes = [group.node.labels for group in reached(cluster, workload)] or [{}]
    return any(reading.chosen_config(workload, manager, texts, labels) == name for labels in nodes)


def _bad_config(
    workload: Workload, text: str, own: dict[str, Any], overrides: dict[str, str], on_exit: Severity
) -> Findings:
    """Reports what is wrong with one config file, whose settings are `own`, once the overrides are applied."""
    document = parse_config(text)
    if document is None and text.strip() != "null":
        yield ignored("it is not a YAML mapping.", "Correct the file.")
    elif document and document.get("version") not in (None, "", "v1"):
        yield fatal(f"version is {shown(document['version'])}.", "Use v1.", on_exit)
    if workload.agent_version() <= VERSION:
        yield from _unread_keys(document, "")
    yield from _unknown_values({name: value for name, value in own.items() if name not in overrides}, on_exit)
    for name, key in SHARING.items():
        if name in own:
            yield from _bad_sharing(key, own[name], on_exit)
    config = _as_settings(own | overrides)
    if config.get("mps") and not config.get("mps_root"):
        yield fatal("MPS has no root directory.", "Set MPS_ROOT, and mount that host directory at /mps.", on_exit)
    if config.get("mig_strategy") != UNSEEN and (conflict := settings.conflict(config, KEYS, on_exit)):
        yield conflict
    if reading.config_manager(workload):
        for name, value in _as_settings(own).items():
            if name in overrides and overrides[name] != UNSEEN and value != config[name]:
                yield ignored(f"{PLACES[name][0]} overrides {KEYS[name]} on every node.", "Remove one of the two.")


def _unread_keys(section: object, prefix: str) -> Findings:
    """Reports each key in a section of a config file that the plugin ignores. A key's case makes no difference."""
    for name, value in section.items() if isinstance(section, dict) else ():
        path = f"{prefix}{name}"
        if any(key.lower().startswith(f"{path.lower()}.") for key in FILE_KEYS):
            yield from _unread_keys(value, f"{path}.")
        elif path.lower() not in map(str.lower, FILE_KEYS):
            places = [key for key in FILE_KEYS if key.endswith(f".{name}")]
            remedy = f"Move it to {listed(places, 'or')}." if places else suggest(path, FILE_KEYS)
            yield ignored(f"the plugin ignores the key {shown(path)}.", remedy)


def _unknown_values(given: Mapping[str, Any], on_exit: Severity) -> Findings:
    for name, choices in CHOICES.items():
        for value in _words(given.get(name, [])):
            if value not in (*choices, UNSEEN):
                yield fatal(f"{KEYS[name]} is {shown(value)}.", f"Use {listed(choices, 'or')}.", on_exit)


def _bad_sharing(key: str, sharing: Any, on_exit: Severity) -> Findings:
    entries = dig(sharing, "resources")
    if not (isinstance(entries, list) and entries):
        yield fatal(f"{key} has no resources.", f"List one, or remove {key}.", on_exit)
    elif not all(map(_is_share, entries)):
        yield fatal(f"a resource of {key} is not valid.", "Give each a name, and 2 or more replicas.", on_exit)
    elif len(_shares(sharing)) < len(entries):
        yield ignored(f"{key} lists one resource twice.", "Keep one.")


def _is_share(entry: Any) -> bool:
    replicas = entry.get("replicas") if isinstance(entry, dict) else None
    return isinstance(replicas, int | float) and replicas >= 2 and isinstance(entry.get("name"), str)


def _shares(sharing: Any) -> dict[str, int]:
    entries = sharing.get("resources") if isinstance(sharing, dict) else None
    valid = filter(_is_share, entries if isinstance(entries, list) else ())
    return {settings.full_resource_name(entry["name"]): entry["replicas"] for entry in valid}


def _words(value: Any) -> list[str]:
    return [str(word).strip() for word in (value if isinstance(value, list) else str(value).split(","))]


def _as_settings(given: Mapping[str, Any]) -> settings.Settings:
    """Returns the settings in one form, since variables are text and a config file has booleans and lists."""
    config = {name: {"true": True, "false": False}.get(str(value).lower(), value) for name, value in given.items()}
    config |= {name: _words(given[name]) for name in ("device_list_strategy", "imex_channel") if name in given}
    return config | {name: _shares(given[name]) for name in SHARING if name in given}


def _settings_in_use(cluster: ClusterView, workload: Workload) -> dict[str, settings.Settings]:
    """Returns the settings of each config that some node gets, by name, as far as the input shows them."""
    if "envFrom" in workload.agent_container or workload.agent_arguments() is None:
        return {}
    overrides, texts = reading.overrides(workload), reading.config_texts(cluster.inventory, workload)
    if texts is None:  # Its files may say anything that no variable overrides.
        return {"": _as_settings(dict.fromkeys(KEYS, UNSEEN) | overrides)}
    files = {**texts, "": ""} if reading.config_manager(workload) or not texts else texts
    used = [name for name in files if _is_used(cluster, workload, name, texts)]
    return {name: _as_settings(reading.in_file(files[name]) | overrides) for name in used}


def without_cdi(cluster: ClusterView, plugin: Workload) -> Findings:
    """Reports a plugin that does not speak CDI as the GPU Operator's toolkit needs it to."""
    hook, severity = _hook_of_runtime(cluster, plugin)
    if not hook:
        return
    where = " in spec.devicePlugin.env" if plugin.by_operator else ", and mount /var/run/cdi and the driver's root"
    for name, config in _settings_in_use(cluster, plugin).items():
        subject = f"With its config {name}, it" if name else "It"
        strategies = config.get("device_list_strategy", ["envvar"])
        if settings.uses_cdi(config) and not config.get("cdi_hook_path"):
            problem = f"{subject} has pods run /usr/bin/nvidia-ctk, which the GPU Operator's toolkit does not install."
            yield Finding("warning", plugin, problem, f"Set NVIDIA_CDI_HOOK_PATH={hook}.", ["cdi_hook_path"])
        elif not settings.uses_cdi(config) and UNSEEN not in strategies:
            problem = (
                f"{subject} hands out GPUs by {listed(strategies)}, which only NVIDIA's runtime acts on. The GPU "
                "Operator's toolkit uses CDI and does not make that the default, so pods without its class get no GPU."
            )
            remedy = f"Set DEVICE_LIST_STRATEGY=cdi-annotations,cdi-cri and NVIDIA_CDI_HOOK_PATH={hook}{where}."
            yield Finding(severity, plugin, problem, remedy, ["device_list_strategy"])


def _hook_of_runtime(cluster: ClusterView, plugin: Workload) -> tuple[str, Severity]:
    """Returns the CDI hook of the plugin's nodes if their runtime needs CDI, and how sure that is.

    A platform only says what is usual, while a ClusterPolicy in the input leaves no doubt.
    """
    policies = cluster.inventory.of_kind(GROUP, "ClusterPolicy")
    if not policies:
        platform = cluster.platform_of(plugin)
        if not platform or plugin.source.metadata.get("ownerReferences"):  # An operator knows what its nodes need.
            return "", "warning"
        return platform.cdi_hook or "", "warning"
    spec = policies[0].spec
    as_default = env_value({"env": dig(spec, "toolkit", "env") or []}, "NVIDIA_RUNTIME_SET_AS_DEFAULT") == "true"
    groups = reached(cluster, plugin)
    toolkits = [operand for operand in cluster.inventory.operands if operand.job == "container toolkit"]
    elsewhere = groups and toolkits and not any(group.fits(toolkit) for group in groups for toolkit in toolkits)
    if as_default or elsewhere:
        return "", "error"
    return cdi_hook(spec, release_in(cluster.inventory) or NEWEST), "error"


def starts_on_wrong_config(cluster: ClusterView, workload: Workload) -> Findings:
    """Reports a config manager of a release that does not wait for its node's label, or waits for ever."""
    manager, version = reading.config_manager(workload), workload.agent_version()
    if not manager or is_shell(manager):
        return
    release = f"The config manager of {tag_of(version)}"
    if version == (0, 18, 1):
        problem = f"{release} can hang on a node without the label {reading.config_label(workload)}."
        yield Finding("warning", workload, problem, "Give every node that label, or use a later release.", ["image"])
    named = reading.named_configs(cluster.inventory, workload, manager)
    names = {*named, *(group.node.labels.get(reading.config_label(workload)) for group in reached(cluster, workload))}
    has_choice = names - {None, reading.chosen_config(workload, manager, named, {})}
    if EARLY_DEFAULT_SINCE <= version <= _LAST_READ and has_choice:
        problem = (
            f"{release} starts it on the default config whatever its node's label says, and then switches. "
            "That can leave a new node with no GPUs until the pod restarts."
        )
        remedy = "Delete the pod on such a node. DevicePlugin has a step that waits for the label."
        yield Finding("warning", workload, problem, remedy)


def _second_labellers(cluster: ClusterView, workload: Workload) -> Findings:
    """Reports each pair of labellers on one node once: on the later one, or on the one that is not the operator's."""
    daemon_sets = cluster.inventory.daemon_sets
    if workload not in daemon_sets:
        return
    for other in (*daemon_sets[: daemon_sets.index(workload)], *cluster.inventory.operands):
        if not (other.runs(LABELLER) and (where := meeting(cluster, other, workload))):
            continue
        if other.by_operator:
            yield Finding(
                "warning",
                workload,
                f"It labels GPUs, and so does the DaemonSet {other.name} of {other.source}, {where}. {_CONSEQUENCE}",
                "Keep the one that has the plugin's config. To turn the operator's off, set spec.gfd.enabled to false, "
                "or label those nodes nvidia.com/gpu.deploy.gpu-feature-discovery=false.",
                [Prop("patch", '{"spec": {"gfd": {"enabled": False}}}', of="`NvidiaGpuOperator`")],
                [other],
            )
        else:
            problem = f"It labels GPUs, and so does {other}, {where}. {_CONSEQUENCE}"
            remedy = "Keep the one that has the plugin's config, or give each its own nodes."
            yield Finding("warning", workload, problem, remedy, ["gpu_feature_discovery", "pools"], [other])


def _empty_root(cluster: ClusterView, workload: Workload) -> Findings:
    by_reason: dict[str, list[Group]] = {}
    for group in reached(cluster, workload):
        if reason := driver_root.why_empty(cluster, driver_root.root_of(workload), group):
            by_reason.setdefault(reason, []).append(group)
    # CDI describes the files under that root. Any other strategy may get all it needs from NVIDIA's runtime.
    needs_root = any(map(settings.uses_cdi, _settings_in_use(cluster, workload).values()))
    severity: Severity = "error" if needs_root else "warning"
    for reason, groups in by_reason.items():
        problem = f"On {name_nodes(groups)} it {reason}."
        yield Finding(severity, workload, problem, driver_root.EMPTY_ROOT_REMEDY, driver_root.EMPTY_ROOT_PROPS)


def _takes_efa_devices(cluster: ClusterView, workload: Workload) -> bool:
    """Returns whether the plugin leaves MOFED at its default on a node that has EFA, or runs EFA's plugin."""
    plugins = [
        other for other in cluster.inventory.daemon_sets if other.program and EFA_RESOURCE in other.program.provides
    ]
    shared = (
        EFA.on(group.node) is Presence.PRESENT or any(map(group.fits, plugins)) for group in reached(cluster, workload)
    )
    has_efa = any(shared) if cluster.groups else bool(plugins)
    return has_efa and reading.turns_on_mofed_unasked(cluster.inventory, workload)


_MOFED_BY_DEFAULT = FaultyReleases(
    *MOFED_BY_DEFAULT,
    "MOFED is on by default, so GPU pods get every EFA device of their node, which EFA's plugin also hands out",
    "set MOFED_ENABLED to false",
    ["image", Prop("mofed", "False")],
    _takes_efa_devices,
)

CHECKS = (
    for_programs("missing-reference", missing_configs, PLUGIN, LABELLER, MPS_DAEMON),
    for_programs("wrong-node", _empty_root, PLUGIN),
    for_programs("idle-agent", unselected_configs, PLUGIN),
    for_programs("agent-config", _bad_settings, PLUGIN),
    for_programs("agent-config", without_cdi, PLUGIN),
    for_programs("agent-version", starts_on_wrong_config, PLUGIN),
    for_programs("second-agent", _second_labellers, LABELLER),
    _MOFED_BY_DEFAULT.of(PLUGIN),
)
