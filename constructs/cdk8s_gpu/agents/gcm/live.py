"""What `verify` knows of GCM: one of its conditions is `True` on a healthy node."""

from collections.abc import Mapping, Sequence

from cdk8s_gpu.agents.gcm.description import HEALTH, PASSED, all_conditions
from cdk8s_gpu.analysis.inventory import Workload
from cdk8s_gpu.analysis.verify.inspector import Inspector


class _GcmInspector(Inspector):
    def healthy_statuses(self) -> Mapping[str, str]:
        return {PASSED: "True"}

    def other_conditions(self, workload: Workload) -> Sequence[str]:
        return [PASSED] if workload.runs(HEALTH) and PASSED in all_conditions(self.inventory, workload) else []


INSPECTOR = _GcmInspector
