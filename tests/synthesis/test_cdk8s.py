"""The constructs among cdk8s's own means: plain charts, patches, dependencies, resolvers and imports."""

import os
import subprocess
import sys

import cdk8s
import cdk8s_plus_27 as kplus
import jsii
import pytest
from constructs import Construct, IValidation

from cdk8s_gpu import (
    AmdGpuOperator,
    ConfigError,
    DevicePlugin,
    FeatureDiscovery,
    GpuApp,
    GpuCluster,
    GpuHealthDaemonSet,
    GpuHealthProps,
)
from tests.support.rendering import Objects, render

CONSTRUCTS = (GpuHealthDaemonSet, DevicePlugin, FeatureDiscovery, AmdGpuOperator)
GRPC = GpuHealthProps(liveness_probe={"grpc": {"port": 20257}})


@pytest.fixture(params=[GpuApp, cdk8s.App], ids=["GpuApp", "App"])
def app(request):
    return request.param()


def synthesized(app):
    return Objects(app.synth_yaml())


@jsii.implements(cdk8s.IResolver)
class Team:
    def resolve(self, context):
        if context.value == "@team":
            context.replace_value("ml")


@pytest.mark.parametrize("construct", CONSTRUCTS)
def test_cdk8s_testing_sees_what_gpu_app_writes(construct):
    def essence(objects):
        return {
            (each["kind"], each["metadata"]["name"], each["metadata"].get("namespace")): {**each, "metadata": None}
            for each in objects
        }

    chart = cdk8s.Testing.chart()
    construct(chart, "it")
    assert essence(cdk8s.Testing.synth(chart)) == essence(render(construct))


def test_a_plain_chart_lends_its_namespace_and_labels(app):
    chart = cdk8s.Chart(app, "plain", namespace="gpu", labels={"team": "ml"})
    GpuHealthDaemonSet(chart, "health")
    kplus.ConfigMap(chart, "mine", metadata=cdk8s.ApiObjectMetadata(name="mine"))
    objects = synthesized(app)
    assert {each["metadata"]["labels"]["team"] for each in objects} == {"ml"}
    assert objects.workload()["metadata"]["namespace"] == objects.one("ConfigMap", "mine")["metadata"]["namespace"]
    assert "namespace" not in objects.one("ClusterRole")["metadata"]
    assert "team" not in objects.workload()["spec"]["selector"]["matchLabels"]


def test_a_plain_charts_namespace_is_left_to_its_owner(app):
    GpuHealthDaemonSet(cdk8s.Chart(app, "plain", namespace="shop"), "health")
    assert synthesized(app).all("Namespace") == []


def test_in_one_file_what_an_agent_needs_comes_first():
    app = cdk8s.App()
    FeatureDiscovery(GpuCluster(app, "lab", namespace="gpu"), "nfd")
    assert {each["kind"] for each in synthesized(app)[:4]} == {"CustomResourceDefinition", "Namespace"}


def test_a_plain_app_writes_its_usual_file(tmp_path):
    app = cdk8s.App(outdir=str(tmp_path))
    GpuHealthDaemonSet(GpuCluster(app, "lab"), "health")
    app.synth()
    (file,) = tmp_path.iterdir()
    assert Objects(file.read_text()).names("DaemonSet") == ["gcm-health-checks"]


def test_checks_stop_either_app(app):
    GpuHealthDaemonSet(GpuCluster(app, "old", kubernetes="1.23"), "health", GRPC)
    with pytest.raises((ConfigError, RuntimeError), match=r"\[grpc-probe\]"):
        app.synth_yaml()


def test_a_json_patch_reaches_into_the_body(app):
    health = GpuHealthDaemonSet(GpuCluster(app, "lab"), "health")
    assert isinstance(health.daemon_set, cdk8s.ApiObject)
    health.daemon_set.add_json_patch(cdk8s.JsonPatch.add("/spec/template/spec/containers/0/args/-", "-v=2"))
    assert synthesized(app).container()["args"][-1] == "-v=2"


def test_checks_see_a_json_patch():
    app = GpuApp()
    health = GpuHealthDaemonSet(GpuCluster(app, "lab"), "health")
    health.daemon_set.add_json_patch(cdk8s.JsonPatch.remove("/spec/template/spec/volumes/0"))
    with pytest.raises(ConfigError, match=r"\[missing-reference\]"):
        app.synth_yaml()


@pytest.mark.parametrize("patch", [cdk8s.JsonPatch.add("/a/b", 1), cdk8s.JsonPatch.remove("/metadata/name")])
def test_a_bad_json_patch_names_its_object(patch):
    app = GpuApp()
    GpuHealthDaemonSet(GpuCluster(app, "lab"), "health").daemon_set.add_json_patch(patch)
    with pytest.raises(ConfigError, match="A JSON patch on lab/health/Resource "):
        app.synth_yaml()


