"""Whether an exporter's settings fit the way in which its nodes' GPUs are handed out, so that series name their pod."""

from cdk8s_gpu.agents.dcgm_exporter import settings
from cdk8s_gpu.agents.gke_plugin.description import PLUGIN as GKE_PLUGIN
from cdk8s_gpu.agents.nvidia_plugin.checks import nvidia_config, sharing_strategy
from cdk8s_gpu.agents.nvidia_plugin.description import PLUGIN as NVIDIA_PLUGIN
from cdk8s_gpu.analysis.checks.base import ClusterView
from cdk8s_gpu.analysis.checks.shared_nodes import meeting, reached
from cdk8s_gpu.analysis.descriptions import Job
from cdk8s_gpu.analysis.finding import Finding, Findings, Prop
from cdk8s_gpu.analysis.inventory import Program, Workload, dig
from cdk8s_gpu.analysis.placement import Group


def unnamed_workloads(cluster: ClusterView, exporter: Workload) -> Findings:
    if settings.KUBERNETES.is_on_in(exporter):
        yield from _other_ids(cluster, exporter)
        yield from _unseen_sharing(cluster, exporter)
        yield from _unseen_claims(cluster, exporter)


def _nvidias(cluster: ClusterView, job: Job) -> list[Workload]:
    workloads = (*cluster.inventory.workloads, *cluster.inventory.daemon_sets)  # The latter has the operands too.
    return [workload for workload in dict.fromkeys(workloads) if workload.job == job and workload.vendor == "nvidia"]


def _named(workload: Workload) -> str:
    return f"the operator's {workload.name}" if workload.by_operator else str(workload)


def _set(exporter: Workload, *assignments: str) -> str:
    return f"Set {' and '.join(assignments)}{' in spec.dcgmExporter.env' if exporter.by_operator else ''}"


def _plugins_beside(cluster: ClusterView, exporter: Workload, program: Program) -> list[Workload]:
    """With no nodes to go by, the only plugin and the only exporter are taken to be for the same GPUs."""
    plugins, exporters = _nvidias(cluster, Job.PLUGIN), _nvidias(cluster, Job.METRICS)
    paired = not cluster.groups and len(plugins) == len(exporters) == 1
    alike = (plugin for plugin in plugins if plugin.program and plugin.program.title == program.title)
    return [plugin for plugin in alike if paired or meeting(cluster, plugin, exporter)]


def _other_ids(cluster: ClusterView, exporter: Workload) -> Findings:
    plugins = ((GKE_PLUGIN, "device-name"), (NVIDIA_PLUGIN, "uid"))
    owners = [(_named(one), ids) for program, ids in plugins for one in _plugins_beside(cluster, exporter, program)]
    served: list[Group | None] = [group for group in reached(cluster, exporter) if group.has_platform_plugin()]
    for group in served or ([] if owners or cluster.groups else [None]):
        if (platform := cluster.platform_of(exporter, group)) and platform.own_device_plugin:
            owners.append((f"{platform.name}'s own plugin", platform.own_device_plugin_ids))
    actual = settings.ID_TYPE.value_in(exporter, "uid")
    subject = "Its exporter" if exporter.by_operator else "It"
    for owner, ids in dict.fromkeys(owners):
        if actual in ("uid", "device-name") and ids != actual:
            problem = (
                f"{subject} matches GPUs to pods by {actual}, and {owner} names them by {ids}. "
                "Its series will name no pod."
            )
            remedy = _set(exporter, f"{settings.ID_TYPE.variable}={ids}")
            remedy += ", with one exporter for the nodes of each plugin."
            yield Finding("warning", exporter, problem, remedy, ["gpu_id_type"])


def _unseen_sharing(cluster: ClusterView, exporter: Workload) -> Findings:
    inventory, names = cluster.inventory, settings.RESOURCE_NAMES.value_in(exporter)
    for plugin in _plugins_beside(cluster, exporter, NVIDIA_PLUGIN):
        nodes = [group.node.labels for group in reached(cluster, exporter) if group.fits(plugin)] or [{}]
        shared = [labels for labels in nodes if sharing_strategy(inventory, plugin, labels) not in (None, "none")]
        configs = [nvidia_config(inventory, plugin, labels) for labels in shared]
        renamed = any(dig(one, "sharing", way, "renameByDefault") for one in configs for way in ("mps", "timeSlicing"))
        missing = (
            [f"{settings.VIRTUAL_GPUS.variable}=true"] if settings.VIRTUAL_GPUS.is_on_in(exporter) is False else []
        )
        if renamed and names is not None and settings.SHARED_RESOURCE not in names:
            missing.append(f"{settings.RESOURCE_NAMES.variable}={settings.SHARED_RESOURCE}")
        if shared and missing:
            sharer = f"The operator's {plugin.name}" if plugin.by_operator else str(plugin)
            reader = _named(exporter) if exporter.by_operator else "this exporter"
            problem = f"{sharer} shares GPUs among pods, and {reader} will not name each of those pods."
            yield Finding("warning", exporter, problem, f"{_set(exporter, *missing)}.", [Prop("shared_gpus", "True")])


def _unseen_claims(cluster: ClusterView, exporter: Workload) -> Findings:
    """The driver may serve only some nodes, so one exporter that reads claims is taken to be theirs."""
    claimable = cluster.inventory.find("resource.k8s.io", "DeviceClass", "", "gpu.nvidia.com")
    if claimable and all(settings.DRA.is_on_in(workload) is False for workload in _nvidias(cluster, Job.METRICS)):
        series = "its exporter's series" if exporter.by_operator else "its series"
        problem = f"Pods can claim GPUs through the DeviceClass gpu.nvidia.com, and {series} will not name them."
        remedy = _set(exporter, f"{settings.DRA.variable}=true") + ", and let it read pods and ResourceSlices."
        instead = (
            [Prop("MetricsExporter", is_construct=True), Prop("dra", "True", of="its exporter")]
            if exporter.by_operator
            else []
        )
        remedy += " Or turn that exporter off, and run your own." if instead else ""
        yield Finding("warning", exporter, problem, remedy, [Prop("dra", "True"), *instead])
