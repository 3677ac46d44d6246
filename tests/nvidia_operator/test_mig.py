"""A pool's MIG layout decides its resources and their counts, and a layout that cannot work is found."""

import pytest
import yaml

from apps import data_centre
from cdk8s_gpu import ConfigError, DevicePlugin, FeatureDiscovery, GpuApp, NodePool, NvidiaPlugin, Sharing, platforms
from cdk8s_gpu.analysis.summary import summarize
from tests.nvidia_operator.support import LAYOUT, h100, own_object, rendered, written
from tests.nvidia_operator.test_prediction import labelled, policy
from tests.support import checking
from tests.support.checking import INSTANCE_TYPE, findings
from tests.support.rendering import render

GPU, MIG = "nvidia.com/gpu", "nvidia.com/mig-"
UNKNOWN_MODEL = {"pci_ids": [], "accelerator": "nvidia"}


def manifests(strategy="single", layouts=None, **spec):
    own = []
    if layouts is not None:
        text = layouts if isinstance(layouts, str) else yaml.safe_dump({"version": "v1", "mig-configs": layouts})
        own = [checking.config_map("layouts", {"config.yaml": text})]
        spec["migManager"] = {"config": {"name": "layouts"}}
    return [policy(mig={"strategy": strategy}, **spec), checking.nfd(), *own]


def counts(objects, node):
    view = checking.cluster(objects, [node])
    offers = summarize(view.placement, view.groups[0]).offers
    return {name: offer.count or offer.bounds for name, offer in offers.items()}


def faults(objects, node):
    return [(finding.severity, finding.problem) for finding in findings("agent-config", objects, [node])]


def entry(instances=None, devices="all", **more):
    return {"devices": devices, "mig-enabled": instances is not None, "mig-devices": instances, **more}


@pytest.mark.parametrize(
    ("strategy", "pool", "expected"),
    [
        ("single", h100(layout="all-1g.10gb"), {GPU: 56}),
        ("mixed", h100(layout="all-1g.10gb"), {f"{MIG}1g.10gb": 56}),
        ("mixed", h100(layout="all-1g.10gb.me"), {f"{MIG}1g.10gb.me": 8}),
        ("mixed", h100(layout="all-balanced"), {f"{MIG}1g.10gb": 16, f"{MIG}2g.20gb": 8, f"{MIG}3g.40gb": 8}),
        ("mixed", h100(layout="all-balanced", pci_ids=["10de:20b7"]), {f"{MIG}1g.6gb": 16, f"{MIG}2g.12gb": 8}),
        ("single", h100(layout="all-1g.10gb", pci_ids=["10de:20b0"]), {GPU: 32}),
        ("single", h100(layout="all-3g.71gb", labels={INSTANCE_TYPE: "p5en.48xlarge"}, pci_ids=[]), {GPU: 16}),
        ("mixed", h100(layout="all-disabled"), {GPU: 8}),
        ("mixed", h100(), {GPU: 8}),
        ("single", h100(), {GPU: 8}),
        ("single", h100(layout="all-1g.10gb", **UNKNOWN_MODEL), {GPU: (32, 56)}),
        ("single", h100(layout="all-1g.5gb", **UNKNOWN_MODEL), {GPU: 56}),
        ("mixed", h100(layout="all-balanced", **UNKNOWN_MODEL), {f"{MIG}*": (24, 32)}),
        ("mixed", NodePool("p", pci_ids=["10de:2330"], labels={LAYOUT: "all-2g.20gb"}), {f"{MIG}2g.20gb": None}),
    ],
)
def test_the_layout_the_model_and_the_strategy_give_the_counts(strategy, pool, expected):
    assert counts(manifests(strategy), pool) == expected
    assert faults(manifests(strategy), pool) == []


