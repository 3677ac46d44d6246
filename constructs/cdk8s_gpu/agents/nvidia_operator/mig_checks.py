"""What the checks look for in the MIG layouts that nodes ask for, whoever wrote the manifests."""

import dataclasses

from cdk8s_gpu.agents.nvidia_operator import mig
from cdk8s_gpu.agents.nvidia_operator.gpu_models import is_virtual_machine, model_of
from cdk8s_gpu.agents.nvidia_operator.operands import MIG_MANAGER
from cdk8s_gpu.agents.nvidia_operator.releases import DEPLOY, GROUP
from cdk8s_gpu.agents.nvidia_operator.sections import is_on
from cdk8s_gpu.agents.nvidia_plugin.description import PLUGIN
from cdk8s_gpu.analysis.checks.base import ClusterView, name_nodes
from cdk8s_gpu.analysis.finding import Finding, Findings, Prop
from cdk8s_gpu.analysis.inventory import Object, Workload, env_value
from cdk8s_gpu.analysis.inventory.catalogue import image_path
from cdk8s_gpu.analysis.placement import Group

_LABEL = Prop("labels", of="the pool")
_MIXED = Prop("mig_strategy", '"mixed"', of="the plugin")


def faulty_layouts(cluster: ClusterView) -> Findings:
    """Reports layouts that nothing applies, that the MIG manager fails on, or that the plugin rejects."""
    faults: dict[tuple[str, Finding], list[Group]] = {}
    for group in cluster.groups:
        name = group.node.labels.get(mig.LAYOUT, mig.DISABLED)
        for fault in _faults(cluster, group):
            faults.setdefault((name, fault), []).append(group)
    for (name, fault), groups in faults.items():
        yield dataclasses.replace(fault, problem=f"The MIG layout {name} of {name_nodes(groups)} {fault.problem}.")


def _faults(cluster: ClusterView, group: Group) -> Findings:
    """Yields what is wrong with the layout of these nodes, each as a clause that follows the layout's name."""
    inventory, node = cluster.inventory, group.node
    running = [workload for workload in inventory.daemon_sets if group.runs(workload)]
    plugins = [workload for workload in running if workload.runs(PLUGIN)]
    manager = next(filter(_is_manager, running), None)
    policy = next(iter(inventory.of_kind(GROUP, "ClusterPolicy")), None)
    subject = policy or next(iter(plugins), None)
    layout = mig.layout_of(inventory, node)
    if subject is None or node.hardware.lacks("nvidia"):
        return
    if layout is None or layout.name == mig.DISABLED:
        config_map = mig.own_config_map(inventory)
        if manager and config_map and (fault := mig.own_layout(inventory, config_map, mig.DISABLED, node).fault):
            yield Finding("warning", subject, fault.problem, fault.remedy)  # The GPUs stay as they are, and work.
        return
    model = model_of(node)
    if (model and not model.profiles) or node.labels.get(mig.CAPABLE) == "false":
        problem = f"cannot be applied, since {f'the {model.title}' if model else 'the GPU'} has no MIG"
        yield Finding("error", subject, problem, "Take the label off these nodes.", [_LABEL])
    elif not manager:
        yield from _unapplied(cluster, group, policy, subject)
    elif not manager.by_operator:
        return  # Its config is not read.
    elif layout.fault:
        yield dataclasses.replace(layout.fault, subject=subject, props=[_LABEL])
    elif model and model.needs_reset and is_virtual_machine(node, model) and not _reboots(manager):
        problem = f"takes a reset of the {model.title} when MIG is first turned on, which a virtual machine may refuse"
        remedy = "Set WITH_REBOOT=true in spec.migManager.env. A node then reboots, undrained, when that step fails."
        yield Finding("warning", subject, problem, remedy, ["patch"])
    for plugin in plugins if manager else ():
        yield from _rejected(cluster, group, plugin, layout)


def _is_manager(workload: Workload) -> bool:
    images = (image_path(container.get("image", "")) for container in workload.containers)
    return workload.program is MIG_MANAGER or any(path.endswith("-mig-manager") for path in images)


def _reboots(manager: Workload) -> bool:
    return env_value(manager.agent_container, "WITH_REBOOT") == "true"


def _unapplied(cluster: ClusterView, group: Group, policy: Object | None, subject: Object | Workload) -> Findings:
    labels = group.labels.known
    declined = [key for key in (f"{DEPLOY}operands", f"{DEPLOY}mig-manager") if labels.get(key) == "false"]
    if policy is None:
        if not (group.platform and group.platform.own_gpu_operator) and mig.STATE not in labels:
            remedy = "Add NVIDIA's operator. If a MIG manager is installed in another way, waive this check."
            props = [Prop("NvidiaGpuOperator", is_construct=True)]
            yield Finding("error", subject, "is applied by nothing, since the input has no MIG manager", remedy, props)
    elif not is_on(policy.spec, "migManager"):
        problem = "is applied by nothing, since the MIG manager is turned off"
        remedy = "Turn migManager on, or take the label off these nodes."
        yield Finding("error", policy, problem, remedy, [Prop("mig_manager", "True"), _LABEL])
    elif declined:
        problem = f"is applied by nothing, since the nodes are labelled {declined[0]}=false"
        yield Finding("error", policy, problem, "Take one of the two labels off.", [_LABEL])
    elif labels.get(f"{DEPLOY}driver") and mig.CAPABLE not in labels and f"{DEPLOY}mig-manager" not in labels:
        problem = f"is applied by nothing, since nothing writes {mig.CAPABLE}, for which the MIG manager waits"
        remedy = "Run GPU Feature Discovery on these nodes."
        yield Finding("error", policy, problem, remedy, [Prop("gpu_feature_discovery", "True", of="the plugin")])


def _rejected(cluster: ClusterView, group: Group, plugin: Workload, layout: mig.Layout) -> Findings:
    strategy = mig.strategy_of(cluster.inventory, plugin, group.labels.known)
    reasons = [mig.why_not_single(gpus) for gpus in layout.outcomes]
    states = [instances for gpus in layout.outcomes for instances in gpus]
    if strategy == "single" and reasons and all(reasons):
        problem = f"{reasons[0]}, on which the plugin exits under the strategy single"
        remedy = "Use the strategy mixed, or a layout with one profile on all GPUs."
        yield Finding("error", plugin, problem, remedy, [_MIXED, _LABEL])
    elif strategy == "mixed" and states and all(instances == {} for instances in states):
        problem = "makes no instance, so the plugin offers nothing"
        yield Finding("error", plugin, problem, "Name a layout with a profile, such as all-balanced.", [_LABEL])
    elif strategy == "none" and any(instances is not None for instances in states):
        problem = "partitions the GPUs, and under the strategy none the plugin still offers them whole"
        yield Finding("warning", plugin, problem, "Use the strategy single or mixed.", [_MIXED])
