"""When `init` adds a device plugin for NVIDIA's GPUs, and with which props."""

from collections.abc import Iterator

from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.vendors import NVIDIA
from cdk8s_gpu.suggestions.source import Call
from cdk8s_gpu.suggestions.survey import Survey, construct, names_of, pool_names


def suggest(survey: Survey) -> Iterator[Call]:
    if "nvidia" not in survey.vendors:
        return
    pools = survey.pools_with("nvidia")
    served = [pool for pool in pools or survey.pools if _has_own_plugin(survey, pool)]
    unserved = [pool for pool in pools if pool not in served]
    if len(served) == len(pools or survey.pools) and (served or survey.platform.own_device_plugin):
        survey.assume("The platform runs its own NVIDIA device plugin, so none is added.")
    elif survey.platform.own_device_plugin or not (pools and served):
        # Where a label turns the platform's plugin off, the construct selects on that label by itself.
        yield construct("DevicePlugin", "nvidia-plugin", plugin=survey.platform.driver.mounted and Call("GkePlugin"))
    elif survey.can_select(unserved):
        survey.assume(
            f"The nodes of {pool_names(served)} bring their own NVIDIA device plugin. "
            "Ours lists the other pools, so add a new pool to that list."
        )
        yield construct("DevicePlugin", "nvidia-plugin", pools=names_of(unserved))
    else:
        survey.lacks_plugin(
            f"No label tells the nodes of {pool_names(unserved)} from those that bring their own NVIDIA plugin."
        )
        survey.assume("To mend that, label them, and add a DevicePlugin with that node_selector.")


def _has_own_plugin(survey: Survey, pool: NodePool) -> bool:
    return NVIDIA.resource in (pool.platform or survey.platform).own_resources(pool.labels)
