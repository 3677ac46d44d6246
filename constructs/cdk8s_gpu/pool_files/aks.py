"""AKS's node pools, from `az aks nodepool list`."""

from collections.abc import Iterator

from cdk8s_gpu.analysis.shapes import with_shape
from cdk8s_gpu.model.errors import ConfigError
from cdk8s_gpu.model.hardware import ARCH, INSTANCE_TYPE, OS
from cdk8s_gpu.model.manifests import Json, dig
from cdk8s_gpu.model.props import OMITTED
from cdk8s_gpu.model.vendors import NVIDIA
from cdk8s_gpu.model.versions import version_in
from cdk8s_gpu.platforms import AKS
from cdk8s_gpu.platforms._instance_types import azure_architecture, azure_vendor
from cdk8s_gpu.pool_files.declaration import (
    TEXTS,
    VERSION,
    Declaration,
    new_pool,
    only,
    reading,
    required,
)

_PREFIX = "kubernetes.azure.com/"
_SPOT_TAINT = f"{_PREFIX}scalesetpriority=spot:NoSchedule"
_SIZES = {"size": str, "sizes": [str]}
_POOL = {
    **dict.fromkeys(("currentOrchestratorVersion", "orchestratorVersion"), VERSION),
    **dict.fromkeys(("name", "vmSize", "mode", "osType", "osSku", "osSKU", "scaleSetPriority"), str),
    "nodeLabels": TEXTS,
    "nodeTaints": [str],
    "gpuProfile": {"driver": str, "nvidia": {"managementMode": str}},
}


def is_pool(data: Json) -> bool:
    return "vmSize" in data or "virtualMachinesProfile" in data


def pool_as_read(data: Json) -> Json:
    scale = {"manual": [{"size": size} for size in _sizes(data)]}
    return {**only(data, _POOL), **({} if data.get("vmSize") else {"virtualMachinesProfile": {"scale": scale}})}


def read_pool(data: Json) -> Iterator[Declaration]:
    name = required(with_shape(data, {"name": str}), "name")
    with reading(f"node pool {name}"):
        fields = with_shape(data, _POOL)
        sizes = _sizes(fields)
        vendors = set(map(azure_vendor, sizes))
        is_mixed = len(vendors) > 1
        vendor = None if is_mixed else azure_vendor(sizes[0])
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
            **({INSTANCE_TYPE: sizes[0]} if len(sizes) == 1 else {}),
            ARCH: azure_architecture(sizes[0]),
            OS: fields.get("osType", "Linux").lower(),
        }
        taints = list(fields.get("nodeTaints", ()))
        if is_spot:
            taints.append(_SPOT_TAINT)
        gets_driver = NVIDIA.name in vendors and not declines_driver  # AKS installs no other driver.
        pool = new_pool(
            name,
            labels=labels,
            taints=list(dict.fromkeys(taints)) or OMITTED,
            accelerator=OMITTED if is_mixed else vendor or False,
            requirements=[{"key": INSTANCE_TYPE, "operator": "In", "values": sizes}] if len(sizes) > 1 else OMITTED,
            os_image=system or OMITTED,
            has_driver=gets_driver if any(vendors) else OMITTED,
            platform=AKS.replace(own_device_plugin=True) if is_managed else OMITTED,
        )
    version = data.get("currentOrchestratorVersion") or data.get("orchestratorVersion")
    yield Declaration(pool, AKS, version_in(version, 2))


def _sizes(data: Json) -> list[str]:
    """Returns the pool's size. A pool of the type VirtualMachines has none of its own, and lists them by scale."""
    if data.get("vmSize"):
        return [data["vmSize"]]
    sizes: list[str] = []
    for mode in ("manual", "autoscale"):
        profiles = dig(data, "virtualMachinesProfile", "scale", mode) or []
        profiles = profiles if isinstance(profiles, list) else [profiles]
        for profile in with_shape({mode: profiles}, {mode: [_SIZES]})[mode]:
            sizes += filter(None, [profile.get("size"), *profile.get("sizes", ())])
    if not sizes:
        raise ConfigError("it has no `vmSize`, and no size in `virtualMachinesProfile`. Give its whole description.")
    return list(dict.fromkeys(sizes))
