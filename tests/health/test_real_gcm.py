"""GCM's real `health_checks` under the rendered scripts, with stand-ins for dmesg, dcgmi, nvidia-smi and NVML."""

import json

import pytest

from cdk8s_gpu import HealthCheck
from cdk8s_gpu.agents.gcm.description import HARDWARE_XIDS
from tests.support.tools import health_checks

NVML = """
import json, pynvml

GPUS = json.load(open("gpus.json"))
ERRORS = {"geforce": pynvml.NVML_ERROR_NOT_SUPPORTED, "lost": pynvml.NVML_ERROR_GPU_IS_LOST, "odd": 999, "new": 777}

def start():
    if isinstance(GPUS, str):
        raise pynvml.NVMLError(getattr(pynvml, GPUS))

def ecc_errors(gpu, *arguments):
    if gpu in ERRORS:
        raise pynvml.NVMLError(ERRORS[gpu])
    return int(gpu == "ecc-error")

def remapped_rows(gpu):
    if gpu == "t4":
        raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)
    return ecc_errors(gpu) * 0, 0, 0, int(gpu == "remap-failed")

pynvml.nvmlInit = start
pynvml.nvmlDeviceGetCount = lambda: len(GPUS)
pynvml.nvmlDeviceGetHandleByIndex = lambda index: GPUS[index]
pynvml.nvmlDeviceGetTotalEccErrors = ecc_errors
pynvml.nvmlDeviceGetRemappedRows = remapped_rows
"""
XID, ECC, COUNT = "GcmXidErrorsProblem", "GcmSmiEccProblem", "GcmSmiDisconnectedProblem"
NVLINK, DIAG, PASSED = "GcmDcgmiNvlinkStatusProblem", "GcmDcgmiDiagProblem", "GcmChecksPassed"
WAIVER = ["--parameters", "software.require_persistence_mode=false"]
H100, T4 = ["h100"], ["t4"]


def diagnosis(statuses):
    """What DCGM 3 prints, which is all that this release of GCM reads."""
    tests = [{"name": name, "results": [{"status": status}]} for name, status in statuses.items()]
    return f"echo '{json.dumps({'DCGM GPU Diagnostic': {'test_categories': [{'tests': tests}]}})}'"


def links(*gpus):
    rows = "".join(f"    gpuId {index}:\n        {states}\n" for index, states in enumerate(gpus))
    return f"printf 'GPUs:\n{rows}Key: Up=U, Down=D, Disabled=X, Not Supported=_\n'"


def kernel_log(*xids):
    return "; ".join(f"echo '[9.{xid}] NVRM: Xid (PCI:0000:3b:00): {xid}, pid=79, name=train'" for xid in xids)


@pytest.fixture
def node(pod):
    """A healthy node, on which persistence mode is off and a job's bug has left XID 13 in the log."""

    def make(gpus=H100 * 2, label=2, **agent):
        made = pod(**{"retries": 0, **agent})
        (made.folder / "sitecustomize.py").write_text(NVML)
        (made.folder / "gpus.json").write_text(json.dumps(gpus))
        made.stand_in("health_checks", f'PYTHONPATH=. exec "{health_checks()}" "$@"')
        made.stand_in("python3", f"echo {label}")
        made.stand_in("dmesg", kernel_log(13))
        report = diagnosis({"Inforom": "Pass", "Persistence Mode": "Warn"})
        made.stand_in("dcgmi", f"if [ $1 = diag ]; then {report}; else {links('U U', 'U U')}; fi")
        made.stand_in("nvidia-smi", "case $1 in -q) echo '    Type      : C' ;; *) echo Disabled ;; esac")
        return made

    return make


def test_on_a_healthy_node_that_runs_a_job_each_default_check_passes(node):
    node = node(H100 * 8, label=8)
    results = {condition: node.check(condition) for condition in node.monitors}
    assert results.pop(PASSED).returncode == 1
    assert list(results) == [XID, ECC, COUNT, NVLINK, DIAG]
    for condition, result in results.items():
        assert (result.returncode, result.stdout[:5]) == (0, "OK - "), f"{condition}: {result.stdout}"
    assert node.calls("dcgmi") == [
        ["nvlink", "--host", "127.0.0.1:5555", "-s"],
        ["diag", "--host", "127.0.0.1:5555", "-j", "-r", "1", *WAIVER],
    ]


@pytest.mark.parametrize(
    ("gpus", "label", "raised"),
    [
        pytest.param(T4 * 4, 4, [], id="4 T4"),
        pytest.param(T4 * 4, 0, [], id="4 T4 and no label"),
        pytest.param(["geforce"] * 2, 2, [], id="GeForce"),
        pytest.param(H100 * 7, 8, [COUNT], id="7 of 8"),
        pytest.param([*H100 * 7, "lost"], 8, [ECC], id="one lost"),
        pytest.param([], 0, [COUNT], id="no GPU and no label"),
        pytest.param("NVML_ERROR_DRIVER_NOT_LOADED", 0, [ECC, COUNT], id="no driver"),
    ],
)
def test_the_checks_pass_together_unless_one_finds_a_fault(node, gpus, label, raised):
    node = node(gpus, label, xid_check=False)
    assert [condition for condition in (ECC, COUNT) if node.check(condition).returncode] == raised
    assert node.check(PASSED).returncode == (0 if raised else 1)