def test_a_json_patch_on_a_config_map_restarts_its_readers():
    def patch_config(scope, id):
        config = next(each for each in GpuHealthDaemonSet(scope, id).node.children if "ConfigMap" in each.node.id)
        config.add_json_patch(cdk8s.JsonPatch.add("/data/extra", "1"))

    templates = [render(each).workload()["spec"]["template"] for each in (patch_config, GpuHealthDaemonSet)]
    assert templates[0] != templates[1]


def test_metadata_can_be_read_and_changed(app):
    health = GpuHealthDaemonSet(GpuCluster(app, "lab"), "health", GpuHealthProps(annotations={"a": "1"}))
    assert health.daemon_set.name == health.daemon_set.metadata.get_label("app.kubernetes.io/name")
    health.daemon_set.metadata.add_label("team", "ml")
    metadata = synthesized(app).workload()["metadata"]
    assert metadata["labels"] == {"app.kubernetes.io/name": "gcm-health-checks", "team": "ml"}
    assert metadata["annotations"]["a"] == "1"


def test_a_dependency_orders_the_objects():
    chart = cdk8s.Testing.chart()
    health = GpuHealthDaemonSet(chart, "health")
    health.daemon_set.add_dependency(kplus.Secret(chart, "later"))
    kinds = [each["kind"] for each in cdk8s.Testing.synth(chart)]
    assert kinds.index("Secret") < kinds.index("DaemonSet")


@pytest.mark.parametrize("app_type", [GpuApp, cdk8s.App])
def test_a_resolver_sees_the_body(app_type):
    app = app_type(resolvers=[Team()])
    GpuHealthDaemonSet(GpuCluster(app, "lab"), "health", GpuHealthProps(extra_env={"TEAM": "@team"}))
    assert synthesized(app).env()["TEAM"] == "ml"


def test_the_service_account_works_with_cdk8s_plus(app):
    cluster = GpuCluster(app, "lab", namespace="gpu")
    health = GpuHealthDaemonSet(cluster, "health")
    assert isinstance(health.service_account, kplus.ServiceAccount)
    role = kplus.Role(cluster, "pods")
    role.allow_list(kplus.ApiResource.PODS)
    role.bind(health.service_account)
    health.service_account.metadata.add_annotation("iam", "role")
    objects = synthesized(app)
    (subject,) = objects.one("RoleBinding")["subjects"]
    assert (subject["name"], subject["namespace"]) == ("gcm-health-checks", "gpu")
    assert objects.one("ServiceAccount")["metadata"]["annotations"]["iam"] == "role"
    assert objects.one("ServiceAccount")["automountServiceAccountToken"] is True


def test_the_users_own_validations_stop_a_gpu_app():
    @jsii.implements(IValidation)
    class Never:
        def validate(self):
            return ["not on Fridays"]

    app = GpuApp()
    GpuCluster(app, "lab").node.add_validation(Never())
    with pytest.raises(ConfigError, match=r"\[lab\] not on Fridays"):
        app.synth_yaml()


@pytest.mark.parametrize("construct", CONSTRUCTS)
def test_renaming_the_chart_or_moving_the_construct_changes_nothing(construct):
    app = GpuApp()
    construct(Construct(Construct(GpuCluster(app, "renamed"), "outer"), "inner"), "moved")
    assert app.synth_yaml() == render(construct).text


def test_a_construct_outside_any_chart_is_told_where_to_go():
    with pytest.raises(ConfigError, match="Create a GpuCluster"):
        GpuHealthDaemonSet(GpuApp(), "health")


def test_a_forgotten_id_is_named():
    with pytest.raises(ConfigError, match=r"as the id\. Give a scope, an id, then the props"):
        GpuHealthDaemonSet(GpuCluster(GpuApp(), "lab"), GpuHealthProps())


def test_an_id_used_twice_gives_no_javascript_stack():
    cluster = GpuCluster(GpuApp(), "lab")
    GpuHealthDaemonSet(cluster, "health")
    with pytest.raises(ConfigError, match="already a Construct with name 'health'") as caught:
        GpuHealthDaemonSet(cluster, "health")
    assert "\n" not in str(caught.value)


def python(code, **env):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env={**os.environ, **env})


def test_the_library_loads_no_assembly_that_could_clash_with_a_users_import():
    code = """
import jsii
load, loaded = jsii.JSIIAssembly.load, []
jsii.JSIIAssembly.load = lambda name, *rest, **more: (loaded.append(name), load(name, *rest, **more))[1]
from cdk8s_gpu import AmdGpuOperator, FeatureDiscovery, GpuApp, GpuCluster
cluster = GpuCluster(GpuApp(), "lab")
FeatureDiscovery(cluster, "nfd"), AmdGpuOperator(cluster, "amd")
print(*sorted(loaded))
"""
    assert python(code).stdout == "cdk8s constructs\n"


def test_without_node_one_line_says_what_to_install(tmp_path):
    result = python("from cdk8s_gpu import GpuApp", PATH=str(tmp_path))
    assert result.returncode == 1
    assert result.stderr == "cdk8s-gpu: 'node' was not found. Install Node.js 22, which cdk8s runs on.\n"
