"""Our objects agree with what upstream's charts render, but for the differences that the docs explain."""

import re

import pytest

from apps import hyperpod
from cdk8s_gpu import (
    AmdGpuOperator,
    DevicePlugin,
    DevicePluginProps,
    FeatureDiscovery,
    FeatureDiscoveryProps,
    NvidiaPlugin,
    WorkloadProps,
)
from tests.support.docs import explained_differences
from tests.support.rendering import Objects, render, render_app
from tests.support.tools import upstream
from tests.upstream.comparison import differences
from tests.upstream.deliberate import AMD, DELIBERATE, HYPERPOD, NFD_15, NFD_19, NVIDIA, NVIDIA_MPS

RELEASE_NAMES = re.compile(r"nvdp-|(nfd|amd-gpu-operator)-(?=node-feature-discovery)|-gpu-operator-charts")


def nfd(version):
    return FeatureDiscovery, FeatureDiscoveryProps(version=version)


def nvidia(**settings):
    plugin = NvidiaPlugin(gpu_feature_discovery=True, **settings)
    return render(nfd("v0.19.0"), (DevicePlugin, DevicePluginProps(plugin=plugin)))


OURS = {
    NFD_15: lambda: render(nfd("v0.15.4")),
    NFD_19: lambda: render(nfd("v0.19.0")),
    NVIDIA: nvidia,
    NVIDIA_MPS: lambda: nvidia(mps_control_daemon=WorkloadProps()),
    AMD: lambda: render(nfd("v0.18.3"), AmdGpuOperator),
    HYPERPOD: lambda: render_app(hyperpod),
}


def chart_output(chart):
    text = upstream(f"helm-output/{chart.split()[0]}.yaml").read_text(encoding="utf-8")
    objects = Objects(RELEASE_NAMES.sub("", text).replace("amd-gpu-label-nfd-rule", "node-feature-discovery-gpus"))
    objects[:] = filter(None, objects)
    return objects


@pytest.mark.parametrize("chart", OURS)
def test_the_only_differences_are_the_deliberate_ones(chart):
    expected = [
        f"{name}: {change}"
        for entries in DELIBERATE.values()
        for charts, names, *changes in entries
        if chart in charts
        for name in names
        for change in changes
    ]
    assert sorted(differences(chart_output(chart), OURS[chart]())) == sorted(expected)


def test_the_manual_gives_a_reason_for_each_difference_and_lists_no_other():
    agents = ("Node Feature Discovery", "NVIDIA's device plugin", "AMD's GPU operator", "HyperPod's health agent")
    assert explained_differences("Several charts", *agents) == list(DELIBERATE)


@pytest.mark.parametrize(
    ("own", "change"),
    [
        ({"image": "example.com/nfd:1"}, "container.image: registry.k8s.io/nfd/node-feature-discovery:v0.19.0 -> "),
        ({"command": ["other"]}, "container.command: [nfd-worker] -> [other]"),
        ({"args": False}, "container.args: only upstream"),
        ({"extra_env": {"X": "1"}}, "container.env.X: none -> 1"),
        ({"liveness_probe": False}, "container.livenessProbe: only upstream"),
        (
            {"extra_volumes": [{"name": "host-sys", "hostPath": {"path": "/other"}}]},
            "container.volumeMounts./host-sys.hostPath.path: /sys -> /other",
        ),
    ],
)
def test_the_comparison_sees_one_changed_field(own, change):
    changed = render((FeatureDiscovery, FeatureDiscoveryProps(worker=WorkloadProps(**own))))
    (line,) = differences(render(FeatureDiscovery), changed)
    assert line.startswith(f"node-feature-discovery-worker: {change}")


def test_the_comparison_sees_a_lost_right():
    changed = render(FeatureDiscovery)
    changed.one("Role")["rules"].pop()
    assert differences(render(FeatureDiscovery), changed) == {
        "node-feature-discovery-worker: rights: - namespace pods get"
    }
