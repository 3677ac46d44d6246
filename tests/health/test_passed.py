"""The script of `GcmChecksPassed`, run. Its status 1 makes the condition True, and so opens the gate."""

import shutil

import pytest

ACTING = ["GcmXidErrorsProblem", "GcmSmiEccProblem", "GcmSmiDisconnectedProblem"]
PASSED = "GcmChecksPassed"


@pytest.fixture
def sound(pod):
    """A pod whose three checks have passed."""
    made = pod(retries=0, timeout_seconds=20)
    made.stand_in("sleep")
    made.stand_in("health_checks", "echo 'OK - fine'")
    assert [made.check(condition).returncode for condition in ACTING] == [0, 0, 0]
    assert made.check(PASSED).returncode == 1
    return made


def test_it_follows_the_latest_result_of_each_check(sound):
    for condition in ACTING:
        sound.stand_in("health_checks", "echo 'CRITICAL - broken'; exit 2")
        sound.check(condition)
        assert sound.check(PASSED).returncode == 0
        sound.stand_in("health_checks", "echo 'OK - fine'")
        sound.check(condition)
        assert sound.check(PASSED).returncode == 1
    assert sound.calls("sleep") == []


def test_a_check_that_only_reports_does_not_count(sound):
    sound.stand_in("health_checks", "exit 2")
    assert sound.check("GcmDcgmiNvlinkStatusProblem").returncode == 1
    assert sound.check(PASSED).returncode == 1


def test_after_a_restart_it_gives_no_answer_until_the_checks_have_run_again(sound):
    sound.stand_in("sleep", "exec /bin/sleep 0.01")
    assert sound.start().returncode == 0
    assert [path.name for path in (sound.folder / "results").iterdir()] == ["gpu-count"]
    sound.stop()
    rules = [sound.monitors[condition]["rules"][0] for condition in ACTING]
    one_check_each_second = "".join(
        f"{at}) scripts/run_health_check.sh {rule['args'][0]} a ;; " for at, rule in enumerate(rules)
    )
    sound.stand_in(
        "sleep", f"touch slept; case $(wc -l <slept) in {one_check_each_second} esac >/dev/null; echo >>slept"
    )
    assert sound.check(PASSED).returncode == 1
    assert (sound.folder / "slept").read_text() == "\n" * 3


def test_a_missing_result_is_waited_for_longer_than_a_check_may_take_and_then_fails(sound):
    (sound.folder / "results" / ACTING[1]).unlink()
    assert sound.check(PASSED).returncode == 0
    assert 20 < len(sound.calls("sleep")) < int(sound.monitors[PASSED]["pluginConfig"]["timeout"].removesuffix("s"))


def test_a_fault_is_not_kept_waiting_by_a_missing_result(sound):
    (sound.folder / "results" / ACTING[0]).unlink()
    sound.stand_in("health_checks", "exit 2")
    sound.check(ACTING[2])
    assert (sound.check(PASSED).returncode, sound.calls("sleep")) == (0, [])


def saved(text):
    return lambda pod: (pod.folder / "results" / ACTING[2]).write_text(text)


def fails_and_cannot_save(pod):
    pod.stand_in("health_checks", "exit 2")
    pod.stand_in("mv", "exit 1")
    pod.check(ACTING[0])


def interrupted(pod):
    saved("")(pod)
    pod.stand_in("sleep", "kill -s TERM $PPID")


def sleep_fails(pod):
    saved("")(pod)
    pod.stand_in("sleep", "exit 1")


def clock_is_gone(pod):
    script = pod.folder / "scripts" / "checks_passed.sh"
    script.write_text(script.read_text().replace("/proc/uptime", "absent"))


ACCIDENTS = {
    "no folder": lambda pod: shutil.rmtree(pod.folder / "results"),
    "an empty result": saved(""),
    "half a result": saved("0\n"),
    "a garbled result": saved("0 x y\n"),
    "an old result, as when the check is killed each time": saved("0 -99999999\n"),
    "a failure that cannot be saved": fails_and_cannot_save,
    "a signal": interrupted,
    "a command that fails": sleep_fails,
    "no clock": clock_is_gone,
}


@pytest.mark.parametrize("accident", ACCIDENTS)
def test_no_accident_reports_passed(sound, accident):
    ACCIDENTS[accident](sound)
    assert sound.check(PASSED).returncode == 0


def test_with_no_check_to_sum_up_nothing_has_passed(sound):
    assert sound.run("/scripts/checks_passed.sh").returncode == 0


@pytest.mark.parametrize("program", ["health_checks", "timeout", "sed", "grep"])
def test_a_program_that_fails_saves_no_pass_for_a_faulty_gpu(sound, program):
    sound.stand_in("health_checks", "echo 'CRITICAL - nvidia smi. a check: GPU 0: GPU is lost.'; exit 2")
    sound.stand_in(program, "exit 1")
    assert (sound.check(ACTING[1]).returncode, sound.check(PASSED).returncode) == (1, 0)
