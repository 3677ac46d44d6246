"""The settings of the Neuron device plugin."""

from collections.abc import Sequence
from typing import Annotated

import pydantic

from cdk8s_gpu.model.props import OMITTED, Props
from cdk8s_gpu.model.scalars import LabelValue


class NeuronPlugin(Props):
    """AWS's plugin for Trainium and Inferentia."""

    instance_types: Annotated[Sequence[LabelValue], pydantic.Field(min_length=1)] = OMITTED
    """The instance types that the plugin runs on. Default: the Trainium and Inferentia types of EC2 and HyperPod,
    and those of the cluster's Neuron pools."""
    extra_instance_types: Sequence[LabelValue] = ()
    """Types that are added to `instance_types`."""
