"""Taking over a live release of the DCGM exporter."""

from cdk8s_gpu.agents.choices import MetricsExporterProps
from cdk8s_gpu.agents.dcgm_exporter.description import EXPORTER
from cdk8s_gpu.charts.release import Release


def adopt(props: MetricsExporterProps, release: Release) -> MetricsExporterProps:
    live = release.require(EXPORTER, props.name)
    if not release.exact and release.has("monitoring.coreos.com", "ServiceMonitor"):
        release.warn(
            "its ServiceMonitor is not rendered. Delete it after the takeover, or each GPU is scraped twice."
            if props.monitoring
            else "its ServiceMonitor and Service are not rendered. Keep them, or turn `monitoring` on."
        )
    return release.adopted(props, live)
