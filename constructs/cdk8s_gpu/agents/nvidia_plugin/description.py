"""NVIDIA's device plugin, GPU Feature Discovery and MPS control daemon: three programs of one image."""

import functools
import re
from collections.abc import Mapping

from cdk8s_gpu.agents.nvidia_plugin import reading
from cdk8s_gpu.agents.nvidia_plugin.settings import full_resource_name
from cdk8s_gpu.analysis.descriptions import Job, Resource, Right
from cdk8s_gpu.analysis.inventory import (
    Container,
    Description,
    Objects,
    Program,
    Workload,
    WrittenLabels,
    dig,
    env_value,
    flag,
)
from cdk8s_gpu.analysis.inventory.catalogue import image_path
from cdk8s_gpu.model import Json, Version, tag_of
from cdk8s_gpu.model.images import parse_image
from cdk8s_gpu.model.vendors import NVIDIA

VERSION: Version = (0, 20, 2)
REPOSITORY = "nvcr.io/nvidia/k8s-device-plugin"
MPS_CAPABLE = "nvidia.com/mps.capable"

EARLY_DEFAULT_SINCE: Version = (0, 18, 2)
"""From this release the config manager links the default config before it has read its node's label."""
MOFED_BY_DEFAULT: tuple[Version, Version] = (0, 19, 0), (0, 19, 3)
"""The first release that gives pods the InfiniBand devices unasked, and the first that no longer does."""

CHOOSE_CONFIG = (Right("", "nodes", "get list watch", spare="get"),)
"""The rights that the config manager needs to follow its node's label."""
WRITE_FEATURES = (
    # Under OwnerReferencesPermissionEnforcement, a new pod needs `delete` to make itself the object's owner.
    Right(
        "nfd.k8s-sigs.io",
        "nodefeatures",
        "get list watch create update delete",
        spare="list watch delete",
        namespaced=True,
    ),
    Right("", "pods", "get", spare="get", namespaced=True),
)

_GPU_FACTS = ("product", "count", "memory", "family", "machine", "mode", "replicas", "sharing-strategy")
_LABELS = (*(f"gpu.{fact}" for fact in (*_GPU_FACTS, "compute.major", "compute.minor")), "mig.capable", "vgpu.present")
_PREFIXES = ("cuda.", "gfd.", "gpu.clique", "mig.strategy", "mig-", "vgpu.")
_GPU = NVIDIA.resource
_SHARING = {"mps": "MPS", "timeSlicing": "time-sliced"}
"""The names of the two ways to share. Where a config has both, the first wins."""


def _is_mirrored_plugin(container: Container) -> bool:
    """Recognises the plugin by its tag or its name, since a mirror may drop the vendor from the image's path."""
    image = container.get("image", "")
    return image_path(image).endswith("-k8s-device-plugin") and (
        bool(re.fullmatch(r"v0\.\d\d\.\d+(-.*)?", parse_image(image).tag))
        or "nvidia" in f"{image_path(image)}-{container.get('name')}".split("-")
    )


def _sharing_labels(objects: Objects, workload: Workload, labels: Mapping[str, str]) -> dict[str, str]:
    strategy = reading.sharing_strategy(objects, workload, labels)
    capable = str(strategy == "mps").lower()
    return {"nvidia.com/gpu.sharing-strategy": strategy, MPS_CAPABLE: capable} if strategy else {}


def _without_mps(objects: Objects, workload: Workload, labels: Mapping[str, str]) -> str:
    asked_for = reading.sharing_strategy(objects, workload, labels) == "mps"
    return "" if asked_for else "no config in the input asks for MPS here"


def _rights(objects: Objects, workload: Workload) -> tuple[Right, ...]:
    return CHOOSE_CONFIG if reading.config_manager(workload) else ()