def test_a_listed_nodes_model_is_read_from_its_product_label():
    labels = {LAYOUT: "all-1g.10gb", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB-MIG-1g.10gb"}
    view = checking.cluster(manifests(), [labelled(labels=labels)])
    assert summarize(view.placement, view.groups[0], gpu_count=4).offers[GPU].count == 16


def test_without_the_mig_manager_an_unlabelled_pool_may_be_partitioned_by_hand():
    assert counts(manifests(migManager={"enabled": False}), h100()) == {GPU: None}


def test_sharing_multiplies_the_slices():
    sliced = NvidiaPlugin(mig_strategy="mixed", time_slicing=Sharing({"mig-3g.40gb": 4}, rename_by_default=True))
    pool = h100(layout="all-balanced")
    expected = {f"{MIG}1g.10gb": 16, f"{MIG}2g.20gb": 8, f"{MIG}3g.40gb.shared": 32}
    assert counts(rendered(pools=[pool], plugin=sliced), pool) == expected
    pool = h100(layout="all-1g.10gb")
    assert counts(rendered(pools=[pool], plugin=NvidiaPlugin(time_slicing=2)), pool) == {GPU: 112}


@pytest.mark.parametrize(
    ("objects", "pool", "severity", "words"),
    [
        (manifests(), h100(layout="all-1g.10g"), "error", "is not the name of a layout"),
        (manifests(), h100(layout="1g.10gb", **UNKNOWN_MODEL), "error", "is not the name of a layout"),
        (manifests(), h100(layout="all-1g.11gb"), "warning", "not known here"),
        (manifests(), h100(layout="all-1g.24gb", pci_ids=["10de:2941"]), "warning", "not known here"),
        (manifests(), h100(layout="all-1g.5gb"), "error", "is for the A100 40 GB, and not for the H100"),
        (manifests(), h100(layout="all-balanced"), "error", "has several profiles"),
        (manifests(), h100(layout="all-balanced", **UNKNOWN_MODEL), "error", "has several profiles"),
        (manifests(), h100(layout="all-enabled"), "error", "without an instance"),
        (manifests("mixed"), h100(layout="all-enabled"), "error", "offers nothing"),
        (manifests("none"), h100(layout="all-1g.10gb"), "warning", "still offers them whole"),
        (manifests(), h100(layout="all-1g.10gb", pci_ids=["10de:26b9"]), "error", "the L40 has no MIG"),
        (manifests(migManager={"enabled": False}), h100(layout="all-1g.10gb"), "error", "is turned off"),
        (manifests(gfd={"enabled": False}), h100(layout="all-1g.10gb"), "error", "nothing writes"),
        (
            manifests(),
            h100(layout="all-1g.10gb", labels={"nvidia.com/gpu.deploy.mig-manager": "false"}),
            "error",
            "mig-manager=false",
        ),
        (
            manifests(),
            h100(layout="all-1g.5gb", labels={INSTANCE_TYPE: "p4d.24xlarge"}, pci_ids=[]),
            "warning",
            "reset",
        ),
    ],
)
def test_a_layout_that_cannot_work_is_found(objects, pool, severity, words):
    ((found, problem),) = faults(objects, pool)
    assert (found, words in problem, "pool h100" in problem) == (severity, True, True)


def test_a_virtual_machine_that_may_reboot_is_no_finding():
    pool = h100(layout="all-1g.5gb", labels={INSTANCE_TYPE: "p4d.24xlarge"}, pci_ids=[])
    assert faults(manifests(migManager={"env": checking.env(WITH_REBOOT="true")}), pool) == []


def test_a_layout_beside_a_plugin_alone_is_applied_by_nothing_unless_the_platform_has_the_operator():
    pools = [h100(layout="all-1g.10gb")]
    with pytest.raises(ConfigError, match="the input has no MIG manager"):
        render(FeatureDiscovery, DevicePlugin, node_pools=pools)
    render(DevicePlugin, node_pools=pools, platform=platforms.GPU_OPERATOR.replace(own_device_plugin=False))


OWN = {
    "all-disabled": [entry()],
    "half": [entry(devices=[0, 1, 2, 3]), entry({"1g.10gb+me": 1, "3g.40gb": 1}, devices=[4, 5, 6, 7])],
    "by-model": [
        entry({"1g.5gb": 7}, **{"device-filter": "0x20B010DE"}),
        entry({"1g.20gb": 4}, **{"device-filter": ["0x233010DE", "0x233110DE"]}),
    ],
}


def test_a_layout_in_ones_own_config_map_is_read():
    half = {GPU: 4, f"{MIG}1g.10gb.me": 4, f"{MIG}3g.40gb": 4}
    assert counts(manifests("mixed", OWN), h100(layout="half")) == half
    assert counts(manifests("mixed", OWN), h100(layout="by-model")) == {f"{MIG}1g.20gb": 32}
    assert counts(manifests("single", OWN), h100(layout="by-model", **UNKNOWN_MODEL)) == {GPU: (32, 56)}
    assert faults(manifests("mixed", OWN), h100(layout="half")) == faults(manifests("mixed", OWN), h100()) == []


@pytest.mark.parametrize(
    ("layouts", "pool", "words"),
    [
        (OWN, h100(layout="half"), "for only some of the GPUs"),
        (OWN, h100(layout="all-1g.10gb"), "which replaces the generated layouts"),
        (OWN, h100(layout="by-model", pci_ids=["10de:2335"]), "whose device id is 2335"),
        ({"x": [entry({"1g.10gb": 8})]}, h100(layout="x"), "takes 8 compute slices"),
        ({"x": [entry({"1g.10g": 7})]}, h100(layout="x"), "which is no profile"),
        ({"x": [{"devices": "all", "mig-enabled": True}]}, h100(layout="x"), "has no mig-devices"),
        ({"x": [entry({"1g.10gb": 7}, device="0")]}, h100(layout="x"), "wrong at mig-configs.x.0.device"),
        ("[", h100(layout="x"), "cannot be read"),
    ],
)
def test_a_fault_in_ones_own_layouts_is_an_error(layouts, pool, words):
    ((severity, problem),) = faults(manifests("single", layouts), pool)
    assert (severity, words in problem) == ("error", True)


@pytest.mark.parametrize("saved", [lambda text: f"# Ours\n---\n{text}", lambda text: text.replace("\n", "\r\n")])
def test_ones_own_layouts_are_read_alike_however_they_were_saved(saved):
    text = yaml.safe_dump({"mig-configs": OWN, "version": "v1"}, sort_keys=False).replace("'0x20B010DE'", "0x20B010DE")
    pool = h100(layout="by-model", pci_ids=["10de:20b0"])
    assert counts(manifests("single", saved(text)), pool) == {GPU: 56}


def test_ones_own_layouts_need_the_one_for_unlabelled_nodes():
    assert [severity for severity, _ in faults(manifests(layouts={"x": [entry()]}), h100())] == ["warning"]


def test_the_construct_reads_a_config_map_that_stands_beside_it():
    config_map = checking.config_map("layouts", manifests(layouts=OWN)[-1]["data"], "gpu-operator")
    with pytest.raises(ConfigError, match="Did you mean 'half'"):
        rendered(own_object(config_map), pools=[h100(layout="halff")], mig_config_map="layouts")


def test_the_report_bounds_the_count_where_the_model_is_not_known(tmp_path):
    report = (written(tmp_path, [h100(layout="all-1g.10gb", **UNKNOWN_MODEL)]) / "PLACEMENT.md").read_text()
    assert "`nvidia.com/gpu`: 32 to 56 (not shared; the GPU model is not known)" in report


def test_the_example_has_two_drivers_and_56_slices_on_its_inference_pool(tmp_path, capsys):
    app = GpuApp(tmp_path)
    data_centre.build(app)
    app.synth()
    sections = (tmp_path / "data-centre/PLACEMENT.md").read_text().split("\n## ")[1:]
    pools = {section.split("`")[1]: section for section in sections}
    assert "| Driver | `610.57.04` |" in pools["canary"]
    assert "| Driver | `595.91.07` |" in pools["training"]
    assert "`nvidia.com/gpu`: 56 " in pools["inference"]
    assert "| MIG layout | `all-1g.10gb` | Each GPU has 7 of 1g.10gb." in pools["inference"]
    assert capsys.readouterr().err == ""
