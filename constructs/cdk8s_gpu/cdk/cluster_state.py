"""What the constructs of one cluster have in common: its facts, its warnings, and the objects that they share.

Nothing here remembers what a cluster holds. That is read from the construct tree each time, since an app may change it.
"""

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence

import cdk8s
import jsii
from constructs import Construct, IConstruct, IValidation

from cdk8s_gpu.agents.catalogue import known_agents
from cdk8s_gpu.cdk.api_object import ManifestObject, ServiceAccount, StandIn, all_finished
from cdk8s_gpu.cdk.builder import Blueprint, build
from cdk8s_gpu.model.errors import ConfigError
from cdk8s_gpu.model.manifests import Json, api_group
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.warnings import warn
from cdk8s_gpu.output.layout import identity, without_stray_namespaces
from cdk8s_gpu.render.cluster_checks import ClusterContents, run_checks
from cdk8s_gpu.render.cluster_facts import ClusterFacts
from cdk8s_gpu.render.objects import Rendered, is_used_by

SharedObject = ManifestObject | ServiceAccount

_STATE_ID = "cdk8s-gpu"
_BUILT_IN_RESOLVERS = (cdk8s.LazyResolver, cdk8s.ImplicitTokenResolver, cdk8s.NumberStringUnionResolver)


@contextlib.contextmanager
def short_errors(where: str) -> Iterator[None]:
    """Report what cdk8s refuses without its JavaScript stack."""
    try:
        yield
    except RuntimeError as error:
        raise ConfigError(f"{where}: {str(error).removeprefix('Error: ')}") from None


@functools.cache
def _custom_resolvers(app: cdk8s.App) -> list[cdk8s.IResolver]:
    return [resolver for resolver in app.resolvers if type(resolver) not in _BUILT_IN_RESOLVERS]


def _makes_pods(body: Json) -> bool:
    kind = body["kind"]
    return kind in ("DaemonSet", "Deployment") or (api_group(body), kind) in known_agents().custom_resources


class CheckingApp:
    """An App that runs the checks itself. Under any other, they run as validations of each chart."""


class InCluster(Construct):
    """A construct of this library."""

    _cluster_state: "ClusterState"
    _needs: Sequence[SharedObject] = ()
    """The objects that it rendered. Each is its child, unless another construct or the cluster had it already."""
    _own_platform: Platform | None = None
    _follows: Sequence["InCluster"] = ()
    """The constructs whose changes to the platform it has taken on."""

    def _is_the_same_beside(self, others: Sequence["InCluster"]) -> bool:
        return True


