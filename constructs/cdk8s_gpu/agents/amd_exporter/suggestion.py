"""Decides whether `init` adds AMD's exporter, and with which props."""

from collections.abc import Iterator

from cdk8s_gpu.analysis.nodes.node import ARCH
from cdk8s_gpu.suggestions.source import Call, Code
from cdk8s_gpu.suggestions.survey import Survey, construct, is_amd64, names_of


def suggest(survey: Survey) -> Iterator[Call]:
    pools = [pool for pool in survey.pools if any(map(is_amd64, survey.nodes_in(pool, "amd")))]
    if not pools:
        return
    selection: dict[str, object] = {}
    if survey.platform.own_feature_discovery:  # That NFD lacks the rule whose label the default affinity selects.
        if not (survey.can_select(pools) and all(pool.accelerator == "amd" for pool in pools)):
            survey.assume("AMD's exporter is left out, since no label marks the AMD nodes.")
            return
        selection = {"pools": names_of(pools), "node_selector": {ARCH: "amd64"}, "affinity": Code("False")}
    yield construct("MetricsExporter", "amd-metrics", exporter=Call("AmdExporter"), **selection)
