"""Decides whether `init` adds a device plugin for NVIDIA's GPUs, and with which props."""

from collections.abc import Iterator

from cdk8s_gpu.model.vendors import NVIDIA
from cdk8s_gpu.suggestions.source import Call
from cdk8s_gpu.suggestions.statements import Statement
from cdk8s_gpu.suggestions.survey import Survey, device_plugin


def suggest(survey: Survey) -> Iterator[Statement]:
    if NVIDIA.name not in survey.vendors or survey.with_operator:
        return
    strategy = mig_strategy(survey)
    plugin = Call("NvidiaPlugin", mig_strategy=strategy) if strategy else None
    yield from device_plugin(
        survey, NVIDIA.name, plugin=Call("GkePlugin") if survey.platform.driver.mounted else plugin
    )


def mig_strategy(survey: Survey) -> str:
    """Returns the strategy under which the nodes offer partitions today, or an empty string if none does."""
    if any(resource.startswith(NVIDIA.partition_resources) for node in survey.nodes for resource in node.signs):
        return "mixed"
    return "single" if any("-MIG-" in node.labels.get("nvidia.com/gpu.product", "") for node in survey.nodes) else ""
