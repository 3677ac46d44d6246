"""However a check ends, the wrapper must exit with 1 in time. `Pod.check` fails where the detector would give up."""

from pathlib import Path

import pytest

from cdk8s_gpu import HealthCheck
from tests.support.pod_shell import until

HANG = "trap '' TERM; echo $$ > pid; exec /bin/sleep 60"
# A child in a session of its own outlives the kill and keeps the output open, as one that is stuck in the driver does.
SURVIVOR = "setsid sh -c 'touch escaped; for _ in $(seq 600); do [ -e stop ] || /bin/sleep 0.1; done' &"
ESCAPED = "until [ -e escaped ]; do /bin/sleep 0.01; done"


@pytest.fixture(autouse=True)
def end_survivors(tmp_path):
    yield
    (tmp_path / "stop").touch()


def wait_until_dead(pod):
    status = Path("/proc", (pod.folder / "pid").read_text().strip(), "status")

    def is_dead():
        try:
            return "zombie" in status.read_text()
        except OSError:
            return True

    until(is_dead)


@pytest.mark.parametrize("limit", [{"timeout_seconds": 2}, {"xid_check": HealthCheck(timeout_seconds=2)}])
def test_a_check_that_hangs_and_ignores_sigterm_fails_in_time(pod, limit):
    pod = pod(**limit)
    pod.stand_in("health_checks", f"echo 'OK - so far'; {SURVIVOR} {HANG}")
    result = pod.check()
    assert (result.returncode, result.stdout, result.stderr) == (1, "timed out: no result within 2 s\n", "")
    wait_until_dead(pod)


def test_retries_that_do_not_fit_in_the_time_out_are_left_out(pod):
    pod = pod(xid_check=HealthCheck(timeout_seconds=30), retries=2, retry_delay_seconds=30)
    pod.stand_in("health_checks", "echo 'CRITICAL - xid 79'; exit 2")
    result = pod.check()
    assert (result.returncode, result.stdout) == (1, "CRITICAL - xid 79\n")
    assert pod.calls("sleep") == []


def test_a_retry_that_hangs_keeps_the_earlier_verdict(pod):
    pod = pod(timeout_seconds=3, retry_delay_seconds=0)
    pod.stand_in("health_checks", f"[ -e tried ] || {{ touch tried; echo 'CRITICAL - xid 79'; exit 2; }}; {HANG}")
    result = pod.check()
    assert (result.returncode, result.stdout) == (
        1,
        "timed out: no result within 3 s. Before that: CRITICAL - xid 79\n",
    )


def test_what_a_check_leaves_running_is_killed_and_not_waited_for(pod):
    pod = pod(timeout_seconds=20)
    pod.stand_in("health_checks", f"/bin/sleep 60 & echo $! > pid; {SURVIVOR} {ESCAPED}; echo 'OK - xid'")
    result = pod.check()
    assert (result.returncode, result.stdout) == (0, "OK - xid\n")
    wait_until_dead(pod)


@pytest.mark.parametrize(
    ("shell", "message"),
    [
        ("kill -s KILL $$", "exited with 137"),
        ("echo 'OK - xid'; kill -s TERM $$", "exited with 143 after: OK - xid"),
        ("printf 'CRITICAL - \\377 no line end'; exit 2", "no line end"),
        ("exit 124", "exited with 124"),
        ("exit 0", "printed nothing and exited with 0"),
        ("kill -s TERM $(cat wrapper)", "interrupted by a signal"),
    ],
    ids=["killed", "killed-after-its-verdict", "not-text", "own-time-out", "no-verdict", "wrapper-interrupted"],
)
def test_a_check_that_is_cut_short_raises_the_condition(pod, shell, message):
    pod = pod(retries=0)
    # The wrapper leads the process group that timeout's parent is in.
    pod.stand_in("health_checks", f"cut -d' ' -f5 /proc/$(cut -d' ' -f4 /proc/$PPID/stat)/stat > wrapper; {shell}")
    result = pod.check()
    assert result.returncode == 1
    assert result.stdout.endswith(f"{message}\n")


def test_an_image_without_gcm_raises_the_condition(pod):
    result = pod(retries=0).check()
    assert result.returncode == 1
    assert "health_checks" in result.stdout
    assert "No such file" in result.stdout
