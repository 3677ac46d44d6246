"""The construct tree holds every object from the start, and the output follows what an app does to it."""

import cdk8s
import cdk8s_plus_27 as kplus
import jsii
import pytest
from constructs import Construct, IMixin, Node

from cdk8s_gpu import (
    AmdGpuOperator,
    ConfigError,
    DevicePlugin,
    DevicePluginProps,
    FeatureDiscovery,
    GpuApp,
    GpuCluster,
    GpuHealthDaemonSet,
    GpuHealthProps,
    HyperPodAgent,
    Images,
    NvidiaPlugin,
    platforms,
)
from cdk8s_gpu.render import cluster_checks
from tests.support.rendering import Objects, render

ALL = sorted(obj["kind"] for obj in render(GpuHealthDaemonSet))


@pytest.fixture(params=[GpuApp, cdk8s.App], ids=["GpuApp", "App"])
def app(request):
    return request.param()


def kinds(constructs):
    return sorted(obj.kind for obj in constructs if isinstance(obj, cdk8s.ApiObject))


def written(app):
    return Objects(app.synth_yaml())


def hyperpod(scope, accelerator):
    agent = HyperPodAgent("us-east-1", accelerator=accelerator)
    return GpuHealthDaemonSet(scope, accelerator, GpuHealthProps(agent=agent))


@pytest.mark.parametrize(
    "look",
    [
        lambda app, cluster, health: kinds(app.node.find_all()),
        lambda app, cluster, health: kinds(app.charts[0].node.find_all()),
        lambda app, cluster, health: kinds(cluster.node.find_all()),
        lambda app, cluster, health: kinds(Node.of(cluster).find_all()),
        lambda app, cluster, health: kinds(health.node.find_all()),
        lambda app, cluster, health: kinds(health.daemon_set.chart.node.find_all()),
        lambda app, cluster, health: kinds(Construct(cluster, "mine").node.root.node.find_all()),
        lambda app, cluster, health: kinds(Construct(cluster, "mine").node.scope.node.find_all()),
        lambda app, cluster, health: sorted(each["kind"] for each in cluster.to_json()),
        lambda app, cluster, health: sorted(each["kind"] for each in cdk8s.Testing.synth(cluster)),
    ],
)
def test_every_way_of_looking_finds_every_object(look):
    app = GpuApp()
    cluster = GpuCluster(app, "lab")
    assert look(app, cluster, GpuHealthDaemonSet(cluster, "health")) == ALL


def test_the_clusters_own_objects_are_found():
    cluster = GpuCluster(GpuApp(), "lab", namespace="gpu")
    GpuHealthDaemonSet(cluster, "health")
    assert kinds(cluster.api_objects) == ["Namespace"]


def test_a_node_that_was_read_earlier_sees_later_objects():
    app = GpuApp()
    root = app.node
    GpuHealthDaemonSet(GpuCluster(app, "lab"), "health")
    assert kinds(root.find_all()) == ALL


def test_a_construct_of_the_users_sees_what_is_inside_it():
    group = Construct(GpuCluster(GpuApp(), "lab"), "group")
    GpuHealthDaemonSet(group, "health")
    assert kinds(group.node.find_all()) == ALL


def test_an_attribute_is_the_object_in_the_tree():
    cluster = GpuCluster(GpuApp(), "lab")
    nfd, plugin, amd = FeatureDiscovery(cluster, "a"), DevicePlugin(cluster, "b"), AmdGpuOperator(cluster, "c")
    assert nfd.master is nfd.master
    assert {nfd.master, nfd.rule, plugin.daemon_set, *amd.device_configs} < set(cluster.node.find_all())
    assert (plugin.service_account, plugin.node_labeller) == (None, None)


@pytest.mark.parametrize(
    ("construct", "main"),
    [
        (GpuHealthDaemonSet, "daemon_set"),
        (DevicePlugin, "daemon_set"),
        (FeatureDiscovery, "worker"),
        (AmdGpuOperator, "controller"),
    ],
)
def test_the_api_object_of_a_construct_is_its_main_workload(construct, main):
    agent = construct(GpuCluster(GpuApp(), "lab"), "agent")
    assert cdk8s.ApiObject.of(agent) is getattr(agent, main)


