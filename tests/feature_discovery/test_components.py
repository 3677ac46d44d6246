"""NFD's master, worker and gc: where they run, what they may do, and their config."""

import re

import pytest
import yaml

from cdk8s_gpu import (
    ConfigError,
    DevicePlugin,
    FeatureDiscovery,
    FeatureDiscoveryProps,
    GpuApp,
    GpuCluster,
    NodePool,
    WorkloadProps,
    platforms,
)
from cdk8s_gpu.model.taints import parse_taint, tolerates
from tests.support.pods import host_mounts, rights
from tests.support.rendering import render

MASTER, WORKER, GC = (f"node-feature-discovery-{each}" for each in ("master", "worker", "gc"))
GROUP = "nfd.k8s-sigs.io"


def nfd(**props):
    return FeatureDiscovery, FeatureDiscoveryProps(**props)


@pytest.mark.parametrize(
    "taint",
    [
        "nvidia.com/gpu=true:NoSchedule",
        "nvidia.com/gpu=present:NoExecute",
        "amd.com/gpu:NoSchedule",
        "aws.amazon.com/neuron=1:NoSchedule",
        "amd-dcm=up:NoExecute",
    ],
)
def test_the_worker_tolerates_an_undeclared_accelerator_taint_whatever_its_value(taint):
    assert tolerates(render(FeatureDiscovery).pod(WORKER)["tolerations"], parse_taint(taint))


def test_the_plugin_reaches_a_new_tainted_node_because_the_worker_does():
    pools = [NodePool("gpu", pci_ids=["10de:2330"], taints=["nvidia.com/gpu=true:NoSchedule"])]
    assert render(FeatureDiscovery, DevicePlugin, node_pools=pools).workload("nvidia-device-plugin")
    only_present = [{"key": "nvidia.com/gpu", "value": "present", "effect": "NoSchedule"}]
    with pytest.raises(ConfigError, match=r"(?s)unwritten-label.*nvidia\.com/gpu=true:NoSchedule"):
        render(nfd(worker=WorkloadProps(tolerations=only_present)), DevicePlugin, node_pools=pools)


def test_a_pools_taint_reaches_the_worker_but_not_the_deployments():
    objects = render(FeatureDiscovery, node_pools=[NodePool("ml", taints=["dedicated=ml:NoSchedule"])])
    taint = parse_taint("dedicated=ml:NoSchedule")
    assert [name for name in (MASTER, WORKER, GC) if tolerates(objects.pod(name).get("tolerations", []), taint)] == [
        WORKER
    ]


def test_the_components_that_a_new_node_waits_for_are_critical():
    objects = render(FeatureDiscovery)
    classes = [objects.pod(name).get("priorityClassName") for name in (MASTER, WORKER, GC)]
    assert classes == ["system-cluster-critical", "system-node-critical", None]


def test_the_master_prefers_a_control_plane_node_only_where_one_is_visible():
    assert list(render(FeatureDiscovery).pod(MASTER)["affinity"]["nodeAffinity"]) == [
        "preferredDuringSchedulingIgnoredDuringExecution"
    ]
    assert "affinity" not in render(FeatureDiscovery, platform=platforms.EKS).pod(MASTER)


def test_every_component_is_confined_and_has_its_token():
    objects = render(FeatureDiscovery)
    for name in (MASTER, WORKER, GC):
        assert objects.container(name)["securityContext"] == {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "readOnlyRootFilesystem": True,
            "runAsNonRoot": True,
        }
        assert all(each["readOnly"] for each in objects.container(name).get("volumeMounts", ()))
        assert objects.one("ServiceAccount", objects.pod(name)["serviceAccountName"])["automountServiceAccountToken"]


@pytest.mark.parametrize(("replicas", "elects"), [(1, False), (2, True)])
def test_several_masters_elect_a_leader(replicas, elects):
    container = render(nfd(master=WorkloadProps(replicas=replicas))).container(MASTER)
    assert ("-enable-leader-election" in container["args"]) is elects


@pytest.mark.parametrize(
    ("account", "right", "without", "granted"),
    [
        (WORKER, ("namespace", "pods", "get"), "v0.15.5", "v0.15.6"),  # The worker exits if it cannot read its pod.
        (WORKER, ("namespace", "apps/daemonsets/finalizers", "update"), "v0.16.7", "v0.16.6"),
        (MASTER, ("cluster", f"{GROUP}/nodefeaturegroups/status", "update"), "v0.15.7", "v0.16.0"),
        (MASTER, ("cluster", "namespaces", "watch"), "v0.16.9", "v0.17.0"),
        (GC, ("cluster", "nodes/proxy", "get"), "v0.19.0", "v0.18.3"),
    ],
)
def test_rights_follow_the_release(account, right, without, granted):
    assert right not in rights(render(nfd(version=without)), account)
    assert right in rights(render(nfd(version=granted)), account)


