"""A throwaway Kubernetes control plane on 127.0.0.1, for tests.

Runs etcd, kube-apiserver, kube-controller-manager and kube-scheduler. There is
no kubelet: pods are admitted and scheduled, but never run. Needs only the
standard library and ``openssl``. Works with Kubernetes 1.23 and 1.34.

    with ControlPlane("path/to/bin") as cp:
        cp.add_node("gpu-0", labels={"gpu": "yes"}, taints=["gpu=yes:NoSchedule"])
        cp.kubectl("apply", "-f", "-", input=manifest)
        cp.wait_for(lambda: cp.request("GET", "/api/v1/pods")["items"], "a pod")
"""

from __future__ import annotations

import contextlib
import http.client
import json
import secrets
import shutil
import socket
import ssl
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

HOST = "127.0.0.1"


class ApiError(RuntimeError):
    """The API server answered with an error status."""

    def __init__(self, status: int, body: str) -> None:
        super().__init__(f"HTTP {status}: {body}")
        self.status = status


class ControlPlane:
    """Context manager that owns four processes and one temporary directory."""

    def __init__(
        self,
        bin_dir: str | Path,
        *,
        kubectl: str | Path | None = None,
        apiserver_args: Sequence[str] = (),
        collects_garbage: bool = True,
        timeout: float = 90,
    ) -> None:
        self._bin = Path(bin_dir)
        self._kubectl = Path(kubectl) if kubectl else self._bin / "kubectl"
        self._apiserver_args = apiserver_args
        self._collects_garbage = collects_garbage
        self._timeout = timeout
        self._processes: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> ControlPlane:
        started = time.monotonic()
        self.dir = Path(tempfile.mkdtemp(prefix="control-plane-"))
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        self.startup_seconds = time.monotonic() - started
        return self

    def __exit__(self, *exc_info: object) -> None:
        # The data is disposable, so there is no graceful shutdown to wait for.
        while self._processes:
            _, process = self._processes.popitem()
            process.kill()
            process.wait()
        shutil.rmtree(self.dir, ignore_errors=True)

    def request(self, method: str, path: str, body: Any = None) -> Any:
        """Call the API as an administrator. PATCH sends a JSON merge patch."""
        subtype = "merge-patch+json" if method == "PATCH" else "json"
        headers = {
            "Authorization": f"Bearer {self._token}",
            "Content-Type": f"application/{subtype}",
        }
        connection = http.client.HTTPSConnection(HOST, self._port, context=self._tls, timeout=30)
        with contextlib.closing(connection):
            connection.request(method, path, None if body is None else json.dumps(body), headers)
            response = connection.getresponse()
            text = response.read().decode()
        if response.status >= 300:
            raise ApiError(response.status, text)
        return json.loads(text) if "json" in response.getheader("Content-Type", "") else text

    def kubectl(self, *args: str, input: str | None = None, check: bool = True) -> subprocess.CompletedProcess[str]:
        """Run kubectl against this server, with a discovery cache of its own."""
        command = [self._kubectl, "--kubeconfig", self.kubeconfig, "--cache-dir", self.dir / "cache"]
        result = subprocess.run(
            [*command, *args], input=input or "", capture_output=True, encoding="utf-8", timeout=300
        )
        if check and result.returncode:
            raise RuntimeError(f"kubectl {' '.join(args)} failed:\n{result.stderr}")
        return result

    def add_node(
        self,
        name: str,
        *,
        labels: Mapping[str, str] | None = None,
        taints: Iterable[str] = (),
        allocatable: Mapping[str, str] | None = None,
    ) -> None:
        """Register a Ready node. Taints are written ``key[=value]:Effect``."""
        resources = {"cpu": "16", "memory": "64Gi", "pods": "110", **(allocatable or {})}
        well_known = {
            "kubernetes.io/hostname": name,
            "kubernetes.io/os": "linux",
            "kubernetes.io/arch": "amd64",
        }
        spec = {"taints": [_parse_taint(taint) for taint in taints]}
        node = {
            "metadata": {"name": name, "labels": {**well_known, **(labels or {})}},
            "spec": spec,
            "status": {
                "capacity": resources,
                "allocatable": resources,
                "conditions": [{"type": "Ready", "status": "True"}],
            },
        }
        self.request("POST", "/api/v1/nodes", node)
        # Admission adds a not-ready taint, and the controller that lifts it is off.
        self.request("PATCH", f"/api/v1/nodes/{name}", {"spec": spec})

    def wait_for(self, probe: Callable[[], Any], what: str, timeout: float | None = None) -> Any:
        """Poll until ``probe`` returns something true, and return that."""
        deadline = time.monotonic() + (self._timeout if timeout is None else timeout)
        last: Any = None
        while time.monotonic() < deadline:
            for name, process in self._processes.items():
                if process.poll() is not None:
                    raise RuntimeError(f"{name} exited with {process.returncode}:\n{self.log(name)}")
            try:
                if last := probe():
                    return last
            except (OSError, ApiError) as error:
                last = error
            time.sleep(0.1)
        raise TimeoutError(f"timed out waiting for {what}; last saw: {last}")

    def log(self, program: str, lines: int = 20) -> str:
        """The last lines that one of the four programs wrote."""
        text = (self.dir / f"{program}.log").read_text(errors="replace")
        return "\n".join(text.splitlines()[-lines:])

    def _start(self) -> None:
        client_port, peer_port, self._port = _free_ports(3)
        self._write_credentials()
        etcd, peer = f"http://{HOST}:{client_port}", f"http://{HOST}:{peer_port}"
        self._spawn(
            "etcd",
            "--data-dir=etcd",
            "--unsafe-no-fsync",  # The data is disposable.
            f"--listen-client-urls={etcd}",
            f"--advertise-client-urls={etcd}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
        )
        self._spawn(
            "kube-apiserver",
            f"--etcd-servers={etcd}",
            f"--bind-address={HOST}",
            f"--advertise-address={HOST}",
            f"--secure-port={self._port}",
            "--endpoint-reconciler-type=none",  # Endpoints may not hold a loopback address.
            "--tls-cert-file=tls.crt",
            "--tls-private-key-file=tls.key",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",  # As OpenShift does.
            "--allow-privileged=true",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-account-key-file=tls.key",
            "--service-account-signing-key-file=tls.key",
            *self._apiserver_args,
        )
        self.wait_for(lambda: self.request("GET", "/readyz"), "the API server")
        common = (f"--kubeconfig={self.kubeconfig}", "--leader-elect=false", "--secure-port=0")
        self._spawn("kube-scheduler", *common)
        controllers = "*,-nodelifecycle"  # That one would mark kubelet-less nodes unreachable.
        self._spawn(
            "kube-controller-manager",
            *common,
            f"--controllers={controllers}" + ("" if self._collects_garbage else ",-garbagecollector"),
            "--kube-api-qps=100",
            "--flex-volume-plugin-dir=flex",  # The default is created under /usr/libexec.
        )
        account = "/api/v1/namespaces/default/serviceaccounts/default"
        self.wait_for(lambda: self.request("GET", account), "the controller manager")

    def _write_credentials(self) -> None:
        subprocess.run(
            ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2",
             "-subj", "/CN=control-plane", "-addext", f"subjectAltName=IP:{HOST}",
             "-keyout", "tls.key", "-out", "tls.crt"],
            cwd=self.dir, check=True, capture_output=True,
        )  # fmt: skip
        certificate = str(self.dir / "tls.crt")
        self._tls = ssl.create_default_context(cafile=certificate)
        self._token = secrets.token_hex(16)
        (self.dir / "tokens.csv").write_text(f"{self._token},admin,admin,system:masters\n")
        cluster = {"server": f"https://{HOST}:{self._port}", "certificate-authority": certificate}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": self._token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
        }
        self.kubeconfig = self.dir / "kubeconfig"
        self.kubeconfig.write_text(json.dumps(config))

    def _spawn(self, program: str, *args: str) -> None:
        with (self.dir / f"{program}.log").open("wb") as log:
            self._processes[program] = subprocess.Popen(
                [(self._bin / program).resolve(), *args],
                cwd=self.dir,
                env={"GOGC": "300"},  # It trades memory for time. No ETCD_*, proxy or in-cluster settings leak in.
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
            )


def _free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def _parse_taint(text: str) -> dict[str, str]:
    pair, _, effect = text.rpartition(":")
    key, _, value = pair.partition("=")
    return {"key": key, "value": value, "effect": effect}
