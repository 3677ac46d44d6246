"""The base of the constructs: it applies subclass defaults and hooks, and adds what the agent renders to the tree."""

import dataclasses
from collections.abc import Sequence
from typing import Any, ClassVar, Generic, Never, TypeVar, cast

from constructs import Construct, IConstruct

from cdk8s_gpu import platforms
from cdk8s_gpu.agents import catalogue
from cdk8s_gpu.cdk.cluster_state import InCluster, cluster_of, short_errors
from cdk8s_gpu.model import ConfigError, Json, listed, shown
from cdk8s_gpu.model.manifests import copied
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.props import Props
from cdk8s_gpu.render import Target, WorkloadDefaults, workload
from cdk8s_gpu.render.objects import PlatformChange, Rendered, finished_objects
from cdk8s_gpu.render.schema import conform
from cdk8s_gpu.render.start_up import with_start_up
from cdk8s_gpu.render.subclass_defaults import dropped_defaults, props_in_effect

P = TypeVar("P", bound=Props)


class AgentConstruct(InCluster, Generic[P]):
    """A construct with one main workload, on which the hooks act.

    Hooks run during construction. They may read the attributes below, and must change nothing.
    """

    default_props: P | None = None
    """Set this in a subclass. Props given at the call win, field by field."""
    merge_defaults: bool = False
    """Set this in a subclass, so that a call's `extra_*`, labels, annotations, `plugin` and `agent` add to its own."""
    default_platform: Platform | None = None
    """Set this in a subclass. It wins over the cluster's platform, and `platform=` at the call wins over it."""

    props: P
    """The props in effect: those given, over the subclass's defaults."""
    platform: Platform
    """The platform in effect, with what the cluster's other constructs change in it, as NVIDIA's operator does."""
    namespace: str
    """The namespace in effect."""

    _props_type: ClassVar[type[Props]]
    _platform_changes: Sequence[PlatformChange] = ()
    _objects: Sequence[Rendered] = ()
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
            call = f"{self._props_type.__name__}({', '.join(f'{name}=...' for name in misplaced)})"
            raise ConfigError(f"{where}: props are not keywords. Write {type(self).__name__}(scope, {id!r}, {call}).")
        self._cluster_state = cluster = cluster_of(scope)
        facts, earlier = cluster.facts, cluster.neighbours(scope)
        with short_errors(where):
            super().__init__(scope, id)
        try:
            layers = [*(vars(cls).get("default_props") for cls in reversed(type(self).__mro__)), props]
            self.props = cast(P, props_in_effect(self._props_type, layers, merge=self.merge_defaults))
            for warning in dropped_defaults(layers, self.props):
                cluster.warn(f"{where}: {warning}")
            _, settings = catalogue.settings_in(self.props)
            self._own_platform = self.default_platform if platform is None else platform
            if not isinstance(self._own_platform, Platform | None):
                raise ConfigError(f"platform: got {shown(self._own_platform)}. Give a Platform, such as platforms.GKE.")
            neighbours = [one for one in earlier if isinstance(one, AgentConstruct)]
            self._follows = [one for one in neighbours if one._platform_changes]
            self.platform = self._platform_beside(self._follows)
            own_namespace = catalogue.description_of(settings).namespace
            namespace = getattr(self.props, "namespace", "") or facts.namespace or own_namespace
            self.namespace = namespace = namespace or (facts.platform or self.platform).namespace
            has_twin = any(one._props_type is self._props_type for one in neighbours)
            self._target = Target(
                facts, self.platform, namespace, lambda text: cluster.warn(f"{where}: {text}"), has_twin
            )
            self._objects, self._platform_changes = self._render()
            if self._platform_changes:
                self._lead(neighbours)
            self._add(self._objects, earlier)
        except ConfigError as error:
            scope.node.try_remove_child(self.node.id)
            raise ConfigError(f"{cluster.name}: {where}: {error}") from None

    @property
    def workload_name(self) -> str:
        """The name of the main workload."""
        return self._main.name

    def init_scripts(self) -> list[str]:
        """Shell scripts that run, in order, before the agent."""
        script = getattr(self.props, "init_script", "")
        return [script] if script else []

    def env(self) -> list[Any]:
        """The agent's EnvVars, as dicts or `k8s` structs. `extra_env` is applied after this."""
        return copied(list(self._main.container.get("env", ())))

    def volumes(self) -> list[Any]:
        """The pod's Volumes. `extra_volumes` is applied after this."""
        return copied(list(self._main.pod.get("volumes", ())))

    def volume_mounts(self) -> list[Any]:
        """The agent's VolumeMounts. `extra_volume_mounts` is applied after this."""
        return copied(list(self._main.container.get("volumeMounts", ())))

    def pod_spec(self) -> dict[str, Any]:
        """The whole pod spec in Kubernetes' spelling, with the props applied. `patch` is applied after this."""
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
        """What a subclass's hook returns, validated. Without one, the default is not even copied."""
        if not self._overrides(name):
            return list(default)
        result = getattr(self, name)()
        if not isinstance(result, list | tuple):
            raise ConfigError(f"{name}() returned {shown(result)}. Return a list of {type_name}s.")
        return [conform(entry, f"core.v1.{type_name}", f"{name}()[{index}]") for index, entry in enumerate(result)]

    def _render(self) -> tuple[list[Rendered], list[PlatformChange]]:
        _, settings = catalogue.settings_in(self.props)
        parts = list(catalogue.renderer_of(settings)(self._target, self.props, settings))
        changes = [part for part in parts if isinstance(part, PlatformChange)]
        return list(finished_objects(self._target, self.props, parts, self._apply_hooks)), changes

    def _platform_beside(self, others: Sequence[InCluster]) -> Platform:
        """What was given, as the others change it. One that is meant for a pool of another kind stays as it is."""
        facts = self._cluster_state.facts
        platform = self._own_platform or facts.platform or platforms.GENERIC
        for other in (other for other in others if isinstance(other, AgentConstruct) and other is not self):
            unlike = platform != other.platform and any(pool.platform == platform for pool in facts.node_pools)
            for change in () if unlike else other._platform_changes:
                platform = change.apply(platform)
        return platform

    def _is_the_same_beside(self, others: Sequence[InCluster]) -> bool:
        """Whether it would have rendered the same objects, had these constructs come before it."""
        kept = self.platform, self._target, self._main
        try:
            self.platform = self._platform_beside(others)
            self._target = dataclasses.replace(self._target, platform=self.platform, warn=lambda text: None)
            return self.platform == kept[0] or self._render()[0] == self._objects
        except ConfigError:
            return False
        finally:
            self.platform, self._target, self._main = kept

    def _lead(self, earlier: Sequence["AgentConstruct[Any]"]) -> None:
        """Earlier constructs get this one's changes too. Their objects are in the tree, so those must not differ."""
        leaders = [*self._follows, self]
        if stale := [
            f"{type(one).__name__} {one.node.id!r}" for one in earlier if not one._is_the_same_beside(leaders)
        ]:
            raise ConfigError(
                f"it changes how pods get at the GPUs, and comes too late for {listed(stale)}. "
                f"Create it before {'that construct' if len(stale) == 1 else 'those constructs'}."
            )
        for agent in earlier:
            agent._follows, agent.platform = leaders, agent._platform_beside(leaders)

    def _apply_hooks(self, spec: WorkloadDefaults) -> tuple[WorkloadDefaults, Json]:
        self._main = spec
        self._main = with_start_up(spec, self.init_scripts())
        if self._overrides("pod_spec"):
            return self._main, conform(self.pod_spec(), "core.v1.PodSpec", "pod_spec()")
        return self._main, self._pod_spec()

    def _add(self, objects: Sequence[Rendered], neighbours: Sequence[IConstruct]) -> None:
        self._needs = self._cluster_state.place(self, objects, self._main.attribute, neighbours)
        for rendered, obj in zip(objects, self._needs, strict=True):
            if rendered.of_cluster and self._cluster_state.in_one_file:  # It must come before what needs it.
                self.node.add_dependency(obj)
            if name := rendered.attribute:
                held = getattr(type(self), name, None)
                setattr(self, name, (*getattr(self, name), obj) if isinstance(held, tuple) else obj)