@pytest.mark.parametrize(
    ("gpus", "cause"),
    [
        (["geforce", "lost"], "GPU 1: GPU is lost."),
        (["geforce", "odd"], "GPU 1: pynvml error: Unknown Error."),
        (["new", "geforce"], "GPU 0: Undocumented error"),
        (["t4", "ecc-error"], "GPU 1 has ECC uncorrected: 1"),
        (["t4", "remap-failed"], "GPU 1 has failed row remaps"),
        ("NVML_ERROR_LIBRARY_NOT_FOUND", "Library Not Found"),
        ("NVML_ERROR_NOT_SUPPORTED", "Not Supported"),
    ],
    ids=["lost", "unknown error", "undocumented error", "ECC", "row remap", "no library", "NVML does not start"],
)
def test_what_a_gpu_does_not_support_hides_no_fault(node, gpus, cause):
    result = node(gpus).check(ECC)
    assert result.returncode == 1
    assert cause in result.stdout[:256]


@pytest.mark.parametrize(
    ("states", "status"),
    [
        pytest.param(["_ _", "D D _", "U U", "X X", "U X"], 0, id="no NVLink, no bridge, a bridge, MIG, beside MIG"),
        pytest.param(["U U", "U D"], 1, id="a link is down"),
    ],
)
def test_only_a_link_that_should_be_up_is_a_fault(node, states, status):
    node = node()
    node.stand_in("dcgmi", links(*states))
    result = node.check(NVLINK)
    assert (result.returncode, "gpuId 1: has 1 links down" in result.stdout) == (status, bool(status))


@pytest.mark.parametrize(
    ("modes", "process", "why"),
    [
        ("Enabled Enabled", "C", "MIG"),
        ("Disabled Enabled", "C", "MIG"),
        ("[N/A]", "G", "graphics"),
        ("Disabled", "C+G", "graphics"),
    ],
)
def test_the_diagnostic_is_skipped_where_dcgm_would_fail_a_sound_node(node, modes, process, why):
    node = node()
    answers = f"case $1 in -q) echo '        Type     : {process}' ;; *) printf '%s\\n' {modes} ;; esac"
    node.stand_in("nvidia-smi", f"set -f; {answers}")
    result = node.check(DIAG)
    assert (result.returncode, why in result.stdout, node.calls("dcgmi")) == (0, True, [])


def test_persistence_mode_is_required_once_it_is_asked_for(node):
    node = node(persistence_mode=True)
    result = node.check(DIAG)
    assert (result.returncode, result.stdout) == (1, "WARNING - check dcgmi diag. Persistence Mode warning.\n")
    assert WAIVER[0] not in node.calls("dcgmi")[0]


def test_a_jobs_xids_are_no_fault_and_one_of_the_hardware_stands_until_a_reboot(node):
    node = node()
    node.stand_in("dmesg", kernel_log(13, 31, 43, 45, 94))
    assert node.check(XID).returncode == 0
    node.stand_in("dmesg", kernel_log(13, *HARDWARE_XIDS))
    first = node.check(XID)
    assert first.returncode == 1
    assert all(f"XID error: {xid}," in first.stdout for xid in HARDWARE_XIDS)
    assert "XID error: 13," not in first.stdout
    node.stand_in("dmesg", "echo '[99.0] the log has wrapped'")
    assert node.check(XID).stdout == first.stdout
    (node.folder / "boot_id").write_text("second-boot\n")
    assert node.check(XID).returncode == 0


@pytest.mark.parametrize(
    ("condition", "program", "shell", "message"),
    [
        (XID, "dmesg", "exit 1", "dmesg command FAILED"),
        (DIAG, "dcgmi", diagnosis({"Persistence Mode": "Warn", "Inforom": "Warn"}), "Inforom warning"),
        (DIAG, "dcgmi", "echo 'unable to establish a connection'; exit 255", "unable to establish a connection"),
        (NVLINK, "dcgmi", "exit 255", "FAILED to execute"),
    ],
    ids=["no-log", "another-warning", "diag-without-engine", "nvlink-without-engine"],
)
def test_a_fault_raises_the_condition_with_its_cause(node, condition, program, shell, message):
    node = node()
    node.stand_in(program, shell)
    result = node.check(condition)
    assert result.returncode == 1
    assert message in result.stdout


def test_a_wrong_flag_raises_the_condition(node):
    result = node(ecc_check=HealthCheck(extra_args=["--timeout=5"])).check(ECC)
    assert result.returncode == 1
    assert "No such option: --timeout" in result.stdout
