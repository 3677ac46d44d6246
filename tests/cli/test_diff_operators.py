"""What `diff` says when an operator's resources change: nothing happens, operands restart, or GPU pods are evicted."""

import functools
import json
import re

import pytest
import yaml

from cdk8s_gpu import (
    AmdGpuOperator,
    AmdGpuOperatorProps,
    DeviceConfig,
    FeatureDiscovery,
    GpuApp,
    GpuCluster,
    Images,
    NodePool,
    NvidiaDriver,
    NvidiaGpuOperator,
    NvidiaGpuOperatorProps,
    NvidiaPlugin,
)
from tests.support.checking import NFD, NVIDIA_LABEL, config_map, env, node, run, write_nodes, write_yaml
from tests.support.diffing import failures
from tests.support.docs import assert_current
from tests.support.edits import GONE, MAIN, edited, reverse
from tests.support.rendering import render
from tests.support.tools import ROOT, upstream

LAYOUT = "nvidia.com/mig.config"
MIXED = NvidiaPlugin(mig_strategy="mixed")


def pool(name="h100", **labels):
    return NodePool(name, pci_ids=["10de:2330"], gpu_count=8, labels={"pool": name, **labels})


def synth(folder, pools=None, images=None, accept=(), **props):
    app = GpuApp(outdir=str(folder))
    facts = {"node_pools": pools or [pool(), pool("spare")], "accept_losses": dict.fromkeys(accept, "Planned.")}
    cluster = GpuCluster(app, "prod", kubernetes="1.34", images=images or Images(), **facts)
    FeatureDiscovery(cluster, "nfd")
    NvidiaGpuOperator(cluster, "operator", NvidiaGpuOperatorProps(**props))
    app.synth()
    return folder


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return synth(tmp_path_factory.mktemp("old"))


SLICED = [pool(**{LAYOUT: "all-1g.10gb"}), pool("spare")]
EVICTED = ["eviction@h100", "eviction@spare"]


@pytest.mark.parametrize(
    ("change", "keys", "said"),
    [
        ({"images": Images(registry="b.example/gpu")}, EVICTED, "h100, spare: GPU pods are evicted"),
        ({"driver_version": "580.105.08"}, EVICTED, "to 580.105.08. The operator upgrades 1 node at a time"),
        ({"policy_name": "prod"}, ["outage@h100", "outage@spare"], "All operands are deleted"),
        ({"namespace": "nvidia"}, ["outage@h100", "outage@spare"], "uninstall it first"),
        ({"pools": SLICED}, ["repartition@h100"], "h100: nvidia.com/gpu 8 -> 56"),
        ({"pools": SLICED, "plugin": MIXED}, ["repartition@h100"], "-> nvidia.com/mig-1g.10gb 56"),
        ({"pools": SLICED, "plugin": MIXED}, ["repartition@h100"], "h100: nvidia.com/gpu is no longer advertised"),
        ({"pools": [SLICED[0].replace(name="mig"), pool("spare")]}, ["repartition@h100"], "to all-1g.10gb"),
        ({"version": "v26.3.3"}, EVICTED, "the operator goes from"),
        ({"version": "v25.10.1"}, [*EVICTED, "skipped-release"], "Go through 26.3 first"),
        ({"drivers": []}, EVICTED, "from the ClusterPolicy to NVIDIADriver default"),
    ],
)
def test_a_change_that_hurts_jobs_fails_with_the_pool_until_it_is_accepted(old, tmp_path, change, keys, said):
    assert failures(old, synth(tmp_path, **change)) == keys
    assert said in run("diff", old, tmp_path).stdout
    assert failures(old, synth(tmp_path, **change, accept=keys)) == []


def test_the_manuals_example_is_current(tmp_path):
    page = ROOT / "docs" / "diff.md"
    example = re.search(r"\$ cdk8s-gpu diff before after \| head -3\n((?s:.*?))```", page.read_text())
    sides = (synth(tmp_path / version, [pool()], driver_version=version) for version in ("580.105.08", "595.91.07"))
    assert_current(page, example, "".join(run("diff", *sides).stdout.splitlines(keepends=True)[:3]))


def test_a_new_toleration_restarts_the_operands_and_passes(old, tmp_path):
    result = run("diff", old, synth(tmp_path, extra_tolerations=[{"key": "team", "operator": "Exists"}]))
    assert (result.exit_code, "evict" in result.stdout) == (0, False)
    assert "h100, spare: the driver's pod and all other operands restart, and GPU pods keep running" in result.stdout


def test_a_canary_evicts_its_own_pool_alone(tmp_path):
    def with_canary(side, version):
        return synth(tmp_path / side, drivers=[NvidiaDriver("canary", version, pools=["spare"])] if version else [])

    none, first, second = with_canary("none", ""), with_canary("1", "580.105.08"), with_canary("2", "580.126.20")
    for sides in ((none, first), (first, second), (first, none)):
        assert failures(*sides) == ["eviction@spare"]
    assert "on all these nodes at once" in run("diff", none, first).stdout
    assert "h100" not in run("diff", first, second).stdout


