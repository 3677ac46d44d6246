"""What holds for all checks, and the page that is made from them."""

import copy
import json
import os
import random
import re
import textwrap
from pathlib import Path

import pytest

from cdk8s_gpu import ConfigError, NodePool, platforms
from cdk8s_gpu.agents.catalogue import known_agents
from cdk8s_gpu.analysis.checks import CHECKS
from cdk8s_gpu.analysis.images import images_in
from cdk8s_gpu.analysis.reading.inputs import read_manifests
from tests.support.checking import daemon_set, findings, nvidia, the_finding
from tests.support.docs import after, assert_current
from tests.support.tools import ROOT

PAGE = ROOT / "docs" / "checks.md"
MARK = "<!-- What follows is written by `make docs` from constructs/cdk8s_gpu/analysis/checks. -->\n"
POOLS = [
    NodePool("nvidia", accelerator="nvidia", gpu_count=2, taints=["dedicated=ml:NoSchedule"]),
    NodePool("amd", pci_ids=["1002:74a1"]),
    NodePool("other"),
]


def example(name):
    return [each.body for each in read_manifests([ROOT / "dist" / name])]


def reference():
    lines = ["", "## The checks"]
    for name, check in CHECKS.items():
        text = f"**{check.usually.capitalize()}:** {check.finds}. {' '.join(check.details.split())}"
        text += f" **Fix:** {check.remedy}"
        lines += ["", f"### {name}", "", textwrap.fill(text, 120, break_on_hyphens=False, break_long_words=False)]
    return "\n".join(lines) + "\n"


def test_the_page_of_checks_is_current():
    assert_current(PAGE, after(MARK, PAGE), reference())


@pytest.mark.parametrize("name", CHECKS)
def test_each_check_is_described_and_tested(name):
    check = CHECKS[name]
    assert all((check.finds, check.remedy, check.details))
    if name.startswith("readiness-"):  # An agent's folder finds all of these, and its tests are with that agent's.
        assert any(added.name == name for added in known_agents().checks)
        return
    tests = Path(__file__).with_name(f"test_{name.replace('-', '_')}.py").read_text()
    assert set(re.findall(r"def test_(fires|is_silent|remedy_clears_it)", tests)) == {
        "fires",
        "is_silent",
        "remedy_clears_it",
    }


def test_all_findings_come_together_with_errors_first():
    manifests = [daemon_set("a", priorityClassName=None), daemon_set("b", restartPolicy="Never", image="")]
    assert [(each.severity, each.identity[2]) for each in findings(None, manifests)] == [
        ("error", "b"),
        ("error", "b"),
        ("warning", "a"),
    ]


def test_a_waiver_covers_one_check_of_one_object():
    waived, other = (daemon_set(name, priorityClassName=None, image="k8s.gcr.io/a") for name in ("waived", "other"))
    waived["metadata"]["annotations"] = {"waive.cdk8s-gpu/agent-priority": "best effort", "deprecated-field": "no"}
    assert {(each.check, each.identity[2]) for each in findings(None, [waived, other])} == {
        ("deprecated-field", "waived"),
        ("deprecated-field", "other"),
        ("agent-priority", "other"),
    }


@pytest.mark.parametrize("side", [0, 1])
def test_a_finding_about_two_objects_is_waived_on_either(side):
    pair = [nvidia("one"), nvidia("two")]
    assert the_finding(None, pair).check == "second-plugin"
    pair[side]["metadata"]["annotations"] = {"waive.cdk8s-gpu/second-plugin": "while we migrate"}
    assert findings(None, pair) == []


def test_a_workload_is_held_to_its_own_platform():
    manifests = [daemon_set(name, namespace="gpu") for name in ("here", "there")]
    found = findings(None, manifests, platform=platforms.EKS, workload_platforms={("gpu", "there"): platforms.GKE})
    assert [(each.check, each.identity) for each in found] == [("priority-quota", ("DaemonSet", "gpu", "there"))]


def test_the_input_is_left_unchanged():
    manifests = [*example("k3s"), *example("amd-managed"), *example("gke"), daemon_set(tolerations=None)]
    before = json.dumps(manifests)
    assert findings(None, manifests, platform=platforms.GKE, kubernetes=(1, 23), nodes=POOLS)
    assert json.dumps(manifests) == before


def places(data):
    for key in range(len(data)) if isinstance(data, list) else data if isinstance(data, dict) else ():
        yield data, key
        yield from places(data[key])


@pytest.mark.parametrize("name", ["k3s", "amd-managed", "gke", "legacy", "openshift"])
def test_a_field_of_any_type_gives_findings_or_a_clear_error(name):
    rng = random.Random(name)
    manifests = copy.deepcopy(example(name))
    spots = [spot for each in manifests if each["kind"] != "CustomResourceDefinition" for spot in places(each)]
    outcomes = set()
    for holder, key in rng.sample(spots, min(len(spots), int(os.environ.get("MUTATIONS", "120")))):
        kept = holder[key]
        holder[key] = rng.choice([None, "", "{[", 0, -1.5, True, [], {}, [None], [[]], ["a"], [{}], {"a": []}])
        try:
            images_in(manifests, known_agents())
            findings(None, manifests, platform=platforms.OPENSHIFT, kubernetes=(1, 23), nodes=POOLS)
            outcomes.add("checked")
        except ConfigError as error:
            assert re.search(r"Give .*\.$|quote it\.$", str(error))
            outcomes.add("refused")
        holder[key] = kept
    assert outcomes == {"checked", "refused"}
