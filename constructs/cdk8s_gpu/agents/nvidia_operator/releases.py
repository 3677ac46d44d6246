"""The releases of NVIDIA's operator, as rows of data, and which of them anyone's manifests run.

To add a release, add its row to `_TAGS`, and the fields that its CRDs gain to `_FIELDS_SINCE`. A new series also gets
a row in `SERIES`.
"""

import functools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cdk8s_gpu.analysis.inventory import Object, Objects, dig
from cdk8s_gpu.analysis.inventory.catalogue import image_path
from cdk8s_gpu.model import Version, tag_of, version_in
from cdk8s_gpu.model.images import parse_image
from cdk8s_gpu.model.manifests import mappings_at

GROUP = "nvidia.com"
DEPLOY = "nvidia.com/gpu.deploy."
CLIENT = f"{DEPLOY}client"
_REGISTRY = "nvcr.io/nvidia"


class Series(NamedTuple):
    """What the releases with one year and month have in common. The defaults are those of the newest series."""

    kubernetes: Version = ()
    """The oldest Kubernetes that NVIDIA supports it on, where that is known."""
    validator: str = "gpu-operator"
    """The repository of the validator's image."""
    cdi: bool = True
    """Whether CDI is on by default, and then puts NVIDIA's runtime in CDI mode."""
    node_features: bool = True
    """Whether it grants GPU Feature Discovery the right to write NodeFeatures."""
    reads_os_release: bool = False
    """Whether the controller reads its own node's /etc/os-release."""
    dra: bool = True
    """Whether it has the GPUCluster controller, with its CRD and its rights."""
    client_label: str = CLIENT
    """The node label that it withdraws before it replaces the driver or repartitions, and that others may select on.
    Where it has no label for other people's pods, that of DCGM serves: it is written even while DCGM is off."""
    service_monitor: bool = True
    """Whether its exporter's ServiceMonitor is on by default. Such a release skips it where the CRD is missing."""
    config_digest: bool = True
    """Whether it restarts the driver's pod without an eviction when only the pod's scheduling or metadata changed."""
    nri_namespaces: bool = True
    """Whether its toolkit's NRI plugin can be told to serve pods outside the operator's namespace."""


_BEFORE_DRA = Series(
    dra=False, client_label=f"{DEPLOY}dcgm", service_monitor=False, config_digest=False, nri_namespaces=False
)
SERIES: Mapping[Version, Series] = {
    (25, 3): _BEFORE_DRA._replace(
        validator="cloud-native/gpu-operator-validator", cdi=False, node_features=False, reads_os_release=True
    ),
    (25, 10): _BEFORE_DRA._replace(reads_os_release=True),
    (26, 3): _BEFORE_DRA,
    (26, 7): Series(kubernetes=(1, 33)),
}
"""The known series, oldest first. An upgrade may not skip one."""

