"""A workload, and the description of the known program that it runs. Each of the two refers to the other."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, get_args

from cdk8s_gpu.analysis.descriptions import Device, Listener, Need, Resource, Right
from cdk8s_gpu.analysis.finding import Place
from cdk8s_gpu.analysis.inventory.command_line import invocations
from cdk8s_gpu.analysis.inventory.index import Objects
from cdk8s_gpu.analysis.inventory.objects import Object
from cdk8s_gpu.analysis.selectors import label_selector, node_terms
from cdk8s_gpu.analysis.views import Container, Pod, Port, Probe, ProbeName
from cdk8s_gpu.model import Json, Version, version_in
from cdk8s_gpu.model.images import parse_image
from cdk8s_gpu.model.manifests import dig
from cdk8s_gpu.model.vendors import VendorName

PROBES: tuple[ProbeName, ...] = get_args(ProbeName)

TEMPLATE_PATHS = {
    **{("apps", kind): ("spec", "template") for kind in ("DaemonSet", "Deployment", "ReplicaSet", "StatefulSet")},
    **{("extensions", kind): ("spec", "template") for kind in ("DaemonSet", "Deployment", "ReplicaSet")},
    ("batch", "Job"): ("spec", "template"),
    ("batch", "CronJob"): ("spec", "jobTemplate", "spec", "template"),
    ("", "Pod"): (),
}


class Workload:
    """A pod template. `source` is the object in the input that it comes from.

    For a DaemonSet that an operator makes, `name` is its name, and `configured_at` the field of `source` that
    configures it. Its pod then holds only what follows from that object.
    """

    def __init__(
        self, source: Object, template: Json, program: Program | None = None, name: str = "", configured_at: str = ""
    ) -> None:
        self.source, self.program, self.configured_at = source, program, configured_at
        self.by_operator = bool(name)
        self.kind = "DaemonSet" if self.by_operator else source.kind
        self.name = name or source.name
        self.namespace = source.namespace
        self.pod: Pod = template.get("spec", {})
        self.pod_labels: dict[str, str] = dig(template, "metadata", "labels") or {}
        self.pod_annotations: dict[str, str] = dig(template, "metadata", "annotations") or {}
        self.containers = [*self.pod.get("containers", ()), *self.pod.get("initContainers", ())]
        self.volumes = self.pod.get("volumes", [])
        self.tolerations = self.pod.get("tolerations", [])
        self.terms = node_terms(self.pod)
        self.selector = label_selector(source.spec.get("selector", {})) if source.group == "apps" else ()
        self.agent_container: Container = {}

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"

    @property
    def key(self) -> str:
        """Returns `namespace/name`. With no namespace, kubectl would use `default`."""
        return f"{self.namespace or 'default'}/{self.name}"

    @property
    def job(self) -> str:
        return self.program.job if self.program else ""

    @property
    def vendor(self) -> VendorName | None:
        return self.program.vendor if self.program else None

    @property
    def place(self) -> Place:
        return self.source.place

    def runs(self, program: Program) -> bool:
        """Returns whether this workload runs the program, whatever its annotations or its config have changed."""
        return self.program is not None and self.program.identity is program.identity

    def agent_arguments(self) -> Sequence[str] | None:
        """Returns the agent's own flags, or None if they are hidden in a script."""
        container = self.agent_container
        for executable, *arguments in invocations(container):
            if self.program and executable == self.program.executable:
                return arguments
        return None if container.get("command") else container.get("args", [])

    def agent_version(self) -> Version:
        """Returns the version in the tag of the agent's image. It is empty if the tag is no version."""
        return version_in(parse_image(self.agent_container.get("image", "")).tag)

    def ports(self) -> Iterator[Port]:
        return (port for container in self.containers for port in container.get("ports", ()))

    def probes(self) -> Iterator[tuple[Container, ProbeName, Probe]]:
        """Yields each container with the name and body of each of its probes."""
        for container in self.containers:
            yield from ((container, name, container[name]) for name in PROBES if name in container)


