"""The input that `verify` takes and refuses, and its three formats."""

import json
import re
import shutil

import pytest
import yaml

from cdk8s_gpu.analysis.verify import CHECKS, listing
from cdk8s_gpu.cli.report.github import SUMMARY_BYTES
from tests.support.checking import container_of, daemon_set, run, run_json
from tests.support.docs import assert_current
from tests.support.dumps import NOW, Dump
from tests.support.live import GPU, GROUP, HEALTH, PLUGIN, SECRET, faults, node_conditions, pod_status, verify
from tests.support.tools import ROOT


@pytest.fixture(params=["whole", "in pieces"])
def path(request, tmp_path, monkeypatch):
    """A live file, for each of the two ways in which one is read."""
    if request.param == "in pieces":
        monkeypatch.setattr(listing, "STREAM_FROM_BYTES", 0)
        monkeypatch.setattr(listing, "_PIECE", 2_000)
    return tmp_path / "live.json"


def refusal(folder, live, **options):
    result = run("verify", folder, "--live", live, **options)
    assert (result.exit_code, result.stdout) == (2, "")
    assert SECRET not in result.stderr
    return result.stderr


def as_three_lists(dump):
    kinds = ("Pod", "Node", "DaemonSet")
    return "".join(json.dumps({"apiVersion": "v1", "items": dump.all(kind), "kind": "List"}) for kind in kinds)


@pytest.mark.parametrize(
    "saved",
    [
        lambda dump: dump.text().encode(),
        lambda dump: dump.text().replace("\n", "\r\n").encode("utf-8-sig"),
        lambda dump: dump.text().encode("utf-16"),
        lambda dump: as_three_lists(dump).encode(),
        lambda dump: yaml.safe_dump(json.loads(dump.text())).encode(),
    ],
)
def test_the_file_is_read_however_it_was_saved(folder, dump, path, saved):
    dump.advertise("training-2", {GPU: "28"})
    path.write_bytes(saved(dump))
    report = json.loads(run("verify", folder, "--live", path, "--format", "json").stdout)
    assert (faults(report), report["as_of"]) == ({"resource-count": ["training-2"]}, NOW)


def test_a_nodes_finding_has_its_line_and_the_keys_that_check_gives(folder, dump, path):
    dump.advertise("training-2", {})
    path.write_text(dump.text())
    (finding,) = json.loads(run("verify", folder, "--live", path, "--format", "json").stdout)["findings"]
    assert '"name": "training-2"' in dump.text().splitlines()[finding["line"] + 3]
    of_check = run_json("-", input=json.dumps(daemon_set(container={"ports": [{"containerPort": 0}]})))["findings"][0]
    assert finding.keys() >= of_check.keys()


def test_a_file_that_is_cut_anywhere_is_refused(folder, dump, path):
    text = dump.text()
    for end in (*range(40, len(text), len(text) // 7), text.rindex("]"), text.rindex("]") - 5, len(text) - 2):
        path.write_text(text[:end])
        assert "may have been cut short" in refusal(folder, path)


def test_yaml_that_is_cut_between_objects_is_refused(folder, dump):
    text = yaml.safe_dump(json.loads(dump.text()))
    assert "may have been cut short" in refusal(folder, "-", input=text[: text.rindex("\n- apiVersion")])


def rename_nodes(dump):
    for node in dump.all("Node"):
        node["metadata"]["name"] += "-other"


def drop(dump, *endings):
    dump.remove(lambda item: item["metadata"]["name"].endswith(endings))


def rename_pools(dump):
    for node in dump.all("Node"):
        node["metadata"]["labels"][GROUP] += "-other"


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda dump: dump.remove(lambda item: True), "no nodes, no DaemonSets and no pods"),
        (lambda dump: dump.remove(lambda item: item["metadata"]["name"].startswith(f"{PLUGIN}-")), "none of them"),
        (lambda dump: dump.items.remove(dump.one("Node", "training-0")), "1 node that it does not list (training-0)"),
        (lambda dump: drop(dump, "training-0", "training-1"), "counts 3 pods, and the file has 1"),
        (lambda dump: drop(dump, f"{HEALTH}-training-0", f"{HEALTH}-training-1"), "only some of the cluster's"),
        (lambda dump: drop(dump, "-training-1"), "it has no pods of training-1"),
        (rename_nodes, "another cluster's"),
        (rename_pools, "is in a declared pool"),
        (lambda dump: dump.all("Pod")[0].update(status=SECRET), "is not as the API server gives it"),
        (lambda dump: dump.all("Node")[0]["metadata"].update(creationTimestamp="noon"), "Node system-0 is not as"),
        (lambda dump: container_of(dump.all("DaemonSet")[0])["env"][-1].update(value=[SECRET]), "is not as the API"),
    ],
)
def test_a_partial_or_spoilt_file_is_refused(folder, dump, spoil, said):
    spoil(dump)
    assert said in refusal(folder, "-", input=dump.text())


