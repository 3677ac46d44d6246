import pytest

from cdk8s_gpu import ConfigError, DevicePlugin, DevicePluginProps, GpuApp, GpuCluster, Images
from tests.support.checking import daemon_set, run_json, the_finding
from tests.support.rendering import render

OLD, NEW = (f"nvcr.io/nvidia/k8s-device-plugin:v0.17.{patch}" for patch in "34")
DIGEST = "sha256:" + "1" * 64
PLUGIN = DevicePlugin, DevicePluginProps(image=NEW)


def checked(folder, **facts):
    app = GpuApp(folder)
    DevicePlugin(GpuCluster(app, "prod", **facts), "plugin", PLUGIN[1])
    app.synth()
    return [(found["check"], found["severity"]) for found in run_json(folder)["findings"]]


def test_fires_in_synthesis_and_in_check_on_a_digest_that_was_left_at_the_old_tag(tmp_path, capsys):
    assert checked(tmp_path, images=Images(digests={OLD: DIGEST})) == [("image-digest", "warning")]
    assert capsys.readouterr().err.count(f"has an entry for {OLD}, which does not apply to {NEW}") == 1


def test_fires_where_digests_are_required_unless_it_is_waived(tmp_path):
    images = Images(require_digests=True)
    with pytest.raises(ConfigError, match=rf"(?s)\[image-digest\].*{NEW}"):
        render(PLUGIN, images=images)
    assert checked(tmp_path, images=images, waive={"image-digest": "it is pinned by the registry"}) == []


def test_is_silent_on_a_digest_of_another_repository(tmp_path):
    assert checked(tmp_path, images=Images(digests={"example.com/other:1": DIGEST})) == []


def test_remedy_clears_it(tmp_path):
    assert checked(tmp_path, images=Images(digests={NEW: DIGEST}, require_digests=True)) == []


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("nvcr.io/nvidia/k8s-device-plugn", [("image-digest", "warning")]),
        ("nvcr.io/nvidia/k8s-device-plugin:v0.19.0", [("image-digest", "warning")]),
        ("nvcr.io/nvidia/k8s-device-plugin", []),
        ("docker.io/rocm/k8s-device-plugin", []),  # It is for another cluster of the fleet.
    ],
)
def test_fires_on_an_override_that_misses_its_image(key, expected, tmp_path):
    assert checked(tmp_path, images=Images(overrides={key: OLD}, registry="example.com/mirror")) == expected


def test_fires_on_an_overridden_image_that_a_users_object_still_pulls():
    images = Images(overrides={"example.com/agent": "example.com/agent:2"})
    assert the_finding("image-digest", [daemon_set()], images=images).remedy == "Give it the image example.com/agent:2."
