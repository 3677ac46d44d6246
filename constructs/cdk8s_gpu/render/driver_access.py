"""How a pod that requests no GPU gets at the NVIDIA driver."""

from typing import NamedTuple

from cdk8s_gpu.model import Json
from cdk8s_gpu.model.platform import DriverLayout
from cdk8s_gpu.render.builders import env, host_volume, mount

DRIVER_MOUNT = "/usr/local/nvidia"
_IMAGE_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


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
