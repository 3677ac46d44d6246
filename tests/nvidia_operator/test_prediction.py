"""Which of the operator's DaemonSets run where, from anyone's ClusterPolicy.

The tests that start `test_observed` state what the v26.7.0 controller did on a real API server.
"""

import json

import pytest

from cdk8s_gpu import NodePool, platforms
from cdk8s_gpu.analysis.placement import explain
from tests.support import checking
from tests.support.checking import (
    NFD,
    NVIDIA_LABEL,
    cluster,
    findings,
    resource,
    run,
    write_nodes,
    write_yaml,
)
from tests.support.tools import upstream

DEPLOY, PRESENT = "nvidia.com/gpu.deploy.", "nvidia.com/gpu.present"
DRIVER, PLUGIN = "nvidia-driver-daemonset", "nvidia-device-plugin-daemonset"
MIG, MPS = "nvidia-mig-manager", "nvidia-device-plugin-mps-control-daemon"
SIX = {
    *(DRIVER, PLUGIN, "nvidia-container-toolkit-daemonset"),
    *("nvidia-operator-validator", "gpu-feature-discovery", "nvidia-dcgm-exporter"),
}
DEDICATED = "dedicated=ml:NoSchedule"
TOLERATES = {"tolerations": [{"key": "dedicated", "operator": "Exists"}]}


def system(name="ubuntu", version="24.04"):
    return {f"{NFD}system-os_release.ID": name, f"{NFD}system-os_release.VERSION_ID": version}


def gpu_node(name="gpu-1", labels=None, taints=(), **info):
    """A node whose model of GPU is not known, so that only its labels say whether it can do MIG."""
    return checking.gpu_node(name, {checking.INSTANCE_TYPE: "p3.8xlarge", **(labels or {})}, taints, **info)


def labelled(name="gpu-1", labels=None, taints=(), **info):
    return gpu_node(name, {NVIDIA_LABEL: "true", **system(), **(labels or {})}, taints, **info)


def policy(**spec):
    return resource("nvidia.com/v1", "ClusterPolicy", "policy", None, spec={"dcgm": {"enabled": False}, **spec})


def nvidia_driver(name, **spec):
    return resource("nvidia.com/v1alpha1", "NVIDIADriver", name, None, spec=spec)


def pods(manifests, node):
    return {name for name, nodes in checking.placed(manifests, [node]).items() if nodes}


def labels(manifests, node):
    (group,) = cluster(manifests, [node]).groups
    return {key: value for key, value in group.labels.known.items() if key == PRESENT or key.startswith(DEPLOY)}


def test_observed_without_nfd_labels_nothing_runs():
    assert pods([policy()], gpu_node()) == set()


def test_observed_with_the_pci_label_alone_the_node_is_labelled_and_nothing_runs():
    node = gpu_node(labels={NVIDIA_LABEL: "true"})
    assert labels([policy()], node)[f"{DEPLOY}driver"] == "true"
    assert pods([policy()], node) == set()


def test_observed_six_pods_on_a_plain_node_and_on_one_with_the_gpu_taint():
    tainted = gpu_node(
        labels={f"{NFD}pci-0302_10de.present": "true", **system()}, taints=["nvidia.com/gpu=x:NoSchedule"]
    )
    assert pods([policy()], labelled()) == pods([policy()], tainted) == SIX


def test_observed_mig_and_mps_labels_bring_two_more():
    node = labelled(labels={"nvidia.com/mig.capable": "true", "nvidia.com/mps.capable": "true"})
    assert pods([policy()], node) == SIX | {MIG, MPS}


def test_observed_a_pools_own_present_label_is_turned_to_false():
    node = gpu_node(labels={PRESENT: "true"})
    assert (labels([policy()], node), pods([policy()], node)) == ({PRESENT: "false"}, set())


def test_observed_a_taint_and_the_two_kinds_of_opt_out():
    tainted, none = labelled(taints=[DEDICATED]), labelled(labels={f"{DEPLOY}operands": "false"})
    assert (len(labels([policy()], tainted)), pods([policy()], tainted)) == (10, set())
    assert (labels([policy()], none), pods([policy()], none)) == (
        {PRESENT: "true", f"{DEPLOY}operands": "false"},
        set(),
    )
    assert pods([policy()], labelled(labels={f"{DEPLOY}driver": "false"})) == SIX - {DRIVER}


