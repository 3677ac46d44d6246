"""A driver for each pool, and what the checks find in anyone's drivers."""

import pytest

from cdk8s_gpu import ConfigError, GpuHealthDaemonSet, Images, NodePool, NvidiaDriver, NvidiaGpuOperatorProps
from tests.nvidia_operator.support import h100, own_object, rendered, written
from tests.nvidia_operator.test_prediction import labelled, nvidia_driver, policy, system
from tests.support import checking
from tests.support.checking import findings, resource, run, the_finding, write_yaml

POOLS = [h100("a"), h100("b"), h100("c", taints=["team=c:NoSchedule"])]
CANARY = NvidiaDriver("canary", "610.57.04", pools=["a"])
MIRROR = Images(registry="mirror.example/gpu", pull_secrets=["corp"])
BY_HAND = {"spec": {"driver": {"useNvidiaDriverCRD": True}}}
IMAGE = {"repository": "nvcr.io/nvidia", "image": "driver", "version": "580.105.08"}


def drivers(**props):
    objects = rendered(pools=POOLS, **props)
    return {driver["metadata"]["name"]: driver["spec"] for driver in objects.all("NVIDIADriver")}


def by_hand(**spec):
    return own_object(nvidia_driver("mine", **{**IMAGE, "nodeSelector": {"pool": "h100"}, **spec}))


def test_each_pool_gets_exactly_one_driver_and_the_others_get_the_default(capsys):
    own = [NvidiaDriver("new", "610.57.04", pools=["a", POOLS[2]])]
    objects = rendered(pools=POOLS, drivers=own, driver_version="580.173.02")
    placed = {name: pools for name, pools in checking.placed(objects, POOLS).items() if "driver" in name}
    assert placed == {
        "nvidia-gpu-driver-default": ["b"],
        "nvidia-gpu-driver-new": ["a"],
        "nvidia-gpu-driver-new-c": ["c"],
    }
    versions = {one["metadata"]["name"]: one["spec"]["version"] for one in objects.all("NVIDIADriver")}
    assert versions == {"default": "580.173.02", "new": "610.57.04", "new-c": "610.57.04"}
    assert objects.one("ClusterPolicy")["spec"]["driver"] == {"enabled": True, "useNvidiaDriverCRD": True}
    assert capsys.readouterr().err == ""


def test_a_default_that_no_pool_needs_is_no_finding(capsys):
    rendered(drivers=[NvidiaDriver("all", "610.57.04", pools=["h100"])])
    assert capsys.readouterr().err == ""


def test_adding_a_pool_to_a_driver_leaves_its_first_object_as_it_was():
    assert drivers(drivers=[CANARY])["canary"] == drivers(drivers=[CANARY.replace(pools=["a", "b"])])["canary"]


def test_the_mirror_the_secrets_the_tolerations_rdma_and_the_upgrade_policy_reach_every_driver():
    patch = {"spec": {"driver": {"repoConfig": {"configMapName": "apt"}}, "gds": {"enabled": True}}}
    found = drivers(
        facts={"images": MIRROR},
        drivers=[CANARY],
        auto_upgrade=False,
        gpudirect_rdma="host",
        wait_for_jobs={"job": "training", "app": "x"},
        patch=patch,
    )
    assert found.keys() == {"default", "canary"}
    for spec in found.values():
        for part in (spec, spec["manager"], spec["gds"]):
            assert (part["repository"].startswith("mirror.example/gpu/"), part["imagePullSecrets"]) == (True, ["corp"])
        assert [toleration["key"] for toleration in spec["tolerations"]] == ["nvidia.com/gpu", "team"]
        assert spec["rdma"] == {"enabled": True, "useHostMofed": True}
        assert spec["upgradePolicy"]["autoUpgrade"] is False
        assert spec["upgradePolicy"]["waitForCompletion"] == {"timeoutSeconds": 0, "podSelector": "app=x,job=training"}
        assert spec["repoConfig"] == {"name": "apt"}


