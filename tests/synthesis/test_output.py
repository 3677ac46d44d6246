"""What GpuApp writes, where, and what it leaves alone."""

import io
import re
import shutil
import sys

import cdk8s
import pytest
from click.testing import CliRunner

from cdk8s_gpu import (
    AmdGpuOperator,
    ConfigError,
    FeatureDiscovery,
    FeatureDiscoveryProps,
    GpuApp,
    GpuCluster,
    GpuHealthDaemonSet,
    GpuHealthProps,
    WorkloadProps,
    platforms,
)
from cdk8s_gpu.cli import main
from cdk8s_gpu.output import progress
from tests.support.files import tree
from tests.support.rendering import Objects, render

DAEMON_SET = "lab/1-agents/daemonset_kube-system_gcm-health-checks.yaml"


def synth(folder, *constructs, id="lab", **facts):
    app = GpuApp(folder)
    cluster = GpuCluster(app, id, **facts)
    for index, construct in enumerate(constructs):
        construct(cluster, str(index))
    app.synth()
    return tree(folder)


def grpc_probed(**more):
    master = WorkloadProps(liveness_probe={"grpc": {"port": 8080}}, **more)
    return lambda scope, id: FeatureDiscovery(scope, id, FeatureDiscoveryProps(version="v0.15.4", master=master))


def own(kind, name, api_version="v1"):
    return lambda scope, id: cdk8s.ApiObject(scope, id, api_version=api_version, kind=kind, metadata={"name": name})


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    constructs = (FeatureDiscovery, AmdGpuOperator, GpuHealthDaemonSet)
    platform = platforms.TALOS.replace(priority_quota=True)
    files = synth(tmp_path_factory.mktemp("stack"), *constructs, platform=platform, namespace="gpu")
    return {path: Objects(text.decode()) for path, text in files.items() if path.endswith(".yaml")}


def test_each_file_is_one_document(stack):
    assert all(len(each) == 1 and each.text.startswith("---\n") for each in stack.values())


def test_objects_go_in_the_stage_that_can_take_them(stack):
    def kinds(stage):
        return {each[0]["kind"] for path, each in stack.items() if f"/{stage}/" in path}

    assert kinds("0-cluster") == {"CustomResourceDefinition", "Namespace", "ResourceQuota", "RuntimeClass"}
    assert kinds("2-config") == {"DeviceConfig", "NodeFeatureRule"}
    assert {"Certificate", "DaemonSet", "Issuer"} <= kinds("1-agents")


def test_the_first_stage_is_one_sync_wave_and_the_other_two_share_the_last(stack):
    for path, (each,) in stack.items():
        wave = "0" if "/0-cluster/" in path else "1"
        assert each["metadata"]["annotations"]["argocd.argoproj.io/sync-wave"] == wave


def test_a_crd_or_namespace_that_is_dropped_from_the_output_is_not_pruned(stack):
    for (each,) in stack.values():
        annotations = each["metadata"]["annotations"]
        options = annotations.get("argocd.argoproj.io/sync-options", "").split(",")
        precious = each["kind"] in ("CustomResourceDefinition", "Namespace")
        assert ({"Prune=false", "Delete=false"} <= set(options)) == precious
        assert (annotations.get("kustomize.toolkit.fluxcd.io/prune") == "disabled") == precious
        assert ("ServerSideApply=true" in options) == (each["kind"] == "CustomResourceDefinition")


def test_a_users_own_sync_wave_is_kept():
    objects = render((GpuHealthDaemonSet, GpuHealthProps(annotations={"argocd.argoproj.io/sync-wave": "7"})))
    assert objects.workload()["metadata"]["annotations"]["argocd.argoproj.io/sync-wave"] == "7"


def test_a_users_cluster_scoped_object_gets_no_namespace():
    (priority,) = render(own("PriorityClass", "gpu", "scheduling.k8s.io/v1"))
    assert "namespace" not in priority["metadata"]


def test_objects_that_look_alike_get_files_of_their_own(tmp_path):
    names = ["a:b", "a_b", "A-b", "a-b", "../a", "x" * 253, "x" * 252 + "y"]
    roles = [own("ClusterRole", name, "rbac.authorization.k8s.io/v1") for name in names]
    files = synth(tmp_path, *roles, own("Thing", "a", "one.example/v1"), own("Thing", "a", "two.example/v1"))
    files = [path for path in files if path.endswith(".yaml")]
    assert len({path.lower() for path in files}) == len(names) + 2
    assert all(re.fullmatch(r"lab/1-agents/[\w.%-]+\.yaml", path) for path in files)


def test_an_unchanged_cluster_is_not_rewritten(tmp_path):
    synth(tmp_path, GpuHealthDaemonSet)
    before = (tmp_path / DAEMON_SET).stat()
    synth(tmp_path, GpuHealthDaemonSet)
    assert (tmp_path / DAEMON_SET).stat().st_ino == before.st_ino


def test_a_good_run_removes_its_own_stale_files_and_nothing_else(tmp_path):
    generated = synth(tmp_path, GpuHealthDaemonSet, FeatureDiscovery)
    mine = {
        "README.md": b"a",
        "other/1-agents/mine.yaml": b"b",
        "lab/kustomization.yaml": b"c",
        "lab/2-config/mine.yaml": b"d",
        "lab/1-agents/my-copy.yaml": generated[DAEMON_SET],
    }
    for path, content in mine.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(content)
    fresh = synth(tmp_path.with_name("fresh"), GpuHealthDaemonSet, id="renamed")
    assert synth(tmp_path, GpuHealthDaemonSet, id="renamed") == fresh | mine


