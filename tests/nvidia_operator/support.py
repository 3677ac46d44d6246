"""Small clusters under NVIDIA's operator."""

import cdk8s

from cdk8s_gpu import FeatureDiscovery, GpuApp, GpuCluster, NodePool, NvidiaGpuOperator, NvidiaGpuOperatorProps
from tests.support.rendering import render

LAYOUT = "nvidia.com/mig.config"


def h100(name="h100", layout="", labels=None, **facts):
    labels = {"pool": name, **({LAYOUT: layout} if layout else {}), **(labels or {})}
    return NodePool(name, labels=labels, **{"pci_ids": ["10de:2330"], "gpu_count": 8, **facts})


def operator(**props):
    return NvidiaGpuOperator, NvidiaGpuOperatorProps(**props)


def rendered(*others, pools=None, facts=None, **props):
    """The objects of a cluster with NFD and the operator. The keywords are the operator's props."""
    pools = [h100()] if pools is None else pools
    return render(FeatureDiscovery, operator(**props), *others, node_pools=pools, **(facts or {}))


def own_object(manifest):
    """A construct for `rendered` that adds a manifest as it is."""

    def add(scope, id):
        obj = cdk8s.ApiObject(
            scope, id, api_version=manifest["apiVersion"], kind=manifest["kind"], metadata=manifest["metadata"]
        )
        for key in manifest.keys() - {"apiVersion", "kind", "metadata"}:
            obj.add_json_patch(cdk8s.JsonPatch.add(f"/{key}", manifest[key]))

    return add


def written(folder, pools=None, facts=None, **props):
    app = GpuApp(folder)
    cluster = GpuCluster(app, "c", kubernetes="1.34", node_pools=pools or [h100()], **(facts or {}))
    FeatureDiscovery(cluster, "nfd")
    NvidiaGpuOperator(cluster, "operator", NvidiaGpuOperatorProps(**props))
    app.synth()
    return folder / "c"
