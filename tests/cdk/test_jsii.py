"""What this library relies on in jsii and cdk8s beyond their manuals. A failure here follows an upgrade of either."""

import os
import subprocess
import sys

import cdk8s
import cdk8s_plus_27 as kplus
import jsii
import pytest
from constructs import Construct, IValidation

from cdk8s_gpu import DevicePlugin, GpuApp, GpuCluster, GpuHealthDaemonSet
from cdk8s_gpu.cdk.api_object import ManifestObject, ServiceAccount
from cdk8s_gpu.cdk.builder import Blueprint, build, read
from cdk8s_gpu.output.layout import identity
from tests.support.rendering import render

METADATA = {"name": "a", "namespace": "b", "labels": {"c": "d"}}
CONFIG = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": METADATA, "data": {"e": "f"}}
ACCOUNT = {"kind": "ServiceAccount", "metadata": METADATA, "automountServiceAccountToken": True}


def blueprint(scope, id, manifest):
    return Blueprint(scope, id, manifest, identity(manifest), is_account=manifest is ACCOUNT)


def config_in(chart, resolvers=()):
    planned = blueprint(chart, "config", CONFIG)
    return ManifestObject(*build([planned]), planned, resolvers)


def test_the_builder_gives_what_the_generated_constructors_give():
    chart = cdk8s.Testing.chart()
    planned = blueprint(chart, "ours", ACCOUNT)
    ours = ServiceAccount(*build([planned]), planned)
    theirs = kplus.ServiceAccount(chart, "theirs", metadata=METADATA, automount_token=True)
    assert cdk8s.ApiObject.of(ours).to_json() == cdk8s.ApiObject.of(theirs).to_json()
    config = config_in(chart)
    assert (config.api_version, config.kind, config.name, config.metadata.namespace) == ("v1", "ConfigMap", "a", "b")


def test_an_object_that_took_over_a_proxy_is_what_the_tree_gives():
    chart = cdk8s.Testing.chart()
    config = config_in(chart)
    assert chart.node.find_child("config") is chart.api_objects[0] is cdk8s.ApiObject.of(config) is config


def test_calls_from_javascript_reach_the_body_in_python():
    chart = cdk8s.Testing.chart()
    config = config_in(chart)
    config.add_json_patch(cdk8s.JsonPatch.add("/data/g", "first"))
    jsii.invoke(config, "addJsonPatch", [cdk8s.JsonPatch.replace("/data/g", "h"), cdk8s.JsonPatch.remove("/data/e")])
    jsii.get(config, "metadata").add_label("i", "j")
    wanted = CONFIG | {"metadata": METADATA | {"labels": {"c": "d", "i": "j"}}, "data": {"g": "h"}}
    assert cdk8s.Testing.synth(chart) == [config.to_json()] == [wanted]


def test_metadata_is_filled_once_so_that_a_change_to_it_stays():
    config = config_in(cdk8s.Testing.chart())
    assert config.metadata.get_label("c") == "d"
    config.metadata.add_label("c", "changed")
    assert config.metadata.get_label("c") == config.to_json()["metadata"]["labels"]["c"] == "changed"


def test_if_one_object_cannot_be_built_none_is():
    chart = cdk8s.Testing.chart()
    taken = Construct(chart, "taken")
    planned = [blueprint(taken, "a", ACCOUNT), blueprint(chart, "b", CONFIG), blueprint(chart, "taken", CONFIG)]
    with pytest.raises(RuntimeError, match="already a Construct with name 'taken'"):
        build(planned)
    assert chart.node.find_all()[1:] == [taken]


@pytest.mark.parametrize("value", ['"\\\n\u2028é😀', "", 0, 1.5, False, [], [None, 1], {"a": None, "b": {}}])
def test_reading_many_objects_gives_what_each_gives(value):
    chart = cdk8s.Testing.chart()
    accounts = [cdk8s.ApiObject(chart, id, api_version="v1", kind="ServiceAccount") for id in "ab"]
    accounts[1].add_json_patch(cdk8s.JsonPatch.add("/value", value))
    assert read(accounts) == [account.to_json() for account in accounts]
    assert "value" in read(accounts)[1]


def synthesized(**env):
    program = "from cdk8s_gpu import *; a = GpuApp(); DevicePlugin(GpuCluster(a, 'test'), 'p'); print(a.synth_yaml())"
    done = subprocess.run([sys.executable, "-c", program], env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_the_module_is_valid_by_jsiis_schema_and_needs_no_cache():
    made = synthesized(JSII_VALIDATE_ASSEMBLIES="1", JSII_RUNTIME_PACKAGE_CACHE="disabled")
    assert made == render(DevicePlugin).text.strip()


def test_each_run_finds_the_module_in_jsiis_cache(tmp_path):
    for _ in range(2):
        synthesized(JSII_RUNTIME_PACKAGE_CACHE_ROOT=str(tmp_path))
    assert len(list(tmp_path.glob("cdk8s-gpu/*/*/index.js"))) == 1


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


def test_node_that_was_started_by_another_thread_outlives_that_thread():
    running = "[thread.name for thread in threading.enumerate() if not thread.daemon]"
    program = f"import threading; from cdk8s_gpu import GpuApp; print({running}, GpuApp().charts)"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("['MainThread'] []\n", "")
