"""The rendered start-up and wrapper scripts, run."""

import subprocess

import pytest

from cdk8s_gpu import GcmAgent, GpuHealthDaemonSet, GpuHealthProps, HealthCheck, platforms
from tests.support.pod_shell import Pod, until
from tests.support.rendering import render
from tests.support.tools import program

HOSTILE = ["two words", "a;touch owned", "$(touch owned)", "`touch owned`", "it's", '"', "*", "a\nb", "@retries@", "\\"]
UNTIL_AGENT_STOPS = "until [ -e stop ]; do /bin/sleep 0.01; done"


@pytest.mark.parametrize(
    "agent",
    [
        GcmAgent(),
        GcmAgent(persistence_mode=True, cluster_name="$a `b`", sink_options=HOSTILE),
        GcmAgent(host_engine="${NODE_IP}"),
        GcmAgent(host_engine=False, driver_wait_seconds=0),
        GcmAgent(host_engine=False, driver_wait_seconds=0, persistence_mode=True),
        GcmAgent(driver_wait_seconds=0, link_cuda_plugins=False),
    ],
    ids=range(6),
)
def test_shellcheck_passes(tmp_path, agent):
    Pod(
        tmp_path,
        render(
            (GpuHealthDaemonSet, GpuHealthProps(agent=agent, init_script="echo hello")), platform=platforms.GPU_OPERATOR
        ),
    )
    scripts = [file for file in sorted((tmp_path / "scripts").iterdir()) if file.suffix not in (".py", ".json")]
    assert {script.name for script in scripts} >= {"init-1.sh", "run_health_check.sh", "source.sh", "start.sh"}
    result = subprocess.run([program("shellcheck"), "--shell=sh", *scripts], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "")