def test_a_drivers_own_settings_win_and_change_no_other_driver(capsys):
    own = CANARY.replace(auto_upgrade=True, wait_for_jobs=False, gpudirect_rdma=False, max_parallel_upgrades=3)
    own = own.replace(version="580", patch={"spec": {"usePrecompiled": True}})
    common = {"auto_upgrade": False, "wait_for_jobs": "job", "gpudirect_rdma": "host"}
    found = drivers(drivers=[own], **common)
    upgrades = found["canary"]["upgradePolicy"]
    assert (upgrades["autoUpgrade"], upgrades["maxParallelUpgrades"]) == (True, 3)
    assert "podSelector" not in upgrades["waitForCompletion"]
    assert (found["canary"]["rdma"]["enabled"], found["canary"]["usePrecompiled"]) == (False, True)
    assert found["default"] == drivers(drivers=[], **common)["default"]
    assert capsys.readouterr().err == ""


def test_an_image_of_ones_own_keeps_each_drivers_version_and_digest():
    digest = "sha256:" + "b" * 64
    images = Images(digests={"corp.example/driver:610.57.04-ubuntu24.04": digest})
    patch = {"spec": {"driver": {"image": "corp.example/driver:595.91.07"}}}
    found = drivers(drivers=[CANARY], patch=patch, facts={"images": images})
    assert {name: (spec["repository"], spec["version"]) for name, spec in found.items()} == {
        "default": ("corp.example", "595.91.07"),
        "canary": ("corp.example", digest),
    }


def test_the_policys_own_driver_waits_for_jobs_too():
    upgrades = rendered(wait_for_jobs="team in (a, b),!spot").one("ClusterPolicy")["spec"]["driver"]["upgradePolicy"]
    assert upgrades["waitForCompletion"] == {"timeoutSeconds": 0, "podSelector": "team in (a, b),!spot"}


def test_the_report_gives_each_pools_driver(tmp_path):
    report = (written(tmp_path, POOLS, drivers=[CANARY], max_parallel_upgrades=2) / "PLACEMENT.md").read_text()
    rows = [line for line in report.splitlines() if line.startswith("| Driver |")]
    assert [row.split("`")[1] for row in rows] == ["610.57.04", "595.91.07", "595.91.07"]
    assert "NVIDIADriver canary. An upgrade evicts the GPU pods of 2 nodes at a time." in rows[0]


def selecting(name, **labels):
    return NvidiaDriver(name, "580.1", node_selector=labels)


@pytest.mark.parametrize(
    ("props", "message"),
    [
        ({"drivers": [CANARY, CANARY.replace(name="other")]}, "'canary' and 'other' both claim the nodes with pool=a"),
        ({"drivers": [selecting("x", zone="1"), selecting("y", zone="1", rack="2")]}, "both claim"),
        ({"drivers": [CANARY, selecting("x", **{"kubernetes.io/os": "linux"})]}, "canary and x all claim"),
        ({"drivers": [CANARY, CANARY.replace(pools=["b"])]}, "would have the name 'canary'"),
        ({"drivers": [CANARY.replace(pools=["d"])]}, r"drivers\[0\].pools: the cluster has no pool 'd'"),
        ({"drivers": [CANARY.replace(node_selector={"pool": "b"})]}, "matches no node of the pool 'a'"),
        ({"drivers": [CANARY.replace(patch={"spec": {"default": True}})]}, "changes which nodes"),
        ({"drivers": [CANARY.replace(patch={"spec": {"gpuPodDeletion": {}}})]}, "has no field 'gpuPodDeletion'"),
        ({"drivers": [CANARY], "version": "v26.3.3"}, "Move to v26.7.0 first"),
        ({"drivers": [CANARY], "driver": False}, "drivers would have no effect"),
        ({"drivers": [], "patch": {"spec": {"driver": {"useNvidiaDriverCRD": False}}}}, "drivers would be ignored"),
        ({"wait_for_jobs": "job is training"}, "a label selector"),
    ],
)
def test_drivers_that_cannot_work_are_refused(props, message):
    with pytest.raises(ConfigError, match=message):
        drivers(**props)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: NvidiaDriver("x", "580.1"), "selects no nodes"),
        (lambda: NvidiaDriver("default", "580.1", pools=["a"]), "for all other nodes"),
        (lambda: NvidiaDriver("x", "580.1-ubuntu24.04", pools=["a"]), "without the system's name"),
        (lambda: NvidiaGpuOperatorProps(driver_version="580.105.08-ubuntu24.04"), "without the system's name"),
    ],
)
def test_a_driver_needs_nodes_a_name_of_its_own_and_a_bare_version(make, message):
    with pytest.raises(ConfigError, match=message):
        make()