def test_a_workload_that_two_constructs_share_is_the_api_object_of_both():
    cluster = GpuCluster(GpuApp(), "lab")
    first, second = GpuHealthDaemonSet(cluster, "a"), GpuHealthDaemonSet(cluster, "b")
    assert cdk8s.ApiObject.of(second) is cdk8s.ApiObject.of(first) is first.daemon_set


def test_a_mixin_reaches_every_object(app):
    @jsii.implements(IMixin)
    class Team:
        def supports(self, construct):
            return cdk8s.ApiObject.is_api_object(construct)

        def apply_to(self, construct):
            construct.metadata.add_label("team", "ml")

    cluster = GpuCluster(app, "lab")
    GpuHealthDaemonSet(cluster, "health")
    cluster.with_(Team())
    assert [obj["metadata"]["labels"]["team"] for obj in written(app)] == ["ml"] * len(ALL)


@pytest.mark.parametrize("construct", [GpuHealthDaemonSet, DevicePlugin, FeatureDiscovery, AmdGpuOperator])
def test_a_removed_construct_leaves_no_trace(construct, capsys):
    facts = {"platform": platforms.GKE, "namespace": "gpu"}
    app = GpuApp()
    cluster = GpuCluster(app, "test", **facts)
    construct(cluster, "construct-0", platform=platforms.TALOS)
    cluster.node.try_remove_child("construct-0")
    construct(cluster, "construct-0")
    assert (app.synth_yaml(), capsys.readouterr().err) == (render(construct, **facts).text, capsys.readouterr().err)
    cluster.node.try_remove_child("construct-0")
    assert app.synth_yaml() == ""


def test_a_construct_that_was_refused_leaves_no_trace():
    app = GpuApp()
    cluster = GpuCluster(app, "test", namespace="gpu")
    with pytest.raises(ConfigError, match="Give GpuHealthProps"):
        GpuHealthDaemonSet(cluster, "health", DevicePluginProps())
    GpuHealthDaemonSet(cluster, "health")
    assert app.synth_yaml() == render(GpuHealthDaemonSet, namespace="gpu").text


@pytest.mark.parametrize("remove", [False, True])
def test_a_shared_object_is_written_once_with_its_patches_while_any_construct_needs_it(app, remove):
    cluster = GpuCluster(app, "lab", namespace="gpu")
    first, second = hyperpod(Construct(cluster, "group"), "nvidia"), hyperpod(cluster, "neuron")
    assert second.service_account is first.service_account
    assert first.service_account in first.node.children
    first.service_account.metadata.add_annotation("before", "1")
    if remove:
        cluster.node.try_remove_child("group")
    assert len(written(app).all("DaemonSet")) == (1 if remove else 2)
    second.service_account.metadata.add_annotation("after", "2")
    objects = written(app)
    assert objects.one("ServiceAccount")["metadata"]["annotations"].keys() >= {"before", "after"}
    assert [len(objects.all(kind)) for kind in ("Namespace", "ClusterRole", "ClusterRoleBinding")] == [1, 1, 1]


def test_a_shared_object_outlives_two_owners(app):
    cluster = GpuCluster(app, "lab")
    hyperpod(cluster, "nvidia"), hyperpod(cluster, "neuron")
    before = written(app).names("ServiceAccount", "ClusterRole")
    for accelerator in ("nvidia", "neuron"):
        cluster.node.try_remove_child(accelerator)
        assert written(app).names("ServiceAccount", "ClusterRole") == before
        hyperpod(cluster, accelerator)
    assert written(app).names("ServiceAccount", "ClusterRole") == before


