"""Decides whether `init` adds AMD's device plugin, and with which props."""

from collections.abc import Iterator

from cdk8s_gpu.model.hardware import ARCH
from cdk8s_gpu.suggestions.source import Call
from cdk8s_gpu.suggestions.statements import Statement
from cdk8s_gpu.suggestions.survey import Survey, device_plugin, is_amd64, on_pools, pools_of_vendor

AMD64_ONLY = {ARCH: "amd64"}
"""The node selector that stands in for the default affinity's term on the architecture."""


def suggest(survey: Survey) -> Iterator[Statement]:
    if "amd" not in survey.vendors:
        return
    survey.assume("AMD nodes have the amdgpu driver. To have it installed, use AmdGpuOperator in place of AmdPlugin.")
    if not all(map(is_amd64, survey.nodes_with("amd"))):
        survey.assume("AMD's images are for amd64 only, so its other nodes get no plugin, and `make check` fails.")
    if are_nodes_marked(survey):
        yield from device_plugin(survey, "amd", plugin=Call("AmdPlugin"))
    elif pools := pools_of_vendor(survey, "amd"):
        yield pools
        yield on_pools(pools, "DevicePlugin", "amd-plugin", plugin=Call("AmdPlugin"), node_selector=AMD64_ONLY)
    else:
        survey.cannot_serve(survey.pools_with("amd"), "amd")


def are_nodes_marked(survey: Survey) -> bool:
    """Returns whether the default affinity finds AMD's nodes. A platform's NFD lacks the rule that labels them."""
    has_label = any(match.vendor == "amd" for match in survey.platform.gpu_nodes)
    return has_label or not survey.platform.own_feature_discovery
