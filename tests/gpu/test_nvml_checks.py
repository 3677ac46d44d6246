"""GCM's real NVML checks on this machine's GPUs, through the wrapper in dist/. They only read.

The committed output is used so that a GPU machine needs no Node.js: only pytest, PyYAML and GCM.
"""

import json
import os
import shutil
import subprocess

import pytest
import yaml

from tests.support.tools import ROOT, health_checks


def gpus(field):
    """One value for each GPU."""
    if not shutil.which("nvidia-smi"):
        return []
    command = ["nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    return [] if result.returncode else result.stdout.splitlines()


def committed(name, key):
    (file,) = (ROOT / "dist" / "gke").rglob(f"configmap_*_gcm-health-checks-{name}.yaml")
    return yaml.safe_load(file.read_text())["data"][key]


@pytest.fixture(scope="module")
def count():
    return len(gpus("name")) or pytest.skip("nvidia-smi finds no GPU")


@pytest.fixture
def check(count, tmp_path):
    wrapper = tmp_path / "run_health_check.sh"
    wrapper.write_text(committed("script", wrapper.name))
    (tmp_path / "health_checks").symlink_to(health_checks())

    def run(condition, gpu_count=count):
        (rule,) = json.loads(committed("monitor", f"gcm_monitor_{condition}.json"))["rules"]
        words = [word for word in rule["args"] if not word.startswith("--record=")]  # That would write a file.
        args = [f"--gpu_num={gpu_count}" if word.startswith("--gpu_num=") else word for word in words]
        env = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
        # As with `timeout_seconds=30`, which leaves no room for the retries.
        command = ["sh", wrapper, "--within=30", *args]
        result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=30)
        print(result.stdout)
        return result

    settings = "persistence_mode,compute_mode,ecc.mode.pending,mig.mode.pending"
    before = gpus(settings)
    yield run
    assert gpus(settings) == before != []


def test_a_healthy_gpu_passes_the_ecc_check_with_or_without_ecc(check):
    result = check("GcmSmiEccProblem")
    assert (result.returncode, result.stdout[:5]) == (0, "OK - ")


def test_the_right_gpu_count_passes(check, count):
    result = check("GcmSmiDisconnectedProblem")
    assert result.returncode == 0
    assert f"the same as expected, {count}" in result.stdout


def test_a_wrong_gpu_count_fails(check, count):
    result = check("GcmSmiDisconnectedProblem", gpu_count=count + 1)
    assert result.returncode == 1
    assert f"present, {count}, is different than expected, {count + 1}" in result.stdout
