import contextlib
import os
import pty
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from tests.support.checking import (
    ANY_TAINT,
    INSTANCE_TYPE,
    NFD,
    NVIDIA_LABEL,
    cpu_node,
    daemon_set,
    gcm,
    gpu_node,
    nfd,
    node,
    nvidia,
    pci_rule,
    run,
    run_json,
    write_nodes,
    write_yaml,
)
from tests.support.docs import assert_current
from tests.support.tools import ROOT

COMMAND = Path(sys.executable).with_name("cdk8s-gpu")
POOL = "eks.amazonaws.com/nodegroup"
TAINT = "dedicated=ml:NoSchedule"
EKS = {"kubeletVersion": "v1.34.1-eks-113cf36"}
CHECK = ("check", "agents.yaml", "--nodes", "nodes.json")
GRPC = {"livenessProbe": {"grpc": {"port": 80}}}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """The manual's example: the worker lacks a toleration, so one pool gets no plugin."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NO_COLOR", raising=False)
    write_yaml(tmp_path / "agents.yaml", [nvidia("nvidia-plugin"), nfd(), pci_rule()])
    nodes = [
        *(gpu_node(f"inference-{index}", {POOL: "inference"}, **EKS) for index in range(12)),
        *(gpu_node(f"training-{index}", {POOL: "training"}, [TAINT], **EKS) for index in range(2)),
        cpu_node("system-0", {POOL: "system"}, **EKS),
    ]
    write_nodes(tmp_path / "nodes.json", nodes)


def given(manifests=None, nodes=None):
    if manifests is not None:
        write_yaml(Path("agents.yaml"), manifests)
    if nodes is not None:
        write_nodes(Path("nodes.json"), nodes)


def checks(*args):
    return [each["check"] for each in run_json(*args)["findings"]]


def test_the_manuals_example_is_current():
    page = ROOT / "docs" / "command-line.md"
    example = re.search(r"```\n\$ cdk8s-gpu (check .*)\n((?s:.*?))```", page.read_text())
    printed = click.unstyle(on_a_terminal(*shlex.split(example[1])))
    assert_current(page, example, printed)


def test_the_table_groups_like_nodes_and_gives_the_reason_for_each_gap_that_was_not_meant():
    lines = run(*CHECK).stdout.splitlines()
    assert [re.split("  +", line) for line in lines[:4]] == [
        ["DaemonSet", "inference", "training", "system"],
        ["", "12 nodes, NVIDIA", "2 nodes, NVIDIA", "1 node, no accelerator"],
        ["nfd-worker", "yes", "no (1)", "yes"],
        ["nvidia-plugin", "yes", "no (2)", "no"],
    ]
    assert lines[5] == f"(1) It does not tolerate the taint {TAINT}."
    assert lines[6].endswith(f"but DaemonSet kube-system/nfd-worker does not tolerate the taint {TAINT}.")
    assert lines[8] == "agents.yaml:2: error unwritten-label: DaemonSet kube-system/nvidia-plugin"
    assert lines[-2:] == ["From the nodes: platform eks, Kubernetes 1.34.", "2 errors and 0 warnings in 3 objects."]


def test_a_pool_whose_nodes_differ_gets_a_column_for_each_kind():
    names = [f"ip-10-0-0-{index}.us-west-2.compute.internal" for index in range(3)]
    given(nodes=[gpu_node(name, {POOL: "gpu"}, [TAINT] * (name == names[2])) for name in names])
    assert re.split("  +", run(*CHECK).stdout.splitlines()[0])[1:] == ["gpu: ip-10-0-0-0 +1", "gpu: ip-10-0-0-2"]


def test_many_pools_that_get_the_same_share_a_column():
    given([daemon_set()], [cpu_node(f"n{index}", {POOL: f"pool-{index}"}) for index in range(20)])
    assert [re.split("  +", line) for line in run(*CHECK).stdout.splitlines()[:3]] == [
        ["DaemonSet", "pool-0, pool-1, pool-10 and 17 more"],
        ["", "20 nodes, no accelerator"],
        ["agent", "yes"],
    ]


def test_many_pools_that_differ_make_several_tables_that_fit_the_width():
    agents = [daemon_set(f"agent-{index}", nodeSelector={POOL: f"pool-{index}"}) for index in range(12)]
    given(agents, [cpu_node(f"n{index}", {POOL: f"pool-{index}"}) for index in range(12)])
    printed = run(*CHECK).stdout
    assert max(map(len, printed.splitlines())) <= 120
    assert len(set(re.findall(r"pool-\d+", printed))) == printed.count("yes") == 12


def test_what_is_not_known_is_a_maybe_and_no_error():
    given(nodes=[node("metal")])
    result = run(*CHECK)
    assert "maybe (1)" in result.stdout
    assert result.exit_code == 0
    assert run_json(*CHECK[1:])["placement"]["kube-system/nvidia-plugin"] == []


def test_a_node_where_nfd_found_no_gpu_stays_so_when_fresh():
    given(nodes=[node("metal", {f"{NFD}kernel-version.major": "6"})])
    for fresh in ([], ["--fresh-nodes"]):
        assert re.search(r"^nvidia-plugin +no$", run(*CHECK, *fresh).stdout, re.MULTILINE)


def test_json():
    report = run_json(*CHECK[1:])
    assert list(report) == ["findings", "placement"]
    assert report["placement"]["kube-system/nvidia-plugin"] == sorted(f"inference-{index}" for index in range(12))
    first, second = report["findings"]
    assert first.pop("problem").startswith("On nodes training-0 and training-1 it needs the label")
    assert first == {
        "check": "unwritten-label",
        "severity": "error",
        "object": "DaemonSet kube-system/nvidia-plugin",
        "remedy": f"Add a toleration for the taint {TAINT} to DaemonSet kube-system/nfd-worker.",
        "file": "agents.yaml",
        "line": 2,
    }
    assert (second["check"], second["remedy"]) == ("uncovered-node", first["remedy"])
    assert run_json("agents.yaml") == {"findings": [], "placement": {}}


def test_markdown():
    lines = run(*CHECK, "--format", "markdown").stdout.splitlines()
    assert lines[2].startswith("**2 errors and 0 warnings in 3 objects.**")
    assert "| `nvidia-plugin` | yes | no (2) | no |" in lines
    assert "- **error** `unwritten-label`: `DaemonSet kube-system/nvidia-plugin` at `agents.yaml:2`" in lines


def test_text_from_the_input_stays_text():
    given([daemon_set("a|b\x1b[2J\n::error::`c`", tolerations=ANY_TAINT, nodeSelector={"<img> @all [x](y)": ""})])
    for output in ("text", "markdown"):
        printed = run(*CHECK, "--format", output, color=True).stdout
        assert "\x1b[2J" not in printed
        assert "\n::error" not in printed
    assert r"\<img\> @&#8203;all \[x\](y)" in printed
    rows = [line for line in printed.splitlines() if line.startswith("|")]
    assert {len(re.findall(r"(?<!\\)\|", row)) for row in rows} == {5}


def test_props_are_named_only_for_the_output_of_an_app():
    for path in ("agents.yaml", "prod/1-agents/agents.yaml"):
        write_yaml(Path(path), [daemon_set(priorityClassName=None), nvidia(nodeSelector={})])
    assert "props" not in run("check", "agents.yaml", "--platform", "eks-bottlerocket").stdout
    assert "(props: `priority_class_name`)." in run("check", "prod", "--format", "markdown").stdout


@pytest.mark.parametrize("output", ["text", "json", "markdown"])
def test_errors_give_status_1_and_warnings_0(output):
    assert run(*CHECK, "--format", output).exit_code == 1
    given([daemon_set(priorityClassName=None)])
    result = run(*CHECK, "--format", output)
    assert (result.exit_code, "agent-priority" in result.stdout) == (0, True)


def test_fresh_nodes_show_what_old_labels_hide():
    given(nodes=[gpu_node(labels={NVIDIA_LABEL: "true"}, taints=[TAINT])])
    assert checks(*CHECK[1:]) == ["idle-agent"]  # NFD's worker.
    assert checks(*CHECK[1:], "--fresh-nodes") == ["unwritten-label", "uncovered-node", "idle-agent"]


def test_options_win_over_what_the_nodes_say():
    given([gcm(), daemon_set(container=GRPC)], [node("a", {INSTANCE_TYPE: "e2-small"}, kubeletVersion="v1.23.6-gke.1")])
    assert set(checks(*CHECK[1:])) == {"host-port", "grpc-probe"}
    assert checks(*CHECK[1:], "--platform", "GENERIC", "--kubernetes", "v1.24.3") == []


def test_a_missing_fact_is_named_and_then_used():
    given([daemon_set(namespace=None)])
    skipped = "Checks that need --nodes, --kubernetes or --namespace were skipped."
    assert skipped in run("check", "agents.yaml", "--platform", "gke").stdout
    assert checks("agents.yaml", "--platform", "gke", "--namespace", "gpu") == ["priority-quota"]
    assert list(run_json(*CHECK[1:], "--namespace", "gpu")["placement"]) == ["gpu/agent"]


def test_waive():
    assert checks(*CHECK[1:], "--waive", "uncovered-node", "--waive", "host-port") == ["unwritten-label"]
    assert run(*CHECK, "--waive", "unwritten-label").exit_code == 0


def test_clusters_are_checked_apart():
    write_yaml(Path("dist/a/1-agents/agent.yaml"), [daemon_set()])
    write_yaml(Path("dist/b/1-agents/agent.yaml"), [daemon_set(priorityClassName=None)])
    report = run_json("dist", "--nodes", "nodes.json")
    assert [(each["check"], each["file"]) for each in report["findings"]] == [
        ("agent-priority", "dist/b/1-agents/agent.yaml")
    ]
    assert list(report["placement"]) == ["dist/a:kube-system/agent", "dist/b:kube-system/agent"]
    assert run("check", "dist").stdout.startswith("== dist/b\n")


def on_a_terminal(*args):
    reader, terminal = pty.openpty()
    printed = b""
    with subprocess.Popen([COMMAND, *args], stdout=terminal):
        os.close(terminal)
        with contextlib.suppress(OSError):  # Linux ends a terminal with an error.
            while chunk := os.read(reader, 65536):
                printed += chunk
    os.close(reader)
    return printed.decode().replace("\r\n", "\n")


def test_colour_is_for_terminals_only(monkeypatch):
    assert "\x1b[31m" in on_a_terminal(*CHECK)
    assert "\x1b" not in run(*CHECK).stdout
    monkeypatch.setenv("NO_COLOR", "1")
    plain = on_a_terminal(*CHECK)
    assert "2 errors" in plain
    assert "\x1b" not in plain


WATCHED = """
import atexit, sys
seen = set()
risky = ("subprocess.", "socket.connect", "socket.get", "os.exec", "os.fork", "os.posix_spawn", "os.system")
sys.addaudithook(lambda event, args: event.startswith(risky) and seen.add(event))
atexit.register(lambda: print(sorted(seen | {"cdk8s", "jsii", "pydantic"} & set(sys.modules)), file=sys.stderr))
from cdk8s_gpu.cli import main
main()
"""


@pytest.mark.parametrize(
    ("args", "status", "seen"),
    [(CHECK, 1, ["pydantic"]), (["images", "agents.yaml"], 0, ["pydantic"]), (["--help"], 0, [])],
)
def test_it_starts_no_process_contacts_nothing_and_loads_little(args, status, seen):
    result = subprocess.run([sys.executable, "-c", WATCHED, *args], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (status, f"{seen}\n")
