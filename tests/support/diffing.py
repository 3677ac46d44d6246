"""Small objects, and shorthand for comparing them."""

import json
import shutil

import yaml

from cdk8s_gpu import DevicePlugin, DevicePluginProps, FeatureDiscovery, GpuApp, GpuCluster, NodePool
from cdk8s_gpu.analysis.diff import changes_between, identify
from tests.support.checking import run, write_yaml
from tests.support.edits import edited

SYSTEM = NodePool("system", accelerator=False)
GPU = NodePool("gpu", accelerator="nvidia", gpu_count=8, labels={"pool": "gpu"}, taints=["team=ml:NoSchedule"])


def compare(old, new, notices=None):
    """The changes by object. Each side is an object or a list of them."""
    sides = (side if isinstance(side, list) else [side] for side in (old, new))
    changes = changes_between(*identify(*sides, (notices if notices is not None else []).append))
    return {str(change.identity): change for change in changes}


def only_change(old, new):
    (change,) = compare(old, new).values()
    return change


def failures(*arguments):
    """Runs `diff`, and returns the keys of the entries that it asks for. The exit status must agree."""
    result = run("diff", *arguments, "--format", "json")
    assert result.stdout, result.stderr
    keys = list(dict.fromkeys(loss["key"] for loss in json.loads(result.stdout).get("losses", ()) if loss["fails"]))
    assert result.exit_code == bool(keys), result.stdout
    return keys


def thing(api_version, kind, name="a", namespace="gpu", **body):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}


def workload(name="agent", kind="DaemonSet", namespace="gpu", container=(), **pod):
    containers = [{"name": "main", "image": "example.com/agent:v1", **dict(container)}]
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": containers, **pod}}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
    return thing("apps/v1", kind, name, namespace, spec=spec)


def synth(folder, plugin=(), pools=(SYSTEM, GPU), names=("prod",), others=(), **facts):
    """Writes clusters with NFD and a plugin. `plugin` holds its props, or is None to leave it out."""
    app = GpuApp(outdir=str(folder))
    for name in names:
        waive = {"missing-plugin": "The test is about diff."}
        cluster = GpuCluster(app, name, kubernetes="1.34", node_pools=list(pools), waive=waive, **facts)
        FeatureDiscovery(cluster, "nfd")
        if plugin is not None:
            DevicePlugin(cluster, "plugin", DevicePluginProps(**dict(plugin)))
        for construct, props in others:
            construct(cluster, construct.__name__, props)
    app.synth()
    return folder


def changed_copy(old, new, pattern, path=None, value=None):
    """Copies the output, and edits one field of the files that match, or deletes them."""
    files = list(shutil.copytree(old, new).rglob(pattern))
    assert files
    for file in files:
        if path:
            write_yaml(file, [edited(yaml.safe_load(file.read_text()), path, value)])
        else:
            file.unlink()
    return new


def requiring(key, operator, *values):
    """A pod's affinity that requires one thing of its node."""
    term = {"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
