"""The YAML of each construct. The example apps' snapshot is dist/, which tests/test_make.py holds to them.

`make test ARGS=--snapshot-update` accepts a change: read it first.
"""

import kubernetes_validate
import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from apps import APPS
from tests.support.catalogue import DEFAULTS, EVERY_OPTION
from tests.support.rendering import render, render_app

RENDERERS = {
    **{f"default-{name}": lambda each=each: render(each) for name, each in DEFAULTS.items()},
    **{f"options-{name}": lambda each=each: render(each, namespace="gpu") for name, each in EVERY_OPTION.items()},
}


class YamlSnapshot(SingleFileSnapshotExtension):
    file_extension = "yaml"
    _write_mode = WriteMode.TEXT


@pytest.mark.parametrize("name", RENDERERS)
def test_yaml(name, snapshot):
    assert RENDERERS[name]().text == snapshot(extension_class=YamlSnapshot)


@pytest.fixture(scope="module")
def built_in_objects():
    """Every distinct object of a kind that Kubernetes' schema covers."""
    rendered = [*(make() for make in RENDERERS.values()), *map(render_app, APPS)]
    found = {repr(each): each for objects in rendered for each in objects}
    groups = ("v1", "apps", "rbac.authorization.k8s.io", "node.k8s.io", "admissionregistration.k8s.io")
    return [each for each in found.values() if each["apiVersion"].partition("/")[0] in groups]


def test_the_strict_schema_accepts_every_object(built_in_objects):
    assert len(built_in_objects) > 150
    for each in built_in_objects:
        kubernetes_validate.validate(each, "1.34", strict=True)


def test_the_strict_schema_refuses_a_misspelt_field():
    objects = render(DEFAULTS["gcm"])
    objects.pod()["hostPid"] = True
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(objects.workload(), "1.34", strict=True)
