import pytest

from tests.support.checking import config_map, daemon_set, env, pod_of, resource, run, write_yaml


@pytest.fixture
def images(tmp_path):
    def listed(*manifests):
        result = run("images", write_yaml(tmp_path / "in.yaml", manifests))
        assert result.exit_code == 0
        return result.stdout.splitlines()

    return listed


def test_each_image_of_each_pod_is_listed_once_in_order(images):
    agent = daemon_set(
        image="b:1",
        initContainers=[{"name": "init", "image": "a:1"}],
        volumes=[{"name": "model", "image": {"reference": "d:1"}}],
    )
    job = {"spec": {"template": {"spec": pod_of(daemon_set(image="c:1"))}}}
    nightly = resource("batch/v1", "CronJob", "nightly", spec={"jobTemplate": job})
    assert images(agent, nightly, daemon_set("other", "b:1")) == ["a:1", "b:1", "c:1", "d:1"]


def test_what_an_operator_is_told_to_start_is_listed(images):
    variables = env(RELATED_IMAGE_WORKER="worker:1", RELATED_IMAGE_WORKER_PULL_SECRET="secret", OTHER="other:1")
    amd = {"devicePlugin": {"devicePluginImage": "plugin:1"}, "driver": {"image": "pushed/to"}}
    nvidia = {"toolkit": {"repository": "nvcr.io/nvidia", "image": "toolkit", "version": "v1"}}
    assert images(
        daemon_set(image="operator:1", container={"env": variables}),
        resource("amd.com/v1alpha1", "DeviceConfig", "gpus", spec=amd),
        resource("nvidia.com/v1", "ClusterPolicy", "policy", None, spec=nvidia),
    ) == ["nvcr.io/nvidia/toolkit:v1", "operator:1", "plugin:1", "worker:1"]


def test_what_only_resembles_an_image_is_not(images):
    schema = {"properties": {"image": {"default": "a:1"}}, "containers": [{"image": "b:1"}]}
    definition = resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "a.example.com", None, spec=schema)
    labelled = resource("example.com/v1", "Thing", "a", spec={"metadata": {"labels": {"image": "c"}}, "image": ""})
    assert images(definition, config_map("a", {"image": "d:1"}), labelled) == []


def test_an_image_with_a_placeholder_is_named_as_left_out(tmp_path):
    manifests = [daemon_set("a", "${REGISTRY}/a:1"), daemon_set("b", "corp.example/b:1")]
    result = run("images", write_yaml(tmp_path / "agents.yaml", manifests))
    assert (result.exit_code, result.stdout) == (0, "corp.example/b:1\n")
    assert "'${REGISTRY}/a:1' is left out" in result.stderr
