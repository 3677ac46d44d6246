"""The facts of NVIDIA's GPU Operator and of its custom resources."""

from collections.abc import Iterator, Sequence

from cdk8s_gpu.agents.nvidia_operator import sections
from cdk8s_gpu.agents.nvidia_operator.operands import DRIVER_OWNER, PRESENT, GpuOperator
from cdk8s_gpu.agents.nvidia_operator.pool_facts import partitioned, pool_facts
from cdk8s_gpu.agents.nvidia_operator.releases import DEPLOY, GROUP, NEWEST, SERIES, release_in
from cdk8s_gpu.agents.nvidia_operator.rights import rights
from cdk8s_gpu.analysis.descriptions import Job
from cdk8s_gpu.analysis.finding import Prop
from cdk8s_gpu.analysis.inventory import CustomResource, Description, Objects, Program, Workload, WrittenLabels
from cdk8s_gpu.analysis.inventory.operators import Operator
from cdk8s_gpu.analysis.shapes import shape_of_view
from cdk8s_gpu.analysis.views import Toleration, Variable

LABELS = WrittenLabels(
    (PRESENT,),
    (DEPLOY, DRIVER_OWNER),
    by_hand=True,
    on_all_nodes={series.client_label: f"{DEPLOY}operands" for series in SERIES.values()},
    operator_kind=(GROUP, "ClusterPolicy"),
    opt_out="false",
)
OPERATOR = Program(
    title="GPU Operator",
    job=Job.CONTROLLER,
    prop="controller",
    image=NEWEST.images["operator"],
    image_names=("gpu-operator",),
    writes=LABELS,
    runtime_classes=("nvidia", "nvidia-cdi", "nvidia-legacy"),
    rights=lambda objects, workload: rights((release_in(objects) or NEWEST).series),
)


def _operators(objects: Objects, workloads: Sequence[Workload]) -> Iterator[Operator]:
    if objects.of_kind(GROUP, "ClusterPolicy") or objects.of_kind(GROUP, "NVIDIADriver"):
        yield GpuOperator(OPERATOR, objects, workloads)


_TOLERATIONS = [shape_of_view(Toleration)]
_SECTION = {"enabled": bool, "hostNetwork": bool, "env": [shape_of_view(Variable)]}
_UPGRADES = {"autoUpgrade": bool, "maxParallelUpgrades": int, "waitForCompletion": {"podSelector": str}}
_POLICY = dict.fromkeys((*sections.SECTIONS, "psa"), _SECTION) | {
    "cdi": {"nriPluginEnabled": bool},
    "daemonsets": {"tolerations": _TOLERATIONS, "priorityClassName": str, "labels": dict, "annotations": dict},
    "devicePlugin": _SECTION | {"config": {"name": str, "default": str}},
    "driver": _SECTION | {"useNvidiaDriverCRD": bool, "upgradePolicy": _UPGRADES},
    "operator": {"runtimeClass": str},
    "sandboxWorkloads": {"enabled": bool, "defaultWorkload": str},
}
_DRIVER = {
    "default": bool,
    "nodeSelector": {str: str},
    "tolerations": _TOLERATIONS,
    "priorityClassName": str,
    "upgradePolicy": _UPGRADES,
}
_PROPS: dict[str, Prop | str] = {
    "extra_tolerations": "extra_tolerations",
    "driver": Prop("driver", "False"),
    "plugin": Prop("plugin", "False"),
    "image": Prop("overrides", of="the cluster's `Images`"),
    "device_list_strategy": Prop("device_list_strategy", of="the plugin"),
    "driver_version": "driver_version",
    "drivers": "drivers",
    "gpudirect_rdma": Prop("gpudirect_rdma", '"host"'),
    "configs": "plugin",
    "shared_gpus": "patch",
    "gpu_id_type": "patch",
    "dra": Prop("metrics_exporter", "False"),
}
AGENT = Description(
    programs=(OPERATOR,),
    namespace="gpu-operator",
    custom_resources=[
        CustomResource(
            GROUP, kind, shape, props=_PROPS, images=sections.pulled_images, image_notes=sections.suffix_notes
        )
        for kind, shape in (("ClusterPolicy", _POLICY), ("NVIDIADriver", _DRIVER))
    ],
    operators=_operators,
    pool_facts=pool_facts,
    partitioned=partitioned,
)
