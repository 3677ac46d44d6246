"""The base of the constructs: it applies subclass defaults and hooks, and adds what the agent renders to the tree."""

import dataclasses
import functools
import traceback
from collections.abc import Sequence
from typing import Any, ClassVar, Generic, Never, TypeVar, cast

from constructs import Construct

import cdk8s_gpu
from cdk8s_gpu import platforms
from cdk8s_gpu.agents import catalogue
from cdk8s_gpu.cdk.cluster_state import Member, cluster_of, short_errors
from cdk8s_gpu.cdk.rendered_objects import DEFAULT_CHILD, Held
from cdk8s_gpu.model import ConfigError, Json, shown
from cdk8s_gpu.model.errors import users_line
from cdk8s_gpu.model.manifests import copied
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.props import Props
from cdk8s_gpu.render import Target, WorkloadDefaults, workload
from cdk8s_gpu.render.objects import PlatformChange, finished_objects
from cdk8s_gpu.render.pool_choice import chosen_pools, platform_of_pools
from cdk8s_gpu.render.schema import conform
from cdk8s_gpu.render.start_up import with_start_up
from cdk8s_gpu.render.subclass_defaults import props_in_effect
from cdk8s_gpu.render.target import Fact, PublishedFacts

P = TypeVar("P", bound=Props)


