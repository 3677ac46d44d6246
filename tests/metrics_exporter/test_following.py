"""An exporter follows the way in which the cluster hands out its GPUs, unasked and in any order."""

import pytest

from cdk8s_gpu import (
    DcgmExporter,
    DevicePlugin,
    DevicePluginProps,
    DraDriver,
    DraDriverProps,
    FeatureDiscovery,
    GkePlugin,
    MetricsExporter,
    NodePool,
    NvidiaConfig,
    NvidiaGpuOperator,
    NvidiaGpuOperatorProps,
    NvidiaPlugin,
    platforms,
)
from tests.support.exporters import exporter
from tests.support.pods import rights
from tests.support.rendering import render

NAME = "dcgm-exporter"
POOLS = [NodePool(name, accelerator="nvidia", labels={"pool": name}) for name in "ab"]


def plugin(settings, **props):
    return DevicePlugin, DevicePluginProps(plugin=settings, **props)


def test_sharing_implies_pod_uids_since_each_pods_use_would_otherwise_be_0():
    objects = render(exporter(DcgmExporter(shared_gpus=True)))
    assert objects.env()["DCGM_EXPORTER_KUBERNETES_ENABLE_POD_UID"] == "true"
    assert objects.pod()["hostPID"]
    assert objects.one("ServiceAccount")["automountServiceAccountToken"]
    assert ("cluster", "pods", "watch") in rights(objects, NAME)


@pytest.mark.parametrize(
    ("source", "settings"),
    [
        (plugin(NvidiaPlugin()), {}),
        (plugin(NvidiaPlugin(time_slicing=4)), {"shared_gpus": True}),
        (plugin(NvidiaPlugin(configs={"a": NvidiaConfig(mps=2)})), {"shared_gpus": True}),
        (plugin(GkePlugin()), {"gpu_id_type": "device-name"}),
        ((DraDriver, DraDriverProps()), {"dra": True}),
        ((DraDriver, DraDriverProps(gpus=False, compute_domains=True)), {}),
    ],
)
def test_it_is_what_the_prop_would_give_whichever_construct_comes_first(source, settings, capsys):
    told = render(exporter(DcgmExporter(**settings))).workload(NAME)
    for constructs in ((source, MetricsExporter), (MetricsExporter, source)):
        assert render(*constructs, kubernetes="1.36").workload(NAME) == told
    assert "agent-config" not in capsys.readouterr().err


def test_it_follows_the_operators_plugin():
    operator = NvidiaGpuOperator, NvidiaGpuOperatorProps(plugin=NvidiaPlugin(time_slicing=4))
    assert render(FeatureDiscovery, MetricsExporter, operator).env(NAME)["KUBERNETES_VIRTUAL_GPUS"] == "true"


def test_it_gets_no_privilege_for_sharing_on_pools_that_it_does_not_serve():
    plugins = plugin(NvidiaPlugin(time_slicing=4), pools=["a"]), plugin(NvidiaPlugin(), name="whole", pools=["b"])
    exporters = exporter(name="a", pools=["a"]), exporter(name="b", except_pools=["a"])
    objects = render(FeatureDiscovery, *plugins, *exporters, node_pools=POOLS)
    assert [objects.pod(name).get("hostPID") for name in "ab"] == [True, None]


def test_on_gke_it_matches_by_uid_where_nvidias_plugin_replaces_the_platforms():
    pool = NodePool("a", accelerator="nvidia", labels={"gke-no-default-nvidia-gpu-device-plugin": "true"})
    platform = platforms.GKE.replace(own_metrics_exporter=False)
    objects = render(MetricsExporter, DevicePlugin, platform=platform, node_pools=[pool])
    assert "DCGM_EXPORTER_KUBERNETES_GPU_ID_TYPE" not in objects.env(NAME)
