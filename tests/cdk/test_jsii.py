"""How the objects work with jsii and cdk8s. A failure here follows an upgrade of either."""

import gc
import sys
import weakref

import cdk8s
import cdk8s_plus_27 as kplus
import jsii
import pytest
from constructs import IValidation

from cdk8s_gpu import GpuApp, GpuCluster, GpuHealthDaemonSet
from cdk8s_gpu.cdk.api_object import ManifestObject

METADATA = {"name": "a", "namespace": "b", "labels": {"c": "d"}}
CONFIG = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": METADATA, "data": {"e": "f"}}


def config_in(chart, resolvers=()):
    return ManifestObject(chart, "config", CONFIG, resolvers)


def test_cdk8s_gets_the_edited_body_from_python():
    chart = cdk8s.Testing.chart()
    config = config_in(chart)
    config.add_json_patch(cdk8s.JsonPatch.add("/data/g", "first"))
    config.add_json_patch(cdk8s.JsonPatch.replace("/data/g", "h"), cdk8s.JsonPatch.remove("/data/e"))
    config.metadata.add_label("i", "j")
    wanted = CONFIG | {"metadata": METADATA | {"labels": {"c": "d", "i": "j"}}, "data": {"g": "h"}}
    assert cdk8s.Testing.synth(chart) == [config.to_json()] == [wanted]


def test_metadata_is_filled_once_so_that_a_change_to_it_stays():
    config = config_in(cdk8s.Testing.chart())
    assert config.metadata.get_label("c") == "d"
    config.metadata.add_label("c", "changed")
    assert config.metadata.get_label("c") == config.to_json()["metadata"]["labels"]["c"] == "changed"


def test_an_empty_chart_validates_the_whole_app_once():
    @jsii.implements(IValidation)
    class Counting:
        runs = 0

        def validate(self):
            self.runs += 1
            return []

    app, counting = GpuApp(), Counting()
    GpuCluster(app, "a").node.add_validation(counting), GpuCluster(app, "b")
    app.synth_yaml()
    assert (counting.runs, len(app.charts)) == (1, 2)


@jsii.implements(cdk8s.IResolver)
class Recording:
    def __init__(self):
        self.seen = {}

    def resolve(self, context):
        self.seen[tuple(context.key)] = context.value


def test_a_resolver_sees_the_keys_and_values_that_cdk8s_would_show_it():
    ours, theirs = Recording(), Recording()
    config_in(cdk8s.Testing.chart(), [ours]).to_json()
    chart = cdk8s.Chart(cdk8s.App(resolvers=[theirs]), "chart")
    kplus.k8s.KubeConfigMap(chart, "config", metadata=METADATA, data=CONFIG["data"]).to_json()
    for key in (("kind",), ("data",), ("data", "e"), ("metadata", "labels", "c")):
        assert ours.seen[key] == theirs.seen[key]


def test_a_resolver_that_runs_in_javascript_reads_and_replaces_values():
    @jsii.implements(cdk8s.IAnyProducer)
    class Later:
        def produce(self):
            return "late"

    @jsii.implements(cdk8s.IResolver)
    class Deferring:
        def resolve(self, context):
            if context.value == "f":
                context.replace_value(cdk8s.Lazy.any(Later()))

    config = config_in(cdk8s.Testing.chart(), [Deferring(), cdk8s.LazyResolver()])
    assert config.to_json()["data"] == {"e": "late"}


@pytest.mark.parametrize("app_type", [GpuApp, cdk8s.App])
def test_cdk8s_own_resolvers_are_told_from_the_users(app_type):
    resolver = Recording()
    health = GpuHealthDaemonSet(GpuCluster(app_type(resolvers=[resolver]), "lab"), "health")
    assert health.daemon_set._resolvers == [resolver]


def test_a_resolver_in_python_costs_no_call_into_node_for_each_value():
    resolver = Recording()
    daemon_set = GpuHealthDaemonSet(GpuCluster(GpuApp(resolvers=[resolver]), "lab"), "health").daemon_set
    before = jsii.stats().object_count
    daemon_set.to_json()
    assert len(resolver.seen) > 100
    assert jsii.stats().object_count - before < 5


def test_nothing_but_jsiis_registry_holds_a_finished_app():
    registry = jsii._reference_map._refs._refs  # It holds every object that was ever made, and has no way to let go.
    before = set(registry)
    app = GpuApp(resolvers=[Recording()])
    cluster = GpuCluster(app, "lab", namespace="gpu")
    health = GpuHealthDaemonSet(cluster, "health")
    app.synth_yaml()
    references = [weakref.ref(each) for each in (app, cluster, health, health.daemon_set)]
    container = health.daemon_set._manifest["spec"]["template"]["spec"]["containers"][0]
    del app, cluster, health
    for key in registry.keys() - before:
        del registry[key]
    gc.collect()
    assert [reference() for reference in references] == [None] * 4
    holders = sys.getrefcount(container)
    assert holders == 2  # They are the variable and the argument.