@jsii.implements(IValidation)
class ClusterState:
    """There is one for each GpuCluster, and for each plain Chart that holds a construct of this library."""

    def __init__(
        self, app: cdk8s.App, chart: cdk8s.Chart, name: str, facts: ClusterFacts, labels: Mapping[str, str]
    ) -> None:
        self.chart, self.node, self.name, self.facts = chart, chart.node, name, facts
        self.in_one_file = not isinstance(app, CheckingApp)
        self._labels, self._resolvers = labels, _custom_resolvers(app)
        self._nested = False
        self._warned: set[str] = set()
        self._last_validation: tuple[object, list[str]] = None, []
        if self.in_one_file:
            self.node.add_validation(self)

    def constructs(self) -> list[IConstruct]:
        """All that is in the chart now, but for a GpuCluster inside it and what that holds."""
        found = self.node.find_all()[1:]
        while clusters := [one for one in found if isinstance(one, InCluster) and isinstance(one, cdk8s.Chart)]:
            start = found.index(clusters[0])
            del found[start : start + len(clusters[0].node.find_all())]
        return found

    def neighbours(self, scope: Construct) -> list[IConstruct]:
        """What a new construct in `scope` may share objects with. In a flat cluster, these are its children."""
        self._nested |= scope is not self.chart
        return self.constructs() if self._nested else self.node.children

    def place(
        self, agent: Construct, objects: Sequence[Rendered], main: str, neighbours: Sequence[IConstruct]
    ) -> list[SharedObject]:
        """Put the objects in the tree. Where an equal one is there already, that one is shared instead.

        The one for the attribute `main` becomes the construct's default child.
        """
        known = self._shareable(neighbours)
        chosen = [self._blueprint_for(agent, rendered, known) for rendered in objects]
        default = {rendered.attribute: one for rendered, one in zip(objects, chosen, strict=True)}[main]
        if default.built:
            agent.node.default_child = default.built
        new = [one for one in known if not one.built]
        for one, proxy in zip(new, build(new, default), strict=True):
            one.built = ServiceAccount(proxy, one) if one.is_account else ManifestObject(proxy, one, self._resolvers)
        return [one.built for one in chosen]

    def _shareable(self, constructs: Sequence[IConstruct]) -> list[Blueprint]:
        agents = [agent for agent in constructs if isinstance(agent, InCluster) and agent._cluster_state is self]
        ours = (obj._blueprint for obj in constructs if isinstance(obj, ManifestObject))
        of_cluster = [blueprint for blueprint in ours if blueprint.scope is self.chart]
        return [*of_cluster, *(obj._blueprint for agent in agents for obj in agent._needs)]

    def _blueprint_for(self, agent: Construct, rendered: Rendered, known: list[Blueprint]) -> Blueprint:
        """The known one with an equal manifest, or else a new one, which is added to them."""
        manifest, metadata = rendered.manifest, rendered.manifest["metadata"]
        if self._labels:
            manifest = {**manifest, "metadata": {**metadata, "labels": {**self._labels, **metadata.get("labels", {})}}}
        id = "_".join(filter(None, key := identity(manifest)))
        for other in known:
            if other.identity == key:
                if other.manifest == manifest:
                    return other
                id = max(id, f"{other.id}+")  # The checks report these two, so both must be in the tree.
        config_maps = tuple(self._blueprint_for(agent, Rendered(config_map), known) for config_map in rendered.reads)
        scope, is_account = self.chart if rendered.of_cluster else agent, manifest["kind"] == "ServiceAccount"
        known.append(Blueprint(scope, id, manifest, key, is_account, config_maps))
        return known[-1]

    def contents(self) -> ClusterContents:
        """The finished objects, the user's own among them. This also settles what removed constructs have left."""
        constructs = self.constructs()
        agents = [agent for agent in constructs if isinstance(agent, InCluster)]
        for agent in agents:
            if (gone := [one for one in agent._follows if one not in agents]) and not agent._is_the_same_beside(agents):
                raise ConfigError(
                    f"{self.name}: {agent.node.id!r} gets at the GPUs by way of {gone[0].node.id!r}, now removed. "
                    f"Create {agent.node.id!r} after the removal."
                )
        needed = {obj: agent for agent in agents for obj in agent._needs}
        present = {obj.original if isinstance(obj, StandIn) else obj for obj in constructs}
        for obj, agent in needed.items():
            if obj not in present and obj in obj.node.scopes[-2].node.children:  # Its owner was removed, not it.
                constructs.append(StandIn(agent, obj))
        objects = [obj for obj in constructs if isinstance(obj, cdk8s.ApiObject)]
        manifests = all_finished(objects, in_order=bool(self._resolvers))  # A resolver may count, or change the tree.
        ours = (obj for obj in manifests if isinstance(obj, ManifestObject) and obj not in needed)
        left_behind = [obj for obj in ours if isinstance(obj._blueprint.scope, cdk8s.Chart)]
        others = [manifest for obj, manifest in manifests.items() if obj not in left_behind]
        for obj in left_behind:
            if not any(is_used_by(manifests[obj], other) for other in others):
                obj._blueprint.scope.node.try_remove_child(obj.node.id)
                del manifests[obj]
        rendered = ((obj._blueprint.manifest, agent._own_platform) for agent in agents for obj in agent._needs)
        workloads = [(body, platform) for body, platform in rendered if _makes_pods(body)]
        written = without_stray_namespaces(list(manifests.values()))
        identities = frozenset(obj._blueprint.identity for obj in needed)
        return ClusterContents(written, workloads, self.name, isinstance(self.chart, InCluster), identities)

    def warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            warn(self.name, message)

    def validate(self) -> list[str]:
        """cdk8s validates the whole app once for each chart, so the checks run again only if something changed."""
        try:
            contents = self.contents()
        except ConfigError as error:
            return [str(error)]
        if contents != self._last_validation[0]:
            self._last_validation = contents, run_checks(contents, known_agents(), self.facts, self.warn).errors
        return self._last_validation[1]


class _PlainChartState(InCluster):
    def __init__(self, chart: cdk8s.Chart) -> None:
        super().__init__(chart, _STATE_ID)
        # Its namespace may hold other workloads, whose Pod Security level is not ours to lift.
        facts = ClusterFacts(namespace=chart.namespace, create_namespace=False) if chart.namespace else ClusterFacts()
        self._cluster_state = ClusterState(cdk8s.App.of(chart), chart, chart.node.id, facts, chart.labels)


def cluster_of(scope: Construct) -> ClusterState:
    """The state of the GpuCluster around `scope`, or else of its plain Chart."""
    if isinstance(scope, InCluster):
        return scope._cluster_state
    charts = [chart for chart in reversed(scope.node.scopes) if isinstance(chart, cdk8s.Chart)]
    if not charts:
        raise ConfigError("The scope is in no chart. Create a GpuCluster(app, 'name'), and pass that as the scope.")
    for owner in (*charts, charts[0].node.try_find_child(_STATE_ID)):
        if isinstance(owner, InCluster):
            return owner._cluster_state
    return _PlainChartState(charts[0])._cluster_state
