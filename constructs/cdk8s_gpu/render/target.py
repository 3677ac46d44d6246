"""Where one construct is rendered, and the defaults that follow from that."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from cdk8s_gpu.analysis.descriptions import Device, Need, Presence
from cdk8s_gpu.analysis.nodes import Node, nodes_from_pool
from cdk8s_gpu.model.errors import ConfigError
from cdk8s_gpu.model.images import overridden, repository_of, resolve_image
from cdk8s_gpu.model.manifests import Json
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.platform import Platform
from cdk8s_gpu.model.props import OMITTED
from cdk8s_gpu.model.taints import ADD_ONS_ONLY, Taint, parse_taint, tolerates
from cdk8s_gpu.model.vendors import VENDORS, Vendor, VendorName
from cdk8s_gpu.render.builders import toleration
from cdk8s_gpu.render.cluster_facts import ClusterFacts
from cdk8s_gpu.render.monitoring import Monitoring

AMD64 = {"key": "kubernetes.io/arch", "operator": "In", "values": ["amd64"]}


T = TypeVar("T")


class Fact:
    """Something that one construct tells the cluster's others. A renderer publishes it by yielding it.

    Subclass it as a frozen dataclass of plain values. Facts are compared by value, and are sorted by their `repr`.
    """


@dataclass(frozen=True)
class ToleratedTaint(Fact):
    """A taint that a construct puts on nodes, and that every agent must tolerate so that those nodes can recover."""

    key: str
    effect: str = "NoSchedule"


class PublishedFacts:
    """What the cluster's other constructs publish. It notes what is read, so that only readers are rendered again."""

    def __init__(self, facts: Sequence[object] = ()) -> None:
        self._facts = facts
        self._types_read: set[type] = set()

    def read(self, fact_type: type[T]) -> list[T]:
        self._types_read.add(fact_type)
        return _of_type(self._facts, fact_type)

    def differ_from(self, facts: Sequence[object]) -> bool:
        """Tells whether any read so far would have had another result among these facts."""
        return any(_of_type(self._facts, one) != _of_type(facts, one) for one in self._types_read)


def _of_type(facts: Sequence[object], fact_type: type[T]) -> list[T]:
    return sorted((fact for fact in facts if isinstance(fact, fact_type)), key=repr)


def _refuse_now(message: str) -> None:
    raise ConfigError(message)


