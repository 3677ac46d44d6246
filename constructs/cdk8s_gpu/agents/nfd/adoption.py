"""Takes over a live release of Node Feature Discovery."""

from cdk8s_gpu.agents.nfd.checks import LOSING_LABELS
from cdk8s_gpu.agents.nfd.description import GC, MASTER, REPOSITORY, WORKER
from cdk8s_gpu.agents.nfd.props import FeatureDiscoveryProps
from cdk8s_gpu.charts.release import InstalledRelease, without_crds
from cdk8s_gpu.model import Version, tag_of
from cdk8s_gpu.model.images import parse_image


def adopt(props: FeatureDiscoveryProps, release: InstalledRelease) -> FeatureDiscoveryProps:
    worker = release.require(WORKER, props.worker.name)
    live = worker.agent_version()
    if live and release.exact:
        props = props.replace(version=tag_of(live))
    elif live and not props.version.startswith(f"v{live[0]}.{live[1]}."):
        release.warn(
            f"it runs NFD v{live[0]}.{live[1]}, and the props are for {props.version}, which may need other CRDs. "
            "Give the live version, and upgrade afterwards."
        )
    image = f"{REPOSITORY}:{props.version}"
    companions = release.companions(props, MASTER, GC, usual_image=image)
    props = props.replace(worker=release.adopted(props.worker, worker, image), **companions, **without_crds(props))
    for faulty in LOSING_LABELS if release.exact else ():
        if faulty.first <= live < faulty.fixed:
            return _upgraded(props, release, faulty.fixed)
    return props


def _upgraded(props: FeatureDiscoveryProps, release: InstalledRelease, fixed: Version) -> FeatureDiscoveryProps:
    """Moves to the patch release whose workers keep their nodes' labels when they restart.

    An old worker still takes its node's features with it. Only the master acts on that, so it is paused meanwhile.
    """
    tag, changes = tag_of(fixed), {}
    for name in ("master", "worker", "gc"):
        workload = getattr(props, name)
        if workload and workload.image:
            image = parse_image(workload.image)
            changes[name] = workload.replace(image=f"{image.registry}/{image.repository}:{tag}")
    mirror = " Copy that tag to your registry first." if changes else ""
    release.warn(f"a restart of NFD {props.version} strips the nodes' labels, so the module moves to {tag}.{mirror}")
    release.paused += [live for live in release.kept if live.runs(MASTER)]
    return props.replace(version=tag, **changes)