def test_observed_one_driver_image_serves_every_system_unless_nvidia_drivers_are_used():
    nodes = [labelled("a"), labelled("b", system("rhel", "9.6"))]
    (finding,) = findings(None, [policy()], nodes)
    assert (finding.check, "rhel9 and ubuntu24.04" in finding.problem) == ("wrong-node", True)
    by_drivers = [policy(driver={"useNvidiaDriverCRD": True}), nvidia_driver("all", default=True)]
    assert findings(None, by_drivers, nodes) == []
    assert checking.placed(by_drivers, nodes)["nvidia-gpu-driver-all"] == ["a", "b"]


def diff(tmp_path, old, new, *nodes):
    files = [write_yaml(tmp_path / name, objects) for name, objects in (("old.yaml", old), ("new.yaml", new))]
    listed = ["--nodes", write_nodes(tmp_path / "nodes.json", list(nodes))] if nodes else []
    result = run("diff", *files, *listed, "--format", "json")
    return result.exit_code, json.loads(result.stdout)


def test_observed_new_tolerations_replace_the_default_and_only_the_driver_stays(tmp_path):
    node = labelled(taints=["nvidia.com/gpu=x:NoSchedule"])
    code, result = diff(tmp_path, [policy()], [policy(daemonsets=TOLERATES)], node)
    assert (code, {key.partition("/")[2] for key in result["lost"]}) == (1, SIX - {DRIVER})


def test_observed_an_absent_switch_turns_dcgm_on(tmp_path):
    assert pods([policy(dcgm={})], labelled()) == SIX | {"nvidia-dcgm"}
    (change,) = diff(tmp_path, [policy()], [policy(dcgm={})], labelled())[1]["changes"]
    assert "the operator creates nvidia-dcgm;" in change["detail"] and "1 pod starts" in change["detail"]


def test_observed_with_nri_no_pod_names_a_runtime_class():
    def classes(manifest):
        return {operand.pod.get("runtimeClassName") for operand in cluster([manifest]).inventory.operands}

    assert (classes(policy()), classes(policy(cdi={"nriPluginEnabled": True}))) == ({None, "nvidia"}, {None})


def test_the_chain_from_a_taint_is_told_once():
    manifests = [policy(), checking.nfd()]
    pool = NodePool("ml", accelerator="nvidia", taints=[DEDICATED])
    found = findings(None, manifests, [pool])
    assert sorted((f.check, f.severity) for f in found) == [("uncovered-node", "error"), ("unwritten-label", "error")]
    problem = next(finding.problem for finding in found if finding.check == "unwritten-label")
    links = (PLUGIN, f"{DEPLOY}device-plugin", "GPU Operator writes only beside", "nfd-worker does not tolerate")
    assert sorted(links, key=problem.index) == list(links)
    assert findings(None, [policy(daemonsets=TOLERATES), checking.nfd(**TOLERATES)], [pool]) == []


def test_nodes_without_nfd_fail_even_with_a_pci_label_set_by_hand():
    assert "no Node Feature Discovery" in findings("unwritten-label", [policy()], [gpu_node()])[0].problem
    (finding,) = findings(None, [policy()], [gpu_node(labels={NVIDIA_LABEL: "true"})])
    assert (finding.severity, "system-os_release.ID" in finding.problem) == ("error", True)


@pytest.mark.parametrize("annotations", [{}, {"cdk8s-gpu/job": "controller"}])
def test_a_verdict_does_not_depend_on_who_wrote_the_policy(annotations):
    own = policy()
    own["metadata"]["annotations"] = annotations
    manifests = [own, checking.gcm(nodeSelector={PRESENT: "true"})]
    assert {finding.severity for finding in findings("unwritten-label", manifests, [gpu_node()])} == {"error"}
    barred = findings("uncovered-node", manifests, [labelled(taints=[DEDICATED])])
    assert {f.object: f.severity for f in barred} == {
        "DaemonSet kube-system/health": "error",
        "ClusterPolicy policy": "error",
    }


