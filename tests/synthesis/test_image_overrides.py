"""One line replaces an image everywhere, and `images --format pairs` drives a mirror."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from cdk8s_gpu import (
    AmdPlugin,
    ConfigError,
    DevicePlugin,
    DevicePluginProps,
    FeatureDiscovery,
    GpuApp,
    GpuCluster,
    GpuHealthDaemonSet,
    Images,
    NvidiaConfig,
    NvidiaGpuOperator,
    NvidiaPlugin,
)
from cdk8s_gpu.agents.catalogue import known_agents
from cdk8s_gpu.analysis.images import images_in
from tests.support.checking import run
from tests.support.gitops import example
from tests.support.rendering import render
from tests.support.tools import ROOT

PLUGIN, AMD = "nvcr.io/nvidia/k8s-device-plugin", "docker.io/rocm/k8s-device-plugin"
FIXED = f"{PLUGIN}:v0.20.9"
MIRROR = "registry.corp:5000/gpu"
DIGEST = "sha256:" + "1" * 64
WITH_COMPANIONS = DevicePluginProps(
    plugin=NvidiaPlugin(mps=2, gpu_feature_discovery=True, configs={"whole": NvidiaConfig(mps=False)})
)
AMD_WITH_LABELLER = DevicePlugin, DevicePluginProps(plugin=AmdPlugin(node_labeller=True))


def pulled(*constructs, **images):
    return images_in(render(FeatureDiscovery, *constructs, images=Images(**images)), known_agents())


@pytest.mark.parametrize("construct", [(DevicePlugin, WITH_COMPANIONS), NvidiaGpuOperator])
def test_one_override_leaves_no_container_or_operand_on_the_old_image(construct):
    assert [image for image in pulled(construct, overrides={PLUGIN: FIXED}) if "device-plugin" in image] == [FIXED]


def test_the_registry_and_the_digests_apply_to_the_override():
    images = pulled(DevicePlugin, overrides={PLUGIN: "ghcr.io/us/fork:v0.20.9"}, registry=MIRROR)
    assert f"{MIRROR}/us/fork:v0.20.9" in images
    assert f"{FIXED}@{DIGEST}" in pulled(DevicePlugin, overrides={PLUGIN: FIXED}, digests={FIXED: DIGEST})


@pytest.mark.parametrize("tag", ["1.31.0.99", "labeller-1.31.0.99"])
def test_two_programs_of_one_repository_each_get_their_own_tag(tag):
    images = pulled(AMD_WITH_LABELLER, overrides={"rocm/k8s-device-plugin": f"{AMD}:{tag}"})
    assert [image for image in images if AMD in image] == [f"{AMD}:1.31.0.99", f"{AMD}:labeller-1.31.0.99"]


def test_an_override_that_cannot_serve_both_programs_is_refused():
    with pytest.raises(ConfigError, match="holds several programs"):
        pulled(AMD_WITH_LABELLER, overrides={AMD: f"{AMD}@{DIGEST}"})


def test_a_key_with_a_tag_replaces_that_tag_alone():
    plugin, labeller = (image for image in pulled(AMD_WITH_LABELLER) if AMD in image)
    images = pulled(AMD_WITH_LABELLER, overrides={labeller: "example.com/labeller:1"})
    assert (plugin in images, labeller in images, "example.com/labeller:1" in images) == (True, False, True)


@pytest.mark.parametrize("replacement", ["v0.20.9", PLUGIN, "registry.corp:5000/plugin"])
def test_an_override_needs_a_whole_image(replacement):
    with pytest.raises(ConfigError, match="with its tag or digest"):
        Images(overrides={PLUGIN: replacement})


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    app = GpuApp(folder / "dist")
    images = Images(registry=MIRROR, overrides={PLUGIN: FIXED}, digests={FIXED: DIGEST})
    for name, cluster_images in (("mirrored", images), ("direct", Images())):
        cluster = GpuCluster(app, name, images=cluster_images)
        FeatureDiscovery(cluster, "nfd")
        NvidiaGpuOperator(cluster, "operator")
        GpuHealthDaemonSet(cluster, "health")
    DevicePlugin(GpuCluster(app, "plain", images=images), "plugin")
    app.synth()
    return folder


def pairs_of(folder):
    return [line.split(" ") for line in run("images", folder, "--format", "pairs").stdout.splitlines()]


def test_each_pair_has_upstreams_name_and_the_mirrors(project):
    pairs = pairs_of(project / "dist/mirrored")
    assert sorted(to for _, to in pairs) == run("images", project / "dist/mirrored").stdout.split()
    assert [to for _, to in pairs] == [f"{MIRROR}/{source.partition('/')[2]}" for source, _ in pairs]
    assert {source.partition("/")[0] for source, _ in pairs} == {"nvcr.io", "registry.k8s.io", "ghcr.io"}
    assert {source == to for source, to in pairs_of(project / "dist/direct")} == {True}


def run_loop(heading, project):
    crane = project / "crane"
    crane.write_text('#!/bin/sh\nif [ "$1" = digest ]; then echo sha256:2; else echo "$@"; fi\n')
    crane.chmod(0o755)
    path = os.pathsep.join([str(project), str(Path(sys.executable).parent), os.environ["PATH"]])
    script = example(heading, (ROOT / "docs/images.md").read_text())
    done = subprocess.run(["sh", "-c", script], cwd=project, env={"PATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_the_manuals_loops_copy_each_image_and_look_up_its_digest(project):
    copies = run_loop("Fill a mirror", project)
    assert len(copies) == len(pairs_of(project / "dist/mirrored")) + len(pairs_of(project / "dist/plain"))
    assert f"copy {PLUGIN}@{DIGEST} {MIRROR}/nvidia/k8s-device-plugin@{DIGEST}" in copies  # As the operator names it.
    assert f"copy {FIXED}@{DIGEST} {MIRROR}/nvidia/k8s-device-plugin:v0.20.9" in copies
    assert any("/driver:" in copy and copy.count("-ubuntu24.04") == 2 for copy in copies)
    assert f'"{FIXED}": "sha256:2",' in run_loop("Pin by digest", project)
