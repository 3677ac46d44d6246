"""GKE's node pools, from `gcloud container node-pools list --format json`."""

from collections.abc import Iterator

from cdk8s_gpu.analysis.shapes import with_shape
from cdk8s_gpu.model.errors import ConfigError, shown
from cdk8s_gpu.model.hardware import ARCH, INSTANCE_TYPE, OS
from cdk8s_gpu.model.manifests import Json, dig
from cdk8s_gpu.model.props import OMITTED
from cdk8s_gpu.model.vendors import NVIDIA
from cdk8s_gpu.model.versions import version_in
from cdk8s_gpu.platforms import GKE
from cdk8s_gpu.platforms._instance_types import google_architecture, vendors_of_type
from cdk8s_gpu.pool_files.declaration import (
    TAINTS,
    TEXTS,
    VERSION,
    Declaration,
    cloud_taints,
    new_pool,
    only,
    reading,
    required,
)

_PREFIX = "cloud.google.com/gke-"
_ACCELERATOR = {
    "acceleratorType": str,
    "acceleratorCount": (str, int),
    "gpuPartitionSize": str,
    "gpuDriverInstallationConfig": {"gpuDriverVersion": str},
    "gpuSharingConfig": {"gpuSharingStrategy": str, "maxSharedClientsPerGpu": (str, int)},
}
_CONFIG = {
    "machineType": str,
    "imageType": str,
    "spot": bool,
    "labels": TEXTS,
    "taints": TAINTS,
    "accelerators": [_ACCELERATOR],
    "taintConfig": {"architectureTaintBehavior": str},
}
_POOL = {"name": str, "version": VERSION, "config": _CONFIG}
_SYSTEMS = {"cos": "Container-Optimized OS", "ubuntu": "Ubuntu", "windows": "Windows"}


def is_pool(data: Json) -> bool:
    return dig(data, "config", "machineType") is not None


def pool_as_read(data: Json) -> Json:
    kept: Json = only(data, _POOL)
    return kept


def read_pool(data: Json) -> Iterator[Declaration]:
    name = required(with_shape(data, {"name": str}), "name")
    with reading(f"node pool {name}"):
        config = with_shape(data, _POOL)["config"]
        gpus: Json = next(iter(config.get("accelerators", ())), {})
        system = config.get("imageType", "").partition("_")[0].lower()
        labels = {**config.get("labels", {}), **_labels(name, config, gpus, system)}
        has_gpus = bool(gpus or vendors_of_type(config["machineType"]))
        # A taint with no effect has none on scheduling.
        taints = cloud_taints(t for t in config.get("taints", ()) if t.get("effect") != "EFFECT_UNSPECIFIED")
        keys = {taint.get("key") for taint in taints}
        assumed = list(GKE.gpu_taints) if has_gpus and NVIDIA.resource not in keys else []
        tainted_arm = labels[ARCH] == "arm64" and dig(config, "taintConfig", "architectureTaintBehavior") != "NONE"
        by_arch = [f"{ARCH}=arm64:NoSchedule"] if tainted_arm and ARCH not in keys else []
        driver = dig(gpus, "gpuDriverInstallationConfig", "gpuDriverVersion")
        pool = new_pool(
            name,
            labels=labels,
            taints=[*taints, *assumed, *by_arch] or OMITTED,
            accelerator=has_gpus and NVIDIA.name,
            gpu_count=_count(gpus.get("acceleratorCount")),
            os_image=_SYSTEMS.get(system, OMITTED),
            has_driver=driver != "INSTALLATION_DISABLED" if driver else OMITTED,
        )
    assumption = f"Node pool {name} has GPUs and lists no GPU taint. GKE may add {GKE.gpu_taints[0]}, so it is assumed."
    yield Declaration(pool, GKE, version_in(data.get("version"), 2), assumption if assumed else "")


def _labels(name: str, config: Json, gpus: Json, system: str) -> dict[str, str]:
    driver = dig(gpus, "gpuDriverInstallationConfig", "gpuDriverVersion")
    sharing = gpus.get("gpuSharingConfig", {})
    own = {
        "nodepool": name,
        "accelerator": gpus.get("acceleratorType"),
        "gpu-driver-version": driver in ("DEFAULT", "LATEST") and driver.lower(),
        "gpu-partition-size": gpus.get("gpuPartitionSize"),
        "gpu-sharing-strategy": sharing.get("gpuSharingStrategy", "").lower().replace("_", "-"),
        "max-shared-clients-per-gpu": sharing.get("maxSharedClientsPerGpu"),
        "os-distribution": system in ("cos", "ubuntu") and system,
        "spot": config.get("spot") and "true",
    }
    return {
        INSTANCE_TYPE: config["machineType"],
        ARCH: google_architecture(config["machineType"]),
        OS: "windows" if system == "windows" else "linux",
        **{f"{_PREFIX}{key}": str(value) for key, value in own.items() if value},
    }


def _count(value: str | int | None) -> object:
    """Returns the number of GPUs, which the API gives as text."""
    if value is not None and not (str(value).isdecimal() and len(str(value)) < 10):
        raise ConfigError(f"acceleratorCount is {shown(value)}. Give a whole number.")
    return int(value or 0) or OMITTED
