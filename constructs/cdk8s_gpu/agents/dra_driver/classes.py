"""Whether a DRA driver, NVIDIA's or another's, has a DeviceClass through which pods can ask for its devices."""

import re

from cdk8s_gpu.analysis.checks.base import ClusterView, name_nodes
from cdk8s_gpu.analysis.checks.coverage import settled_accelerator_groups
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Object, Workload, env_value
from cdk8s_gpu.analysis.placement import Group


def missing_class(driver: str, cluster: ClusterView, workload: Workload) -> Findings:
    """`driver` is its name in ResourceSlices. Only a whole cluster shows that a class is missing."""
    if not cluster.from_cluster:
        return
    classes = [found for found in cluster.inventory.of_kind("resource.k8s.io", "DeviceClass") if _is_for(found, driver)]
    types = {_device_type(found) for found in classes}
    groups = [
        group
        for group in settled_accelerator_groups(cluster)
        if group.fits(workload) and group.node.hardware.has(workload.vendor)
        if types.isdisjoint(("", "gpu", "mig") if _may_have_mig(workload, group) else ("", "gpu"))
    ]
    if groups:
        problem = f"No DeviceClass selects its devices on {name_nodes(groups)}, so no pod can ask for them."
        yield Finding(
            "warning", workload, problem, f"Add the DeviceClass {driver}. If it is made elsewhere, waive this check."
        )


def _is_for(device_class: Object, driver: str) -> bool:
    """A class whose selectors name no driver may select the devices of any."""
    text = str(device_class.spec.get("selectors", ""))
    return driver in text or not re.search(r"device\.driver\s*==", text)


def _device_type(device_class: Object) -> str:
    """The one type that it is narrowed to, such as NVIDIA's `mig`. It is empty if there is none."""
    text = str(device_class.spec.get("selectors", ""))
    found = re.search(r"\.type\s*==\W*(gpu|mig|vfio)\b", text)
    return found[1] if found and "||" not in text else ""


def _may_have_mig(workload: Workload, group: Group) -> bool:
    on_demand = "DynamicMIG=true" in (env_value(workload.agent_container, "FEATURE_GATES") or "")
    return on_demand or group.node.labels.get("nvidia.com/mig.config", "all-disabled") != "all-disabled"
