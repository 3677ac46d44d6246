"""Checks a DeviceConfig in anyone's YAML for the mistakes that its props refuse."""

from cdk8s_gpu.agents.amd_operator.description import KMM
from cdk8s_gpu.analysis.checks.base import ClusterView, for_kind
from cdk8s_gpu.analysis.dependencies import Control, holds_rest_of
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Object, dig
from cdk8s_gpu.model import Json


def installs_driver(spec: Json) -> bool:
    """Tells whether a DeviceConfig has KMM build and load a driver.

    Once `driver` is present, `enable` defaults to true. The type pf-passthrough uses the kernel's VFIO.
    """
    driver = spec.get("driver")
    if not isinstance(driver, dict):
        return False
    return bool(driver.get("enable", True)) and driver.get("driverType") != "pf-passthrough"


def has_dra_beside_plugin(spec: Json) -> bool:
    has_plugin = "devicePlugin" in spec and spec["devicePlugin"].get("enableDevicePlugin", True)
    return bool(dig(spec, "draDriver", "enable") and has_plugin)


def _bad_device_config(cluster: ClusterView, config: Object) -> Findings:
    spec = config.spec
    if not spec.get("selector"):
        yield Finding("warning", config, "It has no selector, so it claims every node.", "Select the AMD nodes.")
    if installs_driver(spec) and not dig(spec, "driver", "image"):
        problem = "It installs a driver, and names no repository to push the build to."
        yield Finding("error", config, problem, "Set spec.driver.image, or set spec.driver.enable to false.")
    if has_dra_beside_plugin(spec):
        problem = "It turns on the DRA driver beside the plugin, which the operator refuses."
        yield Finding("error", config, problem, "Set spec.devicePlugin.enableDevicePlugin to false.")
    if dig(spec, "draDriver", "enable") and cluster.kubernetes and cluster.kubernetes < (1, 32):
        yield Finding("error", config, "Its DRA driver needs Kubernetes 1.32.", "Use the plugin.")


def _without_kmm(cluster: ClusterView, config: Object) -> Findings:
    """Reports a driver that nothing builds. KMM may be installed in another way, unless the rest of it is here."""
    inventory = cluster.inventory
    if not installs_driver(config.spec) or any(workload.runs(KMM) for workload in inventory.workloads):
        return
    if holds_rest_of(inventory, Control(KMM, "kmm.sigs.x-k8s.io")):
        problem = f"It installs a driver through the {KMM.title}, which is not in the input."
        yield Finding("error", config, problem, "Add it. If it is installed in another way, waive this check.")


CHECKS = (
    for_kind("agent-config", _bad_device_config, "amd.com", "DeviceConfig"),
    for_kind("pending-controller", _without_kmm, "amd.com", "DeviceConfig"),
)
