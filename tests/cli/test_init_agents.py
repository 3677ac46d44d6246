"""The agents that `init` writes: for every vendor, for pools that come later, and with its options."""

import json
import re

import pytest
import yaml

from cdk8s_gpu import ConfigError
from cdk8s_gpu.agents.nvidia_operator.releases import NEWEST
from tests.support.checking import INSTANCE_TYPE, NFD, expression, node, run, run_json, write_nodes, write_yaml
from tests.support.pools import eksctl, karpenter, node_class
from tests.support.projects import BOTTLEROCKET, GROUP, HEALTH, OPERATOR, PLUGIN, Project, eks, machine, synthesize

POOL = "corp.example/pool"
AMD_PLUGIN = "amd-device-plugin"
REGION = {"topology.kubernetes.io/region": "us-west-2"}


@pytest.fixture
def project(tmp_path, capsys):
    return lambda nodes, *options: Project(tmp_path, capsys, nodes, *options)


def on_premises(amd_labels):
    return [
        machine("a", gpus=8, labels={POOL: "train", "nvidia.com/gpu.count": "8", **OPERATOR}),
        node(
            "b", {POOL: "mig", "nvidia.com/mig.config": "all-1g.10gb", **OPERATOR}, [], {"nvidia.com/mig-1g.10gb": "56"}
        ),
        machine("c", gpus=8, labels={POOL: "mi300x", **amd_labels}, resource="amd.com/gpu"),
    ]


def recorded_pools(made):
    (facts,) = made.dist.glob("*/cluster.facts")
    return {pool["name"]: pool for pool in json.loads(facts.read_text())["node_pools"]}


def with_another_pool(made, source):
    """Adds a pool to the cluster's module, and returns the agents that it gets."""
    (module,) = made.folder.glob("clusters/[!_]*.py")
    text = module.read_text().replace("node_pools=pools", f'node_pools=[*pools, NodePool("later", {source})]')
    module.write_text(f"from cdk8s_gpu import NodePool, platforms\n{text}")
    synthesize(made.folder)
    return {name for name, pools in made.placed().items() if "later" in pools}


@pytest.mark.parametrize("amd_labels", [{f"{NFD}amd-gpu": "true"}, {}])
def test_beside_nvidias_operator_amd_nodes_get_a_plugin_and_pools_keep_their_label(project, amd_labels):
    made = project(on_premises(amd_labels))
    assert (made.agents[AMD_PLUGIN], made.agents[HEALTH]) == (["c"], ["a", "b"])
    assert {name: pool["labels"] for name, pool in recorded_pools(made).items()} == {
        "train": {POOL: "train"},
        "mig": {POOL: "mig", "nvidia.com/mig.config": "all-1g.10gb"},
        "mi300x": {POOL: "mi300x"},
    }
    later = with_another_pool(made, f'accelerator="amd", labels={{"{POOL}": "later"}}')
    assert later == {AMD_PLUGIN, "amd-metrics-exporter"}


@pytest.mark.parametrize("labels", [{}, OPERATOR])
def test_a_node_with_two_vendors_hardware_gets_the_agents_of_both(project, labels):
    both = node("a", {POOL: "both", **labels}, [], {"nvidia.com/gpu": "2", "amd.com/gpu": "1"})
    made = project([both, machine("b", gpus=8, labels={POOL: "train", **labels})])
    assert (made.agents[AMD_PLUGIN], made.agents[HEALTH]) == (["a"], ["a", "b"])
    assert recorded_pools(made)["both"]["accelerator"] == ["nvidia", "amd"]


def test_without_a_pool_label_one_that_tells_the_nodes_apart_is_kept(project):
    def gpu(name, count, tier):
        labels = {"nvidia.com/gpu.count": str(count), "tier": tier, "rack": name, "site": "a", "asset": name}
        return machine(name, gpus=count, labels=labels)

    pools = recorded_pools(project([gpu("a", 8, "big"), gpu("b", 8, "big"), gpu("c", 2, "small")]))
    assert [(pool["labels"], pool["gpu_count"]) for pool in pools.values()] == [
        ({"tier": "big"}, 8),
        ({"tier": "small"}, 2),
    ]


@pytest.mark.parametrize("systems", [["Linux"], [BOTTLEROCKET], ["Linux", BOTTLEROCKET]])
@pytest.mark.parametrize(("image", "gets_ours"), [("", True), ("platform=platforms.EKS_BOTTLEROCKET", False)])
def test_a_new_pool_gets_our_plugin_unless_its_image_has_one(project, systems, image, gets_ours):
    made = project([eks(f"n{index}", "g5.xlarge", osImage=system) for index, system in enumerate(systems)])
    later = with_another_pool(made, f'accelerator="nvidia", labels={{"{GROUP}": "later"}}, {image}')
    assert (PLUGIN in later, HEALTH in later) == (gets_ours, True)


def test_a_new_pool_with_efa_gets_that_plugin(project):
    made = project([eks("fabric", "p5.48xlarge", 1, REGION, resource="vpc.amazonaws.com/efa")])
    labels = {GROUP: "later", INSTANCE_TYPE: "p4d.24xlarge"}
    assert "aws-efa-k8s-device-plugin" in with_another_pool(made, f"labels={labels}, efa=True")


def test_a_plugin_that_replaces_one_with_partitions_offers_them_too(project):
    made = project([machine("mig", gpus=7, resource="nvidia.com/mig-1g.10gb")])
    assert 'NvidiaPlugin(mig_strategy="mixed")' in made.source


