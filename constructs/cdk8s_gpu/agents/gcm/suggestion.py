"""Decides whether `init` adds GCM's health agent. One serves nodes of every size."""

from collections.abc import Iterator

from cdk8s_gpu.suggestions.source import Call
from cdk8s_gpu.suggestions.survey import Survey, construct, is_amd64, names_of, pool_names


def suggest(survey: Survey) -> Iterator[Call]:
    nvidia = survey.pools_with("nvidia")
    taken = [pool for pool in nvidia if pool in survey.with_health_agent]
    candidates = [pool for pool in nvidia if pool not in taken]
    if unfit := [pool for pool in candidates if not all(map(is_amd64, survey.nodes_in(pool, "nvidia")))]:
        survey.assume(f"The arm64 nodes of {pool_names(unfit)} get no health agent: GCM's image is for amd64 only.")
    served = [pool for pool in candidates if any(map(is_amd64, survey.nodes_in(pool, "nvidia")))]
    if "nvidia" not in survey.vendors or (nvidia and not served):
        return
    yield construct("GpuHealthDaemonSet", "health", except_pools=survey.can_select(but=taken) and names_of(taken))
