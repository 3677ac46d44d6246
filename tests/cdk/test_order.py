"""The order of a cluster's constructs changes nothing, and what the user did to an object survives a new rendering."""

import dataclasses
import itertools

import cdk8s
import cdk8s_plus_27 as kplus
import pytest

from apps import bare_metal
from cdk8s_gpu import (
    ConfigError,
    DevicePlugin,
    DevicePluginProps,
    DraDriver,
    FeatureDiscovery,
    GpuApp,
    GpuCluster,
    GpuHealthDaemonSet,
    GpuHealthProps,
    MetricsExporter,
    NodeAgent,
    NodeAgentProps,
    NvidiaGpuOperator,
    NvidiaGpuOperatorProps,
    NvidiaPlugin,
    platforms,
)
from cdk8s_gpu.agents import catalogue
from cdk8s_gpu.render import Account, builders, rule
from cdk8s_gpu.render.objects import Rendered
from cdk8s_gpu.render.target import Fact
from tests.support.rendering import Objects, render

GCM = "gcm-health-checks"
BARE_OPERATOR = NvidiaGpuOperatorProps(plugin=False, metrics_exporter=False)


@pytest.fixture(params=[GpuApp, cdk8s.App], ids=["GpuApp", "App"])
def app(request):
    return request.param()


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_every_order_of_the_bare_metal_example_gives_the_same_files(monkeypatch, tmp_path):
    calls = []
    for construct in (FeatureDiscovery, NvidiaGpuOperator, GpuHealthDaemonSet, DevicePlugin):
        monkeypatch.setattr(bare_metal, construct.__name__, lambda *args, make=construct: calls.append((make, args)))
    outputs = []
    for number, order in enumerate(itertools.permutations(range(4))):
        calls.clear()
        app = GpuApp(tmp_path / str(number))
        bare_metal.build(app)
        assert len(calls) == 4
        for make, args in (calls[index] for index in order):
            make(*args)
        app.synth()
        outputs.append(files_in(tmp_path / str(number)))
    assert any("clusterpolicy" in path.name for path in outputs[0])
    assert all(output == outputs[0] for output in outputs)


@pytest.mark.parametrize("platform", [platforms.GENERIC, platforms.TALOS, platforms.GKE, platforms.OPENSHIFT])
@pytest.mark.parametrize(
    "agents",
    [
        [(DevicePlugin, DevicePluginProps(plugin=NvidiaPlugin(mps=2))), MetricsExporter, GpuHealthDaemonSet],
        [DraDriver, (NodeAgent, NodeAgentProps(name="mine", image="example.com/mine:1"))],
    ],
    ids=["plugin", "dra"],
)
def test_the_operator_may_come_first_last_or_between(platform, agents, capsys):
    platform = platform.replace(own_gpu_operator=False, own_device_plugin=False, own_feature_discovery=False)
    results = []
    for at in (0, 1, len(agents)):
        constructs = [*agents[:at], (NvidiaGpuOperator, BARE_OPERATOR), *agents[at:]]
        app = GpuApp()
        cluster = GpuCluster(app, "test", platform=platform, namespace="gpu")
        FeatureDiscovery(cluster, "nfd")
        for each in constructs:
            make, *props = each if isinstance(each, tuple) else (each,)
            make(cluster, make.__name__, *props)
        results.append((app.synth_yaml(), sorted(capsys.readouterr().err.splitlines())))
    assert results[0] == results[1] == results[2]


