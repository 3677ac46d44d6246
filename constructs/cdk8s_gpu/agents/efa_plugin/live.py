"""What `verify` knows of EFA: how many interfaces the large instance types can have."""

from collections.abc import Sequence

from cdk8s_gpu.analysis.finding import NOWHERE, Finding
from cdk8s_gpu.analysis.summary import Provider
from cdk8s_gpu.analysis.verify.inspector import Inspector
from cdk8s_gpu.analysis.verify.live import LiveNode
from cdk8s_gpu.model.hardware import EFA_RESOURCE, HYPERPOD_PREFIX, INSTANCE_TYPE

_INTERFACES = {"p4d.24xlarge": 4, "p4de.24xlarge": 4, "p5.48xlarge": 32, "p5e.48xlarge": 32, "p5en.48xlarge": 16}


class _EfaInspector(Inspector):
    def inspect(self, entry: LiveNode, providers: Sequence[Provider]) -> None:
        instance_type = entry.node.labels.get(INSTANCE_TYPE, "")
        seen, most = (
            entry.capacity.get(EFA_RESOURCE, 0),
            _INTERFACES.get(instance_type.removeprefix(HYPERPOD_PREFIX), 0),
        )
        if 0 < seen < most:  # It is a warning, since a node may be launched with fewer on purpose.
            problem = f"{EFA_RESOURCE} is {seen}, and {instance_type} can have {most}, so it lacks bandwidth."
            remedy = "Attach every interface in the launch template or node class, or look for one that has failed."
            self.observations.add("resource-count", entry.node.name, Finding("warning", NOWHERE, problem, remedy))


INSPECTOR = _EfaInspector
