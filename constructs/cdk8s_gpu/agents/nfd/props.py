"""The props of FeatureDiscovery."""

from collections.abc import Sequence
from typing import Annotated, Literal

import pydantic

from cdk8s_gpu.agents.nfd.description import VERSION
from cdk8s_gpu.model import tag_of
from cdk8s_gpu.model.props import OMITTED, Props
from cdk8s_gpu.model.scalars import Duration, Name, Port, matching
from cdk8s_gpu.render import WorkloadProps
from cdk8s_gpu.render import kube_types as kube
from cdk8s_gpu.render.crds import Crds
from cdk8s_gpu.render.monitoring import Monitoring

_FROM_0_15 = r"v?(0\.(1[5-9]|[2-9][0-9])|[1-9]\.[0-9]{1,2})\.[0-9]{1,4}"
_with_v = pydantic.AfterValidator(lambda text: f"v{text.removeprefix('v')}")
_Version = Annotated[str, matching(_FROM_0_15, "a release from v0.15.0 on"), _with_v]
_AmdId = Annotated[
    str,
    matching(r"(?i)(1002:)?[0-9a-f]{4}", "an AMD device's PCI id, such as '1002:74a1'"),
    pydantic.AfterValidator(lambda text: text[-4:].lower()),
]


class FeatureDiscoveryProps(Props):
    """The props of `FeatureDiscovery`."""

    version: _Version = tag_of(VERSION)
    """NFD's release. The image, flags, ports, RBAC and default probes follow it. One that is newer than the default is
    rendered as the default is, with a warning. If it is omitted, a component follows the tag of its `image`."""
    name: Name = "node-feature-discovery"
    """The stem of every object's name."""
    namespace: Name = OMITTED
    """The namespace of NFD's components. Default: the cluster's, or else the platform's."""
    master: WorkloadProps = pydantic.Field(default_factory=WorkloadProps)
    """The Deployment that writes the labels. With several replicas, leader election is turned on."""
    worker: WorkloadProps = pydantic.Field(default_factory=WorkloadProps)
    """The DaemonSet that finds the hardware. It tolerates the vendors', the platform's and the pools' taints."""
    gc: WorkloadProps | Literal[False] = pydantic.Field(default_factory=WorkloadProps)
    """The Deployment that removes the records of deleted nodes."""
    crds: Crds = True
    """`True` renders this project's CRDs, and a path or a list of paths renders upstream's files. Give `False` if they
    are managed elsewhere."""
    master_config: kube.Document = OMITTED
    """The content of `nfd-master.conf`. Default: NFD's own defaults."""
    worker_config: kube.Document = OMITTED
    """The content of `nfd-worker.conf`. Write PCI classes and ids as strings."""
    master_port: Port = OMITTED
    """The master's HTTP port. The flag, the container port and the HTTP probes follow it. Default: 8080, or 8081 before
    v0.18. On the host network the default avoids the platform's ports."""
    worker_port: Port = OMITTED
    """The worker's HTTP port. It works as `master_port` does."""
    gc_port: Port = OMITTED
    """The HTTP port of gc. It works as `master_port` does."""
    grpc_health_port: Port = OMITTED
    """The port for the gRPC probes of v0.16.5 to v0.17. Default: 8082."""
    gc_interval: Duration = "1h"
    """The time between two runs of gc."""
    gpu_rules: bool = True
    """Whether to render the NodeFeatureRule that labels NVIDIA and AMD nodes, whichever PCI labels the worker
    writes."""
    extra_amd_pci_ids: Sequence[_AmdId] = ()
    """The PCI ids of AMD GPUs that are newer than the built-in list, such as `1002:75a9`. Those in the `pci_ids` of
    the cluster's pools are added unasked."""
    monitoring: Monitoring | bool = OMITTED
    """Has Prometheus scrape NFD's components. Default: the cluster's."""
