import json

import pytest
import yaml
from click.testing import CliRunner

from cdk8s_gpu.cli import main
from tests.support.diffing import thing, workload
from tests.support.edits import MAIN, POD, edited
from tests.support.tools import upstream

PLUGIN = {"image": "nvcr.io/nvidia/k8s-device-plugin:v0.20.0"}
TAINTED = {"key": "dedicated", "value": "ml", "effect": "NoSchedule"}


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write(tmp_path):
    def write(name, *manifests):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(yaml.safe_dump_all(manifests))
        return name

    return write


@pytest.fixture
def nodes(write):
    def node(name, instance_type, *taints):
        labels = {"node.kubernetes.io/instance-type": instance_type}
        return edited(thing("v1", "Node", name, None, spec={"taints": list(taints)}), "metadata/labels", labels)

    listed = node("gpu-0", "p5.48xlarge"), node("gpu-1", "p5.48xlarge", TAINTED), node("cpu-0", "m5.large")
    return "--nodes", write("nodes.yaml", *listed)


def run(*arguments, **options):
    return CliRunner().invoke(main, ["diff", *map(str, arguments)], catch_exceptions=False, **options)


def report(*arguments):
    result = run(*arguments, "--format", "json")
    assert result.stdout, result.stderr
    return result.exit_code, json.loads(result.stdout)


def everywhere(name="agent", **options):
    return workload(name, tolerations=[{"operator": "Exists"}], **options)


def accepting(text):
    return edited(thing("v1", "ServiceAccount"), "metadata/annotations", {"cdk8s-gpu/accept-losses": text})


def test_the_same_objects_in_another_format_are_no_change(write):
    old = write("old.yaml", workload("a"), workload("b"))
    piped = json.dumps({"apiVersion": "v1", "kind": "List", "items": [workload("b"), workload("a")]})
    result = run(old, "-", input=piped)
    assert (result.exit_code, result.output) == (0, "No changes.\n")


def test_text_tells_effects_fields_privileges_and_lost_nodes(write, nodes):
    old = write("old.yaml", everywhere(), thing("v1", "ServiceAccount"))
    result = run(old, write("new.yaml", workload(hostPID=True)), *nodes)
    assert result.exit_code == 1
    assert result.output.splitlines() == [
        "lost      gpu/agent on 1 node (gpu-1)",
        "          it does not tolerate the taint dedicated=ml:NoSchedule",
        '          if that is intended, put "agent: REASON" in the annotation cdk8s-gpu/accept-losses of any object',
        "pods      agent restarts (2 pods)",
        "gains     2 of 3 nodes: agent: the host's processes",
        "",
        "restarts  DaemonSet gpu/agent",
        "          2 pods restart, 1 pod stops",
        "          gains: the host's processes",
        "          spec.template.spec.hostPID: added true",
        '          spec.template.spec.tolerations: removed [{"operator": "Exists"}]',
        "removed   ServiceAccount gpu/a",
        "",
        "2 objects: 1 to restart, 1 removed. 2 pods restart, 1 pod stops. 1 node loses an agent.",
    ]


def test_a_refused_update_exits_with_one(write):
    new = edited(workload(), "spec/selector/matchLabels/app", "other")
    detail = (
        "the API server refuses this update: spec.selector is immutable; "
        'spec.selector.matchLabels.app: "agent" -> "other"'
    )
    assert report(write("old.yaml", workload()), write("new.yaml", new)) == (
        1,
        {"changes": [{"object": "DaemonSet gpu/agent", "effect": "recreate", "detail": detail}], "lost": {}},
    )


@pytest.mark.parametrize(
    ("old", "new", "lost"),
    [
        ([everywhere()], [], {"gpu/agent": ["cpu-0", "gpu-0", "gpu-1"]}),
        ([everywhere()], [everywhere("renamed")], {}),
        ([everywhere()], [workload("renamed")], {"gpu/agent": ["gpu-1"]}),
        ([workload()], [workload("other", container={"image": "unrelated:v1"})], {"gpu/agent": ["cpu-0", "gpu-0"]}),
        ([workload(), workload("twin")], [workload("twin")], {"gpu/agent": ["cpu-0", "gpu-0"]}),
        ([everywhere(container=PLUGIN)], [], {"gpu/agent": ["gpu-0", "gpu-1"]}),
        (
            [everywhere(container=PLUGIN, namespace=None)],
            [everywhere("ours", container={"image": "corp.example/nvidia-gpu-device-plugin:v1"})],
            {},
        ),
    ],
)
def test_a_node_loses_an_agent_that_it_needs_unless_another_takes_its_place(write, nodes, old, new, lost):
    kept = thing("v1", "ServiceAccount")
    status, found = report(write("old.yaml", kept, *old), write("new.yaml", kept, *new), *nodes)
    assert (status, found["lost"]) == (1 if lost else 0, lost)


