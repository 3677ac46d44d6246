"""AKS's node pools, from `az aks nodepool list`."""

from collections.abc import Iterator

from cdk8s_gpu.analysis.nodes.node import ARCH, OS
from cdk8s_gpu.analysis.nodes.pool_files.declaration import TEXTS, Declaration, new_pool, reading, required
from cdk8s_gpu.analysis.shapes import with_shape
from cdk8s_gpu.model.hardware import INSTANCE_TYPE
from cdk8s_gpu.model.manifests import Json, dig
from cdk8s_gpu.model.props import OMITTED
from cdk8s_gpu.model.vendors import NVIDIA
from cdk8s_gpu.model.versions import version_in
from cdk8s_gpu.platforms import AKS
from cdk8s_gpu.platforms._instance_types import azure_architecture, azure_vendor

_PREFIX = "kubernetes.azure.com/"
_SPOT_TAINT = f"{_PREFIX}scalesetpriority=spot:NoSchedule"
_POOL = {
    **dict.fromkeys(("vmSize", "mode", "osType", "osSku", "osSKU", "scaleSetPriority"), str),
    "nodeLabels": TEXTS,
    "nodeTaints": [str],
    "gpuProfile": {"driver": str, "nvidia": {"managementMode": str}},
}


def is_pool(data: Json) -> bool:
    return "vmSize" in data


def read_pool(data: Json) -> Iterator[Declaration]:
    name = required(with_shape(data, {"name": str}), "name")
    with reading(f"node pool {name}"):
        fields = with_shape(data, _POOL)
        size = required(fields, "vmSize")
        vendor = azure_vendor(size)
        system = fields.get("osSku") or fields.get("osSKU")
        is_spot = fields.get("scaleSetPriority", "").lower() == "spot"
        is_managed = (dig(fields, "gpuProfile", "nvidia", "managementMode") or "").lower() == "managed"
        declines_driver = (dig(fields, "gpuProfile", "driver") or "").lower() == "none"
        own = {
            "agentpool": name,
            "mode": fields.get("mode", "").lower(),
            "accelerator": vendor,
            "os-sku": system,
            "scalesetpriority": is_spot and "spot",
            "dcgm-exporter": is_managed and "enabled",
        }
        labels = {
            **fields.get("nodeLabels", {}),
            **{f"{_PREFIX}{key}": value for key, value in own.items() if value},
            "agentpool": name,
            INSTANCE_TYPE: size,
            ARCH: azure_architecture(size),
            OS: fields.get("osType", "Linux").lower(),
        }
        taints = list(fields.get("nodeTaints", ()))
        if is_spot:
            taints.append(_SPOT_TAINT)
        gets_driver = vendor == NVIDIA.name and not declines_driver  # AKS installs no other driver.
        pool = new_pool(
            name,
            labels=labels,
            taints=list(dict.fromkeys(taints)) or OMITTED,
            accelerator=vendor or False,
            os_image=system or OMITTED,
            has_driver=gets_driver if vendor else OMITTED,
            platform=AKS.replace(own_device_plugin=True) if is_managed else OMITTED,
        )
    version = data.get("currentOrchestratorVersion") or data.get("orchestratorVersion")
    yield Declaration(pool, AKS, version_in(version, 2))
