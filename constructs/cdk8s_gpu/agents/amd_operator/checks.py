"""What a DeviceConfig's props refuse, found in anyone's YAML."""

from cdk8s_gpu.analysis.checks.base import ClusterView
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Object, dig
from cdk8s_gpu.model import Json


def installs_driver(spec: Json) -> bool:
    """Once `driver` is present, `enable` defaults to true. The type pf-passthrough uses the kernel's VFIO."""
    driver = spec.get("driver")
    return (
        isinstance(driver, dict) and bool(driver.get("enable", True)) and driver.get("driverType") != "pf-passthrough"
    )


def has_dra_beside_plugin(spec: Json) -> bool:
    has_plugin = "devicePlugin" in spec and spec["devicePlugin"].get("enableDevicePlugin", True)
    return bool(dig(spec, "draDriver", "enable") and has_plugin)


def bad_device_config(cluster: ClusterView, config: Object) -> Findings:
    spec, too_old = config.spec, cluster.kubernetes and cluster.kubernetes < (1, 32)
    found = {
        ("It has no selector, so it claims every node.", "Select the AMD nodes."): not spec.get("selector"),
        (
            "It installs a driver, and names no repository to push the build to.",
            "Set spec.driver.image, or set spec.driver.enable to false.",
        ): installs_driver(spec) and not dig(spec, "driver", "image"),
        (
            "It turns on the DRA driver beside the plugin, which the operator refuses.",
            "Set spec.devicePlugin.enableDevicePlugin to false.",
        ): has_dra_beside_plugin(spec),
        ("Its DRA driver needs Kubernetes 1.32.", "Use the plugin."): too_old and dig(spec, "draDriver", "enable"),
    }
    yield from (Finding("warning", config, *wording) for wording, applies in found.items() if applies)
