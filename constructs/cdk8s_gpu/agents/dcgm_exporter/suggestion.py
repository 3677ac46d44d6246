"""Decides whether `init` adds NVIDIA's DCGM exporter."""

from collections.abc import Iterator

from cdk8s_gpu.suggestions.source import Call
from cdk8s_gpu.suggestions.survey import Survey, construct


def suggest(survey: Survey) -> Iterator[Call]:
    if "nvidia" not in survey.vendors or survey.with_operator:
        return
    if survey.platform.own_metrics_exporter is True:
        survey.assume(
            "The platform runs its own DCGM exporter, so none is added. "
            "If yours does not, give it `.replace(own_metrics_exporter=False)` and add a MetricsExporter."
        )
        return
    # Where a label marks the nodes with the platform's exporter, the construct keeps off them by itself.
    survey.assume("No DCGM exporter runs yet.")
    yield construct("MetricsExporter", "nvidia-metrics")