def test_references_patches_metadata_and_dependencies_survive(app):
    cluster = GpuCluster(app, "lab", namespace="gpu")
    health = GpuHealthDaemonSet(cluster, "health")
    held = health.daemon_set
    held.add_json_patch(cdk8s.JsonPatch.add("/spec/minReadySeconds", 7))
    held.metadata.add_label("team", "ml")
    secret = kplus.Secret(cluster, "secret")
    held.add_dependency(secret)
    health.service_account.metadata.add_annotation("iam", "role")
    NvidiaGpuOperator(cluster, "operator")
    held.add_json_patch(cdk8s.JsonPatch.add("/spec/revisionHistoryLimit", 3))
    assert held is health.daemon_set is cdk8s.ApiObject.of(health)
    assert secret in held.node.dependencies
    objects = Objects(app.synth_yaml())
    workload = objects.workload(GCM)
    assert (workload["spec"]["minReadySeconds"], workload["spec"]["revisionHistoryLimit"]) == (7, 3)
    assert workload["metadata"]["labels"]["team"] == "ml"
    assert objects.pod(GCM)["runtimeClassName"] == "nvidia"
    assert objects.one("ServiceAccount", GCM)["metadata"]["annotations"]["iam"] == "role"


def test_an_object_goes_when_it_is_not_needed_and_comes_back_with_its_patches(app):
    cluster = GpuCluster(app, "lab", platform=platforms.TALOS.replace(preinstalled_driver="no"))
    GpuHealthDaemonSet(cluster, "health")
    cluster.node.find_child("RuntimeClass_nvidia").metadata.add_label("team", "ml")
    for _ in range(2):
        NvidiaGpuOperator(cluster, "operator", NvidiaGpuOperatorProps(toolkit=True))
        assert Objects(app.synth_yaml()).all("RuntimeClass") == []  # The operator makes its own.
        cluster.node.try_remove_child("operator")
        assert Objects(app.synth_yaml()).one("RuntimeClass")["metadata"]["labels"] == {"team": "ml"}


def test_a_patch_may_name_what_a_later_construct_brings_about():
    container = {"name": "node-problem-detector", "env": [{"name": "NVIDIA_VISIBLE_DEVICES", "$patch": "delete"}]}
    health = (GpuHealthDaemonSet, GpuHealthProps(patch={"spec": {"template": {"spec": {"containers": [container]}}}}))
    operator = (NvidiaGpuOperator, NvidiaGpuOperatorProps(driver=True))
    facts = {"platform": platforms.GENERIC.replace(driver=platforms.GKE.driver)}
    with pytest.raises(ConfigError, match="NVIDIA_VISIBLE_DEVICES"):
        render(health, **facts)
    assert render(health, operator, **facts).text == render(operator, health, **facts).text


@pytest.mark.parametrize("order", [1, -1])
def test_a_second_operator_is_refused_and_the_first_stays(order):
    app = GpuApp()
    cluster = GpuCluster(app, "test")
    first, second = [NvidiaGpuOperatorProps(), NvidiaGpuOperatorProps(namespace="other")][::order]
    NvidiaGpuOperator(cluster, "a", first)
    with pytest.raises(ConfigError, match="already has this operator"):
        NvidiaGpuOperator(cluster, "b", second)
    assert app.synth_yaml() == render((NvidiaGpuOperator, first)).text


@dataclasses.dataclass(frozen=True)
class Greeting(Fact):
    text: str


@pytest.fixture
def renderers(monkeypatch):
    """From a NodeAgent's name to a function of its target and its usual workload, which yields what it renders."""
    custom, renderer_of = {}, catalogue.renderer_of

    def replaced(settings):
        return lambda target, props, _: custom[props.name](target, *renderer_of(settings)(target, props, settings))

    monkeypatch.setattr(catalogue, "renderer_of", replaced)
    return custom


def agent(name):
    return NodeAgent, NodeAgentProps(name=name, image="example.com/agent:1")


def add(cluster, name):
    return NodeAgent(cluster, name, agent(name)[1])