def test_an_unchanged_agent_is_lost_with_the_writer_of_its_label(write, nodes):
    worker = everywhere("worker", container={"command": ["nfd-worker"]})
    plugin = everywhere(container=PLUGIN, nodeSelector={"feature.node.kubernetes.io/pci-0302_10de.present": "true"})
    new = write("new.yaml", edited(worker, f"{POD}/tolerations", []), plugin)
    assert report(write("old.yaml", worker, plugin), new, *nodes)[1]["lost"]["gpu/worker"] == ["gpu-1"]
    assert "gpu/agent on 1 node (gpu-1)" in run("old.yaml", new, *nodes).output


@pytest.mark.parametrize(
    ("kind", "spec", "pods"),
    [
        ("DaemonSet", {}, "3 pods restart; "),
        ("DaemonSet", {"updateStrategy": {"type": "OnDelete"}}, "only when you delete it; spec"),
        ("Deployment", {"replicas": 2}, "2 pods restart; "),
        ("StatefulSet", {"replicas": 5, "updateStrategy": {"rollingUpdate": {"partition": 4}}}, "1 pod restarts; "),
    ],
)
def test_counts_the_pods_that_restart(write, nodes, kind, spec, pods):
    old = edited(everywhere(kind=kind), "spec", lambda found: found | spec)
    _, found = report(write("old.yaml", old), write("new.yaml", edited(old, f"{MAIN}/args", ["-v"])), *nodes)
    assert pods in found["changes"][0]["detail"]


@pytest.fixture
def fleets(write):
    for side, clusters in (("old", ("edited", "same", "gone")), ("new", ("edited", "same", "fresh"))):
        for cluster in clusters:
            write(f"{side}/{cluster}/1-agents/agent.yaml", workload(hostPID=(side, cluster) == ("new", "edited")))


def test_folders_are_compared_cluster_by_cluster(fleets, tmp_path):
    status, found = report("old/", tmp_path / "new")
    assert (status, [loss["key"] for loss in found["losses"]]) == (1, ["cluster@gone"])
    assert [(each["cluster"], each["effect"]) for each in found["changes"]] == [
        ("edited", "restarts"),
        ("fresh", "added"),
        ("gone", "removed"),
    ]
    assert (found["added_clusters"], found["removed_clusters"]) == (["fresh"], ["gone"])
    headings = [line for line in run("old", "new").output.splitlines() if "luster" in line.partition("  ")[0]]
    assert headings[:-1] == [
        *("Cluster gone", "New cluster: fresh", "Removed cluster: gone", "Cluster edited", "Cluster fresh (added)")
    ]