def test_pools_that_no_label_tells_apart_cannot_have_different_drivers():
    pools = [NodePool(name, accelerator="nvidia") for name in "ab"]
    with pytest.raises(ConfigError, match="no label tells the pool 'a' from b"):
        rendered(pools=pools, drivers=[CANARY])


def test_a_driver_that_reaches_no_declared_pool_gets_a_warning(capsys):
    rendered(drivers=[selecting("typo", pool="h10")])
    assert "[idle-agent] NVIDIADriver typo" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("props", "message", "cure"),
    [
        ({"auto_upgrade": False}, "upgrades by itself", {"upgradePolicy": {"autoUpgrade": False}}),
        ({"gpudirect_rdma": "host"}, "no GPUDirect RDMA", {"rdma": {"enabled": True, "useHostMofed": True}}),
        ({"kernel_module_type": "open"}, "kernelModuleType", {"kernelModuleType": "open"}),
        ({"wait_for_jobs": "a=b"}, "wait for no job", {"upgradePolicy": {"waitForCompletion": {"podSelector": "a=b"}}}),
        ({"driver_version": "595.91.07"}, "595.91.07, has no effect", {"version": "595.91.07"}),
        (
            {"facts": {"images": MIRROR}},
            "pulls from nvcr.io",
            {"repository": "mirror.example/gpu/nvidia", "imagePullSecrets": ["corp"]},
        ),
    ],
)
def test_a_driver_written_by_hand_that_contradicts_the_props_is_an_error(props, message, cure):
    with pytest.raises(ConfigError, match=message):
        rendered(by_hand(), patch=BY_HAND, **props)
    rendered(by_hand(**cure), patch=BY_HAND, **props)


def test_a_driver_written_by_hand_beside_ours_must_state_that_it_upgrades():
    with pytest.raises(ConfigError, match="though NVIDIADriver default turns that off"):
        rendered(by_hand(), drivers=[], auto_upgrade=False)


def test_a_driver_written_by_hand_needs_the_switch_and_must_leave_no_pool_out():
    rendered(by_hand(), patch=BY_HAND)
    with pytest.raises(ConfigError, match="The operator ignores it"):
        rendered(by_hand())
    with pytest.raises(ConfigError, match="No NVIDIA driver runs on pool new"):
        rendered(by_hand(), patch=BY_HAND, pools=[h100(), h100("new")])


def test_a_charts_idle_driver_section_is_no_finding():
    chart = policy(driver={**IMAGE, "useNvidiaDriverCRD": True, "upgradePolicy": {"autoUpgrade": True}})
    own = nvidia_driver("mine", **{**IMAGE, "version": "610.57.04"}, upgradePolicy={"autoUpgrade": False})
    assert findings("agent-config", [chart, own]) == []