def test_an_object_that_was_removed_on_purpose_stays_removed(app):
    waive = dict.fromkeys(["missing-reference", "missing-rights"], "Another team applies those.")
    cluster = GpuCluster(app, "lab", namespace="gpu", waive=waive)
    first = hyperpod(cluster, "nvidia")
    (binding,) = (obj for obj in first.node.children if obj.kind == "ClusterRoleBinding")
    assert first.node.try_remove_child(binding.node.id)
    assert cluster.node.try_remove_child("Namespace_gpu")
    hyperpod(cluster, "neuron")
    cluster.node.try_remove_child("nvidia")
    objects = written(app)
    assert (objects.all("Namespace", "ClusterRoleBinding"), len(objects.all("ClusterRole"))) == ([], 1)


def test_what_the_users_objects_need_stays_when_the_construct_goes(app):
    cluster = GpuCluster(app, "lab", platform=platforms.GKE, namespace="gpu")
    FeatureDiscovery(cluster, "nfd")
    assert len(cluster.api_objects) == 5
    cdk8s.ApiObject(cluster, "rule", api_version="nfd.k8s-sigs.io/v1alpha1", kind="NodeFeatureRule")
    kplus.ConfigMap(cluster, "mine")
    cluster.node.try_remove_child("nfd")
    kept = written(app).names("Namespace", "CustomResourceDefinition", "ResourceQuota")
    assert kept == ["gpu", "nodefeaturerules.nfd.k8s-sigs.io"]


def test_the_quota_and_runtime_class_stay_for_a_pod_of_the_users():
    app = GpuApp()
    cluster = GpuCluster(app, "lab", platform=platforms.TALOS.replace(priority_quota=True), namespace="gpu")
    DevicePlugin(cluster, "plugin")
    spec = {"containers": [{"name": "a", "image": "a"}], "runtimeClassName": "nvidia"}
    pod = cdk8s.ApiObject(cluster, "pod", api_version="v1", kind="Pod")
    pod.add_json_patch(cdk8s.JsonPatch.add("/spec", spec | {"priorityClassName": "system-node-critical"}))
    cluster.node.try_remove_child("plugin")
    assert sorted(obj["kind"] for obj in written(app)) == ["Namespace", "Pod", "ResourceQuota", "RuntimeClass"]


def test_a_workload_that_two_constructs_render_is_refused_until_one_goes():
    app = GpuApp()
    cluster = GpuCluster(app, "test")
    GpuHealthDaemonSet(cluster, "a"), GpuHealthDaemonSet(cluster, "b")
    with pytest.raises(ConfigError, match="Two constructs render it"):
        app.synth_yaml()
    cluster.node.try_remove_child("a")
    assert app.synth_yaml() == render(GpuHealthDaemonSet).text


def test_a_cluster_that_compares_by_value_gets_its_objects():
    class ByValue(GpuCluster):
        def __eq__(self, other):
            return isinstance(other, Construct)

    app = GpuApp()
    cluster = ByValue(app, "test", namespace="gpu")
    GpuHealthDaemonSet(cluster, "health")
    assert kinds(cluster.api_objects) == ["Namespace"]
    assert app.synth_yaml() == render(GpuHealthDaemonSet, namespace="gpu").text


def test_a_cluster_inside_another_shares_nothing_with_it():
    app = GpuApp()
    outer = GpuCluster(app, "outer")
    GpuHealthDaemonSet(GpuCluster(outer, "inner"), "health"), GpuHealthDaemonSet(outer, "health")
    assert sorted(obj["kind"] for obj in written(app)) == sorted(ALL * 2)


def test_a_plain_app_checks_each_cluster_once_and_again_after_a_change(monkeypatch):
    runs, check = [], cluster_checks.check_cluster
    monkeypatch.setattr(cluster_checks, "check_cluster", lambda *a, **more: runs.append(1) or check(*a, **more))
    app = cdk8s.App()
    plugins = [DevicePlugin(GpuCluster(app, f"lab-{index}"), "plugin") for index in range(8)]
    app.synth_yaml()
    assert len(runs) == 8
    plugins[0].daemon_set.add_json_patch(cdk8s.JsonPatch.remove("/spec/template/spec/volumes/0"))
    with pytest.raises(RuntimeError, match=r"\[missing-reference\]"):
        app.synth_yaml()
    assert len(runs) == 9


