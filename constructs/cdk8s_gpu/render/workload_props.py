"""The props that every pod of the library takes."""

from collections.abc import Sequence
from typing import Annotated, Literal

import pydantic

from cdk8s_gpu.model.images import Image
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.platform import DriverLayout
from cdk8s_gpu.model.props import OMITTED, Props
from cdk8s_gpu.model.scalars import Annotations, CountOrZero, DottedName, Labels, Name
from cdk8s_gpu.render import kube_types as kube
from cdk8s_gpu.render.monitoring import Monitoring
from cdk8s_gpu.render.waivers import Waivers


class WorkloadProps(Props):
    """One DaemonSet or Deployment. Container settings apply to the agent's own container."""

    name: Name = OMITTED
    """Names the workload, and with it the selector, ConfigMaps, RBAC and companions. Default: the agent's."""
    image: Image = OMITTED
    """Default: the pinned upstream image. The cluster's `Images` apply to either."""
    image_pull_policy: Literal["Always", "IfNotPresent", "Never", False] = OMITTED
    """Default: `IfNotPresent`."""
    priority_class_name: DottedName | Literal[False] = OMITTED
    """Default for node agents: `system-node-critical`, which outlasts node pressure."""
    affinity: kube.Affinity = OMITTED
    """Default for a vendor's agents: that vendor's nodes, by the platform's labels and NFD's."""
    node_selector: Labels | Literal[False] = OMITTED
    """Narrows the affinity. To select by this alone, pass `affinity=False` too."""
    tolerations: kube.Tolerations = OMITTED
    """Default for node agents: the agent's own, the platform's GPU taints and those of the pools that it is for."""
    extra_tolerations: kube.Tolerations = OMITTED
    """Added to the tolerations."""
    liveness_probe: kube.Probe = OMITTED
    """Default: what this version of the agent serves."""
    readiness_probe: kube.Probe = OMITTED
    """Default: what this version of the agent serves."""
    startup_probe: kube.Probe = OMITTED
    """Default: what this version of the agent serves."""
    resources: kube.Resources = OMITTED
    """Default: upstream's figures, or modest requests where upstream has none."""
    security_context: kube.SecurityContext = OMITTED
    """The container's. Default: the least that the agent's mode needs."""
    runtime_class_name: DottedName | Literal[False] = OMITTED
    """Default: the platform's, on pods that load NVML."""
    host_network: bool = OMITTED
    """Also sets the DNS policy, so that Services still resolve. Default: off, but for `GcmAgent`."""
    command: Sequence[str] | Literal[False] = OMITTED
    """The agent's command. A start-up script, where there is one, still runs first and then execs this."""
    args: Sequence[str] | Literal[False] = OMITTED
    """Replaces the agent's arguments."""
    extra_args: Sequence[str] | Literal[False] = OMITTED
    """Appended to the arguments."""
    extra_env: kube.Env = OMITTED
    """EnvVars, or a mapping from name to value. One with a default's name replaces it."""
    extra_volumes: kube.Volumes = OMITTED
    """One with a default's name replaces it."""
    extra_volume_mounts: kube.VolumeMounts = OMITTED
    """One with a default's name or path replaces it."""
    init_containers: kube.Containers = OMITTED
    """Run after any that the agent itself needs. One with such a container's name replaces it."""
    update_strategy: kube.Strategy = OMITTED
    """A `maxUnavailable` (`5`, `"25%"`), `"OnDelete"`, `"Recreate"` or a whole strategy. DaemonSets default to 10%."""
    replicas: CountOrZero = OMITTED
    """Deployments only. Default: 1."""
    labels: Labels | Literal[False] = OMITTED
    """Added to the workload's own labels. Pods do not restart."""
    annotations: Annotations | Literal[False] = OMITTED
    """Added to the workload's own annotations. Pods do not restart."""
    pod_labels: Labels | Literal[False] = OMITTED
    """Added to the pods, and never to the selector."""
    pod_annotations: Annotations | Literal[False] = OMITTED
    """Added to the pods."""
    selector_labels: Labels = OMITTED
    """Replaces the selector, which is immutable once applied. It is there to adopt a live workload."""
    patch: kube.Document = OMITTED
    """A merge patch on the finished workload. Containers, env, volumes, mounts and ports are matched by name.
    `None` deletes a key, and `{"name": ..., "$patch": "delete"}` an entry."""
    waive: Waivers = OMITTED
    """From a check's name to the reason why it does not apply to this workload."""


class DaemonSetProps(WorkloadProps):
    """What a construct with one main DaemonSet adds to `WorkloadProps`."""

    namespace: Name = OMITTED
    """Default: the cluster's, then the agent's own, then the platform's."""
    pools: Annotated[Sequence[NodePool | str], pydantic.Field(min_length=1)] = OMITTED
    """Limits the agent and its companions to these of the cluster's `node_pools`, given as pools or by name.
    It narrows the affinity, and never replaces it."""
    except_pools: Sequence[NodePool | str] = ()
    """Keeps the agent and its companions off these pools. A pool that is added later gets the agent."""
    driver: DriverLayout = OMITTED
    """Where the NVIDIA driver is. Default: the platform's."""
    init_script: str | Literal[False] = OMITTED
    """Shell text that runs in the agent's container before the agent is exec'ed."""
    monitoring: Monitoring | bool = OMITTED
    """The scrape and the alerts for this agent, or `False` for none. Default: the cluster's."""
