"""Argo CD's rule for waves, played over our output, and what Flux would substitute in it."""

import pytest

from apps import APPS
from cdk8s_gpu import (
    AmdExporter,
    AmdGpuOperator,
    AmdGpuOperatorProps,
    DeviceConfig,
    FeatureDiscovery,
    GpuHealthDaemonSet,
    MetricsExporter,
    MetricsExporterProps,
    NodeAgent,
    NodeAgentProps,
    NodePool,
)
from tests.support.rendering import render, render_app

WAVE = "argocd.argoproj.io/sync-wave"
SUBSTITUTE = "kustomize.toolkit.fluxcd.io/substitute"
DRIVER_RESOURCES = ("ClusterPolicy", "NVIDIADriver", "DeviceConfig")


def wave_of(manifest):
    return int(manifest["metadata"]["annotations"][WAVE])


def sync_ends(objects, driver_works=True):
    """Argo CD applies wave by wave, and waits until each but the last is healthy. Only pods can be unhealthy.

    No DaemonSet is ready before every operator's resource exists. With a bad driver, no pod is ever ready.
    """
    waves = sorted(set(map(wave_of, objects)))
    for wave in waves[:-1]:
        has_driver = all(wave_of(each) <= wave for each in objects.all(*DRIVER_RESOURCES))
        for each in objects.all("DaemonSet", "Deployment"):
            if wave_of(each) == wave and not (driver_works and (has_driver or each["kind"] == "Deployment")):
                return False
    return True


def exporter_beside_amds_driver():
    config = DeviceConfig(
        driver_version="30.20.1", driver_repository="registry.example.com/amdgpu", metrics_exporter=False
    )
    return render(
        FeatureDiscovery,
        (AmdGpuOperator, AmdGpuOperatorProps(device_config=config)),
        (MetricsExporter, MetricsExporterProps(exporter=AmdExporter())),
        node_pools=[NodePool("mi300x", pci_ids=["1002:74a1"])],
    )


@pytest.mark.parametrize("module", APPS, ids=lambda module: module.__name__)
def test_a_first_install_and_the_repair_of_a_bad_driver_both_end(module):
    objects = render_app(module)
    assert sync_ends(objects) and sync_ends(objects, driver_works=False)
    defined = {crd["spec"]["names"]["kind"]: wave_of(crd) for crd in objects.all("CustomResourceDefinition")}
    assert [each["kind"] for each in objects if wave_of(each) <= defined.get(each["kind"], -1)] == []


def test_an_agent_that_waits_for_a_driver_does_not_hold_that_driver_up():
    objects = exporter_beside_amds_driver()
    assert sync_ends(objects) and sync_ends(objects, driver_works=False)
    objects.one("DeviceConfig")["metadata"]["annotations"][WAVE] = "2"
    assert not sync_ends(objects)


def test_only_objects_with_text_that_flux_would_rewrite_opt_out():
    objects = render(GpuHealthDaemonSet, MetricsExporter, monitoring=True)
    opted_out = [each for each in objects if each["metadata"]["annotations"].get(SUBSTITUTE) == "disabled"]
    assert opted_out == [each for each in objects if "${" in str(each) or "$$" in str(each)]
    assert {"gcm-health-checks-script", "dcgm-exporter-dashboard"} <= {each["metadata"]["name"] for each in opted_out}


def test_a_user_who_means_a_variable_can_say_so():
    props = NodeAgentProps(name="a", image="a:1", extra_env={"SITE": "${SITE}"}, annotations={SUBSTITUTE: "enabled"})
    assert render((NodeAgent, props)).workload()["metadata"]["annotations"][SUBSTITUTE] == "enabled"
