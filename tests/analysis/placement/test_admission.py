"""What keeps a pod from a node that it selects. The control-plane tests hold these against the scheduler."""

import pytest

from cdk8s_gpu import NodePool
from cdk8s_gpu.analysis.placement import explain
from tests.support.checking import (
    INSTANCE_TYPE,
    NFD,
    NVIDIA_LABEL,
    cluster,
    cpu_node,
    daemon_set,
    expression,
    findings,
    gpu_node,
    nfd,
    node,
    nvidia,
    pci_rule,
    pod_of,
    required,
    resource,
    run,
    write_nodes,
    write_yaml,
)

GPU = "nvidia.com/gpu"
GATES = [{"name": "example.com/gate"}]
TEGRA_OR_PCI = required(expression(NVIDIA_LABEL, "In", "true"), expression(f"{NFD}cpu-model.vendor_id", "In", "NVIDIA"))
ARM = {"kubernetes.io/arch": "arm64", INSTANCE_TYPE: "m7g.large"}


def wanting(limits, name="agent", **pod):
    return daemon_set(name, container={"resources": {"limits": limits}}, **pod)


def runtime_class(**fields):
    return resource("node.k8s.io/v1", "RuntimeClass", "special", None, handler="special", **fields)


def quota(hard, namespace="kube-system", **spec):
    return resource("v1", "ResourceQuota", "limit", namespace, spec={"hard": hard, **spec})


def verdict(manifests, nodes, name="agent"):
    """The answer on the first node, with its reason."""
    view = cluster(manifests, nodes)
    workload = next(workload for workload in view.inventory.daemon_sets if workload.name == name)
    answer = view.groups[0].runs(workload).name.lower()
    return answer if answer == "yes" else f"{answer}: {explain(view.placement, view.groups[0], workload).problem}"