def test_live_nodes_follow_their_pools_new_layout(old, tmp_path):
    system = {f"{NFD}system-os_release.{key}": "x" for key in ("ID", "VERSION_ID")}
    nodes = [node(f"{name}-1", {"pool": name, NVIDIA_LABEL: "true", **system}) for name in ("h100", "spare")]
    options = "--nodes", write_nodes(tmp_path / "nodes.json", nodes)
    assert failures(old, synth(tmp_path / "new", SLICED), *options) == ["repartition@h100"]
    printed = run("diff", old, synth(tmp_path / "new", driver_version="580.105.08"), *options).stdout
    assert printed.startswith("eviction  h100, spare: GPU pods are evicted on 2 nodes (h100-1, spare-1)")


def test_a_new_definition_of_a_pools_layout_repartitions_it(tmp_path):
    for side, count in (("old", 7), ("new", 4)):
        waive = {"missing-reference": "The ConfigMap is added below."}
        synth(tmp_path / side, [pool(**{LAYOUT: "ours"}), pool("spare")], mig_config_map="layouts", waive=waive)
        entry = {"devices": "all", "mig-enabled": True, "mig-devices": {"1g.10gb": count}}
        layouts = {"ours": [entry], "all-disabled": [{"devices": "all", "mig-enabled": False}]}
        data = {"config.yaml": yaml.safe_dump({"version": "v1", "mig-configs": layouts})}
        write_yaml(tmp_path / side / "prod/1-agents/layouts.yaml", [config_map("layouts", data, "gpu-operator")])
    assert failures(tmp_path / "old", tmp_path / "new") == ["repartition@h100"]


@functools.cache
def rendered(kind, version="v26.7.0"):
    """An operator's objects but for the CRDs, with a driver of this kind."""
    props = NvidiaGpuOperatorProps(version=version, **({"drivers": []} if kind == "NVIDIADriver" else {}))
    return [each for each in render((NvidiaGpuOperator, props)) if each["kind"] != "CustomResourceDefinition"]


@pytest.fixture
def compare(tmp_path):
    def compare(old, new):
        """Returns the report on two lists of objects."""
        for name, objects in (("old.json", old), ("new.json", new)):
            (tmp_path / name).write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
        return json.loads(run("diff", tmp_path / "old.json", tmp_path / "new.json", "--format", "json").stdout)

    return compare


def with_edits(objects, kind, edits):
    """Edits the driver of this kind. A path is below its fields, or with `Kind:` in front in another object."""
    for path, value in edits.items():
        target, _, path = path.rpartition(":")
        if not target:
            in_policy = kind == "ClusterPolicy" and not path.startswith(("gds", "gdrcopy"))
            in_common = path.split("/")[0] in COMMON
            path = f"spec/{'daemonsets' if in_common else 'driver'}/{path}" if in_policy else f"spec/{path}"
        objects = [edited(each, path, value) if each["kind"] == (target or kind) else each for each in objects]
    return objects


def verdict(report):
    if kinds := {loss["kind"] for loss in report.get("losses", ())}:
        return " ".join(sorted(kinds))
    texts = [line["text"] for line in report.get("meaning", ()) if line["topic"] == "driver"]
    return "restart" if any("operands restart" in text for text in texts) else "nothing"


