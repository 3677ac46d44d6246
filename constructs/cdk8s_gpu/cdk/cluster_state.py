"""What the constructs of one cluster have in common: its facts, their warnings and what they publish.

Which constructs a cluster holds is read from the construct tree each time, since an app may change it.
"""

import contextlib
from collections.abc import Iterator, Mapping, Sequence

import cdk8s
import jsii
from constructs import Construct, IConstruct, IValidation

from cdk8s_gpu.agents.catalogue import known_agents
from cdk8s_gpu.cdk.api_object import ManifestObject, finished
from cdk8s_gpu.cdk.helm_charts import namespace_warnings
from cdk8s_gpu.cdk.rendered_objects import Held, RenderedObjects
from cdk8s_gpu.model.errors import ConfigError
from cdk8s_gpu.model.manifests import Json, api_group
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.warnings import warn
from cdk8s_gpu.output.layout import without_stray_namespaces
from cdk8s_gpu.render.cluster_checks import ClusterContents, run_checks
from cdk8s_gpu.render.cluster_facts import ClusterFacts
from cdk8s_gpu.render.objects import Rendered, is_used_by

_STATE_ID = "cdk8s-gpu"
_MOST_ROUNDS = 20
_BUILT_IN_RESOLVERS = (cdk8s.LazyResolver, cdk8s.ImplicitTokenResolver, cdk8s.NumberStringUnionResolver)


@contextlib.contextmanager
def short_errors(where: str) -> Iterator[None]:
    """Reports what cdk8s refuses, without its JavaScript stack."""
    try:
        yield
    except RuntimeError as error:
        raise ConfigError(f"{where}: {str(error).removeprefix('Error: ')}") from None


def _makes_pods(body: Json) -> bool:
    kind = body["kind"]
    return kind in ("DaemonSet", "Deployment") or (api_group(body), kind) in known_agents().custom_resources


class CheckingApp:
    """An App that runs the checks itself. Under any other, they run as validations of each chart."""


class InCluster(Construct):
    """A construct of this library."""

    _cluster_state: "ClusterState"


class Member(InCluster):
    """A construct that renders objects, and that is rendered again when the facts that it has read change.

    AgentConstruct implements the methods. In each, `members` are all of the cluster's, and may include this one.
    """

    _rendered: Sequence[Rendered] = ()
    _held: Held = ()
    _own_platform: Platform | None = None
    _image_sources: Mapping[str, str] = {}

    def _is_stale(self, members: Sequence["Member"]) -> bool:
        """Tells whether the others now publish something else than it read."""
        raise NotImplementedError

    def _render_again(self, members: Sequence["Member"]) -> None:
        """Replaces `_rendered`. An error is kept for `_report`, since a later construct may mend it."""
        raise NotImplementedError

    def _hold(self, held: Held) -> None:
        """Replaces `_held`, and the attributes that give its objects."""
        raise NotImplementedError

    def _report(self) -> None:
        """Gives the warnings of its last rendering, and raises its error."""
        raise NotImplementedError


