"""Takes over a live release of Node Feature Discovery."""

from cdk8s_gpu.agents.nfd.description import GC, MASTER, WORKER
from cdk8s_gpu.agents.nfd.props import FeatureDiscoveryProps
from cdk8s_gpu.charts.release import Release, as_live, without_crds


def adopt(props: FeatureDiscoveryProps, release: Release) -> FeatureDiscoveryProps:
    worker = release.require(WORKER, props.worker.name)
    live = worker.agent_version()
    if live and not props.version.startswith(f"v{live[0]}.{live[1]}."):
        release.warn(
            f"it runs NFD v{live[0]}.{live[1]}, and the props are for {props.version}, which may need other CRDs. "
            "Give the live version, and upgrade afterwards."
        )
    companions = release.companions(props, MASTER, GC)
    return props.replace(worker=as_live(props.worker, worker), **companions, **without_crds(props))