def test_facts_pass_along_a_chain_in_any_order_and_may_change_the_set_of_objects(renderers):
    def relay(target, workload):
        heard = target.published(Greeting)
        return [workload, *([Greeting("relayed")] if Greeting("hello") in heard else [])]

    def listen(target, workload):
        heard = ",".join(fact.text for fact in target.published(Greeting))
        if "relayed" not in heard:
            target.refuse("nothing was relayed.")
            target.warn("it is quiet.")
        account = Account("listener", [rule("", "nodes", "get")] if heard else [])
        yield dataclasses.replace(workload, account=account, annotations={"heard": heard})
        yield Rendered(builders.resource("v1", "ConfigMap", "heard" if heard else "quiet", target.namespace))

    renderers.update(source=lambda target, workload: [workload, Greeting("hello")], relay=relay, listener=listen)
    results = [render(*map(agent, order)) for order in itertools.permutations(renderers)]
    assert len({objects.text for objects in results}) == 1
    assert results[0].workload("listener")["metadata"]["annotations"]["heard"] == "hello,relayed"
    assert results[0].names("ConfigMap") == ["heard"]
    assert results[0].one("ServiceAccount", "listener")["automountServiceAccountToken"] is True
    with pytest.raises(ConfigError, match="test: NodeAgent 'construct-0': nothing was relayed"):
        render(agent("listener"), agent("source"))


def test_only_a_construct_that_read_a_changed_fact_is_rendered_again_and_its_old_warnings_go(renderers, capsys):
    runs = []

    def reader(target, workload):
        runs.append("reader")
        target.warn(f"heard {len(target.published(Greeting))}")
        return [workload]

    renderers.update(
        reader=reader,
        other=lambda target, workload: runs.append("other") or [workload],
        source=lambda target, workload: [workload, Greeting("hello")],
    )
    render(*map(agent, renderers))
    assert runs == ["reader", "other", "reader"]
    assert [line[-7:] for line in capsys.readouterr().err.splitlines() if "heard" in line] == ["heard 1"]


def test_metadata_that_was_read_early_does_not_bring_back_the_earlier_rendering(renderers):
    def reader(target, workload):
        if target.published(Greeting):
            return [dataclasses.replace(workload, name="renamed", annotations={"new": "1"})]
        return [dataclasses.replace(workload, annotations={"old": "1"})]

    renderers.update(reader=reader, source=lambda target, workload: [workload, Greeting("hello")])
    cluster = GpuCluster(GpuApp(), "test")
    held = add(cluster, "reader").daemon_set
    held.metadata.add_annotation("mine", "1")
    add(cluster, "source")
    metadata = held.to_json()["metadata"]
    assert (metadata["name"], metadata["annotations"]) == ("renamed", {"mine": "1", "new": "1"})


def test_two_objects_that_become_equal_are_written_once_with_the_patches_of_both(renderers):
    def reader(target, workload):
        data = {"for": "all" if target.published(Greeting) else workload.name}
        return [workload, Rendered(builders.resource("v1", "ConfigMap", "common", target.namespace, data=data))]

    renderers.update(a=reader, b=reader, source=lambda target, workload: [workload, Greeting("hello")])
    app = GpuApp()
    cluster = GpuCluster(app, "test")
    for name in "ab":
        add(cluster, name).node.children[-1].add_json_patch(cdk8s.JsonPatch.add(f"/data/{name}", "1"))
    add(cluster, "source")
    assert Objects(app.synth_yaml()).one("ConfigMap")["data"] == {"for": "all", "a": "1", "b": "1"}


def test_a_clusters_object_may_pass_from_one_construct_to_another(renderers):
    def wanting_it(when_greeted):
        def reader(target, workload):
            yield workload
            if bool(target.published(Greeting)) == when_greeted:
                yield Rendered(builders.resource("v1", "ConfigMap", "common", target.namespace), of_cluster=True)

        return reader

    renderers.update(a=wanting_it(True), b=wanting_it(False), source=lambda target, workload: [workload, Greeting("")])
    assert render(*map(agent, renderers)).names("ConfigMap") == ["common"]


def test_facts_that_never_settle_are_an_error(renderers):
    def echo(target, workload):
        return [workload, Greeting("!" + "".join(fact.text for fact in target.published(Greeting)))]

    renderers.update(a=echo, b=echo)
    with pytest.raises(ConfigError, match="never settles"):
        render(agent("a"), agent("b"))
