"""What `init` has learnt of a cluster, and what the agents' suggestions share."""

import functools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from cdk8s_gpu.analysis.nodes import Node, nodes_from_pool
from cdk8s_gpu.model import ConfigError, Version
from cdk8s_gpu.model.hardware import ARCH
from cdk8s_gpu.model.node_pool import NodePool, stated_vendors
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.vendors import DEFAULT_VENDOR, VENDORS, VendorName
from cdk8s_gpu.render.pool_choice import pool_terms
from cdk8s_gpu.suggestions.pools import Assume
from cdk8s_gpu.suggestions.source import Call, Code
from cdk8s_gpu.suggestions.statements import If, PoolList, Statement


@dataclass
class Survey:
    platform: Platform
    """The cluster's platform. A suggestion may replace it with one that states more of what the nodes show."""
    kubernetes: Version | None
    pools: Sequence[NodePool]
    region: str
    assume: Assume
    with_health_agent: list[NodePool] = field(default_factory=list)
    """The pools to which an earlier suggestion has given a health agent."""
    nodes: Sequence[Node] = ()
    """The nodes as they were read, and those that stand for the pools that were read."""
    images: Collection[str] = ()
    """The images that the nodes have pulled."""
    with_operator: bool = False
    """Whether the project is to run NVIDIA's operator, which brings a device plugin and an exporter."""

    @functools.cached_property
    def _new_nodes(self) -> dict[str, list[Node]]:
        return {pool.name: nodes_from_pool(pool, self.platform, self.kubernetes) for pool in self.pools}

    @functools.cached_property
    def vendors(self) -> list[VendorName]:
        """Returns the vendors whose accelerators the nodes show. Where they show none at all, NVIDIA is assumed."""
        nodes = [*self.nodes, *(node for kinds in self._new_nodes.values() for node in kinds)]
        shown = [vendor for vendor in VENDORS if any(node.hardware.has(vendor) for node in nodes)]
        return shown if shown or any(node.hardware.unsupported for node in nodes) else [DEFAULT_VENDOR.name]

    def nodes_in(self, pool: NodePool, vendor: VendorName) -> list[Node]:
        """Returns a new node of each kind in the pool that has the vendor's hardware."""
        return [node for node in self._new_nodes[pool.name] if node.hardware.has(vendor)]

    def nodes_with(self, vendor: VendorName) -> list[Node]:
        return [node for pool in self.pools for node in self.nodes_in(pool, vendor)]

    def pools_with(self, vendor: VendorName) -> list[NodePool]:
        return [pool for pool in self.pools if self.nodes_in(pool, vendor)]

    def can_select(self, only: Sequence[NodePool] = (), but: Sequence[NodePool] = ()) -> bool:
        """Returns whether labels tell the pools apart, as `pools=` and `except_pools=` need."""
        try:
            pool_terms(self.pools, only, but)
        except ConfigError:
            return False
        return True

    def served_pools(self, vendor: VendorName) -> list[NodePool]:
        """Returns the pools with the vendor's hardware on which the platform runs a device plugin of its own."""
        resource, pools = VENDORS[vendor].resource, self.pools_with(vendor)
        return [pool for pool in pools if resource in (pool.platform or self.platform).own_resources(pool.labels)]

    def cannot_serve(self, pools: Sequence[NodePool], vendor: VendorName) -> None:
        self.assume(
            f"No label tells the nodes of {pool_names(pools) or 'any pool'} from the others, so they get no "
            f"{VENDORS[vendor].title} device plugin, and `make check` fails. Label them, and run init again."
        )


def construct(kind: str, id: str, **props: object) -> Call:
    given = {name: value for name, value in props.items() if value}
    arguments = [Call(f"{kind.removesuffix('DaemonSet')}Props", **given)] if given else []
    return Call(kind, Code("self"), id, *arguments)


def device_plugin(survey: Survey, vendor: VendorName, **props: object) -> Iterator[Statement]:
    """Yields a plugin that finds the vendor's nodes by itself, and keeps off those that have the platform's."""
    title, resource, id = VENDORS[vendor].title, VENDORS[vendor].resource, f"{vendor}-plugin"
    served = survey.served_pools(vendor)
    unserved = [pool for pool in survey.pools_with(vendor) if pool not in served]
    if resource in survey.platform.own_resources({}):
        key, _, value = (survey.platform.own_device_plugin_off_label or "").partition("=")
        if not unserved:
            survey.assume(f"The platform runs its own {title} device plugin, so none is added.")
        elif key:
            # NVIDIA's plugins select on that label by themselves.
            yield construct("DevicePlugin", id, **props, node_selector=vendor != DEFAULT_VENDOR.name and {key: value})
        else:
            survey.assume(f"The platform's {title} plugin is off on {pool_names(unserved)}. Give those another.")
        return
    # Where the usual image has a driver, the next pool's may have a plugin too.
    if not (served or (vendor == DEFAULT_VENDOR.name and survey.platform.preinstalled_driver == "usually")):
        yield construct("DevicePlugin", id, **props)
        return
    if served:
        survey.assume(f"The nodes of {pool_names(served)} bring their own {title} device plugin.")
    has_own = [pool for pool in survey.pools if pool.platform and resource in pool.platform.own_resources({})]
    if not survey.can_select(but=[pool for pool in has_own if pool.accelerator is not False]):
        if unserved:
            survey.cannot_serve(unserved, vendor)
        return
    name = f"has_{vendor}_plugin"
    test = f'"{resource}" in pool.platform.own_plugin_resources'
    if vendor == DEFAULT_VENDOR.name:
        test = "pool.platform.own_device_plugin"
    comment = "Some node images bring a plugin of their own."
    yield PoolList(name, f"pool.accelerator is not False and pool.platform and {test}", comment)
    plugin = construct("DevicePlugin", id, **props, except_pools=Code(name))
    is_wanted = f'any(pool.accelerator == "{vendor}" and pool not in {name} for pool in self.node_pools)'
    yield If(is_wanted, plugin) if served and not unserved else plugin


def pools_of_vendor(survey: Survey, vendor: VendorName) -> PoolList | None:
    """Returns the list of a vendor's pools, for agents that no label would lead there. It is None if none would do."""
    pools = survey.pools_with(vendor)
    if not (pools and all(vendor in stated_vendors(pool) for pool in pools) and survey.can_select(pools)):
        return None
    stated = dict.fromkeys([f'"{vendor}"', *map(_stated, pools)])
    condition = " or ".join(f"pool.accelerator == {value}" for value in stated)
    comment = f"No label marks all {VENDORS[vendor].title} nodes, so their agents select these pools."
    return PoolList(f"{vendor}_pools", condition, comment)


def _stated(pool: NodePool) -> str:
    """Returns Python that equals the pool's `accelerator`, which keeps a list as a tuple."""
    names = ", ".join(f'"{vendor}"' for vendor in stated_vendors(pool))
    return f"({names})" if len(stated_vendors(pool)) > 1 else names


def on_pools(pools: PoolList, kind: str, id: str, **props: object) -> If:
    """Returns an agent that selects the listed pools in place of its usual labels."""
    return If(pools.name, construct(kind, id, **props, pools=Code(pools.name), affinity=Code("False")))


def is_amd64(node: Node) -> bool:
    return node.labels.get(ARCH, "amd64") == "amd64"


def names_of(pools: Sequence[NodePool]) -> list[str]:
    return [pool.name for pool in pools]


def pool_names(pools: Sequence[NodePool]) -> str:
    return ", ".join(names_of(pools))
