"""The package's lazy exports: what loads without Node.js, and what a type checker makes of them."""

import os
import re
import subprocess
import sys

import cdk8s_gpu
from tests.support.tools import ROOT

WITHOUT_NODE = """
import importlib, pkgutil, sys
import cdk8s_gpu

for module in pkgutil.iter_modules(cdk8s_gpu.__path__, "cdk8s_gpu."):
    if module.name != "cdk8s_gpu.cdk":
        for inner in pkgutil.walk_packages(importlib.import_module(module.name).__path__, f"{module.name}."):
            importlib.import_module(inner.name)
props = cdk8s_gpu.DevicePluginProps(tolerations=[{"key": "a"}], plugin=cdk8s_gpu.NvidiaPlugin(mps=2))
print(props.tolerations, {"cdk8s", "cdk8s_plus_27", "constructs", "jsii"} & sys.modules.keys())
from cdk8s_gpu import *
"""
UNCHANGED = """
import gc, logging, os, sys, threading

def state():
    logger, threads = logging.getLogger("cdk8s_gpu"), [one for one in threading.enumerate() if not one.daemon]
    logs = logger.handlers[:], logger.propagate, logger.level, logging.root.handlers[:]
    return sys.excepthook, dict(os.environ), os.getcwd(), sys.path[:], gc.isenabled(), gc.get_threshold(), logs, threads

before = state()
from cdk8s_gpu import *
assert state() == before
"""
ONE_AGENT = """
import sys
from cdk8s_gpu import DevicePlugin, FeatureDiscovery, GpuApp, GpuCluster

app = GpuApp(sys.argv[1])
cluster = GpuCluster(app, "prod")
FeatureDiscovery(cluster, "nfd")
DevicePlugin(cluster, "plugin")
app.synth()
print(*sys.modules)
"""
TYPED = """
from cdk8s_gpu import HyperPodAgent, NodePool, WorkloadProps, platforms
from cdk8s_gpu import DevicePlugins  # wrong
props: WorkloadProps = WorkloadProps().replace(image="a:1")
pool: NodePool = NodePool("a").replace(gpu_count=8).replace(name="b")
agent: HyperPodAgent = HyperPodAgent("us-west-2").replace(accelerator="neuron")
props.replace(imagee="a:1")  # wrong
props.replace(replicas="2")  # wrong
platforms.GKE.replace(kubelet="/mnt")  # wrong
"""


def test_all_but_the_constructs_loads_without_node():
    env = {**os.environ, "PATH": "", "JSII_NODE": "node"}
    done = subprocess.run([sys.executable, "-c", WITHOUT_NODE], env=env, capture_output=True, text=True)
    assert done.stdout == "({'key': 'a'},) set()\n", done.stderr
    assert done.stderr == "cdk8s-gpu: 'node' was not found. Install Node.js 22, which cdk8s runs on.\n"


def test_importing_every_name_changes_nothing_in_the_process_and_prints_nothing():
    env = {name: value for name, value in os.environ.items() if not name.startswith("JSII_SILENCE")}
    done = subprocess.run([sys.executable, "-c", UNCHANGED], env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_an_app_loads_no_reader_and_no_props_of_the_agents_that_it_lacks(tmp_path):
    done = subprocess.run([sys.executable, "-c", ONE_AGENT, tmp_path], capture_output=True, text=True, check=True)
    loaded = done.stdout.split()
    with_props = {name.split(".")[2] for name in loaded if re.fullmatch(r"cdk8s_gpu\.agents\.\w+\.props", name)}
    assert with_props == {"nfd", "nvidia_plugin", "efa_plugin"}  # NVIDIA's plugin asks whether EFA's is beside it.
    unneeded = ("cdk8s_plus_27", "cdk8s_gpu.pool_files", "cdk8s_gpu.charts", "cdk8s_gpu.analysis.reading.inputs")
    assert [name for name in loaded if name.startswith(unneeded)] == []


def test_a_star_import_gives_every_public_name():
    names = {}
    exec("from cdk8s_gpu import *", names)
    assert names.keys() - {"__builtins__"} == set(cdk8s_gpu.__all__) > {"GpuApp", "helm", "platforms"}


def test_mypy_refuses_a_misspelt_import_and_a_wrong_replace(tmp_path):
    program = tmp_path / "typed.py"
    program.write_text(TYPED)
    done = subprocess.run([sys.executable, "-m", "mypy", program], cwd=ROOT, capture_output=True, text=True)
    refused = [int(number) for number in re.findall(r"typed\.py:(\d+): error", done.stdout)]
    wrong = [number for number, line in enumerate(TYPED.split("\n"), 1) if line.endswith("# wrong")]
    assert refused == wrong, done.stdout + done.stderr
