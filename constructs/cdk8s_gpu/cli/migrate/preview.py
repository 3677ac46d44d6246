"""Renders and checks a module's constructs as synthesis would, without making them, which would start Node.js."""

from collections.abc import Mapping, Sequence
from typing import Any

from cdk8s_gpu import platforms
from cdk8s_gpu.agents import catalogue
from cdk8s_gpu.model import ConfigError, Json
from cdk8s_gpu.model.props import Props
from cdk8s_gpu.output.layout import identity
from cdk8s_gpu.render import Target, WorkloadDefaults, workload
from cdk8s_gpu.render.cluster_checks import ClusterContents, run_checks
from cdk8s_gpu.render.cluster_facts import ClusterFacts
from cdk8s_gpu.render.objects import finished_objects
from cdk8s_gpu.render.start_up import with_start_up
from cdk8s_gpu.render.target import PublishedFacts

_CLUSTER = ClusterFacts(create_namespace=False)
_WAIVERS = {
    "missing-reference": "The release did not hold what it refers to either.",
    "selector-overlap": "The selectors are those of the Helm release.",
}
"""The errors that say nothing of a running release, with the reason that the module gives."""


def usual_namespace(props: Props) -> str:
    return catalogue.description_of(catalogue.settings_in(props)[1]).namespace or platforms.GENERIC.namespace


def rendered_objects(constructs: Mapping[str, Props]) -> list[Json]:
    """Returns what the constructs render in a cluster that adds nothing of its own."""
    objects: dict[tuple[str, str, str], Json] = {}
    for props in constructs.values():
        others = [other for other in constructs.values() if other is not props]
        objects |= {identity(obj): obj for obj in _objects_of(props, others)}
    return list(objects.values())


def _objects_of(props: Any, others: Sequence[Props]) -> list[Json]:
    namespace = props.namespace or usual_namespace(props)
    target = Target(_CLUSTER, platforms.GENERIC, namespace, _ignore, type(props), others=PublishedFacts(others))

    def without_hooks(spec: WorkloadDefaults) -> tuple[WorkloadDefaults, Json]:
        script = getattr(props, "init_script", "")
        spec = with_start_up(spec, [script] if script else [])
        return spec, workload.pod_spec(spec, target)

    _, settings = catalogue.settings_in(props)
    parts = catalogue.renderer_of(settings)(target, props, settings)
    return [obj.manifest for obj in finished_objects(target, props, parts, without_hooks)]


def synthesis_errors(constructs: Mapping[str, Props], copies: Sequence[Json]) -> list[str]:
    """Returns the errors of synthesis in a cluster that holds only these, and states no facts."""
    try:
        rendered = rendered_objects(constructs)
    except ConfigError as error:
        return [str(error)]
    contents = ClusterContents([*rendered, *copies], [], "cluster", True, frozenset(map(identity, rendered)))
    return run_checks(contents, catalogue.known_agents(), _CLUSTER, _ignore).errors


def with_waivers(constructs: dict[str, Any], copies: Sequence[Json]) -> tuple[dict[str, Props], list[str], list[str]]:
    """Returns the constructs with the waivers that they need, the errors that those clear, and the errors that stay."""
    errors = before = synthesis_errors(constructs, copies)
    for id in [id for id, props in constructs.items() if "waive" in type(props).model_fields]:
        for check, reason in _WAIVERS.items() if errors else ():
            waived = constructs | {id: constructs[id].replace(waive={**(constructs[id].waive or {}), check: reason})}
            if len(remaining := synthesis_errors(waived, copies)) < len(errors):
                constructs, errors = waived, remaining
    return constructs, [error for error in before if error not in errors], errors


def _ignore(_: str) -> None:
    """Drops a warning. Synthesis gives it again, with the cluster's facts."""