class WrittenLabels(NamedTuple):
    """The node labels that a program writes: `keys` on every node with its hardware, and `prefixes` on some."""

    keys: tuple[str, ...] = ()
    prefixes: tuple[str, ...] = ()
    proof: str = ""
    """The key which shows that it has labelled a node."""
    through_nfd: bool = False
    by_hand: bool = False
    """Whether administrators set `keys` too. They are then its own only beside one of the `prefixes`."""
    configured: tuple[str, ...] = ()
    """The keys whose value follows from its config, and says nothing of the hardware."""
    values: Callable[[Objects, Workload, Mapping[str, str]], Mapping[str, str]] = lambda *_: {}
    """The values that can be told from the input and a node's labels."""
    operator_kind: tuple[str, str] | None = None
    """The group and kind of a custom resource for which an operator may write them."""
    on_all_nodes: Mapping[str, str] = {}
    """From each label that is `true` on all of its nodes to the label by which a node declines that."""
    opt_out: str | None = None
    """The value with which a pool carries one of them itself, to keep the program from writing it."""

    def includes(self, key: str) -> bool:
        return key in self.keys or key.startswith(self.prefixes)


@dataclass(frozen=True, kw_only=True, eq=False)
class Program:
    """One process of an agent, such as a device plugin or its labeller."""

    title: str
    job: str
    needs: Need | None = None
    """The nodes that must have it. None if no node must."""
    needs_driver: bool = True
    """On NVIDIA hardware, whether it loads NVML."""
    finds_driver: bool = False
    """Whether it reaches the driver by itself, so that it needs neither NVIDIA's runtime nor the platform's mount."""
    provides: tuple[str, ...] = ()
    """The extended resources that it advertises."""
    through_dra: bool = False
    """Whether it offers its devices in ResourceSlices, so that a node's status does not count them."""
    runtime_classes: tuple[str, ...] = ()
    """The RuntimeClasses that it creates once it runs."""
    resources: Callable[[Objects, Workload, Mapping[str, str]], Sequence[Resource] | None] | None = None
    """What it advertises on a node with these labels, or None if its config cannot be seen. Default: `provides`."""
    conditions: Callable[[Objects, Workload], Sequence[str]] = lambda inventory, workload: ()
    """The node conditions that it is known to report."""
    configured_resources: Callable[[Objects, Workload], tuple[str, ...]] | None = None
    """Returns `provides`, for a program whose config names them."""
    prop: str = ""
    """For a companion, the prop of the agent's settings that holds its WorkloadProps."""
    image: str = ""
    """The pinned image."""
    image_names: tuple[str, ...] = ()
    """How its repositories end, with hyphens for all separators, since a mirror may put anything in front."""
    image_variables: tuple[str, ...] = ()
    """The environment variables in which it is given an image to start."""
    sidecar: bool = False
    """Whether another known program in the same pod says more about that pod."""
    executable: str = ""
    shares_executable: bool = False
    """Whether other programs have an executable of that name, so that it tells nothing by itself."""
    recognises: Callable[[Container], bool] = lambda container: False
    """Recognises its container where the image's name does not."""
    container_name: str = ""
    """Its container's usual name. This recognises it as a last resort, as when a mirror has renamed the image."""
    architectures: tuple[str, ...] = ()
    """The architectures that the image is built for, where it is known to lack others."""
    instance_prefix: str = ""
    """How the instance types start that it is made for."""
    instance_types_prop: str = ""
    """The prop that adds an instance type to its affinity, if it has one."""
    listeners: Callable[[Version, Sequence[str]], Sequence[Listener] | None] = lambda version, arguments: None
    """Its default ports, given its version and its arguments. None if they are not known."""
    writes: WrittenLabels | None = None
    config_label: Callable[[Workload], str] = lambda workload: ""
    """The node label that chooses its config."""
    idle_reason: Callable[[Objects, Workload, Mapping[str, str]], str] = lambda *_: ""
    """Why it has nothing to do on a node with these labels, as a clause. It is empty if there is work."""
    rights: Callable[[Objects, Workload], Iterable[Right]] = lambda inventory, workload: ()
    """What it asks of the API server, as this workload sets it up. The renderer grants the same `Right`s."""
    settings_since: Callable[[Objects, Workload], Mapping[str, Version]] = lambda inventory, workload: {}
    """For `agent-version`: from each setting that the workload uses to the first release that acts on it."""
    if_doubled: str = ""
    """A sentence on what else goes wrong if two of these run on one node."""
    to_run_two: str = ""
    """A sentence on how two of these can share a node all the same."""
    identity: object = field(default_factory=object)
    """A token that each changed copy of the description keeps."""

    @property
    def vendor(self) -> VendorName | None:
        return None if isinstance(self.needs, Device) or self.needs in ("any", "none") else self.needs

    @property
    def device(self) -> Device | None:
        return self.needs if isinstance(self.needs, Device) else None

    @property
    def role(self) -> Hashable:
        """Returns a key that is equal for programs which cover for each other, as all of a device's plugins do."""
        return self.job, self.needs, () if self.device else self.provides
