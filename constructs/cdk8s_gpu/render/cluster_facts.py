"""The keywords of GpuCluster, validated."""

from collections.abc import Sequence
from typing import Annotated, Self

import pydantic

from cdk8s_gpu.model.errors import ConfigError
from cdk8s_gpu.model.images import Images
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.props import OMITTED, Props
from cdk8s_gpu.model.scalars import Labels, Name
from cdk8s_gpu.model.versions import Version, kubernetes_version
from cdk8s_gpu.render.monitoring import Monitoring
from cdk8s_gpu.render.waivers import AcceptedLosses, Waivers


def _version(text: object) -> object:
    kubernetes_version(text, "a version")
    return text


class ClusterFacts(Props):
    """What `GpuCluster(scope, id, ...)` takes."""

    model_config = pydantic.ConfigDict(title="GpuCluster")

    platform: Platform = OMITTED
    """A preset from `platforms`, or your own. Default: `platforms.GENERIC`."""
    kubernetes: Annotated[str, pydantic.BeforeValidator(_version)] = OMITTED
    """The oldest version in the cluster, such as `"1.34"`. Default: a recent one, and no check of versions."""
    namespace: Name = OMITTED
    """For every agent in the cluster. Default: the agent's own, then the platform's, which is mostly `kube-system`."""
    node_pools: Sequence[NodePool] = ()
    """With these, node agents tolerate the pools' taints, and synthesis checks which agent reaches which pool."""
    images: Images = pydantic.Field(default_factory=Images)
    """A mirror registry, pull secrets, digests, and images that replace the pinned ones."""
    monitoring: Monitoring | bool = False
    """The scrapes, alerts and dashboards of every agent, and of the platform's own GPU exporter. A construct's own
    value wins."""
    waive: Waivers = pydantic.Field(default={})
    """From a check's name to the reason why it does not apply in this cluster."""
    create_namespace: bool = True
    """Pass `False` where the agents' namespaces are managed elsewhere. They must then admit privileged pods."""
    labels: Labels = pydantic.Field(default={})
    """For every object in the cluster, as in `cdk8s.Chart`. Pods and selectors do not get them, so nothing restarts."""
    accept_losses: AcceptedLosses = pydantic.Field(default={})
    """Maps each key that `diff` prints, such as `eviction@training` or `DAEMONSET@POOL`, to the reason why that loss is
    intended. An entry counts only in the change that adds it."""

    @pydantic.model_validator(mode="after")
    def _pools_have_their_own_names(self) -> Self:
        names = [pool.name for pool in self.node_pools]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ConfigError(f"two node pools are called {twice!r}. Rename one.")
        return self

    @property
    def version(self) -> Version | None:
        return kubernetes_version(self.kubernetes) if self.kubernetes else None
