"""Decides whether `init` adds the Neuron device plugin, and with which props."""

from collections.abc import Iterator

from cdk8s_gpu.model.hardware import INSTANCE_TYPE
from cdk8s_gpu.suggestions.source import Call
from cdk8s_gpu.suggestions.statements import Statement
from cdk8s_gpu.suggestions.survey import Survey, device_plugin, on_pools, pools_of_vendor


def suggest(survey: Survey) -> Iterator[Statement]:
    if "neuron" not in survey.vendors:
        return
    plugin = Call("NeuronPlugin")
    # The plugin selects by instance type, and adds those of the cluster's pools by itself.
    if survey.served_pools("neuron") or all(INSTANCE_TYPE in node.labels for node in survey.nodes_with("neuron")):
        yield from device_plugin(survey, "neuron", plugin=plugin)
    elif pools := pools_of_vendor(survey, "neuron"):
        yield pools
        yield on_pools(pools, "DevicePlugin", "neuron-plugin", plugin=plugin)
    else:
        survey.cannot_serve(survey.pools_with("neuron"), "neuron")
