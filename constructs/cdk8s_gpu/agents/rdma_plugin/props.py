"""The settings of the RDMA shared device plugin."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import pydantic

from cdk8s_gpu.agents.rdma_plugin.description import DEFAULT_PREFIX
from cdk8s_gpu.model import ConfigError
from cdk8s_gpu.model.props import Props
from cdk8s_gpu.model.scalars import Count, CountOrZero, DottedName, matching

_Name = Annotated[
    str, matching(r"[A-Za-z0-9]([A-Za-z0-9_]{0,61}[A-Za-z0-9])?", "letters, digits and inner '_', with no hyphen")
]
_Prefix = Annotated[DottedName, matching(r"(?!.*kubernetes\.io\Z).*", "a prefix of your own, such as 'rdma'")]
_Id = Annotated[
    str, matching(r"[0-9a-fA-F]{4}", "four hexadecimal digits, such as '15b3'"), pydantic.AfterValidator(str.lower)
]
_Word = Annotated[str, matching(r"[^\s/]+", "one name, without spaces")]


class RdmaResource(Props):
    """One extended resource, and the cards behind it. A card must match some value of each list that is given."""

    name: _Name = pydantic.Field(kw_only=False)
    """The resource's name. Pods ask for `<prefix>/<name>`."""
    prefix: _Prefix = DEFAULT_PREFIX
    """The part of the resource's name before the slash."""
    max_pods: Count = 64
    """How many pods on a node can have the resource, whatever its number of cards. Each pod gets all the cards."""
    vendors: Sequence[_Id] = ()
    """The cards' PCI vendors. Default: any, or Mellanox's `15b3` if no other list is given."""
    device_ids: Sequence[_Id] = ()
    """PCI device ids, such as `1021`."""
    drivers: Sequence[_Word] = ()
    """Kernel drivers, such as `mlx5_core`."""
    interface_names: Sequence[_Word] = ()
    """Network interfaces, such as `ib0`. On a node that names them otherwise, the resource is 0 and nothing fails."""
    link_types: Sequence[Literal["infiniband", "ether"]] = ()
    """The cards' link types: `infiniband`, or `ether` for RoCE."""


class RdmaPlugin(Props):
    """The RDMA shared device plugin, which gives pods a node's InfiniBand or RoCE cards."""

    resources: Annotated[Sequence[RdmaResource], pydantic.Field(min_length=1)] = pydantic.Field(
        default_factory=lambda: [RdmaResource("shared")]
    )
    """The resources that the plugin offers. Default: `rdma/shared`, for all Mellanox cards."""
    rescan_seconds: CountOrZero = 60
    """How often the plugin looks for new cards. With 0 it looks only once."""

    @pydantic.model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [resource.name for resource in self.resources]
        for name in names:
            if names.count(name) > 1:
                problem = f"two are called {name!r}, on which the plugin exits whatever their prefixes"
                raise ConfigError(f"resources: {problem}. Rename one.")
        return self
