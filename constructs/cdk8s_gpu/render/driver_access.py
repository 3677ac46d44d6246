"""How a pod that requests no GPU gets at the NVIDIA driver."""

from dataclasses import dataclass
from typing import NamedTuple

from cdk8s_gpu.model import Json
from cdk8s_gpu.model.platform import DriverLayout
from cdk8s_gpu.render.builders import env, host_volume, mount
from cdk8s_gpu.render.target import Fact, Target

DRIVER_MOUNT = "/usr/local/nvidia"
_IMAGE_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


@dataclass(frozen=True)
class DriverUser(Fact):
    """The namespace of an agent that loads NVIDIA's driver."""

    namespace: str


@dataclass(frozen=True)
class NriInjection(Fact):
    """The operator's toolkit gives the driver to the containers that an annotation names, and has no runtime class."""

    namespaces: tuple[str, ...]
    """The namespaces in which it follows that annotation."""


class DriverAccess(NamedTuple):
    env: list[Json]
    volumes: list[Json]
    mounts: list[Json]


def driver_access(driver: DriverLayout, *, capabilities: str = "", image_path: str = _IMAGE_PATH) -> DriverAccess:
    """Returns what a container needs to use the driver. With a mounted driver, it must also be privileged."""
    if not driver.mounted:
        wanted = env(NVIDIA_DRIVER_CAPABILITIES=capabilities) if capabilities else []
        return DriverAccess([*env(NVIDIA_VISIBLE_DEVICES="all"), *wanted], [], [])
    libraries, binaries = f"{DRIVER_MOUNT}/{driver.libraries}", f"{DRIVER_MOUNT}/{driver.binaries}"
    return DriverAccess(
        env(LD_LIBRARY_PATH=libraries, PATH=f"{binaries}:{image_path}"),
        # On a new node the installer may create the directory, and mount on it, after the pod has started.
        [host_volume("nvidia-driver", driver.root, "DirectoryOrCreate")],
        [mount("nvidia-driver", DRIVER_MOUNT, read_only=True, mountPropagation="HostToContainer")],
    )


def injection_annotations(target: Target, container: Json) -> dict[str, str]:
    """Returns the pod annotation by which the container gets the driver under the operator's NRI mode, or none."""
    asks_for_driver = env(NVIDIA_VISIBLE_DEVICES="all")[0] in container.get("env", ())
    is_under_operator = bool(target.platform.gpu_client_label)
    injections = target.published(NriInjection) if asks_for_driver and is_under_operator else []
    if not injections:
        return {}
    allowed = injections[0].namespaces
    if target.namespace not in allowed:
        target.refuse(
            f"the operator's NRI plugin gives the driver to no pod in the namespace {target.namespace}. "
            f"Pass namespace={allowed[0]!r}."
        )
    return {f"nvidia.cdi.k8s.io/container.{container['name']}": "management.nvidia.com/gpu=all"}
