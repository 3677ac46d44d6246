"""`init` for Karpenter and for other files that declare pools."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cdk8s_gpu import read_node_pools
from tests.support.checking import run, write_nodes
from tests.support.projects import (
    EXPORTER,
    HEALTH,
    KARPENTER_GPU,
    PLUGIN,
    WORKER,
    Project,
    contents,
    eks,
    machine,
    synthesize,
)
from tests.support.tools import ROOT

FILES = ROOT / "tests/analysis/pools/files"
EFA = "aws-efa-k8s-device-plugin"
REGION = {"topology.kubernetes.io/region": "us-west-2"}


@pytest.fixture
def project(tmp_path, capsys):
    return lambda nodes, *options: Project(tmp_path, capsys, nodes, *options)


def launched(instance_type, count, pool="inference", **options):
    labels = {
        "karpenter.sh/nodepool": pool,
        f"{KARPENTER_GPU}manufacturer": "nvidia",
        f"{KARPENTER_GPU}count": str(count),
    }
    return machine(instance_type, instance_type, count, labels, **options)


def agents_of(made, described):
    placed = made.placed("--nodes", write_nodes(made.folder / "later.json", [described]))
    return {name for name, nodes in placed.items() if nodes}


def write_pool(path, requirements, node_class=None, group="karpenter.k8s.aws", kind="EC2NodeClass"):
    spec = {
        "nodeClassRef": {"group": group, "kind": kind, "name": "gpu"},
        "requirements": [{"key": key, "operator": "In", "values": values} for key, values in requirements.items()],
    }
    pool = {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "spec": {"template": {"spec": spec}}}
    of_nodes = {"amiSelectorTerms": [{"alias": "al2023@latest"}], **(node_class or {})}
    documents = [pool, {"apiVersion": f"{group}/v1", "kind": kind, "spec": of_nodes}]
    path.write_text(json.dumps([{**document, "metadata": {"name": "gpu"}} for document in documents]))
    return path


def test_karpenters_nodes_form_one_pool_and_need_no_nfd(project):
    made = project([launched("g6.xlarge", 1), launched("g6.2xlarge", 1), launched("g6.12xlarge", 4)])
    assert made.agents[HEALTH] == ["g6.12xlarge", "g6.2xlarge", "g6.xlarge"]
    assert WORKER not in made.agents
    assert made.source.count("NodePool(") == 1
    assert agents_of(made, launched("g6.48xlarge", 8)) == {PLUGIN, EXPORTER, HEALTH}


def test_a_size_that_karpenters_files_do_not_allow_yet_gets_every_agent(project):
    made = project([], "--nodes", FILES / "karpenter.yaml")
    for name, count in (("g7e.12xlarge", 2), ("g6f.large", 0), ("p9.96xlarge", 16)):
        later = launched(name, count, taints=["example.com/team=vision:NoSchedule"])
        assert agents_of(made, later) == {PLUGIN, EXPORTER, HEALTH}
    assert "NodePool(" not in made.source


def test_listed_nodes_that_no_file_declares_get_pools_beside_the_files(project):
    made = project([launched("g6.xlarge", 1), eks("big", "p5.48xlarge", 8)], "--nodes", FILES / "karpenter.yaml")
    assert (made.source.count("NodePool("), made.source.count("read_node_pools(")) == (1, 1)
    assert made.placed()[PLUGIN] == ["big", "inference"]


@pytest.mark.parametrize("path", sorted(FILES.iterdir()), ids=lambda path: path.name)
def test_every_kind_of_pool_file_gives_a_project_without_findings(project, path):
    made = project([], "--nodes", path)
    assert read_node_pools(made.folder / "pools") == read_node_pools(path)
    assert any(HEALTH in name and pools for name, pools in made.agents.items())


@pytest.mark.parametrize(
    ("requirements", "node_class"),
    [
        ({"karpenter.k8s.aws/instance-category": ["g", "p"]}, {}),
        ({"karpenter.k8s.aws/instance-family": ["g6", "m6i", "inf2", "p9"]}, {}),
        (
            {"karpenter.k8s.aws/instance-family": ["g6"]},
            {"node_class": {"amiSelectorTerms": [{"alias": "bottlerocket@latest"}]}},
        ),
        ({"eks.amazonaws.com/instance-family": ["g6e"]}, {"group": "eks.amazonaws.com", "kind": "NodeClass"}),
        ({"karpenter.azure.com/sku-family": ["N"]}, {"group": "karpenter.azure.com", "kind": "AKSNodeClass"}),
    ],
)
def test_a_pool_of_unlike_nodes_gives_a_project_without_findings(project, tmp_path, requirements, node_class):
    made = project([], "--nodes", write_pool(tmp_path / "pool.yaml", requirements, **node_class))
    assert {EXPORTER, HEALTH} <= made.agents.keys()


@pytest.mark.parametrize(
    ("zone", "options"), [({"topology.kubernetes.io/zone": ["us-west-2b"]}, ()), ({}, ("--region", "us-west-2"))]
)
def test_a_node_class_with_efa_gets_the_plugin(project, tmp_path, zone, options):
    requirements = {"karpenter.k8s.aws/instance-family": ["p5"], **zone}
    path = write_pool(tmp_path / "pool.yaml", requirements, {"networkInterfaces": [{"interfaceType": "efa-only"}]})
    made = project([], "--nodes", path, *options)
    assert made.agents[EFA] == made.agents[PLUGIN] != []
    assert "ecr.us-west-2" in made.text()


def test_the_efa_plugin_stays_off_a_pool_of_the_same_type_without_an_interface(project):
    equipped = eks("fabric", "p5.48xlarge", 1, REGION, resource="vpc.amazonaws.com/efa")
    assert project([equipped, eks("plain", "p5.48xlarge", labels=REGION)]).agents[EFA] == ["fabric"]


@pytest.mark.parametrize("given", [["from"], ["from/a/gpu.yaml", "from/b/gpu.yaml"]])
def test_only_the_files_with_pools_and_node_classes_are_copied(project, tmp_path, given):
    for folder, text in zip("ab", (FILES / "karpenter.yaml").read_text().split("---\n"), strict=True):
        (tmp_path / "from" / folder).mkdir(parents=True)
        (tmp_path / "from" / folder / "gpu.yaml").write_text(text)
    (tmp_path / "from/secret.yaml").write_text("apiVersion: v1\nkind: Secret\nmetadata: {name: a}\n")
    made = project([], *(word for path in given for word in ("--nodes", tmp_path / path)))
    assert sorted(map(str, contents(made.folder / "pools"))) == ["eks/2-gpu.yaml", "eks/gpu.yaml"]


def test_a_file_in_the_project_is_read_where_it_is(project, tmp_path):
    (tmp_path / "project").mkdir()
    made = project([], "--nodes", shutil.copy(FILES / "karpenter.yaml", tmp_path / 'project/it\'s "ours".yaml'))
    assert "read_node_pools(" in made.source
    assert not (made.folder / "pools").exists()


def test_pools_from_standard_input_are_declared(tmp_path):
    command = [Path(sys.executable).with_name("cdk8s-gpu"), "init", tmp_path, "--nodes", "-"]
    subprocess.run(command, input=(FILES / "karpenter.yaml").read_bytes(), check=True, capture_output=True)
    assert (tmp_path / "clusters/eks.py").read_text().count("NodePool(") == 1
    synthesize(tmp_path)
    assert run("check", tmp_path / "dist", "--strict").exit_code == 0
