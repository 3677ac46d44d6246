"""The facts of one cluster, and the view of it that they give. Synthesis and the command line both check that view."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from cdk8s_gpu.analysis.checks import ClusterView
from cdk8s_gpu.analysis.facts.file import REPAIR, facts_text, read_document
from cdk8s_gpu.analysis.inventory import Inventory
from cdk8s_gpu.analysis.nodes import Node, nodes_from_pool, with_pool_facts
from cdk8s_gpu.analysis.nodes.hardware import infer_hardware
from cdk8s_gpu.analysis.reading import Manifest
from cdk8s_gpu.model import ConfigError, Json, Version
from cdk8s_gpu.model.images import Images
from cdk8s_gpu.model.manifests import FACTS_FILE, STAGES
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.props import OMITTED, Props, given, given_props, library_class
from cdk8s_gpu.model.scalars import matching
from cdk8s_gpu.model.versions import kubernetes_version

M = TypeVar("M", Json, Manifest)
P = TypeVar("P", bound=Props)


class OwnPlatform(Props):
    """A workload that was rendered for another platform than its cluster's."""

    namespace: str
    name: str
    platform: Platform


class Facts(Props):
    """What `cluster.facts` holds."""

    name: str
    gpu_cluster: bool
    """Whether it is a `GpuCluster`, and not a plain Chart."""
    platform: Platform = OMITTED
    kubernetes: Annotated[str, matching(r"[0-9]{1,4}\.[0-9]{1,4}", 'a version such as "1.34"')] = OMITTED
    node_pools: Sequence[NodePool]
    waive: Mapping[str, str]
    accept_losses: Mapping[str, str] = OMITTED
    image_sources: Mapping[str, str] = OMITTED
    """From each repository in the cluster's mirror to the repository that it is a copy of."""
    workload_platforms: Sequence[OwnPlatform]
    images: Images = OMITTED
    """The cluster's rules for images, if it pins any."""
    rendered: Sequence[str]
    """The workloads, operators' resources, ConfigMaps, Namespaces and CRDs that came from constructs.

    Only their remedies name props, and one that has gone is not managed elsewhere.
    """

    @property
    def version(self) -> Version | None:
        return kubernetes_version(self.kubernetes) if self.kubernetes else None

    def text(self) -> bytes:
        return facts_text(self.name, as_data(self))

    def view(
        self,
        inventory: Inventory,
        nodes: Sequence[Node] = (),
        platform: Platform | None = None,
        kubernetes: Version | None = None,
    ) -> ClusterView:
        """Returns the cluster as synthesis sees it. Given nodes, platform or version replace the recorded ones."""
        platform, kubernetes = platform or self.platform or None, kubernetes or self.version
        nodes = [_with_hardware_from(platform, node) for node in nodes] if platform else nodes
        nodes = with_pool_facts(nodes, self.node_pools)
        nodes = nodes or [node for pool in self.node_pools for node in nodes_from_pool(pool, platform, kubernetes)]
        own = {(workload.namespace, workload.name): workload.platform for workload in self.workload_platforms}
        return ClusterView(
            inventory,
            nodes,
            platform,
            kubernetes,
            own,
            from_cluster=self.gpu_cluster,
            rendered=self.rendered,
            images=self.images or None,
        )


def _with_hardware_from(platform: Platform, node: Node) -> Node:
    """Returns the node with the accelerators that this platform's own labels show.

    Nodes are read before their cluster is known, so those labels meant nothing then.
    """
    if node.declared or node.hardware.vendors or not any(match.key in node.labels for match in platform.gpu_nodes):
        return node
    return node._replace(hardware=infer_hardware(node.labels, node.taints, platform=platform))


def in_file_order(manifests: Iterable[M]) -> list[M]:
    """Returns the manifests in the order of their files in `dist/`.

    The order decides which of two rivals a finding is about, so synthesis and the command line both use it.
    """

    def file_name(manifest: M) -> str:
        body = manifest.body if isinstance(manifest, Manifest) else manifest
        return f"{body['kind'].lower()}_{body['metadata'].get('namespace')}_{body['metadata'].get('name')}.yaml"

    return sorted(manifests, key=file_name)


def read_facts(path: Path) -> Facts:
    document = {key: value for key, value in read_document(path).items() if key not in ("notice", "format")}
    try:
        return from_data(Facts, document)
    except ConfigError as error:
        raise ConfigError(f"{path}: the file is damaged, or from a later release:\n{error}\n{REPAIR}") from None


def facts_of(folder: str, manifests: Sequence[Manifest], paths: Sequence[str | Path]) -> Facts | None:
    """Returns the facts in a cluster's folder, if it has any and the paths that were read cover all of it.

    Against the pools, a part of a cluster would seem to lack the agents in its other parts.
    """
    cluster = Path(folder)
    if not (folder and (cluster / FACTS_FILE).exists()):
        return None
    if not any(cluster.resolve().is_relative_to(Path(path).resolve()) for path in paths):
        read = {Path(manifest.file) for manifest in manifests}
        if not all(file in read for stage in STAGES for file in (cluster / stage).glob("[!.]*.yaml")):
            return None
    return read_facts(cluster / FACTS_FILE)


def as_data(value: Any) -> Any:
    """Returns props as JSON data. A preset is written by value, so a later release of it changes no stored file."""
    if isinstance(value, Props):
        return {name: as_data(prop) for name, prop in _stated(value).items()}
    if isinstance(value, Mapping):
        return {key: as_data(value[key]) for key in sorted(value)}
    return [as_data(entry) for entry in value] if isinstance(value, list | tuple) else value


def from_data(cls: type[P], data: Mapping[str, Any]) -> P:
    """Returns the props that `as_data` wrote, validated as a user's are."""
    fields = cls.model_fields
    if not all(isinstance(name, str) for name in data):
        raise ConfigError(f"{cls.__name__} has a key that is not text.")
    values = dict(data)
    for name in data:
        if name in fields:
            values[name] = _with_props(fields[name].annotation, data[name])
    return cls(**values)


def _stated(props: Props) -> dict[str, Any]:
    """Returns the props to store. Of a user's subclass, its own defaults are stored and its own fields are not."""
    ours = library_class(props)
    if ours is type(props):
        return given_props(props)
    return {name: value for name in ours.model_fields if given(value := getattr(props, name))}


def _with_props(annotation: object, data: Any) -> Any:
    """Returns a field's data, with props in place of mappings if its annotation names a props class."""
    cls = _props_class(annotation)
    if cls and isinstance(data, list):
        return [_with_props(cls, entry) for entry in data]
    return from_data(cls, data) if cls and isinstance(data, dict) else data


def _props_class(annotation: object) -> type[Props] | None:
    if isinstance(annotation, type(Props)):
        return annotation
    return next(filter(None, map(_props_class, get_args(annotation))), None)
