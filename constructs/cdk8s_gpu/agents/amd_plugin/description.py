"""The facts of AMD's device plugin and node labeller, which are tags of one repository."""

import functools
import re
from collections.abc import Mapping

from cdk8s_gpu.analysis.descriptions import Job, Resource, Right
from cdk8s_gpu.analysis.inventory import Container, Description, Objects, Program, Workload, WrittenLabels, dig, flag
from cdk8s_gpu.analysis.inventory.catalogue import image_path
from cdk8s_gpu.model.images import parse_image
from cdk8s_gpu.model.vendors import AMD

REPOSITORY, _VERSION = "docker.io/rocm/k8s-device-plugin", "1.31.0.10"

LABEL_NODES = (Right("", "nodes", "get list watch update"),)

NAMING_FLAG = "resource_naming_strategy"


def _is_amds_image(container: Container) -> bool:
    """Tells AMD's image by a word in its path or the container's name, or by a tag of AMD's form.

    A mirror may drop the vendor from the path, but keeps the tag, which has four parts.
    """
    image = container.get("image", "")
    path = image_path(image)
    if not path.endswith("-k8s-device-plugin"):
        return False
    if re.fullmatch(r"labeller-.*|\d+(\.\d+){3}", parse_image(image).tag):
        return True
    words = f"{path}-{container.get('name')}".split("-")
    return any(word in words for word in ("amd", "amdgpu", "rocm"))


def _is_labeller(container: Container) -> bool:
    return _is_amds_image(container) and parse_image(container["image"]).tag.startswith("labeller")


def _is_plugin(container: Container) -> bool:
    """Tells AMD's plugin from other vendors' programs that are called k8s-device-plugin.

    AMD's is started from its own directory, and reads /sys.
    """
    if container.get("command") and "./k8s-device-plugin" in (*container["command"], *container.get("args", ())):
        mounts = [mount.get("mountPath") for mount in container.get("volumeMounts", ())]
        return "/sys" in mounts or _is_amds_image(container)
    return _is_amds_image(container) and not _is_labeller(container)


def _resources(objects: Objects, workload: Workload, labels: Mapping[str, str]) -> list[Resource]:
    """Returns the resources that the plugin advertises. Their amounts depend on partitions, which no manifest shows."""
    of_operator = dig(workload.source.original, "spec", "devicePlugin", "devicePluginArguments", NAMING_FLAG)
    if (of_operator or flag(workload.agent_arguments() or (), NAMING_FLAG)) == "mixed":
        partitions = Resource("amd.com/*", note="one for each kind of partition, such as cpx_nps4")
        return [Resource(AMD.resource, note="only for GPUs that are not named by partition"), partitions]
    return [Resource(AMD.resource, note="one for each GPU, or for each partition")]


_program = functools.partial(Program, needs="amd", architectures=("amd64",))
PLUGIN = _program(
    title="AMD plugin",
    job=Job.PLUGIN,
    provides=(AMD.resource,),
    resources=_resources,
    image=f"{REPOSITORY}:{_VERSION}",
    executable="k8s-device-plugin",
    shares_executable=True,
    recognises=_is_plugin,
)
LABELLER = _program(
    title="AMD's node labeller",
    job=Job.LABELLER,
    prop="node_labeller",
    image=f"{REPOSITORY}:labeller-{_VERSION}",
    executable="k8s-node-labeller",
    recognises=_is_labeller,
    rights=lambda objects, workload: LABEL_NODES,
    writes=WrittenLabels(prefixes=("amd.com/gpu.", "beta.amd.com/gpu."), proof="amd.com/gpu.family"),
)
AGENT = Description(programs=(PLUGIN, LABELLER))
