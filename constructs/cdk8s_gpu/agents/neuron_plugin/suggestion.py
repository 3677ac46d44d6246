"""Decides whether `init` adds the Neuron device plugin, and with which props."""

from collections.abc import Iterator

from cdk8s_gpu.agents.neuron_plugin.description import INSTANCE_TYPES
from cdk8s_gpu.suggestions.source import Call
from cdk8s_gpu.suggestions.survey import Survey, construct, extra_types, instance_types, named_selectors


def suggest(survey: Survey) -> Iterator[Call]:
    if "neuron" not in survey.vendors:
        return
    types = instance_types(survey.nodes_with("neuron"))
    found = survey.plugin_selectors("neuron")
    if found and "" in types:
        survey.cannot_select("neuron")
    else:
        plugin = Call("NeuronPlugin", **extra_types(types, INSTANCE_TYPES))
        for id, name, selector, _ in named_selectors("neuron-plugin", "neuron-device-plugin", found):
            yield construct("DevicePlugin", id, plugin=plugin, name=name, node_selector=selector)