COMMON = ("tolerations", "labels", "annotations", "priorityClassName", "podSecurityContext")
TWO = env(A="1", B="2")
SIDECAR = {"enabled": True, "repository": "example.com", "image": "sidecar", "version": "1"}
MODULE = {"kernelModuleConfig/name": "settings"}
EVICTING = [
    ({}, {"repository": "mirror.example/nvidia"}),
    ({}, {"image": "other"}),
    ({}, {"version": "580.105.08"}),
    ({}, {"version": "sha256:" + "1" * 64}),
    ({}, {"manager/version": "v0.99.0"}),
    ({}, {"manager/env": TWO}),
    ({"manager": GONE}, {f"Deployment:{MAIN}/env": lambda old: [*old, *env(DRIVER_MANAGER_IMAGE="example.com/m:1")]}),
    ({}, {"env": TWO}),
    ({}, {"args": ["-v"]}),
    ({}, {"kernelModuleType": "open"}),
    ({"secretEnv": "one"}, {"secretEnv": "two"}),
    ({}, {"rdma/enabled": True}),
    ({"rdma/enabled": True}, {"rdma/useHostMofed": True}),
    *(({}, {name: SIDECAR}) for name in ("gds", "gdrcopy")),
    *(({name: SIDECAR}, {f"{name}/version": "2"}) for name in ("gds", "gdrcopy")),
    *(({name: SIDECAR}, {f"{name}/env": TWO}) for name in ("gds", "gdrcopy")),
    ({}, MODULE),
    ({}, {"certConfig/name": "settings"}),
    ({}, {"licensingConfig/secretName": "licence"}),
    ({}, {"repoConfig": {"configMapName": "settings", "name": "settings"}}),
    ({}, {"virtualTopology/config": "settings", "virtualTopologyConfig/name": "settings"}),
    ({}, {"ClusterPolicy:spec/hostPaths/rootFS": "/host"}),
    (MODULE, {"ConfigMap:data/other": "1"}),
    ({"manager/env": env(FORCE_REINSTALL="true")}, {"labels": {"a": "b"}}),
    ({"upgradePolicy/autoUpgrade": False}, {"version": "580.105.08"}),
]
RESTARTING = [
    ({"env": TWO}, {"env": reverse}),
    ({}, {"tolerations": [{"operator": "Exists"}]}),
    ({}, {"labels": {"a": "b"}}),
    ({}, {"annotations": {"a": "b"}}),
    ({}, {"priorityClassName": "system-cluster-critical"}),
    ({}, {"podSecurityContext": {"runAsUser": 0}}),
    ({}, {"resources": {"limits": {"memory": "8Gi"}}}),
    ({}, {"startupProbe/failureThreshold": 9}),
    ({}, {"livenessProbe/periodSeconds": 9}),
    ({}, {"imagePullPolicy": "Always"}),
    ({}, {"imagePullSecrets": ["corp"]}),
    ({}, {"hostNetwork": True}),
]
HARMLESS = [
    (MODULE, {"ConfigMap:data/key": "2"}),
    ({}, {"upgradePolicy/maxParallelUpgrades": 4}),
    ({}, {"ClusterPolicy:metadata/labels": {"a": "b"}, "NVIDIADriver:metadata/labels": {"a": "b"}}),
    ({}, {"ClusterPolicy:spec/toolkit/version": "v1.99.0"}),
    ({}, {"rdma/useHostMofed": True}),
    ({}, {"gds": {**SIDECAR, "enabled": False}}),
    ({}, {"imagePullPolicy": "IfNotPresent", "kernelModuleType": GONE, "certConfig/name": "", "env": []}),
]


@pytest.mark.parametrize("kind", ["ClusterPolicy", "NVIDIADriver"])
@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (EVICTING, "eviction"),
        (RESTARTING, "restart"),
        (HARMLESS, "nothing"),
        ([({}, {"usePrecompiled": True})], "outage"),
    ],
)
def test_each_change_to_a_driver_has_the_operators_effect(compare, kind, rows, expected):
    objects = [*rendered(kind), config_map("settings", {"key": "1"}, "gpu-operator")]
    for start, edits in rows:
        before = with_edits(objects, kind, start)
        assert verdict(compare(before, with_edits(before, kind, edits))) == expected, edits


def test_a_new_selector_restarts_the_nodes_that_stay(compare):
    before = with_edits(rendered("NVIDIADriver"), "NVIDIADriver", {"default": False, "nodeSelector": {"a": "b"}})
    assert verdict(compare(before, with_edits(before, "NVIDIADriver", {"nodeSelector/c": "d"}))) == "restart"


def test_turning_the_driver_off_loses_it_on_all_nodes_at_once(compare):
    before = rendered("ClusterPolicy")
    report = compare(before, with_edits(before, "ClusterPolicy", {"enabled": False}))
    assert [loss["key"] for loss in report["losses"]] == ["nvidia-driver-daemonset"]
    assert "deleted, on all nodes at once" in str(report["meaning"])


def test_an_older_release_evicts_even_for_a_label(compare):
    before = rendered("ClusterPolicy", "v26.3.3")
    assert verdict(compare(before, with_edits(before, "ClusterPolicy", {"labels": {"a": "b"}}))) == "eviction"


@pytest.mark.parametrize(
    ("policy", "pace"),
    [
        ({"maxParallelUpgrades": 4}, "up to 4 nodes at a time, and never more than 25% of the nodes"),
        ({"maxParallelUpgrades": 0}, "up to 25% of the nodes at a time"),
        ({"maxParallelUpgrades": 4, "maxUnavailable": 2}, "up to 2 nodes at a time"),
        ({"waitForCompletion": {"podSelector": "job=train"}}, "first waits for the pods that match job=train"),
        ({"autoUpgrade": False}, "with no limit across nodes"),
    ],
)
def test_an_eviction_says_how_many_nodes_go_at_a_time(compare, policy, pace):
    before = rendered("ClusterPolicy")
    edits = {"version": "580.105.08", "upgradePolicy": lambda old: old | policy}
    assert compare(before, with_edits(before, "ClusterPolicy", edits))["losses"][0]["reason"].endswith(pace)


