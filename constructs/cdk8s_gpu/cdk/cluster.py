"""The chart that stands for one cluster."""

from collections.abc import Mapping, Sequence

import cdk8s
from constructs import Construct

from cdk8s_gpu import platforms
from cdk8s_gpu.cdk.app import GpuApp
from cdk8s_gpu.cdk.cluster_state import ClusterState, InCluster, short_errors
from cdk8s_gpu.model.errors import ConfigError, shown
from cdk8s_gpu.model.images import Images
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.props import OMITTED
from cdk8s_gpu.output.layout import folder_name
from cdk8s_gpu.platforms._traits import own_exporter
from cdk8s_gpu.render.cluster_facts import ClusterFacts
from cdk8s_gpu.render.monitoring import Monitoring

_FACTS = ("platform", "kubernetes", "node_pools", "images")


class GpuCluster(cdk8s.Chart, InCluster):
    """A chart that holds the facts which its constructs read. Under a GpuApp, `id` names its output folder."""

    platform: Platform
    """The platform that was given, or `platforms.GENERIC`. This and the other facts are read-only."""
    kubernetes: str | None
    node_pools: Sequence[NodePool]
    images: Images

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        platform: Platform = OMITTED,
        kubernetes: str = OMITTED,
        namespace: str = OMITTED,
        node_pools: Sequence[NodePool] = OMITTED,
        images: Images = OMITTED,
        waive: Mapping[str, str] = OMITTED,
        create_namespace: bool = OMITTED,
        labels: Mapping[str, str] = OMITTED,
        accept_losses: Mapping[str, str] = OMITTED,
        monitoring: Monitoring | bool = OMITTED,
    ) -> None:
        keywords = {name: value for name, value in locals().items() if name in ClusterFacts.model_fields}
        try:
            facts = ClusterFacts(**keywords)
        except ConfigError as error:
            error.cluster = str(id)
            raise
        if not isinstance(scope, Construct):
            raise ConfigError(f"GpuCluster {id!r}: got {shown(scope)} as the scope. Give a GpuApp.")
        in_effect = {"platform": facts.platform or platforms.GENERIC, "kubernetes": facts.kubernetes or None}
        with short_errors(f"GpuCluster {id!r}"):
            namespace = facts.namespace or (facts.platform or platforms.GENERIC).namespace
            super().__init__(scope, folder_name(id), namespace=namespace, labels=dict(facts.labels))
        app = scope if isinstance(scope, cdk8s.App) else cdk8s.App.of(self)
        if isinstance(app, GpuApp):
            app._progress.step("Building clusters")
        self._cluster_state = ClusterState(app, self, id, facts, facts.labels)
        if facts.monitoring and facts.platform and (exporter := own_exporter(facts.platform)):
            from cdk8s_gpu.cdk.platform_monitoring import PlatformMonitoring

            PlatformMonitoring(self._cluster_state, exporter)
        for name in _FACTS:
            if not hasattr(self, name):  # A subclass may use the name for an attribute of its own.
                vars(self)[name] = in_effect.get(name, getattr(facts, name))

    def __setattr__(self, name: str, value: object) -> None:
        if type(self) is GpuCluster and name in _FACTS:
            raise AttributeError(f"A cluster's {name} is read-only. Pass {name}=... to GpuCluster.")
        super().__setattr__(name, value)