def test_stale_files_go_though_git_gave_them_crlf(tmp_path):
    for path, content in synth(tmp_path, GpuHealthDaemonSet).items():
        (tmp_path / path).write_bytes(content.replace(b"\n", b"\r\n"))
    assert synth(tmp_path, FeatureDiscovery) == synth(tmp_path / "fresh", FeatureDiscovery)


@pytest.mark.parametrize("empty_clusters", [[], ["lab"], ["other"]])
def test_an_app_that_renders_nothing_does_not_empty_the_folder(tmp_path, empty_clusters):
    before = synth(tmp_path, GpuHealthDaemonSet)
    app = GpuApp(tmp_path)
    for id in empty_clusters:
        GpuCluster(app, id)
    with pytest.raises(ConfigError, match=r"renders no cluster.* delete lab there yourself"):
        app.synth()
    assert tree(tmp_path) == before
    shutil.rmtree(tmp_path / "lab")
    app.synth()
    assert tree(tmp_path) == {}


def test_all_errors_are_reported_together_and_no_file_changes(tmp_path):
    before = synth(tmp_path, GpuHealthDaemonSet)
    app = GpuApp(tmp_path)
    FeatureDiscovery(GpuCluster(app, "lab"), "nfd")
    for id in ("old", "older"):
        grpc_probed()(GpuCluster(app, id, kubernetes="1.23", namespace=id), "nfd")
    with pytest.raises(ConfigError, match=r"(?s)^2 errors; nothing was written.*old: error: \[grpc-probe\].*older: "):
        app.synth()
    assert tree(tmp_path) == before


def test_a_warning_goes_to_standard_error_and_stops_nothing(capsys):
    assert render((GpuHealthDaemonSet, GpuHealthProps(priority_class_name=False))).workload()
    out, err = capsys.readouterr()
    assert (out, err.partition("]")[0]) == ("", "test: warning: [agent-priority")


@pytest.mark.parametrize("where", ["cluster", "workload"])
def test_what_is_waived_at_synthesis_passes_check_too(tmp_path, where):
    waive = {where: {"waive": {"grpc-probe": "the gate is on"}}}
    files = synth(tmp_path, grpc_probed(**waive.get("workload", {})), kubernetes="1.23", **waive.get("cluster", {}))
    assert b"the gate is on" in files["lab/1-agents/deployment_kube-system_node-feature-discovery-master.yaml"]
    assert CliRunner().invoke(main, ["check", str(tmp_path), "--kubernetes", "1.23"]).exit_code == 0


@pytest.mark.parametrize("id", ["..", ".", "../up", "/etc", "a/b", "a\\b", "", ".hidden", "a\n", "C:", "é", None])
def test_a_cluster_id_cannot_lead_outside_the_folder(tmp_path, id):
    with pytest.raises(ConfigError, match="cannot name a folder"):
        GpuCluster(GpuApp(tmp_path), id)


def test_nor_can_a_plain_charts_id(tmp_path):
    app = GpuApp(tmp_path / "dist")
    GpuHealthDaemonSet(cdk8s.Chart(app, ".."), "health")
    with pytest.raises(ConfigError, match="cannot name a folder"):
        app.synth()
    assert tree(tmp_path) == {}


def test_nor_can_a_link(tmp_path):
    (tmp_path / "dist").mkdir()
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "dist" / "lab").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(ConfigError, match="is a link or a file"):
        synth(tmp_path / "dist", GpuHealthDaemonSet)
    assert tree(tmp_path) == {}


def test_ids_that_differ_only_in_case_are_refused():
    app = GpuApp()
    GpuCluster(app, "lab"), GpuCluster(app, "Lab")
    with pytest.raises(ConfigError, match="would share a folder"):
        app.synth_yaml()


def test_publish_does_to_its_target_what_synth_does(tmp_path):
    synth(tmp_path / "dist", FeatureDiscovery, id="old")
    (tmp_path / "dist" / "README.md").write_bytes(b"mine")
    built = synth(tmp_path / "build", GpuHealthDaemonSet)
    assert CliRunner().invoke(main, ["publish", str(tmp_path / "build"), str(tmp_path / "dist")]).exit_code == 0
    assert tree(tmp_path / "dist") == built | {"README.md": b"mine"}


def test_publish_refuses_to_empty_its_target(tmp_path):
    before = synth(tmp_path / "dist", GpuHealthDaemonSet)
    (tmp_path / "build").mkdir()
    assert CliRunner().invoke(main, ["publish", str(tmp_path / "build"), str(tmp_path / "dist")]).exit_code == 2
    assert tree(tmp_path / "dist") == before


@pytest.mark.parametrize(("terminal", "long"), [(True, True), (True, False), (False, True)])
def test_progress_shows_only_in_a_long_run_on_a_terminal(tmp_path, monkeypatch, terminal, long):
    stream = type("Stream", (io.StringIO,), {"isatty": lambda self: terminal})()
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0 if long else 3600)
    synth(tmp_path, GpuHealthDaemonSet)
    shown = stream.getvalue()
    if terminal and long:
        assert list(dict.fromkeys(re.findall(r"(\w+) clusters:", shown))) == ["Building", "Checking", "Writing"]
        assert re.search(r"\r +\r\Z", shown), "the bar is erased"
    else:
        assert shown == ""