@dataclass(frozen=True)
class Target:
    """All that a renderer knows of the cluster. A rendering may be discarded, so it has no other effect."""

    cluster: ClusterFacts
    platform: Platform
    """The construct's own, which may differ from the cluster's. It has the other constructs' PlatformChanges."""
    namespace: str
    warn: Callable[[str], None]
    props_type: type = object
    """The class of the construct's props."""
    refuse: Callable[[str], None] = _refuse_now
    """Fails synthesis with this message, unless the construct is rendered again without the call. A renderer calls it
    in place of raising ConfigError where a construct that is added later may mend the fault, and then goes on."""
    others: PublishedFacts = field(default_factory=PublishedFacts)
    pools: Sequence[NodePool] = ()
    """The cluster's pools that the construct's `pools` and `except_pools` leave it."""
    image_sources: dict[str, str] = field(default_factory=dict)
    """From each repository in the mirror that the construct uses to the repository that it is a copy of."""

    def published(self, fact_type: type[T]) -> list[T]:
        """Returns the facts of this type that the cluster's other constructs publish, whenever those are created.

        Every construct also publishes its props, so a class of props finds the constructs of that kind.
        """
        return self.others.read(fact_type)

    @property
    def has_twin(self) -> bool:
        """Whether the cluster has another construct of the same kind."""
        return bool(self.published(self.props_type))

    @property
    def platforms(self) -> list[Platform]:
        """Every platform that a node of the cluster may have."""
        others = (self.cluster.platform, *(pool.platform for pool in self.cluster.node_pools))
        return [self.platform, *filter(None, others)]

    def vendor_terms(self, vendor: VendorName) -> list[Json]:
        """Returns node selector requirements, of which any one marks a node with the vendor's hardware."""
        own = [label_in(match.key, match.values) for match in self.platform.gpu_nodes if match.vendor == vendor]
        labelled = (label_in(key, ["true"]) for key in VENDORS[vendor].labels)
        return [*own, *(term for term in labelled if term not in own)]

    def gpu_client_labels(self) -> dict[str, str]:
        """Returns the node selector that takes a pod off a node while its driver is replaced. It may be empty."""
        key, _, value = (self.platform.gpu_client_label or "").partition("=")
        return {key: value} if key else {}

    @property
    def vendors(self) -> list[Vendor]:
        """The vendors that an agent for any accelerator expects: the usual ones, and those of the cluster's pools."""
        unusual = [vendor for vendor in VENDORS.values() if not vendor.is_usual]
        nodes = self._nodes(self.cluster.node_pools) if unusual else []
        absent = [vendor for vendor in unusual if not any(node.hardware.has(vendor.name) for node in nodes)]
        return [vendor for vendor in VENDORS.values() if vendor not in absent]

    def tolerations(self, needs: Need, *own: Json) -> list[Json]:
        """Returns a node agent's own tolerations, and those for the taints of the nodes that it is meant for.

        Other pools are left out, so that adding one does not restart the agent.
        """
        result = list(own)
        declared = [text for platform in self.platforms for text in platform.gpu_taints]
        for pool in self.pools:
            if pool.taints and (needs == "none" or any(_may_need(node, needs) for node in self._nodes([pool]))):
                declared += pool.taints
        for taint in map(parse_taint, sorted(declared, key=str)):  # So that reordering the pools restarts nothing.
            if not tolerates(result, taint):
                result.append(toleration(taint.key, taint.effect))
        return result

    def with_cluster_taints(self, tolerations: Iterable[Json]) -> list[Json]:
        """Returns the tolerations, with one for each `ToleratedTaint` that they miss. Every pod of ours gets these."""
        result = list(tolerations)
        for taint in self.published(ToleratedTaint):
            if not tolerates(result, Taint(taint.key, "", taint.effect)):
                result.append(toleration(taint.key, taint.effect))
        return result

    def controller_tolerations(self, *own: Json) -> list[Json]:
        """Returns a controller's own tolerations, and the one for a pool that is kept for the cluster's add-ons."""
        taints = (parse_taint(text) for pool in self.cluster.node_pools for text in pool.taints)
        return [*own, *([toleration(ADD_ONS_ONLY)] if any(taint.key == ADD_ONS_ONLY for taint in taints) else [])]

    def monitoring(self, choice: Monitoring | bool = OMITTED) -> Monitoring | None:
        """Returns the monitoring in effect for a construct whose own prop is `choice`, or None if there is none."""
        if isinstance(choice, Monitoring):
            return choice
        if choice is False or not (choice or self.cluster.monitoring):
            return None
        return self.cluster.monitoring if isinstance(self.cluster.monitoring, Monitoring) else Monitoring()

    def image(self, image: str) -> str:
        """Returns the reference that the cluster pulls in place of `image`, and notes where its mirror gets it."""
        pulled = resolve_image(self.cluster.images, image)
        source = repository_of(overridden(self.cluster.images, image))
        if source != repository_of(pulled):
            self.image_sources[repository_of(pulled)] = source
        return pulled

    def _nodes(self, pools: Iterable[NodePool]) -> list[Node]:
        return [node for pool in pools for node in nodes_from_pool(pool, self.cluster.platform or None)]

    def free_port(self, usual: int, *also_taken: int) -> int:
        """Returns the usual port, or the first one some hundreds above it that no platform in the cluster may hold."""
        taken = {port for platform in self.platforms for port in (*platform.host_ports, *platform.optional_host_ports)}
        return next(port for port in range(usual, 65536, 100) if port not in taken and port not in also_taken)


def _may_need(node: Node, needs: Need) -> bool:
    """Tells whether a pool's node may have the hardware that an agent is for. If that is not known, it may."""
    if isinstance(needs, Device):
        presence = needs.on(node)
        return presence is not Presence.ABSENT and (presence is not Presence.UNKNOWN or node.hardware.vendors != ())
    return node.hardware.vendors != () if needs == "any" else not node.hardware.lacks(needs)


def label_in(key: str, values: Iterable[str] = ()) -> Json:
    """Returns the requirement that the label has one of the values, or any value if none is given."""
    wanted = list(dict.fromkeys(values))
    return {"key": key, "operator": "In", "values": wanted} if wanted else {"key": key, "operator": "Exists"}


def require_any(alternatives: Iterable[Json], *always: Json) -> Json:
    terms = [{"matchExpressions": [alternative, *always]} for alternative in alternatives]
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}


def prefer_control_plane(target: Target) -> Json:
    """Returns an affinity that prefers control-plane nodes. It is empty where the platform hides them."""
    if not target.platform.control_plane_visible:
        return {}
    term = {"weight": 1, "preference": {"matchExpressions": [label_in("node-role.kubernetes.io/control-plane")]}}
    return {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [term]}}
