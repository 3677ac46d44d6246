"""Decides whether `init` adds AMD's device plugin, and with which props."""

from collections.abc import Iterator

from cdk8s_gpu.analysis.nodes.node import ARCH
from cdk8s_gpu.suggestions.pools import BY_POOL, BY_TYPE, selectors_for
from cdk8s_gpu.suggestions.source import Call, Code
from cdk8s_gpu.suggestions.survey import Survey, construct, is_amd64, named_selectors


def suggest(survey: Survey) -> Iterator[Call]:
    if "amd" not in survey.vendors or not (unserved := survey.plugin_selectors("amd")):
        return
    survey.assume("AMD nodes have the amdgpu driver. To have it installed, use AmdGpuOperator in place of AmdPlugin.")
    plugin, off = Call("AmdPlugin"), Code("False")
    amd64_only = {} if all(map(is_amd64, survey.nodes_with("amd"))) else {ARCH: "amd64"}
    if amd64_only:
        survey.lacks_plugin("Some AMD nodes are not amd64, for which alone AMD's image is built.")
    if not survey.platform.own_feature_discovery:
        for id, name, selector, _ in named_selectors("amd-plugin", "amd-device-plugin", unserved):
            yield construct("DevicePlugin", id, plugin=plugin, name=name, node_selector=selector)
    elif found := selectors_for({pool.name: None for pool in survey.pools_with("amd")}, survey.pools, BY_TYPE, BY_POOL):
        for id, name, selector, _ in named_selectors("amd-plugin", "amd-device-plugin", found):
            selector = {**selector, **amd64_only}  # The default affinity would have seen to that.
            yield construct("DevicePlugin", id, plugin=plugin, name=name, node_selector=selector, affinity=off)
    else:
        survey.cannot_select("amd")
