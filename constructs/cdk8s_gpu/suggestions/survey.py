"""What `init` has learnt of a cluster, and what the agents' suggestions share."""

import functools
import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from cdk8s_gpu.analysis.nodes import Node, nodes_from_pool
from cdk8s_gpu.analysis.nodes.node import ARCH
from cdk8s_gpu.model import ConfigError, Version, hardware
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.vendors import VENDORS, VendorName
from cdk8s_gpu.render.pool_choice import pool_terms
from cdk8s_gpu.suggestions.pools import BY_POOL, BY_TYPE, Assume, Selector, selectors_for
from cdk8s_gpu.suggestions.source import Call, Code


@dataclass
class Survey:
    platform: Platform
    kubernetes: Version | None
    pools: Sequence[NodePool]
    region: str
    assume: Assume
    with_health_agent: list[NodePool] = field(default_factory=list)
    """The pools to which an earlier suggestion has given a health agent."""
    nodes: Sequence[Node] = ()
    """The nodes as they were read, or those that stand for the pools that were read."""
    waive: dict[str, str] = field(default_factory=dict)
    """The cluster's waivers, for what no suggestion could mend."""

    @functools.cached_property
    def _new_nodes(self) -> dict[str, list[Node]]:
        return {pool.name: nodes_from_pool(pool, self.platform, self.kubernetes) for pool in self.pools}

    @functools.cached_property
    def vendors(self) -> list[VendorName]:
        """Returns the vendors of the pools' accelerators, or NVIDIA if no pool has any."""
        return [vendor for vendor in VENDORS if self.pools_with(vendor)] or ["nvidia"]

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

    def plugin_selectors(self, vendor: VendorName) -> list[tuple[Selector, Hashable]]:
        """Returns a selector for each plugin to add, which keeps it off the pools that the platform serves."""
        pools, served = self.pools_with(vendor), self.served_pools(vendor)
        if not served and VENDORS[vendor].resource not in self.platform.own_resources({}):
            return [({}, None)]
        others = {pool.name: None for pool in pools if pool not in served}
        key, _, value = (self.platform.own_device_plugin_off_label or "").partition("=")
        found = [({key: value}, None)] if key and others else selectors_for(others, pools, BY_POOL, BY_TYPE)
        ours = "ours selects the other pools" if found else "none is added"
        if served:
            self.assume(f"The platform runs its own {VENDORS[vendor].title} plugin on {pool_names(served)}, so {ours}.")
        if others and not found:
            self.lacks_plugin(f"No label tells {', '.join(others)} from the pools that the platform serves.")
        return list(found or ())

    def lacks_plugin(self, reason: str) -> None:
        self.waive["missing-plugin"] = " ".join(filter(None, [self.waive.get("missing-plugin"), reason]))
        self.assume(f"{reason} So they have no device plugin, and the cluster waives missing-plugin.")

    def cannot_select(self, vendor: VendorName) -> None:
        self.lacks_plugin(f"No label marks the {VENDORS[vendor].title} nodes.")
        self.assume("To mend that, label them, and add a DevicePlugin with that node_selector and affinity=False.")


def construct(kind: str, id: str, **props: object) -> Call:
    given = {name: value for name, value in props.items() if value}
    arguments = [Call(f"{kind.removesuffix('DaemonSet')}Props", **given)] if given else []
    return Call(kind, Code("self"), id, *arguments)


def named_selectors(
    id: str, name: str, found: list[tuple[Selector, Hashable]]
) -> Iterator[tuple[str, str, Selector, Hashable]]:
    """Yields an id and a name for each selector's construct. A single one keeps the default name."""
    if len(found) == 1:
        yield id, "", *found[0]
        return
    taken = set()
    for number, (selector, value) in enumerate(found, start=1):
        slug = re.sub(r"[^a-z0-9]+", "-", "-".join(selector.values()).lower())[:24].strip("-")
        while not slug or slug in taken:
            slug = f"{slug}-{number}".lstrip("-")
        taken.add(slug)
        yield f"{id}-{slug}", f"{name}-{slug}", selector, value


def is_amd64(node: Node) -> bool:
    return node.labels.get(ARCH, "amd64") == "amd64"


def instance_types(nodes: Sequence[Node]) -> list[str]:
    return sorted({node.labels.get(hardware.INSTANCE_TYPE, "") for node in nodes})


def extra_types(types: Sequence[str], known: Sequence[str]) -> dict[str, list[str]]:
    extra = [name for name in types if name not in known]
    return {"extra_instance_types": extra} if extra else {}


def names_of(pools: Sequence[NodePool]) -> list[str]:
    return [pool.name for pool in pools]


def pool_names(pools: Sequence[NodePool]) -> str:
    return ", ".join(names_of(pools))