@jsii.implements(IValidation)
class ClusterState:
    """The state of one GpuCluster, or of one plain Chart that holds a construct of this library."""

    def __init__(
        self, app: cdk8s.App, chart: cdk8s.Chart, name: str, facts: ClusterFacts, labels: Mapping[str, str]
    ) -> None:
        self.chart, self.node, self.name, self.facts = chart, chart.node, name, facts
        self.in_one_file = not isinstance(app, CheckingApp)
        resolvers = [resolver for resolver in app.resolvers if type(resolver) not in _BUILT_IN_RESOLVERS]
        self._objects = RenderedObjects(chart, labels, resolvers)
        self._nested = self._has_rendered = False
        self._warned: set[str] = set()
        self._last_validation: tuple[object, list[str]] = None, []
        if self.in_one_file:
            self.node.add_validation(self)

    def constructs(self) -> list[IConstruct]:
        """Returns all that is in the chart now, except a GpuCluster inside it and what that holds."""
        found = self.node.find_all()[1:]
        while clusters := [one for one in found if isinstance(one, InCluster) and isinstance(one, cdk8s.Chart)]:
            start = found.index(clusters[0])
            del found[start : start + len(clusters[0].node.find_all())]
        return found

    def neighbours(self, scope: Construct) -> list[IConstruct]:
        """Returns the constructs among which a new one in `scope` finds the members and the cluster's own objects."""
        self._nested |= scope is not self.chart
        if not self._has_rendered:
            return []
        return self.constructs() if self._nested else self.node.children

    def members(self, constructs: Sequence[IConstruct]) -> list[Member]:
        return [one for one in constructs if isinstance(one, Member) and one._cluster_state is self]

    def add(self, member: Member, neighbours: Sequence[IConstruct]) -> None:
        """Puts a new member's objects in the tree, and renders again whatever depends on that member."""
        self._has_rendered = True
        members = self.members(neighbours)
        shareable = [*self._objects.of_cluster(neighbours), *_needed_by(members)]
        member._hold(self._objects.place(member, member._rendered, shareable))
        self._settle([*members, member])

    def _settle(self, members: Sequence[Member]) -> bool:
        """Renders members again until each has read what the others publish. Tells whether any was rendered."""
        changed: dict[int, Member] = {}
        for _ in range(_MOST_ROUNDS):
            stale = [member for member in members if member._is_stale(members)]
            if not stale:
                break
            for member in stale:
                member._render_again(members)
                changed[id(member)] = member
        else:
            names = " and ".join(repr(member.node.id) for member in stale)
            raise ConfigError(f"{self.name}: what is rendered for {names} never settles. Hooks must change nothing.")
        if changed:
            self._update_objects(members, list(changed.values()))
        return bool(changed)

    def _update_objects(self, members: Sequence[Member], changed: Sequence[Member]) -> None:
        """Brings the objects of the changed members up to date, and drops those that no member needs any more."""
        before = _needed_by(changed)
        done = [member for member in members if not any(member is one for one in changed)]
        unclaimed = [obj for obj in self._objects.of_cluster(self.node.children) if obj not in before]
        for member in changed:
            settled = [*unclaimed, *_needed_by(done)]
            member._hold(self._objects.place(member, member._rendered, settled, member._held, list(before)))
            done.append(member)
        after = _needed_by(members)
        for obj in before:
            if obj not in after:
                self._objects.drop(obj)

    def contents(self) -> ClusterContents:
        """Returns the finished objects, the user's own among them, after settling what removed constructs have left."""
        constructs = self.constructs()
        members = [one for one in constructs if isinstance(one, Member)]
        for state in dict.fromkeys(member._cluster_state for member in members):  # A nested plain Chart has its own.
            if state._settle(state.members(constructs)):
                constructs = self.constructs()
        for member in members:
            member._report()
        for warning in namespace_warnings(self.chart, constructs):
            self.warn(warning)
        needed = _needed_by(members)
        constructs = self._objects.mend(constructs, needed)
        manifests = {obj: finished(obj) for obj in constructs if isinstance(obj, cdk8s.ApiObject)}
        _remove_left_behind(manifests, needed)
        workloads = []
        for member in members:
            bodies = (obj._manifest for _, obj in member._held)
            workloads += [(body, member._own_platform) for body in bodies if _makes_pods(body)]
        written = without_stray_namespaces(list(manifests.values()))
        identities = frozenset(obj._identity for obj in needed)
        sources = dict(sorted(pair for member in members for pair in member._image_sources.items()))
        return ClusterContents(written, workloads, self.name, isinstance(self.chart, InCluster), identities, sources)

    def warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            warn(self.name, message)

    def validate(self) -> list[str]:
        """Returns the checks' errors. cdk8s asks once for each chart, so they run again only after a change."""
        try:
            contents = self.contents()
        except ConfigError as error:
            return [str(error)]
        if contents != self._last_validation[0]:
            self._last_validation = contents, run_checks(contents, known_agents(), self.facts, self.warn).errors
        return self._last_validation[1]


def _needed_by(members: Sequence[Member]) -> dict[ManifestObject, Construct]:
    """Returns each object that the members hold, with one member that holds it."""
    return {obj: member for member in members for _, obj in member._held}


def _remove_left_behind(manifests: dict[cdk8s.ApiObject, Json], needed: Mapping[ManifestObject, Construct]) -> None:
    """Removes the cluster's objects that only removed constructs asked for, unless another object uses them."""
    unneeded = [obj for obj in manifests if isinstance(obj, ManifestObject) and obj not in needed]
    left_behind = [obj for obj in unneeded if isinstance(obj._scope, cdk8s.Chart)]
    others = [manifest for obj, manifest in manifests.items() if obj not in left_behind]
    for obj in left_behind:
        if not any(is_used_by(manifests[obj], other) for other in others):
            obj._scope.node.try_remove_child(obj._id)
            del manifests[obj]


class _PlainChartState(InCluster):
    def __init__(self, chart: cdk8s.Chart) -> None:
        super().__init__(chart, _STATE_ID)
        # Its namespace may hold other workloads, whose Pod Security level is not ours to lift.
        facts = ClusterFacts(namespace=chart.namespace, create_namespace=False) if chart.namespace else ClusterFacts()
        self._cluster_state = ClusterState(cdk8s.App.of(chart), chart, chart.node.id, facts, chart.labels)


def cluster_of(scope: Construct) -> ClusterState:
    """Returns the state of the GpuCluster around `scope`, or else of its plain Chart."""
    if isinstance(scope, InCluster):
        return scope._cluster_state
    charts = [chart for chart in reversed(scope.node.scopes) if isinstance(chart, cdk8s.Chart)]
    if not charts:
        raise ConfigError("The scope is in no chart. Create a GpuCluster(app, 'name'), and pass that as the scope.")
    for owner in (*charts, charts[0].node.try_find_child(_STATE_ID)):
        if isinstance(owner, InCluster):
            return owner._cluster_state
    return _PlainChartState(charts[0])._cluster_state