class TestStartUp:
    def test_with_a_driver_all_is_prepared_and_then_the_agent_is_execed(self, pod):
        pod = pod(persistence_mode=True, prometheus_port=20357)
        result = pod.start()
        assert (result.returncode, result.stdout, result.stderr) == (0, f"agent {pod.pid} \n", "")
        assert ["-pm", "1"] in pod.calls("nvidia-smi")
        assert pod.calls("nv-hostengine") == [["-n", "-b", "127.0.0.1", "-p", "5555"]]
        assert pod.order().index("nv-hostengine") < pod.order().index("node-problem-detector")
        assert pod.calls("node-problem-detector")[0][-2:] == ["--prometheus-port=20357", "--port=0"]
        assert {(pod.plugins / f"cuda{n}").resolve().name for n in (11, 12, 13)} == {"cudaless"}

    def test_the_host_is_not_changed_unless_asked(self, pod):
        pod = pod()
        pod.start()
        assert {tuple(each) for each in pod.calls("nvidia-smi")} == {("-L",)}

    def test_a_real_plugin_directory_is_left_alone(self, pod):
        pod = pod()
        (pod.plugins / "cuda12").mkdir()
        pod.start()
        assert list((pod.plugins / "cuda12").iterdir()) == []
        assert (pod.plugins / "cuda13").is_symlink()

    def test_a_late_driver_is_waited_for(self, pod):
        pod = pod()
        pod.stand_in("nvidia-smi", '[ "$(grep -c nvidia-smi calls/all)" -gt 4 ] || exit 127')
        result = pod.start()
        assert result.stderr.splitlines() == [
            "start-up: waiting up to 600 s for the NVIDIA driver",
            "start-up: the NVIDIA driver is there",
        ]
        assert pod.order()[: pod.order().index("nv-hostengine")].count("nvidia-smi") > 4
        assert result.stdout.startswith("agent")

    @pytest.mark.parametrize("code", [9, 12, 127])
    def test_without_a_driver_the_wait_is_bounded_and_the_agent_reports_it(self, pod, code):
        pod = pod(driver_wait_seconds=3)
        pod.stand_in("nvidia-smi", f"exit {code}")
        result = pod.start()
        assert "no NVIDIA driver after 3 s; starting anyway" in result.stderr
        assert pod.calls("sleep").count(["1"]) == 3
        assert result.stdout.startswith("agent")
        assert pod.calls("nv-hostengine") == []

    def test_a_container_that_came_before_the_operators_toolkit_makes_way_and_raises_no_fault(self, pod):
        pod = pod(platform=platforms.GPU_OPERATOR, driver_wait_seconds=1)
        pod.stand_in("nvidia-smi", "exit 127")
        pod.stand_in("sleep", '[ "$(grep -c sleep calls/all)" -lt 3 ] || touch toolkit-ready')
        assert "so that the next one gets the driver" in pod.start().stderr
        assert (len(pod.calls("sleep")), pod.calls("node-problem-detector")) == (3, [])
        # The next one came after the toolkit. If it has no driver either, that is a fault to report.
        assert pod.start().stdout.startswith("agent")

    def test_a_container_that_has_the_driver_does_not_wait_for_the_operators_toolkit(self, pod):
        result = pod(platform=platforms.GPU_OPERATOR).start()
        assert (result.stdout.split()[0], result.stderr) == ("agent", "")

    def test_a_faulty_gpu_is_not_taken_for_a_missing_driver(self, pod):
        pod = pod()
        pod.stand_in("nvidia-smi", "exit 15")
        assert "waiting" not in pod.start().stderr

    def test_a_driver_that_comes_after_the_agent_still_gets_an_engine(self, pod):
        pod = pod(driver_wait_seconds=1)
        pod.stand_in("nvidia-smi", "test -e driver")
        pod.stand_in("node-problem-detector", "touch driver; until [ -e engine ]; do /bin/sleep 0.01; done")
        assert pod.start().returncode == 0
        assert pod.order().index("node-problem-detector") < pod.order().index("nv-hostengine")

    def test_an_engine_that_dies_is_noticed_and_restarted(self, pod):
        pod = pod()
        pod.stand_in("nv-hostengine", "[ -e engine ] && touch stop && exec /bin/sleep 60; touch engine; exit 139")
        pod.stand_in("node-problem-detector", UNTIL_AGENT_STOPS)
        assert "the DCGM host engine exited with status 139; restarting it" in pod.start().stderr
        until(lambda: len(pod.calls("nv-hostengine")) == 2)

    def test_an_engine_that_never_answers_does_not_keep_the_agent_down(self, pod):
        pod = pod()
        pod.stand_in("dcgmi", "exit 1")
        result = pod.start()
        assert "does not answer on port 5555" in result.stderr
        assert result.stdout.startswith("agent")

    def test_programs_that_hang_and_ignore_sigterm_do_not_keep_the_agent_down(self, pod):
        pod = pod(persistence_mode=True)
        pod.stand_in("timeout", 'signal="$1 $2"; shift 3; exec /usr/bin/timeout $signal 0.2 "$@"')
        pod.stand_in("nvidia-smi", "trap '' TERM; exec /bin/sleep 100")
        pod.stand_in("dcgmi", "[ -e asked ] && exit; touch asked; trap '' TERM; exec /bin/sleep 100")
        result = pod.start()
        assert "could not turn persistence mode on" in result.stderr
        assert result.stdout.startswith("agent")

    def test_with_an_outside_engine_none_is_started(self, pod):
        pod = pod(host_engine="dcgm.example:5555")
        assert pod.start().returncode == 0
        assert pod.calls("nv-hostengine") == []


