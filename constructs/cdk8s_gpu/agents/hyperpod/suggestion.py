"""Decides whether `init` adds HyperPod's health agent, and with which props."""

from collections.abc import Iterator

from cdk8s_gpu.agents.hyperpod.description import ACCOUNTS
from cdk8s_gpu.model import hardware
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.vendors import VENDORS, VendorName
from cdk8s_gpu.suggestions.source import Call
from cdk8s_gpu.suggestions.survey import Survey, construct, is_amd64, pool_names


def suggest(survey: Survey) -> Iterator[Call]:
    types = ((pool, pool.labels.get(hardware.INSTANCE_TYPE, "")) for pool in survey.pools)
    managed = [pool for pool, name in types if name.startswith(hardware.HYPERPOD_PREFIX)]
    values = (value for match in survey.platform.gpu_nodes for value in match.values)
    expected = any(value.startswith(hardware.HYPERPOD_PREFIX) for value in values)
    if (managed or expected) and survey.region not in ACCOUNTS:
        why = f"no registry is known for {survey.region}" if survey.region else "the region is not known"
        survey.assume(f"HyperPod's health agent is left out, since {why}. See the props of HyperPodAgent.")
        managed = []
    for vendor in (name for name in VENDORS if VENDORS[name].hyperpod_types):
        if pools := [pool for pool in managed if pool.accelerator == vendor]:
            _note_other_pools(survey, vendor, pools)
            agent = Call("HyperPodAgent", region=survey.region, accelerator=vendor)
            yield construct("GpuHealthDaemonSet", f"hyperpod-{vendor}", agent=agent)
    survey.with_health_agent += managed


def _note_other_pools(survey: Survey, vendor: VendorName, pools: list[NodePool]) -> None:
    unserved = []
    for pool in survey.pools_with(vendor):
        gets_gcm = vendor == "nvidia" and all(map(is_amd64, survey.nodes_in(pool, vendor)))
        if pool not in pools and not gets_gcm:
            unserved.append(pool)
    if unserved:
        survey.assume(f"The nodes of {pool_names(unserved)} are not HyperPod's, so its agent need not cover them.")