_REPOSITORIES = {
    "driver": "driver",
    "manager": "cloud-native/k8s-driver-manager",
    "toolkit": "k8s/container-toolkit",
    "devicePlugin": "k8s-device-plugin",
    "dcgm": "cloud-native/dcgm",
    "dcgmExporter": "k8s/dcgm-exporter",
    "migManager": "cloud-native/k8s-mig-manager",
    "gds": "cloud-native/nvidia-fs",
    "gdrcopy": "cloud-native/gdrdrv",
}
_TAGS: Mapping[Version, Mapping[str, str]] = {
    (25, 3, 0): {
        "driver": "570.124.06",
        "manager": "v0.8.0",
        "toolkit": "v1.17.5-ubuntu20.04",
        "devicePlugin": "v0.17.1",
        "dcgm": "4.1.1-2-ubuntu22.04",
        "dcgmExporter": "4.1.1-4.0.4-ubuntu22.04",
        "migManager": "v0.12.1-ubuntu20.04",
        "gds": "2.20.5",
        "gdrcopy": "v2.4.4",
    },
    (25, 3, 1): {
        "driver": "570.148.08",
        "toolkit": "v1.17.8-ubuntu20.04",
        "devicePlugin": "v0.17.2",
        "dcgm": "4.2.3-1-ubuntu22.04",
        "dcgmExporter": "4.2.3-4.1.3-ubuntu22.04",
        "gdrcopy": "v2.5",
    },
    (25, 3, 2): {"devicePlugin": "v0.17.3", "migManager": "v0.12.2-ubuntu20.04"},
    (25, 3, 3): {
        "driver": "580.82.07",
        "manager": "v0.8.1",
        "devicePlugin": "v0.17.4",
        "dcgm": "4.3.1-1-ubuntu22.04",
        "dcgmExporter": "4.3.1-4.4.0-ubuntu22.04",
        "migManager": "v0.12.3-ubuntu20.04",
        "gdrcopy": "v2.5.1",
    },
    (25, 3, 4): {},
    (25, 10, 0): {
        "driver": "580.95.05",
        "manager": "v0.9.0",
        "toolkit": "v1.18.0",
        "devicePlugin": "v0.18.0",
        "dcgm": "4.4.1-2-ubuntu22.04",
        "dcgmExporter": "4.4.1-4.6.0-distroless",
        "migManager": "v0.13.0",
        "gds": "2.26.6",
    },
    (25, 10, 1): {
        "driver": "580.105.08",
        "manager": "v0.9.1",
        "toolkit": "v1.18.1",
        "devicePlugin": "v0.18.1",
        "dcgm": "4.4.2-1-ubuntu22.04",
        "dcgmExporter": "4.4.2-4.7.0-distroless",
        "migManager": "v0.13.1",
    },
    (26, 3, 0): {
        "driver": "580.126.20",
        "manager": "v0.10.0",
        "toolkit": "v1.19.0",
        "devicePlugin": "v0.19.0",
        "dcgm": "4.5.2-1-ubuntu22.04",
        "dcgmExporter": "4.5.1-4.8.0-distroless",
        "migManager": "v0.14.0",
        "gds": "2.27.3",
    },
    (26, 3, 1): {"gdrcopy": "v2.5.2"},
    (26, 3, 2): {
        "manager": "v0.11.0",
        "toolkit": "v1.19.1",
        "devicePlugin": "v0.19.2",
        "dcgmExporter": "4.5.3-4.8.2-distroless",
        "migManager": "v0.14.2",
    },
    (26, 3, 3): {"devicePlugin": "v0.19.3"},
    (26, 7, 0): {
        "driver": "595.91.07",
        "manager": "v0.12.0",
        "toolkit": "v1.20.0",
        "devicePlugin": "v0.20.0",
        "dcgm": "4.6.0-1-ubuntu24.04",
        "dcgmExporter": "4.6.0-4.8.3-distroless",
        "migManager": "v0.15.0",
        "gds": "2.29.4",
        "gdrcopy": "v2.6",
    },
}
"""The tags in each release's chart that differ from those of the release before it."""
KNOWN = tuple(_TAGS)
"""The known releases, oldest first."""

_ON_HOST_NETWORK = (
    *("ccManager", "dcgm", "devicePlugin", "driver", "gfd", "kataManager", "kataSandboxDevicePlugin", "migManager"),
    *("nodeStatusExporter", "sandboxDevicePlugin", "toolkit", "validator", "vfioManager", "vgpuDeviceManager"),
    "vgpuManager",
)
_FIELDS_SINCE: Mapping[str, Mapping[Version, tuple[str, ...]]] = {
    "ClusterPolicy": {
        (25, 3, 1): ("dcgmExporter.service",),
        (25, 10, 0): ("dcgmExporter.hostPID", "driver.licensingConfig.secretName", "driver.secretEnv"),
        (25, 10, 1): ("dcgmExporter.hpcJobMapping",),
        (26, 3, 0): (
            *("cdi.nriPluginEnabled", "daemonsets.podSecurityContext", "dcgmExporter.hostNetwork"),
            *("kataSandboxDevicePlugin", "sandboxWorkloads.mode", "vgpuManager.kernelModuleConfig"),
        ),
        (26, 3, 1): tuple(f"{section}.hostNetwork" for section in _ON_HOST_NETWORK),
        (26, 3, 2): (
            *("dcgmExporter.annotations", "dcgmExporter.enablePodLabels", "dcgmExporter.enablePodUID"),
            "dcgmExporter.podLabelAllowlistRegex",
        ),
        (26, 7, 0): ("dcgmExporter.serviceMonitor.scrapeTimeout", "hostPaths.kubeletRootDir", "operator.metrics"),
    },
    "NVIDIADriver": {
        (25, 10, 0): ("licensingConfig.secretName", "secretEnv"),
        (26, 3, 0): ("podSecurityContext",),
        (26, 3, 1): ("hostNetwork",),
        (26, 7, 0): ("default", "upgradePolicy"),
    },
}
"""The fields below `spec` that each release added. No release has removed one."""

