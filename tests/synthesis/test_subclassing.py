import pytest
from cdk8s_plus_27 import k8s

from cdk8s_gpu import (
    ConfigError,
    DevicePluginProps,
    FeatureDiscovery,
    FeatureDiscoveryProps,
    GcmAgent,
    GpuHealthDaemonSet,
    GpuHealthProps,
    WorkloadProps,
    platforms,
)
from tests.support.rendering import named, render


class Fleet(GpuHealthDaemonSet):
    default_platform = platforms.K3S
    default_props = GpuHealthProps(agent=GcmAgent(prometheus_port=9100), priority_class_name="fleet", labels={"a": "1"})


class Region(Fleet):
    default_props = GpuHealthProps(labels={"b": "2"})


def test_props_at_the_call_win_field_by_field():
    objects = render((Fleet, GpuHealthProps(priority_class_name=False)))
    assert "priorityClassName" not in objects.pod()
    assert "--prometheus-port=9100" in objects.container()["args"]


def test_a_prop_that_replace_gave_counts_as_given():
    assert render((Fleet, GpuHealthProps().replace(priority_class_name="mine"))).pod()["priorityClassName"] == "mine"


def test_a_subclass_of_a_subclass_keeps_its_parents_defaults():
    objects = render(Region)
    assert objects.pod()["priorityClassName"] == "fleet"
    assert objects.workload()["metadata"]["labels"].keys() == {"app.kubernetes.io/name", "a", "b"}


def test_a_components_props_merge_field_by_field_too():
    class Nfd(FeatureDiscovery):
        default_props = FeatureDiscoveryProps(master=WorkloadProps(replicas=2, priority_class_name="fleet"))

    objects = render((Nfd, FeatureDiscoveryProps(master=WorkloadProps(replicas=3))))
    assert objects.workload("node-feature-discovery-master")["spec"]["replicas"] == 3
    assert objects.pod("node-feature-discovery-master")["priorityClassName"] == "fleet"


def test_the_platform_comes_from_the_call_then_the_class_then_the_cluster():
    def runtime_class(construct):
        return render(construct, platform=platforms.K3S.replace(runtime_class="of-cluster")).pod()["runtimeClassName"]

    at_call = platforms.K3S.replace(runtime_class="of-call")
    assert runtime_class(GpuHealthDaemonSet) == "of-cluster"
    assert runtime_class(Fleet) == "nvidia"
    assert runtime_class(lambda scope, id: Fleet(scope, id, platform=at_call)) == "of-call"


class Hooked(GpuHealthDaemonSet):
    def init_scripts(self):
        return ["echo first", *super().init_scripts()]

    def env(self):
        return [*super().env(), k8s.EnvVar(name="WHERE", value=self.platform.name)]

    def volumes(self):
        return [*super().volumes(), {"name": "cache", "emptyDir": {}}]

    def volume_mounts(self):
        return [*super().volume_mounts(), k8s.VolumeMount(name="cache", mount_path="/cache")]

    def pod_spec(self):
        return {**super().pod_spec(), "terminationGracePeriodSeconds": 5}


def test_hooks_compose_through_super():
    objects = render((Hooked, GpuHealthProps(init_script="echo second")), platform=platforms.AKS)
    scripts = objects.one("ConfigMap", "gcm-health-checks-script")["data"]
    assert (scripts["init-1.sh"], scripts["init-2.sh"]) == ("echo first", "echo second")
    assert objects.env()["WHERE"] == "aks"
    assert "NODE_NAME" in objects.env()
    assert named(objects.container()["volumeMounts"], "cache") == {"name": "cache", "mountPath": "/cache"}
    assert objects.pod()["terminationGracePeriodSeconds"] == 5


def test_props_and_then_the_patch_come_after_the_hooks():
    patch = {"spec": {"template": {"spec": {"terminationGracePeriodSeconds": 6}}}}
    objects = render((Hooked, GpuHealthProps(extra_env={"WHERE": "here"}, patch=patch)))
    assert objects.env()["WHERE"] == "here"
    assert objects.pod()["terminationGracePeriodSeconds"] == 6


def test_a_hook_that_changes_what_it_got_harms_no_other_construct():
    class Rough(GpuHealthDaemonSet):
        def pod_spec(self):
            spec = super().pod_spec()
            terms = spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
            terms["nodeSelectorTerms"][0]["matchExpressions"][-1]["values"].append("arm64")
            return spec

    before = render(GpuHealthDaemonSet).text
    assert "arm64" in render(Rough).text
    assert render(GpuHealthDaemonSet).text == before


@pytest.mark.parametrize(
    ("hook", "result", "message"),
    [
        ("env", None, "env() returned None. Return a list of EnvVars."),
        ("env", [{"name": "A", "vaule": "1"}], "env()[0]: Kubernetes has no field 'vaule' here. Did you mean 'value'?"),
        ("init_scripts", "echo", "init_scripts() returned 'echo'. Return a list of strings."),
        ("pod_spec", None, "pod_spec(): None is not accepted."),
    ],
)
def test_what_a_hook_returns_is_validated(hook, result, message):
    with pytest.raises(ConfigError) as caught:
        render(type("Mine", (GpuHealthDaemonSet,), {hook: lambda self: result}))
    assert message in str(caught.value)


def test_another_constructs_props_are_refused():
    with pytest.raises(ConfigError, match=r"got a DevicePluginProps as props\. Give GpuHealthProps"):
        render((GpuHealthDaemonSet, DevicePluginProps()))


def test_a_hook_can_read_the_name_and_namespace_in_effect():
    class Addressed(GpuHealthDaemonSet):
        def env(self):
            return [*super().env(), {"name": "SELF", "value": f"{self.workload_name}.{self.namespace}"}]

    assert render(Addressed, namespace="gpu").env()["SELF"] == "gcm-health-checks.gpu"


def test_an_omitted_prop_never_becomes_text():
    class Careless(GpuHealthDaemonSet):
        def init_scripts(self):
            return [f"echo {self.props.name}"]

    with pytest.raises(ConfigError, match="an omitted prop was used as text"):
        render(Careless)


def test_default_props_may_be_of_a_class_with_more_fields():
    class TeamProps(GpuHealthProps):
        team: str = "none"

    class Team(GpuHealthDaemonSet):
        default_props = TeamProps(team="ml")

        def env(self):
            return [*super().env(), {"name": "TEAM", "value": self.props.team}]

    assert render((Team, GpuHealthProps(name="mine"))).env("mine")["TEAM"] == "ml"
