"""The settings of the EFA device plugin."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Self

import pydantic

from cdk8s_gpu.agents.efa_plugin.description import TAG
from cdk8s_gpu.model import ConfigError
from cdk8s_gpu.model.props import OMITTED, Props
from cdk8s_gpu.model.scalars import LABEL_KEY, LABEL_VALUE, LabelValue, Name, matching

_Label = Annotated[str, matching(f"{LABEL_KEY.pattern}={LABEL_VALUE.pattern}", "a label as key=value")]
_Account = Annotated[str, matching(r"[0-9]{12}", "an account of 12 digits")]


class EfaPlugin(Props):
    """AWS's plugin for the Elastic Fabric Adapter. It offers `vpc.amazonaws.com/efa`, beside a GPU's plugin."""

    region: str = pydantic.Field(default=OMITTED, kw_only=False)
    """The cluster's AWS region, whose registry has the image. Required unless `image` is given."""
    node_label: _Label | bool = False
    """The label by which nodes are selected in place of their type, as `key=value`. `True` stands for
    `vpc.amazonaws.com/efa.present=true`. Use it if a node of a listed type may have no EFA interface, since the plugin
    crashes there."""
    instance_types: Annotated[Sequence[LabelValue], pydantic.Field(min_length=1)] = OMITTED
    """The instance types that the plugin runs on. Default: those of EC2 and HyperPod that can have EFA, and those of
    the cluster's pools that have it."""
    extra_instance_types: Sequence[LabelValue] = ()
    """Types that are added to `instance_types`, such as `trn3.48xlarge`."""
    image_tag: Annotated[str, matching(r"\w[\w.-]{0,127}", "an image tag")] = TAG
    """The image's tag in the region's registry."""
    extra_regions: Mapping[Name, _Account] = {}
    """Maps a region that the library does not know to the AWS account that holds its image."""

    @pydantic.model_validator(mode="after")
    def _selects_in_one_way(self) -> Self:
        if self.node_label and (self.instance_types or self.extra_instance_types):
            raise ConfigError(
                "node_label selects nodes of any type, so a list of types has no effect. Omit one of them."
            )
        return self