@pytest.mark.parametrize("old", ["old/same", "old/same/1-agents", "old/same/1-agents/agent.yaml", "flat.yaml", "one"])
def test_one_cluster_is_compared_with_another_whatever_they_are_called(fleets, write, old):
    write("flat.yaml", workload())
    write("one/only/1-agents/agent.yaml", workload())
    assert [each["effect"] for each in report(old, "new/edited")[1]["changes"]] == ["restarts"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("good.yaml", "new"), "Give one cluster's folder, such as new/edited"),
        (("old", "new", "--nodes", "nodes.yaml"), "--nodes describes one cluster, and there are 4"),
        (("-", "-"), "Standard input can be read only once"),
        (("good.yaml", "absent.yaml"), "absent.yaml"),
        (("empty.yaml", "good.yaml"), "empty.yaml: there are no Kubernetes objects"),
        (("good.yaml", "vacant"), "vacant: there are no Kubernetes objects"),
        (("vacant", "vacant"), "vacant: there are no Kubernetes objects"),
        (("-", "good.yaml"), "Check that the command before the pipe succeeded"),
        (("good.yaml", "unexplained.yaml"), "unexplained.yaml:1: the annotation cdk8s-gpu/accept-losses has the line"),
        (("good.yaml", "typed.yaml"), "typed.yaml:1: DaemonSet agent: spec.template.spec.hostPID is 'yes'"),
        (("good.yaml", "good.yaml", "--nodes", "good.yaml"), "there are no nodes"),
    ],
)
def test_bad_input_exits_with_two(fleets, write, nodes, arguments, message):
    write("good.yaml", workload())
    write("typed.yaml", workload(hostPID="yes"))
    write("empty.yaml")
    write("vacant/.gitkeep")
    write("unexplained.yaml", accepting("agent:"))
    result = run(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_field_of_the_wrong_type_can_be_mended(write):
    assert run(write("old.yaml", workload(hostPID="yes")), write("new.yaml", workload(hostPID=True))).exit_code == 0


def test_names_and_values_stay_text(write):
    old = thing("v1", "ConfigMap", "a|`b`\x1b[2J\n# c", data={"k": "1"})
    files = write("old.yaml", old), write("new.yaml", edited(old, "data/k", "<b>|@team`"))
    assert run(*files).output.splitlines()[0] == "updated   ConfigMap gpu/a|`b`\\x1b[2J\\n# c"
    assert run(*files, "--format", "markdown").output.splitlines() == [
        "**1 object: 1 updated.**",
        "",
        "| Effect | Object | Detail |",
        "| --- | --- | --- |",
        '| updated | `` ConfigMap gpu/a\\|`b`\\x1b[2J\\n# c `` | `` data.k: "1" -> "<b>\\|@team`" `` |',
    ]


def test_a_long_list_of_fields_is_whole_in_json_only(write):
    files = (write(f"{side}.yaml", thing("v1", "ConfigMap", data={f"k{n}": side for n in range(30)})) for side in "ab")
    assert "and 10 more fields" in run(*files).output
    assert report("a.yaml", "b.yaml")[1]["changes"][0]["detail"].count(" -> ") == 30


def test_an_empty_folder_is_a_first_install(write, fleets):
    write("vacant/.gitkeep")
    for new, count in (("new", 3), ("new/same", 1), (write("flat.yaml", workload()), 1)):
        status, found = report("vacant", new)
        assert (status, [change["effect"] for change in found["changes"]]) == (0, ["added"] * count)


def test_changes_of_labels_alone_are_one_line(write):
    objects = [thing("v1", "ServiceAccount"), thing("v1", "ConfigMap"), workload()]
    new = (edited(body, "metadata/labels", {"team": "ml"}) for body in objects)
    lines = run(write("old.yaml", *objects), write("new.yaml", *new)).output.splitlines()
    assert lines == ["labels    3 objects: only labels change (team)", "", "3 objects: 3 updated."]


@pytest.mark.parametrize("newcomer_first", [True, False])
def test_a_running_pod_keeps_its_host_port_and_the_newcomer_waits(write, nodes, newcomer_first):
    running, newcomer = (
        everywhere(name, container={"image": name, "ports": [{"containerPort": 9400, "hostPort": 9400}]})
        for name in ("zz", "aa")
    )
    old, new = write("old.yaml", running), [newcomer, running] if newcomer_first else [running, newcomer]
    result = run(old, write("new.yaml", *new), *nodes)
    assert (result.exit_code, result.output.splitlines()[0]) == (
        0,
        "pending   aa stays Pending: it wants host port 9400, which DaemonSet gpu/zz has (3 pods)",
    )
    critical = edited(newcomer, f"{POD}/priorityClassName", "system-node-critical")
    assert report(old, write("new.yaml", running, critical), *nodes)[1]["lost"].keys() == {"gpu/zz"}


@pytest.mark.parametrize(
    ("need", "pod"),
    [
        (thing("v1", "ServiceAccount"), {"serviceAccountName": "a"}),
        (thing("scheduling.k8s.io/v1", "PriorityClass", namespace=None, value=1), {"priorityClassName": "a"}),
        (thing("v1", "ConfigMap"), {"volumes": [{"name": "v", "configMap": {"name": "a"}}]}),
        (thing("v1", "Secret"), {"container": {"envFrom": [{"secretRef": {"name": "a"}}]}}),
    ],
)
def test_the_nodes_lose_an_agent_whose_pods_need_a_removed_object(write, nodes, need, pod):
    old = write("old.yaml", need, everywhere(**pod))
    new = write("new.yaml", edited(everywhere(**pod), f"{MAIN}/args", ["-v"]))
    status, found = report(old, new, *nodes)
    assert (status, found["lost"]) == (1, {"gpu/agent": ["cpu-0", "gpu-0", "gpu-1"]})
    assert found["changes"][0]["detail"].startswith("3 pods stop")
    without_nodes = run(old, new)
    assert (without_nodes.exit_code, f"its {need['kind']} a is removed" in without_nodes.output) == (1, True)
    status, found = report(old, write("new.yaml", everywhere(**pod)), *nodes)
    assert (status, found["lost"].keys()) == (1, {"gpu/agent"})  # The next new node gets no pod.


def test_an_annotation_accepts_a_loss_once(write, nodes):
    marker = accepting("other@gpu: Unrelated.\nagent: It moves into the image.")
    new = write("new.yaml", marker)
    assert run(write("old.yaml", everywhere()), new, *nodes).exit_code == 0
    assert run(write("old.yaml", everywhere(), marker), new, *nodes).exit_code == 1


def test_an_upgrade_of_upstreams_chart():
    status, found = report(
        *(upstream(f"helm-output/node-feature-discovery-{each}.yaml") for each in ("0.15.4", "0.19.0"))
    )
    changes = {each["object"].rpartition("/")[2]: each for each in found["changes"] if each["effect"] == "restarts"}
    assert status == 0
    assert sorted(changes) == [f"nfd-node-feature-discovery-{each}" for each in ("gc", "master", "worker")]
    assert "gains: host path /proc/swaps" in changes["nfd-node-feature-discovery-worker"]["detail"]