@pytest.mark.parametrize(
    ("version", "paths"), [("v0.15.4", {"source.d"}), ("v0.16.9", {"source.d", "swaps"}), ("v0.17.0", {"swaps"})]
)
def test_the_workers_mounts_follow_the_release(version, paths):
    mounted = {path.rstrip("/").rpartition("/")[2] for path in host_mounts(render(nfd(version=version)).pod(WORKER))}
    assert mounted & {"source.d", "swaps", "features.d"} == {*paths, "features.d"}


def test_owners_in_the_workers_config_are_not_overridden_by_the_flag():
    objects = render(nfd(worker_config={"core": {"ownerRefs": []}}))
    assert objects.container(WORKER)["args"] == ["-port=8080"]


@pytest.mark.parametrize(
    ("props", "reads"),
    [
        ({}, False),
        ({"worker_config": {"core": {"ownerRefs": ["node", "ds"]}}}, True),
        ({"worker": WorkloadProps(extra_args=["-owner-refs=pod,node"])}, True),
    ],
)
def test_the_worker_may_read_nodes_only_to_make_one_an_owner(props, reads):
    cluster_wide = {each for each in rights(render(nfd(**props)), WORKER) if each[0] == "cluster"}
    assert cluster_wide == ({("cluster", "nodes", "get")} if reads else set())


@pytest.mark.parametrize("component", ["master", "worker"])
def test_a_config_arrives_as_given_and_restarts_only_its_component(component):
    config = {"sources": {"pci": {"deviceClassWhitelist": ["02", "0300", "12"]}}, "noPublish": False}
    before, after = render(FeatureDiscovery), render(nfd(**{f"{component}_config": config}))
    name = f"node-feature-discovery-{component}"
    assert yaml.safe_load(after.one("ConfigMap", f"{name}-conf")["data"][f"nfd-{component}.conf"]) == config
    assert [each for each in (MASTER, WORKER, GC) if before.workload(each) != after.workload(each)] == [name]


@pytest.mark.parametrize(("bus", "classes"), [("pci", ["02", 192]), ("pci", "0300"), ("usb", (14,))])
def test_a_device_class_that_is_no_string_in_a_list_is_refused(bus, classes):
    with pytest.raises(ConfigError, match=rf"worker_config\.sources\.{bus}\.deviceClassWhitelist: got .* strings"):
        render(nfd(worker_config={"sources": {bus: {"deviceClassWhitelist": classes}}}))


def test_gc_can_be_tuned_or_left_out_with_its_rights():
    assert render(nfd(gc_interval="30m")).container(GC)["args"] == ["-gc-interval=30m"]
    assert GC not in render(nfd(gc=False)).text


def test_name_and_namespace_reach_every_object():
    objects = render(nfd(name="nfd", namespace="labels"))
    own = [each["metadata"] for each in objects if each["kind"] not in ("CustomResourceDefinition", "Namespace")]
    assert all(each["name"].startswith("nfd-") for each in own)
    assert {each.get("namespace") for each in own} == {"labels", None}


def test_each_components_props_reach_it_alone():
    own = {each: WorkloadProps(name=each, node_selector={"for": each}) for each in ("master", "worker", "gc")}
    objects = render(nfd(**own))
    assert {name: objects.pod(name)["nodeSelector"]["for"] for name in own} == {name: name for name in own}


def test_hooks_act_on_the_worker_and_the_objects_are_attributes():
    class Verbose(FeatureDiscovery):
        def env(self):
            return [*super().env(), {"name": "VERBOSE", "value": "1"}]

    made = Verbose(GpuCluster(GpuApp(), "test"), "nfd")
    assert [each.name for each in (made.master, made.worker, made.gc) if "VERBOSE" in str(each.to_json())] == [WORKER]
    assert (made.service_account.name, made.rule.kind) == (WORKER, "NodeFeatureRule")


def test_a_second_nfd_beside_the_platforms_is_refused():
    with pytest.raises(ConfigError, match="gpu-operator runs its own Node Feature Discovery"):
        render(FeatureDiscovery, platform=platforms.GPU_OPERATOR)


@pytest.mark.parametrize(
    ("props", "message"),
    [
        ({"version": "v0.14.6"}, "Give a release from v0.15.0 on"),
        ({"version": "0.19"}, "version: got '0.19'"),
        ({"worker": False}, "worker: got False"),
        ({"gc_interval": "1 hour"}, "Give a duration"),
        ({"worker_port": 70000}, "Give a port from 1 to 65535"),
        ({"worker_config": "core: {}"}, "Give a dict"),
        ({"wroker": WorkloadProps()}, "Did you mean 'worker'?"),
    ],
)
def test_bad_props_are_refused(props, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        FeatureDiscoveryProps(**props)
