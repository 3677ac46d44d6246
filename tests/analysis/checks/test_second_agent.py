import pytest

from cdk8s_gpu import (
    AmdExporter,
    AmdGpuOperator,
    ConfigError,
    FeatureDiscovery,
    FeatureDiscoveryProps,
    NodePool,
    platforms,
)
from tests.support.checking import daemon_set, findings, gpu_node, nfd, resource, the_finding
from tests.support.exporters import AMD_IMAGE, dcgm, exporter
from tests.support.rendering import render

CHECK = "second-agent"
NODES = [gpu_node("a", {"pool": "a"}), gpu_node("b", {"pool": "b", "kubernetes.azure.com/dcgm-exporter": "enabled"})]


def master(namespace, *args):
    return nfd("master", namespace=namespace, container={"args": list(args)})


def on(pool):
    return dcgm(pool, nodeSelector={"pool": pool})


def test_fires_on_two_masters():
    found = the_finding(CHECK, [master("team-a"), master("team-b")])
    assert (found.severity, found.object) == ("error", "Deployment team-b/nfd-master")
    assert "Deployment team-a/nfd-master" in found.problem


def test_fires_on_a_master_beside_the_platforms():
    assert "openshift runs" in the_finding(CHECK, [master("a")], platform=platforms.OPENSHIFT).problem


def test_fires_once_in_synthesis():
    with pytest.raises(ConfigError, match=r"(?s)^1 error.*another NFD"):
        render(FeatureDiscovery, (FeatureDiscovery, FeatureDiscoveryProps(name="other")))


@pytest.mark.parametrize(("nodes", "where"), [((), "the nodes that both select"), (NODES, "node a")])
def test_fires_on_two_exporters_with_the_ways_to_share_the_profiling_counters(nodes, where):
    found = the_finding(CHECK, [dcgm(), on("a")], nodes)
    assert where in found.problem
    assert "one engine with -r" in found.remedy


@pytest.mark.parametrize(
    ("platform", "nodes", "where"),
    [
        (platforms.GKE, (), "its GPU nodes"),
        (platforms.GPU_OPERATOR, NODES, "a and b"),
        (platforms.AKS, NODES, "node b"),
    ],
)
def test_fires_on_an_exporter_beside_the_platforms(platform, nodes, where):
    assert where in the_finding(CHECK, [dcgm()], nodes, platform).problem


def test_fires_on_an_exporter_beside_the_one_that_an_operator_will_make():
    objects = render(AmdGpuOperator, exporter(AmdExporter(), name="own"))
    assert "default-metrics-exporter" in the_finding(CHECK, objects).problem


def test_is_silent_on_two_vendors_and_on_a_pusher():
    pusher = daemon_set("gcm", "ghcr.io/facebookresearch/gcm:latest", container={"command": ["gcm"]})
    assert findings(CHECK, [dcgm(), daemon_set("amd", AMD_IMAGE), pusher], NODES) == []


def test_is_silent_on_a_master_that_only_prunes_is_scaled_down_or_is_another_instance():
    stopped = master("c")
    stopped["spec"]["replicas"] = 0
    assert findings(CHECK, [master("a"), master("b", "-prune"), stopped, master("d", "-instance=d")]) == []


def test_is_silent_on_what_may_be_the_platforms_own():
    live, policy = dcgm(), resource("nvidia.com/v1", "ClusterPolicy", "cluster-policy", None)
    live["metadata"]["uid"] = "1"
    assert findings(CHECK, [live], NODES, platforms.GKE) == []
    assert findings(CHECK, [master("gpu-operator"), policy], platform=platforms.GPU_OPERATOR) == []


def test_remedy_clears_it():
    assert findings(CHECK, [on("a"), on("b")], NODES) == []
    assert findings(CHECK, [dcgm()], NODES, platforms.GKE.replace(own_metrics_exporter=False)) == []
    assert findings(None, [on("a")], NODES, platforms.AKS) == []
    pools = [NodePool("a", accelerator="nvidia", labels={"pool": "a"})]
    pools.append(NodePool("b", accelerator="nvidia", platform=platforms.GPU_OPERATOR))
    assert findings(None, [on("a")], pools) == []
