"""GCM's real `health_checks` under the rendered wrapper, with stand-ins for dmesg, ps, dcgmi and NVML's calls."""

import json

import pytest

from cdk8s_gpu import HealthCheck
from tests.support.tools import health_checks

NVML = """
import os, pynvml

def start():
    if os.path.exists("no-driver"):
        raise pynvml.NVMLError(pynvml.NVML_ERROR_DRIVER_NOT_LOADED)

pynvml.nvmlInit = start
pynvml.nvmlDeviceGetCount = lambda: 2
pynvml.nvmlDeviceGetHandleByIndex = lambda index: index
pynvml.nvmlDeviceGetTotalEccErrors = lambda *arguments: 0
pynvml.nvmlDeviceGetRemappedRows = lambda handle: (0, 0, 0, 0)
"""
DIAG = "GcmDcgmiDiagProblem"
WAIVER = ["--parameters", "software.require_persistence_mode=false"]


def diagnosis(statuses):
    """What DCGM 3 prints, which is all that this release of GCM reads."""
    tests = [{"name": name, "results": [{"status": status}]} for name, status in statuses.items()]
    return f"echo '{json.dumps({'DCGM GPU Diagnostic': {'test_categories': [{'tests': tests}]}})}'"


@pytest.fixture
def node(pod):
    """A healthy node with two GPUs, on which persistence mode is off."""

    def make(**agent):
        made = pod(**{"gpu_count": 2, "retries": 0, **agent})
        (made.folder / "sitecustomize.py").write_text(NVML)
        made.stand_in("health_checks", f'PYTHONPATH=. exec "{health_checks()}" "$@"')
        made.stand_in("dmesg", "echo '[1.0] NVRM: loading NVIDIA UNIX x86_64 Kernel Module'")
        made.stand_in("ps", "echo 'S 1 root init 9000'")
        report = diagnosis({"Inforom": "Pass", "Persistence Mode": "Warn"})
        made.stand_in("dcgmi", f"if [ $1 = diag ]; then {report}; else printf 'gpuId 0:\\n U U\\n'; fi")
        return made

    return make


def test_on_a_healthy_node_each_default_check_passes(node):
    node = node()
    results = {condition: node.check(condition) for condition in node.monitors}
    assert results.pop("GcmChecksPassed").returncode == 1
    assert len(results) == 5
    for condition, result in results.items():
        assert (result.returncode, result.stdout[:5]) == (0, "OK - "), f"{condition}: {result.stdout}"
    assert node.calls("dcgmi") == [
        ["nvlink", "--host", "127.0.0.1:5555", "-s"],
        ["diag", "--host", "127.0.0.1:5555", "-j", "-r", "1", *WAIVER],
    ]


def test_persistence_mode_is_required_once_it_is_asked_for(node):
    node = node(persistence_mode=True)
    result = node.check(DIAG)
    assert (result.returncode, result.stdout) == (1, "WARNING - check dcgmi diag. Persistence Mode warning.\n")
    assert WAIVER[0] not in node.calls("dcgmi")[0]


@pytest.mark.parametrize(
    ("condition", "program", "shell", "message"),
    [
        ("GcmXidErrorsProblem", "dmesg", "echo '[9.0] NVRM: Xid (PCI:0000:3b:00): 79, pid=1, fell off'", "79"),
        (DIAG, "dcgmi", diagnosis({"Persistence Mode": "Warn", "Inforom": "Warn"}), "Inforom warning"),
        (DIAG, "dcgmi", "echo 'unable to establish a connection'; exit 255", "unable to establish a connection"),
        ("GcmDcgmiNvlinkStatusProblem", "dcgmi", "exit 255", "FAILED to execute"),
    ],
    ids=["xid", "another-warning", "diag-without-engine", "nvlink-without-engine"],
)
def test_a_fault_raises_the_condition_with_its_cause(node, condition, program, shell, message):
    node = node()
    node.stand_in(program, shell)
    result = node.check(condition)
    assert result.returncode == 1
    assert message in result.stdout


def test_a_driver_that_is_gone_raises_the_condition(node):
    node = node()
    (node.folder / "no-driver").touch()
    result = node.check("GcmSmiEccProblem")
    assert result.returncode == 1
    assert "driver" in result.stdout.lower()


def test_a_wrong_flag_raises_the_condition(node):
    result = node(ecc_check=HealthCheck(extra_args=["--timeout=5"])).check("GcmSmiEccProblem")
    assert result.returncode == 1
    assert "No such option: --timeout" in result.stdout
