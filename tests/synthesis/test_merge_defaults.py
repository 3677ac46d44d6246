"""How the props of a call are merged over a subclass's `default_props`."""

import pickle

import pytest

from cdk8s_gpu import (
    AmdGpuOperatorProps,
    AmdPlugin,
    ConfigError,
    DeviceConfig,
    DevicePlugin,
    DevicePluginProps,
    DriverLayout,
    FeatureDiscoveryProps,
    GcmAgent,
    GpuHealthDaemonSet,
    GpuHealthProps,
    HealthCheck,
    HyperPodAgent,
    Monitoring,
    NvidiaPlugin,
    WorkloadProps,
)
from cdk8s_gpu.model.props import Props
from cdk8s_gpu.render.subclass_defaults import props_in_effect
from tests.support.rendering import render

CALL = DevicePluginProps(extra_env={"B": "2"}, pod_labels={"b": "2"}, plugin=NvidiaPlugin(time_slicing=4))


class Plugin(DevicePlugin):
    default_props = DevicePluginProps(
        extra_env={"A": "1"}, pod_labels={"a": "1"}, plugin=NvidiaPlugin(gpu_feature_discovery=True)
    )


def merged(*layers):
    return props_in_effect(type(layers[0]), layers)


def mount(name, path):
    return {"name": name, "mountPath": path}


def check(condition, *args):
    return HealthCheck(condition=condition, args=args)


def test_the_classs_entries_and_the_calls_are_all_kept():
    plugin = NvidiaPlugin(gpu_feature_discovery=True, time_slicing=4)
    whole = DevicePluginProps(extra_env={"A": "1", "B": "2"}, pod_labels={"a": "1", "b": "2"}, plugin=plugin)
    assert render((Plugin, CALL)).text == render((DevicePlugin, whole)).text


def test_every_level_of_subclass_adds_and_a_variable_keeps_its_place():
    class Region(Plugin):
        default_props = DevicePluginProps(extra_env={"C": "$(A)"})

    env = render((Region, DevicePluginProps(extra_env={"A": "9", "B": "2"}))).container("nvidia-device-plugin")["env"]
    assert [(variable["name"], variable["value"]) for variable in env[-3:]] == [("A", "9"), ("C", "$(A)"), ("B", "2")]


def test_a_check_of_the_same_condition_is_rendered_once():
    class Health(GpuHealthDaemonSet):
        default_props = GpuHealthProps(agent=GcmAgent(extra_checks=[check("One", "old-one"), check("Two", "old-two")]))

    text = render((Health, GpuHealthProps(agent=GcmAgent(extra_checks=[check("One", "new-one")])))).text
    assert [word in text for word in ("old-one", "old-two", "new-one")] == [False, True, True]


@pytest.mark.parametrize(
    ("make", "name", "of_class", "of_call"),
    [
        *(
            (WorkloadProps, name, {"a": "1"}, {"b": "2"})
            for name in ("labels", "annotations", "pod_labels", "pod_annotations", "extra_env")
        ),
        (WorkloadProps, "waive", {"host-port": "why"}, {"wrong-node": "why"}),
        (WorkloadProps, "extra_args", ["-v", "-v"], ["-q"]),
        (WorkloadProps, "extra_tolerations", [{"key": "a"}], [{"key": "a", "value": "b"}]),
        (WorkloadProps, "extra_volumes", [{"name": "a"}], [{"name": "b"}]),
        (WorkloadProps, "extra_volume_mounts", [mount("a", "/1"), mount("a", "/2")], [mount("b", "/3")]),
        (FeatureDiscoveryProps, "extra_amd_pci_ids", ["75a8"], ["75a9"]),
        (HyperPodAgent, "extra_regions", {"xx-new-1": "0" * 12}, {"xx-new-2": "1" * 12}),
        (GcmAgent, "extra_checks", [check("One", "a")], [check("Two", "b")]),
        (Monitoring, "alert_labels", {"a": "1"}, {"b": "2"}),
    ],
)
def test_entries_add_up(make, name, of_class, of_call):
    required = {"region": "us-west-2"} if make is HyperPodAgent else {}
    both = of_class | of_call if isinstance(of_class, dict) else of_class + of_call
    below, top, whole = (make(**required, **{name: value}) for value in (of_class, of_call, both))
    assert merged(below, top) == whole