@pytest.mark.parametrize("gone", ["training-1", f"{HEALTH}-training-1"])
def test_what_may_have_gone_between_kubectls_requests_is_not_verified(folder, dump, gone):
    drop(dump, gone)
    report = verify(folder, dump.text())
    assert report["findings"] == []
    assert f"1 pod that the status of DaemonSet kube-system/{HEALTH} counts" in str(report["unverified"])


def test_the_pods_of_leaving_nodes_may_be_gone(folder, dump):
    for name in ("training-0", "training-1"):
        dump.one("Node", name)["spec"]["taints"].append({"key": "karpenter.sh/disrupted", "effect": "PreferNoSchedule"})
        drop(dump, f"-{name}")
    assert verify(folder, dump.text())["findings"] == []


@pytest.mark.parametrize("limit", [2, "50%"])
def test_the_pods_that_a_rollout_replaces_at_once_may_be_gone(folder, dump, limit):
    live = dump.one("DaemonSet", HEALTH)
    live["metadata"]["generation"] = 2
    dump.pod(HEALTH, "training-2")["metadata"]["deletionTimestamp"] = NOW
    live["spec"]["updateStrategy"] = {"rollingUpdate": {"maxUnavailable": limit}}
    drop(dump, f"{HEALTH}-training-0", f"{HEALTH}-training-1")
    assert verify(folder, dump.text())["findings"] == []


def test_one_unlisted_pod_does_not_excuse_more(folder, dump):
    dump.one("DaemonSet", HEALTH)["status"]["numberReady"] = 2
    drop(dump, f"{HEALTH}-training-0", f"{HEALTH}-training-1")
    assert faults(verify(folder, dump.text())) == {"missing-agent": ["training-0", "training-1"]}


def test_another_cluster_is_refused(folder, dump):
    assert "none of the manifests' DaemonSets" in refusal(ROOT / "dist/amd-managed", "-", input=dump.text())
    other = Dump(ROOT / "dist/gke")
    for node in other.all("Node"):
        node["metadata"]["labels"]["cloud.google.com/gke-nodepool"] = "pool"
    assert "its nodes are on gke, and the manifests are for eks" in refusal(folder, "-", input=other.text())


def test_bad_arguments_are_refused(folder, dump):
    assert "Give one cluster's folder" in refusal(ROOT / "dist", "-", input=dump.text())
    assert "no DaemonSet to verify" in refusal(next(folder.glob("*/configmap_*")), "-", input=dump.text())
    assert "Standard input cannot hold both" in refusal("-", "-")
    assert "there is no such file" in refusal(folder, folder / "live.json")
    assert "this is plain text" in refusal(folder, "-", input=f"NAME STATUS\n{SECRET} Ready\n")
    assert "stale-image" in run("verify", folder, "--live", "-", "--waive", "stale-images").stderr


@pytest.mark.parametrize("output_format", ["text", "markdown"])
def test_text_from_the_cluster_stays_text(folder, dump, output_format):
    raised = {"type": "GcmSmiEccProblem", "status": "True", "reason": "<b>\n::error::\x1b[2J", "message": SECRET}
    dump.one("Node", "training-0")["status"]["conditions"].append(raised)
    printed = run("verify", folder, "--live", "-", "--format", output_format, input=dump.text()).stdout
    assert "GcmSmiEccProblem is True" in printed
    assert not any(text in printed for text in (SECRET, "\x1b", "\n::error"))
    assert ("<b>" in printed) == (output_format == "text")


def test_one_fault_on_many_nodes_is_one_finding(folder, dump):
    for index in range(3):
        dump.advertise(f"training-{index}", {GPU: "8"})
    (finding,) = verify(folder, dump.text())["findings"]
    assert finding["problem"].startswith("On nodes training-0, training-1 and training-2: ")


def test_markdown_says_what_it_left_out(folder, dump):
    raised = {f"{'Long' * 1000}{index}Problem": "True" for index in range(300)}
    dump.one("Node", "training-0")["status"]["conditions"] = node_conditions(NOW, **raised)
    printed = run("verify", folder, "--live", "-", "--format", "markdown", input=dump.text()).stdout
    assert SUMMARY_BYTES * 0.98 < len(printed) <= SUMMARY_BYTES
    shown = printed.count("- **warning** `health-condition`")
    assert 0 < shown < 300
    assert f"size limit: {300 - shown} warnings" in printed.splitlines()[-1]


def test_the_manuals_output_is_current(folder, dump, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(folder, "dist/prod")
    dump.advertise("training-1", {GPU: "28"})
    pod = dump.pod(HEALTH, "training-2")
    pod["status"] = pod_status(pod, "ImagePullBackOff") | {"phase": "Pending"}
    (tmp_path / "live.json").write_text(dump.text())
    found = re.search(r"^\$ cdk8s-gpu (.*)\n((?s:.*?))```", (ROOT / "docs/verify.md").read_text(), re.MULTILINE)
    assert_current(ROOT / "docs/verify.md", found, run(*found[1].split()).stdout)


def test_the_manual_has_each_check():
    page = (ROOT / "docs/verify.md").read_text()
    assert [name for name in CHECKS if f"\n| `{name}` |" not in page] == []
