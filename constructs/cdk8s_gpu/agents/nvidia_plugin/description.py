"""NVIDIA's device plugin, GPU Feature Discovery and MPS control daemon: three programs of one image."""

import functools
import re
from collections.abc import Mapping

from cdk8s_gpu.agents.efa_plugin.nodes import EFA
from cdk8s_gpu.agents.nvidia_plugin import checks, config_faults, driver_root, reading
from cdk8s_gpu.agents.nvidia_plugin.labellers import second_labellers
from cdk8s_gpu.agents.nvidia_plugin.resources import resources
from cdk8s_gpu.analysis.checks.agent_version import FaultyReleases
from cdk8s_gpu.analysis.checks.base import ClusterView, for_programs
from cdk8s_gpu.analysis.checks.shared_nodes import reached
from cdk8s_gpu.analysis.descriptions import Job, Presence, Right
from cdk8s_gpu.analysis.finding import Prop
from cdk8s_gpu.analysis.inventory import (
    Container,
    Description,
    Objects,
    Program,
    Workload,
    WrittenLabels,
    env_value,
    flag,
)
from cdk8s_gpu.analysis.inventory.catalogue import image_path
from cdk8s_gpu.model import Version, tag_of
from cdk8s_gpu.model.hardware import EFA_RESOURCE, RESOURCES
from cdk8s_gpu.model.images import parse_image

VERSION: Version = (0, 20, 0)
REPOSITORY = "nvcr.io/nvidia/k8s-device-plugin"
MPS_CAPABLE = "nvidia.com/mps.capable"

CHOOSE_CONFIG = (Right("", "nodes", "get list watch", spare="get"),)
"""What the config manager needs, to follow its node's label."""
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


def _is_mirrored_plugin(container: Container) -> bool:
    """A mirror may drop the vendor from the path. NVIDIA's tags are v0.x.y."""
    image = container.get("image", "")
    return image_path(image).endswith("-k8s-device-plugin") and (
        bool(re.fullmatch(r"v0\.\d\d\.\d+(-.*)?", parse_image(image).tag))
        or "nvidia" in f"{image_path(image)}-{container.get('name')}".split("-")
    )


def _sharing_labels(objects: Objects, workload: Workload, labels: Mapping[str, str]) -> dict[str, str]:
    strategy = checks.sharing_strategy(objects, workload, labels)
    capable = str(strategy == "mps").lower()
    return {"nvidia.com/gpu.sharing-strategy": strategy, MPS_CAPABLE: capable} if strategy else {}


def _without_mps(objects: Objects, workload: Workload, labels: Mapping[str, str]) -> str:
    asked_for = checks.sharing_strategy(objects, workload, labels) == "mps"
    return "" if asked_for else "no config in the input asks for MPS here"


def _takes_efa_devices(cluster: ClusterView, workload: Workload) -> bool:
    """A node is known to have EFA by its own signs, or because EFA's plugin runs there."""
    plugins = [
        other for other in cluster.inventory.daemon_sets if other.program and EFA_RESOURCE in other.program.provides
    ]
    shared = (
        EFA.on(group.node) is Presence.PRESENT or any(map(group.fits, plugins)) for group in reached(cluster, workload)
    )
    has_efa = any(shared) if cluster.groups else bool(plugins)
    return has_efa and reading.turns_on_mofed_unasked(cluster.inventory, workload)


def _rights(objects: Objects, workload: Workload) -> tuple[Right, ...]:
    return CHOOSE_CONFIG if checks.config_manager(workload) else ()


def _labellers_rights(objects: Objects, workload: Workload) -> tuple[Right, ...]:
    """It writes a NodeFeature by default from v0.19.0, and otherwise a file for NFD's worker."""
    chosen = flag(workload.agent_arguments() or (), "use-node-feature-api")
    if chosen is None:
        chosen = env_value(workload.agent_container, "GFD_USE_NODE_FEATURE_API") or None
    uses_api = workload.agent_version() >= (0, 19) if chosen is None else chosen.lower() not in ("false", "0")
    return (*_rights(objects, workload), *(WRITE_FEATURES if uses_api else ()))


_MOFED_BY_DEFAULT = FaultyReleases(
    (0, 19, 0),
    (0, 19, 3),
    "MOFED is on by default, so GPU pods get every EFA device of their node, which EFA's plugin also hands out",
    "set MOFED_ENABLED to false",
    ["image", Prop("mofed", "False")],
    _takes_efa_devices,
)
_program = functools.partial(
    Program,
    needs="nvidia",
    image=f"{REPOSITORY}:{tag_of(VERSION)}",
    config_label=checks.config_label,
    rights=_rights,
)
PLUGIN = _program(
    title="NVIDIA plugin",
    job=Job.PLUGIN,
    provides=(RESOURCES["nvidia"],),
    resources=resources,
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

CHECKS = (
    for_programs("missing-reference", checks.missing_configs, *AGENT.programs),
    for_programs("wrong-node", driver_root.empty_root, PLUGIN),
    for_programs("idle-agent", checks.unselected_configs, PLUGIN),
    for_programs("agent-config", functools.partial(config_faults.bad_settings, VERSION), PLUGIN),
    for_programs("second-agent", second_labellers, LABELLER),
    _MOFED_BY_DEFAULT.of(PLUGIN),
)
