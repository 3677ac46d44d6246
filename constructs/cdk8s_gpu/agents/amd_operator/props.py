"""The props of AmdGpuOperator."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import pydantic

from cdk8s_gpu.agents.amd_exporter.description import EXPORTER
from cdk8s_gpu.agents.amd_plugin.description import LABELLER, PLUGIN
from cdk8s_gpu.model import ConfigError
from cdk8s_gpu.model.images import Image
from cdk8s_gpu.model.props import OMITTED, Props, given_props
from cdk8s_gpu.model.scalars import DottedName, Labels, Name, matching
from cdk8s_gpu.render import WorkloadProps
from cdk8s_gpu.render import kube_types as kube
from cdk8s_gpu.render.crds import Crds
from cdk8s_gpu.render.monitoring import Monitoring

_REPOSITORY = r"(?a)[a-z0-9]+([._-][a-z0-9]+)*(:\d+)?(/[$\w]+([.-][$\w]+)*)+"
_Repository = Annotated[str, matching(_REPOSITORY, "a repository without a tag")]


def _stem_of(service_suffix: str) -> pydantic.AfterValidator:
    """Returns the rule for a name from which a Service's is made.

    That starts with a letter, and has at most 63 characters.
    """
    room = 63 - len(service_suffix)
    wanted = f"at most {room} characters and a letter first, since a Service is named after it"
    return matching(rf"[a-z].{{0,{room - 1}}}", wanted)


class DeviceConfig(Props):
    """Tells the operator which nodes get AMD's plugin, labeller and exporter. A node may be in only one."""

    name: Annotated[Name, _stem_of("-metrics-exporter")] = "default"
    """The object's name. The operator names its DaemonSets after it."""
    selector: Annotated[Labels, pydantic.Field(min_length=1)] = OMITTED
    """The labels of the nodes that it is for. Default: the `amd-gpu` label of FeatureDiscovery's rules."""
    tolerations: kube.Tolerations = OMITTED
    """The tolerations of every pod that the operator creates. Default: `amd.com/gpu`, the platform's GPU taints and
    every pool's."""
    extra_tolerations: kube.Tolerations = OMITTED
    """These are added to `tolerations`."""
    device_plugin_image: Image = PLUGIN.image
    """The plugin's image."""
    node_labeller: bool = True
    """Whether nodes are labelled with their GPUs' model and memory."""
    node_labeller_image: Image = LABELLER.image
    """The labeller's image."""
    metrics_exporter: bool = True
    """Whether the exporter runs. It serves GPU metrics, and tells the plugin of unhealthy GPUs."""
    metrics_exporter_image: Image = EXPORTER.image
    """The exporter's image."""
    resource_naming: Literal["single", "mixed"] = OMITTED
    """`mixed` advertises partitions by name. Default: `single`."""
    driver_version: Annotated[str, matching(r"\d[\w.-]*", "a version such as '30.20.1'")] | Literal[False] = False
    """The driver that KMM builds and loads in place of the node's. It needs `driver_repository`."""
    driver_repository: _Repository = OMITTED
    """A repository that KMM may push the built driver to."""
    patch: kube.Document = OMITTED
    """A merge patch on the finished object, for its other fields. `None` deletes a key."""

    @pydantic.model_validator(mode="after")
    def _installs_a_driver_only_on_purpose(self) -> Self:
        if bool(self.driver_version) != bool(self.driver_repository):
            raise ConfigError(
                "installing a driver needs both driver_version and driver_repository. Give both or neither."
            )
        return self


class AmdGpuOperatorProps(Props):
    """The props of `AmdGpuOperator`."""

    name: Annotated[Name, _stem_of("-kmm-controller-metrics-service")] = "amd-gpu-operator"
    """The stem of the objects' names. The accounts of the operator's own pods keep their compiled-in names."""
    namespace: Name = OMITTED
    """The operator's namespace. Default: the cluster's, or else `kube-amd-gpu`."""
    controller: WorkloadProps = pydantic.Field(default_factory=WorkloadProps)
    """The operator's controller manager."""
    kmm: bool = OMITTED
    """Whether to run Kernel Module Management, which installs drivers and needs cert-manager. Default: on."""
    kmm_controller: WorkloadProps | Literal[False] = pydantic.Field(default_factory=WorkloadProps)
    """KMM's controller. `False` is the same as `kmm=False`."""
    kmm_webhook: WorkloadProps | Literal[False] = pydantic.Field(default_factory=WorkloadProps)
    """KMM's webhook server. It is left out when KMM is off."""
    device_config: DeviceConfig | Sequence[DeviceConfig] | Literal[False] = pydantic.Field(default_factory=DeviceConfig)
    """One DeviceConfig, or a list with one for each group of nodes. Default: `DeviceConfig()`."""
    controller_config: kube.Document = OMITTED
    """Settings that are merged over the controller manager's config file. The probes follow its port."""
    kmm_config: kube.Document = OMITTED
    """Settings that are merged over KMM's config file. The probes, container ports and Services follow its ports."""
    cluster_domain: DottedName = "cluster.local"
    """The cluster's DNS domain."""
    crds: Crds = True
    """`True` renders this project's CRDs, and a path or a list of paths renders upstream's files. Give `False` if they
    are managed elsewhere."""
    monitoring: Monitoring | bool = OMITTED
    """A monitor, alerts and a dashboard for the exporter of each DeviceConfig. Default: the cluster's."""

    @pydantic.model_validator(mode="after")
    def _kmm_is_on_or_off(self) -> Self:
        if has_kmm(self):
            if self.kmm_webhook is False:
                raise ConfigError("KMM does not work without its webhook. Omit kmm_webhook, or pass kmm=False.")
            return self
        for name in ("kmm", "kmm_controller", "kmm_webhook", "kmm_config"):
            if given_props(self).get(name):
                raise ConfigError(f"KMM is turned off, so {name} would have no effect. Omit it, or turn KMM on.")
        return self


def has_kmm(props: AmdGpuOperatorProps) -> bool:
    return props.kmm is not False and props.kmm_controller is not False