def test_an_accelerator_that_is_not_supported_is_named_and_gets_no_other_vendors_agents(tmp_path):
    given = write_yaml(tmp_path / "cluster.yaml", [eksctl(instanceType="dl1.24xlarge")])
    result = run("init", tmp_path / "project", "--nodes", given)
    assert (result.exit_code, (tmp_path / "project").exists()) == (2, False)
    assert "Intel Gaudi, an accelerator that is not supported" in result.stderr


@pytest.mark.parametrize(("value", "kind"), [((), "podmonitor"), (("google",), "clusterpodmonitoring")])
def test_monitoring_is_said_once_and_reaches_each_agent_with_metrics(project, value, kind):
    made = project([], "--monitoring", *value)
    assert made.source.count("monitoring=") == 1
    names = {body["metadata"]["name"].removeprefix("kube-system.") for body in rendered(made, kind)}
    assert names >= {"dcgm-exporter", HEALTH}


def test_the_line_on_the_gate_works_as_it_is_written(project):
    made = project([eks("gpu", "p5.48xlarge")])
    (call,) = re.findall(r"NodeGate\(.*\)", made.said)
    stack = made.folder / "stacks/eks.py"
    stack.write_text(f"from cdk8s_gpu import NodeGate, NodeGateProps\n{stack.read_text()}        {call}\n")
    synthesize(made.folder)
    assert list(made.dist.rglob("nodereadinessrule[._]*"))
    assert [finding for finding in run_json(made.dist)["findings"] if finding["severity"] == "error"] == []


def test_no_gate_is_suggested_where_the_platform_repairs_nodes(tmp_path):
    assert "NodeGate" not in run("init", tmp_path, "--platform", "eks-auto").output


def operated(name, driver, *images, **labels):
    body = machine(
        name, gpus=8, labels={POOL: name[0], "nvidia.com/cuda.driver-version.full": driver, **OPERATOR, **labels}
    )
    body["status"]["images"] = [{"names": ["example.com/a@sha256:0", f"nvcr.io/nvidia/{image}"]} for image in images]
    return body


def rendered(made, kind):
    return [yaml.safe_load(path.read_text()) for path in sorted(made.dist.rglob(f"{kind}[._]*"))]


def test_the_operator_keeps_the_release_and_the_drivers_that_the_nodes_run(project):
    nodes = [
        operated("a1", "580.95.05", "gpu-operator:v25.10.1", "cloud-native/gpu-operator-validator:v25.3.4"),
        operated("a2", "580.95.05"),
        operated("b1", "570.172.08"),
    ]
    made = project(nodes, "--operator")
    (policy,) = rendered(made, "clusterpolicy")
    driver = policy["spec"]["driver"]
    assert (driver["version"], driver["upgradePolicy"]["autoUpgrade"]) == ("580.95.05", False)
    assert 'version="v25.10.1"' in made.source
    assert "gpu-operator:v25.10.1" in made.text()
    assert not {PLUGIN, "dcgm-exporter"} & made.agents.keys()


def test_a_pools_own_driver_keeps_its_name_and_version(project):
    owned = [("a", "580.95.05", "default"), ("b", "570.172.08", "legacy")]
    nodes = [
        operated(name, version, **{"nvidia.com/gpu-operator.driver.owner": owner}) for name, version, owner in owned
    ]
    drivers = {
        body["metadata"]["name"]: body["spec"] for body in rendered(project(nodes, "--operator"), "nvidiadriver")
    }
    assert {name: spec["version"] for name, spec in drivers.items()} == {"default": "580.95.05", "legacy": "570.172.08"}
    assert drivers["legacy"]["nodeSelector"][POOL] == "b"


def test_where_the_nodes_show_neither_the_operators_versions_are_still_written_out(project):
    made = project([], "--operator")
    assert f'version="{NEWEST.tag}", driver_version="{NEWEST.driver_version}"' in " ".join(made.source.split())


@pytest.mark.parametrize("labels", [{GROUP: "gpu"}, {"nvidia.com/gpu.deploy.driver": "pre-installed"}])
def test_the_operator_installs_no_driver_over_the_hosts(project, labels):
    (policy,) = rendered(project([operated("a", "580.95.05", **labels)], "--operator"), "clusterpolicy")
    assert policy["spec"]["driver"]["enabled"] is False


def test_a_node_that_offers_gpus_without_an_operator_has_its_own_driver(project):
    assert "driver=False" in project([machine("a", gpus=8, osImage="Debian GNU/Linux 12")], "--operator").source


def test_a_system_without_a_driver_image_is_not_passed(tmp_path):
    nodes = write_nodes(tmp_path / "nodes.json", [machine("a", "p5.48xlarge", osImage="Debian GNU/Linux 12")])
    run("init", tmp_path, "--operator", "--nodes", nodes)
    with pytest.raises(ConfigError, match="no driver image for Debian"):
        synthesize(tmp_path)


def test_the_operator_adds_no_plugin_to_the_platforms(project):
    assert "plugin=False" in project([], "--operator", "--platform", "gke").source


def test_a_bottlerocket_pool_that_turns_its_plugin_off_gets_ours(project, tmp_path):
    of_nodes = node_class("bottlerocket@latest", userData="settings.kubelet-device-plugins.nvidia.enabled = false")
    given = write_yaml(tmp_path / "pools.yaml", [karpenter(expression(INSTANCE_TYPE, "In", "g6.xlarge")), of_nodes])
    assert project([], "--nodes", given).agents[PLUGIN] == ["burst"]


def test_an_operator_that_is_too_old_is_not_upgraded_in_passing(tmp_path):
    nodes = write_nodes(tmp_path / "nodes.json", [operated("a", "550.90.07", "gpu-operator:v24.9.2")])
    result = run("init", tmp_path / "project", "--operator", "--nodes", nodes)
    assert (result.exit_code, "release v24.9.2" in result.stderr) == (2, True)