def priority_scope(name):
    return {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": [name]}]}


CLASSED = daemon_set(runtimeClassName="special")
SIDECAR = {"name": "side", "image": "a:1", "resources": {"requests": {"cpu": "5"}}}


@pytest.mark.parametrize(
    ("manifests", "expected"),
    [
        ([wanting({"example.com/fpga": 1})], "no: requests 1 of example.com/fpga, which these nodes do not offer"),
        ([wanting({"example.com/fpga": 0})], "yes"),
        ([wanting({GPU: 2})], "yes"),
        ([wanting({GPU: 3})], "no: requests 3 of nvidia.com/gpu, and these nodes offer 2"),
        ([wanting({"cpu": "8500m"})], "no: requests 8.5 of cpu, and these nodes offer 8"),
        ([wanting({"hugepages-2Mi": "1Gi"})], "no: requests 1024Mi of hugepages-2Mi"),
        ([wanting({"cpu": 4}, initContainers=[SIDECAR])], "yes"),
        ([wanting({"cpu": 4}, initContainers=[{**SIDECAR, "restartPolicy": "Always"}])], "no: requests 9 of cpu"),
        ([wanting({GPU: 2}, "first"), wanting({GPU: 1})], "no: requests 1 of nvidia.com/gpu, for which there is no"),
        ([wanting({GPU: 2}, "first", priorityClassName=None), wanting({GPU: 1})], "yes"),
        ([daemon_set(schedulingGates=GATES)], "maybe: waits until something removes the scheduling gate example"),
        ([daemon_set(schedulerName="volcano")], "maybe: is left to the scheduler volcano"),
        ([daemon_set(schedulerName="default-scheduler", schedulingGates=[])], "yes"),
        ([CLASSED, runtime_class(scheduling={"nodeSelector": {"a": "c"}})], "no: has the RuntimeClass special"),
        ([CLASSED, runtime_class(scheduling={"nodeSelector": {"a": "b"}})], "yes"),
        ([CLASSED, runtime_class(overhead={"podFixed": {"cpu": "9"}})], "no: requests 9 of cpu"),
        ([CLASSED], "yes"),
        ([daemon_set(), quota({"pods": "0"})], "no: gets no pod past ResourceQuota kube-system/limit"),
        ([daemon_set(), quota({"count/pods": 1})], "maybe: falls under ResourceQuota kube-system/limit"),
        ([daemon_set(), quota({"pods": 2})], "yes"),
        ([daemon_set(), daemon_set("other"), quota({"pods": 3})], "maybe: falls under"),
        ([daemon_set(), quota({"pods": 0}, "elsewhere")], "yes"),
        ([daemon_set(), quota({"pods": 0}, scopes=["Terminating"])], "yes"),
        ([daemon_set(), quota({"pods": 0}, scopeSelector=priority_scope("other"))], "yes"),
        ([daemon_set(), quota({"pods": 0}, scopeSelector=priority_scope("system-node-critical"))], "no: gets no pod"),
        ([wanting({GPU: 2}), quota({f"requests.{GPU}": 1})], "no: gets no pod"),
        ([daemon_set(), quota({"limits.memory": "1Ti"})], "maybe: has a container without the limits.memory"),
    ],
)
def test_each_obstacle_gives_its_answer_and_reason(manifests, expected):
    nodes = [node(name, {"a": "b"}, resources={GPU: "2"}) for name in ("one", "two")]
    assert verdict(manifests, nodes).startswith(expected)


@pytest.mark.parametrize(
    ("where", "with_plugin", "expected"),
    [
        (gpu_node(), False, "no"),
        (gpu_node(), True, "yes"),
        (cpu_node(), True, "no"),
        (NodePool("gpus", accelerator="nvidia"), False, "maybe"),
        (NodePool("gpus", accelerator="nvidia"), True, "yes"),
        (NodePool("others", accelerator="amd"), True, "no"),
    ],
)
def test_a_plugin_in_the_input_may_bring_the_resource(where, with_plugin, expected):
    plugins = [nvidia(nodeSelector={})] * with_plugin
    assert verdict([wanting({GPU: 1}), *plugins], [where]).partition(":")[0] == expected


def test_nodes_are_told_apart_only_by_what_the_pods_want():
    nodes = [node(f"n{index}", resources={"memory": f"{index}Gi"}) for index in range(1, 30)]
    view = cluster([wanting({"memory": "2Gi"})], nodes)
    assert [len(group.nodes) for group in view.groups] == [1, 28]


def test_a_plugin_that_a_quota_keeps_out_is_an_error():
    manifests = [nvidia(), nfd(), pci_rule(), quota({"pods": 0})]
    found = findings("uncovered-node", manifests, [gpu_node()])
    assert [finding.severity for finding in found] == ["error"]
    assert "ResourceQuota" in findings("unwritten-label", manifests, [gpu_node()])[0].problem


def test_diff_fails_on_a_pod_that_no_longer_fits(tmp_path):
    old = write_yaml(tmp_path / "old.yaml", [daemon_set()])
    new = write_yaml(tmp_path / "new.yaml", [wanting({GPU: 1})])
    result = run("diff", old, new, "--nodes", write_nodes(tmp_path / "nodes.json", [cpu_node()]))
    assert (result.exit_code, "which these nodes do not offer" in result.stdout) == (1, True)


@pytest.mark.parametrize(
    ("agent", "where"),
    [
        (nvidia("agent", nodeSelector={}, affinity=TEGRA_OR_PCI), cpu_node(labels=ARM)),
        (daemon_set(affinity=TEGRA_OR_PCI), cpu_node(labels=ARM)),
        (nvidia("agent", nodeSelector={f"{NFD}kernel-loadedmodule.nvidia": "true"}), cpu_node()),
        (daemon_set(nodeSelector={INSTANCE_TYPE: "p5.48xlarge"}), NodePool("others", accelerator="amd")),
    ],
)
def test_a_node_that_lacks_the_hardware_is_never_a_maybe(agent, where):
    assert verdict([agent, nfd()], [where]) == "no: is for NVIDIA hardware, which these nodes lack"


def test_an_arm_node_of_unknown_hardware_may_have_a_gpu_built_in():
    unknown = node("board", {"kubernetes.io/arch": "arm64"})
    assert verdict([daemon_set(affinity=TEGRA_OR_PCI), nfd()], [unknown]).startswith("maybe")


def test_diff_counts_no_pod_on_arm_nodes_without_a_gpu(tmp_path):
    plugin = nvidia(nodeSelector={}, affinity=TEGRA_OR_PCI)
    old = write_yaml(tmp_path / "old.yaml", [plugin, nfd(), pci_rule()])
    pod_of(plugin)["hostPID"] = True
    new = write_yaml(tmp_path / "new.yaml", [plugin, nfd(), pci_rule()])
    nodes = [*(gpu_node(f"gpu-{n}") for n in range(11)), *(cpu_node(f"arm-{n}", ARM) for n in range(3))]
    assert "11 pods restart" in run("diff", old, new, "--nodes", write_nodes(tmp_path / "nodes.json", nodes)).stdout