class TestInitScript:
    @pytest.mark.parametrize(
        ("script", "printed"),
        [
            ('test -n "$(date)" && echo dated', "dated\n"),
            ('echo "pid $$"', "pid <pid>\n"),
            ("""echo 'a  "b"' "it's" \\$HOME""", """a  "b" it's $HOME\n"""),
            ("if true; then\r\n  echo windows\r\nfi\r\n", "windows\n"),
            ("\ufeffecho marked", "marked\n"),
            ("cat <<'EOF'\n$(not run) $$\n  indented\nEOF", "$(not run) $$\n  indented\n"),
            ("cat <<-EOF\n\t$NODE_NAME\n\tEOF\n", "gpu-0\n"),
            ("echo before\n# the last line is a comment", "before\n"),
            ("echo early; exit 0; echo late", "early\n"),
            ("set -- other words; set -eu; cd .", ""),
            ("#!/usr/bin/env bash\nwords=(a b); echo ${words[1]}", "b\n"),
        ],
    )
    def test_it_runs_as_written_and_the_agent_is_then_execed(self, pod, script, printed):
        pod = pod(init_script=script)
        result = pod.start()
        assert result.stdout == f"{printed}agent <pid> \n".replace("<pid>", str(pod.pid))
        assert pod.calls("node-problem-detector")[0][0] == "--logtostderr"

    def test_what_it_exports_reaches_the_agent(self, pod):
        assert pod(init_script="export EXPORTED=yes").start().stdout.endswith(" yes\n")

    @pytest.mark.parametrize(("script", "code"), [("exit 7", 7), ("set -e; false; echo on", 1), ("echo 'open", 2)])
    def test_a_failure_stops_the_start_and_says_so(self, pod, script, code):
        result = pod(init_script=script).start()
        assert (result.returncode, result.stdout) == (code, "")
        assert f"an init script failed with status {code}" in result.stderr


class TestWrapper:
    @pytest.mark.parametrize(
        ("code", "verdict", "expected", "attempts"),
        [(0, "OK", 0, 1), (1, "WARNING", 1, 3), (2, "CRITICAL", 1, 3), (3, "UNKNOWN", 1, 3)],
    )
    def test_each_exit_code_becomes_one_that_sets_the_condition(self, pod, code, verdict, expected, attempts):
        pod = pod()
        pod.stand_in(
            "health_checks", f"""echo noise >&2; echo '{verdict} - xid'; echo '{{"record": 1}}'; exit {code}"""
        )
        result = pod.check()
        assert (result.returncode, result.stdout) == (expected, f"{verdict} - xid\n")
        assert len(pod.calls("health_checks")) == attempts
        assert pod.calls("sleep") == [["30"]] * (attempts - 1)

    def test_a_check_that_recovers_passes(self, pod):
        pod = pod()
        pod.stand_in("health_checks", "[ -e tried ] && echo 'OK - now' && exit; touch tried; exit 2")
        assert (pod.check().returncode, len(pod.calls("health_checks"))) == (0, 2)

    @pytest.mark.parametrize(
        ("shell", "message"),
        [("printf 'Traceback\\nKeyError: 1\\n\\n'; exit 1", "KeyError: 1"), ("exit 137", "exited with 137")],
    )
    def test_a_crash_raises_the_condition_with_its_cause(self, pod, shell, message):
        pod = pod(retries=0)
        pod.stand_in("health_checks", shell)
        result = pod.check()
        assert result.returncode == 1
        assert result.stdout.endswith(f"{message}\n")

    @pytest.mark.parametrize("text", HOSTILE)
    def test_a_cluster_name_or_argument_stays_one_word(self, pod, text):
        pod = pod(cluster_name=text, sink_options=[text], xid_check=HealthCheck(args=["check", text, ""]))
        pod.stand_in("health_checks", "echo OK")
        pod.check()
        common = [text, "app", "--sink=do_nothing", "--log-level=CRITICAL", "--sink-opt", text, "--verbose-out"]
        assert pod.calls("health_checks") == [["check", text, "", *common]]
        assert not (pod.folder / "owned").exists()

    def test_only_the_nodes_address_is_filled_in(self, pod):
        pod = pod(xid_check=HealthCheck(args=["${NODE_IP}:1,${NODE_IP}:2", "${NODE_NAME}"]))
        pod.stand_in("health_checks", "echo OK")
        pod.check()
        assert pod.calls("health_checks")[0][:2] == ["192.0.2.7:1,192.0.2.7:2", "${NODE_NAME}"]
