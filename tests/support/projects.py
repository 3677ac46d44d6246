"""Nodes to give to `init`, and the projects that it writes."""

import os
import runpy
import sys
from pathlib import Path
from unittest import mock

from cdk8s_gpu import GpuApp
from tests.support.checking import INSTANCE_TYPE, NFD, node, run, run_json, write_nodes
from tests.support.tools import ROOT

GROUP = "eks.amazonaws.com/nodegroup"
GKE_POOL = "cloud.google.com/gke-nodepool"
GKE_GPU = {"cloud.google.com/gke-accelerator": "nvidia-l4"}
OPERATOR = {"nvidia.com/gpu.deploy.device-plugin": "true", "nvidia.com/gpu.present": "true", f"{NFD}cpu-model.id": "1"}
BOTTLEROCKET = "Bottlerocket OS 1.40.0 (aws-k8s-1.33-nvidia)"
TAINT = "nvidia.com/gpu=present:NoSchedule"
PLUGIN, HEALTH, WORKER = "nvidia-device-plugin", "gcm-health-checks", "node-feature-discovery-worker"
KARPENTER_GPU = "karpenter.k8s.aws/instance-gpu-"
EXPORTER = "dcgm-exporter"


def machine(
    name, instance_type="", gpus=0, labels=None, taints=(), kubelet="v1.33.2", resource="nvidia.com/gpu", **info
):
    labels = {**({INSTANCE_TYPE: instance_type} if instance_type else {}), **(labels or {})}
    return node(name, labels, taints, {resource: str(gpus)} if gpus else {}, kubeletVersion=kubelet, **info)


def eks(name, instance_type, gpus=0, labels=None, **options):
    return machine(name, instance_type, gpus, {GROUP: name, **(labels or {})}, **options)


def hyperpod(name, instance_type, region="eu-north-1"):
    labels = {"sagemaker.amazonaws.com/cluster-name": "c", "topology.kubernetes.io/region": region}
    return machine(name, instance_type, labels=labels)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def synthesize(folder):
    """Runs a project's app in this process, and then forgets its modules."""
    app = GpuApp(folder / "dist")
    try:
        with mock.patch.object(sys, "path", [str(folder), *sys.path]), mock.patch("sys.dont_write_bytecode", True):
            runpy.run_path(str(folder / "main.py"))["build"](app)
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] in ("clusters", "stacks")]:
            del sys.modules[name]
    app.synth()


def with_the_checkouts_tools():
    """An environment that stands in for `make setup`. A pytest that runs in it does not take itself for a worker."""
    path = [str(Path(sys.executable).parent), str(ROOT / "node_modules/.bin"), os.environ["PATH"]]
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    return {**inherited, "PATH": os.pathsep.join(path)}


class Project:
    """A generated project that has been synthesized and checked, with no error and no warning."""

    def __init__(self, folder, capsys, nodes, *options):
        self.folder, self.dist = folder / "project", folder / "project/dist"
        nodes_option = ("--nodes", write_nodes(folder / "nodes.json", nodes)) if nodes else ()
        result = run("init", self.folder, *nodes_option, *options)
        assert result.exit_code == 0, result.output
        self.said = result.output
        self.source = "".join(path.read_text() for path in sorted(self.folder.glob("*/[!_]*.py")))
        assert "waive" not in self.source
        synthesize(self.folder)
        assert capsys.readouterr().err == ""
        self.agents = self.placed()
        if nodes:
            self.agents = self.placed(*nodes_option)

    def placed(self, *options):
        """From each DaemonSet to the nodes or pools that it runs on."""
        report = run_json(self.dist, "--strict", *options)
        assert report["findings"] == []
        placed = {key.partition("/")[2]: names for key, names in report["placement"].items()}
        names = (path.stem.rpartition("_")[2] for path in self.dist.rglob("daemonset_*"))
        return {name: placed.get(name, []) for name in names}

    def text(self):
        return "".join(path.read_text() for path in self.dist.rglob("*.yaml"))
