"""The facts of AMD's device plugin and node labeller, which are tags of one repository."""

import functools
import re

from cdk8s_gpu.agents.amd_plugin.resources import resources
from cdk8s_gpu.analysis.checks.base import ClusterView, for_programs
from cdk8s_gpu.analysis.descriptions import Job, Right
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Container, Description, Program, Workload, WrittenLabels, flag
from cdk8s_gpu.analysis.inventory.catalogue import image_path
from cdk8s_gpu.model.hardware import RESOURCES
from cdk8s_gpu.model.images import parse_image

_REPOSITORY, _VERSION = "docker.io/rocm/k8s-device-plugin", "1.31.0.9"

LABEL_NODES = (Right("", "nodes", "get list watch update"),)


def _is_amds_image(container: Container) -> bool:
    """A mirror may drop the vendor from the path. AMD's tags have four parts."""
    image = container.get("image", "")
    return image_path(image).endswith("-k8s-device-plugin") and bool(
        re.fullmatch(r"labeller-.*|\d+(\.\d+){3}", parse_image(image).tag)
        or {"amd", "amdgpu", "rocm"} & {*f"{image_path(image)}-{container.get('name')}".split("-")}
    )


def _is_labeller(container: Container) -> bool:
    return _is_amds_image(container) and parse_image(container["image"]).tag.startswith("labeller")


def _is_plugin(container: Container) -> bool:
    """Several vendors call their program k8s-device-plugin. AMD's is started from its directory, and reads /sys."""
    if container.get("command") and "./k8s-device-plugin" in (*container["command"], *container.get("args", ())):
        mounts = [mount.get("mountPath") for mount in container.get("volumeMounts", ())]
        return "/sys" in mounts or _is_amds_image(container)
    return _is_amds_image(container) and not _is_labeller(container)


def _bad_arguments(cluster: ClusterView, workload: Workload) -> Findings:
    container = workload.agent_container
    if not container.get("command") and next(iter(container.get("args", ())), "").startswith("-"):
        problem = "It has flags and no command. AMD's image has no entrypoint, so the first flag is run as a program."
        own_build = image_path(container.get("image", "")) != image_path(_REPOSITORY)
        yield Finding(
            "warning" if own_build else "error", workload, problem, "Set command to ./k8s-device-plugin.", ["command"]
        )
    naming = flag(workload.agent_arguments() or (), "resource_naming_strategy")
    if naming not in (None, "single", "mixed") and "$" not in str(naming):
        problem = f"Its resource_naming_strategy is {naming!r}, on which the plugin exits."
        yield Finding("error", workload, problem, "Use single or mixed.", ["resource_naming"])


_program = functools.partial(Program, needs="amd", architectures=("amd64",))
PLUGIN = _program(
    title="AMD plugin",
    job=Job.PLUGIN,
    provides=(RESOURCES["amd"],),
    resources=resources,
    image=f"{_REPOSITORY}:{_VERSION}",
    executable="k8s-device-plugin",
    shares_executable=True,
    recognises=_is_plugin,
)
LABELLER = _program(
    title="AMD's node labeller",
    job=Job.LABELLER,
    prop="node_labeller",
    image=f"{_REPOSITORY}:labeller-{_VERSION}",
    executable="k8s-node-labeller",
    recognises=_is_labeller,
    rights=lambda objects, workload: LABEL_NODES,
    writes=WrittenLabels(prefixes=("amd.com/gpu.", "beta.amd.com/gpu."), proof="amd.com/gpu.family"),
)
AGENT = Description(programs=(PLUGIN, LABELLER))

CHECKS = (for_programs("agent-config", _bad_arguments, PLUGIN),)
