"""Taking over a live release of the DCGM exporter."""

from cdk8s_gpu.agents.choices import MetricsExporterProps
from cdk8s_gpu.agents.dcgm_exporter.description import EXPORTER
from cdk8s_gpu.agents.dcgm_exporter.settings import WEB_CONFIG
from cdk8s_gpu.analysis.inventory import Workload, dig, env_value
from cdk8s_gpu.charts.release import InstalledRelease
from cdk8s_gpu.model import Json
from cdk8s_gpu.model.manifests import mappings_at

_WEB_VOLUMES = ("tls", "web-config-yaml")


def adopt(props: MetricsExporterProps, release: InstalledRelease) -> MetricsExporterProps:
    live = release.require(EXPORTER, props.name)
    is_set = any(dig(variable, "name") == WEB_CONFIG.variable for variable in props.extra_env or ())
    if env_value(live.agent_container, WEB_CONFIG.variable) and not is_set:
        props = _with_web_config(props, live)
        release.warn(
            "the port needs TLS or a password. The exporter goes on using the release's web config and Secrets, so "
            "keep them. `monitoring` is off, since our PodMonitor would scrape with neither."
        )
    elif not release.exact and release.has("monitoring.coreos.com", "ServiceMonitor"):
        release.warn(
            "its ServiceMonitor is not rendered. Delete it after the takeover, or each GPU is scraped twice."
            if props.monitoring
            else "its ServiceMonitor and Service are not rendered. Keep them, or turn `monitoring` on."
        )
    return release.adopted(props, live)


def _with_web_config(props: MetricsExporterProps, live: Workload) -> MetricsExporterProps:
    """Returns the props with the live TLS and basic authentication, and with the probes that get through them."""
    container = live.agent_container
    changes: Json = {"monitoring": False}
    for prop, entries, names in (
        ("extra_env", mappings_at(container, "env"), (WEB_CONFIG.variable,)),
        ("extra_volumes", mappings_at(live.pod, "volumes"), _WEB_VOLUMES),
        ("extra_volume_mounts", mappings_at(container, "volumeMounts"), _WEB_VOLUMES),
    ):
        own = [entry for entry in getattr(props, prop) or () if entry["name"] not in names]
        changes[prop] = [*own, *(entry for entry in entries if entry.get("name") in names)]
    for name in ("liveness", "readiness", "startup"):
        changes[f"{name}_probe"] = container.get(f"{name}Probe") or False
    return props.replace(**changes)
