"""Runs the shell that a health pod is given, under `sh`, against stand-ins for the programs in its image."""

import contextlib
import json
import os
import signal
import subprocess
import time

_MOVED = {
    "/usr/libexec/datacenter-gpu-manager-4/plugins": "plugins",
    "/tmp/gcm-results": "results",
    "/run/gcm-xids": "xids",
    "/host/run/nvidia/validations/toolkit-ready": "toolkit-ready",
    "/proc/sys/kernel/random/boot_id": "boot_id",
    "/var/run/secrets/kubernetes.io/serviceaccount": "account",
}
"""The paths that the scripts name in the pod, and where each is in a test's folder."""


def monitors(objects, name="gcm-health-checks"):
    """From each condition to its monitor, for the files that the detector is told to load."""
    flag = next(word for word in objects.container(name)["args"] if word.startswith("--config.custom-plugin-monitor="))
    files = objects.one("ConfigMap", f"{name}-monitor")["data"]
    configs = [json.loads(files[path.removeprefix("/config/")]) for path in flag.partition("=")[2].split(",")]
    return {config["conditions"][0]["type"]: config for config in configs}


class Pod:
    """The pod's /scripts in a folder. Each stand-in notes its arguments, then runs the shell that it was given."""

    def __init__(self, folder, objects):
        self.folder = folder
        self.plugins = folder / "plugins"
        self._container = objects.container("gcm-health-checks")
        self._processes = []
        self.monitors = monitors(objects)
        self.env = {"PATH": f"{folder}/bin:/usr/bin:/bin", "NODE_NAME": "gpu-0", "NODE_IP": "192.0.2.7"}
        for name in ("scripts", "bin", "calls", "plugins/cudaless", "results", "xids", "account"):
            (folder / name).mkdir(parents=True)
        (folder / "boot_id").write_text("first-boot\n")
        for name, text in objects.one("ConfigMap", "gcm-health-checks-script")["data"].items():
            for inside, here in _MOVED.items():
                text = text.replace(inside, str(folder / here))
            self._write(folder / "scripts" / name, text)
        self.stand_in("python3", "echo 0")  # As on a node whose labels give no number of GPUs.
        self.stand_in("sleep", "exec /bin/sleep 0.01")
        self.stand_in("nvidia-smi")
        self.stand_in("nv-hostengine", "touch engine; exec /bin/sleep 60")
        self.stand_in("dcgmi", "test -e engine")
        self.stand_in("node-problem-detector", 'echo "agent $$ ${EXPORTED-}"')

    def stand_in(self, name, shell=""):
        note = f"""printf '%s\\0' "$@" '<end>' >> calls/{name}; echo {name} >> calls/all"""
        self._write(self.folder / "bin" / name, f"#!/bin/sh\n{note}\n{shell}\n")

    def calls(self, name):
        file = self.folder / "calls" / name
        return [call.split("\0")[:-1] for call in file.read_text().split("<end>\0")[:-1]] if file.exists() else []

    def order(self):
        return (self.folder / "calls" / "all").read_text().split()

    def start(self):
        """The container's command, as the kubelet would run it."""
        return self.run(*self._container["command"], *self._container["args"])

    def run(self, *command):
        """Wait for the command alone: what it started in the background goes on until `stop`."""
        out, err = self.folder / "out", self.folder / "err"
        with out.open("w") as stdout, err.open("w") as stderr:
            process = self._spawn(command, stdout, stderr)
        return subprocess.CompletedProcess(command, process.wait(60), out.read_text(), err.read_text())

    def check(self, condition="GcmXidErrorsProblem"):
        """Run a rule as node-problem-detector does: with no shell, until both outputs close or its time is up."""
        monitor = self.monitors[condition]
        (rule,) = monitor["rules"]
        seconds = int(rule.get("timeout", monitor["pluginConfig"]["timeout"]).removesuffix("s"))
        process = self._spawn([rule["path"], *rule["args"]], subprocess.PIPE, subprocess.PIPE)
        stdout, stderr = process.communicate(timeout=min(seconds, 60))
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def _spawn(self, command, stdout, stderr):
        moved = {"/scripts/": f"{self.folder}/scripts/", "/usr/local/bin/": f"{self.folder}/bin/"}
        for inside, here in moved.items():
            command = [here + word.removeprefix(inside) if word.startswith(inside) else word for word in command]
        process = subprocess.Popen(
            command,
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            errors="replace",
            process_group=0,
        )
        self._processes.append(process)
        self.pid = process.pid
        return process

    def stop(self):
        for process in self._processes:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

    @staticmethod
    def _write(path, text):
        path.write_text(text, newline="")
        path.chmod(0o755)


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