class AgentConstruct(Member, Generic[P]):
    """A construct with one main workload, on which the hooks act.

    Hooks run during construction, and again when another construct changes what this one depends on. They may read
    the attributes below, and must change nothing.
    """

    default_props: P | None = None
    """Set this in a subclass. Props given at the call are merged over it, field by field."""
    default_platform: Platform | None = None
    """Set this in a subclass. It wins over the cluster's platform, and `platform=` at the call wins over it."""

    props: P
    """The props in effect: those given, over the subclass's defaults."""
    platform: Platform
    """The platform in effect, with what the cluster's other constructs change in it, as NVIDIA's operator does."""
    namespace: str
    """The namespace in effect."""

    _props_name: ClassVar[str]
    _published: Sequence[Fact] = ()
    _main: WorkloadDefaults

    def __init__(
        self, scope: Construct, id: str, props: P | None = None, *, platform: Platform | None = None, **misplaced: Never
    ) -> None:
        where = f"{type(self).__name__} {id!r}"
        if not isinstance(scope, Construct):
            raise ConfigError(f"{where}: got {shown(scope)} as the scope. Give a GpuCluster.")
        if not isinstance(id, str):
            raise ConfigError(f"{type(self).__name__}: got {shown(id)} as the id. Give a scope, an id, then the props.")
        if misplaced:
            call = f"{self._props_name}({', '.join(f'{name}=...' for name in misplaced)})"
            raise ConfigError(f"{where}: props are not keywords. Write {type(self).__name__}(scope, {id!r}, {call}).")
        self._cluster_state = cluster = cluster_of(scope)
        self._where, self._line = where, users_line(traceback.walk_stack(None))
        self._warnings: list[str] = []
        self._refusals: list[str] = []
        neighbours = cluster.neighbours(scope)
        with short_errors(where):
            super().__init__(scope, id)
        try:
            layers = [*(vars(cls).get("default_props") for cls in reversed(type(self).__mro__)), props]
            self.props = cast(P, props_in_effect(self._props_type(), layers))
            self._own_platform = self.default_platform if platform is None else platform
            if not isinstance(self._own_platform, Platform | None):
                raise ConfigError(f"platform: got {shown(self._own_platform)}. Give a Platform, such as platforms.GKE.")
            self._own_platform = self._own_platform or platform_of_pools(cluster.facts.node_pools, self.props)
            self._render(cluster.members(neighbours))
            with short_errors("cdk8s refused one of its objects"):
                cluster.add(self, neighbours)
        except ConfigError as error:
            scope.node.try_remove_child(self.node.id)
            first = self._refusals[0] if self._refusals else error  # A refused patch can cause a later error.
            raise ConfigError(f"{cluster.name}: {where}: {first}") from None

    @classmethod
    def _props_type(cls) -> type[Props]:
        """Returns the class of its props. That is found by name, so an app loads only the props that it uses."""
        return cast(type[Props], getattr(cdk8s_gpu, cls._props_name))

    @property
    def workload_name(self) -> str:
        """The name of the main workload."""
        return self._main.name

    @functools.cached_property
    def service_account(self) -> Any:
        """The main workload's account as cdk8s-plus's ServiceAccount, or None if it has none."""
        account = next((obj for rendered, obj in self._held if rendered.attribute == "service_account"), None)
        if account is not None and account._account is None:
            from cdk8s_gpu.cdk.service_account import ServiceAccount

            account._account = ServiceAccount(account)
        return account and account._account

    def init_scripts(self) -> list[str]:
        """Returns the shell scripts that run, in order, before the agent."""
        script = getattr(self.props, "init_script", "")
        return [script] if script else []

    def env(self) -> list[Any]:
        """Returns the agent's EnvVars, as dicts or `k8s` structs. `extra_env` is applied after this."""
        return copied(list(self._main.container.get("env", ())))

    def volumes(self) -> list[Any]:
        """Returns the pod's Volumes. `extra_volumes` is applied after this."""
        return copied(list(self._main.pod.get("volumes", ())))

    def volume_mounts(self) -> list[Any]:
        """Returns the agent's VolumeMounts. `extra_volume_mounts` is applied after this."""
        return copied(list(self._main.container.get("volumeMounts", ())))

    def pod_spec(self) -> dict[str, Any]:
        """Returns the whole pod spec in Kubernetes' spelling, with the props applied. `patch` is applied after this."""
        return copied(self._pod_spec())

    def _pod_spec(self) -> Json:
        container, pod = self._main.container, self._main.pod
        env = self._hook("env", "EnvVar", container.get("env", ()))
        mounts = self._hook("volume_mounts", "VolumeMount", container.get("volumeMounts", ()))
        volumes = self._hook("volumes", "Volume", pod.get("volumes", ()))
        container, pod = container | {"env": env, "volumeMounts": mounts}, pod | {"volumes": volumes}
        return workload.pod_spec(dataclasses.replace(self._main, container=container, pod=pod), self._target)

    def _overrides(self, hook: str) -> bool:
        return getattr(getattr(self, hook), "__func__", None) is not getattr(AgentConstruct, hook)

    def _hook(self, name: str, type_name: str, default: Sequence[Json]) -> list[Json]:
        """Returns the validated result of a subclass's hook, or the default if the hook is not overridden."""
        if not self._overrides(name):
            return list(default)
        result = getattr(self, name)()
        if not isinstance(result, list | tuple):
            raise ConfigError(f"{name}() returned {shown(result)}. Return a list of {type_name}s.")
        return [conform(entry, f"core.v1.{type_name}", f"{name}()[{index}]") for index, entry in enumerate(result)]

    def _render(self, members: Sequence[Member]) -> None:
        facts, others = self._cluster_state.facts, self._others(members)
        _, settings = catalogue.settings_in(self.props)
        self.platform = self._platform_beside(others)
        self.namespace = (
            getattr(self.props, "namespace", "")
            or facts.namespace
            or catalogue.description_of(settings).namespace
            or (facts.platform or self.platform).namespace
        )
        self._warnings, self._refusals = [], []
        self._target = Target(
            facts,
            self.platform,
            self.namespace,
            warn=self._warnings.append,
            props_type=self._props_type(),
            refuse=self._refusals.append,
            others=PublishedFacts(_published_by(others)),
            pools=chosen_pools(facts.node_pools, self.props),
        )
        parts = list(catalogue.renderer_of(settings)(self._target, self.props, settings))
        self._rendered = list(finished_objects(self._target, self.props, parts, self._apply_hooks))
        self._image_sources = self._target.image_sources
        self._published = [part for part in parts if isinstance(part, Fact)]

    def _render_again(self, members: Sequence[Member]) -> None:
        try:
            self._render(members)
        except ConfigError as error:
            self._refusals.append(str(error))

    def _is_stale(self, members: Sequence[Member]) -> bool:
        others = self._others(members)
        if self._platform_beside(others) != self._target.platform:
            return True
        return self._target.others.differ_from(_published_by(others))

    def _others(self, members: Sequence[Member]) -> list["AgentConstruct[Any]"]:
        return [one for one in members if isinstance(one, AgentConstruct) and one is not self]

    def _platform_beside(self, others: Sequence["AgentConstruct[Any]"]) -> Platform:
        """Returns this construct's platform, with the changes that the cluster's operator makes.

        A construct that was given the platform of a pool keeps it, unless the operator has that platform too.
        """
        facts = self._cluster_state.facts
        platform = self._own_platform or facts.platform or platforms.GENERIC
        for other in sorted(others, key=lambda one: one._props_name):
            changes = [fact for fact in other._published if isinstance(fact, PlatformChange)]
            if not changes:
                continue
            if platform == other.platform or not any(pool.platform == platform for pool in facts.node_pools):
                for change in changes:
                    platform = change.apply(platform)
        return platform

    def _report(self) -> None:
        cluster = self._cluster_state
        for warning in self._warnings:
            cluster.warn(f"{self._where}: {warning}")
        if self._refusals:
            error = ConfigError(f"{cluster.name}: {self._where}: {self._refusals[0]}")
            error.line = self._line
            raise error

    def _apply_hooks(self, spec: WorkloadDefaults) -> tuple[WorkloadDefaults, Json]:
        self._main = spec
        self._main = with_start_up(spec, self.init_scripts())
        if self._overrides("pod_spec"):
            return self._main, conform(self.pod_spec(), "core.v1.PodSpec", "pod_spec()")
        return self._main, self._pod_spec()

    def _hold(self, held: Held) -> None:
        for rendered, _ in (*self._held, *held):
            vars(self).pop(rendered.attribute, None)  # The class's `None` or `()` shows again.
        self._held = held
        for rendered, obj in held:
            if rendered.of_cluster and self._cluster_state.in_one_file:  # It must come before what needs it.
                self.node.add_dependency(obj)
            if (name := rendered.attribute) and name != "service_account":
                holds_many = isinstance(getattr(type(self), name, None), tuple)
                setattr(self, name, (*getattr(self, name), obj) if holds_many else obj)
            if rendered.is_main and (obj._scope is not self or obj._id != DEFAULT_CHILD):
                self.node.default_child = obj


def _published_by(constructs: Sequence[AgentConstruct[Any]]) -> list[object]:
    return [fact for one in constructs for fact in (one.props, *one._published)]
