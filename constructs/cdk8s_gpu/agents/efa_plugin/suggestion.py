"""Decides whether `init` adds the EFA device plugin, and with which props."""

from collections.abc import Iterator

from cdk8s_gpu.agents.efa_plugin.description import ACCOUNTS
from cdk8s_gpu.agents.efa_plugin.nodes import AUTO_MODE, EFA, LABEL, instance_types
from cdk8s_gpu.analysis.descriptions import Presence
from cdk8s_gpu.model.hardware import INSTANCE_TYPE
from cdk8s_gpu.model.scalars import LABEL_VALUE
from cdk8s_gpu.platforms._traits import POOL_LABELS
from cdk8s_gpu.suggestions.source import Call, Code
from cdk8s_gpu.suggestions.statements import If, PoolList, Statement
from cdk8s_gpu.suggestions.survey import Survey, construct, pool_names


def suggest(survey: Survey) -> Iterator[Statement]:
    """Yields a plugin only if some node shows an interface, since the plugin crashes on a node without one."""
    nodes = [node for node in survey.nodes if AUTO_MODE not in node.labels.items()]
    equipped = [node for node in nodes if EFA.on(node) is Presence.PRESENT]
    if not equipped:
        return
    if survey.region not in ACCOUNTS:
        why = f"no registry is known for {survey.region}" if survey.region else "the region is not known"
        survey.assume(f"The EFA plugin is left out, since {why}. Give --region, or see the props of EfaPlugin.")
        return
    types = sorted({node.labels.get(INSTANCE_TYPE, "") for node in equipped})
    doubtful = [node for node in nodes if EFA.on(node) not in (Presence.PRESENT, Presence.ABSENT)]
    pools = [pool for pool in survey.pools if pool.efa and AUTO_MODE not in pool.labels.items()]
    selection: dict[str, object]
    if all(node.labels.get(LABEL) == "true" for node in equipped):
        selection = {"node_label": True}
    elif not all(name and LABEL_VALUE.fullmatch(name) for name in types):
        survey.assume(f"The EFA plugin is left out, since nothing marks its nodes. Label them {LABEL}=true.")
        return
    elif all(pool.labels.keys() & POOL_LABELS for pool in pools) and pools and survey.can_select(pools):
        survey.assume(f"The EFA plugin runs on {pool_names(pools)}, and crashes on a node there without an interface.")
        yield PoolList("efa_pools", "pool.efa", "This plugin crashes on a node that has no EFA interface.")
        plugin = Call("EfaPlugin", region=survey.region)
        yield If("efa_pools", construct("DevicePlugin", "efa-plugin", plugin=plugin, pools=Code("efa_pools")))
        return
    else:
        listed = instance_types()
        narrowed = any(node.labels.get(INSTANCE_TYPE) in listed for node in doubtful)
        selection = {"instance_types": types} if narrowed else {}
        survey.assume(
            "The EFA plugin selects nodes by type, and crashes on one that has no EFA interface. "
            f"To be safe, label the EFA pools {LABEL}=true and pass node_label=True."
        )
    plugin = Call("EfaPlugin", region=survey.region, **selection)
    yield construct("DevicePlugin", "efa-plugin", plugin=plugin)
