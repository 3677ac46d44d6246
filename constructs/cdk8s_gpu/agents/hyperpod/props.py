"""The settings of HyperPod's health agent."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

import pydantic

from cdk8s_gpu.agents.hyperpod.description import TAG
from cdk8s_gpu.model.props import OMITTED, Props
from cdk8s_gpu.model.scalars import LabelValue, matching

_Account = Annotated[str, matching(r"\d{12}", "an account of 12 digits")]


class HyperPodAgent(Props):
    """SageMaker HyperPod's health-monitoring agent. Use the construct twice for both kinds of accelerator."""

    region: str = pydantic.Field(default=OMITTED, kw_only=False)
    """The cluster's AWS region, whose registry has the image. Required unless `image` is given."""
    accelerator: Literal["nvidia", "neuron"] = "nvidia"
    """The kind of accelerator that the agent watches. `neuron` is for Trainium and Inferentia."""
    instance_types: Annotated[Sequence[LabelValue], pydantic.Field(min_length=1)] = OMITTED
    """The instance types that the agent runs on. Default: HyperPod's types with that accelerator, also those that only
    the cluster's pools name."""
    extra_instance_types: Sequence[LabelValue] = ()
    """Types that are added to `instance_types`, such as `ml.p6-b300.96xlarge`."""
    image_tag: Annotated[str, matching(r"\w[\w.-]{0,127}", "an image tag")] = TAG
    """The image's tag in the region's registry."""
    extra_regions: Mapping[str, _Account] = {}
    """Maps a region that the library does not know to the AWS account that holds its image."""