@pytest.mark.parametrize(("precompiled", "severity"), [(False, "error"), (True, "warning")])
def test_one_driver_image_cannot_serve_two_systems(precompiled, severity):
    nodes = [labelled("a"), labelled("b", system(version="22.04"))]
    (finding,) = findings("wrong-node", [policy(driver={"usePrecompiled": precompiled})], nodes)
    assert (finding.severity, "ubuntu22.04 and ubuntu24.04" in finding.problem) == (severity, True)


@pytest.mark.parametrize("name", ["amzn", "bottlerocket"])
def test_there_is_no_driver_image_for_some_systems(name):
    nodes = [labelled(labels=system(name, "2023"))]
    assert [finding.severity for finding in findings(None, [policy()], nodes)] == ["error"]
    assert findings(None, [policy(driver={"enabled": False})], nodes) == []


def test_a_nodes_own_description_of_its_system_counts_too():
    found = findings("uncovered-node", [policy(), checking.nfd()], [gpu_node(osImage="Amazon Linux 2023.9")])
    assert ["no driver image for Amazon Linux" in finding.problem for finding in found] == [True]


def test_a_pool_that_opts_out_is_left_out_on_purpose_even_when_fresh(tmp_path):
    manifests = write_yaml(tmp_path / "all.yaml", [policy(), checking.nfd()])
    nodes = write_nodes(tmp_path / "nodes.json", [labelled("a"), labelled("b", {f"{DEPLOY}operands": "false"})])
    for flags in ([], ["--fresh-nodes"]):
        result = run("check", manifests, "--nodes", nodes, "--strict", *flags)
        rows = [line.split() for line in result.stdout.splitlines()]
        assert (result.exit_code, ["nvidia-device-plugin-daemonset", "yes", "no"] in rows) == (0, True)
    view = cluster([policy(), checking.nfd()], [labelled("b", {f"{DEPLOY}operands": "false"})])
    reasons = {explain(view.placement, view.groups[0], operand).problem for operand in view.inventory.operands}
    assert reasons == {f"is left out on purpose, by the label {DEPLOY}operands=false"}


def test_the_operators_own_tolerations_do_not_steer_its_operands():
    controller = checking.deployment("op", "nvcr.io/nvidia/gpu-operator:v26.7.0", namespace="gpu", **TOLERATES)
    assert pods([policy(), controller], labelled(taints=[DEDICATED])) == set()
    assert {operand.namespace for operand in cluster([policy(), controller]).inventory.operands} == {"gpu"}


def test_the_toolkit_on_k3s_needs_containerds_paths():
    (finding,) = findings(None, [policy(), checking.nfd()], platform=platforms.K3S)
    assert (finding.severity, "CONTAINERD_SOCKET=/run/k3s/" in finding.remedy) == ("error", True)
    told = policy(toolkit={"env": checking.env(CONTAINERD_SOCKET="/run/k3s/containerd/containerd.sock")})
    assert findings(None, [told, checking.nfd()], platform=platforms.K3S) == []


def test_the_plugins_config_is_followed():
    config = {"config": {"name": "configs", "default": "mps"}}
    text = json.dumps({"sharing": {"mps": {"resources": [{"name": "nvidia.com/gpu", "replicas": 2}]}}})
    configured = policy(devicePlugin=config)
    assert [(f.check, f.severity) for f in findings(None, [configured], [labelled()])] == [
        ("missing-reference", "error")
    ]
    assert "key mps" in findings(None, [configured, checking.config_map("configs", {"other": text})])[0].problem
    assert pods([configured, checking.config_map("configs", {"mps": text})], labelled()) == SIX | {MPS}


def test_a_mig_manager_without_pods_is_no_finding():
    node = labelled(labels={"nvidia.com/mig.capable": "false"})
    assert (MIG in pods([policy()], node), findings(None, [policy()], [node])) == (False, [])