@pytest.mark.parametrize(
    ("specs", "clashes"),
    [
        ([{"default": True}, {"default": True}], True),
        ([{}, {"nodeSelector": {"a": "b"}}], True),
        ([{"default": True, "nodeSelector": {"a": "b"}}], True),
        ([{"default": True}, {"nodeSelector": {"a": "b"}}, {"nodeSelector": {"a": "c"}}], False),
    ],
)
def test_drivers_that_must_clash_are_an_error_with_no_nodes_known(specs, clashes):
    manifests = [nvidia_driver(f"d{index}", **spec) for index, spec in enumerate(specs)]
    assert [finding.severity for finding in findings("second-agent", manifests)] == ["error"] * clashes


def test_debian_has_no_driver_image_of_nvidias():
    debian = [labelled(labels=system("debian", "12"), osImage="Debian GNU/Linux 12 (bookworm)")]
    finding = the_finding("uncovered-node", [policy(driver=IMAGE)], debian)
    assert (finding.severity, "no driver image for Debian" in finding.problem) == ("error", True)
    assert findings("uncovered-node", [policy(driver={**IMAGE, "repository": "corp.example/own"})], debian) == []
    for name, image in (("rocky", "Rocky Linux 9.6"), ("rhel", "Red Hat Enterprise Linux 9.6")):
        assert findings("uncovered-node", [policy()], [labelled(labels=system(name, "9.6"), osImage=image)]) == []
    with pytest.raises(ConfigError, match="no driver image for Flatcar"):
        rendered(pools=[h100(os_image="Flatcar")])
    rendered(pools=[h100(os_image="Flatcar", has_driver=True)])


def test_a_driver_that_is_too_old_for_the_gpu_or_for_the_health_agent_is_found(capsys):
    with pytest.raises(ConfigError, match=r"470\.256\.02 does not support the H100"):
        rendered(driver_version="470.256.02")
    with pytest.raises(ConfigError, match="does not support the B200 of pool a"):
        rendered(pools=[h100("a", pci_ids=["10de:2901"]), h100()], drivers=[CANARY.replace(version="550.163.01")])
    rendered(GpuHealthDaemonSet, driver_version="535.309.01")
    assert "needs a driver of branch 550" in capsys.readouterr().err
    rendered(pools=[NodePool("old", accelerator="nvidia")], driver_version="470.256.02")
    assert "older than any that NVIDIA supports" in capsys.readouterr().err
    rendered(GpuHealthDaemonSet, driver_version="580.105.08")
    assert capsys.readouterr().err == ""


def test_a_version_with_the_system_in_it_is_an_error_in_anyones_policy():
    pasted = policy(driver={**IMAGE, "version": "580.105.08-ubuntu24.04"})
    assert the_finding("agent-config", [pasted]).remedy == "Leave -ubuntu24.04 out of the version."


def test_rdma_against_a_network_operator_that_is_not_there_gets_a_warning():
    peermem = policy(driver={"rdma": {"enabled": True}})
    assert the_finding("agent-config", [peermem]).severity == "warning"
    nics = resource("mellanox.com/v1alpha1", "NicClusterPolicy", "nics", None, spec={"ofedDriver": {"image": "doca"}})
    assert findings("agent-config", [peermem, nics]) == []


def test_images_names_the_tag_of_a_precompiled_driver(tmp_path):
    precompiled = policy(driver={**IMAGE, "version": "580", "usePrecompiled": True})
    notes = " ".join(run("images", write_yaml(tmp_path / "policy.yaml", [precompiled])).stderr.split())
    assert ("driver:580-<kernel>-<system>" in notes, "driver:580-ubuntu" in notes) == (True, False)


def test_a_new_mig_layout_moves_no_node_to_another_driver():
    pool = NodePool("a", pci_ids=["10de:2330"], labels={"nvidia.com/mig.config": "all-1g.10gb", "team": "vision"})
    objects = rendered(pools=[pool, h100("b")], drivers=[CANARY])
    assert objects.one("NVIDIADriver", "canary")["spec"]["nodeSelector"] == {"team": "vision"}
