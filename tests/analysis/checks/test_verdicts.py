"""What leaves a node without a working agent is an error, in synthesis and in anyone's YAML. What may not is none."""

import copy
import json

import pytest

from cdk8s_gpu import (
    AmdGpuOperator,
    AmdGpuOperatorProps,
    ConfigError,
    DevicePlugin,
    DevicePluginProps,
    DraDriver,
    FeatureDiscovery,
    FeatureDiscoveryProps,
    GpuApp,
    GpuCluster,
    GpuHealthDaemonSet,
    MetricsExporter,
    MetricsExporterProps,
    NodePool,
    NvidiaGpuOperator,
    NvidiaGpuOperatorProps,
    NvidiaPlugin,
    RdmaResource,
    WorkloadProps,
    platforms,
)
from tests.support.checking import (
    NVIDIA_IMAGE,
    config_map,
    container_of,
    cpu_node,
    daemon_set,
    env,
    findings,
    gcm,
    gpu_node,
    mount,
    nfd,
    node,
    nvidia,
    resource,
    run_json,
    the_finding,
    write_nodes,
)
from tests.support.rendering import render
from tests.support.tools import upstream

SYSTEM, GPUS = NodePool("system", accelerator=False), NodePool("gpus", accelerator="nvidia", labels={"pool": "gpus"})
FACTS = {"kubernetes": "1.34", "node_pools": [SYSTEM, GPUS]}
EXPORTER_IMAGE = "nvcr.io/nvidia/k8s/dcgm-exporter:4.6.1-4.8.4-distroless"
NO_REPLICAS = WorkloadProps(replicas=0)


def plugin(**props):
    return FeatureDiscovery, (DevicePlugin, DevicePluginProps(**props))


def with_master(**props):
    return (FeatureDiscovery, FeatureDiscoveryProps(master=WorkloadProps(**props))), DevicePlugin


def errors(*args, **kwargs):
    return [found for found in findings(None, *args, **kwargs) if found.severity == "error"]


def without(objects, kind, name):
    kept = [obj for obj in objects if (obj["kind"], obj["metadata"]["name"]) != (kind, name)]
    assert len(kept) == len(objects) - 1
    return kept


@pytest.mark.parametrize(
    ("constructs", "check", "words"),
    [
        (
            with_master(replicas=0),
            "pending-controller",
            "breaks node-feature-discovery-worker, nvidia-device-plugin",
        ),
        (with_master(node_selector={"pool": "none"}), "pending-controller", "no node has the labels"),
        (
            (FeatureDiscovery, (NvidiaGpuOperator, NvidiaGpuOperatorProps(controller=NO_REPLICAS))),
            "pending-controller",
            "It has 0 replicas. That breaks",
        ),
        (plugin(resources={"limits": {"nvidia.com/gpu": "1"}}), "agent-config", "until this plugin runs"),
        (plugin(resources={"limits": {"memory": "100m"}}), "agent-config", "memory limit 100m"),
        (plugin(resources={"limits": {"memory": "512"}}), "agent-config", "memory limit 512"),
        (plugin(image="v0.20.1"), "agent-config", "only a tag"),
        (plugin(image="latest"), "agent-config", "only a tag"),
        (plugin(image=EXPORTER_IMAGE), "agent-config", "is that of the DCGM exporter"),
        (
            (FeatureDiscovery, (MetricsExporter, MetricsExporterProps(image=NVIDIA_IMAGE))),
            "agent-config",
            "is that of the NVIDIA plugin",
        ),
        (plugin(runtime_class_name="nvidai"), "runtime-class", "Did you mean 'nvidia'"),
        (plugin(runtime_class_name="kata"), "runtime-class", "is not in the input"),
        ((*plugin(), DevicePlugin), "duplicate-object", "Two constructs render it"),
    ],
)
def test_synthesis_fails_until_the_check_is_waived(constructs, check, words):
    with pytest.raises(ConfigError) as caught:
        render(*constructs, **FACTS)
    assert f"[{check}]" in str(caught.value)
    assert words in str(caught.value)
    assert render(*constructs, **FACTS, waive={check: "it is meant"})


@pytest.mark.parametrize(
    ("agent", "kind", "name", "check"),
    [
        (FeatureDiscovery, "Deployment", "node-feature-discovery-master", "pending-controller"),
        (FeatureDiscovery, "ServiceAccount", "node-feature-discovery-worker", "missing-reference"),
        (FeatureDiscovery, "ConfigMap", "node-feature-discovery-worker-conf", "missing-reference"),
        (FeatureDiscovery, "ClusterRole", "node-feature-discovery-master", "missing-rights"),
        (FeatureDiscovery, "ClusterRoleBinding", "node-feature-discovery-master", "missing-rights"),
        (NvidiaGpuOperator, "Deployment", "gpu-operator", "pending-controller"),
        (NvidiaGpuOperator, "ClusterRoleBinding", "gpu-operator", "missing-rights"),
        (AmdGpuOperator, "Deployment", "amd-gpu-operator-controller-manager", "pending-controller"),
    ],
)
def test_a_part_that_is_absent_beside_the_rest_of_its_agent_is_an_error(agent, kind, name, check):
    objects = render(*dict.fromkeys((FeatureDiscovery, agent)), kubernetes="1.34")
    assert errors(objects) == []
    assert [found.check for found in errors(without(objects, kind, name))] == [check]


