"""A new vendor with a plugin takes one record, one folder and three lines, as CONTRIBUTING.md says."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cdk8s_gpu

COMMAND = Path(sys.executable).with_name("cdk8s-gpu")
RECORD = """
ACME = Vendor(
    name="acme",
    title="Acme",
    resource="acme.example/gpu",
    labels=(f"{NFD_PREFIX}acme-gpu",),
    pci_id="ac3e",
    pci_classes=("0380",),
    instance_types="acme-.*",
)
"""
FOLDER = {
    "__init__.py": "",
    "description.py": """
from cdk8s_gpu.analysis.descriptions import Job
from cdk8s_gpu.analysis.inventory import Description, Program

PLUGIN = Program(
    title="Acme plugin",
    job=Job.PLUGIN,
    needs="acme",
    provides=("acme.example/gpu",),
    image="registry.example/acme/acme-plugin:v1.0.0",
    image_names=("acme-plugin",),
)
AGENT = Description(programs=(PLUGIN,))
""",
    "props.py": """
from cdk8s_gpu.model.props import Props


class AcmePlugin(Props):
    "Acme's plugin."
""",
    "render.py": """
from cdk8s_gpu.render import WorkloadDefaults, builders, require_any
from cdk8s_gpu.render.plugins import SOCKET_DIR, plugin_tolerations

from .description import PLUGIN


def render(target, props, plugin):
    container = {
        "name": "plugin",
        "image": PLUGIN.image,
        "resources": builders.resources("50m", "64Mi", "512Mi"),
        "volumeMounts": [builders.mount("sockets", SOCKET_DIR)],
    }
    pod = {
        "affinity": require_any(target.vendor_terms("acme")),
        "tolerations": plugin_tolerations(target, "acme"),
        "volumes": [builders.host_volume("sockets", target.platform.device_plugin_dir)],
    }
    yield WorkloadDefaults(name="acme-plugin", props=props, container=container, pod=pod, one_per_node=True)
""",
    "suggestion.py": """
from cdk8s_gpu.suggestions.source import Call
from cdk8s_gpu.suggestions.survey import construct


def suggest(survey):
    if "acme" in survey.vendors:
        yield construct("DevicePlugin", "acme-plugin", plugin=Call("AcmePlugin"))
""",
}
ADDITIONS = {  # From a file to the text that the addition goes in front of, and the addition.
    "model/vendors.py": ("\nVENDORS = ", RECORD),
    "agents/catalogue.py": ('    "neuron_plugin",\n', '    "acme_plugin",\n'),
    "__init__.pyi": ("from .agents.neuron_plugin", "from .agents.acme_plugin.props import AcmePlugin as AcmePlugin\n"),
    "agents/choices.py": ("        | public.NeuronPlugin\n", "        | public.AcmePlugin\n"),
}


def node(name, instance_type, taints=()):
    labels = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
    labels["node.kubernetes.io/instance-type"] = instance_type
    taints = [{"key": key, "effect": "NoSchedule"} for key in taints]
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels},
        "spec": {"taints": taints},
    }


def run(project, *arguments):
    """Runs Python in the project, on the copy of the library that has the new vendor."""
    environment = {**os.environ, "PYTHONPATH": str(project.parent / "library")}
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A project that `init` wrote for nodes of the new vendor, after its synthesis."""
    root = tmp_path_factory.mktemp("new-vendor")
    library = Path(shutil.copytree(Path(cdk8s_gpu.__file__).parent, root / "library" / "cdk8s_gpu"))
    for file, (before, addition) in ADDITIONS.items():
        text = (library / file).read_text()
        assert before in text
        (library / file).write_text(text.replace(before, addition + before, 1))
    folder = library / "agents" / "acme_plugin"
    folder.mkdir()
    for file, text in FOLDER.items():
        (folder / file).write_text(text)

    project = root / "lab"
    project.mkdir()
    nodes = [node("cpu", "m5.large"), node("gpu", "acme-8", ["acme.example/gpu"])]
    (root / "nodes.json").write_text(json.dumps(nodes))
    for arguments in ((COMMAND, "init", ".", "--nodes", "../nodes.json"), ("main.py",)):
        done = run(project, *arguments)
        assert done.returncode == 0, done.stdout + done.stderr
    return project


def test_init_suggests_the_plugin(project):
    source = "".join(path.read_text() for path in project.glob("*/*.py"))
    assert 'accelerator="acme"' in source
    assert "AcmePlugin()" in source
    assert "FeatureDiscovery(" in source


def test_the_placement_report_shows_the_hardware_and_its_resource(project):
    [report] = project.glob("dist/*/PLACEMENT.md")
    assert "Acme" in report.read_text()
    assert "acme.example/gpu" in report.read_text()


def test_check_passes_and_then_finds_a_taint_that_keeps_the_plugin_off(project):
    done = run(project, COMMAND, "check", "dist", "--strict")
    assert done.returncode == 0, done.stdout + done.stderr

    nodes = [node("cpu", "m5.large"), node("gpu", "acme-8", ["example.com/reserved"])]
    (project.parent / "tainted.json").write_text(json.dumps(nodes))
    done = run(project, COMMAND, "check", "dist", "--nodes", "../tainted.json")
    assert done.returncode == 1
    assert "uncovered-node" in done.stdout
    assert "Acme" in done.stdout
