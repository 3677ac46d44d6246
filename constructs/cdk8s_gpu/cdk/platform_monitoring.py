"""The part of a cluster's monitoring that belongs to no agent of the app's: that of the platform's own exporter."""

from collections.abc import Sequence

from cdk8s_gpu.agents import catalogue
from cdk8s_gpu.agents.dcgm_exporter.props import DcgmExporter
from cdk8s_gpu.agents.dcgm_exporter.telemetry import for_default_counters
from cdk8s_gpu.agents.nvidia_operator.props import NvidiaGpuOperatorProps
from cdk8s_gpu.cdk.base import AgentConstruct
from cdk8s_gpu.cdk.cluster_state import ClusterState, Member
from cdk8s_gpu.cdk.rendered_objects import Held
from cdk8s_gpu.platforms._traits import OwnExporter
from cdk8s_gpu.render import admission
from cdk8s_gpu.render.monitoring import platform_exporter_objects
from cdk8s_gpu.render.objects import Rendered, of_cluster
from cdk8s_gpu.render.target import Target


class PlatformMonitoring(Member):
    """Monitors the platform's exporter, unless the app has an exporter of its own that takes its place."""

    def __init__(self, cluster: ClusterState, exporter: OwnExporter) -> None:
        super().__init__(cluster.chart, "cdk8s-gpu platform monitoring")
        self._cluster_state, self._exporter = cluster, exporter
        self._render_again([])
        cluster.add(self, [])

    def _is_stale(self, members: Sequence[Member]) -> bool:
        return _has_own_exporter(members) != self._replaced

    def _render_again(self, members: Sequence[Member]) -> None:
        facts = self._cluster_state.facts
        target = Target(facts, facts.platform, facts.namespace or facts.platform.namespace, self._cluster_state.warn)
        self._replaced, self._rendered = _has_own_exporter(members), []
        if not self._replaced and (settings := target.monitoring()):
            telemetry = for_default_counters(target, reports_faults=self._exporter.reports_faults)
            objects = platform_exporter_objects(settings, self._exporter, target.namespace, telemetry)
            self._rendered = [*of_cluster(admission.namespace(target)), *map(Rendered, objects)]

    def _hold(self, held: Held) -> None:
        self._held = held

    def _report(self) -> None:
        """It has nothing to report."""


def _has_own_exporter(members: Sequence[Member]) -> bool:
    settings = (catalogue.settings_in(one.props)[1] for one in members if isinstance(one, AgentConstruct))
    return any(isinstance(one, DcgmExporter | NvidiaGpuOperatorProps) for one in settings)