def _labellers_rights(objects: Objects, workload: Workload) -> tuple[Right, ...]:
    """Returns GPU Feature Discovery's rights. From v0.19.0 it writes a NodeFeature by default, and not a file."""
    chosen = flag(workload.agent_arguments() or (), "use-node-feature-api")
    if chosen is None:
        chosen = env_value(workload.agent_container, "GFD_USE_NODE_FEATURE_API") or None
    uses_api = workload.agent_version() >= (0, 19) if chosen is None else chosen.lower() not in ("false", "0")
    return (*_rights(objects, workload), *(WRITE_FEATURES if uses_api else ()))


def _resources(objects: Objects, workload: Workload, labels: Mapping[str, str]) -> list[Resource] | None:
    """Returns the resources that the plugin advertises on a node, or None if that node's config is not known."""
    config = reading.nvidia_config(objects, workload, labels)
    if config is None:
        return None
    container = workload.agent_container
    mig = (
        flag(workload.agent_arguments() or (), "mig-strategy")
        or env_value(container, "MIG_STRATEGY")
        or dig(config, "flags", "migStrategy")
    )
    found = [Resource(_GPU, every_gpu=env_value(container, "NVIDIA_VISIBLE_DEVICES") in (None, "all"))]
    if mig == "single":
        found = [Resource(_GPU, note="one for each MIG device, where MIG is on")]
    elif mig == "mixed":
        found = [Resource(_GPU, note="GPUs without MIG"), Resource("nvidia.com/mig-*", note="one for each MIG profile")]
    return _shared(found, config, mixed=mig == "mixed")


def _shared(found: list[Resource], config: Json, mixed: bool) -> list[Resource] | None:
    """Applies the config's sharing to the resources. Returns None if the plugin would not accept the config."""
    kind = next((kind for kind in _SHARING if dig(config, "sharing", kind, "resources")), None)
    if kind is None:
        return found
    settings, by_name = config["sharing"][kind], {resource.name: resource for resource in found}
    if not isinstance(settings["resources"], list):
        return None
    for entry in settings["resources"]:
        name, replicas = dig(entry, "name"), dig(entry, "replicas")
        if not (isinstance(name, str) and type(replicas) is int and replicas >= 2):
            return None
        name = full_resource_name(name)
        if name in by_name or (mixed and name.startswith("nvidia.com/mig-")):
            advertised = f"{name}.shared" if settings.get("renameByDefault") is True else name
            whole = by_name.get(name, Resource(name))
            by_name[name] = whole._replace(name=advertised, replicas=replicas, sharing=_SHARING[kind])
    return sorted(by_name.values())


_program = functools.partial(
    Program,
    needs="nvidia",
    image=f"{REPOSITORY}:{tag_of(VERSION)}",
    config_label=reading.config_label,
    rights=_rights,
)
PLUGIN = _program(
    title="NVIDIA plugin",
    job=Job.PLUGIN,
    provides=(NVIDIA.resource,),
    resources=_resources,
    executable="nvidia-device-plugin",
    image_names=("nvidia-device-plugin", "nvidia-k8s-device-plugin"),
    recognises=_is_mirrored_plugin,
    settings_since=reading.settings_since,
)
LABELLER = _program(
    title="GPU Feature Discovery",
    job=Job.LABELLER,
    prop="gpu_feature_discovery",
    executable="gpu-feature-discovery",
    image_names=("gpu-feature-discovery",),
    rights=_labellers_rights,
    writes=WrittenLabels(
        keys=(*(f"nvidia.com/{key}" for key in _LABELS), MPS_CAPABLE),
        prefixes=tuple(f"nvidia.com/{prefix}" for prefix in _PREFIXES),
        proof="nvidia.com/gpu.product",
        through_nfd=True,
        configured=(MPS_CAPABLE,),
        values=_sharing_labels,
        operator_kind=("nvidia.com", "ClusterPolicy"),
    ),
)
MPS_DAEMON = _program(
    title="MPS daemon",
    job=Job.MPS,
    prop="mps_control_daemon",
    executable="mps-control-daemon",
    idle_reason=_without_mps,
)
AGENT = Description(programs=(PLUGIN, LABELLER, MPS_DAEMON))
