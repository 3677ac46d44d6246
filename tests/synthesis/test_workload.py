"""What each of WorkloadProps does to a workload. The health agent stands for all."""

import pytest

from cdk8s_gpu import (
    ConfigError,
    DevicePlugin,
    DevicePluginProps,
    FeatureDiscovery,
    FeatureDiscoveryProps,
    GpuHealthDaemonSet,
    GpuHealthProps,
    HyperPodAgent,
    WorkloadProps,
)
from tests.support.rendering import named, render

PROBE = {"exec": {"command": ["true"]}, "periodSeconds": 7}
ZONE = {"matchExpressions": [{"key": "zone", "operator": "Exists"}]}
AFFINITY = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [ZONE]}}}


def health(**props):
    return render((GpuHealthDaemonSet, GpuHealthProps(**props)))


def master(**props):
    objects = render((FeatureDiscovery, FeatureDiscoveryProps(master=WorkloadProps(**props))))
    return objects.workload("node-feature-discovery-master")


@pytest.mark.parametrize(
    ("prop", "key", "value"),
    [
        ("image_pull_policy", "imagePullPolicy", "Always"),
        ("args", "args", ["--one"]),
        ("liveness_probe", "livenessProbe", PROBE),
        ("readiness_probe", "readinessProbe", PROBE),
        ("startup_probe", "startupProbe", PROBE),
        ("resources", "resources", {"limits": {"memory": "2Gi"}}),
        ("security_context", "securityContext", {"runAsUser": 0}),
    ],
)
def test_a_container_prop_replaces_the_default_whole_and_false_drops_it(prop, key, value):
    assert health(**{prop: value}).container()[key] == value
    assert key not in health(**{prop: False}).container()


@pytest.mark.parametrize(
    ("prop", "key", "value"),
    [
        ("priority_class_name", "priorityClassName", "gpu-monitoring"),
        ("runtime_class_name", "runtimeClassName", "nvidia"),
        ("node_selector", "nodeSelector", {"pool": "a"}),
        ("affinity", "affinity", AFFINITY),
        ("tolerations", "tolerations", [{"operator": "Exists"}]),
        ("host_network", "hostNetwork", True),
    ],
)
def test_a_pod_prop_replaces_the_default_whole_and_false_drops_it(prop, key, value):
    assert health(**{prop: value}).pod()[key] == value
    assert key not in health(**{prop: False}).pod()


def test_an_empty_list_means_empty():
    assert "tolerations" not in health(tolerations=[]).pod()


def test_the_dns_policy_follows_the_host_network():
    assert health().pod()["dnsPolicy"] == "ClusterFirstWithHostNet"
    assert "dnsPolicy" not in health(host_network=False).pod()


def test_extras_add_to_the_defaults():
    usual = health()
    toleration, volume = {"key": "a", "operator": "Exists"}, {"name": "cache", "emptyDir": {}}
    mount = {"name": "cache", "mountPath": "/cache"}
    more = health(
        extra_args=["-v=2"],
        extra_env={"A": "1"},
        extra_tolerations=[toleration],
        extra_volumes=[volume],
        extra_volume_mounts=[mount],
    )
    assert more.container()["args"] == [*usual.container()["args"], "-v=2"]
    assert more.container()["env"] == [*usual.container()["env"], {"name": "A", "value": "1"}]
    assert more.container()["volumeMounts"] == [*usual.container()["volumeMounts"], mount]
    assert more.pod()["tolerations"] == [*usual.pod()["tolerations"], toleration]
    assert more.pod()["volumes"] == [*usual.pod()["volumes"], volume]


def test_an_extra_with_a_defaults_name_replaces_it():
    volume, mount = {"name": "tmp", "hostPath": {"path": "/tmp"}}, {"name": "tmp", "mountPath": "/scratch"}
    objects = health(extra_env={"NODE_IP": "::1"}, extra_volumes=[volume], extra_volume_mounts=[mount])
    assert named(objects.container()["env"], "NODE_IP") == {"name": "NODE_IP", "value": "::1"}
    assert named(objects.pod()["volumes"], "tmp") == volume
    assert named(objects.container()["volumeMounts"], "tmp") == mount


def test_a_command_still_runs_after_the_start_up_script():
    assert health(command=["/opt/npd"]).container()["command"] == ["/bin/sh", "/scripts/start.sh", "/opt/npd"]


