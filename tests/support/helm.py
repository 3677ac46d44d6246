"""Real Helm against a test's control plane, what `migrate` writes, and the commands of docs/leaving-helm.md."""

import contextlib
import os
import re
import runpy
import shlex
import subprocess
import sys
import threading
from pathlib import Path

import cdk8s_gpu
from cdk8s_gpu import GpuApp, GpuCluster
from cdk8s_gpu.agents.nfd.description import REPOSITORY
from cdk8s_gpu.cli.migrate.files import construct_for
from cdk8s_gpu.model.props import Props
from tests.support.checking import nfd, resource
from tests.support.control_plane import ApiError
from tests.support.tools import ROOT, kubernetes_bin, program


def constructs_of(values):
    """Each construct that a chart's values stand for, with its props."""
    parts = [*values.health, *(value for value in vars(values).values() if isinstance(value, Props))]
    return [(getattr(cdk8s_gpu, construct_for(props)), props) for props in parts]


def nfd_release(*others, version="0.19.0"):
    """The objects of a small release of NFD's chart."""
    workloads = [nfd(component) for component in ("master", "worker", "gc")]
    for workload in workloads:
        workload["metadata"]["labels"] = {
            "app.kubernetes.io/instance": "nfd",
            "helm.sh/chart": f"node-feature-discovery-{version}",
        }
        workload["spec"]["template"]["spec"]["containers"][0]["image"] = f"{REPOSITORY}:v{version}"
        workload["spec"]["template"]["spec"]["serviceAccountName"] = "old"
    return [*workloads, resource("v1", "ServiceAccount", "old"), *others]


def synthesized(*modules, **options):
    """An app whose cluster `prod` has the agents of the modules that `migrate` wrote."""
    app = GpuApp(**options)
    cluster = GpuCluster(app, "prod", kubernetes="1.34", create_namespace=False)
    for module in modules:
        runpy.run_path(str(module))["add_agents"](cluster)
    return app


def guide(heading, language="sh", page="leaving-helm"):
    """The code blocks of one section of the guide."""
    text = (ROOT / f"docs/{page}.md").read_text(encoding="utf-8")
    section = re.search(rf"^## {re.escape(heading)}\n(.*?)(?=^## |\Z)", text, re.MULTILINE | re.DOTALL)[1]
    return re.findall(rf"^```{language}\n(.*?)^```$", section, re.MULTILINE | re.DOTALL)


def helm_env(folder):
    """Helm's config and caches are its own, and nothing of the user's environment leaks in."""
    homes = {f"HELM_{each}_HOME": str(folder / ".helm" / each.lower()) for each in ("CACHE", "CONFIG", "DATA")}
    kept = {name: os.environ[name] for name in ("PATH", "GOGC", "KUBECTL_OPENAPIV3_PATCH")}
    return {**kept, "HOME": str(folder), **homes}


class Shell:
    """Runs commands in a folder. Its `kubectl` and `helm` are given the control plane's kubeconfig by flag."""

    def __init__(self, plane, folder, **variables):
        self.folder, tools = folder, folder / ".bin"
        tools.mkdir()
        commands = {
            "kubectl": [kubernetes_bin("1.34") / "kubectl", "--cache-dir", plane.dir / "cache"],
            "helm": [program("helm")],
        }
        for name, words in commands.items():
            command = shlex.join(map(str, [*words, "--kubeconfig", plane.kubeconfig]))
            (tools / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
            (tools / name).chmod(0o755)
        path = os.pathsep.join([str(tools), str(Path(sys.executable).parent), os.environ["PATH"]])
        self.env = {**helm_env(folder), "PATH": path, **variables}

    def __call__(self, script, check=True):
        command = ["timeout", "180", "bash", "-ec", script]  # Unlike subprocess's timeout, this ends the children too.
        done = subprocess.run(command, cwd=self.folder, env=self.env, capture_output=True, text=True)
        assert not (check and done.returncode), f"{script}\n{done.stdout}\n{done.stderr}"
        return done


@contextlib.contextmanager
def pods_become_ready(plane):
    """Does what rollouts need of a kubelet: marks each scheduled pod ready, and removes each deleted one."""
    stop = threading.Event()
    status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}

    def run():
        while not stop.wait(0.2):
            for pod in plane.request("GET", "/api/v1/pods")["items"]:
                path = "/api/v1/namespaces/{namespace}/pods/{name}".format(**pod["metadata"])
                with contextlib.suppress(ApiError):  # It may have gone meanwhile.
                    if "deletionTimestamp" in pod["metadata"]:
                        plane.request("DELETE", f"{path}?gracePeriodSeconds=0")
                    elif pod["spec"].get("nodeName") and pod["status"]["phase"] != "Running":
                        plane.request("PATCH", f"{path}/status", {"status": status})

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
