"""Where tests find the programs that `make tools` installs, and upstream's reference data."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / ".tools"
UPSTREAM = os.environ.get("UPSTREAM_DATA", "")


def _missing(what):
    message = f"{what} is not installed: run `make tools` (it needs micromamba)"
    if os.environ.get("REQUIRE_TOOLS"):
        pytest.fail(message)
    pytest.skip(message)


def program(name):
    """The path of actionlint, helm, promtool or shellcheck."""
    return shutil.which(name, path=TOOLS / "extras" / "bin") or shutil.which(name) or _missing(name)


def health_checks():
    """The path of GCM's real `health_checks`."""
    return shutil.which("health_checks", path=TOOLS / "gcm" / "bin") or _missing("GCM")


def kubernetes_bin(version):
    """The folder with one version's etcd, control plane and kubectl."""
    folder = TOOLS / f"kubernetes-{version}" / "bin"
    return folder if (folder / "kube-apiserver").exists() else _missing(f"Kubernetes {version}")


def upstream(path):
    """A file of upstream's chart output, CRDs or values. They are not part of this project."""
    found = Path(UPSTREAM, path).absolute()
    if not (UPSTREAM and found.exists()):
        pytest.skip(f"upstream's {path} is absent: set UPSTREAM_DATA to the folder that holds it")
    return found
