"""A release that is newer than any known is rendered as the newest known one, with a warning."""

import pytest

from cdk8s_gpu import (
    AmdExporter,
    AmdGpuOperator,
    AmdGpuOperatorProps,
    AmdPlugin,
    DevicePlugin,
    DevicePluginProps,
    DraDriver,
    EfaPlugin,
    FeatureDiscovery,
    FeatureDiscoveryProps,
    GpuHealthDaemonSet,
    GpuHealthProps,
    HyperPodAgent,
    Images,
    MetricsExporter,
    NeuronPlugin,
    NvidiaConfig,
    NvidiaPlugin,
    RdmaPlugin,
    WorkloadProps,
)
from cdk8s_gpu.agents.catalogue import known_agents
from cdk8s_gpu.analysis.images import images_in
from tests.support.checking import daemon_set, findings, the_finding
from tests.support.exporters import IMAGE, counters, exporter
from tests.support.rendering import render

NFD = "registry.k8s.io/nfd/node-feature-discovery"
WORKER = "node-feature-discovery-worker"


def plugin(settings):
    return DevicePlugin, DevicePluginProps(plugin=settings)


@pytest.mark.parametrize(
    ("construct", "name", "tag"),
    [
        (plugin(NvidiaPlugin(configs={"a": NvidiaConfig(mps=2)})), "k8s-device-plugin", "v0.21.0"),
        (plugin(AmdPlugin()), "k8s-device-plugin", "1.31.0.20"),
        (plugin(NeuronPlugin()), "neuron-device-plugin", "2.40.0.0"),
        (plugin(EfaPlugin("eu-west-1")), "aws-efa-k8s-device-plugin", "v0.6.0"),
        (plugin(RdmaPlugin()), "k8s-rdma-shared-dev-plugin", "network-operator-v27.1.0"),
        (DraDriver, "dra-driver-nvidia-gpu", "v0.6.0"),
        (MetricsExporter, "dcgm-exporter", "4.8.0-4.10.0-distroless"),
        (exporter(AmdExporter()), "device-metrics-exporter", "v1.6.0"),
        (FeatureDiscovery, "node-feature-discovery", "v0.20.1"),
        ((AmdGpuOperator, AmdGpuOperatorProps(kmm=False)), "gpu-operator", "v1.6.0"),
        ((AmdGpuOperator, AmdGpuOperatorProps(kmm=False)), "device-metrics-exporter", "v1.6.0"),
        (
            (GpuHealthDaemonSet, GpuHealthProps(agent=HyperPodAgent("eu-west-1"))),
            "hyperpod-health-monitoring-agent",
            "1.0.2000.0_1.0.500.0",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_only_the_image_changes_and_there_is_one_warning(construct, name, tag):
    usual = render(construct, kubernetes="1.36")
    assert findings("agent-version", usual) == []
    pinned = next(image for image in images_in(usual, known_agents()) if f"/{name}:" in image)
    repository = pinned.rpartition(":")[0]
    newer = render(construct, kubernetes="1.36", images=Images(overrides={repository: f"{repository}:{tag}"}))
    assert newer.text == usual.text.replace(pinned, f"{repository}:{tag}")
    found = the_finding("agent-version", newer)
    assert (found.severity, f"{tag} is newer than" in found.problem) == ("warning", True)


@pytest.mark.parametrize(
    "image",
    [
        "nvidia/k8s-device-plugin:1.0.0-beta6",
        "nvcr.io/nvidia/k8s-device-plugin:latest",
        "nvcr.io/nvidia/k8s-device-plugin:v0.17.4-ubuntu22.04",
        f"{IMAGE}:4.5.3-4.8.2-distroless",
    ],
)
def test_an_older_tag_of_another_form_is_not_taken_for_a_newer_one(image):
    assert findings("agent-version", [daemon_set(image=image)]) == []


def test_nfd_takes_a_newer_version(capsys):
    objects = render((FeatureDiscovery, FeatureDiscoveryProps(version="v0.20.0")))
    assert objects.text == render(FeatureDiscovery).text.replace("v0.19.0", "v0.20.0")
    assert "[agent-version]" in capsys.readouterr().err


def test_nfds_flags_ports_and_rights_follow_the_tag_that_runs():
    old = render((FeatureDiscovery, FeatureDiscoveryProps(version="v0.17.4")))
    assert render(FeatureDiscovery, images=Images(overrides={NFD: f"{NFD}:v0.17.4"})).text == old.text
    own = FeatureDiscoveryProps(worker=WorkloadProps(image=f"{NFD}:v0.17.4"))
    assert render((FeatureDiscovery, own)).pod(WORKER) == old.pod(WORKER)
    built = FeatureDiscoveryProps(version="v0.17.4", worker=WorkloadProps(image="example.com/nfd:2.0.0"))
    assert render((FeatureDiscovery, built)).container(WORKER)["args"] == old.container(WORKER)["args"]


def test_the_exporters_counters_follow_the_tag_that_runs():
    old = f"{IMAGE}:4.5.3-4.8.2-distroless"
    overridden = render(MetricsExporter, images=Images(overrides={IMAGE: old}))
    assert counters(overridden) == counters(render(exporter(image=old))) != counters(render(MetricsExporter))