def test_a_dra_driver_with_no_device_class_is_an_error():
    objects = without(render(FeatureDiscovery, DraDriver, **FACTS), "DeviceClass", "gpu.nvidia.com")
    assert [found.check for found in errors(objects, [GPUS])] == ["missing-plugin"]
    assert [found.check for found in errors(without(objects, "DeviceClass", "mig.nvidia.com"))] == ["missing-plugin"]


def test_a_fragment_of_an_agent_is_no_error():
    policy = resource("nvidia.com/v1", "ClusterPolicy", "policy", None)
    assert errors([nfd(serviceAccountName="nfd", priorityClassName="mine"), mount(gcm(), "mine", "/a"), policy]) == []


def test_a_controller_is_found_under_an_image_of_another_name():
    renamed = NvidiaGpuOperatorProps(controller=WorkloadProps(image="registry.example.com/platform/manager:1"))
    objects = render(FeatureDiscovery, (NvidiaGpuOperator, renamed), **FACTS)
    objects.workload("gpu-operator")["spec"]["replicas"] = 0
    assert [found.check for found in errors(objects)] == ["pending-controller"]


@pytest.mark.parametrize(
    "props", [{"priority_class_name": "mine"}, {"plugin": NvidiaPlugin(config_map="nvidia-device-plugin-config")}]
)
def test_what_the_user_may_well_make_elsewhere_is_a_warning(props, capsys):
    render(*plugin(**props), **FACTS)
    assert "warning: [missing-reference]" in capsys.readouterr().err


@pytest.mark.parametrize("platform", [platforms.K3S, platforms.TALOS])
def test_an_agent_without_its_platforms_runtime_class_is_an_error(platform):
    assert the_finding("runtime-class", [nvidia()], [], platform).severity == "error"


@pytest.mark.parametrize("workload", [daemon_set(), nfd(), nfd("master")], ids=["any", "worker", "master"])
def test_a_pod_that_is_too_large_for_its_nodes_is_an_error(workload):
    workload = copy.deepcopy(workload)
    container_of(workload)["resources"] = {"requests": {"cpu": "64"}}
    (found,) = errors([workload], [cpu_node()])
    assert "64 of cpu" in found.problem


def test_an_image_on_an_architecture_that_it_lacks_is_an_error():
    assert the_finding("wrong-node", [gcm()], [gpu_node(labels={"kubernetes.io/arch": "arm64"})]).severity == "error"


def test_a_gpu_count_that_marks_every_node_faulty_is_an_error():
    agent = [mount(gcm(), "checks", "/config"), config_map("checks", {"a.json": '["--gpu_num=8"]'})]
    assert the_finding("wrong-node", agent, [GPUS.replace(gpu_count=4)]).severity == "error"


def policy_on(system, version, title):
    labels = {"pci-10de.present": "true", "system-os_release.ID": system, "system-os_release.VERSION_ID": version}
    labelled = node("gpu", {f"feature.node.kubernetes.io/{key}": text for key, text in labels.items()}, osImage=title)
    return errors(
        [resource("nvidia.com/v1", "ClusterPolicy", "policy", None, spec={"driver": {"enabled": True}})], [labelled]
    )


def test_anyones_cluster_policy_fails_on_a_system_with_no_driver_image():
    assert [found.check for found in policy_on("debian", "12", "Debian GNU/Linux 12 (bookworm)")] == ["uncovered-node"]
    assert policy_on("ubuntu", "24.04", "Ubuntu 24.04") == []


def test_amds_chart_skips_a_size_whose_gpus_are_virtual_functions(tmp_path):
    chart = upstream("helm-output/amd-gpu-operator-1.5.1.yaml")
    nodes = write_nodes(
        tmp_path / "n", [node("vf", {"node.kubernetes.io/instance-type": "Standard_ND96isr_MI300X_v5"})]
    )
    report = run_json(chart, "--namespace", "kube-amd-gpu", "--nodes", nodes)
    assert report["placement"]["kube-amd-gpu/default-device-plugin"] == []
    assert "uncovered-node" in {found["check"] for found in report["findings"]}


@pytest.mark.parametrize(("uses_api", "expected"), [("false", ["unwritten-label"]), ("true", [])])
def test_a_labeller_that_writes_a_file_needs_nfds_worker_beside_it(uses_api, expected):
    folder = {"name": "out", "hostPath": {"path": "/etc/kubernetes/node-feature-discovery/features.d"}}
    labeller = nvidia("gfd", "gpu-feature-discovery", nodeSelector={}, volumes=[folder])
    container_of(labeller)["env"] = env(GFD_USE_NODE_FEATURE_API=uses_api)
    nodes = [gpu_node(taints=["nvidia.com/gpu=true:NoSchedule"]), cpu_node()]
    assert [found.check for found in errors([nfd(), labeller], nodes)] == expected
    assert errors([nfd(tolerations=[{"operator": "Exists"}]), labeller], nodes) == []


