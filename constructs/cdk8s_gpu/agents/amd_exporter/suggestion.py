"""Decides whether `init` adds AMD's exporter, and with which props."""

from collections.abc import Iterator

from cdk8s_gpu.agents.amd_plugin.suggestion import AMD64_ONLY, are_nodes_marked
from cdk8s_gpu.suggestions.source import Call
from cdk8s_gpu.suggestions.statements import Statement
from cdk8s_gpu.suggestions.survey import Survey, construct, on_pools, pools_of_vendor


def suggest(survey: Survey) -> Iterator[Statement]:
    if "amd" not in survey.vendors:
        return
    exporter = Call("AmdExporter")
    if are_nodes_marked(survey):
        yield construct("MetricsExporter", "amd-metrics", exporter=exporter)
    elif pools := pools_of_vendor(survey, "amd"):  # The plugin's suggestion has written that list.
        yield on_pools(pools, "MetricsExporter", "amd-metrics", exporter=exporter, node_selector=AMD64_ONLY)
    else:
        survey.assume("AMD's exporter is left out, since no label marks the AMD nodes.")