def test_each_node_belongs_to_one_nvidia_driver():
    own = policy(driver={"useNvidiaDriverCRD": True}, daemonsets=TOLERATES)
    new, rival = (nvidia_driver(name, nodeSelector={"pool": "new"}, **TOLERATES) for name in ("new", "rival"))
    nodes = [labelled("a", {"pool": "new"}, [DEDICATED]), labelled("b")]
    placed = checking.placed([own, new, nvidia_driver("rest", default=True)], nodes)
    assert (placed["nvidia-gpu-driver-new"], placed["nvidia-gpu-driver-rest"], DRIVER in placed) == (
        ["a"],
        ["b"],
        False,
    )
    assert "no NVIDIADriver selects" in findings("unwritten-label", [own, new], nodes)[0].problem
    assert "new and rival all claim" in findings("unwritten-label", [own, new, rival], nodes[:1])[0].problem
    assert checking.placed([new], nodes) == {"nvidia-gpu-driver-new": ["a"]}


def test_nodes_for_virtual_machines_get_none_of_the_operands():
    manifests, node = (
        [policy(sandboxWorkloads={"enabled": True, "defaultWorkload": "vm-passthrough"})],
        labelled(),
    )
    assert (pods(manifests, node), findings(None, manifests, [node])) == (set(), [])


def test_an_operand_on_the_hosts_network_holds_its_port():
    other = checking.daemon_set(container={"ports": [{"containerPort": 9400, "hostPort": 9400}]})
    assert findings("host-port", [policy(), other], [labelled()]) == []
    assert len(findings("host-port", [policy(dcgmExporter={"hostNetwork": True}), other], [labelled()])) == 1


def cdi_plugin(name, **pod):
    plugin = checking.nvidia(name, **pod)
    hook = "/usr/local/nvidia/toolkit/nvidia-cdi-hook"
    checking.container_of(plugin)["env"] = checking.env(DEVICE_LIST_STRATEGY="cdi-cri", NVIDIA_CDI_HOOK_PATH=hook)
    return plugin


def test_an_operand_is_no_rival_to_itself_in_a_dump_or_as_the_platforms_own():
    live = cdi_plugin(PLUGIN, nodeSelector={f"{DEPLOY}device-plugin": "true"})
    live["metadata"]["ownerReferences"] = [{"kind": "ClusterPolicy", "name": "policy"}]
    assert findings(None, [policy(), live], [labelled()]) == []
    assert findings(None, [policy()], [labelled()], platforms.GPU_OPERATOR) == []


def test_a_plugin_beside_the_operator_is_a_second_plugin():
    node = gpu_node(labels={PRESENT: "true", f"{DEPLOY}device-plugin": "true"})
    manifests = [policy(), cdi_plugin("plugin", nodeSelector={PRESENT: "true"})]
    (finding,) = findings(None, manifests, [node])
    assert (finding.check, finding.severity, PLUGIN in finding.problem) == ("second-plugin", "error", True)
    assert pods(manifests, node) == SIX | {"plugin"}


def test_upstreams_chart_misses_a_tainted_pool(tmp_path):
    nodes = write_nodes(tmp_path / "nodes.json", [gpu_node("plain"), gpu_node("ml", taints=[DEDICATED])])
    result = run("check", upstream("helm-output/nvidia-gpu-operator-26.7.0.yaml"), "--nodes", nodes)
    assert result.exit_code == 1
    (row,) = (line.split() for line in result.stdout.splitlines() if line.startswith(DRIVER))
    assert (row[1], row[-1]) == ("no", "yes")
    assert "node-feature-discovery-worker does not tolerate the taint dedicated=ml" in " ".join(result.stdout.split())


def test_images_lists_only_what_is_pulled(tmp_path):
    driver = {"repository": "registry.example.com/gpu", "image": "driver", "version": "580.1"}
    idle = {"enabled": True, "repository": "a.example", "image": "vfio", "version": "1"}
    manifest = policy(driver=driver, vgpuManager={"enabled": False, "image": "vgpu-manager"}, vfioManager=idle)
    result = run("images", write_yaml(tmp_path / "policy.yaml", [manifest]))
    assert result.stdout == "registry.example.com/gpu/driver:580.1\n"
    assert "driver:580.1-ubuntu24.04" in result.stderr
    controller = checking.deployment(
        "op", "op:1", container={"name": "gpu-operator", "env": checking.env(GFD_IMAGE="gfd:1")}
    )
    assert run("images", write_yaml(tmp_path / "policy.yaml", [policy(), controller])).stdout == "gfd:1\nop:1\n"