OPERANDS = {
    "driver": "nvidia-driver-daemonset",
    "toolkit": "nvidia-container-toolkit-daemonset",
    "plugin": "nvidia-device-plugin-daemonset",
    "mps": "nvidia-device-plugin-mps-control-daemon",
    "gfd": "gpu-feature-discovery",
    "exporter": "nvidia-dcgm-exporter",
    "mig": "nvidia-mig-manager",
    "validator": "nvidia-operator-validator",
}


def restarted(report):
    details = " ".join(change["detail"] for change in report["changes"])
    names = " ".join(re.findall(r"the operator restarts ([^;]*)", details)).replace(",", "").split()
    return " ".join(short for short, name in OPERANDS.items() if name in names)


@pytest.mark.parametrize(
    ("path", "value", "operands"),
    [
        ("cdi/enabled", False, "toolkit plugin mig"),
        ("hostPaths/driverInstallDir", "/opt/nvidia/driver", "toolkit plugin mig validator"),
        ("hostPaths/kubeletRootDir", "/data/kubelet", "exporter"),
        ("validator/version", "v26.7.1", "toolkit plugin mps gfd exporter mig validator"),
        ("validator/driver/env", TWO, "toolkit validator"),
        ("toolkit/installDir", "/opt/nvidia", "toolkit plugin mig"),
        ("dcgm", SIDECAR, "exporter"),
        ("mig/strategy", "mixed", "plugin mps gfd validator"),
        ("gdrcopy", SIDECAR, "driver plugin"),
        ("daemonsets/tolerations", [{"operator": "Exists"}], " ".join(OPERANDS)),
        ("dcgmExporter/serviceMonitor/interval", "1m", ""),
    ],
)
def test_the_operands_restart_that_the_real_operator_changed(compare, path, value, operands):
    before = rendered("ClusterPolicy")
    assert restarted(compare(before, with_edits(before, "", {f"ClusterPolicy:spec/{path}": value}))) == operands


@pytest.mark.parametrize("version", ["25.3.4", "25.10.1", "26.3.3", "26.7.0"])
def test_a_takeover_from_the_chart_that_keeps_the_driver_restarts_only_what_changes(compare, version):
    chart = yaml.load_all(upstream(f"helm-output/nvidia-gpu-operator-{version}.yaml").read_text(), yaml.CSafeLoader)
    ours = rendered("ClusterPolicy", f"v{version}")
    wanted = {(each["kind"], each["metadata"]["name"]) for each in ours}
    live = [each for each in chart if each and (each["kind"], each["metadata"]["name"]) in wanted]
    (policy,) = (each for each in live if each["kind"] == "ClusterPolicy")
    edits = {"labels": policy["spec"]["daemonsets"]["labels"], "ClusterPolicy:spec/devicePlugin/config/name": "sliced"}
    configs = config_map("sliced", {"default": "version: v1"}, "gpu-operator")
    report = compare(live, [*with_edits(ours, "ClusterPolicy", edits), configs])
    assert (verdict(report), restarted(report)) == ("nothing", "plugin mps gfd")


@pytest.mark.parametrize(
    ("edits", "expected", "said"),
    [
        ({"driver/version": "7.0"}, "nothing", "Running nodes keep theirs"),
        ({"driver/version": "7.0", "driver/upgradePolicy/enable": False}, "nothing", "Running nodes keep theirs"),
        ({"driver/version": "7.0", "driver/upgradePolicy": {}}, "eviction", "upgrades and reboots 1 node at a time"),
        (
            {"driver/version": "7.0", "driver/upgradePolicy": {"maxParallelUpgrades": 3, "rebootRequired": False}},
            "eviction",
            "upgrades up to 3 nodes at a time",
        ),
        ({"driver/image": "b.example/amdgpu", "driver/upgradePolicy/enable": True}, "nothing", "driver.image"),
        ({"driver/enable": False}, "outage", "no longer installs the driver"),
        ({"devicePlugin/devicePluginImage": "b.example/plugin:2"}, "nothing", "restarts default-device-plugin;"),
    ],
)
def test_amds_operator_evicts_for_a_new_version_under_an_upgrade_policy(compare, edits, expected, said):
    before = amd_operator()
    report = compare(before, with_edits(before, "", {f"DeviceConfig:spec/{key}": edits[key] for key in edits}))
    assert (verdict(report), said in str(report)) == (expected, True)


@functools.cache
def amd_operator():
    config = DeviceConfig(driver_version="6.4", driver_repository="a.example/amdgpu")
    objects = render(FeatureDiscovery, (AmdGpuOperator, AmdGpuOperatorProps(device_config=config)))
    return [each for each in objects if each["kind"] != "CustomResourceDefinition"]