def test_a_resolver_sees_the_objects_in_the_order_of_the_tree():
    @jsii.implements(cdk8s.IResolver)
    class Recording:
        def resolve(self, context):
            if context.key == ["kind"] and context.value not in seen:
                seen.append(context.value)

    seen = []
    app = GpuApp(resolvers=[Recording()])
    cluster = GpuCluster(app, "lab", namespace="gpu")
    kplus.Secret(cluster, "first")
    GpuHealthDaemonSet(cluster, "health")
    app.synth_yaml()
    in_tree = [obj.kind for obj in cluster.node.find_all() if isinstance(obj, cdk8s.ApiObject)]
    assert seen == list(dict.fromkeys(in_tree))
    assert in_tree[0] == "Secret"


@pytest.mark.parametrize(("id", "path"), [("account", "/metadata"), ("mine", "/metadata"), ("mine", "/kind")])
def test_a_patch_that_removes_what_an_object_is_gets_an_error_that_names_it(app, id, path):
    cluster = GpuCluster(app, "lab")
    account = cdk8s.ApiObject.of(GpuHealthDaemonSet(cluster, "health").service_account)
    obj = account if id == "account" else cdk8s.ApiObject(cluster, id, api_version="example.com/v1", kind="Thing")
    obj.add_json_patch(cdk8s.JsonPatch.remove(path))
    with pytest.raises((ConfigError, RuntimeError), match=f"patch on {obj.node.path} removes its .*kind"):
        app.synth_yaml()


def test_an_object_without_a_name_is_refused_only_where_it_would_need_a_file_of_its_own():
    apps = [GpuApp(), cdk8s.App()]
    for app in apps:
        thing = cdk8s.ApiObject(GpuCluster(app, "lab"), "mine", api_version="example.com/v1", kind="Thing")
        thing.add_json_patch(cdk8s.JsonPatch.move("/metadata/name", "/metadata/generateName"))
    with pytest.raises(ConfigError, match=r"lab: a Thing has no metadata\.name"):
        apps[0].synth_yaml()
    assert "generateName" in apps[1].synth_yaml()


def test_props_given_as_keywords_are_shown_the_right_call():
    with pytest.raises(ConfigError) as caught:
        DevicePlugin(GpuCluster(GpuApp(), "lab"), "p", plugin=NvidiaPlugin())
    assert str(caught.value).endswith("Write DevicePlugin(scope, 'p', DevicePluginProps(plugin=...)).")


def test_what_is_done_to_one_clusters_workload_leaves_an_equal_one_alone():
    class Meddling(GpuHealthDaemonSet):
        def pod_spec(self):
            pod = super().pod_spec()
            pod["containers"][0]["env"].clear()
            return pod

    app = GpuApp()
    first = GpuHealthDaemonSet(GpuCluster(app, "first"), "health").daemon_set
    wanted = first.to_json()
    second = GpuHealthDaemonSet(GpuCluster(app, "second"), "health").daemon_set
    second.to_json()["spec"]["template"]["spec"]["containers"][0]["env"].clear()
    second.add_json_patch(cdk8s.JsonPatch.remove("/spec/template/spec/containers/0/env"))
    Meddling(GpuCluster(app, "hooked"), "health")
    GpuHealthDaemonSet(GpuCluster(app, "mirrored", images=Images(registry="mirror.example.com")), "health")
    app.synth_yaml()
    assert first.to_json() == wanted == GpuHealthDaemonSet(GpuCluster(app, "last"), "health").daemon_set.to_json()


def test_an_account_of_cdk8s_plus_acts_on_the_rendered_object():
    app = GpuApp()
    cluster = GpuCluster(app, "lab")
    health = GpuHealthDaemonSet(cluster, "health")
    account = health.service_account
    account.add_secret(kplus.Secret.from_secret_name(cluster, "secret", "token"))
    assert (account.kind, account.name, account.automount_token) == ("ServiceAccount", "gcm-health-checks", True)
    assert Objects(app.synth_yaml()).one("ServiceAccount")["secrets"] == [{"name": "token"}]
    health.node.try_remove_child(account.node.id)
    with pytest.raises(ConfigError, match="ServiceAccount"):
        app.synth_yaml()