@pytest.mark.parametrize(
    ("name", "of_class", "of_call"),
    [
        ("labels", {"a": "1"}, {"a": "2"}),
        ("extra_tolerations", [{"key": "a"}], [{"key": "a"}]),
        ("extra_volumes", [{"name": "a", "emptyDir": {}}], [{"name": "a", "hostPath": {"path": "/a"}}]),
        ("extra_volume_mounts", [mount("a", "/1")], [mount("a", "/2")]),
        ("extra_volume_mounts", [mount("a", "/1/")], [mount("b", "/1")]),
        ("labels", False, {"a": "1"}),
        ("extra_env", False, {"A": "1"}),
        ("labels", {"a": "1"}, False),
        ("extra_args", ["-v"], False),
        ("extra_env", {"A": "1"}, False),
        ("extra_tolerations", [{"key": "a"}], False),
        ("monitoring", Monitoring(interval="1m"), False),
        ("image", "a:1", "a:2"),
        ("args", ["-a"], ["-b"]),
        ("tolerations", [{"key": "a"}], [{"key": "b"}]),
        ("node_selector", {"a": "1"}, {"b": "2"}),
        ("driver", DriverLayout("/opt/a", libraries="lib"), DriverLayout("/opt/b")),
        ("plugin", NvidiaPlugin(time_slicing=2), NvidiaPlugin(time_slicing=4)),
        ("plugin", NvidiaPlugin(time_slicing=2), AmdPlugin()),
    ],
)
def test_what_is_replaced_on_purpose_is_replaced(name, of_class, of_call):
    below, top = DevicePluginProps(**{name: of_class}), DevicePluginProps(**{name: of_call})
    assert merged(below, top) == top


def test_false_clears_and_an_empty_list_adds_nothing():
    below = WorkloadProps(extra_env={"A": "1"}, labels={"a": "1"})
    assert merged(below, WorkloadProps(extra_env={}, labels={})) == below
    off = pickle.loads(pickle.dumps(WorkloadProps(extra_env=False))).replace(name="mine")
    assert merged(below, off).extra_env == ()
    later = WorkloadProps(extra_env={"B": "2"})
    assert merged(below, off, later).extra_env == later.extra_env


@pytest.mark.parametrize(
    "make",
    [
        lambda args: FeatureDiscoveryProps(master=WorkloadProps(extra_args=args)),
        lambda args: GpuHealthProps(agent=GcmAgent(xid_check=HealthCheck(extra_args=args))),
        lambda args: DevicePluginProps(plugin=NvidiaPlugin(gpu_feature_discovery=WorkloadProps(extra_args=args))),
    ],
)
def test_entries_add_up_at_any_depth(make):
    assert merged(make(["-a", "1"]), make(["-b", "1"])) == make(["-a", "1", "-b", "1"])


def test_settings_of_any_class_merge_under_any_name():
    class Exporter(Props):
        port: int = 1
        extra_verbose: bool = False

    class ExporterProps(WorkloadProps):
        exporter: Exporter

    below, top = ExporterProps(exporter=Exporter(port=2)), ExporterProps(exporter=Exporter(extra_verbose=True))
    assert merged(below, top).exporter == Exporter(port=2, extra_verbose=True)
    below, top = (AmdGpuOperatorProps(device_config=DeviceConfig(extra_tolerations=[{"key": key}])) for key in "ab")
    assert merged(below, top).device_config.extra_tolerations == ({"key": "a"}, {"key": "b"})


def test_true_keeps_the_settings_of_the_class():
    below, top = GpuHealthProps(monitoring=Monitoring(interval="1m")), GpuHealthProps(monitoring=True)
    assert merged(below, top) == below


def test_settings_that_conflict_once_merged_are_refused():
    below, top = DevicePluginProps(plugin=NvidiaPlugin(time_slicing=2)), DevicePluginProps(plugin=NvidiaPlugin(mps=2))
    with pytest.raises(ConfigError, match="got both time_slicing and mps"):
        merged(below, top)
    assert merged(below, DevicePluginProps(plugin=NvidiaPlugin(mps=2, time_slicing=False))).plugin.mps == 2