@pytest.mark.parametrize(("link_type", "remedies"), [("ethernet", ["Did you mean 'ether'?"]), ("ether", [])])
def test_a_link_type_that_no_card_has_is_reported(link_type, remedies):
    config = {"configList": [{"resourceName": "roce", "rdmaHcaMax": 100, "selectors": {"linkTypes": [link_type]}}]}
    agent = daemon_set("rdma", "ghcr.io/mellanox/k8s-rdma-shared-dev-plugin:v1.5.3")
    objects = [
        mount(agent, "rdma", "/k8s-rdma-shared-dev-plugin"),
        config_map("rdma", {"config.json": json.dumps(config)}),
    ]
    assert [found.remedy for found in findings("agent-config", objects)] == remedies


def test_an_rdma_plugin_that_registers_under_a_kubelet_root_that_has_moved_is_reported():
    mounts = [{"name": "registry", "mountPath": "/var/lib/kubelet/plugins_registry"}]
    agent = daemon_set("rdma", "ghcr.io/mellanox/k8s-rdma-shared-dev-plugin:v1.5.3", container={"volumeMounts": mounts})
    moved = platforms.GENERIC.replace(kubelet_dir="/var/lib/k0s/kubelet")
    assert "offer nothing" in the_finding("agent-config", [agent], [], moved).problem
    assert findings("agent-config", [agent], [], platforms.GENERIC) == []


def test_amds_driver_needs_the_controller_that_builds_it():
    objects = without(
        render(FeatureDiscovery, (AmdGpuOperator, AmdGpuOperatorProps(kmm=True))),
        "Deployment",
        "amd-gpu-operator-kmm-controller",
    )
    assert errors(objects) == []
    objects[[obj["kind"] for obj in objects].index("DeviceConfig")]["spec"]["driver"] = {
        "enable": True,
        "image": "a.io/b",
    }
    assert [found.check for found in errors(objects)] == ["pending-controller"]


def test_a_link_type_that_no_card_has_is_refused_in_props():
    with pytest.raises(ConfigError, match="ether"):
        RdmaResource("roce", link_types=["ethernet"])


def test_a_key_in_the_wrong_place_of_a_plugins_config_is_a_warning():
    agent = mount(nvidia(), "slicing", "/config")
    container_of(agent)["env"] = env(CONFIG_FILE="/config/any")
    sharing = {"timeSlicing": {"resources": [{"name": "nvidia.com/gpu", "replicas": 4}]}}
    config = {"version": "v1", "flags": {"renameByDefault": True}, "sharing": sharing}
    found = the_finding("agent-config", [agent, config_map("slicing", {"any": json.dumps(config)})])
    assert (found.severity, "renameByDefault" in found.problem) == ("warning", True)


def test_a_variable_that_a_chart_pasted_into_its_container_is_a_warning_with_no_version_known():
    found = the_finding("invalid-pod", [daemon_set(container={"NVIDIA_VISIBLE_DEVICES": "all"})])
    assert (found.severity, "NVIDIA_VISIBLE_DEVICES" in found.problem) == ("warning", True)


def test_a_new_pool_that_is_missing_from_pools_is_to_be_added_there():
    pools = [SYSTEM, GPUS, NodePool("new", accelerator="nvidia", labels={"pool": "new"})]
    with pytest.raises(ConfigError, match="Add it to `pools`"):
        render(*plugin(pools=["gpus"]), node_pools=pools)
    assert render(*plugin(pools=["gpus", "new"]), node_pools=pools)


def test_a_finding_does_not_quote_a_secret():
    token = "ghp_" + "a1B2c3D4" * 4
    address = env(DCGM_REMOTE_HOSTENGINE_INFO=f"https://user:{token}@example.com/a b")
    found = findings(None, [daemon_set("exporter", EXPORTER_IMAGE, container={"env": address})])
    assert any("address" in one.problem for one in found)
    assert token[:12] not in str(found)


def fleet(size, **props):
    app = GpuApp()
    for number in range(size):
        DevicePlugin(GpuCluster(app, f"c{number}"), "plugin", DevicePluginProps(**props))
    GpuHealthDaemonSet(GpuCluster(app, "sound"), "health")
    return app


def test_what_many_clusters_have_in_common_is_said_once_with_their_names(capsys):
    fleet(7, priority_class_name=False).synth_yaml()
    printed = capsys.readouterr().err
    assert printed.count("[agent-priority]") == 1
    assert "c0, c1, c2, c3, c4 and 2 more: warning: [agent-priority]" in printed
    with pytest.raises(ConfigError, match=r"^1 error; nothing was written.\nc0, c1: error: \[agent-config\]"):
        fleet(2, image="v1.0").synth_yaml()