def test_labels_and_annotations_reach_what_they_name_and_never_the_selector():
    body = health(
        labels={"a": "1"}, annotations={"b": "2"}, pod_labels={"c": "3"}, pod_annotations={"d": "4"}
    ).workload()
    own, pods = body["metadata"], body["spec"]["template"]["metadata"]
    assert (own["labels"]["a"], own["annotations"]["b"]) == ("1", "2")
    assert (pods["labels"]["c"], pods["annotations"]["d"]) == ("3", "4")
    assert body["spec"]["selector"] == health().workload()["spec"]["selector"]


def test_the_objects_own_metadata_restarts_no_pod():
    changed = health(labels={"a": "1"}, annotations={"b": "2"}, update_strategy=3)
    assert changed.workload()["spec"]["template"] == health().workload()["spec"]["template"]


def test_a_changed_config_map_changes_the_pod_template():
    first, second = (health(init_script=text).workload()["spec"]["template"] for text in ("echo 1", "echo 2"))
    assert first["spec"] == second["spec"]
    assert first["metadata"]["annotations"] != second["metadata"]["annotations"]


def test_selector_labels_replace_the_selector_and_reach_the_pods():
    spec = health(selector_labels={"app": "old"}).workload()["spec"]
    assert spec["selector"] == {"matchLabels": {"app": "old"}}
    assert spec["template"]["metadata"]["labels"] == {"app": "old"}


def test_a_name_lets_one_construct_be_used_twice():
    objects = render(
        *((GpuHealthDaemonSet, GpuHealthProps(name=name, node_selector={"size": name})) for name in ("small", "large"))
    )
    assert objects.names("DaemonSet") == objects.names("ServiceAccount") == objects.names("ClusterRole")
    assert objects.names("ConfigMap") == ["large-monitor", "large-script", "small-monitor", "small-script"]
    assert objects.workload("small")["spec"]["selector"] != objects.workload("large")["spec"]["selector"]


@pytest.mark.parametrize("second", [GpuHealthProps(), GpuHealthProps(extra_args=["-v=2"])])
def test_a_clash_says_to_set_the_name(second):
    with pytest.raises(ConfigError, match=r"(?s)\[duplicate-object\] DaemonSet.*`?name`?"):
        render(GpuHealthDaemonSet, (GpuHealthDaemonSet, second))


class TestRollingOutToHundredsOfNodes:
    def test_the_default_budget_is_a_percentage(self):
        assert health().workload()["spec"]["updateStrategy"]["rollingUpdate"] == {"maxUnavailable": "10%"}

    @pytest.mark.parametrize(
        ("given", "rendered"),
        [
            (12, {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": 12}}),
            ("25%", {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": "25%"}}),
            ("OnDelete", {"type": "OnDelete"}),
        ],
    )
    def test_a_number_a_percentage_and_on_delete_work(self, given, rendered):
        assert health(update_strategy=given).workload()["spec"]["updateStrategy"] == rendered

    SURGE = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}  # noqa: RUF012

    def test_surge_is_refused_for_a_plugin(self):
        with pytest.raises(ConfigError, match="both need the node's devices and sockets"):
            render((DevicePlugin, DevicePluginProps(update_strategy=self.SURGE)))

    def test_surge_is_refused_with_a_host_port(self):
        with pytest.raises(ConfigError, match="both need a host port"):
            health(update_strategy=self.SURGE)

    def test_surge_is_allowed_elsewhere(self):
        objects = health(agent=HyperPodAgent("us-west-2"), update_strategy=self.SURGE)
        assert objects.workload()["spec"]["updateStrategy"] == self.SURGE


def test_a_deployment_takes_replicas_and_a_strategy():
    spec = master(replicas=3, update_strategy="Recreate")["spec"]
    assert (spec["replicas"], spec["strategy"]) == (3, {"type": "Recreate"})
    with pytest.raises(ConfigError, match="It has 0 replicas"):
        master(replicas=0)


@pytest.mark.parametrize(
    ("props", "message"),
    [
        ({"replicas": 2}, "a DaemonSet runs one pod on each node"),
        ({"update_strategy": "Recreate"}, "A DaemonSet takes RollingUpdate or OnDelete"),
        ({"update_strategy": 0}, "Make exactly one of them greater than 0"),
        ({"update_strategy": "150%"}, "a percentage up to '100%'"),
        ({"selector_labels": {}}, "would select every pod"),
        ({"pod_labels": {"app.kubernetes.io/name": "x"}}, "contradicts the selector"),
        ({"command": False}, "has nothing to exec"),
        ({"init_containers": [{"name": "a"}]}, "the container 'a' has no image"),
        ({"extra_volume_mounts": [{"name": "nowhere", "mountPath": "/x"}]}, r"\[missing-reference\]"),
    ],
)
def test_what_cannot_work_is_refused(props, message):
    with pytest.raises(ConfigError, match=message):
        health(**props)