_EARLY_VARIABLES: Mapping[str, Mapping[str, str]] = {
    "validator.plugin.env": {"WITH_WORKLOAD": "false"},
    "driver.manager.env": {
        "ENABLE_GPU_POD_EVICTION": "true",
        "ENABLE_AUTO_DRAIN": "false",
        "DRAIN_USE_FORCE": "false",
        "DRAIN_POD_SELECTOR_LABEL": "",
        "DRAIN_TIMEOUT_SECONDS": "0s",
        "DRAIN_DELETE_EMPTYDIR_DATA": "false",
    },
    "devicePlugin.env": {
        "PASS_DEVICE_SPECS": "true",
        "FAIL_ON_INIT_ERROR": "true",
        "DEVICE_LIST_STRATEGY": "envvar",
        "DEVICE_ID_STRATEGY": "uuid",
        "NVIDIA_VISIBLE_DEVICES": "all",
        "NVIDIA_DRIVER_CAPABILITIES": "all",
    },
    "dcgmExporter.env": {
        "DCGM_EXPORTER_LISTEN": ":9400",
        "DCGM_EXPORTER_KUBERNETES": "true",
        "DCGM_EXPORTER_COLLECTORS": "/etc/dcgm-exporter/dcp-metrics-included.csv",
    },
    "gfd.env": {"GFD_SLEEP_INTERVAL": "60s", "GFD_FAIL_ON_INIT_ERROR": "true"},
    "migManager.env": {"WITH_REBOOT": "false"},
}
"""The variables that the chart set before v25.3.3. From then on the operator has these defaults itself."""


class Release(NamedTuple):
    """One release of the operator. One that is not known has the facts of the nearest known one."""

    version: Version
    known_as: Version
    """The known release whose facts it has."""
    series: Series
    images: Mapping[str, str]
    """The image of each section of the ClusterPolicy, of the driver's `manager`, and of the `operator` itself."""

    @property
    def tag(self) -> str:
        return tag_of(self.version)

    @property
    def driver_version(self) -> str:
        return parse_image(self.images["driver"]).tag

    @property
    def variables(self) -> Mapping[str, Mapping[str, str]]:
        """Returns the variables that the ClusterPolicy must spell out for this release, by the path of each `env`."""
        return _EARLY_VARIABLES if self.known_as < (25, 3, 3) else {}

    def missing_fields(self, kind: str) -> dict[str, Version]:
        """Maps each field below `spec` that this release's CRD lacks to the release that added it."""
        added = _FIELDS_SINCE[kind]
        return {path: since for since in added if since > self.known_as for path in added[since]}

    def has_field(self, kind: str, path: str) -> bool:
        return path not in self.missing_fields(kind)

    def unknown_fields(self, kind: str, spec: object) -> Iterator[tuple[str, Version]]:
        """Yields each field of the spec that this release lacks, with the release that added it."""
        for path, since in self.missing_fields(kind).items():
            if dig(spec, *path.split(".")) is not None:
                yield path, since


@functools.cache
def release_at(version: Version) -> Release:
    """Returns the release with this version, such as `(26, 3, 3)`."""
    known_as = max((known for known in KNOWN if known <= version), default=KNOWN[0])
    series = SERIES[known_as[:2]]
    tags: dict[str, str] = {}
    for known in KNOWN[: KNOWN.index(known_as) + 1]:
        tags |= _TAGS[known]
    images = {name: f"{_REGISTRY}/{repository}:{tags[name]}" for name, repository in _REPOSITORIES.items()}
    images["gfd"] = images["devicePlugin"]
    images["operator"] = f"{_REGISTRY}/gpu-operator:{tag_of(version)}"
    images["validator"] = images["nodeStatusExporter"] = f"{_REGISTRY}/{series.validator}:{tag_of(version)}"
    return Release(version, known_as, series, images)


NEWEST = release_at(KNOWN[-1])


def version_in_tag(tag: object) -> Version:
    """Returns the release that a tag names. It is empty unless the tag has a year, a month and a patch number."""
    version = version_in(tag)
    return version if version and 22 <= version[0] < 100 and version[1] <= 12 else ()


def controller_in(objects: Objects) -> tuple[Object, str] | None:
    """Returns the operator's Deployment and its image, if that is among the objects."""
    for deployment in objects.of_kind("apps", "Deployment"):
        for container in mappings_at(deployment.spec, "template", "spec", "containers"):
            image = str(container.get("image", ""))
            if container.get("command") == ["gpu-operator"] or image_path(image).endswith("-nvidia-gpu-operator"):
                return deployment, image
    return None


def release_in(objects: Objects) -> Release | None:
    """Returns the release that the objects run, or None if they do not tell.

    The tag of the controller's image decides. Failing that, the chart's version label or the validator's tag does.
    """
    controller = controller_in(objects)
    tags = [parse_image(controller[1]).tag] if controller else []
    for policy in objects.of_kind(GROUP, "ClusterPolicy")[:1]:
        tags += [policy.labels.get("app.kubernetes.io/version", ""), str(dig(policy.spec, "validator", "version"))]
    return next((release_at(version) for version in map(version_in_tag, tags) if version), None)
